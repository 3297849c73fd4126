//! When the trails of a swarm remember a point. They all do so in the same steps.

use crate::effect::look::Trail;

#[derive(Clone, Copy, Default)]
pub(crate) struct TrailClock {
    /// The point that was written last.
    pub newest: u32,
    /// The seconds since then, and between points.
    pub since: f32,
    pub interval: f32,
}

impl TrailClock {
    /// Says whether a step of `dt` writes a point.
    pub fn advance(&mut self, trail: &Trail, dt: f32) -> bool {
        // Whole steps, and enough of them that the points span the whole trail.
        self.interval =
            (trail.seconds / (trail.segments - 1) as f32 / dt - 1e-3).ceil().max(1.0) * dt;
        self.since += dt;
        let is_due = self.since > self.interval - 0.5 * dt;
        if is_due {
            (self.newest, self.since) = ((self.newest + 1) % trail.segments, 0.0);
        }
        is_due
    }
}
