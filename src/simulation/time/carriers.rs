//! Follows the ancestors of moving colliders, such as a car whose body is a child of it.
//!
//! Steps find a moving collider where it was earlier in the frame, or a tick ago. An emitter that starts on the same
//! vehicle has no past of its own, so it takes the vehicle's, and keeps its place beside the collider in every step.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::pose_history::{Arrival, FrameTiming, PoseHistory, Teleported};
use crate::maths::Placement;

/// The hierarchy may have a cycle.
pub(crate) const MOST_ANCESTORS: usize = 1024;

#[derive(Resource, Default)]
pub(crate) struct Carriers(pub EntityHashMap<PoseHistory>);

/// What is read of the entities in a hierarchy.
pub(crate) type Hierarchy<'w, 's> =
    Query<'w, 's, (&'static GlobalTransform, Option<&'static ChildOf>, Has<Teleported>)>;

impl Carriers {
    pub(super) fn contains(&self, entity: Entity) -> bool {
        self.0.contains_key(&entity)
    }

    /// The poses of an entity, if it is a carrier that moves.
    pub fn mover(&self, entity: Entity) -> Option<&PoseHistory> {
        self.0.get(&entity).filter(|poses| !poses.is_still())
    }

    /// Brings the ancestors of these colliders up to date, and forgets all others.
    pub fn begin_frame(
        &mut self,
        colliders: impl Iterator<Item = Entity>,
        hierarchy: &Hierarchy,
        timing: &FrameTiming,
    ) {
        let mut earlier = std::mem::take(&mut self.0);
        let parent_of = |entity| Some(hierarchy.get(entity).ok()?.1?.parent());
        for mut entity in colliders {
            while let Some(parent) = parent_of(entity).filter(|own| !self.0.contains_key(own))
                && let Ok((transform, _, is_teleported)) = hierarchy.get(parent)
            {
                let mut poses = earlier.remove(&parent).unwrap_or_default();
                let arrival = Arrival::teleported_if(is_teleported);
                poses.begin_frame(parent, Placement::of(transform), arrival, timing);
                self.0.insert(parent, poses);
                entity = parent;
            }
        }
    }

    /// Lets all steps of the round go by.
    pub fn end_round(mut carriers: ResMut<Self>, timing: FrameTiming) {
        carriers.0.values_mut().for_each(|poses| poses.skip_steps(&timing.clock));
    }
}
