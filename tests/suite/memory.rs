//! What the plugin holds on the GPU, by its own count and by the device's.

use bevy::{prelude::*, render::renderer::RenderDevice};
use bevy_motes::{GpuTimings, prelude::*};

use crate::rig::{Device, Rig, on_both_gpus};

/// The bytes of all live allocations, as the device's allocator sees them.
fn device_bytes(rig: &mut Rig) -> Option<u64> {
    let device = rig.world().resource::<RenderDevice>().wgpu_device();
    device.generate_allocator_report().map(|report| report.total_allocated_bytes)
}

#[test]
fn a_unit_of_capacity_takes_80_bytes_or_192_with_gravity() {
    let mut rig = Rig::new(Device::Native);
    for capacity in [2_000, 100_000, 1 << 20] {
        let plain = Effect::new(capacity);
        for (effect, limit) in [(plain.clone(), 80), (plain.with(MutualGravity::new(1.0)), 192)] {
            let swarm = rig.swarm(effect);
            let memory = rig.stats(swarm).memory;
            assert!(
                memory.total_bytes() <= limit * u64::from(capacity),
                "{memory:?} for {capacity}"
            );
            // A small swarm is in a slab, which has room for others.
            let spare = if capacity == 2_000 && limit == 80 { 1 << 20 } else { 0 };
            assert!(rig.storage_bytes() - memory.total_bytes() <= spare);
            rig.world().despawn(swarm);
        }
    }
}

#[test]
fn with_no_swarm_nothing_is_allocated_or_run() {
    let mut rig = Rig::with(Device::Native, |app| _ = app.init_resource::<GpuTimings>());
    rig.camera(4.0, 32);
    rig.step(10);
    let memory = rig.compute().memory();
    assert_eq!((memory.storage_bytes, memory.staging_bytes), (0, 0));
    assert_eq!(rig.world().resource::<GpuTimings>().iter().count(), 0);

    let swarm = rig.swarm(Effect::new(100));
    rig.world().trigger(Burst::new(swarm, 10));
    rig.until("a stage to be timed", |rig| {
        rig.step(1);
        rig.world().resource::<GpuTimings>().iter().next()
    });
}

#[test]
fn a_steady_frame_allocates_nothing() {
    on_both_gpus(|rig| {
        let effect = Effect::new(5_000).with(Rate(3_000.0)).with(Lifetime::between(0.1, 0.3));
        let effect = effect.with(Launch::any_direction(1.0)).with(Mass(1e-6));
        for effect in [effect.clone(), effect.with(MutualGravity::new(1.0).softening(0.1))] {
            let swarm = rig.swarm(effect);
            rig.world()
                .entity_mut(swarm)
                .insert((Emitter::new(swarm), ReadParticles::continuously()));
            if rig.stats(swarm).octree.is_some() {
                rig.world().entity_mut(swarm).insert(ReadOctree::continuously());
            }
        }
        rig.camera(4.0, 32);
        rig.step(90);
        let before = (rig.compute().memory(), device_bytes(rig));
        rig.step(70);
        assert_eq!((rig.compute().memory(), device_bytes(rig)), before);
    });
}

#[test]
fn churn_leaves_the_right_counts_and_no_memory() {
    on_both_gpus(|rig| {
        let mut alive = std::collections::VecDeque::new();
        let warm_up = rig.swarm(Effect::new(2_000));
        rig.world().trigger(Burst::new(warm_up, 10));
        rig.camera(4.0, 32);
        rig.step(5);
        rig.world().despawn(warm_up);
        rig.frames(70);
        let baseline = (rig.compute().memory(), device_bytes(rig));

        for index in 0..100 {
            let swarm = rig.swarm(Effect::new(2_000));
            rig.world().trigger(Burst::new(swarm, 10 + index));
            alive.push_back(swarm);
            if alive.len() > 5 {
                rig.world().despawn(alive.pop_front().unwrap());
            }
            rig.step(1);
        }
        assert_eq!(
            alive.iter().map(|&swarm| rig.stats(swarm).alive).collect::<Vec<_>>(),
            [105, 106, 107, 108, 109]
        );
        alive.into_iter().for_each(|swarm| _ = rig.world().despawn(swarm));
        rig.frames(70);

        let memory = rig.compute().memory();
        assert_eq!((memory.storage_bytes, memory.staging_bytes), (0, baseline.0.staging_bytes));
        // Bevy's uniform buffer of looks has grown, by far less than one swarm.
        assert!(device_bytes(rig) <= baseline.1.map(|bytes| bytes + 4_096), "{baseline:?}");
    });
}
