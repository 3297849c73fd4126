//! Which entities the systems of [`MotesStep`](crate::MotesStep) have touched. Their poses are exact for that step, while
//! those of all others are interpolated within the frame.

use bevy::{
    ecs::{change_detection::Tick, entity::EntityHashSet, system::SystemChangeTick},
    prelude::*,
};

#[derive(Resource, Default)]
pub(crate) struct StepMotion {
    /// The entities that were moved before the present step, with their descendants.
    pub(super) moved: EntityHashSet,
    /// The change tick from before the schedule ran, and that after it.
    pub(super) ticks: [Tick; 2],
}

impl StepMotion {
    /// Whether a component that was last changed at this tick was changed by the schedule.
    pub fn has_made(&self, change: Tick) -> bool {
        change.is_newer_than(self.ticks[0], self.ticks[1])
    }
}

pub(super) fn begin_step(mut motion: ResMut<StepMotion>, now: SystemChangeTick) {
    motion.ticks[0] = now.this_run();
}

pub(super) fn find_moved(
    mut motion: ResMut<StepMotion>,
    now: SystemChangeTick,
    changed: Query<(Entity, Ref<Transform>), Changed<Transform>>,
    children: Query<&Children>,
) {
    motion.ticks[1] = now.this_run();
    motion.moved.clear();
    let moved = changed.iter().filter(|(_, own)| motion.has_made(own.last_changed()));
    let mut waiting: Vec<_> = moved.map(|(entity, _)| entity).collect();
    while let Some(entity) = waiting.pop() {
        if motion.moved.insert(entity) {
            waiting.extend(children.get(entity).into_iter().flatten());
        }
    }
}
