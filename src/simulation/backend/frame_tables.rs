//! What both backends know of a swarm's tables in the current frame.

use super::step::Step;
use crate::simulation::{
    compiled::effect::CompiledEffect,
    data::{
        NONE,
        driven::ParamBlocks,
        trail_clock::{TrailClock, TrailPoint},
    },
    emit::frame_input::FrameInput,
};

/// Entries count from the start of the swarm's tables. [`FrameInput`] describes the fields of the same names.
#[derive(Default)]
pub(crate) struct FrameTables {
    /// The entry at which the frame's spawns and instances start.
    pub(super) first_entry: u32,
    pub first_instance: Option<u32>,
    pub drawn_frames: Option<u32>,
    pub strip_ends: Option<u32>,
    pub blocks: ParamBlocks,
    pub(super) parent_instances: u32,
    pub(super) crowd_instance: Option<u32>,
    pub(super) points_instance: u32,
    are_all_awake: bool,
    pub instances: u32,
    pub(super) limit: u32,
    pub(super) instance_capacity: u32,
    pub(super) most_particles: u32,
    pub(super) expected_particles: u32,
    pub trails: TrailClock,
}

impl FrameTables {
    pub(super) fn load(&mut self, compiled: &CompiledEffect, input: &FrameInput) {
        let first_entry = compiled.table_entries;
        *self = Self {
            first_entry,
            first_instance: input.first_instance.map(|first| first_entry + first),
            drawn_frames: input.drawn_frames.map(|first| first_entry + first),
            strip_ends: input.strip_ends.map(|first| first_entry + first),
            blocks: match input.first_block {
                Some(first) => ParamBlocks {
                    first: first_entry + first,
                    stride: compiled.defaults.block.len() as u32,
                },
                None => ParamBlocks { first: compiled.default_block, stride: 0 },
            },
            parent_instances: first_entry + input.parent_instances,
            crowd_instance: input.crowd_instance,
            points_instance: input.points_instance,
            are_all_awake: input.are_all_awake,
            instances: input.instances,
            limit: input.limit,
            instance_capacity: input.instance_capacity,
            most_particles: input.most_particles,
            expected_particles: input.expected_particles,
            trails: self.trails,
        };
    }

    /// The entry in the swarm's tables of one of the frame's records, or else [`NONE`].
    pub(super) fn entry_of(&self, entry: Option<u32>) -> u32 {
        entry.map_or(NONE, |entry| self.first_entry + entry)
    }

    /// The first entry of the instances if any of them is not awake, or else [`NONE`].
    pub(super) fn first_activity(&self) -> u32 {
        self.first_instance.filter(|_| !self.are_all_awake).unwrap_or(NONE)
    }

    /// Moves the trails' clock through a pass, and says whether that writes a point.
    pub(super) fn advance_trails(&mut self, compiled: &CompiledEffect, step: &Step) -> TrailPoint {
        match &compiled.effect.look.trail {
            Some(trail) if step.holds_survivors => {
                self.trails.set_interval(trail, step.usual_dt);
                TrailPoint::NotDue
            }
            Some(trail) => self.trails.advance(trail, step.dt, step.usual_dt),
            None => TrailPoint::NotDue,
        }
    }
}
