//! How much work one particle can have among the scene's colliders and fields, in tests of a box.

use crate::simulation::{
    colliders::{built::BuiltShape, shape_data::ShapeData},
    data::scene::{FIELD_WORK, MOST_WORK, SWEEP_WORK},
};

/// After this many contacts in one move, a particle stays where it is.
pub(crate) const MOST_CONTACTS: u32 = 6;
/// The times of a birth and of a collider's pose may be this many seconds apart, as when one is from a tick of
/// `FixedUpdate`. A particle that is leaving a collider, from no deeper than that goes in this time, has not hit it.
pub(crate) const TIMING_SLACK: f32 = 0.05;
/// Drawing foresees this many contacts of a particle between two steps.
pub(crate) const FORESEEN_CONTACTS: u32 = 3;
/// A ball looks this many of its radii down for the ground that its pile is on.
pub(crate) const PILE_HEIGHT: f32 = 128.0;
/// A tree has fewer than two boxes for each item.
const TREE_WORK: f64 = 2.0;

/// The work of one move that meets everything in the scene.
#[derive(Clone, Copy, Default)]
pub(crate) struct SceneWork {
    /// The work of one search for a contact.
    colliders: f64,
    /// The work of the costliest heightfield, which is swept to its end even if that goes over the bound.
    costliest: f64,
    /// The work of taking every force field once.
    fields: f64,
}

impl SceneWork {
    pub fn add_collider(&mut self, shape: &BuiltShape) {
        self.colliders += shape.part_count() as f64 * (TREE_WORK + f64::from(SWEEP_WORK));
        for data in shape.data() {
            self.colliders += data.work();
            if matches!(data, ShapeData::Heights(_)) {
                self.costliest = self.costliest.max(data.work());
            }
        }
    }

    pub(super) fn add_field(&mut self) {
        self.fields += TREE_WORK + f64::from(FIELD_WORK);
    }

    /// The most work that a particle does in this number of moves in one dispatch.
    pub fn of_moves(self, moves: f64, collides: bool) -> f64 {
        // A flock makes one more search, to look ahead, and a ball one to look down.
        let searches = if collides { f64::from(MOST_CONTACTS + 2) } else { 0.0 };
        (moves * (self.fields + searches * self.colliders))
            .min(f64::from(MOST_WORK) + self.costliest)
    }
}

/// A particle that hits others makes one bounce in a move, and owes the rest. Between walls that are too close for it to catch up, it
/// owes no more than this many moves.
pub(crate) const MOST_OWED_MOVES: f32 = 4.0;
