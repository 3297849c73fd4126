//! Counts the particles of swarms on the GPU that are inside sensors.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use super::{GpuParticles, job::Stage};
use crate::{
    effect::collision::Layers,
    gpu::{
        buffer::GpuBuffer,
        error::ComputeError,
        kernel::{build::Build, compose::GROUP_SIZE},
        record::Record,
        watchdog::cost::Cost,
    },
    readback::request::ReadRequest,
    simulation::{
        colliders::sensor::SensorScene, data::bvh::BvhNode, feedback::records::SensorTotals,
    },
};

/// The tree has about two nodes for each sensor.
const ENTRIES_PER_SENSOR: u32 = 2 * BvhNode::ENTRIES;
/// How many entries of the tree one dispatch walks.
const ENTRIES_AT_ONCE: u32 = 2048 * ENTRIES_PER_SENSOR;
/// The cost of each sensor at worst: all particles of a workgroup are inside it, and contend for its totals.
const SENSOR: Cost = Cost::new(600.0, 10_000.0);

/// As in `sense.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(super) struct SenseParams {
    first_node: u32,
    end_node: u32,
    layers: u32,
}

/// Gives `send` the read of a [`SensorTotals`] for each sensor, summed over swarms that each come with their
/// layers. Nothing is sent while the kernel compiles.
pub(crate) fn sense_on_gpu(
    swarms: &[(&GpuParticles, Layers)],
    sensors: &SensorScene,
    send: impl FnOnce(ReadRequest),
) -> Result<(), ComputeError> {
    let Some(compute) = swarms.first().map(|(particles, _)| &particles.compute) else {
        send(ReadRequest::from_cpu(Vec::new));
        return Ok(());
    };
    if !Build::are_ready(swarms.iter().map(|(particles, _)| particles.sensing_build()))? {
        return Ok(());
    }
    let words = SensorTotals::WORDS * sensors.count;
    let scene = compute.scratch(4 * sensors.entries.len())?;
    let totals = compute.scratch(words)?;
    let scene: GpuBuffer<UVec4> = scene.cast();
    compute.write(&scene, 0, &sensors.entries)?;
    compute.clear(&totals.slice(..words))?;
    for &(particles, Layers(layers)) in swarms {
        // A walk can start at any node, and the totals are the same in any order.
        for first_node in sensors.tree.clone().step_by(ENTRIES_AT_ONCE as usize) {
            let end_node = sensors.tree.end.min(first_node + ENTRIES_AT_ONCE);
            particles
                .job(particles.sensing_build(), particles.bound().div_ceil(GROUP_SIZE))
                .record("sensing", SenseParams { first_node, end_node, layers })
                .costing(SENSOR * f64::from((end_node - first_node).div_ceil(ENTRIES_PER_SENSOR)))
                .run_with(Stage::Read, default(), |dispatch| {
                    dispatch.bind("scene", &scene).bind("feedback", &*totals)
                });
        }
    }
    compute.dispatch_jobs();
    send(ReadRequest::Gpu(compute, vec![totals.bytes("sensors", 0..words)?]));
    Ok(())
}
