//! Bad input gets a typed error, once, and the game goes on.

use bevy::prelude::*;
use bevy_motes::{ComputeError, SwarmError, prelude::*};

use crate::rig::{Device, Rig, on_both_backends};

fn failure(rig: &mut Rig, effect: Handle<Effect>) -> SwarmError {
    let swarm = rig.world().spawn(Swarm::new(effect)).id();
    let SwarmStatus::Failed(error) = rig.settle(swarm) else {
        panic!("the swarm runs");
    };
    rig.world().trigger(Burst::new(swarm, 5));
    rig.step(3);
    assert_eq!(rig.take_faults(), std::slice::from_ref(&error));
    error
}

fn assert_game_goes_on(rig: &mut Rig) {
    let swarm = rig.swarm(Effect::new(10));
    rig.world().trigger(Burst::new(swarm, 10));
    rig.step(1);
    assert_eq!(rig.stats(swarm).alive, 10);
}

#[test]
fn a_capacity_that_cannot_fit_names_the_limit() {
    let mut rig = Rig::new(Device::WebGpu);
    let effect = rig.effect(Effect::new((1 << 22) + 1));
    let error = failure(&mut rig, effect);
    assert!(matches!(
        error,
        SwarmError::Compute(ComputeError::LimitExceeded {
            limit: "max_storage_buffer_binding_size",
            allowed: 134_217_728,
            ..
        })
    ));
    assert!(error.to_string().contains("4194305 particles"), "{error}");
    assert_eq!(rig.storage_bytes(), 0);
    assert_game_goes_on(&mut rig);
}

#[test]
fn a_setting_out_of_range_is_named() {
    let mut rig = Rig::new(Device::Native);
    let ten = || Effect::new(10);
    let mut cases = vec![
        (Effect::new(0), "capacity"),
        (ten().with(Substeps(0)), "Substeps"),
        (ten().with(TimeBudget(default())), "TimeBudget"),
        (ten().with(Sleep::beyond(f32::NAN)), "Sleep"),
        (ten().with(ThinBeyond(0.0)), "ThinBeyond"),
        (ten().with(MaxInstances(0)), "MaxInstances"),
        (ten().with(SortBias(f32::NAN)), "SortBias"),
        (ten().with(HalfPrecision).with(Octree::default()), "HalfPrecision"),
        (ten().with(Cycle::once(1.0).resting(1.0)), "does not loop"),
        (ten().with(Tint(LinearRgba::rgb(f32::NAN, 0.0, 0.0))), "Tint"),
        (Effect::new(u32::MAX), "capacity"),
        (ten().with(Lifetime::between(2.0, 1.0)), "Lifetime"),
        (ten().with(Launch::any_direction(2.0..=1.0)), "Launch"),
        (ten().with(Gravity(Vec3::NAN)), "Gravity"),
        (ten().with(MutualGravity::new(f32::INFINITY)), "constant"),
        (Effect::new(2_000_000).with(MutualGravity::new(1.0).theta(0.0)), "theta"),
    ];
    for bad in [f32::NAN, f32::NEG_INFINITY, -1.0] {
        cases.extend([
            (ten().with(Rate(bad)), "Rate"),
            (ten().with(Lifetime::seconds(bad)), "Lifetime"),
            (ten().with(Shape::sphere(bad)), "Shape"),
            (ten().with(Launch::along(Dir3::X, bad)), "Launch"),
            (ten().with(Launch::along(Dir3::X, 1.0).spread(bad)), "spread"),
            (ten().with(Mass(bad)), "Mass"),
            (ten().with(Drag(bad)), "Drag"),
            (ten().with(MutualGravity::new(1.0).theta(bad)), "theta"),
            (ten().with(MutualGravity::new(1.0).softening(bad)), "softening"),
            (ten().with(Size(bad)), "Size"),
            (ten().with(Size(Varying::over_life([(bad, 1.0)]))), "Size"),
            (ten().with(MutualCollision::new(bad)), "MutualCollision"),
            (ten().with(Flocking::new(1.0, 1.0).cohesion(bad)), "Flocking"),
            (ten().with(Fluid::new(1.0).viscosity(bad)), "Fluid"),
            (ten().with(RateOverDistance(bad)), "RateOverDistance"),
            (ten().with(Pulse::of(1).at(bad)), "Pulse"),
            (ten().with(Cycle::looping(bad)), "Cycle"),
            (ten().with(Prewarm(bad)), "Prewarm"),
            (ten().with(SpeedLimit(bad)), "SpeedLimit"),
            (ten().with(Wind::new(Vec3::X).grip(bad)), "Wind"),
            (ten().with(CurlNoise::new(1.0, bad)), "CurlNoise"),
            (ten().with(Attractor::new(1.0).softening(bad)), "Attractor"),
            (ten().with(Collision::bounce(bad)), "Collision"),
            (ten().with(SubEmitter::on_death(default(), 1).chance(bad)), "SubEmitter"),
            (ten().with(Billboard::stretched(bad)), "Billboard"),
            (ten().with(Blend::Mask(bad)), "Mask"),
            (ten().with(Trail::new(bad)), "Trail"),
            (ten().with(SoftEdges(bad)), "SoftEdges"),
            (ten().with(Lit::SMOKE.roughness(bad)), "Lit"),
        ]);
    }
    for (effect, name) in cases {
        let effect = rig.effect(effect);
        let error = failure(&mut rig, effect);
        assert!(
            matches!(error, SwarmError::Setting(_)) && error.to_string().contains(name),
            "{error}"
        );
    }
    assert_game_goes_on(&mut rig);
}

#[test]
fn a_bad_change_keeps_the_last_good_effect_and_a_fix_revives_a_failed_swarm() {
    on_both_backends(|rig| {
        let running = rig.swarm(Effect::new(100).with(Rate(60.0)));
        let effect = rig.get::<Swarm>(running).effect().clone();
        rig.world().spawn(Emitter::new(running));
        rig.edit(&effect, |effect| effect.set(Rate(-1.0)));
        rig.step(10);
        assert_eq!((rig.take_faults().len(), rig.stats(running).alive), (1, 10));

        failure(rig, effect.clone());
        rig.edit(&effect, |effect| effect.set(Rate(1.0)));
        rig.frames(2);
        assert!(
            rig.world()
                .query::<&SwarmStatus>()
                .iter(rig.world())
                .all(|status| *status == SwarmStatus::Running)
        );
    });
}

#[test]
fn what_is_missing_is_reported_once() {
    on_both_backends(|rig| {
        assert!(matches!(
            failure(rig, Handle::default()),
            SwarmError::Asset { asset: "effect", .. }
        ));

        let stranger = rig.world().spawn_empty().id();
        rig.world().spawn(Emitter::new(stranger));
        rig.step(3);
        assert_eq!(rig.take_faults(), [SwarmError::NotASwarm]);

        let swarm = rig.swarm(Effect::new(10));
        rig.world().entity_mut(swarm).insert(ReadOctree::continuously());
        rig.step(3);
        assert_eq!(rig.take_faults(), [SwarmError::NoOctree]);

        let absent = rig.world().resource::<AssetServer>().load("absent.csv");
        rig.world().trigger(SpawnPoints::from_asset(swarm, absent));
        let fault = rig.until("the load to fail", |rig| rig.take_faults().pop());
        assert!(fault.to_string().contains("absent.csv"), "{fault}");
        assert_eq!(rig.settle(swarm), SwarmStatus::Running);
    });
}

#[test]
fn a_bad_component_is_reported_once_and_works_when_mended() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(100).with(Rate(60.0)).with(Collision::die()));
        let emitter = rig.spawn(Emitter::new(swarm).with_rate(f32::NAN));
        rig.spawn(ParticleCollider::from(Sphere::new(-1.0)));
        rig.spawn((
            ParticleCollider::from(Sphere::new(1.0)),
            Transform::from_translation(Vec3::NAN),
        ));
        rig.spawn(ForceField::new(Gravity(Vec3::INFINITY)));
        rig.step(10);
        let faults: Vec<_> = rig.take_faults().iter().map(ToString::to_string).collect();
        let named = [
            "rate of `Emitter`",
            "length of `ParticleCollider`",
            "position of `ParticleCollider`",
            "`Gravity`",
        ];
        assert!(
            faults.len() == 4
                && named.iter().all(|name| faults.iter().any(|fault| fault.contains(name))),
            "{faults:?}"
        );
        rig.get_mut::<Emitter>(emitter).rate = 1.0;
        rig.step(10);
        assert_eq!(rig.stats(swarm).alive, 10);
    });
}

#[test]
fn an_asset_of_the_wrong_kind_is_named() {
    on_both_backends(|rig| {
        let lines = rig.add::<Mesh>(Segment3d::new(Vec3::ZERO, Vec3::X));
        let volume = rig.add::<Image>(Image::new_uninit(
            default(),
            wgpu::TextureDimension::D3,
            wgpu::TextureFormat::R32Uint,
            default(),
        ));
        let ten = || Effect::new(10);
        for (effect, name) in [
            (ten().with(Shape::mesh(lines.clone())), "triangles"),
            (ten().with(ParticleMesh::new(lines)), "triangles"),
            (ten().with(ParticleTexture::new(volume.clone())), "2D image"),
            (ten().with(VectorField::new(volume, Vec3::ONE)), "`Float`"),
        ] {
            let effect = rig.effect(effect);
            let error = failure(rig, effect);
            assert!(error.to_string().contains(name), "{error}");
        }
        assert_game_goes_on(rig);
    });
}

#[test]
fn hits_with_no_collider_are_reported_once() {
    let mut rig = Rig::new(Device::NoRenderer);
    rig.spawn(Hits::default());
    rig.frames(3);
    assert!(matches!(rig.take_faults()[..], [SwarmError::Ignored { setting: "`Hits`", .. }]));
}
