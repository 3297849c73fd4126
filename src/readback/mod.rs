//! Brings bytes back from the GPU and hands them to the main world. It knows nothing of particles.

mod blocking;
pub(crate) mod chunk;
pub(crate) mod log;
pub(crate) mod read;
pub(crate) mod readout;
pub(crate) mod ring;
pub(crate) mod source;
#[cfg(test)]
mod tests;
pub(crate) mod texels;
pub(crate) mod timings;
pub(crate) mod watch;

use bevy::prelude::*;

use crate::gpu::context::Compute;
use ring::{ReadbackSettings, Ring};

/// Where in `PreUpdate` the results that have arrived are written into the world.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Deliver;

pub(crate) struct ReadbackPlugin;

/// Cancels the reads that are left when the world is dropped, even if a task still holds `Compute`.
#[derive(Resource)]
struct Closer(Ring);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Plugin for ReadbackPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<ReadbackSettings>().add_message::<log::KernelLog>();
    }

    fn finish(&self, app: &mut App) {
        let Some(ring) = app.world().get_resource::<Compute>().map(Compute::ring) else {
            return;
        };
        app.insert_resource(Closer(ring))
            .add_systems(First, timings::switch_timers)
            .add_systems(PreUpdate, ring::deliver.in_set(Deliver))
            .add_systems(Last, (watch::request, log::request, timings::request));
    }
}
