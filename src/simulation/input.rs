//! Turns emitters and bursts into plain rows, one set for each step of the frame.

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use bevy::prelude::*;
use encase::ShaderType;

use super::emitter::Burst;
use crate::effect::Effect;

/// The particles of one emitter or burst in one step, as in `birth.wgsl`.
#[derive(Clone, Copy, Debug, ShaderType, Reflect)]
pub(crate) struct Spawn {
    start: Vec3,
    before: u32,
    end: Vec3,
    first_time: f32,
    rotation: Vec4,
    interval: f32,
}

/// Who asks to be born in one step.
#[derive(Clone, Debug, Default)]
pub(crate) struct Births {
    pub requested: u64,
    /// The step's rows. Those that come after the capacity is surely full are left out.
    pub spawns: Range<u32>,
}

/// What an emitter remembers between frames.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(super) struct Nozzle {
    /// Emitters take their turns in the order in which they were made.
    pub order: u64,
    /// The entity that it was last found to name in vain.
    pub missing_swarm: Option<Entity>,
    /// The fraction of a particle that is owed.
    owed: f64,
    /// Where it was at the end of the last frame, and of the last step.
    trail: Option<(Vec3, Vec3)>,
}

impl Default for Nozzle {
    fn default() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self { order: MADE.fetch_add(1, Relaxed), missing_swarm: None, owed: 0.0, trail: None }
    }
}

impl Nozzle {
    /// Forgets its path, so that no trail is drawn from where it stopped emitting.
    pub fn rest(&mut self) {
        self.trail = None;
    }
}

/// The input of one swarm for all steps of a frame.
#[derive(Default)]
pub(super) struct FrameInput {
    pub spawns: Vec<Spawn>,
    pub steps: Vec<Births>,
}

impl FrameInput {
    /// `ends` says how far through the frame each step ends. The bursts go into the first.
    pub fn new(
        effect: &Effect,
        timestep: f64,
        ends: &[f32],
        bursts: &[Burst],
        emitters: &mut [(&GlobalTransform, &mut Nozzle)],
    ) -> Self {
        // A rate that makes a whole number of particles in a second must not fall one short.
        const SLACK: f64 = 1e-6;
        let mut input = Self::default();
        let per_step = (f64::from(effect.rate.0) * timestep).min(u32::MAX.into());
        for (index, &end) in ends.iter().enumerate() {
            let first = input.spawns.len() as u32;
            let mut requested = 0;
            let mut add = |count: u32, start, end, rotation: Quat, first_time, interval| {
                if count > 0 && requested < u64::from(effect.capacity) {
                    let (before, rotation) = (requested as u32, rotation.into());
                    input.spawns.push(Spawn { start, before, end, first_time, rotation, interval });
                }
                requested += u64::from(count);
            };
            for burst in bursts.iter().filter(|_| index == 0) {
                add(burst.count, burst.position, burst.position, burst.rotation, 0.0, 0.0);
            }
            for (transform, nozzle) in emitters.iter_mut() {
                let now = transform.translation();
                let (last_frame, last_step) = nozzle.trail.unwrap_or((now, now));
                let position = last_frame + (now - last_frame) * end;
                let count = (nozzle.owed + per_step + SLACK).floor();
                let (first_time, interval) =
                    ((1.0 - nozzle.owed) / per_step, per_step.recip().min(1.0));
                add(
                    count as u32,
                    last_step,
                    position,
                    rotation_of(transform),
                    first_time.min(1.0) as f32,
                    interval as f32,
                );
                nozzle.owed += per_step - count;
                nozzle.trail = Some((last_frame, position));
            }
            input.steps.push(Births { requested, spawns: first..input.spawns.len() as u32 });
        }
        for (transform, nozzle) in emitters {
            let now = transform.translation();
            let last_step = nozzle.trail.map_or(now, |(_, last_step)| last_step);
            nozzle.trail = (now.is_finite() && last_step.is_finite()).then_some((now, last_step));
        }
        input
    }
}

/// A transform with a scale of zero has no rotation to find.
fn rotation_of(transform: &GlobalTransform) -> Quat {
    if transform.affine().matrix3.determinant().is_normal() {
        transform.rotation().normalize()
    } else {
        Quat::IDENTITY
    }
}
