//! A device that runs out of memory, and the commands that swarms queue.

use bevy::prelude::*;

use crate::{
    ComputeError, SwarmError,
    gpu::tests::late_rig,
    prelude::*,
    rig::{Device, Rig},
};

#[test]
fn out_of_memory_fails_one_swarm_alone_and_only_while_it_lasts() {
    let mut rig = Rig::new(Device::Native);
    let [small, tinted] =
        [100, 100_000].map(|capacity| rig.swarm(Effect::new(capacity).with(Rate(60.0))));
    rig.spawn(Emitter::new(small));
    let (compute, held) = (rig.compute(), rig.compute().memory().storage_bytes);
    compute.allocator().set_ceiling(1_000_000);

    let effect = rig.effect(Effect::new(100_000));
    let large = rig.spawn(Swarm::new(effect));
    assert!(matches!(
        rig.settle(large),
        SwarmStatus::Failed(SwarmError::Compute(ComputeError::OutOfMemory { .. }))
    ));
    assert_eq!((rig.take_faults().len(), compute.memory().storage_bytes), (1, held));

    // A tint of its own needs more channels.
    rig.world().trigger(Burst::new(tinted, 5).with_tint(LinearRgba::RED));
    rig.step(10);
    let faults = rig.take_faults();
    assert!(
        matches!(&faults[..], [SwarmError::Compute(ComputeError::OutOfMemory { .. })]),
        "{faults:?}"
    );
    assert_eq!(rig.stats(small).alive, 10);

    compute.allocator().set_ceiling(u64::MAX);
    rig.frames(120);
    rig.settle_all();
    [large, tinted]
        .into_iter()
        .for_each(|swarm| rig.world().trigger(Burst::new(swarm, 5).with_tint(LinearRgba::RED)));
    rig.step(1);
    assert_eq!([large, tinted].map(|swarm| rig.stats(swarm).alive), [5, 5]);
}

#[test]
fn memory_that_is_refused_late_fails_one_swarm_alone() {
    let mut rig = late_rig();
    let camera = rig.camera(10.0, 32);
    let [small, tinted, crowded] = [
        Effect::new(100).with(Rate(60.0)).with(Size(2.0)),
        Effect::new(100_000),
        Effect::new(100_000).with(Flocking::new(1.0, 1.0)),
    ]
    .map(|effect| rig.swarm(effect));
    rig.spawn(Emitter::new(small));
    rig.compute().allocator().set_ceiling(1_000_000);

    // One has no room from the start, one for the channels of a tint, and one for the grid that all share.
    let effect = rig.effect(Effect::new(100_000));
    let large = rig.spawn(Swarm::new(effect));
    for swarm in [large, tinted, crowded] {
        rig.world().trigger(Burst::new(swarm, 5).with_tint(if swarm == tinted {
            LinearRgba::RED
        } else {
            LinearRgba::WHITE
        }));
        rig.step(5);
        let is_out_of_memory = |error: &SwarmError| {
            matches!(error, SwarmError::Compute(ComputeError::OutOfMemory { .. }))
        };
        rig.until("the swarm to fail", |rig| {
            matches!(rig.get(swarm), SwarmStatus::Failed(error) if is_out_of_memory(error))
                .then_some(())
        });
        let faults = rig.take_faults();
        assert!(faults.len() == 1 && is_out_of_memory(&faults[0]), "{faults:?}");
        rig.frames(10);
    }
    rig.until("the other swarm's steps", |rig| {
        (rig.get::<SwarmStats>(small).step == 15).then_some(())
    });
    assert_eq!(rig.stats(small).alive, 15);
    assert!(rig.picture(camera).get_color_at(16, 16).unwrap().luminance() > 0.5);
    assert!(
        rig.take_errors().iter().all(|error| matches!(error, ComputeError::OutOfMemory { .. }))
    );
}

#[test]
fn a_swarm_that_cannot_grow_keeps_its_particles() {
    let mut rig = Rig::new(Device::Native);
    let effect = rig.effect(Effect::new(60_000));
    rig.world().trigger(Burst::new(&effect, 100));
    let keeper = rig.spawn(Emitter::new(&effect));
    let swarm = rig.swarm_fed_by(keeper);
    rig.step(1);
    rig.compute().allocator().set_ceiling(1_000_000);
    rig.world().trigger(Burst::new(&effect, 60_000));
    rig.step(1);
    let stats = rig.stats(swarm);
    assert!(
        stats.alive > 100 && stats.spawned + stats.dropped == 60_100 && stats.died == 0,
        "{stats:?}"
    );
    assert!(matches!(rig.take_errors()[..], [ComputeError::OutOfMemory { .. }]));
}
