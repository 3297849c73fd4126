//! Finds out from a behaviour's parsed WGSL what it uses, so that a swarm pays for nothing else.

use naga::{Expression, Function, Handle, Module, Statement, Type, TypeInner, valid};
use naga_oil::compose::Composer;

use crate::simulation::compiled::user_functions::any_statement;

/// Whether `holds` for a function, or for one that it calls directly or through others.
pub(super) fn reaches(
    module: &Module,
    function: &Function,
    holds: impl Fn(&Function) -> bool,
) -> bool {
    let is_found = |function: &Function, found: &[bool]| {
        holds(function)
            || any_statement(
                &function.body,
                &mut |statement| matches!(statement, Statement::Call { function, .. } if found[function.index()]),
            )
    };
    // A function comes after all that it calls.
    let mut found = Vec::new();
    for (_, own) in module.functions.iter() {
        found.push(is_found(own, &found));
    }
    is_found(function, &found)
}

/// What any function of a behaviour does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Uses {
    /// It reads `Particle::origin`, so particles must keep where they were born.
    pub origin: bool,
    /// It calls `raise`.
    pub raise: bool,
    /// It may change `Particle::position` or `Particle::velocity`.
    pub motion: bool,
    /// It has the function `size`.
    pub size: bool,
}

impl Uses {
    pub(super) fn of(module: &Module) -> Result<Self, String> {
        let named = |name| Some(Composer::decorated_name(Some("bevy_motes::behaviour"), name));
        let (particle, raise) = (named("Particle"), named("raise"));
        let particle = module.types.iter().find(|(_, ty)| ty.name == particle).map(|(ty, _)| ty);
        // The validator works out the type of each expression.
        let types =
            valid::Validator::new(valid::ValidationFlags::empty(), valid::Capabilities::all())
                .validate(module)
                .map_err(|error| error.to_string())?;
        let mut uses = Self::default();
        for (handle, function) in module.functions.iter() {
            let typed = TypedFunction { module, function, types: &types[handle], particle };
            uses.origin |=
                function.expressions.iter().any(|(own, _)| typed.is_field(own, "origin"));
            uses.raise |= any_statement(
                &function.body,
                &mut |statement| matches!(statement, Statement::Call { function, .. } if module.functions[*function].name == raise),
            );
            uses.size |= function.name.as_deref() == Some("size");
            uses.motion |= any_statement(&function.body, &mut |statement| match statement {
                Statement::Store { pointer, .. } => {
                    typed.is_particle(*pointer) || typed.points_into_motion(*pointer)
                }
                Statement::Call { arguments, .. } => {
                    arguments.iter().any(|&own| typed.points_into_motion(own))
                }
                _ => false,
            });
        }
        Ok(uses)
    }
}

/// A function with the types of its expressions.
struct TypedFunction<'a> {
    module: &'a Module,
    function: &'a Function,
    types: &'a valid::FunctionInfo,
    /// The struct `Particle`, if the behaviour has imported it.
    particle: Option<Handle<Type>>,
}

impl TypedFunction<'_> {
    fn type_of(&self, expression: Handle<Expression>) -> &TypeInner {
        self.types[expression].ty.inner_with(&self.module.types)
    }

    /// Whether an expression is a `Particle`, or points to one.
    fn is_particle(&self, expression: Handle<Expression>) -> bool {
        self.particle.is_some_and(|particle| match *self.type_of(expression) {
            TypeInner::Pointer { base, .. } => base == particle,
            ref value => *value == self.module.types[particle].inner,
        })
    }

    /// Whether an expression is this field of a `Particle`, or points to it.
    fn is_field(&self, expression: Handle<Expression>, name: &str) -> bool {
        let particle = self.particle.map(|particle| &self.module.types[particle].inner);
        matches!((&self.function.expressions[expression], particle),
            (&Expression::AccessIndex { base, index }, Some(TypeInner::Struct { members, .. }))
                if self.is_particle(base) && members[index as usize].name.as_deref() == Some(name))
    }

    fn points_into_motion(&self, expression: Handle<Expression>) -> bool {
        match self.function.expressions[expression] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                self.type_of(expression).pointer_space().is_some()
                    && (self.is_field(expression, "position")
                        || self.is_field(expression, "velocity")
                        || self.points_into_motion(base))
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use bevy::prelude::*;

    use super::*;
    use crate::{gpu::kernel::compose::compose, simulation::compiled::behaviour::BEHAVIOUR};

    /// What a behaviour with this text is found to use.
    fn analyse(text: &str) -> Uses {
        let text = format!("#import bevy_motes::behaviour::{{Particle, raise}}\n{text}");
        let mut files = BEHAVIOUR.with_imports();
        files.push(Arc::new(Shader::from_wgsl(text, "own.wgsl")));
        let module = compose(&files, &[], &[]).unwrap();
        Uses::of(&module).unwrap()
    }

    #[test]
    fn words_in_comments_and_names_of_ones_own_do_not_count() {
        let text = "// Particles raise dust at their origin.
            struct Params { origin: vec3<f32>, raise_by: f32 }
            fn update(p: ptr<function, Particle>, params: Params) {
                (*p).position = params.origin + params.raise_by;
            }";
        assert_eq!(analyse(text), Uses { motion: true, ..default() });
    }

    #[test]
    fn uses_are_found_through_pointers_copies_and_helpers() {
        let through_pointer =
            "fn update(p: ptr<function, Particle>) { (*p).position = (*p).origin; }";
        assert_eq!(analyse(through_pointer), Uses { origin: true, motion: true, ..default() });
        let through_helper = "fn home(p: Particle) -> f32 { let copy = p; return copy.origin.x; }
            fn size(p: Particle) -> f32 { return home(p); }";
        assert_eq!(analyse(through_helper), Uses { origin: true, size: true, ..default() });
        let nested =
            "fn tell(p: Particle) { loop { if p.age > 1.0 { raise(p, 0u, vec4(0.0)); } break; } }
            fn update(p: ptr<function, Particle>) { tell(*p); }";
        assert_eq!(analyse(nested), Uses { raise: true, ..default() });
    }

    #[test]
    fn every_way_to_move_a_particle_is_found_and_reading_is_not() {
        let sets = |statements: &str| {
            let text = format!(
                "fn zero(v: ptr<function, vec3<f32>>) {{ *v = vec3(0.0); }}
                fn away(v: vec3<f32>) -> vec3<f32> {{ return -v; }}
                fn update(p: ptr<function, Particle>, old: Particle) {{ {statements} }}"
            );
            analyse(&text).motion
        };
        for statements in [
            "(*p).position.y += 1.0;",
            "(*p).position[(*p).id % 3u] = 0.0;",
            "zero(&(*p).position);",
            "let own = &(*p).position; if old.alive { *own = vec3(0.0); }",
            "*p = old;",
            "(*p).velocity *= 2.0;",
        ] {
            assert!(sets(statements), "{statements}");
        }
        assert!(!sets(
            "var own = away((*p).position) + old.velocity; zero(&own); (*p).alive = own.x > (*p).velocity.y;"
        ));
    }
}
