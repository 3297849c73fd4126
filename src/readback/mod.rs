//! Brings bytes back from the GPU and hands them to the main world. It knows nothing of particles.

mod blocking;
mod chunk;
pub(crate) mod ring;
#[cfg(test)]
mod tests;
pub(crate) mod timings;

use bevy::prelude::*;

use crate::gpu::context::Compute;
use ring::{ReadbackSettings, Ring};

/// Where in `PreUpdate` the results that have arrived are written into the world.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Deliver;

pub(crate) struct ReadbackPlugin;

impl Plugin for ReadbackPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<ReadbackSettings>();
    }

    fn finish(&self, app: &mut App) {
        let Some(compute) = app.world().get_resource::<Compute>() else {
            return;
        };
        app.insert_resource(Ring::new(compute))
            .add_systems(First, timings::switch_timers)
            .add_systems(PreUpdate, ring::deliver.in_set(Deliver))
            .add_systems(Last, timings::request);
    }
}
