//! An image's texels as typed values.

use std::marker::PhantomData;

use bevy::prelude::*;
use wgpu::TextureFormat;

use super::source::{ReadSource, Readable};
use crate::gpu::{error::ComputeError, image::part::ImagePart};

/// A read of an image as a `Vec<T>`, from [`ImagePart::texels`]: left to right, then top to bottom,
/// then layer by layer.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::{ImagePart, prelude::*};
/// fn brightest(compute: &Compute, hdr: &Handle<Image>) -> Result<f32> {
///     let pixels = compute.read_blocking(&ImagePart::of(hdr).texels::<Vec4>())?;
///     Ok(pixels.iter().map(|pixel| pixel.truncate().max_element()).fold(0.0, f32::max))
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Texels<T>(ImagePart, PhantomData<T>);

impl ImagePart {
    /// Reads it as values. `T` must have as many channels as the format.
    pub fn texels<T: Texel>(self) -> Texels<T> {
        Texels(self, PhantomData)
    }
}

/// What a texel can be read as: a number, an array of them, or one of Bevy's vectors.
///
/// | Number | Formats |
/// |---|---|
/// | `f32` | `Float`, `Unorm` and `Snorm`, as stored: sRGB is not converted |
/// | `u8` | 8-bit `Unorm` and `Uint` |
/// | `u32` | `Uint` |
/// | `i32` | `Sint` |
///
/// BGRA comes back as RGBA. Packed formats, such as `Rgb10a2Unorm`, can be read only as an `Image`.
pub trait Texel: sealed::Texel {}

mod sealed {
    /// How one channel is stored.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Stored {
        Unorm,
        Snorm,
        Uint,
        Sint,
        Float,
    }

    pub trait Channel: Sized + Send + Sync + 'static {
        /// Makes one from a channel of this many bytes.
        fn reader(stored: Stored, bytes: usize) -> Option<fn(&[u8]) -> Self>;
    }

    pub trait Texel: Send + Sync + 'static {
        type Channel: Channel;
        const CHANNELS: usize;
        fn from_channels(channel: impl Fn(usize) -> Self::Channel) -> Self;
    }
}
use sealed::{Channel, Stored};

fn load<T: bytemuck::Pod>(bytes: &[u8]) -> T {
    bytemuck::pod_read_unaligned(bytes)
}

impl Channel for f32 {
    fn reader(stored: Stored, bytes: usize) -> Option<fn(&[u8]) -> Self> {
        Some(match (stored, bytes) {
            (Stored::Float, 4) => load,
            (Stored::Float, 2) => |bytes| half::f16::from_bits(load(bytes)).to_f32(),
            (Stored::Unorm, 1) => |bytes| f32::from(load::<u8>(bytes)) / 255.0,
            (Stored::Unorm, 2) => |bytes| f32::from(load::<u16>(bytes)) / 65_535.0,
            (Stored::Snorm, 1) => |bytes| (f32::from(load::<i8>(bytes)) / 127.0).max(-1.0),
            (Stored::Snorm, 2) => |bytes| (f32::from(load::<i16>(bytes)) / 32_767.0).max(-1.0),
            _ => return None,
        })
    }
}

impl Channel for u8 {
    fn reader(stored: Stored, bytes: usize) -> Option<fn(&[u8]) -> Self> {
        matches!((stored, bytes), (Stored::Unorm | Stored::Uint, 1)).then_some(load)
    }
}

macro_rules! integers {
    ($($wide:ty: $stored:ident $byte:ty, $short:ty;)*) => {$(
        impl Channel for $wide {
            fn reader(stored: Stored, bytes: usize) -> Option<fn(&[u8]) -> Self> {
                Some(match (stored, bytes) {
                    (Stored::$stored, 1) => |bytes| load::<$byte>(bytes).into(),
                    (Stored::$stored, 2) => |bytes| load::<$short>(bytes).into(),
                    (Stored::$stored, 4) => load,
                    _ => return None,
                })
            }
        }
    )*};
}
integers! { u32: Uint u8, u16; i32: Sint i8, i16; }

macro_rules! texels {
    ($($texel:ty: $channel:ty, $count:literal, $make:expr;)*) => {$(
        impl Texel for $texel {}
        impl sealed::Texel for $texel {
            type Channel = $channel;
            const CHANNELS: usize = $count;
            fn from_channels(channel: impl Fn(usize) -> $channel) -> Self {
                $make(std::array::from_fn::<_, $count, _>(channel))
            }
        }
    )*};
}

fn only<T>([value]: [T; 1]) -> T {
    value
}

texels! {
    f32: f32, 1, only; u8: u8, 1, only; u32: u32, 1, only; i32: i32, 1, only;
    Vec2: f32, 2, Vec2::from; UVec2: u32, 2, UVec2::from; IVec2: i32, 2, IVec2::from;
    Vec4: f32, 4, Vec4::from; UVec4: u32, 4, UVec4::from; IVec4: i32, 4, IVec4::from;
}

impl<C: Channel, const N: usize> Texel for [C; N] {}

impl<C: Channel, const N: usize> sealed::Texel for [C; N] {
    type Channel = C;
    const CHANNELS: usize = N;

    fn from_channels(channel: impl Fn(usize) -> C) -> Self {
        std::array::from_fn(channel)
    }
}

fn stored_as(format: TextureFormat) -> Option<Stored> {
    use TextureFormat::*;
    Some(match format.remove_srgb_suffix() {
        R8Unorm | Rg8Unorm | Rgba8Unorm | Bgra8Unorm | R16Unorm | Rg16Unorm | Rgba16Unorm => {
            Stored::Unorm
        }
        R8Snorm | Rg8Snorm | Rgba8Snorm | R16Snorm | Rg16Snorm | Rgba16Snorm => Stored::Snorm,
        R8Uint | Rg8Uint | Rgba8Uint | R16Uint | Rg16Uint | Rgba16Uint | R32Uint | Rg32Uint
        | Rgba32Uint => Stored::Uint,
        R8Sint | Rg8Sint | Rgba8Sint | R16Sint | Rg16Sint | Rgba16Sint | R32Sint | Rg32Sint
        | Rgba32Sint => Stored::Sint,
        R16Float | Rg16Float | Rgba16Float | R32Float | Rg32Float | Rgba32Float => Stored::Float,
        _ => return None,
    })
}

impl<T: Texel> Readable for Texels<T> {
    type Output = Vec<T>;

    fn source(&self) -> ReadSource<Vec<T>> {
        ReadSource::of_image(self.0.clone(), |readback, _, spare| {
            let (region, rows) = readback.rows();
            let channels = usize::from(region.format.components());
            let width = region.texel_bytes as usize / channels;
            let reader =
                stored_as(region.format).and_then(|stored| T::Channel::reader(stored, width));
            let read = reader.filter(|_| channels == T::CHANNELS).ok_or_else(|| ComputeError::Unreadable {
                what: format!("an image of `{:?}`", region.format),
                problem: format!("`{}` does not fit its {channels} channels; pick a `Texel` that does, or read an `Image`", ShortName::of::<T>()),
            })?;
            let order = if region.format.remove_srgb_suffix() == TextureFormat::Bgra8Unorm {
                [2, 1, 0, 3]
            } else {
                [0, 1, 2, 3]
            };
            let mut values = spare.unwrap_or_default();
            values.clear();
            for row in rows {
                let texels = row.chunks_exact(channels * width);
                values.extend(texels.map(|texel| {
                    T::from_channels(|channel| read(&texel[order[channel] * width..][..width]))
                }));
            }
            Ok(values)
        })
    }
}
