//! How much memory a swarm holds.

use bevy::prelude::*;

/// The memory of one swarm. Staging is shared, and counted in [`GpuMemory`](crate::GpuMemory).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::results"]
pub struct SwarmMemory {
    /// Both particle buffers and their bookkeeping.
    pub particle_bytes: u64,
    /// The octree, and what it is built in.
    pub tree_bytes: u64,
    /// Optional attributes, such as masses, trails and accelerations.
    pub attribute_bytes: u64,
}

impl SwarmMemory {
    /// All of it.
    pub fn total_bytes(&self) -> u64 {
        self.particle_bytes + self.tree_bytes + self.attribute_bytes
    }
}
