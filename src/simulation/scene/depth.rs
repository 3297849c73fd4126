//! The depth of the opaque scene, for soft edges and for the depth collider.

use bevy::prelude::*;
use encase::ShaderType;
use wgpu::{TextureFormat, TextureUsages};

use super::Scene;
use crate::{gpu::context::Compute, simulation::runtime::Runtime};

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
    /// The view that it holds.
    view: DepthView,
}

type Cameras<'a> =
    (Entity, &'a Camera, &'a GlobalTransform, Option<&'a mut SceneDepth>, Has<DepthCollider>);

pub(in crate::simulation) fn follow_cameras(
    mut commands: Commands,
    compute: Res<Compute>,
    mut scene: ResMut<Scene>,
    mut cameras: Query<Cameras, With<Camera3d>>,
    swarms: Query<&Runtime>,
) {
    let effects =
        || swarms.iter().flat_map(|runtime| &runtime.live).map(|live| &live.loaded.effect);
    let softens = effects().any(|effect| effect.is_soft());
    let collides = effects().any(|effect| {
        effect.collision.is_some_and(|collision| collision.depth_thickness.is_some())
    });
    let named = cameras.iter().filter(|(.., is_collider)| *is_collider).count();
    if collides && named != 1 {
        warn_once!(
            "an effect collides with depth, but {named} 3D cameras have `DepthCollider`; put it on exactly one"
        );
    }

    scene.depth = None;
    for (entity, camera, transform, depth, is_collider) in &mut cameras {
        // A named camera keeps its depth ready, so that a new swarm has it for its first step.
        let Some(size) = camera
            .physical_target_size()
            .filter(|size| (softens || is_collider) && size.min_element() > 0)
        else {
            depth.inspect(|_| _ = commands.entity(entity).try_remove::<SceneDepth>());
            continue;
        };
        let (viewport, clip_from_view) = (
            camera.physical_viewport_rect().unwrap_or_default().as_rect(),
            camera.clip_from_view(),
        );
        let view = DepthView {
            view_from_world: transform.affine().inverse().into(),
            world_from_view: transform.to_matrix(),
            clip_from_view,
            view_from_clip: clip_from_view.inverse(),
            viewport: viewport.min.extend(viewport.width()).extend(viewport.height()),
        };
        match depth.filter(|depth| depth.size == size && !compute.is_changed()) {
            Some(mut depth) => {
                scene.depth = scene
                    .depth
                    .take()
                    .or_else(|| is_collider.then(|| (depth.image.clone(), depth.view)));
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
