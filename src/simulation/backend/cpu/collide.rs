//! Moves a particle among the colliders, from contact to contact, as `collide.wgsl` does.

use bevy::prelude::*;

use super::{
    columns::Body,
    motion::{Drift, ParticleContext, Substep},
};
use crate::{
    effect::collision::Response,
    gpu::record::GpuEnum,
    maths::{rotate, unit_or},
    simulation::{
        colliders::{
            record::{ColliderRecord, ColliderRole, SLOT_MASK},
            sweep::{SweepHit, SweptSphere},
        },
        data::{
            NONE,
            attributes::{HIT_CHANNELS, HIT_NORMAL_CHANNEL},
            bvh::items_meeting,
            packing::pack_normal,
            particle::DIED,
        },
        feedback::{records::EventKind, step_feedback::CpuHit},
        scene::work::MOST_CONTACTS,
    },
};

struct Contact {
    hit: SweepHit,
    skin: f32,
    collider: ColliderRecord,
}

/// Rounding errors grow with the coordinates, and the skin must stay above them.
fn skin_for(position: Vec3, local_start: Vec3, delta: Vec3) -> f32 {
    1e-6 * ((position.abs() + local_start.abs() + delta.abs()).max_element() + 4.0)
}

/// Takes up to `most` off the length of a vector.
fn shortened(vector: Vec3, most: f32) -> Vec3 {
    vector * (1.0 - most / vector.length().max(1e-30)).max(0.0)
}

impl Substep<'_> {
    /// Sweeps a particle from `start` to `goal` against each collider near its path that has one of `roles`, in
    /// that collider's own frame. Returns the earliest contact.
    fn first_contact(&self, start: Vec3, goal: Vec3, span: Vec2, roles: u32) -> Option<Contact> {
        let radius = self.motion_params.radius;
        let reach = radius + skin_for(start, goal, Vec3::ZERO);
        let tree = self.step.scene.index.collider_tree();
        let mut first = None::<Contact>;
        for item in
            items_meeting(self.scene, tree, start.min(goal) - reach, start.max(goal) + reach)
        {
            let collider: ColliderRecord = self.scene.get(item);
            if collider.layers & self.motion_params.layers == 0 || collider.role & roles == 0 {
                continue;
            }
            let local_start = collider.pose_at(span.x).to_local(start);
            let delta = collider.pose_at(span.y).to_local(goal) - local_start;
            let sphere = SweptSphere {
                start: local_start,
                delta,
                radius,
                skin: skin_for(start, local_start, delta),
            };
            let is_first =
                |hit: &SweepHit| first.as_ref().is_none_or(|first| hit.at < first.hit.at);
            if let Some(mut hit) =
                collider.shape().sweep(&sphere, &self.step.scene.heightfields).filter(is_first)
            {
                hit.normal =
                    rotate(collider.pose_at(span.x.lerp(span.y, hit.at)).rotation, hit.normal);
                if self.is_planar {
                    hit.normal = unit_or(hit.normal.with_z(0.0), Vec3::Y);
                }
                first = Some(Contact { hit, skin: sphere.skin, collider });
            }
        }
        first
    }

    /// Turns a flock aside, the harder the nearer a collider lies ahead.
    pub fn avoidance(&self, body: &Body) -> Vec3 {
        if self.motion_params.avoidance == 0.0 {
            return Vec3::ZERO;
        }
        let heading = unit_or(body.velocity, Vec3::ZERO);
        let ahead = self.first_contact(
            body.position,
            body.position + heading * self.motion_params.look_ahead,
            Vec2::ONE,
            ColliderRole::Solid.id(),
        );
        ahead.map_or(Vec3::ZERO, |Contact { hit: SweepHit { at, normal, .. }, .. }| {
            let aside = unit_or(heading - normal * heading.dot(normal), Vec3::ZERO);
            (normal + 0.5 * aside) * self.motion_params.avoidance * (1.0 - at).max(0.0)
        })
    }
}

impl ParticleContext<'_> {
    /// As [`move_with_collider`](Self::move_with_collider), but a sensor in the particle's path consumes it.
    pub fn move_stuck(&mut self, body: &mut Body, span: Vec2) {
        let start = body.position;
        self.move_with_collider(body, span);
        if let Some(contact) =
            self.substep.first_contact(start, body.position, span, ColliderRole::Sensor.id())
        {
            self.record_hit(body, &contact, 0.0, Vec3::ZERO);
            body.age = DIED;
        }
    }

    /// Moves a stuck particle with its collider, or lets it go if that is gone.
    fn move_with_collider(&mut self, body: &mut Body, span: Vec2) {
        let substep = self.substep;
        let index = &substep.step.scene.index;
        let [tag] = self.load(substep.channels.stuck);
        let collider = Some(tag & SLOT_MASK)
            .filter(|&slot| slot < index.collider_slots)
            .map(|slot| substep.scene.nth::<ColliderRecord>(index.first_collider, slot));
        if let Some(collider) = collider.filter(|collider| collider.tag == tag) {
            let delta = collider.displacement(body.position, span);
            (body.position, body.velocity) = (body.position + delta, delta / substep.params.dt);
        } else {
            self.save(substep.channels.stuck, [0]);
        }
    }

    /// Records a hit for sub-emitters and for the collider's listener. `lost_velocity` is what the particle
    /// gives to the collider.
    fn record_hit(&mut self, body: &Body, contact: &Contact, speed: f32, lost_velocity: Vec3) {
        let Substep { channels, params, motion_params, .. } = self.substep;
        let ColliderRecord { role, listener, has_events, .. } = contact.collider;
        let normal = contact.hit.normal;
        let hit: [u32; HIT_CHANNELS as usize] = self.load(channels.hit);
        if role == ColliderRole::Solid.id() && hit[HIT_NORMAL_CHANNEL as usize] == 0 {
            let [x, y, z] = body.position.to_array().map(f32::to_bits);
            self.save(channels.hit, [x, y, z, pack_normal(normal)]);
        }
        if listener != NONE && !self.is_silent {
            let mass = if channels.mass == NONE {
                params.emission.mass
            } else {
                f32::from_bits(self.load::<1>(channels.mass)[0])
            };
            self.counts.feedback.hits.push(CpuHit { listener, impulse: mass * lost_velocity });
            if has_events != 0 {
                let position = body.position - normal * (motion_params.radius + contact.skin);
                self.report(EventKind::Hit, body.serial, position, normal.extend(speed), listener);
            }
        }
    }

    /// Moves a particle for `dt`, and resolves its contacts. `forces` has the acceleration and the drag.
    /// `whole_span` is the part of the colliders' step that `dt` covers.
    pub fn collide(&mut self, body: &mut Body, forces: Vec4, dt: f32, whole_span: Vec2) {
        let substep = self.substep;
        let motion_params = &self.substep.motion_params;
        let drag = forces.w;
        let mut acceleration = forces.xyz();
        let mut time_left = dt;
        let mut span = whole_span;
        for _ in 0..MOST_CONTACTS {
            let unobstructed = Drift::over(time_left, drag).apply(*body, acceleration);
            let Some(contact) = substep.first_contact(
                body.position,
                unobstructed.position,
                span,
                motion_params.stopping_roles,
            ) else {
                *body = unobstructed;
                return;
            };
            let SweepHit { at, normal, gap } = contact.hit;
            body.position +=
                (unobstructed.position - body.position) * at + normal * (contact.skin - gap);
            body.velocity = Drift::over(time_left * at, drag).apply(*body, acceleration).velocity;
            time_left *= 1.0 - at;
            span.x = span.x.lerp(span.y, at);

            let surface_velocity = contact.collider.displacement(body.position, whole_span) / dt;
            let relative = body.velocity - surface_velocity;
            let inward = -relative.dot(normal);
            if motion_params.response == Response::Die.id()
                || contact.collider.role == ColliderRole::Sensor.id()
            {
                self.record_hit(body, &contact, inward, relative);
                body.age = DIED;
                return;
            }
            if motion_params.response == Response::Stick.id() {
                self.record_hit(body, &contact, inward, relative);
                self.save(substep.channels.stuck, [contact.collider.tag]);
                return self.move_with_collider(body, span);
            }

            let pressing = (drag * surface_velocity - acceleration).dot(normal).max(0.0);
            let bounce = (-inward).max(motion_params.restitution * inward);
            let rests = bounce <= pressing * dt;
            let outward = if rests { 0.0 } else { bounce };
            let sliding = shortened(
                relative + inward * normal,
                motion_params.friction * (inward + outward).max(0.0),
            );
            body.velocity = surface_velocity + sliding + outward * normal;
            if inward > 2.0 * pressing * dt + 4.0 * contact.skin / dt {
                self.record_hit(body, &contact, inward, relative - sliding - outward * normal);
            }
            if rests && time_left > 0.0 {
                acceleration += pressing * normal;
                let ahead =
                    sliding + (acceleration - normal * acceleration.dot(normal)) * time_left;
                acceleration -= (ahead
                    - shortened(ahead, motion_params.friction * pressing * time_left))
                    / time_left;
            }
        }
    }
}
