//! The results of a batch of probes, from either backend.

use std::{fmt, ops::Range, sync::Arc};

use bevy::prelude::*;

use super::payload::PayloadFormat;
use crate::octree::cpu::search::PROBES_PER_CHUNK;

/// The size of a probe's header in the GPU's results, in 32-bit words, as in `results.wgsl`.
pub(in crate::octree) const HEADER_WORDS: usize = 8;
/// The size of one listed point there: a key, the two words of an id, and a position.
pub(in crate::octree) const RECORD_WORDS: usize = 6;
/// The longest list that the GPU sorts, as in `answer.wgsl`.
const MOST_SORTED: usize = 64;

/// Turns the number that the GPU knows a point by into an id.
pub(crate) type IdMapper<I> = Arc<dyn Fn(u64) -> I + Send + Sync>;

/// What is kept of a probe to decode its result.
#[derive(Clone, Copy)]
pub(super) struct ProbeInfo {
    /// Whether its keys are distances along a ray, and not squared distances.
    pub is_ray: bool,
    /// Whether it lists its nearest points, in order.
    pub is_ranked: bool,
    /// The index of its first record in the GPU's results.
    pub first_record: u32,
    /// The index of its header. On the CPU, the headers of all chunks count in a row.
    pub header_index: u32,
    /// The most points that its answer lists. A ray may have found one more.
    pub room: u32,
}

/// A record without its key: the two words of an id, and a position.
pub(in crate::octree) type PointRecord = [u32; RECORD_WORDS - 1];

/// The outcome of one probe, apart from its list of points.
#[derive(Clone, Copy)]
pub(in crate::octree) struct ResultHeader {
    /// The number of points that were found.
    pub count: u32,
    /// The number of points that are listed.
    pub len: u32,
    /// Whether the search finished within its bound on work.
    pub is_done: bool,
    /// The index at which its list starts.
    pub first_listed: u32,
}

impl ResultHeader {
    /// Decodes a header that `answer.wgsl` wrote.
    fn of_gpu(words: &[u32; HEADER_WORDS], probe: &ProbeInfo) -> Self {
        let [count, len, is_done, ..] = *words;
        Self { count, len, is_done: is_done != 0, first_listed: probe.first_record }
    }

    fn list_range(self) -> Range<usize> {
        self.first_listed as usize..self.first_listed as usize + self.len as usize
    }
}

/// One entry of a probe's list, on the CPU.
#[derive(Clone, Copy)]
pub(in crate::octree) struct ListedPoint {
    /// Its distance along a ray, or else its squared distance from the centre.
    pub key: f32,
    /// Its index in [`CpuResults::points`].
    pub point: u32,
}

/// What one task found on the CPU, for up to [`PROBES_PER_CHUNK`] probes.
pub(in crate::octree) struct ResultChunk {
    pub headers: Vec<ResultHeader>,
    /// The lists of all these probes, one after another.
    pub listed: Vec<ListedPoint>,
    /// The extra words of each of `listed`.
    pub payload: Vec<u32>,
}

/// What the CPU found for a whole batch.
pub(in crate::octree) struct CpuResults {
    pub chunks: Vec<ResultChunk>,
    pub points: Vec<PointRecord>,
    /// For each header of the chunks, the index of its probe in the batch.
    pub probes: Vec<u32>,
}

enum RawResults {
    /// The words of all headers, and then of all records. The extra words of each record are apart.
    Gpu(Vec<u32>, Vec<u32>),
    Cpu(Vec<ResultChunk>, Vec<PointRecord>),
}

#[derive(Clone, Copy)]
enum PointList<'a> {
    Gpu(&'a [[u32; RECORD_WORDS]]),
    Cpu(&'a [ListedPoint], &'a [PointRecord]),
}

/// One [`Answer`] for each [`Probe`](crate::Probe) of a batch, in their order.
///
/// Points are named by an `I`: a [`ParticleId`](crate::ParticleId), an `Entity`, or an index.
pub struct Answers<I> {
    results: RawResults,
    probe_infos: Vec<ProbeInfo>,
    map_id: IdMapper<I>,
    payload: PayloadFormat,
}

impl<I> Answers<I> {
    pub(super) fn of_cpu(
        found: CpuResults,
        mut probe_infos: Vec<ProbeInfo>,
        map_id: IdMapper<I>,
        payload: PayloadFormat,
    ) -> Self {
        (0..)
            .zip(found.probes)
            .for_each(|(index, probe)| probe_infos[probe as usize].header_index = index);
        Self { results: RawResults::Cpu(found.chunks, found.points), probe_infos, map_id, payload }
    }

    /// Takes the words that `answer.wgsl` wrote, and sorts the ranked lists that it left unsorted.
    pub(super) fn of_gpu(
        mut words: Vec<u32>,
        probe_infos: Vec<ProbeInfo>,
        map_id: IdMapper<I>,
        payload: PayloadFormat,
    ) -> Self {
        let width = payload.width;
        let record_count =
            (words.len() - HEADER_WORDS * probe_infos.len()) / (RECORD_WORDS + width);
        let mut extra = words.split_off(words.len() - width * record_count);
        let (headers, records) = words.split_at_mut(HEADER_WORDS * probe_infos.len());
        for (header, probe) in headers.as_chunks::<HEADER_WORDS>().0.iter().zip(&probe_infos) {
            let header = ResultHeader::of_gpu(header, probe);
            let is_sorted = header.is_done && header.len as usize <= MOST_SORTED;
            if probe.is_ranked && !is_sorted {
                let range = header.list_range();
                let extra = &mut extra[width * range.start..width * range.end];
                sort_records(&mut records.as_chunks_mut().0[range], extra);
            }
        }
        Self { results: RawResults::Gpu(words, extra), probe_infos, map_id, payload }
    }

    /// The number of probes.
    pub fn len(&self) -> usize {
        self.probe_infos.len()
    }

    /// Whether there were none.
    pub fn is_empty(&self) -> bool {
        self.probe_infos.is_empty()
    }

    /// The answer to one probe.
    pub fn get(&self, index: usize) -> Option<Answer<'_, I>> {
        (index < self.len()).then(|| self.answer(index))
    }

    /// All answers.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Answer<'_, I>> {
        (0..self.len()).map(|index| self.answer(index))
    }

    fn answer(&self, index: usize) -> Answer<'_, I> {
        let probe = self.probe_infos[index];
        let header_index = probe.header_index as usize;
        let listed = |header: ResultHeader| {
            ResultHeader { len: header.len.min(probe.room), ..header }.list_range()
        };
        let (header, list, extra) = match &self.results {
            RawResults::Gpu(words, extra) => {
                let (headers, records) = words.split_at(HEADER_WORDS * self.len());
                let header = ResultHeader::of_gpu(&headers.as_chunks().0[header_index], &probe);
                (header, PointList::Gpu(&records.as_chunks().0[listed(header)]), extra)
            }
            RawResults::Cpu(chunks, points) => {
                let chunk = &chunks[header_index / PROBES_PER_CHUNK];
                let header = chunk.headers[header_index % PROBES_PER_CHUNK];
                (header, PointList::Cpu(&chunk.listed[listed(header)], points), &chunk.payload)
            }
        };
        let is_ray = probe.is_ray;
        let only_counts = probe.room == 0 && !is_ray;
        let is_complete = header.is_done && (only_counts || header.count <= probe.room);
        Answer {
            count: if is_ray { header.count.min(probe.room) } else { header.count },
            is_complete,
            is_ray,
            list,
            map_id: &self.map_id,
            payload: &self.payload,
            extra: &extra[self.payload.width * header.first_listed as usize..],
        }
    }
}

/// Sorts records by key and then by id, with an equal share of `extra` for each.
fn sort_records(records: &mut [[u32; RECORD_WORDS]], extra: &mut [u32]) {
    // The bits of keys have the order of their values, since no key is negative.
    let rank = |record: &[u32; RECORD_WORDS]| (record[0], record[1]);
    if !extra.is_empty() {
        let mut shares: Vec<_> =
            records.iter().map(rank).zip(extra.chunks(extra.len() / records.len())).collect();
        shares.sort_unstable_by_key(|&(rank, _)| rank);
        let sorted: Vec<_> = shares.into_iter().flat_map(|(_, share)| share).copied().collect();
        extra.copy_from_slice(&sorted);
    }
    records.sort_unstable_by_key(rank);
}

impl<I: fmt::Debug> fmt::Debug for Answers<I> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// What one [`Probe`](crate::Probe) found.
pub struct Answer<'a, I> {
    count: u32,
    is_complete: bool,
    is_ray: bool,
    list: PointList<'a>,
    map_id: &'a IdMapper<I>,
    payload: &'a PayloadFormat,
    /// It starts with the extra words of the listed points.
    extra: &'a [u32],
}

/// One point of an [`Answer`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Found<I> {
    /// Which point it is.
    pub id: I,
    /// Where it was.
    pub position: Vec3,
    /// From the probe's centre or apex, or along its ray. It is to the point's edge, if the probe sees its radius.
    pub distance: f32,
}

impl<'a, I> Answer<'a, I> {
    /// All the points in a sphere, a box, a cone or a frustum, listed or not. For the others, and with
    /// [`closest`](crate::Probe::closest), the points that are listed.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// It is false if a shape has more points than its [`listing`](crate::Probe::listing)
    /// allows, if the probe was not valid, or if it met its bound on work, which leaves the count too low.
    ///
    /// A ray with no `listing` asks only for its first point, and [`nearest`](crate::Probe::nearest) and
    /// `closest` only for their count, so the points beyond do not make those incomplete.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The listed points. Those of a ray, a swept sphere, [`nearest`](crate::Probe::nearest) and
    /// [`closest`](crate::Probe::closest) come nearest first.
    pub fn points(&self) -> impl ExactSizeIterator<Item = Found<I>> + use<'a, I> {
        let Self { map_id, is_ray, list, .. } = *self;
        let len = match list {
            PointList::Gpu(records) => records.len(),
            PointList::Cpu(listed, _) => listed.len(),
        };
        (0..len).map(move |index| {
            let (key, [low, high, position @ ..]) = match list {
                PointList::Gpu(records) => {
                    let [key, record @ ..] = records[index];
                    (f32::from_bits(key), record)
                }
                PointList::Cpu(listed, points) => {
                    (listed[index].key, points[listed[index].point as usize])
                }
            };
            Found {
                id: map_id(u64::from(high) << 32 | u64::from(low)),
                position: Vec3::from_array(position.map(f32::from_bits)),
                distance: if is_ray { key } else { key.sqrt() },
            }
        })
    }

    /// The first listed point.
    pub fn first(&self) -> Option<Found<I>> {
        self.points().next()
    }

    /// The [meaning](PayloadFormat::meaning) of the points' extra words, if it is a `T`.
    pub(crate) fn payload_meaning<T: 'static>(&self) -> Option<&'a T> {
        self.payload.meaning.as_ref()?.downcast_ref()
    }

    /// The extra words of each listed point.
    pub(crate) fn payloads(&self) -> impl ExactSizeIterator<Item = &'a [u32]> + use<'a, I> {
        let (width, extra) = (self.payload.width, self.extra);
        (0..self.points().len()).map(move |index| &extra[width * index..][..width])
    }
}

impl<I: fmt::Debug> fmt::Debug for Answer<'_, I> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let points: Vec<_> = self.points().collect();
        f.debug_struct("Answer")
            .field("count", &self.count)
            .field("is_complete", &self.is_complete)
            .field("points", &points)
            .finish()
    }
}
