//! Adds a check to every index in a module, which records those that are out of bounds.
//!
//! Nothing that the module has is changed: each check is new statements after the access is computed.
//! A check only updates a variable of its thread, without a branch, and the thread writes that to the image
//! when it ends. A store at every check would take a driver many times longer to compile.

use naga::{
    ArraySize, BinaryOperator, Block, Expression, Function, GlobalVariable, Handle, ImageQuery,
    Literal, Module, Scalar, ScalarKind, Span, Statement, Type, TypeInner, UniqueArena, VectorSize,
    valid::{FunctionInfo, ModuleInfo},
};

use super::{
    overrun::{BINDING, IndexSite, LOCATION, TEXELS},
    reflect::plain_name,
    wrap::WRAPPED,
};

/// Instruments a module with one entry point. `info` is what validating it gave.
pub(super) fn report_overruns(module: &mut Module, info: &ModuleInfo, file: &str) {
    let mut add_type = |inner| module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
    let [coordinates, texel] = [VectorSize::Bi, VectorSize::Quad]
        .map(|size| add_type(TypeInner::Vector { size, scalar: Scalar::U32 }));
    let class = naga::ImageClass::Storage {
        format: naga::StorageFormat::Rgba32Uint,
        access: naga::StorageAccess::STORE,
    };
    let image = GlobalVariable {
        name: Some(BINDING.into()),
        space: naga::AddressSpace::Handle,
        binding: Some(LOCATION),
        ty: add_type(TypeInner::Image { dim: naga::ImageDimension::D2, arrayed: false, class }),
        init: None,
        memory_decorations: naga::MemoryDecorations::empty(),
    };
    let latest = GlobalVariable {
        name: Some("motes_latest_overrun".into()),
        space: naga::AddressSpace::Private,
        binding: None,
        ty: texel,
        ..image.clone()
    };
    let [image, latest] =
        [image, latest].map(|global| module.global_variables.append(global, Span::UNDEFINED));
    let record = OverrunGlobals { image, latest, coordinates, texel };

    let Module { types, global_variables: globals, functions, entry_points, .. } = module;
    let entry = &mut entry_points[0];
    let helpers = functions.iter_mut().map(|(handle, function)| (function, &info[handle], false));
    let main = (&mut entry.function, info.get_entry_point(0), true);
    for (function, info, is_entry_point) in helpers.chain([main]) {
        let mut body = std::mem::take(&mut function.body);
        let kernel = &entry.name;
        if is_entry_point && !matches!(body.last(), Some(Statement::Return { .. })) {
            body.push(Statement::Return { value: None }, Span::UNDEFINED);
        }
        CheckInserter { file, kernel, types, globals, function, info, is_entry_point, record }
            .visit(&mut body);
        function.body = body;
    }
}

/// The globals and types with which a module records overruns.
#[derive(Clone, Copy)]
struct OverrunGlobals {
    image: Handle<GlobalVariable>,
    /// The texel for a thread's latest overrun, or zeros.
    latest: Handle<GlobalVariable>,
    /// The types of the image's coordinates and texels.
    coordinates: Handle<Type>,
    texel: Handle<Type>,
}

/// Adds the checks of one function.
struct CheckInserter<'a> {
    file: &'a str,
    kernel: &'a str,
    types: &'a UniqueArena<Type>,
    globals: &'a naga::Arena<GlobalVariable>,
    function: &'a mut Function,
    info: &'a FunctionInfo,
    is_entry_point: bool,
    record: OverrunGlobals,
}

type ExpressionHandle = Handle<Expression>;

impl CheckInserter<'_> {
    fn visit(&mut self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            let mut checks = Block::new();
            match &mut statement {
                Statement::Emit(values) => {
                    values.clone().for_each(|value| self.check(value, &mut checks))
                }
                &mut (Statement::ImageStore { image, coordinate, array_index, .. }
                | Statement::ImageAtomic { image, coordinate, array_index, .. }) => {
                    self.check_count(image, array_index, ImageQuery::NumLayers, &mut checks);
                    self.check_texel(image, coordinate, None, &mut checks)
                }
                Statement::Block(inner) => self.visit(inner),
                Statement::If { accept: one, reject: other, .. }
                | Statement::Loop { body: one, continuing: other, .. } => {
                    self.visit(one);
                    self.visit(other);
                }
                Statement::Switch { cases, .. } => {
                    cases.iter_mut().for_each(|case| self.visit(&mut case.body))
                }
                Statement::Return { .. } if self.is_entry_point => self.store_latest(block),
                _ => {}
            }
            block.push(statement, span);
            block.extend_block(checks);
        }
    }

    /// Adds an expression, and where it needs one, the statement that evaluates it.
    fn add(&mut self, expression: Expression, block: &mut Block) -> ExpressionHandle {
        let is_emitted = !expression.needs_pre_emit();
        let value = self.function.expressions.append(expression, Span::UNDEFINED);
        if is_emitted {
            block
                .push(Statement::Emit(naga::Range::new_from_bounds(value, value)), Span::UNDEFINED);
        }
        value
    }

    fn number(&mut self, number: u32, block: &mut Block) -> ExpressionHandle {
        self.add(Expression::Literal(Literal::U32(number)), block)
    }

    /// What an expression is, or points to.
    fn shape_of(&self, value: ExpressionHandle) -> TypeInner {
        match self.info[value].ty.inner_with(self.types) {
            TypeInner::Pointer { base, .. } => self.types[*base].inner.clone(),
            &TypeInner::ValuePointer { size: Some(size), scalar, .. } => {
                TypeInner::Vector { size, scalar }
            }
            other => other.clone(),
        }
    }

    /// Checks an expression if it is an access.
    fn check(&mut self, value: ExpressionHandle, block: &mut Block) {
        let (base, index) = match self.function.expressions[value] {
            Expression::Access { base, index } => (base, index),
            // The compiler has checked all other constant indices.
            Expression::AccessIndex { base, index }
                if matches!(
                    self.shape_of(base),
                    TypeInner::Array { size: ArraySize::Dynamic, .. }
                ) =>
            {
                (base, self.number(index, block))
            }
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                self.check_texel(image, coordinate, level, block);
                // A wrong level also makes the size wrong, so it is recorded later, over that.
                self.check_count(image, level, ImageQuery::NumLevels, block);
                self.check_count(image, array_index, ImageQuery::NumLayers, block);
                return self.check_count(image, sample, ImageQuery::NumSamples, block);
            }
            _ => return,
        };
        let len = match self.shape_of(base) {
            TypeInner::Array { size: ArraySize::Dynamic, .. } => {
                self.add(Expression::ArrayLength(base), block)
            }
            TypeInner::Array { size: ArraySize::Constant(len), .. } => {
                self.number(len.get(), block)
            }
            TypeInner::Vector { size, .. } | TypeInner::Matrix { columns: size, .. } => {
                self.number(size as u32, block)
            }
            _ => return,
        };
        self.record_unless_below(base, index, len, block);
    }

    /// Checks the index of a level, a layer or a sample, if the access has one.
    fn check_count(
        &mut self,
        image: ExpressionHandle,
        index: Option<ExpressionHandle>,
        query: ImageQuery,
        block: &mut Block,
    ) {
        if let Some(index) = index {
            let count = self.add(Expression::ImageQuery { image, query }, block);
            self.record_unless_below(image, index, count, block);
        }
    }

    fn check_texel(
        &mut self,
        image: ExpressionHandle,
        coordinates: ExpressionHandle,
        level: Option<ExpressionHandle>,
        block: &mut Block,
    ) {
        let query = ImageQuery::Size { level };
        let size = self.add(Expression::ImageQuery { image, query }, block);
        let TypeInner::Vector { size: axes, .. } = self.shape_of(coordinates) else {
            return self.record_unless_below(image, coordinates, size, block);
        };
        for index in 0..axes as u32 {
            let [coordinate, len] = [coordinates, size]
                .map(|base| self.add(Expression::AccessIndex { base, index }, block));
            self.record_unless_below(image, coordinate, len, block);
        }
    }

    fn record_unless_below(
        &mut self,
        array: ExpressionHandle,
        index: ExpressionHandle,
        len: ExpressionHandle,
        block: &mut Block,
    ) {
        let function = self.function.name.as_deref().filter(|name| *name != WRAPPED);
        let site = IndexSite {
            file: self.file.into(),
            kernel: self.kernel.into(),
            function: function.map_or(self.kernel, plain_name).into(),
            array: plain_name(self.name_of(array).unwrap_or("a value")).into(),
        };
        let site = site.number();
        // A negative index becomes a large one.
        let index = Expression::As { expr: index, kind: ScalarKind::Uint, convert: None };
        let left = self.add(index, block);
        let condition = self
            .add(Expression::Binary { op: BinaryOperator::GreaterEqual, left, right: len }, block);

        let [site, zero] = [site + 1, 0].map(|number| self.number(number, block));
        let components = vec![site, left, len, zero];
        let accept = self.add(Expression::Compose { ty: self.record.texel, components }, block);
        let pointer = self.add(Expression::GlobalVariable(self.record.latest), block);
        let reject = self.add(Expression::Load { pointer }, block);
        let value = self.add(Expression::Select { condition, accept, reject }, block);
        block.push(Statement::Store { pointer, value }, Span::UNDEFINED);
    }

    /// Writes the thread's latest overrun to the image, if it has had one.
    fn store_latest(&mut self, block: &mut Block) {
        let [image, pointer] = [self.record.image, self.record.latest]
            .map(|global| self.add(Expression::GlobalVariable(global), block));
        let value = self.add(Expression::Load { pointer }, block);
        let left = self.add(Expression::AccessIndex { base: value, index: 0 }, block);
        let [zero, texels] = [0, TEXELS].map(|number| self.number(number, block));
        let [condition, column] =
            [(BinaryOperator::NotEqual, zero), (BinaryOperator::Modulo, texels)]
                .map(|(op, right)| self.add(Expression::Binary { op, left, right }, block));
        let place =
            Expression::Compose { ty: self.record.coordinates, components: vec![column, zero] };
        let coordinate = self.add(place, block);
        let store = Statement::ImageStore { image, coordinate, array_index: None, value };
        let accept = Block::from_vec(vec![store]);
        block.push(Statement::If { condition, accept, reject: Block::new() }, Span::UNDEFINED);
    }

    /// The name of the variable that an expression is a part of.
    fn name_of(&self, value: ExpressionHandle) -> Option<&str> {
        let function = &*self.function;
        match function.expressions[value] {
            Expression::GlobalVariable(global) => self.globals[global].name.as_deref(),
            Expression::LocalVariable(local) => function.local_variables[local].name.as_deref(),
            Expression::FunctionArgument(index) => {
                function.arguments[index as usize].name.as_deref()
            }
            Expression::Access { base, .. }
            | Expression::AccessIndex { base, .. }
            | Expression::Load { pointer: base } => self.name_of(base),
            _ => function.named_expressions.get(&value).map(String::as_str),
        }
    }
}
