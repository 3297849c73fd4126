//! Random probes for points with radii and layers, and their answers by brute force in `f64`.
//!
//! The geometry is worked out in other ways than the crate's: a cone by angles, and a frustum by its corners.

use std::{collections::HashSet, f32::consts::PI};

use bevy::{
    math::{DVec3, bounding::Aabb3d},
    prelude::*,
    render::render_resource::ShaderType,
};
use bevy_motes::{Answer, prelude::*};
use fastrand::Rng;

#[derive(Clone, Copy, Debug, ShaderType, Reflect)]
pub struct Ball {
    pub position: Vec3,
    pub radius: f32,
    pub layers: u32,
}

pub fn in_cube(random: &mut Rng) -> Vec3 {
    2.0 * vec3(random.f32(), random.f32(), random.f32()) - 1.0
}

/// Balls in a cube of side 2. Some have no radius, some no layer, and a few are large.
pub fn balls(count: usize, seed: u64) -> Vec<Ball> {
    let random = &mut Rng::with_seed(seed);
    let ball = |index: usize| {
        let position = in_cube(random);
        let most_radius = if index % 100 == 7 { 0.7 } else { [0.0, 0.03, 0.15][index % 3] };
        // One half of space has a layer to itself, so that whole nodes are on it or not.
        let layers = random.u32(..4) | u32::from(position.x > 0.0) << 31;
        Ball { position, radius: most_radius * random.f32(), layers }
    };
    (0..count).map(ball).collect()
}

#[derive(Clone, Copy, Debug)]
pub enum Region {
    Sphere {
        radius: f32,
    },
    Box {
        half_size: Vec3,
    },
    Cone {
        half_angle: f32,
        range: f32,
    },
    /// `section` is at a depth of 1 if it has perspective.
    Frustum {
        section: Rect,
        near: f32,
        far: f32,
        has_perspective: bool,
    },
    Ray {
        radius: f32,
    },
    SweptSphere {
        radius: f32,
        length: f32,
    },
    Nearest,
    NearestByEdge,
}

/// A probe as brute force takes it. It looks along the -Z of its `pose`.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub region: Region,
    pub pose: Transform,
    pub layers: Option<u32>,
    pub ignores_z: bool,
    pub ignores_radii: bool,
    pub within: f32,
    /// It asks for only this many of the nearest.
    pub closest: Option<u32>,
    /// Else it lists this many.
    pub listing: u32,
}

fn segment_distance(point: DVec3, start: DVec3, end: DVec3) -> f64 {
    let way = end - start;
    let share = ((point - start).dot(way) / way.length_squared().max(1e-300)).clamp(0.0, 1.0);
    point.distance(start + share * way)
}

/// The signed distance from the solid between two quadrilaterals.
fn hull_distance(point: DVec3, near: [DVec3; 4], far: [DVec3; 4]) -> f64 {
    let middle = near.iter().chain(&far).sum::<DVec3>() / 8.0;
    let side = |at: usize| [near[at], near[(at + 1) % 4], far[(at + 1) % 4], far[at]];
    let (mut distance, mut is_inside) = (f64::MAX, true);
    for face in [near, far, side(0), side(1), side(2), side(3)] {
        let normal = (face[2] - face[0]).cross(face[3] - face[1]).normalize();
        let height = normal.dot(point - face[0]);
        is_inside &= height * normal.dot(middle - face[0]) >= 0.0;
        let mut is_over_face = true;
        for at in 0..4 {
            let (start, end) = (face[at], face[(at + 1) % 4]);
            is_over_face &= (end - start).cross(point - start).dot(normal) >= 0.0;
            distance = distance.min(segment_distance(point, start, end));
        }
        if is_over_face {
            distance = distance.min(height.abs());
        }
    }
    if is_inside { -distance } else { distance }
}

impl Case {
    /// The regions take turns with `index`, and all else is random.
    pub fn random(index: usize, position: Vec3, random: &mut Rng) -> Self {
        let ignores_z = random.u8(..3) == 0;
        let mut rotation = Quat::from_scaled_axis(PI * in_cube(random));
        let (size, corner) = (random.f32(), in_cube(random));
        let region = match index % 8 {
            0 => Region::Sphere { radius: size },
            1 => Region::Box { half_size: corner.abs() },
            2 => {
                let half_angle = [0.0, PI, PI * size, size, size][random.usize(..5)];
                Region::Cone { half_angle, range: 2.0 * random.f32() }
            }
            3 => {
                if ignores_z {
                    rotation = Quat::from_rotation_z(PI * corner.z);
                }
                let section = Rect::from_corners(corner.xy(), in_cube(random).xy());
                let has_perspective = !ignores_z && random.u8(..3) > 0;
                let near = 0.01 + 0.3 * random.f32();
                Region::Frustum { section, near, far: near + 0.1 + 2.0 * size, has_perspective }
            }
            4 => Region::Ray { radius: 0.4 * (size - 0.2).max(0.0) },
            5 => Region::SweptSphere { radius: 0.3 * size, length: corner.x.max(0.0) },
            6 => Region::Nearest,
            _ => Region::NearestByEdge,
        };
        Self {
            region,
            pose: Transform::from_translation(position).with_rotation(rotation),
            layers: [None, None, Some(1), Some(6), Some(1 << 31), Some(!0)][random.usize(..6)],
            ignores_z,
            ignores_radii: random.u8(..5) == 0,
            within: if random.u8(..4) == 0 { random.f32() } else { f32::INFINITY },
            closest: (index % 8 >= 6 || random.u8(..4) == 0)
                .then(|| [1, 5, 16, 70][random.usize(..4)]),
            listing: [0, 3, u32::MAX][random.usize(..3)],
        }
    }

    /// The probe, before it is placed.
    pub fn local_probe(&self) -> Probe {
        let count = self.closest.unwrap_or(0);
        let mut probe = match self.region {
            Region::Sphere { radius } => Probe::sphere(Vec3::ZERO, radius),
            Region::Box { half_size } => Probe::aabb(Aabb3d::new(Vec3::ZERO, half_size)),
            Region::Cone { half_angle, range } => {
                Probe::cone(Vec3::ZERO, Dir3::NEG_Z, half_angle, range)
            }
            Region::Frustum { section: Rect { min, max }, near, far, has_perspective } => {
                Probe::frustum(if has_perspective {
                    let (min, max) = (min * near, max * near);
                    Mat4::frustum_rh(min.x, max.x, min.y, max.y, near, far)
                } else {
                    Mat4::orthographic_rh(min.x, max.x, min.y, max.y, far, near)
                })
            }
            Region::Ray { radius } => Probe::ray(Ray3d::new(Vec3::ZERO, Dir3::NEG_Z), radius),
            Region::SweptSphere { radius, length } => {
                Probe::swept_sphere(Vec3::ZERO, Vec3::NEG_Z * length, radius)
            }
            Region::Nearest => Probe::nearest(Vec3::ZERO, count),
            Region::NearestByEdge => Probe::nearest_by_edge(Vec3::ZERO, count),
        };
        probe = match self.region {
            Region::Nearest | Region::NearestByEdge => probe,
            _ => self.closest.map_or(probe.listing(self.listing), |count| probe.closest(count)),
        };
        probe = self.layers.map_or(probe, |layers| probe.on_layers(Layers(layers)));
        probe = if self.ignores_z { probe.ignoring_z() } else { probe };
        probe = if self.ignores_radii { probe.ignoring_radii() } else { probe };
        probe.within(self.within)
    }

    pub fn probe(&self) -> Probe {
        self.local_probe().placed(&self.pose.into())
    }

    fn is_ray(&self) -> bool {
        matches!(self.region, Region::Ray { .. } | Region::SweptSphere { .. })
    }

    /// The distance of a ball, if it is found when it is `slack` larger and nearer.
    fn distance(&self, ball: &Ball, slack: f64) -> Option<f64> {
        if self.layers.is_some_and(|layers| layers & ball.layers == 0) {
            return None;
        }
        let axes = DVec3::ONE.with_z(f64::from(!self.ignores_z));
        let offset = (ball.position.as_dvec3() - self.pose.translation.as_dvec3()) * axes;
        let rotation = self.pose.rotation.as_dquat().normalize();
        let forward = rotation * DVec3::NEG_Z * axes;
        let (along, across) =
            (offset.dot(forward.normalize_or_zero()), offset.reject_from(forward).length());
        let has_radius = !self.ignores_radii && !matches!(self.region, Region::Nearest);
        let own = f64::from(ball.radius) * f64::from(has_radius) + slack;
        let mut distance = (offset.length() - own).max(0.0);
        let mut meet_ray = |radius: f32| {
            let radius = own + f64::from(radius);
            distance = (along - (radius * radius - across * across).sqrt() - slack).max(0.0);
        };
        // The signed distance of the ball's centre from the region.
        let gap = match self.region {
            Region::Sphere { radius } => offset.length() - f64::from(radius),
            Region::Box { half_size } => {
                let beyond = offset.abs() - half_size.as_dvec3();
                beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0)
            }
            Region::Cone { half_angle, range } => {
                let rim = bevy::math::DVec2::from_angle(half_angle.into()) * f64::from(range);
                let in_plane = DVec3::new(along, across, 0.0);
                let to_side = segment_distance(in_plane, DVec3::ZERO, rim.extend(0.0));
                match across.atan2(along) <= half_angle.into() {
                    true => (offset.length() - f64::from(range)).max(-to_side),
                    false => to_side,
                }
            }
            Region::Frustum { section: Rect { min, max }, near, far, has_perspective } => {
                let depths = if self.ignores_z { [-9.0, 9.0] } else { [near, far] };
                let [near, far] = depths.map(|depth| {
                    [min, vec2(max.x, min.y), max, vec2(min.x, max.y)].map(|corner| {
                        let corner = if has_perspective { corner * depth } else { corner };
                        corner.extend(-depth).as_dvec3()
                    })
                });
                hull_distance(rotation.inverse() * offset, near, far)
            }
            Region::Ray { radius } => {
                meet_ray(radius);
                (if along > 0.0 { across } else { offset.length() }) - f64::from(radius)
            }
            Region::SweptSphere { radius, length } => {
                meet_ray(radius);
                segment_distance(offset, DVec3::ZERO, forward * f64::from(length))
                    - f64::from(radius)
            }
            Region::Nearest | Region::NearestByEdge => f64::MIN,
        };
        (gap <= own && distance <= self.within.into()).then_some(distance)
    }

    /// Checks the points that were found, by index and distance, and their `count`. Rounding may decide what lies
    /// within `slack` of a boundary. Returns how many balls are surely in the region.
    pub fn check_found(
        &self,
        balls: &[Ball],
        count: u32,
        found: &[(usize, f32)],
        slack: f64,
    ) -> usize {
        let [sure, possible] = [-slack, slack].map(|slack| {
            let mut all =
                Vec::from_iter(balls.iter().filter_map(|ball| self.distance(ball, slack)));
            all.sort_by(f64::total_cmp);
            all
        });
        let most = self.closest.or(self.is_ray().then_some(self.listing)).unwrap_or(u32::MAX);
        let counts = most.min(sure.len() as u32)..=most.min(possible.len() as u32);
        assert!(counts.contains(&count), "{self:?} counts {count}, not {counts:?}");
        assert_eq!(found.len() as u32, count.min(self.closest.unwrap_or(self.listing)), "{self:?}");
        let mut seen = HashSet::new();
        for (rank, &(index, distance)) in found.iter().enumerate() {
            let [least, most] = [slack, -slack].map(|slack| self.distance(&balls[index], slack));
            let own = least.unwrap_or(f64::NAN)..=most.unwrap_or(f64::MAX);
            assert!(
                seen.insert(index) && own.contains(&distance.into()),
                "{self:?} has {:?} at {distance}, not {own:?}",
                balls[index]
            );
            if self.closest.is_some() || self.is_ray() {
                let ranked = possible[rank]..=sure.get(rank).copied().unwrap_or(f64::MAX);
                assert!(
                    ranked.contains(&distance.into()),
                    "{self:?}: {distance} is not {ranked:?}"
                );
            }
        }
        sure.len()
    }

    /// As [`check_found`](Self::check_found), for a whole answer.
    pub fn check<I: Copy>(
        &self,
        balls: &[Ball],
        answer: Answer<I>,
        index_of: impl Fn(I) -> usize,
        slack: f64,
    ) -> usize {
        let found = Vec::from_iter(answer.points().map(|found| {
            assert_eq!(found.position, balls[index_of(found.id)].position);
            (index_of(found.id), found.distance)
        }));
        let sure = self.check_found(balls, answer.count(), &found, slack);
        let has_limit = self.closest.is_none() && (self.listing > 0 || self.is_ray());
        let is_cut_short = |slack| {
            let inside = balls.iter().filter(|ball| self.distance(ball, slack).is_some());
            has_limit && inside.count() > self.listing as usize
        };
        assert!(
            [-slack, slack].into_iter().any(|slack| is_cut_short(slack) != answer.is_complete()),
            "{self:?}"
        );
        sure
    }
}
