//! Optional words for each particle, kept beside the particles and moved with them.

use super::types::{NO_PLANE, Planes};
use crate::gpu::{buffer::GpuBuffer, context::Compute, error::ComputeError, memory::ByteRange};

/// What a plane holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attribute {
    Mass,
    /// The high word of the serial number. It is added when the low word first wraps, and its
    /// zeros are then right for every particle alive.
    HighSerial,
}

/// The planes of one swarm, all in one buffer so that they take one binding.
pub(super) struct Attributes {
    capacity: u32,
    planes: Vec<Attribute>,
    pub buffer: GpuBuffer<u32>,
}

impl Attributes {
    pub fn new(compute: &Compute, capacity: u32) -> Result<Self, ComputeError> {
        Ok(Self {
            capacity,
            planes: Vec::new(),
            buffer: compute.labelled("particle attributes", 0)?,
        })
    }

    /// Adds a plane of zeros, unless it is there already.
    pub fn require(&mut self, compute: &Compute, attribute: Attribute) -> Result<(), ComputeError> {
        if !self.planes.contains(&attribute) {
            let grown = compute
                .labelled("particle attributes", self.buffer.len() + 2 * self.capacity as usize)?;
            compute.copy(&self.buffer, &grown)?;
            self.buffer = grown;
            self.planes.push(attribute);
        }
        Ok(())
    }

    fn plane(&self, attribute: Attribute) -> Option<u32> {
        self.planes.iter().position(|&known| known == attribute).map(|plane| plane as u32)
    }

    pub fn planes(&self, side: u32) -> Planes {
        Planes {
            capacity: self.capacity,
            count: self.planes.len() as u32,
            side,
            mass: self.plane(Attribute::Mass).unwrap_or(NO_PLANE),
            high_serial: self.plane(Attribute::HighSerial).unwrap_or(NO_PLANE),
        }
    }

    /// The index of the first word of one side of a plane.
    pub fn start(&self, attribute: Attribute, side: u32) -> Option<u32> {
        self.plane(attribute).map(|plane| (2 * plane + side) * self.capacity)
    }

    /// The first `len` words of one side of a plane, or none if there is no such plane.
    pub fn bytes(
        &self,
        attribute: Attribute,
        side: u32,
        len: u32,
    ) -> Result<ByteRange, ComputeError> {
        let range = self
            .start(attribute, side)
            .map_or(0..0, |start| start as usize..(start + len) as usize);
        self.buffer.bytes("reading attributes", range)
    }

    pub fn size_in_bytes(&self) -> u64 {
        4 * self.buffer.len() as u64
    }
}
