//! The draw order: a list of the particles that one camera sees, piece by piece.
//!
//! An entry is a slot plus one, or 0 for an empty place.

pub(super) mod cpu;
pub(crate) mod gpu;
mod sort;

use super::pieces::SwarmPieces;

/// What one camera needs of one swarm in a list.
pub(super) struct Listing<'a> {
    pub cut: &'a mut SwarmPieces,
    pub is_sorted: bool,
    /// All indices of the swarm's instances are below this.
    pub instances: u32,
    /// The swarm's own seconds by which the frame is ahead of its last step.
    pub overstep: f32,
}
