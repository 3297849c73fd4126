//! Finds or queues the pipelines of passes.

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{
        mesh::RenderMesh,
        render_asset::RenderAssets,
        render_resource::{
            BindGroup, CachedComputePipelineId, CachedPipelineState, CachedRenderPipelineId,
            PipelineCache,
        },
        renderer::RenderDevice,
    },
};

use super::{
    maps,
    pass::{DrawVariant, Geometry, Pass},
    pipeline::{Layouts, PipelineKey, Pipelines, SceneKey, Shaders, SplatKey, Stage, ViewKey},
    scene::Lights,
    splat,
};
use crate::gpu::context::Compute;

/// One pass with its pipeline.
pub(super) struct PassDraw {
    pub pass: Pass,
    pub stage: Stage,
    pub pipeline: CachedRenderPipelineId,
    /// Whether the pass is lit, fogged or layered, and so takes Bevy's own bind groups of the view.
    pub is_in_scene: bool,
    /// The bind group of its swarms, once `bind::prepare` has made it.
    pub bind_group: Option<BindGroup>,
    /// That of its [maps], if it has any.
    pub map_group: Option<BindGroup>,
}

#[derive(SystemParam)]
pub(super) struct PipelineSpecializer<'w> {
    pipelines: ResMut<'w, Pipelines>,
    cache: Res<'w, PipelineCache>,
    compute: Option<Res<'w, Compute>>,
    shaders: Res<'w, Shaders>,
    layouts: Res<'w, Layouts>,
    device: Res<'w, RenderDevice>,
    meshes: Res<'w, RenderAssets<RenderMesh>>,
}

impl PipelineSpecializer<'_> {
    pub fn is_ready(&self, pass: &PassDraw) -> bool {
        self.cache.get_render_pipeline(pass.pipeline).is_some()
    }

    pub fn is_compiling(&self, pass: &PassDraw) -> bool {
        matches!(
            self.cache.get_render_pipeline_state(pass.pipeline),
            CachedPipelineState::Creating(_)
        )
    }

    /// Finds or queues the pipeline of one pass. Gives `None` if its mesh is missing or has no positions, or if it
    /// has more textures than the device allows.
    pub fn prepare(
        &mut self,
        pass: Pass,
        stage: Stage,
        view: ViewKey,
        has_depth: bool,
        scene: Option<SceneKey>,
        lights: &Lights,
    ) -> Option<PassDraw> {
        let asked = pass.variant;
        let variant = DrawVariant {
            is_soft: asked.is_soft && has_depth,
            is_lit: asked.is_lit && scene.is_some(),
            is_fogged: asked.is_fogged && scene.is_some_and(|scene| scene.has_fog),
            ..asked.in_stage(stage)
        };
        let scene = scene
            .filter(|_| variant.is_lit || variant.is_fogged || stage == Stage::Layered)
            .map(|scene| scene.bits);
        let mesh = match pass.mesh {
            Some(mesh) => Some(
                self.meshes
                    .get(mesh)
                    .filter(|mesh| mesh.layout.0.contains(Mesh::ATTRIBUTE_POSITION))?
                    .layout
                    .clone(),
            ),
            None => None,
        };
        let pipeline = (*self
            .pipelines
            .drawing
            .entry(PipelineKey { stage, variant, view, mesh, scene })
            .or_insert_with_key(|key| {
                let pipeline = key.describe(scene.and_then(|scene| lights.bindings(scene)), &self.shaders, &self.layouts);
                if !maps::fits(&pipeline, &self.device.limits()) {
                    error!(
                        "particles are not drawn, since their maps and textures and those of the camera's lighting are more \
                         than this device allows; give them fewer, or remove `Lit` and set `Fog(false)`"
                    );
                    return None;
                }
                Some(self.cache.queue_render_pipeline(pipeline))
            }))?;
        Some(PassDraw {
            pass,
            stage,
            pipeline,
            is_in_scene: scene.is_some(),
            bind_group: None,
            map_group: None,
        })
    }

    /// Replaces the pass of billboards, which is the last, with the two passes of splatting, once all their
    /// pipelines are ready. Returns the compute pipeline if it has done so.
    pub fn prepare_splats(
        &mut self,
        passes: &mut Vec<PassDraw>,
        view: ViewKey,
        lights: &Lights,
    ) -> Option<CachedComputePipelineId> {
        let quads = passes.last().filter(|quads| !quads.is_in_scene)?.pass.clone();
        let splatting = *self
            .pipelines
            .splatting
            .entry(SplatKey { view, form: quads.variant.form })
            .or_insert_with_key(|&key| {
                let mut pipeline = splat::pass::describe(key, &self.shaders, &self.layouts);
                self.compute.iter().for_each(|compute| compute.check_bounds_of(&mut pipeline));
                self.cache.queue_compute_pipeline(pipeline)
            });
        let [large, sums] = [Geometry::LargeSpots, Geometry::Splats].map(|geometry| {
            let pass = Pass {
                variant: DrawVariant { geometry, is_merged: false, ..quads.variant },
                ..quads.clone()
            };
            self.prepare(pass, Stage::Main, view, false, None, lights)
                .filter(|draw| self.is_ready(draw))
        });
        self.cache.get_compute_pipeline(splatting)?;
        passes.splice(passes.len() - 1.., [large?, sums?]);
        Some(splatting)
    }
}
