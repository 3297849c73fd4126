//! Copies what drawing needs of each visible swarm into the render world.

use std::sync::Arc;

use bevy::{
    camera::visibility::RenderLayers,
    prelude::*,
    render::{Extract, sync_world::MainEntityHashMap},
};
use encase::ShaderType;

use crate::{
    gpu::memory::Allocation,
    simulation::{
        clock::SimulationClock, results::SwarmStats, runtime::Runtime, swarm::SwarmStatus,
    },
};

/// As in `billboard.wgsl`.
#[derive(Clone, Copy, ShaderType)]
pub(super) struct Look {
    slow_color: Vec4,
    fast_color: Vec4,
    fast_speed: f32,
    radius: f32,
    overstep: f32,
}

pub(super) struct ExtractedSwarm {
    pub particles: Arc<Allocation>,
    pub ledger: Arc<Allocation>,
    pub look: Look,
    pub layers: RenderLayers,
    /// Where it sorts among transparent objects.
    pub centre: Vec3,
}

#[derive(Resource, Default)]
pub(super) struct ExtractedSwarms(pub MainEntityHashMap<ExtractedSwarm>);

type Swarms<'a> = (
    Entity,
    &'a Runtime,
    &'a SwarmStatus,
    &'a SwarmStats,
    &'a InheritedVisibility,
    Option<&'a RenderLayers>,
);

pub(super) fn extract_swarms(
    mut extracted: ResMut<ExtractedSwarms>,
    clock: Extract<Res<SimulationClock>>,
    swarms: Extract<Query<Swarms>>,
) {
    extracted.0.clear();
    for (entity, runtime, status, stats, visibility, layers) in &swarms {
        let Some(live) = runtime.live.as_ref().filter(|_| visibility.get()) else {
            continue;
        };
        let billboard = live.effect.billboard;
        let (fast_speed, fast_color) = billboard.fast.unwrap_or((1.0, billboard.color));
        let (particles, ledger) = live.pool.drawn_buffers();
        let swarm = ExtractedSwarm {
            particles: particles.allocation(),
            ledger: ledger.allocation(),
            look: Look {
                slow_color: billboard.color.to_vec4(),
                fast_color: fast_color.to_vec4(),
                fast_speed,
                radius: billboard.size / 2.0,
                overstep: if *status == SwarmStatus::Running { clock.overstep() } else { 0.0 },
            },
            layers: layers.cloned().unwrap_or_default(),
            centre: stats
                .bounds
                .map_or(Vec3::ZERO, |bounds| bounds.min.midpoint(bounds.max).into()),
        };
        extracted.0.insert(entity.into(), swarm);
    }
}
