//! The general motion of one particle, as in `motion.wgsl`.

use bevy::prelude::*;

use super::{advance::PassCounts, birth::Newborn, columns::Body};
use crate::{
    forces::images::{IMAGE_SLOTS, decoded::DecodedField},
    gpu::record::{Entries, GpuEnum},
    maths::{LIFE_STREAM, hash_random, in_range, rotate},
    simulation::{
        backend::{
            step::{MOST_CATCH_UP_STEPS, Step},
            variant::MotionVariant,
        },
        compiled::{
            behaviour::twin::{RaisedEvent, Twin, TwinParticle},
            effect::CompiledEffect,
        },
        data::{
            NONE,
            attributes::{Channels, HIT_CHANNELS},
            instance::{Activity, InstanceRecord},
            packing::{pack_rotation, pack_tint, unpack_rotation},
            params::{MotionParams, StepParams},
            particle::DIED,
            spawn::SpawnEvent,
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
    pub fields: [Option<&'a DecodedField>; IMAGE_SLOTS],
}

impl Substep<'_> {
    pub fn flattened(&self, vector: Vec3) -> Vec3 {
        if self.is_planar { vector.with_z(0.0) } else { vector }
    }

    /// A particle's lifetime in seconds, or 0 if it never dies of age.
    pub fn lifetime_of(&self, serial: u32) -> f32 {
        match self.params.emission.lifetime {
            range if range.x == range.y => range.x,
            range => in_range(range, hash_random(self.params.emission.seed, serial, LIFE_STREAM)),
        }
    }
}

/// The coefficients of the exact motion under a constant acceleration and linear drag. `body.wgsl` describes
/// them.
#[derive(Clone, Copy)]
pub(super) struct Drift {
    pub decay: f32,
    pub integral: f32,
    pub double_integral: f32,
}

impl Drift {
    pub fn over(time: f32, drag: f32) -> Self {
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
            };
        }
        let decay = (-z.min(80.0)).exp();
        let integral = (1.0 - decay) / drag;
        Self { decay, integral, double_integral: (time - integral) / drag }
    }

    pub fn apply(self, body: Body, acceleration: Vec3) -> Body {
        Body {
            position: body.position
                + (body.velocity * self.integral + acceleration * self.double_integral),
            velocity: body.velocity * self.decay + acceleration * self.integral,
            ..body
        }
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
}

/// Reads `N` channels from `channel` on out of a particle's row. They are zero if there is no such attribute.
pub(super) fn load<const N: usize>(channels: &Channels, row: &[u32], channel: u32) -> [u32; N] {
    std::array::from_fn(|word| {
        if channel == NONE { 0 } else { row[(channels.first_word + channel) as usize + word] }
    })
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

    fn trail(&mut self) -> &mut [Vec3] {
        bytemuck::cast_slice_mut(&mut self.row[..self.substep.channels.first_word as usize])
    }

    pub fn report(&mut self, kind: EventKind, serial: u32, position: Vec3, value: Vec4, tag: u32) {
        if let Some(sink) = self.substep.step.sink.filter(|_| !self.is_silent) {
            let [high] = self.load(self.substep.channels.high_serial);
            let serial = UVec2::new(serial, high);
            let event =
                EventRecord { position, kind: kind.id(), value, serial, source: sink.source, tag };
            self.counts.feedback.add_event(&sink, event);
        }
    }

    /// The position and rotation of its emitter when it was born.
    pub fn spawn_pose(&self) -> (Vec3, Quat) {
        let [x, y, z, low, high] = self.load(self.substep.channels.spawn_pose);
        (bytemuck::cast([x, y, z]), unpack_rotation([low, high]))
    }

    fn save_spawn_pose(&mut self, origin: Vec3, rotation: Quat) {
        let [x, y, z] = origin.to_array().map(f32::to_bits);
        let [low, high] = pack_rotation(rotation);
        self.save(self.substep.channels.spawn_pose, [x, y, z, low, high]);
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
        let Substep { compiled, channels, params, .. } = self.substep;
        let twin = compiled.twin.as_deref()?;
        let mut raised = Vec::new();
        let first = channels.first_word.saturating_add(channels.custom) as usize;
        let mut particle = TwinParticle {
            position: body.position,
            velocity: body.velocity,
            alive: body.age >= 0.0,
            age: body.age,
            lifetime: Some(self.substep.lifetime_of(body.serial))
                .filter(|&life| life > 0.0)
                .unwrap_or(1e30),
            id: body.serial,
            origin: bytemuck::cast(self.load::<3>(channels.spawn_pose)),
            dt,
            time,
            attributes: self.row.get_mut(first..).map_or(&mut [], |custom| {
                bytemuck::cast_slice_mut(&mut custom[..compiled.twin_words])
            }),
            seed: params.emission.seed,
            raised: &mut raised,
        };
        let result = call(twin, &mut particle);
        (body.position, body.velocity) = (particle.position, particle.velocity);
        body.age = if particle.alive { body.age } else { DIED };
        for RaisedEvent { position, tag, value } in raised {
            self.report(EventKind::Raised, body.serial, position, value, tag);
        }
        Some(result)
    }

    /// In local space, moves a particle, its spawn pose and its trail along with its emitter.
    fn follow_emitter(&mut self, body: &mut Body) {
        let Substep { tables, motion_params, channels, .. } = self.substep;
        if motion_params.moved_instances == NONE {
            return;
        }
        let [index] = self.load(channels.instance);
        let instance: InstanceRecord = tables.nth(motion_params.moved_instances, index);
        if instance.rotation == Quat::IDENTITY && instance.translation == Vec3::ZERO {
            return;
        }
        if channels.spawn_pose != NONE {
            let (origin, rotation) = self.spawn_pose();
            self.save_spawn_pose(instance.move_point(origin), instance.rotation * rotation);
        }
        self.trail().iter_mut().for_each(|point| *point = instance.move_point(*point));
        body.position = instance.move_point(body.position);
        body.velocity = rotate(instance.rotation, body.velocity);
    }

    /// Moves a particle for `dt`, up to `time`. `span` is the part of the colliders' step that this covers.
    fn move_for(&mut self, body: &mut Body, dt: f32, time: f32, span: Vec2, neighbour_force: Vec4) {
        let substep = self.substep;
        self.call_twin(body, dt, time, |twin, particle| twin.update(particle));
        if body.age < 0.0 {
            return;
        }
        if substep.variant.collides && self.load(substep.channels.stuck) != [0] {
            body.age += dt;
            return self.move_stuck(body, span);
        }
        let mut forces = self.forces_at(body, dt, time) + neighbour_force;
        forces += substep.avoidance(body).extend(0.0);
        let drift = Drift::over(dt, forces.w);
        let unlimited = drift.apply(*body, forces.xyz()).velocity;
        let speed = unlimited.length();
        let limit = substep.motion_params.speed_limit;
        if speed > limit {
            forces -= (unlimited * (1.0 - limit / speed) / drift.integral.max(1e-20)).extend(0.0);
        }
        body.age += dt;
        if substep.variant.collides {
            self.collide(body, forces, dt, span);
        } else {
            *body = drift.apply(*body, forces.xyz());
        }
    }

    fn save_tint_and_trail(&mut self, mut body: Body) {
        let Substep { params, motion_params, channels, .. } = self.substep;
        if body.age < 0.0 {
            return;
        }
        let tint = self.call_twin(&mut body, params.dt, motion_params.time, |twin, particle| {
            pack_tint(twin.color(particle).to_vec4(), twin.size(particle))
        });
        tint.inspect(|tint| self.save(channels.behaviour_tint, *tint));
        self.save_trail_point(body.position);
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

    pub fn activity(&self) -> Activity {
        let [instance] = self.load(self.substep.channels.instance);
        InstanceRecord::activity_of(
            self.substep.tables,
            self.substep.params.first_activity,
            instance,
        )
    }

    pub fn clear_hit(&mut self) {
        self.save(self.substep.channels.hit, [0; HIT_CHANNELS as usize]);
    }

    pub fn move_survivor(&mut self, body: &mut Body, neighbour_force: Vec4) {
        let Substep { params, motion_params, .. } = self.substep;
        if params.span.x == 0.0 {
            self.follow_emitter(body);
        }
        self.move_for(body, params.dt, motion_params.time, params.span, neighbour_force);
        if params.span.y == 1.0 {
            self.save_tint_and_trail(*body);
        }
    }

    pub fn move_newborn(&mut self, body: &mut Body, newborn: &Newborn) {
        let &Newborn { origin, rotation, steps, .. } = newborn;
        let Substep { params, motion_params, .. } = self.substep;
        let age = steps * params.whole_dt;
        self.save_spawn_pose(origin, rotation);
        self.call_twin(body, params.dt, motion_params.time - age, |twin, particle| {
            twin.spawn(particle)
        });
        if motion_params.reports_births != 0 {
            self.report(EventKind::Born, body.serial, body.position, body.velocity.extend(0.0), 0);
        }
        self.trail().fill(body.position);
        // A pre-warmed particle catches up in several equal moves.
        let move_count = if age > 0.0 { steps.ceil().min(MOST_CATCH_UP_STEPS) } else { 0.0 };
        let span = if steps <= 1.0 { Vec2::new(1.0 - steps, 1.0) } else { Vec2::ONE };
        for time_left in
            (0..move_count as u32).rev().map(|moves_left| age * moves_left as f32 / move_count)
        {
            if body.age < 0.0 {
                break;
            }
            let start = body.position;
            let dt = age / move_count;
            self.move_for(body, dt, motion_params.time - time_left, span, Vec4::ZERO);
            if steps > 1.0 {
                self.catch_up_trail(start, body.position, dt, time_left);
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
