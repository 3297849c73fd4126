//! A saved swarm as a value, and its bytes.
//!
//! The bytes are `MOTESAVE`, the version of the format and a CRC-32 of the rest in four bytes each with the lowest first, and then the
//! [`Contents`] as postcard writes them.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use crate::simulation::{
    backend::saved::SavedParticles, fault::RestoreError, scene::saved::SavedPart,
};

const MAGIC: &[u8; 8] = b"MOTESAVE";
const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Contents {
    /// The token of the world that its entities are those of.
    pub world: u128,
    pub checkpoint: Checkpoint,
    pub parts: Vec<SavedPart>,
    /// Those of each swarm of the checkpoint.
    pub particles: Vec<SavedParticles>,
}

/// The whole state of a swarm, with its layers, its sub-emitters and its emitters. [`SaveSwarm`](crate::SaveSwarm) asks for one.
///
/// Store [its bytes](Self::to_bytes), or make it a field of your own save with serde, which stores the same bytes. They carry a
/// version, and every later release reads them. Clones share their memory.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Vec<u8>", into = "Vec<u8>")]
pub struct SwarmSave(Arc<Contents>);

impl SwarmSave {
    pub(super) fn new(contents: Contents) -> Self {
        Self(contents.into())
    }

    pub(super) fn contents(&self) -> &Contents {
        &self.0
    }

    /// How many steps the swarm had taken.
    pub fn step(&self) -> u64 {
        self.0.checkpoint.swarms.first().map_or(0, |swarm| swarm.steps)
    }

    /// The living particles of the swarm and of all its children.
    pub fn particles(&self) -> u64 {
        self.0.particles.iter().map(|own| u64::from(own.counters.tally.alive)).sum()
    }

    /// About 36 bytes for each particle, and up to 5 more for each number of its attributes and its trail.
    pub fn to_bytes(&self) -> Vec<u8> {
        let body =
            postcard::to_allocvec(&*self.0).expect("a vector has room, and all lengths are known");
        [&MAGIC[..], &VERSION.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) has written.
    ///
    /// # Errors
    /// If the bytes are no save, are damaged, or come from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, RestoreError> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(RestoreError::NotASave)?;
        let (version, rest) = rest.split_first_chunk().ok_or(RestoreError::Damaged)?;
        let (checksum, body) = rest.split_first_chunk().ok_or(RestoreError::Damaged)?;
        match u32::from_le_bytes(*version) {
            VERSION if u32::from_le_bytes(*checksum) == crc32fast::hash(body) => {
                postcard::from_bytes::<Contents>(body)
                    .map(Self::new)
                    .map_err(|_| RestoreError::Damaged)
            }
            0 | VERSION => Err(RestoreError::Damaged),
            later => Err(RestoreError::Version(later)),
        }
    }
}

impl From<SwarmSave> for Vec<u8> {
    fn from(save: SwarmSave) -> Self {
        save.to_bytes()
    }
}

impl TryFrom<Vec<u8>> for SwarmSave {
    type Error = RestoreError;

    fn try_from(bytes: Vec<u8>) -> Result<Self, RestoreError> {
        Self::from_bytes(&bytes)
    }
}

impl fmt::Debug for SwarmSave {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SwarmSave")
            .field("step", &self.step())
            .field("particles", &self.particles())
            .finish_non_exhaustive()
    }
}
