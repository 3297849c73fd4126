//! Keeps the log of kernels, and the faults that no swarm keeps itself.

use std::collections::VecDeque;

use bevy::prelude::*;

use crate::{
    readback::log::KernelLog,
    simulation::{
        emitter::Emitter,
        error::{SwarmError, SwarmFault},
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
    /// Each with whether the overlay has been on since.
    pub faults: Vec<(Entity, SwarmError, bool)>,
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
        notes.faults.push((fault.entity, fault.error.clone(), false));
    }
}

type Edited = Or<(
    Changed<Swarm>,
    Changed<Emitter>,
    Changed<ParticleCollider>,
    Changed<ParticleSensor>,
    Changed<ForceField>,
)>;

/// A fault goes when its entity does, or is edited.
pub(super) fn keep_up(
    mut notes: ResMut<Notes>,
    mut logs: MessageReader<KernelLog>,
    entities: Query<()>,
    edited: Query<(), Edited>,
) {
    notes.faults.retain_mut(|(entity, _, was_seen)| {
        entities.contains(*entity)
            && !(std::mem::replace(was_seen, true) && edited.contains(*entity))
    });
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
