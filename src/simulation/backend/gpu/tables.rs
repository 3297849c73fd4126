//! The records that the CPU gives a swarm, as `tables.wgsl` reads them.

use std::{ops::Range, sync::Arc};

use bevy::prelude::*;
use smallvec::SmallVec;

use super::{part::Part, region::Region, slab::Slab};
use crate::{
    gpu::{context::Compute, error::ComputeError},
    simulation::{
        compiled::{effect::CompiledEffect, shape::ShapeTable},
        emit::frame_input::FrameInput,
    },
};

/// Changes to a slab's tables that are at most this many words apart go up in one write.
const MOST_GAP_WORDS: u32 = 1 << 14;

/// A copy of the tables of all swarms of a slab.
#[derive(Default)]
pub(super) struct SlabTables {
    words: Vec<u32>,
    /// The words that the GPU has yet to get. They are uploaded before the next jobs are dispatched.
    changed: Vec<Range<u32>>,
}

impl SlabTables {
    fn write(&mut self, first: u32, words: &[u32]) {
        let range = first..first + words.len() as u32;
        self.words.resize(self.words.len().max(range.end as usize), 0);
        self.words[first as usize..][..words.len()].copy_from_slice(words);
        self.changed.push(range);
    }
}

impl Slab {
    pub(super) fn upload_tables(&self) -> Result<(), ComputeError> {
        let SlabTables { words, changed } = &mut self.state().tables;
        changed.sort_unstable_by_key(|range| range.start);
        changed.dedup_by(|next, range| {
            let is_near = next.start <= range.end + MOST_GAP_WORDS;
            range.end = range.end.max(if is_near { next.end } else { 0 });
            is_near
        });
        changed.drain(..).try_for_each(|Range { start, end }| {
            self.compute.write(
                self.buffer(Part::Tables),
                start as usize,
                &words[start as usize..end as usize],
            )
        })
    }
}

/// What a swarm's region of the tables holds, so that only changes are uploaded and a new region can be filled.
#[derive(Default)]
pub(super) struct Tables {
    shape: Arc<ShapeTable>,
    settings: Arc<Vec<UVec4>>,
    frame: SmallVec<[UVec4; 8]>,
}

fn write(
    compute: &Compute,
    region: &Region,
    first_entry: usize,
    entries: &[UVec4],
) -> Result<(), ComputeError> {
    let (first, words) = (region.first + 4 * first_entry as u32, bytemuck::cast_slice(entries));
    match &region.lease {
        _ if entries.is_empty() => {}
        Some(lease) => lease.slab.state().tables.write(first, words),
        None => compute.write(&region.buffer, first as usize, words)?,
    }
    Ok(())
}

impl Tables {
    /// Fills a new region. One that is too small was made for other contents, which [`load`](Self::load) brings.
    pub fn write_all(&self, compute: &Compute, region: &Region) -> Result<(), ComputeError> {
        let mut first = 0;
        for entries in [&self.shape.entries[..], &self.settings, &self.frame] {
            if 4 * (first + entries.len()) <= region.len as usize {
                write(compute, region, first, entries)?;
            }
            first += entries.len();
        }
        Ok(())
    }

    pub fn load(
        &mut self,
        compute: &Compute,
        region: &Region,
        compiled: &CompiledEffect,
        input: &FrameInput,
    ) -> Result<(), ComputeError> {
        if !Arc::ptr_eq(&self.shape, &compiled.shape) {
            self.shape = compiled.shape.clone();
            write(compute, region, 0, &self.shape.entries)?;
        }
        let has_new_settings = !Arc::ptr_eq(&self.settings, &compiled.settings);
        if has_new_settings {
            self.settings = compiled.settings.clone();
            write(compute, region, self.shape.entries.len(), &self.settings)?;
        }
        // Admitting births changes their spawns on the GPU.
        if has_new_settings || input.has_spawns || self.frame[..] != input.entries {
            self.frame.clear();
            self.frame.extend_from_slice(&input.entries);
            if self.frame.capacity() > 4 * self.frame.len() + 64 {
                self.frame.shrink_to_fit();
            }
            write(compute, region, compiled.table_entries as usize, &self.frame)?;
        }
        Ok(())
    }
}
