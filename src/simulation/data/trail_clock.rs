//! When the trails of a swarm get a new point. They all do so in the same steps.

use serde::{Deserialize, Serialize};

use crate::effect::look::Trail;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct TrailClock {
    /// The index in each trail's ring of the point that was written last.
    pub newest: u32,
    /// The seconds since that point was written.
    pub since: f32,
    /// The seconds between points.
    pub interval: f32,
}

/// Whether a pass adds a point to each trail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TrailPoint {
    Due,
    NotDue,
}

impl TrailClock {
    /// The interval is a whole number of steps of `dt`, and long enough that the points span the whole trail.
    pub fn set_interval(&mut self, trail: &Trail, dt: f32) {
        self.interval =
            (trail.seconds / (trail.segments - 1) as f32 / dt - 1e-3).ceil().max(1.0) * dt;
    }

    /// Moves the clock on by a step of `dt` seconds, and says whether that step writes a point. `usual_dt` is the
    /// length of a step when the game is not slowed.
    pub fn advance(&mut self, trail: &Trail, dt: f32, usual_dt: f32) -> TrailPoint {
        self.set_interval(trail, usual_dt);
        self.since += dt;
        if self.since > self.interval - 0.5 * dt {
            self.newest = (self.newest + 1) % trail.segments;
            self.since = 0.0;
            TrailPoint::Due
        } else {
            TrailPoint::NotDue
        }
    }
}
