//! The settings of a file that hold other effects: layers and sub-emitters.

use std::fmt;

use bevy::prelude::*;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error, IntoDeserializer, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};

use super::{
    EffectFile,
    any_value::{AnyValue, NoFields},
};
use crate::{
    effect::{Effect, layer::LayerPose, sub_emitter::Occasion as BuiltOccasion},
    setting::{
        decimal::{degrees, radians},
        file::{Maybe, Path, Paths, Vector, forms, unless},
    },
};

forms! {
    /// The form of [`EffectLayer`](crate::EffectLayer) in a file.
    EffectLayer {
        /// Its effect.
        effect: ChildEffect = default(),
        optional:
        /// The name of its swarm.
        name: Option<String>,
        /// The seconds by which it starts later.
        delay: Option<f32>,
        /// Its offset from the emitter.
        offset: Option<Vector>,
        /// How it is turned about its own place.
        rotation: Option<Rotation>,
        /// Its scale as a whole: 1 by default.
        scale: Option<f32>,
        /// The particles of a pulse that is added at its start.
        count: Option<u32>,
    }

    /// The form of [`SubEmitter`](crate::SubEmitter) in a file.
    SubEmitter {
        /// What sets it off.
        on: Occasion = default(),
        /// The effect of the new particles.
        effect: ChildEffect = default(),
        optional:
        /// How many there are: 1 by default.
        count: Option<u32>,
        /// The probability that it happens: 1 by default.
        chance: Option<f32>,
        /// Whether their colour is multiplied by their parent's.
        inherit_tint: bool,
    }
}

/// What sets off a [`SubEmitter`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Occasion {
    /// A particle is emitted.
    Birth,
    /// A particle dies.
    #[default]
    Death,
    /// A particle hits a collider.
    Collision,
    /// This many seconds of a particle's life have passed.
    Every(f32),
}

/// The effect of a layer or a sub-emitter.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum ChildEffect {
    /// It is in another file.
    Path(Path),
    /// It is written in place. Its comments are kept by the outermost file.
    Inline(Box<EffectFile>),
}

/// An inline effect with no settings.
impl Default for ChildEffect {
    fn default() -> Self {
        Self::Inline(default())
    }
}

impl ChildEffect {
    /// An inline effect gets a placeholder, so that checking its parent does not build it.
    fn handle(&self, paths: &mut Paths) -> Handle<Effect> {
        match self {
            Self::Path(path) => paths.load(path),
            Self::Inline(_) => Handle::default(),
        }
    }
}

impl<'de> Deserialize<'de> for ChildEffect {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = "a path, or an effect such as `Effect(rate: 10)`";
        struct ChildVisitor;
        impl<'de> Visitor<'de> for ChildVisitor {
            type Value = ChildEffect;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(EXPECTED)
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<ChildEffect, E> {
                Path::deserialize(text.into_deserializer()).map(ChildEffect::Path)
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<ChildEffect, A::Error> {
                Box::deserialize(MapAccessDeserializer::new(fields)).map(ChildEffect::Inline)
            }

            /// `ron` takes `Effect()` for an empty tuple.
            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<ChildEffect, A::Error> {
                match items.next_element::<serde::de::IgnoredAny>()? {
                    None => Ok(default()),
                    Some(_) => Err(A::Error::custom(format!("expected {EXPECTED}"))),
                }
            }
        }
        deserializer.deserialize_any(ChildVisitor)
    }
}

/// An effect that is written within another.
pub(super) struct Inline<'a> {
    /// The field of its parent that it is in, and its place in that list.
    pub list: &'static str,
    pub index: usize,
    pub file: &'a EffectFile,
}

impl EffectFile {
    pub(super) fn inline_children(&self) -> impl Iterator<Item = Inline<'_>> {
        let layers = self.effect_layers.iter().map(|layer| ("effect_layers", &layer.effect));
        let subs = self.sub_emitters.iter().map(|sub| ("sub_emitters", &sub.effect));
        layers.enumerate().chain(subs.enumerate()).filter_map(
            |(index, (list, child))| match child {
                ChildEffect::Inline(file) => Some(Inline { list, index, file }),
                ChildEffect::Path(_) => None,
            },
        )
    }
}

/// How a layer is turned.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Rotation {
    /// Degrees about the emitter's X, then its Y and then its Z.
    Degrees(f64, f64, f64),
    /// The X, Y, Z and W of a unit quaternion.
    Quaternion(f32, f32, f32, f32),
}

impl Rotation {
    /// As Bevy's type.
    pub fn get(self) -> Quat {
        match self {
            Self::Degrees(x, y, z) => {
                Quat::from_rotation_z(radians(z))
                    * Quat::from_rotation_y(radians(y))
                    * Quat::from_rotation_x(radians(x))
            }
            Self::Quaternion(x, y, z, w) => Quat::from_xyzw(x, y, z, w),
        }
    }
}

/// No turn.
impl Default for Rotation {
    fn default() -> Self {
        Self::Degrees(0.0, 0.0, 0.0)
    }
}

/// It is written in degrees if that is exact.
impl From<Quat> for Rotation {
    fn from(rotation: Quat) -> Self {
        let about = |part: f32| if part == 0.0 { 0.0 } else { 2.0 * part.atan2(rotation.w) };
        let single = [about(rotation.x), about(rotation.y), about(rotation.z)];
        let guesses = [single, rotation.to_euler(EulerRot::XYZEx).into()];
        // Adding zero takes the sign off a negative one.
        let round = |angle: f32| (f64::from(angle).to_degrees() * 100.0).round() / 100.0 + 0.0;
        let short = guesses.map(|angles| angles.map(round));
        (short.into_iter().chain([single.map(degrees)]))
            .map(|[x, y, z]| Self::Degrees(x, y, z))
            .find(|guess| guess.get() == rotation)
            .unwrap_or(Self::Quaternion(rotation.x, rotation.y, rotation.z, rotation.w))
    }
}

impl<'de> Deserialize<'de> for Rotation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let numbers = match AnyValue::<NoFields>::deserialize(deserializer)? {
            AnyValue::Numbers(numbers) => numbers,
            _ => Vec::new(),
        };
        match numbers[..] {
            [x, y, z] => Ok(Self::Degrees(x, y, z)),
            [x, y, z, w] => Ok(Self::Quaternion(x as f32, y as f32, z as f32, w as f32)),
            _ => Err(D::Error::custom("expected degrees about X, Y and Z, such as (0, 90, 0)")),
        }
    }
}

impl EffectLayer {
    pub(super) fn build(&self, paths: &mut Paths) -> crate::EffectLayer {
        use crate::EffectLayer as Layer;
        Layer::new(self.effect.handle(paths))
            .maybe(self.name.clone(), Layer::named)
            .maybe(self.delay, Layer::delayed)
            .maybe(self.offset.map(Vector::get), Layer::at)
            .maybe(self.rotation.map(Rotation::get), Layer::with_rotation)
            .maybe(self.scale, Layer::with_scale)
            .maybe(self.count, Layer::with_count)
    }

    pub(super) fn of(layer: &crate::EffectLayer, effect: ChildEffect) -> Self {
        let crate::EffectLayer { effect: _, ref name, delay, pose, count } = *layer;
        let LayerPose { offset, rotation, scale } = pose;
        Self {
            effect,
            name: name.clone(),
            delay: unless(delay, 0.0),
            offset: Vector::unless_zero(offset),
            rotation: unless(rotation, Quat::IDENTITY).map(Rotation::from),
            scale: unless(scale, 1.0),
            count: unless(count, 0),
        }
    }
}

impl SubEmitter {
    pub(super) fn build(&self, paths: &mut Paths) -> crate::SubEmitter {
        use crate::SubEmitter as Sub;
        let (child, count) = (self.effect.handle(paths), self.count.unwrap_or(1));
        let sub = match self.on {
            Occasion::Birth => Sub::on_birth(child, count),
            Occasion::Death => Sub::on_death(child, count),
            Occasion::Collision => Sub::on_collision(child, count),
            Occasion::Every(seconds) => Sub::every(seconds, child, count),
        };
        sub.maybe(self.chance, Sub::chance).when(self.inherit_tint, Sub::inherit_tint)
    }

    pub(super) fn of(sub: &crate::SubEmitter, effect: ChildEffect) -> Self {
        let crate::SubEmitter { layer: _, effect: _, occasion, count, chance, inherits_tint } =
            *sub;
        Self {
            on: match occasion {
                BuiltOccasion::Birth => Occasion::Birth,
                BuiltOccasion::Death => Occasion::Death,
                BuiltOccasion::Collision => Occasion::Collision,
                BuiltOccasion::Every(seconds) => Occasion::Every(seconds),
            },
            effect,
            count: unless(count, 1),
            chance: unless(chance, 1.0),
            inherit_tint: inherits_tint,
        }
    }
}
