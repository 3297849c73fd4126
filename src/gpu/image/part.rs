//! A mip level, layer or region of an image.

use bevy::prelude::*;
use wgpu::{TextureDimension, TextureUsages};

use super::ImageTexture;
use crate::gpu::dispatch::{ArgumentValue, Bindable, Binding};

/// A part of an image, to bind or to read. Its bounds are checked when it is used.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::ImagePart;
/// # let atlas = Handle::<Image>::default();
/// let corner = ImagePart::of(&atlas).mip(1).layer(3).region(URect::new(0, 0, 16, 16));
/// ```
#[derive(Clone, Debug)]
pub struct ImagePart {
    pub(crate) image: Handle<Image>,
    pub(in crate::gpu) mip: Option<u32>,
    pub(in crate::gpu) layer: Option<u32>,
    pub(in crate::gpu) region: Option<URect>,
}

/// The texels that a read copies.
#[derive(Clone)]
pub(crate) struct TexelRegion {
    pub mip: u32,
    pub origin: UVec3,
    pub size: UVec3,
    pub dimension: TextureDimension,
    pub format: wgpu::TextureFormat,
    pub texel_bytes: u32,
}

impl TexelRegion {
    /// The size of one row of texels, in bytes.
    pub fn row(&self) -> u32 {
        self.size.x * self.texel_bytes
    }

    /// The size of one row in a staging buffer, in bytes.
    pub fn padded_row(&self) -> u32 {
        self.row().next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
    }

    pub fn extent(&self) -> wgpu::Extent3d {
        wgpu::Extent3d {
            width: self.size.x,
            height: self.size.y,
            depth_or_array_layers: self.size.z,
        }
    }
}

impl ImagePart {
    /// The whole image. Reads and storage textures take its first mip level.
    pub fn of(image: &Handle<Image>) -> Self {
        Self { image: image.clone(), mip: None, layer: None, region: None }
    }

    /// One mip level.
    #[must_use]
    pub fn mip(mut self, level: u32) -> Self {
        self.mip = Some(level);
        self
    }

    /// One layer of an array. For a read, also one slice of a volume.
    #[must_use]
    pub fn layer(mut self, layer: u32) -> Self {
        self.layer = Some(layer);
        self
    }

    /// For a read, the texels from `min` up to but not including `max`, in the chosen mip level.
    #[must_use]
    pub fn region(mut self, region: URect) -> Self {
        self.region = Some(region);
        self
    }

    /// The size of the chosen mip level, if it and the chosen layer exist.
    pub(super) fn level_size(&self, texture: &ImageTexture) -> Result<UVec3, String> {
        let descriptor = &texture.gpu.texture_descriptor;
        let mip = self.mip.unwrap_or(0);
        let size = (descriptor.mip_level_size(mip)).ok_or_else(|| {
            format!("it has no mip level {mip}; use one below {}", descriptor.mip_level_count)
        })?;
        match self.layer {
            Some(layer) if layer >= size.depth_or_array_layers => Err(format!(
                "it has no layer {layer}; use one below {}",
                size.depth_or_array_layers
            )),
            _ => Ok(UVec3::new(size.width, size.height, size.depth_or_array_layers)),
        }
    }

    /// What to copy for a read, or why it cannot be read.
    pub(crate) fn texel_region(&self, texture: &ImageTexture) -> Result<TexelRegion, String> {
        let descriptor = &texture.gpu.texture_descriptor;
        let format = descriptor.format;
        let is_plain =
            !format.is_compressed() && format.has_color_aspect() && descriptor.sample_count == 1;
        let texel_bytes = format.block_copy_size(None).filter(|_| is_plain).ok_or_else(|| {
            let kind = match format.is_compressed() {
                true => "compressed",
                false if descriptor.sample_count > 1 => "multisampled",
                false => "not a plain colour format",
            };
            format!("its `{format:?}` is {kind}; have a kernel copy it to a storage image, and read that")
        })?;
        if !descriptor.usage.contains(TextureUsages::COPY_SRC) {
            return Err(
                "its usage lacks `COPY_SRC`; add that, or make it with `Compute::image`".into()
            );
        }
        let whole = self.level_size(texture)?;
        let URect { min, max } = self.region.unwrap_or(URect { min: UVec2::ZERO, max: whole.xy() });
        if min.cmpge(max).any() || max.cmpgt(whole.xy()).any() {
            return Err(format!(
                "the region from {min} to {max} is empty or out of bounds; keep it within {}",
                whole.xy()
            ));
        }
        Ok(TexelRegion {
            mip: self.mip.unwrap_or(0),
            origin: min.extend(self.layer.unwrap_or(0)),
            size: (max - min).extend(self.layer.map_or(whole.z, |_| 1)),
            dimension: match descriptor.dimension {
                TextureDimension::D3 if self.layer.is_some() => TextureDimension::D2,
                dimension => dimension,
            },
            format,
            texel_bytes,
        })
    }
}

impl Bindable for ImagePart {
    fn binding(&self) -> Binding {
        Binding(ArgumentValue::Image(self.clone()))
    }
}

impl Bindable for Handle<Image> {
    fn binding(&self) -> Binding {
        ImagePart::of(self).binding()
    }
}
