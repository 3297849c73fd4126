//! Stops the time of swarms that no camera notices.

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::RenderLayers,
    },
    ecs::{entity::EntityHashMap, query::QueryData},
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
};

use super::{
    commands::ParticleCommands,
    family::Family,
    spawn_queue::SpawnQueue,
    state::{CurrentState, SwarmState},
    time::SwarmTime,
};
use crate::{
    effect::cost::Sleep,
    simulation::emit::{
        emitter::{Emitter, FeedsSwarm},
        timeline::Timeline,
    },
};

/// A swarm sleeps only after this many frames unnoticed, because bounds come back late and particles may be
/// on their way into view.
const FRAMES_BEFORE_SLEEP: u32 = 60;

#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct SleepTimer {
    unnoticed_frames: u32,
}

impl SleepTimer {
    pub(super) fn is_asleep(&self) -> bool {
        self.unnoticed_frames > FRAMES_BEFORE_SLEEP
    }
}

/// A swarm that has the [`Sleep`] setting, together with its descendants and emitters.
struct Sleeper {
    setting: Sleep,
    bounds: Option<Aabb3d>,
    /// It has work that would pile up while it sleeps.
    is_busy: bool,
}

impl Sleeper {
    fn include(&mut self, bounds: Aabb3d) {
        self.bounds = Some(self.bounds.map_or(bounds, |known| known.merge(&bounds)));
    }
}

#[derive(QueryData)]
pub(super) struct SleepCamera {
    camera: &'static Camera,
    frustum: &'static Frustum,
    transform: &'static GlobalTransform,
    layers: Option<&'static RenderLayers>,
}

impl SleepCameraItem<'_, '_> {
    /// Whether this camera fails to notice a swarm with these bounds, by the rules of `setting`.
    fn misses(
        &self,
        setting: Sleep,
        bounds: Aabb3d,
        is_visible: bool,
        layers: &RenderLayers,
    ) -> bool {
        let aabb = Aabb::from_min_max(bounds.min.into(), bounds.max.into());
        let sees =
            is_visible && self.frustum.intersects_obb(&aabb, &Affine3A::IDENTITY, true, false);
        let eye = self.transform.translation_vec3a();
        !self.layers.unwrap_or_default().intersects(layers)
            || bounds.closest_point(eye).distance(eye) > setting.distance
            || (setting.when_unseen && !sees)
    }
}

pub(super) fn put_to_sleep(
    cameras: Query<SleepCamera>,
    emitters: Query<(&FeedsSwarm, &GlobalTransform, &Emitter)>,
    pending: Res<ParticleCommands>,
    mut swarms: Query<(Entity, &mut CurrentState, &SwarmTime, &Family, &SpawnQueue)>,
    mut timers: Query<(Entity, &mut SleepTimer, &InheritedVisibility, Option<&RenderLayers>)>,
) {
    let mut sleepers: EntityHashMap<Sleeper> = (swarms.iter())
        .filter_map(|(entity, current, ..)| {
            let setting = current.as_ref()?.compiled.effect.sleep?;
            Some((entity, Sleeper { setting, bounds: None, is_busy: false }))
        })
        .collect();
    for (&root, sleeper) in &mut sleepers {
        let mut members = vec![root];
        while let Some(Ok((_, mut current, time, family, queue))) =
            members.pop().map(|member| swarms.get_mut(member))
        {
            members.extend(&family.children);
            sleeper.is_busy |= !queue.is_empty();
            if let Some(state) = &mut current.0 {
                sleeper.is_busy |= pending.are_for(state.generation);
                state.drawn_bounds(time.seconds).known.inspect(|&bounds| sleeper.include(bounds));
            }
        }
    }
    for (feeds, transform, emitter) in &emitters {
        if let Some(sleeper) = sleepers.get_mut(&feeds.swarm())
            && let Ok((_, CurrentState(Some(SwarmState { compiled, .. })), ..)) =
                swarms.get(feeds.swarm())
            && transform.translation().is_finite()
        {
            let radius = compiled.shape.radius * transform.scale().abs().max_element()
                + compiled.body_radius;
            sleeper.include(Aabb3d::new(transform.translation(), Vec3::splat(radius)));
            let will_end = !emitter.active || Timeline::has_end(&compiled.effect);
            sleeper.is_busy |= emitter.despawns_when_finished && will_end;
        }
    }

    let cameras: Vec<_> = cameras.iter().filter(|camera| camera.camera.is_active).collect();
    for (entity, mut timer, visibility, layers) in &mut timers {
        let is_unnoticed = match sleepers.get(&entity) {
            Some(&Sleeper { setting, bounds: Some(bounds), is_busy: false }) => {
                let misses = |camera: &SleepCameraItem| {
                    camera.misses(setting, bounds, visibility.get(), layers.unwrap_or_default())
                };
                !cameras.is_empty() && cameras.iter().all(misses)
            }
            _ => false,
        };
        timer.unnoticed_frames =
            if is_unnoticed { timer.unnoticed_frames.saturating_add(1) } else { 0 };
    }
}
