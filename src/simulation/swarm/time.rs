//! A swarm's own time.

use bevy::prelude::*;

use super::{component::Swarm, dormancy::Awake, save::pending::PendingRestore};
use crate::{
    setting::check::require,
    simulation::{
        fault::{SwarmError, fault},
        scene::step::ColliderPoses,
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
    /// It is paused or asleep, so that not even a burst is born.
    pub is_paused: bool,
    /// [`Swarm::time_scale`] is out of range, and that has been reported.
    pub is_scale_faulty: bool,
    /// Its own seconds by which the frame is ahead of its last step.
    pub overstep: f32,
    /// Its own seconds that emitters play for in this round, and those since the frame before.
    pub elapsed: f64,
    pub frame_seconds: f64,
    /// What the overstep was when particles were last born since that step.
    pub(super) last_closing: f32,
    /// Where the colliders were after its last step, if the clock has taken others since.
    pub(super) colliders: Option<ColliderPoses>,
}

impl SwarmTime {
    pub(super) fn advance(&mut self, dt: f64) {
        self.steps += 1;
        self.seconds += dt;
        self.last_closing = 0.0;
    }
}

pub(super) fn apply_time_scales(
    mut commands: Commands,
    mut swarms: Query<(Entity, &Swarm, &mut SwarmTime, Has<PendingRestore>), Awake>,
) {
    for (entity, swarm, mut time, awaits_restore) in &mut swarms {
        let scale = swarm.time_scale;
        let checked = require(
            (0.0..=100.0).contains(&scale),
            "the time scale of `Swarm`",
            scale,
            "from 0 to 100",
        );
        time.is_paused = swarm.paused || awaits_restore || checked.is_err();
        time.scale = if time.is_paused { 0.0 } else { scale };
        let was_faulty = std::mem::replace(&mut time.is_scale_faulty, checked.is_err());
        if let (Err(error), false) = (checked, was_faulty) {
            commands.queue(fault(entity, SwarmError::Component(error)));
        }
    }
}
