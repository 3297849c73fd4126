//! Shows a buffer of the game's as an image.

use bevy::{prelude::*, tasks::futures::check_ready};

use super::settings::{DebugOverlay, OverlayPage};
use crate::{
    gpu::{
        buffer::{GpuBuffer, raw::RawBuffer},
        context::Compute,
        error::ComputeError,
    },
    primitives::Scalar,
    readback::read::GpuRead,
};

/// The most columns that are shown, and the most rows.
const MOST_SIDE: usize = 1024;

/// The overlay shows this buffer as an image, under the entity's `Name`: up to 1,024 rows of 1,024.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::{DebugBuffer, prelude::*};
/// fn setup(mut commands: Commands, compute: Res<Compute>) -> Result {
///     let heat = compute.zeroed::<f32>(64 * 64)?;
///     commands.spawn((Name::new("heat"), DebugBuffer::new(&heat, 64)));
///     Ok(())
/// }
/// ```
#[derive(Component)]
pub struct DebugBuffer {
    words: RawBuffer,
    /// Converts one word, by the buffer's element type.
    to_float: fn(u32) -> f32,
    pub(super) columns: usize,
    pub(super) values: Result<Vec<f32>, ComputeError>,
    /// The read that is in flight.
    read: Option<GpuRead<Vec<u32>>>,
}

impl DebugBuffer {
    /// Its elements go row by row.
    pub fn new<T: Scalar>(buffer: &GpuBuffer<T>, columns: u32) -> Self {
        let conversions: [fn(u32) -> f32; 3] =
            [|word| word as f32, |word| word as i32 as f32, f32::from_bits];
        Self {
            words: buffer.raw(),
            to_float: conversions[T::CODE as usize],
            columns: (columns as usize).clamp(1, MOST_SIDE),
            values: Ok(Vec::new()),
            read: None,
        }
    }
}

pub(super) fn read(
    overlay: Res<DebugOverlay>,
    compute: Option<Res<Compute>>,
    mut buffers: Query<&mut DebugBuffer>,
) {
    for DebugBuffer { words, to_float, columns, values, read } in
        buffers.iter_mut().map(Mut::into_inner)
    {
        let Some(compute) =
            compute.as_ref().filter(|_| overlay.visible && overlay.page == OverlayPage::Buffers)
        else {
            *read = None;
            *values = Ok(Vec::new());
            continue;
        };
        let words = words.words();
        if let Some(result) = check_ready(read.get_or_insert_with(|| {
            compute.read(&words.slice(..words.len().min(MOST_SIDE * *columns)))
        })) {
            *read = None;
            *values = result.map(|words| words.iter().copied().map(*to_float).collect());
        }
    }
}
