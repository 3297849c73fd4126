//! Follows a shader and its imports as they load and change.

use std::sync::Arc;

use bevy::{asset::AssetPath, prelude::*, shader::ShaderImport};

use super::{
    library::{ImportError, Library, LibraryState},
    source::Text,
};
use crate::gpu::{context::Compute, error::ComputeError, lock, wait::Wait};

/// The files of one shader: itself and all that it imports.
#[derive(Default)]
pub(crate) struct Files {
    /// The version of the library in which all the files were last found.
    found_in: Option<u64>,
    /// The shader, after all that it imports.
    pub latest: Vec<Arc<Shader>>,
    wait: Wait,
    /// Imported files that nothing else keeps loaded.
    held: Vec<Handle<Shader>>,
}

impl Files {
    /// Looks the files up again, and says whether they have just arrived or changed. `owner` says
    /// in errors what needs them.
    pub fn refresh(
        &mut self,
        compute: &Compute,
        text: &Text,
        owner: impl std::fmt::Display,
    ) -> Result<bool, ComputeError> {
        let library = compute.module_state::<Library>();
        let shaders = &*lock(&library.0);
        if self.found_in == Some(shaders.version) {
            return Ok(false);
        }
        let Some(found) =
            self.gather(compute, shaders, text, owner).inspect_err(|_| self.latest.clear())?
        else {
            return Ok(false);
        };
        self.found_in = Some(shaders.version);
        self.wait = default();
        let has_changed = !found.iter().map(Arc::as_ptr).eq(self.latest.iter().map(Arc::as_ptr));
        self.latest = found;
        Ok(has_changed)
    }

    /// Finds all the files. Returns `None` while any of them may still arrive.
    fn gather(
        &mut self,
        compute: &Compute,
        shaders: &LibraryState,
        text: &Text,
        owner: impl std::fmt::Display,
    ) -> Result<Option<Vec<Arc<Shader>>>, ComputeError> {
        let server = compute.server();
        let frame = compute.stamp().frame;
        let mut wait = |what: String, load_state, advice| {
            let cause = self.wait.reason_to_give_up(load_state, frame, advice);
            cause.map_or(Ok(None), |cause| Err(ComputeError::Missing { what, cause }))
        };
        let root = match text {
            Text::Inline(shader) => shader,
            Text::Asset(handle) => match shaders.assets.get(&handle.id()) {
                Some(shader) => shader,
                None => {
                    let file = handle
                        .path()
                        .map_or_else(|| "the shader".into(), |path| format!("`{path}`"));
                    let advice = "its handle points to no asset; get it from `Assets::add` or `AssetServer::load`";
                    return wait(
                        format!("{file} of {owner}"),
                        server.get_load_state(handle),
                        advice,
                    );
                }
            },
            Text::Path(path) => {
                let cause =
                    "it is not a valid asset path; give one that is relative to the asset folder"
                        .into();
                return Err(ComputeError::Missing { what: format!("`{path}`"), cause });
            }
        };
        let mut list = shaders.launch();
        let (import, wanted_by) = match shaders.gather(root, &mut list, &mut Vec::new()) {
            Ok(()) => return Ok(Some(list)),
            Err(ImportError::Broken(error)) => return Err(error),
            Err(ImportError::Missing { import, wanted_by }) => (import, wanted_by),
        };
        let file = match &import {
            ShaderImport::AssetPath(path) => {
                AssetPath::try_parse(path).ok().map(AssetPath::into_owned)
            }
            ShaderImport::Custom(_) => None,
        };
        let load_state = file.and_then(|path| {
            if !self.held.iter().any(|held| held.path() == Some(&path)) {
                self.held.push(server.load(&path));
            }
            server.get_load_state(self.held.iter().find(|held| held.path() == Some(&path))?)
        });
        let advice = "no loaded shader has that `#define_import_path`; check its spelling, and keep a handle to its file";
        wait(
            format!("`{}`, which `{wanted_by}` imports,", import.module_name().trim_matches('"')),
            load_state,
            advice,
        )
    }
}
