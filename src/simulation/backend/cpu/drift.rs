//! The motion that has a closed form, as in `body.wgsl`, whose comments explain it.

use bevy::prelude::*;

use super::columns::Body;
use crate::simulation::{backend::params::TICKS_A_SECOND, data::params::StepParams};

/// The coefficients of the exact motion under a constant acceleration and linear drag.
#[derive(Clone, Copy)]
pub(super) struct Drift {
    decay: f32,
    pub integral: f32,
    double_integral: f32,
    dither: f32,
}

#[inline]
fn displaced(position: f32, way: f32, dither: f32) -> f32 {
    let last_place = f32::from_bits(position.to_bits() & 0x7f80_0000) * f32::EPSILON;
    let is_short = way != 0.0 && way.abs() < 256.0 * last_place;
    position + (way + if is_short { way.signum() * dither * last_place } else { 0.0 })
}

impl Drift {
    pub fn over(time: f32, drag: f32, dither: f32) -> Self {
        let z = drag * time;
        if z < 0.25 {
            let double_integral = 0.5
                - z * (1.0 / 6.0
                    - z * (1.0 / 24.0 - z * (1.0 / 120.0 - z * (1.0 / 720.0 - z / 5040.0))));
            let integral = 1.0 - z * double_integral;
            return Self {
                decay: 1.0 - z * integral,
                integral: integral * time,
                double_integral: double_integral * time * time,
                dither,
            };
        }
        let decay = (-z.min(80.0)).exp();
        let integral = (1.0 - decay) / drag;
        Self { decay, integral, double_integral: (time - integral) / drag, dither }
    }

    /// The way that a body goes.
    #[inline]
    pub fn travel(self, velocity: Vec3, acceleration: Vec3) -> Vec3 {
        velocity * self.integral + acceleration * self.double_integral
    }

    /// The way that a body goes if its acceleration takes it from one velocity to another.
    pub fn travel_between(self, start: Vec3, end: Vec3) -> Vec3 {
        self.travel(start, (end - start * self.decay) / self.integral)
    }

    #[inline]
    pub fn velocity(self, velocity: Vec3, acceleration: Vec3) -> Vec3 {
        let decay = if velocity.length_squared() < 1e-16 { 1.0 } else { self.decay };
        velocity * decay + acceleration * self.integral
    }

    #[inline]
    pub fn position(self, position: Vec3, velocity: Vec3, acceleration: Vec3) -> Vec3 {
        let way = self.travel(velocity, acceleration);
        Vec3::new(
            displaced(position.x, way.x, self.dither),
            displaced(position.y, way.y, self.dither),
            displaced(position.z, way.z, self.dither),
        )
    }

    #[inline]
    pub fn apply(self, body: Body, acceleration: Vec3) -> Body {
        Body {
            position: self.position(body.position, body.velocity, acceleration),
            velocity: self.velocity(body.velocity, acceleration),
            ..body
        }
    }
}

/// An age after `dt` more seconds.
#[inline]
pub(super) fn aged(age: f32, dt: f32, params: &StepParams) -> f32 {
    if age < 64.0 || dt != params.dt || dt > 1024.0 {
        return age + dt;
    }
    let passed = params.ticks & (u32::MAX << (age.to_bits() >> 23).wrapping_sub(130).min(31));
    age + passed.y.wrapping_sub(passed.x) as f32 / TICKS_A_SECOND as f32
}
