//! What all swarms share: colliders, force fields and a camera's depth.
//!
//! One buffer holds the heights of terrains, and after them, for each step: a slot for each
//! collider, the fields, and a tree of boxes over each of the two.

pub(super) mod bvh;
pub(crate) mod collider;
pub(crate) mod decoded;
pub(crate) mod depth;
pub(super) mod follow;
pub(crate) mod force;
pub(crate) mod heightfield;
mod upload;
pub(crate) mod work;

use std::{collections::BTreeMap, sync::Arc};

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    platform::collections::HashMap,
    prelude::*,
};
use encase::ShaderType;

use super::{
    hearing::{REPORTS, reports::Listener},
    pool::kernels::{ATTRIBUTES, LEDGER, MATHS, PARTICLE, STEP},
    track::Track,
};
use crate::{
    effect::Effect,
    gpu::{
        context::Compute,
        error::ComputeError,
        kernel::compose::{EmbeddedShader, embedded_shader},
    },
};
use bvh::append_tree;
use collider::{COLLIDER_ENTRIES, ColliderShape, HAS_EVENTS, ParticleCollider, SENSOR, SOLID};
use decoded::{DecodedField, DecodedFields};
use depth::DepthView;
use force::{FieldImages, ForceField};
use heightfield::Heightfield;
use upload::Uploaded;

static SCENE: EmbeddedShader = embedded_shader!("scene.wgsl", PARTICLE, LEDGER);
static NOISE: EmbeddedShader = embedded_shader!("noise.wgsl", MATHS);
pub(super) static SWEEP: EmbeddedShader = embedded_shader!("sweep.wgsl", SCENE);
static DEPTH: EmbeddedShader = embedded_shader!("depth.wgsl", MATHS);
pub(super) static FORCES: EmbeddedShader = embedded_shader!("forces.wgsl", STEP, SCENE, NOISE);
pub(super) static COLLIDE: EmbeddedShader =
    embedded_shader!("collide.wgsl", ATTRIBUTES, STEP, SWEEP, DEPTH, REPORTS);

/// A collider's tag has its slot in this many bits, as in `collide.wgsl`, and above them a count of
/// the slot's uses that is never 0.
pub(super) const SLOT_BITS: u32 = 20;

/// Each with its first entry.
pub(crate) type Terrains = Arc<[(Heightfield, u32)]>;

#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct SceneIndex {
    pub colliders: UVec2,
    pub fields: UVec2,
    pub first_slot: u32,
    pub slots: u32,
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
    terrains: Terrains,
    /// While a swarm on the GPU needs it.
    uploaded: Option<Result<Uploaded, ComputeError>>,
    decoded: Arc<DecodedFields>,
}

/// The scene in one step.
#[derive(Clone, Default)]
pub(crate) struct SceneStep {
    pub index: SceneIndex,
    pub terrains: Terrains,
    /// What follows the terrains.
    pub entries: Arc<[UVec4]>,
    pub work: work::SceneWork,
    uploaded: Option<Result<Uploaded, ComputeError>>,
    decoded: Arc<DecodedFields>,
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

    /// The image in each slot, for an effect with these of its own.
    fn images_for<'a>(&'a self, own: &'a FieldImages) -> [Option<&'a Handle<Image>>; 8] {
        std::array::from_fn(|slot| {
            own.0[slot].as_ref().or(self.images.0[slot].as_ref().filter(|image| image.is_strong()))
        })
    }

    pub fn decoded_fields<'a>(&'a self, own: &'a FieldImages) -> [Option<&'a DecodedField>; 8] {
        self.images_for(own).map(|image| self.decoded.get(&image?.id())?.as_deref())
    }
}

impl Scene {
    pub fn is_faulty(&self, entity: Entity) -> bool {
        self.faulty.iter().any(|faulty| faulty.contains(&entity))
    }

    /// Those who keep totals, in the order of their numbers, and whether any wants events.
    pub(super) fn listeners(&self) -> (Vec<Listener>, bool) {
        let all =
            || self.slots.iter().flat_map(|(placed, _)| placed).flat_map(|placed| placed.listener);
        (all().map(|(listener, _)| listener).collect(), all().any(|(_, has_events)| has_events))
    }

    pub fn around(&self, effect: &Effect) -> Surroundings {
        self.layers.meeting(effect)
    }

    /// The scene for work that moves nothing. `compute` is given if a swarm on the GPU has the general kernel.
    pub(super) fn idle(&mut self, compute: Option<&Compute>) -> SceneStep {
        let old = self.uploaded.take().and_then(Result::ok);
        self.uploaded = compute.map(|compute| Uploaded::renew(old, compute));
        SceneStep {
            uploaded: self.uploaded.clone(),
            decoded: self.decoded.clone(),
            layers: self.layers,
            targets: self.targets.clone(),
            images: self.images.clone(),
            depth: self.depth.clone(),
            ..default()
        }
    }

    /// Gives each terrain a place, and returns the entry after the last.
    fn place_terrains(&mut self) -> usize {
        let placed = self.slots.iter().flat_map(|(placed, _)| placed);
        let wanted: Vec<_> = placed.filter_map(PlacedCollider::terrain).collect();
        let end_of = |terrains: &[(Heightfield, u32)]| {
            terrains
                .last()
                .map_or(0, |(terrain, first)| first + terrain.heights().len().div_ceil(4) as u32)
        };
        // Those before the first that has gone stay where they are.
        let mut terrains: Vec<_> = self
            .terrains
            .iter()
            .take_while(|(known, _)| wanted.contains(&known))
            .cloned()
            .collect();
        for terrain in wanted {
            if !terrains.iter().any(|(known, _)| known == terrain) {
                terrains.push((terrain.clone(), end_of(&terrains)));
            }
        }
        self.terrains = terrains.into();
        end_of(&self.terrains) as usize
    }

    /// Moves everything through a step that ends `end` of the way through the frame, and lays it out if it `is_needed`.
    pub(super) fn step(&mut self, idle: &SceneStep, end: f32, is_needed: bool) -> SceneStep {
        if !is_needed {
            self.terrains = default();
            self.slots
                .iter_mut()
                .flat_map(|(placed, _)| placed)
                .for_each(|placed| _ = placed.track.step(end));
            return idle.clone();
        }
        let (base, mut listeners) = (self.place_terrains(), 0);
        let mut work = work::SceneWork::default();
        let (mut entries, mut colliders, mut fields) =
            (vec![UVec4::ZERO; COLLIDER_ENTRIES * self.slots.len()], Vec::new(), Vec::new());
        for (slot, (placed, uses)) in self.slots.iter_mut().enumerate() {
            let Some(placed) = placed else {
                continue;
            };
            let first_height = self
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
            work.add_collider(placed.terrain().map_or(0, |terrain| terrain.grid().element_sum()));
            colliders.push((bounds, (base + COLLIDER_ENTRIES * slot) as u32));
        }
        for placed in self.fields.values_mut() {
            let (own, bounds) =
                placed.field.entries(placed.track.step(end)[1], placed.scale, placed.image);
            fields.push((bounds, (base + entries.len()) as u32));
            entries.extend(own);
            work.add_field();
        }
        let index = SceneIndex {
            colliders: append_tree(&mut entries, base, colliders),
            fields: append_tree(&mut entries, base, fields),
            first_slot: base as u32,
            slots: self.slots.len() as u32,
        };
        let step = SceneStep {
            index,
            terrains: self.terrains.clone(),
            entries: entries.into(),
            work,
            ..idle.clone()
        };
        let uploaded = self
            .uploaded
            .as_mut()
            .map(|uploaded| uploaded.as_mut().map_err(|error| error.clone())?.update(&step));
        SceneStep { uploaded, ..step }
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
