//! What can go wrong on the way to the GPU and back.

use bevy::prelude::*;
use thiserror::Error;

/// Why GPU work was refused or failed.
///
/// A call returns the errors that it can see at once. Those found later, when a kernel compiles
/// or the commands are encoded, are logged once and written as a [`Message`].
#[derive(Message, Error, Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ComputeError {
    /// The app has no renderer, or the device cannot run compute shaders.
    #[error("GPU compute is not available: {reason}")]
    #[non_exhaustive]
    Unavailable {
        /// What is missing, and how to get it.
        reason: String,
    },
    /// Something is larger than a limit of the device allows.
    #[error(
        "{what} needs {needed} {}, but this device's `{limit}` is {allowed}; \
         ask for less, or raise the limit in `WgpuSettings` if the adapter has more",
        unit_of(limit)
    )]
    #[non_exhaustive]
    LimitExceeded {
        /// The buffer or kernel.
        what: String,
        /// The name of the field of `wgpu::Limits`.
        limit: &'static str,
        /// What was asked for, in the limit's unit.
        needed: u64,
        /// The value of the limit.
        allowed: u64,
    },
    /// The device, or on the CPU backend the system, has no memory left.
    #[error("there is no room for {what} ({bytes} bytes); ask for less, or free other buffers")]
    #[non_exhaustive]
    OutOfMemory {
        /// The buffer.
        what: String,
        /// Its size.
        bytes: u64,
    },
    /// The device is gone, with all that it held. See [`Compute::is_lost`](crate::Compute::is_lost).
    #[error("the GPU was lost, with all that it held; once Bevy has recovered, make buffers again")]
    DeviceLost,
    /// A range does not lie inside its buffer.
    #[error(
        "{what} needs elements {start}..{end}, but `{buffer}` has {len}; use a larger buffer or a smaller range"
    )]
    #[non_exhaustive]
    OutOfBounds {
        /// The operation.
        what: &'static str,
        /// The buffer's label.
        buffer: String,
        /// The first element of the range.
        start: usize,
        /// One past its last element.
        end: usize,
        /// The buffer's length.
        len: usize,
    },
    /// The arguments of a ready-made operation do not go together.
    #[error("{what}: {problem}")]
    #[non_exhaustive]
    Arguments {
        /// The operation.
        what: &'static str,
        /// The cause and the fix.
        problem: String,
    },
    /// A shader does not compile.
    #[error("`{file}` does not compile:\n{report}")]
    #[non_exhaustive]
    Compile {
        /// The file that holds the fault.
        file: String,
        /// The cause, with its line and an excerpt.
        report: String,
    },
    /// A file has no compute entry point of this name.
    #[error("`{file}` has no kernel `{name}`; it has {}", listed(known))]
    #[non_exhaustive]
    UnknownKernel {
        /// The file.
        file: String,
        /// The name that was asked for.
        name: String,
        /// The file's compute entry points.
        known: Vec<String>,
    },
    /// A shader, one of its imports or an image failed to load, or was waited for in vain.
    #[error("{what} never arrived: {cause}")]
    #[non_exhaustive]
    Missing {
        /// The asset.
        what: String,
        /// The cause and the fix.
        cause: String,
    },
    /// A blocking read would have to wait for an asset, which cannot load while it blocks.
    #[error("{what} is not loaded yet; try again in a later frame, or read without blocking")]
    #[non_exhaustive]
    NotReady {
        /// The asset.
        what: String,
    },
    /// The device lacks an optional feature.
    #[error("{what} needs {feature}, which this device lacks; add a path that does without it")]
    #[non_exhaustive]
    MissingFeature {
        /// The kernel or image.
        what: String,
        /// Its name in naga or wgpu.
        feature: String,
    },
    /// A kernel cannot run rightly at the size that was asked for.
    #[error("kernel `{kernel}` cannot run at this size: {problem}")]
    #[non_exhaustive]
    Size {
        /// The entry point.
        kernel: String,
        /// The cause and the fix.
        problem: String,
    },
    /// An image cannot be read back as asked.
    #[error("{what} cannot be read: {problem}")]
    #[non_exhaustive]
    Unreadable {
        /// The image.
        what: String,
        /// The cause and the fix.
        problem: String,
    },
    /// A read lost its entity or component, or the app ended, before the result came.
    #[error("the read was cancelled")]
    Cancelled,
    /// What was bound does not fit what the kernel declares.
    #[error("kernel `{kernel}`, binding `{binding}`: {problem}")]
    #[non_exhaustive]
    Binding {
        /// The entry point.
        kernel: String,
        /// The binding's name.
        binding: String,
        /// The cause and the fix.
        problem: String,
    },
    /// A Rust type and a WGSL type are laid out differently.
    #[error(
        "kernel `{kernel}`, binding `{binding}`: {difference}; make the two declarations agree\n  \
         Rust: {rust}\n  WGSL: {wgsl}"
    )]
    #[non_exhaustive]
    Layout {
        /// The entry point.
        kernel: String,
        /// The binding's name.
        binding: String,
        /// The first field that differs, and how.
        difference: String,
        /// The whole Rust layout.
        rust: String,
        /// The whole WGSL layout.
        wgsl: String,
    },
    /// A kernel used an index past the end of an array or an image. Only [`CheckBounds`](crate::CheckBounds)
    /// looks for this.
    #[error(
        "kernel `{kernel}` of `{file}` used index {index} of `{array}`, which has {len} elements, in \
         function `{function}`; check the index before it is used"
    )]
    #[non_exhaustive]
    Overrun {
        /// The file of the entry point.
        file: String,
        /// The entry point.
        kernel: String,
        /// The WGSL function that holds the access.
        function: String,
        /// The variable that was indexed.
        array: String,
        /// One of the indices that were too large.
        index: u32,
        /// The length of the array, or the image's size along that axis, or its count of levels, layers or samples.
        len: u32,
    },
    /// The device or its driver refused an operation.
    #[error("the device refused {what}: {message}")]
    #[non_exhaustive]
    Device {
        /// The operation.
        what: String,
        /// What the device said.
        message: String,
    },
}

fn unit_of(limit: &str) -> &'static str {
    let units = [
        ("_size_", "threads"),
        ("invocations", "threads"),
        ("_size", "bytes"),
        ("dimension", "texels"),
        ("layers", "layers"),
    ];
    units.into_iter().find(|(part, _)| limit.contains(part)).map_or("bindings", |(_, unit)| unit)
}

/// Names in backticks, or `none`.
pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

impl ComputeError {
    pub(crate) fn device(what: String, error: &wgpu::Error) -> Self {
        Self::Device {
            what,
            message: error.to_string().split_whitespace().collect::<Vec<_>>().join(" "),
        }
    }

    pub(crate) fn allocation(what: String, bytes: u64, error: &wgpu::Error) -> Self {
        match error {
            wgpu::Error::OutOfMemory { .. } => Self::OutOfMemory { what, bytes },
            other => Self::device(what, other),
        }
    }

    /// Refuses `needed` if it is over the limit.
    pub(crate) fn check_limit(
        what: impl FnOnce() -> String,
        limit: &'static str,
        needed: impl Into<u64>,
        allowed: impl Into<u64>,
    ) -> Result<(), Self> {
        let (needed, allowed) = (needed.into(), allowed.into());
        if needed <= allowed {
            return Ok(());
        }
        Err(Self::LimitExceeded { what: what(), limit, needed, allowed })
    }
}
