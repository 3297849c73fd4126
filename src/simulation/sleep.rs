//! Stops the time of swarms that no camera notices.

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::RenderLayers,
    },
    ecs::entity::{EntityHashMap, EntityHashSet},
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
};

use super::{
    emitter::{Emitter, FeedsSwarm},
    order::Orders,
    runtime::Runtime,
    timeline::Timeline,
};

/// Bounds come back late, and particles may be on their way into view.
const DROWSY_FRAMES: u32 = 60;

pub(super) fn put_to_sleep(
    cameras: Query<(&Camera, &Frustum, &GlobalTransform, Option<&RenderLayers>)>,
    emitters: Query<(&FeedsSwarm, &GlobalTransform, &Emitter)>,
    orders: Res<Orders>,
    mut swarms: Query<(Entity, &mut Runtime, &InheritedVisibility, Option<&RenderLayers>)>,
) {
    let setting_of = |runtime: &Runtime| runtime.live.as_ref()?.loaded.effect.sleep;
    let mut sleepers: EntityHashMap<Vec<Aabb3d>> = swarms
        .iter()
        .filter(|(_, runtime, ..)| setting_of(runtime).is_some())
        .map(|(entity, ..)| (entity, Vec::new()))
        .collect();
    // These have work that would pile up while they sleep.
    let mut busy = EntityHashSet::new();
    for (&root, boxes) in &mut sleepers {
        let mut family = vec![root];
        while let Some(Ok((_, mut runtime, ..))) = family.pop().map(|member| swarms.get_mut(member))
        {
            boxes.extend(runtime.drawn_bounds(0.0).0);
            family.extend(&runtime.children);
            let has_orders =
                runtime.live.as_ref().is_some_and(|live| orders.are_for(live.generation));
            busy.extend((has_orders || !runtime.inbox.is_empty()).then_some(root));
        }
    }
    for (feeds, transform, emitter) in
        emitters.iter().filter(|(_, transform, _)| transform.translation().is_finite())
    {
        if let (Some(boxes), Ok((_, Runtime { live: Some(live), .. }, ..))) =
            (sleepers.get_mut(&feeds.swarm()), swarms.get(feeds.swarm()))
        {
            let reach = live.loaded.shape.radius * transform.scale().abs().max_element()
                + live.loaded.body_radius;
            boxes.push(Aabb3d::new(transform.translation(), Vec3::splat(reach)));
            let will_end = !emitter.active || Timeline::has_end(&live.loaded.effect);
            busy.extend((emitter.despawns_when_finished && will_end).then_some(feeds.swarm()));
        }
    }

    let cameras: Vec<_> = cameras.iter().filter(|(camera, ..)| camera.is_active).collect();
    for (entity, mut runtime, visibility, layers) in &mut swarms {
        let bounds = sleepers
            .remove(&entity)
            .and_then(|boxes| boxes.into_iter().reduce(|one, other| one.merge(&other)));
        let is_unnoticed = setting_of(&runtime).zip(bounds).is_some_and(|(sleep, bounds)| {
            let aabb = Aabb::from_min_max(bounds.min.into(), bounds.max.into());
            let misses = |(_, frustum, transform, own): &(
                _,
                &Frustum,
                &GlobalTransform,
                Option<&RenderLayers>,
            )| {
                let eye = transform.translation_vec3a();
                let sees = visibility.get()
                    && frustum.intersects_obb(&aabb, &Affine3A::IDENTITY, true, false);
                !own.unwrap_or_default().intersects(layers.unwrap_or_default())
                    || bounds.closest_point(eye).distance(eye) > sleep.distance
                    || (sleep.when_unseen && !sees)
            };
            !cameras.is_empty() && !busy.contains(&entity) && cameras.iter().all(misses)
        });
        runtime.unnoticed_frames =
            if is_unnoticed { runtime.unnoticed_frames.saturating_add(1) } else { 0 };
        runtime.pace.load.is_asleep = runtime.unnoticed_frames > DROWSY_FRAMES;
    }
}
