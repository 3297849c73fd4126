//! Lets transmissive materials refract the blended particles behind them.
//!
//! Such a material shows a copy of what was drawn before it, and hides all that is drawn behind it later. So the glass
//! is first drawn aside, for its depth alone. The fragments behind that are drawn before the copy is made, and the
//! transparent phase draws exactly the others.

use bevy::{
    core_pipeline::core_3d::CORE_3D_DEPTH_FORMAT,
    image::ToExtents,
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_resource::*,
        renderer::{RenderContext, RenderDevice, ViewQuery},
        texture::{CachedTexture, TextureCache},
        view::ExtractedView,
    },
};

use super::{
    command::{BoundView, DrawResources},
    depth::DepthCopier,
    own_passes::ViewTargets,
    queue::Draws,
    scene::draw_glass,
};

/// What the glass is drawn into for its depth. Its pipelines need a target for colour too.
pub(super) struct GlassTargets {
    color: CachedTexture,
    depth: CachedTexture,
}

pub(super) fn prepare_targets(
    mut draws: ResMut<Draws>,
    mut textures: ResMut<TextureCache>,
    device: Res<RenderDevice>,
    views: Query<(&ExtractedView, &ExtractedCamera, &Msaa)>,
) {
    for (&entity, draws) in draws.views.iter_mut().filter(|(_, draws)| draws.has_glass) {
        if let Ok((view, ExtractedCamera { physical_target_size: Some(size), .. }, msaa)) =
            views.get(entity)
        {
            let [color, depth] = [view.target_format, CORE_3D_DEPTH_FORMAT].map(|format| {
                let descriptor = TextureDescriptor {
                    label: Some("glass"),
                    size: size.to_extents(),
                    mip_level_count: 1,
                    sample_count: msaa.samples(),
                    dimension: TextureDimension::D2,
                    format,
                    usage: TextureUsages::RENDER_ATTACHMENT,
                    view_formats: &[],
                };
                textures.get(&device, descriptor)
            });
            draws.glass_targets = Some(GlassTargets { color, depth });
        }
    }
}

pub(super) fn draw_behind_glass(
    world: &World,
    view: ViewQuery<(BoundView, ViewTargets, &ExtractedView)>,
    resources: DrawResources,
    copier: DepthCopier,
    mut context: RenderContext,
) {
    let entity = view.entity();
    let (view, targets, extracted) = view.into_inner();
    let Some(view) = resources.of_view(view) else {
        return;
    };
    let Some(GlassTargets { color, depth }) = &view.draws.glass_targets else {
        return;
    };
    if copier.copy(&view.draws.list, targets.depth, &mut context).is_none() {
        return;
    }
    let depth = |load, store| RenderPassDepthStencilAttachment {
        view: &depth.default_view,
        depth_ops: Some(Operations { load, store }),
        stencil_ops: None,
    };
    let unseen = RenderPassColorAttachment {
        view: &color.default_view,
        depth_slice: None,
        resolve_target: None,
        ops: Operations { load: LoadOp::Clear(default()), store: StoreOp::Discard },
    };
    let mut pass = targets.begin(
        &mut context,
        "glass depth",
        &[Some(unseen)],
        depth(LoadOp::Clear(0.0), StoreOp::Store),
    );
    let has_depth = draw_glass(world, (entity, &extracted.retained_view_entity), &mut pass);
    drop(pass);
    if has_depth {
        let color = [Some(targets.color.get_color_attachment())];
        let mut pass = targets.begin(
            &mut context,
            "particles behind glass",
            &color,
            depth(LoadOp::Load, StoreOp::Discard),
        );
        for batches in [&view.draws.late_solids].into_iter().chain(&view.draws.runs) {
            view.draw(&mut pass, batches, |draw| &draw.glass_passes);
        }
    }
}
