//! Finds the first collider on a particle's way, as `contact_search.wgsl` does.

use bevy::prelude::*;

use super::motion::ParticleContext;
use crate::{
    maths::{rotate, unit_or},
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
    /// The collider's first entry.
    pub item: u32,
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
}

impl ContactSearch {
    pub fn new(goal: Vec3, span: Vec2, roles: u32) -> Self {
        Self { goal, span, roles, push: Vec3::ZERO, last_item: NONE }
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
        let &ContactSearch { goal, span, roles, push, last_item } = search;
        let reach = radius + 1e-5 * (start.abs() + goal.abs() + 1.0);
        let tree = substep.step.scene.index.collider_tree();
        let mut first = None::<Contact>;
        for item in
            items_meeting(substep.scene, tree, start.min(goal) - reach, start.max(goal) + reach)
        {
            let collider: ColliderRecord = substep.scene.get(item);
            if collider.layers & self.layers == 0 || collider.role & roles == 0 {
                continue;
            }
            let (before, push) =
                (collider.pose_at(span.x), if item == last_item { push } else { Vec3::ZERO });
            let local_start = before.to_local(start + push);
            let delta = collider.pose_at(span.y).to_local(goal) - local_start;
            let sphere =
                SweptSphere::new(local_start, delta, radius, start + push, before.rotation);
            let is_leaving = |&SweepHit { at, normal, gap, skin }: &SweepHit| {
                at == 0.0 && gap < -skin && delta.dot(normal) > 0.0 && {
                    let own_way = collider.pose_at(span.y).to_local(start + push) - local_start;
                    -gap * (span.y - span.x) * substep.params.whole_dt
                        < TIMING_SLACK * own_way.dot(normal).abs()
                }
            };
            let is_first = |hit: &SweepHit| {
                first.as_ref().is_none_or(|first| hit.at < first.hit.at) && !is_leaving(hit)
            };
            if let Some(mut hit) =
                collider.shape().sweep(&sphere, &substep.step.scene.heightfields).filter(is_first)
            {
                hit.normal =
                    rotate(collider.pose_at(span.x.lerp(span.y, hit.at)).rotation, hit.normal);
                if substep.is_planar {
                    hit.normal = unit_or(hit.normal.with_z(0.0), Vec3::Y);
                }
                hit.gap -= push.dot(hit.normal) * (1.0 - hit.at);
                first = Some(Contact { hit, item, collider });
            }
        }
        first
    }
}
