//! The images of vector fields, as the CPU samples them.

use bevy::prelude::*;
use half::f16;
use wgpu::TextureFormat;

/// The vectors of an image.
pub(crate) struct DecodedField {
    size: UVec3,
    /// It is a 2D image, whose first row is at the top.
    is_flat: bool,
    vectors: Vec<Vec3>,
}

fn channel_reader(format: TextureFormat) -> Option<fn(&[u8]) -> f32> {
    use TextureFormat::*;
    use bytemuck::pod_read_unaligned as read;
    Some(match format {
        R32Float | Rg32Float | Rgba32Float => read,
        R16Float | Rg16Float | Rgba16Float => |bytes| f16::from_bits(read(bytes)).to_f32(),
        R16Unorm | Rg16Unorm | Rgba16Unorm => {
            |bytes| f32::from(read::<u16>(bytes)) / 32_767.5 - 1.0
        }
        R16Snorm | Rg16Snorm | Rgba16Snorm => {
            |bytes| (f32::from(read::<i16>(bytes)) / 32_767.0).max(-1.0)
        }
        R8Unorm | Rg8Unorm | Rgba8Unorm | Rgba8UnormSrgb => {
            |bytes| f32::from(bytes[0]) / 127.5 - 1.0
        }
        R8Snorm | Rg8Snorm | Rgba8Snorm => |bytes| (f32::from(bytes[0] as i8) / 127.0).max(-1.0),
        _ => return None,
    })
}

impl DecodedField {
    /// Gives `None` if the image has no data in the main world, or a format that is not read here.
    pub fn new(image: &Image) -> Option<Self> {
        let (format, size) = (image.texture_descriptor.format, image.texture_descriptor.size);
        let (read, texel_bytes) = (channel_reader(format)?, format.block_copy_size(None)? as usize);
        let size = UVec3::new(size.width, size.height, size.depth_or_array_layers);
        let texels =
            image.data.as_ref()?.get(..texel_bytes * size.as_usizevec3().element_product())?;
        let vector = |texel: &[u8]| {
            let mut channels = texel.chunks(texel_bytes / usize::from(format.components()));
            Vec3::from_array([(); 3].map(|()| channels.next().map_or(0.0, read)))
        };
        let is_flat = image.texture_descriptor.dimension == wgpu::TextureDimension::D2;
        (!texels.is_empty()).then(|| Self {
            size,
            is_flat,
            vectors: texels.chunks(texel_bytes).map(vector).collect(),
        })
    }

    /// `uvw` is from 0 to 1 within the field. Outside there is nothing.
    pub fn sample(&self, uvw: Vec3) -> Option<Vec3> {
        if (uvw.cmplt(Vec3::ZERO) | uvw.cmpgt(Vec3::ONE)).any() {
            return None;
        }
        let uvw = if self.is_flat { uvw.with_y(1.0 - uvw.y) } else { uvw };
        let place = (uvw * self.size.as_vec3() - 0.5).max(Vec3::ZERO);
        let part = |corner: u32| {
            let step = UVec3::new(corner, corner >> 1, corner >> 2) & 1;
            let weight = Vec3::select(step.cmpeq(UVec3::ONE), place.fract(), 1.0 - place.fract());
            let at = place.as_uvec3().saturating_add(step).min(self.size - 1);
            weight.element_product()
                * self.vectors[((at.z * self.size.y + at.y) * self.size.x + at.x) as usize]
        };
        Some((0..8).map(part).sum())
    }
}
