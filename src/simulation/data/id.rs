//! How the game refers to one particle.

use bevy::prelude::*;
use encase::ShaderType;

use super::packing::{join_u64, split_u64};

/// Names one particle for all of its life, and never another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect)]
#[reflect(opaque, Clone, Debug, PartialEq, Hash)]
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

/// One particle to kill, push or find, as `by_id.wgsl` takes it. A list of them is sorted by serial number.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct ParticleRef {
    /// The position at which `locate` found the particle.
    pub position: Vec3,
    /// `locate` sets it to 1 if the particle is alive.
    pub is_found: u32,
    /// What a command adds to the particle's velocity, or the velocity that `locate` found.
    pub velocity: Vec3,
    /// If not 0, the command kills the particle.
    pub kills: u32,
    serial: UVec2,
}

impl ParticleRef {
    pub fn new(serial: u64) -> Self {
        Self { serial: split_u64(serial), ..default() }
    }

    pub fn serial(&self) -> u64 {
        join_u64(self.serial)
    }
}
