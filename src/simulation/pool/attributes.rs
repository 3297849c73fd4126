//! Optional words for each particle, kept beside the particles and moved with them.

use bevy::prelude::*;
use encase::ShaderType;

use super::{layout::PoolLayout, types::NONE};
use crate::gpu::{buffer::GpuBuffer, context::Compute, error::ComputeError, memory::ByteRange};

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

/// As in `attributes.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
pub(crate) struct Planes {
    capacity: u32,
    count: u32,
    side: u32,
    first_word: u32,
    mass: u32,
    high_serial: u32,
    row: u32,
    stamp: u32,
    paint: u32,
    anchor: u32,
    stuck: u32,
    hit: u32,
    trail: u32,
    custom: u32,
    trail_points: u32,
    accelerations: u32,
    pushes: u32,
}

/// The trails, accelerations, pushes and planes of one swarm, all in one buffer so that they take one binding.
pub(crate) struct Attributes {
    layout: PoolLayout,
    /// Each with its first plane.
    known: Vec<(Attribute, u32)>,
    count: u32,
    pub buffer: GpuBuffer<u32>,
}

impl Attributes {
    pub(super) fn new(compute: &Compute, layout: PoolLayout) -> Result<Self, ComputeError> {
        Ok(Self {
            layout,
            known: Vec::new(),
            count: 0,
            buffer: compute.labelled("particle attributes", Self::first_words(layout)[2])?,
        })
    }

    /// Those of the accelerations, the pushes and the planes.
    fn first_words(layout: PoolLayout) -> [usize; 3] {
        let trail = if layout.trail_points > 0 { 2 + 3 * layout.trail_points as usize } else { 0 };
        let acceleration = 3 * usize::from(layout.has_gravity);
        [trail, trail + acceleration, trail + acceleration + 4 * usize::from(layout.has_pushes)]
            .map(|words| words * layout.capacity as usize)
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
        if self.plane(attribute).is_some() {
            return Ok(());
        }
        let planes = match attribute {
            Attribute::Paint | Attribute::Stamp => 3,
            Attribute::Hit => 4,
            Attribute::Anchor => 5,
            Attribute::Custom => self.layout.custom.0,
            _ => 1,
        };
        let words =
            self.first_word() + 2 * (self.count + planes) as usize * self.layout.capacity as usize;
        ComputeError::check_limit(
            || "the buffer of particle attributes and trails".into(),
            "max_buffer_size",
            4 * words as u64,
            4 * u64::from(u32::MAX),
        )?;
        let grown = compute.labelled("particle attributes and trails", words)?;
        compute.copy(&self.buffer, &grown)?;
        self.buffer = grown;
        self.known.push((attribute, self.count));
        self.count += planes;
        Ok(())
    }

    fn plane(&self, attribute: Attribute) -> Option<u32> {
        self.known.iter().find(|(known, _)| *known == attribute).map(|(_, plane)| *plane)
    }

    pub(super) fn planes(&self, side: u32) -> Planes {
        let plane = |attribute| self.plane(attribute).unwrap_or(NONE);
        Planes {
            capacity: self.layout.capacity,
            count: self.count,
            side,
            first_word: self.first_word() as u32,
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
            trail_points: self.layout.trail_points,
            accelerations: self.accelerations().unwrap_or(NONE),
            pushes: if self.layout.has_pushes {
                Self::first_words(self.layout)[1] as u32
            } else {
                NONE
            },
        }
    }

    /// The index of the first word of one side of a plane.
    pub(super) fn start(&self, attribute: Attribute, side: u32) -> Option<u32> {
        self.plane(attribute)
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
