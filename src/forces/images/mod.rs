//! The images that forces and behaviours sample, and the texture bindings that they share.

pub(crate) mod decoded;

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use wgpu::{AstcChannel, TextureDimension, TextureFormat, TextureSampleType};

use crate::gpu::{
    kernel::compose::{EmbeddedShader, embedded_shader},
    record::{GpuEnum, gpu_enum},
};

pub(crate) static FIELD_IMAGES: EmbeddedShader =
    embedded_shader!("images.wgsl").generating(|wgsl| {
        wgsl.constant("VOLUME_SLOTS", VOLUME_SLOTS as u32);
        wgsl.variants::<Encoding>("ENCODING");
    });

/// The slots for 3D images come first, and as many for 2D images follow.
pub(crate) const VOLUME_SLOTS: usize = 4;
pub(crate) const IMAGE_SLOTS: usize = 2 * VOLUME_SLOTS;
/// The name of each slot's binding in `images.wgsl`.
pub(crate) const SLOT_NAMES: [&str; IMAGE_SLOTS] =
    ["volume_a", "volume_b", "volume_c", "volume_d", "flat_a", "flat_b", "flat_c", "flat_d"];

/// The slot of a behaviour's texture with this index.
pub(crate) fn behaviour_slot(index: usize) -> usize {
    IMAGE_SLOTS - 1 - index
}

gpu_enum! {
    /// How the texels that a shader loads stand for vectors.
    enum Encoding {
        /// They are the vectors.
        Signed,
        /// From 0 to 1 stands for from -1 to 1.
        Unorm,
        /// As `Unorm`, but the GPU has converted them from sRGB.
        UnormSrgb,
    }
}

impl Encoding {
    fn of(format: TextureFormat) -> Self {
        use TextureFormat::*;
        match format {
            _ if format.is_srgb() => Self::UnormSrgb,
            R8Unorm | Rg8Unorm | Rgba8Unorm | Bgra8Unorm | Rgb10a2Unorm => Self::Unorm,
            R16Unorm | Rg16Unorm | Rgba16Unorm => Self::Unorm,
            Bc1RgbaUnorm | Bc2RgbaUnorm | Bc3RgbaUnorm | Bc4RUnorm | Bc5RgUnorm => Self::Unorm,
            Bc7RgbaUnorm | Etc2Rgb8Unorm | Etc2Rgb8A1Unorm | Etc2Rgba8Unorm => Self::Unorm,
            EacR11Unorm | EacRg11Unorm | Astc { channel: AstcChannel::Unorm, .. } => Self::Unorm,
            _ => Self::Signed,
        }
    }
}

/// Where a force's image is bound, and how to read it.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct ImageBinding {
    pub slot: u32,
    /// An [`Encoding`].
    encoding: u32,
    /// The colour components that its format has. The others count as zero.
    components: u32,
}

/// The image in each slot. Force fields take slots from the start and an effect's own forces from the
/// end, so that both can be bound at once.
#[derive(Clone, Default)]
pub(crate) struct FieldImages(pub [Option<Handle<Image>>; IMAGE_SLOTS]);

/// Whose image it is, which decides the slot that is tried first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImageOwner {
    ForceField,
    Effect,
}

fn is_flat(Image { texture_descriptor: own, .. }: &Image) -> bool {
    own.dimension == TextureDimension::D2
        && own.size.depth_or_array_layers == 1
        && own.sample_count == 1
}

fn has_floats(image: &Image) -> bool {
    matches!(
        image.texture_descriptor.format.sample_type(None, None),
        Some(TextureSampleType::Float { .. })
    )
}

impl FieldImages {
    /// Gives an image a slot, unless it has one. An error says why it cannot be used.
    pub fn bind(
        &mut self,
        handle: &Handle<Image>,
        image: &Image,
        owner: ImageOwner,
    ) -> Result<ImageBinding, &'static str> {
        let descriptor = &image.texture_descriptor;
        let format = descriptor.format;
        let is_volume = descriptor.dimension == TextureDimension::D3;
        if !(is_volume || is_flat(image)) || !has_floats(image) {
            return Err(
                "it must be a 3D image or one 2D image, in a `Float`, `Unorm` or `Snorm` format",
            );
        }

        let mut slots = if is_volume { 0..VOLUME_SLOTS } else { VOLUME_SLOTS..IMAGE_SLOTS };
        let is_usable = |slot: &usize| self.0[*slot].as_ref().is_none_or(|known| known == handle);
        let slot = match owner {
            ImageOwner::ForceField => slots.find(is_usable),
            ImageOwner::Effect => slots.rfind(is_usable),
        };
        let slot = slot.ok_or(
            "force fields and any one effect can have four 3D and four 2D images between them; share images, or merge some",
        )?;
        self.0[slot] = Some(handle.clone());
        Ok(ImageBinding {
            slot: slot as u32,
            encoding: Encoding::of(format).id(),
            components: format.components().into(),
        })
    }

    /// Gives the texture of a behaviour its slot, before any force takes one. An error says why it cannot be used.
    pub fn bind_for_behaviour(
        &mut self,
        index: usize,
        handle: &Handle<Image>,
        image: &Image,
    ) -> Result<(), &'static str> {
        if !(is_flat(image) && has_floats(image)) {
            return Err("it must be one 2D image, in a `Float`, `Unorm` or `Snorm` format");
        }
        self.0[behaviour_slot(index)] = Some(handle.clone());
        Ok(())
    }

    /// Keeps the slots that `other` uses from being given out, by putting a placeholder in each.
    pub fn reserve(&mut self, other: &Self) {
        for (own, _) in self.0.iter_mut().zip(&other.0).filter(|(_, other)| other.is_some()) {
            *own = Some(Handle::default());
        }
    }
}
