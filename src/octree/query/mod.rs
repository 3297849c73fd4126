//! Batches of questions for an octree, and the WGSL module that walks one.

pub(crate) mod answers;
pub(crate) mod probe;
pub(crate) mod standing;

use std::sync::{Arc, Weak};

use bevy::prelude::*;
use encase::ShaderType;

use super::{TYPES, build::OctreeBuilder};
use crate::{
    gpu::{
        buffer::{GpuBuffer, Scratch},
        command::Origin,
        context::Compute,
        dispatch::{Bindable, Binding, ModuleData},
        error::ComputeError,
        kernel::{
            build::Builtin,
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
        layout::decode_into,
        memory::ByteRange,
    },
    readback::read::GpuRead,
};
use answers::{Answers, Asked, HEAD, Namer, RECORD};
use probe::{Encoded, Kind, Probe};

pub(crate) static MODULE: EmbeddedShader = embedded_shader!("search.wgsl", TYPES);
static SHADER: EmbeddedShader = embedded_shader!("answer.wgsl", WORKGROUP, MODULE);
static ANSWER: Builtin = Builtin::new(&SHADER, "answer");
static NAME_POINTS: Builtin = Builtin::new(&SHADER, "name_points");
pub(crate) static KERNELS: [Builtin; 2] = [ANSWER, NAME_POINTS];

/// A probe may look at this many nodes and points, and at more for each that it lists.
const WORK: u64 = 1 << 18;
const WORK_FOR_EACH_LISTED: u64 = 128;
/// A whole batch may look at this many, but each of its probes at no fewer than the least.
const BATCH_WORK: u64 = 1 << 33;
const LEAST_WORK: u64 = 1 << 12;
/// Software drivers end all loops after 65,535 rounds, counted over several threads.
const SOFTWARE_ROUND: u64 = 6_000;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Batch {
    probes: u32,
    records: u32,
    budget: u32,
    round: u32,
    first_high: u32,
}

/// A tree, and the ids of its points.
pub(crate) struct Searchable<'a> {
    pub tree: &'a OctreeBuilder,
    /// Words, the first that is an id, and how many lie from one id to the next.
    pub ids: (GpuBuffer<u32>, UVec2),
    /// Words, and the first of the ids' upper halves.
    pub high_ids: Option<(GpuBuffer<u32>, u32)>,
}

impl ModuleData for Searchable<'_> {
    fn bindings(&self) -> Vec<(&'static str, Binding)> {
        let nodes = &self.tree.nodes;
        vec![
            ("motes_tree", nodes.tree.raw().binding()),
            ("motes_nodes", nodes.nodes.binding()),
            ("motes_boxes", nodes.boxes.binding()),
            ("motes_points", self.tree.points.binding()),
            ("motes_ids", self.ids.0.binding()),
            ("motes_id_layout", Binding::uniform(self.ids.1)),
        ]
    }
}

impl Compute {
    /// The read is cancelled if `owner` is gone when it arrives. With no tree, nothing is found.
    pub(crate) fn search<I: 'static>(
        &self,
        tree: Option<&Searchable>,
        probes: impl IntoIterator<Item = Probe>,
        namer: Namer<I>,
        owner: Option<Weak<()>>,
    ) -> GpuRead<Answers<I>> {
        let (points, mut records) = (tree.map_or(0, |tree| tree.tree.bound()), 0_u64);
        let (mut longest, mut encoded) = (0, Vec::new());
        let asked: Arc<[_]> = (probes.into_iter())
            .map(|mut probe| {
                if let Some(problem) = probe.fault() {
                    self.report(ComputeError::Arguments {
                        what: "a `Probe`",
                        problem: format!("{problem}, so it finds nothing"),
                    });
                    (probe.kind, probe.room) = (Kind::Refused, 0);
                }
                let asked =
                    Asked { kind: probe.kind, start: records as u32, lists: probe.room > 0 };
                probe.room = probe.room.min(points);
                encoded.push(probe.encode(asked.start));
                (records, longest) = (records + u64::from(probe.room), longest.max(probe.room));
                asked
            })
            .collect();
        let read = |origins: Result<Vec<_>, _>| {
            self.read_with(origins, move |landed| {
                if owner.is_some_and(|owner| owner.strong_count() == 0) {
                    return Err(ComputeError::Cancelled);
                }
                let mut words = Vec::new();
                match landed.bytes.first() {
                    Some(bytes) => decode_into(bytes, &mut words),
                    None => words.extend(asked.iter().flat_map(|asked| {
                        [0, 0, u32::from(asked.kind != Kind::Refused), 0, 0, 0, 0, 0]
                    })),
                }
                Ok(Answers::new(words, asked, namer))
            })
        };
        match tree.map(|tree| self.answer(tree, &encoded, records, longest)) {
            // The memory is given back only after its read is queued.
            Some(Ok((_memory, bytes))) => read(Ok(vec![Origin::Bytes(bytes)])),
            Some(Err(error)) => read(Err(error)),
            None => read(Ok(Vec::new())),
        }
    }

    fn answer(
        &self,
        tree: &Searchable,
        probes: &[Encoded],
        records: u64,
        longest: u32,
    ) -> Result<(Scratch<'_>, ByteRange), ComputeError> {
        let words = (HEAD * probes.len()) as u64 + RECORD as u64 * records;
        let most = self.capabilities().limits.max_storage_buffer_binding_size.min(u32::MAX.into());
        ComputeError::check_limit(
            || format!("a batch of {} probes that list {records} points", probes.len()),
            "max_storage_buffer_binding_size",
            4 * words,
            most,
        )?;
        let (questions, answers) =
            (self.scratch(size_of_val(probes).div_ceil(4))?, self.scratch(words as usize)?);
        self.write(&questions.cast(), 0, probes)?;
        self.clear(&answers.slice(..words as usize))?;

        let work = (WORK + WORK_FOR_EACH_LISTED * u64::from(longest))
            .min(BATCH_WORK / probes.len().max(1) as u64)
            .max(LEAST_WORK);
        let budget = if self.capabilities().is_software { SOFTWARE_ROUND } else { WORK }.min(work);
        let (high_ids, first_high) =
            tree.high_ids.clone().unwrap_or_else(|| (tree.ids.0.clone(), u32::MAX));
        let batch = Batch {
            probes: probes.len() as u32,
            records: records as u32,
            budget: budget as u32,
            round: 0,
            first_high,
        };
        let launch = |kernel, threads: u32, batch: Batch| {
            self.launch(kernel, threads.div_ceil(GROUP_SIZE))
                .uniform("batch", batch)
                .with(tree)
                .bind("answers", &*answers)
        };
        for round in 0..work.div_ceil(budget) as u32 {
            launch(ANSWER, batch.probes, Batch { round, ..batch })
                .bind("probes", &questions.cast::<Encoded>())
                .run();
        }
        launch(NAME_POINTS, batch.records, batch).bind("high_ids", &high_ids).run();
        let bytes = answers.bytes("answers", 0..words as usize)?;
        Ok((answers, bytes))
    }
}
