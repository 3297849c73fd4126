//! Finds the cameras that draw a swarm.

use bevy::{
    camera::{
        primitives::Frustum,
        visibility::{NoCpuCulling, RenderLayers},
    },
    ecs::query::QueryData,
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::scene::CameraFog;
use crate::{
    effect::Effect,
    simulation::scene::depth::{DepthCollider, SceneDepth},
};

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
    frustum: &'static Frustum,
    pub never_culls: Has<NoCpuCulling>,
    pub depth: Option<&'static SceneDepth>,
    pub is_depth_collider: Has<DepthCollider>,
}

impl DrawCameraItem<'_, '_> {
    pub fn sees(&self, bounds: Aabb3d) -> bool {
        let (centre, half) = (bounds.center(), bounds.half_size());
        // As for meshes, the far plane culls nothing.
        self.frustum.half_spaces[..5]
            .iter()
            .all(|side| side.normal().dot(centre) + side.d() + side.normal().abs().dot(half) >= 0.0)
    }

    /// Whether the camera renders anything in this frame.
    pub fn is_rendering(&self) -> bool {
        let has_target =
            self.camera.physical_viewport_size().is_some_and(|size| size.min_element() > 0);
        self.camera.is_active && has_target && (self.is_2d || self.is_3d)
    }

    fn renders(&self, layers: &RenderLayers) -> bool {
        self.is_rendering() && self.layers.unwrap_or_default().intersects(layers)
    }
}

/// The key of what is kept for one swarm in one camera. Both entities are in the main world.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CameraSwarm {
    pub camera: Entity,
    pub swarm: Entity,
}

/// Those of some views whose cameras draw an effect on these layers.
pub(super) fn cameras_for<'a, 'w: 'a, V>(
    views: &'a mut [V],
    camera_of: fn(&V) -> &DrawCameraItem<'w, 'w>,
    effect: &Effect,
    layers: Option<&'a RenderLayers>,
) -> impl Iterator<Item = &'a mut V> + use<'a, 'w, V> {
    let is_planar = effect.planar.is_some();
    let renders = move |view: &V| camera_of(view).renders(layers.unwrap_or_default());
    // A 3D game may have a 2D camera for its interface, and a 2D game a 3D one for its backdrop.
    let suits = move |view: &V| camera_of(view).is_2d == is_planar;
    let any_suits = views.iter().any(|view| renders(view) && suits(view));
    views.iter_mut().filter(move |view| renders(view) && (suits(view) || !any_suits))
}
