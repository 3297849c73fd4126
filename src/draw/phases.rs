//! Puts items into Bevy's render phases.

use bevy::{
    core_pipeline::{
        core_2d::Transparent2d,
        core_3d::{AlphaMask3d, Transparent3d, TransparentSortingInfo3d},
        prepass::{AlphaMask3dPrepass, OpaqueNoLightmap3dBatchSetKey, OpaqueNoLightmap3dBinKey},
    },
    ecs::system::SystemParam,
    math::FloatOrd,
    prelude::*,
    render::{
        render_phase::{
            BinnedPhaseItem, BinnedRenderPhaseType, DrawFunctions, PhaseItemExtraIndex,
            ViewBinnedRenderPhases, ViewSortedRenderPhases,
        },
        render_resource::CachedRenderPipelineId,
        sync_world::MainEntity,
        view::RetainedViewEntity,
    },
};

use super::command::{DrawRun, DrawSolids};

/// Phase items are kept by their entities, and Bevy batches those of meshes. So a run takes an entity that no world
/// has, counting down from this index.
const FIRST_RUN_INDEX: u32 = u32::MAX - 2;

pub(super) fn entity_of(run: usize) -> (Entity, MainEntity) {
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
    solid: SolidPhase<'w, AlphaMask3d>,
    prepass: SolidPhase<'w, AlphaMask3dPrepass>,
}

impl Phases<'_> {
    pub fn is_3d(&self, view: &RetainedViewEntity) -> bool {
        self.in_3d.contains_key(view)
    }

    /// All solid particles of a view are one item, in the last phase of the opaque pass and of the prepass.
    pub fn set_solids(&mut self, view: &RetainedViewEntity, has_solids: bool) {
        self.solid.set::<DrawSolids<false>>(view, has_solids);
        self.prepass.set::<DrawSolids<true>>(view, has_solids);
    }

    /// The sort keys of a view's transparent items, in their order.
    pub fn keys(&self, view: &RetainedViewEntity) -> Vec<f32> {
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
    pub fn add(
        &mut self,
        view: &RetainedViewEntity,
        runs: impl Iterator<Item = (f32, CachedRenderPipelineId)>,
    ) {
        let (extra_index, indexed) = (PhaseItemExtraIndex::None, true);
        if let Some(phase) = self.in_3d.get_mut(view) {
            let draw_function = self.functions_3d.read().id::<DrawRun>();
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
            let draw_function = self.functions_2d.read().id::<DrawRun>();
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

/// A phase whose items stay from frame to frame.
#[derive(SystemParam)]
struct SolidPhase<'w, P: BinnedPhaseItem> {
    views: ResMut<'w, ViewBinnedRenderPhases<P>>,
    functions: Res<'w, DrawFunctions<P>>,
}

impl<P> SolidPhase<'_, P>
where
    P: BinnedPhaseItem<
            BatchSetKey = OpaqueNoLightmap3dBatchSetKey,
            BinKey = OpaqueNoLightmap3dBinKey,
        >,
{
    /// Gives a view one item with the render command `C`, or takes that away.
    fn set<C: 'static>(&mut self, view: &RetainedViewEntity, has_item: bool) {
        let Some(phase) = self.views.get_mut(view) else {
            return;
        };
        phase.remove(entity_of(0).1);
        if has_item {
            let key = OpaqueNoLightmap3dBatchSetKey {
                pipeline: CachedRenderPipelineId::INVALID,
                draw_function: self.functions.read().id::<C>(),
                material_bind_group_index: None,
                slabs: default(),
            };
            let bin = OpaqueNoLightmap3dBinKey { asset_id: AssetId::<Mesh>::invalid().untyped() };
            phase.add(key, bin, entity_of(0), default(), BinnedRenderPhaseType::NonMesh);
        }
    }
}
