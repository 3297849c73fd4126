//! Describes one run of a kernel.

use std::sync::Arc;

use super::{
    buffer::GpuBuffer,
    command::Command,
    context::Compute,
    kernel::{Build, Builtin},
    layout::{GpuType, RustLayout, encode},
    memory::Allocation,
};

/// A value or buffer, under its WGSL name.
pub(crate) struct Argument {
    pub name: &'static str,
    pub element: &'static RustLayout,
    pub value: Value,
}

pub(crate) enum Value {
    Uniform(Vec<u8>),
    Buffer(Arc<Allocation>),
}

/// A kernel, its size and its arguments.
pub(crate) struct Call {
    pub kernel: Arc<Build>,
    pub groups: [u32; 3],
    pub arguments: Vec<Argument>,
}

/// A call that is being put together.
#[must_use = "nothing runs until `run` is called"]
pub(crate) struct Dispatch<'a> {
    compute: &'a Compute,
    call: Call,
}

impl Compute {
    /// Begins a call of at least `groups` workgroups.
    ///
    /// More than one dimension allows are folded into rows, so the kernel must take its index
    /// from `group_index` and do nothing in surplus groups.
    pub(crate) fn launch(&self, kernel: Builtin, groups: u32) -> Dispatch<'_> {
        let rows = groups.div_ceil(self.capabilities().limits.max_compute_workgroups_per_dimension);
        let groups = [groups.div_ceil(rows.max(1)), rows, 1];
        Dispatch {
            compute: self,
            call: Call { kernel: self.build_of(kernel), groups, arguments: Vec::new() },
        }
    }
}

impl Dispatch<'_> {
    fn argument<T: GpuType>(mut self, name: &'static str, value: Value) -> Self {
        self.call.arguments.push(Argument { name, element: RustLayout::of::<T>(), value });
        self
    }

    pub fn bind<T: GpuType>(self, name: &'static str, buffer: &GpuBuffer<T>) -> Self {
        self.argument::<T>(name, Value::Buffer(buffer.allocation().clone()))
    }

    /// Passes a copy of `value` to this call alone.
    pub fn uniform<T: GpuType>(self, name: &'static str, value: T) -> Self {
        self.argument::<T>(name, Value::Uniform(encode(&[value])))
    }

    pub fn run(self) {
        if !self.call.groups.contains(&0) {
            self.compute.push(Command::Call(self.call));
        }
    }
}
