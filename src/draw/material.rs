//! Makes the drawing shaders of each user's material: copies of the entry files, with its glue appended.

use std::sync::{Arc, Mutex};

use bevy::{platform::collections::HashMap, prelude::*, shader::ValidateShader};

use super::{
    pipeline::{PLAIN, PREPASS, SCENE},
    vertex::VERTEX,
};
use crate::{
    gpu::{kernel::compose::EmbeddedShader, lock},
    simulation::{
        compiled::material::MaterialHooks,
        swarm::{dormancy::Awake, view::SwarmView},
    },
};

/// What the pipelines of a material depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct MaterialKey {
    pub id: u64,
    pub textures: u8,
    pub varying_vectors: u8,
    pub reads_color: bool,
    pub reads_depth: bool,
}

impl MaterialKey {
    pub fn of(hooks: &MaterialHooks) -> Self {
        let MaterialHooks { id, varying_vectors, reads_color, reads_depth, .. } = *hooks;
        Self { id, textures: hooks.textures.len() as u8, varying_vectors, reads_color, reads_depth }
    }
}

/// The shaders by the id of their material and the path of the file that they copy. Both worlds have it.
///
/// They are kept for good, as Bevy keeps the pipelines that are made from them.
#[derive(Resource, Clone, Default)]
pub(super) struct MaterialShaders(Arc<Mutex<HashMap<(u64, &'static str), Handle<Shader>>>>);

impl MaterialShaders {
    pub fn get(&self, material: MaterialKey, file: &EmbeddedShader) -> Option<Handle<Shader>> {
        lock(&self.0).get(&(material.id, file.path)).cloned()
    }

    /// Makes the shaders of a material, unless it has them.
    pub fn add(&self, hooks: &MaterialHooks, assets: &mut Assets<Shader>) {
        let mut all = lock(&self.0);
        if all.contains_key(&(hooks.id, VERTEX.path)) {
            return;
        }
        let module = assets.add(hooks.module.clone());
        let fragments = [&PLAIN, &PREPASS, &SCENE].map(|file| (file, &hooks.fragment_glue));
        for (file, glue) in fragments.into_iter().chain([(&VERTEX, &hooks.vertex_glue)]) {
            let shader = Shader {
                file_dependencies: vec![module.clone()],
                validate_shader: ValidateShader::Enabled,
                ..Shader::from_wgsl(
                    format!("{}{glue}", file.text),
                    format!("{} with {:016x}", file.path, hooks.id),
                )
            };
            all.insert((hooks.id, file.path), assets.add(shader));
        }
    }
}

pub(super) fn add_material_shaders(
    shaders: Res<MaterialShaders>,
    mut assets: ResMut<Assets<Shader>>,
    swarms: Query<SwarmView, Awake>,
) {
    for hooks in swarms.iter().filter_map(|swarm| swarm.state()?.compiled.code.material.as_ref()) {
        shaders.add(hooks, assets.bypass_change_detection());
    }
}
