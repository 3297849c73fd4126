//! Tallies instances and cuts births down to their room, as `tally.wgsl` and `admit.wgsl` do.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::{CpuParticles, advance::PassCounts, columns::CHUNK, motion::load};
use crate::{
    gpu::record::Record,
    maths::{THINNING_STREAM, hash_random},
    simulation::{
        backend::step::{SpawnEventList, Step},
        data::{
            driven::DrivenRecord,
            ration::Ration,
            spawn::{Spawn, SpawnEvent},
            tally::Tally,
        },
    },
};

impl PassCounts {
    pub(super) fn tally(&self) -> Tally {
        Tally::new(self.alive, Aabb3d { min: self.low, max: self.high }, self.speeds.max_element())
    }
}

impl CpuParticles {
    /// The index of the instance of the particle in each slot.
    pub fn instances(&self) -> impl Iterator<Item = u32> {
        let channels = self.channels();
        (0..self.columns.len())
            .map(move |slot| load::<1>(&channels, self.columns.row(slot), channels.instance)[0])
    }

    /// The tally of each instance.
    pub(super) fn tallies(&self) -> Vec<Tally> {
        let (channels, len, instances) =
            (self.channels(), self.columns.len(), self.frame.instances as usize);
        if instances <= 1 {
            return vec![self.counters.last_pass.tally()];
        }
        // Each task has counts of its own for all instances, which must not outweigh its particles.
        let task = (32 * CHUNK).max(8 * instances);
        let by_task = self.workers.map((0..len.max(1)).step_by(task), |first| {
            let mut counts: Vec<_> = (0..instances).map(|_| PassCounts::default()).collect();
            for slot in first..len.min(first + task) {
                let body = self.columns.body(slot);
                if body.age >= 0.0 {
                    let [instance] = load(&channels, self.columns.row(slot), channels.instance);
                    counts[instance as usize].add_living(&body);
                }
            }
            counts
        });
        let merged = by_task.into_iter().reduce(|mut sums, more| {
            sums.iter_mut().zip(&more).for_each(|(sum, more)| sum.merge(more));
            sums
        });
        merged.iter().flatten().map(PassCounts::tally).collect()
    }

    /// Takes a copy of the parent's events, whose births follow those of the spawns.
    pub(super) fn take_events(&mut self, step: &Step) {
        self.tables.events.clear();
        if let Some(events) = step.events
            && let SpawnEventList::Cpu(list) = &events.list
        {
            self.tables.events.extend(list);
            for (index, event) in (0..).zip(&mut self.tables.events) {
                event.first_birth = step.births.wanted + index * events.per_event;
            }
        }
    }

    /// The step's ration with the births of its events added, if it has any births.
    fn ration_of(&self, step: &Step) -> Option<Ration> {
        let ration: Ration =
            self.tables.entries().get(self.frame.first_entry + step.births.ration?);
        let per_event = step.events.map_or(0, |events| events.per_event);
        let births = ration.births + self.tables.events.len() as f32 * per_event as f32;
        (births > 0.0).then_some(Ration { births, ..ration })
    }

    /// The instance of each of the step's events, and the births that it asks for.
    fn births_of_events(&self, seed: u32, step: &Step) -> Vec<(u32, u32)> {
        let (frame, tables) = (&self.frame, &self.tables);
        let parent_instances = &tables.entries[(frame.parent_instances - tables.first) as usize..];
        let own_instances: &[u32] = bytemuck::cast_slice::<UVec4, _>(parent_instances);
        let per_event = step.events.map_or(0, |events| events.per_event);
        let first = (self.counters.totals.serial as u32).wrapping_add(step.births.spawn_count);
        let births = |(index, event): (u32, &SpawnEvent)| {
            let instance = own_instances[event.instance as usize];
            let driven: DrivenRecord =
                tables.entries().get(frame.blocks.first + frame.blocks.stride * instance);
            let count = per_event as f32 * driven.event_factor;
            let rounding = hash_random(!seed, first.wrapping_add(index), THINNING_STREAM);
            (instance, count as u32 + u32::from(rounding < count.fract()))
        };
        (0..).zip(&tables.events).map(births).collect()
    }

    /// Gives each spawn and event the first birth that is left for it, and returns the number of all births.
    pub(super) fn admit_births(&mut self, seed: u32, step: &Step) -> u32 {
        let counts = self.births_of_events(seed, step);
        let mut taken: Vec<_> = self.tallies().iter().map(|tally| tally.alive).collect();
        let (ration, alive) = (self.ration_of(step), taken.iter().sum());
        let (frame, tables, pressure) =
            (&self.frame, &mut self.tables, &mut self.counters.pressure);
        let kept = ration.map_or(1.0, |ration| pressure.ration(ration, alive, frame.limit));
        let (mut admitted, mut serial) = (0, self.counters.totals.serial as u32);
        let mut admit = |instance: u32, mut count: u32, rationed: u32| {
            if kept < 1.0 && rationed != 0 {
                let rounding = hash_random(seed, serial, THINNING_STREAM);
                count = count.min((rationed as f32 * kept + rounding) as u32);
            }
            serial = serial.wrapping_add(1);
            let taken = &mut taken[instance as usize];
            let is_crowd = frame.crowd_instance == Some(instance);
            let room =
                if is_crowd { count } else { frame.instance_capacity.saturating_sub(*taken) };
            *taken += count;
            admitted += count.min(room);
            admitted - count.min(room)
        };
        let spawns = &mut tables.entries
            [(frame.first_entry + step.births.first_spawn - tables.first) as usize..];
        for entries in
            spawns.chunks_mut(Spawn::ENTRIES as usize).take(step.births.spawn_count as usize)
        {
            let spawn = Spawn::from_entries(entries);
            Spawn { first_birth: admit(spawn.instance, spawn.count, spawn.rationed), ..spawn }
                .write_to(entries);
        }
        let per_event = step.events.map_or(0, |events| events.per_event);
        for (event, (instance, count)) in tables.events.iter_mut().zip(counts) {
            event.first_birth = admit(instance, count, count);
            tables.surplus += i64::from(count) - i64::from(per_event);
        }
        if ration.is_some() {
            pressure.note_shortage(kept, alive as f32 + admitted as f32, frame.limit);
        }
        admitted
    }
}
