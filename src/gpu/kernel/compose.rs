//! Turns WGSL with imports and shader defs into one validated module.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex},
};

use bevy::{prelude::*, shader::ShaderDefVal};
use naga_oil::compose::{
    ComposableModuleDescriptor, Composer, ComposerError, ImportDefinition, NagaModuleDescriptor,
    ShaderDefValue,
};

use super::generate::Wgsl;
use crate::gpu::{error::ComputeError, lock};

/// A WGSL file of this crate, compiled into the binary.
#[derive(Debug)]
pub(crate) struct EmbeddedShader {
    pub path: &'static str,
    pub text: &'static str,
    pub imports: &'static [&'static EmbeddedShader],
    /// Writes the declarations that are appended to the file.
    pub generate: fn(&mut Wgsl),
}

/// Declares the [`EmbeddedShader`] beside the calling file, and the ones that it imports.
macro_rules! embedded_shader {
    ($file:literal $(, $import:expr)* $(,)?) => {
        $crate::gpu::kernel::compose::EmbeddedShader {
            path: concat!(module_path!(), "/", $file),
            text: include_str!($file),
            imports: &[$(&$import),*],
            generate: |_| {},
        }
    };
}
pub(crate) use embedded_shader;

/// Thread indices, and sums and bounds across a workgroup.
pub(crate) static WORKGROUP: EmbeddedShader = embedded_shader!("workgroup.wgsl");

/// The threads in a workgroup of the built-in kernels, as in `workgroup.wgsl`.
pub(crate) const GROUP_SIZE: u32 = 256;

/// Each embedded shader that was ever used, by its path.
static PARSED: Mutex<BTreeMap<&str, (&EmbeddedShader, Arc<Shader>)>> = Mutex::new(BTreeMap::new());

impl EmbeddedShader {
    /// Appends generated constants and functions to the file.
    pub const fn generating(self, generate: fn(&mut Wgsl)) -> Self {
        Self { generate, ..self }
    }

    pub fn generated(&self) -> Wgsl {
        let mut wgsl = Wgsl::default();
        (self.generate)(&mut wgsl);
        wgsl
    }

    /// The name by which other shaders import it.
    pub fn module_name(&'static self) -> String {
        self.to_shader().import_path.module_name().into_owned()
    }

    #[cfg(all(test, feature = "pbr"))]
    pub fn all_used() -> Vec<&'static Self> {
        lock(&PARSED).values().map(|&(embedded, _)| embedded).collect()
    }

    fn to_shader(&'static self) -> Arc<Shader> {
        let known = lock(&PARSED).get(self.path).map(|(_, shader)| shader.clone());
        // Generating may look at other shaders, so the lock is not held meanwhile.
        known.unwrap_or_else(|| {
            let text = format!("{}\n{}", self.text, self.generated().text);
            let shader = Arc::new(Shader::from_wgsl(text, self.path));
            lock(&PARSED).entry(self.path).or_insert((self, shader)).1.clone()
        })
    }

    /// This file and all that it imports, each after its own imports.
    pub fn with_imports(&'static self) -> Vec<Arc<Shader>> {
        let mut shaders: Vec<_> =
            self.imports.iter().flat_map(|import| import.with_imports()).collect();
        let mut seen = HashSet::new();
        shaders.retain(|shader| seen.insert(shader.path.clone()));
        shaders.push(self.to_shader());
        shaders
    }
}

/// Composes the last of `shaders`, for a device that can do anything. The others are its imports,
/// each after its own.
pub(crate) fn compose(
    shaders: &[Arc<Shader>],
    defs: &[ShaderDefVal],
    additional_imports: &[ImportDefinition],
) -> Result<naga::Module, ComputeError> {
    compose_with(Composer::default(), shaders, defs, additional_imports)
}

/// Composes files whose bindings may have the same numbers, and gives each a number of its own. Nothing is validated.
pub(super) fn compose_renumbered(
    shaders: &[Arc<Shader>],
    defs: &[ShaderDefVal],
) -> Result<naga::Module, ComputeError> {
    let mut module = compose_with(Composer::non_validating(), shaders, defs, &[])?;
    let bindings =
        module.global_variables.iter_mut().filter_map(|(_, global)| global.binding.as_mut());
    for (number, binding) in (0..).zip(bindings) {
        *binding = naga::ResourceBinding { group: 0, binding: number };
    }
    Ok(module)
}

fn compose_with(
    composer: Composer,
    shaders: &[Arc<Shader>],
    defs: &[ShaderDefVal],
    additional_imports: &[ImportDefinition],
) -> Result<naga::Module, ComputeError> {
    let (root, imports) = shaders.split_last().expect("there is a shader to compose");
    let mut composer = composer.with_capabilities(naga::valid::Capabilities::all());
    for import in imports {
        if !composer.contains_module(&import.import_path.module_name()) {
            let descriptor =
                ComposableModuleDescriptor { source: text_of(import), ..(&**import).into() };
            let added = composer.add_composable_module(descriptor).map(drop);
            added.map_err(|error| describe(&error, &composer))?;
        }
    }
    // `#ifdef` would take a false def for a true one.
    let defs = root
        .shader_defs
        .iter()
        .chain(defs)
        .filter(|def| !matches!(def, ShaderDefVal::Bool(_, false)));
    let shader_defs = defs.map(|def| match def.clone() {
        ShaderDefVal::Bool(name, value) => (name, ShaderDefValue::Bool(value)),
        ShaderDefVal::Int(name, value) => (name, ShaderDefValue::Int(value)),
        ShaderDefVal::UInt(name, value) => (name, ShaderDefValue::UInt(value)),
    });
    let descriptor = NagaModuleDescriptor {
        source: text_of(root),
        shader_defs: shader_defs.collect(),
        additional_imports,
        ..(&**root).into()
    };
    composer.make_naga_module(descriptor).map_err(|error| describe(&error, &composer))
}

fn text_of(shader: &Shader) -> &str {
    shader.source.as_str().trim_start_matches('\u{feff}')
}

fn describe(error: &ComposerError, composer: &Composer) -> ComputeError {
    ComputeError::Compile {
        file: error.source.path(composer).clone(),
        report: without_colours(&error.emit_to_string(composer)).trim_end().into(),
    }
}

fn without_colours(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, after)| after));
    std::iter::once(first).chain(rest).collect()
}
