//! Work on the particles that the game refers to by their ids or by where they are, as in `by_id.wgsl`.

use bevy::prelude::*;

use super::{
    CpuParticles,
    columns::{AGE, VELOCITY},
    motion::{custom_range, load},
};
use crate::{
    gpu::record::Record,
    simulation::data::{
        attributes::unpack_layers,
        edit::{EditBatch, EditRow, is_for_layers},
        id::{ParticleRef, RowList, Sighting},
        packing::join_u64,
        particle::DOOMED,
    },
};

impl CpuParticles {
    /// The slot of each living particle that has one of some sorted serial numbers, with the index of that.
    fn find(&self, serials: &[u64]) -> Vec<(usize, usize)> {
        let living = (0..self.columns.len()).filter(|&slot| self.columns.floats[AGE][slot] >= 0.0);
        let serial_of = self.serials();
        living
            .filter_map(|slot| Some((slot, serials.binary_search(&serial_of(slot)).ok()?)))
            .collect()
    }

    pub(super) fn kill_and_push(&mut self, commands: &[ParticleRef]) {
        for (slot, index) in
            self.find(&commands.iter().map(ParticleRef::serial).collect::<Vec<_>>())
        {
            (0..3).for_each(|axis| {
                self.columns.floats[VELOCITY + axis][slot] += commands[index].velocity[axis]
            });
            if commands[index].kills != 0 {
                self.columns.floats[AGE][slot] = DOOMED;
            }
        }
    }

    /// Fills in a list of [`Sighting`]s.
    pub fn locate(&self, list: &mut RowList) {
        let (channels, stride) = (self.channels(), list.stride as usize);
        for (slot, index) in self.find(&list.serials()) {
            let (body, row) = (self.columns.body(slot), self.columns.row(slot));
            let (own, attributes) =
                list.words[index * stride..][..stride].split_at_mut(Sighting::WORDS);
            let ([instance], [tag]) =
                (load(&channels, row, channels.instance), load(&channels, row, channels.tag));
            let (position, velocity) = (body.position, body.velocity);
            let sighting = Sighting { is_found: 1, instance, tag, position, velocity, ..default() };
            own.copy_from_slice(bytemuck::cast_slice(&[sighting]));
            attributes.copy_from_slice(&row[custom_range(&channels)][..attributes.len()]);
        }
    }

    /// Applies edits, and returns the words of their list with the counts filled in. `layers` are the effect's.
    pub fn apply_edits(&mut self, batch: &EditBatch, layers: u32) -> Vec<u32> {
        let channels = self.channels();
        let counted_words = self.workers.map(self.columns.chunks(0), |mut chunk| {
            let (mut found_rows, mut counts) = (Vec::new(), vec![0; batch.volumes.len()]);
            for index in 0..chunk.len() {
                let (body, row) = (chunk.body(index), chunk.row(index));
                if body.age < 0.0 {
                    continue;
                }
                let own_layers =
                    unpack_layers(load::<1>(&channels, row, channels.layers)[0], layers);
                let serial =
                    UVec2::new(body.serial, load::<1>(&channels, row, channels.high_serial)[0]);
                let first =
                    batch.by_id.partition_point(|edit| join_u64(edit.serial) < join_u64(serial));
                let mut own = (first..)
                    .zip(&batch.by_id[first..])
                    .take_while(|(_, edit)| edit.serial == serial)
                    .peekable();
                let attributes = &mut row[custom_range(&channels)];
                // Nothing is in half precision here, so an address is a channel.
                let mut apply = |edit: &EditRow| {
                    attributes[edit.address as usize] =
                        edit.applied_to(attributes[edit.address as usize]);
                };
                // The last round has no volume, and is for the edits that came after all of them.
                let volumes = batch.volumes.iter().zip(&mut counts).map(Some).chain([None]);
                for (order, volume) in volumes.enumerate() {
                    while let Some((at, edit)) =
                        own.next_if(|(_, edit)| edit.order as usize <= order)
                    {
                        if is_for_layers(edit.layers, own_layers) {
                            apply(edit);
                            found_rows.push(at);
                        }
                    }
                    if let Some(((volume, edits), count)) = volume
                        && volume.contains(body.position)
                        && is_for_layers(volume.layers, own_layers)
                    {
                        edits.iter().for_each(&mut apply);
                        *count += 1;
                    }
                }
            }
            (found_rows, counts)
        });
        let mut words = batch.to_list().words;
        for (found_rows, counts) in counted_words {
            found_rows.into_iter().for_each(|row| words[EditBatch::count_word_of_row(row)] = 1);
            (0..)
                .zip(counts)
                .for_each(|(volume, count)| words[batch.count_word_of_volume(volume)] += count);
        }
        words
    }
}
