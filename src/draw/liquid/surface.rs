//! Encodes the passes that draw the liquids of a 3D view.

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_phase::TrackedRenderPass,
        render_resource::*,
        renderer::{RenderContext, RenderDevice, ViewQuery},
        texture::{FallbackImageZero, GpuImage},
        view::ExtractedView,
    },
};

use super::{
    behind::draw_things_behind,
    pipeline::SurfacePipelines,
    targets::{SurfaceTargets, cleared},
};
use crate::draw::{
    bind::Bindings,
    command::{BoundView, DrawResources, ViewEncoder},
    depth::DepthCopier,
    own_passes::{ViewTargets, ViewTargetsItem},
    pipeline::Layouts,
};

/// As many as `smooth.wgsl` has strides.
const SMOOTHING_PASSES: u32 = 6;
/// Above `NOTHING` in `lens.wgsl`.
const NO_LIQUID: f64 = 2e30;

#[derive(SystemParam)]
pub(in crate::draw) struct SurfaceResources<'w> {
    device: Res<'w, RenderDevice>,
    cache: Res<'w, PipelineCache>,
    layouts: Res<'w, Layouts>,
    bindings: Res<'w, Bindings>,
    images: Res<'w, RenderAssets<GpuImage>>,
    /// As a depth, it shows nothing.
    zero: Res<'w, FallbackImageZero>,
}

impl SurfaceResources<'_> {
    fn bind(&self, layout: &BindGroupLayoutDescriptor, entries: &[BindGroupEntry]) -> BindGroup {
        self.device.create_bind_group("liquid", &self.cache.get_bind_group_layout(layout), entries)
    }
}

/// All that the passes of one view take.
pub(super) struct SurfaceEncoder<'a, 'w, 's> {
    pub view: &'a ViewEncoder<'a>,
    pub main: &'a ViewTargetsItem<'w, 's>,
    pub targets: &'a SurfaceTargets,
    pub pipelines: SurfacePipelines,
    resources: &'a SurfaceResources<'a>,
    scene_depth: &'a TextureView,
    optics: BindGroup,
}

impl SurfaceEncoder<'_, '_, '_> {
    /// Draws the `index`th triangle of `screen.wgsl` with a pipeline that imports `optics.wgsl`.
    pub fn cover_view<'p>(
        &'p self,
        pass: &mut TrackedRenderPass<'p>,
        pipeline: CachedRenderPipelineId,
        is_lit: bool,
        index: u32,
    ) -> Option<()> {
        pass.set_render_pipeline(self.resources.cache.get_render_pipeline(pipeline)?);
        self.view.bind_view(pass, is_lit)?;
        if !is_lit {
            pass.set_bind_group(1, &self.resources.bindings.empty, &[]);
        }
        pass.set_bind_group(2, &self.optics, &[]);
        pass.draw(3 * index..3 * index + 3, 0..1);
        Some(())
    }

    /// Fills an image from some distances, with the `index`th triangle of `screen.wgsl`.
    fn filter(
        &self,
        context: &mut RenderContext,
        pipeline: CachedRenderPipelineId,
        [distances, target]: [&TextureView; 2],
        index: u32,
    ) -> Option<()> {
        let inputs = self.resources.bind(
            &self.resources.layouts.liquid.distances,
            &BindGroupEntries::sequential((distances, &self.targets.finishes, self.scene_depth)),
        );
        let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
            label: Some("liquid filter"),
            color_attachments: &[cleared(target, 0.0)],
            ..default()
        });
        pass.set_render_pipeline(self.resources.cache.get_render_pipeline(pipeline)?);
        self.view.bind_view(&mut pass, false)?;
        pass.set_bind_group(1, &inputs, &[]);
        pass.draw(3 * index..3 * index + 3, 0..1);
        Some(())
    }

    /// Draws the drops, and leaves the smooth surface and the sums in the targets.
    fn find_surface(&self, context: &mut RenderContext) -> Option<()> {
        let Self { view, pipelines, .. } = *self;
        let SurfaceTargets { distances: [first, second], finishes, depth, limits, sums, .. } =
            self.targets;
        let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
            label: Some("nearest drops"),
            color_attachments: &[cleared(first, NO_LIQUID), cleared(finishes, 0.0)],
            depth_stencil_attachment: Some(RenderPassDepthStencilAttachment {
                view: depth,
                depth_ops: Some(Operations { load: LoadOp::Clear(0.0), store: StoreOp::Discard }),
                stencil_ops: None,
            }),
            ..default()
        });
        view.draw(&mut pass, &view.draws.liquids, |draw| &draw.passes);
        drop(pass);
        for index in 0..SMOOTHING_PASSES {
            let images = if index % 2 == 0 { [first, second] } else { [second, first] };
            self.filter(context, pipelines.smooth, images, index)?;
        }
        self.filter(context, pipelines.limits, [first, limits], 0)?;
        let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
            label: Some("sums of drops"),
            color_attachments: &sums.attachments(),
            ..default()
        });
        view.draw(&mut pass, &view.draws.liquids, |draw| &draw.sum_passes);
        Some(())
    }
}

/// Liquids are drawn before glass, so that they show through it. If any collides with the depth of the view, all are
/// [late](crate::draw::list::DrawGroup::is_late), and are drawn once that depth has been copied.
pub(in crate::draw) fn draw_liquids<const IS_LATE: bool>(
    world: &World,
    view: ViewQuery<(BoundView, ViewTargets, &ExtractedView)>,
    (draws, resources): (DrawResources, SurfaceResources),
    copier: DepthCopier,
    mut context: RenderContext,
) {
    let entity = view.entity();
    let (view, main, extracted) = view.into_inner();
    let Some(view) = draws.of_view(view) else {
        return;
    };
    let (list, draws) = (&view.draws.list, view.draws);
    let (Some(pipelines), Some(targets), Some(scene_color)) =
        (draws.surface_pipelines, &draws.surface_targets, &draws.scene_color)
    else {
        return;
    };
    if draws.liquids.iter().any(|batch| list.groups[batch.group].is_late) != IS_LATE {
        return;
    }
    let is_copied = !IS_LATE && copier.copy(list, main.depth, &mut context).is_some();
    let depth = list.depth.filter(|_| IS_LATE || is_copied);
    let depth = depth.and_then(|depth| resources.images.get(depth)).unwrap_or(&resources.zero);
    let optics = BindGroupEntries::sequential((
        &targets.distances[0],
        &targets.finishes,
        &targets.sums.all,
        &depth.texture_view,
        &scene_color.default_view,
        &resources.bindings.smooth,
    ));
    let encoder = SurfaceEncoder {
        view: &view,
        main: &main,
        targets,
        pipelines,
        resources: &resources,
        scene_depth: &depth.texture_view,
        optics: resources.bind(&resources.layouts.liquid.optics, &optics),
    };
    if encoder.find_surface(&mut context).is_none() {
        return;
    }
    draw_things_behind(&encoder, world, (entity, extracted), IS_LATE, &mut context);
    main.copy_color(&mut context, &scene_color.texture);
    let mut pass = main.begin_main(&mut context, "liquid surface");
    encoder.cover_view(&mut pass, pipelines.shade, pipelines.is_lit, 0);
}
