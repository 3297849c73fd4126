//! Finds out from a behaviour's parsed WGSL what it uses, so that a swarm pays for nothing else.

use naga::{Block, Expression, Function, Module, Statement, TypeInner, valid};
use naga_oil::compose::Composer;

use crate::gpu::kernel::reflect::plain_name;

/// Whether the composer gave this name to an item of the WGSL module `module`.
pub(super) fn is_from(name: Option<&str>, module: &str) -> bool {
    name.is_some_and(|name| name == Composer::decorated_name(Some(module), plain_name(name)))
}

/// Whether some statements call a function that `is_wanted`, directly or through other functions.
fn calls(module: &Module, block: &Block, is_wanted: &dyn Fn(&Function) -> bool) -> bool {
    let within = |block| calls(module, block, is_wanted);
    block.iter().any(|statement| match statement {
        Statement::Call { function, .. } => {
            is_wanted(&module.functions[*function]) || within(&module.functions[*function].body)
        }
        Statement::Block(inner) => within(inner),
        Statement::If { accept, reject, .. } => within(accept) || within(reject),
        Statement::Loop { body, continuing, .. } => within(body) || within(continuing),
        Statement::Switch { cases, .. } => cases.iter().any(|case| within(&case.body)),
        _ => false,
    })
}

pub(super) fn loops_over_neighbours(module: &Module, function: &Function) -> bool {
    calls(module, &function.body, &|called| {
        is_from(called.name.as_deref(), "bevy_motes::neighbours")
    })
}

/// Whether any function of the behaviour calls `raise`.
pub(super) fn raises_events(module: &Module) -> bool {
    let raise = Composer::decorated_name(Some(BEHAVIOUR_MODULE), "raise");
    let is_raise = |called: &Function| called.name.as_ref() == Some(&raise);
    module.functions.iter().any(|(_, function)| calls(module, &function.body, &is_raise))
}

/// Whether any function of the behaviour takes the `origin` of a `Particle`.
pub(super) fn uses_origin(module: &Module) -> bool {
    let particle = Composer::decorated_name(Some(BEHAVIOUR_MODULE), "Particle");
    let is_origin = |base: &TypeInner, index: u32| {
        let base = match *base {
            TypeInner::Pointer { base, .. } => &module.types[base].inner,
            _ => base,
        };
        let is_particle = module
            .types
            .iter()
            .any(|(_, ty)| ty.name.as_ref() == Some(&particle) && ty.inner == *base);
        matches!(base, TypeInner::Struct { members, .. }
            if is_particle && members[index as usize].name.as_deref() == Some("origin"))
    };
    // The validator works out the type of each expression.
    let mut validator =
        valid::Validator::new(valid::ValidationFlags::empty(), valid::Capabilities::all());
    let types = validator.validate(module).expect("the composer has validated the module");
    module.functions.iter().any(|(handle, function)| {
        function.expressions.iter().any(|(_, expression)| match *expression {
            Expression::AccessIndex { base, index } => {
                is_origin(types[handle][base].ty.inner_with(&module.types), index)
            }
            _ => false,
        })
    })
}

const BEHAVIOUR_MODULE: &str = "bevy_motes::behaviour";

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use bevy::prelude::*;

    use super::*;
    use crate::{gpu::kernel::compose::compose, simulation::compiled::behaviour::BEHAVIOUR};

    #[derive(Debug, PartialEq)]
    struct Uses {
        origin: bool,
        raise: bool,
    }

    /// What a behaviour with this text is found to use.
    fn analyse(text: &str) -> Uses {
        let text = format!("#import bevy_motes::behaviour::{{Particle, raise}}\n{text}");
        let mut files = BEHAVIOUR.with_imports();
        files.push(Arc::new(Shader::from_wgsl(text, "own.wgsl")));
        let module = compose(&files, &[], &[]).unwrap();
        Uses { origin: uses_origin(&module), raise: raises_events(&module) }
    }

    #[test]
    fn words_in_comments_and_names_of_ones_own_do_not_count() {
        let text = "// Particles raise dust at their origin.
            struct Params { origin: vec3<f32>, raise_by: f32 }
            fn update(p: ptr<function, Particle>, params: Params) {
                (*p).position = params.origin + params.raise_by;
            }";
        assert_eq!(analyse(text), Uses { origin: false, raise: false });
    }

    #[test]
    fn uses_are_found_through_pointers_copies_and_helpers() {
        let through_pointer =
            "fn update(p: ptr<function, Particle>) { (*p).position = (*p).origin; }";
        assert_eq!(analyse(through_pointer), Uses { origin: true, raise: false });
        let through_helper = "fn home(p: Particle) -> f32 { let copy = p; return copy.origin.x; }
            fn size(p: Particle) -> f32 { return home(p); }";
        assert_eq!(analyse(through_helper), Uses { origin: true, raise: false });
        let nested =
            "fn tell(p: Particle) { loop { if p.age > 1.0 { raise(p, 0u, vec4(0.0)); } break; } }
            fn update(p: ptr<function, Particle>) { tell(*p); }";
        assert_eq!(analyse(nested), Uses { origin: false, raise: true });
    }
}
