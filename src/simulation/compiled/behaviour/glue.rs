//! Writes the WGSL that calls a user's functions, with whichever parameters each one declares.
//!
//! The only text of the user's that goes into it is the names of fields, as naga has parsed them.

use std::{fmt::Write, hash::BuildHasher};

use bevy::{platform::hash::FixedHasher, prelude::*};
use naga::{Module, Scalar, ScalarKind, TypeInner};

use super::analysis::{is_called, is_from, loops_over_neighbours};
use crate::{effect::behaviour::Behaviour, gpu::kernel::reflect::plain_name};

/// The name by which the user's file is imported.
pub(super) const USER_MODULE: &str = "behaviour";

/// A field of `Params` or `Attributes`.
#[derive(Hash)]
pub(super) struct UserField {
    pub name: String,
    kind: ScalarKind,
    /// The number of components: 1 for a scalar, and 2 to 4 for a vector.
    lanes: usize,
}

fn scalar_name(kind: ScalarKind) -> &'static str {
    match kind {
        ScalarKind::Float => "f32",
        ScalarKind::Sint => "i32",
        _ => "u32",
    }
}

impl UserField {
    /// The field's type, as WGSL spells it.
    pub fn wgsl(&self) -> String {
        let scalar = scalar_name(self.kind);
        if self.lanes == 1 { scalar.into() } else { format!("vec{}<{scalar}>", self.lanes) }
    }

    /// A value of the field as an entry of the tables, or `None` if the numbers do not fit its type.
    pub fn encode(&self, numbers: &[f64]) -> Option<UVec4> {
        let mut words = UVec4::ZERO;
        for (lane, &number) in (numbers.len() == self.lanes).then_some(numbers)?.iter().enumerate()
        {
            words[lane] = match self.kind {
                ScalarKind::Float => (number as f32).to_bits(),
                ScalarKind::Sint => {
                    (f64::from(number as i32) == number).then_some(number as i32 as u32)?
                }
                _ => (f64::from(number as u32) == number).then_some(number as u32)?,
            };
        }
        Some(words)
    }
}

/// The fields of the struct of this name. There are none if the file has no such struct.
fn fields(module: &Module, name: &str) -> Result<Vec<UserField>, String> {
    let Some(TypeInner::Struct { members, .. }) = module
        .types
        .iter()
        .find(|(_, ty)| ty.name.as_deref() == Some(name))
        .map(|(_, ty)| &ty.inner)
    else {
        return Ok(Vec::new());
    };
    let to_field = |member: &naga::StructMember| {
        let field = member.name.clone().unwrap_or_default();
        match module.types[member.ty].inner {
            _ if field.ends_with(|last: char| last.is_ascii_digit()) => Err(format!(
                "`{name}.{field}` ends in a digit, which imports cannot keep; rename it"
            )),
            TypeInner::Scalar(Scalar { kind, width: 4 }) => {
                Ok(UserField { name: field, kind, lanes: 1 })
            }
            TypeInner::Vector { size, scalar: Scalar { kind, width: 4 } } => {
                Ok(UserField { name: field, kind, lanes: size as usize })
            }
            _ => Err(format!(
                "`{name}.{field}` must be an `f32`, `u32` or `i32`, or a vector of them"
            )),
        }
    };
    members.iter().map(to_field).collect()
}

/// The WGSL expression that calls one of the user's functions, if the file has that function.
fn call(module: &Module, name: &str) -> Result<Option<String>, String> {
    let Some((_, function)) =
        module.functions.iter().find(|(_, function)| function.name.as_deref() == Some(name))
    else {
        return Ok(None);
    };
    if name != "interact" && loops_over_neighbours(module, function) {
        return Err(format!(
            "`{name}` loops over neighbours, which only `interact` can do; move the loop there"
        ));
    }
    let result = function.result.as_ref().map(|result| &module.types[result.ty].inner);
    let color = TypeInner::Vector { size: naga::VectorSize::Quad, scalar: Scalar::F32 };
    match (name, result) {
        ("color", result) if result != Some(&color) => {
            return Err("`color` must return a `vec4<f32>`".into());
        }
        ("size", result) if result != Some(&TypeInner::Scalar(Scalar::F32)) => {
            return Err("`size` must return an `f32`".into());
        }
        ("spawn" | "update" | "interact", Some(_)) => {
            return Err(format!(
                "`{name}` must return nothing; let it take a `ptr<function, Particle>`"
            ));
        }
        _ => {}
    }
    let argument = |argument: &naga::FunctionArgument| {
        let (ty, prefix) = match module.types[argument.ty].inner {
            TypeInner::Pointer { base, space: naga::AddressSpace::Function }
                if result.is_none() =>
            {
                (base, "&")
            }
            _ => (argument.ty, ""),
        };
        match (plain_name(module.types[ty].name.as_deref().unwrap_or_default()), prefix) {
            ("Particle", _) => Ok(format!("{prefix}particle")),
            ("Attributes", _) => Ok(format!("{prefix}own")),
            ("Params", "") => Ok("user_params()".to_owned()),
            _ => Err(format!(
                "the parameter `{}` of `{name}` must be a `Particle`, `Attributes` or `Params`; \
                 `spawn`, `update` and `interact` can take a `ptr<function, _>` to the first two",
                argument.name.as_deref().unwrap_or_default()
            )),
        }
    };
    let arguments: Result<Vec<_>, _> = function.arguments.iter().map(argument).collect();
    Ok(Some(format!("user::{name}({})", arguments?.join(", "))))
}

/// Refuses a function that would never run, and whose name is nearly that of a hook which the file lacks.
fn check_spelling(module: &Module) -> Result<(), String> {
    let has = |name| module.functions.iter().any(|(_, own)| own.name.as_deref() == Some(name));
    for (handle, function) in module.functions.iter() {
        let name = function.name.as_deref().unwrap_or_default();
        let is_near =
            |hook: &&str| strsim::osa_distance(&name.to_lowercase(), hook) <= hook.len() / 3;
        let hook = ["spawn", "update", "interact", "color", "size"]
            .into_iter()
            .filter(is_near)
            .find(|hook| !has(hook));
        // A helper for numbers alone, such as `sine`, is no hook.
        let is_struct = |argument: &naga::FunctionArgument| {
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

/// The WGSL that moves a behaviour's `Attributes` between their channels and the variable `own`.
#[derive(Default)]
struct AttributeCode {
    /// The statements that declare `own` and load it.
    load: String,
    /// The statements that save it.
    save: String,
    /// How many channels the attributes take.
    channels: u32,
}

/// One scalar of a behaviour's `Attributes`.
struct Component {
    kind: ScalarKind,
    /// The WGSL that names it, such as `own.home[2]`.
    path: String,
}

impl AttributeCode {
    /// Each component takes a channel, except that floats in half precision come last, two to a channel.
    fn new(attributes: &[UserField], is_half_precision: bool) -> Self {
        let components = attributes.iter().flat_map(|field| {
            (0..field.lanes).map(move |lane| {
                let index = if field.lanes > 1 { format!("[{lane}]") } else { String::new() };
                Component { kind: field.kind, path: format!("own.{}{index}", field.name) }
            })
        });
        let (halves, whole): (Vec<_>, Vec<_>) = components
            .partition(|component| is_half_precision && component.kind == ScalarKind::Float);
        let mut code = Self::default();
        if !attributes.is_empty() {
            code.load += "var own: user::Attributes;";
        }
        whole.iter().for_each(|component| code.add_whole(component));
        halves.chunks(2).for_each(|pair| code.add_halves(pair));
        code
    }

    /// Takes the next channel, and returns the arguments by which `load` and `save` find a particle's word in it.
    fn next_channel(&mut self) -> String {
        let address = format!("words::channels.custom + {}u, slot", self.channels);
        self.channels += 1;
        address
    }

    fn add_whole(&mut self, Component { kind, path }: &Component) {
        let address = self.next_channel();
        let scalar = scalar_name(*kind);
        _ = write!(self.load, "{path} = bitcast<{scalar}>(words::load({address}));");
        _ = write!(self.save, "words::save({address}, bitcast<u32>({path}));");
    }

    /// `pair` has one or two floats. A lone one is saved in both halves of the word.
    fn add_halves(&mut self, pair: &[Component]) {
        let address = self.next_channel();
        for (Component { path, .. }, lane) in pair.iter().zip(["x", "y"]) {
            _ = write!(self.load, "{path} = unpack2x16float(words::load({address})).{lane};");
        }
        let both = format!("vec2({}, {})", pair[0].path, pair[pair.len() - 1].path);
        let word = format!("pack2x16float(clamp({both}, vec2(-65504.0), vec2(65504.0)))");
        _ = write!(self.save, "words::save({address}, {word});");
    }
}

/// A behaviour's `Attributes`, as far as they decide a swarm's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CustomAttributes {
    pub channels: u32,
    /// A hash of the fields' names and types. Particles cannot keep their words once those mean something else.
    pub hash: u64,
}

/// The generated module `bevy_motes::hooks`, and what was learnt about the behaviour in writing it.
pub(super) struct Glue {
    pub text: String,
    /// The fields of the behaviour's `Params`.
    pub params: Vec<UserField>,
    pub attributes: CustomAttributes,
    /// The behaviour has a function `color` or `size`.
    pub has_color: bool,
    pub has_interact: bool,
}

impl Glue {
    /// `builtin_modules` are the names of this crate's WGSL modules that the behaviour imports.
    pub fn new(
        module: &Module,
        builtin_modules: &[String],
        is_half_precision: bool,
    ) -> Result<Self, String> {
        if let Some((_, global)) = module.global_variables.iter().find(|(_, global)| {
            global.space != naga::AddressSpace::Private
                && !builtin_modules.iter().any(|builtin| is_from(global.name.as_deref(), builtin))
        }) {
            let name = plain_name(global.name.as_deref().unwrap_or_default());
            return Err(format!(
                "a behaviour cannot have the binding or shared variable `{name}`; use `Params` and `Attributes`"
            ));
        }
        let params = fields(module, "Params")?;
        let attributes = fields(module, "Attributes")?;
        let words: usize = attributes.iter().map(|field| field.lanes).sum();
        if params.len().max(words) > Behaviour::MAX_FIELDS {
            return Err("`Params` can have 64 fields, and `Attributes` 64 numbers in all".into());
        }
        check_spelling(module)?;
        let spawn = call(module, "spawn")?;
        let update = call(module, "update")?;
        let interact = call(module, "interact")?;
        let color = call(module, "color")?;
        let size = call(module, "size")?;
        let has_interact = interact.is_some();
        if [&spawn, &update, &interact, &color, &size].iter().all(|call| call.is_none()) {
            return Err(
                "it has no function `spawn`, `update`, `interact`, `color` or `size`".into()
            );
        }

        let mut text = format!(
            "#define_import_path bevy_motes::hooks\n#import \"{USER_MODULE}\" as user\n#import bevy_motes::behaviour::Particle\n\
             #import bevy_motes::attributes as words\n#import bevy_motes::tables as table\n#import bevy_motes::params as settings\n"
        );
        if !params.is_empty() {
            let value = |(index, field): (usize, &UserField)| {
                format!(
                    "bitcast<{}>(table::table_at(settings::motion_params.first_param + {index}u).{})",
                    field.wgsl(),
                    &"xyzw"[..field.lanes]
                )
            };
            _ = writeln!(
                text,
                "fn user_params() -> user::Params {{ return user::Params({}); }}",
                params.iter().enumerate().map(value).collect::<Vec<_>>().join(", ")
            );
        }
        let AttributeCode { load, save, channels } =
            AttributeCode::new(&attributes, is_half_precision);
        for (name, call) in [("spawn", spawn), ("update", update), ("interact", interact)] {
            let body = call.map(|call| format!("{load} {call}; {save}")).unwrap_or_default();
            _ = writeln!(
                text,
                "fn hook_{name}(before: Particle, slot: u32) -> Particle {{ var particle = before; {body} return particle; }}"
            );
        }
        let tint = color.as_deref().unwrap_or("vec4(1.0)");
        let scale = size.as_deref().unwrap_or("1.0");
        let body = if color.is_some() || size.is_some() {
            format!(
                "{load} words::save_tint(words::channels.behaviour_tint, slot, {tint}, {scale});"
            )
        } else {
            String::new()
        };
        _ = writeln!(text, "fn hook_color(particle: Particle, slot: u32) {{ {body} }}");

        let hash = if words > 0 { FixedHasher.hash_one(&attributes) } else { 0 };
        Ok(Self {
            text,
            params,
            attributes: CustomAttributes { channels, hash },
            has_color: color.is_some() || size.is_some(),
            has_interact,
        })
    }
}
