//! The compute pass of each view.

use bevy::{
    prelude::*,
    render::{
        render_resource::{
            binding_types::{
                storage_buffer_read_only_sized, storage_buffer_sized, texture_depth_2d,
                texture_depth_2d_multisampled,
            },
            *,
        },
        renderer::{RenderContext, ViewQuery},
        view::{ViewDepthTexture, ViewUniformOffset},
    },
    shader::ShaderDefVal,
};

use super::LIST_HEAD;
use crate::{
    draw::{
        bind::Bindings,
        look::Form,
        pipeline::{BATCH, Layouts, MOTE, SURFACE, Shaders, ViewBindings, ViewKey},
        queue::Draws,
    },
    gpu::{
        context::Compute,
        kernel::compose::{EmbeddedShader, GROUP_SIZE, embedded_shader},
    },
};

static CANVAS: EmbeddedShader = embedded_shader!("canvas.wgsl");
pub(in crate::draw) static SPLAT: EmbeddedShader =
    embedded_shader!("splat.wgsl", CANVAS, MOTE, SURFACE);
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
    let (storage, depth) = (
        storage_buffer_sized(false, None),
        if samples > 1 { texture_depth_2d_multisampled() } else { texture_depth_2d() },
    );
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
    shader_defs.extend((view.samples > 1).then(|| "MULTISAMPLED".into()));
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

pub(in crate::draw) fn splat(
    view: ViewQuery<(&ViewUniformOffset, &ViewDepthTexture)>,
    (draws, bindings, cache, compute): (
        Res<Draws>,
        Res<Bindings>,
        Res<PipelineCache>,
        Res<Compute>,
    ),
    mut context: RenderContext,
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
    for (draw, pipeline, [sums, large], view_group, swarm_group) in ready {
        let layout = cache.get_bind_group_layout(&splatting_layout(depth.texture.sample_count()));
        let entries = BindGroupEntries::sequential((
            sums.buffer.as_entire_binding(),
            large.buffer.as_entire_binding(),
            depth.view(),
        ));
        let group = context.render_device().create_bind_group("splatting", &layout, &entries);
        let encoder = context.command_encoder();
        encoder.clear_buffer(&sums.buffer, 0, None);
        encoder.clear_buffer(&large.buffer, 0, Some(4 * LIST_HEAD as u64));
        let mut pass = encoder
            .begin_compute_pass(&ComputePassDescriptor { label: Some("splat"), ..default() });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, view_group, &[offset.offset]);
        pass.set_bind_group(1, &group, &[]);
        pass.set_bind_group(2, swarm_group, &draw.offsets);
        let [x, y, z] = compute.capabilities().fold(draw.sight.swarm.slots.div_ceil(GROUP_SIZE));
        pass.dispatch_workgroups(x, y, z);
    }
}
