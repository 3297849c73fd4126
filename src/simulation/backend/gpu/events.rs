//! Lists the spawn events of a step for the swarm of a sub-emitter.

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    GpuParticles,
    kernels::{COUNT_EVENTS, LIST_EVENTS},
};
use crate::{
    effect::sub_emitter::Occasion,
    gpu::{
        error::ComputeError,
        kernel::compose::GROUP_SIZE,
        record::{GpuEnum, Record, gpu_enum},
    },
    simulation::{
        backend::step::{SpawnEventList, SpawnEvents},
        compiled::effect::CompiledEffect,
        data::{
            NONE,
            curve::KeyframeCurve,
            spawn::{FIRST_EVENT_ENTRY, SpawnEvent},
        },
    },
};

/// The slots of one workgroup, as in `events.wgsl`.
const TILE: u32 = 16 * GROUP_SIZE;

gpu_enum! {
    /// The kind of an [`Occasion`].
    pub(super) enum OccasionId {
        Birth,
        Death,
        Collision,
        Every,
    }
}

/// `events.wgsl` describes the fields.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct SubEmitterParams {
    tint: KeyframeCurve,
    occasion: u32,
    interval: f32,
    chance: f32,
    seed: u32,
    index: u32,
    dt: f32,
    inherits_tint: u32,
    first_instance: u32,
    tiles: u32,
    first_tile: u32,
}

impl GpuParticles {
    pub(super) fn events(
        &mut self,
        compiled: &CompiledEffect,
        dt: f32,
        index: usize,
        max_events: u32,
    ) -> Result<SpawnEvents, ComputeError> {
        let settings = &compiled.effect.sub_emitters[index];
        let first_tile = FIRST_EVENT_ENTRY + SpawnEvent::ENTRIES * max_events;
        while self.spawn_events.len() <= index {
            self.spawn_events.push(self.compute.labelled("events", 1)?);
        }
        let spawn_events = &self.spawn_events[index];
        self.compute
            .resize(spawn_events, (first_tile + self.layout.capacity.div_ceil(TILE)) as usize)?;

        let (occasion, interval) = match settings.occasion {
            Occasion::Birth => (OccasionId::Birth, 1.0),
            Occasion::Death => (OccasionId::Death, 1.0),
            Occasion::Collision => (OccasionId::Collision, 1.0),
            Occasion::Every(seconds) => (OccasionId::Every, seconds),
        };
        let tiles = self.bound().div_ceil(TILE);
        let sub_emitter = SubEmitterParams {
            tint: compiled.curves.tint,
            occasion: occasion.id(),
            interval,
            chance: settings.chance,
            seed: compiled.effect.seed.0,
            index: index as u32,
            dt,
            inherits_tint: settings.inherits_tint.into(),
            first_instance: self.tables.first_instance.unwrap_or(NONE),
            tiles,
            first_tile,
        };
        let launch = |kernel, groups| {
            self.dispatch_in_place(kernel, groups)
                .uniform("sub_emitter", sub_emitter)
                .bind("spawn_events", spawn_events)
        };
        launch(COUNT_EVENTS, tiles.saturating_sub(1)).run();
        launch(LIST_EVENTS, tiles).bind_if_used("tables", &self.tables.buffer).run();
        Ok(SpawnEvents {
            list: SpawnEventList::Gpu(spawn_events.clone()),
            per_event: settings.count,
            has_spawn_tints: settings.inherits_tint,
            most: u64::from(self.bound()) * u64::from(settings.count),
        })
    }
}
