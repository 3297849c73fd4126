//! The half of a batch of probes that both backends share.

use std::sync::{Arc, Weak};

use bevy::utils::default;

use super::{
    answers::{Answers, Asked, HEAD, Namer, RECORD},
    probe::{Encoded, Kind, Probe},
    trace::{MOST_PROBES, QueryTrace},
};
use crate::{
    gpu::{error::ComputeError, journal::Journal},
    octree::cpu::search::CpuSearchTree,
    readback::read::GpuRead,
};

/// A probe may look at this many nodes and points, and at more for each that it lists.
const WORK: u64 = 1 << 18;
const WORK_FOR_EACH_LISTED: u64 = 128;
/// A whole batch may look at this many, but each of its probes at no fewer than the least.
const BATCH_WORK: u64 = 1 << 33;
const LEAST_WORK: u64 = 1 << 12;
const MOST_CPU_WORDS: u64 = 1 << 28;

pub(super) struct Questions {
    pub probes: Vec<Encoded>,
    asked: Vec<Asked>,
    pub records: u64,
    longest: u32,
    tapped: (Arc<QueryTrace>, Vec<Probe>),
}

impl Questions {
    /// Bad probes are reported. The tree has no more than so many `points`.
    pub fn new(journal: &Journal, probes: impl IntoIterator<Item = Probe>, points: u32) -> Self {
        let (mut records, mut longest, probes) = (0, 0, probes.into_iter());
        let mut encoded = Vec::with_capacity(probes.size_hint().0);
        let (trace, mut tapped) = (journal.part::<QueryTrace>(), Vec::new());
        let most_tapped = if trace.is_open() { MOST_PROBES } else { 0 };
        let asked = probes
            .map(|mut probe| {
                if let Some(problem) = probe.fault() {
                    let problem = format!("{problem}, so it finds nothing");
                    journal.report(ComputeError::Arguments { what: "a `Probe`", problem });
                    (probe.kind, probe.room) = (Kind::Refused, 0);
                }
                tapped.extend((tapped.len() < most_tapped).then_some(probe));
                let (start, row) = (records as u32, encoded.len() as u32);
                let asked = Asked { kind: probe.kind, start, row, lists: probe.room > 0 };
                probe.room = probe.room.min(points);
                encoded.push(probe.encode(asked.start));
                (records, longest) = (records + u64::from(probe.room), longest.max(probe.room));
                asked
            })
            .collect();
        Self { probes: encoded, asked, records, longest, tapped: (trace, tapped) }
    }

    pub fn words(&self) -> u64 {
        (HEAD * self.probes.len()) as u64 + RECORD as u64 * self.records
    }

    pub fn describe(&self) -> String {
        format!("a batch of {} probes that list {} points", self.probes.len(), self.records)
    }

    /// The nodes and points that each probe may look at.
    pub fn work(&self) -> u64 {
        (WORK + WORK_FOR_EACH_LISTED * u64::from(self.longest))
            .min(BATCH_WORK / self.probes.len().max(1) as u64)
            .max(LEAST_WORK)
    }

    /// The work of a probe that looks at all of a tree, and moves every point through its list.
    pub fn whole_walk(&self, nodes: u32, points: u32) -> u64 {
        /// The points that a search for the nearest tries before its walk, as in `search.wgsl`.
        const SEEDS: u64 = 32;
        let for_each_point = 1 + u64::from((self.longest + 1).ilog2());
        u64::from(nodes) + (u64::from(points) + SEEDS) * for_each_point
    }

    /// What hands over the answers that `make` puts together, unless `owner` is gone by then.
    pub fn reader<I, T>(
        self,
        namer: Namer<I>,
        owner: Option<Weak<()>>,
        make: fn(T, Vec<Asked>, Namer<I>) -> Answers<I>,
    ) -> impl FnOnce(T) -> Result<Answers<I>, ComputeError> + use<I, T> {
        let (asked, (trace, tapped)) = (self.asked, self.tapped);
        move |found| {
            if owner.is_some_and(|owner| owner.strong_count() == 0) {
                return Err(ComputeError::Cancelled);
            }
            let answers = make(found, asked, namer);
            trace.record(tapped, &answers);
            Ok(answers)
        }
    }
}

impl CpuSearchTree<'_> {
    /// Answers at once, and tells nobody.
    pub(crate) fn answers(&self, probes: impl IntoIterator<Item = Probe>) -> Answers<u64> {
        let questions = Questions::new(&Journal::default(), probes, self.tree.len() as u32);
        let sheets = self.answer(&questions.probes, questions.work());
        Answers::of_cpu(sheets, questions.asked, Arc::new(|id| id))
    }
}

impl Journal {
    /// As [`Compute::search`](crate::Compute::search), on the CPU. With no tree, nothing is found.
    pub(crate) fn search<I: 'static>(
        &self,
        tree: Option<&CpuSearchTree>,
        probes: impl IntoIterator<Item = Probe>,
        namer: Namer<I>,
        owner: Option<Weak<()>>,
    ) -> GpuRead<Answers<I>> {
        let empty = CpuSearchTree { tree: &default(), id_of: &|_| 0, workers: default() };
        let source = tree.unwrap_or(&empty);
        let questions = Questions::new(self, probes, source.tree.len() as u32);
        if questions.words() > MOST_CPU_WORDS {
            let problem =
                format!("{} takes more than 1 GiB; list fewer, or split it", questions.describe());
            return self.read(|| Err(ComputeError::Arguments { what: "a question", problem }));
        }
        let sheets = source.answer(&questions.probes, questions.work());
        let reader = questions.reader(namer, owner, Answers::of_cpu);
        self.read(|| reader(sheets))
    }
}
