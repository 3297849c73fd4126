//! Writes the WGSL that calls a user's functions, with whichever parameters each one declares.
//!
//! The only text of the user's that goes into it is the names of fields, as naga has parsed them.

use std::fmt::Write;

use naga::{Expression, Function, GlobalVariable, Handle, Module, Scalar, TypeInner};

use super::analysis::reaches;
use crate::{
    forces::images::{SLOT_NAMES, behaviour_slot},
    gpu::kernel::reflect::plain_name,
    simulation::{
        compiled::{
            user_fields::{
                AttributeCode, AttributeFormat, Component, CustomAttributes, UserStructs, fields,
            },
            user_functions::{
                check_spelling, function_named, is_called, is_from, is_texture, texture_names,
            },
        },
        data::{attribute_fields::UserField, targets::MOST_OTHER_NUMBERS},
        scene::work::MOST_CONTACTS,
    },
};

/// The name by which the user's file is imported.
pub(super) const USER_MODULE: &str = "behaviour";

const HOOKS: [&str; 9] =
    ["spawn", "think", "interact", "update", "collide", "hit", "was_hit", "color", "size"];

/// Those whose names a file may as well have given to helpers of its own. They are hooks only if nothing calls them.
const MAYBE_HELPERS: [&str; 4] = ["think", "collide", "hit", "was_hit"];

/// A user's file, as far as calling its functions goes.
pub(super) struct UserFile<'a> {
    pub module: &'a Module,
    /// The buffers and images that it declares.
    pub bindings: &'a [(Handle<GlobalVariable>, &'a str)],
    pub raises: bool,
}

impl UserFile<'_> {
    fn hook(&self, name: &str) -> Option<&Function> {
        let (handle, function) = function_named(self.module, name)?;
        (!MAYBE_HELPERS.contains(&name) || !is_called(self.module, handle)).then_some(function)
    }

    /// Refuses a hook that uses what its kernel does not have.
    fn check_reach(&self, name: &str, function: &Function) -> Result<(), String> {
        let calls =
            |from: &str| reaches(self.module, function, |own| is_from(own.name.as_deref(), from));
        let uses = |binding: Handle<GlobalVariable>| {
            reaches(self.module, function, |own| {
                own.expressions.iter().any(|(_, used)| *used == Expression::GlobalVariable(binding))
            })
        };
        if name != "interact" && calls("bevy_motes::neighbours") {
            return Err(format!(
                "`{name}` loops over neighbours, which only `interact` can do; move the loop there"
            ));
        }
        if name != "think" && calls("bevy_motes::others") {
            return Err(format!(
                "`{name}` searches other particles, which only `think` can do; move the search there"
            ));
        }
        match self.bindings.iter().find(|(binding, _)| name != "think" && uses(*binding)) {
            Some((_, binding)) => Err(format!(
                "`{name}` uses the binding `{binding}`, which only `think` can do; move that there, or use `Params` and `Attributes`"
            )),
            None => Ok(()),
        }
    }

    /// The WGSL expression that calls one of the user's functions, if the file has that function.
    fn call(&self, name: &str, textures: &[String]) -> Result<Option<String>, String> {
        let (module, Some(function)) = (self.module, self.hook(name)) else {
            return Ok(None);
        };
        self.check_reach(name, function)?;
        let result = function.result.as_ref().map(|result| &module.types[result.ty].inner);
        let color = TypeInner::Vector { size: naga::VectorSize::Quad, scalar: Scalar::F32 };
        match (name, result) {
            ("color", result) if result != Some(&color) => {
                return Err("`color` must return a `vec4<f32>`".into());
            }
            ("size", result) if result != Some(&TypeInner::Scalar(Scalar::F32)) => {
                return Err("`size` must return an `f32`".into());
            }
            ("color" | "size", _) | (_, None) => {}
            _ => {
                return Err(format!(
                    "`{name}` must return nothing; let it take a `ptr<function, Particle>`"
                ));
            }
        }
        let argument = |argument: &naga::FunctionArgument| {
            let texture = textures.iter().position(|known| Some(known) == argument.name.as_ref());
            if let Some(index) =
                texture.filter(|_| is_texture(module, argument) && name != "interact")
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
            match (plain_name(module.types[ty].name.as_deref().unwrap_or_default()), prefix, name) {
                ("Particle", ..) => Ok(format!("{prefix}particle")),
                ("Attributes", ..) => Ok(format!("{prefix}own")),
                ("Params", "", _) => Ok("user_params(slot)".to_owned()),
                ("Contact", "", "collide") => Ok("contacts[index]".to_owned()),
                ("Hit", "", "hit" | "was_hit") => Ok("hit".to_owned()),
                ("Other", "", "hit" | "was_hit") => Ok("other_attributes(tree, row)".to_owned()),
                _ => Err(format!(
                    "the parameter `{}` of `{name}` must be a `Particle`, `Attributes` or `Params`; \
                    all functions but `color` and `size` can take a `ptr<function, _>` to the first two, \
                    all but `interact` a `texture_2d<f32>`, `collide` a `Contact`, and `hit` and `was_hit` a `Hit` and an `Other`",
                    argument.name.as_deref().unwrap_or_default()
                )),
            }
        };
        let arguments: Result<Vec<_>, _> = function.arguments.iter().map(argument).collect();
        Ok(Some(format!("user::{name}({})", arguments?.join(", "))))
    }
}

/// Which of the functions that take more than the usual kernel a behaviour has.
#[derive(Clone, Copy)]
pub(crate) struct HookSet {
    /// `color` or `size`.
    pub color: bool,
    pub interact: bool,
    pub think: bool,
    pub hit: bool,
    pub was_hit: bool,
}

/// The generated module `bevy_motes::hooks`, and what was learnt about the behaviour in writing it.
pub(super) struct Glue {
    pub text: String,
    /// The fields of the behaviour's `Params`, `Attributes` and `Other`.
    pub params: Vec<UserField>,
    pub fields: Vec<UserField>,
    pub other: Vec<UserField>,
    pub attributes: CustomAttributes,
    pub has: HookSet,
    pub textures: Vec<String>,
}

/// `fn other_attributes`, which reads the struct `Other` from the row of another particle.
fn other_attributes(other: &[UserField]) -> Result<String, String> {
    let components: Vec<_> = other.iter().flat_map(|field| field.components("other")).collect();
    if components.len() > MOST_OTHER_NUMBERS {
        return Err(
            "`Other` can have 16 numbers in all; leave out the fields that are not read".into()
        );
    }
    let loads = components.iter().enumerate().map(|(index, Component { kind, path })| {
        format!("{path} = bitcast<{}>(trees::other_number(tree, row, {index}u));", kind.wgsl())
    });
    Ok(format!(
        "fn other_attributes(tree: u32, row: u32) -> user::Other {{ var other: user::Other; {} return other; }}\n",
        loads.collect::<String>()
    ))
}

impl Glue {
    pub fn new(file: &UserFile, is_half_precision: bool) -> Result<Self, String> {
        let structs = UserStructs::of(file.module)?;
        check_spelling(file.module, &["spawn", "update", "interact", "color", "size", "was_hit"])?;
        let with_textures: Vec<_> = HOOKS
            .into_iter()
            .filter(|&name| name != "interact" && file.hook(name).is_some())
            .collect();
        let textures = texture_names(file.module, &with_textures)?;
        let calls = HOOKS
            .map(|name| file.call(name, &textures))
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?;
        let call = |name| {
            HOOKS
                .iter()
                .zip(&calls)
                .find(|(own, _)| **own == name)
                .and_then(|(_, call)| call.as_deref())
        };
        if calls.iter().all(Option::is_none) && structs.attributes.is_empty() {
            return Err(format!(
                "it has no function `{}` or `size`",
                HOOKS[..HOOKS.len() - 1].join("`, `")
            ));
        }
        let takes_other = calls.iter().flatten().any(|call| call.contains("other_attributes"));
        let other = if takes_other { fields(file.module, "Other")? } else { Vec::new() };

        let mut text = format!(
            "#define_import_path bevy_motes::hooks\n#import \"{USER_MODULE}\" as user\n#import bevy_motes::behaviour::{{Contact, Hit, Particle}}\n\
            #import bevy_motes::attributes as words\n#import bevy_motes::tables as table\n#import bevy_motes::driven as driven\n"
        );
        for (module, is_used) in [
            ("feedback as feedback", file.raises),
            ("field_images as images", !textures.is_empty()),
            ("targets as trees", takes_other),
        ] {
            if is_used {
                _ = writeln!(text, "#import bevy_motes::{module}");
            }
        }
        if takes_other {
            text += &other_attributes(&other)?;
        }
        if !structs.params.is_empty() {
            let params = structs.params_from(|index| format!("table::table_at(first + {index}u)"));
            let first =
                "driven::block_of(words::instance_of(slot)) + driven::DRIVEN_RECORD_ENTRIES";
            _ = writeln!(
                text,
                "fn user_params(slot: u32) -> user::Params {{ let first = {first}; return {params}; }}"
            );
        }
        // The kernel of `interact` has no textures, and calls no other hook.
        let guarded = |name, body: String| match name == "interact" || textures.is_empty() {
            true => body,
            false => format!("\n#ifdef TEXTURES\n{body}\n#endif\n"),
        };
        let complete = if file.raises { "feedback::complete_raised();" } else { "" };
        let format = if is_half_precision { AttributeFormat::Half } else { AttributeFormat::Whole };
        let AttributeCode { load, save, attributes } =
            AttributeCode::new(&structs.attributes, format);
        for name in HOOKS.into_iter().filter(|name| !matches!(*name, "color" | "size")) {
            let body = call(name).map_or_else(String::new, |call| match name {
                "collide" => guarded(name, format!("{load} for (var index = 0u; index < contact_count; index++) {{ {call}; }} {save} {complete} contact_count = 0u;")),
                _ => guarded(name, format!("{load} {call}; {save} {complete}")),
            });
            let more = if name.ends_with("hit") { ", hit: Hit, tree: u32, row: u32" } else { "" };
            _ = writeln!(
                text,
                "fn hook_{name}(before: Particle, slot: u32{more}) -> Particle {{ var particle = before; {body} return particle; }}"
            );
        }
        text += &match call("collide") {
            Some(_) => format!(
                "var<private> contacts: array<Contact, {MOST_CONTACTS}>;\nvar<private> contact_count: u32;\n\
                fn note_contact(contact: Contact) {{ if contact_count < {MOST_CONTACTS}u {{ contacts[contact_count] = contact; contact_count++; }} }}\n\
                fn has_contacts() -> bool {{ return contact_count > 0u; }}\n"
            ),
            None => "fn note_contact(contact: Contact) {}\nfn has_contacts() -> bool { return false; }\n".into(),
        };
        let has = |name| call(name).is_some();
        let has = HookSet {
            color: has("color") || has("size"),
            interact: has("interact"),
            think: has("think"),
            hit: has("hit"),
            was_hit: has("was_hit"),
        };
        let (tint, scale) = (call("color").unwrap_or("vec4(1.0)"), call("size").unwrap_or("1.0"));
        let body = match has.color {
            true => format!(
                "{load} words::save_tint(words::channels.behaviour_tint, slot, {tint}, {scale}); {complete}"
            ),
            false => String::new(),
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
            other,
            attributes,
            has,
            textures,
        })
    }
}
