//! The records that the GPU writes feedback in.

use std::ops::{AddAssign, Mul};

use bevy::{math::DVec3, prelude::*};
use bytemuck::{Pod, Zeroable};

use crate::{
    gpu::{
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            generate::constants,
        },
        record::{Record, gpu_enum},
    },
    simulation::data::{attributes::ATTRIBUTES, counters::COUNTERS, params::PARAMS},
};

pub(crate) static FEEDBACK: EmbeddedShader =
    embedded_shader!("feedback.wgsl", ATTRIBUTES, PARAMS, COUNTERS).generating(|wgsl| {
        constants!(wgsl, HEADER_WORDS, RAISED_WORD, WIDE_SUM_WORDS);
        wgsl.variants::<EventKind>("EVENT");
        wgsl.variants::<Wish>("WISH");
        wgsl.word_offsets::<ContactRecord>();
        wgsl.encoder::<ContactRecord>("contact_words");
        wgsl.word_offsets::<EventRecord>();
        wgsl.encoder::<EventRecord>("event_words");
        wgsl.word_offsets::<HitTotals>();
        wgsl.word_offsets::<SensorTotals>();
    });

/// A step's feedback begins with the number of events that it holds. From [`RAISED_WORD`] on is the number of each
/// kind that were raised, those that found no room included. The [`HitTotals`] of each listener follow. Then come
/// their [`ContactTotals`], backwards from the last listener that wants any, and then the [`EventRecord`]s.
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

gpu_enum! {
    /// What a listener wants beyond the totals of its hits. Each is one bit.
    pub(crate) enum Wish {
        /// An event for each hit.
        Events = 1,
        /// The totals of all contact.
        Forces = 2,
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

/// What contact has given one collider, and how much has touched it. All fields add up over particles and steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct ContactRecord {
    pub impulse: Vec3,
    /// The mass of the lone particles that have bounced off it or died on it.
    pub struck_mass: f32,
    /// It is about the collider's origin.
    pub angular_impulse: Vec3,
    /// The mass of those that stay on it, times the seconds for which they do. So are the next three fields.
    pub resting_mass: f32,
    /// How many of those are balls or drops, which pass a push on to others: in space, and in the plane.
    pub packed_count: f32,
    pub packed_planar_count: f32,
    /// How much more they would lift the collider for each unit that it sank. Each that pushes upwards adds its weight
    /// over its spacing, and each that pushes downwards takes that away.
    pub stiffness: f32,
    /// The work that the impulse has done on the collider, which is negative if that has run into the particles.
    pub work: f32,
}

impl ContactRecord {
    /// Its numbers, in their order.
    pub fn numbers(self) -> [f32; Self::WORDS] {
        bytemuck::cast(self)
    }
}

impl AddAssign for ContactRecord {
    fn add_assign(&mut self, other: Self) {
        let (own, other) = (self.numbers(), other.numbers());
        *self =
            bytemuck::cast::<[f32; Self::WORDS], _>(std::array::from_fn(|at| own[at] + other[at]));
    }
}

impl Mul<f32> for ContactRecord {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        bytemuck::cast(self.numbers().map(|number| number * factor))
    }
}

const WIDE_SUM_WORDS: u32 = 3;

/// The exact sum of the [`ContactRecord`]s of one collider in one step.
///
/// Each number is a signed integer of 96 bits, low word first. That holds the weight of a speck of dust as well as the
/// torque of a sea that is measured in pixels.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct ContactTotals([[u32; WIDE_SUM_WORDS as usize]; ContactRecord::WORDS]);

impl ContactTotals {
    /// The integer that stands for 1, as in `add_wide` of `feedback.wgsl`.
    const ONE: f64 = (1_u64 << 48) as f64;
    /// What one particle adds to a number is no larger than this, as there.
    pub const LARGEST: f32 = 1e12;

    /// Adds to each number of the record.
    pub fn add(&mut self, numbers: &[f64; ContactRecord::WORDS]) {
        for (words, number) in self.0.iter_mut().zip(numbers) {
            let sum = Self::units(*words).wrapping_add((number * Self::ONE) as i128);
            *words = [0, 32, 64].map(|shift| (sum >> shift) as u32);
        }
    }

    pub fn get(&self) -> ContactRecord {
        bytemuck::cast(self.0.map(|words| (Self::units(words) as f64 / Self::ONE) as f32))
    }

    fn units([low, middle, high]: [u32; WIDE_SUM_WORDS as usize]) -> i128 {
        i128::from(high as i32) << 64 | i128::from(middle) << 32 | i128::from(low)
    }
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
