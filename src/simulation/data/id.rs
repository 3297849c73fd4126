//! How the game refers to one particle.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::packing::{join_u64, split_u64};
use crate::gpu::record::Record;

/// Names one particle for all of its life, and never another. It can be saved with its swarm, and names the same particle
/// after a [`Restore`](crate::Restore).
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect, Serialize, Deserialize,
)]
#[reflect(opaque, Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[type_path = "bevy_motes::simulation::snapshot"]
pub struct ParticleId {
    generation: u64,
    serial: u64,
}

impl ParticleId {
    pub(crate) fn new(generation: u64, serial: u64) -> Self {
        Self { generation, serial }
    }

    pub(crate) fn generation(self) -> u64 {
        self.generation
    }

    /// How many particles asked to be born in its swarm before it, dropped ones included.
    ///
    /// For the first [`SpawnPoints`](crate::SpawnPoints) of a swarm, it is the point's index.
    pub fn serial(&self) -> u64 {
        self.serial
    }
}

/// Words for a kernel of `by_id.wgsl`. They begin with rows of one length, which are sorted by the serial numbers that they
/// start with.
pub(crate) struct RowList {
    pub words: Vec<u32>,
    pub rows: u32,
    pub stride: u32,
    /// How many [`VolumeRecord`](super::edit::VolumeRecord)s follow the rows.
    pub volumes: u32,
}

impl RowList {
    pub fn of<R: Record>(rows: &[R]) -> Self {
        Self {
            words: bytemuck::cast_slice(rows).to_vec(),
            rows: rows.len() as u32,
            stride: R::WORDS as u32,
            volumes: 0,
        }
    }

    /// A [`Sighting`] to fill in for each of some sorted serial numbers, with room for this many channels after it.
    pub fn of_sightings(serials: impl ExactSizeIterator<Item = u64>, channels: u32) -> Self {
        let (rows, stride) = (serials.len(), Sighting::WORDS + channels as usize);
        let mut words = vec![0; rows * stride];
        for (row, serial) in words.chunks_mut(stride).zip(serials) {
            row[..2].copy_from_slice(&split_u64(serial).to_array());
        }
        Self { words, rows: rows as u32, stride: stride as u32, volumes: 0 }
    }

    /// The serial number of each row.
    pub fn serials(&self) -> Vec<u64> {
        let rows = self.words.chunks(self.stride as usize).take(self.rows as usize);
        rows.map(|row| join_u64(UVec2::from_slice(row))).collect()
    }
}

/// What `locate` finds of one particle. The channels of its behaviour's attributes follow.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct Sighting {
    pub serial: UVec2,
    /// It is 1 if the particle is alive.
    pub is_found: u32,
    pub instance: u32,
    pub position: Vec3,
    pub tag: u32,
    pub velocity: Vec3,
    #[reflect(ignore)]
    pub padding: u32,
}

/// One particle to kill or push.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct ParticleRef {
    serial: UVec2,
    /// If not 0, the command kills the particle.
    pub kills: u32,
    #[reflect(ignore)]
    #[serde(skip)]
    padding: u32,
    /// What it adds to the particle's velocity.
    pub velocity: Vec3,
    #[reflect(ignore)]
    #[serde(skip)]
    more_padding: u32,
}

impl ParticleRef {
    pub fn new(serial: u64) -> Self {
        Self { serial: split_u64(serial), ..default() }
    }

    pub fn serial(&self) -> u64 {
        join_u64(self.serial)
    }
}
