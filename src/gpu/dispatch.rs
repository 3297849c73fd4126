//! Describes one run of a kernel.

use std::{borrow::Cow, mem::take, ops::Range, sync::Arc};

use bevy::prelude::*;

use super::{
    command::{Command, order_id},
    context::{Compute, Stamp},
    image::part::ImagePart,
    kernel::{
        Kernel,
        build::{Build, Builtin},
    },
    layout::{GpuType, RustLayout, encode},
    memory::Allocation,
    size::{DispatchExtent, DispatchSize, SizeUnit},
    watchdog::cost::Cost,
};

/// What [`Dispatch::bind`] takes: a buffer of any kind, a `Handle<Image>` or an [`ImagePart`].
#[diagnostic::on_unimplemented(note = "pass a plain value with `.uniform(name, value)`")]
pub trait Bindable {
    #[doc(hidden)]
    fn binding(&self) -> Binding;
}

/// What [`Dispatch::with`] takes: the data behind one of this crate's WGSL modules.
pub trait ModuleData {
    #[doc(hidden)]
    fn bindings(&self) -> Vec<(&'static str, Binding)>;
}

/// One argument of a dispatch. Users can neither name nor make this type, which seals the traits
/// that return it.
pub struct Binding(pub(crate) ArgumentValue);

impl Binding {
    pub(crate) fn buffer(allocation: Arc<Allocation>, contents: BufferContents) -> Self {
        Self(ArgumentValue::Buffer(allocation, contents))
    }

    pub(crate) fn uniform<T: GpuType>(value: T) -> Self {
        Self(ArgumentValue::Uniform(encode(&[value]), RustLayout::of::<T>()))
    }
}

#[derive(Clone)]
pub(crate) enum ArgumentValue {
    /// The bytes of a value, and its layout.
    Uniform(Vec<u8>, &'static RustLayout),
    Buffer(Arc<Allocation>, BufferContents),
    Image(ImagePart),
}

/// What a buffer holds according to its Rust type. It is checked against the WGSL declaration.
#[derive(Clone, Copy)]
pub(crate) enum BufferContents {
    /// An array of this layout and length.
    Elements(&'static RustLayout, usize),
    /// An append buffer: a count, and items of this layout from this byte offset on.
    List(&'static RustLayout, u32),
    /// Words whose layout is not checked.
    Raw,
}

/// A value, buffer or image, under its WGSL name.
#[derive(Clone)]
pub(crate) struct Argument {
    pub name: Cow<'static, str>,
    pub value: ArgumentValue,
    /// Whether this crate added the argument. The kernel then need not use it, and a failure does
    /// not taint it.
    pub is_internal: bool,
}

pub(crate) enum Program {
    /// A built-in kernel, and the range of its workgroups to run. It finds their indices with
    /// `index_of_group`.
    Builtin(Arc<Build>, Range<u32>),
    /// A user's kernel, the size of its dispatch, and when that was queued.
    User(Kernel, DispatchExtent, SizeUnit, Stamp),
}

/// A kernel, its size and its arguments.
pub(crate) struct Call {
    pub program: Program,
    pub arguments: Vec<Argument>,
    /// The longest that all its workgroups together can take.
    pub cost: Cost,
}

impl Call {
    pub fn buffers(&self) -> impl Iterator<Item = &Arc<Allocation>> {
        let count = match &self.program {
            Program::User(_, DispatchExtent::OnGpu { count, .. }, ..) => Some(count),
            _ => None,
        };
        let bound = self.arguments.iter().filter_map(|argument| match &argument.value {
            ArgumentValue::Buffer(allocation, _) => Some(allocation),
            _ => None,
        });
        bound.chain(count)
    }

    pub fn touches(&self) -> Vec<u64> {
        let images = self.arguments.iter().filter_map(|argument| match &argument.value {
            ArgumentValue::Image(part) => Some(order_id(part)),
            _ => None,
        });
        self.buffers().map(|allocation| allocation.id).chain(images).collect()
    }
}

/// A run of a kernel that is being put together, from [`Compute::dispatch`].
///
/// Arguments go by their names in the WGSL. The numbers in `@group` and `@binding` need only differ.
#[must_use = "nothing runs until `run` is called"]
pub struct Dispatch<'a> {
    compute: &'a Compute,
    program: Program,
    arguments: Vec<Argument>,
    /// The longest that one workgroup can take.
    cost: Cost,
}

/// # Dispatches
impl Compute {
    /// Begins a run of exactly this many threads: a number, a `UVec2`, a `UVec3`, or a count on the GPU.
    ///
    /// Surplus threads of the last workgroup never enter the kernel, and counts past the device's
    /// 65,535 groups work, up to 2³² threads. A kernel with barriers or subgroup operations needs
    /// whole workgroups, so for it the count must be a multiple of their size.
    pub fn dispatch(&self, kernel: &Kernel, threads: impl Into<DispatchSize>) -> Dispatch<'_> {
        self.begin(Program::User(kernel.clone(), threads.into().0, SizeUnit::Threads, self.stamp()))
    }

    /// Begins a run of this many whole workgroups, as [`dispatch`](Self::dispatch) does for threads.
    pub fn dispatch_groups(
        &self,
        kernel: &Kernel,
        groups: impl Into<DispatchSize>,
    ) -> Dispatch<'_> {
        self.begin(Program::User(kernel.clone(), groups.into().0, SizeUnit::Groups, self.stamp()))
    }

    /// Begins a run of `groups` workgroups of a built-in kernel.
    ///
    /// It may be cut into slices, so the kernel must take its index from `index_of_group`. If a thread
    /// does more than a few dozen reads and writes, give its cost with [`Dispatch::costing`].
    pub(crate) fn launch(&self, kernel: Builtin, groups: u32) -> Dispatch<'_> {
        self.launch_build(self.build_of(kernel), groups)
    }

    pub(crate) fn launch_build(&self, build: Arc<Build>, groups: u32) -> Dispatch<'_> {
        self.begin(Program::Builtin(build, 0..groups))
    }

    fn begin(&self, program: Program) -> Dispatch<'_> {
        Dispatch { compute: self, program, arguments: Vec::new(), cost: Cost::PLAIN_GROUP }
    }
}

impl Dispatch<'_> {
    fn argument(
        mut self,
        name: Cow<'static, str>,
        Binding(value): Binding,
        is_internal: bool,
    ) -> Self {
        self.arguments.push(Argument { name, value, is_internal });
        self
    }

    /// Binds a buffer to a `var<storage>`, or an image to a texture. For a `sampler`, bind the image
    /// whose sampler it is to be.
    pub fn bind(self, name: impl Into<Cow<'static, str>>, resource: &impl Bindable) -> Self {
        self.argument(name.into(), resource.binding(), false)
    }

    /// As [`bind`](Self::bind), for what a user has given a behaviour, which may declare it and not use it.
    pub(crate) fn bind_users(self, name: &str, resource: &dyn Bindable) -> Self {
        self.argument(name.to_owned().into(), resource.binding(), true)
    }

    /// As [`bind`](Self::bind), for a built-in kernel that may not declare it.
    pub(crate) fn bind_if_used(self, name: &'static str, resource: &impl Bindable) -> Self {
        self.argument(name.into(), resource.binding(), true)
    }

    /// Passes a copy of `value` to a `var<uniform>`, for this run alone.
    pub fn uniform<T: GpuType>(self, name: impl Into<Cow<'static, str>>, value: T) -> Self {
        self.argument(name.into(), Binding::uniform(value), false)
    }

    /// As [`uniform`](Self::uniform), for a built-in kernel that may not declare it.
    pub(crate) fn uniform_if_used<T: GpuType>(self, name: &'static str, value: T) -> Self {
        self.argument(name.into(), Binding::uniform(value), true)
    }

    /// Binds what one of this crate's WGSL modules works on, such as
    /// [`SwarmParticles`](crate::SwarmParticles) for `bevy_motes::swarm`.
    pub fn with(self, data: &impl ModuleData) -> Self {
        data.bindings()
            .into_iter()
            .fold(self, |dispatch, (name, binding)| dispatch.argument(name.into(), binding, true))
    }

    /// Its arguments so far, for a dispatch that is made later with [`with_arguments`](Self::with_arguments).
    pub(crate) fn into_arguments(self) -> Vec<Argument> {
        self.arguments
    }

    pub(crate) fn with_arguments(mut self, arguments: Vec<Argument>) -> Self {
        self.arguments.extend(arguments);
        self
    }

    /// Adds to the longest that one workgroup of a built-in kernel can take.
    pub(crate) fn costing(self, more: Cost) -> Self {
        Self { cost: self.cost + more, ..self }
    }

    /// Queues the run. It waits, with all later work on its buffers, until the kernel has compiled.
    ///
    /// If it fails, the error is logged once and written as a [`ComputeError`](crate::ComputeError)
    /// message, and reads of what it should have written end with that error.
    pub fn run(self) {
        let Self { compute, program, mut arguments, cost } = self;
        match program {
            Program::Builtin(build, groups) => {
                let most = compute.capabilities().limits.max_compute_workgroups_per_dimension;
                let most = most.min(compute.watchdog().budget().groups_side_by_side(cost));
                for slice in slices(groups.end, most) {
                    let is_last = slice.end == groups.end;
                    compute.push(Command::Call(Call {
                        cost: cost.side_by_side(slice.len() as f64),
                        program: Program::Builtin(build.clone(), slice),
                        arguments: if is_last { take(&mut arguments) } else { arguments.clone() },
                    }));
                }
            }
            Program::User(ref kernel, ref extent, unit, _) => {
                // What a user's kernel does is not known. It counts as a plain one, and is never sliced.
                let cost = cost.side_by_side(extent.rough_groups(unit));
                let (kernel, call) = (kernel.clone(), Call { program, arguments, cost });
                compute.note_dispatch(&kernel, || call.touches());
                compute.push(Command::Call(call));
            }
        }
    }
}

/// Cuts `0..len` into the fewest ranges of at most `most` each, all of about the same length.
pub(crate) fn slices(len: u32, most: u32) -> impl Iterator<Item = Range<u32>> {
    let size = len.div_ceil(len.div_ceil(most).max(1)).max(1);
    (0..len).step_by(size as usize).map(move |first| first..first + size.min(len - first))
}
