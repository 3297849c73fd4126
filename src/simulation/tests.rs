//! A device that runs out of memory.

use bevy::prelude::*;

use crate::{
    ComputeError, SwarmError,
    prelude::*,
    rig::{Device, Rig},
};

#[test]
fn out_of_memory_fails_one_swarm_alone() {
    let mut rig = Rig::new(Device::Native);
    let [small, growing] =
        [100, 10_000].map(|capacity| rig.swarm(Effect::new(capacity).with(Rate(60.0))));
    rig.spawn(Emitter::new(small));
    let (compute, held) = (rig.compute(), rig.compute().memory().storage_bytes);
    compute.allocator().set_ceiling(held + 20_000);

    let effect = rig.effect(Effect::new(10_000));
    let large = rig.spawn(Swarm::new(effect));
    assert!(matches!(
        rig.settle(large),
        SwarmStatus::Failed(SwarmError::Compute(ComputeError::OutOfMemory { .. }))
    ));
    assert_eq!((rig.take_faults().len(), compute.memory().storage_bytes), (1, held));

    // A tint of its own needs more planes.
    rig.world().trigger(Burst::new(growing, 5).with_tint(LinearRgba::RED));
    rig.step(10);
    let faults = rig.take_faults();
    assert!(
        matches!(&faults[..], [SwarmError::Compute(ComputeError::OutOfMemory { .. })]),
        "{faults:?}"
    );
    assert_eq!(rig.stats(small).alive, 10);
}
