//! The particles, with a column for each number so that loops over them vectorise.

use std::ops::Range;

use bevy::prelude::*;

use crate::{backend::Workers, gpu::error::ComputeError};

/// Ages that mark the dead, as in `particle.wgsl`.
pub(super) const DIED: f32 = -1.0;
pub(super) const VANISHED: f32 = -2.0;
pub(super) const DOOMED: f32 = -3.0;

/// The particles of one task.
pub(super) const CHUNK: usize = 512;
/// The columns are the position, the velocity and this.
pub(super) const AGE: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Body {
    pub position: Vec3,
    pub velocity: Vec3,
    pub age: f32,
    /// The low word.
    pub serial: u32,
}

impl Body {
    fn read(floats: &[impl AsRef<[f32]>; 7], serials: &[u32], slot: usize) -> Self {
        let at = |column: usize| floats[column].as_ref()[slot];
        Self {
            position: Vec3::new(at(0), at(1), at(2)),
            velocity: Vec3::new(at(3), at(4), at(5)),
            age: at(AGE),
            serial: serials[slot],
        }
    }
}

#[derive(Default)]
pub(super) struct Columns {
    pub floats: [Vec<f32>; 7],
    pub serials: Vec<u32>,
    /// For each particle, `stride` words: its trail, and then its attributes.
    pub rows: Vec<u32>,
    pub stride: usize,
}

/// Some neighbouring slots.
pub(super) struct Chunk<'a> {
    pub first: usize,
    pub floats: [&'a mut [f32]; 7],
    serials: &'a mut [u32],
    rows: &'a mut [u32],
    stride: usize,
}

impl Chunk<'_> {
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
pub(super) fn keep<T: Copy>(values: &mut Vec<T>, runs: &[Range<usize>], stride: usize) {
    let mut len = 0;
    for run in runs {
        values.copy_within(run.start * stride..run.end * stride, len);
        len += run.len() * stride;
    }
    values.truncate(len);
}

impl Columns {
    pub fn len(&self) -> usize {
        self.serials.len()
    }

    pub fn body(&self, slot: usize) -> Body {
        Body::read(&self.floats, &self.serials, slot)
    }

    pub fn row(&self, slot: usize) -> &[u32] {
        &self.rows[slot * self.stride..][..self.stride]
    }

    /// New slots are zero.
    pub fn resize(&mut self, len: usize) -> Result<(), ComputeError> {
        self.floats.iter_mut().try_for_each(|column| grow(column, len))?;
        grow(&mut self.rows, len.saturating_mul(self.stride))?;
        grow(&mut self.serials, len)
    }

    /// Adds zeros to the end of each row.
    pub fn widen(&mut self, stride: usize) -> Result<(), ComputeError> {
        let mut rows = Vec::new();
        grow(&mut rows, self.len().saturating_mul(stride))?;
        (0..self.len())
            .for_each(|slot| rows[slot * stride..][..self.stride].copy_from_slice(self.row(slot)));
        (self.rows, self.stride) = (rows, stride);
        Ok(())
    }

    /// The slots from `first` on.
    pub fn chunks(&mut self, mut first: usize) -> Vec<Chunk<'_>> {
        let stride = self.stride;
        let mut floats = self.floats.each_mut().map(|column| &mut column[first..]);
        let mut rows = &mut self.rows[first * stride..];
        let chunks = self.serials[first..].chunks_mut(CHUNK).map(|serials| {
            let len = serials.len();
            let floats =
                floats.each_mut().map(|column| column.split_off_mut(..len).unwrap_or_default());
            first += len;
            Chunk {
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
    pub fn bury(&mut self, workers: Workers) -> Vec<Range<usize>> {
        let (stays, mut end) = (|age: &f32| *age >= 0.0 || *age == DOOMED, 0);
        let runs = self.floats[AGE].split(|age| !stays(age)).map(|run| {
            end += run.len() + 1;
            end - 1 - run.len()..end - 1
        });
        let runs: Vec<_> = runs.filter(|run| !run.is_empty()).collect();
        let workers = if self.len() > 16 * CHUNK { workers } else { default() };
        workers.map(&mut self.floats, |column| keep(column, &runs, 1));
        keep(&mut self.serials, &runs, 1);
        keep(&mut self.rows, &runs, self.stride);
        runs
    }

    pub fn size_in_bytes(&self) -> [u64; 2] {
        [32 * self.serials.capacity() as u64, 4 * self.rows.capacity() as u64]
    }
}
