//! Draws the surfaces of liquids, in the space of the screen.
//!
//! All liquids of a 3D view share one set of passes, which `surface.rs` encodes. Those of a 2D view are blobs in the
//! transparent phase, and `blobs.rs` adds up the fields that they are cut from.

pub(super) mod behind;
pub(super) mod blobs;
pub(super) mod pipeline;
pub(super) mod surface;
pub(super) mod targets;

/// The passes that draw the drops of a liquid.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum DropStage {
    /// In 3D, as balls, for the distance and the finish of the nearest.
    Nearest,
    /// In 3D, as spots that add up to the thickness and the colour, at half the resolution.
    Sums,
    /// In 2D, as spots that add up to a field.
    Field,
    /// In 2D, as their shares of the blobs in that field.
    Blobs,
}
