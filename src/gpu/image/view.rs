//! Fits a part of an image to a texture binding.

use std::ops::Range;

use wgpu::{BindingType, TextureSampleType as Sample, TextureUsages, TextureViewDimension as View};

use super::{ImageTexture, part::ImagePart};

/// The view that a binding gets.
pub(in crate::gpu) struct ViewPlan {
    pub mips: Range<u32>,
    pub layers: Range<u32>,
    dimension: View,
    format: wgpu::TextureFormat,
    usage: TextureUsages,
}

impl ViewPlan {
    /// `ty` is a sampled or a storage texture. An error gives the cause and the fix.
    pub fn new(
        part: &ImagePart,
        texture: &ImageTexture,
        ty: BindingType,
        features: wgpu::Features,
    ) -> Result<Self, String> {
        let descriptor = &texture.gpu.texture_descriptor;
        let (dimension, format, usage) = match ty {
            BindingType::StorageTexture { format, .. } if format != descriptor.format => {
                return Err(format!(
                    "WGSL declares `{format:?}`, but the image is `{:?}`; make them agree",
                    descriptor.format
                ));
            }
            BindingType::StorageTexture { view_dimension, format, .. } => {
                (view_dimension, format, TextureUsages::STORAGE_BINDING)
            }
            BindingType::Texture { sample_type, view_dimension, multisampled } => {
                let format = texture.gpu.view_format();
                check_samples(sample_type, format, features)?;
                if multisampled != (descriptor.sample_count > 1) {
                    return Err("only one of the declaration and the image is multisampled; make them agree".into());
                }
                (view_dimension, format, TextureUsages::TEXTURE_BINDING)
            }
            _ => return Err("it is no texture, but an image is bound".into()),
        };
        if !descriptor.usage.contains(usage) {
            return Err(format!(
                "the image's usage lacks `{usage:?}`; add that, or make it with `Compute::image`"
            ));
        }
        if part.region.is_some() {
            return Err("a region can only be read back; bind the whole level, and pass the region as a uniform".into());
        }
        if dimension.compatible_texture_dimension() != descriptor.dimension {
            return Err(format!(
                "WGSL declares a {dimension:?} texture, but the image is {:?}; make them agree",
                descriptor.dimension
            ));
        }
        part.level_size(texture)?;
        let count = descriptor.array_layer_count();
        let layers = part.layer.map_or(0..count, |layer| layer..layer + 1);
        match dimension {
            View::D3 if part.layer.is_some() => {
                return Err("a volume has no layers; bind all of it".into());
            }
            View::D2 if layers.len() > 1 => {
                return Err(format!(
                    "the image has {count} layers; declare an array, or pick one with `ImagePart::layer`"
                ));
            }
            _ => {}
        }
        let first_mip = part.mip.or((usage == TextureUsages::STORAGE_BINDING).then_some(0));
        let mips = first_mip.map_or(0..descriptor.mip_level_count, |mip| mip..mip + 1);
        Ok(Self { mips, layers, dimension, format, usage })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: &Range<u32>, b: &Range<u32>| a.start < b.end && b.start < a.end;
        meet(&self.mips, &other.mips) && meet(&self.layers, &other.layers)
    }

    pub fn create(&self, texture: &ImageTexture) -> wgpu::TextureView {
        wgpu::Texture::create_view(
            &texture.gpu.texture,
            &wgpu::TextureViewDescriptor {
                format: Some(self.format),
                dimension: Some(self.dimension),
                usage: Some(self.usage),
                base_mip_level: self.mips.start,
                mip_level_count: Some(self.mips.len() as u32),
                base_array_layer: self.layers.start,
                array_layer_count: Some(self.layers.len() as u32),
                ..Default::default()
            },
        )
    }
}

fn check_samples(
    declared: Sample,
    format: wgpu::TextureFormat,
    features: wgpu::Features,
) -> Result<(), String> {
    match (declared, format.sample_type(None, Some(features))) {
        (Sample::Float { filterable: true }, Some(Sample::Float { filterable: false })) => {
            Err(format!(
                "this device cannot filter `{format:?}`; use `textureLoad`, or a 16-bit format"
            ))
        }
        (Sample::Float { .. }, Some(Sample::Float { .. } | Sample::Depth)) => Ok(()),
        (declared, actual) if Some(declared) == actual => Ok(()),
        _ => {
            let scalar = match declared {
                Sample::Float { .. } => "f32",
                Sample::Uint => "u32",
                Sample::Sint => "i32",
                Sample::Depth => "depth",
            };
            Err(format!(
                "WGSL declares a texture of {scalar}, but the image is `{format:?}`; make them agree"
            ))
        }
    }
}
