//! Queues, binds and draws each swarm as one indirect draw in each 3D view.

use bevy::{
    camera::visibility::RenderLayers,
    core_pipeline::core_3d::{Transparent3d, TransparentSortingInfo3d},
    ecs::{
        query::ROQueryItem,
        system::{
            SystemParamItem,
            lifetimeless::{Read, SRes},
        },
    },
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_phase::{
            DrawFunctions, PhaseItem, PhaseItemExtraIndex, RenderCommand, RenderCommandResult,
            SetItemPipeline, TrackedRenderPass, ViewSortedRenderPhases,
        },
        render_resource::{
            BindGroup, BindGroupEntries, DynamicUniformBuffer, PipelineCache,
            SpecializedRenderPipelines,
        },
        renderer::{RenderDevice, RenderQueue},
        sync_world::MainEntityHashMap,
        view::{ExtractedView, ViewUniformOffset, ViewUniforms},
    },
};

use super::{
    extract::{ExtractedSwarms, Look},
    pipeline::BillboardPipeline,
};
use crate::simulation::pool::types::Ledger;

pub(super) type DrawBillboards = (SetItemPipeline, DrawSwarm);

pub(super) fn queue(
    swarms: Res<ExtractedSwarms>,
    pipeline: Res<BillboardPipeline>,
    mut pipelines: ResMut<SpecializedRenderPipelines<BillboardPipeline>>,
    cache: Res<PipelineCache>,
    functions: Res<DrawFunctions<Transparent3d>>,
    mut phases: ResMut<ViewSortedRenderPhases<Transparent3d>>,
    views: Query<(&ExtractedView, &Msaa, Option<&RenderLayers>)>,
) {
    let draw_function = functions.read().id::<DrawBillboards>();
    for (view, msaa, layers) in &views {
        let Some(phase) = phases.get_mut(&view.retained_view_entity) else {
            continue;
        };
        let layers = layers.unwrap_or_default();
        for (&entity, swarm) in swarms.0.iter().filter(|(_, swarm)| swarm.layers.intersects(layers))
        {
            phase.add_transient(Transparent3d {
                sorting_info: TransparentSortingInfo3d::Sorted {
                    mesh_center: swarm.centre,
                    depth_bias: 0.0,
                },
                distance: 0.0,
                pipeline: pipelines.specialize(&cache, &pipeline, (view.target_format, *msaa)),
                entity: (Entity::PLACEHOLDER, entity),
                draw_function,
                batch_range: 0..1,
                extra_index: PhaseItemExtraIndex::None,
                indexed: false,
            });
        }
    }
}

#[derive(Resource, Default)]
pub(super) struct Bindings {
    looks: DynamicUniformBuffer<Look>,
    look_offsets: MainEntityHashMap<u32>,
    uniforms: Option<BindGroup>,
    /// By the id of the particle buffer, with the id of its swarm's ledger.
    particles: HashMap<u64, (BindGroup, u64)>,
}

pub(super) fn prepare_bindings(
    swarms: Res<ExtractedSwarms>,
    bindings: ResMut<Bindings>,
    pipeline: Res<BillboardPipeline>,
    cache: Res<PipelineCache>,
    views: Res<ViewUniforms>,
    device: Res<RenderDevice>,
    queue: Res<RenderQueue>,
) {
    let Bindings { looks, look_offsets, uniforms, particles } = bindings.into_inner();
    let ledgers: bevy::platform::collections::HashSet<_> =
        swarms.0.values().map(|swarm| swarm.ledger.id).collect();
    particles.retain(|_, (_, ledger)| ledgers.contains(ledger));
    looks.clear();
    look_offsets.clear();
    *uniforms = None;
    if swarms.0.is_empty() {
        return;
    }

    for (&entity, swarm) in &swarms.0 {
        look_offsets.insert(entity, looks.push(&swarm.look));
        let allocation = &swarm.particles;
        particles.entry(allocation.id).or_insert_with(|| {
            let entries = BindGroupEntries::single(allocation.buffer.as_entire_binding());
            let layout = cache.get_bind_group_layout(&pipeline.particles);
            (device.create_bind_group("billboard particles", &layout, &entries), swarm.ledger.id)
        });
    }
    looks.write_buffer(&device, &queue);
    *uniforms = views.uniforms.binding().zip(looks.binding()).map(|both| {
        let layout = cache.get_bind_group_layout(&pipeline.uniforms);
        device.create_bind_group("billboard uniforms", &layout, &BindGroupEntries::sequential(both))
    });
}

pub(super) struct DrawSwarm;

impl<P: PhaseItem> RenderCommand<P> for DrawSwarm {
    type Param = (SRes<ExtractedSwarms>, SRes<Bindings>);
    type ViewQuery = Read<ViewUniformOffset>;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        view: ROQueryItem<'w, '_, Self::ViewQuery>,
        _: Option<()>,
        (swarms, bindings): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let (swarms, bindings, entity) =
            (swarms.into_inner(), bindings.into_inner(), item.main_entity());
        let (Some(swarm), Some(uniforms)) = (swarms.0.get(&entity), &bindings.uniforms) else {
            return RenderCommandResult::Skip;
        };
        pass.set_bind_group(0, uniforms, &[view.offset, bindings.look_offsets[&entity]]);
        pass.set_bind_group(1, &bindings.particles[&swarm.particles.id].0, &[]);
        pass.wgpu_pass().draw_indirect(&swarm.ledger.buffer, Ledger::DRAW_OFFSET);
        RenderCommandResult::Success
    }
}
