//! Brings bytes back from the GPU and hands them to the main world. It knows nothing of particles.

mod blocking;
pub(crate) mod chunk;
pub(crate) mod log;
mod overruns;
pub(crate) mod read;
pub(crate) mod readout;
pub(crate) mod request;
pub(crate) mod ring;
pub(crate) mod source;
#[cfg(test)]
mod tests;
pub(crate) mod texels;
pub(crate) mod timings;
pub(crate) mod watch;

use bevy::prelude::*;

use crate::gpu::{context::Compute, journal::Journal, plugin::Reconnect};
use ring::{DeliveryQueues, ReadbackSettings};

/// Where in `PreUpdate` the results that have arrived are written into the world.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Deliver;

pub(crate) struct ReadbackPlugin;

impl Plugin for ReadbackPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<ReadbackSettings>().add_message::<log::KernelLog>();
    }

    fn finish(&self, app: &mut App) {
        let ring = app.world().get_resource::<Compute>().map(Compute::ring);
        if ring.is_some() {
            app.add_systems(First, timings::switch_timers.after(Reconnect)).add_systems(
                Last,
                (watch::request, log::request, overruns::request, timings::request),
            );
        }
        let journal = app.world().resource::<Journal>().clone();
        app.insert_resource(DeliveryQueues { journal, ring })
            .add_systems(PreUpdate, ring::deliver.in_set(Deliver));
    }
}
