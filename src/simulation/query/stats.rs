//! Reads back the counters and tallies of swarms, and makes their [`SwarmStats`].

use std::sync::Arc;

use bevy::{ecs::query::QueryData, prelude::*};

use super::advice::{cause_of_drops, warn_of_drops, warn_once};
use crate::{
    gpu::{error::ComputeError, journal::Journal, layout::decode_one},
    octree::nodes::TreeHeader,
    simulation::{
        backend::gpu::{GpuParticles, read::StatsInSlab, slab::Slab},
        data::{counters::Counters, tally::Tally},
        swarm::{
            dormancy::Awake,
            readback_state::ReadKind,
            spawn_queue::SpawnQueue,
            state::{CurrentState, SwarmState},
            stats::{OctreeStats, SwarmStats},
            time::SwarmTime,
        },
    },
};

/// Past this many reads of one swarm in flight, frames go unread until the GPU catches up.
const MOST_IN_FLIGHT: u32 = 16;

/// What the CPU knew of a swarm when its counters were asked for.
struct StatsRequest {
    swarm: Entity,
    frame: u64,
    generation: u64,
    version: u64,
    /// See [`Instances::numbering`](crate::simulation::emit::instances::Instances::numbering).
    numbering: u32,
    /// The bound on all births so far.
    requested: u64,
    /// The swarm's time.
    time: f64,
    /// The statistics that need no counters.
    known: SwarmStats,
}

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct CountedSwarm {
    entity: Entity,
    current: &'static mut CurrentState,
    stats: &'static mut SwarmStats,
    time: &'static SwarmTime,
    queue: &'static SpawnQueue,
}

/// A swarm whose particles have changed since they were last asked for.
struct DueSwarm<'a> {
    entity: Entity,
    state: &'a mut SwarmState,
    time: &'a SwarmTime,
}

impl<'a> CountedSwarmItem<'a, '_> {
    /// Gives `None` if there is no need or no room for a read. The statistics of an idle swarm are then brought up to
    /// date with none.
    fn into_due(mut self) -> Option<DueSwarm<'a>> {
        let state = self.current.into_inner().0.as_mut()?;
        let has_new_refusals =
            std::mem::replace(&mut state.reads.refused, self.queue.refused) != self.queue.refused;
        let stream = state.reads.stream(ReadKind::Stats);
        stream.asked.take_if(|_| has_new_refusals);
        if stream.asked < Some(state.last_change) {
            return (stream.in_flight < MOST_IN_FLIGHT).then_some(DueSwarm {
                entity: self.entity,
                state,
                time: self.time,
            });
        }
        if stream.in_flight == 0 {
            let delay = if self.stats.step == self.time.steps { self.stats.delay } else { 0 };
            let (capacity, memory) = (state.capacity(), state.particles.memory());
            self.stats.set_if_neq(SwarmStats {
                step: self.time.steps,
                delay,
                capacity,
                memory,
                ..*self.stats
            });
        }
        None
    }
}

impl DueSwarm<'_> {
    /// Notes that its read has begun.
    fn ask(&mut self, frame: u64) -> StatsRequest {
        let state = &mut *self.state;
        let stream = state.reads.stream(ReadKind::Stats);
        (stream.asked, stream.in_flight, stream.passed_over) =
            (Some(state.version), stream.in_flight + 1, 0);
        StatsRequest {
            swarm: self.entity,
            frame,
            generation: state.generation,
            version: state.version,
            numbering: state.instances.numbering,
            requested: state.particles.requested(),
            time: self.time.seconds,
            known: SwarmStats {
                step: self.time.steps,
                capacity: state.capacity(),
                dropped: state.reads.refused,
                memory: state.particles.memory(),
                ..default()
            },
        }
    }

    fn read_alone(&mut self, journal: &Journal) -> Result<(), ComputeError> {
        if !self.state.particles.read_stats()?.has_room() {
            self.state.reads.stream(ReadKind::Stats).passed_over += 1;
            return Ok(());
        }
        let asked = self.ask(journal.stamp().frame);
        self.state
            .particles
            .read_stats()?
            .send(journal, move |world, bytes| _ = receive(world, frame_of(world), asked, bytes));
        Ok(())
    }
}

/// The swarms of one slab that are due a read, each with its part of what is read.
struct DueSlab<'a> {
    slab: Arc<Slab>,
    swarms: Vec<(DueSwarm<'a>, StatsInSlab)>,
}

impl DueSlab<'_> {
    fn read(self, journal: &Journal) -> Result<(), ComputeError> {
        let read = self.slab.read_stats()?;
        if read.has_room() {
            let frame = journal.stamp().frame;
            let asked: Vec<_> =
                self.swarms.into_iter().map(|(mut swarm, part)| (swarm.ask(frame), part)).collect();
            read.send(journal, move |world, bytes| {
                let frame = frame_of(world);
                for (asked, part) in asked {
                    receive(
                        world,
                        frame,
                        asked,
                        bytes.map(|bytes| part.pick(bytes)).as_ref().map(|own| &own[..]),
                    );
                }
            });
        }
        Ok(())
    }
}

pub(super) fn request_stats(journal: Res<Journal>, mut swarms: Query<CountedSwarm, Awake>) {
    let (mut slabs, mut others) = (Vec::<DueSlab>::new(), Vec::new());
    for swarm in swarms.iter_mut().filter_map(CountedSwarmItem::into_due) {
        swarm.state.particles.gpu_mut().into_iter().for_each(GpuParticles::tally);
        let Some((slab, part)) = swarm.state.particles.gpu().and_then(GpuParticles::stats_in_slab)
        else {
            others.push(swarm);
            continue;
        };
        match slabs.iter_mut().find(|known| Arc::ptr_eq(&known.slab, slab)) {
            Some(known) => known.swarms.push((swarm, part)),
            None => slabs.push(DueSlab { slab: slab.clone(), swarms: vec![(swarm, part)] }),
        }
    }
    // When the staging ring is full, the swarms that have waited longest go first.
    others.sort_by_key(|swarm| std::cmp::Reverse(swarm.state.reads.longest_wait()));
    let reads = slabs.into_iter().map(|slab| slab.read(&journal));
    let reads = reads.chain(others.iter_mut().map(|swarm| swarm.read_alone(&journal)));
    reads.filter_map(Result::err).for_each(|error| journal.report(error));
}

fn frame_of(world: &World) -> u64 {
    world.resource::<Journal>().stamp().frame
}

/// `bytes` has the counters, the tallies if there are several instances, and the header of the octree if there is one.
fn receive(
    world: &mut World,
    frame: u64,
    asked: StatsRequest,
    bytes: Option<&[&[u8]]>,
) -> Option<()> {
    let delay = (frame - asked.frame) as u32;
    let mut swarm = world.get_entity_mut(asked.swarm).ok()?;
    let state = CurrentState::of(&mut swarm, asked.generation)?;
    let stream = state.reads.stream(ReadKind::Stats);
    stream.in_flight = stream.in_flight.saturating_sub(1);
    let bytes = bytes?;
    let counters: Counters = bytemuck::pod_read_unaligned(bytes[0]);
    let octree =
        bytes.get(2).map(|bytes| decode_one::<TreeHeader>(bytes)).map(|tree| OctreeStats {
            nodes: tree.node_count,
            depth: tree.depth,
            missing_levels: tree.full_depth - tree.depth,
            approximated: tree.approximated,
        });
    let stats = SwarmStats {
        delay,
        alive: counters.alive,
        spawned: counters.spawned(),
        died: counters.spawned() - u64::from(counters.alive),
        dropped: asked.known.dropped + (counters.requested() - counters.spawned()),
        diverged: counters.diverged(),
        crowded: counters.crowded(),
        cut_short: counters.cut_short(),
        bounds: counters.tally().bounds(),
        octree,
        ..asked.known
    };
    state.particles.tighten_bound(asked.requested, &counters);
    if asked.numbering == state.instances.numbering {
        let tallies = bytes[1].chunks_exact(size_of::<Tally>()).map(bytemuck::pod_read_unaligned);
        let lone = bytes[1].is_empty().then(|| counters.tally());
        state.instances.measure(asked.version, asked.time, tallies.chain(lone));
    }
    if counters.alive == 0 {
        state.reads.seen_empty = asked.version;
    }
    warn_once(asked.swarm, &stats, &mut state.reads.given_advice);
    if counters.was_full != 0 && !std::mem::replace(&mut state.reads.was_full, true) {
        let cause = cause_of_drops(state, &stats);
        warn_of_drops(&mut swarm, &cause);
    }
    *swarm.get_mut::<SwarmStats>()? = stats;
    Some(())
}
