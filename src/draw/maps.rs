//! Bind group 3, which has the images that a look needs besides its texture: its maps, its material's textures, and the scene.
//!
//! A device allows few textures in a stage, and Bevy's lights take most. So each variant has a layout with only those that it uses.

use bevy::{
    platform::collections::HashMap,
    prelude::*,
    render::render_resource::{
        binding_types::{sampler, texture_2d},
        *,
    },
};

use super::pass::DrawVariant;
use crate::{
    effect::look::Look,
    simulation::compiled::material::{FIRST_TEXTURE_BINDING, MaterialHooks},
};

/// The shader def of each built-in map. The first has the binding 0, and each is followed by its sampler, as in `surface.wgsl`.
pub(super) const MAP_DEFS: [&str; 4] =
    ["NORMAL_MAP", "EMISSIVE_MAP", "METALLIC_ROUGHNESS_MAP", "OCCLUSION_MAP"];
/// As in `simulation/compiled/material/material.wgsl`.
const SCENE_COLOR_BINDING: u32 = 8;
const SCENE_DEPTH_BINDING: u32 = 10;
/// A bind group is dropped after this many frames unused.
const IDLE_FRAMES: u32 = 16;

/// The images of a look's built-in maps, in the order of [`MAP_DEFS`].
pub(super) fn maps_of(look: &Look) -> [Option<AssetId<Image>>; 4] {
    look.maps().map(|map| map.map(Handle::id))
}

/// The images of a look's material, in the order of their bindings.
pub(super) fn textures_of<'a>(
    look: &'a Look,
    hooks: Option<&'a MaterialHooks>,
) -> impl Iterator<Item = AssetId<Image>> {
    let given = |name: &String| Some(look.material.as_ref()?.textures.get(name)?.id());
    hooks.into_iter().flat_map(|hooks| &hooks.textures).filter_map(given)
}

/// The bindings of the images that a variant samples, each with that of its sampler after it. The scene's colour is last.
fn sampled_bindings(variant: &DrawVariant) -> impl Iterator<Item = u32> {
    let maps = (0..)
        .step_by(2)
        .zip(variant.maps)
        .filter_map(|(binding, is_used)| is_used.then_some(binding));
    let own = (FIRST_TEXTURE_BINDING..)
        .step_by(2)
        .take(variant.material.map_or(0, |own| own.textures.into()));
    maps.chain(own).chain(variant.reads_color().then_some(SCENE_COLOR_BINDING))
}

/// Gives `None` if the variant has nothing in group 3.
pub(super) fn layout_of(variant: &DrawVariant) -> Option<BindGroupLayoutDescriptor> {
    let texture = |filterable| texture_2d(TextureSampleType::Float { filterable });
    let sampled = sampled_bindings(variant).flat_map(|binding| {
        let stages = if binding >= FIRST_TEXTURE_BINDING {
            ShaderStages::VERTEX_FRAGMENT
        } else {
            ShaderStages::FRAGMENT
        };
        [
            texture(true).build(binding, stages),
            sampler(SamplerBindingType::Filtering).build(binding + 1, stages),
        ]
    });
    let depth = variant
        .reads_depth()
        .then(|| texture(false).build(SCENE_DEPTH_BINDING, ShaderStages::FRAGMENT));
    let entries: Vec<_> = sampled.chain(depth).collect();
    (!entries.is_empty()).then(|| BindGroupLayoutDescriptor::new("particle maps", &entries))
}

/// All that is bound in group 3 for one pass.
pub(super) struct MapGroup<'a> {
    /// In the order of [`sampled_bindings`].
    pub sampled: Vec<(&'a TextureView, &'a Sampler)>,
    pub depth: Option<&'a TextureView>,
}

/// The bindings and the ids of all that a group holds.
type MapGroupKey = (Vec<(u32, TextureViewId, SamplerId)>, Option<TextureViewId>);

/// Each bind group, with the frames since it was last used.
#[derive(Default)]
pub(super) struct MapGroups(HashMap<MapGroupKey, (BindGroup, u32)>);

impl MapGroups {
    /// Call it once a frame.
    pub fn free_unused(&mut self) {
        self.0.retain(|_, (_, idle_frames)| {
            *idle_frames += 1;
            *idle_frames < IDLE_FRAMES
        });
    }

    /// Gives `None` if the variant has nothing in group 3. `create` makes a bind group.
    pub fn get(
        &mut self,
        variant: &DrawVariant,
        group: &MapGroup,
        create: impl FnOnce(&BindGroupLayoutDescriptor, &[BindGroupEntry]) -> BindGroup,
    ) -> Option<BindGroup> {
        let sampled = || sampled_bindings(variant).zip(&group.sampled);
        let ids = sampled().map(|(binding, (view, sampler))| (binding, view.id(), sampler.id()));
        let key = (ids.collect(), group.depth.map(TextureView::id));
        if !self.0.contains_key(&key) {
            let pairs = sampled().flat_map(|(binding, (view, sampler))| {
                [(binding, view.into_binding()), (binding + 1, sampler.into_binding())]
            });
            let all =
                pairs.chain(group.depth.map(|view| (SCENE_DEPTH_BINDING, view.into_binding())));
            let entries: Vec<_> =
                all.map(|(binding, resource)| BindGroupEntry { binding, resource }).collect();
            self.0.insert(key.clone(), (create(&layout_of(variant)?, &entries), 0));
        }
        let (bind_group, idle_frames) = self.0.get_mut(&key)?;
        *idle_frames = 0;
        Some(bind_group.clone())
    }
}

/// Whether a device has room for all the textures and samplers that a pipeline's fragment stage is given.
pub(super) fn fits(pipeline: &RenderPipelineDescriptor, limits: &wgpu::Limits) -> bool {
    let count = |is_counted: fn(&BindingType) -> bool| {
        let entries = pipeline.layout.iter().flat_map(|layout| &layout.entries);
        entries
            .filter(|entry| {
                entry.visibility.contains(ShaderStages::FRAGMENT)
                    && entry.count.is_none()
                    && is_counted(&entry.ty)
            })
            .count() as u32
    };
    count(|ty| matches!(ty, BindingType::Texture { .. }))
        <= limits.max_sampled_textures_per_shader_stage
        && count(|ty| matches!(ty, BindingType::Sampler(_))) <= limits.max_samplers_per_shader_stage
}
