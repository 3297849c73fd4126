//! Moves a particle among the colliders, from contact to contact, as `collide.wgsl` does.

use bevy::prelude::*;

use super::{
    columns::{Body, DIED},
    maths::{pack_normal, rotate, unit_or, unrotate},
    motion::{Drift, Mover, Stage},
    sweep::{HEIGHTFIELD, Path, Touch},
};
use crate::{
    effect::collision::Response,
    simulation::{
        hearing::reports::HIT,
        pool::types::NONE,
        scene::{
            SLOT_BITS,
            collider::{COLLIDER_ENTRIES, HAS_EVENTS, SENSOR, SOLID},
        },
    },
};

const MOST_CONTACTS: u32 = 6;

struct Contact {
    touch: Touch,
    skin: f32,
    /// The collider's first entry.
    item: u32,
}

fn skin_for(position: Vec3, own: Vec3, way: Vec3) -> f32 {
    1e-6 * ((position.abs() + own.abs() + way.abs()).max_element() + 4.0)
}

/// Takes up to `most` off the length of a vector.
fn shortened(vector: Vec3, most: f32) -> Vec3 {
    vector * (1.0 - most / vector.length().max(1e-30)).max(0.0)
}

impl Stage<'_> {
    /// Where a collider is at some share of the step.
    fn pose_at(&self, item: u32, share: f32) -> (Vec3, Quat) {
        let ([from, to], [first, last]) = (
            [0, 2].map(|at| self.scene.vector(item + at)),
            [1, 3].map(|at| self.scene.rotation(item + at)),
        );
        (
            from + (to - from) * share,
            if first == last { first } else { (first + (last - first) * share).normalize() },
        )
    }

    /// How far the collider's motion over `span` takes a point.
    fn displacement(&self, item: u32, position: Vec3, span: Vec2) -> Vec3 {
        let ((from, first), (to, last)) = (self.pose_at(item, span.x), self.pose_at(item, span.y));
        let own = unrotate(first, position - from);
        (to - from) + (rotate(last, own) - rotate(first, own))
    }

    fn sweep(&self, item: u32, path: &Path) -> Option<Touch> {
        let (kind, shape) = (self.scene.words(item).w & 3, self.scene.floats(item + 4));
        if kind != HEIGHTFIELD {
            return path.sweep_convex(kind, shape);
        }
        let grid = self.scene.words(item + 5);
        let (terrain, _) = self.step.scene.terrains.iter().find(|(_, first)| *first == grid.y)?;
        path.sweep_heights(shape.xyz(), grid.zw(), terrain.heights())
    }

    fn first_contact(&self, start: Vec3, goal: Vec3, span: Vec2, kinds: u32) -> Option<Contact> {
        let (radius, mut first) = (self.extras.radius, None::<Contact>);
        let reach = radius + skin_for(start, goal, Vec3::ZERO);
        for item in self.scene.items(
            self.step.scene.index.colliders,
            start.min(goal) - reach,
            start.max(goal) + reach,
        ) {
            if self.scene.words(item + 2).w & self.extras.layers == 0
                || self.scene.words(item).w & kinds == 0
            {
                continue;
            }
            let (before, after) = (self.pose_at(item, span.x), self.pose_at(item, span.y));
            let own = unrotate(before.1, start - before.0);
            let way = unrotate(after.1, goal - after.0) - own;
            let path = Path { start: own, way, radius, skin: skin_for(start, own, way) };
            let is_first =
                |touch: &Touch| first.as_ref().is_none_or(|first| touch.at < first.touch.at);
            if let Some(mut touch) = self.sweep(item, &path).filter(is_first) {
                touch.normal =
                    rotate(self.pose_at(item, span.x.lerp(span.y, touch.at)).1, touch.normal);
                if self.is_planar {
                    touch.normal = unit_or(touch.normal.with_z(0.0), Vec3::Y);
                }
                first = Some(Contact { touch, skin: path.skin, item });
            }
        }
        first
    }

    /// Turns a flock aside, the harder the nearer a collider lies ahead.
    pub fn avoidance(&self, body: &Body) -> Vec3 {
        if self.extras.avoidance == 0.0 {
            return Vec3::ZERO;
        }
        let heading = unit_or(body.velocity, Vec3::ZERO);
        let ahead = self.first_contact(
            body.position,
            body.position + heading * self.extras.foresight,
            Vec2::ONE,
            SOLID,
        );
        ahead.map_or(Vec3::ZERO, |Contact { touch: Touch { at, normal, .. }, .. }| {
            let aside = unit_or(heading - normal * heading.dot(normal), Vec3::ZERO);
            (normal + 0.5 * aside) * self.extras.avoidance * (1.0 - at).max(0.0)
        })
    }
}

impl Mover<'_> {
    /// As [`ride`](Self::ride), and a sensor on the way consumes the particle.
    pub fn ride_past_sensors(&mut self, body: &mut Body, span: Vec2) {
        let start = body.position;
        self.ride(body, span);
        if let Some(contact) = self.stage.first_contact(start, body.position, span, SENSOR) {
            self.note_hit(body, &contact, 0.0, Vec3::ZERO);
            body.age = DIED;
        }
    }

    /// Moves a stuck particle with its collider, or lets it go if that is gone.
    fn ride(&mut self, body: &mut Body, span: Vec2) {
        let stage = self.stage;
        let (index, [tag]) = (&stage.step.scene.index, self.load(stage.planes.stuck));
        let slot = tag & ((1 << SLOT_BITS) - 1);
        let item = index.first_slot + COLLIDER_ENTRIES as u32 * slot;
        if slot < index.slots && stage.scene.words(item + 5).x == tag {
            let way = stage.displacement(item, body.position, span);
            (body.position, body.velocity) = (body.position + way, way / stage.params.dt);
        } else {
            self.save(stage.planes.stuck, [0]);
        }
    }

    /// `lost` is the velocity that the particle gives to the collider.
    fn note_hit(&mut self, body: &Body, contact: &Contact, speed: f32, lost: Vec3) {
        let Stage { planes, params, extras, scene, .. } = self.stage;
        let (word, normal) = (scene.words(contact.item).w, contact.touch.normal);
        if word & SOLID != 0 && self.load::<4>(planes.hit)[3] == 0 {
            let [x, y, z] = body.position.to_array().map(f32::to_bits);
            self.save(planes.hit, [x, y, z, pack_normal(normal)]);
        }
        if let Some(listener) = (word >> 8).checked_sub(1).filter(|_| !self.is_silent) {
            let mass = if planes.mass == NONE {
                params.emission.mass
            } else {
                f32::from_bits(self.load::<1>(planes.mass)[0])
            };
            self.tally.heard.hits.push((listener, mass * lost));
            if word & HAS_EVENTS != 0 {
                let position = body.position - normal * (extras.radius + contact.skin);
                self.report(HIT + listener, body.serial, position, normal.extend(speed), 0);
            }
        }
    }

    /// `whole_span` is the part of the colliders' step that `dt` covers.
    pub fn collide(&mut self, body: &mut Body, forces: Vec4, dt: f32, whole_span: Vec2) {
        let (stage, extras, drag) = (self.stage, &self.stage.extras, forces.w);
        let (mut acceleration, mut left, mut span) = (forces.xyz(), dt, whole_span);
        for _ in 0..MOST_CONTACTS {
            let free = Drift::over(left, drag).apply(*body, acceleration);
            let Some(contact) =
                stage.first_contact(body.position, free.position, span, extras.stoppers)
            else {
                *body = free;
                return;
            };
            let Touch { at, normal, gap } = contact.touch;
            body.position += (free.position - body.position) * at + normal * (contact.skin - gap);
            body.velocity = Drift::over(left * at, drag).apply(*body, acceleration).velocity;
            left *= 1.0 - at;
            span.x = span.x.lerp(span.y, at);

            let carrier = stage.displacement(contact.item, body.position, whole_span) / dt;
            let relative = body.velocity - carrier;
            let inward = -relative.dot(normal);
            if extras.response == Response::Die as u32
                || stage.scene.words(contact.item).w & SENSOR != 0
            {
                self.note_hit(body, &contact, inward, relative);
                body.age = DIED;
                return;
            }
            if extras.response == Response::Stick as u32 {
                self.note_hit(body, &contact, inward, relative);
                self.save(stage.planes.stuck, [stage.scene.words(contact.item + 5).x]);
                return self.ride(body, span);
            }

            let pressing = (drag * carrier - acceleration).dot(normal).max(0.0);
            let bounce = (-inward).max(extras.restitution * inward);
            let rests = bounce <= pressing * dt;
            let outward = if rests { 0.0 } else { bounce };
            let sliding = shortened(
                relative + inward * normal,
                extras.friction * (inward + outward).max(0.0),
            );
            body.velocity = carrier + sliding + outward * normal;
            if inward > 2.0 * pressing * dt + 4.0 * contact.skin / dt {
                self.note_hit(body, &contact, inward, relative - sliding - outward * normal);
            }
            if rests && left > 0.0 {
                acceleration += pressing * normal;
                let ahead = sliding + (acceleration - normal * acceleration.dot(normal)) * left;
                acceleration -=
                    (ahead - shortened(ahead, extras.friction * pressing * left)) / left;
            }
        }
    }
}
