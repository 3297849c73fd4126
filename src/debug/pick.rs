//! Finds the particle that was clicked, and follows it.

use bevy::{color::palettes::tailwind, prelude::*, window::PrimaryWindow};

use super::{
    Lines,
    settings::{DebugOverlay, OverlayPage},
    snapshots::OverlaySnapshots,
};
use crate::simulation::swarm::view::{SwarmView, SwarmViewItem};

/// A ray may miss a particle by this share of the distance to it.
const PICK_TOLERANCE: f32 = 0.01;
/// A press that moves more pixels than this is a drag.
const MOST_CLICK_DISTANCE: f32 = 4.0;

pub(super) fn click(
    mut overlay: ResMut<DebugOverlay>,
    buttons: Res<ButtonInput<MouseButton>>,
    window: Single<&Window, With<PrimaryWindow>>,
    cameras: Query<(&Camera, &GlobalTransform, Has<Camera3d>)>,
    widgets: Query<&Interaction>,
    mut pressed: Local<Option<Vec2>>,
) {
    let cursor = window.cursor_position();
    if buttons.just_pressed(MouseButton::Left) {
        *pressed = cursor.filter(|_| widgets.iter().all(|widget| *widget == Interaction::None));
    }
    let released = pressed.take_if(|_| buttons.just_released(MouseButton::Left)).zip(cursor);
    if let Some((_, cursor)) =
        released.filter(|(start, end)| start.distance(*end) <= MOST_CLICK_DISTANCE)
    {
        let is_under = |camera: &Camera| {
            camera.is_active
                && camera.logical_viewport_rect().is_some_and(|viewport| viewport.contains(cursor))
        };
        let top = cameras
            .iter()
            .filter(|(camera, ..)| is_under(camera))
            .max_by_key(|(camera, _, is_3d)| (*is_3d, camera.order));
        overlay.click =
            top.and_then(|(camera, transform, _)| camera.viewport_to_world(transform, cursor).ok());
    }
}

fn particle_size(swarm: &SwarmViewItem) -> f32 {
    swarm.state().map_or(0.0, |state| state.compiled.effect.look.size.0.most())
}

/// Picks the particle under a click once all snapshots have arrived, and then keeps its state up to date.
pub(super) fn follow(
    mut overlay: ResMut<DebugOverlay>,
    snapshots: Res<OverlaySnapshots>,
    swarms: Query<SwarmView>,
) {
    overlay.swarm.take_if(|swarm| !swarms.contains(*swarm));
    let has_all = || {
        swarms.iter().all(|swarm| swarm.state().is_none() || snapshots.of(swarm.entity).is_some())
    };
    if let Some(ray) = overlay.click.take_if(|_| has_all()) {
        // Each particle, with the ray's distance from it as a share of the distance that is allowed.
        let misses = swarms.iter().flat_map(|swarm| {
            snapshots.of(swarm.entity).into_iter().flat_map(|all| all.iter()).map(move |particle| {
                let along = (particle.position - ray.origin).dot(*ray.direction).max(0.0);
                (
                    ray.get_point(along).distance(particle.position)
                        / (0.5 * particle_size(&swarm) + PICK_TOLERANCE * along),
                    swarm.entity,
                    particle,
                )
            })
        });
        let best =
            misses.filter(|(miss, ..)| *miss <= 1.0).min_by(|one, other| one.0.total_cmp(&other.0));
        overlay.picked = best.map(|(.., particle)| particle);
        if let Some((_, swarm, _)) = best {
            (overlay.swarm, overlay.page) = (Some(swarm), OverlayPage::Swarm);
        }
    }
    if let Some(picked) = overlay.picked {
        let latest = overlay.swarm.and_then(|swarm| {
            let all = snapshots.of(swarm)?;
            let index = all.iter().position(|particle| particle.id == picked.id)?;
            all.get(index).zip(all.data(index))
        });
        let (state, data) = latest.unzip();
        (overlay.picked, overlay.picked_attributes) = (state, data.unwrap_or_default().attributes);
    }
}

pub(super) fn draw(
    mut gizmos: Gizmos<Lines>,
    overlay: Res<DebugOverlay>,
    swarms: Query<SwarmView>,
    places: Query<&GlobalTransform>,
) {
    if let Some((picked, swarm)) =
        overlay.picked.zip(overlay.swarm.and_then(|swarm| swarms.get(swarm).ok()))
    {
        gizmos.sphere(picked.position, 2.0 * particle_size(&swarm), Color::WHITE);
        gizmos.arrow(picked.position, picked.position + 0.25 * picked.velocity, Color::WHITE);
        if let Some(emitter) = picked.emitter.and_then(|emitter| places.get(emitter).ok()) {
            gizmos.line(emitter.translation(), picked.position, tailwind::AMBER_400);
        }
    }
}
