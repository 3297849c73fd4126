//! What an octree says to a batch of probes.

use std::{fmt, sync::Arc};

use bevy::prelude::*;

use super::probe::Kind;
use crate::octree::cpu::search::PER_SHEET;

/// The words of a probe's head and of a record, and the longest list that the GPU sorts, as in the shaders.
pub(in crate::octree) const HEAD: usize = 8;
pub(in crate::octree) const RECORD: usize = 6;
const MOST_SORTED: usize = 64;

/// Turns the number that the GPU knows a point by into an id.
pub(crate) type Namer<I> = Arc<dyn Fn(u64) -> I + Send + Sync>;

/// What the CPU remembers of a probe.
#[derive(Clone, Copy)]
pub(super) struct Asked {
    pub kind: Kind,
    pub start: u32,
    /// Its place among the heads of all sheets.
    pub row: u32,
    pub lists: bool,
}

/// A record without its key: the two words of an id, and a position.
pub(in crate::octree) type Named = [u32; RECORD - 1];

/// What the CPU found for some probes.
pub(in crate::octree) struct Sheet {
    /// As a head begins on the GPU, and then the first entry of its list.
    pub heads: Vec<[u32; 4]>,
    /// The key of each, and its index among the points.
    pub listed: Vec<(f32, u32)>,
}

pub(in crate::octree) struct Sheets {
    pub sheets: Vec<Sheet>,
    pub points: Vec<Named>,
    /// The index of the probe of each head.
    pub probes: Vec<u32>,
}

enum Findings {
    /// All heads, and then all records.
    Gpu(Vec<u32>),
    Cpu(Vec<Sheet>, Vec<Named>),
}

#[derive(Clone, Copy)]
enum List<'a> {
    Gpu(&'a [[u32; RECORD]]),
    Cpu(&'a [(f32, u32)], &'a [Named]),
}

/// One [`Answer`] for each [`Probe`](crate::Probe) of a batch, in their order.
///
/// Points are named by an `I`: a [`ParticleId`](crate::ParticleId), an `Entity`, or an index.
pub struct Answers<I> {
    findings: Findings,
    asked: Vec<Asked>,
    namer: Namer<I>,
}

impl<I> Answers<I> {
    pub(super) fn of_cpu(found: Sheets, mut asked: Vec<Asked>, namer: Namer<I>) -> Self {
        (0..).zip(found.probes).for_each(|(row, probe)| asked[probe as usize].row = row);
        Self { findings: Findings::Cpu(found.sheets, found.points), asked, namer }
    }

    /// From what `answer.wgsl` wrote.
    pub(super) fn of_gpu(mut words: Vec<u32>, asked: Vec<Asked>, namer: Namer<I>) -> Self {
        let (heads, records) = words.split_at_mut(HEAD * asked.len());
        for (head, asked) in heads.as_chunks::<HEAD>().0.iter().zip(&asked) {
            let (len, is_done) = (head[1] as usize, head[2] != 0);
            if matches!(asked.kind, Kind::Ray | Kind::Nearest) && (len > MOST_SORTED || !is_done) {
                // The bits of keys are in their order, since none is negative.
                records.as_chunks_mut::<RECORD>().0[asked.start as usize..][..len]
                    .sort_unstable_by_key(|record| (record[0], record[1]));
            }
        }
        Self { findings: Findings::Gpu(words), asked, namer }
    }

    /// The number of probes.
    pub fn len(&self) -> usize {
        self.asked.len()
    }

    /// Whether there were none.
    pub fn is_empty(&self) -> bool {
        self.asked.is_empty()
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
        let asked = self.asked[index];
        let row = asked.row as usize;
        let (head, list) = match &self.findings {
            Findings::Gpu(words) => {
                let (heads, records) = words.split_at(HEAD * self.len());
                let (head, records) = (&heads[HEAD * row..], records.as_chunks().0);
                (head, List::Gpu(&records[asked.start as usize..][..head[1] as usize]))
            }
            Findings::Cpu(sheets, points) => {
                let Sheet { heads, listed } = &sheets[row / PER_SHEET];
                let head = &heads[row % PER_SHEET][..];
                (head, List::Cpu(&listed[head[3] as usize..][..head[1] as usize], points))
            }
        };
        let is_complete = head[2] != 0 && (!asked.lists || head[0] == head[1]);
        Answer {
            count: head[0],
            is_complete,
            is_ray: asked.kind == Kind::Ray,
            list,
            namer: &self.namer,
        }
    }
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
    list: List<'a>,
    namer: &'a Namer<I>,
}

/// One point of an [`Answer`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Found<I> {
    /// Which point it is.
    pub id: I,
    /// Where it was.
    pub position: Vec3,
    /// From the probe's centre, or along its ray.
    pub distance: f32,
}

impl<'a, I> Answer<'a, I> {
    /// All the points in a sphere or a box, listed or not. For the others, the points that are listed.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// It is false if more points were found than could be listed, if the probe was not valid, or if
    /// it met its bound on work, which leaves the count too low.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The listed points. Those of a ray or of [`Probe::nearest`](crate::Probe::nearest) come nearest first.
    pub fn points(&self) -> impl ExactSizeIterator<Item = Found<I>> + use<'a, I> {
        let (namer, is_ray, list) = (self.namer, self.is_ray, self.list);
        let len = match list {
            List::Gpu(records) => records.len(),
            List::Cpu(listed, _) => listed.len(),
        };
        (0..len).map(move |index| {
            let (key, [low, high, position @ ..]) = match list {
                List::Gpu(records) => {
                    let [key, named @ ..] = records[index];
                    (f32::from_bits(key), named)
                }
                List::Cpu(listed, points) => (listed[index].0, points[listed[index].1 as usize]),
            };
            Found {
                id: namer(u64::from(high) << 32 | u64::from(low)),
                position: Vec3::from_array(position.map(f32::from_bits)),
                distance: if is_ray { key } else { key.sqrt() },
            }
        })
    }

    /// The first listed point.
    pub fn first(&self) -> Option<Found<I>> {
        self.points().next()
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
