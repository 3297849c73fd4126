//! An effect together with the assets that it needs, and its tables for the GPU.

use std::sync::Arc;

use bevy::{
    asset::LoadState, camera::primitives::MeshAabb, ecs::system::SystemParam,
    mesh::PrimitiveTopology, prelude::*,
};

use super::{
    behaviour::{Hooks, twin::Twin},
    error::SwarmError,
    scene::force::{FieldImage, FieldImages, force_entries},
    shape::ShapeTable,
};
use crate::{
    effect::{
        Effect,
        force::ForceKind,
        look::{Billboard, Body, Facing},
        shape::ShapeKind,
        varying::Keys,
    },
    gpu::plugin::NoCompute,
    points::PointCloud,
};

/// The assets that effects refer to.
#[derive(SystemParam)]
pub(crate) struct Stores<'w> {
    pub server: Res<'w, AssetServer>,
    pub effects: Res<'w, Assets<Effect>>,
    pub clouds: Res<'w, Assets<PointCloud>>,
    pub meshes: Res<'w, Assets<Mesh>>,
    pub images: Res<'w, Assets<Image>>,
    pub no_compute: Option<Res<'w, NoCompute>>,
}

/// Why an effect cannot be had now.
pub(crate) enum Delay {
    Loading,
    Fault(SwarmError),
}

impl<E: Into<SwarmError>> From<E> for Delay {
    fn from(error: E) -> Self {
        Self::Fault(error.into())
    }
}

pub(super) fn unusable(asset: &'static str, cause: impl Into<String>) -> SwarmError {
    SwarmError::Asset { asset, cause: cause.into() }
}

/// Whether an image can be the texture of particles.
pub(crate) fn is_drawable<L, V>(image: &wgpu::wgt::TextureDescriptor<L, V>) -> bool {
    let is_flat = image.dimension == wgpu::TextureDimension::D2
        && image.size.depth_or_array_layers == 1
        && image.sample_count == 1;
    let is_filtered = image.format.sample_type(None, None)
        == Some(wgpu::TextureSampleType::Float { filterable: true });
    is_flat && is_filtered && image.usage.contains(wgpu::TextureUsages::TEXTURE_BINDING)
}

impl Stores<'_> {
    pub fn fetch<'a, A: Asset>(
        &self,
        assets: &'a Assets<A>,
        id: impl Into<AssetId<A>>,
        asset: &'static str,
    ) -> Result<&'a A, Delay> {
        let id = id.into();
        match (assets.get(id), self.server.get_load_state(id)) {
            (Some(found), _) => Ok(found),
            (None, Some(LoadState::Failed(error))) => Err(unusable(asset, error.to_string()))?,
            // An asset that the server was handed counts as loaded a frame before it is there.
            (None, Some(_)) => Err(Delay::Loading),
            (None, None) => Err(unusable(
                asset,
                "the handle points to no asset; get it from `Assets::add` or `AssetServer::load`",
            ))?,
        }
    }

    pub fn field_image(&self, image: &Handle<Image>) -> Result<FieldImage, Delay> {
        let found = self.fetch(&self.images, image, "vector field")?;
        Ok(FieldImage::new(image, found).map_err(|cause| unusable("vector field", cause))?)
    }

    fn check_texture(&self, image: &Handle<Image>) -> Result<(), Delay> {
        if !is_drawable(&self.fetch(&self.images, image, "texture")?.texture_descriptor) {
            Err(unusable(
                "texture",
                "it must be one 2D image that can be sampled and filtered, such as a PNG or `Rgba16Float`",
            ))?;
        }
        Ok(())
    }

    /// How far a mesh reaches from its origin.
    fn radius_of(&self, mesh: &Handle<Mesh>) -> Result<f32, Delay> {
        let mesh = self.fetch(&self.meshes, mesh, "mesh")?;
        match mesh
            .compute_aabb()
            .filter(|_| mesh.primitive_topology() == PrimitiveTopology::TriangleList)
        {
            Some(aabb) => Ok((aabb.center.abs() + aabb.half_extents).length()),
            None => Err(unusable("mesh", "it must be a list of triangles, with positions"))?,
        }
    }
}

/// Where the keys of each varying value are, as `vary` in `tables.wgsl` takes them.
#[derive(Clone, Copy, Default)]
pub(crate) struct KeyIndex {
    pub drag: UVec4,
    pub size: UVec4,
    pub tint: UVec4,
    pub trail_width: UVec4,
    pub trail_tint: UVec4,
}

#[derive(Clone)]
pub(crate) struct Loaded {
    pub effect: Effect,
    /// The first entries of the tables.
    pub shape: Arc<ShapeTable>,
    /// The next ones: keys, forces and parameters.
    pub settings: Arc<Vec<UVec4>>,
    pub keys: KeyIndex,
    pub first_force: u32,
    pub first_param: u32,
    pub field_images: FieldImages,
    /// Its behaviour, on the GPU or on the CPU, and the attributes of the latter.
    pub hooks: Option<Arc<Hooks>>,
    pub twin: Option<Arc<dyn Twin>>,
    pub twin_words: usize,
    /// Bounds for culling: on what is drawn around a particle, and on its own forces.
    pub body_radius: f32,
    pub stretch: f32,
    pub top_acceleration: f32,
}

impl Loaded {
    /// `old_shape` is kept, if it is given.
    pub(super) fn new(
        effect: Effect,
        (hooks, twin): (Option<Arc<Hooks>>, Option<Arc<dyn Twin>>),
        old_shape: Option<Arc<ShapeTable>>,
        stores: &Stores,
    ) -> Result<Self, Delay> {
        let textures = [
            effect.texture.as_ref().map(|texture| &texture.image),
            effect.trail.as_ref().and_then(|trail| trail.image.as_ref()),
        ];
        // A server has no use for looks, and may not be able to load them.
        let is_drawn = stores.no_compute.as_ref().is_none_or(|lack| lack.has_renderer);
        textures
            .into_iter()
            .flatten()
            .filter(|_| is_drawn)
            .try_for_each(|image| stores.check_texture(image))?;
        let (radius, stretch) = match &effect.body {
            Body::Billboard(Billboard { facing: Facing::Stretched(seconds), aspect }) => {
                (aspect.hypot(1.0) / 2.0, *seconds)
            }
            Body::Billboard(billboard) => (billboard.aspect.hypot(1.0) / 2.0, 0.0),
            Body::Mesh(instanced) if is_drawn => (stores.radius_of(&instanced.mesh)?, 0.0),
            Body::Mesh(_) | Body::Invisible => (0.0, 0.0),
        };
        let shape = old_shape
            .map_or_else(|| ShapeTable::new(&effect.shape.kind, stores).map(Arc::new), Ok)?;

        let mut settings = Vec::new();
        let base = shape.entries.len();
        let mut add_keys = |keys: &Keys| {
            let (first, lists) = (base + settings.len(), [&keys.random, &keys.life, &keys.speed]);
            let entries =
                lists.into_iter().flatten().flat_map(|&(at, value)| [value, Vec4::splat(at)]);
            settings.extend(entries.map(bytemuck::cast::<_, UVec4>));
            UVec3::from_array(lists.map(|list| list.len() as u32)).extend(first as u32).wxyz()
        };
        let mut keys = KeyIndex {
            drag: add_keys(&effect.drag.0),
            size: add_keys(&effect.size.0),
            tint: add_keys(&effect.tint.0),
            ..default()
        };
        if let Some(trail) = &effect.trail {
            (keys.trail_width, keys.trail_tint) =
                (add_keys(&trail.width.0), add_keys(&trail.tint.0));
        }

        let (first_force, mut field_images) =
            ((base + settings.len()) as u32, FieldImages::default());
        for force in &effect.forces {
            let image = match &force.0 {
                ForceKind::VectorField(field) => {
                    Some(field_images.add_from_end(stores.field_image(&field.image)?)?)
                }
                _ => None,
            };
            settings.extend(force_entries(force, Isometry3d::IDENTITY, Vec3::ONE, image));
        }
        let first_param = (base + settings.len()) as u32;
        if let (Some(hooks), Some(behaviour)) = (&hooks, &effect.behaviour) {
            settings.extend(hooks.params(behaviour).map_err(|cause| unusable("behaviour", cause))?);
        }

        let trail_width = effect.trail.as_ref().map_or(0.0, |trail| trail.width.0.most() / 2.0);
        Ok(Self {
            body_radius: effect.size.0.most() * radius.max(trail_width),
            top_acceleration: effect.gravity.0.length()
                + effect.flocking.map_or(0.0, |flocking| flocking.agility())
                + effect.forces.iter().map(|force| force.typical_acceleration()).sum::<f32>(),
            settings: Arc::new(settings),
            effect,
            shape,
            keys,
            first_force,
            first_param,
            field_images,
            hooks,
            twin_words: twin.as_ref().map_or(0, |twin| twin.attributes()),
            twin,
            stretch,
        })
    }

    /// Whether its tables were made from this asset, so that a change to it must reach them.
    pub(super) fn depends_on(&self, asset: bevy::asset::UntypedAssetId) -> bool {
        let shape = match &self.effect.shape.kind {
            ShapeKind::Mesh(mesh) => mesh.id() == asset,
            ShapeKind::Points(points) => points.id() == asset,
            _ => false,
        };
        shape || matches!(&self.effect.body, Body::Mesh(instanced) if instanced.mesh.id() == asset)
    }
}
