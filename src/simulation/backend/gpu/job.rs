//! One run of a kernel on one swarm. It is a dispatch of its own, unless the swarm is in a slab: there the like jobs
//! of all swarms become one dispatch. `job.wgsl` describes how a workgroup finds its job.

use std::sync::Arc;

use bevy::prelude::*;

use super::{GpuParticles, job_queue::SlabJob, part::Part, slab::Seat};
use crate::{
    forces::images::IMAGE_SLOTS,
    gpu::{
        buffer::GpuBuffer, dispatch::Dispatch, error::ComputeError, kernel::build::Build,
        layout::GpuType, record::Record, watchdog::cost::Cost,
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
    BeginWays,
    MoveInPlace,
    Advance,
    Count,
    Scan,
    CountEvents,
    ListEvents,
    Foresee,
    /// Work that only reads the particles, and is not part of a step.
    Read,
}

/// Tells apart the resources that jobs of one kernel bind, beyond their slab's buffers.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct SharedBindings {
    /// The id of a buffer, such as that of the parent swarm's events.
    pub buffer: Option<u64>,
    /// The id of the buffer that its feedback goes to.
    pub feedback: Option<u64>,
    pub images: [Option<AssetId<Image>>; IMAGE_SLOTS],
}

/// Binds each buffer of a swarm or a slab under the names that kernels know it by.
pub(super) fn bind_parts<'a, 'b>(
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

    /// A job that has the records of the one that was run just before it, of whose side it makes no use.
    pub(super) fn next_job(&self, build: Arc<Build>, groups: u32) -> Job<'_> {
        let Some(seat) = self.storage().seat() else {
            return self.job(build, groups);
        };
        let form = JobForm::InSlab { seat, build, records: Vec::new() };
        Job { swarm: self.swarm, groups, cost: Cost::NONE, form }
    }

    pub(super) fn job_on(&self, side: Side, build: Arc<Build>, groups: u32) -> Job<'_> {
        /// Room for the records of any job.
        const ENTRIES: usize = 36;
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
            JobForm::InSlab { ref records, .. } if records.is_empty() => {}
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
        let arguments = |build| bind(seat.slab.compute.launch_build(build, 0)).into_arguments();
        let job = SlabJob { swarm, seat: seat.index, build, groups, cost, records };
        seat.slab.state().jobs.push(job, stage, bindings, arguments);
    }

    /// Dispatches it at once and alone, after the swarm's earlier jobs. Its arguments need not outlive the call.
    pub fn run_now(
        self,
        bind: impl FnOnce(Dispatch<'a>) -> Dispatch<'a>,
    ) -> Result<(), ComputeError> {
        let Self { swarm, groups, cost, .. } = self;
        match self.form {
            JobForm::Alone(dispatch) => {
                bind(dispatch).costing(cost).run();
                Ok(())
            }
            JobForm::InSlab { seat, build, records } => {
                let arguments =
                    bind(seat.slab.compute.launch_build(build.clone(), 0)).into_arguments();
                seat.catch_up();
                seat.slab.dispatch_one(
                    SlabJob { swarm, seat: seat.index, build, groups, cost, records },
                    arguments,
                )
            }
        }
    }
}
