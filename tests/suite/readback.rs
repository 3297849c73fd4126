//! When results arrive, and what they say of themselves.

use bevy::prelude::*;
use bevy_motes::{GpuTimings, ReadbackSettings, prelude::*};

use crate::rig::{BACKENDS, Device, Rig, on_both_backends};

/// A swarm that gains one particle each step and reports everything.
fn counting_swarm(rig: &mut Rig, capacity: u32) -> Entity {
    let swarm = rig.swarm(
        Effect::new(capacity)
            .with(Rate(60.0))
            .with(Octree::default())
            .with(Launch::any_direction(1.0)),
    );
    let requests = (ReadParticles::continuously(), ReadOctree::continuously());
    rig.world().entity_mut(swarm).insert((Emitter::new(swarm), requests));
    rig.frames(4);
    swarm
}

#[test]
fn results_arrive_within_two_frames_or_three_when_pipelined() {
    for device in BACKENDS {
        for (mut rig, allowed) in [(Rig::new(device), 2), (Rig::pipelined(device), 3)] {
            let swarm = counting_swarm(&mut rig, 100);
            for step in 1..=40_u64 {
                rig.step(1);
                let (stats, particles, tree) = (
                    rig.get::<SwarmStats>(swarm),
                    rig.get::<ParticleSnapshot>(swarm),
                    rig.get::<OctreeSnapshot>(swarm),
                );
                let root_count = tree.get(0).map_or(0, |root| root.count());
                for (stamp, count) in [
                    (stats.step, stats.alive as usize),
                    (particles.step(), particles.len()),
                    (tree.step(), root_count),
                ] {
                    assert!(stamp + allowed >= step && stamp <= step, "step {step} shows {stamp}");
                    assert_eq!(count as u64, stamp);
                }
            }
        }
    }
}

#[test]
fn a_full_ring_makes_snapshots_wait_and_spares_the_statistics() {
    let mut rig = Rig::new(Device::Native);
    rig.world().resource_mut::<ReadbackSettings>().budget_bytes = 1;
    let swarms = [(); 3].map(|()| {
        let swarm = rig.swarm(Effect::new(10_000));
        rig.world().trigger(Burst::new(swarm, 10_000));
        swarm
    });
    rig.step(1);
    swarms
        .into_iter()
        .for_each(|swarm| _ = rig.world().entity_mut(swarm).insert(ReadParticles::continuously()));
    for _ in 0..20 {
        rig.step(1);
        assert!(rig.compute().memory().staging_bytes < 2 * 320_000);
    }
    for swarm in swarms {
        // Each swarm gets its turn, so none is starved.
        assert!(rig.get::<ParticleSnapshot>(swarm).step() >= rig.get::<SwarmStats>(swarm).step - 3);
        assert_eq!(rig.stats(swarm).alive, 10_000);
    }
}

#[test]
fn a_single_read_is_made_once() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(100).with(Rate(60.0)));
        rig.world().entity_mut(swarm).insert((Emitter::new(swarm), ReadParticles::once()));
        rig.step(10);
        assert_eq!(rig.get::<ParticleSnapshot>(swarm).step(), 1);
        assert!(!rig.world().entity(swarm).contains::<ReadParticles>());
    });
}

#[test]
fn a_late_result_never_reaches_a_new_swarm() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(100));
        rig.world().trigger(Burst::new(swarm, 100));
        rig.world().entity_mut(swarm).insert(ReadParticles::once());
        rig.step(1);
        let replacement = rig.effect(Effect::new(100));
        rig.world().entity_mut(swarm).remove::<Swarm>();
        rig.world().entity_mut(swarm).insert(Swarm::new(replacement));
        rig.world().trigger(Burst::new(swarm, 7));
        for _ in 0..5 {
            rig.step(1);
            assert!([0, 7].contains(&rig.get::<SwarmStats>(swarm).alive));
        }
        assert!(!rig.world().entity(swarm).contains::<ParticleSnapshot>());
        assert_eq!(rig.stats(swarm).alive, 7);
    });
}

#[test]
fn timings_name_the_stages_of_a_step() {
    let mut rig = Rig::with(Device::Native, |app| _ = app.init_resource::<GpuTimings>());
    let swarm =
        rig.swarm(Effect::new(1_000).with(MutualGravity::new(1.0)).with(Shape::sphere(1.0)));
    rig.world().trigger(Burst::new(swarm, 1_000));
    rig.step(3);
    let stages: Vec<_> =
        rig.world().resource::<GpuTimings>().iter().map(|(stage, _)| stage).collect();
    assert_eq!(stages, ["step", "update", "octree", "gravity", "reorder"]);
}
