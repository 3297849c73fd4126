//! Mutual gravity, against direct sums in f64 and known orbits.

use std::f32::consts::TAU;

use bevy::{math::DVec3, prelude::*};
use bevy_motes::prelude::*;

use crate::{
    reference::{as_points, energy, error_percentiles, plummer, uniform},
    rig::{Rig, on_both_backends, on_every_path},
};

fn evolve(
    rig: &mut Rig,
    bodies: &[Point],
    gravity: MutualGravity,
    dt: f64,
    steps: u32,
) -> (Vec<Point>, SwarmStats) {
    rig.clock().set_timestep(dt).unwrap();
    let swarm = rig.swarm_of(Effect::new(bodies.len() as u32).with(gravity), bodies);
    rig.step(steps);
    let result = (as_points(&rig.particles(swarm)), rig.stats(swarm));
    rig.world().despawn(swarm);
    result
}

/// The median and 99th percentile of the error, from one very short step from rest.
fn errors(rig: &mut Rig, bodies: &[Point], theta: f32, softening: f32) -> (f64, f64) {
    sampled_errors(rig, bodies, theta, softening, 4_000)
}

fn sampled_errors(
    rig: &mut Rig,
    bodies: &[Point],
    theta: f32,
    softening: f32,
    samples: usize,
) -> (f64, f64) {
    const DT: f64 = 1e-9;
    let resting: Vec<_> = bodies.iter().map(|body| body.with_velocity(Vec3::ZERO)).collect();
    let (after, stats) =
        evolve(rig, &resting, MutualGravity::new(1.0).theta(theta).softening(softening), DT, 1);
    assert_eq!(stats.octree.unwrap().approximated, 0);
    let measured: Vec<DVec3> = after.iter().map(|body| body.velocity.as_dvec3() / DT).collect();
    error_percentiles(bodies, &measured, softening.into(), samples)
}

#[test]
fn the_error_is_within_that_of_a_cpu_model() {
    // Monopoles on a Plummer sphere of 65,536 bodies, with a quarter added for another sample.
    let model = [(0.3, 2.7e-4, 2.2e-3), (0.5, 9.9e-4, 7.8e-3), (0.7, 2.3e-3, 1.9e-2)];
    let bodies = plummer(65_536, 1);
    on_every_path(|rig| {
        let mut last = 0.0;
        for (theta, median, tail) in model {
            let found = errors(rig, &bodies, theta, 0.0);
            assert!(found.0 < 1.25 * median && found.1 < 1.25 * tail, "theta {theta}: {found:?}");
            assert!(found.0 > std::mem::replace(&mut last, found.0), "theta has no effect");
        }
    });
}

/// Turns a cloud away from all axes.
fn tilted(position: Vec3) -> Vec3 {
    Quat::from_euler(EulerRot::XYZ, 0.5, 0.7, 0.9) * position
}

/// Even clouds of unequal masses, by name.
fn shapes(count: usize) -> [(&'static str, Vec<Point>); 8] {
    let shapes: [(_, fn(Vec3) -> Vec3); 8] = [
        ("ball", |p| on_sphere(p) * p.z.cbrt()),
        ("shell", on_sphere),
        ("plane", |p| p.with_z(0.0)),
        ("tilted plane", |p| tilted(p.with_z(0.0))),
        ("disc", |p| (Vec2::from_angle(TAU * p.x) * -0.3 * (p.y * p.z).ln()).extend(0.0)),
        ("slab", |p| tilted(p * Vec3::new(1.0, 1.0, 0.03))),
        ("line", |p| tilted(Vec3::X * p.x)),
        ("ring", |p| tilted(Vec2::from_angle(TAU * p.x).extend(0.0))),
    ];
    fn on_sphere(p: Vec3) -> Vec3 {
        let z = 2.0 * p.y - 1.0;
        (Vec2::from_angle(TAU * p.x) * (1.0 - z * z).sqrt()).extend(z)
    }
    shapes.map(|(name, place)| {
        let bodies = uniform(count, 6).into_iter().zip([0.5, 1.0, 2.0].into_iter().cycle());
        (
            name,
            bodies.map(|(body, mass)| Point::new(place(body.position)).with_mass(mass)).collect(),
        )
    })
}

#[test]
fn flat_and_thin_clouds_are_as_exact_as_round_ones() {
    // Masses alone would give 0.2% to 0.4% in the ball, about 1% in sheets, and 3% to 7% on a line.
    on_both_backends(|rig| {
        let curves =
            shapes(20_000).into_iter().filter(|(name, _)| matches!(*name, "line" | "ring"));
        for (name, bodies) in shapes(2_000).into_iter().chain(curves) {
            let (median, _) = sampled_errors(rig, &bodies, 0.5, 0.02, 200);
            assert!(median < 1.5e-3, "{name} of {}: {median}", bodies.len());
        }
    });
}

#[test]
fn a_far_rod_pulls_with_its_quadrupole_at_any_scale_and_place() {
    // The rod is 1 long and about 4 away, where its quadrupole is 1% of its pull and the rest 0.02%.
    // A small ball of tracers takes it into a local expansion, and a flat patch takes it directly.
    let cases =
        [(1.0, 0.0, 0.0), (1.0, 0.0, 3.0), (1.0, 1e3, 0.0), (1e-9, 0.0, 0.0), (1e12, 0.0, 0.0)];
    on_both_backends(|rig| {
        for ((scale, shift, softening), thickness) in
            cases.into_iter().zip([1.0, 0.0, 1.0, 0.0, 1.0])
        {
            let rod = (0..128).map(|index| (tilted(Vec3::X * index as f32 / 128.0) + 2.5, 1.0));
            let size = Vec3::new(0.3, 0.3, 0.3 * thickness);
            let tracers = uniform(256, 7).into_iter().map(|body| (body.position * size, 0.0));
            let body = |(place, mass): (Vec3, f32)| {
                Point::new(place * scale + shift).with_mass(mass * scale * scale)
            };
            let bodies: Vec<_> = tracers.chain(rod).map(body).collect();
            let (median, _) = errors(rig, &bodies, 0.5, softening);
            assert!(
                median < 3e-4,
                "at scale {scale}, {shift} out, softened by {softening}: {median}"
            );
        }
    });
}

#[test]
fn a_far_mass_pulls_a_cloud_right_to_the_second_order() {
    // At 10 widths, the second order is 1% of the pull on the cloud's corners, and the third 0.1%.
    let places = [[6.0, 7.0, 5.0], [10.0, 2.0, 3.0], [2.0, 3.0, 10.0], [3.0, 10.0, 2.0]];
    on_every_path(|rig| {
        for ((place, softening), seed) in places.into_iter().zip([0.0, 0.0, 0.0, 4.0]).zip(1..) {
            let cloud = uniform(256, seed).into_iter().map(|body| body.with_mass(1e-12));
            let bodies: Vec<_> = cloud.chain([Point::new(place.into())]).collect();
            let (median, tail) = errors(rig, &bodies, 0.5, softening);
            assert!(median < 4e-4 && tail < 1.5e-3, "{place:?}: {median}, {tail}");
        }
    });
}

#[test]
fn a_planar_swarm_is_pulled_within_its_plane() {
    const DT: f64 = 1e-9;
    let flat = |body: &Point| Point::new(body.position.with_z(0.0));
    let bodies: Vec<_> = plummer(4_000, 3).iter().map(flat).collect();
    on_every_path(|rig| {
        rig.clock().set_timestep(DT).unwrap();
        for theta in [0.0, 0.25, 0.5] {
            let disc = Effect::new(4_000).with(MutualGravity::new(1.0).theta(theta)).with(Planar);
            let swarm = rig.swarm_of(disc, &bodies);
            rig.step(1);
            let after = rig.particles(swarm);
            rig.world().despawn(swarm);
            assert!(after.iter().all(|body| body.position.z == 0.0 && body.velocity.z == 0.0));
            let measured: Vec<_> = after.iter().map(|body| body.velocity.as_dvec3() / DT).collect();
            let (median, _) = error_percentiles(&bodies, &measured, 0.0, 4_000);
            // What a quadrupole leaves out falls with the cube of theta, or faster.
            assert!(median < 3e-6 + f64::from(theta).powi(3) / 100.0, "theta {theta}: {median}");
        }
    });
}

#[test]
fn theta_zero_is_a_direct_sum() {
    on_every_path(|rig| {
        for (count, softening) in [(2, 0.0), (3, 0.5), (1_001, 0.0), (5_002, 0.1)] {
            let (median, tail) = errors(rig, &plummer(count, 2), 0.0, softening);
            assert!(median < 3e-6 && tail < 2e-5, "{count} bodies: {median}, {tail}");
        }
    });
}

#[test]
fn strays_and_distance_from_the_origin_cost_no_accuracy() {
    let near = plummer(20_000, 3);
    let shifted =
        |by: Vec3| near.iter().map(move |body| Point::new(body.position + by).with_mass(body.mass));
    let with_stray: Vec<_> = near.iter().copied().chain([Point::new(Vec3::X * 1e9)]).collect();
    let two_far_apart: Vec<_> = shifted(Vec3::ZERO).chain(shifted(Vec3::X * 1e5)).collect();
    on_every_path(|rig| {
        for bodies in [&with_stray, &shifted(Vec3::splat(1e4)).collect(), &two_far_apart] {
            let (median, tail) = errors(rig, bodies, 0.5, 0.1);
            assert!(median < 2.5e-3 && tail < 2.5e-2, "{median}, {tail}");
        }
    });
}

#[test]
fn the_figure_eight_closes() {
    let (place, speed) =
        (Vec3::new(0.970_004_4, -0.243_087_53, 0.0), Vec3::new(-0.932_407_4, -0.864_731_46, 0.0));
    let bodies = [(place, -speed / 2.0), (-place, -speed / 2.0), (Vec3::ZERO, speed)]
        .map(|(position, velocity)| Point::new(position).with_velocity(velocity));
    on_both_backends(|rig| {
        let (after, _) = evolve(rig, &bodies, MutualGravity::new(1.0), 6.325_913_98e-3, 1_000);
        for (start, end) in bodies.iter().zip(&after) {
            assert!(start.position.distance(end.position) < 1e-3, "{end:?}");
            assert!(start.velocity.distance(end.velocity) < 1e-3, "{end:?}");
        }
        assert!((energy(&after, 0.0) + 1.287_142).abs() < 1e-4);
    });
}

#[test]
fn halving_the_step_quarters_the_error() {
    // A tracer on a circular orbit of radius 1 about a mass of 2, with G = 0.5.
    let bodies = [
        Point::new(Vec3::ZERO).with_mass(2.0),
        Point::new(Vec3::X).with_velocity(Vec3::Y).with_mass(0.0),
    ];
    on_both_backends(|rig| {
        let [coarse, fine] = [20, 40].map(|steps| {
            let (after, _) =
                evolve(rig, &bodies, MutualGravity::new(0.5), 2.0 / f64::from(steps), steps);
            after[1].position.distance(Vec2::from_angle(2.0).extend(0.0))
        });
        assert!((3.8..4.2).contains(&(coarse / fine)), "{coarse} and {fine}");
    });
}

#[test]
fn a_cluster_keeps_its_energy() {
    let bodies = plummer(3_000, 4);
    on_both_backends(|rig| {
        let (after, _) =
            evolve(rig, &bodies, MutualGravity::new(1.0).softening(0.1), 1.0 / 64.0, 200);
        let drift = energy(&after, 0.1) / energy(&bodies, 0.1) - 1.0;
        assert!(drift.abs() < 1e-3, "{drift}");
        assert!(after[0].position.distance(bodies[0].position) > 0.01);
    });
}

#[test]
fn coincident_bodies_stay_finite_and_unmoved() {
    let spot = Point::new(Vec3::new(0.1, 0.2, 0.3));
    on_every_path(|rig| {
        for (count, theta) in [(100, 0.0), (100, 0.5), (200_000, 0.5)] {
            let (after, stats) =
                evolve(rig, &vec![spot; count], MutualGravity::new(1.0).theta(theta), 0.01, 2);
            assert!(after == vec![spot; count]);
            assert_eq!(stats.octree.unwrap().approximated, 0);
        }
    });
}

#[test]
fn a_clump_that_the_keys_cannot_part_meets_the_bound_and_says_so() {
    // Each half is far narrower than a cell of the cube that spans both.
    let mut bodies = uniform(300_000, 5);
    bodies[150_000..].iter_mut().for_each(|body| body.position.x += 1e9);
    on_both_backends(|rig| {
        let (after, stats) = evolve(rig, &bodies, MutualGravity::new(1.0), 1e-6, 1);
        assert!(after.iter().all(|body| body.velocity.is_finite()));
        assert!(stats.octree.unwrap().approximated > 100_000 && stats.alive == 300_000);
    });
}

#[test]
fn a_newborn_falls_only_for_as_long_as_it_has_lived() {
    on_both_backends(|rig| {
        let effect =
            Effect::new(64).with(Rate(600.0)).with(Mass(0.0)).with(MutualGravity::new(1.0));
        let swarm = rig.swarm_of(effect, &[Point::new(Vec3::X * 100.0).with_mass(1e4)]);
        rig.world().spawn(Emitter::new(swarm));
        rig.step(3);
        let particles = rig.particles(swarm);
        assert_eq!(particles.len(), 31);
        for particle in &particles[1..] {
            assert!((particle.velocity.x - particle.age).abs() < 1e-5, "{particle:?}");
        }
    });
}
