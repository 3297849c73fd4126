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
    behaviour::{HookSet, Hooks, twin::TwinFactory},
    material::MaterialHooks,
    params::InstanceParams,
    shape::ShapeTable,
};
use crate::{
    effect::{
        Effect,
        behaviour::Behaviour,
        look::{Billboard, DrawnBody, Facing, PixelSnap},
        parameter::NamedParams,
        shape::ShapeKind,
    },
    forces::images::{FieldImages, ImageOwner},
    gpu::{dispatch::ArgumentValue, record::Record},
    maths::Placement,
    simulation::{
        assets::{AssetStores, NotReady, is_drawable},
        data::{curve::KeyframeCurve, details::LookDetails, stored_attributes::StoredAttributes},
        fault::unusable,
        feedback::{records::EventKind, step_feedback::EventNeeds},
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

/// The user's code in an effect.
#[derive(Clone, Default)]
pub(crate) struct EffectCode {
    /// Its behaviour on the GPU, or else what makes that for the CPU.
    pub hooks: Option<Arc<Hooks>>,
    pub twins: Option<Arc<TwinFactory>>,
    pub material: Option<Arc<MaterialHooks>>,
}

impl EffectCode {
    fn twin_words(&self, params: &InstanceParams) -> usize {
        self.twins
            .as_ref()
            .zip(params.twin.as_ref())
            .map_or(0, |(twins, twin)| twins.words_of(&**twin))
    }
}

/// An effect whose assets have all arrived, with its settings laid out as both backends read them.
#[derive(Clone)]
pub(crate) struct CompiledEffect {
    /// No other has the same number, so what follows from it can be cached.
    pub id: u64,
    pub effect: Effect,
    /// The first entries of the tables.
    pub shape: Arc<ShapeTable>,
    /// The entries that follow: keyframes, forces, the frames of an atlas, and the defaults of the parameters.
    pub settings: Arc<Vec<UVec4>>,
    /// The number of those entries together, which come before those of a frame.
    pub table_entries: u32,
    pub curves: Curves,
    /// The entry of its [`LookDetails`], which follow the keyframes if it has any.
    pub details: Option<u32>,
    /// The entries of the tables at which the forces, the atlas and the defaults start.
    pub first_force: u32,
    pub first_atlas_frame: u32,
    pub default_block: u32,
    /// The images that its own forces and its behaviour sample.
    pub field_images: FieldImages,
    pub code: EffectCode,
    /// What the parameters come to for an instance that sets none.
    pub defaults: Arc<InstanceParams>,
    /// A part of its `StandardMaterial` that particles cannot show.
    pub left_out: Option<&'static str>,
    /// How many words of attributes the twin keeps for each particle.
    pub twin_words: usize,
    /// The attributes of its behaviour, as far as the game can know them.
    pub attributes: StoredAttributes,
    /// The effect's layers, and all that emitters and bursts have given particles of its swarm.
    pub layers_in_use: u32,
    /// For culling: nothing is drawn farther from a particle than this, plus `stretch` seconds of its velocity.
    pub body_radius: f32,
    pub stretch: f32,
    /// Its mesh lies in a plane, as a leaf does, and so never hides a part of itself.
    pub has_flat_mesh: bool,
    /// Its texture is sampled with no filtering, as pixel art is.
    pub has_nearest_texture: bool,
    /// Its normal map was loaded as a colour, so sampling it undoes a gamma that it never had.
    pub has_srgb_normals: bool,
    /// For culling: its behaviour or its material may move or scale particles by any amount, or their size is in pixels. Nothing is known of a twin.
    pub is_unbounded: bool,
    /// About how many particles one emitter has alive, which is what a growing swarm starts with room for.
    pub usual_particles: u32,
}

impl CompiledEffect {
    /// `old_shape` is a shape table that is still valid. If one is given, it is not built again.
    pub fn new(
        #[cfg_attr(not(feature = "pbr"), expect(unused_mut))] mut effect: Effect,
        code: EffectCode,
        old_shape: Option<Arc<ShapeTable>>,
        stores: &AssetStores,
    ) -> Result<Self, NotReady> {
        let is_drawn = stores.is_drawn();
        #[cfg(feature = "pbr")]
        let left_out =
            if is_drawn { super::standard::take_in(&mut effect.look, stores)? } else { None };
        #[cfg(not(feature = "pbr"))]
        let left_out = None;
        let look = &effect.look;
        for image in look.images().filter(|_| is_drawn) {
            check_texture(stores, image)?;
        }
        let mesh_bounds = match &look.body {
            DrawnBody::Mesh(instanced) if is_drawn => Some(bounds_of(stores, &instanced.mesh)?),
            _ => None,
        };
        let radius = match &look.body {
            DrawnBody::Billboard(billboard) => billboard.aspect.hypot(1.0) / 2.0,
            // The curve of a ribbon may swing out a little between its particles.
            DrawnBody::Ribbon(_) => 1.0,
            DrawnBody::Beam(beam) => beam.widths.max_element(),
            // A drop adds to its liquid well beyond its own size.
            DrawnBody::Liquid(_) => 1.5,
            DrawnBody::Mesh(_) | DrawnBody::Invisible => {
                mesh_bounds.map_or(0.0, |aabb| (aabb.center.abs() + aabb.half_extents).length())
            }
        };
        let aspect = if let DrawnBody::Billboard(billboard) = look.body {
            billboard.aspect.max(1.0)
        } else {
            1.0
        };
        let longest_axis = look
            .size_by_axis
            .iter()
            .flat_map(|axes| &axes.0)
            .map(|axis| axis.0.most())
            .reduce(f32::max);
        let formed_radius = (radius + look.pivot.0.length() * aspect) * longest_axis.unwrap_or(1.0);
        let stretch = match look.body {
            DrawnBody::Billboard(Billboard { facing: Facing::Stretched(seconds), .. }) => seconds,
            _ => 0.0,
        };
        let shape = old_shape
            .map_or_else(|| ShapeTable::new(&effect.shape.kind, stores).map(Arc::new), Ok)?;

        let base = shape.entries.len() as u32;
        let mut settings = Vec::new();
        let mut add_curve = |keys: &_| KeyframeCurve::append(keys, &mut settings, base);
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

        let details = LookDetails::new(look, add_curve);
        let details = details.map(|details| base + details.append_to(&mut settings));

        let first_force = base + settings.len() as u32;
        let mut field_images = match code.hooks.as_ref().zip(effect.behaviour.as_ref()) {
            Some((hooks, behaviour)) => images_of(hooks, behaviour, stores)?,
            None => default(),
        };
        for force in &effect.forces {
            let image = stores.bind_image(force, &mut field_images, ImageOwner::Effect)?;
            force.pack(Placement::IDENTITY, image).append_to(&mut settings);
        }
        let first_atlas_frame = base + settings.len() as u32;
        let atlas = look.texture.iter().flat_map(|texture| &texture.atlas);
        settings.extend(atlas.map(|frame| frame.min.extend(frame.max.x).extend(frame.max.y)));

        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        let defaults = Arc::new(InstanceParams::new(id, &effect, &code, default())?);
        let default_block = base + settings.len() as u32;
        settings.extend(&defaults.block);
        let twin_words = code.twin_words(&defaults);
        let attributes = match (&code.hooks, &code.twins) {
            (Some(hooks), _) => hooks.stored.clone(),
            (_, Some(twins)) => StoredAttributes::new(twins.fields.clone(), false),
            _ => default(),
        };
        if let Some((hooks, material)) = code.material.as_ref().zip(look.material.as_ref()) {
            let attributes = code.hooks.as_ref().map(|hooks| hooks.attributes);
            hooks
                .check(material, attributes, twin_words)
                .map_err(|cause| unusable("material", cause))?;
        }

        let trail_width = look.trail.as_ref().map_or(0.0, |trail| trail.width.0.most() / 2.0);
        let snap =
            if let Some(PixelSnap::World(spacing)) = look.pixel_snap { spacing } else { 0.0 };
        Ok(Self {
            id,
            attributes,
            layers_in_use: effect.layers.0,
            usual_particles: usual_particles(&effect),
            has_nearest_texture: look
                .texture
                .as_ref()
                .is_some_and(|texture| stores.is_sampled_nearest(&texture.image)),
            has_srgb_normals: look
                .normal_map
                .as_ref()
                .and_then(|map| stores.images.get(&map.0))
                .is_some_and(|image| image.texture_descriptor.format.is_srgb()),
            body_radius: look.size.0.most() * formed_radius.max(trail_width) + snap,
            is_unbounded: code.twins.is_some()
                || code.hooks.as_ref().is_some_and(|hooks| hooks.uses.motion || hooks.uses.size)
                || code.material.as_ref().is_some_and(|material| material.moves_vertices)
                || look.size_in_pixels.is_some(),
            table_entries: base + settings.len() as u32,
            settings: Arc::new(settings),
            effect,
            shape,
            curves,
            details,
            first_force,
            first_atlas_frame,
            default_block,
            field_images,
            code,
            defaults,
            left_out,
            twin_words,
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
            ShapeKind::Image { image, .. } => Some(image.id().untyped()),
            _ => None,
        };
        let body = match &self.effect.look.body {
            DrawnBody::Mesh(own) => {
                [Some(own.mesh.id().untyped()), own.material.as_ref().map(UntypedHandle::id)]
            }
            _ => [None; 2],
        };
        let files =
            self.code.material.iter().flat_map(|material| &material.assets).map(|id| id.untyped());
        let carried = self.effect.sub_emitters.iter().filter(|sub| sub.layer.is_some());
        shape
            .into_iter()
            .chain(body.into_iter().flatten())
            .chain(files)
            .chain(carried.map(|sub| sub.effect.id().untyped()))
    }

    /// What the parameters come to with these values. `known` is used again if it is right.
    pub fn params_for(
        &self,
        given: &Arc<NamedParams>,
        known: Option<&Arc<InstanceParams>>,
    ) -> Arc<InstanceParams> {
        if let Some(known) =
            known.filter(|known| known.effect == self.id && Arc::ptr_eq(&known.given, given))
        {
            return known.clone();
        }
        // The defaults have passed the same checks, so only a twin's factory can refuse these values.
        let params = InstanceParams::new(self.id, &self.effect, &self.code, given.clone()).ok();
        let fits = |params: &InstanceParams| self.code.twin_words(params) == self.twin_words;
        params.filter(fits).map_or_else(|| self.defaults.clone(), Arc::new)
    }

    /// Whether it needs the depth of the opaque scene.
    pub fn reads_depth(&self) -> bool {
        self.effect.look.is_soft()
            || self.effect.look.liquid().is_some()
            || self.code.material.as_ref().is_some_and(|material| material.reads_depth)
    }

    /// Whether its behaviour may have this function. Nothing is known of a twin.
    pub fn may_have(&self, hook: impl FnOnce(HookSet) -> bool) -> bool {
        self.code.twins.is_some() || self.code.hooks.as_ref().is_some_and(|hooks| hook(hooks.has))
    }

    /// The events that its particles may have, but for hits on colliders.
    pub fn event_needs(&self) -> EventNeeds {
        let raises = self.code.twins.is_some()
            || self.code.hooks.as_ref().is_some_and(|hooks| hooks.uses.raise);
        let mut needs = EventNeeds {
            channels: self.attributes.addresses.len().max(self.twin_words) as u32,
            ..default()
        };
        needs.kinds[EventKind::Born as usize] = self.effect.report_births.is_some();
        needs.kinds[EventKind::Died as usize] = self.effect.report_deaths.is_some();
        needs.kinds[EventKind::Raised as usize] = raises;
        needs.kinds[EventKind::Strike as usize] =
            self.effect.hit_particles.as_ref().is_some_and(|hits| hits.has_events);
        needs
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

/// Checks that a behaviour has all that its file needs, and gives its textures their slots.
fn images_of(
    hooks: &Hooks,
    behaviour: &Behaviour,
    stores: &AssetStores,
) -> Result<FieldImages, NotReady> {
    hooks.check(behaviour).map_err(|cause| unusable("behaviour", cause))?;
    behaviour
        .textures
        .check_taken(&hooks.textures)
        .map_err(|cause| unusable("behaviour", cause))?;
    for (_, resource) in &behaviour.bindings.0 {
        if let ArgumentValue::Image(part) = resource.binding().0 {
            stores.fetch(&stores.images, &part.image, "behaviour's image")?;
        }
    }
    let mut images = FieldImages::default();
    for (index, handle) in
        hooks.textures.iter().filter_map(|name| behaviour.textures.get(name)).enumerate()
    {
        let image = stores.fetch(&stores.images, handle, "behaviour's texture")?;
        images
            .bind_for_behaviour(index, handle, image)
            .map_err(|cause| unusable("behaviour's texture", cause))?;
    }
    Ok(images)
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
