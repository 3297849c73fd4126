//! The worst cases of each kind of work. The time is that of the longest submission.
//!
//! The timeout is a twentieth of Windows' 2 s, so a case that keeps within it here would keep within
//! the real one on a GPU that is 20 times slower.

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy_motes::{GpuTimings, Heightfield, OctreeFields, WatchdogSettings, prelude::*};

use crate::{
    clock::keep_up,
    measure::{Outcome, require, timed_rig},
    reference::{plummer, uniform},
    rig::{Device, Rig},
};

const TIMEOUT: Duration = Duration::from_millis(100);

/// A rig whose GPU has been measured, as it is in a game that has had some heavy frames.
fn watched_rig(device: Device) -> Rig {
    let mut rig = timed_rig(device);
    rig.world().resource_mut::<WatchdogSettings>().timeout = TIMEOUT;
    let load = rig.swarm(Effect::new(2_048).with(MutualGravity::new(1.0)).with(Shape::sphere(1.0)));
    rig.world().trigger(Burst::new(load, 2_048));
    keep_up(&rig);
    rig.step(40);
    rig.world().despawn(load);
    rig
}

/// Times the submissions of some frames, and then checks their result.
fn time<T>(
    rig: &mut Rig,
    frames: impl FnOnce(&mut Rig) -> T,
    check: impl FnOnce(&mut Rig, T) -> Result<(), String>,
) -> Outcome {
    rig.settle_all();
    keep_up(rig);
    rig.frames(3);
    rig.world().insert_resource(GpuTimings::default());
    let start = Instant::now();
    let result = frames(rig);
    let all = start.elapsed();
    rig.frames(3);
    let timings = rig.world().resource::<GpuTimings>();
    let (longest, count) = (timings.longest_submission(), timings.submissions());
    let is_short = require(longest < TIMEOUT, || format!("a submission took {longest:?}"));
    Outcome {
        ms: longest.as_secs_f64() * 1e3,
        peer_ms: None,
        check: is_short.and(check(rig, result)),
        notes: format!("{count} submissions in {:.0} ms", all.as_secs_f64() * 1e3),
    }
}

/// Times one step of a swarm that is full, and checks its statistics.
fn time_step(rig: &mut Rig, swarm: Entity, holds: impl FnOnce(&SwarmStats) -> bool) -> Outcome {
    let check = |rig: &mut Rig, ()| {
        let stats = rig.stats(swarm);
        require(stats.alive == stats.capacity && holds(&stats), || format!("{stats:?}"))
    };
    time(rig, |rig| rig.step(1), check)
}

/// So many points in a cube about the origin.
fn cube(count: u32, side: f32) -> Vec<Point> {
    let centred = |point: &Point| Point::new((point.position - 0.5) * side);
    uniform(count as usize, 1).iter().map(centred).collect()
}

/// All are on the corner of eight cells, and so fill four rows with neighbours that they touch.
pub fn neighbours(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let effect = Effect::new(count)
        .with(MutualCollision::new(0.05))
        .with(Fluid::new(0.1))
        .with(Flocking::new(2.0, 4.0))
        .with(Substeps(1));
    let swarm = rig.swarm_of(effect, &cube(count, 1e-8));
    time_step(rig, swarm, |stats| stats.crowded > 0)
}

/// The most pairs that an effect may ask for.
pub fn gravity(device: Device, count: u32, theta: f32) -> Outcome {
    let rig = &mut watched_rig(device);
    let effect = Effect::new(count).with(MutualGravity::new(1.0).theta(theta));
    let swarm = rig.swarm_of(effect, &plummer(count as usize, 1));
    time_step(rig, swarm, |stats| stats.octree.is_some_and(|tree| tree.approximated == 0))
}

/// Each particle flies its own way through a cloud of 200,000 colliders, and its path's box meets most.
pub fn colliders(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    for point in cube(200_000, 100.0) {
        rig.spawn((
            ParticleCollider::from(Sphere::new(1e-3)),
            Transform::from_translation(point.position),
        ));
    }
    let across = |point: &Point| point.with_velocity(-120.0 * point.position);
    let points: Vec<_> = cube(count, 120.0).iter().map(across).collect();
    let swarm = rig.swarm_of(Effect::new(count).with(Collision::bounce(0.5)), &points);
    time_step(rig, swarm, |stats| stats.cut_short > 0)
}

/// Each particle skims across eight of the largest heightfields, which all have one peak in a corner.
pub fn terrain(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let mut heights = vec![0.0; 4_097 * 4_097];
    heights[0] = 10.0;
    let ground = Heightfield::new(UVec2::splat(4_097), Vec2::splat(100.0), heights).unwrap();
    (0..8).for_each(|_| _ = rig.spawn(ParticleCollider::from(ground.clone())));
    let across = |point: &Point| {
        let start = point.position.with_y(0.0).normalize() * 70.0;
        Point::new(start + Vec3::Y).with_velocity(-120.0 * start)
    };
    let points: Vec<_> = cube(count, 1.0).iter().map(across).collect();
    let swarm = rig.swarm_of(Effect::new(count).with(Collision::bounce(0.5)), &points);
    time_step(rig, swarm, |stats| stats.cut_short > 0)
}

/// Each particle is a ball that overlaps all of 200,000 triangles, which lie across each other.
pub fn triangles(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let vertices = cube(600_000, 10.0).iter().map(|point| point.position).collect();
    let indices = (0..200_000).map(|index| [0, 1, 2].map(|corner| 3 * index + corner)).collect();
    rig.spawn(ParticleCollider::triangles(vertices, indices));
    let effect = Effect::new(count).with(Collision::bounce(0.5).radius(10.0));
    let swarm = rig.swarm_of(effect, &cube(count, 2.0));
    time_step(rig, swarm, |stats| stats.cut_short > 0)
}

/// Pre-warmed particles take up to 240 moves at once, with the most forces and fields that there can be.
pub fn forces(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let noise = CurlNoise::new(1e-3, 1.0).octaves(4);
    (0..4_096).for_each(|_| _ = rig.spawn(ForceField::new(noise)));
    let effect = Effect::new(count).with(Rate(count as f32 / 5.0)).with(Prewarm(6.0));
    let swarm = rig.swarm((0..32).fold(effect, |effect, _| effect.with(noise)));
    rig.spawn(Emitter::new(swarm));
    time_step(rig, swarm, |stats| stats.cut_short > 0)
}

/// Both swarms cross a cube in one step, so the box of each way meets most others. There is a bullet for every eight targets.
pub fn hits(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let across = |point: &Point| point.with_velocity(-120.0 * point.position.yzx());
    let points: Vec<_> = cube(count, 100.0).iter().map(across).collect();
    let targets = rig.swarm_of(Effect::new(count).with(Radius(1e-6)), &points);
    let hits = HitParticles::of(rig.get::<Swarm>(targets).effect()).piercing(u32::MAX);
    let points: Vec<_> = points
        .iter()
        .step_by(8)
        .map(|point| Point::new(point.position.zxy()).with_velocity(point.velocity))
        .collect();
    let bullets =
        rig.swarm_of(Effect::new(points.len() as u32).with(Radius(1e-6)).with(hits), &points);
    time_step(rig, bullets, |stats| stats.crowded > 0)
}

#[derive(Reflect, Default)]
struct Wounded {
    wounds: u32,
}

/// An effect whose particles count their hits.
fn wounded(rig: &mut Rig, capacity: u32) -> Effect {
    let text = "struct Attributes { wounds: u32 } fn was_hit(own: ptr<function, Attributes>) { (*own).wounds += 1u; }";
    Effect::new(capacity).with(Behaviour::new(rig.add(Shader::from_wgsl(text, "wounded.wgsl"))))
}

fn have_wounds(rig: &mut Rig, swarm: Entity, expected: u32) -> Result<(), String> {
    let snapshot = rig.snapshot(swarm);
    let wrong = snapshot.attributes::<Wounded>().unwrap().find(|own| own.wounds != expected);
    require(!snapshot.is_empty() && wrong.is_none(), || format!("not all have {expected} wounds"))
}

/// All bullets hit one particle in one step.
pub fn boss(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let effect = wounded(rig, 1).with(Radius(1.0));
    let boss = rig.swarm_of(effect, &[Point::new(Vec3::X * 3.0)]);
    let hits = HitParticles::of(rig.get::<Swarm>(boss).effect());
    let points: Vec<_> =
        cube(count, 1.0).iter().map(|point| point.with_velocity(Vec3::X * 200.0)).collect();
    rig.swarm_of(Effect::new(count).with(Radius(0.01)).with(hits), &points);
    time(rig, |rig| rig.step(1), |rig, ()| have_wounds(rig, boss, count))
}

/// Every particle is in each of 20,000 blasts.
pub fn volumes(device: Device, count: u32) -> Outcome {
    const BLASTS: u32 = 20_000;
    let rig = &mut watched_rig(device);
    let effect = wounded(rig, count);
    let swarm = rig.swarm_of(effect, &cube(count, 1.0));
    let blast = ChangeAttributes::within(swarm, Volume::sphere(Vec3::ZERO, 2.0)).add("wounds", 1);
    let blasts = |rig: &mut Rig| {
        (0..BLASTS).for_each(|_| rig.world().trigger(blast.clone()));
        rig.step(1);
    };
    time(rig, blasts, |rig, ()| have_wounds(rig, swarm, BLASTS))
}

/// Every particle is in every sensor.
pub fn sensors(device: Device, count: u32, sensors: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let moving: Vec<_> =
        cube(count, 1.0).iter().map(|point| point.with_velocity(-point.position)).collect();
    rig.swarm_of(Effect::new(count), &moving);
    let sensors: Vec<_> = (0..sensors).map(|_| rig.spawn(ParticleSensor::sphere(2.0))).collect();
    let are_counted =
        |rig: &Rig| sensors.iter().all(|&sensor| rig.get::<SensorReading>(sensor).count == count);
    rig.until("the sensors' kernel", |rig| {
        (rig.get::<SensorReading>(sensors[0]).count > 0).then_some(())
    });
    time(
        rig,
        |rig| rig.step(1),
        |rig, ()| require(are_counted(rig), || "a sensor miscounted".into()),
    )
}

/// Rays thick enough to meet every point, in a batch that may do the most work, in one of long lists, and alone.
pub fn probes(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let (compute, points) = (rig.compute(), cube(count, 1.0));
    let positions: Vec<_> = points.iter().map(|point| point.position).collect();
    let mut tree = compute.octree(positions.len()).unwrap();
    compute.build_octree(&mut tree, &compute.buffer(&positions).unwrap()).unwrap();
    let ask = |rig: &mut Rig, probes: u32, listed: u32| {
        let inwards = |place: &Vec3| Ray3d::new(*place * 0.5, Dir3::new(-*place).unwrap());
        let probe = |place| Probe::ray(inwards(place), 0.4).listing(listed);
        let read = compute.ask(&tree, positions.iter().take(probes as usize).map(probe));
        rig.finish(read).unwrap()
    };
    ask(rig, 1, 1);
    time(
        rig,
        |rig| [ask(rig, count / 8, 1), ask(rig, 256, count / 256), ask(rig, 1, count / 256)],
        |_, batches| {
            let has_found =
                batches.iter().flat_map(|batch| batch.iter()).all(|answer| answer.count() > 0);
            require(has_found, || "a ray met nothing".into())
        },
    )
}

/// Narrow frusta among balls so large that most need the exact test, in a batch that may do the most work, and alone.
pub fn shapes(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let (compute, points) = (rig.compute(), cube(count, 1.0));
    let balls: Vec<_> = points.iter().map(|point| point.position.extend(0.4)).collect();
    let mut tree = compute.octree_with(balls.len(), OctreeFields::Radius).unwrap();
    compute.build_octree(&mut tree, &compute.buffer(&balls).unwrap()).unwrap();
    let ask = |rig: &mut Rig, probes: u32| {
        let view = Probe::frustum(Mat4::perspective_infinite_reverse_rh(0.01, 1.0, 0.01));
        let inwards =
            |ball: &Vec4| Transform::from_translation(ball.xyz()).looking_at(Vec3::ZERO, Vec3::Y);
        let probe = |ball| view.placed(&inwards(ball).into());
        rig.finish(compute.ask(&tree, balls.iter().take(probes as usize).map(probe))).unwrap()
    };
    ask(rig, 1);
    time(
        rig,
        |rig| [ask(rig, count / 8), ask(rig, 256), ask(rig, 1)],
        |_, batches| {
            let has_found =
                batches.iter().flat_map(|batch| batch.iter()).all(|answer| answer.count() > 0);
            require(has_found, || "a frustum met nothing".into())
        },
    )
}

/// All spots are as large as splats can be, and in one place. Each adds to 28 pixels, and none saturates.
pub fn splats(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    let camera = rig.camera(64.0, 64);
    let faint = LinearRgba::WHITE * (256.0 / count as f32);
    let swarm = rig.swarm(Effect::new(count).with(Size(5.9)).with(Tint(faint.with_alpha(1.0))));
    rig.world().trigger(Burst::new(swarm, count));
    rig.step(1);
    rig.picture(camera);
    time(rig, Rig::frame, |rig, ()| {
        let middle = rig.picture(camera).get_color_at(32, 32).unwrap();
        require(middle.luminance() > 0.99, || format!("the spot is {middle:?}"))
    })
}

/// The largest swarm, with an octree, takes 16 steps in one frame.
pub fn capacity(device: Device, count: u32) -> Outcome {
    let rig = &mut watched_rig(device);
    // Its particles must fit in one buffer.
    let most = rig
        .world()
        .resource::<bevy::render::renderer::RenderDevice>()
        .limits()
        .max_storage_buffer_binding_size
        / 32;
    let count = count.min(most as u32 - 4);
    let swarm = rig.swarm(Effect::new(count).with(Shape::sphere(1.0)).with(Octree::default()));
    rig.world().trigger(Burst::new(swarm, count));
    rig.clock().set_max_steps_per_frame(16).unwrap();
    let steps = |rig: &mut Rig| {
        (0..16).for_each(|_| rig.clock().step_once());
        rig.frame();
    };
    time(rig, steps, |rig, ()| {
        let stats = rig.stats(swarm);
        require((stats.alive, stats.step) == (count, 16), || format!("{stats:?}"))
    })
}
