//! What decides a pool's buffers. An effect that changes any of it needs a new pool.

use crate::{
    effect::{Effect, force::Force},
    simulation::behaviour::Hooks,
};

/// Up to this capacity, one workgroup does a whole step in one dispatch.
const SMALL_CAPACITY: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PoolLayout {
    pub(super) capacity: u32,
    pub(super) has_tree: bool,
    pub(super) has_gravity: bool,
    pub(super) has_pushes: bool,
    /// Particles remember where they were born, which cannot be found out later.
    pub(super) has_anchors: bool,
    /// It is the swarm of a sub-emitter.
    pub(super) is_fed: bool,
    pub(super) trail_points: u32,
    /// The words of a behaviour's attributes, and a hash of what they mean.
    pub(super) custom: (u32, u64),
}

impl PoolLayout {
    pub fn of(effect: &Effect, hooks: Option<&Hooks>, is_fed: bool) -> Self {
        Self {
            capacity: effect.capacity,
            has_tree: effect.has_tree(),
            has_gravity: effect.mutual_gravity.is_some(),
            has_pushes: effect.is_pushed(),
            has_anchors: effect.forces.iter().any(Force::is_placed)
                || hooks.is_some_and(|hooks| hooks.uses_origin),
            is_fed,
            trail_points: effect.trail.as_ref().map_or(0, |trail| trail.segments),
            custom: hooks.map_or((0, 0), |hooks| hooks.attributes),
        }
    }

    pub(super) fn is_small(self) -> bool {
        self.capacity <= SMALL_CAPACITY
    }
}
