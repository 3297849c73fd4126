//! Encodes and submits the command list.

mod bindings;
mod check;
mod plan;
pub(crate) mod resolve;

use bevy::prelude::*;
use wgpu::{BufferUsages, util::StagingBelt};

use super::{
    command::{Command, Patience},
    context::Compute,
    dispatch::{Call, Program, Value},
    error::{ComputeError, catch_device_error},
    image::describe,
    kernel::{KernelStatus, build::Build},
    memory::{ByteRange, Purpose},
    size::Extent,
    taint::BUILTIN,
    wait::Lookup,
};
use plan::{Kind, Planned, plan};
use resolve::{Groups, Ready, Resolver, SIZE_LAUNCH, fail};

/// Writes up to this size share recycled buffers. A larger one gets its own, freed after use.
const BELT_BYTES: u64 = 1 << 20;

impl Planned for Command {
    fn touches(&self) -> Vec<u64> {
        Command::touches(self)
    }

    fn kind(&self) -> Kind {
        match self {
            Self::Write { .. } | Self::Clear(_) => Kind::Upload,
            Self::Download(_) => Kind::Download,
            _ => Kind::Other,
        }
    }
}

/// A command, with a call replaced by its dispatches.
enum Step {
    Dispatch(Ready),
    Other(Command),
}

pub(super) struct Executor {
    /// Commands that were handed over and have not run yet.
    pub backlog: Vec<Command>,
    batch: u64,
    belt: StagingBelt,
    resolver: Resolver,
}

impl Executor {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            backlog: Vec::new(),
            batch: 0,
            belt: StagingBelt::new(device.clone(), BELT_BYTES),
            resolver: Resolver::default(),
        }
    }

    /// Submits as much of the backlog as can run. With none, the GPU gets no work.
    pub fn run(&mut self, compute: &Compute, patience: Patience) {
        if !self.backlog.is_empty() && compute.finds_loss() {
            for command in std::mem::take(&mut self.backlog) {
                if let Command::Download(download) = command {
                    download.abandon(compute);
                }
            }
            return;
        }
        self.batch += 1;
        let (now, waiting) = plan(std::mem::take(&mut self.backlog), |command| match command {
            Command::Call(call) => is_ready(compute, call, patience),
            Command::Download(download) => download.reserve(compute, self.batch, patience),
            _ => true,
        });
        self.backlog = waiting;
        if !now.is_empty() {
            let encoded = catch_device_error(compute.device(), || {
                let label = Some("bevy_motes");
                let mut encoder = compute
                    .device()
                    .create_command_encoder(&wgpu::CommandEncoderDescriptor { label });
                let steps = self.resolve(compute, now);
                self.encode(&mut encoder, steps);
                encoder.finish()
            });
            self.belt.finish();
            match encoded {
                Ok(commands) => _ = compute.queue().submit([commands]),
                Err(error) => {
                    compute.report(ComputeError::device("a frame's compute work".into(), &error))
                }
            }
            self.belt.recall();
        }
        self.resolver.bind_groups.release(compute.allocator().freed());
    }

    /// The name of the first asset that the backlog waits for.
    pub fn first_awaited(&self, compute: &Compute) -> Option<String> {
        self.backlog.iter().find_map(|command| match command {
            Command::Call(Call { program: Program::User(kernel, ..), .. })
                if kernel.status() == KernelStatus::Waiting =>
            {
                Some(format!("the file of kernel `{}`", kernel.name()))
            }
            Command::Call(call) => awaited_image(compute, call).map(describe),
            _ => None,
        })
    }

    /// Follows the taints through the commands, and starts with a write of all their uniforms.
    fn resolve(&mut self, compute: &Compute, commands: Vec<Command>) -> Vec<Step> {
        let calls = commands.iter().filter_map(|command| {
            if let Command::Call(call) = command { Some(call) } else { None }
        });
        let mut batch = self.resolver.begin(compute, calls);
        let mut steps = Vec::new();
        for mut command in commands {
            if command.is_stale(compute.allocator()) {
                match &command {
                    Command::Call(call) => fail(compute, call, ComputeError::DeviceLost),
                    Command::Copy { target, .. } => {
                        target.allocation.taint.spoil(ComputeError::DeviceLost)
                    }
                    _ => compute.report(ComputeError::DeviceLost),
                }
                continue;
            }
            match &mut command {
                Command::Call(call) => {
                    match &mut batch {
                        Ok(batch) => {
                            steps.extend(batch.resolve(call).into_iter().map(Step::Dispatch))
                        }
                        Err(error) => fail(compute, call, error.clone()),
                    }
                    continue;
                }
                Command::Reuse(allocation) => {
                    allocation.taint.set(None);
                    continue;
                }
                Command::Write { target, .. } | Command::Clear(target) if target.is_whole() => {
                    target.allocation.taint.set(None)
                }
                Command::Copy { source, target } => match source.allocation.taint.get() {
                    None if !target.is_whole() => {}
                    taint => {
                        target.allocation.taint.set(taint.map(|taint| taint.passed_on(BUILTIN)))
                    }
                },
                Command::Download(download) => download.inspect(),
                _ => {}
            }
            steps.extend(staged(compute, command));
        }
        let uniforms = batch.ok().and_then(|batch| {
            let target = ByteRange {
                allocation: batch.uniforms,
                offset: 0,
                size: batch.uniform_bytes.len() as u64,
            };
            staged(compute, Command::Write { target, bytes: batch.uniform_bytes })
        });
        uniforms.into_iter().chain(steps).collect()
    }

    fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, steps: Vec<Step>) {
        let mut pass = None;
        for step in steps {
            match step {
                Step::Dispatch(Ready { pipeline, group, offsets, groups }) => {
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
                Step::Other(command) => {
                    pass = None;
                    self.transfer(encoder, command);
                }
            }
        }
    }

    fn transfer(&mut self, encoder: &mut wgpu::CommandEncoder, command: Command) {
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
            Command::Download(download) => download.encode(encoder),
            Command::Timestamp { queries, index } => encoder.write_timestamp(&queries, index),
            Command::ResolveTimestamps { queries, count, target } => {
                encoder.resolve_query_set(&queries, 0..count, &target.buffer, 0)
            }
            Command::Call(_) | Command::Reuse(_) => {}
        }
    }
}

/// Turns a write that is too large for the belt into a copy. If there is no room, its target is tainted.
fn staged(compute: &Compute, command: Command) -> Option<Step> {
    match command {
        Command::Write { target, bytes } if target.size > BELT_BYTES => {
            let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
            let upload =
                compute.allocator().allocate("upload", target.size, usage, Purpose::Staging);
            let upload = upload.inspect_err(|error| target.allocation.taint.spoil(error.clone()));
            let upload = upload.map_err(|error| compute.report(error)).ok()?;
            upload.buffer.get_mapped_range_mut(..).copy_from_slice(&bytes);
            upload.buffer.unmap();
            Some(Step::Other(Command::Copy { source: ByteRange::whole(&upload), target }))
        }
        command => Some(Step::Other(command)),
    }
}

/// Whether a call can run or is bound to fail.
fn is_ready(compute: &Compute, call: &Call, patience: Patience) -> bool {
    let is_built = |build: &Build| patience == Patience::Wait || build.get().is_some();
    let has_program = match &call.program {
        Program::Builtin(build, _) => is_built(build),
        Program::User(kernel, Extent::OnGpu { .. }, ..) => {
            is_built(&compute.build_of(SIZE_LAUNCH)) & kernel.settle(compute, patience)
        }
        Program::User(kernel, ..) => kernel.settle(compute, patience),
    };
    has_program && awaited_image(compute, call).is_none()
}

fn awaited_image<'a>(compute: &Compute, call: &'a Call) -> Option<&'a Handle<Image>> {
    call.arguments.iter().find_map(|argument| match &argument.value {
        Value::Image(part) if matches!(compute.texture(&part.image), Lookup::Waiting) => {
            Some(&part.image)
        }
        _ => None,
    })
}
