//! What to copy back from a swarm's buffers for each kind of result.

use bevy::prelude::*;

use super::{GpuParticles, kernels::MARK_LIVE_INSTANCES};
use crate::{
    gpu::{buffer::GpuBuffer, error::ComputeError, kernel::compose::GROUP_SIZE, memory::ByteRange},
    octree::{
        build::OctreeBuilder,
        nodes::NodeBuffers,
        query::{GpuSearchTree, HighIds, IdLayout},
        snapshot::OctreeSnapshot,
    },
    simulation::{
        backend::memory::SwarmMemory,
        data::{
            attributes::Attribute,
            particle::{FULL_WORDS, SERIAL_WORD, particle_words},
        },
    },
};

impl GpuParticles {
    /// The counters, and the octree's header if there is an octree.
    pub fn stats_sources(&self) -> Result<Vec<ByteRange>, ComputeError> {
        const WHAT: &str = "reading statistics";
        let tree = self.tree.iter().map(|tree| tree.nodes.header.bytes(WHAT, 0..1));
        std::iter::once(self.counters.bytes(WHAT, 0..1)).chain(tree).collect()
    }

    /// The counters, the particles, their masses and the high words of their serial numbers.
    pub fn particle_sources(&self) -> Result<Vec<ByteRange>, ComputeError> {
        const WHAT: &str = "reading particles";
        let side = self.buffers.side();
        let len = self.bound();
        Ok(vec![
            self.counters.bytes(WHAT, 0..1)?,
            self.buffers
                .front()
                .bytes(WHAT, 0..particle_words(self.layout.is_half_precision) * len as usize)?,
            self.attributes.bytes(Attribute::Mass, side, len)?,
            self.attributes.bytes(Attribute::HighSerial, side, len)?,
        ])
    }

    /// A word for each emitter instance, which [`mark_live_instances`](Self::mark_live_instances) fills.
    pub fn live_instance_sources(&self, instances: usize) -> Result<Vec<ByteRange>, ComputeError> {
        if self.live_instances.len() < instances {
            self.compute.resize(&self.live_instances, instances.next_power_of_two())?;
        }
        Ok(vec![self.live_instances.bytes("reading live instances", 0..instances)?])
    }

    /// Marks the emitter instances that have a living particle.
    pub fn mark_live_instances(&self) -> Result<(), ComputeError> {
        self.compute.clear(&self.live_instances)?;
        self.dispatch_in_place(MARK_LIVE_INSTANCES, self.bound().div_ceil(GROUP_SIZE))
            .bind("live_instances", &self.live_instances)
            .run();
        Ok(())
    }

    pub fn tree(&self) -> Option<&OctreeBuilder> {
        self.tree.as_ref()
    }

    /// The swarm's octree, whose points are in the order of the particles.
    pub fn searchable(&self) -> Option<GpuSearchTree<'_>> {
        let high_ids = self
            .attributes
            .start(Attribute::HighSerial, self.buffers.side())
            .map(|first| HighIds { words: self.attributes.buffer.clone(), first });
        Some(GpuSearchTree {
            tree: self.tree.as_ref()?,
            ids: self.buffers.front().clone(),
            id_layout: IdLayout { first: SERIAL_WORD as u32, stride: FULL_WORDS as u32 },
            high_ids,
        })
    }

    /// The sources of an [`OctreeSnapshot`]: the whole tree, or what [`OctreeBuilder::link`] put in `top`.
    pub fn tree_sources(
        tree: &OctreeBuilder,
        top: Option<&NodeBuffers>,
    ) -> Result<Vec<ByteRange>, ComputeError> {
        OctreeSnapshot::sources(&tree.key_space, top.unwrap_or(&tree.nodes), tree.bound(), None)
    }

    pub fn memory(&self) -> SwarmMemory {
        SwarmMemory {
            particle_bytes: self.buffers.size_in_bytes()
                + self.counters.size_in_bytes()
                + self.tables.buffer.size_in_bytes()
                + self.live_instances.size_in_bytes(),
            tree_bytes: self.tree.as_ref().map_or(0, OctreeBuilder::size_in_bytes),
            attribute_bytes: self.attributes.buffer.size_in_bytes()
                + self.spawn_events.iter().map(GpuBuffer::size_in_bytes).sum::<u64>(),
        }
    }
}
