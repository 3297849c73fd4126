//! How a particle leaves a surface that it has touched, as in `rebound.wgsl`, whose comments explain it.

use bevy::prelude::*;

use super::motion::Substep;
use crate::maths::shortened;

pub(super) struct Rebound {
    pub inward: f32,
    pub outward: f32,
    pub sliding: Vec3,
    pub rests: bool,
    pub quiet_speed: f32,
}

impl Substep<'_> {
    pub fn rest_time(&self, dt: f32) -> f32 {
        dt.max(self.motion_params.usual_dt)
    }

    #[inline]
    pub fn rebound_from(
        &self,
        velocity: Vec3,
        normal: Vec3,
        skin: f32,
        pressing: f32,
        dt: f32,
    ) -> Rebound {
        let inward = -velocity.dot(normal);
        let settling_speed = (pressing * self.rest_time(dt)).max(2.0 * (pressing * skin).sqrt());
        let bounce = (-inward).max(self.motion_params.restitution * inward);
        let rests = bounce <= settling_speed;
        let outward = if rests { 0.0 } else { bounce };
        let braking = self.motion_params.friction * (inward + outward).max(0.0);
        let quiet_speed = 2.0 * settling_speed + 1e-4 * (velocity.length() + 1.0);
        Rebound {
            inward,
            outward,
            sliding: shortened(velocity + inward * normal, braking),
            rests,
            quiet_speed,
        }
    }

    #[inline]
    pub fn support_at_rest(
        &self,
        sliding: Vec3,
        acceleration: Vec3,
        normal: Vec3,
        pressing: f32,
        seconds: f32,
    ) -> Vec3 {
        let ahead = sliding + (acceleration - normal * acceleration.dot(normal)) * seconds;
        let braked = ahead - shortened(ahead, self.motion_params.friction * pressing * seconds);
        pressing * normal - braked / seconds
    }
}
