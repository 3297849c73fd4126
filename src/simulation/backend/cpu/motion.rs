//! The general motion of one particle, as in `motion.wgsl`.

use std::{ops::Range, sync::Arc};

use bevy::prelude::*;

use super::{
    advance::PassCounts,
    birth::Newborn,
    columns::Body,
    contact_force::feels_forces,
    drift::{Drift, aged},
};
use crate::{
    effect::collision::Layers,
    forces::images::{IMAGE_SLOTS, decoded::DecodedField},
    gpu::record::{Entries, GpuEnum},
    maths::{LIFE_STREAM, hash_random, in_range},
    simulation::{
        backend::{
            step::{LEAST_MOVE, MOST_CATCH_UP_STEPS, Step},
            variant::MotionVariant,
        },
        compiled::{
            behaviour::{
                others::Contact,
                twin::{RaisedEvent, Twin, TwinParticle},
            },
            effect::CompiledEffect,
        },
        data::{
            NONE,
            attributes::{Channels, HIT_CHANNELS},
            driven::DrivenRecord,
            frame::{FrameMotion, FrameRecord},
            instance::{Activity, InstanceRecord},
            packing::pack_tint,
            params::{MotionParams, StepParams},
            particle::DIED,
            spawn::SpawnEvent,
            way::{JUMP_RADII, WAY_HITS, new_way_state},
        },
        feedback::records::{EventKind, EventRecord},
    },
};

/// All that the particles of one substep share.
pub(super) struct Substep<'a> {
    pub compiled: &'a CompiledEffect,
    pub step: &'a Step<'a>,
    pub params: StepParams,
    pub motion_params: MotionParams,
    pub channels: Channels,
    pub variant: MotionVariant,
    pub is_planar: bool,
    pub tables: Entries<'a>,
    pub scene: Entries<'a>,
    pub parent_events: &'a [SpawnEvent],
    pub twins: &'a [Arc<dyn Twin>],
    pub fields: [Option<&'a DecodedField>; IMAGE_SLOTS],
}

impl Substep<'_> {
    pub fn flattened(&self, vector: Vec3) -> Vec3 {
        if self.is_planar { vector.with_z(0.0) } else { vector }
    }

    /// The seconds from one call of a twin's `update` to the next.
    pub fn hook_dt(&self) -> f32 {
        if self.motion_params.hooks_substeps == 0 { self.params.whole_dt } else { self.params.dt }
    }

    pub fn drift_over(&self, time: f32, drag: f32) -> Drift {
        Drift::over(time, drag, self.params.dither)
    }

    /// What parameters make of the effect's settings for an instance, if they drive any.
    #[inline]
    pub fn driven(&self, instance: impl FnOnce() -> u32) -> Option<DrivenRecord> {
        let StepParams { first_block, block_stride, is_driven, .. } = self.params;
        (is_driven != 0).then(|| self.tables.get(first_block + block_stride * instance()))
    }
}

/// One move of a particle.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub dt: f32,
    /// The swarm's time when it ends.
    pub time: f32,
    /// The part of the colliders' step that it covers.
    pub span: Vec2,
    /// The particle is also moved by this, as far as colliders let it.
    pub shove: Vec3,
    /// The way that its frame carries it in the whole step, which leads to where the anchor has it.
    pub frame_way: Vec3,
    /// The seconds that the twin's `update` is called for before it, or 0 if that is not due.
    pub hook_dt: f32,
}

impl Move {
    /// The way that its frame carries it in this move.
    pub fn carried(&self) -> Vec3 {
        self.frame_way * (self.span.y - self.span.x)
    }

    /// The way that its frame has yet to carry it after this move.
    pub fn carried_later(&self) -> Vec3 {
        self.frame_way * (1.0 - self.span.y)
    }
}

/// All that moving one particle reads and writes, besides its [`Body`].
pub(super) struct ParticleContext<'a> {
    pub substep: &'a Substep<'a>,
    /// The particle's trail and attributes.
    pub row: &'a mut [u32],
    /// The counts of its chunk.
    pub counts: &'a mut PassCounts,
    /// The particle is being pre-warmed, so it gives no feedback.
    pub is_silent: bool,
    /// The frame of its instance, in local space.
    pub frame: Option<FrameRecord>,
    /// The point of the world that its body's position is relative to.
    pub anchor: Vec3,
    /// How much the whole effect is scaled for it.
    pub scale: f32,
    /// Its mask of layers.
    pub layers: u32,
    /// What it has hit in its present move, if it has a twin.
    pub contacts: Vec<Contact>,
}

/// Reads `N` channels from `channel` on out of a particle's row. They are zero if there is no such attribute.
pub(super) fn load<const N: usize>(channels: &Channels, row: &[u32], channel: u32) -> [u32; N] {
    std::array::from_fn(|word| {
        if channel == NONE { 0 } else { row[(channels.first_word + channel) as usize + word] }
    })
}

/// Where the attributes of a twin are in a particle's row.
pub(super) fn custom_range(channels: &Channels) -> Range<usize> {
    let first =
        if channels.custom == NONE { 0 } else { (channels.first_word + channels.custom) as usize };
    first..first + channels.custom_count as usize
}

impl ParticleContext<'_> {
    pub fn load<const N: usize>(&self, channel: u32) -> [u32; N] {
        load(&self.substep.channels, self.row, channel)
    }

    /// Writes `N` channels from `channel` on, or nothing if there is no such attribute.
    pub fn save<const N: usize>(&mut self, channel: u32, words: [u32; N]) {
        if channel != NONE {
            self.row[(self.substep.channels.first_word + channel) as usize..][..N]
                .copy_from_slice(&words);
        }
    }

    /// The channels of its twin's attributes.
    pub fn custom_mut(&mut self) -> &mut [u32] {
        let range = custom_range(&self.substep.channels);
        &mut self.row[range]
    }

    fn trail(&mut self) -> &mut [Vec3] {
        bytemuck::cast_slice_mut(&mut self.row[..self.substep.channels.first_word as usize])
    }

    /// The record of an event about this particle.
    pub fn event(
        &self,
        kind: EventKind,
        serial: u32,
        position: Vec3,
        value: Vec4,
        number: u32,
    ) -> EventRecord {
        let Substep { channels, motion_params, .. } = self.substep;
        let ([high], [instance], [tag]) = (
            self.load(channels.high_serial),
            self.load(channels.instance),
            self.load(channels.tag),
        );
        let (serial, source) = (UVec2::new(serial, high), motion_params.event_source);
        EventRecord {
            position,
            kind: kind.id(),
            value,
            serial,
            source,
            number,
            instance,
            tag,
            padding: [0; 2],
        }
    }

    pub fn report(
        &mut self,
        kind: EventKind,
        serial: u32,
        position: Vec3,
        value: Vec4,
        number: u32,
    ) {
        if let Some(sink) = self.substep.step.sink.filter(|_| !self.is_silent) {
            let record = self.event(kind, serial, position, value, number);
            self.counts
                .feedback
                .add_event(&sink, &[(record, &self.row[custom_range(&self.substep.channels)])]);
        }
    }

    pub fn load_vector(&self, channel: u32) -> Vec3 {
        bytemuck::cast(self.load::<3>(channel))
    }

    pub fn save_vector(&mut self, channel: u32, vector: Vec3) {
        self.save(channel, vector.to_array().map(f32::to_bits));
    }

    /// Lets `call` run a method of the effect's twin on the particle, and applies its changes and events.
    /// Returns `None` if there is no twin.
    pub fn call_twin<R>(
        &mut self,
        body: &mut Body,
        dt: f32,
        time: f32,
        call: impl FnOnce(&dyn Twin, &mut TwinParticle) -> R,
    ) -> Option<R> {
        let Substep { compiled, channels, params, twins, .. } = self.substep;
        let default = compiled.defaults.twin.as_deref()?;
        let [instance] = self.load(channels.instance);
        let twin = twins.get(instance as usize).map_or(default, Arc::as_ref);
        let mut raised = Vec::new();
        let [tag] = self.load(channels.tag);
        let position = body.position + self.anchor;
        let mut particle = TwinParticle {
            position,
            velocity: body.velocity,
            alive: body.age >= 0.0,
            age: body.age,
            lifetime: Some(self.lifetime_of(body.serial))
                .filter(|&life| life > 0.0)
                .unwrap_or(1e30),
            id: body.serial,
            origin: self.origin() + self.anchor,
            scale: self.scale,
            dt,
            time,
            tag,
            layers: Layers(self.layers),
            attributes: bytemuck::cast_slice_mut(&mut self.row[custom_range(channels)]),
            seed: params.emission.seed,
            raised: &mut raised,
        };
        let result = call(twin, &mut particle);
        let TwinParticle { position: moved, velocity, alive, .. } = particle;
        let least_jump = JUMP_RADII * self.radius() + 2.0 * velocity.length() * params.whole_dt;
        if moved.distance(position) > least_jump {
            self.begin_new_way(moved, 0.0);
        }
        body.position = Vec3::select(moved.cmpeq(position), body.position, moved - self.anchor);
        body.velocity = velocity;
        body.age = if alive { body.age } else { DIED };
        for RaisedEvent { position, tag, value } in raised {
            self.report(EventKind::Raised, body.serial, position, value, tag);
        }
        Some(result)
    }

    /// Lets its way start here, at some share of the step, with nothing behind it.
    fn begin_new_way(&mut self, Vec3 { x, y, z }: Vec3, share: f32) {
        let [.., state] = self.load::<4>(self.substep.channels.way);
        self.save(
            self.substep.channels.way,
            [x.to_bits(), y.to_bits(), z.to_bits(), state & WAY_HITS | new_way_state(share)],
        );
    }

    /// Calls the twin for each contact of the move. `age` is what the particle would have, had none killed it.
    fn tell_contacts(&mut self, body: &mut Body, age: f32, time: f32) {
        if self.contacts.is_empty() {
            return;
        }
        let (contacts, is_alive) =
            (std::mem::take(&mut self.contacts), std::mem::replace(&mut body.age, age) >= 0.0);
        self.call_twin(body, self.substep.hook_dt(), time, |twin, particle| {
            particle.alive = is_alive;
            contacts.iter().for_each(|contact| twin.collide(particle, contact));
        });
    }

    /// In local space, turns a particle's velocity and moves its trail along with its emitter.
    fn follow_emitter(&mut self, body: &mut Body) {
        if let Some(frame) = self.frame.filter(|frame| frame.motion != FrameMotion::Still.id()) {
            body.velocity = frame.carry() * body.velocity;
            self.trail().iter_mut().for_each(|point| *point = frame.carried_point(*point));
        }
    }

    /// A move over some `span` of the step, of a body that has just entered its frame.
    pub fn plan_move(&self, body: &Body, dt: f32, span: Vec2) -> Move {
        let has_jumped = self.frame.is_some_and(|frame| frame.motion == FrameMotion::Jumped.id());
        Move {
            dt,
            time: self.substep.motion_params.time,
            span: if has_jumped { Vec2::ONE } else { span },
            shove: Vec3::ZERO,
            hook_dt: dt,
            frame_way: self.frame.map_or(Vec3::ZERO, |frame| frame.way_to(body.position)),
        }
    }

    /// Takes off its lateness what a move of `dt` covers, and returns that as a share of the move.
    fn wait(&mut self, dt: f32) -> f32 {
        let channel = self.substep.channels.lateness;
        let lateness = f32::from_bits(self.load::<1>(channel)[0]);
        self.save(channel, [(lateness - lateness.min(dt)).to_bits()]);
        lateness / dt
    }

    fn make_move(&mut self, body: &mut Body, own: Move, neighbour_force: Vec4) {
        let (substep, Move { dt, time, .. }) = (self.substep, own);
        if own.hook_dt > 0.0 {
            self.call_twin(body, own.hook_dt, time + (own.hook_dt - dt), |twin, particle| {
                twin.update(particle)
            });
        }
        if body.age < 0.0 {
            return;
        }
        let is_stuck = substep.variant.collides && self.load(substep.channels.stuck) != [0];
        // A stuck particle only passes its forces on to its collider.
        let needs_forces = !is_stuck
            || self.tagged_collider(substep.channels.stuck).as_ref().is_some_and(feels_forces);
        let (mut forces, start_velocity) = (Vec4::ZERO, body.velocity);
        let damping_rate = if needs_forces { neighbour_force.w } else { 0.0 };
        if needs_forces {
            forces = self.forces_at(body, dt, time) + neighbour_force.with_w(0.0);
        }
        if damping_rate > 0.0 {
            forces += self.pile_damping(start_velocity, damping_rate);
        }
        if is_stuck {
            body.age = aged(body.age, dt, &substep.params);
            let origin = self.anchor - own.carried_later();
            body.position += origin - own.carried();
            let age = body.age;
            self.move_stuck(body, forces, own);
            body.position -= origin;
            if damping_rate > 0.0 {
                self.push_ground(start_velocity, body, damping_rate, own);
            }
            return self.tell_contacts(body, age, time);
        }
        forces += self.avoidance(body).extend(0.0);
        let drift = substep.drift_over(dt, forces.w);
        let unlimited = drift.velocity(body.velocity, forces.xyz());
        let speed = unlimited.length() / self.scale;
        let limit = substep.motion_params.speed_limit;
        if speed > limit {
            forces -= (unlimited * (1.0 - limit / speed) / drift.integral.max(1e-20)).extend(0.0);
        }
        body.age = aged(body.age, dt, &substep.params);
        if substep.variant.collides {
            let age = body.age;
            self.collide(body, forces, own);
            if damping_rate > 0.0 {
                self.push_ground(start_velocity, body, damping_rate, own);
            }
            self.tell_contacts(body, age, time);
        } else {
            *body = drift.apply(*body, forces.xyz());
        }
    }

    fn save_tint_and_trail(&mut self, mut body: Body) {
        let Substep { motion_params, channels, .. } = self.substep;
        if body.age < 0.0 {
            return;
        }
        let tint = self.call_twin(
            &mut body,
            self.substep.hook_dt(),
            motion_params.time,
            |twin, particle| pack_tint(twin.color(particle).to_vec4(), twin.size(particle)),
        );
        tint.inspect(|tint| self.save(channels.behaviour_tint, *tint));
        self.save_trail_point(body.position + self.anchor);
    }

    /// Keeps the shape of a sleeping particle's trail, by moving it on with the swarm's newest point.
    pub fn hold_trail(&mut self) {
        if (self.substep.motion_params.trail_due as usize) < self.trail().len() {
            self.trail().rotate_right(1);
        }
    }

    /// Writes the point of its trail that is due in this pass, if one is.
    fn save_trail_point(&mut self, position: Vec3) {
        let due = self.substep.motion_params.trail_due as usize;
        if let Some(point) = self.trail().get_mut(due) {
            *point = position;
        }
    }

    /// What parameters make of its effect's settings, if they drive any.
    pub fn driven(&self) -> Option<DrivenRecord> {
        self.substep.driven(|| self.load::<1>(self.substep.channels.instance)[0])
    }

    /// Its lifetime in seconds, or 0 if it never dies of age.
    pub fn lifetime_of(&self, serial: u32) -> f32 {
        let emission = &self.substep.params.emission;
        match emission.lifetime * self.driven().map_or(1.0, |driven| driven.lifetime) {
            range if range.x == range.y => range.x,
            range => in_range(range, hash_random(emission.seed, serial, LIFE_STREAM)),
        }
    }

    pub fn activity(&self) -> Activity {
        let [instance] = self.load(self.substep.channels.instance);
        InstanceRecord::activity_of(
            self.substep.tables,
            self.substep.params.first_activity,
            instance,
        )
    }

    /// What is added to its velocity before it moves.
    pub fn kick(&self) -> Vec3 {
        let Substep { tables, params, channels, .. } = self.substep;
        if params.first_kick == NONE {
            return Vec3::ZERO;
        }
        let kick: UVec4 = tables.nth(params.first_kick, self.load::<1>(channels.instance)[0]);
        bytemuck::cast::<_, Vec4>(kick).xyz()
    }

    pub fn clear_hit(&mut self) {
        self.save(self.substep.channels.hit, [0; HIT_CHANNELS as usize]);
    }

    pub fn move_survivor(&mut self, body: &mut Body, neighbour_force: Vec4) {
        let params = &self.substep.params;
        self.in_frame(body, |this, body| {
            if params.span.x == 0.0 {
                this.follow_emitter(body);
                if this.frame.is_some_and(|frame| frame.motion == FrameMotion::Jumped.id()) {
                    this.begin_new_way(body.position + this.anchor, 0.0);
                }
            }
            let has_time = params.dt > 0.0 && params.holds_survivors == 0;
            let waited = if has_time { this.wait(params.dt) } else { 1.0 };
            if waited <= 1.0 - LEAST_MOVE {
                let span = params.span.with_x(params.span.x.lerp(params.span.y, waited));
                let mut own = this.plan_move(body, params.dt * (1.0 - waited), span);
                if this.substep.motion_params.hooks_substeps == 0 {
                    let is_first_move = params.span.x == 0.0 || waited > 0.0;
                    own.hook_dt = if is_first_move {
                        own.dt + (1.0 - params.span.y) * params.whole_dt
                    } else {
                        0.0
                    };
                }
                this.make_move(body, own, neighbour_force);
            }
            if params.span.y == 1.0 {
                this.save_tint_and_trail(*body);
            }
        });
    }

    pub fn move_newborn(&mut self, body: &mut Body, newborn: &Newborn) {
        self.save_vector(self.substep.channels.origin, newborn.origin);
        let lateness = newborn.lateness * self.substep.params.whole_dt;
        self.save(self.substep.channels.lateness, [lateness.to_bits()]);
        self.save_vector(self.substep.channels.local, body.position);
        self.in_frame(body, |this, body| this.catch_up(body, newborn));
    }

    /// Takes a particle from its birth to the end of the step.
    fn catch_up(&mut self, body: &mut Body, &Newborn { mut scatter, steps, .. }: &Newborn) {
        let Substep { params, motion_params, variant, .. } = self.substep;
        let mut age = steps * params.whole_dt;
        body.velocity =
            self.frame.as_ref().map_or(body.velocity, |frame| frame.axes() * body.velocity);
        if !variant.collides {
            body.position += std::mem::take(&mut scatter);
        } else if scatter != Vec3::ZERO {
            age = age.max(LEAST_MOVE * params.whole_dt);
        }
        self.call_twin(body, self.substep.hook_dt(), motion_params.time - age, |twin, particle| {
            twin.spawn(particle)
        });
        let position = body.position + self.anchor;
        if steps <= 1.0 {
            self.begin_new_way(position, 1.0 - steps);
        }
        if motion_params.reports_births != 0 {
            self.report(EventKind::Born, body.serial, position, body.velocity.extend(0.0), 0);
        }
        self.trail().fill(position);
        // A pre-warmed particle catches up in several equal moves.
        let move_count = if age > 0.0 { steps.ceil().clamp(1.0, MOST_CATCH_UP_STEPS) } else { 0.0 };
        let span = if steps <= 1.0 { Vec2::new(1.0 - steps, 1.0) } else { Vec2::ONE };
        for time_left in
            (0..move_count as u32).rev().map(|moves_left| age * moves_left as f32 / move_count)
        {
            if body.age < 0.0 {
                break;
            }
            let (start, dt) = (body.position, age / move_count);
            let own = Move {
                time: motion_params.time - time_left,
                shove: std::mem::take(&mut scatter),
                ..self.plan_move(body, dt, span)
            };
            self.make_move(body, own, Vec4::ZERO);
            if steps > 1.0 {
                self.catch_up_trail(
                    start + self.anchor,
                    body.position + self.anchor,
                    dt,
                    time_left,
                );
            }
        }
        self.save_tint_and_trail(*body);
    }

    /// Gives a pre-warmed particle the points of its trail that lie within one move, which ended `time_left`
    /// seconds ago.
    fn catch_up_trail(&mut self, start: Vec3, end: Vec3, dt: f32, time_left: f32) {
        let Substep { motion_params, channels, .. } = self.substep;
        let points = channels.trail_points;
        for ago in (time_left / motion_params.trail_interval) as u32..points {
            let back = (ago as f32 * motion_params.trail_interval - time_left) / dt;
            if back > 1.0 {
                break;
            }
            self.trail()[((motion_params.trail_newest + points - ago) % points) as usize] =
                end.lerp(start, back.max(0.0));
        }
    }
}
