//! The records that the GPU writes feedback in.

use std::ops::AddAssign;

use bevy::{math::DVec3, prelude::*};
use bytemuck::{Pod, Zeroable};

use crate::{
    gpu::{
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            generate::constants,
        },
        record::gpu_enum,
    },
    simulation::data::{attributes::ATTRIBUTES, counters::COUNTERS, params::PARAMS},
};

pub(crate) static FEEDBACK: EmbeddedShader =
    embedded_shader!("feedback.wgsl", ATTRIBUTES, PARAMS, COUNTERS).generating(|wgsl| {
        constants!(wgsl, HEADER_WORDS, RAISED_WORD);
        wgsl.variants::<EventKind>("EVENT");
        wgsl.word_offsets::<EventRecord>();
        wgsl.encoder::<EventRecord>("event_words");
        wgsl.word_offsets::<HitTotals>();
        wgsl.word_offsets::<SensorTotals>();
    });

/// A step's feedback begins with the number of events that it holds. From [`RAISED_WORD`] on is the number of each
/// kind that were raised, those that found no room included. The [`HitTotals`] of each listener follow, and then the
/// [`EventRecord`]s.
pub(super) const HEADER_WORDS: u32 = RAISED_WORD + EVENT_KINDS as u32;
pub(super) const RAISED_WORD: u32 = 1;
pub(crate) const EVENT_KINDS: usize = 5;

gpu_enum! {
    pub(crate) enum EventKind {
        Born,
        Died,
        /// A behaviour has called `raise`.
        Raised,
        Hit,
        /// It has hit another particle. That one's record follows, with the same kind.
        Strike,
    }
}

/// An event about one particle. The channels of its behaviour's attributes follow, up to the step's stride.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct EventRecord {
    pub position: Vec3,
    /// An [`EventKind`].
    pub kind: u32,
    /// The velocity at a birth or death, a hit's normal and speed, or what a behaviour passed.
    pub value: Vec4,
    /// The particle's serial number, low word first.
    pub serial: UVec2,
    /// The index of its swarm among the step's event sources.
    pub source: u32,
    /// The index of a hit's listener, or the tag that a behaviour passed.
    pub number: u32,
    /// The particle's instance and tag.
    pub instance: u32,
    pub tag: u32,
    #[reflect(ignore)]
    pub padding: [u32; 2],
}

/// The hits on one collider in one step.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct HitTotals {
    pub count: u32,
    pub impulse: FixedPointSum,
}

/// The particles inside one sensor.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct SensorTotals {
    pub count: u32,
    /// The sum of their offsets from the sensor.
    pub offsets: FixedPointSum,
    pub velocities: FixedPointSum,
}

impl AddAssign for SensorTotals {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.offsets.add_units(other.offsets.units());
        self.velocities.add_units(other.velocities.units());
    }
}

/// A sum of vectors in 64-bit integers, which is exact and so the same in any order of threads.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct FixedPointSum {
    /// The low and the high word of each axis.
    words: [u32; 6],
}

impl FixedPointSum {
    /// The integer that stands for 1, as in `add_vector` of `feedback.wgsl`.
    const ONE: f64 = (1 << 24) as f64;

    pub fn add(&mut self, vector: Vec3) {
        let in_units = |part: f32| (f64::from(part.clamp(-1e9, 1e9)) * Self::ONE).round() as i64;
        self.add_units(vector.to_array().map(in_units));
    }

    pub fn get(self) -> DVec3 {
        DVec3::from_array(self.units().map(|sum| sum as f64 / Self::ONE))
    }

    fn units(self) -> [i64; 3] {
        bytemuck::cast(self.words)
    }

    fn add_units(&mut self, more: [i64; 3]) {
        let sums = self.units();
        self.words = bytemuck::cast([0, 1, 2].map(|axis| sums[axis].wrapping_add(more[axis])));
    }
}
