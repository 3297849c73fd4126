//! Puts what each view draws into its transparent phase.
//!
//! It runs once Bevy has sorted the phase. All pieces that fall between the same two of Bevy's items form a run,
//! which is one item.

use std::{ops::Range, sync::Arc};

use bevy::{
    core_pipeline::{
        core_2d::Transparent2d,
        core_3d::{Transparent3d, TransparentSortingInfo3d},
        tonemapping::{DebandDither, Tonemapping},
    },
    ecs::{entity::EntityHashMap, query::QueryData, system::SystemParam},
    math::FloatOrd,
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_phase::{DrawFunctions, PhaseItemExtraIndex, ViewSortedRenderPhases},
        render_resource::{BindGroup, CachedComputePipelineId, CachedRenderPipelineId},
        sync_world::MainEntity,
        view::{ExtractedView, RetainedViewEntity},
    },
};

use super::{
    batch::batches_of,
    command::DrawSwarm,
    list::{CameraList, DrawGroup, DrawList},
    look::Pass,
    pipeline::ViewKey,
    pipeline_wait::{CameraVariant, ReadyVariants},
    scene::Lights,
    specialize::{PassDraw, PipelineSpecializer},
};
use crate::gpu::lock;

/// The pipelines and bind groups of one [`DrawGroup`] in one view.
pub(super) struct Draw {
    pub passes: Vec<PassDraw>,
    /// The dynamic offset of the group's `LookUniform` in the frame's uniform buffer.
    pub look_offset: u32,
    /// The compute pipeline that splats its swarm, if that is splatted.
    pub splat_pipeline: Option<CachedComputePipelineId>,
    /// The bind group from which the last two passes read the result of splatting.
    pub splat_bind_group: Option<BindGroup>,
}

/// The particles of one group that are drawn together, in each of its passes.
pub(super) struct DrawBatch {
    pub group: usize,
    pub ranges: Vec<Range<u32>>,
}

pub(super) struct ViewDraws {
    pub list: Arc<CameraList>,
    /// One for each of the list's groups.
    pub draws: Vec<Draw>,
    /// The batches of each phase item.
    pub runs: Vec<Vec<DrawBatch>>,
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

/// Phase items are kept by their entities, and Bevy batches those of meshes. So a run takes an entity that no world
/// has, counting down from this index.
const FIRST_RUN_INDEX: u32 = u32::MAX - 2;

fn entity_of(run: usize) -> (Entity, MainEntity) {
    let entity = Entity::from_raw_u32(FIRST_RUN_INDEX - run as u32).unwrap_or(Entity::PLACEHOLDER);
    (entity, entity.into())
}

/// The index of a phase item's run.
pub(super) fn run_of(entity: MainEntity) -> usize {
    (FIRST_RUN_INDEX - entity.index_u32()) as usize
}

#[derive(SystemParam)]
pub(super) struct Phases<'w> {
    in_2d: ResMut<'w, ViewSortedRenderPhases<Transparent2d>>,
    in_3d: ResMut<'w, ViewSortedRenderPhases<Transparent3d>>,
    functions_2d: Res<'w, DrawFunctions<Transparent2d>>,
    functions_3d: Res<'w, DrawFunctions<Transparent3d>>,
}

impl Phases<'_> {
    /// The sort keys of a view's items, in their order.
    fn keys(&self, view: &RetainedViewEntity) -> Vec<f32> {
        let in_3d = self
            .in_3d
            .get(view)
            .into_iter()
            .flat_map(|phase| phase.items.values().map(|item| item.distance));
        let in_2d = self
            .in_2d
            .get(view)
            .into_iter()
            .flat_map(|phase| phase.items.values().map(|item| item.sort_key.0));
        in_3d.chain(in_2d).collect()
    }

    /// Adds an item for each run, with its sort key and its first pipeline. It comes after those of Bevy's that have the
    /// same key.
    fn add(
        &mut self,
        view: &RetainedViewEntity,
        runs: impl Iterator<Item = (f32, CachedRenderPipelineId)>,
    ) {
        let (extra_index, indexed) = (PhaseItemExtraIndex::None, true);
        if let Some(phase) = self.in_3d.get_mut(view) {
            let draw_function = self.functions_3d.read().id::<DrawSwarm>();
            for (run, (distance, pipeline)) in runs.enumerate() {
                phase.add_transient(Transparent3d {
                    // The keys are not worked out again in this frame.
                    sorting_info: TransparentSortingInfo3d::AlwaysOnTop,
                    distance,
                    pipeline,
                    entity: entity_of(run),
                    draw_function,
                    batch_range: 0..1,
                    extra_index: extra_index.clone(),
                    indexed,
                });
            }
            phase.sort();
        } else if let Some(phase) = self.in_2d.get_mut(view) {
            let draw_function = self.functions_2d.read().id::<DrawSwarm>();
            for (run, (key, pipeline)) in runs.enumerate() {
                phase.add_transient(Transparent2d {
                    sort_key: FloatOrd(key),
                    entity: entity_of(run),
                    pipeline,
                    draw_function,
                    batch_range: 0..1,
                    extracted_index: usize::MAX,
                    extra_index: extra_index.clone(),
                    indexed,
                });
            }
            phase.sort();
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

/// Cuts a camera's pieces into runs at the `others` items of its phase, and batches each. Returns the key and the
/// batches of each run.
fn runs_of(
    list: &CameraList,
    others: &[f32],
    view: &ExtractedView,
    table: &mut Vec<UVec4>,
) -> (Vec<f32>, Vec<Vec<DrawBatch>>) {
    let clip_from_world = view
        .clip_from_world
        .unwrap_or_else(|| view.clip_from_view * view.world_from_view.to_matrix().inverse());
    let first_look = table.len() as u32;
    table.reserve(list.looks.len() + 4 * list.pieces.len());
    table.extend(&list.looks);
    let (mut keys, mut runs, mut rest) = (Vec::new(), Vec::new(), &list.pieces[..]);
    while let Some(first) = rest.first() {
        let next_other = others.get(others.partition_point(|&other| other <= first.key));
        let len = 1 + rest[1..]
            .partition_point(|piece| next_other.is_none_or(|&other| piece.key < other));
        let batches = batches_of(&rest[..len], list, &clip_from_world).into_iter().map(|batch| {
            let group = batch.group as usize;
            let is_merged = list.groups[group].is_merged();
            let chunks = is_merged.then(|| batch.append_chunks(table, first_look));
            DrawBatch {
                group,
                ranges: chunks.map_or_else(|| batch.ranges(), |chunks| Vec::from([chunks])),
            }
        });
        runs.push(batches.collect());
        keys.push(first.key);
        rest = &rest[len..];
    }
    (keys, runs)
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
    draws.views.clear();
    draws.table.clear();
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
        let mut prepare = |passes: &[Pass]| -> Vec<_> {
            let passes = passes.iter().filter_map(|&pass| {
                specializer.prepare(pass, key, list.depth.is_some(), scene, &lights)
            });
            let passes: Vec<_> = passes.collect();
            let ready = passes.iter().filter(|draw| specializer.is_ready(draw));
            let camera = retained.main_entity.id();
            lock(&ready_variants.0)
                .extend(ready.map(|draw| CameraVariant { camera, variant: draw.pass.variant }));
            passes
        };
        list.unseen.iter().for_each(|passes| _ = prepare(passes));
        let all_passes: Vec<_> = list.groups.iter().map(|group| prepare(&group.passes)).collect();
        if list.pieces.is_empty() {
            continue;
        }
        let (keys, runs) = runs_of(list, &phases.keys(retained), view, &mut draws.table);
        let first_pipeline = |run: &Vec<DrawBatch>| {
            all_passes[run[0].group]
                .first()
                .map_or(CachedRenderPipelineId::INVALID, |pass| pass.pipeline)
        };
        phases.add(retained, keys.into_iter().zip(runs.iter().map(first_pipeline)));
        let own =
            list.groups.iter().zip(all_passes).enumerate().map(|(index, (group, mut passes))| {
                // The sums of splats have one place in the order.
                let is_whole =
                    || runs.iter().flatten().filter(|batch| batch.group == index).count() == 1;
                let is_splatted = group.splat_buffers.is_some() && is_whole();
                let splat_pipeline = is_splatted
                    .then(|| specializer.prepare_splats(&mut passes, key, &lights))
                    .flatten();
                Draw { passes, look_offset: 0, splat_pipeline, splat_bind_group: None }
            });
        let own = own.collect();
        draws.views.insert(entity, ViewDraws { list: list.clone(), draws: own, runs });
    }
}
