//! A swarm's own time.

use bevy::prelude::*;

use super::{component::Swarm, dormancy::Awake, throttle::Throttle};
use crate::{
    setting::check::require,
    simulation::{
        fault::{SwarmError, fault},
        time::clock::SimulationClock,
    },
};

#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct SwarmTime {
    /// The steps that it has taken, and the seconds that those add up to.
    pub steps: u64,
    pub seconds: f64,
    /// The time scale in effect, which is 0 while it is paused or asleep.
    pub scale: f32,
    /// [`Swarm::time_scale`] is out of range, and that has been reported.
    pub is_scale_faulty: bool,
}

impl SwarmTime {
    pub(super) fn advance(&mut self, dt: f64) {
        self.steps += 1;
        self.seconds += dt;
    }

    /// The length of each of its steps, in its own seconds.
    pub(super) fn step_length(&self, throttle: &Throttle, clock: &SimulationClock) -> f64 {
        clock.timestep() * f64::from(self.scale) * f64::from(throttle.load.step_every)
    }

    /// Its own seconds by which the frame is ahead of its last step.
    pub fn overstep(&self, throttle: &Throttle, clock: &SimulationClock) -> f32 {
        (clock.overstep() + throttle.owed as f32 * clock.timestep() as f32) * self.scale
    }
}

pub(super) fn apply_time_scales(
    mut commands: Commands,
    mut swarms: Query<(Entity, &Swarm, &mut SwarmTime), Awake>,
) {
    for (entity, swarm, mut time) in &mut swarms {
        let scale = swarm.time_scale;
        let checked = require(
            (0.0..=100.0).contains(&scale),
            "the time scale of `Swarm`",
            scale,
            "from 0 to 100",
        );
        time.scale = if swarm.paused || checked.is_err() { 0.0 } else { scale };
        let was_faulty = std::mem::replace(&mut time.is_scale_faulty, checked.is_err());
        if let (Err(error), false) = (checked, was_faulty) {
            commands.queue(fault(entity, SwarmError::Component(error)));
        }
    }
}
