//! Keeps a copy of a swarm's particles on the GPU, and goes back to one.

use bevy::prelude::*;
use encase::ShaderType;

use super::{GpuParticles, save::FIRST_CHANNEL, storage::Sizes};
use crate::{
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        error::ComputeError,
        kernel::{
            build::Builtin,
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
            generate::constants,
        },
        memory::ByteRange,
    },
    simulation::backend::attribute_layout::AttributeLayout,
};

/// The words that one workgroup copies.
const TILE_WORDS: u32 = 8 * GROUP_SIZE;

static SHADER: EmbeddedShader =
    embedded_shader!("keep.wgsl", WORKGROUP).generating(|wgsl| constants!(wgsl, TILE_WORDS));
pub(crate) static KEEP_ROWS: Builtin = Builtin::new(&SHADER, "keep_rows");

/// As in `keep.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct Rows {
    first: u32,
    stride: u32,
    len: u32,
    count: u32,
}

/// All that a swarm's next step depends on.
pub(crate) struct GpuCopy {
    /// One for each of the [`groups`] of its segments that is not empty.
    buffers: Vec<Option<GpuBuffer<u32>>>,
    slots: u32,
    attributes: AttributeLayout,
    bound: u32,
    has_gaps: bool,
}

fn words_of(segments: &[ByteRange]) -> usize {
    segments.iter().map(|segment| segment.size as usize / 4).sum()
}

/// The channels together, and each other segment alone. The segments of a group are equally long and evenly spaced.
fn groups(segments: &[ByteRange]) -> impl Iterator<Item = &[ByteRange]> {
    let (others, channels) = segments.split_at(FIRST_CHANNEL);
    others.chunks(1).chain([channels])
}

/// Copies a group, which can grow to `largest`. It uses `spare` if that has about the right size.
fn keep_group(
    compute: &Compute,
    group: &[ByteRange],
    largest: &[ByteRange],
    spare: Option<GpuBuffer<u32>>,
) -> Result<Option<GpuBuffer<u32>>, ComputeError> {
    let needed = words_of(group);
    let Some(ByteRange { allocation, offset, size }) = group.first().filter(|_| needed > 0) else {
        return Ok(None);
    };
    let kept = match spare
        .filter(|buffer| (needed..=4 * needed + (1 << 14)).contains(&buffer.len()))
    {
        Some(spare) => spare,
        None => compute
            .labelled("steps kept for a rewind", (needed + needed / 2).min(words_of(largest)))?,
    };
    let stride = group.get(1).map_or(0, |next| next.offset - offset);
    let [first, stride, len] = [*offset, stride, *size].map(|bytes| (bytes / 4) as u32);
    let rows = Rows { first, stride, len, count: group.len() as u32 };
    compute
        .launch(KEEP_ROWS, rows.count * len.div_ceil(TILE_WORDS))
        .uniform("rows", rows)
        .bind("source", &GpuBuffer::<u32>::over(allocation))
        .bind("kept", &kept)
        .run();
    Ok(Some(kept))
}

impl GpuParticles {
    pub fn keep(&self, spare: Option<GpuCopy>) -> Result<GpuCopy, ComputeError> {
        self.catch_up();
        let (len, Sizes { slots, attributes, .. }) = (self.bound(), &self.storage().sizes);
        let (segments, largest) = (self.segments(len)?, self.segments(*slots)?);
        let mut spare = spare.into_iter().flat_map(|spare| spare.buffers);
        let buffers = groups(&segments).zip(groups(&largest)).map(|(group, largest)| {
            keep_group(&self.compute, group, largest, spare.next().flatten())
        });
        Ok(GpuCopy {
            buffers: buffers.collect::<Result<_, _>>()?,
            slots: *slots,
            attributes: attributes.clone(),
            bound: len,
            has_gaps: self.has_gaps,
        })
    }

    pub fn rewind(&mut self, copy: &GpuCopy) -> Result<(), ComputeError> {
        self.start_over(copy.slots, copy.attributes.clone(), copy.bound)?;
        self.has_gaps = copy.has_gaps;
        let segments = self.segments(copy.bound)?;
        for (buffer, group) in copy
            .buffers
            .iter()
            .zip(groups(&segments))
            .filter_map(|(buffer, group)| Some((buffer.as_ref()?, group)))
        {
            for (row, ByteRange { allocation, offset, size }) in group.iter().cloned().enumerate() {
                let len = size as usize / 4;
                self.compute.copy_bytes(
                    buffer.bytes("a rewind", row * len..(row + 1) * len)?,
                    allocation,
                    offset,
                );
            }
        }
        self.forget_filled()
    }
}
