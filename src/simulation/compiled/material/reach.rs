//! Finds what one function of a material uses, itself or through those that it calls.

use naga::{Expression, Function, Handle, Module, Statement, TypeInner, valid};

use crate::{
    gpu::kernel::reflect::plain_name,
    simulation::compiled::user_functions::{any_statement, function_named, is_from},
};

/// A function and all that it calls.
pub(super) struct Reach<'a> {
    module: &'a Module,
    types: &'a valid::ModuleInfo,
    functions: Vec<Handle<Function>>,
}

impl<'a> Reach<'a> {
    /// It is empty if there is no function of this name.
    pub fn of(module: &'a Module, types: &'a valid::ModuleInfo, name: &str) -> Self {
        let mut functions = Vec::from_iter(function_named(module, name).map(|(handle, _)| handle));
        let mut next = 0;
        while let Some(&caller) = functions.get(next) {
            any_statement(&module.functions[caller].body, &mut |statement| {
                if let Statement::Call { function, .. } = statement
                    && !functions.contains(function)
                {
                    functions.push(*function);
                }
                false
            });
            next += 1;
        }
        Self { module, types, functions }
    }

    /// Whether it calls this function of `bevy_motes::material`.
    pub fn calls(&self, builtin: &str) -> bool {
        let mut names =
            self.functions.iter().map(|&function| self.module.functions[function].name.as_deref());
        names.any(|name| {
            is_from(name, "bevy_motes::material") && name.map(plain_name) == Some(builtin)
        })
    }

    /// Whether it reads this field of the struct that has this name.
    pub fn reads(&self, name: &str, field: &str) -> bool {
        let named = self
            .module
            .types
            .iter()
            .filter(|(_, ty)| ty.name.as_deref().map(plain_name) == Some(name));
        let structs: Vec<_> = named.map(|(_, ty)| &ty.inner).collect();
        self.functions.iter().any(|&function| {
            self.module.functions[function].expressions.iter().any(|(_, expression)| {
                let &Expression::AccessIndex { base, index } = expression else {
                    return false;
                };
                let value = match self.types[function][base].ty.inner_with(&self.module.types) {
                    &TypeInner::Pointer { base, .. } => &self.module.types[base].inner,
                    value => value,
                };
                matches!(value, TypeInner::Struct { members, .. }
                    if structs.contains(&value) && members[index as usize].name.as_deref() == Some(field))
            })
        })
    }
}
