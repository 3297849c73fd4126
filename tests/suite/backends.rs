//! Which backend a swarm gets, and that both give the same.

use std::num::NonZeroUsize;

use bevy::prelude::*;
use bevy_motes::{BackendReason, ComputeError, ParticleState, SwarmError, prelude::*};

use crate::{
    reference::{lattice, plummer, tank},
    rig::{BACKENDS, Device, Rig},
};

fn choice(rig: &Rig, swarm: Entity) -> (Backend, BackendReason) {
    let choice = rig.get::<SwarmBackend>(swarm);
    (choice.backend, choice.reason)
}

#[test]
fn each_device_gets_the_backend_that_can_run_the_effect_and_says_why() {
    use {Backend::*, BackendReason::*};
    let cases = [
        (Device::WebGpu, [(Gpu, Capable), (Gpu, Capable)]),
        (Device::Downlevel, [(Gpu, Capable), (Cpu, SmallDevice)]),
        (Device::WebGl2, [(Cpu, NoCompute); 2]),
        (Device::NoRenderer, [(Cpu, NoRenderer); 2]),
    ];
    for (device, [plain, with_tree]) in cases {
        let mut rig = Rig::new(device);
        let effect = || Effect::new(200).with(Launch::velocity(Vec3::X));
        let grandchild = rig.effect(effect().with(Octree::default()));
        let child = rig.effect(effect().with(SubEmitter::on_death(grandchild, 1)));
        for (effect, expected) in [
            (effect().with(SubEmitter::on_death(child, 1)), with_tree),
            (effect(), plain),
            (effect().with(Octree::default()), with_tree),
            (effect().with(Cpu), (Cpu, Forced)),
        ] {
            let swarm = rig.swarm(effect);
            rig.world().trigger(Burst::new(swarm, 100));
            rig.step(6);
            assert_eq!(
                (choice(&rig, swarm), rig.stats(swarm).alive),
                (expected, 100),
                "on {device:?}"
            );
            assert!(
                rig.particles(swarm)
                    .iter()
                    .all(|particle| (particle.position.x - 0.1).abs() < 1e-6)
            );
        }
    }
}

#[test]
fn a_server_may_add_bevys_plugins_after_ours_or_leave_them_out() {
    for adds_its_own in [true, false] {
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, MotesPlugins));
        if adds_its_own {
            app.add_plugins((AssetPlugin::default(), TransformPlugin));
        }
        app.finish();
        app.cleanup();
        app.update();
        assert!(app.is_plugin_added::<AssetPlugin>() && app.is_plugin_added::<TransformPlugin>());
        assert!(app.world().contains_resource::<Assets<Effect>>());
    }
}

#[test]
fn a_server_needs_no_plugin_but_the_minimal_ones() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, MotesPlugins)).finish();
    let effect =
        app.world_mut().resource_mut::<Assets<Effect>>().add(Effect::new(20).with(Pulse::of(7)));
    let parent = app.world_mut().spawn(Transform::from_xyz(3.0, 0.0, 0.0)).id();
    let hidden = app.world_mut().spawn((Transform::IDENTITY, Visibility::Hidden)).id();
    app.world_mut().spawn((Emitter::new(&effect), ChildOf(hidden)));
    app.world_mut().spawn((Emitter::new(effect), ChildOf(parent)));
    for _ in 0..4 {
        app.world_mut().resource_mut::<SimulationClock>().step_once();
        app.update();
    }
    let stats = app.world_mut().query::<&SwarmStats>().single(app.world()).unwrap();
    assert_eq!((stats.alive, stats.bounds.unwrap().min.x), (7, 3.0));
}

#[test]
fn a_backend_can_be_forced_while_the_game_runs_but_not_one_that_is_missing() {
    let mut rig = Rig::new(Device::Native);
    let child = rig.effect(Effect::new(100).with(Backend::Gpu));
    let swarm = rig.swarm(Effect::new(100).with(Rate(60.0)).with(SubEmitter::on_birth(child, 1)));
    rig.spawn(Emitter::new(swarm));
    for backend in [Backend::Cpu, Backend::Gpu] {
        rig.world().insert_resource(BackendSettings::forcing(backend));
        rig.frames(2);
        rig.until("the change", |rig| {
            let mut memories = rig.world().query::<(&SwarmBackend, &SwarmStats)>();
            memories
                .iter(rig.world())
                .all(|(choice, stats)| choice.backend == backend && stats.alive == 0)
                .then_some(())
        });
        rig.settle_all();
        rig.step(10);
        assert_eq!(
            (choice(&rig, swarm), rig.stats(swarm).alive),
            ((backend, BackendReason::Forced), 10)
        );
    }

    let mut rig = Rig::new(Device::WebGl2);
    let effect = rig.effect(Effect::new(1).with(Backend::Gpu));
    let swarm = rig.spawn(Swarm::new(effect));
    assert!(matches!(
        rig.settle(swarm),
        SwarmStatus::Failed(SwarmError::Compute(ComputeError::Unavailable { .. }))
    ));
    assert_eq!(rig.take_faults().len(), 1);
}

#[test]
fn what_the_cpu_cannot_do_is_named() {
    let mut rig = Rig::new(Device::WebGl2);
    rig.camera(8.0, 16);
    for (effect, name) in [
        (Effect::new(1).with(Collision::die().with_depth(1.0)), "with_depth"),
        (Effect::new(1).with(SoftEdges(1.0)), "SoftEdges"),
    ] {
        rig.swarm(effect);
        rig.step(3);
        let faults = rig.take_faults();
        assert!(
            matches!(&faults[..], [SwarmError::Ignored { setting, .. }] if setting.contains(name)),
            "{faults:?}"
        );
    }
}

/// Effects that between them use every interaction, and every force that needs no image.
fn effects() -> Vec<Effect> {
    let base = Effect::new(1_500)
        .with(Seed(3))
        .with(Rate(30_000.0))
        .with(Lifetime::between(0.01, 1.0))
        .with(Shape::sphere(0.9))
        .with(Launch::any_direction(3.0))
        .with(Gravity(Vec3::NEG_Y * 9.8))
        .with(Drag(0.5..2.0))
        .with(Collision::bounce(0.4).friction(0.3).radius(0.01));
    let forces = base
        .clone()
        .with(Wind::new(Vec3::X))
        .with(CurlNoise::new(3.0, 0.7).octaves(2))
        .with(Vortex::new(Dir3::Y, 2.0).pull(1.0));
    vec![
        forces
            .with(Attractor::inverse_square(2.0).softening(0.2))
            .with(ConformToSphere::new(0.5).grip(3.0))
            .with(SpeedLimit(2.5))
            .with(WhenFull::Recycle),
        base.clone().with(MutualCollision::new(0.06)).with(Substeps(1)),
        base.clone().with(Fluid::new(0.12)).with(Substeps(1)),
        base.clone().with(Flocking::new(0.4, 2.0).avoid(1.0)).with(Planar),
        base.with(MutualGravity::new(1e-3).softening(0.05)),
    ]
}

/// The totals, the hits on a ball, and the particles after some steps from one state.
fn outcome(rig: &mut Rig, effect: Effect, steps: u32) -> ([u64; 4], Vec<ParticleState>) {
    let mut scene: Vec<_> =
        tank(Vec2::splat(2.0)).into_iter().map(|side| rig.spawn(side)).collect();
    let ball = rig.spawn((
        ParticleCollider::from(Capsule3d::new(0.3, 0.5)),
        Transform::from_xyz(0.6, 0.7, 0.4),
        Hits::default(),
    ));
    let mut points = lattice(UVec3::splat(11), 0.11, 0.3);
    points
        .iter_mut()
        .zip(plummer(2_000, 1))
        .for_each(|(point, other)| point.velocity = 4.0 * other.velocity);
    let swarm = rig.swarm_of(effect, &points);
    scene.extend([
        ball,
        swarm,
        rig.spawn((Emitter::new(swarm), Transform::from_xyz(1.0, 1.0, 1.0))),
    ]);
    rig.step(steps);
    let stats = rig.stats(swarm);
    let found = (
        [stats.spawned, stats.died, stats.dropped, rig.get::<Hits>(ball).total()],
        rig.particles(swarm),
    );
    scene.into_iter().for_each(|entity| _ = rig.world().despawn(entity));
    found
}

#[test]
fn one_step_agrees_between_the_backends() {
    let mut rigs = BACKENDS.map(Rig::new);
    for (index, effect) in effects().into_iter().enumerate() {
        let [gpu, cpu] = rigs.each_mut().map(|rig| outcome(rig, effect.clone(), 1));
        assert_eq!((gpu.0, gpu.1.len()), (cpu.0, cpu.1.len()), "effect {index}");
        assert!(gpu.1.len() > 1_400);
        for (gpu, cpu) in gpu.1.iter().zip(&cpu.1) {
            assert!(
                gpu.id.serial() == cpu.id.serial()
                    && gpu.position.distance(cpu.position) < 1e-4
                    && gpu.velocity.distance(cpu.velocity) < 1e-3 * gpu.velocity.length().max(1.0)
                    && (gpu.age - cpu.age).abs() < 1e-6,
                "effect {index}: {gpu:?} and {cpu:?}"
            );
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let mut rig = Rig::new(Device::NoRenderer);
    for mut effect in effects() {
        effect.set(Rate(3_000.0));
        let [one, all] = [NonZeroUsize::new(1), None].map(|threads| {
            rig.world().resource_mut::<BackendSettings>().max_threads = threads;
            let (totals, particles) = outcome(&mut rig, effect.clone(), 20);
            (
                totals,
                particles
                    .iter()
                    .map(|particle| (particle.position, particle.velocity))
                    .collect::<Vec<_>>(),
            )
        });
        assert!(one == all);
    }
}
