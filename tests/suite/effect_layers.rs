//! Effects that consist of layers.

use std::f32::consts::FRAC_PI_2;

use bevy::prelude::*;
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    picture::{PIXELS, Picture, SIDE, squares},
    rig::{Device, Rig, on_both_backends},
};

/// The swarm with this name, of which there must be one.
pub fn swarm_named(rig: &mut Rig, name: &str) -> Entity {
    let mut swarms = rig.world().query_filtered::<(Entity, &Name), With<Swarm>>();
    let named = swarms.iter(rig.world()).filter(|(_, own)| own.as_str() == name);
    let [swarm] = named.map(|(swarm, _)| swarm).collect::<Vec<_>>()[..] else {
        panic!("there is not just one swarm named {name}");
    };
    swarm
}

fn particles_of(rig: &mut Rig, name: &str) -> Vec<ParticleState> {
    let swarm = swarm_named(rig, name);
    rig.particles(swarm)
}

fn layer(rig: &mut Rig, name: &str, effect: Effect) -> EffectLayer {
    EffectLayer::new(rig.effect(effect)).named(name)
}

/// One particle, which flies along +Y.
fn shot() -> Effect {
    Effect::new(8).with(Pulse::of(1)).with(Launch::velocity(Vec3::Y))
}

#[test]
fn layers_keep_their_delays_and_poses_under_an_emitter_a_burst_and_a_parent_particle() {
    on_both_backends(|rig| {
        let (place, turn, scale) = (Vec3::new(100.0, 2.0, -3.0), Quat::from_rotation_x(0.7), 3.0);
        let tilt = Quat::from_rotation_z(FRAC_PI_2);
        let inner = layer(rig, "nested", shot()).at(Vec3::X).delayed(0.1);
        let counted = Effect::new(8).with(Launch::velocity(Vec3::Y));
        let layers = [
            layer(rig, "first", shot()),
            layer(rig, "late", counted).with_count(1).delayed(0.2).at(Vec3::Z).with_rotation(tilt),
            layer(rig, "group", Effect::layered([inner]))
                .with_rotation(tilt)
                .with_scale(2.0)
                .delayed(0.15),
        ];
        let whole = rig.effect(Effect::layered(layers));
        let parent = Effect::new(1).with(Pulse::of(1)).with(SubEmitter::on_birth(whole.clone(), 1));
        let parent = rig.effect(parent);
        for (way, fps) in [("emitter", 20), ("mirrored", 144), ("burst", 30), ("particle", 60)] {
            let effect = if way == "particle" { &parent } else { &whole };
            let swarm = rig.spawn(Swarm::new(effect.clone()));
            rig.settle_all();
            let mirror = if way == "mirrored" { Vec3::new(-1.0, 1.0, 1.0) } else { Vec3::ONE };
            let transform = Transform { translation: place, rotation: turn, scale: mirror };
            if way == "burst" {
                rig.world()
                    .trigger(Burst::new(swarm, 1).at(place).with_rotation(turn).with_scale(scale));
            } else {
                rig.spawn((Emitter::new(swarm).with_scale(scale), transform, ChildOf(swarm)));
            }
            rig.run(0.5, fps, |_, _| {});
            for (name, delay, offset, velocity) in [
                ("first", 0.0, Vec3::ZERO, Vec3::Y),
                ("late", 0.2, Vec3::Z, Vec3::NEG_X),
                ("nested", 0.25, Vec3::Y * 2.0, Vec3::X * -2.0),
            ] {
                let [ParticleState { position, age, .. }] = particles_of(rig, name)[..] else {
                    panic!("{name} has not just one particle as a {way}");
                };
                // A parent particle has its events at the ends of steps, which two levels can round up.
                let slack = if way == "particle" { 2.01 / 60.0 } else { 1.01 / 60.0 };
                assert!((age - (0.5 - delay)).abs() < slack, "{name} is {age} old as a {way}");
                let expected = transform * ((offset + velocity * age) * scale);
                assert!(
                    position.distance(expected) < 0.02,
                    "{name} is at {position} as a {way}, not {expected}"
                );
            }
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn layers_wait_for_each_other_and_finish_once_after_their_sub_emitters() {
    on_both_backends(|rig| {
        let finished = rig.record::<EmitterFinished>();
        let brief = |seconds| shot().with(Lifetime::seconds(seconds));
        let embers = SubEmitter::on_death(rig.effect(brief(0.3)), 2);
        let (slow, gate) = rig.late_effect(brief(0.2).with(embers));
        let layers = [layer(rig, "quick", brief(0.1)), EffectLayer::new(slow).named("slow")];
        let whole = rig.effect(Effect::layered(layers));
        let emitter = rig.spawn(Emitter::new(whole).despawn_when_finished());
        rig.run(0.3, 60, |_, _| {});
        assert!(
            rig.world().query::<&SwarmStats>().iter(rig.world()).all(|stats| stats.spawned == 0)
        );

        drop(gate);
        rig.settle_all();
        rig.step(3);
        let ages = ["quick", "slow"].map(|name| particles_of(rig, name)[0].age);
        assert_eq!(ages[0], ages[1]);
        rig.step(24);
        rig.frames(5);
        assert!(finished().is_empty());
        rig.step(12);
        assert!(matches!(&finished()[..], [only] if only.entity == emitter));
        assert!(rig.world().get_entity(emitter).is_err());
    });
}

#[test]
fn each_of_many_bursts_plays_every_layer_in_full() {
    on_both_backends(|rig| {
        let puffs = Effect::new(30).with(Rate(100.0)).with(Cycle::once(0.3));
        let layers = [layer(rig, "flash", shot()), layer(rig, "puffs", puffs).delayed(0.1)];
        let whole = rig.effect(Effect::layered(layers));
        // The first comes before the effect has a swarm.
        rig.world().trigger(Burst::new(&whole, 1));
        rig.settle_all();
        rig.run(1.0, 20, |rig, time| {
            (0..20)
                .filter(|_| time < 0.52)
                .for_each(|_| rig.world().trigger(Burst::new(&whole, 1)));
        });
        assert_eq!(["flash", "puffs"].map(|name| particles_of(rig, name).len()), [201, 201 * 30]);
    });
}

#[test]
fn a_later_layer_is_drawn_over_an_earlier_one_and_all_take_the_emitters_tint() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let [large, small] =
            [(4.0, LinearRgba::RED), (2.0, LinearRgba::GREEN)].map(|(size, color)| {
                let card =
                    squares(rig, size).with(Tint(color)).with(Blend::Alpha).with(Pulse::of(1));
                EffectLayer::new(rig.effect(card))
            });
        let whole = rig.effect(Effect::layered([large.clone(), small.clone()]));
        rig.spawn(Emitter::new(&whole).with_tint(LinearRgba::gray(0.5)));
        rig.settle_all();
        rig.step(1);
        let picture = Picture::of(rig, camera);
        picture.assert_at(0.0, 0.0, [0.0, 0.5, 0.0]);
        picture.assert_at(1.5, 0.0, [0.5, 0.0, 0.0]);

        rig.edit(&whole, |whole| *whole = Effect::layered([small, large]));
        rig.settle_all();
        rig.step(1);
        Picture::of(rig, camera).assert_at(0.0, 0.0, [0.5, 0.0, 0.0]);
    });
}

#[test]
fn a_layer_in_a_file_reloads_inline_or_by_its_path() {
    let mut rig = Rig::new(Device::NoRenderer);
    let moving = |speed: u32| format!("(rate: 60, lifetime: 0.1, launch: (speed: {speed}))");
    let save = |rig: &mut Rig, speed: u32| {
        let own = rig.save("own.motes.ron", &moving(speed));
        let layers = format!(
            r#"(name: "inline", effect: {}), (name: "own", effect: "{own}")"#,
            moving(speed)
        );
        rig.save("whole.motes.ron", &format!("(effect_layers: [{layers}])"))
    };
    let path = save(&mut rig, 1);
    let whole = rig.world().resource::<AssetServer>().load(path);
    rig.place(&whole, Vec3::ZERO);
    rig.settle_all();
    for speed in [1, 5] {
        save(&mut rig, speed);
        rig.until("both layers to have the speed", |rig| {
            rig.step(1);
            let has_it = |name| {
                particles_of(rig, name)
                    .last()
                    .is_some_and(|last| (last.velocity.y - speed as f32).abs() < 1e-4)
            };
            ["inline", "own"].into_iter().all(has_it).then_some(())
        });
    }
}

#[test]
fn a_layer_that_contains_itself_and_particles_beside_layers_are_refused() {
    let mut rig = Rig::new(Device::NoRenderer);
    let own = rig.effect(Effect::new(1));
    let beside = Effect::layered([EffectLayer::new(own.clone())]).with(Rate(1.0));
    assert!(beside.check().unwrap_err().to_string().contains("move them into a layer"));

    let again = EffectLayer::new(own.clone());
    rig.edit(&own, |effect| *effect = Effect::layered([again]));
    rig.place(&own, Vec3::ZERO);
    rig.step(5);
    assert!(
        matches!(&rig.take_faults()[..], [fault] if fault.to_string().contains("one of its own parents"))
    );
}

#[test]
fn an_effect_that_gains_renames_and_loses_layers_keeps_nothing_of_before() {
    on_both_backends(|rig| {
        let finished = rig.record::<EmitterFinished>();
        let whole = rig.effect(shot());
        let emitter = rig.place(&whole, Vec3::ZERO);
        let swarm = rig.swarm_fed_by(emitter);
        rig.step(2);
        let brief = layer(rig, "old", shot().with(Lifetime::seconds(0.1)));
        for name in ["old", "new"] {
            rig.edit(&whole, |whole| *whole = Effect::layered([brief.clone().named(name)]));
            rig.settle_all();
            rig.step(12);
            let own = swarm_named(rig, name);
            assert_eq!([swarm, own].map(|swarm| rig.stats(swarm).alive), [0, 0]);
            assert_eq!((rig.stats(own).spawned, finished().len()), (1, 1));
        }
        rig.edit(&whole, |whole| *whole = shot());
        rig.settle_all();
        rig.step(2);
        assert_eq!(rig.stats(swarm).alive, 1);
    });
}

#[test]
fn clearing_stops_the_bursts_that_are_playing_and_spares_one_of_the_same_frame() {
    let mut rig = Rig::new(Device::NoRenderer);
    let stream = Effect::new(100).with(Rate(60.0));
    let layers = [layer(&mut rig, "stream", stream), layer(&mut rig, "late", shot()).delayed(0.2)];
    let swarm = rig.swarm(Effect::layered(layers));
    rig.settle_all();
    rig.world().trigger(Burst::new(swarm, 5));
    rig.step(5);
    rig.get_mut::<Swarm>(swarm).clear();
    rig.world().trigger(Burst::new(swarm, 1));
    rig.step(30);
    assert_eq!(["stream", "late"].map(|name| particles_of(&mut rig, name).len()), [30, 1]);
}

#[test]
fn layers_sleep_and_wake_together() {
    let mut rig = Rig::new(Device::Native);
    let camera = rig.camera(SIDE, 16);
    let stream = Effect::new(500).with(Rate(60.0)).with(Invisible);
    let layers = ["one", "other"].map(|name| layer(&mut rig, name, stream.clone()));
    let whole = rig.effect(Effect::layered(layers).with(Sleep::UNSEEN));
    rig.place(&whole, Vec3::X * 100.0);
    rig.settle_all();
    rig.step(120);
    let counts = |rig: &mut Rig| ["one", "other"].map(|name| particles_of(rig, name).len());
    let [asleep, other] = counts(&mut rig);
    assert!(asleep == other && asleep < 70, "{asleep} and {other}");
    rig.get_mut::<Transform>(camera).translation.x = 100.0;
    rig.step(20);
    let [awake, other] = counts(&mut rig);
    assert!(awake == other && awake >= asleep + 18, "{awake} and {other} after {asleep}");
}
