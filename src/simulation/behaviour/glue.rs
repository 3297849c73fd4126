//! Writes the WGSL that calls a user's functions, with whichever parameters each one declares.
//!
//! The only text of the user's that goes into it is the names of fields, as naga has parsed them.

use std::{fmt::Write, hash::BuildHasher};

use bevy::{platform::hash::FixedHasher, prelude::*};
use naga::{Module, Scalar, ScalarKind, TypeInner};

use crate::{effect::behaviour::Behaviour, gpu::kernel::reflect::plain_name};

/// The name by which the user's file is imported.
pub(super) const USER_MODULE: &str = "behaviour";

/// A field of `Params` or `Attributes`.
#[derive(Hash)]
pub(super) struct Field {
    pub name: String,
    kind: ScalarKind,
    lanes: usize,
}

impl Field {
    pub fn wgsl(&self) -> String {
        let scalar = match self.kind {
            ScalarKind::Float => "f32",
            ScalarKind::Sint => "i32",
            _ => "u32",
        };
        if self.lanes == 1 { scalar.into() } else { format!("vec{}<{scalar}>", self.lanes) }
    }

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
fn fields(module: &Module, name: &str) -> Result<Vec<Field>, String> {
    let Some(TypeInner::Struct { members, .. }) = module
        .types
        .iter()
        .find(|(_, ty)| ty.name.as_deref() == Some(name))
        .map(|(_, ty)| &ty.inner)
    else {
        return Ok(Vec::new());
    };
    let field = |member: &naga::StructMember| {
        let own = member.name.clone().unwrap_or_default();
        match module.types[member.ty].inner {
            _ if own.ends_with(|last: char| last.is_ascii_digit()) => {
                Err(format!("`{name}.{own}` ends in a digit, which imports cannot keep; rename it"))
            }
            TypeInner::Scalar(Scalar { kind, width: 4 }) => Ok(Field { name: own, kind, lanes: 1 }),
            TypeInner::Vector { size, scalar: Scalar { kind, width: 4 } } => {
                Ok(Field { name: own, kind, lanes: size as usize })
            }
            _ => {
                Err(format!("`{name}.{own}` must be an `f32`, `u32` or `i32`, or a vector of them"))
            }
        }
    };
    members.iter().map(field).collect()
}

/// Whether a name was declared in a module whose path starts with `prefix`, of a multiple of five letters.
fn is_from(name: Option<&String>, prefix: &str) -> bool {
    let mark = naga_oil::compose::Composer::decorated_name(Some(prefix), "");
    name.is_some_and(|name| name.contains(&mark[..mark.len() - 1]))
}

/// Whether some statements call into `bevy_motes::neighbours`.
fn searches(module: &Module, block: &naga::Block) -> bool {
    use naga::Statement::{Block, Call, If, Loop, Switch};
    block.iter().any(|statement| match statement {
        Call { function, .. } => {
            is_from(module.functions[*function].name.as_ref(), "bevy_motes::neighbou")
                || searches(module, &module.functions[*function].body)
        }
        Block(inner) => searches(module, inner),
        If { accept: one, reject: other, .. } | Loop { body: one, continuing: other, .. } => {
            searches(module, one) || searches(module, other)
        }
        Switch { cases, .. } => cases.iter().any(|case| searches(module, &case.body)),
        _ => false,
    })
}

/// The call of one of the user's functions, if the file has it.
fn call(module: &Module, name: &str) -> Result<Option<String>, String> {
    let Some((_, function)) =
        module.functions.iter().find(|(_, function)| function.name.as_deref() == Some(name))
    else {
        return Ok(None);
    };
    if name != "interact" && searches(module, &function.body) {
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
            ("Params", "") => Ok("given()".to_owned()),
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

/// The statements that load `own` and that save it, and the planes that it takes.
fn transfers(attributes: &[Field], is_compact: bool) -> (String, String, u32) {
    let lanes = attributes.iter().flat_map(|field| {
        let index = |lane| if field.lanes > 1 { format!("[{lane}]") } else { String::new() };
        (0..field.lanes).map(move |lane| (field, format!("own.{}{}", field.name, index(lane))))
    });
    let (halves, whole): (Vec<_>, Vec<_>) =
        lanes.partition(|(field, _)| is_compact && field.kind == ScalarKind::Float);
    let (mut load, mut save, mut planes) = (String::new(), String::new(), 0);
    if !attributes.is_empty() {
        load += "var own: user::Attributes;";
    }
    for sharers in
        whole.chunks(1).map(|own| (own, false)).chain(halves.chunks(2).map(|own| (own, true)))
    {
        let (place, (field, first)) =
            (format!("words::planes.custom + {planes}u, slot"), &sharers.0[0]);
        let word = if let (pair, true) = sharers {
            for ((_, own), lane) in pair.iter().zip(["x", "y"]) {
                _ = write!(load, "{own} = unpack2x16float(words::load({place})).{lane};");
            }
            format!(
                "pack2x16float(clamp(vec2({first}, {}), vec2(-65504.0), vec2(65504.0)))",
                pair[pair.len() - 1].1
            )
        } else {
            let scalar = Field { name: String::new(), lanes: 1, ..**field }.wgsl();
            _ = write!(load, "{first} = bitcast<{scalar}>(words::load({place}));");
            format!("bitcast<u32>({first})")
        };
        _ = write!(save, "words::save({place}, {word});");
        planes += 1;
    }
    (load, save, planes)
}

pub(super) struct Glue {
    pub text: String,
    pub params: Vec<Field>,
    pub attributes: (u32, u64),
    pub has_color: bool,
    pub has_interact: bool,
}

impl Glue {
    pub fn new(module: &Module, is_compact: bool) -> Result<Self, String> {
        if let Some((_, global)) = module.global_variables.iter().find(|(_, global)| {
            global.space != naga::AddressSpace::Private
                && !is_from(global.name.as_ref(), "bevy_motes")
        }) {
            let name = plain_name(global.name.as_deref().unwrap_or_default());
            return Err(format!(
                "a behaviour cannot have the binding or shared variable `{name}`; use `Params` and `Attributes`"
            ));
        }
        let (params, attributes) = (fields(module, "Params")?, fields(module, "Attributes")?);
        let words: usize = attributes.iter().map(|field| field.lanes).sum();
        if params.len().max(words) > Behaviour::MAX_FIELDS {
            return Err("`Params` can have 64 fields, and `Attributes` 64 numbers in all".into());
        }
        let [spawn, update, interact] =
            [call(module, "spawn")?, call(module, "update")?, call(module, "interact")?];
        let ([color, size], has_interact) =
            ([call(module, "color")?, call(module, "size")?], interact.is_some());
        if [&spawn, &update, &interact, &color, &size].iter().all(|call| call.is_none()) {
            return Err(
                "it has no function `spawn`, `update`, `interact`, `color` or `size`".into()
            );
        }

        let mut text = format!(
            "#define_import_path bevy_motes::hooks\n#import \"{USER_MODULE}\" as user\n#import bevy_motes::behaviour::Particle\n\
             #import bevy_motes::attributes as words\n#import bevy_motes::tables as table\n#import bevy_motes::step as settings\n"
        );
        if !params.is_empty() {
            let value = |(index, field): (usize, &Field)| {
                format!(
                    "bitcast<{}>(table::table_at(settings::extras.first_param + {index}u).{})",
                    field.wgsl(),
                    &"xyzw"[..field.lanes]
                )
            };
            _ = writeln!(
                text,
                "fn given() -> user::Params {{ return user::Params({}); }}",
                params.iter().enumerate().map(value).collect::<Vec<_>>().join(", ")
            );
        }
        let (load, save, planes) = transfers(&attributes, is_compact);
        for (name, call) in [("spawn", spawn), ("update", update), ("interact", interact)] {
            let body = call.map(|call| format!("{load} {call}; {save}")).unwrap_or_default();
            _ = writeln!(
                text,
                "fn hook_{name}(shown: Particle, slot: u32) -> Particle {{ var particle = shown; {body} return particle; }}"
            );
        }
        let (paint, scale) =
            (color.as_deref().unwrap_or("vec4(1.0)"), size.as_deref().unwrap_or("1.0"));
        let body = if color.is_some() || size.is_some() {
            format!("{load} words::save_look(words::planes.paint, slot, {paint}, {scale});")
        } else {
            String::new()
        };
        _ = writeln!(text, "fn hook_color(particle: Particle, slot: u32) {{ {body} }}");

        let hash = if words > 0 { FixedHasher.hash_one(&attributes) } else { 0 };
        Ok(Self {
            text,
            params,
            attributes: (planes, hash),
            has_color: color.is_some() || size.is_some(),
            has_interact,
        })
    }
}
