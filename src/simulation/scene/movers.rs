//! Where colliders move in this frame.
//!
//! A burst, or an emitter that has just started, is placed as of the frame's end. The frame's steps find a moving collider
//! where it was before that, which may be right on top of the place.

use std::cell::OnceCell;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::state::{PlacedCollider, Scene};
use crate::effect::Effect;

/// A collider that moves, with a box around all places that it may be too early or too late for.
struct Mover {
    reach: Aabb3d,
    layers: u32,
    lag: f32,
}

impl Mover {
    fn of(placed: &PlacedCollider) -> Option<Self> {
        let poses @ [from, to] = [placed.poses.last_step(), placed.poses.shown];
        (from != to).then(|| {
            let (record, swept) = placed.collider.pack(poses, placed.scale, 0);
            let travel = Vec3A::splat(from.translation.distance(to.translation));
            Self { reach: swept.grow(travel), layers: record.layers, lag: placed.poses.lag() }
        })
    }
}

/// Use it before the frame's steps. It costs nothing until it is asked.
pub(crate) struct Movers<'a> {
    scene: &'a Scene,
    found: OnceCell<Vec<Mover>>,
}

impl<'a> Movers<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        Self { scene, found: OnceCell::new() }
    }

    /// If any that stop the particles of an effect are near a place, the most seconds by which they are followed late.
    pub fn lag_near(&self, effect: &Effect, place: Vec3A) -> Option<f32> {
        effect.collision?;
        let movers =
            self.found.get_or_init(|| self.scene.colliders().filter_map(Mover::of).collect());
        let near = movers.iter().filter(|mover| {
            mover.layers & effect.layers.0 != 0 && mover.reach.closest_point(place) == place
        });
        near.map(|mover| mover.lag).reduce(f32::max)
    }
}
