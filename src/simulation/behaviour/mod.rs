//! Compiles users' behaviours into the step.

mod glue;
pub(crate) mod twin;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bevy::{platform::collections::HashMap, prelude::*, shader::ShaderImport};

use super::{
    hearing::REPORTS,
    pool::kernels::{ATTRIBUTES, MATHS, STEP},
};
use crate::{
    effect::behaviour::Behaviour,
    gpu::{
        context::Compute,
        error::{ComputeError, listed},
        kernel::{
            build::{Build, Builtin, BuiltinKey},
            compose::{EmbeddedShader, compose, embedded_shader},
            files::Files,
            recipe::{Recipe, Trust},
            source::Text,
        },
        lock,
    },
};
use glue::{Field, Glue};

pub(crate) static MODULE: EmbeddedShader = embedded_shader!("behaviour.wgsl", MATHS, REPORTS);
pub(super) static HOST: EmbeddedShader = embedded_shader!("host.wgsl", MODULE);
pub(super) static NO_HOOKS: EmbeddedShader = embedded_shader!("hooks.wgsl", MODULE);

/// One version of a behaviour's file, ready to go into kernels.
pub(crate) struct Hooks {
    /// Never reused.
    pub id: u64,
    /// The module `bevy_motes::hooks`, after all that it imports.
    shaders: Vec<Arc<Shader>>,
    params: Vec<Field>,
    /// The words of its attributes, and a hash of what they mean.
    pub attributes: (u32, u64),
    pub has_color: bool,
    pub uses_origin: bool,
    pub raises: bool,
    has_interact: bool,
    builds: Mutex<HashMap<BuiltinKey, Arc<Build>>>,
}

impl Hooks {
    /// `files` has the user's file last.
    pub fn new(files: &[Arc<Shader>], is_compact: bool) -> Result<Self, ComputeError> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let (own, imports) = files.split_last().expect("there is a file");
        let refused = |report: String| ComputeError::Compile { file: own.path.clone(), report };
        let composed =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| compose(files, &[], &[])));
        let glue = Glue::new(
            &composed.map_err(|_| refused("the shader compiler panicked".into()))??,
            is_compact,
        )
        .map_err(refused)?;

        // The glue imports the file by a fixed name, so that its path never becomes WGSL.
        let renamed = Shader {
            import_path: ShaderImport::AssetPath(glue::USER_MODULE.into()),
            ..Shader::clone(own)
        };
        let mut shaders = [&ATTRIBUTES, &STEP, &MODULE].map(EmbeddedShader::with_imports).concat();
        shaders.extend(
            imports.iter().cloned().chain(
                [renamed, Shader::from_wgsl(glue.text, "bevy_motes/hooks.wgsl")].map(Arc::new),
            ),
        );
        let is_users = |file: &&Arc<Shader>| !file.path.starts_with("bevy_motes::");
        let mentions =
            |word| files.iter().filter(is_users).any(|file| file.source.as_str().contains(word));
        Ok(Self {
            id: MADE.fetch_add(1, Relaxed),
            shaders,
            params: glue.params,
            attributes: glue.attributes,
            has_color: glue.has_color,
            uses_origin: mentions("origin"),
            raises: mentions("raise"),
            has_interact: glue.has_interact,
            builds: default(),
        })
    }

    pub fn recipe(&self, kernel: Builtin) -> Recipe {
        let plain = Recipe::builtin(kernel);
        // Of two modules with one name the first counts, so ours stands in for the empty one.
        Recipe {
            shaders: [self.shaders.clone(), plain.shaders].concat(),
            trust: Trust::Hosted,
            ..plain
        }
    }

    pub fn build(&self, compute: &Compute, kernel: Builtin) -> Arc<Build> {
        lock(&self.builds)
            .entry(kernel.key())
            .or_insert_with(|| Build::start(compute, self.recipe(kernel)))
            .clone()
    }

    /// An entry of the tables for each field of `Params`.
    pub fn params(&self, behaviour: &Behaviour) -> Result<Vec<UVec4>, String> {
        match (self.has_interact, behaviour.radius) {
            (true, None) => {
                return Err(
                    "it has `interact` but no radius; give one with `neighbours_within`".into()
                );
            }
            (false, Some(_)) => {
                return Err("it has a radius for neighbours, but no function `interact`".into());
            }
            _ => {}
        }
        if let Some((name, _)) = behaviour
            .params
            .iter()
            .find(|(name, _)| !self.params.iter().any(|field| field.name == *name))
        {
            return Err(format!(
                "its `Params` has no field `{name}`; it has {}",
                listed(self.params.iter().map(|field| &field.name))
            ));
        }
        let entry = |field: &Field| {
            let (_, value) =
                behaviour.params.iter().find(|(name, _)| *name == field.name).ok_or_else(|| {
                    format!("its parameter `{}` has no value; give it one", field.name)
                })?;
            field.encode(&value.0).ok_or_else(|| {
                format!(
                    "its parameter `{}` is a `{}`, which {:?} does not fit",
                    field.name,
                    field.wgsl(),
                    value.0
                )
            })
        };
        self.params.iter().map(entry).collect()
    }
}

#[derive(Default)]
struct Entry {
    files: Files,
    latest: Option<Result<Arc<Hooks>, ComputeError>>,
    idle_frames: u32,
}

/// The behaviours that swarms use, by their file and whether in half precision.
#[derive(Resource, Default)]
pub(super) struct Behaviours(HashMap<(AssetId<Shader>, bool), Entry>);

impl Behaviours {
    /// A file's latest version, or `None` while it loads.
    pub fn hooks(
        &mut self,
        compute: &Compute,
        shader: &Handle<Shader>,
        is_compact: bool,
    ) -> Result<Option<Arc<Hooks>>, ComputeError> {
        let entry = self.0.entry((shader.id(), is_compact)).or_default();
        entry.idle_frames = 0;
        if entry.files.refresh(compute, &Text::Asset(shader.clone()), "a `Behaviour`")? {
            entry.latest = Some(Hooks::new(&entry.files.latest, is_compact).map(Arc::new));
        }
        entry.latest.clone().transpose()
    }

    /// Keeps a behaviour for a while after its last swarm, since compiling it again would make one wait.
    pub fn end_frame(&mut self) {
        self.0.retain(|_, entry| {
            entry.idle_frames += 1;
            entry.idle_frames < 36_000
        });
    }
}
