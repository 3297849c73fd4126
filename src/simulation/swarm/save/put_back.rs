//! Puts a checkpoint in place of all that a family and its emitters have.

use std::borrow::Cow;

use bevy::{
    camera::visibility::RenderLayers,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{
    WorldToken,
    checkpoint::{Checkpoint, SavedEmitter, SavedSwarm, Signature, emitters_of},
    file::Contents,
    matching::{Wanted, find_matches},
    rewind::forget_steps,
};
use crate::{
    gpu::error::ComputeError,
    maths::Placement,
    simulation::{
        backend::{particles::Particles, saved::SavedParticles},
        colliders::{
            collider::ParticleCollider, inherited::InheritedCollider, sensor::ParticleSensor,
        },
        compiled::effect::CompiledEffect,
        data::NONE,
        emit::{
            emitter::{Emitter, FeedsSwarm},
            emitter_state::{EmitterState, pass_order},
            saved::emitter::StateSetting,
            target::SwarmTarget,
        },
        fault::{RestoreError, SwarmError},
        scene::saved::{Part, SavedPart, present_transform, restore_parts, shifted_parts},
        swarm::{
            commands::ParticleCommands,
            component::Swarm,
            dormancy::wake,
            emitters::EmitterRound,
            family::Family,
            growth::GrowthLimit,
            seed::SwarmSeed,
            shift::shift_swarms,
            spawn_queue::SpawnQueue,
            stand_in::StandIn,
            state::{CurrentState, SwarmState, new_generation},
            stepping::ClearsDone,
            throttle::Throttle,
            time::SwarmTime,
        },
        time::saved::{EntityMap, SavedEntity},
    },
};

/// How a checkpoint is put back.
pub(super) struct Occasion<'a> {
    /// Its entities are those of this world.
    pub is_same_world: bool,
    pub is_rewind: bool,
    /// How far the world's origin has moved all things since its positions were true.
    pub offset: Vec3,
    /// The generation that each member is to have.
    pub generations: Vec<u64>,
    /// Puts back the particles of the member with some index.
    pub particles:
        &'a mut dyn FnMut(usize, &mut Particles, &CompiledEffect) -> Result<(), ComputeError>,
}

fn check_member(
    world: &World,
    member: Entity,
    saved: &SavedSwarm,
    particles: &SavedParticles,
) -> Result<(), RestoreError> {
    let state = world.get::<CurrentState>(member).and_then(|current| current.0.as_ref());
    let (swarm, state) = world.get::<Swarm>(member).zip(state).ok_or(RestoreError::NotRunning)?;
    saved
        .signature
        .difference(&Signature::of(swarm, state))
        .map_or(Ok(()), |part| Err(RestoreError::Mismatch(part)))?;
    let (len, limit) = (particles.particles.len(), world.resource::<GrowthLimit>().of(state));
    if len > limit as usize {
        return Err(RestoreError::Mismatch(format!(
            "it has {len} particles and the swarm has room for {limit}"
        )));
    }
    let mut room: Vec<_> =
        saved.instances.iter().map(|own| own.as_ref().map_or(0, |own| own.most_alive)).collect();
    let mut takes = |instance: u32| {
        room.get_mut(instance as usize)
            .is_some_and(|room| room.checked_sub(1).map(|left| *room = left).is_some())
    };
    let is_sound = particles.is_sound(&state.particles, &state.compiled)
        && particles.instances().all(&mut takes)
        && saved.trails.newest < state.particles.layout().trail_points.max(1)
        && saved.seconds.is_finite();
    if is_sound { Ok(()) } else { Err(RestoreError::Damaged) }
}

/// The entity for each of a save's colliders and sensors that this world has.
fn find_parts<'a>(
    world: &mut World,
    parts: &'a [SavedPart],
    is_same_world: bool,
) -> Vec<(&'a SavedPart, Entity)> {
    let colliders: Vec<_> = world
        .query_filtered::<Entity, Or<(With<ParticleCollider>, With<InheritedCollider>)>>()
        .iter(world)
        .collect();
    let sensors: Vec<_> =
        world.query_filtered::<Entity, With<ParticleSensor>>().iter(world).collect();
    let carriers: Vec<_> = world.query_filtered::<Entity, With<Children>>().iter(world).collect();
    let kinds = [
        (Part::Collider, &colliders),
        (Part::ConsumingSensor, &sensors),
        (Part::WatchingSensor, &sensors),
        (Part::Carrier, &carriers),
    ];
    let mut found = Vec::new();
    for (part, candidates) in
        kinds.into_iter().filter(|(part, _)| parts.iter().any(|own| own.part == *part))
    {
        let own = || parts.iter().filter(move |own| own.part == part);
        let wanted: Vec<_> = own()
            .map(|own| Wanted {
                entity: own.entity,
                name: own.name.as_deref(),
                pose: own.poses.shown,
            })
            .collect();
        found.extend(
            own()
                .zip(find_matches(world, &wanted, candidates, is_same_world, false))
                .filter_map(|(own, entity)| Some((own, entity?))),
        );
    }
    found
}

/// Restores a save, or else changes nothing.
pub(super) fn restore(
    world: &mut World,
    members: &[Entity],
    contents: &Contents,
    offset: Vec3,
) -> Result<(), SwarmError> {
    let Contents { checkpoint, parts, particles, .. } = contents;
    for (&member, (saved, particles)) in members.iter().zip(checkpoint.swarms.iter().zip(particles))
    {
        check_member(world, member, saved, particles)?;
    }
    if [checkpoint.swarms.len(), particles.len()] != [members.len(); 2] {
        Err(RestoreError::Damaged)?;
    }
    let is_same_world = contents.world == world.resource::<WorldToken>().0;
    let parts = shifted_parts(parts, offset);
    let found = find_parts(world, &parts, is_same_world);
    let tags = restore_parts(world, found.into_iter(), false);
    // A copy of particles that another swarm still has gets ids of its own.
    let mut all = world.query::<(Entity, &CurrentState)>();
    let others = all.iter(world).filter(|(entity, _)| !members.contains(entity));
    let taken: HashSet<_> =
        others.filter_map(|(_, current)| Some(current.0.as_ref()?.generation)).collect();
    let generations = checkpoint
        .swarms
        .iter()
        .map(|own| if taken.contains(&own.generation) { new_generation() } else { own.generation });
    let mut restore_particles = |index: usize, own: &mut Particles, compiled: &CompiledEffect| {
        let mut saved = particles[index].clone();
        // What sticks to a camera's depth has the highest tag.
        saved.retag_stuck(
            |tag| if tag == NONE { tag } else { tags.get(&tag).copied().unwrap_or(0) },
        );
        own.restore(compiled, &saved)
    };
    put_back(
        world,
        members,
        checkpoint,
        Occasion {
            is_same_world,
            is_rewind: false,
            offset,
            generations: generations.collect(),
            particles: &mut restore_particles,
        },
    )?;
    for &member in members {
        if let Some(state) = world
            .get_mut::<CurrentState>(member)
            .and_then(|current| current.into_inner().0.as_mut())
        {
            state.run = default();
        }
    }
    forget_steps(world, members[0]);
    Ok(())
}

fn spawn_emitter(world: &mut World, root: Entity, saved: &SavedEmitter) -> Entity {
    let (transform, layers) =
        (GlobalTransform::from(saved.transform), world.get::<RenderLayers>(root).cloned());
    let target = match (world.get::<Family>(root), world.get::<Swarm>(root)) {
        (Some(family), Some(swarm)) if family.is_shared => swarm.effect().into(),
        _ => SwarmTarget::Entity(root),
    };
    let visibility = if saved.is_hidden {
        (Visibility::Hidden, InheritedVisibility::HIDDEN)
    } else {
        (Visibility::Inherited, InheritedVisibility::VISIBLE)
    };
    let mut emitter = world.spawn((
        Emitter::new(target),
        FeedsSwarm(root),
        transform.compute_transform(),
        transform,
        visibility,
    ));
    saved.name.iter().for_each(|name| _ = emitter.insert(Name::new(name.clone())));
    layers.into_iter().for_each(|layers| _ = emitter.insert(layers));
    emitter.id()
}

/// The entity for each emitter of a checkpoint. Those that are missing are spawned, and in its own world those that have come
/// since are stopped.
fn find_emitters(
    world: &mut World,
    root: Entity,
    saved: &[Cow<SavedEmitter>],
    is_same_world: bool,
) -> Vec<Entity> {
    let present = emitters_of(world, root);
    let wanted: Vec<_> = saved
        .iter()
        .map(|own| Wanted { entity: own.entity, name: own.name.as_deref(), pose: own.state.pose() })
        .collect();
    let found = find_matches(world, &wanted, &present, is_same_world, !is_same_world);
    let used: HashSet<_> = found.iter().flatten().copied().collect();
    for entity in present.into_iter().filter(|own| is_same_world && !used.contains(own)) {
        let mut later = world.entity_mut(entity);
        later.insert(EmitterState::default());
        let despawns = later.get_mut::<Emitter>().is_some_and(|mut emitter| {
            emitter.active = false;
            emitter.despawns_when_finished
        });
        despawns.then(|| later.despawn());
    }
    found
        .into_iter()
        .zip(saved)
        .map(|(found, saved)| found.unwrap_or_else(|| spawn_emitter(world, root, saved)))
        .collect()
}

pub(super) fn put_back(
    world: &mut World,
    members: &[Entity],
    checkpoint: &Checkpoint,
    occasion: Occasion,
) -> Result<(), ComputeError> {
    let (Occasion { is_same_world, is_rewind, offset, generations, particles }, root) =
        (occasion, members[0]);
    for (index, &member) in members.iter().enumerate() {
        if let Some(state) = world
            .get_mut::<CurrentState>(member)
            .and_then(|current| current.into_inner().0.as_mut())
        {
            particles(index, &mut state.particles, &state.compiled)?;
        }
    }
    wake(root)(world);
    pass_order(checkpoint.last_order);
    let saved_emitters: Vec<_> =
        checkpoint.emitters.iter().map(|own| own.shifted(offset)).collect();
    let emitters = find_emitters(world, root, &saved_emitters, is_same_world);
    let mut known: HashMap<_, _> =
        checkpoint.emitters.iter().map(|own| own.entity).zip(emitters.iter().copied()).collect();
    // An entity of another world that has no match here is given one that is gone already.
    let (mut gone, allocator) = (Vec::new(), world.entity_allocator().build_remote_allocator());
    let map = &mut |saved: SavedEntity| {
        *known.entry(saved).or_insert_with(|| {
            if is_same_world { saved.entity() } else { *gone.push_mut(allocator.alloc()) }
        })
    };
    let generation = |old: u64| {
        checkpoint
            .swarms
            .iter()
            .zip(&generations)
            .find(|(own, _)| own.generation == old)
            .map_or(old, |(_, new)| *new)
    };
    let mut setting = StateSetting {
        round: world.resource::<EmitterRound>().0,
        present: None,
        is_rewind,
        generation: &generation,
    };
    for (&member, saved) in members.iter().zip(&checkpoint.swarms) {
        put_back_member(world, member, saved, &setting, map);
    }
    shift_swarms(world, members, offset);
    let layers = world.get::<Family>(root).map_or_else(Vec::new, |family| family.layers.clone());
    for (entity, saved) in emitters.into_iter().zip(&saved_emitters) {
        setting.present = present_transform(world, entity).map(|own| Placement::of(&own));
        let mut emitter = world.entity_mut(entity);
        emitter
            .get_mut::<Emitter>()
            .into_iter()
            .for_each(|mut own| *own = saved.settings.restore(own.target.clone()));
        emitter.insert(saved.state.restore_with_layers(&saved.layers, &layers, &setting, map));
    }
    gone.into_iter()
        .for_each(|entity| _ = world.spawn_empty_at(entity).map(EntityWorldMut::despawn));
    Ok(())
}

fn put_back_member(
    world: &mut World,
    member: Entity,
    saved: &SavedSwarm,
    setting: &StateSetting,
    map: &mut EntityMap,
) -> Option<()> {
    let generation = (setting.generation)(saved.generation);
    world.resource_mut::<ParticleCommands>().replace(generation, &saved.commands);
    let points =
        saved.points.iter().filter_map(|own| own.restore(member, world.resource(), map)).collect();
    let mut swarm = world.get_entity_mut(member).ok()?;
    let state: &mut SwarmState = swarm.get_mut::<CurrentState>()?.into_inner().0.as_mut()?;
    if std::mem::replace(&mut state.generation, generation) != generation {
        state.reads = default();
    }
    state.change();
    (state.last_birth, state.is_idle, state.demand) =
        (state.version, false, saved.demand.restored());
    state.reads.forget_asked();
    state.particles.set_trail_clock(saved.trails);
    state.instances.restore(&saved.instances, &state.compiled, (state.version, saved.seconds), map);

    let mut time = swarm.get_mut::<SwarmTime>()?;
    (time.steps, time.seconds, time.overstep, time.last_closing, time.colliders) =
        (saved.steps, saved.seconds, saved.overstep, saved.last_closing, None);
    swarm.get_mut::<Throttle>()?.owed = saved.owed;
    swarm.get_mut::<Family>()?.given_layers |= saved.given_layers;
    swarm.get_mut::<ClearsDone>()?.0 = swarm.get::<Swarm>()?.clears;
    let mut seed = swarm.get_mut::<SwarmSeed>()?;
    if seed.value != saved.seed {
        (seed.value, seed.is_restored) = (saved.seed, true);
    }
    let stand_ins = saved.stand_ins.iter().map(|own| StandIn {
        owner: own.owner.restore(map),
        state: own.state.restore(setting, map),
        transform: own.transform.into(),
        is_running: own.is_running,
        is_of_frame: false,
    });
    let stand_ins = stand_ins.collect();
    let bursts = saved.bursts.iter().map(|own| own.restore(member, map)).collect();
    *swarm.get_mut()? = SpawnQueue { bursts, points, stand_ins, refused: saved.refused };
    Some(())
}
