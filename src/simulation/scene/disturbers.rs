//! The colliders that keep the particles around them from sleeping.

use std::ops::Range;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::state::Scene;
use crate::{
    gpu::record::Entries,
    simulation::data::bvh::{BvhLeaf, append_tree, items_meeting},
};

/// One that moves counts for this many steps ahead, so that particles are awake when it comes.
const STEPS_AHEAD: f32 = 4.0;

/// A tree of the colliders that move, or that feel the force of particles. A crate would sink in water that sleeps.
#[derive(Default)]
pub(crate) struct Disturbers {
    nodes: Vec<UVec4>,
    tree: Range<u32>,
    /// The layers of each item.
    layers: Vec<u32>,
}

impl Disturbers {
    pub fn of(Scene { slots, .. }: &Scene) -> Self {
        let listening = slots.listeners.iter().zip(&slots.listener_slots);
        let feeling = listening.filter(|(own, _)| own.has_forces).map(|(_, &slot)| slots.get(slot));
        let moving = slots
            .awake()
            .map(|slot| slots.get(slot))
            .filter(|own| !own.key.is_sensor && own.step_start != own.stepped());
        let (mut found, mut leaves) = (Self::default(), Vec::new());
        for own in feeling.chain(moving) {
            let way = own.stepped().pose.translation - own.step_start.pose.translation;
            let item = found.layers.len() as u32;
            leaves.extend(own.bounds().map(|now| BvhLeaf {
                bounds: now.merge(&now.translated_by(way * STEPS_AHEAD)),
                item,
            }));
            found.layers.push(own.layers);
        }
        found.tree = append_tree(&mut found.nodes, 0, leaves);
        found
    }

    /// Whether any on some of these layers reaches into a box.
    pub fn reach(&self, bounds: Aabb3d, layers: u32) -> bool {
        let nodes = Entries { first: 0, entries: &self.nodes };
        items_meeting(nodes, self.tree.clone(), bounds.min.into(), bounds.max.into())
            .any(|item| self.layers[item as usize] & layers != 0)
    }
}
