//! Draws the particles whose materials read the colour of the scene.
//!
//! They come after all that is transparent, and read a copy of the picture so far. So heat haze bends flames and smoke too,
//! and does not wipe them out.

use bevy::{
    prelude::*,
    render::{
        render_resource::*,
        renderer::{RenderContext, RenderDevice, ViewQuery},
        texture::TextureCache,
        view::ViewTarget,
    },
};

use super::{
    command::{BoundView, DrawResources},
    own_passes::ViewTargets,
    queue::{Draws, ViewDraws},
};

/// Liquids use the same copy, earlier in the frame.
pub(super) fn prepare_copies(
    mut draws: ResMut<Draws>,
    mut textures: ResMut<TextureCache>,
    device: Res<RenderDevice>,
    views: Query<&ViewTarget>,
) {
    let needs_copy =
        |draws: &ViewDraws| !draws.over_scene.is_empty() || draws.surface_pipelines.is_some();
    for (&entity, draws) in draws.views.iter_mut().filter(|(_, draws)| needs_copy(draws)) {
        let Ok(main) = views.get(entity).map(ViewTarget::main_texture) else {
            continue;
        };
        if !main.usage().contains(TextureUsages::COPY_SRC) {
            warn_once!(
                "a liquid or a particle material reads the scene's colour, which needs `COPY_SRC` in the camera's `CameraMainTextureUsages`; add it"
            );
            continue;
        }
        let descriptor = TextureDescriptor {
            label: Some("scene colour"),
            size: main.size(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: TextureDimension::D2,
            format: main.format(),
            usage: TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST,
            view_formats: &[],
        };
        draws.scene_color = Some(textures.get(&device, descriptor));
    }
}

pub(super) fn draw_over_scene(
    view: ViewQuery<(BoundView, ViewTargets)>,
    resources: DrawResources,
    mut context: RenderContext,
) {
    let (view, targets) = view.into_inner();
    if let Some(view) = resources.of_view(view).filter(|view| !view.draws.over_scene.is_empty())
        && let Some(copy) = &view.draws.scene_color
    {
        targets.copy_color(&mut context, &copy.texture);
        let mut pass = targets.begin_main(&mut context, "particles over the scene");
        view.draw(&mut pass, &view.draws.over_scene, |draw| &draw.passes);
    }
}
