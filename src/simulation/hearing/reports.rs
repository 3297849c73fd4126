//! Collects what one step tells the game, and delivers it.
//!
//! The buffer is cleared before each step and read after it. Reads are never skipped and end exactly
//! once, so totals lose nothing and count nothing twice.

use bevy::prelude::*;

use super::{
    events::{EventBudget, ParticleBorn, ParticleDied, ParticleEvent, ParticleHit},
    hits::Hits,
    sensor::SensorReading,
    summed_vector,
};
use crate::{
    gpu::{
        buffer::GpuBuffer, command::Origin, context::Compute, error::ComputeError,
        layout::decode_into,
    },
    readback::ring::Taints,
    simulation::snapshot::ParticleId,
};

/// As in `reports.wgsl`.
const EVENT_WORDS: usize = 12;
const HIT_WORDS: usize = 7;
const MOST_EVENTS: u32 = 1 << 20;

/// An entity whose collider or consuming sensor keeps totals.
#[derive(Clone, Copy)]
pub(crate) struct Listener {
    pub entity: Entity,
    pub is_sensor: bool,
}

/// A swarm in one step.
#[derive(Clone, Copy)]
pub(crate) struct Speaker {
    pub entity: Entity,
    pub generation: u64,
    pub step: u64,
}

/// Where a swarm's step reports.
#[derive(Clone, Copy)]
pub(crate) struct Outlet<'a> {
    pub buffer: &'a GpuBuffer<u32>,
    pub first_event: u32,
    pub event_room: u32,
    pub speaker: u32,
}

/// The reports of one step.
pub(crate) struct Reports {
    buffer: GpuBuffer<u32>,
    listeners: Vec<Listener>,
    speakers: Vec<Speaker>,
    event_room: u32,
}

impl Reports {
    /// `memory` keeps the buffer from step to step. With no budget there are no events.
    pub fn open(
        compute: &Compute,
        memory: &mut Option<GpuBuffer<u32>>,
        listeners: Vec<Listener>,
        budget: Option<&EventBudget>,
    ) -> Result<Self, ComputeError> {
        let event_room = budget.map_or(0, |budget| budget.per_step.min(MOST_EVENTS));
        let words = 1 + HIT_WORDS * listeners.len() + EVENT_WORDS * event_room as usize;
        let buffer = memory
            .take()
            .filter(|old| old.len() >= words)
            .map_or_else(|| compute.labelled("reports", words.next_multiple_of(1024)), Ok)?;
        compute.clear(&buffer.slice(..1 + HIT_WORDS * listeners.len()))?;
        Ok(Self {
            buffer: memory.insert(buffer).clone(),
            listeners,
            speakers: Vec::new(),
            event_room,
        })
    }

    fn first_event(&self) -> usize {
        1 + HIT_WORDS * self.listeners.len()
    }

    pub fn outlet(&mut self, speaker: Speaker) -> Outlet<'_> {
        self.speakers.push(speaker);
        Outlet {
            buffer: &self.buffer,
            first_event: self.first_event() as u32,
            event_room: self.event_room,
            speaker: self.speakers.len() as u32 - 1,
        }
    }

    /// `step` is the clock's.
    pub fn send(self, compute: &Compute, step: u64) -> Result<(), ComputeError> {
        if !self.speakers.is_empty() {
            let bytes = self
                .buffer
                .bytes("reports", 0..self.first_event() + EVENT_WORDS * self.event_room as usize)?;
            compute.ring().read(
                vec![Origin::Bytes(bytes)],
                Taints::Ignore,
                move |world, landed| match landed {
                    Ok(landed) => self.deliver(world, step, landed.bytes[0]),
                    Err(error) => world.resource::<Compute>().report(error),
                },
            );
        }
        Ok(())
    }

    fn deliver(&self, world: &mut World, step: u64, bytes: &[u8]) {
        let (totals, events) = bytes.split_at(4 * self.first_event());
        let mut words = Vec::<u32>::new();
        decode_into(totals, &mut words);
        for (listener, words) in self
            .listeners
            .iter()
            .zip(words[1..].chunks(HIT_WORDS))
            .filter(|(_, words)| words[0] > 0)
        {
            if listener.is_sensor {
                world
                    .get_mut::<SensorReading>(listener.entity)
                    .into_iter()
                    .for_each(|mut reading| reading.consume(words[0]));
            } else {
                world
                    .get_mut::<Hits>(listener.entity)
                    .into_iter()
                    .for_each(|mut hits| hits.add(step, words[0], summed_vector(&words[1..])));
            }
        }

        let (raised, kept) = (words[0], words[0].min(self.event_room));
        if let Some(mut budget) = world.get_resource_mut::<EventBudget>().filter(|_| raised > kept)
        {
            if budget.lost == 0 {
                warn!(
                    "a step had {raised} particle events, and only {kept} fit; raise `EventBudget::per_step`"
                );
            }
            budget.lost += u64::from(raised - kept);
        }
        decode_into(&events[..4 * EVENT_WORDS * kept as usize], &mut words);
        let events = words.as_chunks_mut().0;
        // Threads finish in any order, but the events of one particle are in theirs.
        events.sort_by_key(|event: &[u32; EVENT_WORDS]| (event[0], event[1], event[2]));
        events.iter().for_each(|event| self.trigger(world, event));
        world.flush();
    }

    fn trigger(
        &self,
        world: &mut World,
        &[speaker, high, low, kind, tag, ref floats @ ..]: &[u32; EVENT_WORDS],
    ) {
        let Speaker { entity: swarm, generation, step } = self.speakers[speaker as usize];
        let (particle, floats) = (
            ParticleId::new(generation, u64::from(high) << 32 | u64::from(low)),
            floats.map(f32::from_bits),
        );
        let (position, value) = (Vec3::from_slice(&floats), Vec4::from_slice(&floats[3..]));
        let entity =
            kind.checked_sub(3).map_or(swarm, |listener| self.listeners[listener as usize].entity);
        match kind {
            // An observer may have despawned it at an earlier event.
            _ if world.get_entity(entity).is_err() => {}
            0 => world.trigger(ParticleBorn {
                entity,
                particle,
                step,
                position,
                velocity: value.xyz(),
            }),
            1 => world.trigger(ParticleDied {
                entity,
                particle,
                step,
                position,
                velocity: value.xyz(),
            }),
            2 => world.trigger(ParticleEvent { entity, particle, step, position, tag, value }),
            _ => world.trigger(ParticleHit {
                entity,
                swarm,
                particle,
                step,
                position,
                normal: value.xyz(),
                speed: value.w,
            }),
        }
        world.flush();
    }
}
