//! The record by which a full swarm is shared among emitters whose births come at different times.
//!
//! Without it, the emitter whose particles have just died would take their room again each time, and others would
//! never get any. So the swarm keeps count of its *demand*: how many of its emitters' particles would be alive if none
//! had been dropped. While the recent peak of that is above its limit, it cuts every spawn by the ratio of the two.
//! A peak counts only if the swarm was nearly full, so a demand that is reckoned too high holds nothing back for long.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// A swarm is nearly full with this share of its limit.
pub(crate) const NEARLY_FULL: f32 = 0.9;

/// What a step with rationed births is told about them. `admit.wgsl` describes the fields.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct Ration {
    pub births: f32,
    pub births_per_round: f32,
    pub most_demand: f32,
    pub window: u32,
}

/// What a swarm on the CPU remembers of its demand, as `counters.wgsl` describes it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Pressure {
    pub(super) demand: f32,
    pub(super) peak_demand: f32,
    pub(super) earlier_peak: f32,
    pub(super) window: u32,
}

impl Pressure {
    /// Adds a step's births to the demand, and returns the share of them that is kept.
    pub fn ration(&mut self, ration: Ration, alive: u32, limit: u32) -> f32 {
        self.demand = (self.demand + ration.births).min(ration.most_demand);
        let passed = ration.window.wrapping_sub(self.window);
        if passed != 0 {
            self.earlier_peak = if passed == 1 { self.peak_demand } else { 0.0 };
            (self.peak_demand, self.window) = (0.0, ration.window);
        }
        let peak = self.peak_demand.max(self.earlier_peak).min(ration.most_demand);
        let free = limit.saturating_sub(alive);
        if peak <= limit as f32 || free as f32 >= ration.births_per_round {
            return 1.0;
        }
        (limit as f32 / peak).max(free as f32 / ration.births_per_round)
    }

    /// Takes the demand for a peak if the swarm is short of room. `filled` is the living and the admitted births.
    pub fn note_shortage(&mut self, kept: f32, filled: f32, limit: u32) {
        if filled > limit as f32 * if kept < 1.0 { NEARLY_FULL } else { 1.0 } {
            self.peak_demand = self.peak_demand.max(self.demand);
        }
    }

    /// Ends a pass. The particles that were dropped would have died as fast as the others.
    pub fn decay(&mut self, alive: u32, filled: u32) {
        self.demand *= alive as f32 / filled.max(1) as f32;
    }
}
