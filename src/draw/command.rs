//! Encodes the draws of one swarm in one view.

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
    queue::{DrawKey, Draws},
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
        let Some(draw) =
            draws.into_inner().0.get(&DrawKey { view, swarm: item.main_entity().id() })
        else {
            return RenderCommandResult::Skip;
        };
        // A pass whose pipeline or assets are not there yet is left out.
        let drawn = draw.passes.iter().filter_map(|pass| {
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
            let slots = draw.view_item.swarm.slots;
            match (geometry, pass.pass.mesh) {
                (_, Some(mesh)) => draw_meshes(encoder, mesh, meshes.get(mesh)?, allocator, slots)?,
                (Geometry::Splats, _) => draw_quads(encoder, bindings, TILES),
                (Geometry::LargeSpots, _) => {
                    encoder.set_index_buffer(bindings.indices.slice(..), IndexFormat::Uint16);
                    encoder.wgpu_pass().draw_indexed_indirect(
                        &draw.view_item.splat_buffers.as_ref()?.large_spots.buffer,
                        0,
                    );
                }
                _ => draw_quads(encoder, bindings, slots * pass.pass.quads),
            }
            Some(())
        });
        if drawn.count() > 0 { RenderCommandResult::Success } else { RenderCommandResult::Skip }
    }
}

/// Draws the whole batches of quads as instances of one draw, and the remainder in a second draw.
fn draw_quads<'w>(encoder: &mut TrackedRenderPass<'w>, bindings: &'w Bindings, quads: u32) {
    encoder.set_index_buffer(bindings.indices.slice(..), IndexFormat::Uint16);
    let (whole, rest) = (quads / BATCH, quads % BATCH);
    for (quads, batches) in [(BATCH, 0..whole), (rest, whole..whole + 1)] {
        if quads > 0 && !batches.is_empty() {
            encoder.draw_indexed(0..6 * quads, 0, batches);
        }
    }
}

fn draw_meshes<'w>(
    encoder: &mut TrackedRenderPass<'w>,
    id: AssetId<Mesh>,
    mesh: &RenderMesh,
    allocator: &'w MeshAllocator,
    count: u32,
) -> Option<()> {
    let vertices = allocator.mesh_vertex_slice(&id)?;
    encoder.set_vertex_buffer(0, vertices.buffer.slice(..));
    match mesh.buffer_info {
        RenderMeshBufferInfo::Indexed { count: indices, index_format } => {
            let slice = allocator.mesh_index_slice(&id)?;
            encoder.set_index_buffer(slice.buffer.slice(..), index_format);
            encoder.draw_indexed(
                slice.range.start..slice.range.start + indices,
                vertices.range.start as i32,
                0..count,
            );
        }
        RenderMeshBufferInfo::NonIndexed => encoder.draw(vertices.range, 0..count),
    }
    Some(())
}
