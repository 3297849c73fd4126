//! Checks users' materials, and writes the WGSL by which drawing calls them.

mod glue;
mod reach;

use std::{hash::BuildHasher, sync::Arc};

use bevy::{
    asset::UntypedAssetId,
    platform::{
        collections::{HashMap, HashSet},
        hash::FixedHasher,
    },
    prelude::*,
    shader::ShaderImport,
};
pub(crate) use glue::FIRST_TEXTURE_BINDING;
use glue::Glue;

use super::{
    user_fields::{AttributeFormat, CustomAttributes},
    user_functions::{compose_users, own_bindings},
};
use crate::{
    effect::look::ParticleMaterial,
    gpu::{
        error::ComputeError,
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            library::{ImportError, ShaderFiles},
        },
    },
    maths::MATHS,
    simulation::{
        assets::{AssetStores, NotReady},
        data::attribute_fields::UserField,
        fault::{SwarmError, unusable},
    },
};

pub(crate) static MATERIAL: EmbeddedShader = embedded_shader!("material.wgsl", MATHS);

/// One version of a material's file, ready to go into the drawing shaders.
pub(crate) struct MaterialHooks {
    /// A hash of its text. Versions with the same one can share their pipelines.
    pub id: u64,
    /// A copy of the user's file, under a name of its own. A later edit that is broken does not reach it.
    pub module: Shader,
    /// What is appended to the shaders of the two stages. They define `hook_vertex`, `hook_varyings` and `hook_fragment`.
    pub vertex_glue: String,
    pub fragment_glue: String,
    /// The user's file and those that it imports.
    pub assets: Vec<AssetId<Shader>>,
    pub params: Vec<UserField>,
    attributes: CustomAttributes,
    /// The names of its textures, in the order of their bindings.
    pub textures: Vec<String>,
    /// The vectors of four words that carry what `fragment` reads of the particle and the parameters.
    pub varying_vectors: u8,
    pub moves_vertices: bool,
    pub reads_color: bool,
    pub reads_depth: bool,
}

impl MaterialHooks {
    pub fn new(
        ShaderFiles { mut files, assets }: ShaderFiles,
        format: AttributeFormat,
    ) -> Result<Self, ComputeError> {
        let user_file = files[files.len() - 1].clone();
        let compile_error = |report| ComputeError::Compile { file: user_file.path.clone(), report };
        let composed = compose_users(&files)?;
        if let Some((_, name)) = own_bindings(&composed, &files).first() {
            return Err(compile_error(format!(
                "a material cannot have the binding `{name}`; use `Params`, or let a function take a `texture_2d<f32>`"
            )));
        }
        let texts: Vec<_> = files.iter().map(|file| file.source.as_str()).collect();
        let id = FixedHasher.hash_one((texts, format));
        // The glue imports the file by this name, so that its path never becomes WGSL.
        let name = format!("bevy_motes/material/{id:016x}");
        let glue = Glue::new(&composed, &name, format).map_err(compile_error)?;
        let text = user_file.source.as_str().trim_start_matches('\u{feff}').to_owned();
        let module = Shader {
            import_path: ShaderImport::AssetPath(name),
            ..Shader::from_wgsl(text, user_file.path.clone())
        };

        // Some things are wrong only in one stage, such as `discard` for a vertex.
        files.pop();
        files.extend(
            [module.clone(), Shader::from_wgsl(glue.trial, user_file.path.clone())].map(Arc::new),
        );
        compose_users(&files).map_err(|error| match error {
            ComputeError::Compile { report, .. } if report.contains("trial_vertex") => compile_error(
                "`vertex` uses something that only `fragment` may, such as `discard`, a derivative or \
                 `textureSample`; sample there with `textureSampleLevel`"
                    .into(),
            ),
            error => error,
        })?;
        Ok(Self {
            id,
            module,
            vertex_glue: glue.vertex,
            fragment_glue: glue.fragment,
            assets,
            params: glue.params,
            attributes: glue.attributes,
            textures: glue.textures,
            varying_vectors: glue.varying_vectors,
            moves_vertices: glue.has_vertex,
            reads_color: glue.reads_color,
            reads_depth: glue.reads_depth,
        })
    }

    /// Checks that a setting gives it the textures that it takes, and that the swarm has its attributes. Those are a
    /// behaviour's `attributes` on the GPU, and `twin_words` floats on the CPU.
    pub(super) fn check(
        &self,
        material: &ParticleMaterial,
        attributes: Option<CustomAttributes>,
        twin_words: usize,
    ) -> Result<(), String> {
        material.textures.check_taken(&self.textures)?;
        let is_kept = attributes
            .map_or(self.attributes.channels as usize <= twin_words, |own| own == self.attributes);
        if self.attributes.channels > 0 && !is_kept {
            return Err("its `Attributes` are not those of the effect's behaviour; declare the same struct in both".into());
        }
        Ok(())
    }
}

/// The materials that swarms have asked for, by their files.
#[derive(Resource, Default)]
pub(crate) struct Materials(
    HashMap<(AssetId<Shader>, AttributeFormat), Result<Arc<MaterialHooks>, SwarmError>>,
);

impl Materials {
    /// Forgets those whose files are among the changed assets or are gone, and all errors if any shader has changed.
    pub fn forget_changed(&mut self, changed: &HashSet<UntypedAssetId>, shaders: &Assets<Shader>) {
        let has_new_shader = || changed.iter().any(|id| id.try_typed::<Shader>().is_ok());
        self.0.retain(|&(file, _), known| {
            shaders.contains(file)
                && match known {
                    Ok(hooks) => !hooks.assets.iter().any(|id| changed.contains(&id.untyped())),
                    Err(_) => !has_new_shader(),
                }
        });
    }

    pub fn hooks(
        &mut self,
        stores: &AssetStores,
        file: &Handle<Shader>,
        format: AttributeFormat,
    ) -> Result<Arc<MaterialHooks>, NotReady> {
        if let Some(known) = self.0.get(&(file.id(), format)) {
            return Ok(known.clone()?);
        }
        stores.fetch(&stores.shaders, file, "material")?;
        let hooks = match ShaderFiles::gather(&stores.shaders, file.id(), &MATERIAL) {
            Ok(files) => MaterialHooks::new(files, format).map(Arc::new).map_err(SwarmError::from),
            Err(ImportError::Broken(error)) => Err(error.into()),
            Err(_)
                if stores
                    .server
                    .get_recursive_dependency_load_state(file)
                    .is_some_and(|state| state.is_loading()) =>
            {
                return Err(NotReady::Loading);
            }
            Err(ImportError::Missing { import, wanted_by }) => {
                let name = import.module_name();
                Err(unusable(
                    "material",
                    format!(
                        "`{wanted_by}` imports `{name}`, which is not loaded; check its spelling, and keep a handle to its file"
                    ),
                ))
            }
        };
        Ok(self.0.entry((file.id(), format)).or_insert(hooks).clone()?)
    }
}
