//! The assets that effects refer to: their types, their loaders, and waiting for them.

use bevy::{
    asset::LoadState,
    ecs::system::SystemParam,
    image::{ImageFilterMode, ImageSampler},
    prelude::*,
    shader::ShaderLoader,
};

use super::fault::{SwarmError, unusable};
use crate::{
    effect::{
        Effect,
        file::{EffectLoader, SkippedAssets},
    },
    forces::{
        force::Force,
        images::{FieldImages, ImageBinding, ImageOwner},
    },
    gpu::plugin::NoCompute,
    points::{PointCloud, loader::PointCloudLoader},
};

pub(super) struct SimulationAssetsPlugin;

impl Plugin for SimulationAssetsPlugin {
    fn build(&self, app: &mut App) {
        if app.world().contains_resource::<AssetServer>() {
            init_own_assets(app);
        }
    }

    /// Adds what a server with `MinimalPlugins` lacks. Adding it in `build` would make a game panic that
    /// adds one of these plugins itself, after ours.
    fn finish(&self, app: &mut App) {
        fn lacks<A: Asset>(app: &App) -> bool {
            !app.world().contains_resource::<Assets<A>>()
        }
        if !app.world().contains_resource::<AssetServer>() {
            app.add_plugins(AssetPlugin::default());
        }
        if lacks::<Effect>(app) {
            init_own_assets(app);
        }
        if lacks::<Shader>(app) {
            app.init_asset::<Shader>().init_asset_loader::<ShaderLoader>();
        }
        if lacks::<Image>(app) {
            app.init_asset::<Image>();
            app.world_mut().get_resource_or_init::<SkippedAssets>().skip_textures();
        }
        // `EffectFile::to_effect` skips nothing, and loading an asset of an unknown type panics.
        #[cfg(feature = "pbr")]
        if lacks::<StandardMaterial>(app) {
            app.init_asset::<StandardMaterial>();
            app.world_mut().get_resource_or_init::<SkippedAssets>().skip_materials();
        }
        let images = app.get_added_plugins::<ImagePlugin>();
        let filter = images
            .first()
            .map_or(ImageFilterMode::Linear, |plugin| plugin.default_sampler.mag_filter);
        app.insert_resource(DefaultFilter(filter));
        if lacks::<Mesh>(app) {
            app.init_asset::<Mesh>();
        }
    }
}

fn init_own_assets(app: &mut App) {
    app.init_asset::<Effect>()
        .init_asset::<PointCloud>()
        .init_asset_loader::<EffectLoader>()
        .init_asset_loader::<PointCloudLoader>();
}

/// How images with no sampler of their own are magnified.
#[derive(Resource)]
struct DefaultFilter(ImageFilterMode);

/// The assets that effects refer to.
#[derive(SystemParam)]
pub(crate) struct AssetStores<'w> {
    pub server: Res<'w, AssetServer>,
    pub effects: Res<'w, Assets<Effect>>,
    pub clouds: Res<'w, Assets<PointCloud>>,
    pub meshes: Res<'w, Assets<Mesh>>,
    pub images: Res<'w, Assets<Image>>,
    pub shaders: Res<'w, Assets<Shader>>,
    #[cfg(feature = "pbr")]
    pub materials: Option<Res<'w, Assets<StandardMaterial>>>,
    pub no_compute: Option<Res<'w, NoCompute>>,
    default_filter: Option<Res<'w, DefaultFilter>>,
}

/// Why an effect cannot be had now.
pub(crate) enum NotReady {
    Loading,
    Fault(SwarmError),
}

impl<E: Into<SwarmError>> From<E> for NotReady {
    fn from(error: E) -> Self {
        Self::Fault(error.into())
    }
}

impl AssetStores<'_> {
    /// Gets an asset, or says why it is not there. `asset` says in an error what the asset is for.
    pub fn fetch<'a, A: Asset>(
        &self,
        assets: &'a Assets<A>,
        id: impl Into<AssetId<A>>,
        asset: &'static str,
    ) -> Result<&'a A, NotReady> {
        let id = id.into();
        if let Some(found) = assets.get(id) {
            return Ok(found);
        }
        match self.server.get_load_state(id) {
            Some(LoadState::Failed(error)) => Err(unusable(asset, error.to_string()))?,
            // An asset that the server was handed counts as loaded a frame before it is there.
            Some(_) => Err(NotReady::Loading),
            None => Err(unusable(
                asset,
                "the handle points to no asset; get it from `Assets::add` or `AssetServer::load`",
            ))?,
        }
    }

    /// A server has no use for looks, and may not be able to load them.
    pub fn is_drawn(&self) -> bool {
        self.no_compute.as_ref().is_none_or(|no_compute| no_compute.has_renderer)
    }

    pub fn is_sampled_nearest(&self, image: &Handle<Image>) -> bool {
        let filter = match self.images.get(image).map(|image| &image.sampler) {
            Some(ImageSampler::Descriptor(own)) => Some(own.mag_filter),
            _ => self.default_filter.as_ref().map(|default| default.0),
        };
        matches!(filter, Some(ImageFilterMode::Nearest))
    }

    /// Gives the image of a force a slot among `images`. A force with no image gets a binding that it never reads.
    pub fn bind_image(
        &self,
        force: &Force,
        images: &mut FieldImages,
        owner: ImageOwner,
    ) -> Result<ImageBinding, NotReady> {
        let Some(handle) = force.image() else {
            return Ok(default());
        };
        let image = self.fetch(&self.images, handle, "vector field")?;
        Ok(images.bind(handle, image, owner).map_err(|cause| unusable("vector field", cause))?)
    }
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
