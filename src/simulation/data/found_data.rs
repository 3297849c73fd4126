//! The [`ParticleData`] of the particles in an octree's answer.

use std::{ops::Range, sync::Arc};

use super::{
    NONE,
    attributes::Channels,
    id::ParticleId,
    particle_data::{Legend, ParticleData},
};
use crate::octree::query::{
    answers::{Answer, Found},
    payload::PayloadFormat,
};

/// What the extra words of each found particle mean. They are those of the channels that the swarm has, and may be none.
pub(crate) struct FoundLegend {
    legend: Legend,
    /// The channels of the instance and of the tag, either of which may be [`NONE`].
    instance: u32,
    tag: u32,
    /// Those of the behaviour's attributes.
    custom: Range<u32>,
}

impl FoundLegend {
    pub fn new(legend: Legend, channels: &Channels) -> Self {
        let &Channels { instance, tag, custom, custom_count, .. } = channels;
        Self { legend, instance, tag, custom: custom..custom + custom_count }
    }

    /// The channel of each word.
    pub fn channels(&self) -> impl Iterator<Item = u32> + use<> {
        let optional = [self.instance, self.tag].into_iter().filter(|&channel| channel != NONE);
        optional.chain(self.custom.clone())
    }

    pub fn into_format(self) -> PayloadFormat {
        PayloadFormat { width: self.channels().count(), meaning: Some(Arc::new(self)) }
    }

    fn decode(&self, mut words: &[u32]) -> ParticleData {
        let [instance, tag] = [self.instance, self.tag].map(|channel| match channel {
            NONE => 0,
            _ => words.split_off_first().copied().unwrap_or(0),
        });
        self.legend.data(instance, tag, words)
    }
}

impl<'a> Answer<'a, ParticleId> {
    /// The listed [`points`](Self::points), each with its emitter, tag and attributes as they were when it was found.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_motes::prelude::*;
    /// fn inspect(sight: Single<&SwarmProbe>) {
    ///     for (found, data) in sight.answer().iter().flat_map(|answer| answer.particles()) {
    ///         info!("{:?} at {} has a health of {:?}", found.id, found.position, data.attributes.number("health"));
    ///     }
    /// }
    /// ```
    pub fn particles(
        &self,
    ) -> impl ExactSizeIterator<Item = (Found<ParticleId>, ParticleData)> + use<'a> {
        let legend = self.payload_meaning::<FoundLegend>();
        let decode = move |words| legend.map(|legend| legend.decode(words)).unwrap_or_default();
        self.points().zip(self.payloads().map(decode))
    }
}
