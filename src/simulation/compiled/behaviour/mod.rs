//! Compiles users' behaviours into the step.

mod analysis;
mod glue;
pub(crate) mod others;
pub(crate) mod twin;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use analysis::Uses;
use bevy::{platform::collections::HashMap, prelude::*, shader::ShaderImport};
pub(crate) use glue::HookSet;
use glue::{Glue, UserFile};
use naga::AddressSpace;

use super::{
    user_fields::CustomAttributes,
    user_functions::{compose_users, own_bindings},
};
use crate::{
    effect::behaviour::Behaviour,
    forces::images::{FIELD_IMAGES, SLOT_NAMES},
    gpu::{
        context::Compute,
        error::{ComputeError, listed},
        kernel::{
            build::{Build, Builtin, BuiltinKey},
            compose::{EmbeddedShader, embedded_shader},
            files::Files,
            recipe::{Recipe, Trust},
            source::Text,
        },
        lock,
    },
    maths::MATHS,
    simulation::{
        data::{
            LOCAL,
            attribute_fields::{AttributeFields, UserField},
            driven::DRIVEN,
            stored_attributes::StoredAttributes,
            targets::TARGETS,
            way::WAY,
        },
        feedback::records::FEEDBACK,
    },
};

pub(crate) static BEHAVIOUR: EmbeddedShader = embedded_shader!("behaviour.wgsl", MATHS, FEEDBACK);
pub(crate) static HOST: EmbeddedShader = embedded_shader!("host.wgsl", BEHAVIOUR, LOCAL, WAY);
pub(crate) static OTHERS: EmbeddedShader =
    embedded_shader!("others.wgsl", FEEDBACK, LOCAL, TARGETS);
pub(crate) static NO_HOOKS: EmbeddedShader = embedded_shader!("hooks.wgsl", BEHAVIOUR);

/// The bindings of the kernel that calls `think`. Arguments go by name, so a user's must have others.
const KERNEL_NAMES: [&str; 18] = [
    "attributes",
    "channels",
    "counters",
    "feedback",
    "job_list",
    "jobs",
    "motion_params",
    "packed_offsets",
    "params",
    "particles",
    "scene",
    "scene_index",
    "slice",
    "table_words",
    "tables",
    "tallies",
    "targets",
    "tree_list",
];

/// One version of a behaviour's file, ready to go into kernels.
pub(crate) struct Hooks {
    /// Identifies this version. No other ever has the same number.
    pub id: u64,
    /// The module `bevy_motes::hooks`, after all that it imports.
    shaders: Vec<Arc<Shader>>,
    /// The fields of the behaviour's `Params`.
    pub params: Vec<UserField>,
    pub attributes: CustomAttributes,
    pub stored: StoredAttributes,
    /// The fields of its `Other`.
    pub other: AttributeFields,
    pub has: HookSet,
    /// The names of the buffers and images that it declares.
    bindings: Vec<String>,
    pub uses: Uses,

    /// The names of its textures, in the order of their slots.
    pub textures: Vec<String>,
    /// The kernels that it has been compiled into.
    builds: Mutex<HashMap<BuiltinKey, Arc<Build>>>,
}

impl Hooks {
    /// `files` has the user's file last.
    pub fn new(files: &[Arc<Shader>], is_half_precision: bool) -> Result<Self, ComputeError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (user_file, imports) = files.split_last().expect("there is a file");
        let compile_error =
            |report: String| ComputeError::Compile { file: user_file.path.clone(), report };
        let module = compose_users(files)?;
        let bindings = own_bindings(&module, files);
        let cannot_be_bound = |global: &naga::GlobalVariable| {
            !matches!(global.space, AddressSpace::Storage { .. } | AddressSpace::Handle)
        };
        if let Some((_, name)) =
            bindings.iter().find(|(handle, _)| cannot_be_bound(&module.global_variables[*handle]))
        {
            return Err(compile_error(format!(
                "a behaviour cannot have the uniform or shared variable `{name}`; use `Params` and `Attributes`"
            )));
        }
        if let Some((_, name)) = bindings
            .iter()
            .find(|(_, name)| KERNEL_NAMES.contains(name) || SLOT_NAMES.contains(name))
        {
            return Err(compile_error(format!(
                "the kernel that runs it has a binding `{name}` of its own; give yours another name"
            )));
        }
        let uses = Uses::of(&module).map_err(compile_error)?;
        let glue = Glue::new(
            &UserFile { module: &module, bindings: &bindings, raises: uses.raise },
            is_half_precision,
        )
        .map_err(compile_error)?;

        // The glue imports the file by a fixed name, so that its path never becomes WGSL.
        let renamed = Shader {
            import_path: ShaderImport::AssetPath(glue::USER_MODULE.into()),
            ..Shader::clone(user_file)
        };
        let mut shaders = [&DRIVEN, &FIELD_IMAGES, &BEHAVIOUR, &TARGETS]
            .map(EmbeddedShader::with_imports)
            .concat();
        shaders.extend(
            imports.iter().cloned().chain(
                [renamed, Shader::from_wgsl(glue.text, "bevy_motes/hooks.wgsl")].map(Arc::new),
            ),
        );

        Ok(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            shaders,
            params: glue.params,
            attributes: glue.attributes,
            stored: StoredAttributes::new(glue.fields.into(), is_half_precision),
            other: glue.other.into(),
            has: glue.has,
            bindings: bindings.iter().map(|(_, name)| (*name).into()).collect(),
            uses,

            textures: glue.textures,
            builds: default(),
        })
    }

    /// How to compile a built-in kernel with this behaviour in it.
    pub fn recipe(&self, kernel: Builtin) -> Recipe {
        let plain = Recipe::builtin(kernel);
        // Of two modules with one name the first counts, so these hooks replace the empty ones of `hooks.wgsl`.
        Recipe {
            shaders: [self.shaders.clone(), plain.shaders].concat(),
            trust: Trust::Hosted,
            ..plain
        }
    }

    /// A built-in kernel with this behaviour in it. The first call starts compiling it.
    pub fn build(&self, compute: &Compute, kernel: Builtin) -> Arc<Build> {
        lock(&self.builds)
            .entry(kernel.key())
            .or_insert_with(|| Build::start(compute, self.recipe(kernel)))
            .clone()
    }

    /// Checks that the behaviour is given all that its file needs, and nothing else.
    pub fn check(&self, behaviour: &Behaviour) -> Result<(), String> {
        let given = || behaviour.bindings.0.iter().map(|(name, _)| name);
        if let Some(name) = self.bindings.iter().find(|name| !given().any(|own| own == *name)) {
            return Err(format!(
                "its binding `{name}` has no buffer or image; give it one with `Behaviour::bind`"
            ));
        }
        if let Some(name) = given().find(|name| !self.bindings.contains(name)) {
            return Err(format!(
                "its file has no binding `{name}`; it has {}",
                listed(&self.bindings)
            ));
        }
        Err(match (self.has.interact, behaviour.radius) {
            (true, None) => "it has `interact` but no radius; give one with `neighbours_within`",
            (false, Some(_)) => "it has a radius for neighbours, but no function `interact`",
            _ if !self.has.think && !behaviour.searched.is_empty() => {
                "it is `searching` an effect, but has no function `think`"
            }
            _ => return Ok(()),
        }
        .into())
    }
}

#[derive(Default)]
struct CachedBehaviour {
    files: Files,
    /// The result of compiling the latest version of the files.
    latest: Option<Result<Arc<Hooks>, ComputeError>>,
    /// The frames since a swarm last asked for it.
    idle_frames: u32,
}

#[derive(PartialEq, Eq, Hash)]
struct BehaviourKey {
    file: AssetId<Shader>,
    is_half_precision: bool,
}

/// A behaviour that no swarm uses is dropped after this many frames, which is ten minutes at 60 a second.
const MOST_IDLE_FRAMES: u32 = 36_000;

/// The cache of the behaviours that swarms use.
#[derive(Resource, Default)]
pub(crate) struct Behaviours(HashMap<BehaviourKey, CachedBehaviour>);

impl Behaviours {
    /// A file's latest version, or `None` while it loads.
    pub fn hooks(
        &mut self,
        compute: &Compute,
        shader: &Handle<Shader>,
        is_half_precision: bool,
    ) -> Result<Option<Arc<Hooks>>, ComputeError> {
        let entry =
            self.0.entry(BehaviourKey { file: shader.id(), is_half_precision }).or_default();
        entry.idle_frames = 0;
        if entry.files.refresh(compute, &Text::Asset(shader.clone()), "a `Behaviour`")? {
            entry.latest = Some(Hooks::new(&entry.files.latest, is_half_precision).map(Arc::new));
        }
        entry.latest.clone().transpose()
    }

    /// Keeps a behaviour for a while after its last swarm, since compiling it again would make one wait.
    pub fn end_frame(&mut self) {
        self.0.retain(|_, entry| {
            entry.idle_frames += 1;
            entry.idle_frames < MOST_IDLE_FRAMES
        });
    }
}
