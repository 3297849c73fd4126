//! The images that the liquids of a view are drawn through. They come from Bevy's cache, which frees them once no liquid
//! is in view.

use bevy::{
    camera::MainPassResolutionOverride,
    core_pipeline::core_3d::CORE_3D_DEPTH_FORMAT,
    ecs::system::SystemParam,
    image::ToExtents,
    prelude::*,
    render::{
        render_resource::*,
        renderer::RenderDevice,
        texture::TextureCache,
        view::{ExtractedView, ViewTarget},
    },
};

use super::{
    behind::has_things_behind,
    pipeline::{DISTANCE_FORMAT, FIELD_LAYERS, LIMITS_FORMAT, SUMS_FORMAT, SUMS_LAYERS},
};
use crate::draw::{
    pipeline::Layouts,
    queue::{Draws, ViewDraws},
};

/// The images of a 3D view. All but the mask are of the size of its viewport, or of half that.
pub(in crate::draw) struct SurfaceTargets {
    /// Smoothing goes from one to the other, and ends in the first.
    pub distances: [TextureView; 2],
    pub finishes: TextureView,
    /// The depth buffer of the balls.
    pub depth: TextureView,
    pub limits: TextureView,
    pub sums: Layers,
    /// A depth buffer like the view's own, if anything transparent may be behind a liquid.
    pub mask: Option<TextureView>,
}

/// An array of images that are drawn into together.
pub(in crate::draw) struct Layers {
    pub all: TextureView,
    each: Vec<TextureView>,
}

impl Layers {
    pub(super) fn attachments(&self) -> Vec<Option<RenderPassColorAttachment<'_>>> {
        self.each.iter().map(|layer| cleared(layer, 0.0)).collect()
    }
}

/// An attachment that starts with `red` in its first channel, and 0 in the others.
pub(super) fn cleared(view: &TextureView, red: f64) -> Option<RenderPassColorAttachment<'_>> {
    let load = LoadOp::Clear(wgpu::Color { r: red, ..wgpu::Color::TRANSPARENT });
    Some(RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Operations { load, store: StoreOp::Store },
    })
}

#[derive(SystemParam)]
pub(in crate::draw) struct TargetMaker<'w> {
    textures: ResMut<'w, TextureCache>,
    device: Res<'w, RenderDevice>,
    cache: Res<'w, PipelineCache>,
    layouts: Res<'w, Layouts>,
}

fn descriptor(size: UVec2, format: TextureFormat) -> TextureDescriptor<'static> {
    let mut usage = TextureUsages::RENDER_ATTACHMENT;
    usage.set(TextureUsages::TEXTURE_BINDING, format.has_color_aspect());
    TextureDescriptor {
        label: Some("liquid"),
        size: size.max(UVec2::ONE).to_extents(),
        mip_level_count: 1,
        sample_count: 1,
        dimension: TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    }
}

impl TargetMaker<'_> {
    fn image(&mut self, size: UVec2, format: TextureFormat) -> TextureView {
        self.textures.get(&self.device, descriptor(size, format)).default_view
    }

    fn layers(&mut self, size: UVec2, count: u32) -> Layers {
        let mut array = descriptor(size, SUMS_FORMAT);
        array.size.depth_or_array_layers = count;
        let array = self.textures.get(&self.device, array);
        let layer = |base_array_layer| {
            array.texture.create_view(&TextureViewDescriptor {
                dimension: Some(TextureViewDimension::D2),
                base_array_layer,
                array_layer_count: Some(1),
                ..default()
            })
        };
        Layers { each: (0..count).map(layer).collect(), all: array.default_view }
    }

    fn bind(&self, layout: &BindGroupLayoutDescriptor, image: &TextureView) -> BindGroup {
        let layout = self.cache.get_bind_group_layout(layout);
        self.device.create_bind_group("liquid", &layout, &BindGroupEntries::single(image))
    }

    /// `mask` is the size and the samples of the mask, if one is needed.
    fn prepare_surface(&mut self, draws: &mut ViewDraws, size: UVec2, mask: Option<(UVec2, u32)>) {
        let half = (size + 1) / 2;
        let targets = SurfaceTargets {
            distances: [(); 2].map(|()| self.image(size, DISTANCE_FORMAT)),
            finishes: self.image(size, SUMS_FORMAT),
            depth: self.image(size, CORE_3D_DEPTH_FORMAT),
            limits: self.image(half, LIMITS_FORMAT),
            sums: self.layers(half, SUMS_LAYERS),
            mask: mask.map(|(size, sample_count)| {
                let mask =
                    TextureDescriptor { sample_count, ..descriptor(size, CORE_3D_DEPTH_FORMAT) };
                self.textures.get(&self.device, mask).default_view
            }),
        };
        let limits = self.bind(&self.layouts.liquid.limits, &targets.limits);
        for pass in draws.draws.iter_mut().flat_map(|draw| &mut draw.sum_passes) {
            pass.liquid_group = Some(limits.clone());
        }
        draws.surface_targets = Some(targets);
    }

    fn prepare_fields(&mut self, draws: &mut ViewDraws, size: UVec2) {
        let count = draws.list.groups.iter().filter_map(|group| Some(group.field? + 1)).max();
        draws.fields = (0..count.unwrap_or(0)).map(|_| self.layers(size, FIELD_LAYERS)).collect();
        let groups: Vec<_> = (draws.fields.iter())
            .map(|field| self.bind(&self.layouts.liquid.field, &field.all))
            .collect();
        for (group, draw) in draws.groups_mut() {
            for pass in &mut draw.passes {
                pass.liquid_group = group.field.map(|field| groups[field].clone());
            }
        }
    }
}

pub(in crate::draw) fn prepare_targets(
    mut draws: ResMut<Draws>,
    mut maker: TargetMaker,
    views: Query<(&ExtractedView, &ViewTarget, &Msaa, Option<&MainPassResolutionOverride>)>,
) {
    for (&entity, draws) in &mut draws.views {
        let Ok((view, target, msaa, resolution)) = views.get(entity) else {
            continue;
        };
        let size = resolution.map_or(view.viewport.zw(), |size| size.0);
        if draws.surface_pipelines.is_some() {
            let main = target.main_texture();
            let mask = (UVec2::new(main.width(), main.height()), msaa.samples());
            maker.prepare_surface(draws, size, has_things_behind(draws).then_some(mask));
        } else if draws.draws.iter().any(|draw| !draw.sum_passes.is_empty()) {
            maker.prepare_fields(draws, size);
        }
    }
}
