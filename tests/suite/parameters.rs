//! Values that each emitter and burst sets for itself.

use bevy::prelude::*;
use bevy_motes::{Param, Twin, TwinParticle, Twins, prelude::*};

use crate::{
    behaviour::behaviour,
    effect_layers::swarm_named,
    picture::{PIXELS, Picture, SIDE, squares},
    rig::{Device, Rig, on_both_backends},
};

fn driven(effect: Effect, setting: Driven, default: impl Into<Param>) -> Effect {
    effect.with(Parameter::new("own", default)).with(setting.by("own"))
}

/// The positions of the particles that an emitter and then a burst have made, after half a second.
fn play(rig: &mut Rig, effect: Effect, value: Option<Param>) -> Vec<Vec3> {
    let effect = rig.effect(effect);
    let swarm = rig.spawn(Swarm::new(effect).with_seed(1));
    rig.settle_all();
    let (mut emitter, mut burst) = (Emitter::new(swarm), Burst::new(swarm, 5));
    if let Some(value) = value {
        (emitter, burst) =
            (emitter.with_param("own", value.clone()), burst.with_param("own", value));
    }
    rig.spawn((emitter, Transform::from_rotation(Quat::from_rotation_z(1.0)), ChildOf(swarm)));
    rig.step(10);
    rig.world().trigger(burst);
    rig.step(20);
    let positions = rig.particles(swarm).iter().map(|particle| particle.position).collect();
    rig.world().despawn(swarm);
    positions
}

#[test]
fn a_driven_setting_gives_what_an_effect_with_that_setting_does() {
    on_both_backends(|rig| {
        let launch = |direction, speed: f32, spread| Launch::along(direction, speed).spread(spread);
        let base = Effect::new(100)
            .with(Rate(40.0))
            .with(Shape::cuboid(Vec3::ONE))
            .with(launch(Dir3::Y, 2.0, 0.3))
            .with(Lifetime::between(0.3, 0.6))
            .with(Gravity(Vec3::NEG_Y));
        let with_forces = base.clone().with(Drag(1.0)).with(Attractor::new(2.0));
        let stretch = Vec3::new(2.0, 0.0, 3.0);
        let cases: [(_, _, Param, Param, _); 9] = [
            (
                &base,
                Driven::Shape,
                Vec3::ONE.into(),
                stretch.into(),
                base.clone().with(Shape::cuboid(stretch)),
            ),
            (
                &base,
                Driven::Speed,
                1.0.into(),
                3.0.into(),
                base.clone().with(launch(Dir3::Y, 6.0, 0.3)),
            ),
            (
                &base,
                Driven::Direction,
                Vec3::ZERO.into(),
                (Vec3::X * 5.0).into(),
                base.clone().with(launch(Dir3::X, 2.0, 0.3)),
            ),
            (
                &base,
                Driven::Spread,
                1.0.into(),
                4.0.into(),
                base.clone().with(launch(Dir3::Y, 2.0, 1.2)),
            ),
            (
                &base,
                Driven::Lifetime,
                1.0.into(),
                0.7.into(),
                base.clone().with(Lifetime::between(0.21, 0.42)),
            ),
            (
                &base,
                Driven::Gravity,
                1.0.into(),
                (-5.0).into(),
                base.clone().with(Gravity(Vec3::Y * 5.0)),
            ),
            (
                &base,
                Driven::Gravity,
                Vec3::Y.into(),
                stretch.into(),
                base.clone().with(Gravity(stretch)),
            ),
            (
                &with_forces,
                Driven::Drag,
                1.0.into(),
                4.0.into(),
                with_forces.clone().with(Drag(4.0)),
            ),
            (
                &with_forces,
                Driven::Forces,
                1.0.into(),
                3.0.into(),
                base.clone().with(Drag(1.0)).with(Attractor::new(6.0)),
            ),
        ];
        for (effect, setting, default, value, edited) in cases {
            let expected = play(rig, edited, None);
            let given = play(rig, driven(effect.clone(), setting, default), Some(value.clone()));
            let by_default = play(rig, driven(effect.clone(), setting, value), None);
            for found in [given, by_default] {
                let is_alike =
                    found.iter().zip(&expected).all(|(one, other)| one.distance(*other) < 1e-3);
                assert!(
                    is_alike && found.len() == expected.len() && found.len() > 10,
                    "{setting:?}: {found:?}, not {expected:?}"
                );
            }
        }
        let stream = driven(Effect::new(100).with(Rate(40.0)), Driven::Rate, 1.0);
        assert_eq!(play(rig, stream, Some(2.0.into())).len(), 2 * (20 + 5));
    });
}

#[test]
fn each_instance_has_its_own_look_which_changes_at_once() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let card = squares(rig, 1.0).with(Driven::Tint.by("glow")).with(Driven::Size.by("power"));
        let card =
            rig.effect(card.with(Driven::Opacity.by("shown")).with(Parameter::new("shown", 1.0)));
        // The parameters reach a sub-emitter of a layer.
        let seed =
            Effect::new(1).with(Pulse::of(1)).with(Invisible).with(SubEmitter::on_birth(card, 1));
        let whole = Effect::layered([EffectLayer::new(rig.effect(seed))]);
        let whole = rig.effect(
            whole.with(Parameter::new("glow", LinearRgba::RED)).with(Parameter::new("power", 1.0)),
        );
        let left = rig.place(&whole, Vec3::X * -2.0);
        let green =
            Emitter::new(&whole).with_param("glow", LinearRgba::GREEN).with_param("shown", 0.5);
        rig.spawn((green, Transform::from_xyz(2.0, 0.0, 0.0)));
        rig.world().trigger(Burst::new(&whole, 1).at(Vec3::Y * 2.0).with_param("power", 2.0));
        rig.settle_all();
        rig.step(1);
        let picture = Picture::of(rig, camera);
        picture.assert_at(-2.0, 0.0, [1.0, 0.0, 0.0]);
        picture.assert_at(2.0, 0.0, [0.0, 0.5, 0.0]);
        picture.assert_extent([-2.5, -0.5], [2.5, 3.0]);

        rig.get_mut::<Emitter>(left).set_param("glow", LinearRgba::BLUE);
        let [image] = rig.pictures_of_step([camera]);
        Picture::new(image).assert_at(-2.0, 0.0, [0.0, 0.0, 1.0]);
        rig.get_mut::<Emitter>(left).reset_param("glow");
        rig.step(1);
        Picture::of(rig, camera).assert_at(-2.0, 0.0, [1.0, 0.0, 0.0]);
    });
}

struct Drift(Vec3);

impl Twin for Drift {
    fn update(&self, particle: &mut TwinParticle) {
        particle.velocity = self.0;
    }
}

#[test]
fn a_behaviour_has_the_parameters_of_each_of_hundreds_of_instances() {
    const DRIFT: &str = "struct Params { wind: vec3<f32> }
        fn update(p: ptr<function, Particle>, params: Params) { (*p).velocity = params.wind; }";
    on_both_backends(|rig| {
        let drift = behaviour(rig, "drift.wgsl", DRIFT);
        let file = rig.world().resource::<AssetServer>().load("files://drift.wgsl");
        rig.world()
            .resource_mut::<Twins>()
            .add(file, |own| Some(Drift(own.get_param("wind")?.xyz())));
        let effect =
            Effect::new(1).with(Pulse::of(1)).with(drift).with(Parameter::new("wind", Vec3::ZERO));
        let effect = rig.effect(effect);
        let first = rig.place(&effect, Vec3::ZERO);
        let swarm = rig.swarm_fed_by(first);
        for index in 1..400 {
            let (place, wind) = (Vec3::X * index as f32, Vec3::Y * index as f32);
            match index % 2 {
                0 => {
                    _ = rig.spawn((
                        Emitter::new(&effect).with_param("wind", wind),
                        Transform::from_translation(place),
                    ))
                }
                _ => rig.world().trigger(Burst::new(&effect, 1).at(place).with_param("wind", wind)),
            }
        }
        rig.step(3);
        let particles = rig.particles(swarm);
        assert!(
            particles.len() == 400
                && particles.iter().all(|one| one.velocity == Vec3::Y * one.position.x)
        );
    });
}

#[test]
fn a_wrong_name_or_type_is_reported_once_with_the_parameters_that_exist() {
    let mut rig = Rig::new(Device::NoRenderer);
    let effect = Effect::new(9).with(Pulse::of(1)).with(Parameter::new("glow", Color::WHITE));
    let swarm = rig.swarm(driven(effect.clone(), Driven::Speed, 1.0));
    let cases: [(_, Param, _); 3] = [
        ("glwo", 1.0.into(), "none of that name"),
        ("glow", 1.0.into(), "it is a colour, and was given a number"),
        ("own", f32::NAN.into(), "not finite"),
    ];
    for (name, value, cause) in cases {
        rig.spawn(Emitter::new(swarm).with_param(name, value.clone()));
        for _ in 0..2 {
            rig.world().trigger(Burst::new(swarm, 1).with_param(name, value.clone()));
            rig.step(2);
        }
        let texts: Vec<_> = rig.take_faults().iter().map(ToString::to_string).collect();
        let parts = [name, cause, "`glow` (a colour), `own` (a number)"];
        let is_whole = |text: &String| parts.iter().all(|part| text.contains(part));
        assert!(texts.len() == 2 && texts.iter().all(is_whole), "{texts:?}");
    }
    assert_eq!(rig.stats(swarm).spawned, 9);
    rig.spawn(Emitter::new(swarm).with_param("one", 1.0).with_param("other", 1.0));
    rig.step(2);
    assert_eq!(rig.take_faults().len(), 2);

    let misnamed = rig.effect(effect.with(Driven::Size.by("glow")));
    rig.place(&misnamed, Vec3::ZERO);
    rig.step(2);
    assert!(
        matches!(&rig.take_faults()[..], [fault] if fault.to_string().contains("`glow` (a colour)"))
    );
}

#[test]
fn a_driven_rate_multiplies_what_each_event_of_a_parent_makes() {
    on_both_backends(|rig| {
        let sparks = rig.effect(driven(Effect::new(4_000).with(Pulse::of(3)), Driven::Rate, 1.0));
        let layered = rig.effect(Effect::layered([EffectLayer::new(sparks).named("sparks")]));
        let shells = Effect::new(300).with(Pulse::of(300)).with(Lifetime::seconds(0.05));
        let shells = rig.effect(shells.with(SubEmitter::on_death(layered, 1)));
        let factors = [0.0, 0.5, 1.0, 4.0];
        for factor in factors {
            let emitter = Emitter::new(&shells).with_param("own", factor);
            rig.spawn((emitter, Transform::from_xyz(factor, 0.0, 0.0)));
        }
        rig.settle_all();
        rig.step(6);
        let swarm = swarm_named(rig, "sparks");
        let particles = rig.particles(swarm);
        let counts = factors.map(|x| particles.iter().filter(|own| own.position.x == x).count());
        assert!(matches!(counts, [0, 420..480, 900, 3_600]), "{counts:?}");
        let stats = rig.stats(swarm);
        assert_eq!((stats.spawned, stats.dropped), (particles.len() as u64, 0));
    });
}

#[test]
fn an_emitter_reaches_the_descendants_of_particles_that_are_gone() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let mut effect = driven(squares(rig, 1.0), Driven::Tint, Color::WHITE);
        for _ in 0..2 {
            let heir = SubEmitter::on_death(rig.effect(effect), 1);
            effect = Effect::new(1).with(Pulse::of(1)).with(Lifetime::seconds(0.05)).with(heir);
        }
        let effect = rig.effect(effect);
        let emitter = rig.place(&effect, Vec3::ZERO);
        rig.settle_all();
        rig.step(20);
        rig.get_mut::<Emitter>(emitter).set_param("own", LinearRgba::RED);
        rig.get_mut::<Emitter>(emitter).size = 4.0;
        rig.step(1);
        Picture::of(rig, camera).assert_at(1.5, 1.5, [1.0, 0.0, 0.0]);
    });
}

#[test]
fn a_life_that_a_parameter_shortens_is_seen_in_a_long_frame() {
    let mut rig = Rig::new(Device::NoRenderer);
    let flash = Effect::new(9).with(Pulse::of(1)).with(Lifetime::seconds(1.0));
    let swarm = rig.swarm(driven(flash, Driven::Lifetime, 1.0));
    rig.run(0.05, 20, |rig, _| {
        rig.world().trigger(Burst::new(swarm, 2).with_param("own", 0.02));
        rig.spawn(Emitter::new(swarm).with_param("own", 0.02));
    });
    assert_eq!(rig.stats(swarm).alive, 3);
}
