//! A linear and an angular vector as one value.

use std::ops::{Add, AddAssign, Mul, Sub};

use bevy::prelude::*;

/// A force with its torque, an impulse with its angular impulse, or a velocity with its angular velocity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Spatial {
    pub linear: Vec3,
    pub angular: Vec3,
}

impl Spatial {
    /// The same force or impulse, about a point that is `offset` from the present one.
    pub fn about(self, offset: Vec3) -> Self {
        Self { angular: self.angular - offset.cross(self.linear), ..self }
    }

    /// The power of a force at a velocity, or the work of an impulse.
    pub fn dot(self, other: Self) -> f32 {
        self.linear.dot(other.linear) + self.angular.dot(other.angular)
    }

    pub fn lerp(self, other: Self, share: f32) -> Self {
        self + (other - self) * share
    }

    pub fn is_finite(self) -> bool {
        self.linear.is_finite() && self.angular.is_finite()
    }
}

impl Add for Spatial {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { linear: self.linear + other.linear, angular: self.angular + other.angular }
    }
}

impl AddAssign for Spatial {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Spatial {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f32> for Spatial {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self { linear: self.linear * factor, angular: self.angular * factor }
    }
}
