//! What all swarms share: colliders, force fields and a camera's depth.
//!
//! One buffer holds the heights of terrains, and after them, for each step: a slot for each
//! collider, the fields, and a tree of boxes over each of the two.

pub(super) mod bvh;
pub(crate) mod collider;
pub(crate) mod depth;
pub(super) mod follow;
pub(crate) mod force;
pub(crate) mod heightfield;

use std::collections::BTreeMap;

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    platform::collections::HashMap,
    prelude::*,
};
use encase::ShaderType;

use super::{
    hearing::{REPORTS, reports::Listener},
    pool::kernels::{ATTRIBUTES, MATHS, PARTICLE, STEP},
    track::Track,
};
use crate::{
    effect::Effect,
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        dispatch::Dispatch,
        error::ComputeError,
        kernel::compose::{EmbeddedShader, embedded_shader},
    },
};
use bvh::append_tree;
use collider::{COLLIDER_ENTRIES, ColliderShape, HAS_EVENTS, ParticleCollider, SENSOR, SOLID};
use depth::DepthView;
use force::{FieldImages, ForceField};
use heightfield::Heightfield;

static SCENE: EmbeddedShader = embedded_shader!("scene.wgsl", PARTICLE);
static NOISE: EmbeddedShader = embedded_shader!("noise.wgsl", MATHS);
pub(super) static SWEEP: EmbeddedShader = embedded_shader!("sweep.wgsl", SCENE);
static DEPTH: EmbeddedShader = embedded_shader!("depth.wgsl", MATHS);
pub(super) static FORCES: EmbeddedShader = embedded_shader!("forces.wgsl", STEP, SCENE, NOISE);
pub(super) static COLLIDE: EmbeddedShader =
    embedded_shader!("collide.wgsl", ATTRIBUTES, STEP, SWEEP, DEPTH, REPORTS);

/// A collider's tag has its slot in this many bits, as in `collide.wgsl`, and above them a count of
/// the slot's uses that is never 0.
const SLOT_BITS: u32 = 20;

const IMAGE_NAMES: [&str; 8] =
    ["volume_a", "volume_b", "volume_c", "volume_d", "sheet_a", "sheet_b", "sheet_c", "sheet_d"];

#[derive(Clone, Copy, Default, ShaderType, Reflect)]
struct SceneIndex {
    colliders: UVec2,
    fields: UVec2,
    first_slot: u32,
    slots: u32,
}

struct PlacedCollider {
    collider: ParticleCollider,
    /// Who keeps its totals, and whether with events.
    listener: Option<(Listener, bool)>,
    track: Track,
    scale: Vec3,
}

struct PlacedField {
    field: ForceField,
    track: Track,
    scale: Vec3,
    image: Option<Vec3>,
}

/// The layers of all fields, of those with images, and of consuming sensors.
#[derive(Clone, Copy, Default)]
struct SceneLayers {
    fields: u32,
    images: u32,
    sinks: u32,
}

/// What the scene has for one effect, whatever its own settings.
#[derive(Clone, Copy, Default)]
pub(crate) struct Surroundings {
    pub has_fields: bool,
    pub has_images: bool,
    pub has_sinks: bool,
}

impl SceneLayers {
    fn meeting(self, effect: &Effect) -> Surroundings {
        let [has_fields, has_images, has_sinks] =
            [self.fields, self.images, self.sinks].map(|layers| layers & effect.layers.0 != 0);
        Surroundings { has_fields, has_images, has_sinks }
    }
}

#[derive(Resource, Default)]
pub(crate) struct Scene {
    /// Each slot's collider, if it has one, and how often it was used.
    slots: Vec<(Option<PlacedCollider>, u32)>,
    /// By its entity, and whether it is a consuming sensor.
    slot_of: HashMap<(Entity, bool), usize>,
    /// In the order in which they came, which is the order in which their forces are summed.
    fields: BTreeMap<u64, PlacedField>,
    field_of: EntityHashMap<u64>,
    fields_made: u64,
    layers: SceneLayers,
    /// Of flocks, each with its layers.
    targets: Vec<(Vec3, u32)>,
    images: FieldImages,
    depth: Option<(Handle<Image>, DepthView)>,
    /// The colliders and the fields whose faults were reported.
    faulty: [EntityHashSet; 2],
    uploaded: Option<Uploaded>,
}

struct Uploaded {
    buffer: GpuBuffer<UVec4>,
    /// Each with its first entry.
    terrains: Vec<(Heightfield, u32)>,
    first_slot: usize,
    /// What follows the terrains.
    entries: Vec<UVec4>,
    /// For a volume and for a flat image that are not there.
    blanks: [Handle<Image>; 2],
}

/// The scene in one step.
#[derive(Clone, Default)]
pub(crate) struct SceneStep {
    /// Absent if no swarm needs it.
    data: Option<(GpuBuffer<UVec4>, [Handle<Image>; 2])>,
    index: SceneIndex,
    layers: SceneLayers,
    targets: Vec<(Vec3, u32)>,
    images: FieldImages,
    depth: Option<(Handle<Image>, DepthView)>,
}

impl SceneStep {
    pub fn around(&self, effect: &Effect) -> Surroundings {
        self.layers.meeting(effect)
    }

    pub fn targets_for(&self, effect: &Effect) -> impl Iterator<Item = Vec3> {
        self.targets
            .iter()
            .filter(|(_, layers)| layers & effect.layers.0 != 0)
            .map(|(place, _)| *place)
    }

    pub fn has_depth(&self) -> bool {
        self.depth.is_some()
    }

    /// Binds what the general kernel reads of it. `own_images` is given if that has vector fields.
    pub fn bind<'a>(
        &self,
        dispatch: Dispatch<'a>,
        own_images: Option<&FieldImages>,
        with_depth: bool,
    ) -> Dispatch<'a> {
        let Some((buffer, blanks)) = &self.data else {
            return dispatch;
        };
        let mut dispatch = dispatch.uniform("scene_index", self.index).bind("scene", buffer);
        for (slot, own) in own_images.iter().flat_map(|images| images.0.iter().enumerate()) {
            let shared = self.images.0[slot].as_ref().filter(|image| image.is_strong());
            dispatch = dispatch
                .bind(IMAGE_NAMES[slot], own.as_ref().or(shared).unwrap_or(&blanks[slot / 4]));
        }
        if with_depth {
            let (image, view) =
                self.depth.as_ref().map_or((&blanks[1], default()), |(image, view)| (image, *view));
            dispatch = dispatch.bind("scene_depth", image).uniform("depth_view", view);
        }
        dispatch
    }
}

impl Scene {
    /// Those who keep totals, in the order of their numbers, and whether any wants events.
    pub(super) fn listeners(&self) -> (Vec<Listener>, bool) {
        let all =
            || self.slots.iter().flat_map(|(placed, _)| placed).flat_map(|placed| placed.listener);
        (all().map(|(listener, _)| listener).collect(), all().any(|(_, has_events)| has_events))
    }

    pub fn around(&self, effect: &Effect) -> Surroundings {
        self.layers.meeting(effect)
    }

    /// The scene for work that moves nothing. `is_needed` says whether any swarm has the general kernel.
    pub(super) fn idle(
        &mut self,
        compute: &Compute,
        is_needed: bool,
    ) -> Result<SceneStep, ComputeError> {
        if !is_needed {
            self.uploaded = None;
        } else if self.uploaded.is_none() {
            let blank = |dimension| {
                compute.image(Image::new_uninit(
                    default(),
                    dimension,
                    wgpu::TextureFormat::Rgba8Unorm,
                    default(),
                ))
            };
            let blanks = [blank(wgpu::TextureDimension::D3)?, blank(wgpu::TextureDimension::D2)?];
            let buffer = compute.labelled("colliders and force fields", 64)?;
            self.uploaded = Some(Uploaded {
                buffer,
                terrains: Vec::new(),
                first_slot: 0,
                entries: Vec::new(),
                blanks,
            });
        }
        Ok(SceneStep {
            data: self
                .uploaded
                .as_ref()
                .map(|uploaded| (uploaded.buffer.clone(), uploaded.blanks.clone())),
            index: default(),
            layers: self.layers,
            targets: self.targets.clone(),
            images: self.images.clone(),
            depth: self.depth.clone(),
        })
    }

    /// Moves everything through a step that ends `end` of the way through the frame, and uploads it.
    pub(super) fn step(
        &mut self,
        compute: &Compute,
        idle: &SceneStep,
        end: f32,
    ) -> Result<SceneStep, ComputeError> {
        let Some(uploaded) = &mut self.uploaded else {
            self.slots
                .iter_mut()
                .flat_map(|(placed, _)| placed)
                .for_each(|placed| _ = placed.track.step(end));
            return Ok(idle.clone());
        };
        let terrains =
            self.slots.iter().flat_map(|(placed, _)| placed).filter_map(|placed| placed.terrain());
        uploaded.load_terrains(compute, terrains.collect())?;

        let (base, mut listeners) = (uploaded.first_slot, 0);
        let (mut entries, mut colliders, mut fields) =
            (vec![UVec4::ZERO; COLLIDER_ENTRIES * self.slots.len()], Vec::new(), Vec::new());
        for (slot, (placed, uses)) in self.slots.iter_mut().enumerate() {
            let Some(placed) = placed else {
                continue;
            };
            let first_height = uploaded
                .terrains
                .iter()
                .find(|(known, _)| Some(known) == placed.terrain())
                .map_or(0, |(_, first)| *first);
            let tag = slot as u32 | (1 + *uses % ((1 << (32 - SLOT_BITS)) - 1)) << SLOT_BITS;
            let (mut own, bounds) =
                placed.collider.entries(placed.track.step(end), placed.scale, tag, first_height);
            own[0].w |= placed.listener.map_or(SOLID, |(listener, has_events)| {
                listeners += 1;
                listeners << 8
                    | if listener.is_sensor { SENSOR } else { SOLID }
                    | if has_events { HAS_EVENTS } else { 0 }
            });
            entries[COLLIDER_ENTRIES * slot..][..COLLIDER_ENTRIES].copy_from_slice(&own);
            colliders.push((bounds, (base + COLLIDER_ENTRIES * slot) as u32));
        }
        for placed in self.fields.values_mut() {
            let (own, bounds) =
                placed.field.entries(placed.track.step(end)[1], placed.scale, placed.image);
            fields.push((bounds, (base + entries.len()) as u32));
            entries.extend(own);
        }
        let index = SceneIndex {
            colliders: append_tree(&mut entries, base, colliders),
            fields: append_tree(&mut entries, base, fields),
            first_slot: base as u32,
            slots: self.slots.len() as u32,
        };
        if entries != uploaded.entries {
            uploaded.put(compute, base, &entries)?;
            uploaded.entries = entries;
        }
        Ok(SceneStep { index, ..idle.clone() })
    }
}

impl PlacedCollider {
    fn terrain(&self) -> Option<&Heightfield> {
        if let ColliderShape::Heightfield(heights) = &self.collider.shape {
            Some(heights)
        } else {
            None
        }
    }
}

impl Uploaded {
    fn put(&self, compute: &Compute, first: usize, entries: &[UVec4]) -> Result<(), ComputeError> {
        if self.buffer.len() < first + entries.len() {
            compute.resize(&self.buffer, first + entries.len() + entries.len().min(1 << 16))?;
        }
        compute.write(&self.buffer, first, entries)
    }

    fn load_terrains(
        &mut self,
        compute: &Compute,
        wanted: Vec<&Heightfield>,
    ) -> Result<(), ComputeError> {
        // Those before the first that has gone stay where they are.
        if let Some(gone) = self.terrains.iter().position(|(known, _)| !wanted.contains(&known)) {
            self.first_slot = self.terrains[gone].1 as usize;
            self.terrains.truncate(gone);
            self.entries.clear();
        }
        for terrain in wanted {
            if !self.terrains.iter().any(|(known, _)| known == terrain) {
                let entries: Vec<UVec4> = bytemuck::pod_collect_to_vec(terrain.heights());
                self.put(compute, self.first_slot, &entries)?;
                self.terrains.push((terrain.clone(), self.first_slot as u32));
                self.first_slot += entries.len();
                self.entries.clear();
            }
        }
        Ok(())
    }
}
