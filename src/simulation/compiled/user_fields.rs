//! The structs `Params` and `Attributes` of a user's WGSL, and the code that moves their values in and out.

use std::{fmt::Write, hash::BuildHasher};

use bevy::{platform::hash::FixedHasher, prelude::*};
use naga::{Module, Scalar, ScalarKind, TypeInner};

use super::behaviour::twin::TwinFactory;
use crate::{
    backend::Backend,
    effect::{
        Effect,
        behaviour::Behaviour,
        parameter::{NamedParams, Param},
    },
    gpu::error::listed,
    simulation::data::attribute_fields::{NumberType, UserField},
};

impl UserField {
    /// The WGSL that names each of its components in the variable `value`, such as `own.home[2]`.
    pub(super) fn components(&self, value: &str) -> impl Iterator<Item = Component> {
        (0..self.lanes).map(move |lane| {
            let index = if self.lanes > 1 { format!("[{lane}]") } else { String::new() };
            Component { kind: self.kind, path: format!("{value}.{}{index}", self.name) }
        })
    }

    /// A value of the field as an entry of the tables. An integer takes the nearest value that it can hold.
    fn encode(&self, numbers: &[f64]) -> UVec4 {
        let mut words = UVec4::ZERO;
        for (lane, &number) in numbers.iter().enumerate() {
            words[lane] = self.kind.word_of(number);
        }
        words
    }
}

/// Appends an entry for each field of `Params`. It has the shader's `own` value, or else that of the effect's parameter.
pub(super) fn encode_params<'a>(
    fields: &[UserField],
    own: &'a NamedParams,
    of_effect: impl Fn(&str) -> Option<&'a Param>,
    entries: &mut Vec<UVec4>,
) -> Result<(), String> {
    if let Some((name, _)) =
        own.0.iter().find(|(name, _)| !fields.iter().any(|field| field.name == *name))
    {
        let known = listed(fields.iter().map(|field| &field.name));
        return Err(format!("its `Params` has no field `{name}`; it has {known}"));
    }
    for field @ UserField { name, .. } in fields {
        let Param(numbers) = own.get(name).or_else(|| of_effect(name)).ok_or_else(|| {
            format!("its parameter `{name}` has no value; give it one, or give the effect a parameter of that name")
        })?;
        if numbers.len() != field.lanes
            || (own.get(name).is_some() && !numbers.iter().all(|&number| field.kind.holds(number)))
        {
            return Err(format!(
                "its parameter `{name}` is a `{}`, which {numbers:?} does not fit",
                field.wgsl()
            ));
        }
        entries.push(field.encode(numbers));
    }
    Ok(())
}

/// The fields of the struct of this name. There are none if the file has no such struct.
pub(super) fn fields(module: &Module, name: &str) -> Result<Vec<UserField>, String> {
    let Some(TypeInner::Struct { members, .. }) = module
        .types
        .iter()
        .find(|(_, ty)| ty.name.as_deref() == Some(name))
        .map(|(_, ty)| &ty.inner)
    else {
        return Ok(Vec::new());
    };
    let number_type = |kind| match kind {
        ScalarKind::Float => NumberType::Float,
        ScalarKind::Sint => NumberType::Signed,
        _ => NumberType::Unsigned,
    };
    let to_field = |member: &naga::StructMember| {
        let field = member.name.clone().unwrap_or_default();
        match module.types[member.ty].inner {
            _ if field.ends_with(|last: char| last.is_ascii_digit()) => Err(format!(
                "`{name}.{field}` ends in a digit, which imports cannot keep; rename it"
            )),
            TypeInner::Scalar(Scalar { kind, width: 4 }) => {
                Ok(UserField { name: field, kind: number_type(kind), lanes: 1 })
            }
            TypeInner::Vector { size, scalar: Scalar { kind, width: 4 } } => {
                Ok(UserField { name: field, kind: number_type(kind), lanes: size as usize })
            }
            _ => Err(format!(
                "`{name}.{field}` must be an `f32`, `u32` or `i32`, or a vector of them"
            )),
        }
    };
    members.iter().map(to_field).collect()
}

/// The two structs of one file.
pub(super) struct UserStructs {
    pub params: Vec<UserField>,
    pub attributes: Vec<UserField>,
}

impl UserStructs {
    pub fn of(module: &Module) -> Result<Self, String> {
        let (params, attributes) = (fields(module, "Params")?, fields(module, "Attributes")?);
        let words: usize = attributes.iter().map(|field| field.lanes).sum();
        if params.len().max(words) > Behaviour::MAX_FIELDS {
            return Err("`Params` can have 64 fields, and `Attributes` 64 numbers in all".into());
        }
        Ok(Self { params, attributes })
    }

    /// An expression for `user::Params`. `entry` gives one for the entry of the field with some index.
    pub fn params_from(&self, entry: impl Fn(usize) -> String) -> String {
        let value = |(index, field): (usize, &UserField)| {
            format!("bitcast<{}>({}.{})", field.wgsl(), entry(index), &"xyzw"[..field.lanes])
        };
        format!(
            "user::Params({})",
            self.params.iter().enumerate().map(value).collect::<Vec<_>>().join(", ")
        )
    }
}

/// How a swarm keeps its `Attributes`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum AttributeFormat {
    /// Each component takes a channel.
    Whole,
    /// The same, except that floats come last, two to a channel.
    Half,
    /// Each takes a channel as a float, whatever its type, as in a twin that does not name its fields.
    Twin,
}

impl AttributeFormat {
    /// `twins` is given for a behaviour on the CPU.
    pub fn of(effect: &Effect, backend: Backend, twins: Option<&TwinFactory>) -> Self {
        match (backend, effect.half_precision) {
            (Backend::Cpu, _) if twins.is_none_or(|twins| twins.fields.is_empty()) => Self::Twin,
            (Backend::Gpu, Some(_)) => Self::Half,
            _ => Self::Whole,
        }
    }
}

/// A behaviour's `Attributes`, as far as they decide a swarm's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CustomAttributes {
    pub channels: u32,
    /// A hash of the fields' names and types. Particles cannot keep their words once those mean something else.
    pub hash: u64,
}

/// The WGSL that moves `Attributes` between the channels of `slot` and the variable `own`.
#[derive(Default)]
pub(super) struct AttributeCode {
    /// The statements that declare `own` and load it.
    pub load: String,
    /// The statements that save it.
    pub save: String,
    pub attributes: CustomAttributes,
}

/// One scalar of a user's struct.
pub(super) struct Component {
    pub kind: NumberType,
    /// The WGSL that names it.
    pub path: String,
}

impl AttributeCode {
    pub fn new(attributes: &[UserField], format: AttributeFormat) -> Self {
        let (halves, whole): (Vec<_>, Vec<_>) =
            (attributes.iter()).flat_map(|field| field.components("own")).partition(|component| {
                format == AttributeFormat::Half && component.kind == NumberType::Float
            });
        let mut code = Self::default();
        if !attributes.is_empty() {
            code.load += "var own: user::Attributes;";
            code.attributes.hash = FixedHasher.hash_one(attributes);
        }
        whole.iter().for_each(|component| code.add_whole(component, format));
        halves.chunks(2).for_each(|pair| code.add_halves(pair));
        code
    }

    /// Takes the next channel, and returns the arguments by which `load` and `save` find a particle's word in it.
    fn next_channel(&mut self) -> String {
        let address = format!("words::channels.custom + {}u, slot", self.attributes.channels);
        self.attributes.channels += 1;
        address
    }

    fn add_whole(&mut self, Component { kind, path }: &Component, format: AttributeFormat) {
        let address = self.next_channel();
        let scalar = kind.wgsl();
        let stored = if format == AttributeFormat::Twin { "f32" } else { scalar };
        _ = write!(self.load, "{path} = {scalar}(bitcast<{stored}>(words::load({address})));");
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
