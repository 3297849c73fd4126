//! Lists the spawn events of a step for the swarm of a sub-emitter.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use super::{
    GpuParticles,
    job::{SharedBindings, Stage},
    kernels::{COUNT_EVENTS, LIST_EVENTS},
};
use crate::{
    effect::sub_emitter::Occasion,
    gpu::{
        kernel::compose::GROUP_SIZE,
        record::{GpuEnum, Record, gpu_enum},
    },
    simulation::{
        backend::step::{SpawnEventList, SpawnEvents, Step},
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
#[derive(Clone, Copy, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(super) struct SubEmitterParams {
    tint: KeyframeCurve,
    rotation: Vec4,
    offset: Vec3,
    scale: f32,
    occasion: u32,
    interval: f32,
    chance: f32,
    seed: u32,
    index: u32,
    dt: f32,
    inherits_tint: u32,
    first_instance: u32,
    first_activity: u32,
    enough: u32,
    tiles: u32,
    first_entry: u32,
    first_tile: u32,
    first_frame: u32,
    usual_dt: f32,
    holds_survivors: u32,
    start: f32,
    most_events: f32,
    padding: UVec2,
}

impl GpuParticles {
    /// The entries of a list of spawn events, of which `enough` fill the sub-emitter's swarm.
    pub(super) fn event_entries(&self, enough: u32) -> u32 {
        let listed = self.capacity().min(2 * enough);
        FIRST_EVENT_ENTRY + SpawnEvent::ENTRIES * listed + self.capacity().div_ceil(TILE)
    }

    pub(super) fn events(
        &self,
        compiled: &CompiledEffect,
        step: &Step,
        index: usize,
        enough: u32,
    ) -> SpawnEvents {
        let settings = &compiled.effect.sub_emitters[index];
        let list = self.storage().spawn_events(index);

        let (occasion, interval) = match settings.occasion {
            Occasion::Birth => (OccasionId::Birth, 1.0),
            Occasion::Death => (OccasionId::Death, 1.0),
            Occasion::Collision => (OccasionId::Collision, 1.0),
            Occasion::Every(seconds) => (OccasionId::Every, seconds.max(step.usual_dt)),
        };
        let tiles = self.bound().div_ceil(TILE);
        let (pose, (start, most_events)) = (settings.pose(), settings.series(interval));
        let sub_emitter = SubEmitterParams {
            rotation: pose.rotation.into(),
            offset: pose.offset,
            scale: pose.scale,
            start,
            most_events,
            padding: UVec2::ZERO,
            tint: compiled.curves.tint,
            occasion: occasion.id(),
            interval,
            chance: settings.chance,
            seed: compiled.effect.seed.0,
            index: index as u32,
            dt: step.dt,
            usual_dt: step.usual_dt,
            holds_survivors: step.holds_survivors.into(),
            first_frame: self.frame.entry_of(step.births.first_frame),
            inherits_tint: settings.inherits_tint.into(),
            first_instance: self.frame.first_instance.unwrap_or(NONE),
            first_activity: self.frame.first_activity(),
            enough,
            tiles,
            first_entry: list.first_entry(),
            first_tile: list.first_entry() + self.event_entries(enough)
                - self.capacity().div_ceil(TILE),
        };
        let run = |kernel, stage| {
            self.job(self.build(kernel), tiles).record("sub_emitter", sub_emitter).run_with(
                stage,
                SharedBindings::default(),
                |dispatch| dispatch.bind("spawn_events", &list.buffer.raw()),
            );
        };
        if tiles > 1 {
            run(COUNT_EVENTS, Stage::CountEvents);
        }
        run(LIST_EVENTS, Stage::ListEvents);
        SpawnEvents {
            list: SpawnEventList::Gpu(list.clone()),
            per_event: settings.count,
            traits: self.storage().sizes.attributes.traits_of_events(settings),
            most: u64::from(self.bound()) * u64::from(settings.count),
        }
    }
}
