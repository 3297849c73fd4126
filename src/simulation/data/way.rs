//! The way that a particle has gone in its last step, for sweeping it against other particles and against sensors.
//!
//! The attribute is the position at which the way starts, and then a word of state. A word of zeros is right for a particle that
//! has just been born with no way.

use bevy::prelude::*;

use super::attributes::ATTRIBUTES;
use crate::gpu::kernel::{
    compose::{EmbeddedShader, embedded_shader},
    generate::constants,
};

pub(crate) static WAY: EmbeddedShader =
    embedded_shader!("way.wgsl", ATTRIBUTES).generating(|wgsl| {
        constants!(
            wgsl,
            WAY_STATE_CHANNEL,
            WAY_SHARE,
            WAY_ONE_HIT,
            WAY_HITS,
            WAY_IS_OLD,
            WAY_HAS_START,
            WAY_IS_SPENT,
            WAY_IS_KILLED,
            JUMP_RADII
        );
    });

pub(crate) const WAY_CHANNELS: u32 = 4;
pub(crate) const WAY_STATE_CHANNEL: u32 = 3;

// The parts of the state.

/// The share of the step that had gone by when the way began, in units of 2^-15.
pub(crate) const WAY_SHARE: u32 = WAY_ONE_HIT - 1;
/// The particles that it has hit in its life.
pub(crate) const WAY_HITS: u32 = WAY_IS_OLD - WAY_ONE_HIT;
pub(crate) const WAY_ONE_HIT: u32 = 1 << 15;
/// It was where its way starts in the step before, so what it overlaps there has been hit already.
pub(crate) const WAY_IS_OLD: u32 = 1 << 28;
pub(crate) const WAY_HAS_START: u32 = 1 << 29;
/// It hits nothing more, and dies in its next step.
pub(crate) const WAY_IS_SPENT: u32 = 1 << 30;
/// A hit on it, a collider or its age has killed it. It dies in its next step, but still makes its own hits of this one.
pub(crate) const WAY_IS_KILLED: u32 = 1 << 31;

/// A behaviour that moves a particle by more than this many radii, beyond what its velocity explains, has made it jump. It does not
/// hit what lies between.
pub(crate) const JUMP_RADII: f32 = 8.0;

#[derive(Clone, Copy)]
pub(crate) struct Way {
    pub start: Vec3,
    pub end: Vec3,
    /// The share of the step at which it starts.
    pub share: f32,
    pub is_old: bool,
}

impl Way {
    /// That of a particle at `end` with these channels. In a swarm that has not moved in this step, all stand still.
    pub fn of([x, y, z, state]: [u32; 4], end: Vec3, has_moved: bool) -> Self {
        let has_start = has_moved && state & WAY_HAS_START != 0;
        Self {
            start: if has_start { bytemuck::cast([x, y, z]) } else { end },
            end,
            share: if has_start { (state & WAY_SHARE) as f32 / WAY_ONE_HIT as f32 } else { 0.0 },
            is_old: !has_moved || state & WAY_IS_OLD != 0,
        }
    }

    /// The position at some share of the step.
    pub fn at(&self, share: f32) -> Vec3 {
        if share >= 1.0 {
            return self.end;
        }
        self.start + (self.end - self.start) * ((share - self.share) / (1.0 - self.share))
    }

    /// The share of the step at which two particles come within `reach` of each other, if they do and were not before. Offsets are
    /// multiplied by `axes`.
    pub fn meeting(&self, other: &Self, reach: f32, axes: Vec3) -> Option<f32> {
        let begin = self.share.max(other.share);
        let (first, last) =
            ((self.at(begin) - other.at(begin)) * axes, (self.end - other.end) * axes);
        if first.length_squared() <= reach * reach {
            return (!self.is_old || !other.is_old).then_some(begin);
        }
        let way = last - first;
        let nearest = -first.dot(way) / way.length_squared().max(1e-36);
        let room = reach * reach - (first + way * nearest).length_squared();
        let touches = last.length_squared() <= reach * reach
            || (nearest > 0.0 && nearest < 1.0 && room >= 0.0);
        let entry =
            (nearest - (room.max(0.0) / way.length_squared().max(1e-36)).sqrt()).clamp(0.0, 1.0);
        touches.then_some(begin + (1.0 - begin) * entry)
    }
}

/// The state of a way that starts at some share of the step, for a particle that had none before.
pub(crate) fn new_way_state(share: f32) -> u32 {
    WAY_HAS_START | ((share * WAY_ONE_HIT as f32) as u32).min(WAY_SHARE)
}
