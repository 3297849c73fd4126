//! Swarms and emitters that are cloned, disabled or despawned, and effects that are replaced.

use bevy::{
    ecs::{entity::EntityHashMap, entity_disabling::Disabled, relationship::RelationshipHookMode},
    prelude::*,
    reflect::TypeRegistry,
};
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXELS, Picture, SIDE, squares},
    rig::{Rig, on_both_backends},
};

/// A swarm that has a sub-emitter, with an emitter as its child.
fn prefab(rig: &mut Rig) -> (Entity, Entity) {
    let sparks = SubEmitter::on_birth(rig.effect(Effect::new(8)), 1);
    let swarm = rig.swarm(Effect::new(8).with(Pulse::of(2)).with(sparks));
    let emitter = rig.spawn((Emitter::new(swarm), ChildOf(swarm)));
    rig.step(2);
    (swarm, emitter)
}

/// The living particles of each swarm.
fn counts(rig: &mut Rig) -> Vec<u32> {
    rig.settle_all();
    rig.step(2);
    rig.frames(3);
    rig.world().query::<&SwarmStats>().iter(rig.world()).map(|stats| stats.alive).collect()
}

#[test]
fn a_clone_of_a_swarm_with_its_emitter_is_a_like_copy() {
    on_both_backends(|rig| {
        let (swarm, _) = prefab(rig);
        rig.world()
            .entity_mut(swarm)
            .clone_and_spawn_with_opt_out(|cloner| _ = cloner.linked_cloning(true));
        assert_eq!(counts(rig), [2; 4]);
    });
}

#[test]
fn a_copy_by_reflection_as_from_a_scene_feeds_its_own_swarm() {
    on_both_backends(|rig| {
        let (swarm, emitter) = prefab(rig);
        let mut registry = TypeRegistry::new();
        registry.register::<Swarm>();
        registry.register::<Emitter>();
        let mut copies = EntityHashMap::from_iter([swarm, emitter].map(|own| (own, rig.spawn(()))));
        let stored = [
            (swarm, rig.get::<Swarm>(swarm).to_dynamic()),
            (emitter, rig.get::<Emitter>(emitter).to_dynamic()),
        ];
        for (entity, component) in stored {
            let id = component.get_represented_type_info().unwrap().type_id();
            let mut copy = rig.world().entity_mut(copies[&entity]);
            let reflect = registry.get_type_data::<ReflectComponent>(id).unwrap();
            reflect.apply_or_insert_mapped(
                &mut copy,
                &*component,
                &registry,
                &mut copies,
                RelationshipHookMode::Skip,
            );
        }
        assert_eq!(counts(rig), [2; 4]);
    });
}

#[test]
fn a_disabled_swarm_is_unseen_stands_still_and_takes_in_edits() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let square = squares(rig, 1.0).with(Launch::velocity(Vec3::X));
        let child = SubEmitter::on_birth(rig.effect(square.clone().with(Blend::Opaque)), 1);
        let effect = rig.effect(square.with(child));
        let swarm = rig.spawn(Swarm::new(effect.clone()));
        rig.world().trigger(Burst::new(swarm, 1));
        rig.settle_all();
        rig.step(3);
        let family = [swarm, rig.get::<Children>(swarm)[0]];
        let before = family.map(|own| rig.particles(own));
        rig.insert(swarm, Disabled);
        rig.edit(&effect, |effect| *effect = effect.clone().with(Size(4.0)));
        rig.world().trigger(Burst::new(swarm, 1));
        rig.step(10);
        assert_eq!(Picture::of(rig, camera).total(), Vec3::ZERO);
        rig.world().entity_mut(swarm).remove::<Disabled>();
        rig.settle_all();
        assert_eq!(family.map(|own| rig.particles(own)), before);
        Picture::of(rig, camera).assert_extent([-1.95, -2.0], [2.05, 2.0]);
        rig.step(1);
        assert_eq!(rig.stats(swarm).spawned, 1);
    });
}

#[test]
fn an_effect_that_is_removed_and_inserted_again_reaches_its_swarm() {
    on_both_backends(|rig| {
        let handle = rig.effect(Effect::new(1_000).with(Rate(60.0)));
        let emitter = rig.place(&handle, Vec3::ZERO);
        let swarm = rig.swarm_fed_by(emitter);
        let mut effects = rig.world().resource_mut::<Assets<Effect>>();
        let old = effects.remove(&handle).unwrap();
        effects.insert(&handle, old.with(Rate(600.0))).unwrap();
        rig.step(6);
        assert_eq!(rig.stats(swarm).spawned, 60);
    });
}

#[test]
fn a_firework_that_despawns_itself_shows_its_stars() {
    on_both_backends(|rig| {
        for (stars, steps) in [(Lifetime::seconds(0.3), 24..30), (Lifetime::FOREVER, 6..12)] {
            let stars = rig.effect(Effect::new(100).with(stars));
            let rocket = Effect::new(1).with(Pulse::of(1)).with(Lifetime::seconds(0.1));
            let swarm = rig.swarm(rocket.with(SubEmitter::on_death(stars, 100)));
            rig.insert(swarm, Emitter::new(swarm).despawn_when_finished());
            let is_gone = |_: &u32| {
                rig.step(1);
                rig.world().get_entity(swarm).is_err()
            };
            let gone_after = (1..100).find(is_gone).unwrap();
            assert!(steps.contains(&gone_after), "{gone_after}");
        }
    });
}

#[test]
fn bursts_at_a_despawned_swarm_are_reported_once() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(10));
        rig.world().despawn(swarm);
        for _ in 0..5 {
            rig.world().trigger(Burst::new(swarm, 1));
            rig.step(1);
        }
        assert_eq!(rig.take_faults().len(), 1);
    });
}
