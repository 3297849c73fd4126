//! The names and types of a behaviour's `Attributes`, and their values as the game sees them.

use std::{fmt, sync::Arc};

use bevy::{
    prelude::*,
    reflect::{PartialReflect, structs::Struct},
};
use serde::{Deserialize, Serialize};

use crate::{effect::parameter::Param, gpu::record::gpu_enum, simulation::fault::AttributeError};

gpu_enum! {
    /// The type of one number of a user's struct.
    #[derive(Hash, Serialize, Deserialize)]
    pub(crate) enum NumberType {
        Float,
        Signed,
        Unsigned,
    }
}

impl NumberType {
    pub fn wgsl(self) -> &'static str {
        match self {
            Self::Float => "f32",
            Self::Signed => "i32",
            Self::Unsigned => "u32",
        }
    }

    /// The number that a word of this type stands for.
    pub fn value_of(self, word: u32) -> f64 {
        match self {
            Self::Float => f32::from_bits(word).into(),
            Self::Signed => (word as i32).into(),
            Self::Unsigned => word.into(),
        }
    }

    /// The word of the nearest value that this type can hold.
    pub fn word_of(self, number: f64) -> u32 {
        match self {
            Self::Float => (number as f32).to_bits(),
            Self::Signed => number.round() as i32 as u32,
            Self::Unsigned => number.round() as u32,
        }
    }

    /// Whether it holds a number without making another integer of it.
    pub fn holds(self, number: f64) -> bool {
        self == Self::Float || self.value_of(self.word_of(number)) == number
    }
}

/// A field of a user's struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct UserField {
    pub name: String,
    pub kind: NumberType,
    /// The number of components: 1 for a scalar, and 2 to 4 for a vector. A Rust type that WGSL lacks has none.
    pub lanes: usize,
}

impl UserField {
    /// The field's type, as WGSL spells it.
    pub fn wgsl(&self) -> String {
        match self.lanes {
            0 => "(neither `f32`, `i32` or `u32`, nor a vector of those)".into(),
            1 => self.kind.wgsl().into(),
            lanes => format!("vec{lanes}<{}>", self.kind.wgsl()),
        }
    }
}

/// Declares how each Rust type that a field may have turns into words, and back.
macro_rules! field_types {
    ($($kind:ident: $($rust:ty),+;)+) => {
        fn words_of(field: &dyn PartialReflect) -> (NumberType, &[u32]) {
            $($(if let Some(value) = field.try_downcast_ref::<$rust>() {
                return (NumberType::$kind, bytemuck::cast_slice(std::slice::from_ref(value)));
            })+)+
            (NumberType::Float, &[])
        }

        fn words_of_mut(field: &mut dyn PartialReflect) -> &mut [u32] {
            $($(if field.try_downcast_ref::<$rust>().is_some() {
                let value = field.try_downcast_mut::<$rust>();
                return value.map_or(&mut [], |value| bytemuck::cast_slice_mut(std::slice::from_mut(value)));
            })+)+
            &mut []
        }
    };
}

field_types! {
    Float: f32, Vec2, Vec3, Vec4;
    Signed: i32, IVec2, IVec3, IVec4;
    Unsigned: u32, UVec2, UVec3, UVec4;
}

/// The numbers of a struct's fields, in order.
pub(crate) fn struct_words(value: &dyn Struct) -> impl Iterator<Item = u32> {
    value.iter_fields().flat_map(|(_, field)| words_of(field).1).copied()
}

/// The reverse of [`struct_words`].
pub(crate) fn struct_from_words<T: AttributeStruct>(mut words: impl Iterator<Item = u32>) -> T {
    let mut value = T::default();
    for index in 0..value.field_len() {
        let own = value.field_at_mut(index).map_or(&mut [][..], words_of_mut);
        own.iter_mut().zip(&mut words).for_each(|(own, word)| *own = word);
    }
    value
}

/// A struct with the values of those of some `fields` that it has too. `words` are theirs.
pub(crate) fn struct_by_names<T: AttributeStruct>(fields: &AttributeFields, words: &[u32]) -> T {
    let (mut value, mut rest) = (T::default(), words);
    for field in fields.0.iter() {
        let given = rest.split_off(..field.lanes).unwrap_or_default();
        if let Some(own) = value
            .field_mut(&field.name)
            .filter(|own| words_of(&**own).0 == field.kind)
            .map(words_of_mut)
        {
            own.iter_mut().zip(given).for_each(|(own, given)| *own = *given);
        }
    }
    value
}

/// A Rust struct that stands for the `Attributes` of a [`Behaviour`](crate::Behaviour). Derive `Reflect` and `Default`.
///
/// It must have the fields of the WGSL struct, with the same names and types and in the same order. Each is an `f32`, an
/// `i32` or a `u32`, or a vector of those such as `Vec3` or `UVec2`.
pub trait AttributeStruct: Struct + Default {}

impl<T: Struct + Default> AttributeStruct for T {}

/// The names and types of a behaviour's `Attributes`. See [`Twin::fields`](crate::Twin::fields).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<UserField>", into = "Vec<UserField>")]
pub struct AttributeFields(pub(crate) Arc<[UserField]>);

impl From<Vec<UserField>> for AttributeFields {
    fn from(fields: Vec<UserField>) -> Self {
        Self(fields.into())
    }
}

impl From<AttributeFields> for Vec<UserField> {
    fn from(fields: AttributeFields) -> Self {
        fields.0.to_vec()
    }
}

impl AttributeFields {
    /// Those of a Rust struct.
    pub fn of<T: AttributeStruct>() -> Self {
        let field = |(name, value): (&str, &dyn PartialReflect)| {
            let (kind, words) = words_of(value);
            UserField { name: name.into(), kind, lanes: words.len() }
        };
        Self(T::default().iter_fields().map(field).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many numbers they have in all.
    pub(crate) fn numbers(&self) -> usize {
        self.0.iter().map(|field| field.lanes).sum()
    }

    /// A field, and how many numbers come before it.
    pub(crate) fn find(&self, name: &str) -> Option<(&UserField, usize)> {
        let index = self.0.iter().position(|field| field.name == name)?;
        Some((&self.0[index], self.0[..index].iter().map(|field| field.lanes).sum()))
    }

    /// Checks that those of a Rust struct are just these.
    pub(crate) fn check(&self, rust: &Self) -> Result<(), AttributeError> {
        if self == rust {
            return Ok(());
        }
        Err(AttributeError(match self.is_empty() {
            true => format!("the Rust struct has {rust}, but {NO_FIELDS}"),
            false => format!(
                "the Rust struct has {rust}, but `Attributes` has {self}; give both the same fields in the same order"
            ),
        }))
    }

    /// As [`find`](Self::find), with an error that lists the fields.
    pub(crate) fn require(&self, name: &str) -> Result<(&UserField, usize), AttributeError> {
        self.find(name).ok_or_else(|| match self.is_empty() {
            true => AttributeError(format!("`{name}` is asked for, but {NO_FIELDS}")),
            false => AttributeError(format!("`Attributes` has no field `{name}`; it has {self}")),
        })
    }
}

const NO_FIELDS: &str = "the particles have no attributes; declare `struct Attributes` in the effect's behaviour, and on the CPU \
    give its twin `Twin::fields`";

impl fmt::Display for AttributeFields {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let fields: Vec<_> =
            self.0.iter().map(|field| format!("{}: {}", field.name, field.wgsl())).collect();
        write!(f, "`{{ {} }}`", fields.join(", "))
    }
}

/// The values of one particle's `Attributes`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// #[derive(Reflect, Default)]
/// struct Bullet {
///     damage: f32,
/// }
///
/// fn hurt(hit: On<ParticleHit>) -> Result {
///     let bullet: Bullet = hit.attributes.get()?;
///     info!("{} damage from {:?}", bullet.damage, hit.emitter);
///     Ok(())
/// }
/// ```
#[derive(Clone, Default, PartialEq, Eq, Reflect, Serialize, Deserialize)]
#[reflect(opaque, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AttributeValues {
    pub(crate) fields: AttributeFields,
    /// The bits of each number, in the order of the fields.
    pub(crate) words: Vec<u32>,
}

impl AttributeValues {
    /// The values of a Rust struct.
    pub fn new<T: AttributeStruct>(value: &T) -> Self {
        Self { fields: AttributeFields::of::<T>(), words: struct_words(value).collect() }
    }

    /// Whether there are none, as for an effect with no behaviour.
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// All of them, as a Rust struct.
    ///
    /// # Errors
    /// If the struct does not have the fields of the behaviour's `Attributes`.
    pub fn get<T: AttributeStruct>(&self) -> Result<T, AttributeError> {
        self.fields
            .check(&AttributeFields::of::<T>())
            .map(|()| struct_from_words(self.words.iter().copied()))
    }

    /// The value of a field that is one number.
    pub fn number(&self, name: &str) -> Option<f64> {
        let (field, first) = self.fields.find(name).filter(|(field, _)| field.lanes == 1)?;
        Some(field.kind.value_of(*self.words.get(first)?))
    }

    /// The name and the value of each field.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Param)> {
        let mut words = self.words.iter();
        self.fields.0.iter().map(move |field| {
            let numbers = words.by_ref().take(field.lanes).map(|&word| field.kind.value_of(word));
            (field.name.as_str(), Param(numbers.collect()))
        })
    }
}

impl fmt::Debug for AttributeValues {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut map = f.debug_map();
        for (name, Param(numbers)) in self.iter() {
            match numbers[..] {
                [only] => map.entry(&name, &only),
                _ => map.entry(&name, &numbers),
            };
        }
        map.finish()
    }
}
