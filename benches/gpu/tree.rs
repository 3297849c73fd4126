//! The octree, and gravity on it.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    duel::{SCREEN, blocks},
    graph::graph_ms,
    measure::{Outcome, Samples, frame_ms, require, timed_rig},
    reference::{as_points, check_tree, error_percentiles, plummer, uniform},
    rig::{Device, Rig},
};

/// From moved positions to a tree with boxes and masses: the slower of two clouds.
pub fn build(device: Device, count: usize) -> Outcome {
    // Each step moves a point by about the distance to its neighbours.
    let clustered = plummer(count, 1);
    let even = uniform(count, 1)
        .into_iter()
        .zip(&clustered)
        .map(|(point, other)| point.with_velocity(other.velocity));
    let [even, clustered] = [even.collect(), clustered.clone()].map(|points: Vec<_>| {
        let mut rig = timed_rig(device);
        let swarm = rig.swarm_of(Effect::new(count as u32).with(Octree::default()), &points);
        let samples = Samples::take(&mut rig, |rig| rig.step(1));
        let (tree, particles) = (rig.octree(swarm, ReadOctree::once()), rig.snapshot(swarm));
        let is_whole = particles.len() == count && tree.missing_levels() == 0;
        (
            samples,
            check_tree(&tree, &particles).and(require(is_whole, || "the tree is not whole".into())),
        )
    });
    Outcome {
        ms: even.0.ms(&["octree"]).max(clustered.0.ms(&["octree"])),
        peer_ms: None,
        check: even.1.and(clustered.1),
        notes: format!("uniform: {}; Plummer: {}", even.0.stages(), clustered.0.stages()),
    }
}

/// A whole step of a Plummer sphere at the default theta, with or without a body at x = 1e9.
pub fn gravity(device: Device, count: usize, stray: bool) -> Outcome {
    let mut rig = timed_rig(device);
    let mut bodies = plummer(count, 1);
    bodies.extend(stray.then(|| Point::new(Vec3::X * 1e9).with_mass(1.0 / count as f32)));
    let effect = Effect::new(bodies.len() as u32).with(MutualGravity::new(1.0));
    let swarm = rig.swarm_of(effect.clone(), &bodies);
    let samples = Samples::take(&mut rig, |rig| rig.step(1));
    let (stats, evolved) = (rig.stats(swarm), as_points(&rig.particles(swarm)));
    rig.world().despawn(swarm);

    // One very short step from rest shows the accelerations at the positions that were reached.
    const DT: f64 = 1e-9;
    rig.clock().set_timestep(DT).unwrap();
    let resting: Vec<_> = evolved.iter().map(|body| body.with_velocity(Vec3::ZERO)).collect();
    let probe = rig.swarm_of(effect, &resting);
    rig.step(1);
    let measured: Vec<_> =
        rig.particles(probe).iter().map(|body| body.velocity.as_dvec3() / DT).collect();
    let (median, tail) = error_percentiles(&evolved, &measured, 0.0, 500);

    let bytes = stats.memory.total_bytes() as f64 / f64::from(stats.capacity);
    let errors = format!("error {:.3}% median, {:.2}% at p99", 100.0 * median, 100.0 * tail);
    let is_right = evolved.len() == bodies.len() && median <= 2.5e-3 && tail <= 2.5e-2;
    Outcome {
        ms: samples.ms(&["step"]),
        peer_ms: None,
        check: require(is_right, || format!("{errors}; {stats:?}")),
        notes: format!("{}; {errors}; {bytes:.1} B each", samples.stages()),
    }
}

/// A whole frame, not an added one: a step of a Plummer sphere, its picture at 1080p, and its statistics.
pub fn galaxy(device: Device, count: u32) -> Outcome {
    let mut rig = Rig::new(device);
    let camera =
        rig.spawn_camera(SCREEN, (Camera3d::default(), Transform::from_xyz(0.0, 0.0, 12.0)));
    let stars = Effect::new(count)
        .with(MutualGravity::new(1.0))
        .with(Size(0.01))
        .with(Tint(LinearRgba::rgb(0.1, 0.1, 0.1)));
    let swarm = rig.swarm_of(stars, &plummer(count as usize, 1));
    rig.picture(camera);
    let frame = frame_ms(&mut rig);
    let (stats, steps) = (rig.get::<SwarmStats>(swarm).clone(), rig.clock().steps());
    let light = blocks(&mut rig, camera);
    // A sphere in balance stays brightest in its middle.
    let is_right =
        stats.alive == count && stats.step + 2 >= steps && light[4 * 16 + 8] > 10.0 * light[0];
    rig.world().init_resource::<bevy_motes::GpuTimings>();
    let stages = Samples::take(&mut rig, |rig| rig.step(1)).stages();
    Outcome {
        ms: frame.ms,
        peer_ms: None,
        check: require(is_right, || format!("{stats:?}")),
        notes: format!(
            "{frame} over {steps} steps; on the GPU {stages}, drawing {:.3}",
            graph_ms(&mut rig)
        ),
    }
}
