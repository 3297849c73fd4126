//! The general motion of one particle, as in `motion.wgsl`.

use bevy::prelude::*;

use super::{
    advance::Tally,
    birth::Newborn,
    columns::{Body, DIED},
    forces::{FORCE_ENTRIES, is_placed},
    maths::{
        DRAG_STREAM, LIFE_STREAM, dice, in_range, pack_look, pack_rotation, rotate,
        unpack_rotation, unrotate,
    },
    tables::Entries,
};
use crate::simulation::{
    behaviour::twin::{Twin, TwinParticle},
    hearing::reports::{BORN, RAISED},
    loaded::Loaded,
    pool::{
        attributes::Planes,
        kernels::Variant,
        types::{Extras, NONE, Params},
    },
    scene::decoded::DecodedField,
    step::Step,
};

const MOST_CATCH_UP_STEPS: f32 = 240.0;

/// All that the particles of one substep share.
pub(super) struct Stage<'a> {
    pub loaded: &'a Loaded,
    pub step: &'a Step<'a>,
    pub params: Params,
    pub extras: Extras,
    pub planes: Planes,
    pub variant: Variant,
    pub is_planar: bool,
    pub tables: Entries<'a>,
    pub scene: Entries<'a>,
    pub inbox: &'a [UVec4],
    pub fields: [Option<&'a DecodedField>; 8],
    /// The sine and cosine of the way that each octave of noise slides.
    pub slides: [(f32, f32); 8],
}

impl Stage<'_> {
    pub fn flattened(&self, vector: Vec3) -> Vec3 {
        if self.is_planar { vector.with_z(0.0) } else { vector }
    }

    /// It is 0 for a particle that never dies of age.
    pub fn lifetime_of(&self, serial: u32) -> f32 {
        match self.params.emission.lifetime {
            range if range.x == range.y => range.x,
            range => in_range(range, dice(self.params.emission.seed, serial, LIFE_STREAM)),
        }
    }
}

/// The exact motion under a steady acceleration and drag, as in `step.wgsl`.
#[derive(Clone, Copy)]
pub(super) struct Drift {
    pub decay: f32,
    pub once: f32,
    pub twice: f32,
}

impl Drift {
    pub fn over(time: f32, drag: f32) -> Self {
        let z = drag * time;
        if z < 0.25 {
            let twice = 0.5
                - z * (1.0 / 6.0
                    - z * (1.0 / 24.0 - z * (1.0 / 120.0 - z * (1.0 / 720.0 - z / 5040.0))));
            let once = 1.0 - z * twice;
            return Self { decay: 1.0 - z * once, once: once * time, twice: twice * time * time };
        }
        let decay = (-z.min(80.0)).exp();
        let once = (1.0 - decay) / drag;
        Self { decay, once, twice: (time - once) / drag }
    }

    pub fn apply(self, body: Body, acceleration: Vec3) -> Body {
        Body {
            position: body.position + (body.velocity * self.once + acceleration * self.twice),
            velocity: body.velocity * self.decay + acceleration * self.once,
            ..body
        }
    }
}

/// Works on one particle.
pub(super) struct Mover<'a> {
    pub stage: &'a Stage<'a>,
    pub row: &'a mut [u32],
    pub tally: &'a mut Tally,
    /// It is being pre-warmed.
    pub is_silent: bool,
}

/// Some words of an attribute, which are zero if there is no such attribute.
pub(super) fn load<const N: usize>(planes: &Planes, row: &[u32], plane: u32) -> [u32; N] {
    std::array::from_fn(|word| {
        if plane == NONE { 0 } else { row[(planes.first_word + plane) as usize + word] }
    })
}

impl Mover<'_> {
    pub fn load<const N: usize>(&self, plane: u32) -> [u32; N] {
        load(&self.stage.planes, self.row, plane)
    }

    /// Does nothing if there is no such attribute.
    pub fn save<const N: usize>(&mut self, plane: u32, words: [u32; N]) {
        if plane != NONE {
            self.row[(self.stage.planes.first_word + plane) as usize..][..N]
                .copy_from_slice(&words);
        }
    }

    fn trail(&mut self) -> &mut [Vec3] {
        bytemuck::cast_slice_mut(&mut self.row[..self.stage.planes.first_word as usize])
    }

    pub fn report(&mut self, kind: u32, serial: u32, position: Vec3, value: Vec4, tag: u32) {
        if let Some(outlet) = self.stage.step.outlet.filter(|_| !self.is_silent) {
            let [high] = self.load(self.stage.planes.high_serial);
            self.tally.heard.add(&outlet, [high, serial, kind, tag], position, value);
        }
    }

    fn anchor(&self) -> (Vec3, Quat) {
        let [x, y, z, low, high] = self.load(self.stage.planes.anchor);
        (bytemuck::cast([x, y, z]), unpack_rotation([low, high]))
    }

    fn save_anchor(&mut self, origin: Vec3, rotation: Quat) {
        let ([x, y, z], [low, high]) =
            (origin.to_array().map(f32::to_bits), pack_rotation(rotation));
        self.save(self.stage.planes.anchor, [x, y, z, low, high]);
    }

    /// Lends the particle to the effect's twin, if it has one.
    pub fn host<R>(
        &mut self,
        body: &mut Body,
        (dt, time): (f32, f32),
        call: impl FnOnce(&dyn Twin, &mut TwinParticle) -> R,
    ) -> Option<R> {
        let Stage { loaded, planes, params, .. } = self.stage;
        let (twin, mut raised) = (loaded.twin.as_deref()?, Vec::new());
        let first = planes.first_word.saturating_add(planes.custom) as usize;
        let mut particle = TwinParticle {
            position: body.position,
            velocity: body.velocity,
            alive: body.age >= 0.0,
            age: body.age,
            lifetime: Some(self.stage.lifetime_of(body.serial))
                .filter(|&life| life > 0.0)
                .unwrap_or(1e30),
            id: body.serial,
            origin: bytemuck::cast(self.load::<3>(planes.anchor)),
            dt,
            time,
            attributes: self
                .row
                .get_mut(first..)
                .map_or(&mut [], |own| bytemuck::cast_slice_mut(&mut own[..loaded.twin_words])),
            seed: params.emission.seed,
            raised: &mut raised,
        };
        let result = call(twin, &mut particle);
        (body.position, body.velocity) = (particle.position, particle.velocity);
        body.age = if particle.alive { body.age } else { DIED };
        for (position, tag, value) in raised {
            self.report(RAISED, body.serial, position, value, tag);
        }
        Some(result)
    }

    /// Moves all that a particle remembers along with its emitter.
    fn follow_emitter(&mut self, body: &mut Body) {
        let Stage { tables, extras, planes, .. } = self.stage;
        if extras.carries == NONE {
            return;
        }
        let row = tables.row(extras.carries, self.load::<1>(planes.row)[0]);
        if row.turn == Quat::IDENTITY && row.shift == Vec3::ZERO {
            return;
        }
        if planes.anchor != NONE {
            let (origin, rotation) = self.anchor();
            self.save_anchor(row.carry(origin), row.turn * rotation);
        }
        self.trail().iter_mut().for_each(|point| *point = row.carry(*point));
        (body.position, body.velocity) =
            (row.carry(body.position), rotate(row.turn, body.velocity));
    }

    /// The acceleration, and in `w` the drag, at a place.
    fn forces_at(&self, body: &Body, position: Vec3, time: f32) -> Vec4 {
        let (stage, Stage { params, extras, tables, .. }) = (self.stage, self.stage);
        let drag = stage.variant.steady_drag.unwrap_or_else(|| {
            let life = Some(stage.lifetime_of(body.serial))
                .filter(|&life| life > 0.0)
                .map_or(0.0, |life| (body.age / life).min(1.0));
            tables
                .vary(
                    extras.drag_keys,
                    dice(params.emission.seed, body.serial, DRAG_STREAM),
                    life,
                    body.velocity.length(),
                )
                .x
        });
        let mut sum = params.gravity.extend(drag) + stage.scene_forces(position, time);
        for at in (0..extras.force_count).map(|index| extras.first_force + FORCE_ENTRIES * index) {
            let (origin, rotation) = if is_placed(*tables, at) { self.anchor() } else { default() };
            let found = stage.force_of(*tables, at, unrotate(rotation, position - origin), time);
            sum += rotate(rotation, found.xyz()).extend(found.w);
        }
        stage.flattened(sum.xyz()).extend(sum.w)
    }

    /// Moves a particle for `dt`, up to `time`. `span` is the part of the colliders' step that this covers.
    fn move_for(&mut self, body: &mut Body, (dt, time): (f32, f32), span: Vec2, push: Vec4) {
        let stage = self.stage;
        self.host(body, (dt, time), |twin, particle| twin.update(particle));
        if body.age < 0.0 {
            return;
        }
        if stage.variant.collides && self.load(stage.planes.stuck) != [0] {
            body.age += dt;
            return self.ride_past_sensors(body, span);
        }
        let mut forces =
            self.forces_at(body, body.position + 0.5 * dt * body.velocity, time - 0.5 * dt) + push;
        forces += stage.avoidance(body).extend(0.0);
        let drift = Drift::over(dt, forces.w);
        let unlimited = drift.apply(*body, forces.xyz()).velocity;
        let (speed, limit) = (unlimited.length(), stage.extras.speed_limit);
        if speed > limit {
            forces -= (unlimited * (1.0 - limit / speed) / drift.once.max(1e-20)).extend(0.0);
        }
        body.age += dt;
        if stage.variant.collides {
            self.collide(body, forces, dt, span);
        } else {
            *body = drift.apply(*body, forces.xyz());
        }
    }

    fn leave_marks(&mut self, mut body: Body) {
        let Stage { params, extras, planes, .. } = self.stage;
        if body.age < 0.0 {
            return;
        }
        let look = self.host(&mut body, (params.dt, extras.time), |twin, particle| {
            pack_look(twin.color(particle).to_vec4(), twin.size(particle))
        });
        look.inspect(|look| self.save(planes.paint, *look));
        if let Some(point) = self.trail().get_mut(extras.trail_due as usize) {
            *point = body.position;
        }
    }

    pub fn forget_hit(&mut self) {
        self.save(self.stage.planes.hit, [0; 4]);
    }

    pub fn move_survivor(&mut self, body: &mut Body, push: Vec4) {
        let Stage { params, extras, .. } = self.stage;
        if params.span.x == 0.0 {
            self.follow_emitter(body);
        }
        self.move_for(body, (params.dt, extras.time), params.span, push);
        if params.span.y == 1.0 {
            self.leave_marks(*body);
        }
    }

    pub fn move_newborn(
        &mut self,
        body: &mut Body,
        &Newborn { origin, rotation, steps, .. }: &Newborn,
    ) {
        let Stage { params, extras, .. } = self.stage;
        let age = steps * params.whole_dt;
        self.save_anchor(origin, rotation);
        self.host(body, (params.dt, extras.time - age), |twin, particle| twin.spawn(particle));
        if extras.reports_births != 0 {
            self.report(BORN, body.serial, body.position, body.velocity.extend(0.0), 0);
        }
        self.trail().fill(body.position);
        let parts = if age > 0.0 { steps.ceil().min(MOST_CATCH_UP_STEPS) } else { 0.0 };
        let span = if steps <= 1.0 { Vec2::new(1.0 - steps, 1.0) } else { Vec2::ONE };
        for left in (0..parts as u32).rev().map(|part| age * part as f32 / parts) {
            if body.age < 0.0 {
                break;
            }
            let (start, dt) = (body.position, age / parts);
            self.move_for(body, (dt, extras.time - left), span, Vec4::ZERO);
            if steps > 1.0 {
                self.catch_up_trail(start, body.position, dt, left);
            }
        }
        self.leave_marks(*body);
    }

    /// Gives a pre-warmed particle the points of its trail that lie within one move, which ended `left` seconds ago.
    fn catch_up_trail(&mut self, start: Vec3, end: Vec3, dt: f32, left: f32) {
        let Stage { extras, planes, .. } = self.stage;
        let points = planes.trail_points;
        for ago in (left / extras.trail_interval) as u32..points {
            let back = (ago as f32 * extras.trail_interval - left) / dt;
            if back > 1.0 {
                break;
            }
            self.trail()[((extras.trail_newest + points - ago) % points) as usize] =
                end.lerp(start, back.max(0.0));
        }
    }
}
