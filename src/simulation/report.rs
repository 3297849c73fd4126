//! Asks for each swarm's results, and writes them into its components when they arrive.

use bevy::prelude::*;

use super::{
    error::{SwarmError, fault},
    pool::{Pool, types::Ledger},
    results::{OctreeStats, SwarmStats},
    rows::Rows,
    runtime::{Live, Runtime},
    snapshot::{ParticleSnapshot, ReadOctree, ReadParticles, Snapshot, Taken},
    store::Store,
    swarm::SwarmStatus,
};
use crate::{
    gpu::{error::ComputeError, journal::Journal, layout::decode_one},
    octree::{
        nodes::{NodeBuffers, TreeHeader},
        snapshot::OctreeSnapshot,
    },
    readback::request::ReadRequest,
};

#[derive(Clone, Copy)]
enum Kind {
    Stats,
    Census,
    Particles,
    Octree,
}

impl Kind {
    /// Past this many reads in flight, frames go unread until the GPU catches up.
    fn most_in_flight(self) -> u32 {
        match self {
            Self::Stats | Self::Census => 16,
            Self::Particles | Self::Octree => 4,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Stream {
    /// The version of the pool that was last asked for.
    asked: Option<u64>,
    in_flight: u32,
    /// How often it has found the ring full since its last read.
    passed_over: u32,
}

/// The state of one pool's reads.
#[derive(Default)]
pub(super) struct Streams {
    of_kind: [Stream; 4],
    /// Where the top of the tree is built for [`ReadOctree::at_most`].
    tree_top: Option<NodeBuffers>,
    /// The latest version that was seen with no particle alive.
    seen_empty: u64,
    warned: [bool; 5],
}

impl Streams {
    /// Whether the pool was seen empty in `version` or later.
    pub fn is_empty_since(&self, version: u64) -> bool {
        self.seen_empty >= version
    }
}

/// Makes the requests of one swarm in one frame.
struct Asker<'a> {
    journal: &'a Journal,
    entity: Entity,
    step: u64,
    time: f64,
    version: u64,
    generation: u64,
    pool: &'a Store,
    streams: &'a mut Streams,
}

impl Asker<'_> {
    fn is_due(&mut self, kind: Kind, read: &ReadRequest) -> bool {
        let stream = &mut self.streams.of_kind[kind as usize];
        if stream.asked == Some(self.version) || stream.in_flight >= kind.most_in_flight() {
            return false;
        }
        stream.passed_over = if read.has_room() { 0 } else { stream.passed_over + 1 };
        stream.passed_over == 0
    }

    /// `write` is called if the bytes arrive and the same pool is still there.
    fn ask(
        &mut self,
        kind: Kind,
        read: ReadRequest,
        write: impl FnOnce(&mut EntityWorldMut, &[&[u8]]) + Send + 'static,
    ) {
        let stream = &mut self.streams.of_kind[kind as usize];
        stream.asked = Some(self.version);
        stream.in_flight += 1;
        let (entity, generation) = (self.entity, self.generation);
        read.send(self.journal, move |world, bytes| {
            let live = world
                .get_mut::<Runtime>(entity)
                .and_then(|runtime| runtime.into_inner().live.as_mut());
            if let Some(live) = live.filter(|live| live.generation == generation) {
                live.streams.of_kind[kind as usize].in_flight -= 1;
                if let Some(bytes) = bytes {
                    write(&mut world.entity_mut(entity), bytes);
                }
            }
        });
    }

    fn ask_for<S: Snapshot>(&mut self, kind: Kind, read: ReadRequest) {
        let taken = Taken {
            step: self.step,
            generation: self.generation,
            is_compact: self.pool.layout().is_compact,
        };
        self.ask(kind, read, move |swarm, bytes| match swarm.get_mut::<S>() {
            Some(mut snapshot) => snapshot.refill(taken, bytes),
            None => {
                let mut snapshot = S::empty();
                snapshot.refill(taken, bytes);
                swarm.insert(snapshot);
            }
        });
    }

    fn stats(&mut self, refused: u64) -> Result<(), ComputeError> {
        let read = self.pool.stats()?;
        if self.is_due(Kind::Stats, &read) {
            let asked = Asked {
                frame: self.journal.stamp().frame,
                version: self.version,
                requested: self.pool.requested(),
                time: self.time,
            };
            let (capacity, memory) = (self.pool.layout().capacity, self.pool.memory());
            let known =
                SwarmStats { step: self.step, capacity, dropped: refused, memory, ..default() };
            self.ask(Kind::Stats, read, move |swarm, bytes| {
                write_stats(swarm, asked, known, bytes)
            });
        }
        Ok(())
    }

    /// Finds out which emitters still have particles, if anything waits for that.
    fn census(&mut self, rows: &mut Rows) -> Result<(), ComputeError> {
        if !std::mem::take(&mut rows.wants_census) {
            return Ok(());
        }
        let (read, version) = (self.pool.census(rows.len())?, self.version);
        if self.is_due(Kind::Census, &read) {
            self.pool.gpu().map_or(Ok(()), Pool::take_census)?;
            self.ask(Kind::Census, read, move |swarm, bytes| {
                if let Some(live) = swarm
                    .get_mut::<Runtime>()
                    .and_then(|runtime| runtime.into_inner().live.as_mut())
                {
                    live.rows.learn(version, &bytemuck::pod_collect_to_vec(bytes[0]));
                }
            });
        }
        Ok(())
    }

    /// Returns whether a read was started.
    fn particles(&mut self) -> Result<bool, ComputeError> {
        let read = self.pool.particles()?;
        let is_due = self.is_due(Kind::Particles, &read);
        if is_due {
            self.ask_for::<ParticleSnapshot>(Kind::Particles, read);
        }
        Ok(is_due)
    }

    /// Returns whether a read was started.
    fn octree(&mut self, max_nodes: u32) -> Result<bool, SwarmError> {
        let read = match self.pool {
            Store::Cpu(pool) => {
                let tree = pool.tree().ok_or(SwarmError::NoOctree)?;
                ReadRequest::from_cpu(move || tree.snapshot(max_nodes))
            }
            Store::Gpu(pool) => {
                let tree = pool.tree().ok_or(SwarmError::NoOctree)?;
                self.streams.tree_top = match self.streams.tree_top.take() {
                    _ if max_nodes >= tree.nodes.capacity() => None,
                    Some(top) if top.capacity() == max_nodes.max(1) => Some(top),
                    _ => Some(NodeBuffers::new(&pool.compute, max_nodes)?),
                };
                ReadRequest::Gpu(
                    &pool.compute,
                    Pool::tree_sources(tree, self.streams.tree_top.as_ref())?,
                )
            }
        };
        let is_due = self.is_due(Kind::Octree, &read);
        if is_due {
            if let Some((pool, top)) = self.pool.gpu().zip(self.streams.tree_top.as_ref()) {
                pool.tree().inspect(|tree| tree.link(&pool.compute, top));
            }
            self.ask_for::<OctreeSnapshot>(Kind::Octree, read);
        }
        Ok(is_due)
    }

    /// Makes the next read of this kind due, whether or not the pool changes.
    fn renew(&mut self, kind: Kind) {
        self.streams.of_kind[kind as usize].asked = None;
    }
}

type Requests<'a> = (Option<Ref<'a, ReadParticles>>, Option<Ref<'a, ReadOctree>>);

pub(super) fn request_results(
    mut commands: Commands,
    journal: Res<Journal>,
    mut swarms: Query<(Entity, &mut Runtime, &SwarmStatus, Requests)>,
) {
    // When the ring is full, those that have waited longest go first.
    let mut swarms: Vec<_> = swarms.iter_mut().collect();
    swarms.sort_by_key(|(_, runtime, ..)| {
        let streams = runtime.live.iter().flat_map(|live| live.streams.of_kind);
        std::cmp::Reverse(streams.map(|stream| stream.passed_over).max())
    });
    for (entity, runtime, status, (particles, octree)) in swarms {
        let Runtime { live: Some(live), steps, time, inbox, .. } = runtime.into_inner() else {
            continue;
        };
        let &mut Live { ref pool, ref mut rows, ref mut streams, version, generation, .. } = live;
        let mut asker = Asker {
            journal: &journal,
            entity,
            step: *steps,
            time: *time,
            version,
            generation,
            pool,
            streams,
        };
        if particles.as_ref().is_some_and(Ref::is_changed) {
            asker.renew(Kind::Particles);
        }
        if octree.as_ref().is_some_and(Ref::is_changed) {
            asker.renew(Kind::Octree);
        }
        asker
            .stats(inbox.refused)
            .and_then(|()| asker.census(rows))
            .unwrap_or_else(|error| journal.report(error));
        // A snapshot waits for the points that were sent before it.
        if *status != SwarmStatus::Running || !inbox.points.is_empty() {
            continue;
        }
        if let Some(request) = particles {
            let outcome = asker.particles().map_err(SwarmError::from);
            conclude::<ReadParticles>(&mut commands, entity, request.once, outcome);
        }
        match octree {
            Some(request) => conclude::<ReadOctree>(
                &mut commands,
                entity,
                request.once,
                asker.octree(request.max_nodes),
            ),
            None => asker.streams.tree_top = None,
        }
    }
}

/// Removes a request that is fulfilled or never will be.
fn conclude<R: Component>(
    commands: &mut Commands,
    entity: Entity,
    once: bool,
    started: Result<bool, SwarmError>,
) {
    if started.as_ref().map_or(true, |started| once && *started) {
        commands.entity(entity).try_remove::<R>();
    }
    if let Err(error) = started {
        commands.queue(fault(entity, error));
    }
}

/// The state of a pool when its statistics were asked for.
#[derive(Clone, Copy)]
struct Asked {
    frame: u64,
    version: u64,
    requested: u64,
    time: f64,
}

/// Completes what the CPU knew with what the pool counted.
fn write_stats(swarm: &mut EntityWorldMut, asked: Asked, known: SwarmStats, bytes: &[&[u8]]) {
    let ledger: Ledger = decode_one(bytes[0]);
    let octree =
        bytes.get(1).map(|bytes| decode_one::<TreeHeader>(bytes)).map(|tree| OctreeStats {
            nodes: tree.node_count,
            depth: tree.depth,
            missing_levels: tree.full_depth - tree.depth,
            approximated: tree.approximated,
        });
    let stats = SwarmStats {
        delay: (swarm.resource::<Journal>().stamp().frame - asked.frame) as u32,
        alive: ledger.alive,
        spawned: ledger.spawned(),
        died: ledger.spawned() - u64::from(ledger.alive),
        dropped: known.dropped + (ledger.requested() - ledger.spawned()),
        diverged: ledger.diverged(),
        crowded: ledger.crowded(),
        cut_short: ledger.cut_short(),
        bounds: ledger.bounds(),
        octree,
        ..known
    };
    let entity = swarm.id();
    if let Some(live) =
        swarm.get_mut::<Runtime>().and_then(|runtime| runtime.into_inner().live.as_mut())
    {
        live.pool.learn(asked.requested, &ledger);
        live.reach.learn(asked.version, asked.time, stats.bounds, ledger.top_speed());
        if ledger.alive == 0 {
            live.streams.seen_empty = asked.version;
        }
        warn_once(entity, &stats, &mut live.streams.warned);
    }
    if let Some(mut old) = swarm.get_mut::<SwarmStats>() {
        *old = stats;
    }
}

fn warn_once(entity: Entity, stats: &SwarmStats, warned: &mut [bool; 5]) {
    let tree = stats.octree.unwrap_or_default();
    let conditions = [
        (
            stats.crowded > 0,
            "particles are so crowded that some neighbours are missed; spread their births, or shorten the radius",
        ),
        (
            stats.cut_short > 0,
            "particles met so many colliders and force fields in one step that they stopped short; use fewer where they overlap, or more `Substeps`",
        ),
        (
            stats.diverged > 0,
            "particles flew past ±1e18 or stopped being numbers, and were removed; check its behaviour, or use more softening or shorter steps",
        ),
        (
            tree.missing_levels > 0,
            "its octree has more nodes than fit, so its leaves are larger; raise the capacity",
        ),
        (
            tree.approximated > 0,
            "gravity met its bound on work and is coarser than asked; spread the bodies, soften it, or raise theta",
        ),
    ];
    for ((holds, advice), warned) in conditions.into_iter().zip(warned) {
        if holds && !std::mem::replace(warned, true) {
            warn!("swarm {entity}: {advice}");
        }
    }
}
