//! Makes a swarm's [`SwarmStats`] from the counters that have come back.

use bevy::{platform::collections::HashSet, prelude::*};

use crate::{
    gpu::{journal::Journal, layout::decode_one},
    octree::nodes::TreeHeader,
    simulation::{
        data::counters::Counters,
        swarm::{
            state::CurrentState,
            stats::{OctreeStats, SwarmStats},
        },
    },
};

/// What the CPU knew of a swarm when its counters were asked for.
pub(super) struct StatsRequest {
    pub frame: u64,
    pub generation: u64,
    pub version: u64,
    /// The bound on all births so far.
    pub requested: u64,
    /// The swarm's time.
    pub time: f64,
    /// The statistics that need no counters.
    pub known: SwarmStats,
}

/// `bytes` has the counters, and then the header of the octree if there is one.
pub(super) fn write_stats(swarm: &mut EntityWorldMut, asked: StatsRequest, bytes: &[&[u8]]) {
    let known = asked.known;
    let counters: Counters = decode_one(bytes[0]);
    let octree =
        bytes.get(1).map(|bytes| decode_one::<TreeHeader>(bytes)).map(|tree| OctreeStats {
            nodes: tree.node_count,
            depth: tree.depth,
            missing_levels: tree.full_depth - tree.depth,
            approximated: tree.approximated,
        });
    let stats = SwarmStats {
        delay: (swarm.resource::<Journal>().stamp().frame - asked.frame) as u32,
        alive: counters.alive,
        spawned: counters.spawned(),
        died: counters.spawned() - u64::from(counters.alive),
        dropped: known.dropped + (counters.requested() - counters.spawned()),
        diverged: counters.diverged(),
        crowded: counters.crowded(),
        cut_short: counters.cut_short(),
        bounds: counters.bounds(),
        octree,
        ..known
    };
    let entity = swarm.id();
    if let Some(state) = CurrentState::of(swarm, asked.generation) {
        state.particles.tighten_bound(asked.requested, &counters);
        state.bounds.measure(asked.version, asked.time, stats.bounds, counters.top_speed());
        if counters.alive == 0 {
            state.reads.seen_empty = asked.version;
        }
        warn_once(entity, &stats, &mut state.reads.given_advice);
    }
    if let Some(mut old) = swarm.get_mut::<SwarmStats>() {
        *old = stats;
    }
}

fn warn_once(entity: Entity, stats: &SwarmStats, given: &mut HashSet<&'static str>) {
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
    for (holds, advice) in conditions {
        if holds && given.insert(advice) {
            warn!("swarm {entity}: {advice}");
        }
    }
}
