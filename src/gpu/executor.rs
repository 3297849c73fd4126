//! Encodes and submits the command list.

use std::sync::Arc;

use wgpu::{BufferUsages, util::StagingBelt};

use super::{
    bindings::{BindGroups, in_slot_order},
    command::Command,
    context::Compute,
    dispatch::{Call, Value},
    error::ComputeError,
    memory::{Allocation, Purpose},
    plan::{Kind, Planned, plan},
};

/// Writes up to this size share recycled buffers. A larger one gets its own, freed after use.
const BELT_BYTES: u64 = 1 << 20;

impl Planned for Command {
    fn touches(&self) -> Vec<u64> {
        Command::touches(self)
    }

    fn kind(&self) -> Kind {
        match self {
            Self::Write { .. } => Kind::Upload,
            Self::Download(_) => Kind::Download,
            _ => Kind::Other,
        }
    }
}

/// Whether to wait for kernels that are still compiling.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    Skip,
    Wait,
}

pub(super) struct Executor {
    /// Commands that were handed over and have not run yet.
    pub backlog: Vec<Command>,
    batch: u64,
    belt: StagingBelt,
    /// Holds the uniforms of every call in a batch, each at its own offset.
    uniforms: Option<Arc<Allocation>>,
    bind_groups: BindGroups,
}

impl Executor {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            backlog: Vec::new(),
            batch: 0,
            belt: StagingBelt::new(device.clone(), BELT_BYTES),
            uniforms: None,
            bind_groups: BindGroups::default(),
        }
    }

    /// Submits as much of the backlog as can run. With none, the GPU gets no work.
    pub fn run(&mut self, compute: &Compute, patience: Patience) {
        self.batch += 1;
        let (now, waiting) = plan(std::mem::take(&mut self.backlog), |command| match command {
            Command::Call(call) if patience == Patience::Wait => {
                call.kernel.wait();
                true
            }
            Command::Call(call) => call.kernel.get().is_some(),
            Command::Download(download) => download.reserve(self.batch),
            _ => true,
        });
        self.backlog = waiting;
        if !now.is_empty() {
            let label = Some("bevy_motes");
            let mut encoder =
                compute.device().create_command_encoder(&wgpu::CommandEncoderDescriptor { label });
            self.encode(compute, &mut encoder, now);
            self.belt.finish();
            compute.queue().submit([encoder.finish()]);
            self.belt.recall();
        }
        self.bind_groups.release(compute.allocator().freed());
    }

    fn encode(
        &mut self,
        compute: &Compute,
        encoder: &mut wgpu::CommandEncoder,
        commands: Vec<Command>,
    ) {
        let report =
            |result: Result<(), ComputeError>| result.unwrap_or_else(|error| compute.report(error));
        let offsets = self.upload_uniforms(compute, encoder, &commands);
        let mut pass = None;
        for (index, command) in commands.into_iter().enumerate() {
            if !matches!(command, Command::Call(_)) {
                pass = None;
            }
            match command {
                Command::Call(call) => {
                    let pass = pass.get_or_insert_with(|| {
                        encoder
                            .begin_compute_pass(&wgpu::ComputePassDescriptor::default())
                            .forget_lifetime()
                    });
                    report(match &offsets {
                        Ok(offsets) => self.call(compute, pass, &call, &offsets[index]),
                        Err(error) => Err(error.clone()),
                    });
                }
                Command::Write { target, bytes } => {
                    report(self.write(
                        compute,
                        encoder,
                        &target.allocation.buffer,
                        target.offset,
                        &bytes,
                    ));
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
                    encoder.resolve_query_set(&queries, 0..count, &target.buffer, 0);
                }
            }
        }
    }

    /// Uploads every uniform at once. Returns the offset of each argument of each command.
    fn upload_uniforms(
        &mut self,
        compute: &Compute,
        encoder: &mut wgpu::CommandEncoder,
        commands: &[Command],
    ) -> Result<Vec<Vec<u32>>, ComputeError> {
        let alignment = compute.capabilities().limits.min_uniform_buffer_offset_alignment as usize;
        let mut bytes = Vec::new();
        let mut place = |value: &Value| {
            let offset = bytes.len() as u32;
            if let Value::Uniform(uniform) = value {
                bytes.extend_from_slice(uniform);
                bytes.resize(bytes.len().next_multiple_of(alignment), 0);
            }
            offset
        };
        let offsets = (commands.iter())
            .map(|command| match command {
                Command::Call(call) => {
                    call.arguments.iter().map(|argument| place(&argument.value)).collect()
                }
                _ => Vec::new(),
            })
            .collect();

        let needed = bytes.len() as u64;
        let uniforms = match &self.uniforms {
            Some(uniforms) if uniforms.buffer.size() >= needed => uniforms.clone(),
            _ => {
                let size = needed.next_power_of_two().max(1 << 16);
                let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
                let made =
                    compute.allocator().allocate("uniforms", size, usage, Purpose::Staging)?;
                self.uniforms.insert(made).clone()
            }
        };
        self.write(compute, encoder, &uniforms.buffer, 0, &bytes)?;
        Ok(offsets)
    }

    fn write(
        &mut self,
        compute: &Compute,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::Buffer,
        offset: u64,
        bytes: &[u8],
    ) -> Result<(), ComputeError> {
        let Some(size) = wgpu::BufferSize::new(bytes.len() as u64) else {
            return Ok(());
        };
        if size.get() <= BELT_BYTES {
            self.belt.write_buffer(encoder, target, offset, size).copy_from_slice(bytes);
            return Ok(());
        }
        let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
        let upload = compute.allocator().allocate("upload", size.get(), usage, Purpose::Staging)?;
        upload.buffer.get_mapped_range_mut(..).copy_from_slice(bytes);
        upload.buffer.unmap();
        encoder.copy_buffer_to_buffer(&upload.buffer, 0, target, offset, size.get());
        Ok(())
    }

    fn call(
        &mut self,
        compute: &Compute,
        pass: &mut wgpu::ComputePass,
        call: &Call,
        offsets: &[u32],
    ) -> Result<(), ComputeError> {
        let pipeline = call.kernel.wait().as_ref().map_err(Clone::clone)?;
        let arguments = in_slot_order(pipeline, call)?;
        let uniforms = self.uniforms.as_ref().expect("uniforms are uploaded first");
        let groups = self.bind_groups.get(compute.device(), pipeline, &arguments, uniforms)?;
        pass.set_pipeline(&pipeline.raw);
        for (index, group) in (0..).zip(groups) {
            let offsets: Vec<_> = (pipeline.interface.slots.iter().zip(&arguments))
                .filter(|(slot, argument)| {
                    slot.group == index && matches!(argument.value, Value::Uniform(_))
                })
                .filter_map(|(slot, _)| {
                    call.arguments.iter().position(|argument| argument.name == slot.name)
                })
                .map(|position| offsets[position])
                .collect();
            pass.set_bind_group(index, group, &offsets);
        }
        let [x, y, z] = call.groups;
        pass.dispatch_workgroups(x, y, z);
        Ok(())
    }
}
