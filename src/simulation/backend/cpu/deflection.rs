//! Foresees how colliders deflect the particles that are drawn until the next step, as `deflection.wgsl` does.

use bevy::prelude::*;

use super::{
    advance::PassCounts,
    columns::{Body, ColumnChunk},
    contact_search::{Contact, ContactSearch},
    local::{frame_of, spawn_scale},
    motion::{ParticleContext, Substep},
};
use crate::{
    effect::collision::Response,
    gpu::record::GpuEnum,
    maths::shortened,
    simulation::{
        colliders::record::ColliderRole, data::particle::narrowed_vector,
        scene::work::FORESEEN_CONTACTS,
    },
};

/// The seconds until a particle's first contact, and what to add to its velocity from then on.
struct Deflection {
    delay: f32,
    velocity: Vec3,
}

impl ParticleContext<'_> {
    /// Follows a particle from contact to contact for `seconds`, with no forces. Colliders go on as in the last step.
    fn deflection_of(&self, start: Vec3, start_velocity: Vec3, seconds: f32) -> Deflection {
        let Substep { params, motion_params, .. } = self.substep;
        let steps_a_second = motion_params.pace / params.dt;
        let (mut way, mut velocity, mut time, mut delay) =
            (Vec3::ZERO, start_velocity, 0.0, seconds);
        for _ in 0..FORESEEN_CONTACTS {
            let rest = velocity * (seconds - time);
            let span = 1.0 + Vec2::new(time, seconds) * steps_a_second;
            let search = ContactSearch::new(start + way + rest, span, ColliderRole::Solid.id());
            let Some(Contact { hit, collider, .. }) = self.first_contact(start + way, &search)
            else {
                way += rest;
                break;
            };
            way += rest * hit.at + hit.normal * (hit.skin - hit.gap);
            time = time.lerp(seconds, hit.at);
            delay = delay.min(time);
            let surface_velocity =
                collider.displacement(start + way, Vec2::new(1.0, 2.0)) * steps_a_second;
            if motion_params.response != Response::Bounce.id() || time >= seconds {
                way += surface_velocity * (seconds - time);
                break;
            }
            let relative = velocity - surface_velocity;
            let inward = -relative.dot(hit.normal);
            let outward = (-inward).max(motion_params.restitution * inward);
            let sliding = shortened(
                relative + inward * hit.normal,
                motion_params.friction * (inward + outward),
            );
            velocity = surface_velocity + sliding + outward * hit.normal;
        }
        if delay >= seconds {
            return Deflection { delay: seconds, velocity: Vec3::ZERO };
        }
        Deflection {
            delay: delay.max(1e-30),
            velocity: (way - start_velocity * seconds) / (seconds - delay),
        }
    }

    fn foresee(&mut self, Body { position, velocity, .. }: Body) {
        let Substep { tables, channels, params, motion_params, .. } = self.substep;
        // Only the newborn have no delay yet. The others keep theirs through a step in which no time goes by.
        if params.holds_survivors != 0 && self.load(channels.deflection) != [0] {
            return;
        }
        let mut deflection = Deflection { delay: motion_params.foresight, velocity: Vec3::ZERO };
        if self.load(channels.stuck) == [0] {
            let frame = frame_of(*tables, motion_params.first_frame, channels, self.row);
            self.scale =
                (spawn_scale(channels, self.row) * frame.map_or(1.0, |frame| frame.scale)).abs();
            let way = frame.map_or(Vec3::ZERO, |frame| frame.way_to(position - frame.origin));
            let velocity = velocity + way * motion_params.pace / params.dt;
            deflection = self.deflection_of(position, velocity, motion_params.foresight);
        }
        let [low, high] = narrowed_vector(deflection.velocity);
        self.save(channels.deflection, [deflection.delay.to_bits(), low, high]);
    }
}

impl Substep<'_> {
    pub fn foresee(&self, mut chunk: ColumnChunk) {
        let mut counts = PassCounts::default();
        for index in 0..chunk.len() {
            let body = chunk.body(index);
            if body.age >= 0.0 {
                self.context(chunk.row(index), &mut counts).foresee(body);
            }
        }
    }
}
