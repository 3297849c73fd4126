//! The compute pass of each view.

use std::ops::Range;

use bevy::{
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

use super::LIST_HEAD;
use crate::{
    draw::{
        bind::Bindings,
        depth::{depth_defs, depth_entry},
        look::Form,
        pipeline::{BATCH, DEPTH_BUFFER, Layouts, MOTE, SURFACE, Shaders, ViewBindings, ViewKey},
        queue::Draws,
    },
    gpu::{
        context::Compute,
        dispatch::slices,
        kernel::compose::{EmbeddedShader, GROUP_SIZE, embedded_shader},
        watchdog::cost::Cost,
    },
};

static CANVAS: EmbeddedShader = embedded_shader!("canvas.wgsl");
pub(in crate::draw) static SPLAT: EmbeddedShader =
    embedded_shader!("splat.wgsl", CANVAS, DEPTH_BUFFER, MOTE, SURFACE);
pub(in crate::draw) static SUMS: EmbeddedShader = embedded_shader!("sums.wgsl", CANVAS);

/// The sums and the list of large spots, as draws read them.
pub(in crate::draw) fn drawing_layout() -> BindGroupLayoutDescriptor {
    let storage = storage_buffer_read_only_sized(false, None);
    let entries = (storage, storage.visibility(ShaderStages::VERTEX));
    BindGroupLayoutDescriptor::new(
        "splats",
        &BindGroupLayoutEntries::sequential(ShaderStages::VERTEX_FRAGMENT, entries),
    )
}

fn splatting_layout(samples: u32) -> BindGroupLayoutDescriptor {
    let (storage, depth) = (storage_buffer_sized(false, None), depth_entry(samples));
    BindGroupLayoutDescriptor::new(
        "splatting",
        &BindGroupLayoutEntries::sequential(ShaderStages::COMPUTE, (storage, storage, depth)),
    )
}

/// It tonemaps with Bevy's shaders, and so goes through Bevy's pipeline cache.
pub(in crate::draw) fn describe(
    (view, form): (ViewKey, Form),
    shaders: &Shaders,
    layouts: &Layouts,
) -> ComputePipelineDescriptor {
    let mut shader_defs = ViewBindings::plain(view, layouts).defs;
    shader_defs.extend(["DRAWING".into(), ShaderDefVal::UInt("BATCH".into(), BATCH)]);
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

/// A workgroup whose spots are all as large as can be, and queue up to add to the same pixels.
const SPOTS: Cost = Cost::new(4_000.0, 100_000.0);
/// The share of Bevy's submission that the splats of one view may take. The rest get their own.
const IN_FRAME: f64 = 0.125;
/// Where `splat.wgsl` finds the first workgroup of a dispatch, in bytes.
const FIRST_GROUP: u64 = 4 * (LIST_HEAD as u64 - 2);

pub(in crate::draw) fn splat(
    view: ViewQuery<(&ViewUniformOffset, &ViewDepthTexture)>,
    (draws, bindings, cache, compute): (
        Res<Draws>,
        Res<Bindings>,
        Res<PipelineCache>,
        Res<Compute>,
    ),
    mut context: RenderContext,
    (mut earlier, queue): (FlushCommands, Res<RenderQueue>),
) {
    let (entity, (offset, depth)) = (view.entity(), view.into_inner());
    let ready = draws
        .0
        .iter()
        .filter(|((view, _), _)| {
            *view == entity && depth.texture.usage().contains(TextureUsages::TEXTURE_BINDING)
        })
        .filter_map(|(_, draw)| {
            let pipeline = cache.get_compute_pipeline(draw.splatting?)?;
            Some((
                draw,
                pipeline,
                draw.sight.canvas.as_ref()?,
                bindings.views.get(&entity)?,
                draw.passes.last()?.group.as_ref()?,
            ))
        });
    let (budget, mut load) = (compute.watchdog().budget(), 0.0);
    let most_groups = (budget.groups_side_by_side(SPOTS))
        .min(compute.capabilities().limits.max_compute_workgroups_per_dimension);
    for (draw, pipeline, [sums, large], view_group, swarm_group) in ready {
        let layout = cache.get_bind_group_layout(&splatting_layout(depth.texture.sample_count()));
        let entries = BindGroupEntries::sequential((
            sums.buffer.as_entire_binding(),
            large.buffer.as_entire_binding(),
            depth.view(),
        ));
        let group = context.render_device().create_bind_group("splatting", &layout, &entries);
        let Ok(overruns) = compute.overrun_bind_group(&cache) else {
            continue;
        };
        let encode = |encoder: &mut CommandEncoder, groups: Range<u32>| {
            if groups.start == 0 {
                encoder.clear_buffer(&sums.buffer, 0, None);
                encoder.clear_buffer(&large.buffer, 0, Some(4 * LIST_HEAD as u64));
            }
            let mut pass = encoder
                .begin_compute_pass(&ComputePassDescriptor { label: Some("splat"), ..default() });
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, view_group, &[offset.offset]);
            pass.set_bind_group(1, &group, &[]);
            pass.set_bind_group(2, swarm_group, &[draw.offset]);
            overruns.as_ref().inspect(|group| pass.set_bind_group(3, *group, &[]));
            pass.dispatch_workgroups(groups.len() as u32, 1, 1);
        };
        let groups = draw.sight.swarm.slots.div_ceil(GROUP_SIZE);
        load += budget.share(SPOTS.side_by_side(groups.into()));
        if load <= IN_FRAME && groups <= most_groups {
            encode(context.command_encoder(), 0..groups);
            continue;
        }
        // The depth buffer must be drawn first.
        earlier.flush();
        for slice in slices(groups.max(1), most_groups) {
            queue.write_buffer(&large.buffer, FIRST_GROUP, bytemuck::bytes_of(&slice.start));
            compute.submit_at_once(|encoder| encode(encoder, slice));
        }
    }
    compute.watchdog().note_load(load);
}
