//! Makes two disc galaxies on a collision course, and measures any cloud for the camera.

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_motes::prelude::*;
use fastrand::Rng;

/// Each galaxy is a Plummer bulge inside a light exponential disc.
const BULGE_MASS: f32 = 4.0;
const BULGE_RADIUS: f32 = 0.35;
const DISC_MASS: f32 = 1.0;
const DISC_LENGTH: f32 = 0.8;

/// The discs turn the way that the galaxies pass each other, which draws the longest tails.
pub fn collision(count: u32) -> PointCloud {
    let mut random = Rng::with_seed(1);
    let (place, velocity) = (Vec3::new(5.0, 0.0, 0.0), Vec3::new(-0.42, 0.0, -0.42));
    let first = galaxy(count - count / 2, Quat::from_rotation_x(0.15), &mut random);
    let second = galaxy(count / 2, Quat::from_rotation_z(0.6), &mut random);
    let moved = |side: f32| {
        move |star: Point| {
            Point::new(star.position + side * place)
                .with_velocity(star.velocity + side * velocity)
                .with_mass(star.mass)
        }
    };
    first.into_iter().map(moved(1.0)).chain(second.into_iter().map(moved(-1.0))).collect()
}

fn galaxy(count: u32, tilt: Quat, random: &mut Rng) -> Vec<Point> {
    let in_bulge = count.div_ceil(5);
    let star = |index| {
        let ((position, velocity), mass) = if index < in_bulge {
            (bulge_star(random), BULGE_MASS / in_bulge as f32)
        } else {
            (disc_star(random), DISC_MASS / (count - in_bulge) as f32)
        };
        Point::new(tilt * position).with_velocity(tilt * velocity).with_mass(mass)
    };
    (0..count).map(star).collect()
}

fn bulge_star(random: &mut Rng) -> (Vec3, Vec3) {
    let radius = BULGE_RADIUS / ((0.98 * random.f32()).powf(-2.0 / 3.0) - 1.0).sqrt();
    let dispersion = (BULGE_MASS / (6.0 * radius.hypot(BULGE_RADIUS))).sqrt();
    (radius * normal(random).normalize_or_zero(), dispersion * normal(random))
}

fn disc_star(random: &mut Rng) -> (Vec3, Vec3) {
    let lengths = -((1.0 - 0.97 * random.f32()) * (1.0 - 0.97 * random.f32())).ln() + 1e-3;
    let radius = DISC_LENGTH * lengths;
    let inside = BULGE_MASS * (radius / radius.hypot(BULGE_RADIUS)).powi(3)
        + DISC_MASS * (1.0 - (1.0 + lengths) * (-lengths).exp());
    let speed = (inside.max(0.0) / radius).sqrt();
    let turn = Quat::from_rotation_y(TAU * random.f32());
    let position = Vec3::new(radius, 0.04 * normal(random).y, 0.0);
    (turn * position, turn * (speed * (Vec3::NEG_Z + 0.04 * normal(random))))
}

/// Three independent numbers from the standard normal distribution.
fn normal(random: &mut Rng) -> Vec3 {
    Vec3::from_array(
        [(); 3].map(|()| (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (TAU * random.f32()).cos()),
    )
}

/// The middle of the bodies, and a radius and a speed that most lie within. Strays do not count.
pub fn scales(bodies: &[Point]) -> (Vec3, f32, f32) {
    let quantile = |share: f32, measure: &dyn Fn(&Point) -> f32| {
        let mut values: Vec<_> =
            bodies.iter().step_by(bodies.len() / 10_000 + 1).map(measure).collect();
        values.sort_by(f32::total_cmp);
        values.get((share * values.len() as f32) as usize).copied().unwrap_or_default()
    };
    let middle = |axis| {
        [0.1, 0.9].map(|share| quantile(share, &|body| body.position[axis])).iter().sum::<f32>()
            / 2.0
    };
    let centre = Vec3::new(middle(0), middle(1), middle(2));
    let or_one = |scale: f32| if scale > 1e-12 { scale.min(1e17) } else { 1.0 };
    let radius = quantile(0.85, &|body| body.position.distance(centre));
    (centre, or_one(radius), or_one(quantile(0.85, &|body| body.velocity.length())))
}
