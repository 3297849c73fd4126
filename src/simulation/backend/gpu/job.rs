//! One run of a kernel on one swarm. It is a dispatch of its own, unless the swarm is in a slab: there the like jobs
//! of all swarms become one dispatch. `job.wgsl` describes how a workgroup finds its job.

use std::sync::Arc;

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    GpuParticles,
    slab::{Part, Seat, Slab},
};
use crate::{
    forces::images::IMAGE_SLOTS,
    gpu::{
        buffer::GpuBuffer,
        dispatch::{Argument, Dispatch},
        error::ComputeError,
        kernel::build::Build,
        layout::GpuType,
        record::Record,
        timer::Label,
        watchdog::cost::Cost,
    },
};

/// The kinds of job, in the order in which a swarm usually has them. Jobs of one stage wait for each other, so that
/// swarms that skip some stages still share dispatches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Clear,
    ClearTallies,
    Tally,
    Admit,
    Evict,
    CountEvicted,
    ScanEvicted,
    MoveInPlace,
    Advance,
    Count,
    Scan,
    CountEvents,
    ListEvents,
    /// Work that only reads the particles, and is not part of a step.
    Read,
}

/// When a job runs. A swarm begins a new round whenever it goes back to an earlier stage, or repeats one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    round: u32,
    stage: Stage,
}

/// Tells apart the resources that jobs of one kernel bind, beyond their slab's buffers.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct SharedBindings {
    /// The id of a buffer, such as that of the parent swarm's events.
    pub buffer: Option<u64>,
    pub has_feedback: bool,
    pub images: [Option<AssetId<Image>>; IMAGE_SLOTS],
}

/// The jobs of one dispatch.
struct Batch {
    turn: Turn,
    build: Arc<Build>,
    bindings: SharedBindings,
    arguments: Vec<Argument>,
    /// The first workgroup and the first record of each job.
    jobs: Vec<UVec4>,
    groups: u32,
    /// That of the most expensive workgroup.
    cost: Cost,
}

/// The uniform of `job.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct JobList {
    first: u32,
    count: u32,
}

/// What one swarm has in a [`JobQueue`].
#[derive(Clone, Copy)]
struct Queued {
    swarm: Entity,
    last_turn: Turn,
    groups: u32,
}

/// The jobs of a slab that have yet to be dispatched.
#[derive(Default)]
pub(super) struct JobQueue {
    records: Vec<UVec4>,
    batches: Vec<Batch>,
    by_seat: Vec<Option<Queued>>,
    /// Where the records go on the GPU.
    buffer: Option<GpuBuffer<UVec4>>,
}

impl JobQueue {
    pub fn has_any_of(&self, seat: u32) -> bool {
        self.by_seat.get(seat as usize).is_some_and(Option::is_some)
    }

    fn next_turn(&mut self, seat: u32, swarm: Entity, stage: Stage, groups: u32) -> Turn {
        self.by_seat.resize(self.by_seat.len().max(seat as usize + 1), None);
        let queued = &mut self.by_seat[seat as usize];
        let round =
            queued.map_or(0, |own| own.last_turn.round + u32::from(stage <= own.last_turn.stage));
        let last_turn = Turn { round, stage };
        *queued =
            Some(Queued { swarm, last_turn, groups: groups + queued.map_or(0, |own| own.groups) });
        last_turn
    }

    /// Each swarm's share of the workgroups, which stands in for its share of the time.
    fn shares(&self) -> Vec<(Entity, f32)> {
        let total: u32 = self.by_seat.iter().flatten().map(|own| own.groups).sum();
        self.by_seat
            .iter()
            .flatten()
            .map(|own| (own.swarm, own.groups as f32 / total as f32))
            .collect()
    }
}

impl Slab {
    pub(super) fn dispatch_jobs(&self) {
        let compute = &self.compute;
        let uploaded = self.upload_tables();
        let queue = &mut self.state().jobs;
        let is_step = queue.batches.iter().any(|batch| batch.turn.stage < Stage::Read);
        let shares = (is_step && compute.times_stages()).then(|| queue.shares());
        queue.batches.sort_by_key(|batch| batch.turn);
        let mut dispatch =
            || self.dispatch(&mut queue.batches, &mut queue.records, &mut queue.buffer);
        let dispatched = match shares {
            Some(shares) => compute.span(Label::Stage("step", shares.clone()), || {
                compute.span(Label::Stage("update", shares), dispatch)
            }),
            None => dispatch(),
        };
        queue.records.clear();
        queue.batches.clear();
        queue.by_seat.clear();
        uploaded.and(dispatched).unwrap_or_else(|error| compute.report(error));
    }

    fn dispatch(
        &self,
        batches: &mut [Batch],
        records: &mut Vec<UVec4>,
        buffer: &mut Option<GpuBuffer<UVec4>>,
    ) -> Result<(), ComputeError> {
        if batches.is_empty() {
            return Ok(());
        }
        let compute = &self.compute;
        let mut first = records.len() as u32;
        records.extend(batches.iter().flat_map(|batch| &batch.jobs));
        let jobs = buffer.take().filter(|buffer| buffer.len() >= records.len());
        let make = || compute.labelled("jobs", records.len().next_power_of_two().max(1024));
        let jobs = &*buffer.insert(jobs.map_or_else(make, Ok)?);
        compute.write(jobs, 0, records)?;
        for batch in batches {
            let count = batch.jobs.len() as u32;
            let dispatch = compute
                .launch_build(batch.build.clone(), batch.groups)
                .with_arguments(std::mem::take(&mut batch.arguments))
                .uniform("job_list", JobList { first, count })
                .bind("jobs", jobs)
                .costing(batch.cost);
            bind_parts(dispatch, |part| self.buffer(part)).run();
            first += count;
        }
        Ok(())
    }
}

/// Binds each buffer of a swarm or a slab under the names that kernels know it by.
fn bind_parts<'a, 'b>(
    dispatch: Dispatch<'a>,
    buffer: impl Fn(Part) -> &'b GpuBuffer<u32>,
) -> Dispatch<'a> {
    let names = [
        ("counters", Part::Counters),
        ("particles", Part::Particles),
        ("attributes", Part::Attributes),
        ("tables", Part::Tables),
        ("table_words", Part::Tables),
        ("tallies", Part::Tallies),
    ];
    names
        .into_iter()
        .fold(dispatch, |dispatch, (name, part)| dispatch.bind_if_used(name, &buffer(part).raw()))
}

/// Which side of the ping-pong pair a job's `particles` are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    /// The job works in place.
    Front,
    /// It reads the front, as `source`.
    Back,
}

/// A job that is being put together.
#[must_use = "nothing runs until `run` is called"]
pub(crate) struct Job<'a> {
    swarm: Entity,
    groups: u32,
    cost: Cost,
    form: JobForm<'a>,
}

enum JobForm<'a> {
    Alone(Dispatch<'a>),
    InSlab { seat: &'a Seat, build: Arc<Build>, records: Vec<UVec4> },
}

impl GpuParticles {
    /// A job that works on the front side in place.
    pub fn job(&self, build: Arc<Build>, groups: u32) -> Job<'_> {
        self.job_on(Side::Front, build, groups)
    }

    pub(super) fn job_on(&self, side: Side, build: Arc<Build>, groups: u32) -> Job<'_> {
        /// Room for the records of any job.
        const ENTRIES: usize = 32;
        let storage = self.storage();
        let form = match storage.seat() {
            Some(seat) => {
                let mut records = Vec::with_capacity(ENTRIES);
                storage.place(side).append_to(&mut records);
                storage.channels(side).append_to(&mut records);
                JobForm::InSlab { seat, build, records }
            }
            None => JobForm::Alone(self.dispatch_alone(side, build, groups)),
        };
        Job { swarm: self.swarm, groups, cost: Cost::NONE, form }
    }

    /// A dispatch on a swarm that has buffers of its own, with those bound.
    pub(super) fn dispatch_alone(
        &self,
        side: Side,
        build: Arc<Build>,
        groups: u32,
    ) -> Dispatch<'_> {
        let storage = self.storage();
        let mut dispatch = self
            .compute
            .launch_build(build, groups)
            .uniform_if_used("channels", storage.channels(side));
        if self.layout.has_packed_bindings {
            dispatch = dispatch.uniform_if_used("packed_offsets", self.packed.offsets);
        }
        if side == Side::Back {
            dispatch = dispatch.bind("source", &storage.particles(Side::Front).buffer.raw());
        }
        bind_parts(dispatch, |part| &storage.region(part, side).buffer)
    }
}

impl<'a> Job<'a> {
    /// Passes a value that is particular to this swarm. In a slab, the kernel must load these in the same order.
    pub fn record<R: Record + GpuType>(mut self, name: &'static str, value: R) -> Self {
        match self.form {
            JobForm::Alone(dispatch) => {
                self.form = JobForm::Alone(dispatch.uniform_if_used(name, value))
            }
            JobForm::InSlab { ref mut records, .. } => _ = value.append_to(records),
        }
        self
    }

    /// Adds to the longest that one workgroup can take.
    pub fn costing(self, more: Cost) -> Self {
        Self { cost: self.cost + more, ..self }
    }

    pub fn run(self, stage: Stage) {
        self.run_with(stage, default(), |dispatch| dispatch);
    }

    /// Runs it with more arguments, which `bind` adds. Jobs with equal `bindings` get those of the first among them.
    /// In a slab it waits for [`Compute::dispatch_jobs`](crate::Compute).
    pub fn run_with(
        self,
        stage: Stage,
        bindings: SharedBindings,
        bind: impl FnOnce(Dispatch<'a>) -> Dispatch<'a>,
    ) {
        let Self { swarm, groups, cost, form } = self;
        let (seat, build, records) = match form {
            JobForm::Alone(dispatch) => return bind(dispatch).costing(cost).run(),
            JobForm::InSlab { .. } if groups == 0 => return,
            JobForm::InSlab { seat, build, records } => (seat, build, records),
        };
        let queue = &mut seat.slab.state().jobs;
        let turn = queue.next_turn(seat.index, swarm, stage, groups);
        let is_alike = |batch: &Batch| {
            batch.turn == turn && Arc::ptr_eq(&batch.build, &build) && batch.bindings == bindings
        };
        let index = queue.batches.iter().position(is_alike).unwrap_or_else(|| {
            let arguments = bind(seat.slab.compute.launch_build(build.clone(), 0)).into_arguments();
            queue.batches.push(Batch {
                turn,
                build,
                bindings,
                arguments,
                jobs: Vec::new(),
                groups: 0,
                cost,
            });
            queue.batches.len() - 1
        });
        let batch = &mut queue.batches[index];
        batch.jobs.push(UVec4::new(batch.groups, queue.records.len() as u32, 0, 0));
        batch.groups += groups;
        batch.cost = Cost::new(
            batch.cost.throughput.max(cost.throughput),
            batch.cost.latency.max(cost.latency),
        );
        queue.records.extend(records);
    }

    /// Dispatches it at once and alone, after the swarm's earlier jobs. Its arguments need not outlive the call.
    pub fn run_now(
        self,
        bind: impl FnOnce(Dispatch<'a>) -> Dispatch<'a>,
    ) -> Result<(), ComputeError> {
        let Self { groups, cost, .. } = self;
        match self.form {
            JobForm::Alone(dispatch) => {
                bind(dispatch).costing(cost).run();
                Ok(())
            }
            JobForm::InSlab { seat, build, mut records } => {
                let slab = &seat.slab;
                seat.catch_up();
                slab.upload_tables()?;
                let batch = Batch {
                    turn: Turn { round: 0, stage: Stage::Read },
                    arguments: bind(slab.compute.launch_build(build.clone(), 0)).into_arguments(),
                    build,
                    bindings: default(),
                    jobs: vec![UVec4::ZERO],
                    groups,
                    cost,
                };
                slab.dispatch(&mut [batch], &mut records, &mut slab.state().jobs.buffer)
            }
        }
    }
}
