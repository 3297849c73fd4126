//! What a contact with triangles needs beyond one with a solid, as in `mesh_contact.wgsl`, whose comments explain it.

use bevy::prelude::*;

use super::contact_search::ContactSearch;
use crate::{
    maths::{rotate, unrotate},
    simulation::colliders::{record::ColliderRecord, sweep::SweepHit},
};

/// A contact with a part that moves.
pub(super) struct MovingContact {
    pub position: Vec3,
    pub carried: Vec3,
    pub last_normal: Vec3,
}

impl MovingContact {
    /// That of a search from `start`, if the part moves.
    pub fn new(
        part: &ColliderRecord,
        start: Vec3,
        &ContactSearch { goal, span, .. }: &ContactSearch,
        hit: &SweepHit,
    ) -> Option<Self> {
        let moves = part.start_position != part.end_position
            || part.start_rotation != part.end_rotation
            || [part.scale_change, part.shear_change] != [Vec3::ZERO; 2];
        moves.then(|| {
            let first = part.to_grown(start, span.x);
            let own = first + (part.to_grown(goal, span.y) - first) * hit.at;
            let share = span.x.lerp(span.y, hit.at);
            let last_normal = rotate(
                part.pose_at(span.y).rotation,
                unrotate(part.pose_at(share).rotation, hit.normal),
            );
            Self {
                position: part.to_world(own, share),
                carried: part.to_world(own, span.y),
                last_normal,
            }
        })
    }
}

pub(super) fn out_of_crease(normal: Vec3, earlier: Vec3) -> Vec3 {
    let cosine = normal.dot(earlier);
    if cosine < 0.0 {
        (earlier - normal * cosine) / (1.0 - cosine * cosine).max(1e-4)
    } else {
        Vec3::ZERO
    }
}
