//! Keeps a copy of a swarm's particles on the GPU, and goes back to one.

use bevy::prelude::*;
use encase::ShaderType;

use super::{GpuParticles, part::Part, save::FIRST_CHANNEL, storage::Sizes};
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
pub(crate) static KEEP_CHANNELS: Builtin = Builtin::new(&SHADER, "keep_channels");

/// As in `keep.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct KeptChannels {
    first_word: u32,
    channel_stride: u32,
    len: u32,
}

/// All that a swarm's next step depends on.
pub(crate) struct GpuCopy {
    /// Its segments, end to end: those before the channels in one buffer, and the channels in the other.
    buffers: [GpuBuffer<u32>; 2],
    slots: u32,
    attributes: AttributeLayout,
    bound: u32,
    has_gaps: bool,
}

fn words_of(segments: &[ByteRange]) -> usize {
    segments.iter().map(|segment| segment.size as usize / 4).sum()
}

/// A buffer for some segments, which can grow to `largest`. It is `spare` if that has about the right size.
fn buffer_for(
    compute: &Compute,
    spare: Option<GpuBuffer<u32>>,
    segments: &[ByteRange],
    largest: &[ByteRange],
) -> Result<GpuBuffer<u32>, ComputeError> {
    let needed = words_of(segments);
    let spare = spare.filter(|buffer| (needed..=4 * needed + (1 << 14)).contains(&buffer.len()));
    spare.map_or_else(
        || {
            compute
                .labelled("steps kept for a rewind", (needed + needed / 2).min(words_of(largest)))
        },
        Ok,
    )
}

impl GpuParticles {
    pub fn keep(&self, spare: Option<GpuCopy>) -> Result<GpuCopy, ComputeError> {
        self.catch_up();
        let (compute, len, Sizes { slots, attributes, .. }) =
            (&self.compute, self.bound(), &self.storage().sizes);
        let (segments, largest) = (self.segments(len)?, self.segments(*slots)?);
        let [for_rest, for_channels] = spare.map_or([None, None], |spare| spare.buffers.map(Some));
        let rest =
            buffer_for(compute, for_rest, &segments[..FIRST_CHANNEL], &largest[..FIRST_CHANNEL])?;
        let kept = buffer_for(
            compute,
            for_channels,
            &segments[FIRST_CHANNEL..],
            &largest[FIRST_CHANNEL..],
        )?;
        segments.into_iter().take(FIRST_CHANNEL).fold(0, |offset, segment| {
            let end = offset + segment.size;
            compute.copy_bytes(segment, rest.allocation(), offset);
            end
        });
        let channels = self.channels();
        if let Some(first_word) =
            self.storage().first_word_of(0).filter(|_| channels.count > 0 && len > 0)
        {
            compute
                .launch(KEEP_CHANNELS, channels.count * len.div_ceil(TILE_WORDS))
                .uniform(
                    "channels",
                    KeptChannels { first_word, channel_stride: channels.channel_stride, len },
                )
                .bind("attributes", &self.region(Part::Attributes).buffer.cast::<u32>())
                .bind("kept", &kept)
                .run();
        }
        Ok(GpuCopy {
            buffers: [rest, kept],
            slots: *slots,
            attributes: attributes.clone(),
            bound: len,
            has_gaps: self.has_gaps,
        })
    }

    pub fn rewind(&mut self, copy: &GpuCopy) -> Result<(), ComputeError> {
        self.start_over(copy.slots, copy.attributes.clone(), copy.bound)?;
        self.has_gaps = copy.has_gaps;
        let mut rest = self.segments(copy.bound)?;
        let channels = rest.split_off(FIRST_CHANNEL);
        for (buffer, segments) in copy.buffers.iter().zip([rest, channels]) {
            let mut first = 0;
            for ByteRange { allocation, offset, size } in segments {
                let end = first + size as usize / 4;
                self.compute.copy_bytes(buffer.bytes("a rewind", first..end)?, allocation, offset);
                first = end;
            }
        }
        self.forget_filled()
    }
}
