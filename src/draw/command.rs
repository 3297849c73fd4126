//! Encodes the draws of some batches in one view.

use std::ops::Range;

use bevy::{
    core_pipeline::prepass::PreviousViewUniformOffset,
    ecs::{
        query::{QueryData, ROQueryItem},
        system::{SystemParam, SystemParamItem},
    },
    prelude::*,
    render::{
        mesh::{RenderMesh, RenderMeshBufferInfo, allocator::MeshAllocator},
        render_asset::RenderAssets,
        render_phase::{PhaseItem, RenderCommand, RenderCommandResult, TrackedRenderPass},
        render_resource::{IndexFormat, PipelineCache},
        view::ViewUniformOffset,
    },
};

use super::{
    bind::Bindings,
    liquid::DropStage,
    pass::Geometry,
    phases::run_of,
    pipeline::{BATCH, Stage},
    queue::{Draw, DrawBatch, Draws, ViewDraws},
    scene,
    specialize::PassDraw,
    splat::TILES,
};

#[derive(SystemParam)]
pub(super) struct DrawResources<'w> {
    draws: Res<'w, Draws>,
    bindings: Res<'w, Bindings>,
    cache: Res<'w, PipelineCache>,
    meshes: Res<'w, RenderAssets<RenderMesh>>,
    allocator: Res<'w, MeshAllocator>,
}

/// The bindings of a view.
#[derive(QueryData)]
pub(super) struct BoundView {
    entity: Entity,
    offset: &'static ViewUniformOffset,
    earlier_offset: Option<&'static PreviousViewUniformOffset>,
    lit: Option<&'static scene::LitView>,
}

/// All that encoding the draws of one view takes.
pub(super) struct ViewEncoder<'w> {
    pub draws: &'w ViewDraws,
    view: Entity,
    /// The dynamic offsets of its uniforms, for this frame and the one before.
    offset: u32,
    earlier_offset: Option<u32>,
    lit: Option<&'w scene::LitView>,
    bindings: &'w Bindings,
    cache: &'w PipelineCache,
    meshes: &'w RenderAssets<RenderMesh>,
    allocator: &'w MeshAllocator,
}

impl<'w> DrawResources<'w> {
    /// Gives `None` if the view draws no particles.
    pub fn of_view<'v, 'q: 'v>(self, view: BoundViewItem<'q, '_>) -> Option<ViewEncoder<'v>>
    where
        'w: 'v,
    {
        Some(ViewEncoder {
            draws: self.draws.into_inner().views.get(&view.entity)?,
            view: view.entity,
            offset: view.offset.offset,
            earlier_offset: view.earlier_offset.map(|own| own.offset),
            lit: view.lit,
            bindings: self.bindings.into_inner(),
            cache: self.cache.into_inner(),
            meshes: self.meshes.into_inner(),
            allocator: self.allocator.into_inner(),
        })
    }
}

impl<'w> ViewEncoder<'w> {
    /// Draws batches in the passes that `passes` picks. One whose pipeline or assets are not there yet is left out.
    pub fn draw<'p>(
        &self,
        encoder: &mut TrackedRenderPass<'p>,
        batches: &[DrawBatch],
        passes: fn(&Draw) -> &[PassDraw],
    ) where
        'w: 'p,
    {
        for batch in batches {
            passes(&self.draws.draws[batch.group])
                .iter()
                .for_each(|pass| _ = self.draw_pass(encoder, batch, pass));
        }
    }

    /// Sets group 0 of the view. In the scene, that is Bevy's own, which comes with a group 1.
    pub fn bind_view<'p>(
        &self,
        encoder: &mut TrackedRenderPass<'p>,
        is_in_scene: bool,
    ) -> Option<()>
    where
        'w: 'p,
    {
        if is_in_scene {
            scene::bind(self.lit?, encoder);
        } else {
            encoder.set_bind_group(0, self.bindings.views.get(&self.view)?, &[self.offset]);
        }
        Some(())
    }

    fn draw_pass<'p>(
        &self,
        encoder: &mut TrackedRenderPass<'p>,
        batch: &DrawBatch,
        pass: &'w PassDraw,
    ) -> Option<()>
    where
        'w: 'p,
    {
        let Self { draws, bindings, .. } = *self;
        let (group, draw) = (&draws.list.groups[batch.group], &draws.draws[batch.group]);
        encoder.set_render_pipeline(self.cache.get_render_pipeline(pass.pipeline)?);
        let geometry = pass.pass.variant.geometry;
        self.bind_view(encoder, pass.is_in_scene)?;
        if !pass.is_in_scene {
            match (pass.stage, geometry) {
                (Stage::Prepass { motion_vectors: true, .. }, _) => {
                    encoder.set_bind_group(
                        1,
                        bindings.earlier_views.as_ref()?,
                        &[self.earlier_offset?],
                    );
                }
                (_, Geometry::LargeSpots | Geometry::Splats) => {
                    encoder.set_bind_group(1, draw.splat_bind_group.as_ref()?, &[])
                }
                (Stage::Drops(DropStage::Sums | DropStage::Blobs), _) => {
                    encoder.set_bind_group(1, pass.liquid_group.as_ref()?, &[])
                }
                _ => encoder.set_bind_group(1, &bindings.empty, &[]),
            }
        }
        encoder.set_bind_group(2, pass.bind_group.as_ref()?, &[draw.look_offset]);
        if let Some(maps) = &pass.map_group {
            encoder.set_bind_group(3, maps, &[]);
        }

        match (geometry, pass.pass.mesh) {
            (_, Some(mesh)) => {
                draw_meshes(encoder, mesh, self.meshes.get(mesh)?, self.allocator, &batch.ranges)?
            }
            (Geometry::Splats, _) => draw_quads(encoder, bindings, 0..TILES),
            (Geometry::LargeSpots, _) => {
                encoder.set_index_buffer(bindings.indices.slice(..), IndexFormat::Uint16);
                encoder
                    .wgpu_pass()
                    .draw_indexed_indirect(&group.splat_buffers.as_ref()?.large_spots.buffer, 0);
            }
            _ => batch.ranges.iter().for_each(|range| {
                draw_quads(
                    encoder,
                    bindings,
                    range.start * pass.pass.quads..range.end * pass.pass.quads,
                )
            }),
        }
        Some(())
    }
}

/// The render command of an item in a transparent phase.
pub(super) struct DrawRun;

impl<P: PhaseItem> RenderCommand<P> for DrawRun {
    type Param = DrawResources<'static>;
    type ViewQuery = BoundView;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        view: ROQueryItem<'w, '_, BoundView>,
        _: Option<()>,
        resources: SystemParamItem<'w, '_, Self::Param>,
        encoder: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        if let Some(view) = resources.of_view(view) {
            view.draw(encoder, &view.draws.runs[run_of(item.main_entity())], |draw| &draw.passes);
        }
        RenderCommandResult::Success
    }
}

/// The render command of the solid particles, in the opaque pass, or else in the prepass or a shadow map.
pub(super) struct DrawSolids<const IS_PREPASS: bool>;

impl<P: PhaseItem, const IS_PREPASS: bool> RenderCommand<P> for DrawSolids<IS_PREPASS> {
    type Param = DrawResources<'static>;
    type ViewQuery = BoundView;
    type ItemQuery = ();

    fn render<'w>(
        _: &P,
        view: ROQueryItem<'w, '_, BoundView>,
        _: Option<()>,
        resources: SystemParamItem<'w, '_, Self::Param>,
        encoder: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        if let Some(view) = resources.of_view(view) {
            view.draw(encoder, &view.draws.solids, |draw| {
                if IS_PREPASS { &draw.prepasses } else { &draw.passes }
            });
        }
        RenderCommandResult::Success
    }
}

/// Draws the whole batches of quads as instances of one draw, and the parts before and after them in one draw each.
fn draw_quads<'w>(
    encoder: &mut TrackedRenderPass<'w>,
    bindings: &'w Bindings,
    Range { mut start, end }: Range<u32>,
) {
    encoder.set_index_buffer(bindings.indices.slice(..), IndexFormat::Uint16);
    while start < end {
        let (batch, first) = (start / BATCH, start % BATCH);
        let batches = if first == 0 { ((end - start) / BATCH).max(1) } else { 1 };
        let quads = (end - start).min(BATCH - first);
        encoder.draw_indexed(6 * first..6 * (first + quads), 0, batch..batch + batches);
        start += quads * batches;
    }
}

fn draw_meshes<'w>(
    encoder: &mut TrackedRenderPass<'w>,
    id: AssetId<Mesh>,
    mesh: &RenderMesh,
    allocator: &'w MeshAllocator,
    ranges: &[Range<u32>],
) -> Option<()> {
    let vertices = allocator.mesh_vertex_slice(&id)?;
    encoder.set_vertex_buffer(0, vertices.buffer.slice(..));
    match mesh.buffer_info {
        RenderMeshBufferInfo::Indexed { count: indices, index_format } => {
            let slice = allocator.mesh_index_slice(&id)?;
            encoder.set_index_buffer(slice.buffer.slice(..), index_format);
            for range in ranges {
                encoder.draw_indexed(
                    slice.range.start..slice.range.start + indices,
                    vertices.range.start as i32,
                    range.clone(),
                );
            }
        }
        RenderMeshBufferInfo::NonIndexed => {
            ranges.iter().for_each(|range| encoder.draw(vertices.range.clone(), range.clone()))
        }
    }
    Some(())
}
