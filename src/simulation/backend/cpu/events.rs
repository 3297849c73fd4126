//! Lists the particles that triggered a sub-emitter in the last pass, as `events.wgsl` does.

use bevy::prelude::*;

use super::{
    CpuParticles,
    columns::CHUNK,
    local::{frame_of, world_orientation},
    motion::load,
};
use crate::{
    effect::sub_emitter::Occasion,
    maths::{EVENT_STREAM, Orientation, TINT_STREAM, from_up, hash, hash_random},
    simulation::{
        backend::step::{SpawnEventList, SpawnEvents, Step},
        compiled::effect::CompiledEffect,
        data::{
            attributes::{HIT_CHANNELS, TINT_CHANNELS},
            instance::{Activity, InstanceRecord},
            packing::{pack_tint, unpack_color, unpack_normal},
            particle::{DIED, VANISHED},
            spawn::SpawnEvent,
        },
    },
};

impl CpuParticles {
    pub(super) fn events(
        &self,
        compiled: &CompiledEffect,
        step: &Step,
        index: usize,
        enough: u32,
    ) -> SpawnEvents {
        let settings = &compiled.effect.sub_emitters[index];
        let seed = compiled.effect.seed.0;
        let (channels, dt) = (self.channels(), step.dt);
        let first_frame = self.frame.entry_of(step.births.first_frame);
        let tables = self.tables.entries();
        let columns = &self.columns;
        let event = |slot: usize| {
            let body = columns.body(slot);
            let row = columns.row(slot);
            let is_newborn = slot >= self.first_born;
            let [hit_position @ .., hit_normal] =
                load::<{ HIT_CHANNELS as usize }>(&channels, row, channels.hit);
            let [instance] = load(&channels, row, channels.instance);
            let is_awake =
                InstanceRecord::activity_of(tables, self.frame.first_activity(), instance)
                    == Activity::Awake;
            let period = |age: f32, interval: f32| {
                let interval = interval.max(step.usual_dt);
                let (start, most_events) = settings.series(interval);
                ((age - start + 0.01 * step.usual_dt) / interval).floor().clamp(0.0, most_events)
            };
            let is_of_earlier_step = if is_newborn {
                body.age > 1.001 * dt
            } else {
                step.holds_survivors && body.age != DIED
            };
            let happens = match settings.occasion {
                _ if body.age == VANISHED || is_of_earlier_step => false,
                Occasion::Birth => is_newborn,
                Occasion::Death => body.age == DIED,
                Occasion::Collision => hit_normal != 0,
                Occasion::Every(seconds) => {
                    body.age >= 0.0
                        && is_awake
                        && period(body.age, seconds) > period((body.age - dt).max(0.0), seconds)
                }
            };
            if !happens
                || hash_random(
                    seed ^ hash(body.age.to_bits()),
                    body.serial,
                    EVENT_STREAM + index as u32,
                ) >= settings.chance
            {
                return None;
            }
            let orientation = world_orientation(
                frame_of(tables, first_frame, &channels, row).as_ref(),
                &channels,
                row,
            );
            let age = if settings.occasion == Occasion::Birth { body.age.max(0.0) } else { 0.0 };
            let (position, rotation) = match settings.occasion {
                Occasion::Collision => {
                    let rotation = from_up(orientation.undo(unpack_normal(hit_normal)).normalize());
                    (
                        bytemuck::cast(hit_position),
                        orientation.around(Orientation { rotation, scale: 1.0 }).rotation,
                    )
                }
                _ => (body.position - body.velocity * age, orientation.rotation),
            };
            let tint = settings.inherits_tint.then(|| {
                let [spawn_tint, behaviour_tint] = [channels.spawn_tint, channels.behaviour_tint]
                    .map(|channel| unpack_color(load(&channels, row, channel)));
                let emitter_tint = (self.frame.first_instance)
                    .map_or(Vec4::ONE, |first| tables.nth::<InstanceRecord>(first, instance).tint);
                let random = hash_random(seed, body.serial, TINT_STREAM);
                compiled.curves.tint.sample_random(tables, random)
                    * spawn_tint
                    * behaviour_tint
                    * emitter_tint
            });
            let [.., size] =
                load::<{ TINT_CHANNELS as usize }>(&channels, row, channels.spawn_tint);
            let tint = UVec3::from(pack_tint(tint.unwrap_or(Vec4::ONE), 1.0)).with_z(size);
            let (parent, pose) = (Orientation { rotation, ..orientation }, settings.pose());
            let Orientation { rotation, scale } =
                parent.around(Orientation { rotation: pose.rotation, scale: pose.scale });
            Some(SpawnEvent {
                position: position + parent.apply(pose.offset),
                scale,
                rotation,
                velocity: body.velocity,
                instance,
                tint,
                first_birth: 0,
                age,
                padding: 0,
                labels: [channels.tag, channels.layers]
                    .map(|channel| load::<1>(&channels, row, channel)[0])
                    .into(),
            })
        };
        let found = self.workers.map((0..columns.len()).step_by(8 * CHUNK), |first| {
            (first..columns.len().min(first + 8 * CHUNK)).filter_map(event).collect::<Vec<_>>()
        });
        let count = found.iter().map(Vec::len).sum::<usize>() as u32;
        let stride = (count / enough).max(1);
        let phase = hash(self.counters.totals.serial as u32 ^ count) % stride;
        let kept = found.iter().flatten().skip(phase as usize).step_by(stride as usize).copied();
        SpawnEvents {
            list: SpawnEventList::Cpu(kept.collect()),
            per_event: settings.count,
            traits: self.attribute_layout.traits_of_events(settings),
            most: u64::from(count) * u64::from(settings.count),
        }
    }
}
