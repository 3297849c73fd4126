//! All that the plugin keeps for one swarm.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bevy::prelude::*;

use super::{
    burst::{Burst, Points},
    choice::SwarmBackend,
    error::SwarmError,
    loaded::Loaded,
    pace::{Pace, SwarmLoad},
    reach::Reach,
    report::Streams,
    results::SwarmStats,
    rows::Rows,
    snapshot::ParticleSnapshot,
    store::Store,
    swarm::{Swarm, SwarmStatus},
};
use crate::{backend::Backend, effect::Effect, octree::snapshot::OctreeSnapshot};

/// The most bursts that can wait for one step.
const MAX_WAITING_BURSTS: usize = 1 << 20;

#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct Runtime {
    /// The asset, seed and backend that `next` or `live` was made from.
    pub(super) source: Option<(AssetId<Effect>, u32, Backend)>,
    /// The version of its behaviour that they were made from.
    pub(super) hooks: Option<u64>,
    /// An effect whose kernels are compiling, and its pool if it cannot take over the live one.
    pub(super) next: Option<(Loaded, Option<Store>)>,
    pub live: Option<Live>,
    /// Why the latest effect was not taken in. The same fault is reported once.
    pub fault: Option<SwarmError>,
    /// What its [`SwarmStatus`] will be, once all that may make it wait have had their say.
    pub status: SwarmStatus,
    /// Whether it has said that an emitter came and went while it waited.
    pub(super) has_missed_emitter: bool,
    pub(super) inbox: Inbox,
    /// Answers are cancelled if this is gone when they arrive.
    pub(super) token: std::sync::Arc<()>,
    pub(super) steps: u64,
    /// The seconds that those steps add up to.
    pub(super) time: f64,
    /// The time scale in effect, which is 0 while it is paused or asleep.
    pub time_scale: f32,
    pub(super) is_scale_faulty: bool,
    pub(super) pace: Pace,
    pub(super) unnoticed_frames: u32,
    /// The calls of [`Swarm::clear`] that it has acted on.
    pub(super) clears: u32,
    /// The swarm of each sub-emitter.
    pub(super) children: Vec<Entity>,
    /// If it is one of those, the effects of its ancestors, the parent's last.
    pub(super) ancestors: Vec<AssetId<Effect>>,
    pub(super) parent_backend: Option<Backend>,
}

/// A pool, and the effect that it runs.
pub(crate) struct Live {
    pub loaded: Loaded,
    pub pool: Store,
    pub rows: Rows,
    pub reach: Reach,
    /// Unique among all pools, so that a late result or an old id never reaches a new one.
    pub(super) generation: u64,
    /// Counts the changes to the pool.
    pub(super) version: u64,
    /// The version in which particles last asked to be born.
    pub(super) last_birth: u64,
    pub(super) streams: Streams,
}

impl Live {
    pub(super) fn new(loaded: Loaded, pool: Store) -> Self {
        static GENERATION: AtomicU64 = AtomicU64::new(0);
        let generation = GENERATION.fetch_add(1, Relaxed);
        Self {
            loaded,
            pool,
            rows: default(),
            reach: default(),
            generation,
            version: 0,
            last_birth: 0,
            streams: default(),
        }
    }
}

/// What waits for the swarm's next step.
#[derive(Default)]
pub(super) struct Inbox {
    pub bursts: Vec<Burst>,
    pub points: Vec<Points>,
    /// The particles of bursts that found the inbox full or had a bad tint or size, ever.
    pub refused: u64,
}

impl Inbox {
    pub fn add_burst(&mut self, burst: &Burst) {
        let is_sound = burst
            .style()
            .tint
            .to_array()
            .into_iter()
            .chain([burst.style().size])
            .all(|value| (0.0..=1e9).contains(&value));
        if is_sound && self.bursts.len() < MAX_WAITING_BURSTS {
            self.bursts.push(burst.clone());
        } else {
            self.refused += u64::from(burst.count);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bursts.is_empty() && self.points.is_empty()
    }
}

pub(super) fn remove_with_swarm(
    removed: On<Remove, Swarm>,
    mut commands: Commands,
    runtimes: Query<&Runtime>,
) {
    let children = runtimes.get(removed.entity).into_iter().flat_map(|runtime| &runtime.children);
    children.for_each(|&child| commands.entity(child).try_despawn());
    commands.entity(removed.entity).try_remove::<(
        Runtime,
        SwarmStatus,
        SwarmStats,
        SwarmLoad,
        SwarmBackend,
        ParticleSnapshot,
        OctreeSnapshot,
    )>();
}
