//! Makes images that kernels can use at once.

use bevy::{asset::RenderAssetUsages, image::ImageSampler, prelude::*, render::texture::GpuImage};
use wgpu::{Extent3d, TextureDimension, TextureFormat, TextureUsages};

use super::{ImageTexture, TextureMirror};
use crate::gpu::{context::Compute, error::ComputeError, lock};

const WHAT: &str = "a new image";

/// # Images
impl Compute {
    /// Makes a zeroed 2D image for a `texture_storage_2d` of this format.
    ///
    /// It is an ordinary asset, so a sprite, a UI node or a material can show it.
    ///
    /// # Errors
    /// If kernels cannot write this format, or as [`image`](Self::image).
    pub fn storage_image(
        &self,
        size: UVec2,
        format: TextureFormat,
    ) -> Result<Handle<Image>, ComputeError> {
        if !self.usages_of(format).contains(TextureUsages::STORAGE_BINDING) {
            let problem = format!(
                "kernels cannot write `{format:?}` on this device; use `Rgba8Unorm`, `Rgba16Float` or `R32Float`"
            );
            return Err(ComputeError::Arguments { what: WHAT, problem });
        }
        let size = Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 };
        self.image(Image::new_uninit(
            size,
            TextureDimension::D2,
            format,
            RenderAssetUsages::default(),
        ))
    }

    /// Adds any image as an asset: an array, a volume, or one with mip levels or data.
    ///
    /// Unlike `Assets::add`, this puts it on the GPU at once, and lets it be sampled, read back and,
    /// if its format allows, written by kernels. Its data moves to the GPU.
    ///
    /// # Errors
    /// If it is empty or over a limit, the device lacks its format or has no room, or its data
    /// has the wrong length.
    pub fn image(&self, mut image: Image) -> Result<Handle<Image>, ComputeError> {
        self.check_shape(&image)?;
        let descriptor = &mut image.texture_descriptor;
        let wanted = match descriptor.sample_count {
            1 => {
                TextureUsages::STORAGE_BINDING
                    | TextureUsages::TEXTURE_BINDING
                    | TextureUsages::COPY_SRC
                    | TextureUsages::COPY_DST
            }
            _ => TextureUsages::empty(),
        };
        descriptor.usage |= wanted & self.usages_of(descriptor.format);
        image.asset_usage = RenderAssetUsages::default();
        let data = image.data.take();

        let device = self.render_device();
        let descriptor = &image.texture_descriptor;
        let bytes = byte_len(&image);
        if let Some(data) = data.as_ref().filter(|data| data.len() as u64 != bytes) {
            let problem = format!(
                "its data has {} bytes, but its size, format and mip levels take {bytes}",
                data.len(),
            );
            return Err(ComputeError::Arguments { what: WHAT, problem });
        }
        let sampler = match &image.sampler {
            ImageSampler::Default => self.default_sampler(),
            ImageSampler::Descriptor(descriptor) => descriptor,
        };
        let refused =
            move |error: &wgpu::Error| ComputeError::allocation(WHAT.into(), bytes, error);
        // Filling a texture panics if its format or shape is invalid, so an empty one is tried first.
        if data.is_some() {
            self.catch(refused, || device.create_texture(descriptor))?.0.destroy();
        }
        let (gpu, confirmation) = self.catch(refused, || {
            let texture = match &data {
                Some(data) => device.create_texture_with_data(
                    self.queue(),
                    descriptor,
                    image.data_order,
                    data,
                ),
                None => device.create_texture(descriptor),
            };
            GpuImage {
                texture_view: texture
                    .create_view(&image.texture_view_descriptor.clone().unwrap_or_default()),
                texture,
                sampler: device.create_sampler(&sampler.as_wgpu()),
                texture_descriptor: descriptor.clone(),
                texture_view_descriptor: image.texture_view_descriptor.clone(),
                had_data: false,
            }
        })?;

        let handle = match confirmation.clone() {
            // If Bevy had the asset first, it would make a texture itself, and end the app if there
            // is no room.
            late if late.is_pending() => {
                self.server().add_async(async move { late.wait().await.map(|()| image) })
            }
            _ => self.server().add(image),
        };
        let mirror = self.module_state::<TextureMirror>();
        let images = &mut *lock(&mirror.0);
        images.known.insert(handle.id(), ImageTexture::new(gpu, default()));
        images.fresh.push((handle.clone(), confirmation));
        Ok(handle)
    }

    fn check_shape(&self, image: &Image) -> Result<(), ComputeError> {
        let descriptor = &image.texture_descriptor;
        let lacking = descriptor.format.required_features() - self.device().features();
        if !lacking.is_empty() {
            let what = format!("an image of `{:?}`", descriptor.format);
            return Err(ComputeError::MissingFeature { what, feature: lacking.to_string() });
        }
        let Extent3d { width, height, depth_or_array_layers: depth } = descriptor.size;
        let most_levels = descriptor.size.max_mips(descriptor.dimension);
        if width.min(height).min(depth) == 0
            || !(1..=most_levels).contains(&descriptor.mip_level_count)
        {
            let problem = format!(
                "it is {width} x {height} x {depth} with {} mip levels; give it at least one texel in each",
                descriptor.mip_level_count
            );
            return Err(ComputeError::Arguments { what: WHAT, problem });
        }
        let limits = &self.capabilities().limits;
        let check = |limit, needed: u32, allowed: u32| {
            ComputeError::check_limit(|| WHAT.into(), limit, needed, allowed)
        };
        match descriptor.dimension {
            TextureDimension::D1 => {
                check("max_texture_dimension_1d", width, limits.max_texture_dimension_1d)
            }
            TextureDimension::D2 => check(
                "max_texture_dimension_2d",
                width.max(height),
                limits.max_texture_dimension_2d,
            )
            .and(check(
                "max_texture_array_layers",
                depth,
                limits.max_texture_array_layers,
            )),
            TextureDimension::D3 => check(
                "max_texture_dimension_3d",
                width.max(height).max(depth),
                limits.max_texture_dimension_3d,
            ),
        }
    }
}

/// The bytes of all mip levels and layers.
fn byte_len(image: &Image) -> u64 {
    let descriptor = &image.texture_descriptor;
    let levels =
        (0..descriptor.mip_level_count).filter_map(|level| descriptor.mip_level_size(level));
    levels.map(|size| descriptor.format.theoretical_memory_footprint(size)).sum()
}
