//! Finds the first collider on a particle's way, as `contact_search.wgsl` does.

use bevy::prelude::*;

use super::motion::ParticleContext;
use crate::{
    maths::{rotate, unit_or, unrotate},
    simulation::{
        colliders::{
            record::ColliderRecord,
            sweep::{SweepHit, SweptSphere},
        },
        data::{NONE, bvh::items_meeting},
        scene::work::TIMING_SLACK,
    },
};

pub(super) struct Contact {
    pub hit: SweepHit,
    /// The first entry of the part that is touched, and the record of its whole collider.
    pub part: u32,
    pub collider: ColliderRecord,
}

/// Where a particle would go over a span of the colliders' step. `contact_search.wgsl` describes the fields.
#[derive(Clone, Copy)]
pub(super) struct ContactSearch {
    pub goal: Vec3,
    pub span: Vec2,
    pub roles: u32,
    pub push: Vec3,
    pub last_item: u32,
    pub is_carried: bool,
}

impl ContactSearch {
    pub fn new(goal: Vec3, span: Vec2, roles: u32) -> Self {
        Self { goal, span, roles, push: Vec3::ZERO, last_item: NONE, is_carried: false }
    }
}

impl ParticleContext<'_> {
    pub fn radius(&self) -> f32 {
        self.substep.motion_params.radius * self.scale
    }

    /// Sweeps a particle from `start` against each collider near its path, in that collider's own frame. Returns the
    /// earliest contact.
    pub fn first_contact(&self, start: Vec3, search: &ContactSearch) -> Option<Contact> {
        let (substep, radius) = (self.substep, self.radius());
        let &ContactSearch { goal, span, roles, push, last_item, is_carried } = search;
        let reach = radius + 1e-5 * (start.abs() + goal.abs() + 1.0);
        let tree = substep.step.scene.index.collider_tree();
        let (mut first, has_touched) =
            (None::<(SweepHit, u32, ColliderRecord, Vec3)>, last_item != NONE);
        for item in
            items_meeting(substep.scene, tree, start.min(goal) - reach, start.max(goal) + reach)
        {
            let collider: ColliderRecord = substep.scene.get(item);
            if collider.layers & self.layers == 0 || collider.role & roles == 0 {
                continue;
            }
            let (shape, before) = (collider.shape(), collider.pose_at(span.x));
            let is_solid = !shape.is_surface();
            let push =
                if item == last_item || (has_touched && !is_solid) { push } else { Vec3::ZERO };
            let local_start = collider.to_grown(start + push, span.x);
            let delta = collider.to_grown(goal, span.y) - local_start;
            let sphere = SweptSphere {
                push: collider.grown(unrotate(before.rotation, push), span.x),
                ..SweptSphere::new(local_start, delta, radius, start + push, before.rotation)
            };
            let Some(hit @ SweepHit { at, normal, gap, skin }) =
                shape.sweep(&sphere, &substep.step.scene.data)
            else {
                continue;
            };
            let is_leaving = || {
                gap < -skin && delta.dot(normal) > 0.0 && {
                    let own_way = collider.pose_at(span.y).to_local(start + push) - local_start;
                    -gap * (span.y - span.x) * substep.params.whole_dt
                        < TIMING_SLACK * own_way.dot(normal).abs()
                }
            };
            let is_cleared = has_touched && gap < 0.0 && gap + delta.dot(normal) > 0.0;
            let is_ignored = (is_solid && at == 0.0 && (is_cleared || is_leaving()))
                || (is_carried && (delta.length() < skin || (is_solid && item == last_item)));
            let comes_before =
                |(other, part, record, _): &(SweepHit, u32, ColliderRecord, Vec3)| {
                    (at, gap, collider.tag, item) < (other.at, other.gap, record.tag, *part)
                };
            if !is_ignored && first.as_ref().is_none_or(comes_before) {
                first = Some((hit, item, collider, push));
            }
        }
        let (mut hit, part, record, push) = first?;
        hit.normal = rotate(record.pose_at(span.x.lerp(span.y, hit.at)).rotation, hit.normal);
        if substep.is_planar {
            hit.normal = unit_or(hit.normal.with_z(0.0), Vec3::Y);
        }
        hit.gap -= push.dot(hit.normal) * (1.0 - hit.at);
        Some(Contact { hit, part, collider: substep.scene.get(part - record.owner_offset) })
    }
}
