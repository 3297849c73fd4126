//! Moves a particle among the colliders, from contact to contact, as `collide.wgsl` does.

use bevy::prelude::*;

use super::{
    columns::Body,
    contact_force::Touch,
    contact_search::{Contact, ContactSearch},
    mesh_contact::{MovingContact, out_of_crease},
    motion::{Move, ParticleContext, Substep},
    rebound::Rebound,
};
use crate::{
    effect::collision::{Layers, Response},
    gpu::record::GpuEnum,
    maths::unit_or,
    simulation::{
        colliders::{
            record::{ColliderRecord, ColliderRole},
            sweep::SweepHit,
        },
        compiled::behaviour::others,
        data::{
            NONE,
            attributes::{HIT_CHANNELS, HIT_NORMAL_CHANNEL},
            packing::pack_normal,
            particle::DIED,
        },
        feedback::{
            records::{EventKind, Wish},
            step_feedback::CpuHit,
        },
        scene::work::{MOST_CONTACTS, MOST_OWED_MOVES, PILE_HEIGHT},
    },
};

/// What a particle that waits where it has bounced leaves out of its move.
#[derive(Default)]
struct Wait {
    /// What it is to leave with, beyond the collider's velocity.
    velocity: Vec3,
    owed_way: Vec3,
}

impl ParticleContext<'_> {
    /// Turns a flock aside, the harder the nearer a collider lies ahead.
    pub fn avoidance(&self, body: &Body) -> Vec3 {
        let motion_params = &self.substep.motion_params;
        if motion_params.avoidance == 0.0 {
            return Vec3::ZERO;
        }
        let (start, heading) = (body.position + self.anchor, unit_or(body.velocity, Vec3::ZERO));
        let goal = start + heading * motion_params.look_ahead;
        let ahead = self
            .first_contact(start, &ContactSearch::new(goal, Vec2::ONE, ColliderRole::Solid.id()));
        ahead.map_or(Vec3::ZERO, |Contact { hit: SweepHit { at, normal, .. }, .. }| {
            let aside = unit_or(heading - normal * heading.dot(normal), Vec3::ZERO);
            (normal + 0.5 * aside) * motion_params.avoidance * (1.0 - at).max(0.0)
        })
    }

    /// Notes the collider below a ball, and the velocity that it would give the ball in a move.
    fn look_down(&mut self, position: Vec3, Move { span, dt, .. }: Move) {
        let Substep { params, motion_params, channels, .. } = self.substep;
        let goal =
            position + unit_or(params.gravity, Vec3::ZERO) * PILE_HEIGHT * motion_params.radius;
        let ground = self.first_contact(
            position,
            &ContactSearch::new(goal, span.xx(), ColliderRole::Solid.id()),
        );
        let (way, tag) = ground.map_or_else(default, |Contact { collider, .. }| {
            (collider.displacement(position, span), collider.tag)
        });
        self.save_vector(channels.ground, way * motion_params.pace / dt);
        self.save(channels.ground_tag, [tag]);
    }

    /// Records a hit for sub-emitters and for the collider's listener. `lost_velocity` is what the particle
    /// gives to the collider.
    pub fn record_hit(&mut self, body: &Body, contact: &Contact, speed: f32, lost_velocity: Vec3) {
        let channels = &self.substep.channels;
        let ColliderRecord { role, listener, wishes, .. } = contact.collider;
        let SweepHit { normal, gap, skin, .. } = contact.hit;
        let hit: [u32; HIT_CHANNELS as usize] = self.load(channels.hit);
        if role == ColliderRole::Solid.id() && hit[HIT_NORMAL_CHANNEL as usize] == 0 {
            let [x, y, z] = (body.position + normal * (skin - gap)).to_array().map(f32::to_bits);
            self.save(channels.hit, [x, y, z, pack_normal(normal)]);
        }
        let position = body.position - normal * (self.radius() + gap);
        if self.substep.variant.has_behaviour {
            self.contacts.push(others::Contact {
                position,
                normal,
                speed,
                layers: Layers(contact.collider.layers),
            });
        }
        if listener != NONE && !self.is_silent {
            let impulse = self.mass() * lost_velocity;
            self.counts.feedback.hits.push(CpuHit { listener, impulse });
            if wishes & Wish::Events.id() != 0 {
                self.report(EventKind::Hit, body.serial, position, normal.extend(speed), listener);
            }
        }
    }

    /// Makes a move, and resolves its contacts. `forces` has the acceleration and the drag.
    pub fn collide(&mut self, body: &mut Body, forces: Vec4, own: Move) {
        let (start, Substep { channels, .. }) = (*body, self.substep);
        let origin = self.anchor - own.carried_later();
        body.position += origin - own.carried();
        if channels.ground != NONE && self.substep.params.span.x == 0.0 {
            self.look_down(body.position, own);
        }
        let (own, mut wait) = (
            Move { shove: own.shove + self.load_vector(channels.owed_way), ..own },
            Wait::default(),
        );
        let is_free = self.resolve_contacts(body, &mut wait, forces, own);
        if channels.owed_way != NONE {
            body.velocity += wait.velocity;
            self.save_vector(
                channels.owed_way,
                wait.owed_way.clamp_length_max(MOST_OWED_MOVES * own.dt * wait.velocity.length()),
            );
        }
        if channels.heading != NONE && self.load(channels.stuck) == [0] {
            let stored = self.load_vector(channels.heading);
            let old = if stored == Vec3::ZERO { start.velocity } else { stored };
            let least_speed = 2.0 * forces.xyz().length() * self.substep.rest_time(own.dt);
            let is_clear = body.velocity.length() > least_speed + 1e-3 * old.length();
            self.save_vector(channels.heading, if is_clear { body.velocity } else { old });
        }
        body.position -= origin;
        if is_free && self.frame.is_some() {
            let way =
                self.substep.drift_over(own.dt, forces.w).travel(start.velocity, forces.xyz());
            body.position = start.position + way + own.shove;
        }
    }

    /// Takes a body that is in the world from contact to contact. Returns whether it met none.
    fn resolve_contacts(
        &mut self,
        body: &mut Body,
        wait: &mut Wait,
        forces: Vec4,
        own: Move,
    ) -> bool {
        let (substep @ Substep { motion_params, .. }, Move { dt, .. }) = (self.substep, own);
        let (mut acceleration, drag) = (forces.xyz(), forces.w);
        let mut time_left = dt;
        let mut search = ContactSearch {
            push: own.shove,
            ..ContactSearch::new(body.position, own.span, motion_params.stopping_roles)
        };
        let (mut earlier_normal, mut has_rested, mut carried) = (Vec3::ZERO, false, None);
        for contacts in 0..MOST_CONTACTS {
            let unobstructed = substep.drift_over(time_left, drag).apply(*body, acceleration);
            search.goal = unobstructed.position + search.push + own.carried() * (time_left / dt);
            let Some(contact) = self.first_contact(body.position, &search) else {
                *body = Body { position: search.goal, ..unobstructed };
                return contacts == 0;
            };
            let SweepHit { at, normal, gap, skin } = contact.hit;
            let mesh = Some(substep.scene.get::<ColliderRecord>(contact.part))
                .filter(|part| part.shape().has_triangles());
            let on_mesh = mesh
                .and_then(|part| MovingContact::new(&part, body.position, &search, &contact.hit));
            body.position = match &on_mesh {
                Some(own) if at > 0.0 => own.position,
                _ => body.position + (search.goal - body.position) * at,
            };
            body.velocity =
                substep.drift_over(time_left * at, drag).velocity(body.velocity, acceleration);
            time_left *= 1.0 - at;
            search.span.x = search.span.x.lerp(search.span.y, at);

            // A particle's velocity is within its frame, and so this is.
            let swept_velocity =
                (contact.collider.displacement(body.position, own.span) - own.carried()) / dt;
            let surface_velocity = swept_velocity * motion_params.pace;
            let relative = body.velocity - surface_velocity;
            let pressing = (drag * surface_velocity - acceleration).dot(normal).max(0.0);
            let Rebound { inward, outward, mut sliding, rests, quiet_speed } =
                substep.rebound_from(relative, normal, skin, pressing, dt);
            let dies = motion_params.response == Response::Die.id()
                || contact.collider.role == ColliderRole::Sensor.id();
            if dies || motion_params.response == Response::Stick.id() {
                self.record_hit(body, &contact, inward, relative);
                let touching = body.position;
                body.position += normal * (skin - gap);
                if dies {
                    self.push_collider(
                        &contact.collider,
                        touching,
                        search.span.x,
                        relative,
                        Touch::Brief,
                    );
                    body.age = DIED;
                    break;
                }
                self.stick(body, &contact.collider, search.span.x, normal * (self.radius() + skin));
                self.move_stuck(body, forces, Move { span: search.span, dt: time_left, ..own });
                break;
            }

            let crease = mesh.map_or(Vec3::ZERO, |_| out_of_crease(normal, earlier_normal));
            let resting_normal = if has_rested && rests { earlier_normal } else { Vec3::ZERO };
            sliding -= crease * sliding.dot(resting_normal).min(0.0);
            body.velocity = surface_velocity + sliding + outward * normal;

            let rounding = if swept_velocity == Vec3::ZERO { 0.0 } else { 4.0 * skin / dt };
            let lost_velocity = relative - sliding - outward * normal;
            if inward > quiet_speed + rounding {
                self.record_hit(body, &contact, inward, lost_velocity);
            }
            let mut support = Vec3::ZERO;
            if contacts + 1 == MOST_CONTACTS {
                // It is jammed, and goes no farther.
                support = drag * body.velocity - acceleration;
            } else if rests && time_left > 0.0 {
                support =
                    substep.support_at_rest(sliding, acceleration, normal, pressing, time_left);
            }
            support -= crease * (acceleration + support).dot(resting_normal).min(0.0);
            acceleration += support;
            self.push_collider(
                &contact.collider,
                body.position,
                search.span.x,
                lost_velocity - support * time_left,
                if rests { Touch::Lasting } else { Touch::Brief },
            );
            let clearance =
                skin - gap + (swept_velocity - surface_velocity).dot(normal).max(0.0) * time_left;
            search.push *= 1.0 - at;
            if motion_params.makes_hits != 0 && outward * time_left > self.radius() {
                let (drift, leaving) =
                    (substep.drift_over(time_left, drag), sliding + outward * normal);
                let push = search.push
                    - normal * (1.0 + motion_params.restitution) * search.push.dot(normal).min(0.0);
                wait.owed_way += drift.travel(leaving, acceleration) + push;
                wait.velocity += drift.velocity(leaving, acceleration);
                (body.velocity, acceleration, search.push) =
                    (surface_velocity, Vec3::ZERO, Vec3::ZERO);
            }
            let mut push = normal * (clearance - search.push.dot(normal)).max(0.0);
            carried = on_mesh.as_ref().map(|own| own.carried);
            if at == 0.0 && mesh.is_some_and(|part| !part.shape().is_surface()) {
                carried = Some(carried.unwrap_or(body.position) + search.push + push);
            }
            if let Some(MovingContact { carried, last_normal, .. }) = on_mesh {
                let travel =
                    substep.drift_over(time_left, drag).travel(body.velocity, acceleration);
                let way = travel + search.push + push + own.carried() * (time_left / dt);
                push += last_normal
                    * (skin - gap - (way + (body.position - carried)).dot(last_normal)).max(0.0);
            }
            search.push += push - crease * push.dot(earlier_normal).min(0.0);
            (earlier_normal, has_rested, search.last_item) = (normal, rests, contact.part);
        }
        if let Some(goal) = carried {
            let search = ContactSearch { goal, push: Vec3::ZERO, is_carried: true, ..search };
            let share =
                self.first_contact(body.position, &search).map_or(1.0, |contact| contact.hit.at);
            body.position += (goal - body.position) * share;
        }
        false
    }
}
