//! Collects what one step tells the game, and delivers it.
//!
//! The buffer is cleared before each step and read after it. Reads are never skipped and end exactly
//! once, so totals lose nothing and count nothing twice.

use std::sync::{Arc, Mutex};

use bevy::prelude::*;

use super::{
    add_vector,
    events::{EventBudget, ParticleBorn, ParticleDied, ParticleEvent, ParticleHit},
    hits::Hits,
    sensor::SensorReading,
    summed_vector,
};
use crate::{
    backend::Backend,
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        error::ComputeError,
        journal::Journal,
        layout::{decode_into, encode},
        lock,
        memory::ByteRange,
    },
    readback::request::ReadRequest,
    simulation::snapshot::ParticleId,
};

/// As in `reports.wgsl`.
pub(crate) const BORN: u32 = 0;
pub(crate) const DEAD: u32 = 1;
pub(crate) const RAISED: u32 = 2;
pub(crate) const HIT: u32 = 3;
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
    /// For a swarm on the GPU.
    pub buffer: Option<&'a GpuBuffer<u32>>,
    /// The same words, for those on the CPU.
    words: &'a Mutex<Vec<u32>>,
    pub first_event: u32,
    pub event_room: u32,
    pub speaker: u32,
}

/// What some particles on the CPU have to report.
#[derive(Default)]
pub(crate) struct Heard {
    /// Each with its listener and its impulse.
    pub hits: Vec<(u32, Vec3)>,
    events: Vec<[u32; EVENT_WORDS]>,
    raised: u32,
}

impl Heard {
    /// `head` has the two words of the serial number, high one first, the kind and the tag.
    pub fn add(
        &mut self,
        outlet: &Outlet,
        [high, low, kind, tag]: [u32; 4],
        position: Vec3,
        value: Vec4,
    ) {
        self.raised = self.raised.saturating_add(1);
        if self.raised <= outlet.event_room {
            let ([x, y, z], [a, b, c, d]) =
                (position.to_array().map(f32::to_bits), value.to_array().map(f32::to_bits));
            self.events.push([outlet.speaker, high, low, kind, tag, x, y, z, a, b, c, d]);
        }
    }
}

impl Outlet<'_> {
    pub fn bytes(&self) -> Option<Result<ByteRange, ComputeError>> {
        Some(self.buffer?.bytes(
            "reports",
            0..self.first_event as usize + EVENT_WORDS * self.event_room as usize,
        ))
    }

    pub fn add(&self, heard: &Heard) {
        let mut words = lock(self.words);
        for &(listener, impulse) in &heard.hits {
            let own = &mut words[1 + HIT_WORDS * listener as usize..];
            own[0] += 1;
            add_vector(&mut own[1..], impulse);
        }
        let room = self.event_room.saturating_sub(words[0]) as usize;
        words.extend(heard.events.iter().take(room).flatten());
        words[0] = words[0].saturating_add(heard.raised);
    }
}

/// The reports of one step. Each backend has its own room for events.
pub(crate) struct Reports {
    gpu: Option<(Compute, GpuBuffer<u32>)>,
    /// Empty until a swarm on the CPU speaks.
    words: Mutex<Vec<u32>>,
    has_gpu_speaker: bool,
    listeners: Vec<Listener>,
    speakers: Vec<Speaker>,
    event_room: u32,
}

impl Reports {
    /// With no budget there are no events.
    pub fn new(listeners: Vec<Listener>, budget: Option<&EventBudget>) -> Self {
        let event_room = budget.map_or(0, |budget| budget.per_step.min(MOST_EVENTS));
        Self {
            gpu: None,
            words: default(),
            has_gpu_speaker: false,
            listeners,
            speakers: Vec::new(),
            event_room,
        }
    }

    /// `memory` keeps the buffer from step to step.
    pub fn open_to_gpu(
        &mut self,
        compute: &Compute,
        memory: &mut Option<GpuBuffer<u32>>,
    ) -> Result<(), ComputeError> {
        let words = self.first_event() + EVENT_WORDS * self.event_room as usize;
        let buffer = memory
            .take()
            .filter(|old| {
                old.len() >= words && compute.allocator().fault_of(&old.allocation()).is_none()
            })
            .map_or_else(|| compute.labelled("reports", words.next_multiple_of(1024)), Ok)?;
        compute.clear(&buffer.slice(..self.first_event()))?;
        self.gpu = Some((compute.clone(), memory.insert(buffer).clone()));
        Ok(())
    }

    fn first_event(&self) -> usize {
        1 + HIT_WORDS * self.listeners.len()
    }

    pub fn outlet(&mut self, speaker: Speaker, backend: Backend) -> Option<Outlet<'_>> {
        let first_event = self.first_event();
        let buffer = if backend == Backend::Gpu { Some(&self.gpu.as_ref()?.1) } else { None };
        let mut words = lock(&self.words);
        if buffer.is_none() && words.is_empty() {
            words.resize(first_event, 0);
        }
        self.has_gpu_speaker |= buffer.is_some();
        self.speakers.push(speaker);
        let speaker = self.speakers.len() as u32 - 1;
        Some(Outlet {
            buffer,
            words: &self.words,
            first_event: first_event as u32,
            event_room: self.event_room,
            speaker,
        })
    }

    /// `step` is the clock's.
    pub fn send(mut self, journal: &Journal, step: u64) -> Result<(), ComputeError> {
        let (gpu, words) = (
            self.gpu.take().filter(|_| self.has_gpu_speaker),
            std::mem::take(&mut *lock(&self.words)),
        );
        let (len, reports) =
            (self.first_event() + EVENT_WORDS * self.event_room as usize, Arc::new(self));
        let send = |read: ReadRequest| {
            let reports = reports.clone();
            read.send(journal, move |world, bytes| {
                bytes.into_iter().for_each(|bytes| reports.deliver(world, step, bytes[0]))
            });
        };
        if !words.is_empty() {
            send(ReadRequest::from_cpu(|| vec![encode(&words)]));
        }
        if let Some((compute, buffer)) = gpu {
            send(ReadRequest::Gpu(&compute, vec![buffer.bytes("reports", 0..len)?]));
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
        let entity = kind
            .checked_sub(HIT)
            .map_or(swarm, |listener| self.listeners[listener as usize].entity);
        match kind {
            // An observer may have despawned it at an earlier event.
            _ if world.get_entity(entity).is_err() => {}
            BORN => world.trigger(ParticleBorn {
                entity,
                particle,
                step,
                position,
                velocity: value.xyz(),
            }),
            DEAD => world.trigger(ParticleDied {
                entity,
                particle,
                step,
                position,
                velocity: value.xyz(),
            }),
            RAISED => world.trigger(ParticleEvent { entity, particle, step, position, tag, value }),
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
