//! What to copy back from a pool for each kind of result.

use bevy::prelude::*;

use super::{Pool, attributes::Attribute, kernels::TAKE_CENSUS, stored::particle_words};
use crate::{
    gpu::{buffer::GpuBuffer, error::ComputeError, kernel::compose::GROUP_SIZE, memory::ByteRange},
    octree::{
        build::OctreeBuilder,
        nodes::NodeBuffers,
        query::{GpuSearchTree, HighIds, IdLayout},
        snapshot::OctreeSnapshot,
    },
    simulation::results::SwarmMemory,
};

impl Pool {
    /// The ledger, and the tree's header if there is a tree.
    pub fn stats_sources(&self) -> Result<Vec<ByteRange>, ComputeError> {
        const WHAT: &str = "reading statistics";
        let tree = self.tree.iter().map(|tree| tree.nodes.header.bytes(WHAT, 0..1));
        std::iter::once(self.ledger.bytes(WHAT, 0..1)).chain(tree).collect()
    }

    /// The ledger, the particles, their masses and the high words of their serial numbers.
    pub fn particle_sources(&self) -> Result<Vec<ByteRange>, ComputeError> {
        const WHAT: &str = "reading particles";
        let (side, len) = (self.particles.side(), self.bound());
        Ok(vec![
            self.ledger.bytes(WHAT, 0..1)?,
            self.particles
                .front()
                .bytes(WHAT, 0..particle_words(self.layout.is_compact) * len as usize)?,
            self.attributes.bytes(Attribute::Mass, side, len)?,
            self.attributes.bytes(Attribute::HighSerial, side, len)?,
        ])
    }

    /// A word for each of so many rows, which [`take_census`](Self::take_census) fills.
    pub fn census_sources(&self, rows: usize) -> Result<Vec<ByteRange>, ComputeError> {
        if self.census.len() < rows {
            self.compute.resize(&self.census, rows.next_power_of_two())?;
        }
        Ok(vec![self.census.bytes("a census", 0..rows)?])
    }

    /// Marks the rows that have a living particle.
    pub fn take_census(&self) -> Result<(), ComputeError> {
        self.compute.clear(&self.census)?;
        self.inspect(TAKE_CENSUS, self.bound().div_ceil(GROUP_SIZE))
            .bind("seen", &self.census)
            .run();
        Ok(())
    }

    pub fn tree(&self) -> Option<&OctreeBuilder> {
        self.tree.as_ref()
    }

    /// Its tree, whose points are in the order of the particles.
    pub fn searchable(&self) -> Option<GpuSearchTree<'_>> {
        let high_ids = self
            .attributes
            .start(Attribute::HighSerial, self.particles.side())
            .map(|first| HighIds { words: self.attributes.buffer.clone(), first });
        // The serial number is the last of a particle's eight words.
        Some(GpuSearchTree {
            tree: self.tree.as_ref()?,
            ids: self.particles.front().clone(),
            id_layout: IdLayout { first: 7, stride: 8 },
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
            particle_bytes: self.particles.size_in_bytes()
                + self.ledger.size_in_bytes()
                + self.tables.buffer.size_in_bytes()
                + self.census.size_in_bytes(),
            tree_bytes: self.tree.as_ref().map_or(0, OctreeBuilder::size_in_bytes),
            attribute_bytes: self.attributes.buffer.size_in_bytes()
                + self.outboxes.iter().map(GpuBuffer::size_in_bytes).sum::<u64>(),
        }
    }
}
