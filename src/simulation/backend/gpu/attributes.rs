//! Optional words for each particle, kept beside the particles and moved with them.

use bevy::prelude::*;

use super::whole_texels;
use crate::{
    gpu::{buffer::GpuBuffer, context::Compute, error::ComputeError, memory::ByteRange},
    simulation::{
        backend::{attribute_layout::AttributeLayout, layout::ParticleLayout},
        data::{
            NONE,
            attributes::{Attribute, Channels},
        },
    },
};

/// The trails, accelerations, neighbour forces and attribute channels of one swarm, all in one buffer so that
/// they take one binding.
pub(crate) struct AttributeBuffer {
    layout: ParticleLayout,
    attribute_layout: AttributeLayout,
    pub buffer: GpuBuffer<u32>,
}

/// The word at which each region of the buffer starts. The queue of free trails and the trails come first.
struct Regions {
    accelerations: usize,
    neighbour_forces: usize,
    channels: usize,
}

impl Regions {
    fn of(layout: ParticleLayout) -> Self {
        // The words for each slot. Trails take two in the queue, and three for each point.
        let trail = if layout.trail_points > 0 { 2 + 3 * layout.trail_points as usize } else { 0 };
        let acceleration = 3 * usize::from(layout.has_gravity);
        let neighbour_force = 4 * usize::from(layout.has_neighbour_forces);
        let for_all_slots = |words: usize| words.saturating_mul(layout.capacity as usize);
        Self {
            accelerations: for_all_slots(trail),
            neighbour_forces: for_all_slots(trail + acceleration),
            channels: for_all_slots(trail + acceleration + neighbour_force),
        }
    }
}

impl AttributeBuffer {
    pub(super) fn new(compute: &Compute, layout: ParticleLayout) -> Result<Self, ComputeError> {
        let buffer =
            compute.labelled("particle attributes", whole_texels(Regions::of(layout).channels))?;
        Ok(Self { layout, attribute_layout: default(), buffer })
    }

    /// The first word of the channels.
    fn first_word(&self) -> usize {
        Regions::of(self.layout).channels
    }

    /// The first word of gravity's accelerations at the end of the last step, in the particles' order.
    pub(super) fn accelerations(&self) -> Option<u32> {
        self.layout.has_gravity.then(|| Regions::of(self.layout).accelerations as u32)
    }

    /// Grows the buffer by the channels of an attribute, filled with zeros, unless it has them already.
    pub(super) fn require(
        &mut self,
        compute: &Compute,
        attribute: Attribute,
    ) -> Result<(), ComputeError> {
        let Some(attribute_layout) = self.attribute_layout.with(attribute, self.layout) else {
            return Ok(());
        };
        let words = (self.first_word() as u64
            + 2 * u64::from(attribute_layout.count) * u64::from(self.layout.capacity))
        .min(usize::MAX as u64) as usize;
        ComputeError::check_limit(
            || "the buffer of particle attributes and trails".into(),
            "max_buffer_size",
            4 * words as u64,
            4 * u64::from(u32::MAX),
        )?;
        let grown = compute.labelled("particle attributes and trails", whole_texels(words))?;
        compute.copy(&self.buffer, &grown)?;
        self.buffer = grown;
        self.attribute_layout = attribute_layout;
        Ok(())
    }

    /// Where everything is, for a kernel that works on one `side` of the ping-pong pair.
    pub(super) fn channels(&self, side: u32) -> Channels {
        let ParticleLayout { capacity, trail_points, has_neighbour_forces, .. } = self.layout;
        let [first_word, first_other_word] =
            [side, side ^ 1].map(|side| self.first_word() as u32 + side * capacity);
        Channels {
            first_word,
            first_other_word,
            channel_stride: 2 * capacity,
            slot_stride: 1,
            // The queue of free trails is twice as long as the capacity.
            first_trail: 2 * capacity,
            trail_stride: 3 * trail_points,
            accelerations: self.accelerations().unwrap_or(NONE),
            neighbour_forces: if has_neighbour_forces {
                Regions::of(self.layout).neighbour_forces as u32
            } else {
                NONE
            },
            ..self.attribute_layout.channels(self.layout)
        }
    }

    /// The index of the first word of one side of an attribute's first channel.
    pub(super) fn start(&self, attribute: Attribute, side: u32) -> Option<u32> {
        self.attribute_layout
            .channel(attribute)
            .map(|channel| self.first_word() as u32 + (2 * channel + side) * self.layout.capacity)
    }

    /// The first `len` words of one side of an attribute's first channel, or none if there is no such attribute.
    pub(super) fn bytes(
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
}
