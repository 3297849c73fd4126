//! How much work one particle can have among the scene's colliders and fields, in tests of a box.

// As in `scene.wgsl` and `collide.wgsl`.
const MOST_WORK: f64 = 262_144.0;
const SWEEP_WORK: f64 = 24.0;
const CELL_WORK: f64 = 12.0;
const FIELD_WORK: f64 = 32.0;
const MOST_CONTACTS: f64 = 6.0;
/// A tree has fewer than two boxes for each item.
const TREE_WORK: f64 = 2.0;

/// The work of one move that meets everything in the scene.
#[derive(Clone, Copy, Default)]
pub(crate) struct SceneWork {
    /// Of one search for a contact.
    colliders: f64,
    /// Of the dearest single collider, which is swept to its end even if that goes over the bound.
    dearest: f64,
    fields: f64,
}

impl SceneWork {
    /// `cells` is how many a line can cross, if the collider is a heightfield.
    pub(super) fn add_collider(&mut self, cells: u32) {
        let work = TREE_WORK + SWEEP_WORK + CELL_WORK * f64::from(cells);
        self.colliders += work;
        self.dearest = self.dearest.max(work);
    }

    pub(super) fn add_field(&mut self) {
        self.fields += TREE_WORK + FIELD_WORK;
    }

    /// The most that a particle does in so many moves of one dispatch.
    pub fn of_moves(self, moves: f64, collides: bool) -> f64 {
        // A flock makes one more search, to look ahead.
        let searches = if collides { MOST_CONTACTS + 1.0 } else { 0.0 };
        (moves * (self.fields + searches * self.colliders)).min(MOST_WORK + self.dearest)
    }
}
