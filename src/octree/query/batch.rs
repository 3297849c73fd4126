//! The half of a batch of probes that both backends share.

use std::sync::{Arc, Weak};

use bevy::utils::default;

use super::{
    answers::{Answers, HEADER_WORDS, IdMapper, ProbeInfo, RECORD_WORDS},
    encoded::{EncodedProbe, ProbeShape},
    payload::{CpuPayload, PayloadFormat},
    probe::{Probe, ProbeKind},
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
/// A whole batch may look at this many nodes and points, but each of its probes at no fewer than
/// `LEAST_WORK`.
const BATCH_WORK: u64 = 1 << 33;
const LEAST_WORK: u64 = 1 << 12;
/// The largest results that the CPU makes, in 32-bit words: 1 GiB.
const MOST_CPU_WORDS: u64 = 1 << 28;

/// A batch of probes, checked and encoded for either backend.
pub(super) struct ProbeBatch {
    pub probes: Vec<EncodedProbe>,
    /// The shapes of its general probes.
    pub shapes: Vec<ProbeShape>,
    pub payload: PayloadFormat,
    probe_infos: Vec<ProbeInfo>,
    /// The number of points that all probes together may list.
    pub records: u64,
    /// The most points that one probe may list.
    longest_list: u32,
    trace: Arc<QueryTrace>,
    /// The probes that the debug overlay is to show.
    traced: Vec<Probe>,
}

impl ProbeBatch {
    /// Reports invalid probes to `journal`. `points` is an upper bound on the points in the tree, and `has_radii`
    /// says whether any may have a radius.
    pub fn new(
        journal: &Journal,
        probes: impl IntoIterator<Item = Probe>,
        points: u32,
        has_radii: bool,
    ) -> Self {
        let probes = probes.into_iter();
        let mut records = 0;
        let mut longest_list = 0;
        let mut encoded = Vec::with_capacity(probes.size_hint().0);
        let mut shapes = Vec::new();
        let trace = journal.module_state::<QueryTrace>();
        let mut traced = Vec::new();
        let most_traced = if trace.is_open() { MOST_PROBES } else { 0 };
        let probe_infos = probes
            .map(|mut probe| {
                if let Some(problem) = probe.fault() {
                    let problem = format!("{problem}, so it finds nothing");
                    journal.report(ComputeError::Arguments { what: "a `Probe`", problem });
                    probe = Probe::REFUSED;
                }
                if traced.len() < most_traced {
                    traced.push(probe);
                }
                probe.simplify();
                let info = ProbeInfo {
                    is_ray: probe.kind == ProbeKind::Ray,
                    is_ranked: probe.is_ranked(),
                    first_record: records as u32,
                    header_index: encoded.len() as u32,
                    room: probe.room,
                };
                probe.room = probe.points_to_find().min(points);
                encoded.push(probe.encode(info.first_record, has_radii, &mut shapes));
                records += u64::from(probe.room);
                longest_list = longest_list.max(probe.room);
                info
            })
            .collect();
        Self {
            probes: encoded,
            shapes,
            payload: default(),
            probe_infos,
            records,
            longest_list,
            trace,
            traced,
        }
    }

    /// The size of the results on the GPU, in 32-bit words.
    pub fn words(&self) -> u64 {
        (HEADER_WORDS * self.probes.len()) as u64
            + (RECORD_WORDS + self.payload.width) as u64 * self.records
    }

    pub fn describe(&self) -> String {
        format!("a batch of {} probes that list {} points", self.probes.len(), self.records)
    }

    /// The nodes and points that each probe may look at.
    pub fn work(&self) -> u64 {
        (WORK + WORK_FOR_EACH_LISTED * u64::from(self.longest_list))
            .min(BATCH_WORK / self.probes.len().max(1) as u64)
            .max(LEAST_WORK)
    }

    /// The work of a probe that looks at all of a tree, and moves every point through its list.
    pub fn whole_walk(&self, nodes: u32, points: u32) -> u64 {
        /// The points that a search for the nearest tries before its walk, as in `search.wgsl`.
        const SEEDS: u64 = 32;
        let for_each_point = 1 + u64::from((self.longest_list + 1).ilog2());
        u64::from(nodes) + (u64::from(points) + SEEDS) * for_each_point
    }

    /// Returns a function that turns a backend's results into [`Answers`] with `make`. That
    /// function fails as cancelled if `owner` is gone by then.
    pub fn reader<I, T>(
        self,
        map_id: IdMapper<I>,
        owner: Option<Weak<()>>,
        make: fn(T, Vec<ProbeInfo>, IdMapper<I>, PayloadFormat) -> Answers<I>,
    ) -> impl FnOnce(T) -> Result<Answers<I>, ComputeError> + use<I, T> {
        let Self { probe_infos, payload, trace, traced, .. } = self;
        move |found| {
            if owner.is_some_and(|owner| owner.strong_count() == 0) {
                return Err(ComputeError::Cancelled);
            }
            let answers = make(found, probe_infos, map_id, payload);
            trace.record(traced, &answers);
            Ok(answers)
        }
    }
}

impl CpuSearchTree<'_> {
    /// Answers at once. Invalid probes are not reported, and the debug overlay does not see the
    /// batch.
    pub(crate) fn answers(&self, probes: impl IntoIterator<Item = Probe>) -> Answers<u64> {
        let batch = ProbeBatch::new(
            &Journal::default(),
            probes,
            self.tree.len() as u32,
            self.tree.has_radii(),
        );
        let results = self.answer(&batch.probes, &batch.shapes, &default(), batch.work());
        Answers::of_cpu(results, batch.probe_infos, Arc::new(|id| id), default())
    }
}

impl Journal {
    /// As [`Compute::search`](crate::Compute::search), on the CPU. With no tree, nothing is found.
    pub(crate) fn search<I: 'static>(
        &self,
        tree: Option<&CpuSearchTree>,
        probes: impl IntoIterator<Item = Probe>,
        map_id: IdMapper<I>,
        owner: Option<Weak<()>>,
    ) -> GpuRead<Answers<I>> {
        self.search_with(tree, &default(), probes, map_id, owner)
    }

    /// The same, with extra words for each listed point.
    pub(crate) fn search_with<I: 'static>(
        &self,
        tree: Option<&CpuSearchTree>,
        payload: &CpuPayload,
        probes: impl IntoIterator<Item = Probe>,
        map_id: IdMapper<I>,
        owner: Option<Weak<()>>,
    ) -> GpuRead<Answers<I>> {
        let empty = CpuSearchTree { tree: &default(), id_of: &|_| 0, workers: default() };
        let source = tree.unwrap_or(&empty);
        let mut batch =
            ProbeBatch::new(self, probes, source.tree.len() as u32, source.tree.has_radii());
        batch.payload = payload.format.clone();
        if batch.words() > MOST_CPU_WORDS {
            let problem =
                format!("{} takes more than 1 GiB; list fewer, or split it", batch.describe());
            return self.read(|| Err(ComputeError::Arguments { what: "a question", problem }));
        }
        let results = source.answer(&batch.probes, &batch.shapes, payload, batch.work());
        let reader = batch.reader(map_id, owner, Answers::of_cpu);
        self.read(|| reader(results))
    }
}
