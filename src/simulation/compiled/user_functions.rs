//! What behaviours and materials both ask of the functions in a user's parsed WGSL.

use std::sync::Arc;

use bevy::prelude::*;
use naga::{
    Block, Function, FunctionArgument, GlobalVariable, Handle, ImageClass, ImageDimension, Module,
    ScalarKind, Statement, TypeInner,
};
use naga_oil::compose::Composer;

use crate::{
    effect::textures::NamedTextures,
    gpu::{
        error::ComputeError,
        kernel::{compose::compose, reflect::plain_name},
    },
};

/// Composes the last of `files`, which is a user's.
pub(super) fn compose_users(files: &[Arc<Shader>]) -> Result<Module, ComputeError> {
    let composed =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| compose(files, &[], &[])));
    composed.map_err(|_| ComputeError::Compile {
        file: files[files.len() - 1].path.clone(),
        report: "the shader compiler panicked".into(),
    })?
}

pub(super) fn function_named<'a>(
    module: &'a Module,
    name: &str,
) -> Option<(Handle<Function>, &'a Function)> {
    module.functions.iter().find(|(_, function)| function.name.as_deref() == Some(name))
}

/// Whether it is a `texture_2d<f32>`.
pub(super) fn is_texture(module: &Module, argument: &FunctionArgument) -> bool {
    let class = ImageClass::Sampled { kind: ScalarKind::Float, multi: false };
    module.types[argument.ty].inner
        == TypeInner::Image { dim: ImageDimension::D2, arrayed: false, class }
}

/// The names of the textures that these functions take, in the order of the alphabet.
pub(super) fn texture_names(module: &Module, functions: &[&str]) -> Result<Vec<String>, String> {
    let functions = functions.iter().filter_map(|name| function_named(module, name));
    let arguments = functions.flat_map(|(_, function)| &function.arguments);
    let images = arguments.filter(|argument| is_texture(module, argument));
    let mut names: Vec<_> = images.filter_map(|argument| argument.name.clone()).collect();
    names.sort();
    names.dedup();
    if names.len() > NamedTextures::MOST {
        return Err(format!("its functions take {} textures, but may take 4 at most", names.len()));
    }
    Ok(names)
}

/// The bindings and shared variables that the user has declared, with their names. `files` are all that was composed.
pub(super) fn own_bindings<'a>(
    module: &'a Module,
    files: &[Arc<Shader>],
) -> Vec<(Handle<GlobalVariable>, &'a str)> {
    let is_builtin = |name| {
        let mut builtin = files.iter().filter(|file| file.path.starts_with("bevy_motes::"));
        builtin.any(|file| is_from(name, &file.import_path.module_name()))
    };
    let own = module.global_variables.iter().filter(|(_, global)| {
        global.space != naga::AddressSpace::Private && !is_builtin(global.name.as_deref())
    });
    own.map(|(handle, global)| (handle, plain_name(global.name.as_deref().unwrap_or_default())))
        .collect()
}

/// Whether the composer gave this name to an item of the WGSL module `module`.
pub(super) fn is_from(name: Option<&str>, module: &str) -> bool {
    name.is_some_and(|name| name == Composer::decorated_name(Some(module), plain_name(name)))
}

/// Whether `holds` for any statement of a block, however deeply it is nested.
pub(super) fn any_statement(block: &Block, holds: &mut impl FnMut(&Statement) -> bool) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Block(inner) => any_statement(inner, holds),
        Statement::If { accept: one, reject: other, .. }
        | Statement::Loop { body: one, continuing: other, .. } => {
            any_statement(one, holds) || any_statement(other, holds)
        }
        Statement::Switch { cases, .. } => {
            cases.iter().any(|case| any_statement(&case.body, holds))
        }
        _ => holds(statement),
    })
}

/// Whether any function calls this one.
pub(super) fn is_called(module: &Module, callee: Handle<Function>) -> bool {
    let mut calls = |statement: &Statement| matches!(statement, Statement::Call { function, .. } if *function == callee);
    module.functions.iter().any(|(_, function)| any_statement(&function.body, &mut calls))
}

/// Refuses a function that would never run, and whose name is nearly that of a hook which the file lacks.
pub(super) fn check_spelling(module: &Module, hooks: &[&str]) -> Result<(), String> {
    let has =
        |name: &str| module.functions.iter().any(|(_, own)| own.name.as_deref() == Some(name));
    for (handle, function) in module.functions.iter() {
        let name = function.name.as_deref().unwrap_or_default();
        let is_near =
            |hook: &&str| strsim::osa_distance(&name.to_lowercase(), hook) <= hook.len() / 3;
        let hook = hooks.iter().copied().filter(is_near).find(|hook| !has(hook));
        // A helper for numbers alone, such as `sine`, is no hook.
        let is_struct = |argument: &FunctionArgument| {
            matches!(
                module.types[argument.ty].inner,
                TypeInner::Struct { .. } | TypeInner::Pointer { .. }
            )
        };
        if let Some(hook) =
            hook.filter(|_| function.arguments.iter().all(is_struct) && !is_called(module, handle))
        {
            return Err(format!("nothing calls `{name}`; rename it to `{hook}`, or remove it"));
        }
    }
    Ok(())
}
