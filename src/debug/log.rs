//! Keeps the log of kernels, and the faults that no swarm keeps itself.

use std::collections::VecDeque;

use bevy::prelude::*;

use crate::{
    readback::log::KernelLog,
    simulation::{
        colliders::{
            collider::ParticleCollider, inherited::InheritedCollider, sensor::ParticleSensor,
        },
        emit::emitter::Emitter,
        fault::{SwarmError, SwarmFault},
        query::faulty::is_faulty,
        scene::force_field::ForceField,
        swarm::component::Swarm,
    },
};

const MOST_LINES: usize = 200;
const MOST_FAULTS: usize = 64;

#[derive(Resource, Default)]
pub(super) struct OverlayLog {
    /// What kernels have logged, newest first.
    pub lines: VecDeque<String>,
    pub faults: Vec<LoggedFault>,
}

pub(super) struct LoggedFault {
    pub entity: Entity,
    pub error: SwarmError,
    /// Whether the overlay has been on since the fault.
    was_seen: bool,
    /// Whether the entity has been edited after that.
    was_edited: bool,
}

pub(super) fn record_fault(fault: On<SwarmFault>, mut log: ResMut<OverlayLog>) {
    if matches!(
        fault.error,
        SwarmError::Component(_)
            | SwarmError::Ignored { .. }
            | SwarmError::NotASwarm
            | SwarmError::NoOctree
    ) {
        let excess = log.faults.len().saturating_sub(MOST_FAULTS - 1);
        log.faults.drain(..excess);
        let entity = fault.entity;
        let error = fault.error.clone();
        log.faults.push(LoggedFault { entity, error, was_seen: false, was_edited: false });
    }
}

type Edited = Or<(
    Changed<Swarm>,
    Changed<Emitter>,
    Changed<ParticleCollider>,
    Changed<InheritedCollider>,
    Changed<ParticleSensor>,
    Changed<ForceField>,
)>;

/// Drops a fault when its entity is gone, or has been edited and is valid again.
pub(super) fn forget_fixed_faults(world: &mut World) {
    world.resource_scope(|world, mut log: Mut<OverlayLog>| {
        log.faults.retain(|fault| {
            world.get_entity(fault.entity).is_ok()
                && (!fault.was_edited || is_faulty(world, fault.entity))
        });
    });
}

/// Notes which faulty entities have been edited, and takes in new lines from kernels.
pub(super) fn update(
    mut log: ResMut<OverlayLog>,
    mut kernel_logs: MessageReader<KernelLog>,
    edited: Query<(), Edited>,
) {
    for fault in &mut log.faults {
        fault.was_edited |=
            std::mem::replace(&mut fault.was_seen, true) && edited.contains(fault.entity);
    }
    for KernelLog { entries, lost } in kernel_logs.read() {
        let left_out = entries.len().saturating_sub(MOST_LINES / 2) + *lost as usize;
        let lines = entries
            .iter()
            .take(MOST_LINES / 2)
            .map(ToString::to_string)
            .chain((left_out > 0).then(|| format!("and {left_out} more")));
        lines.rev().for_each(|line| log.lines.push_front(line));
        log.lines.truncate(MOST_LINES);
    }
}
