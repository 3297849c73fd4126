//! The compute pass that splats a view's swarms.

use std::ops::Range;

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{
        render_resource::{
            binding_types::{storage_buffer_read_only_sized, storage_buffer_sized},
            *,
        },
        renderer::{FlushCommands, RenderContext, RenderQueue, ViewQuery},
        view::{ViewDepthTexture, ViewUniformOffset},
    },
    shader::ShaderDefVal,
};

use super::{LIST_HEAD, SplatAllocations};
use crate::{
    draw::{
        bind::Bindings,
        depth::{depth_defs, depth_entry},
        pipeline::{
            BATCH, DEPTH_BUFFER, DRAWN_PARTICLE, Layouts, SURFACE, Shaders, SplatKey, ViewBindings,
        },
        queue::{Draws, ViewDraws},
    },
    gpu::{
        context::Compute,
        dispatch::slices,
        kernel::compose::{EmbeddedShader, GROUP_SIZE, embedded_shader},
        watchdog::cost::Cost,
    },
};

static ACCUMULATOR: EmbeddedShader = embedded_shader!("accumulator.wgsl");
pub(in crate::draw) static SPLAT: EmbeddedShader =
    embedded_shader!("splat.wgsl", ACCUMULATOR, DEPTH_BUFFER, DRAWN_PARTICLE, SURFACE);
pub(in crate::draw) static SUMS: EmbeddedShader = embedded_shader!("sums.wgsl", ACCUMULATOR);

/// The layout in which render passes read the sums and the list of large spots.
pub(in crate::draw) fn drawing_layout() -> BindGroupLayoutDescriptor {
    let storage = storage_buffer_read_only_sized(false, None);
    let entries = (storage, storage.visibility(ShaderStages::VERTEX));
    BindGroupLayoutDescriptor::new(
        "splats",
        &BindGroupLayoutEntries::sequential(ShaderStages::VERTEX_FRAGMENT, entries),
    )
}

fn splatting_layout(samples: u32) -> BindGroupLayoutDescriptor {
    let storage = storage_buffer_sized(false, None);
    let depth = depth_entry(samples);
    BindGroupLayoutDescriptor::new(
        "splatting",
        &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, (storage, storage, depth)),
    )
}

/// The splatting pipeline tonemaps with Bevy's shaders, and so goes through Bevy's pipeline cache.
pub(in crate::draw) fn describe(
    SplatKey { view, form }: SplatKey,
    shaders: &Shaders,
    layouts: &Layouts,
) -> ComputePipelineDescriptor {
    let mut shader_defs = ViewBindings::plain(view, layouts).defs;
    shader_defs.extend([
        "DRAWING".into(),
        "SPLATTING".into(),
        ShaderDefVal::UInt("BATCH".into(), BATCH),
    ]);
    shader_defs.extend(depth_defs(1, view.samples));
    shader_defs.extend(form.def().map(Into::into));
    ComputePipelineDescriptor {
        label: Some("splat".into()),
        layout: vec![
            layouts.view.clone(),
            splatting_layout(view.samples),
            layouts.swarm(form).clone(),
        ],
        shader: shaders.get(&SPLAT),
        shader_defs,
        ..default()
    }
}

/// The cost of a workgroup whose spots are all as large as can be, and contend for the same pixels.
const WORST_GROUP_COST: Cost = Cost::new(4_000.0, 100_000.0);
/// The share of the watchdog's budget that one view's splats may take in Bevy's submission. Splats beyond that get
/// submissions of their own.
const MOST_SHARE_IN_FRAME: f64 = 0.125;
/// The byte offset of `LargeSpotList::first_group` in `splat.wgsl`.
const FIRST_GROUP_OFFSET: u64 = 4 * (LIST_HEAD as u64 - 2);

/// The frame's draws, with their bind groups and pipelines.
#[derive(SystemParam)]
pub(in crate::draw) struct PreparedDraws<'w> {
    draws: Res<'w, Draws>,
    bindings: Res<'w, Bindings>,
    cache: Res<'w, PipelineCache>,
}

/// Splats each swarm of one view that has splat buffers.
pub(in crate::draw) fn splat(
    view: ViewQuery<(&ViewUniformOffset, &ViewDepthTexture)>,
    PreparedDraws { draws, bindings, cache }: PreparedDraws,
    compute: Res<Compute>,
    mut context: RenderContext,
    mut earlier_commands: FlushCommands,
    queue: Res<RenderQueue>,
) {
    let entity = view.entity();
    let (offset, depth) = view.into_inner();
    let is_depth_readable = depth.texture.usage().contains(TextureUsages::TEXTURE_BINDING);
    let budget = compute.watchdog().budget();
    let mut load = 0.0;
    let most_groups = (budget.groups_side_by_side(WORST_GROUP_COST))
        .min(compute.capabilities().limits.max_compute_workgroups_per_dimension);
    for (group, draw) in draws
        .views
        .get(&entity)
        .into_iter()
        .flat_map(ViewDraws::groups)
        .filter(|_| is_depth_readable)
    {
        let pipeline = draw.splat_pipeline.and_then(|id| cache.get_compute_pipeline(id));
        let swarm_group = draw.passes.last().and_then(|pass| pass.bind_group.as_ref());
        let (Some(pipeline), Some(view_group), Some(swarm_group), Some(buffers)) =
            (pipeline, bindings.views.get(&entity), swarm_group, &group.splat_buffers)
        else {
            continue;
        };
        let SplatAllocations { sums, large_spots } = buffers;
        let layout = cache.get_bind_group_layout(&splatting_layout(depth.texture.sample_count()));
        let entries = BindGroupEntries::sequential((
            sums.buffer.as_entire_binding(),
            large_spots.buffer.as_entire_binding(),
            depth.view(),
        ));
        let slots = group.slots;
        let group = context.render_device().create_bind_group("splatting", &layout, &entries);
        let Ok(overruns) = compute.overrun_bind_group(&cache) else {
            continue;
        };
        let encode = |encoder: &mut CommandEncoder, groups: Range<u32>| {
            if groups.start == 0 {
                encoder.clear_buffer(&sums.buffer, 0, None);
                encoder.clear_buffer(&large_spots.buffer, 0, Some(4 * LIST_HEAD as u64));
            }
            let mut pass = encoder
                .begin_compute_pass(&ComputePassDescriptor { label: Some("splat"), ..default() });
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, view_group, &[offset.offset]);
            pass.set_bind_group(1, &group, &[]);
            pass.set_bind_group(2, swarm_group, &[draw.look_offset]);
            overruns.as_ref().inspect(|group| pass.set_bind_group(3, *group, &[]));
            pass.dispatch_workgroups(groups.len() as u32, 1, 1);
        };
        let groups = slots.div_ceil(GROUP_SIZE);
        load += budget.share(WORST_GROUP_COST.side_by_side(groups.into()));
        if load <= MOST_SHARE_IN_FRAME && groups <= most_groups {
            encode(context.command_encoder(), 0..groups);
            continue;
        }
        // The depth buffer must be drawn first.
        earlier_commands.flush();
        for slice in slices(groups.max(1), most_groups) {
            queue.write_buffer(
                &large_spots.buffer,
                FIRST_GROUP_OFFSET,
                bytemuck::bytes_of(&slice.start),
            );
            compute.submit_at_once(|encoder| encode(encoder, slice));
        }
    }
    compute.watchdog().note_load(load);
}
