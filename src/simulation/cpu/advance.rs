//! Takes a chunk of particles through a substep, or gives birth to one, as `advance.wgsl` does.

use bevy::prelude::*;

use super::{
    birth::Newborn,
    columns::{AGE, Body, Chunk, DIED, DOOMED, VANISHED},
    motion::{Drift, Mover, Stage},
    neighbours::Push,
};
use crate::{
    octree::is_in_range,
    simulation::hearing::reports::{DEAD, Heard},
};

/// What a pass has found.
pub(super) struct Tally {
    pub alive: u32,
    pub stillborn: u32,
    pub diverged: u32,
    pub crowded: u32,
    /// Around the living, and the most of any part of their velocities.
    pub low: Vec3A,
    pub high: Vec3A,
    pub speeds: Vec3A,
    pub heard: Heard,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            alive: 0,
            stillborn: 0,
            diverged: 0,
            crowded: 0,
            low: Vec3A::MAX,
            high: Vec3A::MIN,
            speeds: Vec3A::ZERO,
            heard: default(),
        }
    }
}

impl Tally {
    /// It leaves out what was heard.
    pub fn merge(&mut self, other: &Self) {
        self.alive += other.alive;
        self.stillborn += other.stillborn;
        self.diverged += other.diverged;
        self.crowded += other.crowded;
        (self.low, self.high) = (self.low.min(other.low), self.high.max(other.high));
        self.speeds = self.speeds.max(other.speeds);
    }
}

fn is_sound(body: &Body) -> bool {
    is_in_range(body.position) && is_in_range(body.velocity)
}

impl Mover<'_> {
    /// Returns the age to store. `death` is the one for a particle that dies of age or was killed.
    fn judge(&mut self, body: &Body, is_sound: bool, death: f32) -> f32 {
        let life = self.stage.lifetime_of(body.serial);
        let is_old = self.stage.params.emission.lifetime.y != 0.0
            && body.age >= life - 0.01 * self.stage.params.dt;
        if is_sound && !is_old && body.age >= 0.0 {
            let (tally, position) = (&mut *self.tally, Vec3A::from(body.position));
            (tally.low, tally.high) = (tally.low.min(position), tally.high.max(position));
            (tally.alive, tally.speeds) =
                (tally.alive + 1, tally.speeds.max(Vec3A::from(body.velocity).abs()));
            return body.age;
        }
        let age = if is_sound { death } else { VANISHED };
        if age == DIED && self.stage.extras.reports_deaths != 0 {
            self.report(DEAD, body.serial, body.position, body.velocity.extend(0.0), 0);
        }
        age
    }
}

impl Stage<'_> {
    pub fn mover<'a>(&'a self, row: &'a mut [u32], tally: &'a mut Tally) -> Mover<'a> {
        Mover { stage: self, row, tally, is_silent: false }
    }

    /// Constant gravity and drag, a column at a time.
    fn drift(&self, chunk: &mut Chunk) {
        let [x, y, z, vx, vy, vz, ages] = &mut chunk.floats;
        let Drift { decay, once, twice } = Drift::over(self.params.dt, self.params.drag);
        for ((places, speeds), gravity) in
            [(x, vx), (y, vy), (z, vz)].into_iter().zip(self.params.gravity.to_array())
        {
            for ((place, speed), &age) in places.iter_mut().zip(speeds.iter_mut()).zip(ages.iter())
            {
                let moved =
                    (*place + (*speed * once + gravity * twice), *speed * decay + gravity * once);
                (*place, *speed) = if age >= 0.0 { moved } else { (*place, *speed) };
            }
        }
        ages.iter_mut().for_each(|age| *age += if *age >= 0.0 { self.params.dt } else { 0.0 });
    }

    /// Moves the living. In the last substep, it also finds who has died.
    pub fn carry_over(&self, mut chunk: Chunk, accelerations: &[Vec3], pushes: &[Push]) -> Tally {
        let (params, mut tally) = (&self.params, Tally::default());
        let (moves, is_first, is_last) =
            (params.dt > 0.0, params.span.x == 0.0, params.span.y == 1.0);
        if let Some(accelerations) = accelerations.get(chunk.first..).filter(|_| moves && is_first)
        {
            for (axis, speeds) in chunk.floats[3..AGE].iter_mut().enumerate() {
                speeds
                    .iter_mut()
                    .zip(accelerations)
                    .for_each(|(speed, kick)| *speed += 0.5 * params.whole_dt * kick[axis]);
            }
        }
        if moves && !self.variant.is_general {
            self.drift(&mut chunk);
        }
        for index in 0..chunk.len() {
            let (mut body, slot) = (chunk.body(index), chunk.first + index);
            let mut mover = self.mover(chunk.row(index), &mut tally);
            if self.variant.is_general && moves {
                if is_first {
                    mover.forget_hit();
                }
                if body.age >= 0.0 && is_sound(&body) {
                    mover.move_survivor(&mut body, pushes.get(slot).map_or(Vec4::ZERO, Push::get));
                }
            }
            if is_last {
                let is_sound = is_sound(&body);
                mover.tally.diverged += u32::from(!is_sound);
                body.age = mover.judge(&body, is_sound, DIED);
            } else if body.age < 0.0 {
                body.age = DOOMED;
            }
            if self.variant.is_general {
                chunk.set(index, body);
            } else {
                chunk.floats[AGE][index] = body.age;
            }
        }
        tally
    }

    /// Fills a chunk of new slots. `newborn` takes the index of a birth and its serial number.
    pub fn give_birth(
        &self,
        mut chunk: Chunk,
        (first_born, first_serial): (usize, u64),
        newborn: impl Fn(u32, u32) -> Newborn,
    ) -> Tally {
        let (Self { params, planes, .. }, mut tally) = (self, Tally::default());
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
            let mut mover =
                Mover { is_silent: born.steps > 1.0, ..self.mover(chunk.row(index), &mut tally) };
            mover.save(planes.mass, [born.mass.to_bits()]);
            mover.save(planes.high_serial, [(serial >> 32) as u32]);
            mover.save(planes.row, [born.marks.w]);
            mover.save(planes.stamp, born.marks.xyz().to_array());
            if is_sound(&body) && self.variant.is_general {
                mover.move_newborn(&mut body, &born);
            } else if is_sound(&body) && born.steps > 0.0 {
                body.age = born.steps * params.whole_dt;
                body = Drift::over(body.age, params.drag).apply(body, params.gravity);
            }
            let is_sound = is_sound(&body) && (0.0..f32::INFINITY).contains(&born.mass);
            mover.tally.stillborn += u32::from(!is_sound);
            body.age = mover.judge(&body, is_sound, if born.steps > 1.0 { VANISHED } else { DIED });
            chunk.set(index, body);
        }
        tally
    }
}
