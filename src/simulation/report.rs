//! Asks for each swarm's results, and writes them into its components when they arrive.

use bevy::prelude::*;

use super::{
    error::{SwarmError, fault},
    pool::{Pool, types::Ledger},
    results::{OctreeStats, SwarmStats},
    runtime::{Live, Runtime},
    snapshot::{ParticleSnapshot, ReadOctree, ReadParticles, Snapshot},
    swarm::SwarmStatus,
};
use crate::{
    gpu::{
        command::Origin, context::Compute, error::ComputeError, layout::decode_one,
        memory::ByteRange,
    },
    octree::{
        nodes::{NodeBuffers, Tree},
        snapshot::OctreeSnapshot,
    },
    readback::ring::{Ring, Taints},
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
    warned: [bool; 4],
}

impl Streams {
    /// Whether the pool was seen empty in `version` or later.
    pub fn is_empty_since(&self, version: u64) -> bool {
        self.seen_empty >= version
    }
}

fn origins(sources: &[ByteRange]) -> Vec<Origin> {
    sources.iter().cloned().map(Origin::Bytes).collect()
}

/// Makes the requests of one swarm in one frame.
struct Asker<'a> {
    compute: &'a Compute,
    ring: &'a Ring,
    entity: Entity,
    step: u64,
    time: f64,
    live: &'a mut Live,
}

impl Asker<'_> {
    fn is_due(&mut self, kind: Kind, sources: &[ByteRange]) -> bool {
        let stream = &mut self.live.streams.of_kind[kind as usize];
        if stream.asked == Some(self.live.version) || stream.in_flight >= kind.most_in_flight() {
            return false;
        }
        stream.passed_over =
            if self.ring.has_room(&origins(sources)) { 0 } else { stream.passed_over + 1 };
        stream.passed_over == 0
    }

    /// `write` is called if the bytes arrive and the same pool is still there.
    fn ask(
        &mut self,
        kind: Kind,
        sources: Vec<ByteRange>,
        write: impl FnOnce(&mut EntityWorldMut, &[&[u8]]) + Send + 'static,
    ) {
        let stream = &mut self.live.streams.of_kind[kind as usize];
        stream.asked = Some(self.live.version);
        stream.in_flight += 1;
        let (entity, generation) = (self.entity, self.live.generation);
        self.ring.read(origins(&sources), Taints::Ignore, move |world, landed| {
            let Some(runtime) = world.get_mut::<Runtime>(entity) else {
                return;
            };
            let Some(live) =
                runtime.into_inner().live.as_mut().filter(|live| live.generation == generation)
            else {
                return;
            };
            live.streams.of_kind[kind as usize].in_flight -= 1;
            match landed {
                Ok(landed) => write(&mut world.entity_mut(entity), landed.bytes),
                Err(error) => world.resource::<Compute>().report(error),
            }
        });
    }

    fn ask_for<S: Snapshot>(&mut self, kind: Kind, sources: Vec<ByteRange>) {
        let (step, generation) = (self.step, self.live.generation);
        self.ask(kind, sources, move |swarm, bytes| match swarm.get_mut::<S>() {
            Some(mut snapshot) => snapshot.refill(step, generation, bytes),
            None => {
                let mut snapshot = S::empty();
                snapshot.refill(step, generation, bytes);
                swarm.insert(snapshot);
            }
        });
    }

    fn stats(&mut self, refused: u64) -> Result<(), ComputeError> {
        let sources = self.live.pool.stats_sources()?;
        if self.is_due(Kind::Stats, &sources) {
            let asked = Asked {
                version: self.live.version,
                requested: self.live.pool.requested(),
                time: self.time,
            };
            let capacity = self.live.loaded.effect.capacity;
            let known = SwarmStats {
                step: self.step,
                capacity,
                dropped: refused,
                memory: self.live.pool.memory(),
                ..default()
            };
            self.ask(Kind::Stats, sources, move |swarm, bytes| {
                write_stats(swarm, asked, known, bytes)
            });
        }
        Ok(())
    }

    /// Finds out which emitters still have particles, if anything waits for that.
    fn census(&mut self) -> Result<(), ComputeError> {
        if !std::mem::take(&mut self.live.rows.wants_census) {
            return Ok(());
        }
        let sources = self.live.pool.census_sources(self.live.rows.len())?;
        if self.is_due(Kind::Census, &sources) {
            self.live.pool.take_census()?;
            let version = self.live.version;
            self.ask(Kind::Census, sources, move |swarm, bytes| {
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
        let sources = self.live.pool.particle_sources()?;
        let is_due = self.is_due(Kind::Particles, &sources);
        if is_due {
            self.ask_for::<ParticleSnapshot>(Kind::Particles, sources);
        }
        Ok(is_due)
    }

    /// Returns whether a read was started.
    fn octree(&mut self, max_nodes: u32) -> Result<bool, SwarmError> {
        let tree = self.live.pool.tree().ok_or(SwarmError::NoOctree)?;
        let top = match self.live.streams.tree_top.take() {
            _ if max_nodes >= tree.nodes.capacity() => None,
            Some(top) if top.capacity() == max_nodes.max(1) => Some(top),
            _ => Some(NodeBuffers::new(self.compute, max_nodes)?),
        };
        let sources = Pool::tree_sources(tree, top.as_ref())?;
        let is_due = self.is_due(Kind::Octree, &sources);
        if is_due {
            if let (Some(tree), Some(top)) = (self.live.pool.tree(), &top) {
                tree.link(self.compute, top);
            }
            self.ask_for::<OctreeSnapshot>(Kind::Octree, sources);
        }
        self.live.streams.tree_top = top;
        Ok(is_due)
    }

    /// Makes the next read of this kind due, whether or not the pool changes.
    fn renew(&mut self, kind: Kind) {
        self.live.streams.of_kind[kind as usize].asked = None;
    }
}

type Requests<'a> = (Option<Ref<'a, ReadParticles>>, Option<Ref<'a, ReadOctree>>);

pub(super) fn request_results(
    mut commands: Commands,
    compute: Res<Compute>,
    mut swarms: Query<(Entity, &mut Runtime, &SwarmStatus, Requests)>,
) {
    let ring = compute.ring();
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
        let mut asker =
            Asker { compute: &compute, ring: &ring, entity, step: *steps, time: *time, live };
        if particles.as_ref().is_some_and(Ref::is_changed) {
            asker.renew(Kind::Particles);
        }
        if octree.as_ref().is_some_and(Ref::is_changed) {
            asker.renew(Kind::Octree);
        }
        asker
            .stats(inbox.refused)
            .and_then(|()| asker.census())
            .unwrap_or_else(|error| compute.report(error));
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
            None => asker.live.streams.tree_top = None,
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
    version: u64,
    requested: u64,
    time: f64,
}

/// Completes what the CPU knew with what the GPU counted.
fn write_stats(swarm: &mut EntityWorldMut, asked: Asked, known: SwarmStats, bytes: &[&[u8]]) {
    let ledger: Ledger = decode_one(bytes[0]);
    let octree = bytes.get(1).map(|bytes| decode_one::<Tree>(bytes)).map(|tree| OctreeStats {
        nodes: tree.node_count,
        depth: tree.depth,
        missing_levels: tree.full_depth - tree.depth,
        approximated: tree.approximated,
    });
    let stats = SwarmStats {
        alive: ledger.alive,
        spawned: ledger.spawned(),
        died: ledger.spawned() - u64::from(ledger.alive),
        dropped: known.dropped + (ledger.requested() - ledger.spawned()),
        diverged: ledger.diverged(),
        crowded: ledger.crowded(),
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

fn warn_once(entity: Entity, stats: &SwarmStats, warned: &mut [bool; 4]) {
    let tree = stats.octree.unwrap_or_default();
    let conditions = [
        (
            stats.crowded > 0,
            "particles are so crowded that some neighbours are missed; spread their births, or shorten the radius",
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
