//! The update of particles that know nothing of each other.

use bevy::prelude::*;
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    measure::{Outcome, Samples, require, timed_rig},
    plot::{self, Cost},
    rig::Device,
};

const GRAVITY: Vec3 = Vec3::new(0.0, -9.8, 0.0);
const DRAG: f32 = 0.5;
const SPEED: f32 = 5.0;

/// Gravity, drag and ageing in a steady state: lives average 100 steps, so 1% die in each.
pub fn update(device: Device, count: u32) -> Outcome {
    steady(device, count, false).0
}

/// The same for a quarter as many, again and again, down to about 10,000. The time is the largest's.
pub fn scaling(device: Device, most: u32, has_tree: bool) -> Outcome {
    let counts = std::iter::successors(Some(most), |&count| {
        (count > 10_000).then(|| (count / 4).max(10_000))
    });
    let (runs, costs): (Vec<_>, Vec<_>) =
        counts.map(|count| steady(device, count, has_tree)).unzip();
    let notes = costs
        .iter()
        .map(|Cost { count, ms, megabytes }| format!("{count}: {ms:.3} ms, {megabytes:.1} MB"));
    let notes = notes.collect::<Vec<_>>().join("; ");
    let (ms, check) = (costs[0].ms, runs.into_iter().try_for_each(|run| run.check));
    plot::add(if has_tree { "with an octree" } else { "plain" }, costs);
    Outcome { ms, peer_ms: None, check, notes }
}

fn steady(device: Device, count: u32, has_tree: bool) -> (Outcome, Cost) {
    let mut rig = timed_rig(device);
    let mut effect = Effect::new(count + count / 50)
        .with(Rate(0.6 * count as f32))
        .with(Lifetime::between(1.0 / 60.0, 199.0 / 60.0))
        .with(Launch::any_direction(SPEED))
        .with(Gravity(GRAVITY))
        .with(Drag(DRAG));
    if has_tree {
        effect.set(Octree::default());
    }
    let swarm = rig.swarm(effect);
    rig.world().spawn(Emitter::new(swarm));
    rig.step(200);
    let before = rig.stats(swarm);
    let samples = Samples::take(&mut rig, |rig| rig.step(1));
    let megabytes = rig.storage_bytes() as f64 / 1e6;

    let (after, particles) = (rig.stats(swarm), rig.snapshot(swarm));
    let turnover =
        (after.died - before.died) as f64 / (after.step - before.step) as f64 / f64::from(count);
    // Few particles, or few steps, leave more to chance.
    let noise = 0.01_f64.max(4.0 / ((after.died - before.died) as f64).sqrt());
    let is_steady = f64::from(after.alive.abs_diff(count)) < noise * f64::from(count)
        && (turnover / 0.01 - 1.0).abs() < noise;
    let check =
        require(is_steady && particles.len() == after.alive as usize, || format!("{after:?}")).and(
            particles.iter().try_for_each(|particle| {
                require(is_on_its_path(&particle), || format!("{particle:?}"))
            }),
        );
    let bytes = after.memory.total_bytes() as f64 / f64::from(after.capacity);
    let notes = format!(
        "{} alive, {:.2}% replaced a step, {bytes:.1} B each",
        after.alive,
        100.0 * turnover
    );
    let ms = samples.ms(&["step"]);
    (Outcome { ms, peer_ms: None, check, notes }, Cost { count, ms, megabytes })
}

/// Whether a launch from the origin at `SPEED` leads, in closed form, to this state.
fn is_on_its_path(particle: &ParticleState) -> bool {
    let (age, drag, gravity) = (f64::from(particle.age), f64::from(DRAG), GRAVITY.as_dvec3());
    let spent = -(-drag * age).exp_m1() / drag;
    let launch = (particle.velocity.as_dvec3() - gravity * spent) * (drag * age).exp();
    let position = launch * spent + gravity * (age - spent) / drag;
    (launch.length() - f64::from(SPEED)).abs() < 5e-3
        && position.distance(particle.position.as_dvec3()) < 5e-3
}
