//! Keeps the log of kernels, and the faults that no swarm keeps itself.

use std::collections::VecDeque;

use bevy::prelude::*;

use crate::{
    readback::log::KernelLog,
    simulation::{
        emitter::Emitter,
        error::{SwarmError, SwarmFault},
        faulty::is_faulty,
        hearing::sensor::ParticleSensor,
        scene::{collider::ParticleCollider, force::ForceField},
        swarm::Swarm,
    },
};

const MOST_LINES: usize = 200;
const MOST_FAULTS: usize = 64;

#[derive(Resource, Default)]
pub(super) struct Notes {
    pub log: VecDeque<String>,
    pub faults: Vec<Note>,
}

pub(super) struct Note {
    pub entity: Entity,
    pub error: SwarmError,
    /// Whether the overlay has been on since, and whether the entity has been edited after that.
    was_seen: bool,
    was_edited: bool,
}

pub(super) fn note_fault(fault: On<SwarmFault>, mut notes: ResMut<Notes>) {
    if matches!(
        fault.error,
        SwarmError::Component(_)
            | SwarmError::Ignored { .. }
            | SwarmError::NotASwarm
            | SwarmError::NoOctree
    ) {
        let kept = notes.faults.len().saturating_sub(MOST_FAULTS - 1);
        notes.faults.drain(..kept);
        let (entity, error) = (fault.entity, fault.error.clone());
        notes.faults.push(Note { entity, error, was_seen: false, was_edited: false });
    }
}

type Edited = Or<(
    Changed<Swarm>,
    Changed<Emitter>,
    Changed<ParticleCollider>,
    Changed<ParticleSensor>,
    Changed<ForceField>,
)>;

/// A fault goes when its entity does, or has been edited and is sound.
pub(super) fn forget_mended(world: &mut World) {
    world.resource_scope(|world, mut notes: Mut<Notes>| {
        notes.faults.retain(|note| {
            world.get_entity(note.entity).is_ok()
                && (!note.was_edited || is_faulty(world, note.entity))
        });
    });
}

pub(super) fn keep_up(
    mut notes: ResMut<Notes>,
    mut logs: MessageReader<KernelLog>,
    edited: Query<(), Edited>,
) {
    for note in &mut notes.faults {
        note.was_edited |=
            std::mem::replace(&mut note.was_seen, true) && edited.contains(note.entity);
    }
    for KernelLog { entries, lost } in logs.read() {
        let left_out = entries.len().saturating_sub(MOST_LINES / 2) + *lost as usize;
        let lines = entries
            .iter()
            .take(MOST_LINES / 2)
            .map(ToString::to_string)
            .chain((left_out > 0).then(|| format!("and {left_out} more")));
        lines.rev().for_each(|line| notes.log.push_front(line));
        notes.log.truncate(MOST_LINES);
    }
}
