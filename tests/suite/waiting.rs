//! Nothing that is running stops for something new, and what passes is recovered from.

use std::time::Duration;

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use bevy_motes::{Heightfield, SwarmError, prelude::*};

use crate::rig::{Device, Rig, on_both_backends};

#[test]
fn a_running_swarm_takes_every_step_while_something_new_compiles_or_loads() {
    let mut rig = Rig::new(Device::Native);
    let sparks = rig.effect(Effect::new(10_000));
    let effect =
        rig.effect(Effect::new(10_000).with(Rate(60.0)).with(SubEmitter::on_birth(sparks, 1)));
    let emitter = rig.place(&effect, Vec3::ZERO);
    let swarm = rig.swarm_fed_by(emitter);
    let child = rig.get::<Children>(swarm)[0];
    let (late, _gate) = rig.late_effect(Effect::new(1));
    let never = rig
        .world()
        .resource::<AssetServer>()
        .add_async(std::future::pending::<std::io::Result<PointCloud>>());
    let far = Transform::from_xyz(500.0, 0.0, 0.0);
    rig.step(2);
    rig.spawn((ParticleSensor::sphere(0.5).consuming(), far));
    rig.step(2);
    rig.spawn((ForceField::new(Wind::new(Vec3::X)).within(1.0), far));
    rig.step(2);
    rig.world().trigger(SpawnPoints::from_asset(swarm, never));
    rig.step(2);
    rig.edit(&effect, |effect| *effect = effect.clone().with(SubEmitter::on_death(late, 1)));
    rig.step(2);
    assert!(!rig.world().run_system_once(|swarms: Swarms| swarms.are_ready()).unwrap());
    assert_eq!(
        [swarm, child].map(|own| rig.stats(own)).map(|stats| (stats.step, stats.spawned)),
        [(10, 10); 2]
    );
}

#[test]
fn a_kernel_that_waits_for_an_import_holds_up_only_its_own_swarm() {
    let mut rig = Rig::new(Device::Native);
    let floor = ParticleCollider::from(InfinitePlane3d::new(Vec3::Y));
    let floor = rig.spawn((floor, Hits::default(), Transform::from_xyz(0.0, -0.01, 0.0)));
    let dust = SubEmitter::on_collision(rig.effect(Effect::new(100)), 1);
    let effect = Effect::new(100)
        .with(Rate(60.0))
        .with(Launch::velocity(Vec3::Y * -10.0))
        .with(Collision::die());
    let [blown, other] =
        [(); 2].map(|()| rig.swarm(effect.clone().with(dust.clone()).with(Blend::Alpha)));
    [blown, other].into_iter().for_each(|swarm| _ = rig.spawn(Emitter::new(swarm)));
    rig.step(5);
    let text = "#import bevy_motes::swarm::set_velocity\n#import late::wind
        @compute @workgroup_size(64) fn gust(@builtin(global_invocation_id) id: vec3<u32>) { set_velocity(id.x, wind()); }";
    let kernel = rig.kernel(text, "gust");
    let gust = move |compute: Res<Compute>, swarms: Swarms| {
        let particles = swarms.particles(blown).unwrap();
        compute.dispatch(&kernel, particles.slots()).with(&particles).run();
    };
    rig.world().run_system_once(gust).unwrap();
    rig.step(8);
    let child = rig.get::<Children>(other)[0];
    assert_eq!([blown, other, child].map(|swarm| rig.stats(swarm).step), [5, 13, 13]);
    assert_eq!(rig.get::<Hits>(floor).total(), 4 + 12);

    let import =
        "#define_import_path late\nfn wind() -> vec3<f32> { return vec3(0.0, -10.0, 0.0); }";
    let _import: Handle<Shader> = rig.add(Shader::from_wgsl(import, "late.wgsl"));
    rig.until("the held up steps", |rig| (rig.get::<SwarmStats>(blown).step == 13).then_some(()));
    rig.step(1);
    rig.frames(3);
    assert_eq!(rig.get::<Hits>(floor).total(), 2 * 13);
}

#[test]
fn an_emitter_that_comes_and_goes_while_its_effect_loads_is_played() {
    on_both_backends(|rig| {
        for space in [Space::World, Space::Local] {
            let (effect, gate) =
                rig.late_effect(Effect::new(100).with(Pulse::of(5)).with(Rate(60.0)).with(space));
            let emitter = rig.place(&effect, Vec3::X);
            rig.step(3);
            let swarm = rig.get::<FeedsSwarm>(emitter).swarm();
            rig.world().despawn(emitter);
            rig.step(70);
            drop(gate);
            rig.settle_all();
            rig.step(10);
            let particles = rig.particles(swarm);
            assert!(
                particles.len() == 8 && particles.iter().all(|one| one.position == Vec3::X),
                "{particles:?}"
            );
        }
    });
}

#[test]
fn a_swarm_waits_for_its_render_pipelines_for_as_long_as_they_compile() {
    let mut rig = Rig::with_late_pipelines(Device::Native);
    let camera = rig.camera(8.0, 16);
    rig.picture(camera);
    let swarm =
        rig.effect(Effect::new(1).with(Backend::Cpu).with(Size(8.0)).with(Lifetime::seconds(0.02)));
    let swarm = rig.spawn(Swarm::new(swarm));
    rig.world().trigger(Burst::new(swarm, 1));
    // However quickly they compile, it takes many seconds of the game's real time.
    rig.set_frame_time(Duration::from_secs(1));
    assert_eq!(rig.settle(swarm), SwarmStatus::Running);
    rig.clock().step_once();
    let [image] = rig.shoot([camera]);
    assert!(image.get_color_at(8, 8).unwrap().to_linear().red > 0.5);
}

#[test]
fn a_swarm_runs_on_while_colliders_do_not_fit() {
    let mut rig = Rig::new(Device::WebGpu);
    let swarm = rig.swarm(Effect::new(100).with(Rate(60.0)).with(Collision::die()));
    rig.spawn((Emitter::new(swarm), Transform::from_xyz(0.0, 5.0, 0.0)));
    let terrains = [(); 2].map(|()| {
        let terrain =
            Heightfield::new(UVec2::splat(4_097), Vec2::splat(100.0), vec![0.0; 4_097 * 4_097]);
        rig.spawn(ParticleCollider::from(terrain.unwrap()))
    });
    rig.step(3);
    assert!(matches!(&rig.take_faults()[..], [SwarmError::Component(_)]));
    terrains.into_iter().for_each(|terrain| _ = rig.world().despawn(terrain));
    rig.step(3);
    assert_eq!(rig.stats(swarm).alive, 6);
}

#[test]
fn a_misspelt_hook_is_an_error_that_suggests_the_right_name() {
    let mut rig = Rig::new(Device::Native);
    for (name, hook) in [("udpate", "update"), ("Spawn", "spawn"), ("on_hit", "")] {
        let text = format!(
            "#import bevy_motes::behaviour::Particle
            // fn update would go here.
            fn {name}(p: ptr<function, Particle>) {{ (*p).alive = false; }}
            fn sine(x: f32) -> f32 {{ return sin(x); }}
            fn color() -> vec4<f32> {{ return vec4(1.0); }}"
        );
        let behaviour = Behaviour::new(rig.add(Shader::from_wgsl(text, "own.wgsl")));
        let effect = rig.effect(Effect::new(1).with(behaviour));
        let swarm = rig.spawn(Swarm::new(effect));
        rig.settle(swarm);
        let faults: Vec<_> = rig.take_faults().iter().map(ToString::to_string).collect();
        let advice = format!("nothing calls `{name}`; rename it to `{hook}`");
        assert!(
            if hook.is_empty() { faults.is_empty() } else { faults[0].contains(&advice) },
            "{faults:?}"
        );
    }
}
