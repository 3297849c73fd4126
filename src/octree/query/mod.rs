//! Batches of questions for an octree, and the WGSL module that walks one.

pub(crate) mod answers;
mod batch;
pub(super) mod encoded;
mod frustum;
pub(crate) mod payload;
pub(crate) mod per_frame;
mod plan;
pub(crate) mod probe;
pub(crate) mod trace;

use std::sync::Weak;

use answers::{Answers, IdMapper};
use batch::ProbeBatch;
use bevy::prelude::*;
use encase::ShaderType;
use encoded::{EncodedProbe, ProbeShape};
use payload::GpuPayload;
use plan::{GENERAL_COST, QueryPlan};
use probe::Probe;

use super::{TYPES, build::OctreeBuilder, properties::gpu::PROPERTIES};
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
        layout::{decode_into, stride},
        memory::ByteRange,
        watchdog::cost::Cost,
    },
    readback::read::GpuRead,
};

static REACH: EmbeddedShader = embedded_shader!("reach.wgsl");
static SHAPES: EmbeddedShader = embedded_shader!("shapes.wgsl", REACH);
pub(crate) static MODULE: EmbeddedShader =
    embedded_shader!("search.wgsl", TYPES, REACH, SHAPES, PROPERTIES);
static RESULTS: EmbeddedShader = embedded_shader!("results.wgsl");
static SHADER: EmbeddedShader = embedded_shader!("answer.wgsl", WORKGROUP, MODULE, RESULTS);
static NEAREST: EmbeddedShader = embedded_shader!("nearest.wgsl", WORKGROUP, MODULE, RESULTS);
static PAYLOAD: EmbeddedShader = embedded_shader!("payload.wgsl", WORKGROUP, RESULTS);
static GATHER_PAYLOAD: Builtin = Builtin::new(&PAYLOAD, "gather_payload");
static FIND_NEAREST: Builtin = Builtin::new(&NEAREST, "find_nearest");
static ANSWER: Builtin = Builtin::new(&SHADER, "answer");
static ANSWER_GENERAL: Builtin = ANSWER.with_defs(&["GENERAL"]);
static RESOLVE_POINTS: Builtin = Builtin::new(&SHADER, "resolve_points");
pub(crate) static KERNELS: [Builtin; 5] =
    [FIND_NEAREST, ANSWER, ANSWER_GENERAL, GATHER_PAYLOAD, RESOLVE_POINTS];

/// The cost of one probe looking at one more node or point.
const VISIT: Cost = Cost::new(16.0, 1_000.0);
/// The threads of a workgroup take turns where their paths diverge, and so take up to this many times as long as one.
const MOST_DIVERGENCE: usize = 8;
/// The fewest nodes and points that a probe looks at in one dispatch. Under a very short timeout,
/// fewer would only make thousands of dispatches.
const SHORTEST_ROUND: u32 = 256;
/// The most that a probe looks at in one dispatch on a software driver. Those end all loops after
/// 65,535 rounds, counted over several threads.
const SOFTWARE_ROUND: u32 = 6_000;

/// The uniform of the query kernels. `results.wgsl` describes the fields.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct QueryParams {
    probes: u32,
    records: u32,
    budget: u32,
    round: u32,
    first_high: u32,
}

/// A tree, and the ids of its points.
pub(crate) struct GpuSearchTree<'a> {
    pub tree: &'a OctreeBuilder,
    /// The buffer that holds the low 32 bits of each sorted point's id.
    pub ids: GpuBuffer<u32>,
    pub id_layout: IdLayout,
    /// It is `None` if ids have only 32 bits.
    pub high_ids: Option<HighIds>,
    pub payload: Option<GpuPayload>,
}

/// Where the ids are in their buffer, in 32-bit words. As in `search.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
pub(crate) struct IdLayout {
    pub first: u32,
    pub stride: u32,
}

/// The high 32 bits of each sorted point's id, one after another.
pub(crate) struct HighIds {
    pub words: GpuBuffer<u32>,
    /// The index in `words` of the first.
    pub first: u32,
}

impl ModuleData for GpuSearchTree<'_> {
    fn bindings(&self) -> Vec<(&'static str, Binding)> {
        let nodes = &self.tree.nodes;
        let header = match self.tree.properties.words() {
            Some(with_properties) => with_properties.binding(),
            None => nodes.header.raw().binding(),
        };
        vec![
            ("motes_tree", header),
            ("motes_properties", Binding::uniform(self.tree.property_layout())),
            ("motes_nodes", nodes.nodes.binding()),
            ("motes_boxes", nodes.boxes.binding()),
            ("motes_points", self.tree.points.binding()),
            ("motes_ids", self.ids.binding()),
            ("motes_id_layout", Binding::uniform(self.id_layout)),
        ]
    }
}

impl Compute {
    /// Answers a batch of probes on the GPU. The read is cancelled if `owner` is gone when it
    /// arrives.
    pub(crate) fn search<I: 'static>(
        &self,
        tree: &GpuSearchTree,
        probes: impl IntoIterator<Item = Probe>,
        map_id: IdMapper<I>,
        owner: Option<Weak<()>>,
    ) -> GpuRead<Answers<I>> {
        let has_radii = tree.tree.properties.has_radii();
        let mut probe_batch = ProbeBatch::new(self.journal(), probes, tree.tree.bound(), has_radii);
        probe_batch.payload =
            tree.payload.as_ref().map_or_else(default, |payload| payload.format.clone());
        // The scratch buffer must go back to its pool only after its read is queued.
        let answered = self.answer(tree, &probe_batch);
        let origins = answered.as_ref().map(|(_, bytes)| vec![Origin::Bytes(bytes.clone())]);
        let reader = probe_batch.reader(map_id, owner, Answers::of_gpu);
        self.read_with(origins.map_err(Clone::clone), move |readback| {
            let mut words = Vec::new();
            decode_into(readback.bytes[0], &mut words);
            reader(words)
        })
    }

    /// Queues the kernels. Returns the buffer of results and the bytes of it to read.
    fn answer(
        &self,
        tree: &GpuSearchTree,
        probe_batch: &ProbeBatch,
    ) -> Result<(Scratch<'_>, ByteRange), ComputeError> {
        let probes = &probe_batch.probes[..];
        let words = probe_batch.words();
        let most = self.capabilities().limits.max_storage_buffer_binding_size.min(u32::MAX.into());
        ComputeError::check_limit(
            || probe_batch.describe(),
            "max_storage_buffer_binding_size",
            4 * words,
            most,
        )?;
        let encoded = self.scratch(size_of_val(probes).div_ceil(4))?;
        let answers = self.scratch(words as usize)?;
        self.write(&encoded.cast(), 0, probes)?;
        self.clear(&answers.slice(..words as usize))?;

        let turns = probes.len().clamp(1, MOST_DIVERGENCE) as f64;
        let visit = Cost { latency: VISIT.latency * turns, ..VISIT };
        // Half of a submission is left for the other workgroups.
        let mut most_visits = self.watchdog().budget().repeats(visit * 2.0).max(SHORTEST_ROUND);
        if self.capabilities().is_software {
            most_visits = most_visits.min(SOFTWARE_ROUND);
        }
        // The binding needs a buffer even where there are no high words to read.
        let high_ids = tree.high_ids.as_ref().map_or(&tree.ids, |high| &high.words);
        let first_high = tree.high_ids.as_ref().map_or(u32::MAX, |high| high.first);
        let batch = QueryParams {
            probes: probes.len() as u32,
            records: probe_batch.records as u32,
            budget: 0,
            round: 0,
            first_high,
        };
        let launch = |kernel, threads: u32, batch: QueryParams| {
            self.launch(kernel, threads.div_ceil(GROUP_SIZE))
                .uniform("batch", batch)
                .with(tree)
                .bind("answers", &*answers)
        };
        let points = tree.tree.bound();
        let plan = QueryPlan::new(probe_batch, tree.tree.nodes.bound(points), points, most_visits);
        let search = |kernel, batch: QueryParams, visit: Cost| {
            launch(kernel, batch.probes, batch)
                .bind("probes", &encoded.cast::<EncodedProbe>())
                .costing(visit * f64::from(batch.budget))
        };
        if let Some(budget) = plan.nearest {
            search(FIND_NEAREST, QueryParams { budget, ..batch }, visit).run();
        }
        for (round, budget) in (0..).zip(plan.rounds) {
            search(ANSWER, QueryParams { round, budget, ..batch }, visit).run();
        }
        if !probe_batch.shapes.is_empty() {
            let shapes = self.scratch(probe_batch.shapes.len() * stride::<ProbeShape>() / 4)?;
            self.write(&shapes.cast(), 0, &probe_batch.shapes)?;
            let visit = visit * f64::from(GENERAL_COST);
            for (round, budget) in (0..).zip(plan.general_rounds) {
                search(ANSWER_GENERAL, QueryParams { round, budget, ..batch }, visit)
                    .bind("shapes", &shapes.cast::<ProbeShape>())
                    .run();
            }
        }
        if let Some(payload) = tree.payload.as_ref().filter(|payload| payload.format.width > 0) {
            let columns = self.scratch(payload.columns.len())?;
            self.write(&columns, 0, &payload.columns)?;
            self.launch(GATHER_PAYLOAD, batch.records.div_ceil(GROUP_SIZE))
                .uniform("batch", batch)
                .uniform("width", payload.format.width as u32)
                .bind("answers", &*answers)
                .bind("columns", &*columns)
                .bind("source", &payload.words)
                .run();
        }
        launch(RESOLVE_POINTS, batch.records, batch).bind("high_ids", high_ids).run();
        let bytes = answers.bytes("answers", 0..words as usize)?;
        Ok((answers, bytes))
    }
}
