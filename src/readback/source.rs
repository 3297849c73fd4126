//! What can be read, and what each thing comes back as.

use std::sync::Arc;

use bevy::{asset::RenderAssetUsages, prelude::*};

use super::chunk::ReadbackData;
use crate::gpu::{
    buffer::{BufferSlice, GpuBuffer, append::AppendBuffer, raw::RawBuffer, value::GpuValue},
    command::Origin,
    context::Stamp,
    error::ComputeError,
    image::part::{ImagePart, TexelRegion},
    layout::{GpuType, decode_into, decode_one, stride},
    memory::ByteRange,
};

/// Something on the GPU that can be read back.
///
/// | Source | Comes back as |
/// |---|---|
/// | [`GpuBuffer<T>`], [`BufferSlice<T>`] | `Vec<T>` |
/// | [`GpuValue<T>`] | `T` |
/// | [`AppendBuffer<T>`] | [`Appended<T>`] |
/// | [`RawBuffer`] | `Vec<u32>` |
/// | `Handle<Image>`, [`ImagePart`] | `Image` |
/// | [`Texels<T>`](crate::Texels) | `Vec<T>` |
/// | [`GpuOctree`](crate::GpuOctree) | [`OctreeSnapshot`](crate::OctreeSnapshot) |
///
/// A uniform is a plain value that each dispatch copies, so there is nothing to read:
///
/// ```compile_fail,E0277
/// # fn read(compute: &bevy_motes::Compute) {
/// let scale = 2.0_f32;
/// compute.read(&scale);
/// # }
/// ```
#[diagnostic::on_unimplemented(
    note = "a uniform cannot be read back; for a value that kernels change, use `Compute::value`"
)]
pub trait Readable {
    /// What it comes back as.
    type Output: Send + Sync + 'static;

    #[doc(hidden)]
    fn source(&self) -> ReadSource<Self::Output>;
}

/// What to copy for a read, and how to decode it. Users can neither name nor make this type, which
/// seals [`Readable`].
pub struct ReadSource<O> {
    /// Gives the buffer ranges and images to copy, as they are when it is called.
    pub(crate) origins: Arc<dyn Fn() -> Result<Vec<Origin>, ComputeError> + Send + Sync>,
    /// Makes the result from the bytes. It may reuse the memory of an earlier result.
    pub(crate) decode: Decode<O>,
}

pub(crate) type Decode<O> = fn(&ReadbackData, Stamp, Option<O>) -> Result<O, ComputeError>;

impl<O> ReadSource<O> {
    pub(crate) fn of_bytes(
        ranges: impl Fn() -> Result<Vec<ByteRange>, ComputeError> + Send + Sync + 'static,
        decode: Decode<O>,
    ) -> Self {
        Self {
            origins: Arc::new(move || Ok(ranges()?.into_iter().map(Origin::Bytes).collect())),
            decode,
        }
    }

    pub(super) fn of_image(part: ImagePart, decode: Decode<O>) -> Self {
        Self { origins: Arc::new(move || Ok(vec![Origin::Image(part.clone())])), decode }
    }
}

impl<T: GpuType> Readable for BufferSlice<T> {
    type Output = Vec<T>;

    fn source(&self) -> ReadSource<Vec<T>> {
        let slice = self.clone();
        ReadSource::of_bytes(
            move || Ok(vec![slice.bytes("a read")?]),
            |readback, _, spare| {
                let mut values = spare.unwrap_or_default();
                decode_into(readback.bytes[0], &mut values);
                Ok(values)
            },
        )
    }
}

impl<T: GpuType> Readable for GpuBuffer<T> {
    type Output = Vec<T>;

    fn source(&self) -> ReadSource<Vec<T>> {
        self.slice(..).source()
    }
}

impl Readable for RawBuffer {
    type Output = Vec<u32>;

    fn source(&self) -> ReadSource<Vec<u32>> {
        self.words().source()
    }
}

impl<T: GpuType> Readable for GpuValue<T> {
    type Output = T;

    fn source(&self) -> ReadSource<T> {
        ReadSource {
            origins: self.0.source().origins,
            decode: |readback, _, _| Ok(decode_one(readback.bytes[0])),
        }
    }
}

/// What an [`AppendBuffer`] held.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Appended<T> {
    /// The items that fitted, in the order in which threads happened to add them.
    pub items: Vec<T>,
    /// How many more were counted.
    pub lost: u32,
}

impl<T: GpuType> Appended<T> {
    pub(super) fn decode(bytes: &[u8], mut items: Vec<T>) -> Self {
        let count = decode_one::<u32>(bytes);
        let item_bytes = &bytes[AppendBuffer::<T>::first_item() as usize..];
        decode_into(
            &item_bytes[..item_bytes.len().min((count as usize).saturating_mul(stride::<T>()))],
            &mut items,
        );
        Self { lost: count - items.len() as u32, items }
    }
}

impl<T: GpuType> Readable for AppendBuffer<T> {
    type Output = Appended<T>;

    fn source(&self) -> ReadSource<Appended<T>> {
        let whole = ByteRange::whole(&self.allocation);
        ReadSource::of_bytes(
            move || Ok(vec![whole.clone()]),
            |readback, _, spare| {
                Ok(Appended::decode(
                    readback.bytes[0],
                    spare.map_or_else(Vec::new, |spare| spare.items),
                ))
            },
        )
    }
}

impl ReadbackData<'_> {
    /// The shape of an image, and its rows without their padding.
    pub(super) fn rows(&self) -> (&TexelRegion, impl Iterator<Item = &[u8]>) {
        let region = self.region.expect("an image was read");
        (
            region,
            self.bytes[0]
                .chunks(region.padded_row() as usize)
                .map(|row| &row[..region.row() as usize]),
        )
    }
}

impl Readable for ImagePart {
    type Output = Image;

    fn source(&self) -> ReadSource<Image> {
        ReadSource::of_image(self.clone(), |readback, _, spare| {
            let (region, rows) = readback.rows();
            let mut data = spare.and_then(|image| image.data).unwrap_or_default();
            data.clear();
            data.reserve(readback.bytes[0].len());
            rows.for_each(|row| data.extend_from_slice(row));
            let image = Image::new_uninit(
                region.extent(),
                region.dimension,
                region.format,
                RenderAssetUsages::default(),
            );
            Ok(Image { data: Some(data), ..image })
        })
    }
}

impl Readable for Handle<Image> {
    type Output = Image;

    fn source(&self) -> ReadSource<Image> {
        ImagePart::of(self).source()
    }
}
