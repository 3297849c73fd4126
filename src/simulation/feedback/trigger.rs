//! Turns the records of one step into events.

use bevy::prelude::*;

use super::{
    events::{ParticleBorn, ParticleDied, ParticleEvent, ParticleHit, SwarmHit},
    records::{EventKind, EventRecord},
    step_feedback::{EventSource, HitListener},
    undo::Receipt,
};
use crate::{
    gpu::record::{GpuEnum, Record},
    simulation::{
        data::{id::ParticleId, packing::join_u64, particle_data::ParticleData},
        time::origin::Origin,
    },
};

/// The particle that a record is about.
pub(crate) struct Subject {
    pub record: EventRecord,
    pub swarm: Entity,
    pub step: u64,
    pub id: ParticleId,
    pub data: ParticleData,
}

impl Subject {
    /// `words` are those of a record, and of the attributes after it.
    pub fn read(sources: &[EventSource], words: &[u32]) -> Self {
        let (record, attributes) = words.split_at(EventRecord::WORDS);
        let record: EventRecord = bytemuck::pod_read_unaligned(bytemuck::cast_slice(record));
        let EventSource { entity, ref legend, step, .. } = sources[record.source as usize];
        let (id, data) = (
            legend.id(join_u64(record.serial)),
            legend.data(record.instance, record.tag, attributes),
        );
        Self { record, swarm: entity, step, id, data }
    }
}

pub(super) fn trigger_all<'a>(
    world: &mut World,
    sources: &[EventSource],
    listeners: &[HitListener],
    (origin, receipt): (Origin, Option<&Receipt>),
    records: impl Iterator<Item = &'a [u32]>,
) {
    let (mut subjects, mut events) =
        (records.map(|words| Subject::read(sources, words)), Vec::new());
    while let Some(subject) = subjects.next() {
        let target =
            (subject.record.kind == EventKind::Strike.id()).then(|| subjects.next()).flatten();
        events.push((subject, target));
    }
    // Threads finish in any order, but each writes its particle's events in theirs. The sort is stable.
    events.sort_by_key(|(subject, _)| (subject.record.source, subject.id));
    for (mut subject, target) in events {
        // An observer of an earlier event may have restored the swarm, rewound it or shifted the origin.
        if sources[subject.record.source as usize].run.strong_count() > 0
            && !receipt.is_some_and(Receipt::is_undone)
        {
            subject.record.position += origin.offset_since(world);
            trigger(world, listeners, subject, target);
            world.flush();
        }
    }
}

fn trigger(
    world: &mut World,
    listeners: &[HitListener],
    subject: Subject,
    target: Option<Subject>,
) {
    let Subject {
        record,
        swarm,
        step,
        id: particle,
        data: ParticleData { emitter, tag, attributes },
    } = subject;
    let EventRecord { position, value, number, .. } = record;
    let kind = EventKind::from_id(record.kind);
    let entity = if kind == EventKind::Hit { listeners[number as usize].entity } else { swarm };
    // An observer may have despawned it at an earlier event.
    if world.get_entity(entity).is_err() {
        return;
    }
    let (velocity, normal, speed) = (value.xyz(), value.xyz(), value.w);
    match (kind, target) {
        (EventKind::Born, _) => world.trigger(ParticleBorn {
            entity,
            particle,
            step,
            position,
            velocity,
            emitter,
            tag,
            attributes,
        }),
        (EventKind::Died, _) => world.trigger(ParticleDied {
            entity,
            particle,
            step,
            position,
            velocity,
            emitter,
            tag,
            attributes,
        }),
        (EventKind::Raised, _) => world.trigger(ParticleEvent {
            entity,
            particle,
            step,
            position,
            tag: number,
            value,
            emitter,
            emitter_tag: tag,
            attributes,
        }),
        (EventKind::Hit, _) => world.trigger(ParticleHit {
            entity,
            swarm,
            particle,
            step,
            position,
            normal,
            speed,
            emitter,
            tag,
            attributes,
        }),
        (
            EventKind::Strike,
            Some(Subject { swarm: target_swarm, id: target, data: target_data, .. }),
        ) => world.trigger(SwarmHit {
            entity,
            particle,
            emitter,
            tag,
            attributes,
            step,
            target_swarm,
            target,
            target_data,
            position,
            normal,
            speed,
        }),
        (EventKind::Strike, None) => {}
    }
}
