//! Upper bounds on the time that GPU work takes.

use std::{
    iter::Sum,
    ops::{Add, Mul},
};

/// The longest that some work can take on the reference GPU, an NVIDIA H200, whatever its data.
///
/// Its time is the sum of the two parts. They are kept apart because a smaller GPU has far fewer cores,
/// but each of them is not much slower. The benchmark's `watchdog` cases check the figures.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cost {
    /// The nanoseconds that it adds to a GPU that is full of such work.
    pub throughput: f64,
    /// The nanoseconds that its slowest workgroup takes when it has the GPU to itself.
    pub latency: f64,
}

impl Cost {
    pub const NONE: Self = Self::new(0.0, 0.0);
    /// A workgroup whose threads each make a few dozen reads and writes. This and the next are several
    /// times what the H200 takes, since other GPUs have less bandwidth for their speed.
    pub const PLAIN_GROUP: Self = Self::new(256.0, 20_000.0);
    pub const BYTE_COPIED: Self = Self::new(0.004, 0.0);
    /// An upload or a readback.
    pub const BYTE_OVER_BUS: Self = Self::new(0.04, 0.0);
    /// Each thread of a workgroup reads a word and writes it elsewhere.
    pub const WORD_MOVED: Self = Self::new(8.0, 1_000.0);

    pub const fn new(throughput: f64, latency: f64) -> Self {
        Self { throughput, latency }
    }

    /// The cost of `groups` workgroups in one dispatch, if this is the cost of each.
    pub fn side_by_side(self, groups: f64) -> Self {
        Self { throughput: self.throughput * groups, ..self }
    }
}

/// The cost of doing one job and then the other.
impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.throughput + other.throughput, self.latency + other.latency)
    }
}

/// The cost of the same work, repeated `times` times in a row.
impl Mul<f64> for Cost {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self::new(self.throughput * times, self.latency * times)
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::NONE, Add::add)
    }
}
