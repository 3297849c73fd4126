//! What a sensor has found.

use bevy::prelude::*;

/// What a [`ParticleSensor`](crate::ParticleSensor) found in all swarms, a frame or two ago.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::hearing::sensor"]
pub struct SensorReading {
    /// How many steps the [`SimulationClock`](crate::SimulationClock) had taken. It never goes back.
    pub step: u64,
    /// The particles that were inside.
    pub count: u32,
    /// Their mean position, if there were any.
    pub centroid: Option<Vec3>,
    /// Their mean velocity, or zero.
    pub mean_velocity: Vec3,
    /// The consumed particles whose news arrived in this frame. Each is in exactly one frame's.
    pub consumed: u64,
    /// All that it has consumed.
    pub total_consumed: u64,
}

impl SensorReading {
    pub(super) fn take_back(&mut self, count: u32) {
        self.total_consumed = self.total_consumed.saturating_sub(count.into());
    }

    pub(super) fn consume(&mut self, count: u32) {
        self.consumed += u64::from(count);
        self.total_consumed += u64::from(count);
    }
}

pub(super) fn begin_frame(mut readings: Query<&mut SensorReading>) {
    readings
        .iter_mut()
        .filter(|reading| reading.consumed > 0)
        .for_each(|mut reading| reading.consumed = 0);
}
