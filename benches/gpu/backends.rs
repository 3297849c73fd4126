//! The CPU backend: beside the GPU, and its octree beside kiddo's k-d tree.

use std::{num::NonZero, time::Instant};

use bevy::{ecs::system::RunSystemOnce, prelude::*, tasks::ComputeTaskPool};
use bevy_motes::prelude::*;
use kiddo::{ImmutableKdTree, SquaredEuclidean};

use crate::{
    measure::{Outcome, Samples, added_frame_ms, median, require, timed_rig},
    reference::{lattice, plummer, tank, uniform},
    rig::{Device, Rig},
};

/// A gas of balls that fill a sixth of a closed box, with no gravity and one substep.
fn gas(rig: &mut Rig, count: u32) -> Entity {
    let across = (count as f32).cbrt().ceil() as u32;
    let side = 0.146 * across as f32;
    tank(Vec2::splat(side)).into_iter().for_each(|wall| _ = rig.spawn(wall));
    rig.spawn((
        ParticleCollider::from(InfinitePlane3d::new(Vec3::NEG_Y)),
        Transform::from_xyz(0.0, side, 0.0),
    ));
    let points =
        lattice(UVec3::splat(across), 0.146, 0.2).into_iter().zip(uniform(count as usize, 1));
    let points: Vec<_> =
        points.map(|(point, other)| point.with_velocity(other.position - 0.5)).collect();
    let balls = MutualCollision::new(0.05).restitution(1.0).friction(0.0);
    let swarm = rig.swarm_of(
        Effect::new(count).with(balls).with(Substeps(1)).with(Collision::bounce(1.0)),
        &points,
    );
    rig.step(20);
    swarm
}

/// The share of its energy that the gas has kept. Most of its balls must have been turned.
fn energy(rig: &mut Rig, swarm: Entity, count: u32) -> Result<f32, String> {
    let (balls, starts) = (rig.particles(swarm), uniform(count as usize, 1));
    let is_turned = |(ball, start): &(&bevy_motes::ParticleState, &Point)| {
        ball.velocity.distance(start.position - 0.5) > 0.01
    };
    let turned = balls.iter().zip(&starts).filter(is_turned).count();
    require(balls.len() == count as usize && 2 * turned > balls.len(), || {
        format!("{turned} of {} balls were turned", balls.len())
    })?;
    Ok(4.0 * balls.iter().map(|ball| ball.velocity.length_squared()).sum::<f32>() / count as f32)
}

/// Takes all to the same step. The gas cools where three balls meet, and must do so alike on each.
fn check_gases(rigs: [&mut Rig; 3], swarms: [Entity; 3], count: u32) -> Result<(), String> {
    let mut gases: Vec<_> = rigs.into_iter().zip(swarms).collect();
    let last = gases.iter_mut().map(|(rig, swarm)| rig.stats(*swarm).step).max().unwrap_or(0);
    let kept = gases.into_iter().map(|(rig, swarm)| {
        let behind = last - rig.stats(swarm).step;
        rig.step(behind as u32);
        energy(rig, swarm, count)
    });
    let kept: Vec<_> = kept.collect::<Result<_, _>>()?;
    let noise = 0.01_f32.max(3.0 / (count as f32).sqrt());
    require(kept[0] < 1.0 && kept[1] == kept[2] && (kept[0] / kept[1] - 1.0).abs() < noise, || {
        format!("after {last} steps, the gases have {kept:?} of their energy")
    })
}

/// Those of Bevy's pool and the caller.
fn most_threads() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    (ComputeTaskPool::get().thread_num() + 1).min(cores)
}

fn on_cpu(threads: usize) -> Rig {
    let mut rig = Rig::new(Device::NoRenderer);
    rig.world().resource_mut::<BackendSettings>().max_threads = NonZero::new(threads);
    rig
}

/// The time is the GPU's by its timers, and the peer is one thread of the CPU.
pub fn collisions(device: Device, count: u32) -> Outcome {
    let mut gpu = timed_rig(device);
    let threads = most_threads().min(8);
    let (mut one, mut all) = (on_cpu(1), on_cpu(threads));
    let swarms = [&mut gpu, &mut one, &mut all].map(|rig| gas(rig, count));
    let ms = Samples::take(&mut gpu, |rig| rig.step(1)).ms(&["step"]);
    let [one_ms, all_ms] =
        added_frame_ms(&mut on_cpu(1), [&mut one, &mut all]).map(|added| added.whole.ms);
    let check = check_gases([&mut gpu, &mut one, &mut all], swarms, count);
    drop((gpu, one, all));

    // By the time that each adds to a frame, which for the GPU includes talking to it.
    let gpu_wins = |&count: &u32| {
        let mut rigs = [
            Rig::new(device),
            Rig::with(device, |app| {
                _ = app.insert_resource(BackendSettings::forcing(Backend::Cpu))
            }),
        ];
        rigs.iter_mut().for_each(|rig| _ = gas(rig, count));
        let [gpu, cpu] =
            added_frame_ms(&mut Rig::new(device), rigs.each_mut()).map(|added| added.whole);
        gpu.ms < cpu.ms
    };
    let even = [250, 500, 1_000, 2_000, 4_000, 8_000, 16_000].into_iter().find(gpu_wins);
    let notes = format!(
        "{:.1} times one thread; {threads} threads take {all_ms:.2}, which is {:.0}% of linear; the GPU wins from {}",
        one_ms / ms,
        100.0 * one_ms / all_ms / threads as f64,
        even.map_or_else(|| "more than 16000".into(), |count| count.to_string()),
    );
    Outcome { ms, peer_ms: Some(one_ms), check, notes }
}

/// Each side builds its tree on as many threads as Bevy gives us, and lists what is in a sphere around each point. The
/// cloud that is worse for us counts.
pub fn octree(count: usize) -> Outcome {
    let resting = plummer(count, 1).into_iter().map(|point| point.with_velocity(Vec3::ZERO));
    let clouds = [
        ("uniform", uniform(count, 1), (7.0 / count as f32).cbrt()),
        ("Plummer", resting.collect(), (120.0 / count as f32).cbrt()),
    ];
    let threads = most_threads();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let [even, clustered] = clouds.map(|(name, points, radius)| {
        let places: Vec<_> = points.iter().map(|point| point.position.to_array()).collect();
        let probes: Vec<_> =
            points.iter().map(|point| Probe::sphere(point.position, radius).listing(256)).collect();
        let (mut rig, mut ours, mut theirs, mut wrong, mut found) =
            (on_cpu(threads), Vec::new(), Vec::new(), 0, 0);
        let swarm = rig.swarm_of(Effect::new(count as u32).with(Octree::default()), &points);
        for _ in 0..9 {
            let (probes, start) = (probes.clone(), Instant::now());
            rig.step(1);
            let read = rig
                .world()
                .run_system_once(move |swarms: Swarms| swarms.ask(swarm, probes.iter().copied()))
                .unwrap();
            rig.frame();
            let answers = rig.finish(read).unwrap();
            ours.push(start.elapsed().as_secs_f64() * 1e3);

            let start = Instant::now();
            let expected = pool.install(|| {
                let peer = ImmutableKdTree::<f32, 3>::new_from_slice_parallel(&places).unwrap();
                peer.query_batch(&places)
                    .within::<SquaredEuclidean<f32>>(radius * radius)
                    .unsorted()
                    .execute()
            });
            theirs.push(start.elapsed().as_secs_f64() * 1e3);

            // Rounding decides for a few that lie on a boundary.
            wrong = (0..count)
                .filter(|&index| {
                    answers.get(index).unwrap().points().len() != expected[index].len()
                })
                .count();
            found = answers.iter().map(|answer| answer.points().len()).sum::<usize>();
        }
        let (ms, peer_ms) = (median(ours), median(theirs));
        let notes = format!(
            "{name}: {ms:.1} against {peer_ms:.1}, with {:.0} found by each",
            found as f64 / count as f64
        );
        Outcome {
            ms,
            peer_ms: Some(peer_ms),
            check: require(wrong <= count / 10_000, || format!("{wrong} answers differ")),
            notes,
        }
    });
    let (notes, check) = (
        format!("on {threads} threads; {}; {}", even.notes, clustered.notes),
        even.check.clone().and(clustered.check.clone()),
    );
    let ratio = |outcome: &Outcome| outcome.ms / outcome.peer_ms.unwrap_or(1.0);
    Outcome { notes, check, ..if ratio(&even) > ratio(&clustered) { even } else { clustered } }
}
