//! How entities have moved in `FixedUpdate`, whose ticks do not fall on frames.

use bevy::{
    ecs::{
        change_detection::Tick,
        entity::{EntityHashMap, EntityHashSet},
        query::QueryFilter,
        system::SystemChangeTick,
    },
    prelude::*,
};
use smallvec::{SmallVec, smallvec};

use super::carriers::Carriers;
use crate::{maths::Placement, simulation::schedule::FramePhase};

/// What the ticks of this frame have done.
#[derive(Resource, Default)]
pub(crate) struct FixedMotion {
    /// Each entity that some tick has moved, with its pose before the first tick and after each.
    pub(super) poses: EntityHashMap<SmallVec<[Isometry3d; 2]>>,
    pub(super) ticks: u32,
    /// A tick is under way.
    pub(super) is_ticking: bool,
    /// The change tick at which the latest tick began.
    began: Tick,
    /// How far the origin has shifted all things since Bevy last worked out their `GlobalTransform`s.
    shifted: Vec3A,
}

impl FixedMotion {
    /// Moves all poses with the world's origin.
    pub fn shift(&mut self, offset: Vec3) {
        self.poses.values_mut().flatten().for_each(|pose| pose.translation += Vec3A::from(offset));
        self.shifted += Vec3A::from(offset);
    }

    /// Bevy's `GlobalTransform`s are up to date.
    pub(super) fn note_propagation(&mut self) {
        self.shifted = Vec3A::ZERO;
    }
}

/// Follows the entities of this filter, and the [`Carriers`], through the ticks.
pub(crate) fn plugin<Followed: QueryFilter + 'static>(app: &mut App) {
    app.init_resource::<FixedMotion>()
        .add_systems(FixedFirst, begin_tick)
        .add_systems(FixedLast, end_tick::<Followed>)
        .add_systems(PostUpdate, forget_ticks.in_set(FramePhase::End));
}

fn begin_tick(mut motion: ResMut<FixedMotion>, now: SystemChangeTick) {
    motion.began = now.this_run();
    motion.ticks += 1;
    motion.is_ticking = true;
    motion.poses.values_mut().for_each(|poses| poses.extend(poses.last().copied()));
}

fn end_tick<Followed: QueryFilter + 'static>(
    mut motion: ResMut<FixedMotion>,
    now: SystemChangeTick,
    changed: Query<(Entity, Ref<Transform>), Changed<Transform>>,
    children: Query<&Children>,
    (followed, carriers): (Query<(), Followed>, Res<Carriers>),
    (shown, transforms): (Query<&GlobalTransform>, TransformHelper),
) {
    motion.is_ticking = false;
    if followed.is_empty() {
        return;
    }
    let is_of_tick =
        |own: &Ref<Transform>| own.last_changed().is_newer_than(motion.began, now.this_run());
    let mut moved: Vec<_> =
        changed.iter().filter(|(_, own)| is_of_tick(own)).map(|(entity, _)| entity).collect();
    let mut seen = EntityHashSet::default();
    while let Some(entity) = moved.pop() {
        if !seen.insert(entity) {
            continue;
        }
        moved.extend(children.get(entity).into_iter().flatten());
        if (followed.contains(entity) || carriers.contains(entity))
            && let Ok(shown) = shown.get(entity)
            && let Ok(transform) = transforms.compute_global_transform(entity)
        {
            let (ticks, mut before) = (motion.ticks as usize, Placement::of(shown).pose);
            before.translation += motion.shifted;
            let poses = motion.poses.entry(entity).or_insert_with(|| smallvec![before; ticks + 1]);
            poses[ticks] = Placement::of(&transform).pose;
        }
    }
}

fn forget_ticks(mut motion: ResMut<FixedMotion>) {
    motion.poses.clear();
    (motion.ticks, motion.shifted) = default();
}
