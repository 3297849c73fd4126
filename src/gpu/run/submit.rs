//! Encodes the operations of one batch, in as few submissions as are safe.

use std::iter::Peekable;

use wgpu::{BufferUsages, util::StagingBelt};

use super::{
    resolve::{Groups, PreparedDispatch},
    stopwatch::Stopwatch,
};
use crate::gpu::{
    command::{Command, Mapping},
    context::Compute,
    error::ComputeError,
    memory::{ByteRange, Purpose},
    watchdog::{Budget, cost::Cost},
};

/// Writes up to this size share recycled buffers. A larger one gets its own, freed after use.
const BELT_BYTES: u64 = 1 << 20;

const ENCODER: wgpu::CommandEncoderDescriptor =
    wgpu::CommandEncoderDescriptor { label: Some("bevy_motes") };

/// A command, with a call replaced by its dispatches.
pub(super) enum Operation {
    Dispatch(PreparedDispatch, Cost),
    /// A write that the queue stages by itself, ahead of the submission that it comes with.
    QueueWrite(ByteRange, Vec<u8>),
    Other(Command),
}

impl Operation {
    fn cost(&self) -> Cost {
        match self {
            Self::Dispatch(_, cost) => *cost,
            Self::QueueWrite(target, _) => Cost::BYTE_OVER_BUS * target.size as f64,
            Self::Other(command) => command.cost(),
        }
    }

    /// Whether it must have a submission to itself: a browser drops all of one if any of it is invalid.
    fn goes_alone(&self) -> bool {
        match self {
            Self::Dispatch(ready, _) => ready.may_be_invalid,
            Self::QueueWrite(..) => true,
            Self::Other(Command::Download(download)) => !download.is_confirmed(),
            Self::Other(_) => false,
        }
    }
}

/// Turns a command into an operation. A write that is too large for the staging belt gets its own
/// upload buffer. If there is no room for that, its target is tainted.
pub(super) fn staged(compute: &Compute, command: Command) -> Option<Operation> {
    match command {
        // A browser throws an exception if it has no room for a mapped buffer.
        Command::Write { target, bytes }
            if target.size > BELT_BYTES && cfg!(target_family = "wasm") =>
        {
            Some(Operation::QueueWrite(target, bytes))
        }
        Command::Write { target, bytes } if target.size > BELT_BYTES => {
            let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
            let upload =
                compute.allocator().allocate("upload", target.size, usage, Purpose::Staging);
            let upload =
                upload.inspect_err(|error| target.allocation.taint.set_error(error.clone()));
            let upload = upload.map_err(|error| compute.report(error)).ok()?;
            upload.buffer.get_mapped_range_mut(..).copy_from_slice(&bytes);
            upload.buffer.unmap();
            Some(Operation::Other(Command::Copy { source: ByteRange::whole(&upload), target }))
        }
        command => Some(Operation::Other(command)),
    }
}

/// Takes the operations of the next submission: the first, and as many more as fit the budget with
/// it. Also returns the share of the budget that they take.
fn next_submission(
    operations: &mut Peekable<impl Iterator<Item = Operation>>,
    budget: Budget,
) -> Option<(Vec<Operation>, f64)> {
    let first = operations.next()?;
    let mut share = budget.share(first.cost());
    let goes_alone = first.goes_alone();
    let mut taken = vec![first];
    while let Some(operation) = operations.next_if(|operation| {
        !goes_alone && !operation.goes_alone() && share + budget.share(operation.cost()) <= 1.0
    }) {
        share += budget.share(operation.cost());
        taken.push(operation);
    }
    Some((taken, share))
}

impl Compute {
    /// Submits work that is not in the command list, because it belongs between two of Bevy's passes.
    pub(crate) fn submit_at_once(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device().create_command_encoder(&ENCODER);
        self.module_state::<Stopwatch>().time(self, &mut encoder, encode);
        self.queue().submit([encoder.finish()]);
    }
}

pub(super) struct Submitter {
    belt: StagingBelt,
}

impl Submitter {
    pub fn new(device: &wgpu::Device) -> Self {
        Self { belt: StagingBelt::new(device.clone(), BELT_BYTES) }
    }

    pub fn submit(&mut self, compute: &Compute, operations: Vec<Operation>) {
        let budget = compute.watchdog().budget();
        let stopwatch = compute.module_state::<Stopwatch>();
        let refused =
            |error: &wgpu::Error| ComputeError::device("a frame's compute work".into(), error);
        let mut operations = operations.into_iter().peekable();
        let mut mappings = Vec::new();
        let mut load = 0.0;
        let mut has_failed = false;
        while let Some((submission, share)) = next_submission(&mut operations, budget) {
            load += share;
            let encoded = compute.catch(refused, || {
                let mut encoder = compute.device().create_command_encoder(&ENCODER);
                stopwatch.time(compute, &mut encoder, |encoder| {
                    self.encode(compute, encoder, submission, &mut mappings)
                });
                // Reads share staging buffers, which can be mapped only after the last copy into them.
                // After a failure the mappings are dropped, which fails the reads.
                if operations.peek().is_none() && !has_failed {
                    mappings.drain(..).for_each(|map| map(&mut encoder));
                }
                encoder.finish()
            });
            self.belt.finish();
            let submit =
                |(commands, _)| compute.catch(refused, || compute.queue().submit([commands]));
            if let Err(error) = encoded.and_then(submit) {
                compute.report(error);
                has_failed = true;
            }
            self.belt.recall();
        }
        compute.watchdog().note_load(load);
    }

    fn encode(
        &mut self,
        compute: &Compute,
        encoder: &mut wgpu::CommandEncoder,
        operations: Vec<Operation>,
        mappings: &mut Vec<Mapping>,
    ) {
        let mut pass = None;
        for operation in operations {
            match operation {
                Operation::Dispatch(
                    PreparedDispatch { pipeline, group, offsets, groups, .. },
                    _,
                ) => {
                    let pass = pass.get_or_insert_with(|| {
                        encoder
                            .begin_compute_pass(&wgpu::ComputePassDescriptor::default())
                            .forget_lifetime()
                    });
                    pass.set_pipeline(&pipeline.raw);
                    pass.set_bind_group(0, &group, &offsets);
                    match groups {
                        Groups::Direct([x, y, z]) => pass.dispatch_workgroups(x, y, z),
                        Groups::Indirect(arguments) => {
                            pass.dispatch_workgroups_indirect(&arguments.buffer, 0)
                        }
                    }
                }
                Operation::QueueWrite(target, bytes) => wgpu::Queue::write_buffer(
                    compute.queue(),
                    &target.allocation.buffer,
                    target.offset,
                    &bytes,
                ),
                Operation::Other(command) => {
                    pass = None;
                    self.transfer(encoder, command, mappings);
                }
            }
        }
    }

    fn transfer(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        command: Command,
        mappings: &mut Vec<Mapping>,
    ) {
        match command {
            Command::Write { target, bytes } => {
                if let Some(size) = wgpu::BufferSize::new(target.size) {
                    self.belt
                        .write_buffer(encoder, &target.allocation.buffer, target.offset, size)
                        .copy_from_slice(&bytes);
                }
            }
            Command::Clear(target) => {
                encoder.clear_buffer(&target.allocation.buffer, target.offset, Some(target.size))
            }
            Command::Copy { source, target } => encoder.copy_buffer_to_buffer(
                &source.allocation.buffer,
                source.offset,
                &target.allocation.buffer,
                target.offset,
                source.size,
            ),
            Command::Download(download) => mappings.extend(download.encode(encoder)),
            Command::Timestamp { queries, index } => encoder.write_timestamp(&queries, index),
            Command::ResolveTimestamps { queries, count, target } => {
                encoder.resolve_query_set(&queries, 0..count, &target.buffer, 0)
            }
            Command::Call(_) | Command::Reuse(_) => {}
        }
    }
}
