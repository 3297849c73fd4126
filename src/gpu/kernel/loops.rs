//! Gives an end to the loops of a user's functions in a built-in kernel.
//!
//! A driver may take a loop with no end for unreachable, and drop the bounds checks around it. wgpu can
//! rule that out, but only for all loops of a kernel, which keeps the built-in ones from being unrolled.

use bevy::platform::collections::HashSet;
use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, LocalVariable, Module, Scalar,
    Span, Statement, Type, TypeInner,
};

use super::reflect::plain_name;

/// The functions through which a kernel calls a user's have names that start with this.
const HOOK: &str = "hook_";

/// Ends each loop in the hooks, and in all that they call, once its function has gone round 2³² times.
pub(super) fn bound_loops_of_hooks(module: &mut Module) {
    let word = Type { name: None, inner: TypeInner::Scalar(Scalar::U32) };
    let word = module.types.insert(word, Span::UNDEFINED);
    let mut called = HashSet::new();
    // A function comes after those that it calls.
    for (handle, function) in module.functions.iter_mut().rev() {
        let is_hook = plain_name(function.name.as_deref().unwrap_or_default()).starts_with(HOOK);
        if is_hook || called.contains(&handle) {
            let mut body = std::mem::take(&mut function.body);
            LoopBounder { function, word, rounds: None, called: &mut called }.visit(&mut body);
            function.body = body;
        }
    }
}

/// Bounds the loops of one function, and notes what it calls.
struct LoopBounder<'a> {
    function: &'a mut Function,
    word: Handle<Type>,
    /// The variable that counts the rounds of all its loops.
    rounds: Option<Handle<LocalVariable>>,
    called: &'a mut HashSet<Handle<Function>>,
}

impl LoopBounder<'_> {
    fn visit(&mut self, block: &mut Block) {
        for statement in block.iter_mut() {
            match statement {
                Statement::Call { function, .. } => _ = self.called.insert(*function),
                Statement::Block(inner) => self.visit(inner),
                Statement::If { accept, reject, .. } => {
                    self.visit(accept);
                    self.visit(reject);
                }
                Statement::Switch { cases, .. } => {
                    cases.iter_mut().for_each(|case| self.visit(&mut case.body))
                }
                Statement::Loop { body, continuing, .. } => {
                    self.visit(body);
                    self.visit(continuing);
                    body.splice(..0, self.count_round());
                }
                _ => {}
            }
        }
    }

    /// `if rounds == 0xffffffffu { break; } rounds += 1u;`
    fn count_round(&mut self) -> Block {
        let Function { local_variables, expressions, .. } = self.function;
        let rounds = *self.rounds.get_or_insert_with(|| {
            let variable = LocalVariable { name: Some("rounds".into()), ty: self.word, init: None };
            local_variables.append(variable, Span::UNDEFINED)
        });
        let mut add = |expression| expressions.append(expression, Span::UNDEFINED);
        let pointer = add(Expression::LocalVariable(rounds));
        let [one, most] =
            [1, u32::MAX].map(|number| add(Expression::Literal(Literal::U32(number))));
        let left = add(Expression::Load { pointer });
        let condition = add(Expression::Binary { op: BinaryOperator::Equal, left, right: most });
        let value = add(Expression::Binary { op: BinaryOperator::Add, left, right: one });
        let accept = Block::from_vec(vec![Statement::Break]);
        Block::from_vec(vec![
            Statement::Emit(naga::Range::new_from_bounds(left, value)),
            Statement::If { condition, accept, reject: Block::new() },
            Statement::Store { pointer, value },
        ])
    }
}

#[cfg(test)]
mod tests {
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;

    #[test]
    fn only_the_loops_that_hooks_reach_are_bounded() {
        let text = "
            fn spin() { loop { if false { loop {} } } }
            fn hook_update() { if true { spin(); } }
            fn built_in() { loop { hook_update(); } }";
        let mut module = naga::front::wgsl::parse_str(text).unwrap();
        bound_loops_of_hooks(&mut module);
        let info =
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
        let flags = naga::back::wgsl::WriterFlags::empty();
        let written = naga::back::wgsl::write_string(&module, &info, flags).unwrap();
        let breaks: Vec<_> = written
            .split("fn ")
            .skip(1)
            .map(|function| function.matches("break").count())
            .collect();
        assert_eq!(breaks, [2, 0, 0], "{written}");
    }
}
