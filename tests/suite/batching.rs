//! Sharing buffers and dispatches with other swarms never shows.

use bevy::prelude::*;
use bevy_motes::{KernelStatus, Swarms, prelude::*};

use crate::rig::{Device, Rig, on_both_gpus};

/// An effect that uses most of what a step can do, and is short of room.
fn busy(rig: &mut Rig, seed: u32) -> Effect {
    let sparks =
        Effect::new(40).with(Lifetime::between(0.05, 0.2)).with(Launch::any_direction(1.0));
    let sparks = rig.effect(sparks);
    Effect::new(60 + seed)
        .with(Seed(seed))
        .with(Rate(900.0))
        .with(Lifetime::between(0.05, 0.15))
        .with(Launch::any_direction(2.0))
        .with(CurlNoise::new(3.0, 0.5))
        .with(Trail::new(0.1).segments(4))
        .with(SubEmitter::on_death(sparks, 2))
}

/// The bits of the particles of a swarm with three emitters and of its child, after some steps. `meddle` runs before each.
fn run(rig: &mut Rig, mut meddle: impl FnMut(&mut Rig, u32)) -> Vec<(u64, [u32; 3])> {
    let effect = busy(rig, 0);
    let effect = rig.effect(effect);
    let emitters = [0.0, 1.0, 2.0].map(|x| rig.place(&effect, Vec3::X * x));
    let swarm = rig.swarm_fed_by(emitters[0]);
    for step in 0..20 {
        meddle(rig, step);
        rig.step(1);
    }
    let child = rig.get::<Children>(swarm)[0];
    assert!([swarm, child].iter().all(|&swarm| rig.stats(swarm).dropped > 0));
    let particles = [swarm, child].map(|swarm| rig.particles(swarm)).concat();
    particles
        .iter()
        .map(|one| (one.id.serial(), one.position.to_array().map(f32::to_bits)))
        .collect()
}

#[test]
fn a_result_depends_neither_on_its_batch_nor_on_when_counts_come_back() {
    on_both_gpus(|rig| {
        let alone = run(rig, |rig, _| rig.frames(2));
        let mut others = std::collections::VecDeque::new();
        let among_others = run(rig, |rig, step| {
            let effect = busy(rig, step + 1);
            let effect =
                rig.effect(if step % 3 == 0 { effect.with(WhenFull::Recycle) } else { effect });
            others.push_back(rig.spawn(Swarm::new(effect)));
            if others.len() > 6 {
                rig.world().despawn(others.pop_front().unwrap());
            }
            others.iter().for_each(|&other| rig.world().trigger(Burst::new(other, 30)));
        });
        assert!(alone.len() > 200, "{}", alone.len());
        assert_eq!(alone, among_others);
    });
}

#[test]
fn a_small_effect_starts_in_room_that_is_there_and_sees_nothing_of_what_was() {
    let mut rig = Rig::new(Device::Native);
    let shoot = |rig: &mut Rig, speed: f32| {
        let swarm = rig.swarm(
            Effect::new(100)
                .with(Launch::velocity(Vec3::X * speed))
                .with(Lifetime::between(0.02, 0.2)),
        );
        rig.world().trigger(Burst::new(swarm, 50));
        rig.step(1);
        let stats = rig.stats(swarm);
        assert_eq!(
            (stats.alive, stats.spawned, stats.bounds.unwrap().max.x),
            (50, 50, speed / 60.0)
        );
        rig.step(4);
        swarm
    };
    shoot(&mut rig, 0.0);
    let before = rig.compute().memory().allocations;
    for speed in [60.0, 30.0, 15.0] {
        let swarm = shoot(&mut rig, speed);
        rig.world().despawn(swarm);
    }
    assert_eq!(rig.compute().memory().allocations, before);
}

#[test]
fn a_second_slab_with_few_swarms_is_kept() {
    let mut rig = Rig::new(Device::Native);
    let effect = rig.effect(Effect::new(100));
    (0..1_030).for_each(|_| _ = rig.spawn(Swarm::new(effect.clone())));
    rig.settle_all();
    rig.step(2);
    let before = rig.compute().memory().allocations;
    rig.frames(130);
    assert_eq!(rig.compute().memory().allocations, before);
}

/// The swarms that step after a parent may make the slab's buffers grow before its events are listed.
#[test]
fn no_event_is_lost_while_a_slab_grows() {
    let mut rig = Rig::new(Device::Native);
    let sparks = rig.effect(Effect::new(2_000));
    let parents = [(); 6]
        .map(|()| rig.swarm(Effect::new(2_000).with(SubEmitter::on_birth(sparks.clone(), 1))));
    parents.iter().for_each(|&parent| rig.world().trigger(Burst::new(parent, 2_000)));
    rig.step(1);
    for parent in parents {
        let child = rig.get::<Children>(parent)[0];
        assert_eq!(rig.stats(child).alive, 2_000);
    }
}

#[test]
fn a_slab_that_is_mostly_empty_is_given_back() {
    let mut rig = Rig::new(Device::Native);
    let crowd: Vec<_> = (0..4).map(|_| rig.swarm(Effect::new(60_000))).collect();
    let last = rig.swarm(Effect::new(100).with(Launch::velocity(Vec3::X * 60.0)));
    rig.world().trigger(Burst::new(last, 10));
    rig.step(1);
    assert!(rig.storage_bytes() > 15 << 20);
    crowd.into_iter().for_each(|swarm| _ = rig.world().despawn(swarm));
    rig.frames(130);
    rig.step(1);
    assert!(rig.storage_bytes() < 1 << 20);
    let particles = rig.particles(last);
    assert!(
        particles.len() == 10 && particles.iter().all(|one| (one.position.x - 2.0).abs() < 1e-5)
    );
}

#[test]
fn a_kernel_that_waits_or_strays_holds_up_and_harms_its_own_swarm_alone() {
    const STRAY: &str = "
        #import bevy_motes::swarm::set_velocity
        @compute @workgroup_size(64)
        fn stray(@builtin(global_invocation_id) id: vec3<u32>) { set_velocity(id.x, vec3(60.0, 0.0, 0.0)); }";
    let mut rig = Rig::new(Device::Native);
    let swarms @ [_, lent, _] = [(); 3].map(|()| rig.swarm(Effect::new(10)));
    swarms.iter().for_each(|&swarm| rig.world().trigger(Burst::new(swarm, 10)));
    rig.step(1);
    let shader = rig.world().resource::<Assets<Shader>>().reserve_handle();
    let kernel = rig.compute().kernel(shader.clone(), "stray");
    let own = kernel.clone();
    let lend = move |compute: Res<Compute>, swarms: Swarms| {
        compute.dispatch(&own, 5_000).with(&swarms.particles(lent).unwrap()).run()
    };
    bevy::ecs::system::RunSystemOnce::run_system_once(rig.world(), lend).unwrap();
    rig.step(5);
    assert_eq!(kernel.status(), KernelStatus::Waiting);
    assert_eq!(swarms.map(|swarm| rig.stats(swarm).step), [6, 1, 6]);

    rig.world()
        .resource_mut::<Assets<Shader>>()
        .insert(&shader, Shader::from_wgsl(STRAY, "stray.wgsl"))
        .unwrap();
    let speeds =
        swarms.map(|swarm| rig.particles(swarm).iter().map(|one| one.velocity.x).sum::<f32>());
    assert_eq!(speeds, [0.0, 600.0, 0.0]);
    assert_eq!(rig.take_errors().is_empty(), !Device::Native.checks_bounds());
}
