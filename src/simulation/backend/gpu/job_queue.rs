//! Gathers the like jobs of a slab's swarms into one dispatch each.

use std::sync::Arc;

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    job::{SharedBindings, Stage, bind_parts},
    slab::Slab,
};
use crate::gpu::{
    buffer::GpuBuffer, dispatch::Argument, error::ComputeError, kernel::build::Build, timer::Label,
    watchdog::cost::Cost,
};

/// A job of a swarm in a slab.
pub(super) struct SlabJob {
    pub swarm: Entity,
    /// The index of the swarm's counters.
    pub seat: u32,
    pub build: Arc<Build>,
    pub groups: u32,
    pub cost: Cost,
    /// What takes the place of its uniforms. With none, it has those of the job before.
    pub records: Vec<UVec4>,
}

/// When a job runs. A swarm begins a new round whenever it goes back to an earlier stage, or repeats one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    round: u32,
    stage: Stage,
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
    /// The entry at which those of the latest job start.
    latest_records: usize,
    batches: Vec<Batch>,
    by_seat: Vec<Option<Queued>>,
    /// Where the records go on the GPU.
    buffer: Option<GpuBuffer<UVec4>>,
}

impl JobQueue {
    pub fn has_any_of(&self, seat: u32) -> bool {
        self.by_seat.get(seat as usize).is_some_and(Option::is_some)
    }

    /// Adds a job to the batch of those like it. `arguments` is called if it is the first of them.
    pub fn push(
        &mut self,
        job: SlabJob,
        stage: Stage,
        bindings: SharedBindings,
        arguments: impl FnOnce(Arc<Build>) -> Vec<Argument>,
    ) {
        let SlabJob { swarm, seat, build, groups, cost, records } = job;
        let turn = self.next_turn(seat, swarm, stage, groups);
        if !records.is_empty() {
            self.latest_records = self.records.len();
            self.records.extend_from_slice(&records);
        }
        let is_alike = |batch: &Batch| {
            batch.turn == turn && Arc::ptr_eq(&batch.build, &build) && batch.bindings == bindings
        };
        let index = self.batches.iter().position(is_alike).unwrap_or_else(|| {
            let arguments = arguments(build.clone());
            self.batches.push(Batch {
                turn,
                build,
                bindings,
                arguments,
                jobs: Vec::new(),
                groups: 0,
                cost,
            });
            self.batches.len() - 1
        });
        let batch = &mut self.batches[index];
        batch.jobs.push(UVec4::new(batch.groups, self.latest_records as u32, 0, 0));
        batch.groups += groups;
        batch.cost = Cost::new(
            batch.cost.throughput.max(cost.throughput),
            batch.cost.latency.max(cost.latency),
        );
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
        queue.latest_records = 0;
        queue.batches.clear();
        queue.by_seat.clear();
        uploaded.and(dispatched).unwrap_or_else(|error| compute.report(error));
    }

    /// Dispatches one job ahead of those that wait.
    pub(super) fn dispatch_one(
        &self,
        job: SlabJob,
        arguments: Vec<Argument>,
    ) -> Result<(), ComputeError> {
        let SlabJob { build, groups, cost, mut records, .. } = job;
        self.upload_tables()?;
        let turn = Turn { round: 0, stage: Stage::Read };
        let batch = Batch {
            turn,
            build,
            bindings: default(),
            arguments,
            jobs: vec![UVec4::ZERO],
            groups,
            cost,
        };
        self.dispatch(&mut [batch], &mut records, &mut self.state().jobs.buffer)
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
        let jobs = compute.at_least(buffer, "jobs", records.len())?;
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
