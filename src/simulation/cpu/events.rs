//! Lists the particles that set off a sub-emitter in the last pass, as `events.wgsl` does.

use bevy::prelude::*;

use super::{
    CpuPool,
    columns::{CHUNK, DIED, VANISHED},
    maths::{
        EVENT_STREAM, TINT_STREAM, bits, dice, floats, hash, pack_look, pack_normal, unpack_color,
    },
    motion::load,
};
use crate::{
    effect::sub_emitter::Occasion,
    simulation::{
        loaded::Loaded,
        step::{EventList, Events},
    },
};

impl CpuPool {
    pub(super) fn events(&self, loaded: &Loaded, dt: f32, index: usize, room: u32) -> Events {
        let (sub, seed, planes) =
            (&loaded.effect.sub_emitters[index], loaded.effect.seed.0, self.planes());
        let (tables, columns) = (self.tables.entries(), &self.columns);
        let event = |slot: usize| {
            let (body, row, is_newborn) =
                (columns.body(slot), columns.row(slot), slot >= self.first_born);
            let hit = UVec4::from_array(load(&planes, row, planes.hit));
            let beat = |age: f32, interval: f32| ((age + 0.01 * dt) / interval).floor();
            let happens = match sub.occasion {
                _ if body.age == VANISHED || (is_newborn && body.age > 1.001 * dt) => false,
                Occasion::Birth => is_newborn,
                Occasion::Death => body.age == DIED,
                Occasion::Collision => hit.w != 0,
                Occasion::Every(seconds) => {
                    body.age >= 0.0
                        && beat(body.age, seconds) > beat((body.age - dt).max(0.0), seconds)
                }
            };
            if !happens
                || dice(seed ^ hash(body.age.to_bits()), body.serial, EVENT_STREAM + index as u32)
                    >= sub.chance
            {
                return None;
            }
            let (position, normal) = match sub.occasion {
                Occasion::Collision => (floats(hit).xyz(), hit.w),
                Occasion::Birth => {
                    (body.position - body.velocity * body.age.max(0.0), pack_normal(Vec3::Y))
                }
                _ => (body.position, pack_normal(Vec3::Y)),
            };
            let tint = sub.inherits_tint.then(|| {
                let keys = loaded.keys.tint;
                let [stamp, paint] = [planes.stamp, planes.paint]
                    .map(|plane| unpack_color(load(&planes, row, plane)));
                let own = self
                    .tables
                    .emitters
                    .map(|rows| tables.row(rows, load::<1>(&planes, row, planes.row)[0]).tint);
                tables.between_keys(keys.x, keys.y, dice(seed, body.serial, TINT_STREAM))
                    * stamp
                    * paint
                    * own.unwrap_or(Vec4::ONE)
            });
            let stamp = UVec3::from_array(pack_look(tint.unwrap_or(Vec4::ONE), 1.0));
            Some([
                bits(position.extend(0.0)).with_w(normal),
                bits(body.velocity.extend(0.0)),
                stamp.extend(0),
            ])
        };
        let found = self.workers.map((0..columns.len()).step_by(8 * CHUNK), |first| {
            (first..columns.len().min(first + 8 * CHUNK)).filter_map(event).collect::<Vec<_>>()
        });
        let count = found.iter().map(Vec::len).sum::<usize>() as u32;
        let kept = found.iter().flatten().take(room as usize).flatten().copied();
        Events {
            list: EventList::Cpu(std::iter::once(UVec4::splat(count)).chain(kept).collect()),
            per_event: sub.count,
            has_stamps: sub.inherits_tint,
            most: u64::from(count) * u64::from(sub.count),
        }
    }
}
