//! The particles as a structure of arrays, with a column for each number so that loops over them vectorise.

use std::ops::Range;

use bevy::prelude::*;

use crate::{backend::Workers, gpu::error::ComputeError, simulation::data::particle::DOOMED};

/// How many particles one task of a thread takes.
pub(super) const CHUNK: usize = 512;
/// The columns of floats are three of position, three of velocity from this one on, and the age.
pub(super) const VELOCITY: usize = 3;
pub(super) const AGE: usize = 6;

/// One particle while it moves.
#[derive(Clone, Copy)]
pub(super) struct Body {
    pub position: Vec3,
    pub velocity: Vec3,
    pub age: f32,
    /// The low word of its serial number.
    pub serial: u32,
}

impl Body {
    fn read(floats: &[impl AsRef<[f32]>; 7], serials: &[u32], slot: usize) -> Self {
        let at = |column: usize| floats[column].as_ref()[slot];
        Self {
            position: Vec3::new(at(0), at(1), at(2)),
            velocity: Vec3::new(at(VELOCITY), at(VELOCITY + 1), at(VELOCITY + 2)),
            age: at(AGE),
            serial: serials[slot],
        }
    }
}

#[derive(Default)]
pub(super) struct ParticleColumns {
    pub floats: [Vec<f32>; 7],
    pub serials: Vec<u32>,
    /// For each particle, `stride` words: its trail, and then its attributes.
    pub rows: Vec<u32>,
    pub stride: usize,
}

/// A run of slots, which one task can change while others change the rest.
pub(super) struct ColumnChunk<'a> {
    /// The slot of its first particle.
    pub first: usize,
    pub floats: [&'a mut [f32]; 7],
    serials: &'a mut [u32],
    rows: &'a mut [u32],
    stride: usize,
}

impl ColumnChunk<'_> {
    pub fn len(&self) -> usize {
        self.serials.len()
    }

    pub fn body(&self, index: usize) -> Body {
        Body::read(&self.floats, self.serials, index)
    }

    pub fn set(&mut self, index: usize, Body { position, velocity, age, serial }: Body) {
        let values = [position.x, position.y, position.z, velocity.x, velocity.y, velocity.z, age];
        self.floats.iter_mut().zip(values).for_each(|(column, value)| column[index] = value);
        self.serials[index] = serial;
    }

    pub fn row(&mut self, index: usize) -> &mut [u32] {
        &mut self.rows[index * self.stride..][..self.stride]
    }
}

fn grow<T: Clone + Default>(values: &mut Vec<T>, len: usize) -> Result<(), ComputeError> {
    let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
    let refused = |_| ComputeError::OutOfMemory { what: "particles on the CPU".into(), bytes };
    values.try_reserve(len.saturating_sub(values.len())).map_err(refused)?;
    values.resize(len, T::default());
    Ok(())
}

/// Keeps only some runs of slots, each of `stride` values.
pub(super) fn keep_runs<T: Copy>(values: &mut Vec<T>, runs: &[Range<usize>], stride: usize) {
    let mut len = 0;
    for run in runs {
        values.copy_within(run.start * stride..run.end * stride, len);
        len += run.len() * stride;
    }
    values.truncate(len);
}

impl ParticleColumns {
    pub fn len(&self) -> usize {
        self.serials.len()
    }

    pub fn body(&self, slot: usize) -> Body {
        Body::read(&self.floats, &self.serials, slot)
    }

    pub fn row(&self, slot: usize) -> &[u32] {
        &self.rows[slot * self.stride..][..self.stride]
    }

    /// Sets the number of slots. New ones are filled with zeros.
    pub fn resize(&mut self, len: usize) -> Result<(), ComputeError> {
        self.floats.iter_mut().try_for_each(|column| grow(column, len))?;
        grow(&mut self.rows, len.saturating_mul(self.stride))?;
        grow(&mut self.serials, len)
    }

    /// Frees the memory beyond that of `len` slots.
    pub fn shrink_to(&mut self, len: usize) {
        self.floats.iter_mut().for_each(|column| column.shrink_to(len));
        self.rows.shrink_to(len * self.stride);
        self.serials.shrink_to(len);
    }

    /// Makes each row `stride` words long, by adding zeros to its end.
    pub fn widen(&mut self, stride: usize) -> Result<(), ComputeError> {
        let mut rows = Vec::new();
        grow(&mut rows, self.len().saturating_mul(stride))?;
        (0..self.len())
            .for_each(|slot| rows[slot * stride..][..self.stride].copy_from_slice(self.row(slot)));
        self.rows = rows;
        self.stride = stride;
        Ok(())
    }

    /// Splits the slots from `first` on into chunks.
    pub fn chunks(&mut self, mut first: usize) -> Vec<ColumnChunk<'_>> {
        let stride = self.stride;
        let mut floats = self.floats.each_mut().map(|column| &mut column[first..]);
        let mut rows = &mut self.rows[first * stride..];
        let chunks = self.serials[first..].chunks_mut(CHUNK).map(|serials| {
            let len = serials.len();
            let floats =
                floats.each_mut().map(|column| column.split_off_mut(..len).unwrap_or_default());
            first += len;
            ColumnChunk {
                first: first - len,
                floats,
                serials,
                rows: rows.split_off_mut(..len * stride).unwrap_or_default(),
                stride,
            }
        });
        chunks.collect()
    }

    /// Closes the gaps that the dead have left, and returns the runs of slots that stayed.
    pub fn compact(&mut self, workers: Workers) -> Vec<Range<usize>> {
        let stays = |age: &f32| *age >= 0.0 || *age == DOOMED;
        let mut end = 0;
        let runs = self.floats[AGE].split(|age| !stays(age)).map(|run| {
            end += run.len() + 1;
            end - 1 - run.len()..end - 1
        });
        let runs: Vec<_> = runs.filter(|run| !run.is_empty()).collect();
        let workers = if self.len() > 16 * CHUNK { workers } else { default() };
        workers.map(&mut self.floats, |column| keep_runs(column, &runs, 1));
        keep_runs(&mut self.serials, &runs, 1);
        keep_runs(&mut self.rows, &runs, self.stride);
        runs
    }

    /// The memory of the columns.
    pub fn column_bytes(&self) -> u64 {
        32 * self.serials.capacity() as u64
    }

    /// The memory of the trails and attributes.
    pub fn row_bytes(&self) -> u64 {
        4 * self.rows.capacity() as u64
    }
}
