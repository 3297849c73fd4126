//! Finds the pipelines for what each view draws, and puts each swarm into its transparent phase.

use bevy::{
    core_pipeline::{
        core_2d::Transparent2d,
        core_3d::{Transparent3d, TransparentSortingInfo3d},
        tonemapping::{DebandDither, Tonemapping},
    },
    ecs::{query::QueryData, system::SystemParam},
    math::FloatOrd,
    platform::collections::HashMap,
    prelude::*,
    render::{
        camera::ExtractedCamera,
        mesh::RenderMesh,
        render_asset::RenderAssets,
        render_phase::{DrawFunctions, PhaseItemExtraIndex, ViewSortedRenderPhases},
        render_resource::{
            BindGroup, CachedComputePipelineId, CachedRenderPipelineId, PipelineCache,
        },
        view::{ExtractedView, RetainedViewEntity},
    },
};

use super::{
    command::DrawSwarm,
    list::{DrawList, ViewItem},
    look::{DrawVariant, Geometry, Pass},
    pipeline::{Layouts, PipelineKey, Pipelines, SceneKey, Shaders, SplatKey, ViewKey},
    pipeline_wait::{CameraVariant, ReadyVariants},
    scene::Lights,
    splat,
};
use crate::gpu::{context::Compute, lock};

/// One pass of a [`Draw`], with its pipeline.
pub(super) struct PassDraw {
    pub pass: Pass,
    pub pipeline: CachedRenderPipelineId,
    /// Whether the pass is lit or fogged, and so takes Bevy's own bind groups of the view.
    pub is_in_scene: bool,
    /// The swarm's bind group, once `bind::prepare` has made it.
    pub bind_group: Option<BindGroup>,
}

/// One swarm in one view.
pub(super) struct Draw {
    pub view_item: ViewItem,
    /// The copy of the view's opaque depth, for soft edges.
    pub depth: Option<AssetId<Image>>,
    pub passes: Vec<PassDraw>,
    /// The dynamic offset of the swarm's `LookUniform` in the frame's uniform buffer.
    pub look_offset: u32,
    /// The compute pipeline that splats the swarm, if it is splatted.
    pub splat_pipeline: Option<CachedComputePipelineId>,
    /// The bind group from which the last two passes read the result of splatting.
    pub splat_bind_group: Option<BindGroup>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct DrawKey {
    /// The view's entity in the render world.
    pub view: Entity,
    /// The swarm's entity in the main world.
    pub swarm: Entity,
}

/// The draws of this frame.
#[derive(Resource, Default)]
pub(super) struct Draws(pub HashMap<DrawKey, Draw>);

#[derive(SystemParam)]
pub(super) struct PipelineSpecializer<'w> {
    pipelines: ResMut<'w, Pipelines>,
    cache: Res<'w, PipelineCache>,
    compute: Option<Res<'w, Compute>>,
    shaders: Res<'w, Shaders>,
    layouts: Res<'w, Layouts>,
    meshes: Res<'w, RenderAssets<RenderMesh>>,
}

impl PipelineSpecializer<'_> {
    /// Finds or queues the pipeline of one pass. Gives `None` if its mesh is missing or has no positions.
    fn prepare(
        &mut self,
        pass: Pass,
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
            ..asked
        };
        let scene = scene.filter(|_| variant.is_lit || variant.is_fogged).map(|scene| scene.bits);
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
        let pipeline = *self
            .pipelines
            .drawing
            .entry(PipelineKey { variant, view, mesh, scene })
            .or_insert_with_key(|key| {
                self.cache.queue_render_pipeline(key.describe(
                    scene.and_then(|scene| lights.bindings(scene)),
                    &self.shaders,
                    &self.layouts,
                ))
            });
        Some(PassDraw { pass, pipeline, is_in_scene: scene.is_some(), bind_group: None })
    }

    /// Replaces the pass of billboards, which is the last, with the two passes of splatting, once all their
    /// pipelines are ready. Returns the compute pipeline if it has done so.
    fn prepare_splats(
        &mut self,
        passes: &mut Vec<PassDraw>,
        view: ViewKey,
        lights: &Lights,
    ) -> Option<CachedComputePipelineId> {
        let quads = passes.last().filter(|quads| !quads.is_in_scene)?.pass;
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
            let pass = Pass { variant: DrawVariant { geometry, ..quads.variant }, ..quads };
            self.prepare(pass, view, false, None, lights)
                .filter(|draw| self.cache.get_render_pipeline(draw.pipeline).is_some())
        });
        self.cache.get_compute_pipeline(splatting)?;
        passes.splice(passes.len() - 1.., [large?, sums?]);
        Some(splatting)
    }
}

#[derive(SystemParam)]
pub(super) struct Phases<'w> {
    in_2d: ResMut<'w, ViewSortedRenderPhases<Transparent2d>>,
    in_3d: ResMut<'w, ViewSortedRenderPhases<Transparent3d>>,
    functions_2d: Res<'w, DrawFunctions<Transparent2d>>,
    functions_3d: Res<'w, DrawFunctions<Transparent3d>>,
}

impl Phases<'_> {
    /// Adds one phase item for all passes of a swarm. `first` is the first of those passes.
    fn add(&mut self, view: &RetainedViewEntity, view_item: &ViewItem, first: &PassDraw) {
        let entity = (Entity::PLACEHOLDER, view_item.swarm.entity.into());
        let centre = view_item.swarm.centre;
        let pipeline = first.pipeline;
        let batch_range = 0..1;
        let extra_index = PhaseItemExtraIndex::None;
        let indexed = true;
        if let Some(phase) = self.in_3d.get_mut(view) {
            // Solid particles write depth, and so come before all that is transparent.
            let depth_bias = if first.pass.variant.is_solid { f32::NEG_INFINITY } else { 0.0 };
            let sorting_info = TransparentSortingInfo3d::Sorted { mesh_center: centre, depth_bias };
            let draw_function = self.functions_3d.read().id::<DrawSwarm>();
            phase.add_transient(Transparent3d {
                sorting_info,
                distance: 0.0,
                pipeline,
                entity,
                draw_function,
                batch_range,
                extra_index,
                indexed,
            });
        } else if let Some(phase) = self.in_2d.get_mut(view) {
            let draw_function = self.functions_2d.read().id::<DrawSwarm>();
            phase.add_transient(Transparent2d {
                sort_key: FloatOrd(centre.z),
                entity,
                pipeline,
                draw_function,
                batch_range,
                extracted_index: usize::MAX,
                extra_index,
                indexed,
            });
        }
    }
}

#[derive(QueryData)]
pub(super) struct QueuedView {
    entity: Entity,
    view: &'static ExtractedView,
    camera: &'static ExtractedCamera,
    msaa: &'static Msaa,
    tonemapping: Option<&'static Tonemapping>,
    dither: Option<&'static DebandDither>,
}

pub(super) fn queue(
    list: Res<DrawList>,
    ready_variants: Res<ReadyVariants>,
    lights: Lights,
    mut draws: ResMut<Draws>,
    mut specializer: PipelineSpecializer,
    mut phases: Phases,
    views: Query<QueuedView>,
) {
    draws.0.clear();
    for QueuedViewItem { entity, view, camera, msaa, tonemapping, dither } in &views {
        let retained = &view.retained_view_entity;
        let Some(list) = list.cameras.get(&retained.main_entity.id()) else {
            continue;
        };
        let is_3d = phases.in_3d.contains_key(retained);
        let key = ViewKey {
            format: view.target_format,
            samples: msaa.samples(),
            tonemapping: tonemapping.copied().filter(|_| !camera.hdr),
            dithers: is_3d && dither == Some(&DebandDither::Enabled),
            compositing: camera.compositing_space.filter(|_| !is_3d),
        };
        let scene = lights.key_of(retained).filter(|_| is_3d);
        for view_item in &list.view_items {
            let mut passes: Vec<_> = view_item
                .swarm
                .passes
                .iter()
                .filter_map(|&pass| {
                    specializer.prepare(pass, key, list.depth.is_some(), scene, &lights)
                })
                .collect();
            let ready = passes
                .iter()
                .filter(|draw| specializer.cache.get_render_pipeline(draw.pipeline).is_some());
            lock(&ready_variants.0).extend(ready.map(|draw| CameraVariant {
                camera: retained.main_entity.id(),
                variant: draw.pass.variant,
            }));
            let splat_pipeline = view_item
                .splat_buffers
                .as_ref()
                .and_then(|_| specializer.prepare_splats(&mut passes, key, &lights));
            if let Some(first) = passes.first().filter(|_| view_item.is_in_view) {
                phases.add(retained, view_item, first);
                draws.0.insert(
                    DrawKey { view: entity, swarm: view_item.swarm.entity },
                    Draw {
                        view_item: view_item.clone(),
                        depth: list.depth,
                        passes,
                        look_offset: 0,
                        splat_pipeline,
                        splat_bind_group: None,
                    },
                );
            }
        }
    }
}
