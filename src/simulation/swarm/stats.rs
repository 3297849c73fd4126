//! The statistics that every swarm reports.

use bevy::{math::bounding::Aabb3d, prelude::*};

use crate::simulation::backend::memory::SwarmMemory;

/// A swarm's counts and bounds, as they were a frame or two ago.
///
/// The totals are counted with the particles, so they miss nothing however late they arrive, and
/// `spawned == alive + died` always holds. They start again from zero when the particles are
/// dropped: on a change of capacity, attributes or backend, or the loss of the device.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn watch(swarms: Query<&SwarmStats, Changed<SwarmStats>>) {
///     for stats in &swarms {
///         info!("{} alive after step {}", stats.alive, stats.step);
///     }
/// }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[component(clone_behavior = Ignore)]
#[reflect(Component, Default)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::results"]
pub struct SwarmStats {
    /// How many steps the swarm had taken. It never goes back.
    pub step: u64,
    /// The frames that these figures took to come back.
    pub delay: u32,
    /// The most particles that it can hold. In a shared swarm, that is the effect's capacity for each emitter and
    /// burst that has particles, up to the [`GrowthLimit`](crate::GrowthLimit).
    pub capacity: u32,
    /// The particles that were alive.
    pub alive: u32,
    /// The particles born so far.
    pub spawned: u64,
    /// The particles that have died so far.
    pub died: u64,
    /// The particles that were never born: their instance or the swarm was full, or their position, velocity or
    /// mass was not a finite number in range.
    pub dropped: u64,
    /// Those of the dead whose position or velocity passed ±1e18 or stopped being a number.
    pub diverged: u64,
    /// The searches for neighbours so far that met their bound on work, and so missed some: more than
    /// 1,024 particles were in a row of three cells as wide as the interaction's radius. It also counts the particles that
    /// tested more than 32,768 boxes and particles of other swarms in a step, or had more than 64 hits.
    pub crowded: u64,
    /// The times so far that a particle met the GPU's bound on work. One whose path in a substep comes near
    /// about 10,000 colliders stops short and loses half its speed. A pre-warmed one takes longer steps.
    pub cut_short: u64,
    /// The smallest box around the positions of the living, if there are any.
    pub bounds: Option<Aabb3d>,
    /// Its octree, if it builds one.
    pub octree: Option<OctreeStats>,
    /// The memory that it holds, on its backend.
    pub memory: SwarmMemory,
}

/// The size of a swarm's octree, and whether it met any of its bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::results"]
pub struct OctreeStats {
    /// How many nodes it has.
    pub nodes: u32,
    /// The level of its deepest leaves. The root is level 0, and the limit is 20.
    pub depth: u32,
    /// The deepest levels that were left out for lack of room, which leaves larger leaves.
    pub missing_levels: u32,
    /// The bodies whose gravity is coarser than theta asks, because it met the bound on work.
    pub approximated: u32,
}
