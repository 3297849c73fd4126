//! Turns calls into dispatches that are ready to encode, and tracks what the failed ones taint.

use std::{ops::Range, sync::Arc};

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    bindings::{BindGroups, BoundResource},
    check::{check_names, unbound},
};
use crate::gpu::{
    context::{Compute, Stamp},
    dispatch::{Argument, ArgumentValue, Bindable, Binding, BufferContents, Call, Program},
    error::ComputeError,
    kernel::{
        Kernel, LAUNCH,
        build::{Builtin, Pipeline},
        compose::{EmbeddedShader, embedded_shader},
        log::Log,
        overrun::{self, Overruns},
    },
    layout::{RustLayout, stride},
    memory::{Allocation, Purpose},
    size::{DispatchExtent, LaunchParams, SizeUnit},
    taint::{BUILTIN, Taint},
};

static SIZING: EmbeddedShader = embedded_shader!("sizing.wgsl", LAUNCH);
pub(crate) static SIZE_LAUNCH: Builtin = Builtin::new(&SIZING, "size_launch");

/// The uniform of `sizing.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct SizingParams {
    launch: LaunchParams,
    most: u32,
    counts_groups: u32,
    groups_in_a_row: u32,
}

pub(super) enum Groups {
    Direct([u32; 3]),
    Indirect(Arc<Allocation>),
}

/// A dispatch with all that is needed to encode it.
pub(super) struct PreparedDispatch {
    pub pipeline: Arc<Pipeline>,
    pub group: wgpu::BindGroup,
    /// The dynamic offsets of its uniforms.
    pub offsets: Vec<u32>,
    pub groups: Groups,
    /// Whether it has a user's arguments that a browser has not confirmed yet, and may refuse.
    pub may_be_invalid: bool,
}

/// The caches and buffers that last from batch to batch.
#[derive(Default)]
pub(super) struct Resolver {
    pub bind_groups: BindGroups,
    /// Holds the uniforms of every call in a batch, each at its own offset.
    uniforms: Option<Arc<Allocation>>,
    /// The indirect arguments and launch parameters of a kernel whose size is on the GPU.
    sized: Option<Arc<Allocation>>,
    /// The serial number of the latest user's dispatch, by which log entries are sorted.
    calls: u32,
}

/// Resolves the calls of one batch, in order.
pub(super) struct BatchResolver<'a> {
    compute: &'a Compute,
    resolver: &'a mut Resolver,
    pub uniforms: Arc<Allocation>,
    /// The contents of `uniforms`. They start with a zero, which is the first workgroup of every
    /// dispatch but a later slice.
    pub uniform_bytes: Vec<u8>,
}

impl Resolver {
    pub fn begin<'a, 'b>(
        &'a mut self,
        compute: &'a Compute,
        calls: impl Iterator<Item = &'b Call>,
    ) -> Result<BatchResolver<'a>, ComputeError> {
        let aligned = |bytes: usize| bytes.next_multiple_of(alignment(compute)) as u64;
        let uniform_bytes_of = |call: &Call| {
            let given = call.arguments.iter().map(|argument| match &argument.value {
                ArgumentValue::Uniform(bytes, _) => aligned(bytes.len()),
                _ => 0,
            });
            let own = match &call.program {
                Program::User(..) => stride::<SizingParams>(),
                Program::Builtin(_, groups) if groups.start > 0 => stride::<u32>(),
                Program::Builtin(..) => 0,
            };
            given.sum::<u64>() + aligned(own)
        };
        let zero = vec![0; alignment(compute)];
        let needed = zero.len() as u64 + calls.map(uniform_bytes_of).sum::<u64>();
        let uniforms = match &self.uniforms {
            Some(uniforms)
                if uniforms.buffer.size() >= needed
                    && uniforms.confirmation.refusal().is_none() =>
            {
                uniforms.clone()
            }
            _ => {
                let size = needed.next_power_of_two().max(1 << 16);
                let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
                self.uniforms
                    .insert(compute.allocator().allocate(
                        "uniforms",
                        size,
                        usage,
                        Purpose::Staging,
                    )?)
                    .clone()
            }
        };
        Ok(BatchResolver { compute, resolver: self, uniforms, uniform_bytes: zero })
    }
}

fn alignment(compute: &Compute) -> usize {
    compute.capabilities().limits.min_uniform_buffer_offset_alignment as usize
}

impl BatchResolver<'_> {
    /// The dispatches of a call. One that fails has none, and is reported.
    pub fn resolve(&mut self, call: &Call) -> Vec<PreparedDispatch> {
        let mut ready = Vec::new();
        let outcome = match &call.program {
            Program::Builtin(build, groups) => (build.wait())
                .and_then(|pipeline| self.prepare_builtin(pipeline, &call.arguments, groups))
                .map(|dispatch| ready.push(dispatch)),
            Program::User(kernel, extent, unit, stamp) => self.resolve_user(
                &UserCall {
                    kernel,
                    extent,
                    unit: *unit,
                    stamp: *stamp,
                    arguments: &call.arguments,
                },
                &mut ready,
            ),
        };
        if let Err(error) = outcome {
            fail(self.compute, call, error);
        }
        ready
    }

    fn prepare_builtin(
        &mut self,
        pipeline: &Arc<Pipeline>,
        arguments: &[Argument],
        groups: &Range<u32>,
    ) -> Result<PreparedDispatch, ComputeError> {
        let first_group = match groups.start {
            0 => {
                let layout = RustLayout::of::<u32>();
                BoundResource::Uniform { buffer: self.uniforms.clone(), offset: 0, layout }
            }
            first => self.bound(&Binding::uniform(first).0)?,
        };
        let groups = Groups::Direct([groups.len() as u32, 1, 1]);
        self.prepare(pipeline, arguments, None, first_group, groups)
    }

    fn resolve_user(
        &mut self,
        call: &UserCall,
        ready: &mut Vec<PreparedDispatch>,
    ) -> Result<(), ComputeError> {
        let (newest, older) = call.kernel.pipelines()?;
        let Err(error) = self.attempt(call, &newest, ready) else {
            call.kernel.mark_good(&newest);
            return Ok(());
        };
        // A reload that no longer fits the game's arguments is a broken one.
        match older.map(|older| self.attempt(call, &older, ready)) {
            Some(Ok(())) => {
                self.compute.report(error);
                Ok(())
            }
            _ => Err(error),
        }
    }

    /// Tries one version of a user's kernel. If that fails, its uniforms and dispatches are taken
    /// back.
    fn attempt(
        &mut self,
        call: &UserCall,
        pipeline: &Arc<Pipeline>,
        ready: &mut Vec<PreparedDispatch>,
    ) -> Result<(), ComputeError> {
        let uniforms_len = self.uniform_bytes.len();
        let ready_len = ready.len();
        self.launch(call, pipeline, ready).inspect_err(|_| {
            self.uniform_bytes.truncate(uniforms_len);
            ready.truncate(ready_len);
        })
    }

    fn launch(
        &mut self,
        call: &UserCall,
        pipeline: &Arc<Pipeline>,
        ready: &mut Vec<PreparedDispatch>,
    ) -> Result<(), ComputeError> {
        check_names(pipeline, call.arguments)?;
        let interface = &pipeline.interface;
        let device = self.compute.capabilities();
        let refuse = |problem| ComputeError::Size { kernel: pipeline.name.clone(), problem };
        self.resolver.calls = self.resolver.calls.wrapping_add(1);
        let launch = LaunchParams::new(
            call.kernel.id(),
            self.resolver.calls,
            interface.workgroup_size.into(),
            call.stamp,
        );
        let (launch, groups) = match call.extent {
            DispatchExtent::Known(count) => {
                let launch = launch
                    .sized(*count, call.unit, interface.cooperates, device)
                    .map_err(refuse)?;
                (
                    self.bound(&Binding::uniform(launch).0)?,
                    Groups::Direct(launch.real_groups.into()),
                )
            }
            DispatchExtent::OnGpu { .. }
                if interface.cooperates && call.unit == SizeUnit::Threads =>
            {
                return Err(refuse(
                    "it has barriers or subgroup operations, so it needs whole workgroups, which a count of threads \
                     on the GPU cannot promise; count groups there, and use `dispatch_groups`"
                        .into(),
                ));
            }
            DispatchExtent::OnGpu { count, most } => {
                let counts_groups = (call.unit == SizeUnit::Groups).into();
                let groups_in_a_row = device.limits.max_compute_workgroups_per_dimension;
                let buffer = self.size_on_gpu(
                    count,
                    SizingParams { launch, most: *most, counts_groups, groups_in_a_row },
                    ready,
                )?;
                (
                    BoundResource::Uniform {
                        buffer: buffer.clone(),
                        offset: 0,
                        layout: RustLayout::of::<LaunchParams>(),
                    },
                    Groups::Indirect(buffer),
                )
            }
        };
        ready.push(self.prepare(pipeline, call.arguments, Some(call.kernel), launch, groups)?);
        Ok(())
    }

    /// Adds the dispatch that turns a count on the GPU into indirect arguments, and returns their
    /// buffer.
    fn size_on_gpu(
        &mut self,
        count: &Arc<Allocation>,
        sizing: SizingParams,
        ready: &mut Vec<PreparedDispatch>,
    ) -> Result<Arc<Allocation>, ComputeError> {
        use wgpu::BufferUsages as Usage;
        let usage = Usage::STORAGE | Usage::UNIFORM | Usage::INDIRECT;
        let make = || {
            self.compute.allocator().allocate(
                "launch",
                stride::<LaunchParams>() as u64,
                usage,
                Purpose::Staging,
            )
        };
        let sized = self.resolver.sized.clone().map_or_else(make, Ok)?;
        self.resolver.sized = Some(sized.clone());
        let arguments = [
            ("params", Binding::uniform(sizing)),
            ("count", Binding::buffer(count.clone(), BufferContents::Raw)),
            (
                "sized",
                Binding::buffer(
                    sized.clone(),
                    BufferContents::Elements(RustLayout::of::<LaunchParams>(), 1),
                ),
            ),
        ]
        .map(|(name, Binding(value))| Argument {
            name: name.into(),
            value,
            is_internal: false,
        });
        let build = self.compute.build_of(SIZE_LAUNCH);
        ready.push(self.prepare_builtin(build.wait()?, &arguments, &(0..1))?);
        Ok(sized)
    }

    fn bound(&mut self, value: &ArgumentValue) -> Result<BoundResource, ComputeError> {
        Ok(match value {
            ArgumentValue::Uniform(bytes, layout) => {
                let offset = self.uniform_bytes.len();
                self.uniform_bytes.extend_from_slice(bytes);
                self.uniform_bytes
                    .resize((offset + bytes.len()).next_multiple_of(alignment(self.compute)), 0);
                BoundResource::Uniform {
                    buffer: self.uniforms.clone(),
                    offset: offset as u32,
                    layout,
                }
            }
            ArgumentValue::Buffer(allocation, contents) => {
                BoundResource::Buffer(allocation.clone(), *contents)
            }
            ArgumentValue::Image(part) => BoundResource::Image(
                self.compute.texture(&part.image).now(&part.image)?,
                part.clone(),
            ),
        })
    }

    /// Fills each slot, and passes the taint of the inputs on to the outputs. `launch` is the uniform
    /// that tells the kernel which workgroups it runs.
    fn prepare(
        &mut self,
        pipeline: &Arc<Pipeline>,
        arguments: &[Argument],
        kernel: Option<&Kernel>,
        launch: BoundResource,
        groups: Groups,
    ) -> Result<PreparedDispatch, ComputeError> {
        let mut bound = Vec::new();
        let mut can_taint = Vec::new();
        for slot in &pipeline.interface.slots {
            let argument = arguments.iter().find(|argument| argument.name == slot.name);
            can_taint.push(argument.is_some_and(|argument| !argument.is_internal));
            bound.push(match (argument, slot.name.as_str(), kernel) {
                (Some(argument), ..) => self.bound(&argument.value)?,
                (None, "motes_launch", Some(_)) | (None, "motes_first_group", None) => {
                    launch.clone()
                }
                (None, "motes_log", Some(kernel)) => self.bound(
                    &self.compute.module_state::<Log>().open(self.compute, kernel)?.binding().0,
                )?,
                (None, overrun::BINDING, _) => self.bound(
                    &self.compute.module_state::<Overruns>().open(self.compute)?.binding().0,
                )?,
                _ => return Err(unbound(pipeline, slot)),
            });
        }
        let (group, is_confirmed) =
            self.resolver.bind_groups.get(self.compute, pipeline, &bound)?;

        let cells = || {
            let own = pipeline
                .interface
                .slots
                .iter()
                .zip(&bound)
                .zip(&can_taint)
                .filter(|(_, can_taint)| **can_taint);
            own.filter_map(|((slot, bound), _)| Some((slot, bound.taint()?)))
        };
        let writer = kernel.map_or(BUILTIN, Kernel::id);
        let is_empty = matches!(groups, Groups::Direct(groups) if groups.contains(&0));
        for (slot, cell) in cells().filter(|_| !is_empty) {
            // Inputs are tainted too when a kernel fails without showing which they are.
            let is_cleared = |taint: &Taint| match slot.is_written {
                true => taint.is_cleared_by(writer, pipeline.id, slot.is_read),
                false => {
                    taint.writer == writer
                        && matches!(*taint.error, ComputeError::Missing { .. })
                        && writer != BUILTIN
                }
            };
            cell.set(cell.get().filter(|taint| !is_cleared(taint)));
        }
        let of_size = if let Groups::Indirect(sized) = &groups { sized.taint.get() } else { None };
        if let Some(taint) =
            cells().filter(|(slot, _)| slot.is_read).find_map(|(_, cell)| cell.get()).or(of_size)
        {
            let clean = cells().filter(|(slot, cell)| slot.is_written && cell.get().is_none());
            clean.for_each(|(_, cell)| cell.set(Some(taint.clone().passed_on(writer))));
        }

        let offset = |bound: &BoundResource| {
            if let BoundResource::Uniform { offset, .. } = bound { Some(*offset) } else { None }
        };
        Ok(PreparedDispatch {
            pipeline: pipeline.clone(),
            group,
            offsets: bound.iter().filter_map(offset).collect(),
            groups,
            may_be_invalid: kernel.is_some() && !is_confirmed,
        })
    }
}

/// Reports a failed call, and taints every argument that its kernel is not known merely to read.
pub(super) fn fail(compute: &Compute, Call { program, arguments, .. }: &Call, error: ComputeError) {
    let (kernel, pipeline) = match program {
        Program::Builtin(build, _) => (None, build.wait().ok().cloned()),
        Program::User(kernel, ..) => {
            (Some(kernel), kernel.pipelines().ok().map(|(newest, _)| newest))
        }
    };
    let is_input = |name: &str| match &pipeline {
        Some(pipeline) => {
            pipeline.interface.slots.iter().any(|slot| slot.name == name && !slot.is_written)
        }
        None => kernel.is_some_and(|kernel| kernel.declares_read_only(name)),
    };
    let (writer, refused_by) =
        (kernel.map_or(BUILTIN, Kernel::id), pipeline.as_ref().map(|pipeline| pipeline.id));
    let taint = Some(Taint { error: Arc::new(error.clone()), writer, refused_by });
    for argument in
        arguments.iter().filter(|argument| !argument.is_internal && !is_input(&argument.name))
    {
        match &argument.value {
            ArgumentValue::Buffer(allocation, _) => allocation.taint.set(taint.clone()),
            ArgumentValue::Image(part) => {
                _ = compute
                    .texture(&part.image)
                    .now(&part.image)
                    .inspect(|texture| texture.taint.set(taint.clone()))
            }
            ArgumentValue::Uniform(..) => {}
        }
    }
    compute.report(error);
}

struct UserCall<'a> {
    kernel: &'a Kernel,
    extent: &'a DispatchExtent,
    unit: SizeUnit,
    stamp: Stamp,
    arguments: &'a [Argument],
}
