//! Steps one swarm's particles, on the GPU or on the CPU.

mod attribute_layout;
pub(crate) mod cpu;
mod frame_tables;
pub(crate) mod gpu;
pub(crate) mod interact;
pub(crate) mod layout;
pub(crate) mod meeting;
pub(crate) mod memory;
mod params;
pub(crate) mod particles;
pub(crate) mod saved;
pub(crate) mod step;
pub(crate) mod variant;

use bevy::prelude::*;

use crate::{
    backend::BackendSettings,
    gpu::context::Compute,
    simulation::{
        compiled::behaviour::{BEHAVIOUR, OTHERS},
        schedule::FramePhase,
    },
};

pub(super) struct BackendPlugin;

impl Plugin for BackendPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<BackendSettings>()
            .add_systems(PostUpdate, gpu::slab::close_sparse_slabs.in_set(FramePhase::End));
    }

    /// Lets users' shaders import the modules that the manual shows.
    fn finish(&self, app: &mut App) {
        if let Some(compute) = app.world().get_resource::<Compute>() {
            let modules = [
                &gpu::lend::SWARM,
                &gpu::lend::OTHER_SWARM,
                &BEHAVIOUR,
                &OTHERS,
                &interact::NEIGHBOURS,
                &crate::octree::query::MODULE,
                &crate::octree::complete::MODULE,
            ];
            modules.into_iter().for_each(|module| compute.offer(module));
        }
    }
}
