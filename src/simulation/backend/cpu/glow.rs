//! Where the particles of a swarm on the CPU are drawn and in what colour, for the lights that they carry.

use bevy::prelude::*;

use super::{
    CpuParticles,
    local::{frame_of, spawn_scale},
    motion::load,
};
use crate::{
    gpu::record::GpuEnum,
    maths::{LIFE_STREAM, TINT_STREAM, hash_random, in_range},
    simulation::{
        compiled::effect::CompiledEffect,
        data::{
            NONE,
            instance::{Activity, InstanceRecord},
            packing::unpack_color,
        },
    },
};

/// One living particle, as `drawn_particle.wgsl` has it.
#[derive(Clone, Copy)]
pub(crate) struct Glow {
    pub serial: u32,
    pub instance: u32,
    pub position: Vec3,
    pub color: Vec4,
    /// How much the whole effect is scaled for it.
    pub scale: f32,
}

impl CpuParticles {
    /// Those that are shown, `overstep` seconds after the last step. Those that have taken none are `newborn_overstep` on.
    pub fn glows(
        &self,
        compiled: &CompiledEffect,
        overstep: f32,
        newborn_overstep: f32,
    ) -> impl Iterator<Item = Glow> {
        let (tables, channels, seed) =
            (self.tables.entries(), self.channels(), compiled.effect.seed.0);
        (0..self.columns.len()).filter_map(move |slot| {
            let (body, row) = (self.columns.body(slot), self.columns.row(slot));
            if body.age < 0.0 {
                return None;
            }
            let [instance] = load(&channels, row, channels.instance);
            let record = self
                .frame
                .first_instance
                .map_or(InstanceRecord::PLAIN, |first| tables.nth(first, instance));
            let overstep = match body.age {
                _ if record.activity == Activity::Asleep.id() => 0.0,
                0.0 => newborn_overstep,
                _ => overstep,
            };
            let (mut position, mut velocity, mut scale) =
                (body.position, body.velocity, spawn_scale(&channels, row).abs());
            if let Some(frame) =
                frame_of(tables, self.frame.drawn_frames.unwrap_or(NONE), &channels, row)
            {
                position = frame.origin
                    + frame.axes()
                        * bytemuck::cast::<_, Vec3>(load::<3>(&channels, row, channels.local));
                (velocity, scale) = (frame.carry() * velocity, scale * frame.scale.abs());
            }
            let lifetime = in_range(
                compiled.effect.lifetime.range(),
                hash_random(seed, body.serial, LIFE_STREAM),
            ) * record.lifetime;
            let life =
                if lifetime > 0.0 { ((body.age + overstep) / lifetime).min(1.0) } else { 0.0 };
            let random = hash_random(seed, body.serial, TINT_STREAM);
            let tints = [channels.spawn_tint, channels.behaviour_tint]
                .map(|channel| unpack_color(load(&channels, row, channel)));
            let color =
                compiled.curves.tint.sample(tables, random, life, velocity.length() / scale)
                    * record.tint
                    * tints[0]
                    * tints[1];
            let glow = Glow {
                serial: body.serial,
                instance,
                position: position + velocity * overstep,
                color,
                scale,
            };
            (record.size > 0.0).then_some(glow)
        })
    }
}
