//! Describes one run of a kernel.

use std::{borrow::Cow, sync::Arc};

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
    size::{DispatchSize, Extent, Unit},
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

/// Users can neither name nor make it, which seals the traits that return it.
pub struct Binding(pub(crate) Value);

impl Binding {
    pub(crate) fn buffer(allocation: Arc<Allocation>, contents: Contents) -> Self {
        Self(Value::Buffer(allocation, contents))
    }

    pub(crate) fn uniform<T: GpuType>(value: T) -> Self {
        Self(Value::Uniform(encode(&[value]), RustLayout::of::<T>()))
    }
}

pub(crate) enum Value {
    Uniform(Vec<u8>, &'static RustLayout),
    Buffer(Arc<Allocation>, Contents),
    Image(ImagePart),
}

/// What Rust takes a buffer to hold.
#[derive(Clone, Copy)]
pub(crate) enum Contents {
    /// This many elements.
    Elements(&'static RustLayout, usize),
    /// A count, and items from this offset on.
    List(&'static RustLayout, u32),
    Raw,
}

/// A value, buffer or image, under its WGSL name.
pub(crate) struct Argument {
    pub name: Cow<'static, str>,
    pub value: Value,
    /// It belongs to this crate: the kernel need not use it, and a failure does not taint it.
    pub is_lent: bool,
}

pub(crate) enum Program {
    /// It finds its own index, and runs this many groups.
    Builtin(Arc<Build>, [u32; 3]),
    User(Kernel, Extent, Unit, Stamp),
}

/// A kernel, its size and its arguments.
pub(crate) struct Call {
    pub program: Program,
    pub arguments: Vec<Argument>,
}

impl Call {
    pub fn buffers(&self) -> impl Iterator<Item = &Arc<Allocation>> {
        let count = match &self.program {
            Program::User(_, Extent::OnGpu { count, .. }, ..) => Some(count),
            _ => None,
        };
        let bound = self.arguments.iter().filter_map(|argument| match &argument.value {
            Value::Buffer(allocation, _) => Some(allocation),
            _ => None,
        });
        bound.chain(count)
    }

    pub fn touches(&self) -> Vec<u64> {
        let images = self.arguments.iter().filter_map(|argument| match &argument.value {
            Value::Image(part) => Some(order_id(part)),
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
    call: Call,
}

/// # Dispatches
impl Compute {
    /// Begins a run of exactly this many threads: a number, a `UVec2`, a `UVec3`, or a count on the GPU.
    ///
    /// Surplus threads of the last workgroup never enter the kernel, and counts past the device's
    /// 65,535 groups work, up to 2³² threads. A kernel with barriers or subgroup operations needs
    /// whole workgroups, so for it the count must be a multiple of their size.
    pub fn dispatch(&self, kernel: &Kernel, threads: impl Into<DispatchSize>) -> Dispatch<'_> {
        self.begin(Program::User(kernel.clone(), threads.into().0, Unit::Threads, self.stamp()))
    }

    /// Begins a run of this many whole workgroups, as [`dispatch`](Self::dispatch) does for threads.
    pub fn dispatch_groups(
        &self,
        kernel: &Kernel,
        groups: impl Into<DispatchSize>,
    ) -> Dispatch<'_> {
        self.begin(Program::User(kernel.clone(), groups.into().0, Unit::Groups, self.stamp()))
    }

    /// Begins a run of at least `groups` workgroups of a built-in kernel.
    ///
    /// More than one dimension allows are folded into rows, so the kernel must take its index
    /// from `index_of_group` and do nothing in surplus groups.
    pub(crate) fn launch(&self, kernel: Builtin, groups: u32) -> Dispatch<'_> {
        self.launch_build(self.build_of(kernel), groups)
    }

    pub(crate) fn launch_build(&self, build: Arc<Build>, groups: u32) -> Dispatch<'_> {
        self.begin(Program::Builtin(build, self.capabilities().fold(groups)))
    }

    fn begin(&self, program: Program) -> Dispatch<'_> {
        Dispatch { compute: self, call: Call { program, arguments: Vec::new() } }
    }
}

impl Dispatch<'_> {
    fn argument(mut self, name: Cow<'static, str>, Binding(value): Binding, is_lent: bool) -> Self {
        self.call.arguments.push(Argument { name, value, is_lent });
        self
    }

    /// Binds a buffer to a `var<storage>`, or an image to a texture. For a `sampler`, bind the image
    /// whose sampler it is to be.
    pub fn bind(self, name: impl Into<Cow<'static, str>>, resource: &impl Bindable) -> Self {
        self.argument(name.into(), resource.binding(), false)
    }

    /// As [`bind`](Self::bind), for a built-in kernel that may not declare it.
    pub(crate) fn lend(self, name: &'static str, resource: &impl Bindable) -> Self {
        self.argument(name.into(), resource.binding(), true)
    }

    /// Passes a copy of `value` to a `var<uniform>`, for this run alone.
    pub fn uniform<T: GpuType>(self, name: impl Into<Cow<'static, str>>, value: T) -> Self {
        self.argument(name.into(), Binding::uniform(value), false)
    }

    /// As [`uniform`](Self::uniform), for a built-in kernel that may not declare it.
    pub(crate) fn lend_uniform<T: GpuType>(self, name: &'static str, value: T) -> Self {
        self.argument(name.into(), Binding::uniform(value), true)
    }

    /// Binds what one of this crate's WGSL modules works on, such as
    /// [`SwarmParticles`](crate::SwarmParticles) for `bevy_motes::swarm`.
    pub fn with(self, data: &impl ModuleData) -> Self {
        data.bindings()
            .into_iter()
            .fold(self, |dispatch, (name, binding)| dispatch.argument(name.into(), binding, true))
    }

    /// Queues the run. It waits, with all later work on its buffers, until the kernel has compiled.
    ///
    /// If it fails, the error is logged once and written as a [`ComputeError`](crate::ComputeError)
    /// message, and reads of what it should have written end with that error.
    pub fn run(self) {
        if !matches!(&self.call.program, Program::Builtin(_, groups) if groups.contains(&0)) {
            self.compute.push(Command::Call(self.call));
        }
    }
}
