//! Finds the pipelines for what each view draws, and puts each swarm into its transparent phase.

use bevy::{
    core_pipeline::{
        core_2d::Transparent2d,
        core_3d::{Transparent3d, TransparentSortingInfo3d},
        tonemapping::{DebandDither, Tonemapping},
    },
    ecs::system::SystemParam,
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
    hold::Compiled,
    list::{DrawList, Sight},
    look::{Geometry, Pass, Variant},
    pipeline::{Key, Layouts, Pipelines, Shaders, ViewKey},
    scene::Lights,
    splat,
};
use crate::gpu::{context::Compute, lock};

pub(super) struct PassDraw {
    pub pass: Pass,
    pub pipeline: CachedRenderPipelineId,
    /// It takes Bevy's own bindings of the view.
    pub is_in_scene: bool,
    pub group: Option<BindGroup>,
}

/// One swarm in one view.
pub(super) struct Draw {
    pub sight: Sight,
    pub depth: Option<AssetId<Image>>,
    pub passes: Vec<PassDraw>,
    /// Of its look in the frame's uniform buffer.
    pub offset: u32,
    /// The pipeline that splats it, and the bind group from which its last two passes read the result.
    pub splatting: Option<CachedComputePipelineId>,
    pub splats: Option<BindGroup>,
}

/// By the view's entity in the render world, and the swarm's in the main world.
#[derive(Resource, Default)]
pub(super) struct Draws(pub HashMap<(Entity, Entity), Draw>);

#[derive(SystemParam)]
pub(super) struct Workshop<'w> {
    pipelines: ResMut<'w, Pipelines>,
    cache: Res<'w, PipelineCache>,
    compute: Option<Res<'w, Compute>>,
    shaders: Res<'w, Shaders>,
    layouts: Res<'w, Layouts>,
    meshes: Res<'w, RenderAssets<RenderMesh>>,
}

impl Workshop<'_> {
    /// `scene` is the key of a 3D view that has lights, and whether it has fog.
    fn prepare(
        &mut self,
        pass: Pass,
        view: ViewKey,
        has_depth: bool,
        scene: Option<(u64, bool)>,
        lights: &Lights,
    ) -> Option<PassDraw> {
        let asked = pass.variant;
        let variant = Variant {
            is_soft: asked.is_soft && has_depth,
            is_lit: asked.is_lit && scene.is_some(),
            is_fogged: asked.is_fogged && scene.is_some_and(|(_, has_fog)| has_fog),
            ..asked
        };
        let scene = scene.filter(|_| variant.is_lit || variant.is_fogged).map(|(key, _)| key);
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
        let pipeline =
            *self.pipelines.drawing.entry(Key { variant, view, mesh, scene }).or_insert_with_key(
                |key| {
                    self.cache.queue_render_pipeline(key.describe(
                        scene.and_then(|scene| lights.bindings(scene)),
                        &self.shaders,
                        &self.layouts,
                    ))
                },
            );
        Some(PassDraw { pass, pipeline, is_in_scene: scene.is_some(), group: None })
    }

    /// Puts the passes of splatting in place of the last, once all their pipelines are ready.
    fn prepare_splats(
        &mut self,
        passes: &mut Vec<PassDraw>,
        view: ViewKey,
        lights: &Lights,
    ) -> Option<CachedComputePipelineId> {
        let quads = passes.last().filter(|quads| !quads.is_in_scene)?.pass;
        let splatting =
            *self.pipelines.splatting.entry((view, quads.variant.form)).or_insert_with_key(
                |&key| {
                    let mut pipeline = splat::pass::describe(key, &self.shaders, &self.layouts);
                    self.compute.iter().for_each(|compute| compute.check_bounds_of(&mut pipeline));
                    self.cache.queue_compute_pipeline(pipeline)
                },
            );
        let [large, sums] = [Geometry::LargeSpots, Geometry::Splats].map(|geometry| {
            let pass = Pass { variant: Variant { geometry, ..quads.variant }, ..quads };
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
    functions: (Res<'w, DrawFunctions<Transparent2d>>, Res<'w, DrawFunctions<Transparent3d>>),
}

impl Phases<'_> {
    fn add(&mut self, view: &RetainedViewEntity, sight: &Sight, first: &PassDraw) {
        let (entity, centre, pipeline) =
            ((Entity::PLACEHOLDER, sight.swarm.entity.into()), sight.swarm.centre, first.pipeline);
        let (batch_range, extra_index, indexed) = (0..1, PhaseItemExtraIndex::None, true);
        if let Some(phase) = self.in_3d.get_mut(view) {
            // Solid particles write depth, and so come before all that is transparent.
            let depth_bias = if first.pass.variant.is_solid { f32::NEG_INFINITY } else { 0.0 };
            let sorting_info = TransparentSortingInfo3d::Sorted { mesh_center: centre, depth_bias };
            let draw_function = self.functions.1.read().id::<DrawSwarm>();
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
            let draw_function = self.functions.0.read().id::<DrawSwarm>();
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

type Views<'a> = (
    Entity,
    &'a ExtractedView,
    &'a ExtractedCamera,
    &'a Msaa,
    Option<&'a Tonemapping>,
    Option<&'a DebandDither>,
);

pub(super) fn queue(
    (list, compiled, lights): (Res<DrawList>, Res<Compiled>, Lights),
    mut draws: ResMut<Draws>,
    mut workshop: Workshop,
    mut phases: Phases,
    views: Query<Views>,
) {
    draws.0.clear();
    for (entity, view, camera, msaa, tonemapping, dither) in &views {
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
        for sight in &list.sights {
            let mut passes: Vec<_> = sight
                .swarm
                .passes
                .iter()
                .filter_map(|&pass| {
                    workshop.prepare(pass, key, list.depth.is_some(), scene, &lights)
                })
                .collect();
            let ready = passes
                .iter()
                .filter(|draw| workshop.cache.get_render_pipeline(draw.pipeline).is_some());
            lock(&compiled.0)
                .extend(ready.map(|draw| (retained.main_entity.id(), draw.pass.variant)));
            let splatting = sight
                .canvas
                .as_ref()
                .and_then(|_| workshop.prepare_splats(&mut passes, key, &lights));
            if let Some(first) = passes.first().filter(|_| sight.is_in_view) {
                phases.add(retained, sight, first);
                draws.0.insert(
                    (entity, sight.swarm.entity),
                    Draw {
                        sight: sight.clone(),
                        depth: list.depth,
                        passes,
                        offset: 0,
                        splatting,
                        splats: None,
                    },
                );
            }
        }
    }
}
