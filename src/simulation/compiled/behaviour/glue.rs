//! Writes the WGSL that calls a user's functions, with whichever parameters each one declares.
//!
//! The only text of the user's that goes into it is the names of fields, as naga has parsed them.

use std::fmt::Write;

use naga::{Module, Scalar, TypeInner};

use super::analysis::loops_over_neighbours;
use crate::{
    forces::images::{SLOT_NAMES, behaviour_slot},
    gpu::kernel::reflect::plain_name,
    simulation::{
        compiled::{
            user_fields::{AttributeCode, AttributeFormat, CustomAttributes, UserStructs},
            user_functions::{check_spelling, function_named, is_texture, texture_names},
        },
        data::attribute_fields::UserField,
    },
};

/// The name by which the user's file is imported.
pub(super) const USER_MODULE: &str = "behaviour";

/// The WGSL expression that calls one of the user's functions, if the file has that function.
fn call(module: &Module, name: &str, textures: &[String]) -> Result<Option<String>, String> {
    let Some((_, function)) = function_named(module, name) else {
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
        let texture = textures.iter().position(|known| Some(known) == argument.name.as_ref());
        if let Some(index) = texture.filter(|_| is_texture(module, argument) && name != "interact")
        {
            return Ok(format!("images::{}", SLOT_NAMES[behaviour_slot(index)]));
        }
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
            ("Params", "") => Ok("user_params(slot)".to_owned()),
            _ => Err(format!(
                "the parameter `{}` of `{name}` must be a `Particle`, `Attributes` or `Params`; \
                 `spawn`, `update` and `interact` can take a `ptr<function, _>` to the first two, \
                 and all but `interact` a `texture_2d<f32>`",
                argument.name.as_deref().unwrap_or_default()
            )),
        }
    };
    let arguments: Result<Vec<_>, _> = function.arguments.iter().map(argument).collect();
    Ok(Some(format!("user::{name}({})", arguments?.join(", "))))
}

/// The generated module `bevy_motes::hooks`, and what was learnt about the behaviour in writing it.
pub(super) struct Glue {
    pub text: String,
    /// The fields of the behaviour's `Params`.
    pub params: Vec<UserField>,
    /// Those of its `Attributes`.
    pub fields: Vec<UserField>,
    pub attributes: CustomAttributes,
    /// The behaviour has a function `color` or `size`.
    pub has_color: bool,
    pub has_interact: bool,
    pub textures: Vec<String>,
}

impl Glue {
    pub fn new(module: &Module, is_half_precision: bool, raises: bool) -> Result<Self, String> {
        let structs = UserStructs::of(module)?;
        check_spelling(module, &["spawn", "update", "interact", "color", "size"])?;
        let textures = texture_names(module, &["spawn", "update", "color", "size"])?;
        let call = |name| call(module, name, &textures);
        let (spawn, update, interact) = (call("spawn")?, call("update")?, call("interact")?);
        let (color, size) = (call("color")?, call("size")?);
        let has_interact = interact.is_some();
        if [&spawn, &update, &interact, &color, &size].iter().all(|call| call.is_none()) {
            return Err(
                "it has no function `spawn`, `update`, `interact`, `color` or `size`".into()
            );
        }

        let mut text = format!(
            "#define_import_path bevy_motes::hooks\n#import \"{USER_MODULE}\" as user\n#import bevy_motes::behaviour::Particle\n\
             #import bevy_motes::attributes as words\n#import bevy_motes::tables as table\n#import bevy_motes::driven as driven\n"
        );
        if raises {
            text += "#import bevy_motes::feedback as feedback\n";
        }
        if !textures.is_empty() {
            text += "#import bevy_motes::field_images as images\n";
        }
        // The kernel of `interact` has no textures, and calls no other hook.
        let guarded = |name, body: String| match name == "interact" || textures.is_empty() {
            true => body,
            false => format!("\n#ifdef TEXTURES\n{body}\n#endif\n"),
        };
        if !structs.params.is_empty() {
            let params = structs.params_from(|index| format!("table::table_at(first + {index}u)"));
            let first =
                "driven::block_of(words::instance_of(slot)) + driven::DRIVEN_RECORD_ENTRIES";
            _ = writeln!(
                text,
                "fn user_params(slot: u32) -> user::Params {{ let first = {first}; return {params}; }}"
            );
        }
        let complete = if raises { "feedback::complete_raised();" } else { "" };
        let format = if is_half_precision { AttributeFormat::Half } else { AttributeFormat::Whole };
        let AttributeCode { load, save, attributes } =
            AttributeCode::new(&structs.attributes, format);
        for (name, call) in [("spawn", spawn), ("update", update), ("interact", interact)] {
            let body = call
                .map(|call| guarded(name, format!("{load} {call}; {save} {complete}")))
                .unwrap_or_default();
            _ = writeln!(
                text,
                "fn hook_{name}(before: Particle, slot: u32) -> Particle {{ var particle = before; {body} return particle; }}"
            );
        }
        let tint = color.as_deref().unwrap_or("vec4(1.0)");
        let scale = size.as_deref().unwrap_or("1.0");
        let body = if color.is_some() || size.is_some() {
            format!(
                "{load} words::save_tint(words::channels.behaviour_tint, slot, {tint}, {scale}); {complete}"
            )
        } else {
            String::new()
        };
        _ = writeln!(
            text,
            "fn hook_color(particle: Particle, slot: u32) {{ {} }}",
            guarded("color", body)
        );

        Ok(Self {
            text,
            params: structs.params,
            fields: structs.attributes,
            attributes,
            has_color: color.is_some() || size.is_some(),
            has_interact,
            textures,
        })
    }
}
