//! All that a swarm's family and its emitters remember on the CPU, apart from the particles.
//!
//! These types and all that they contain are the format of a save. A change to any of them needs a new version of it.

use std::borrow::Cow;

use bevy::{math::Affine3A, prelude::*};
use serde::{Deserialize, Serialize};

use crate::simulation::{
    data::{attribute_fields::AttributeFields, id::ParticleRef, trail_clock::TrailClock},
    emit::{
        emitter::{Emitter, FeedsSwarm},
        emitter_state::{EmitterState, next_order},
        frame_input::Demand,
        saved::{
            SavedOwner,
            emitter::{SavedSettings, SavedState},
            instance::SavedInstance,
            spawns::{SavedBurst, SavedPoints},
        },
    },
    scene::{saved::present_transform, state::Scene},
    swarm::{
        commands::ParticleCommands,
        component::Swarm,
        emitters::EmitterRound,
        family::Family,
        seed::SwarmSeed,
        spawn_queue::SpawnQueue,
        state::{CurrentState, SwarmState},
        throttle::{Owed, Throttle},
        time::SwarmTime,
    },
    time::saved::SavedEntity,
};

/// What a swarm must share with another to take its particles.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Signature {
    /// The path of its effect, if that is a file.
    path: Option<String>,
    capacity: u32,
    children: u32,
    fields: AttributeFields,
    /// The attributes of a twin that does not name them.
    unnamed_attributes: u32,
    trail_points: u32,
    has_tree: bool,
    has_gravity: bool,
    is_local: bool,
    has_strands: bool,
}

impl Signature {
    pub fn of(swarm: &Swarm, SwarmState { compiled, particles, .. }: &SwarmState) -> Self {
        let (layout, fields) = (particles.layout(), compiled.attributes.fields.clone());
        Self {
            path: swarm.effect().path().map(ToString::to_string),
            capacity: layout.capacity,
            children: compiled.effect.children().count() as u32,
            unnamed_attributes: if fields.is_empty() { compiled.twin_words as u32 } else { 0 },
            fields,
            trail_points: layout.trail_points,
            has_tree: layout.has_tree,
            has_gravity: layout.has_gravity,
            is_local: layout.is_local,
            has_strands: layout.has_strands,
        }
    }

    /// How a save with this signature differs from a swarm with another, if it does.
    pub fn difference(&self, swarm: &Self) -> Option<String> {
        let parts = |own: &Self| {
            let is = |flag: bool| if flag { "on" } else { "off" }.to_owned();
            [
                (
                    "its effect",
                    own.path
                        .clone()
                        .filter(|_| self.path.is_some() && swarm.path.is_some())
                        .map_or_else(String::new, |path| format!("`{path}`")),
                ),
                ("its capacity", own.capacity.to_string()),
                ("its number of layers and sub-emitters", own.children.to_string()),
                ("its `Attributes`", own.fields.to_string()),
                ("its twin's number of attributes", own.unnamed_attributes.to_string()),
                ("its trail's number of segments", own.trail_points.to_string()),
                ("its `MutualGravity`", is(own.has_gravity)),
                ("its `Octree`", is(own.has_tree)),
                ("its local `Space`", is(own.is_local)),
                ("its `Ribbon`", is(own.has_strands)),
            ]
        };
        let ((part, saved), (_, present)) =
            parts(self).into_iter().zip(parts(swarm)).find(|(saved, present)| saved != present)?;
        Some(format!("{part} was {saved} and the swarm's is {present}"))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SavedStandIn {
    pub owner: SavedOwner,
    pub state: SavedState,
    pub transform: Affine3A,
    pub is_running: bool,
}

/// One swarm of a family.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SavedSwarm {
    pub signature: Signature,
    pub generation: u64,
    pub seed: u32,
    pub steps: u64,
    pub seconds: f64,
    pub overstep: f32,
    pub last_closing: f32,
    pub owed: Owed,
    pub demand: Demand,
    pub trails: TrailClock,
    pub given_layers: u32,
    pub instances: Vec<Option<SavedInstance>>,
    pub bursts: Vec<SavedBurst>,
    pub points: Vec<SavedPoints>,
    pub stand_ins: Vec<SavedStandIn>,
    pub refused: u64,
    pub commands: Vec<ParticleRef>,
}

impl SavedSwarm {
    fn of(world: &World, member: Entity, round: u64) -> Option<Self> {
        let parts = world.get_entity(member).ok()?.get_components::<(
            &Swarm,
            &CurrentState,
            &SwarmSeed,
            &SwarmTime,
            &Throttle,
            &Family,
            &SpawnQueue,
        )>();
        let (swarm, current, seed, time, throttle, family, queue) = parts.ok()?;
        let state = current.0.as_ref()?;
        let stand_ins = queue.stand_ins.iter().map(|own| SavedStandIn {
            owner: SavedOwner::of(own.owner),
            state: SavedState::of(&own.state, round),
            transform: own.transform.affine(),
            is_running: own.is_running,
        });
        Some(Self {
            signature: Signature::of(swarm, state),
            generation: state.generation,
            seed: seed.value,
            steps: time.steps,
            seconds: time.seconds,
            overstep: time.overstep,
            last_closing: time.last_closing,
            owed: throttle.owed,
            demand: state.demand.clone(),
            trails: state.particles.trail_clock(),
            given_layers: family.given_layers,
            instances: state.instances.save(),
            bursts: queue.bursts.iter().map(SavedBurst::of).collect(),
            points: queue
                .points
                .iter()
                .filter_map(|own| SavedPoints::of(own, world.resource()))
                .collect(),
            stand_ins: stand_ins.collect(),
            refused: queue.refused,
            commands: world.resource::<ParticleCommands>().of_generation(state.generation),
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SavedEmitter {
    pub entity: SavedEntity,
    pub name: Option<String>,
    pub transform: Affine3A,
    pub is_hidden: bool,
    pub settings: SavedSettings,
    pub state: SavedState,
    pub layers: Vec<SavedState>,
}

impl SavedEmitter {
    /// The same in a world whose origin has moved all things by `offset` since.
    pub fn shifted(&self, offset: Vec3) -> Cow<'_, Self> {
        let mut own = Cow::Borrowed(self);
        if offset != Vec3::ZERO {
            let Self { transform, state, layers, .. } = own.to_mut();
            transform.translation += Vec3A::from(offset);
            layers.iter_mut().chain([state]).for_each(|state| state.shift(offset));
        }
        own
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// The members of the family, each before its children.
    pub swarms: Vec<SavedSwarm>,
    /// In the order in which they were made.
    pub emitters: Vec<SavedEmitter>,
    /// No emitter or burst has a higher number.
    pub last_order: u64,
}

/// The emitters that feed a swarm, in the order in which they were made.
pub(super) fn emitters_of(world: &mut World, root: Entity) -> Vec<Entity> {
    fn list(
        In(root): In<Entity>,
        emitters: Query<(Entity, &FeedsSwarm, &EmitterState), With<Emitter>>,
    ) -> Vec<Entity> {
        let mut own: Vec<_> = emitters
            .iter()
            .filter(|(_, feeds, _)| feeds.swarm() == root)
            .map(|(entity, _, state)| (state.order, entity))
            .collect();
        own.sort_unstable();
        own.into_iter().map(|(_, entity)| entity).collect()
    }
    world.run_system_cached_with(list, root).unwrap_or_default()
}

/// Whether the steps of some swarms depend on where colliders or sensors were.
pub(super) fn meets_scene(world: &World, members: &[Entity]) -> bool {
    let scene = world.resource::<Scene>();
    let mut states =
        members.iter().filter_map(|&member| world.get::<CurrentState>(member)?.0.as_ref());
    states.any(|SwarmState { compiled, .. }| {
        compiled.effect.collision.is_some()
            || scene.features_for(compiled.layers_in_use).has_consuming_sensors
            || scene.watches(compiled.layers_in_use)
    })
}

impl Checkpoint {
    /// Gives `None` if a member has no particles to speak of yet.
    pub fn of(world: &mut World, members: &[Entity]) -> Option<Self> {
        let (round, emitters) =
            (world.resource::<EmitterRound>().0, emitters_of(world, members[0]));
        let emitters = emitters.into_iter().filter_map(|entity| {
            let (emitter, state, visibility) = world
                .entity(entity)
                .get_components::<(&Emitter, &EmitterState, &Visibility)>()
                .ok()?;
            Some(SavedEmitter {
                entity: entity.into(),
                name: world.get::<Name>(entity).map(|name| name.as_str().to_owned()),
                transform: present_transform(world, entity)?.affine(),
                is_hidden: *visibility == Visibility::Hidden,
                settings: SavedSettings::of(emitter),
                state: SavedState::of(state, round),
                layers: state
                    .layers
                    .iter()
                    .map(|layer| SavedState::of(&layer.state, round))
                    .collect(),
            })
        });
        let swarms = members
            .iter()
            .map(|&member| SavedSwarm::of(world, member, round))
            .collect::<Option<_>>()?;
        Some(Self { swarms, emitters: emitters.collect(), last_order: next_order() })
    }
}
