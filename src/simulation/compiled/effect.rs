//! An effect together with the assets that it needs, and its part of a swarm's tables.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bevy::{
    asset::UntypedAssetId,
    camera::primitives::{Aabb, MeshAabb},
    mesh::PrimitiveTopology,
    prelude::*,
};

use super::{
    behaviour::{Hooks, twin::Twin},
    shape::ShapeTable,
};
use crate::{
    effect::{
        Effect,
        look::{Billboard, DrawnBody, Facing},
        shape::ShapeKind,
    },
    forces::images::{FieldImages, ImageOwner},
    gpu::record::Record,
    maths::Placement,
    simulation::{
        assets::{AssetStores, NotReady, is_drawable},
        data::curve::KeyframeCurve,
        fault::unusable,
    },
};

/// Where the keyframes of each varying setting are in the tables.
#[derive(Clone, Copy, Default)]
pub(crate) struct Curves {
    pub drag: KeyframeCurve,
    pub size: KeyframeCurve,
    pub tint: KeyframeCurve,
    pub trail_width: KeyframeCurve,
    pub trail_tint: KeyframeCurve,
}

/// An effect whose assets have all arrived, with its settings laid out as both backends read them.
#[derive(Clone)]
pub(crate) struct CompiledEffect {
    /// No other has the same number, so what follows from it can be cached.
    pub id: u64,
    pub effect: Effect,
    /// The first entries of the tables.
    pub shape: Arc<ShapeTable>,
    /// The entries that follow: keyframes, forces and a behaviour's parameters.
    pub settings: Arc<Vec<UVec4>>,
    /// The number of those entries together, which come before those of a frame.
    pub table_entries: u32,
    pub curves: Curves,
    /// The entries of the tables at which the forces and the behaviour's parameters start.
    pub first_force: u32,
    pub first_param: u32,
    /// The images that its own forces sample.
    pub field_images: FieldImages,
    /// Its behaviour on the GPU.
    pub hooks: Option<Arc<Hooks>>,
    /// Its behaviour on the CPU.
    pub twin: Option<Arc<dyn Twin>>,
    /// How many words of attributes the twin keeps for each particle.
    pub twin_words: usize,
    /// For culling: nothing is drawn farther from a particle than this, plus `stretch` seconds of its velocity.
    pub body_radius: f32,
    pub stretch: f32,
    /// Its mesh lies in a plane, as a leaf does, and so never hides a part of itself.
    pub has_flat_mesh: bool,
    /// Its texture is sampled with no filtering, as pixel art is.
    pub has_nearest_texture: bool,
    /// For culling: about the most that its own forces accelerate a particle.
    pub top_acceleration: f32,
    /// For culling: its behaviour may move or scale particles by any amount. Nothing is known of a twin.
    pub is_unbounded: bool,
    /// About how many particles one emitter has alive, which is what a growing swarm starts with room for.
    pub usual_particles: u32,
}

impl CompiledEffect {
    /// `old_shape` is a shape table that is still valid. If one is given, it is not built again.
    pub fn new(
        effect: Effect,
        hooks: Option<Arc<Hooks>>,
        twin: Option<Arc<dyn Twin>>,
        old_shape: Option<Arc<ShapeTable>>,
        stores: &AssetStores,
    ) -> Result<Self, NotReady> {
        let look = &effect.look;
        // A server has no use for looks, and may not be able to load them.
        let is_drawn = stores.no_compute.as_ref().is_none_or(|no_compute| no_compute.has_renderer);
        let textures = [
            look.texture.as_ref().map(|texture| &texture.image),
            look.trail.as_ref().and_then(|trail| trail.image.as_ref()),
        ];
        for image in textures.into_iter().flatten().filter(|_| is_drawn) {
            check_texture(stores, image)?;
        }
        let mesh_bounds = match &look.body {
            DrawnBody::Mesh(instanced) if is_drawn => Some(bounds_of(stores, &instanced.mesh)?),
            _ => None,
        };
        let radius = match &look.body {
            DrawnBody::Billboard(billboard) => billboard.aspect.hypot(1.0) / 2.0,
            DrawnBody::Mesh(_) | DrawnBody::Invisible => {
                mesh_bounds.map_or(0.0, |aabb| (aabb.center.abs() + aabb.half_extents).length())
            }
        };
        let stretch = match look.body {
            DrawnBody::Billboard(Billboard { facing: Facing::Stretched(seconds), .. }) => seconds,
            _ => 0.0,
        };
        let shape = old_shape
            .map_or_else(|| ShapeTable::new(&effect.shape.kind, stores).map(Arc::new), Ok)?;

        let base = shape.entries.len() as u32;
        let mut settings = Vec::new();
        let mut add_curve = |keys| KeyframeCurve::append(keys, &mut settings, base);
        let mut curves = Curves {
            drag: add_curve(&effect.drag.0),
            size: add_curve(&look.size.0),
            tint: add_curve(&look.tint.0),
            ..default()
        };
        if let Some(trail) = &look.trail {
            curves.trail_width = add_curve(&trail.width.0);
            curves.trail_tint = add_curve(&trail.tint.0);
        }

        let first_force = base + settings.len() as u32;
        let mut field_images = FieldImages::default();
        for force in &effect.forces {
            let image = stores.bind_image(force, &mut field_images, ImageOwner::Effect)?;
            force.pack(Placement::IDENTITY, image).append_to(&mut settings);
        }
        let first_param = base + settings.len() as u32;
        if let (Some(hooks), Some(behaviour)) = (&hooks, &effect.behaviour) {
            settings.extend(hooks.params(behaviour).map_err(|cause| unusable("behaviour", cause))?);
        }

        let trail_width = look.trail.as_ref().map_or(0.0, |trail| trail.width.0.most() / 2.0);
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            usual_particles: usual_particles(&effect),
            has_nearest_texture: textures[0].is_some_and(|image| stores.is_sampled_nearest(image)),
            body_radius: look.size.0.most() * radius.max(trail_width),
            top_acceleration: effect.gravity.0.length()
                + effect.flocking.map_or(0.0, |flocking| flocking.agility())
                + effect.forces.iter().map(|force| force.typical_acceleration()).sum::<f32>(),
            is_unbounded: twin.is_some()
                || hooks.as_ref().is_some_and(|hooks| hooks.uses.motion || hooks.uses.size),
            table_entries: base + settings.len() as u32,
            settings: Arc::new(settings),
            effect,
            shape,
            curves,
            first_force,
            first_param,
            field_images,
            hooks,
            twin_words: twin.as_ref().map_or(0, |twin| twin.attributes()),
            twin,
            stretch,
            has_flat_mesh: mesh_bounds
                .is_some_and(|aabb| aabb.half_extents.min_element() <= 1e-4 * radius),
        })
    }

    /// The assets that its tables were made from, whose changes must reach them.
    pub fn dependencies(&self) -> impl Iterator<Item = UntypedAssetId> {
        let shape = match &self.effect.shape.kind {
            ShapeKind::Mesh(mesh) => Some(mesh.id().untyped()),
            ShapeKind::Points(points) => Some(points.id().untyped()),
            _ => None,
        };
        let body = match &self.effect.look.body {
            DrawnBody::Mesh(instanced) => Some(instanced.mesh.id().untyped()),
            _ => None,
        };
        shape.into_iter().chain(body)
    }

    /// Whether its particles may report their births, report their deaths, and raise events of their own.
    pub fn event_kinds(&self) -> [bool; 3] {
        let raises =
            self.twin.is_some() || self.hooks.as_ref().is_some_and(|hooks| hooks.uses.raise);
        [self.effect.report_births.is_some(), self.effect.report_deaths.is_some(), raises]
    }

    /// The radius of the ball that this many balls or drops are scattered in, if they are born at once and the shape
    /// has no room for them at this `stretch`. Otherwise they would jam, and cost the square of their number.
    pub fn scatter_of(&self, count: u32, stretch: f32) -> f32 {
        /// So few push each other apart at once.
        const LEAST_CROWD: u32 = 16;
        let Some(spacing) = self.effect.spacing().filter(|_| count > LEAST_CROWD) else {
            return 0.0;
        };
        let across = if self.effect.planar.is_some() {
            (count as f32).sqrt()
        } else {
            (count as f32).cbrt()
        };
        // At 0.75 they fill about a third of the room, and at 0.5 more than all of it.
        let (room, width) = (self.shape.radius * stretch, spacing * across);
        if room < 0.5 * width { 0.75 * width - room } else { 0.0 }
    }
}

fn usual_particles(effect: &Effect) -> u32 {
    /// Longer lives count as this long, since the emitter may stop first.
    const MOST_SECONDS: f32 = 10.0;
    const LEAST: u32 = 256;
    const MOST: u32 = 1 << 20;
    // The nodes of an octree are bounded by the capacity, and no result may depend on the slots.
    if effect.has_tree() {
        return effect.capacity;
    }
    let pulses: f32 = effect.pulses.iter().map(|pulse| pulse.count as f32).sum();
    // The margin is for the births of the steps whose counts have yet to come back.
    let seconds = effect.lifetime.longest.min(MOST_SECONDS) + 0.1;
    ((effect.rate.0 * seconds + pulses) as u32).clamp(LEAST, MOST).min(effect.capacity)
}

fn check_texture(stores: &AssetStores, image: &Handle<Image>) -> Result<(), NotReady> {
    if !is_drawable(&stores.fetch(&stores.images, image, "texture")?.texture_descriptor) {
        Err(unusable(
            "texture",
            "it must be one 2D image that can be sampled and filtered, such as a PNG or `Rgba16Float`",
        ))?;
    }
    Ok(())
}

fn bounds_of(stores: &AssetStores, mesh: &Handle<Mesh>) -> Result<Aabb, NotReady> {
    let mesh = stores.fetch(&stores.meshes, mesh, "mesh")?;
    let has_triangles = mesh.primitive_topology() == PrimitiveTopology::TriangleList;
    match mesh.compute_aabb().filter(|_| has_triangles) {
        Some(aabb) => Ok(aabb),
        None => Err(unusable("mesh", "it must be a list of triangles, with positions"))?,
    }
}
