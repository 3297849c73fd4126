//! Lets the game set or add to the attributes of particles.

use bevy::{ecs::entity::EntityIndexMap, platform::collections::HashMap, prelude::*};

use super::{
    component::Swarm,
    family::Family,
    save::pending::PendingRestore,
    state::{CurrentState, SwarmState},
    status::FaultState,
    time::SwarmTime,
    volume::Volume,
};
use crate::{
    effect::{collision::Layers, parameter::Param},
    gpu::{journal::Journal, layout::decode_into, record::GpuEnum},
    simulation::{
        data::{
            attribute_fields::{AttributeStruct, AttributeValues, NumberType},
            edit::{EditBatch, EditOp, EditRow},
            id::ParticleId,
            packing::{join_u64, split_u64},
            stored_attributes::StoredAttributes,
        },
        emit::target::SwarmTarget,
        fault::{AttributeError, SwarmError, fault},
        feedback::undo::{Receipt, UndoLog},
    },
};

/// Trigger it to set or add to the attributes of one particle, or of all whose centres are in a [`Volume`].
///
/// It acts exactly once, before the next step and at any frame rate, and also while the swarm is paused. Bursts and points that still
/// wait for that step are not changed. Several act in the order in which they were triggered. A name or a value that does not
/// fit the behaviour's `Attributes` is a [`SwarmFault`](crate::SwarmFault), and the whole change is then left out.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn blast(commands: &mut Commands, enemies: Entity, centre: Vec3, medic: ParticleId) {
///     commands.trigger(ChangeAttributes::within(enemies, Volume::sphere(centre, 4.0)).add("health", -10).set("burning", 2.0));
///     commands.trigger(ChangeAttributes::of(medic).add("health", 5));
/// }
/// ```
#[derive(Event, Clone, Debug)]
pub struct ChangeAttributes {
    particles: Chosen,
    layers: Layers,
    changes: Vec<Change>,
    label: Option<u32>,
}

#[derive(Clone, Debug)]
enum Chosen {
    One(ParticleId),
    Within(SwarmTarget, Volume),
}

#[derive(Clone, Debug)]
enum Change {
    Set(String, Param),
    Add(String, Param),
    SetAll(AttributeValues),
}

impl ChangeAttributes {
    fn new(particles: Chosen) -> Self {
        Self { particles, layers: Layers::ALL, changes: Vec::new(), label: None }
    }

    /// A change to one particle. Nothing happens if it is dead.
    pub fn of(particle: ParticleId) -> Self {
        Self::new(Chosen::One(particle))
    }

    /// A change to the particles in a volume: those of one swarm and its layers, or of all swarms of an effect.
    ///
    /// A [`Planar`](crate::Planar) effect ignores Z.
    pub fn within(target: impl Into<SwarmTarget>, volume: Volume) -> Self {
        Self::new(Chosen::Within(target.into(), volume))
    }

    /// Sets one field.
    #[must_use]
    pub fn set(mut self, name: &str, value: impl Into<Param>) -> Self {
        self.changes.push(Change::Set(name.into(), value.into()));
        self
    }

    /// Adds to one field. An integer stops at the ends of its range, so a `u32` never goes below zero.
    #[must_use]
    pub fn add(mut self, name: &str, value: impl Into<Param>) -> Self {
        self.changes.push(Change::Add(name.into(), value.into()));
        self
    }

    /// Sets all fields.
    #[must_use]
    pub fn set_all(mut self, attributes: impl AttributeStruct) -> Self {
        self.changes.push(Change::SetAll(AttributeValues::new(&attributes)));
        self
    }

    /// Leaves out the particles that share none of these layers.
    #[must_use]
    pub fn on_layers(self, layers: Layers) -> Self {
        Self { layers, ..self }
    }

    /// Asks for an [`AttributesChanged`] with this label, which says how many particles were changed.
    #[must_use]
    pub fn counted(self, label: u32) -> Self {
        Self { label: Some(label), ..self }
    }

    pub(super) fn shift(&mut self, offset: Vec3) {
        if let Chosen::Within(_, volume) = &mut self.particles {
            volume.shift(offset);
        }
    }

    /// The same change for one of the swarms that it names.
    fn narrowed_to(&self, swarm: Entity) -> Self {
        let particles = match self.particles {
            Chosen::One(id) => Chosen::One(id),
            Chosen::Within(_, volume) => Chosen::Within(swarm.into(), volume),
        };
        Self { particles, ..self.clone() }
    }

    /// Whether a field that it names is among these.
    fn concerns(&self, stored: &StoredAttributes) -> bool {
        self.changes.iter().any(|change| match change {
            Change::Set(name, _) | Change::Add(name, _) => stored.fields.find(name).is_some(),
            Change::SetAll(values) => values.fields == stored.fields,
        })
    }

    /// A row for each number that it changes, with no serial number and no order.
    fn rows(&self, stored: &StoredAttributes) -> Result<Vec<EditRow>, AttributeError> {
        let mut rows = Vec::new();
        let mut push = |number: usize, op: EditOp, value| {
            let address = stored.addresses[number].packed();
            rows.push(EditRow {
                serial: UVec2::ZERO,
                order: 0,
                address,
                op: op.id(),
                value,
                layers: self.layers.0,
                count: 0,
            });
        };
        for change in &self.changes {
            let (name, value) = match change {
                Change::Set(name, value) | Change::Add(name, value) => (name, value),
                Change::SetAll(values) => {
                    stored.fields.check(&values.fields)?;
                    (0..)
                        .zip(&values.words)
                        .for_each(|(number, &word)| push(number, EditOp::Set, word));
                    continue;
                }
            };
            let (field, first) = stored.fields.require(name)?;
            for (number, &own) in (first..).zip(&value.0) {
                let (op, own) = match (change, field.kind) {
                    (Change::Set(..), _) => (EditOp::Set, own),
                    (_, NumberType::Float) => (EditOp::AddFloat, own),
                    (_, NumberType::Signed) => (EditOp::AddSigned, own),
                    (_, NumberType::Unsigned) if own < 0.0 => (EditOp::SubtractUnsigned, -own),
                    (_, NumberType::Unsigned) => (EditOp::AddUnsigned, own),
                };
                if value.0.len() != field.lanes || !value.is_valid() || !field.kind.holds(own) {
                    return Err(AttributeError(format!(
                        "`{name}` is a `{}`, which {:?} does not fit",
                        field.wgsl(),
                        value.0
                    )));
                }
                push(number, op, field.kind.word_of(own));
            }
        }
        Ok(rows)
    }
}

/// Triggered on a swarm for each [`ChangeAttributes::counted`] that it has taken, a frame or two later.
#[derive(EntityEvent, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttributesChanged {
    /// The swarm.
    pub entity: Entity,
    /// The label that the change was given.
    pub label: u32,
    /// How many particles it changed.
    pub count: u32,
    /// The swarm's step that it came just before.
    pub step: u64,
}

/// The changes that were triggered since swarms were last stepped, in order.
#[derive(Resource, Default)]
pub(super) struct PendingEdits(pub Vec<ChangeAttributes>);

pub(super) fn queue_edit(change: On<ChangeAttributes>, mut pending: ResMut<PendingEdits>) {
    pending.0.push(change.clone());
}

/// What holds the count of one change.
#[derive(Clone, Copy)]
enum Counter {
    /// The row that was added as the nth.
    Row(usize),
    Volume(usize),
}

/// The edits of one dispatch, with the labels of those that are counted.
#[derive(Default)]
struct CountedBatch {
    batch: EditBatch,
    counters: Vec<(u32, Counter)>,
}

impl CountedBatch {
    fn is_full(&self) -> bool {
        self.batch.volumes.len() >= EditBatch::MOST_VOLUMES
            || self.batch.by_id.len() >= EditBatch::MOST_ROWS
    }

    fn add(&mut self, change: &ChangeAttributes, rows: Vec<EditRow>, is_planar: bool) {
        let EditBatch { by_id, volumes } = &mut self.batch;
        let counter = match &change.particles {
            Chosen::One(_) if rows.is_empty() => return,
            Chosen::One(id) => {
                let (first, serial, order) =
                    (by_id.len(), split_u64(id.serial()), volumes.len() as u32);
                by_id.extend(rows.into_iter().map(|row| EditRow { serial, order, ..row }));
                Counter::Row(first)
            }
            Chosen::Within(_, volume) => {
                volumes.push((volume.record(change.layers, is_planar), rows));
                Counter::Volume(volumes.len() - 1)
            }
        };
        self.counters.extend(change.label.map(|label| (label, counter)));
    }

    fn apply(
        mut self,
        journal: &Journal,
        entity: Entity,
        state: &mut SwarmState,
        steps: u64,
        receipt: Option<Receipt>,
    ) {
        let mut rows: Vec<_> = self.batch.by_id.drain(..).enumerate().collect();
        rows.sort_by_key(|(_, row)| join_u64(row.serial));
        let mut sorted_index = vec![0; rows.len()];
        (0..).zip(&rows).for_each(|(sorted, &(added, _))| sorted_index[added] = sorted);
        self.batch.by_id.extend(rows.into_iter().map(|(_, row)| row));
        let word_of = |counter| match counter {
            Counter::Row(added) => EditBatch::count_word_of_row(sorted_index[added]),
            Counter::Volume(volume) => self.batch.count_word_of_volume(volume),
        };
        let counted: Vec<_> =
            self.counters.iter().map(|&(label, counter)| (label, word_of(counter))).collect();
        state.change();
        let applied =
            state.particles.apply_edits(&self.batch, state.compiled.effect.layers.0, |read| {
                if counted.is_empty() {
                    return;
                }
                read.send(journal, move |world, bytes| {
                    let mut words = Vec::<u32>::new();
                    bytes.inspect(|bytes| decode_into(bytes[0], &mut words));
                    for (label, word) in counted {
                        if let Some(&count) = words.get(word).filter(|_| {
                            world.get_entity(entity).is_ok()
                                && !receipt.as_ref().is_some_and(Receipt::is_undone)
                        }) {
                            world.trigger(AttributesChanged {
                                entity,
                                label,
                                count,
                                step: steps + 1,
                            });
                            world.flush();
                        }
                    }
                });
            });
        applied.unwrap_or_else(|error| journal.report(error));
    }
}

pub(super) fn apply_edits(
    mut commands: Commands,
    mut pending: ResMut<PendingEdits>,
    (journal, mut undo): (Res<Journal>, ResMut<UndoLog>),
    effects: Query<(Entity, &Swarm)>,
    mut restores: Query<(Entity, &mut PendingRestore)>,
    mut swarms: Query<(Entity, &mut CurrentState, &mut FaultState, &Family, &SwarmTime)>,
) {
    if pending.0.is_empty() {
        return;
    }
    let to_come = restores.iter().flat_map(|(entity, pending)| {
        pending.generations().map(move |generation| (generation, entity))
    });
    let present = swarms
        .iter()
        .filter_map(|(entity, current, ..)| Some((current.as_ref()?.generation, entity)));
    let by_generation: HashMap<_, _> = to_come.chain(present).collect();
    let mut by_effect = HashMap::<_, Vec<_>>::new();
    let mut batches = EntityIndexMap::<Vec<CountedBatch>>::default();
    for change in pending.0.drain(..) {
        let named = match &change.particles {
            Chosen::One(id) => Vec::from_iter(by_generation.get(&id.generation()).copied()),
            Chosen::Within(SwarmTarget::Entity(swarm), _) => vec![*swarm],
            Chosen::Within(SwarmTarget::Shared(effect), _) => {
                let own = effects.iter().filter(|(_, swarm)| swarm.effect().id() == effect.id());
                by_effect
                    .entry(effect.id())
                    .or_insert_with(|| own.map(|(entity, _)| entity).collect())
                    .clone()
            }
        };
        for whole in named {
            if let Ok((_, mut pending)) = restores.get_mut(whole) {
                pending.changes.push(change.narrowed_to(whole));
                continue;
            }
            let Ok((.., family, _)) = swarms.get(whole) else {
                if commands.get_spawned_entity(whole).is_ok() {
                    commands.queue(fault(whole, SwarmError::NotASwarm));
                }
                continue;
            };
            let has_field = |&layer: &Entity| {
                swarms.get(layer).is_ok_and(|(_, current, ..)| {
                    current.0.iter().any(|state| change.concerns(&state.compiled.attributes))
                })
            };
            // If no layer has the fields, the first one says so.
            let layers: Vec<_> = family.layers.iter().copied().filter(has_field).collect();
            let members = if layers.is_empty() {
                vec![family.layers.first().copied().unwrap_or(whole)]
            } else {
                layers
            };
            let mut members = swarms.iter_many_mut(members);
            while let Some((entity, current, mut faults, ..)) = members.fetch_next() {
                let Some(SwarmState { compiled, .. }) = &current.0 else {
                    continue;
                };
                let checked = match &change.particles {
                    Chosen::Within(_, volume) => {
                        volume.check().map_err(|error| AttributeError(error.to_string()))
                    }
                    Chosen::One(_) => Ok(()),
                };
                match checked.and_then(|()| change.rows(&compiled.attributes)) {
                    Ok(rows) => {
                        let own = batches.entry(entity).or_default();
                        own.extend(own.last().is_none_or(CountedBatch::is_full).then(default));
                        own.last_mut().into_iter().zip([rows]).for_each(|(batch, rows)| {
                            batch.add(&change, rows, compiled.effect.planar.is_some())
                        });
                    }
                    Err(error) => {
                        faults.note(error);
                        FaultState::report(&mut faults, &mut commands, entity);
                    }
                }
            }
        }
    }
    for (entity, own) in batches {
        if let Ok((_, current, _, family, time)) = swarms.get_mut(entity)
            && let Some(state) = &mut current.into_inner().0
        {
            own.into_iter().for_each(|batch| {
                batch.apply(&journal, entity, state, time.steps, family.is_kept.then(|| undo.add()))
            });
        }
    }
}
