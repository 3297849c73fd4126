//! What a swarm on the GPU tells its octree about each particle, besides its place.

use super::{GpuParticles, part::Part};
use crate::{
    octree::{
        properties::{
            OctreePoint,
            gpu::{PropertySource, SourceWord},
        },
        query::payload::GpuPayload,
    },
    simulation::data::{attributes::EFFECT_LAYERS, found_data::FoundLegend, particle_data::Legend},
};

impl GpuParticles {
    /// Where the particles' spawn scales and layers are, which vary those of a `plain` one.
    pub(super) fn point_properties(&self, plain: OctreePoint) -> PropertySource {
        let word = |channel, flips| {
            self.storage().first_word_of(channel).map(|first| SourceWord { first, flips })
        };
        PropertySource {
            words: self.region(Part::Attributes).buffer.clone(),
            stride: 1,
            radius: word(self.channels().scale, 1_f32.to_bits()).filter(|_| plain.radius > 0.0),
            layers: word(self.channels().layers, EFFECT_LAYERS),
            base: plain,
        }
    }

    /// The words from which answers make each particle's [`ParticleData`](crate::ParticleData).
    pub fn payload(&self, legend: Legend) -> GpuPayload {
        let found = FoundLegend::new(legend, &self.channels());
        let columns = found.channels().filter_map(|channel| self.storage().first_word_of(channel));
        GpuPayload {
            columns: columns.collect(),
            words: self.region(Part::Attributes).buffer.clone(),
            format: found.into_format(),
        }
    }
}
