//! Makes users' kernels, shares equal ones, and keeps them up to date.

use std::sync::{Arc, Mutex};

use bevy::{
    asset::AssetPath,
    platform::collections::HashMap,
    prelude::*,
    shader::{ShaderDefVal, Source},
};

use super::{
    Kernel, KernelInner,
    library::Library,
    recipe::Trust,
    source::{KernelSource, Text},
};
use crate::gpu::{command::WaitPolicy, context::Compute, lock};

/// A kernel that nobody held for this many frames is dropped.
const IDLE_FRAMES: u64 = 600;

#[derive(PartialEq, Eq, Hash)]
enum KernelFile {
    Asset(AssetId<Shader>),
    /// The path and the source text of a shader that is not an asset.
    Inline(String, String),
}

/// Requests with equal keys get the same kernel.
#[derive(PartialEq, Eq, Hash)]
struct KernelKey {
    file: KernelFile,
    entry: String,
    defs: Vec<ShaderDefVal>,
    trust: Trust,
}

struct Registered {
    kernel: Kernel,
    /// The last frame in which something outside the registry held the kernel.
    last_held: u64,
}

#[derive(Default)]
struct Kernels {
    known: HashMap<KernelKey, Registered>,
    /// The number of kernels ever made, which is the id of the latest.
    made: u32,
}

#[derive(Default)]
struct Registry(Mutex<Kernels>);

/// # Kernels
impl Compute {
    /// The compute entry point `name` of a WGSL file. Asking again gives the same kernel, cheaply.
    ///
    /// ```no_run
    /// # use bevy::prelude::*;
    /// # use bevy_motes::prelude::*;
    /// fn double(compute: Res<Compute>) -> Result {
    ///     let kernel = compute.kernel("shaders/numbers.wgsl", "double");
    ///     let values = compute.buffer(&[1_u32, 2, 3])?;
    ///     compute.dispatch(&kernel, values.len()).bind("values", &values).run();
    ///     Ok(())
    /// }
    /// ```
    pub fn kernel(&self, source: impl Into<KernelSource>, name: &str) -> Kernel {
        let mut source = source.into();
        if let Text::Path(path) = &source.text
            && let Ok(path) = AssetPath::try_parse(path)
            && !path.is_unapproved()
        {
            // Loading a path that has failed would start it again, on every frame.
            source.text = Text::Asset(
                self.server().get_handle(&path).unwrap_or_else(|| self.server().load(path)),
            );
        }
        let mut defs = source.defs.clone();
        let file = match &source.text {
            Text::Asset(handle) => KernelFile::Asset(handle.id()),
            Text::Path(path) => KernelFile::Inline(path.clone(), String::new()),
            Text::Inline(shader) => {
                defs.extend(shader.shader_defs.iter().cloned());
                let text = if let Source::Wgsl(text) = &shader.source { text } else { "" };
                KernelFile::Inline(shader.path.clone(), text.into())
            }
        };

        let registry = self.module_state::<Registry>();
        let Kernels { known, made } = &mut *lock(&registry.0);
        let key = KernelKey { file, entry: name.into(), defs, trust: source.trust };
        let Registered { kernel, last_held } = known.entry(key).or_insert_with(|| {
            *made += 1;
            let kernel = Kernel(Arc::new(KernelInner {
                id: *made,
                name: name.into(),
                source,
                state: default(),
            }));
            kernel.refresh(self);
            Registered { kernel, last_held: 0 }
        });
        *last_held = self.stamp().frame;
        kernel.clone()
    }
}

impl Compute {
    /// Takes over the kernels of a context that was lost, and compiles them again.
    pub(in crate::gpu) fn adopt_kernels(&self, old: &Self) {
        self.adopt::<Library>(old);
        self.adopt::<Registry>(old);
        for Registered { kernel, .. } in lock(&self.module_state::<Registry>().0).known.values() {
            *lock(&kernel.0.state) = default();
            kernel.refresh(self);
        }
    }
}

pub(in crate::gpu) fn refresh_kernels(compute: Res<Compute>) {
    let frame = compute.stamp().frame;
    lock(&compute.module_state::<Registry>().0).known.retain(
        |_, Registered { kernel, last_held }| {
            if Arc::strong_count(&kernel.0) > 1 {
                *last_held = frame;
            }
            kernel.refresh(&compute);
            kernel.poll_build(&compute, WaitPolicy::Skip);
            frame - *last_held < IDLE_FRAMES
        },
    );
}
