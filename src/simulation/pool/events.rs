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
    gpu::{error::ComputeError, kernel::compose::GROUP_SIZE},
    simulation::{
        loaded::Loaded,
        step::{EventList, Events},
    },
};

/// The slots of one workgroup, and the entries of one event, as in `events.wgsl`.
const TILE: u32 = 16 * GROUP_SIZE;
const EVENT_ENTRIES: u32 = 3;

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
    first_tile: u32,
}

impl Pool {
    pub(super) fn events(
        &mut self,
        loaded: &Loaded,
        dt: f32,
        index: usize,
        room: u32,
    ) -> Result<Events, ComputeError> {
        let (sub, first_tile) = (&loaded.effect.sub_emitters[index], 1 + EVENT_ENTRIES * room);
        while self.outboxes.len() <= index {
            self.outboxes.push(self.compute.labelled("events", 1)?);
        }
        let outbox = &self.outboxes[index];
        self.compute.resize(outbox, (first_tile + self.layout.capacity.div_ceil(TILE)) as usize)?;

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
            first_tile,
        };
        let launch = |kernel, groups| {
            self.inspect(kernel, groups).uniform("listener", listener).bind("outbox", outbox)
        };
        launch(COUNT_EVENTS, tiles.saturating_sub(1)).run();
        launch(LIST_EVENTS, tiles).bind_if_used("tables", &self.tables.buffer).run();
        Ok(Events {
            list: EventList::Gpu(outbox.clone()),
            per_event: sub.count,
            has_stamps: sub.inherits_tint,
            most: u64::from(self.bound()) * u64::from(sub.count),
        })
    }
}
