//! Decides which commands of the list can run, and has them submitted.

mod bindings;
mod check;
mod plan;
pub(crate) mod resolve;
pub(crate) mod stopwatch;
mod submit;

use bevy::prelude::*;

use super::{
    command::{Command, WaitPolicy},
    context::Compute,
    dispatch::{ArgumentValue, Call, Program},
    image::describe,
    kernel::{KernelStatus, build::Build},
    memory::ByteRange,
    size::DispatchExtent,
    taint::BUILTIN,
    wait::Lookup,
    watchdog::cost::Cost,
};
use plan::{CommandKind, Planned, plan};
use resolve::{Resolver, SIZE_LAUNCH, fail};
use submit::{Operation, Submitter, staged};

impl Planned for Command {
    fn touches(&self) -> Vec<u64> {
        Command::touches(self)
    }

    fn kind(&self) -> CommandKind {
        match self {
            Self::Write { .. } | Self::Clear(_) => CommandKind::Upload,
            Self::Download(_) => CommandKind::Download,
            _ => CommandKind::Other,
        }
    }
}

pub(super) struct Executor {
    /// Commands that were handed over and have not run yet.
    pub backlog: Vec<Command>,
    /// The number of the latest batch. A batch is the commands that one run of the list submits.
    batch: u64,
    submitter: Submitter,
    resolver: Resolver,
}

impl Executor {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            backlog: Vec::new(),
            batch: 0,
            submitter: Submitter::new(device),
            resolver: Resolver::default(),
        }
    }

    /// Submits as much of the backlog as can run. With none, the GPU gets no work.
    pub fn run(&mut self, compute: &Compute, policy: WaitPolicy) {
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
            _ if awaits_confirmation(command) => false,
            Command::Call(call) => is_ready(compute, call, policy),
            Command::Download(download) => download.reserve(compute, self.batch, policy),
            _ => true,
        });
        self.backlog = waiting;
        if !now.is_empty() {
            let operations = self.resolve(compute, now);
            self.submitter.submit(compute, operations);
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

    /// Turns commands into operations to encode, and passes taints on from inputs to outputs. The
    /// first operation writes the uniforms of all dispatches.
    fn resolve(&mut self, compute: &Compute, commands: Vec<Command>) -> Vec<Operation> {
        let calls = commands.iter().filter_map(|command| {
            if let Command::Call(call) = command { Some(call) } else { None }
        });
        let mut batch = self.resolver.begin(compute, calls);
        let mut operations = Vec::new();
        for mut command in commands {
            if let Some(error) =
                command.find_in_buffers(|buffer| compute.allocator().fault_of(buffer))
            {
                match &command {
                    Command::Call(call) => fail(compute, call, error),
                    Command::Copy { target, .. } => target.allocation.taint.set_error(error),
                    _ => compute.report(error),
                }
                continue;
            }
            match &mut command {
                Command::Call(call) => {
                    match &mut batch {
                        Ok(batch) => {
                            // The call's own dispatch is the last. One that computes its size may
                            // come before it.
                            let mut dispatches = batch.resolve(call);
                            let own =
                                dispatches.pop().map(|ready| Operation::Dispatch(ready, call.cost));
                            let sizing = |ready| Operation::Dispatch(ready, Cost::PLAIN_GROUP);
                            operations.extend(dispatches.into_iter().map(sizing).chain(own));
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
                Command::Download(download) => download.check_taints(),
                _ => {}
            }
            operations.extend(staged(compute, command));
        }
        let uniforms = batch.ok().and_then(|batch| {
            let target = ByteRange {
                allocation: batch.uniforms,
                offset: 0,
                size: batch.uniform_bytes.len() as u64,
            };
            staged(compute, Command::Write { target, bytes: batch.uniform_bytes })
        });
        uniforms.into_iter().chain(operations).collect()
    }
}

fn awaits_confirmation(command: &Command) -> bool {
    command.find_in_buffers(|buffer| buffer.confirmation.is_pending().then_some(())).is_some()
}

/// Whether a call can run or is bound to fail.
fn is_ready(compute: &Compute, call: &Call, policy: WaitPolicy) -> bool {
    let is_built = |build: &Build| {
        if policy == WaitPolicy::Wait {
            _ = build.wait();
        }
        build.get().is_some()
    };
    let has_program = match &call.program {
        Program::Builtin(build, _) => is_built(build),
        Program::User(kernel, DispatchExtent::OnGpu { .. }, ..) => {
            is_built(&compute.build_of(SIZE_LAUNCH)) & kernel.poll_build(compute, policy)
        }
        Program::User(kernel, ..) => kernel.poll_build(compute, policy),
    };
    has_program && awaited_image(compute, call).is_none()
}

fn awaited_image<'a>(compute: &Compute, call: &'a Call) -> Option<&'a Handle<Image>> {
    call.arguments.iter().find_map(|argument| match &argument.value {
        ArgumentValue::Image(part) if matches!(compute.texture(&part.image), Lookup::Waiting) => {
            Some(&part.image)
        }
        _ => None,
    })
}
