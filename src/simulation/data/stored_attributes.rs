//! Where each number of a behaviour's `Attributes` lies in a swarm's channels.

use std::sync::Arc;

use bevy::prelude::*;
use half::f16;

use super::attribute_fields::{AttributeFields, AttributeValues, NumberType};
use crate::{
    gpu::record::{GpuEnum, gpu_enum},
    simulation::fault::AttributeError,
};

gpu_enum! {
    /// The part of a channel's word that holds a number. A half holds a float of 16 bits.
    pub(crate) enum WordPart {
        Whole,
        Low,
        High,
    }
}

/// Where one number is. Channels count from the first of the behaviour's.
#[derive(Clone, Copy)]
pub(crate) struct NumberAddress {
    pub channel: u32,
    pub part: WordPart,
}

/// A packed address has its channel in the bits below this one, and its part from here on.
pub(crate) const ADDRESS_PART_BIT: u32 = 8;

impl NumberAddress {
    /// The form that `load_number` in `attributes.wgsl` takes.
    pub fn packed(self) -> u32 {
        self.channel | self.part.id() << ADDRESS_PART_BIT
    }

    pub fn load(self, channels: &[u32]) -> u32 {
        self.part.load(channels[self.channel as usize])
    }
}

impl WordPart {
    /// The bits of the number in this part of a word, with a half widened to an `f32`.
    pub fn load(self, word: u32) -> u32 {
        match self {
            Self::Whole => word,
            Self::Low => f16::from_bits(word as u16).to_f32().to_bits(),
            Self::High => f16::from_bits((word >> 16) as u16).to_f32().to_bits(),
        }
    }

    pub fn save(self, word: &mut u32, bits: u32) {
        let most = f16::MAX.to_f32();
        let half = || u32::from(f16::from_f32(f32::from_bits(bits).clamp(-most, most)).to_bits());
        *word = match self {
            Self::Whole => bits,
            Self::Low => *word & 0xffff_0000 | half(),
            Self::High => *word & 0xffff | half() << 16,
        };
    }
}

/// A swarm's `Attributes`, and the address of each of their numbers.
#[derive(Clone, Default)]
pub(crate) struct StoredAttributes {
    pub fields: AttributeFields,
    pub addresses: Arc<[NumberAddress]>,
    /// The channels that they take.
    pub channels: u32,
}

impl StoredAttributes {
    /// Each number takes a channel, except that in half precision floats come last, two to a channel.
    pub fn new(fields: AttributeFields, is_half_precision: bool) -> Self {
        let is_half = |kind| is_half_precision && kind == NumberType::Float;
        let are_halves = || {
            fields.0.iter().flat_map(|field| std::iter::repeat_n(is_half(field.kind), field.lanes))
        };
        let whole_count = are_halves().filter(|is_half| !is_half).count() as u32;
        let mut counts = [0, 0];
        let addresses = are_halves().map(|is_half| {
            let index = counts[usize::from(is_half)];
            counts[usize::from(is_half)] += 1;
            match (is_half, index % 2) {
                (false, _) => NumberAddress { channel: index, part: WordPart::Whole },
                (true, 0) => {
                    NumberAddress { channel: whole_count + index / 2, part: WordPart::Low }
                }
                (true, _) => {
                    NumberAddress { channel: whole_count + index / 2, part: WordPart::High }
                }
            }
        });
        let addresses = addresses.collect();
        Self { addresses, channels: whole_count + counts[1].div_ceil(2), fields }
    }

    /// The entries of a table that the channels of one particle take.
    pub fn entries(&self) -> u32 {
        self.channels.div_ceil(4)
    }

    /// Appends to a table the channels of each particle whose numbers `words` has, if those are of the right `fields`.
    pub fn append(
        &self,
        fields: &AttributeFields,
        words: &[u32],
        entries: &mut Vec<UVec4>,
    ) -> Result<(), AttributeError> {
        self.fields.check(fields)?;
        for numbers in words.chunks_exact(self.addresses.len().max(1)) {
            let first = entries.len();
            entries.resize(first + self.entries() as usize, UVec4::ZERO);
            let channels = bytemuck::cast_slice_mut(&mut entries[first..]);
            self.addresses.iter().zip(numbers).for_each(|(address, &bits)| {
                address.part.save(&mut channels[address.channel as usize], bits)
            });
        }
        Ok(())
    }

    /// The values in one particle's channels.
    pub fn decode(&self, channels: &[u32]) -> AttributeValues {
        let words = self.addresses.iter().map(|address| address.load(channels)).collect();
        AttributeValues { fields: self.fields.clone(), words }
    }
}
