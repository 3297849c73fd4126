//! Keeps the depth of the opaque scene, for the cameras that need it.

use bevy::{
    core_pipeline::FullscreenShader,
    ecs::system::SystemParam,
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::{
            binding_types::{texture_2d, texture_2d_multisampled},
            *,
        },
        renderer::{RenderContext, ViewQuery},
        texture::GpuImage,
        view::{ExtractedView, ViewDepthTexture},
    },
    shader::ShaderDefVal,
};

use super::{
    list::{CameraList, DrawList},
    pipeline::{DEPTH, Shaders},
};

/// The binding of `depth_buffer.wgsl`, in the group that its user chooses.
pub(super) const DEPTH_BINDING: u32 = 2;

/// The bind group layout entry of a depth buffer with `samples` MSAA samples in each pixel.
pub(super) fn depth_entry(samples: u32) -> BindGroupLayoutEntryBuilder {
    let floats = TextureSampleType::Float { filterable: false };
    if samples > 1 { texture_2d_multisampled(floats) } else { texture_2d(floats) }
}

/// The shader defs of `depth_buffer.wgsl`.
pub(super) fn depth_defs(group: u32, samples: u32) -> Vec<ShaderDefVal> {
    let numbers = [("DEPTH_GROUP", group), ("SAMPLES", samples)];
    let numbers = numbers.map(|(name, value)| ShaderDefVal::UInt(name.into(), value));
    numbers.into_iter().chain((samples > 1).then(|| "MULTISAMPLED".into())).collect()
}

/// Lets shaders bind the depth buffer of each camera that copies it or splats. It runs in the main world.
pub(super) fn make_depth_readable(list: Res<DrawList>, mut cameras: Query<&mut Camera3d>) {
    let needs_depth = |list: &CameraList| {
        list.depth.is_some() || list.groups.iter().any(|group| group.splat_buffers.is_some())
    };
    let mut cameras = cameras.iter_many_mut(
        list.cameras.iter().filter(|(_, list)| needs_depth(list)).map(|(camera, _)| camera),
    );
    while let Some(mut camera) = cameras.fetch_next() {
        let usages = wgpu::TextureUsages::from(camera.depth_texture_usages)
            | wgpu::TextureUsages::TEXTURE_BINDING;
        camera.depth_texture_usages = usages.into();
    }
}

struct CopyPipeline {
    layout: BindGroupLayoutDescriptor,
    pipeline: CachedRenderPipelineId,
}

/// The pipeline that copies depth, for each number of MSAA samples. Some devices cannot build these, so each is
/// made only when a camera needs it.
#[derive(Resource, Default)]
pub(super) struct DepthCopy(HashMap<u32, CopyPipeline>);

pub(super) fn queue_copy(
    list: Res<DrawList>,
    cache: Res<PipelineCache>,
    shaders: Res<Shaders>,
    fullscreen: Res<FullscreenShader>,
    views: Query<(&ExtractedView, &Msaa)>,
    mut copy: ResMut<DepthCopy>,
) {
    let needs_copy = |(view, _): &(&ExtractedView, &Msaa)| {
        let list = list.cameras.get(&view.retained_view_entity.main_entity.id());
        list.is_some_and(|list| list.depth.is_some())
    };
    for samples in views.iter().filter(needs_copy).map(|(_, msaa)| msaa.samples()) {
        copy.0.entry(samples).or_insert_with(|| {
            let entries = [depth_entry(samples).build(DEPTH_BINDING, ShaderStages::FRAGMENT)];
            let layout = BindGroupLayoutDescriptor::new("depth copy", &entries);
            let pipeline = cache.queue_render_pipeline(RenderPipelineDescriptor {
                label: Some("depth copy".into()),
                layout: vec![layout.clone()],
                vertex: fullscreen.to_vertex_state(),
                fragment: Some(FragmentState {
                    shader: shaders.get(&DEPTH),
                    shader_defs: depth_defs(0, samples),
                    targets: vec![Some(TextureFormat::R32Float.into())],
                    ..default()
                }),
                ..default()
            });
            CopyPipeline { layout, pipeline }
        });
    }
}

#[derive(SystemParam)]
pub(super) struct DepthCopier<'w> {
    pipelines: Res<'w, DepthCopy>,
    cache: Res<'w, PipelineCache>,
    images: Res<'w, RenderAssets<GpuImage>>,
}

/// Copies the depth of the opaque scene and of its glass, if anything needs that.
pub(super) fn copy_depth(
    view: ViewQuery<(&ExtractedView, &ViewDepthTexture)>,
    list: Res<DrawList>,
    copier: DepthCopier,
    mut context: RenderContext,
) {
    let (view, depth) = view.into_inner();
    let list = list.cameras.get(&view.retained_view_entity.main_entity.id());
    list.filter(|list| list.copies_depth).and_then(|list| copier.copy(list, depth, &mut context));
}

impl DepthCopier<'_> {
    /// Copies a view's depth buffer into its `SceneDepth` image. Gives `None` if that cannot be done yet.
    pub fn copy(
        &self,
        list: &CameraList,
        depth: &ViewDepthTexture,
        context: &mut RenderContext,
    ) -> Option<()> {
        let CopyPipeline { layout, pipeline } =
            self.pipelines.0.get(&depth.texture.sample_count())?;
        let (image, pipeline) =
            (self.images.get(list.depth?)?, self.cache.get_render_pipeline(*pipeline)?);
        depth.texture.usage().contains(TextureUsages::TEXTURE_BINDING).then_some(())?;
        let group = context.render_device().create_bind_group(
            "depth copy",
            &self.cache.get_bind_group_layout(layout),
            &BindGroupEntries::with_indices(((DEPTH_BINDING, depth.view()),)),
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
        Some(())
    }
}
