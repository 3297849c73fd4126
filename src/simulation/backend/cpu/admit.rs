//! Tallies instances and cuts births down to their room, as `tally.wgsl` and `admit.wgsl` do.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::{CpuParticles, advance::PassCounts, columns::CHUNK, motion::load};
use crate::{
    gpu::record::Record,
    simulation::{
        backend::step::{SpawnEventList, Step},
        data::{NONE, spawn::Spawn, tally::Tally},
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

    /// Gives each spawn and event the first birth that is left for it, and returns the number of all births.
    pub(super) fn admit_births(&mut self, step: &Step) -> u32 {
        let mut taken: Vec<_> = self.tallies().iter().map(|tally| tally.alive).collect();
        let (frame, tables) = (&self.frame, &mut self.tables);
        let (mut admitted, was_full) = (0, self.counters.totals.was_full);
        let mut admit = |instance: u32, count: u32, share: u32| {
            let most = frame.instance_capacity.min(if was_full { share } else { NONE });
            let is_crowd = frame.crowd_instance == Some(instance);
            let room = if is_crowd { count } else { most.saturating_sub(taken[instance as usize]) };
            taken[instance as usize] += count;
            admitted += count.min(room);
            admitted - count.min(room)
        };
        let spawns = &mut tables.entries
            [(frame.first_entry + step.births.first_spawn - tables.first) as usize..];
        for entries in
            spawns.chunks_mut(Spawn::ENTRIES as usize).take(step.births.spawn_count as usize)
        {
            let spawn = Spawn::from_entries(entries);
            Spawn { first_birth: admit(spawn.instance, spawn.count, spawn.share), ..spawn }
                .write_to(entries);
        }
        let parent_instances = &tables.entries[(frame.parent_instances - tables.first) as usize..];
        let own_instances: &[u32] = bytemuck::cast_slice::<UVec4, _>(parent_instances);
        let per_event = step.events.map_or(0, |events| events.per_event);
        for event in &mut tables.events {
            event.first_birth = admit(own_instances[event.instance as usize], per_event, NONE);
        }
        admitted
    }
}
