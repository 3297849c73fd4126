//! Whole steps of particles that feel their neighbours.

use bevy::{math::DVec3, prelude::*};
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    clock::keep_up,
    measure::{Outcome, Samples, require, timed_rig, warm_up},
    reference::{lattice, tank, uniform},
    rig::{Device, Rig},
};

const FALL: Gravity = Gravity(Vec3::new(0.0, -9.8, 0.0));

/// For 200 of the particles, its index and the offsets of those within `radius`, by brute force.
fn sample(particles: &[ParticleState], radius: f32) -> impl Iterator<Item = (usize, Vec<DVec3>)> {
    (0..200).map(move |sample| {
        let index = sample * 104_729 % particles.len();
        let offsets = particles.iter().map(|other| other.position - particles[index].position);
        (
            index,
            offsets
                .filter(|offset| *offset != Vec3::ZERO && offset.length_squared() < radius * radius)
                .map(Vec3::as_dvec3)
                .collect(),
        )
    })
}

fn mean_neighbours(particles: &[ParticleState], radius: f32) -> f64 {
    sample(particles, radius).map(|(_, offsets)| offsets.len() as f64).sum::<f64>() / 200.0
}

fn mean(particles: &[ParticleState], part: impl Fn(&ParticleState) -> f32) -> f64 {
    particles.iter().map(|particle| f64::from(part(particle))).sum::<f64>() / particles.len() as f64
}

/// Times a swarm, which must keep `least` neighbours within `radius` from the first frame to the last, and miss none.
fn time(
    rig: &mut Rig,
    swarm: Entity,
    (radius, least): (f32, f64),
    check: impl FnOnce(&mut Rig, Vec<ParticleState>) -> Result<(), String>,
) -> Outcome {
    let before = mean_neighbours(&rig.particles(swarm), radius);
    let samples = Samples::take(rig, |rig| rig.step(1));
    let (stats, particles) = (rig.stats(swarm), rig.particles(swarm));
    let after = mean_neighbours(&particles, radius);
    let notes = format!("{before:.1} neighbours each at first, and {after:.1} at last");
    let is_whole =
        stats.alive == stats.capacity && stats.crowded == 0 && before.min(after) >= least;
    Outcome {
        ms: samples.ms(&["step"]),
        peer_ms: None,
        check: require(is_whole, || format!("{notes}; {stats:?}")).and(check(rig, particles)),
        notes,
    }
}

/// One agent in each unit of volume, at random. The force becomes their velocity, so they stay about even.
pub fn circles(device: Device, count: u32) -> Outcome {
    let mut rig = timed_rig(device);
    let points: Vec<_> = uniform(count as usize, 1)
        .iter()
        .map(|point| Point::new(point.position * (count as f32).cbrt()))
        .collect();
    let shader = rig.add(Shader::from_wgsl(include_str!("circles.wgsl"), "circles.wgsl"));
    let swarm = rig
        .swarm_of(Effect::new(count).with(Behaviour::new(shader).neighbours_within(2.0)), &points);
    time(&mut rig, swarm, (2.0, 30.0), |rig, before| {
        rig.step(1);
        let after = rig.particles(swarm);
        sample(&before, 2.0).try_for_each(|(index, offsets)| {
            let force: DVec3 = offsets
                .iter()
                .map(|offset| {
                    offset.normalize() * (-std::f64::consts::PI * offset.length()).sin() * 0.05
                })
                .sum();
            let found = after[index].velocity.as_dvec3();
            require(found.distance(force) < 2e-4, || {
                format!("agent {index} felt {found}, not {force}")
            })
        })
    })
}

/// A flock in a closed box, whose walls it avoids.
pub fn flock(device: Device, count: u32) -> Outcome {
    let (mut rig, side) = (timed_rig(device), (count as f32).cbrt());
    tank(Vec2::splat(side)).into_iter().for_each(|wall| _ = rig.spawn(wall));
    rig.spawn((
        ParticleCollider::from(InfinitePlane3d::new(Vec3::NEG_Y)),
        Transform::from_xyz(0.0, side, 0.0),
    ));
    let birds = Effect::new(count)
        .with(Shape::cuboid(Vec3::splat(side)))
        .with(Launch::any_direction(4.0))
        .with(Collision::bounce(1.0));
    let swarm = rig.swarm(birds.with(Flocking::new(2.0, 4.0).avoid(1.0)));
    rig.world().trigger(Burst::new(swarm, count).at(Vec3::splat(side / 2.0)));
    warm_up(&mut rig, 120);
    time(&mut rig, swarm, (2.0, 30.0), |_, birds| {
        let agreement = |index: usize| {
            let near = birds
                .iter()
                .filter(|other| other.position.distance_squared(birds[index].position) < 4.0);
            near.clone().map(|other| other.velocity.normalize()).sum::<Vec3>().length()
                / near.count() as f32
        };
        let order = (0..100).map(agreement).sum::<f32>() / 100.0;
        // Headings at random would give 0.18.
        require(order > 0.45, || format!("neighbours agree on their heading by only {order}"))
    })
}

/// Drops a block of `layers` layers into a tank that is a tenth wider, and lets `steps` go by.
fn pour(rig: &mut Rig, effect: Effect, spacing: f32, layers: u32, steps: u32) -> (Entity, f64) {
    let side = (effect.capacity() / layers).isqrt();
    let width = 1.1 * side as f32 * spacing;
    tank(Vec2::splat(width)).into_iter().for_each(|wall| _ = rig.spawn(wall));
    let swarm = rig.swarm_of(effect, &lattice(UVec3::new(side, layers, side), spacing, 0.15));
    warm_up(rig, steps);
    (swarm, f64::from(width * width))
}

/// A pile of balls, about twelve deep, in the four substeps that so low a pile needs.
pub fn collide(device: Device, count: u32) -> Outcome {
    let mut rig = timed_rig(device);
    let balls = Effect::new(count)
        .with(MutualCollision::new(0.05))
        .with(Substeps(4))
        .with(Collision::bounce(0.3).friction(0.5))
        .with(FALL);
    let (swarm, area) = pour(&mut rig, balls, 0.115, 16, 180);
    time(&mut rig, swarm, (0.1, 4.0), |_, balls| {
        let packing = f64::from(count as f32 * Sphere::new(0.05).volume())
            / (area * 2.0 * mean(&balls, |ball| ball.position.y));
        let speed = mean(&balls, |ball| ball.velocity.length());
        require((0.5..0.7).contains(&packing) && speed < 0.01, || {
            format!("the pile is packed to {packing}, and moves at {speed}")
        })
    })
}

/// A pool of water, about 1.5 deep, that sloshes, in four substeps.
pub fn fluid(device: Device, count: u32) -> Outcome {
    let mut rig = timed_rig(device);
    let water = Effect::new(count).with(Fluid::new(0.1)).with(Collision::bounce(0.0)).with(FALL);
    let (swarm, area) = pour(&mut rig, water, 0.1, 16, 60);
    time(&mut rig, swarm, (0.21, 30.0), |_, drops| {
        let volume = area * 2.0 * mean(&drops, |drop| drop.position.y) / (f64::from(count) * 1e-3);
        require((0.94..1.06).contains(&volume), || format!("the water has {volume} of its volume"))
    })
}

/// The worst case: all are born in one place, and feel each other in every way. The time is the first full step's.
pub fn one_spot(device: Device, count: u32) -> Outcome {
    let mut rig = timed_rig(device);
    let effect = Effect::new(count)
        .with(MutualCollision::new(0.05))
        .with(Fluid::new(0.1))
        .with(Flocking::new(2.0, 4.0))
        .with(MutualGravity::new(1e-6));
    let swarm = rig.swarm_of(effect, &vec![Point::new(Vec3::ONE); count as usize]);
    keep_up(&rig);
    rig.step(1);
    let stats = rig.stats(swarm);
    let step = rig.world().resource::<bevy_motes::GpuTimings>().get("step");
    Outcome {
        ms: step.expect("the GPU has timers").as_secs_f64() * 1e3,
        peer_ms: None,
        check: require(stats.alive == count && stats.crowded > 0, || format!("{stats:?}")),
        notes: format!("{} searches met the bound on work", stats.crowded),
    }
}
