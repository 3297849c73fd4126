//! Finds the cameras that draw a swarm.

use bevy::{
    camera::{
        primitives::Frustum,
        visibility::{NoCpuCulling, RenderLayers},
    },
    ecs::query::QueryData,
    prelude::*,
};

use super::scene::CameraFog;
use crate::{effect::Effect, simulation::scene::depth::SceneDepth};

/// What drawing needs to know of a camera in the main world.
#[derive(QueryData)]
pub(super) struct DrawCamera {
    pub entity: Entity,
    pub camera: &'static Camera,
    layers: Option<&'static RenderLayers>,
    pub is_2d: Has<Camera2d>,
    pub is_3d: Has<Camera3d>,
    pub has_fog: Has<CameraFog>,
    pub transform: &'static GlobalTransform,
    pub frustum: &'static Frustum,
    pub never_culls: Has<NoCpuCulling>,
    pub depth: Option<&'static SceneDepth>,
}

impl DrawCameraItem<'_, '_> {
    /// Whether the camera renders anything on these layers in this frame.
    fn renders(&self, layers: &RenderLayers) -> bool {
        let has_target =
            self.camera.physical_viewport_size().is_some_and(|size| size.min_element() > 0);
        self.camera.is_active
            && has_target
            && (self.is_2d || self.is_3d)
            && self.layers.unwrap_or_default().intersects(layers)
    }
}

/// The key of what is kept for one swarm in one camera. Both entities are in the main world.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CameraSwarm {
    pub camera: Entity,
    pub swarm: Entity,
}

/// The cameras that draw an effect on these layers.
pub(super) fn cameras_for<'a>(
    cameras: &'a Query<DrawCamera>,
    effect: &Effect,
    layers: Option<&RenderLayers>,
) -> Vec<DrawCameraItem<'a, 'a>> {
    let mut found: Vec<_> =
        cameras.iter().filter(|camera| camera.renders(layers.unwrap_or_default())).collect();
    // A 3D game may have a 2D camera for its interface, and a 2D game a 3D one for its backdrop.
    let suits_effect = |camera: &DrawCameraItem| camera.is_2d == effect.planar.is_some();
    if found.iter().any(suits_effect) {
        found.retain(suits_effect);
    }
    found
}
