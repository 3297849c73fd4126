//! Where a kernel's WGSL comes from.

use std::sync::Arc;

use bevy::{asset::AssetPath, prelude::*, shader::ShaderDefVal};

use super::recipe::Trust;

/// A WGSL file and its shader defs, for [`Compute::kernel`](crate::Compute::kernel).
///
/// An asset path and a `Handle<Shader>` convert to it, and are reloaded when the asset changes. A
/// `Shader` converts too, and is there at once, which suits a blocking read in `Startup`.
///
/// ```no_run
/// # use bevy::shader::ShaderDefVal;
/// # use bevy_motes::{KernelSource, prelude::*};
/// # fn setup(compute: &Compute) {
/// let source = KernelSource::from("shaders/blur.wgsl").define(ShaderDefVal::UInt("TAPS".into(), 9));
/// let blur = compute.kernel(source.define("WRAP"), "blur");
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct KernelSource {
    pub(super) text: Text,
    pub(super) defs: Vec<ShaderDefVal>,
    pub(super) trust: Trust,
}

#[derive(Clone, Debug)]
pub(crate) enum Text {
    Path(String),
    Asset(Handle<Shader>),
    Inline(Arc<Shader>),
}

impl KernelSource {
    fn new(text: Text) -> Self {
        Self { text, defs: Vec::new(), trust: Trust::Checked }
    }

    /// Adds a shader def. One that is `false` counts as absent. `SUBGROUPS` is defined where the
    /// device has subgroup operations.
    #[must_use]
    pub fn define(mut self, def: impl Into<ShaderDefVal>) -> Self {
        self.defs.push(def.into());
        self
    }

    /// Leaves out the checks on indices and loops, which can make a kernel twice as fast.
    ///
    /// # Safety
    /// The kernel must never index out of bounds or loop without end, in any version that a hot
    /// reload brings in.
    #[must_use]
    pub unsafe fn unchecked(mut self) -> Self {
        self.trust = Trust::Unchecked;
        self
    }
}

impl From<&str> for KernelSource {
    fn from(path: &str) -> Self {
        Self::new(Text::Path(path.into()))
    }
}

impl From<String> for KernelSource {
    fn from(path: String) -> Self {
        Self::new(Text::Path(path))
    }
}

impl From<AssetPath<'_>> for KernelSource {
    fn from(path: AssetPath) -> Self {
        path.to_string().into()
    }
}

impl From<Handle<Shader>> for KernelSource {
    fn from(handle: Handle<Shader>) -> Self {
        Self::new(Text::Asset(handle))
    }
}

impl From<&Handle<Shader>> for KernelSource {
    fn from(handle: &Handle<Shader>) -> Self {
        handle.clone().into()
    }
}

impl From<Shader> for KernelSource {
    fn from(shader: Shader) -> Self {
        Self::new(Text::Inline(Arc::new(shader)))
    }
}
