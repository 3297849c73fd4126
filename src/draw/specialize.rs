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
        renderer::{RenderAdapter, RenderDevice},
    },
};

use super::{
    liquid::pipeline::{SurfaceKey, SurfacePipelines, is_supported},
    maps,
    pass::{DrawVariant, Geometry, Pass},
    pipeline::{Layouts, PipelineKey, Pipelines, SceneKey, Shaders, SplatKey, Stage, ViewKey},
    pipeline_wait::PipelineState,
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
    /// Group 1 of a pass over drops that reads what an earlier one has drawn.
    pub liquid_group: Option<BindGroup>,
}

#[derive(SystemParam)]
pub(super) struct PipelineSpecializer<'w> {
    pipelines: ResMut<'w, Pipelines>,
    cache: Res<'w, PipelineCache>,
    compute: Option<Res<'w, Compute>>,
    shaders: Res<'w, Shaders>,
    layouts: Res<'w, Layouts>,
    device: Res<'w, RenderDevice>,
    adapter: Res<'w, RenderAdapter>,
    meshes: Res<'w, RenderAssets<RenderMesh>>,
}

impl PipelineSpecializer<'_> {
    /// How far some pipelines have got, which are of no use without each other.
    pub fn state_of(
        &self,
        pipelines: impl Iterator<Item = CachedRenderPipelineId>,
    ) -> PipelineState {
        let mut lacking =
            pipelines.filter(|&id| self.cache.get_render_pipeline(id).is_none()).peekable();
        let is_compiling = |id| {
            matches!(self.cache.get_render_pipeline_state(id), CachedPipelineState::Creating(_))
        };
        if lacking.peek().is_none() {
            PipelineState::Ready
        } else if lacking.any(is_compiling) {
            PipelineState::Compiling
        } else {
            PipelineState::Stalled
        }
    }

    /// Whether the device can draw liquids. The log says so if it cannot.
    pub fn draws_liquids(&mut self) -> bool {
        let can = *self.pipelines.draws_liquids.get_or_insert_with(|| is_supported(&self.adapter));
        if !can {
            error_once!(
                "`LiquidSurface` is not drawn, since this device cannot draw into images of floats; use a `Billboard` on it"
            );
        }
        can
    }

    /// Finds or queues the pipelines that draw the surface of liquids in a 3D view.
    pub fn prepare_surface(&mut self, key: SurfaceKey, lights: &Lights) -> SurfacePipelines {
        *self.pipelines.surfaces.entry(key).or_insert_with(|| {
            let describe = |scene| key.describe(scene, &self.shaders, &self.layouts);
            let lit = key.scene.and_then(|scene| lights.bindings(scene)).map(|scene| describe(Some(scene)));
            let lit = lit.filter(|[.., shade]| {
                let fits = maps::fits(shade, &self.device.limits());
                if !fits {
                    warn!(
                        "liquids have a fixed light and no fog, since the camera's lighting leaves no room for their five \
                         textures on this device; remove a prepass or a light probe"
                    );
                }
                fits
            });
            let is_lit = lit.is_some();
            let [smooth, limits, mask, shade] =
                lit.unwrap_or_else(|| describe(None)).map(|pipeline| self.cache.queue_render_pipeline(pipeline));
            SurfacePipelines { smooth, limits, mask, shade, is_lit }
        })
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
            liquid_group: None,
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
                .filter(|draw| self.cache.get_render_pipeline(draw.pipeline).is_some())
        });
        self.cache.get_compute_pipeline(splatting)?;
        passes.splice(passes.len() - 1.., [large?, sums?]);
        Some(splatting)
    }
}
