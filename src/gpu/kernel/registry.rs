//! Makes users' kernels, shares equal ones, and keeps them up to date.

use std::sync::{Arc, Mutex};

use bevy::{
    asset::AssetPath,
    platform::collections::HashMap,
    prelude::*,
    shader::{ShaderDefVal, Source},
};

use super::{
    Inner, Kernel,
    library::Library,
    recipe::Trust,
    source::{KernelSource, Text},
};
use crate::gpu::{command::Patience, context::Compute, lock};

/// A kernel that nobody held for this many frames is dropped.
const IDLE_FRAMES: u64 = 600;

#[derive(PartialEq, Eq, Hash)]
enum File {
    Asset(AssetId<Shader>),
    /// A path and the text.
    Inline(String, String),
}

type Key = (File, String, Vec<ShaderDefVal>, Trust);

#[derive(Default)]
struct Kernels {
    /// Each with the last frame in which it was held.
    known: HashMap<Key, (Kernel, u64)>,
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
            Text::Asset(handle) => File::Asset(handle.id()),
            Text::Path(path) => File::Inline(path.clone(), String::new()),
            Text::Inline(shader) => {
                defs.extend(shader.shader_defs.iter().cloned());
                let text = if let Source::Wgsl(text) = &shader.source { text } else { "" };
                File::Inline(shader.path.clone(), text.into())
            }
        };

        let registry = self.part::<Registry>();
        let Kernels { known, made } = &mut *lock(&registry.0);
        let (kernel, held) =
            known.entry((file, name.into(), defs, source.trust)).or_insert_with(|| {
                *made += 1;
                let kernel = Kernel(Arc::new(Inner {
                    id: *made,
                    name: name.into(),
                    source,
                    state: default(),
                }));
                kernel.refresh(self);
                (kernel, 0)
            });
        *held = self.stamp().frame;
        kernel.clone()
    }
}

impl Compute {
    /// Takes over the kernels of a context that was lost, and compiles them again.
    pub(in crate::gpu) fn adopt_kernels(&self, old: &Self) {
        self.adopt::<Library>(old);
        self.adopt::<Registry>(old);
        for (kernel, _) in lock(&self.part::<Registry>().0).known.values() {
            *lock(&kernel.0.state) = default();
            kernel.refresh(self);
        }
    }
}

pub(in crate::gpu) fn refresh_kernels(compute: Res<Compute>) {
    let frame = compute.stamp().frame;
    lock(&compute.part::<Registry>().0).known.retain(|_, (kernel, held)| {
        if Arc::strong_count(&kernel.0) > 1 {
            *held = frame;
        }
        kernel.refresh(&compute);
        kernel.settle(&compute, Patience::Skip);
        frame - *held < IDLE_FRAMES
    });
}
