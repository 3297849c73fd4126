//! A camera that circles a point: drag to turn, scroll to zoom.

use bevy::{
    input::mouse::{AccumulatedMouseMotion, AccumulatedMouseScroll, MouseScrollUnit},
    prelude::*,
};

#[derive(Component, Clone, Copy)]
#[require(Camera3d)]
pub struct Orbit {
    pub focus: Vec3,
    pub distance: f32,
    /// In radians, about the vertical.
    pub yaw: f32,
    /// In radians, above the horizon.
    pub pitch: f32,
}

pub(super) fn plugin(app: &mut App) {
    app.add_systems(Update, steer);
}

fn steer(
    buttons: Res<ButtonInput<MouseButton>>,
    motion: Res<AccumulatedMouseMotion>,
    scroll: Res<AccumulatedMouseScroll>,
    mut cameras: Query<(&mut Orbit, &mut Transform, &mut Projection)>,
) {
    let drag = if buttons.pressed(MouseButton::Left) { 0.005 * motion.delta } else { Vec2::ZERO };
    let lines = match scroll.unit {
        MouseScrollUnit::Line => scroll.delta.y,
        MouseScrollUnit::Pixel => scroll.delta.y / MouseScrollUnit::SCROLL_UNIT_CONVERSION_FACTOR,
    };
    for (mut orbit, mut transform, mut projection) in &mut cameras {
        orbit.yaw -= drag.x;
        orbit.pitch = (orbit.pitch + drag.y).clamp(-1.55, 1.55);
        orbit.distance *= 0.9_f32.powf(lines);
        transform.rotation = Quat::from_euler(EulerRot::YXZ, orbit.yaw, -orbit.pitch, 0.0);
        transform.translation = orbit.focus + transform.back() * orbit.distance;
        if let Projection::Perspective(perspective) = &mut *projection {
            perspective.near = orbit.distance / 100.0;
            perspective.near_clip_plane.w = -perspective.near;
            perspective.far = orbit.distance * 1000.0;
        }
    }
}
