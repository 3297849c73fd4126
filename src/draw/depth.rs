//! Keeps the depth of the opaque scene, for the cameras that need it.

use bevy::{
    core_pipeline::FullscreenShader,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::{
            binding_types::{texture_depth_2d, texture_depth_2d_multisampled},
            *,
        },
        renderer::{RenderContext, ViewQuery},
        texture::GpuImage,
        view::{ExtractedView, ViewDepthTexture},
    },
};

use super::{
    list::DrawList,
    pipeline::{DEPTH, Shaders},
};

/// For a depth buffer with one sample, and with more. Some devices cannot build them, so they wait to be needed.
#[derive(Resource, Default)]
pub(super) struct DepthCopy(Option<[(BindGroupLayoutDescriptor, CachedRenderPipelineId); 2]>);

pub(super) fn queue_copy(
    (list, cache, shaders, fullscreen): (
        Res<DrawList>,
        Res<PipelineCache>,
        Res<Shaders>,
        Res<FullscreenShader>,
    ),
    mut copy: ResMut<DepthCopy>,
) {
    if copy.0.is_some() || list.cameras.values().all(|list| list.depth.is_none()) {
        return;
    }
    let kinds =
        [(texture_depth_2d(), None), (texture_depth_2d_multisampled(), Some("MULTISAMPLED"))];
    copy.0 = Some(kinds.map(|(texture, def)| {
        let layout = BindGroupLayoutDescriptor::new(
            "depth copy",
            &BindGroupLayoutEntries::single(ShaderStages::FRAGMENT, texture),
        );
        let pipeline = cache.queue_render_pipeline(RenderPipelineDescriptor {
            label: Some("depth copy".into()),
            layout: vec![layout.clone()],
            vertex: fullscreen.to_vertex_state(),
            fragment: Some(FragmentState {
                shader: shaders.get(&DEPTH),
                shader_defs: def.into_iter().map(Into::into).collect(),
                targets: vec![Some(TextureFormat::R32Float.into())],
                ..default()
            }),
            ..default()
        });
        (layout, pipeline)
    }));
}

pub(super) fn copy_depth(
    view: ViewQuery<(&ExtractedView, &ViewDepthTexture)>,
    (list, copy, cache, images): (
        Res<DrawList>,
        Res<DepthCopy>,
        Res<PipelineCache>,
        Res<RenderAssets<GpuImage>>,
    ),
    mut context: RenderContext,
) {
    let (view, depth) = view.into_inner();
    let Some(kinds) = &copy.0 else {
        return;
    };
    let (layout, pipeline) = &kinds[usize::from(depth.texture.sample_count() > 1)];
    let image = list
        .cameras
        .get(&view.retained_view_entity.main_entity.id())
        .and_then(|list| images.get(list.depth?));
    let is_readable = depth.texture.usage().contains(TextureUsages::TEXTURE_BINDING);
    let (Some(image), Some(pipeline), true) =
        (image, cache.get_render_pipeline(*pipeline), is_readable)
    else {
        return;
    };
    let group = context.render_device().create_bind_group(
        "depth copy",
        &cache.get_bind_group_layout(layout),
        &BindGroupEntries::single(depth.view()),
    );
    let target = RenderPassColorAttachment {
        view: &image.texture_view,
        depth_slice: None,
        resolve_target: None,
        ops: default(),
    };
    let mut pass = context.command_encoder().begin_render_pass(&RenderPassDescriptor {
        label: Some("depth copy"),
        color_attachments: &[Some(target)],
        ..default()
    });
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.draw(0..3, 0..1);
}
