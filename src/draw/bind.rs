//! The uniforms and bind groups of the frame's draws.

use bevy::{
    core_pipeline::{
        prepass::PreviousViewUniforms,
        tonemapping::{Tonemapping, TonemappingLuts, get_lut_bindings},
    },
    ecs::{entity::EntityHashMap, system::SystemParam},
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
        texture::{FallbackImage, FallbackImageZero, GpuImage},
        view::ViewUniforms,
    },
};

use super::{
    data_texture::{BufferSource, DataTexture, DataTextureKey, DataTextures},
    list::DrawGroup,
    look::{LookUniform, StorageForm},
    maps::{MapGroup, MapGroups},
    pass::Pass,
    pipeline::{BATCH, BUFFER_BINDINGS, DRAW_TABLE_BINDING, Layouts, TEXEL_BINDINGS},
    queue::{Draws, ViewDraws},
    splat::SplatAllocations,
};
use crate::{gpu::memory::Allocation, simulation::assets::is_drawable};

/// A swarm's bind group is dropped after this many frames unused, since it keeps its buffers alive. It is not
/// dropped at once, because the front and back buffers take turns and each has a group of its own.
const IDLE_FRAMES: u32 = 16;

/// The ids of all that a swarm's bind group holds, by which the group is cached.
#[derive(PartialEq, Eq, Hash)]
struct SwarmGroupKey {
    looks: BufferId,
    table: Option<BufferId>,
    buffers: Vec<u64>,
    data_textures: Vec<TextureViewId>,
    color_texture: TextureViewId,
    depth: TextureViewId,
    sampler: SamplerId,
}

#[derive(Resource)]
pub(super) struct Bindings {
    /// The index buffer of one batch, with two triangles for each quad.
    pub indices: Buffer,
    /// Fills group 1 in the passes that have nothing to bind there.
    pub empty: BindGroup,
    /// Group 0 of each view, for the passes that are neither lit nor fogged.
    pub views: EntityHashMap<BindGroup>,
    /// Group 1 of a prepass with motion vectors, which has each view as it was in the frame before.
    pub earlier_views: Option<BindGroup>,
    /// The look of each draw in this frame.
    looks: DynamicUniformBuffer<LookUniform>,
    /// The looks and chunks of this frame's merged draws.
    table: RawBufferVec<UVec4>,
    swarms: HashMap<SwarmGroupKey, CachedGroup>,
    maps: MapGroups,
    /// The sampler of the scene's colour.
    pub smooth: Sampler,
}

struct CachedGroup {
    bind_group: BindGroup,
    /// The frames since it was last used.
    idle_frames: u32,
}

impl FromWorld for Bindings {
    fn from_world(world: &mut World) -> Self {
        let device = world.resource::<RenderDevice>();
        let indices: Vec<_> = (0..BATCH as u16)
            .flat_map(|quad| [0, 2, 1, 1, 2, 3].map(|corner| 4 * quad + corner))
            .collect();
        let empty = world
            .resource::<PipelineCache>()
            .get_bind_group_layout(&world.resource::<Layouts>().empty);
        Self {
            indices: device.create_buffer_with_data(&BufferInitDescriptor {
                label: Some("particle quads"),
                contents: bytemuck::cast_slice(&indices),
                usage: BufferUsages::INDEX,
            }),
            empty: device.create_bind_group("empty", &empty, &[]),
            views: default(),
            earlier_views: None,
            looks: default(),
            table: RawBufferVec::new(BufferUsages::STORAGE),
            swarms: default(),
            maps: default(),
            smooth: device.create_sampler(&SamplerDescriptor {
                mag_filter: FilterMode::Linear,
                min_filter: FilterMode::Linear,
                ..default()
            }),
        }
    }
}

/// What bind groups are made from.
#[derive(SystemParam)]
pub(super) struct BindResources<'w> {
    device: Res<'w, RenderDevice>,
    cache: Res<'w, PipelineCache>,
    layouts: Res<'w, Layouts>,
    images: Res<'w, RenderAssets<GpuImage>>,
    fallback: Res<'w, FallbackImage>,
    /// As a depth, it shows nothing.
    zero: Res<'w, FallbackImageZero>,
    luts: Res<'w, TonemappingLuts>,
    data_textures: Res<'w, DataTextures>,
}

/// All that is bound in a swarm's group for one pass, except the looks. A swarm has buffers or data textures,
/// and never both.
struct SwarmGroup<'a> {
    form: StorageForm,
    table: Option<&'a Buffer>,
    buffers: &'a [&'a Allocation],
    data_textures: &'a [&'a DataTexture],
    color_texture: &'a GpuImage,
    depth: &'a GpuImage,
}

impl SwarmGroup<'_> {
    fn key(&self, looks: BufferId) -> SwarmGroupKey {
        SwarmGroupKey {
            looks,
            table: self.table.map(Buffer::id),
            buffers: self.buffers.iter().map(|allocation| allocation.id).collect(),
            data_textures: self.data_textures.iter().map(|texture| texture.view.id()).collect(),
            color_texture: self.color_texture.texture_view.id(),
            depth: self.depth.texture_view.id(),
            sampler: self.color_texture.sampler.id(),
        }
    }
}

impl BindResources<'_> {
    fn create(
        &self,
        label: &'static str,
        layout: &BindGroupLayoutDescriptor,
        entries: &[BindGroupEntry],
    ) -> BindGroup {
        self.device.create_bind_group(label, &self.cache.get_bind_group_layout(layout), entries)
    }

    fn view_group(&self, uniform: BindingResource, tonemapping: &Tonemapping) -> BindGroup {
        let (lut, sampler) =
            get_lut_bindings(&self.images, &self.luts, tonemapping, &self.fallback);
        let entries = BindGroupEntries::sequential((uniform, lut, sampler));
        self.create("particle view", &self.layouts.view, &entries)
    }

    fn splat_group(&self, buffers: &SplatAllocations) -> BindGroup {
        let entries = BindGroupEntries::sequential((
            buffers.sums.buffer.as_entire_binding(),
            buffers.large_spots.buffer.as_entire_binding(),
        ));
        self.create("splats", &self.layouts.splats, &entries)
    }

    fn swarm_group(&self, group: &SwarmGroup, look: BindingResource) -> BindGroup {
        let common = BindGroupEntries::with_indices((
            (0, look),
            (7, &group.color_texture.texture_view),
            (8, &group.color_texture.sampler),
            (9, &group.depth.texture_view),
        ));
        let buffers = group.buffers.iter().map(|allocation| allocation.buffer.as_entire_binding());
        let textures = group.data_textures.iter().map(|texture| texture.view.into_binding());
        let entries: Vec<_> = buffers
            .zip(BUFFER_BINDINGS)
            .chain(textures.zip(TEXEL_BINDINGS))
            .chain(group.table.map(|table| (table.as_entire_binding(), DRAW_TABLE_BINDING)))
            .map(|(resource, binding)| BindGroupEntry { binding, resource })
            .chain(common.iter().cloned())
            .collect();
        self.create("swarm", self.layouts.swarm(group.form), &entries)
    }

    /// An image that can be sampled. The game may have changed it since the effect was checked.
    fn drawable(&self, image: AssetId<Image>) -> Option<&GpuImage> {
        self.images.get(image).filter(|image| is_drawable(&image.texture_descriptor))
    }

    /// Gives `None` if an image is missing.
    fn maps_of<'a>(
        &'a self,
        pass: &Pass,
        scene_color: Option<(&'a TextureView, &'a Sampler)>,
        depth: Option<&'a GpuImage>,
    ) -> Option<MapGroup<'a>> {
        let images = pass.maps.iter().flat_map(|all| all.iter()).map(|&image| self.drawable(image));
        let sampled = images.map(|image| image.map(|image| (&image.texture_view, &image.sampler)));
        Some(MapGroup {
            sampled: sampled
                .chain(pass.variant.reads_color().then_some(scene_color))
                .collect::<Option<_>>()?,
            depth: pass.variant.reads_depth().then(|| &depth.unwrap_or(&self.zero).texture_view),
        })
    }

    /// The data textures of a draw, in the order of [`TEXEL_BINDINGS`]. Gives `None` if the draw needs one that
    /// is missing or not yet confirmed.
    fn data_textures_of(&self, view: Entity, group: &DrawGroup) -> Option<Vec<&DataTexture>> {
        if group.form != StorageForm::Texels {
            return Some(Vec::new());
        }
        // Without a draw order, the swarm's own texture fills that binding too.
        let swarm = DataTextureKey::Swarm(group.swarm);
        let keys = [
            swarm,
            if group.order.is_some() {
                DataTextureKey::Order { view, swarm: group.swarm }
            } else {
                swarm
            },
        ];
        let textures: Vec<_> =
            keys.iter().filter_map(|key| self.data_textures.0.get(key)).collect();
        let confirmed = textures.iter().filter(|texture| texture.confirmation.is_given()).count();
        (confirmed == keys.len()).then_some(textures)
    }
}

/// The storage buffers of a group, in the order of [`BUFFER_BINDINGS`].
fn buffers_of(group: &DrawGroup) -> Vec<&Allocation> {
    // Without a draw order, any other buffer fills that binding.
    group
        .sources
        .iter()
        .chain(group.order.as_deref().or(group.sources.first()))
        .filter(|_| group.form != StorageForm::Texels)
        .filter_map(BufferSource::allocation)
        .collect()
}

/// Uploads the looks, and gives each draw its bind groups.
pub(super) fn prepare(
    draws: ResMut<Draws>,
    bindings: ResMut<Bindings>,
    resources: BindResources,
    queue: Res<RenderQueue>,
    view_uniforms: Res<ViewUniforms>,
    earlier_uniforms: Option<Res<PreviousViewUniforms>>,
    tonemappings: Query<&Tonemapping>,
) {
    let draws = draws.into_inner();
    let Bindings { views, earlier_views, looks, table, swarms, maps, smooth, .. } =
        bindings.into_inner();
    maps.free_unused();
    swarms.retain(|_, cached| {
        cached.idle_frames += 1;
        cached.idle_frames < IDLE_FRAMES
    });
    views.clear();
    if draws.views.is_empty() {
        *table = RawBufferVec::new(BufferUsages::STORAGE);
    }
    let Some(view_uniform) = view_uniforms.uniforms.binding().filter(|_| !draws.views.is_empty())
    else {
        return;
    };
    let has_prepass =
        draws.views.values().flat_map(|view| &view.draws).any(|draw| !draw.prepasses.is_empty());
    *earlier_views = earlier_uniforms
        .as_ref()
        .and_then(|own| own.uniforms.binding())
        .filter(|_| has_prepass)
        .map(|binding| {
            resources.create(
                "earlier view",
                &resources.layouts.earlier_view,
                &BindGroupEntries::single(binding),
            )
        });
    looks.clear();
    for (group, draw) in draws.views.values_mut().flat_map(ViewDraws::groups_mut) {
        draw.look_offset = looks.push(&group.look);
    }
    let has_buffers = draws
        .views
        .values()
        .flat_map(|view| &view.list.groups)
        .any(|group| group.form != StorageForm::Texels);
    // WebGL2 has no storage buffers.
    if has_buffers {
        std::mem::swap(table.values_mut(), &mut draws.table);
        table.push(UVec4::ZERO);
        table.reserve(table.len().next_power_of_two(), &resources.device);
        table.write_buffer(&resources.device, &queue);
    }
    looks.write_buffer(&resources.device, &queue);
    let (Some(look), Some(looks)) = (looks.binding(), looks.buffer()) else {
        return;
    };

    let BindResources { images, fallback, .. } = &resources;
    let all = draws.views.iter_mut().flat_map(|(&view, draws)| {
        let scene = (draws.list.depth, draws.scene_color.as_ref().map(|copy| &copy.default_view));
        draws
            .list
            .groups
            .iter()
            .zip(&mut draws.draws)
            .map(move |(group, draw)| (view, scene, group, draw))
    });
    for (view, (depth, scene_color), group, draw) in all {
        views.entry(view).or_insert_with(|| {
            let tonemapping = tonemappings.get(view).unwrap_or(&Tonemapping::None);
            resources.view_group(view_uniform.clone(), tonemapping)
        });
        let Some(data_textures) = resources.data_textures_of(view, group) else {
            continue;
        };
        let buffers = buffers_of(group);
        let depth = depth.and_then(|depth| images.get(depth));
        let splat_buffers = draw.splat_pipeline.and(group.splat_buffers.as_ref());
        draw.splat_bind_group = splat_buffers.map(|buffers| resources.splat_group(buffers));
        for pass in draw.all_passes_mut() {
            let image = pass.pass.texture.map_or(Some(&fallback.d2), |own| resources.drawable(own));
            let own_maps =
                resources.maps_of(&pass.pass, scene_color.map(|view| (view, &*smooth)), depth);
            let Some((color_texture, own_maps)) = image.zip(own_maps) else {
                continue;
            };
            if !own_maps.sampled.is_empty() || own_maps.depth.is_some() {
                pass.map_group = maps.get(&pass.pass.variant, &own_maps, |layout, entries| {
                    resources.create("particle maps", layout, entries)
                });
            }
            let group = SwarmGroup {
                form: group.form,
                table: table.buffer().filter(|_| group.form != StorageForm::Texels),
                buffers: &buffers,
                data_textures: &data_textures,
                color_texture,
                depth: depth.unwrap_or(&fallback.d2),
            };
            let cached = swarms.entry(group.key(looks.id())).or_insert_with(|| CachedGroup {
                bind_group: resources.swarm_group(&group, look.clone()),
                idle_frames: 0,
            });
            cached.idle_frames = 0;
            pass.bind_group = Some(cached.bind_group.clone());
        }
    }
}
