//! Kernels: one entry point each, composed, checked and compiled.

pub(crate) mod build;
mod cached;
pub(crate) mod compose;
pub(crate) mod files;
pub(crate) mod generate;
mod instrument;
pub(crate) mod library;
pub(crate) mod log;
mod loops;
pub(crate) mod overrun;
pub(crate) mod recipe;
pub(crate) mod reflect;
pub(super) mod registry;
pub(crate) mod source;
mod wrap;

use std::sync::{Arc, Mutex};

use bevy::prelude::*;

use super::{command::WaitPolicy, context::Compute, error::ComputeError, lock};
use build::{Build, Pipeline};
use compose::{EmbeddedShader, embedded_shader};
use files::Files;
use recipe::Recipe;
use source::KernelSource;

pub(super) static LAUNCH: EmbeddedShader = embedded_shader!("launch.wgsl");
pub(crate) static LOG: EmbeddedShader = embedded_shader!("log.wgsl", LAUNCH).generating(|wgsl| {
    wgsl.constant("KIND_BITS", log::KIND_BITS);
    wgsl.variants::<log::LogKind>("KIND");
});

/// One compute entry point of a WGSL file, from [`Compute::kernel`]. Clones share it.
///
/// It can be dispatched at once: the work waits until the file has loaded and compiled. If a hot
/// reload breaks the file, the error is reported and the last good version keeps running.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn double(compute: &Compute, values: &GpuBuffer<u32>) {
///     let kernel = compute.kernel("shaders/hello.wgsl", "multiply");
///     compute.dispatch(&kernel, values.len()).uniform("factor", 2_u32).bind("values", values).run();
/// }
/// ```
#[derive(Clone)]
pub struct Kernel(Arc<KernelInner>);

/// Whether a [`Kernel`] can run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelStatus {
    /// Its file is loading or compiling. Dispatches wait.
    Waiting,
    /// Dispatches run.
    Ready,
    /// It has no good version, and dispatches fail. It tries again when its files change.
    Failed(ComputeError),
}

struct KernelInner {
    id: u32,
    name: String,
    source: KernelSource,
    state: Mutex<KernelState>,
}

#[derive(Default)]
struct KernelState {
    files: Files,
    building: Option<Arc<Build>>,
    newest: Option<Arc<Pipeline>>,
    /// The version that last ran. It is used while the newest does not fit its arguments.
    last_good: Option<Arc<Pipeline>>,
    error: Option<ComputeError>,
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &self.name())
            .field("status", &self.status())
            .finish()
    }
}

impl Kernel {
    /// The name of the entry point.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether it can run.
    pub fn status(&self) -> KernelStatus {
        match &*lock(&self.0.state) {
            KernelState { newest: Some(_), .. } => KernelStatus::Ready,
            KernelState { error: Some(error), building: None, .. } => {
                KernelStatus::Failed(error.clone())
            }
            _ => KernelStatus::Waiting,
        }
    }

    /// Its `@workgroup_size`, once its file has loaded. This waits for a first compilation.
    pub fn workgroup_size(&self) -> Option<UVec3> {
        let state = lock(&self.0.state);
        let pipeline = state.newest.as_ref().or_else(|| state.building.as_ref()?.wait().ok())?;
        Some(pipeline.interface.workgroup_size.into())
    }

    pub(super) fn id(&self) -> u32 {
        self.0.id
    }

    /// The newest version and, if it is another, the last that ran. The kernel must not be waiting.
    pub(super) fn pipelines(&self) -> Result<(Arc<Pipeline>, Option<Arc<Pipeline>>), ComputeError> {
        let state = lock(&self.0.state);
        let not_ready = || ComputeError::NotReady { what: format!("kernel `{}`", self.name()) };
        let newest =
            state.newest.clone().ok_or_else(|| state.error.clone().unwrap_or_else(not_ready))?;
        let older = state.last_good.clone().filter(|last_good| last_good.id != newest.id);
        Ok((newest, older))
    }

    /// Whether the source text declares the binding `name` as read-only. This is for text that does
    /// not compile, and so cannot be reflected.
    pub(super) fn declares_read_only(&self, name: &str) -> bool {
        let forms = [
            format!("var<storage>{name}:"),
            format!("var<storage,read>{name}:"),
            format!("var{name}:"),
        ];
        lock(&self.0.state).files.latest.iter().any(|shader| {
            let text: String = shader.source.as_str().split_whitespace().collect();
            forms.iter().any(|form| text.contains(form))
                && !text.contains(&format!("var{name}:texture_storage"))
        })
    }

    /// Notes that this version has run, so that it is the fallback for later ones.
    pub(super) fn mark_good(&self, pipeline: &Arc<Pipeline>) {
        lock(&self.0.state).last_good = Some(pipeline.clone());
    }

    /// Takes the result of a build that has ended, and says whether dispatches can stop waiting.
    pub(super) fn poll_build(&self, compute: &Compute, policy: WaitPolicy) -> bool {
        let state = &mut *lock(&self.0.state);
        let build = state.building.as_ref();
        if policy == WaitPolicy::Wait {
            build.inspect(|build| _ = build.wait());
        }
        match build.and_then(|build| Some(build.get()?.cloned())) {
            Some(Ok(pipeline)) => {
                // If the same error comes back after a fix, it must be reported again.
                state.error.take().iter().for_each(|error| compute.forget(error));
                state.newest = Some(pipeline);
                state.building = None;
            }
            Some(Err(error)) => state.fail(compute, error),
            None => {}
        }
        state.newest.is_some() || (state.error.is_some() && state.building.is_none())
    }

    /// Starts a build if its files have arrived or changed.
    fn refresh(&self, compute: &Compute) {
        let state = &mut *lock(&self.0.state);
        match state.files.refresh(
            compute,
            &self.0.source.text,
            format_args!("kernel `{}`", self.name()),
        ) {
            Ok(true) => {
                let KernelSource { defs, trust, .. } = self.0.source.clone();
                let recipe = Recipe {
                    shaders: state.files.latest.clone(),
                    entry: self.0.name.clone(),
                    defs,
                    trust,
                };
                state.building = Some(Build::start(compute, recipe));
            }
            Ok(false) => {}
            Err(error) => state.fail(compute, error),
        }
    }
}

impl KernelState {
    fn fail(&mut self, compute: &Compute, error: ComputeError) {
        self.building = None;
        if let Some(old) = self.error.replace(error.clone()).filter(|old| *old != error) {
            compute.forget(&old);
        }
        compute.report(error);
    }
}
