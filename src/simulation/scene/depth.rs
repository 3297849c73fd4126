//! The depth of the opaque scene, for soft edges, for the depth collider and for particles behind glass.

use std::sync::{Arc, Mutex};

use bevy::{
    ecs::{entity::EntityHashMap, query::QueryData},
    prelude::*,
};
use encase::ShaderType;
use wgpu::{TextureFormat, TextureUsages};

use super::{needs::SceneNeeds, state::Scene};
use crate::{
    gpu::{
        context::Compute,
        kernel::compose::{EmbeddedShader, embedded_shader},
        lock,
    },
    maths::MATHS,
};

pub(crate) static DEPTH_COLLIDER: EmbeddedShader = embedded_shader!("depth.wgsl", MATHS);

/// Put it on one 3D camera. Effects with [`Collision::with_depth`](crate::Collision::with_depth) then
/// collide with what it saw in the frame before.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands) {
///     commands.spawn((Camera3d::default(), DepthCollider::default()));
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::scene::depth"]
pub struct DepthCollider;

/// As in `depth.wgsl`.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct DepthView {
    view_from_world: Mat4,
    world_from_view: Mat4,
    clip_from_view: Mat4,
    view_from_clip: Mat4,
    viewport: Vec4,
}

/// On a 3D camera while something needs its depth. Drawing copies that here after the opaque pass.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(crate) struct SceneDepth {
    pub image: Handle<Image>,
    size: UVec2,
    /// The camera's view in the frame that the image is of.
    view: DepthView,
}

/// What only the render world knows of each 3D camera, by its entity in the main world. Both worlds have it.
#[derive(Resource, Clone, Default)]
pub(crate) struct ViewReports(pub Arc<Mutex<EntityHashMap<ViewReport>>>);

#[derive(Clone, Copy, Default)]
pub(crate) struct ViewReport {
    /// It has drawn a transmissive material at some time.
    pub has_seen_glass: bool,
    /// Its `MainPassResolutionOverride`.
    pub resolution: Option<UVec2>,
}

/// What the depth collider's camera saw in the frame before.
#[derive(Clone)]
pub(super) struct DepthSurface {
    pub image: Handle<Image>,
    pub view: DepthView,
}

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct DepthCamera {
    entity: Entity,
    camera: &'static Camera,
    transform: &'static GlobalTransform,
    depth: Option<&'static mut SceneDepth>,
    is_collider: Has<DepthCollider>,
}

/// Gives each 3D camera a [`SceneDepth`] while that is needed, and hands the depth collider's to the scene.
pub(super) fn sync_cameras(
    mut commands: Commands,
    compute: Res<Compute>,
    mut scene: ResMut<Scene>,
    mut cameras: Query<DepthCamera, With<Camera3d>>,
    needs: Res<SceneNeeds>,
    reports: Option<Res<ViewReports>>,
) {
    let colliders = cameras.iter().filter(|camera| camera.is_collider).count();
    if needs.collides_with_depth && colliders != 1 {
        warn_once!(
            "an effect collides with depth, but {colliders} 3D cameras have `DepthCollider`; put it on exactly one"
        );
    }

    let mut reports = reports.as_ref().map(|reports| lock(&reports.0));
    reports.iter_mut().for_each(|reports| reports.retain(|&camera, _| cameras.contains(camera)));
    scene.depth = None;
    for DepthCameraItem { entity, camera, transform, depth, is_collider } in &mut cameras {
        let report =
            reports.as_ref().and_then(|reports| reports.get(&entity).copied()).unwrap_or_default();
        // The depth collider's camera keeps its depth ready, so that a new swarm has it for its first step.
        let Some(size) = camera.physical_target_size().filter(|size| {
            (needs.has_soft_edges || is_collider || report.has_seen_glass) && size.min_element() > 0
        }) else {
            depth.inspect(|_| _ = commands.entity(entity).try_remove::<SceneDepth>());
            continue;
        };
        let viewport = camera.physical_viewport_rect().unwrap_or_default().as_rect();
        let drawn = report.resolution.map_or(viewport.size(), |size| size.as_vec2());
        let clip_from_view = camera.clip_from_view();
        let view = DepthView {
            view_from_world: transform.affine().inverse().into(),
            world_from_view: transform.to_matrix(),
            clip_from_view,
            view_from_clip: clip_from_view.inverse(),
            viewport: viewport.min.extend(drawn.x).extend(drawn.y),
        };
        match depth.filter(|depth| depth.size == size && !compute.is_changed()) {
            Some(mut depth) => {
                scene.depth = scene.depth.take().or_else(|| {
                    is_collider
                        .then(|| DepthSurface { image: depth.image.clone(), view: depth.view })
                });
                depth.view = if camera.is_active { view } else { depth.view };
            }
            None => {
                let mut image = Image::new_uninit(
                    bevy::image::ToExtents::to_extents(size),
                    wgpu::TextureDimension::D2,
                    TextureFormat::R32Float,
                    default(),
                );
                image.texture_descriptor.usage |= TextureUsages::RENDER_ATTACHMENT;
                match compute.image(image) {
                    Ok(image) => {
                        _ = commands.entity(entity).try_insert(SceneDepth { image, size, view })
                    }
                    Err(error) => compute.report(error),
                }
            }
        }
    }
}
