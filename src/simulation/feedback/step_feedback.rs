//! Collects what one step tells the game, and delivers it.
//!
//! The buffer is cleared before each step and read after it. Reads are never skipped and end exactly
//! once, so totals lose nothing and count nothing twice.

use std::sync::{Arc, Mutex, Weak};

use bevy::{platform::collections::HashMap, prelude::*};

use super::{
    contact_force::ContactForce,
    contact_log::{ContactLog, InFlight},
    events::EventBudget,
    hits::Hits,
    records::{
        ContactRecord, ContactTotals, EVENT_KINDS, EventKind, EventRecord, HEADER_WORDS, HitTotals,
        RAISED_WORD, Wish,
    },
    sensor_reading::SensorReading,
    trigger::trigger_all,
    undo::{Addition, Receipt},
};
use crate::{
    backend::Backend,
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        error::ComputeError,
        journal::Journal,
        layout::encode,
        lock,
        memory::ByteRange,
        record::{GpuEnum, Record},
    },
    readback::request::ReadRequest,
    simulation::{data::particle_data::Legend, time::origin::Origin},
};

const MOST_EVENTS: u32 = 1 << 20;

/// An entity whose collider or consuming sensor keeps totals of its hits.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct HitListener {
    pub entity: Entity,
    pub is_sensor: bool,
    /// It wants an event for each hit too.
    pub has_events: bool,
    /// It has a [`ContactForce`].
    pub has_forces: bool,
    /// From the entity to the origin of the collider, which may be a mesh under it.
    pub lever: Vec3,
}

impl HitListener {
    /// That of a collider with these components, if it listens.
    pub fn of_collider(entity: Entity, hits: Option<&Hits>, has_forces: bool) -> Option<Self> {
        let has_events = hits.is_some_and(|hits| hits.has_events);
        (hits.is_some() || has_forces).then_some(Self {
            entity,
            is_sensor: false,
            has_events,
            has_forces,
            lever: Vec3::ZERO,
        })
    }

    pub fn of_sensor(entity: Entity, has_events: bool) -> Self {
        Self { entity, is_sensor: true, has_events, has_forces: false, lever: Vec3::ZERO }
    }

    /// Its mask of [`Wish`]es.
    pub fn wishes(&self) -> u32 {
        (u32::from(self.has_events) * Wish::Events.id())
            | (u32::from(self.has_forces) * Wish::Forces.id())
    }
}

/// A swarm in one step, as its events name it.
#[derive(Clone)]
pub(crate) struct EventSource {
    pub entity: Entity,
    pub legend: Legend,
    /// It is gone once other particles have been restored in place of these.
    pub run: Weak<()>,
    pub step: u64,
}

/// Where one swarm writes its feedback in one step.
#[derive(Clone, Copy)]
pub(crate) struct EventSink<'a> {
    /// The buffer that a swarm on the GPU writes to.
    pub buffer: Option<&'a GpuBuffer<u32>>,
    /// The words that swarms on the CPU write to, which are laid out as that buffer is.
    words: &'a Mutex<Vec<u32>>,
    /// The word at which events start.
    pub first_event: u32,
    /// The most events of each kind that are kept.
    pub event_capacity: u32,
    /// The words of a record, with the attributes that follow it.
    pub event_stride: u32,
    /// The most words that the feedback takes.
    len: usize,
    /// The index of the swarm among the step's sources.
    pub source: u32,
    /// Whether any listener wants the totals of all contact.
    pub has_forces: bool,
}

/// The feedback of one chunk of particles on the CPU.
#[derive(Default)]
pub(crate) struct CpuFeedback {
    pub hits: Vec<CpuHit>,
    /// The sum of each number of the [`ContactRecord`]s, by their listener.
    contacts: HashMap<u32, [f64; ContactRecord::WORDS]>,
    /// The kind of each event, and the words of its records.
    events: Vec<(u32, Vec<u32>)>,
    /// The events of each kind that were raised, those that found no room included.
    raised: [u32; EVENT_KINDS],
}

/// One particle's hit on a collider that has a listener.
pub(crate) struct CpuHit {
    /// The index of that listener.
    pub listener: u32,
    pub impulse: Vec3,
}

impl CpuFeedback {
    pub fn add_contact(&mut self, listener: u32, contact: ContactRecord) {
        let (sums, largest) = (self.contacts.entry(listener).or_default(), ContactTotals::LARGEST);
        for (sum, number) in sums.iter_mut().zip(contact.numbers()).filter(|(_, own)| !own.is_nan())
        {
            *sum += f64::from(number.clamp(-largest, largest));
        }
    }

    /// Each record of the event comes with the channels of its particle's attributes.
    pub fn add_event(&mut self, sink: &EventSink, records: &[(EventRecord, &[u32])]) {
        let (kind, stride) = (records[0].0.kind, sink.event_stride as usize);
        let raised = &mut self.raised[kind as usize];
        *raised = raised.saturating_add(1);
        if *raised <= sink.event_capacity {
            let mut words = vec![0; stride * records.len()];
            for (words, (record, attributes)) in words.chunks_mut(stride).zip(records) {
                words[..EventRecord::WORDS].copy_from_slice(bytemuck::cast_slice(&[*record]));
                words[EventRecord::WORDS..][..attributes.len()].copy_from_slice(attributes);
            }
            self.events.push((kind, words));
        }
    }
}

fn record_at<R: Record>(words: &mut [u32], first: usize) -> &mut R {
    bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(&mut words[first..][..R::WORDS]))
}

impl EventSink<'_> {
    /// All that the GPU may write, for a swarm on the GPU.
    pub fn bytes(&self) -> Option<Result<ByteRange, ComputeError>> {
        Some(self.buffer?.bytes("feedback", 0..self.len))
    }

    pub fn add(&self, feedback: &CpuFeedback) {
        let mut words = lock(self.words);
        for &CpuHit { listener, impulse } in &feedback.hits {
            let first = HEADER_WORDS as usize + HitTotals::WORDS * listener as usize;
            let totals: &mut HitTotals = record_at(&mut words, first);
            totals.count += 1;
            totals.impulse.add(impulse);
        }
        for (&listener, sums) in &feedback.contacts {
            let first = self.first_event as usize - ContactTotals::WORDS * (listener as usize + 1);
            record_at::<ContactTotals>(&mut words, first).add(sums);
        }
        let counts = RAISED_WORD as usize..HEADER_WORDS as usize;
        let mut rooms: Vec<_> = words[counts.clone()]
            .iter()
            .map(|&raised| self.event_capacity.saturating_sub(raised))
            .collect();
        for (kind, records) in &feedback.events {
            if let Some(room) = rooms[*kind as usize].checked_sub(1) {
                rooms[*kind as usize] = room;
                words[0] += records.len() as u32 / self.event_stride;
                words.extend_from_slice(records);
            }
        }
        for (count, more) in words[counts].iter_mut().zip(feedback.raised) {
            *count = count.saturating_add(more);
        }
    }
}

/// The buffer that swarms on the GPU write to, and its device.
struct GpuFeedback {
    compute: Compute,
    buffer: GpuBuffer<u32>,
}

/// The room that the events of some swarms take.
#[derive(Clone, Copy, Default)]
pub(crate) struct EventNeeds {
    /// Whether each [`EventKind`] can occur.
    pub kinds: [bool; EVENT_KINDS],
    /// The most channels that the attributes of one of their particles take.
    pub channels: u32,
}

impl EventNeeds {
    pub fn include(&mut self, other: Self) {
        self.kinds.iter_mut().zip(other.kinds).for_each(|(any, own)| *any |= own);
        self.channels = self.channels.max(other.channels);
    }

    /// The records of one event of each kind that can occur.
    pub fn records(&self) -> usize {
        self.kinds
            .iter()
            .chain([&self.kinds[EventKind::Strike as usize]])
            .filter(|&&occurs| occurs)
            .count()
    }

    fn stride(&self) -> usize {
        EventRecord::WORDS + self.channels as usize
    }
}

/// The feedback of all swarms in one step. Each backend has its own room for events.
pub(crate) struct StepFeedback {
    gpu: Option<GpuFeedback>,
    /// The feedback of the swarms on the CPU. It is empty until one of those gets a sink.
    words: Mutex<Vec<u32>>,
    /// Whether a swarm on the GPU has got a sink, so that the buffer must be read.
    has_gpu_source: bool,
    listeners: Vec<HitListener>,
    /// How many of those have room for [`ContactTotals`].
    force_listeners: usize,
    sources: Vec<EventSource>,
    /// The most events of each kind.
    event_capacity: u32,
    needs: EventNeeds,
    origin: Origin,
    /// It is there if the swarms keep their steps.
    receipt: Option<Receipt>,
    /// It is there if forces are to wait for this feedback.
    _in_flight: Option<InFlight>,
}

impl StepFeedback {
    pub fn new(
        listeners: Vec<HitListener>,
        budget: &EventBudget,
        needs: EventNeeds,
        origin: Origin,
        receipt: Option<Receipt>,
        in_flight: Option<InFlight>,
    ) -> Self {
        Self {
            gpu: None,
            words: default(),
            has_gpu_source: false,
            force_listeners: listeners
                .iter()
                .rposition(|own| own.has_forces)
                .map_or(0, |last| last + 1),
            listeners,
            sources: Vec::new(),
            event_capacity: budget.per_step.min(MOST_EVENTS),
            needs,
            origin,
            receipt,
            _in_flight: in_flight,
        }
    }

    /// Lets swarms on the GPU report too. `memory` keeps the buffer from step to step.
    pub fn open_to_gpu(
        &mut self,
        compute: &Compute,
        memory: &mut Option<GpuBuffer<u32>>,
    ) -> Result<(), ComputeError> {
        let words = self.len();
        let buffer = memory
            .take()
            .filter(|old| {
                old.len() >= words && compute.allocator().fault_of(&old.allocation()).is_none()
            })
            .map_or_else(|| compute.labelled("feedback", words.next_multiple_of(1024)), Ok)?;
        compute.clear(&buffer.slice(..self.first_event()))?;
        self.gpu =
            Some(GpuFeedback { compute: compute.clone(), buffer: memory.insert(buffer).clone() });
        Ok(())
    }

    fn first_event(&self) -> usize {
        HEADER_WORDS as usize
            + HitTotals::WORDS * self.listeners.len()
            + ContactTotals::WORDS * self.force_listeners
    }

    /// The most words that the feedback takes.
    fn len(&self) -> usize {
        self.first_event()
            + self.needs.stride() * self.event_capacity as usize * self.needs.records()
    }

    /// Adds a swarm that events can be about, and returns the number that marks them as its own.
    pub fn add_source(&mut self, source: EventSource) -> u32 {
        self.sources.push(source);
        self.sources.len() as u32 - 1
    }

    /// Adds a swarm as a source of events. Gives `None` for a swarm on the GPU if the buffer could not be made.
    pub fn sink(&mut self, source: EventSource, backend: Backend) -> Option<EventSink<'_>> {
        let (first_event, len) = (self.first_event(), self.len());
        let buffer = if backend == Backend::Gpu { Some(&self.gpu.as_ref()?.buffer) } else { None };
        let mut words = lock(&self.words);
        if buffer.is_none() && words.is_empty() {
            words.resize(first_event, 0);
        }
        self.has_gpu_source |= buffer.is_some();
        self.sources.push(source);
        Some(EventSink {
            buffer,
            words: &self.words,
            first_event: first_event as u32,
            event_capacity: self.event_capacity,
            event_stride: self.needs.stride() as u32,
            len,
            source: self.sources.len() as u32 - 1,
            has_forces: self.force_listeners > 0,
        })
    }

    /// Reads the feedback back, and delivers it when it arrives. `step` is the clock's.
    pub fn send(mut self, journal: &Journal, step: u64) -> Result<(), ComputeError> {
        let gpu = self.gpu.take().filter(|_| self.has_gpu_source);
        let words = std::mem::take(&mut *lock(&self.words));
        let feedback = Arc::new(self);
        let send = |read: ReadRequest| {
            let feedback = feedback.clone();
            read.send(journal, move |world, bytes| {
                bytes.into_iter().for_each(|bytes| feedback.deliver(world, step, bytes[0]))
            });
        };
        if !words.is_empty() {
            send(ReadRequest::from_cpu(|| vec![encode(&words)]));
        }
        if let Some(GpuFeedback { compute, buffer }) = gpu {
            send(ReadRequest::Gpu(&compute, vec![buffer.bytes("feedback", 0..feedback.len())?]));
        }
        Ok(())
    }

    /// `bytes` has the totals of all listeners.
    fn deliver_totals(&self, world: &mut World, step: u64, bytes: &[u8]) {
        let note = |listener, addition| {
            if let Some(receipt) = &self.receipt {
                receipt.note(listener, addition);
            }
        };
        let (hits, contacts) = bytes.split_at(size_of::<HitTotals>() * self.listeners.len());
        let hits: Vec<HitTotals> = bytemuck::pod_collect_to_vec(hits);
        for (listener, totals) in self.listeners.iter().zip(hits).filter(|(_, own)| own.count > 0) {
            let (entity, count, impulse) = (listener.entity, totals.count, totals.impulse.get());
            if listener.is_sensor {
                if let Some(mut reading) = world.get_mut::<SensorReading>(entity) {
                    reading.consume(count);
                    note(entity, Addition::Consumed(count));
                }
            } else if let Some(mut hits) = world.get_mut::<Hits>(entity) {
                hits.add(step, count, impulse);
                note(entity, Addition::Hits { count, impulse });
            }
        }
        let contacts: Vec<ContactTotals> = bytemuck::pod_collect_to_vec(contacts);
        for (listener, totals) in self.listeners.iter().zip(contacts.iter().rev()) {
            if *totals != default()
                && let Some(mut force) = world.get_mut::<ContactForce>(listener.entity)
            {
                let mut contact = totals.get();
                contact.angular_impulse += listener.lever.cross(contact.impulse);
                force.add(&contact);
                note(listener.entity, Addition::Contact(contact));
                world.resource_mut::<ContactLog>().add(step, listener.entity, contact);
            }
        }
    }

    fn deliver(&self, world: &mut World, step: u64, bytes: &[u8]) {
        if self.receipt.as_ref().is_some_and(Receipt::is_undone) {
            return;
        }
        let (head, events) = bytes.split_at(4 * self.first_event());
        let (header, totals) = head.split_at(4 * HEADER_WORDS as usize);
        self.deliver_totals(world, step, totals);

        let [records, by_kind @ ..]: [u32; HEADER_WORDS as usize] =
            bytemuck::pod_read_unaligned(header);
        let raised = by_kind.into_iter().fold(0, u32::saturating_add);
        let kept: u32 = by_kind.into_iter().map(|raised| raised.min(self.event_capacity)).sum();
        if let Some(mut budget) = world.get_resource_mut::<EventBudget>().filter(|_| raised > kept)
        {
            if budget.lost == 0 {
                warn!(
                    "a step had {raised} particle events, and only {kept} fit; raise `EventBudget::per_step`"
                );
            }
            budget.lost += u64::from(raised - kept);
        }
        let words: Vec<u32> =
            bytemuck::pod_collect_to_vec(&events[..4 * self.needs.stride() * records as usize]);
        trigger_all(
            world,
            &self.sources,
            &self.listeners,
            (self.origin, self.receipt.as_ref()),
            words.chunks_exact(self.needs.stride()),
        );
    }
}
