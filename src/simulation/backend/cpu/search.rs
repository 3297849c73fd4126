//! What a swarm on the CPU tells its octree about each particle, besides its place.

use super::{CpuParticles, local::spawn_scale, motion::load};
use crate::{
    layers::Layers,
    octree::{
        MAX_COORDINATE, cpu::search::CpuSearchTree, properties::OctreePoint,
        query::payload::CpuPayload,
    },
    simulation::data::{
        NONE, attributes::unpack_layers, found_data::FoundLegend, particle_data::Legend,
    },
};

impl CpuParticles {
    /// Gives the points of the tree that was just built their radii and layers. The particles' spawn scales and
    /// layers vary those of a `plain` one.
    pub(super) fn set_point_properties(&mut self, plain: OctreePoint) {
        let (columns, channels) = (&self.columns, self.channels());
        if channels.layers == NONE && (channels.scale == NONE || plain.radius == 0.0) {
            return self.tree.set_shared_properties(plain);
        }
        self.tree.set_properties(self.workers, |slot| {
            let row = columns.row(slot);
            let radius = plain.radius * spawn_scale(&channels, row).abs();
            let [layers] = load(&channels, row, channels.layers);
            OctreePoint::with_radius(if radius.is_nan() { 0.0 } else { radius.min(MAX_COORDINATE) })
                .on_layers(Layers(unpack_layers(layers, plain.layers.0)))
        });
    }

    /// Calls `ask` with the swarm's octree, if it has one, and with the words from which answers make each particle's
    /// [`ParticleData`](crate::ParticleData).
    pub fn search_with_data<R>(
        &self,
        legend: Legend,
        ask: impl FnOnce(Option<&CpuSearchTree>, &CpuPayload) -> R,
    ) -> R {
        let channels = self.channels();
        let found = FoundLegend::new(legend, &channels);
        let wanted: Vec<_> = found.channels().collect();
        let append = &|slot, words: &mut Vec<u32>| {
            let row = self.columns.row(slot);
            words.extend(wanted.iter().flat_map(|&channel| load::<1>(&channels, row, channel)));
        };
        self.search(|tree| ask(tree, &CpuPayload { format: found.into_format(), append }))
    }
}
