//! How far the world's coordinates have been shifted.

use bevy::{math::DVec3, prelude::*};

/// The sum of all offsets that [`ShiftOrigin`](crate::ShiftOrigin) has added to positions.
#[derive(Resource, Clone, Copy, Default, PartialEq)]
pub(crate) struct Origin(pub DVec3);

impl Origin {
    /// What to add to a position that was taken under this origin, to have it in the world's present coordinates.
    pub fn offset_since(self, world: &World) -> Vec3 {
        (world.resource::<Self>().0 - self.0).as_vec3()
    }
}
