//! Where a swarm's trails, accelerations, neighbour forces and attribute channels lie. All are in one region, so that
//! they take one binding.

use super::region::Region;
use crate::simulation::{
    backend::{attribute_layout::AttributeLayout, layout::ParticleLayout},
    data::{NONE, attributes::Channels},
};

/// The words for each slot that come before each kind of data. The queue of free trails and the trails come first.
#[derive(Clone, Copy)]
pub(super) struct AttributeOffsets {
    accelerations: u32,
    neighbour_forces: u32,
    channels: u32,
}

/// The words for each slot in the queue of free trails.
const QUEUE_WORDS: u32 = 2;

impl AttributeOffsets {
    pub fn of(layout: ParticleLayout) -> Self {
        let accelerations =
            if layout.trail_points > 0 { QUEUE_WORDS + 3 * layout.trail_points } else { 0 };
        let neighbour_forces = accelerations + 3 * u32::from(layout.has_gravity);
        let channels = neighbour_forces + 4 * u32::from(layout.has_neighbour_forces);
        Self { accelerations, neighbour_forces, channels }
    }

    /// The words for each slot of a swarm with this many channels, each of which has two sides.
    pub fn words_per_slot(self, channels: u32) -> u32 {
        self.channels + 2 * channels
    }
}

/// Where everything is, for a kernel that works on one `side` of the ping-pong pair.
pub(super) fn channels_in(
    region: &Region,
    layout: ParticleLayout,
    attributes: &AttributeLayout,
    capacity: u32,
    side: u32,
) -> Channels {
    let offsets = AttributeOffsets::of(layout);
    let word = |offset: u32| region.first + offset * capacity;
    Channels {
        capacity,
        first_word: word(offsets.channels + side),
        first_other_word: word(offsets.channels + (side ^ 1)),
        channel_stride: 2 * capacity,
        slot_stride: 1,
        first_trail: if layout.trail_points > 0 { word(QUEUE_WORDS) } else { 0 },
        trail_stride: 3 * layout.trail_points,
        accelerations: if layout.has_gravity { word(offsets.accelerations) } else { NONE },
        neighbour_forces: if layout.has_neighbour_forces {
            word(offsets.neighbour_forces)
        } else {
            NONE
        },
        ..attributes.channels(layout)
    }
}
