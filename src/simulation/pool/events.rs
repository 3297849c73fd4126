//! Lists the events of a step for the swarm of a sub-emitter.

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    Pool,
    kernels::{COUNT_EVENTS, LIST_EVENTS},
    types::NONE,
};
use crate::{
    effect::sub_emitter::Occasion,
    gpu::{buffer::GpuBuffer, error::ComputeError, kernel::compose::GROUP_SIZE},
    simulation::loaded::Loaded,
};

/// The slots of one workgroup, and the entries of one event, as in `events.wgsl`.
const TILE: u32 = 16 * GROUP_SIZE;
const EVENT_ENTRIES: usize = 3;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Listener {
    tint_keys: UVec4,
    occasion: u32,
    interval: f32,
    chance: f32,
    seed: u32,
    index: u32,
    dt: f32,
    inherits_tint: u32,
    rows: u32,
    tiles: u32,
}

pub(super) struct Outbox {
    entries: GpuBuffer<UVec4>,
    tile_events: GpuBuffer<u32>,
}

impl Outbox {
    pub fn size_in_bytes(&self) -> u64 {
        self.entries.size_in_bytes() + self.tile_events.size_in_bytes()
    }
}

/// The events of one step, on the GPU.
pub(crate) struct Events {
    pub(super) entries: GpuBuffer<UVec4>,
    pub(super) per_event: u32,
    pub(super) has_stamps: bool,
    /// They ask for no more particles than this.
    pub most: u64,
}

impl Pool {
    pub(super) fn events(
        &mut self,
        loaded: &Loaded,
        dt: f32,
        index: usize,
        child_capacity: u32,
    ) -> Result<Events, ComputeError> {
        let sub = &loaded.effect.sub_emitters[index];
        while self.outboxes.len() <= index {
            let tile_events = self
                .compute
                .labelled("event counts", self.layout.capacity.div_ceil(TILE) as usize)?;
            self.outboxes
                .push(Outbox { entries: self.compute.labelled("events", 1)?, tile_events });
        }
        let (outbox, room) =
            (&self.outboxes[index], child_capacity.div_ceil(sub.count).min(self.layout.capacity));
        self.compute.resize(&outbox.entries, 1 + EVENT_ENTRIES * room as usize)?;

        let (occasion, interval) = match sub.occasion {
            Occasion::Birth => (0, 1.0),
            Occasion::Death => (1, 1.0),
            Occasion::Collision => (2, 1.0),
            Occasion::Every(seconds) => (3, seconds),
        };
        let tiles = self.bound().div_ceil(TILE);
        let listener = Listener {
            tint_keys: loaded.keys.tint,
            occasion,
            interval,
            chance: sub.chance,
            seed: loaded.effect.seed.0,
            index: index as u32,
            dt,
            inherits_tint: sub.inherits_tint.into(),
            rows: self.tables.emitters.unwrap_or(NONE),
            tiles,
        };
        let launch = |kernel, groups| {
            self.inspect(kernel, groups)
                .uniform("listener", listener)
                .bind("tile_events", &outbox.tile_events)
        };
        launch(COUNT_EVENTS, tiles.saturating_sub(1)).run();
        launch(LIST_EVENTS, tiles)
            .bind("tables", &self.tables.buffer)
            .bind("outbox", &outbox.entries)
            .run();
        Ok(Events {
            entries: outbox.entries.clone(),
            per_event: sub.count,
            has_stamps: sub.inherits_tint,
            most: u64::from(self.bound()) * u64::from(sub.count),
        })
    }
}
