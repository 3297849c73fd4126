//! Particles stop where Avian's own distances put the surface of each of its shapes.
//!
//! Shapes are converted alike for both backends, so the CPU stands for both.

use super::*;

const RADIUS: f32 = 0.06;
/// Shots start this far from the shape's origin, and go twice as far.
const RANGE: f32 = 5.0;
const SHOTS: usize = 60;

/// Shoots at an entity from all sides. `distance` is that of a point from its collider, and `slack` how far off a surface may be.
fn check_shots(
    rig: &mut Rig,
    name: &str,
    target: Entity,
    is_planar: bool,
    slack: f32,
    distance: impl Fn(&Rig, Vec3) -> f32,
) {
    let mut random = fastrand::Rng::with_seed(5);
    let mut vector = || {
        Vec3::from([(); 3].map(|()| 2.0 * random.f32() - 1.0))
            * Vec3::new(1.0, 1.0, f32::from(!is_planar))
    };
    // Avian scales its shapes in a step.
    play(rig, 0.05, 60, |_, _| {});
    let middle = rig.get::<GlobalTransform>(target).translation();
    let shot = |_| {
        let (start, goal) = (middle + RANGE * vector().normalize(), middle + 0.7 * vector());
        Point::new(start).with_velocity((goal - start).normalize() * 2.0 * RANGE * 30.0)
    };
    let shots: Vec<_> =
        (0..SHOTS).map(shot).filter(|shot| distance(rig, shot.position) > 2.0 * RADIUS).collect();
    let effect = Effect::new(SHOTS as u32).with(Collision::stick().radius(RADIUS));
    let swarm = rig.swarm_of(if is_planar { effect.with(Planar) } else { effect }, &shots);
    rig.settle_all();
    rig.step(2);
    let mut stuck = 0;
    for (shot, end) in shots.iter().zip(rig.particles(swarm)) {
        if end.velocity == Vec3::ZERO {
            let gap = distance(rig, end.position) - RADIUS;
            assert!(gap.abs() < slack, "{name}: one stopped {gap} from the surface");
            stuck += 1;
        }
        // No way may have gone through the shape.
        let (mut gone, length) = (0.0, shot.position.distance(end.position));
        while gone < length {
            let gap = distance(rig, shot.position.lerp(end.position, gone / length)) - RADIUS;
            assert!(gap > -slack, "{name}: one went {gap} into it");
            gone += gap.max(0.02);
        }
    }
    assert!(stuck >= 3, "{name}: only {stuck} have hit");
    despawn(rig, [target, swarm]);
}

#[test]
fn every_shape_in_space_stops_particles_at_any_scale() {
    use avian3d::{parry::shape::SharedShape, prelude::*};
    let corners = vec![Vec3::X, Vec3::Y, Vec3::Z, Vec3::splat(-0.6), Vec3::new(0.5, 0.6, -0.7)];
    let [a, b, c, ..] = corners[..] else { unreachable!() };
    let cells = [IVec3::ZERO, IVec3::X, IVec3::NEG_ONE, IVec3::NEG_Y];
    let mesh = Collider::trimesh(corners.clone(), vec![[0, 1, 2], [0, 3, 4], [1, 2, 3]]);
    let shapes = [
        ("sphere", Collider::sphere(0.7)),
        ("cuboid", Collider::cuboid(1.0, 0.5, 1.5)),
        ("round cuboid", Collider::round_cuboid(1.0, 0.5, 1.5, 0.2)),
        ("cylinder", Collider::cylinder(0.5, 1.4)),
        ("round cylinder", SharedShape::round_cylinder(0.6, 0.4, 0.2).into()),
        ("cone", Collider::cone(0.8, 1.2)),
        ("round cone", SharedShape::round_cone(0.6, 0.5, 0.2).into()),
        ("capsule", Collider::capsule_endpoints(0.3, a, -b)),
        ("half space", Collider::half_space(Vec3::new(0.6, 0.8, 0.0))),
        ("segment", Collider::segment(-a, a)),
        ("triangle", Collider::triangle(a, b, -c)),
        ("round triangle", SharedShape::round_triangle(a, b, -c, 0.2).into()),
        ("polyline", Collider::polyline(corners.clone(), None)),
        ("mesh", mesh.clone()),
        ("hull", Collider::convex_hull(corners.clone()).unwrap()),
        ("round hull", SharedShape::round_convex_hull(&corners, 0.2).unwrap().into()),
        (
            "heightfield",
            Collider::heightfield(
                vec![vec![0.0, 0.5, 0.1], vec![0.3, -0.4, 0.0]],
                Vec3::new(3.0, 1.0, 2.0),
            ),
        ),
        ("voxels", Collider::voxels(Vec3::new(0.5, 0.7, 0.3), &cells)),
        (
            "compound",
            Collider::compound(vec![
                (0.5 * a, Quat::from_rotation_x(1.0), Collider::cuboid(0.4, 1.0, 0.6)),
                (
                    -0.5 * b,
                    Quat::from_rotation_z(2.0),
                    Collider::convex_hull(corners.clone()).unwrap(),
                ),
            ]),
        ),
    ];
    let rig = &mut rig_3d(Device::WebGl2);
    let pose = Transform::from_xyz(3.0, -2.0, 1.0)
        .with_rotation(Quat::from_scaled_axis(Vec3::new(0.3, 0.9, -0.4)));
    for (name, shape) in &shapes {
        for scale in [Vec3::ONE, Vec3::new(-1.3, 0.7, 1.1)] {
            let target = rig.spawn((RigidBody::Static, shape.clone(), pose.with_scale(scale)));
            check_shots(rig, &format!("{name} at {scale}"), target, false, 0.01, |rig, point| {
                let (position, rotation) =
                    (*rig.get::<Position>(target), *rig.get::<Rotation>(target));
                rig.get::<Collider>(target).distance_to_point(position, rotation, point, true)
            });
        }
    }
}

#[test]
fn every_shape_in_the_plane_stops_particles_at_any_scale() {
    use avian2d::{parry::shape::SharedShape, prelude::*};
    let corners = vec![Vec2::X, Vec2::new(0.2, 0.9), Vec2::new(-0.8, 0.3), Vec2::splat(-0.6)];
    let [a, b, c, ..] = corners[..] else { unreachable!() };
    let cells = [IVec2::ZERO, IVec2::X, IVec2::NEG_ONE, IVec2::NEG_Y, IVec2::new(2, 0)];
    let shapes = [
        ("circle", Collider::circle(0.7)),
        ("ellipse", Collider::ellipse(1.0, 0.4)),
        ("rectangle", Collider::rectangle(1.0, 0.5)),
        ("round rectangle", Collider::round_rectangle(1.0, 0.5, 0.2)),
        ("pentagon", Collider::regular_polygon(0.8, 5)),
        ("capsule", Collider::capsule_endpoints(0.3, a, -b)),
        ("half space", Collider::half_space(Vec2::new(0.6, 0.8))),
        ("segment", Collider::segment(a, c)),
        ("triangle", Collider::triangle(a, b, c)),
        ("round triangle", SharedShape::round_triangle(a, b, c, 0.2).into()),
        ("polyline", Collider::polyline(corners.clone(), None)),
        ("mesh", Collider::trimesh(corners.clone(), vec![[0, 1, 2], [0, 3, 2]])),
        ("hull", Collider::convex_hull(corners.clone()).unwrap()),
        ("round hull", SharedShape::round_convex_hull(&corners, 0.2).unwrap().into()),
        ("heightfield", Collider::heightfield(vec![0.0, 0.5, -0.3, 0.1], Vec2::new(3.0, 1.0))),
        ("voxels", Collider::voxels(Vec2::new(0.5, 0.7), &cells)),
        (
            "compound",
            Collider::compound(vec![
                (0.5 * a, 1.0, Collider::rectangle(0.4, 1.0)),
                (-0.5 * b, 2.0, Collider::convex_hull(corners.clone()).unwrap()),
            ]),
        ),
    ];
    let rig = &mut rig_2d(Device::WebGl2);
    let pose = Transform::from_xyz(3.0, -2.0, 0.0).with_rotation(Quat::from_rotation_z(0.7));
    for (name, shape) in &shapes {
        for scale in [Vec3::ONE, Vec3::new(-1.3, 0.7, 1.0)] {
            let target = rig.spawn((RigidBody::Static, shape.clone(), pose.with_scale(scale)));
            check_shots(rig, &format!("{name} at {scale}"), target, true, 0.01, |rig, point| {
                let (position, rotation) =
                    (*rig.get::<Position>(target), *rig.get::<Rotation>(target));
                rig.get::<Collider>(target).distance_to_point(position, rotation, point.xy(), true)
            });
        }
    }
}
