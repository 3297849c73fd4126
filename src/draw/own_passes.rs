//! The render passes of particles that fit none of Bevy's phases.

use bevy::{
    camera::{MainPassResolutionOverride, Viewport},
    core_pipeline::prepass::ViewPrepassTextures,
    ecs::query::QueryData,
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_phase::TrackedRenderPass,
        render_resource::*,
        renderer::{RenderContext, ViewQuery},
        view::{ViewDepthTexture, ViewTarget},
    },
};

use super::command::{BoundView, DrawResources, ViewEncoder};

/// What a view draws into.
#[derive(QueryData)]
pub(super) struct ViewTargets {
    camera: &'static ExtractedCamera,
    resolution: Option<&'static MainPassResolutionOverride>,
    pub color: &'static ViewTarget,
    pub depth: &'static ViewDepthTexture,
    prepass: Option<&'static ViewPrepassTextures>,
}

impl ViewTargetsItem<'_, '_> {
    /// Begins a render pass in the view's viewport.
    pub fn begin<'a>(
        &self,
        context: &'a mut RenderContext,
        label: &'static str,
        color_attachments: &[Option<RenderPassColorAttachment>],
        depth: RenderPassDepthStencilAttachment,
    ) -> TrackedRenderPass<'a> {
        let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
            label: Some(label),
            color_attachments,
            depth_stencil_attachment: Some(depth),
            ..default()
        });
        let viewport =
            Viewport::from_viewport_and_override(self.camera.viewport.as_ref(), self.resolution);
        viewport.inspect(|viewport| pass.set_camera_viewport(viewport));
        pass
    }

    /// Draws the late solids into the normals and motion vectors of the prepass, and into `depth`.
    fn draw_late_prepass(
        &self,
        context: &mut RenderContext,
        view: &ViewEncoder,
        prepass: &ViewPrepassTextures,
        depth: RenderPassDepthStencilAttachment,
    ) {
        let colors = [&prepass.normal, &prepass.motion_vectors, &None, &None]
            .map(|own| own.as_ref().map(|own| own.get_attachment()));
        let colors = if colors.iter().any(Option::is_some) { &colors[..] } else { &[] };
        let mut pass = self.begin(context, "late particle prepass", colors, depth);
        view.draw(&mut pass, &view.draws.late_solids, |draw| &draw.prepasses);
    }

    /// Copies the picture so far into a texture of its size and format.
    pub fn copy_color(&self, context: &mut RenderContext, copy: &Texture) {
        // A view that has drawn nothing else has yet to be cleared.
        drop(self.begin_main(context, "scene before particles"));
        let main = self.color.main_texture();
        context.command_encoder().copy_texture_to_texture(
            main.as_image_copy(),
            copy.as_image_copy(),
            main.size(),
        );
    }

    pub fn begin_main<'a>(
        &self,
        context: &'a mut RenderContext,
        label: &'static str,
    ) -> TrackedRenderPass<'a> {
        self.begin(
            context,
            label,
            &[Some(self.color.get_color_attachment())],
            self.depth.get_attachment(StoreOp::Store),
        )
    }
}

/// Adds the solid particles that collide with the view's depth to the prepass. They go straight into its copy of the
/// depth, so that the depth buffer stays free of them.
pub(super) fn add_late_solids_to_prepass(
    view: ViewQuery<(BoundView, ViewTargets)>,
    resources: DrawResources,
    mut context: RenderContext,
) {
    let (view, targets) = view.into_inner();
    if let Some(view) = resources.of_view(view).filter(|view| !view.draws.late_solids.is_empty())
        && let Some(prepass) = targets.prepass
        && let Some(copy) = prepass.depth_view()
    {
        let depth = RenderPassDepthStencilAttachment {
            view: copy,
            depth_ops: Some(Operations { load: LoadOp::Load, store: StoreOp::Store }),
            stencil_ops: None,
        };
        targets.draw_late_prepass(&mut context, &view, prepass, depth);
    }
}

/// Draws the solid particles that collide with the view's depth, once that has been copied.
pub(super) fn draw_late_solids(
    view: ViewQuery<(BoundView, ViewTargets)>,
    resources: DrawResources,
    mut context: RenderContext,
) {
    let (view, targets) = view.into_inner();
    let Some(view) = resources.of_view(view).filter(|view| !view.draws.late_solids.is_empty())
    else {
        return;
    };
    if let Some(prepass) = targets.prepass.filter(|prepass| prepass.depth.is_none()) {
        let depth = targets.depth.get_attachment(StoreOp::Store);
        targets.draw_late_prepass(&mut context, &view, prepass, depth);
    }
    let mut pass = targets.begin_main(&mut context, "late solid particles");
    view.draw(&mut pass, &view.draws.late_solids, |draw| &draw.passes);
}

/// Draws the blended particles of a view with order-independent transparency. They must see the layers of all meshes,
/// which only a new pass is sure to.
pub(super) fn draw_layered(
    view: ViewQuery<(BoundView, ViewTargets)>,
    resources: DrawResources,
    mut context: RenderContext,
) {
    let (view, targets) = view.into_inner();
    if let Some(view) = resources.of_view(view).filter(|view| view.draws.is_layered) {
        for run in &view.draws.runs {
            view.draw(&mut targets.begin_main(&mut context, "layered particles"), run, |draw| {
                &draw.passes
            });
        }
    }
}
