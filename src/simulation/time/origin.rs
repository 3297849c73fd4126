//! How far the world's coordinates have been shifted.

use bevy::{math::DVec3, prelude::*};

/// The sums of the offsets that [`ShiftOrigin`](crate::ShiftOrigin) has added to positions.
#[derive(Resource, Clone, Copy, Default, PartialEq)]
pub(crate) struct Origin {
    /// Those that a rewind undoes.
    pub undoable: DVec3,
    /// Those that have moved the game's entities too, and which a rewind leaves.
    pub lasting: DVec3,
}

impl Origin {
    pub fn total(self) -> DVec3 {
        self.undoable + self.lasting
    }

    /// What to add to a position that was taken under this origin, to have it in the world's present coordinates.
    pub fn offset_since(self, world: &World) -> Vec3 {
        (world.resource::<Self>().total() - self.total()).as_vec3()
    }
}
