//! A copy of the app's shader assets that any thread can compose from.

use std::sync::{Arc, Mutex};

use bevy::{
    platform::collections::HashMap,
    prelude::*,
    shader::{ShaderImport, Source},
};

use super::compose::EmbeddedShader;
use crate::gpu::{context::Compute, error::ComputeError, lock};

#[derive(Default)]
pub(super) struct LibraryState {
    pub assets: HashMap<AssetId<Shader>, Arc<Shader>>,
    /// This crate's modules, which need no frame to load.
    own: Vec<Arc<Shader>>,
    /// A number that goes up whenever an asset is added, changed or removed.
    pub version: u64,
}

#[derive(Default)]
pub(super) struct Library(pub Mutex<LibraryState>);

/// Why a file's imports cannot be gathered.
pub(crate) enum ImportError {
    Missing { import: ShaderImport, wanted_by: String },
    Broken(ComputeError),
}

impl LibraryState {
    fn find(&self, import: &ShaderImport) -> Option<&Arc<Shader>> {
        self.own.iter().chain(self.assets.values()).find(|shader| shader.import_path == *import)
    }

    /// Appends all that `shader` imports to `list`, each after its own imports, and then `shader`.
    /// `importers` is the chain of files that led here, which shows a cycle.
    pub fn gather(
        &self,
        shader: &Arc<Shader>,
        list: &mut Vec<Arc<Shader>>,
        importers: &mut Vec<ShaderImport>,
    ) -> Result<(), ImportError> {
        let broken = |report: &str| {
            ImportError::Broken(ComputeError::Compile {
                file: shader.path.clone(),
                report: report.into(),
            })
        };
        if !matches!(shader.source, Source::Wgsl(_)) {
            return Err(broken("it is not WGSL, which kernels must be"));
        }
        if importers.contains(&shader.import_path) {
            return Err(broken(
                "it imports itself, directly or through others; move what they share to a third file",
            ));
        }
        importers.push(shader.import_path.clone());
        for import in &shader.imports {
            if !list.iter().any(|known| known.import_path == *import) {
                let missing = || ImportError::Missing {
                    import: import.clone(),
                    wanted_by: shader.path.clone(),
                };
                self.gather(self.find(import).ok_or_else(missing)?, list, importers)?;
            }
        }
        importers.pop();
        list.push(shader.clone());
        Ok(())
    }

    /// All that an asset imports and then the asset itself, if they are all loaded.
    pub fn with_imports(&self, shader: AssetId<Shader>) -> Option<Vec<Arc<Shader>>> {
        let mut list = Vec::new();
        self.gather(self.assets.get(&shader)?, &mut list, &mut Vec::new()).ok().map(|()| list)
    }

    /// What the wrapper around every kernel imports.
    pub fn launch(&self) -> Vec<Arc<Shader>> {
        self.find(&ShaderImport::Custom("bevy_motes::launch".into())).cloned().into_iter().collect()
    }
}

/// The files of a shader that is not a kernel, and so needs no [`Compute`].
pub(crate) struct ShaderFiles {
    /// The shader, after all that it imports.
    pub files: Vec<Arc<Shader>>,
    /// Those of them that are assets.
    pub assets: Vec<AssetId<Shader>>,
}

impl ShaderFiles {
    /// Gathers an asset's imports from the other assets, and from one module of this crate.
    pub fn gather(
        assets: &Assets<Shader>,
        shader: AssetId<Shader>,
        module: &'static EmbeddedShader,
    ) -> Result<Self, ImportError> {
        let copy = |(id, shader): (_, &Shader)| {
            (id, Arc::new(Shader { file_dependencies: Vec::new(), ..shader.clone() }))
        };
        let library = LibraryState {
            assets: assets.iter().map(copy).collect(),
            own: module.with_imports(),
            version: 0,
        };
        let mut files = module.with_imports();
        library.gather(&library.assets[&shader], &mut files, &mut Vec::new())?;
        let used = library
            .assets
            .iter()
            .filter(|(_, asset)| files.iter().any(|file| Arc::ptr_eq(file, asset)));
        Ok(Self { assets: used.map(|(&id, _)| id).collect(), files })
    }
}

impl Compute {
    /// Lets users' kernels import a module of this crate.
    pub(crate) fn offer(&self, module: &'static EmbeddedShader) {
        let library = self.module_state::<Library>();
        let shaders = &mut *lock(&library.0);
        for shader in module.with_imports() {
            if !shaders.own.iter().any(|known| known.import_path == shader.import_path) {
                shaders.own.push(shader);
            }
        }
    }
}

/// Copies new and changed shaders. It looks at the assets themselves, since their events come late.
pub(in crate::gpu) fn follow_assets(
    compute: Res<Compute>,
    assets: Res<Assets<Shader>>,
    mut events: MessageReader<AssetEvent<Shader>>,
) {
    let library = compute.module_state::<Library>();
    let shaders = &mut *lock(&library.0);
    for event in events.read() {
        if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = event {
            shaders.version += u64::from(shaders.assets.remove(id).is_some());
        }
    }
    for (id, shader) in assets.iter() {
        shaders.assets.entry(id).or_insert_with(|| {
            shaders.version += 1;
            // The copy must not keep the files that it imports loaded.
            Arc::new(Shader { file_dependencies: Vec::new(), ..shader.clone() })
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_of_imports_is_an_error() {
        let module = |own, other| {
            Arc::new(Shader::from_wgsl(
                format!("#define_import_path {own}\n#import {other}::f\nfn g() {{ f(); }}"),
                own,
            ))
        };
        let shaders = LibraryState { own: vec![module("a", "b"), module("b", "a")], ..default() };
        let failure = shaders.gather(&shaders.own[0], &mut Vec::new(), &mut Vec::new());
        assert!(
            matches!(failure, Err(ImportError::Broken(error)) if error.to_string().contains("imports itself"))
        );
    }
}
