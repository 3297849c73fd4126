//! Cylinders, cones, hulls, compounds, polygons and lines, against meshes of them in `f64`.

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_motes::prelude::*;

use super::{any_rotation, brute_force::Soup, first_touches, in_cube};
use crate::rig::{Device, Rig, on_every_path};

/// The walls that a line of the plane stands for.
fn walls(line: &[Vec2], is_closed: bool) -> Mesh {
    let ends =
        line.iter().zip(line.iter().cycle().skip(1)).take(line.len() - usize::from(!is_closed));
    let corners = ends.flat_map(|(a, b)| {
        [
            a.extend(-1e3),
            b.extend(-1e3),
            b.extend(1e3),
            a.extend(-1e3),
            b.extend(1e3),
            a.extend(1e3),
        ]
    });
    Mesh::new(default(), default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners.collect::<Vec<_>>())
}

struct Case {
    collider: ParticleCollider,
    mesh: Mesh,
    is_solid: bool,
    scale: Vec3,
    /// How much larger the collider is than the mesh.
    margin: f64,
    /// It is turned by this within an entity that has the scale, which shears it.
    turn: Quat,
}

impl Case {
    fn solid(collider: impl Into<ParticleCollider>, mesh: impl Into<Mesh>, scale: Vec3) -> Self {
        Self {
            collider: collider.into(),
            mesh: mesh.into(),
            is_solid: true,
            scale,
            margin: 0.0,
            turn: Quat::IDENTITY,
        }
    }

    /// Balls stop where they first come near the mesh, and those that start in a solid are put on its nearest surface.
    fn check(self, rig: &mut Rig, rotation: Quat, random: &mut fastrand::Rng) {
        const RADIUS: f32 = 0.05;
        /// The meshes of round shapes are this near to them.
        const SLACK: f64 = 4e-3;
        let place = Transform { translation: in_cube(random), rotation, scale: self.scale };
        let (entity, own) = (rig.spawn(place), Transform::from_rotation(self.turn));
        rig.spawn((self.collider.clone(), own, ChildOf(entity)));
        let soup = Soup::of(&self.mesh, GlobalTransform::from(place) * own);
        let reach = f64::from(RADIUS) + self.margin;
        let lines = std::iter::repeat_with(|| {
            let start = in_cube(random) * 1.5;
            [place * start, rotation * (self.scale * (in_cube(random) - 1.5 * start))]
        });
        let lines: Vec<_> =
            lines.filter(|line| soup.distance(line[0]) > reach + 0.01).take(100).collect();
        let (mut inside, mut stopped) = (0, 0);
        for (&line @ [start, way], found) in lines.iter().zip(first_touches(rig, RADIUS, &lines)) {
            if self.is_solid && soup.holds(start) {
                let expected = soup.distance(start) + reach;
                assert!(
                    (f64::from(found.distance(start)) - expected).abs() < SLACK
                        && soup.distance(found) < reach + SLACK,
                    "{:?}: {start} to {found}",
                    self.collider
                );
                inside += 1;
                continue;
            }
            let share = f64::from((found - start).dot(way) / way.length_squared());
            let [earliest, latest] =
                [SLACK, -SLACK].map(|slack| soup.first_within(line, reach + slack));
            assert!(
                (earliest - 1e-3..latest + 1e-3).contains(&share),
                "{:?}: {share} is not from {earliest} to {latest}",
                self.collider
            );
            stopped += u32::from(share < 0.999);
        }
        assert!(
            stopped > 10 && (inside > 0) == self.is_solid,
            "{:?}: {stopped} {inside}",
            self.collider
        );
        rig.world().despawn(entity);
    }
}

#[test]
fn cylinders_cones_hulls_and_compounds_are_solids_of_their_shapes() {
    on_every_path(|rig| {
        let mut random = fastrand::Rng::with_seed(1);
        let (round, uneven) = (Vec3::new(1.2, 0.7, 1.2), Vec3::new(-1.0, 1.5, 0.8));
        let (cylinder, cone) = (Cylinder::new(1.0, 1.6), Cone::new(1.3, 2.6));
        let frustum = ConicalFrustum { radius_top: 1.2, radius_bottom: 0.5, height: 2.0 };
        let gem = Sphere::new(1.3).mesh().ico(1).unwrap();
        let corners = gem.triangles().unwrap().flat_map(|triangle| triangle.vertices);
        let hull = ParticleCollider::convex_hull(
            corners.chain((0..50).map(|_| in_cube(&mut random) * 0.5)),
        );
        let (block, left) = (
            Cuboid::new(1.0, 1.6, 1.8),
            Transform::from_xyz(-0.9, 0.0, 0.0).with_rotation(Quat::from_rotation_x(0.5)),
        );
        let right = Transform::from_xyz(0.8, 0.2, 0.0).with_scale(Vec3::splat(0.6));
        let nested = ParticleCollider::compound([(Transform::IDENTITY, hull.clone())]);
        let mut both = Mesh::from(block).transformed_by(left);
        both.merge(&gem.clone().transformed_by(right)).unwrap();
        let cases = [
            Case::solid(cylinder, cylinder.mesh().resolution(48), round),
            Case::solid(cone, cone.mesh().resolution(56), round * Vec3::new(1.0, -1.0, 1.0)),
            Case {
                margin: 0.1,
                ..Case::solid(
                    ParticleCollider::from(frustum).rounded(0.1),
                    frustum.mesh().resolution(48),
                    Vec3::ONE,
                )
            },
            Case::solid(hull.clone(), gem.clone(), uneven),
            Case {
                margin: 0.1,
                ..Case::solid(
                    hull.rounded(0.1).prescaled(Vec3::ONE),
                    gem.scaled_by(Vec3::splat(1.0 / 0.8)),
                    Vec3::splat(0.8),
                )
            },
            Case::solid(
                ParticleCollider::compound([(left, block.into()), (right, nested)]),
                both,
                Vec3::new(-1.3, 1.3, 1.3),
            ),
        ];
        for case in cases {
            case.check(rig, any_rotation(&mut random), &mut random);
        }
    });
}

#[test]
fn boxes_sheets_and_rectangles_lean_when_they_are_turned_under_an_uneven_scale() {
    on_every_path(|rig| {
        let mut random = fastrand::Rng::with_seed(4);
        let (block, scale) = (Cuboid::new(2.0, 1.4, 2.4), Vec3::new(-2.5, 0.6, 1.0));
        let sheet = Plane3d::new(Vec3::new(1.0, 2.0, -1.0), Vec2::new(1.3, 1.0));
        let (rectangle, inner) =
            (Rectangle::new(2.2, 1.4), Transform::from_rotation(any_rotation(&mut random)));
        let corners = [[1.1, 0.7], [-1.1, 0.7], [-1.1, -0.7], [1.1, -0.7]].map(Vec2::from);
        let solids = [
            Case { turn: any_rotation(&mut random), ..Case::solid(block, block, scale) },
            Case::solid(
                ParticleCollider::compound([(inner, block.into())]),
                Mesh::from(block).transformed_by(inner),
                scale,
            ),
            Case { is_solid: false, ..Case::solid(sheet, sheet, scale) },
            Case { is_solid: false, turn: inner.rotation, ..Case::solid(sheet, sheet, scale) },
        ];
        for case in solids {
            case.check(rig, any_rotation(&mut random), &mut random);
        }
        let case = Case {
            turn: Quat::from_rotation_z(0.6),
            ..Case::solid(rectangle, walls(&corners, true), scale)
        };
        case.check(rig, Quat::from_rotation_z(2.0), &mut random);
    });
}

#[test]
fn polygons_are_solid_and_lines_block_from_both_sides_at_any_z() {
    on_every_path(|rig| {
        let mut random = fastrand::Rng::with_seed(2);
        let star: Vec<_> = (0..14)
            .map(|index| Vec2::from_angle(index as f32 * TAU / 14.0) * [1.5, 0.6][index % 2])
            .collect();
        let clockwise: Vec<_> = star.iter().rev().copied().collect();
        let scale = Vec3::new(-40.0, 25.0, 1.0);
        let cases = [
            Case::solid(Polygon::new(star.clone()), walls(&star, true), Vec3::new(1.0, 1.0, 30.0)),
            Case::solid(Polygon::new(clockwise), walls(&star, true), scale),
            Case {
                is_solid: false,
                ..Case::solid(Polyline2d::new(star.clone()), walls(&star, false), scale)
            },
        ];
        for case in cases {
            case.check(rig, Quat::from_rotation_z(random.f32() * TAU), &mut random);
        }
    });
}

#[test]
fn a_rod_keeps_its_ends_under_an_uneven_scale() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let (rod, scale) = (
        Segment3d::new(Vec3::new(-1.0, -1.0, 0.0), Vec3::new(2.0, 1.0, 0.0)),
        Vec3::new(3.0, 0.5, -1.0),
    );
    rig.spawn((ParticleCollider::from(rod), Transform::from_scale(scale)));
    let on_rod = [0.0, 0.3, 1.0].map(|share| rod.point1().lerp(rod.point2(), share) * scale);
    let found = first_touches(rig, 0.05, &on_rod.map(|point| [point + Vec3::Z, Vec3::Z * -2.0]));
    assert!(
        found
            .iter()
            .zip(on_rod)
            .all(|(found, point)| found.distance(point + Vec3::Z * 0.05) < 1e-3),
        "{found:?}"
    );
}

#[test]
fn a_thin_or_long_hull_has_its_true_shape() {
    let (rig, mut random) = (&mut Rig::new(Device::NoRenderer), fastrand::Rng::with_seed(3));
    for (radius, height) in [(20.0, 0.04), (0.005, 3.0), (0.02, 40.0), (1.0, 0.0)] {
        let (mesh, turn) = (Mesh::from(Cylinder::new(radius, height)), any_rotation(&mut random));
        let corners = mesh.triangles().unwrap().flat_map(|own| own.vertices);
        let hull = rig.spawn(ParticleCollider::convex_hull(corners.map(|own| turn * own)));
        let (top, side) =
            (Vec3::new(0.3 * radius, 0.5 * height, 0.0), Vec3::new(radius, 0.2 * height, 0.0));
        let targets = [(top, Vec3::Y), (-top, Vec3::NEG_Y), (side, Vec3::X)];
        let targets = &targets[..if height > 0.0 { 3 } else { 2 }];
        let lines: Vec<_> = targets
            .iter()
            .map(|&(point, normal)| [turn * (point + normal), turn * normal * -2.0])
            .collect();
        for (found, (point, _)) in first_touches(rig, 0.0, &lines).iter().zip(targets) {
            assert!(
                found.distance(turn * *point) < 3e-4,
                "{found} on a hull of {radius} by {height}"
            );
        }
        rig.world().despawn(hull);
    }
}
