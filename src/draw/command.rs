//! Encodes the draws of one run of pieces in one view.

use std::ops::Range;

use bevy::{
    ecs::{
        query::ROQueryItem,
        system::{
            SystemParamItem,
            lifetimeless::{Read, SRes},
        },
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
    look::Geometry,
    pipeline::BATCH,
    queue::{Draws, run_of},
    scene,
    splat::TILES,
};

pub(super) struct DrawSwarm;

impl<P: PhaseItem> RenderCommand<P> for DrawSwarm {
    type Param = (
        SRes<Draws>,
        SRes<Bindings>,
        SRes<PipelineCache>,
        SRes<RenderAssets<RenderMesh>>,
        SRes<MeshAllocator>,
    );
    type ViewQuery = (Entity, Read<ViewUniformOffset>, scene::LitView);
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        (view, view_offset, lit_view): ROQueryItem<'w, '_, Self::ViewQuery>,
        _: Option<()>,
        (draws, bindings, cache, meshes, allocator): SystemParamItem<'w, '_, Self::Param>,
        encoder: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let bindings = bindings.into_inner();
        let cache = cache.into_inner();
        let allocator = allocator.into_inner();
        let Some(draws) = draws.into_inner().views.get(&view) else {
            return RenderCommandResult::Skip;
        };
        let batches = draws.runs[run_of(item.main_entity())].iter();
        let passes = batches.flat_map(|batch| {
            draws.draws[batch.group].passes.iter().map(move |pass| (batch, pass))
        });
        // A pass whose pipeline or assets are not there yet is left out.
        let drawn = passes.filter_map(|(batch, pass)| {
            let (group, draw) = (&draws.list.groups[batch.group], &draws.draws[batch.group]);
            encoder.set_render_pipeline(cache.get_render_pipeline(pass.pipeline)?);
            let geometry = pass.pass.variant.geometry;
            let splats = draw
                .splat_bind_group
                .as_ref()
                .filter(|_| matches!(geometry, Geometry::LargeSpots | Geometry::Splats));
            if pass.is_in_scene {
                scene::bind(lit_view, encoder)?;
            } else {
                encoder.set_bind_group(0, bindings.views.get(&view)?, &[view_offset.offset]);
                encoder.set_bind_group(1, splats.unwrap_or(&bindings.empty), &[]);
            }
            encoder.set_bind_group(2, pass.bind_group.as_ref()?, &[draw.look_offset]);

            match (geometry, pass.pass.mesh) {
                (_, Some(mesh)) => {
                    draw_meshes(encoder, mesh, meshes.get(mesh)?, allocator, &batch.ranges)?
                }
                (Geometry::Splats, _) => draw_quads(encoder, bindings, 0..TILES),
                (Geometry::LargeSpots, _) => {
                    encoder.set_index_buffer(bindings.indices.slice(..), IndexFormat::Uint16);
                    encoder.wgpu_pass().draw_indexed_indirect(
                        &group.splat_buffers.as_ref()?.large_spots.buffer,
                        0,
                    );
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
        });
        if drawn.count() > 0 { RenderCommandResult::Success } else { RenderCommandResult::Skip }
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
