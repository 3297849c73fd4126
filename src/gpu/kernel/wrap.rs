//! Puts a new entry point around a user's, which turns surplus threads away and gives the others
//! the indices that they would have on a device with no limit on workgroups.

use naga::{
    Binding, Block, BuiltIn, Expression, Function, FunctionArgument, Handle, Module, Span,
    Statement, Type, TypeInner,
};
use naga_oil::compose::ImportDefinition;

use super::reflect::plain_name;

/// What a user's entry point is called once the wrapper has taken its name.
pub(super) const WRAPPED: &str = "motes_kernel";

/// The functions of `launch.wgsl` that the wrapper calls.
pub(super) fn helpers() -> ImportDefinition {
    let items = [
        "launched_groups",
        "launched_group",
        "launched_thread",
        "group_is_wanted",
        "thread_is_wanted",
    ];
    ImportDefinition { import: "bevy_motes::launch".into(), items: items.map(String::from).into() }
}

/// Whether threads wait for or talk to each other, so that none may be turned away alone.
pub(super) fn cooperates(module: &Module, block: &Block) -> bool {
    let within = |block| cooperates(module, block);
    block.iter().any(|statement| match statement {
        Statement::ControlBarrier(_)
        | Statement::WorkGroupUniformLoad { .. }
        | Statement::SubgroupBallot { .. }
        | Statement::SubgroupGather { .. }
        | Statement::SubgroupCollectiveOperation { .. }
        | Statement::CooperativeStore { .. } => true,
        Statement::Block(block) => within(block),
        Statement::If { accept, reject, .. } => within(accept) || within(reject),
        Statement::Loop { body, continuing, .. } => within(body) || within(continuing),
        Statement::Switch { cases, .. } => cases.iter().any(|case| within(&case.body)),
        Statement::Call { function, .. } => within(&module.functions[*function].body),
        _ => false,
    })
}

/// Wraps the module's only entry point. The module was composed with [`helpers`].
pub(super) fn wrap(module: &mut Module, whole_groups: bool) {
    let mut inner = std::mem::take(&mut module.entry_points[0].function);
    let index_type = Type {
        name: None,
        inner: TypeInner::Vector { size: naga::VectorSize::Tri, scalar: naga::Scalar::U32 },
    };
    let index_type = module.types.insert(index_type, Span::UNDEFINED);

    let mut wrapper =
        Wrapper { module, function: Function { name: inner.name.take(), ..Default::default() } };
    let real_group = wrapper.input(&Binding::BuiltIn(BuiltIn::WorkGroupId), index_type);
    let local = wrapper.input(&Binding::BuiltIn(BuiltIn::LocalInvocationId), index_type);
    let groups = wrapper.call("launched_groups", vec![]);
    let group = wrapper.call("launched_group", vec![real_group]);
    let thread = wrapper.call("launched_thread", vec![group, local]);
    // Browsers accept barriers only under a condition that is plainly the same for a whole group.
    let condition = match whole_groups {
        true => wrapper.call("group_is_wanted", vec![group]),
        false => wrapper.call("thread_is_wanted", vec![group, thread]),
    };

    let replaced = [
        (BuiltIn::GlobalInvocationId, thread),
        (BuiltIn::WorkGroupId, group),
        (BuiltIn::NumWorkGroups, groups),
        (BuiltIn::LocalInvocationId, local),
    ];
    let arguments = inner
        .arguments
        .iter_mut()
        .map(|argument| wrapper.value(argument.binding.take(), argument.ty, &replaced))
        .collect();
    let mut outer = wrapper.function;
    inner.name = Some(WRAPPED.into());
    let function = module.functions.append(inner, Span::UNDEFINED);
    let accept = Block::from_vec(vec![Statement::Call { function, arguments, result: None }]);
    outer.body.push(Statement::If { condition, accept, reject: Block::new() }, Span::UNDEFINED);
    module.entry_points[0].function = outer;
}

struct Wrapper<'a> {
    module: &'a Module,
    function: Function,
}

impl Wrapper<'_> {
    fn add(&mut self, expression: Expression) -> Handle<Expression> {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    fn input(&mut self, binding: &Binding, ty: Handle<Type>) -> Handle<Expression> {
        let index = self.function.arguments.len() as u32;
        let name = Some(format!("input_{index}"));
        self.function.arguments.push(FunctionArgument { name, ty, binding: Some(binding.clone()) });
        self.add(Expression::FunctionArgument(index))
    }

    fn call(&mut self, helper: &str, arguments: Vec<Handle<Expression>>) -> Handle<Expression> {
        let is_helper = |name: &str| name != helper && plain_name(name) == helper;
        let (function, _) = (self.module.functions.iter())
            .find(|(_, function)| function.name.as_deref().is_some_and(is_helper))
            .expect("the helpers were imported");
        let result = self.add(Expression::CallResult(function));
        self.function
            .body
            .push(Statement::Call { function, arguments, result: Some(result) }, Span::UNDEFINED);
        result
    }

    /// The value for one argument of the user's entry point, or for one member of it.
    fn value(
        &mut self,
        binding: Option<Binding>,
        ty: Handle<Type>,
        replaced: &[(BuiltIn, Handle<Expression>)],
    ) -> Handle<Expression> {
        if let Some(binding) = binding {
            let known = replaced.iter().find(|(builtin, _)| binding == Binding::BuiltIn(*builtin));
            return known.map_or_else(|| self.input(&binding, ty), |(_, value)| *value);
        }
        let TypeInner::Struct { members, .. } = &self.module.types[ty].inner else {
            unreachable!("a valid entry point has bindings on all inputs but structs");
        };
        let components = members
            .iter()
            .map(|member| self.value(member.binding.clone(), member.ty, replaced))
            .collect();
        let composed = self.add(Expression::Compose { ty, components });
        self.function.body.push(
            Statement::Emit(naga::Range::new_from_bounds(composed, composed)),
            Span::UNDEFINED,
        );
        composed
    }
}
