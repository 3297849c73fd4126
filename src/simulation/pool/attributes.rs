//! Optional words for each particle, kept beside the particles and moved with them.

use bevy::prelude::*;
use encase::ShaderType;

use super::{layout::PoolLayout, types::NONE, whole_texels};
use crate::{
    effect::{collision::Response, sub_emitter::Occasion},
    gpu::{buffer::GpuBuffer, context::Compute, error::ComputeError, memory::ByteRange},
    simulation::{input::FrameInput, loaded::Loaded, step::Step},
};

/// What some planes hold. Each is added when it is first needed, so its zeros must be right for
/// the particles that are already alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attribute {
    Mass,
    /// The high word of the serial number.
    HighSerial,
    /// The emitter's row.
    Row,
    /// The tint and size that a burst or a parent gave it.
    Stamp,
    /// The colour and size that a behaviour gave it.
    Paint,
    /// The position and rotation of its emitter when it was born.
    Anchor,
    /// The tag of the collider that it sticks to.
    Stuck,
    /// Where it first hit something in the last step, and the normal there.
    Hit,
    /// The index of its trail.
    Trail,
    Custom,
}

impl Attribute {
    pub(super) fn chosen<const N: usize>(needs: [(Self, bool); N]) -> impl Iterator<Item = Self> {
        needs.into_iter().filter(|(_, is_needed)| *is_needed).map(|(attribute, _)| attribute)
    }

    /// Those that a frame with so many emitters' rows needs.
    pub fn for_frame(
        loaded: &Loaded,
        input: &FrameInput,
        rows: usize,
    ) -> impl Iterator<Item = Self> + use<> {
        let effect = &loaded.effect;
        Self::chosen([
            (Self::Row, rows > 1),
            (Self::Mass, effect.mutual_collision.is_some()),
            (Self::Stamp, input.has_stamps),
            (
                Self::Paint,
                loaded.twin.is_some() || loaded.hooks.as_ref().is_some_and(|hooks| hooks.has_color),
            ),
            (
                Self::Stuck,
                effect.collision.is_some_and(|collision| collision.response == Response::Stick),
            ),
            (Self::Hit, effect.sub_emitters.iter().any(|sub| sub.occasion == Occasion::Collision)),
        ])
    }

    /// Those that a step's newborn need, when so many will have asked in all.
    pub fn for_births(step: &Step, requested: u64) -> impl Iterator<Item = Self> + use<> {
        let has_stamps = step.events.is_some_and(|events| events.has_stamps);
        Self::chosen([(Self::HighSerial, requested > 1 << 32), (Self::Stamp, has_stamps)])
    }
}

/// As in `attributes.wgsl`.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct Planes {
    pub capacity: u32,
    pub count: u32,
    pub first_word: u32,
    pub first_spare: u32,
    pub plane_stride: u32,
    pub slot_stride: u32,
    pub first_trail: u32,
    pub trail_stride: u32,
    pub mass: u32,
    pub high_serial: u32,
    pub row: u32,
    pub stamp: u32,
    pub paint: u32,
    pub anchor: u32,
    pub stuck: u32,
    pub hit: u32,
    pub trail: u32,
    pub custom: u32,
    pub trail_points: u32,
    pub accelerations: u32,
    pub pushes: u32,
    pub is_compact: u32,
    pub count_texel: u32,
    pub particle_texel: u32,
}

impl Planes {
    /// For words in a texture, where the number of slots, the particles and the attributes start at these texels.
    pub fn in_texels(self, [count_texel, particle_texel, attributes]: [u32; 3]) -> Self {
        let [first_word, first_trail] =
            [self.first_word, self.first_trail].map(|word| word + 4 * attributes);
        Self { count_texel, particle_texel, first_word, first_trail, ..self }
    }
}

/// The attributes that a swarm has, each with its first plane.
#[derive(Clone, Default)]
pub(crate) struct Roster {
    known: Vec<(Attribute, u32)>,
    pub count: u32,
}

impl Roster {
    /// With one more, unless it is there already.
    pub fn with(&self, attribute: Attribute, layout: PoolLayout) -> Option<Self> {
        let planes = match attribute {
            Attribute::Paint | Attribute::Stamp => 3,
            Attribute::Hit => 4,
            Attribute::Anchor => 5,
            Attribute::Custom => layout.custom.0,
            _ => 1,
        };
        let known = || [&self.known[..], &[(attribute, self.count)]].concat();
        self.plane(attribute).is_none().then(|| Self { known: known(), count: self.count + planes })
    }

    fn plane(&self, attribute: Attribute) -> Option<u32> {
        self.known.iter().find(|(known, _)| *known == attribute).map(|(_, plane)| *plane)
    }

    /// It does not yet say where any words are.
    pub fn planes(&self, layout: PoolLayout) -> Planes {
        let plane = |attribute| self.plane(attribute).unwrap_or(NONE);
        Planes {
            capacity: layout.capacity,
            count: self.count,
            mass: plane(Attribute::Mass),
            high_serial: plane(Attribute::HighSerial),
            row: plane(Attribute::Row),
            stamp: plane(Attribute::Stamp),
            paint: plane(Attribute::Paint),
            anchor: plane(Attribute::Anchor),
            stuck: plane(Attribute::Stuck),
            hit: plane(Attribute::Hit),
            trail: plane(Attribute::Trail),
            custom: plane(Attribute::Custom),
            trail_points: layout.trail_points,
            is_compact: layout.is_compact.into(),
            ..default()
        }
    }
}

/// The trails, accelerations, pushes and planes of one swarm, all in one buffer so that they take one binding.
pub(crate) struct Attributes {
    layout: PoolLayout,
    roster: Roster,
    pub buffer: GpuBuffer<u32>,
}

impl Attributes {
    pub(super) fn new(compute: &Compute, layout: PoolLayout) -> Result<Self, ComputeError> {
        let buffer =
            compute.labelled("particle attributes", whole_texels(Self::first_words(layout)[2]))?;
        Ok(Self { layout, roster: default(), buffer })
    }

    /// Those of the accelerations, the pushes and the planes.
    fn first_words(layout: PoolLayout) -> [usize; 3] {
        let trail = if layout.trail_points > 0 { 2 + 3 * layout.trail_points as usize } else { 0 };
        let acceleration = 3 * usize::from(layout.has_gravity);
        [trail, trail + acceleration, trail + acceleration + 4 * usize::from(layout.has_pushes)]
            .map(|words| words.saturating_mul(layout.capacity as usize))
    }

    fn first_word(&self) -> usize {
        Self::first_words(self.layout)[2]
    }

    /// The first word of gravity's accelerations at the end of the last step, in the particles' order.
    pub(super) fn accelerations(&self) -> Option<u32> {
        self.layout.has_gravity.then(|| Self::first_words(self.layout)[0] as u32)
    }

    /// Adds planes of zeros, unless they are there already.
    pub(super) fn require(
        &mut self,
        compute: &Compute,
        attribute: Attribute,
    ) -> Result<(), ComputeError> {
        let Some(roster) = self.roster.with(attribute, self.layout) else {
            return Ok(());
        };
        let words = (self.first_word() as u64
            + 2 * u64::from(roster.count) * u64::from(self.layout.capacity))
        .min(usize::MAX as u64) as usize;
        ComputeError::check_limit(
            || "the buffer of particle attributes and trails".into(),
            "max_buffer_size",
            4 * words as u64,
            4 * u64::from(u32::MAX),
        )?;
        let grown = compute.labelled("particle attributes and trails", whole_texels(words))?;
        compute.copy(&self.buffer, &grown)?;
        (self.buffer, self.roster) = (grown, roster);
        Ok(())
    }

    pub(super) fn planes(&self, side: u32) -> Planes {
        let PoolLayout { capacity, trail_points, has_pushes, .. } = self.layout;
        let [first_word, first_spare] =
            [side, side ^ 1].map(|side| self.first_word() as u32 + side * capacity);
        Planes {
            first_word,
            first_spare,
            plane_stride: 2 * capacity,
            slot_stride: 1,
            // The queue of free trails is twice as long as the capacity.
            first_trail: 2 * capacity,
            trail_stride: 3 * trail_points,
            accelerations: self.accelerations().unwrap_or(NONE),
            pushes: if has_pushes { Self::first_words(self.layout)[1] as u32 } else { NONE },
            ..self.roster.planes(self.layout)
        }
    }

    /// The index of the first word of one side of a plane.
    pub(super) fn start(&self, attribute: Attribute, side: u32) -> Option<u32> {
        self.roster
            .plane(attribute)
            .map(|plane| self.first_word() as u32 + (2 * plane + side) * self.layout.capacity)
    }

    /// The first `len` words of one side of a plane, or none if there is no such plane.
    pub(super) fn bytes(
        &self,
        attribute: Attribute,
        side: u32,
        len: u32,
    ) -> Result<ByteRange, ComputeError> {
        let range = self
            .start(attribute, side)
            .map_or(0..0, |start| start as usize..(start + len) as usize);
        self.buffer.bytes("reading attributes", range)
    }
}
