//! Decides which of a view's render passes draws each of its pieces, and with which pipelines.
//!
//! It runs once Bevy has sorted the transparent phase. All blended pieces that fall between the same two of Bevy's
//! items form a run, which is one item.

use std::{ops::Range, sync::Arc};

use bevy::{
    camera::MainPassResolutionOverride,
    core_pipeline::{
        oit::resolve::OitResolvePipelineId,
        prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass, NormalPrepass},
        tonemapping::{DebandDither, Tonemapping},
    },
    ecs::{entity::EntityHashMap, query::QueryData},
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_resource::{BindGroup, CachedComputePipelineId, CachedRenderPipelineId},
        texture::CachedTexture,
        view::ExtractedView,
    },
};

use super::{
    batch::batches_of,
    glass::GlassTargets,
    liquid::{
        DropStage,
        pipeline::{SurfaceKey, SurfacePipelines},
        targets::{Layers, SurfaceTargets},
    },
    list::{CameraList, DrawGroup, DrawList, LATE_SOLID_KEY, LIQUID_KEY, ListedPiece, SOLID_KEY},
    pass::{Geometry, Pass},
    phases::Phases,
    pipeline::{SceneKey, Stage, ViewKey},
    pipeline_wait::{CameraVariant, PipelineState, PipelineStates},
    scene::Lights,
    specialize::{PassDraw, PipelineSpecializer},
};
use crate::{gpu::lock, simulation::scene::depth::ViewReports};

/// The pipelines and bind groups of one [`DrawGroup`] in one view.
#[derive(Default)]
pub(super) struct Draw {
    pub passes: Vec<PassDraw>,
    /// The same passes for the prepass or a shadow map, and for what is behind glass or a liquid. They are empty where not needed.
    pub prepasses: Vec<PassDraw>,
    pub glass_passes: Vec<PassDraw>,
    /// Of a liquid, the pass that adds up its drops.
    pub sum_passes: Vec<PassDraw>,
    /// The dynamic offset of the group's `LookUniform` in the frame's uniform buffer.
    pub look_offset: u32,
    /// The compute pipeline that splats its swarm, if that is splatted.
    pub splat_pipeline: Option<CachedComputePipelineId>,
    /// The bind group from which the last two passes read the result of splatting.
    pub splat_bind_group: Option<BindGroup>,
}

impl Draw {
    pub fn all_passes_mut(&mut self) -> impl Iterator<Item = &mut PassDraw> {
        [&mut self.passes, &mut self.prepasses, &mut self.glass_passes, &mut self.sum_passes]
            .into_iter()
            .flatten()
    }
}

/// The particles of one group that are drawn together, in each of its passes.
pub(super) struct DrawBatch {
    pub group: usize,
    pub ranges: Vec<Range<u32>>,
}

#[derive(Default)]
pub(super) struct ViewDraws {
    pub list: Arc<CameraList>,
    /// One for each of the list's groups.
    pub draws: Vec<Draw>,
    /// In 3D, the batches of the solid pieces, and of the [late](DrawGroup::is_late) ones.
    pub solids: Vec<DrawBatch>,
    pub late_solids: Vec<DrawBatch>,
    /// In 3D, the batches of the liquids. If there are any, the pipelines of their surface once those are ready, and its
    /// images once resources are prepared.
    pub liquids: Vec<DrawBatch>,
    pub surface_pipelines: Option<SurfacePipelines>,
    pub surface_targets: Option<SurfaceTargets>,
    /// Bevy draws something transparent or transmissive in it.
    pub has_see_through_meshes: bool,
    /// In 2D, the fields of the liquids, once resources are prepared.
    pub fields: Vec<Layers>,
    /// The batches of each item of the transparent phase.
    pub runs: Vec<Vec<DrawBatch>>,
    /// It has order-independent transparency, so its one run is drawn after that phase.
    pub is_layered: bool,
    /// Some of its particles may be behind a transmissive material.
    pub has_glass: bool,
    /// They are there if it has, once bind groups are prepared.
    pub glass_targets: Option<GlassTargets>,
    /// The batches that read the scene's colour, and the copy of that once resources are prepared.
    pub over_scene: Vec<DrawBatch>,
    pub scene_color: Option<CachedTexture>,
}

impl ViewDraws {
    pub fn groups(&self) -> impl Iterator<Item = (&DrawGroup, &Draw)> {
        self.list.groups.iter().zip(&self.draws)
    }

    pub fn groups_mut(&mut self) -> impl Iterator<Item = (&DrawGroup, &mut Draw)> {
        self.list.groups.iter().zip(&mut self.draws)
    }
}

/// The draws of this frame.
#[derive(Resource, Default)]
pub(super) struct Draws {
    /// By the view's entity in the render world.
    pub views: EntityHashMap<ViewDraws>,
    /// The looks and chunks of all merged draws.
    pub table: Vec<UVec4>,
}

#[derive(QueryData)]
pub(super) struct QueuedView {
    entity: Entity,
    view: &'static ExtractedView,
    camera: &'static ExtractedCamera,
    msaa: &'static Msaa,
    tonemapping: Option<&'static Tonemapping>,
    dither: Option<&'static DebandDither>,
    resolution: Option<&'static MainPassResolutionOverride>,
    resolves_layers: Has<OitResolvePipelineId>,
    has_depth_prepass: Has<DepthPrepass>,
    is_deferred: Has<DeferredPrepass>,
    has_normals: Has<NormalPrepass>,
    has_motion_vectors: Has<MotionVectorPrepass>,
}

/// What decides the pipelines of one view.
struct ViewStages {
    camera: Entity,
    key: ViewKey,
    scene: Option<SceneKey>,
    has_depth: bool,
    is_layered: bool,
    prepass: Option<Stage>,
    has_glass: bool,
    is_3d: bool,
    /// Particles may have to be drawn behind a liquid.
    has_liquid: bool,
}

impl ViewStages {
    fn new(item: &QueuedViewItem, list: &CameraList, is_3d: bool, lights: &Lights) -> Self {
        let QueuedViewItem { view, camera, has_normals, has_motion_vectors, .. } = *item;
        let retained = &view.retained_view_entity;
        let scene = lights.key_of(retained).filter(|_| is_3d);
        let has_prepass =
            item.has_depth_prepass || item.is_deferred || has_normals || has_motion_vectors;
        Self {
            camera: retained.main_entity.id(),
            key: ViewKey {
                format: view.target_format,
                samples: item.msaa.samples(),
                tonemapping: item.tonemapping.copied().filter(|_| !camera.hdr),
                dithers: is_3d && item.dither == Some(&DebandDither::Enabled),
                compositing: camera.compositing_space.filter(|_| !is_3d),
            },
            scene,
            has_depth: list.depth.is_some(),
            is_layered: item.resolves_layers && scene.is_some_and(|scene| scene.has_layers),
            prepass: (is_3d && has_prepass).then_some(Stage::Prepass {
                normals: has_normals,
                motion_vectors: has_motion_vectors,
            }),
            has_glass: list.depth.is_some() && lights.sees_glass(retained),
            is_3d,
            has_liquid: list.depth.is_some() && !list.liquid_bounds.is_empty(),
        }
    }

    fn surface_key(&self) -> SurfaceKey {
        SurfaceKey {
            view: self.key,
            scene: self.scene.map(|scene| scene.bits),
            has_fog: self.scene.is_some_and(|scene| scene.has_fog),
            has_depth: self.has_depth,
        }
    }

    /// As [`prepare`](Self::prepare), for the drops of a liquid. It has no passes until all its pipelines are ready.
    fn prepare_liquid(
        &self,
        drops: &Pass,
        specializer: &mut PipelineSpecializer,
        lights: &Lights,
        states: &PipelineStates,
    ) -> Draw {
        if !specializer.draws_liquids() {
            return default();
        }
        let stages = match self.is_3d {
            true => [DropStage::Nearest, DropStage::Sums],
            false => [DropStage::Blobs, DropStage::Field],
        };
        let [passes, sum_passes] = stages.map(|stage| {
            Vec::from_iter(specializer.prepare(
                drops.clone(),
                Stage::Drops(stage),
                self.key,
                false,
                None,
                lights,
            ))
        });
        let surface =
            self.is_3d.then(|| specializer.prepare_surface(self.surface_key(), lights).ids());
        let of_drops = passes.iter().chain(&sum_passes).map(|pass| pass.pipeline);
        let state = specializer.state_of(of_drops.chain(surface.into_iter().flatten()));
        lock(&states.0)
            .insert(CameraVariant { camera: self.camera, variant: drops.variant }, state);
        if state == PipelineState::Ready {
            Draw { passes, sum_passes, ..default() }
        } else {
            default()
        }
    }

    /// Finds or queues the pipelines of some passes, and notes how far those of the main pass have got.
    fn prepare(
        &self,
        passes: &[Pass],
        is_late: bool,
        specializer: &mut PipelineSpecializer,
        lights: &Lights,
        states: &PipelineStates,
    ) -> Draw {
        let variant = passes[0].variant;
        if variant.geometry == Geometry::Drops {
            return self.prepare_liquid(&passes[0], specializer, lights, states);
        }
        let (is_solid, is_in_scene) = (variant.is_solid, !variant.reads_color());
        // A factor on what is behind cannot be one of the layers.
        let is_layer = self.is_layered && is_in_scene && !is_solid && !variant.is_multiplied;
        let mut prepare = |stage: Option<Stage>, scene| -> Vec<_> {
            let prepare = |pass: &Pass| {
                specializer.prepare(pass.clone(), stage?, self.key, self.has_depth, scene, lights)
            };
            passes.iter().filter_map(prepare).collect()
        };
        let main = if is_layer { Stage::Layered } else { Stage::Main };
        let mut draw = Draw {
            passes: prepare(Some(main), self.scene),
            prepasses: prepare(self.prepass.filter(|_| is_solid && is_in_scene), None),
            glass_passes: prepare(
                ((self.has_glass || self.has_liquid) && is_in_scene && (is_late || !is_solid))
                    .then_some(Stage::BehindGlass),
                self.scene,
            ),
            ..default()
        };
        let mut states = lock(&states.0);
        for pass in &draw.passes {
            let state = specializer.state_of(std::iter::once(pass.pipeline));
            states.insert(CameraVariant { camera: self.camera, variant: pass.pass.variant }, state);
            // Depth with no colour would be a hole in the scene.
            if state != PipelineState::Ready {
                draw.prepasses.clear();
            }
        }
        draw
    }
}

/// Batches the pieces of one view.
pub(super) struct Batcher<'a> {
    list: &'a CameraList,
    pub clip_from_world: Mat4,
    table: &'a mut Vec<UVec4>,
    first_look: u32,
}

impl<'a> Batcher<'a> {
    pub fn new(list: &'a CameraList, view: &ExtractedView, table: &'a mut Vec<UVec4>) -> Self {
        let clip_from_world = view
            .clip_from_world
            .unwrap_or_else(|| view.clip_from_view * view.world_from_view.to_matrix().inverse());
        let first_look = table.len() as u32;
        table.reserve(list.looks.len() + 4 * list.pieces.len());
        table.extend(&list.looks);
        Self { list, clip_from_world, table, first_look }
    }

    /// Takes the first `count` of the pieces.
    pub fn take(&mut self, pieces: &mut &[ListedPiece], count: usize) -> Vec<DrawBatch> {
        let taken = pieces.split_off(..count).unwrap_or_default();
        let batches =
            batches_of(taken, self.list, &self.clip_from_world).into_iter().map(|batch| {
                let group = batch.group as usize;
                let chunks = self.list.groups[group]
                    .is_merged()
                    .then(|| batch.append_chunks(self.table, self.first_look));
                DrawBatch {
                    group,
                    ranges: chunks.map_or_else(|| batch.ranges(), |chunks| Vec::from([chunks])),
                }
            });
        batches.collect()
    }

    /// Cuts pieces into runs at the sort keys of the `others` in their phase. Returns the key and the batches of each.
    fn runs(
        &mut self,
        mut pieces: &[ListedPiece],
        others: &[f32],
    ) -> (Vec<f32>, Vec<Vec<DrawBatch>>) {
        let next_run = || {
            let key = pieces.first()?.key;
            let next_other = others.get(others.partition_point(|&other| other <= key));
            let len = 1 + pieces[1..]
                .partition_point(|piece| next_other.is_none_or(|&other| piece.key < other));
            Some((key, self.take(&mut pieces, len)))
        };
        std::iter::from_fn(next_run).unzip()
    }
}

pub(super) fn queue(
    list: Res<DrawList>,
    (states, reports): (Res<PipelineStates>, Res<ViewReports>),
    lights: Lights,
    mut draws: ResMut<Draws>,
    mut specializer: PipelineSpecializer,
    mut phases: Phases,
    views: Query<QueuedView>,
) {
    draws.views.clear();
    draws.table.clear();
    for item in &views {
        let retained = &item.view.retained_view_entity;
        phases.set_solids(retained, false);
        let Some(list) = list.cameras.get(&retained.main_entity.id()) else {
            continue;
        };
        let stages = ViewStages::new(&item, list, phases.is_3d(retained), &lights);
        {
            let mut reports = lock(&reports.0);
            let report = reports.entry(stages.camera).or_default();
            report.has_seen_glass |= lights.sees_glass(retained);
            report.resolution = item.resolution.map(|size| size.0);
        }
        let mut prepare = |passes: &[Pass], is_late| {
            stages.prepare(passes, is_late, &mut specializer, &lights, &states)
        };
        list.unseen.iter().for_each(|passes| _ = prepare(passes, false));
        let mut own: Vec<_> =
            list.groups.iter().map(|group| prepare(&group.passes, group.is_late)).collect();
        if list.pieces.is_empty() {
            continue;
        }

        let mut batcher = Batcher::new(list, item.view, &mut draws.table);
        let in_scene =
            list.pieces.partition_point(|piece| !list.groups[piece.group as usize].is_over_scene());
        let (mut pieces, last) = list.pieces.split_at(in_scene);
        let over_scene = batcher.take(&mut &*last, last.len());
        let [solids, late_solids, liquids] = [SOLID_KEY, LATE_SOLID_KEY, LIQUID_KEY].map(|key| {
            let count = pieces.partition_point(|piece| piece.key <= key);
            batcher.take(&mut pieces, count)
        });
        phases.set_solids(retained, !solids.is_empty());
        let others = if stages.is_layered { Vec::new() } else { phases.keys(retained) };
        let (keys, runs) = batcher.runs(pieces, &others);
        if !stages.is_layered {
            let first_pipeline = |run: &Vec<DrawBatch>| {
                own[run[0].group]
                    .passes
                    .first()
                    .map_or(CachedRenderPipelineId::INVALID, |pass| pass.pipeline)
            };
            phases.add(retained, keys.into_iter().zip(runs.iter().map(first_pipeline)));
        }
        for (index, (group, draw)) in list.groups.iter().zip(&mut own).enumerate() {
            // The sums of splats have one place in the order.
            let is_whole =
                || runs.iter().flatten().filter(|batch| batch.group == index).count() == 1;
            if group.splat_buffers.is_some() && is_whole() {
                draw.splat_pipeline =
                    specializer.prepare_splats(&mut draw.passes, stages.key, &lights);
            }
        }
        let view = ViewDraws {
            list: list.clone(),
            surface_pipelines: (liquids.iter().any(|batch| !own[batch.group].passes.is_empty()))
                .then(|| specializer.prepare_surface(stages.surface_key(), &lights)),
            liquids,
            has_see_through_meshes: stages.has_glass || !others.is_empty(),
            has_glass: stages.has_glass && own.iter().any(|draw| !draw.glass_passes.is_empty()),
            draws: own,
            solids,
            late_solids,
            runs,
            is_layered: stages.is_layered,
            over_scene,
            ..default()
        };
        draws.views.insert(item.entity, view);
    }
}
