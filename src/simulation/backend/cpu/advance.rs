//! Takes a chunk of particles through a substep, or gives birth to one, as `advance.wgsl` does.

use bevy::prelude::*;

use super::{
    birth::Newborn,
    columns::{AGE, Body, ColumnChunk, VELOCITY},
    drift::aged,
    local::spawn_scale,
    motion::{ParticleContext, Substep},
    neighbours::AtomicNeighbourForce,
};
use crate::{
    octree::is_in_range,
    simulation::{
        data::{
            NONE,
            instance::Activity,
            packing::{pack_factor, pack_rotation},
            particle::{DIED, DOOMED, VANISHED},
            way::{WAY_IS_KILLED, WAY_STATE_CHANNEL, Way},
        },
        feedback::{records::EventKind, step_feedback::CpuFeedback},
    },
};

/// What a pass has counted, in one chunk or in all of them.
pub(super) struct PassCounts {
    pub alive: u32,
    /// The newborn whose position, velocity or mass was out of range.
    pub invalid_births: u32,
    /// The older particles whose position or velocity left the valid range.
    pub diverged: u32,
    /// The searches for neighbours that met the bound on work.
    pub crowded: u32,
    /// The corners of the box around the living.
    pub low: Vec3A,
    pub high: Vec3A,
    /// The largest absolute velocity of the living along each axis.
    pub speeds: Vec3A,
    pub feedback: CpuFeedback,
}

impl Default for PassCounts {
    fn default() -> Self {
        Self {
            alive: 0,
            invalid_births: 0,
            diverged: 0,
            crowded: 0,
            low: Vec3A::MAX,
            high: Vec3A::MIN,
            speeds: Vec3A::ZERO,
            feedback: default(),
        }
    }
}

impl PassCounts {
    pub fn add_living(&mut self, body: &Body) {
        let position = Vec3A::from(body.position);
        (self.low, self.high) = (self.low.min(position), self.high.max(position));
        self.alive += 1;
        self.speeds = self.speeds.max(Vec3A::from(body.velocity).abs());
    }

    /// Adds all of `other` but its feedback.
    pub fn merge(&mut self, other: &Self) {
        self.alive += other.alive;
        self.invalid_births += other.invalid_births;
        self.diverged += other.diverged;
        self.crowded += other.crowded;
        (self.low, self.high) = (self.low.min(other.low), self.high.max(other.high));
        self.speeds = self.speeds.max(other.speeds);
    }
}

fn is_valid(body: &Body) -> bool {
    is_in_range(body.position) && is_in_range(body.velocity)
}

impl ParticleContext<'_> {
    /// Puts off the death of a particle that has moved in this step, if it may have hit something on its way. Returns whether it has.
    fn put_off_death(&mut self, end: Vec3) -> bool {
        let channel = self.substep.channels.way;
        let words @ [.., state] = self.load::<4>(channel);
        let may_have_hit =
            self.substep.motion_params.makes_hits != 0 && Way::of(words, end, true).start != end;
        if may_have_hit {
            self.save(channel + WAY_STATE_CHANNEL, [state | WAY_IS_KILLED]);
        }
        may_have_hit
    }

    /// Decides whether a particle outlives the step, counts it if so, and returns the age to store. `death_age` is
    /// the age for a particle that dies of age or was killed, and `first_age` what it had before the substep.
    fn final_age(
        &mut self,
        body: &Body,
        is_valid: bool,
        [first_age, death_age]: [f32; 2],
        has_aged: bool,
    ) -> f32 {
        let life = self.lifetime_of(body.serial);
        let is_old = has_aged
            && self.substep.params.emission.lifetime.y != 0.0
            && body.age >= life - 0.01 * self.substep.params.dt;
        if is_valid && !is_old && body.age >= 0.0 {
            self.counts.add_living(body);
            return body.age;
        }
        if is_valid && has_aged && death_age == DIED && self.put_off_death(body.position) {
            self.counts.add_living(body);
            return if body.age < 0.0 {
                first_age.max(0.0) + self.substep.params.whole_dt
            } else {
                body.age
            };
        }
        let age = if is_valid { death_age } else { VANISHED };
        if age == DIED && self.substep.motion_params.reports_deaths != 0 {
            self.report(EventKind::Died, body.serial, body.position, body.velocity.extend(0.0), 0);
        }
        age
    }
}

impl Substep<'_> {
    pub fn context<'a>(
        &'a self,
        row: &'a mut [u32],
        counts: &'a mut PassCounts,
    ) -> ParticleContext<'a> {
        ParticleContext {
            substep: self,
            row,
            counts,
            is_silent: false,
            frame: None,
            anchor: Vec3::ZERO,
            scale: 1.0,
            layers: self.motion_params.layers,
            contacts: Vec::new(),
        }
    }

    /// Moves the living under constant gravity and drag, a column at a time.
    fn drift(&self, chunk: &mut ColumnChunk) {
        let len = chunk.len();
        let [x, y, z, vx, vy, vz, ages] = chunk.floats.each_mut().map(|column| &mut column[..len]);
        let (drift, gravity) =
            (self.drift_over(self.params.dt, self.params.drag), self.params.gravity);
        // The dead were compacted away, and the doomed must stay where they are.
        for index in 0..len {
            let position = Vec3::new(x[index], y[index], z[index]);
            let velocity = Vec3::new(vx[index], vy[index], vz[index]);
            let moved =
                (drift.position(position, velocity, gravity), drift.velocity(velocity, gravity));
            let (position, velocity) =
                if ages[index] >= 0.0 { moved } else { (position, velocity) };
            [x[index], y[index], z[index]] = position.to_array();
            [vx[index], vy[index], vz[index]] = velocity.to_array();
        }
        ages.iter_mut()
            .filter(|age| **age >= 0.0)
            .for_each(|age| *age = aged(*age, self.params.dt, &self.params));
    }

    /// Moves the living through the substep. In the last substep, it also finds which have died.
    pub fn advance_survivors(
        &self,
        mut chunk: ColumnChunk,
        accelerations: &[Vec3],
        neighbour_forces: &[AtomicNeighbourForce],
    ) -> PassCounts {
        let params = &self.params;
        let mut counts = PassCounts::default();
        let moves = params.dt > 0.0 && params.holds_survivors == 0;
        // Particles that need no more than gravity and drag move a column at a time.
        let moves_singly = self.variant.is_general
            || [params.first_activity, params.first_kick, self.channels.scale] != [NONE; 3];
        let is_first = params.span.x == 0.0;
        let is_last = params.span.y == 1.0;
        if let Some(accelerations) = accelerations.get(chunk.first..).filter(|_| moves && is_first)
        {
            for (axis, speeds) in chunk.floats[VELOCITY..AGE].iter_mut().enumerate() {
                speeds
                    .iter_mut()
                    .zip(accelerations)
                    .for_each(|(speed, kick)| *speed += 0.5 * params.whole_dt * kick[axis]);
            }
        }
        if moves && !moves_singly {
            self.drift(&mut chunk);
        }
        for index in 0..chunk.len() {
            let mut body = chunk.body(index);
            let slot = chunk.first + index;
            let mut context = self.context(chunk.row(index), &mut counts);
            let (first_age, mut death_age) = (body.age, DIED);
            if moves_singly {
                context.is_silent = !moves && body.age != DOOMED;
                if is_first {
                    context.clear_hit();
                }
                match context.activity() {
                    _ if body.age < 0.0 || !is_valid(&body) => {}
                    Activity::Awake => {
                        if is_first && params.first_kick != NONE {
                            body.velocity += context.kick();
                        }
                        if self.variant.is_general {
                            let force = neighbour_forces
                                .get(slot)
                                .map_or(Vec4::ZERO, AtomicNeighbourForce::get);
                            context.move_survivor(&mut body, force);
                        } else if moves {
                            let gravity =
                                params.gravity * spawn_scale(&self.channels, context.row).abs();
                            body = self.drift_over(params.dt, params.drag).apply(body, gravity);
                            body.age = aged(body.age, params.dt, params);
                        }
                    }
                    Activity::Removed if is_last => (body.age, death_age) = (VANISHED, VANISHED),
                    Activity::Asleep | Activity::Removed => context.hold_trail(),
                }
            }
            if is_last {
                let is_valid = is_valid(&body);
                context.counts.diverged += u32::from(!is_valid);
                body.age = context.final_age(
                    &body,
                    is_valid,
                    [first_age, death_age],
                    params.holds_survivors == 0,
                );
            } else if body.age < 0.0 {
                body.age = DOOMED;
            }
            if moves_singly {
                chunk.set(index, body);
            } else {
                chunk.floats[AGE][index] = body.age;
            }
        }
        counts
    }

    /// Fills a chunk of new slots. `newborn` takes the index of a birth and its serial number.
    pub fn give_birth(
        &self,
        mut chunk: ColumnChunk,
        first_born: usize,
        first_serial: u64,
        newborn: impl Fn(u32, u32) -> Newborn,
    ) -> PassCounts {
        let Self { params, channels, .. } = self;
        let mut counts = PassCounts::default();
        for index in 0..chunk.len() {
            let birth = (chunk.first + index - first_born) as u32;
            let serial = first_serial.wrapping_add(birth.into());
            let born = newborn(birth, serial as u32);
            let mut body = Body {
                position: born.position,
                velocity: born.velocity,
                age: 0.0,
                serial: serial as u32,
            };
            let mut context = ParticleContext {
                is_silent: born.steps > 1.0,
                ..self.context(chunk.row(index), &mut counts)
            };
            context.save(channels.mass, [born.mass.to_bits()]);
            context.save(channels.high_serial, [(serial >> 32) as u32]);
            context.save(channels.instance, [born.instance]);
            context.save(channels.spawn_tint, born.tint.to_array());
            context.save(channels.strand, born.strand);
            context.save(channels.tag, [born.labels.x]);
            context.save(channels.layers, [born.labels.y]);
            if born.attributes != 0 {
                let words = self.tables.words_from(params.first_spawn + born.attributes);
                let count = self.compiled.attributes.channels as usize;
                context.custom_mut()[..count].copy_from_slice(&words[..count]);
            }
            context.save(channels.scale, [pack_factor(born.orientation.scale)]);
            if channels.rotation != NONE {
                context.save(channels.rotation, pack_rotation(born.orientation.rotation));
            }
            if is_valid(&body) && self.variant.is_general {
                context.move_newborn(&mut body, &born);
            } else if is_valid(&body) && born.steps > 0.0 {
                body.age = born.steps * params.whole_dt;
                body = self
                    .drift_over(body.age, params.drag)
                    .apply(body, params.gravity * born.orientation.scale.abs());
            }
            let is_valid = is_valid(&body) && (0.0..f32::INFINITY).contains(&born.mass);
            context.counts.invalid_births += u32::from(!is_valid);
            body.age = context.final_age(
                &body,
                is_valid,
                [0.0, if born.steps > 1.0 { VANISHED } else { DIED }],
                true,
            );
            chunk.set(index, body);
        }
        counts
    }
}
