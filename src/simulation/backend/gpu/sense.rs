//! Counts or lists the particles of swarms on the GPU that are inside sensors.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use super::{
    GpuParticles,
    cost::SCENE_WORK,
    job::Stage,
    kernels::{SENSE, WATCH},
};
use crate::{
    effect::collision::Layers,
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::GROUP_SIZE,
        },
        record::Record,
        watchdog::cost::Cost,
    },
    readback::request::ReadRequest,
    simulation::{
        colliders::sensor::SensorScene,
        data::{bvh::BvhNode, counters::Counters, scene::MOST_WORK},
        feedback::records::SensorTotals,
    },
};

/// The tree has about two nodes for each sensor.
const ENTRIES_PER_SENSOR: u32 = 2 * BvhNode::ENTRIES;
/// How many entries of the tree one dispatch walks.
const ENTRIES_AT_ONCE: u32 = 2048 * ENTRIES_PER_SENSOR;
/// The cost of each sensor at worst: all particles of a workgroup are inside it, and contend for its totals.
const SENSOR: Cost = Cost::new(600.0, 10_000.0);

/// As in `sense.wgsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct SenseParams {
    first_node: u32,
    end_node: u32,
    layers: u32,
    len_entry: u32,
    room: u32,
    stride: u32,
    source: u32,
    has_moved: u32,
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
    if !Build::are_ready(
        swarms.iter().map(|(particles, _)| particles.sensing_build(sensors.has_triangles)),
    )? {
        return Ok(());
    }
    let words = SensorTotals::WORDS * sensors.sensors.len();
    let totals = compute.scratch(words)?;
    compute.clear(&totals.slice(..words))?;
    let jobs = swarms
        .iter()
        .map(|&(particles, Layers(layers))| (particles, SenseParams { layers, ..default() }));
    run_over_sensors(compute, SENSE, jobs, sensors, &totals)?;
    send(ReadRequest::Gpu(compute, vec![totals.bytes("sensors", 0..words)?]));
    Ok(())
}

impl SenseParams {
    /// Those of one swarm's part in a list.
    pub fn listing(layers: u32, room: u32, stride: u32, source: u32, has_moved: bool) -> Self {
        Self { layers, room, stride, source, has_moved: has_moved.into(), ..default() }
    }
}

/// Gives `send` the read of one list of the particles of some swarms that touch sensors. All have the same room and stride.
pub(crate) fn watch_on_gpu(
    swarms: &[(&GpuParticles, SenseParams)],
    sensors: &SensorScene,
    send: impl FnOnce(ReadRequest),
) -> Result<(), ComputeError> {
    let Some((GpuParticles { compute, .. }, SenseParams { room, stride, .. })) = swarms.first()
    else {
        send(ReadRequest::from_cpu(Vec::new));
        return Ok(());
    };
    let words = 1 + *room as usize * *stride as usize;
    let list = compute.scratch(words)?;
    compute.clear(&list.slice(..1))?;
    run_over_sensors(compute, WATCH, swarms.iter().copied(), sensors, &list)?;
    send(ReadRequest::Gpu(compute, vec![list.bytes("sensors", 0..words)?]));
    Ok(())
}

fn run_over_sensors<'a>(
    compute: &Compute,
    kernel: Builtin,
    swarms: impl Iterator<Item = (&'a GpuParticles, SenseParams)>,
    sensors: &SensorScene,
    feedback: &GpuBuffer<u32>,
) -> Result<(), ComputeError> {
    let len_entry = sensors.first_record + sensors.entries.len() as u32;
    let words = compute.scratch(4 * (len_entry as usize + 1))?;
    let scene: GpuBuffer<UVec4> = words.cast();
    sensors
        .data
        .iter()
        .try_for_each(|own| compute.write(&scene, own.first_entry as usize, own.data.entries()))?;
    compute.write(&scene, sensors.first_record as usize, &sensors.entries)?;
    let more_cost = SCENE_WORK * sensors.more_work.min(MOST_WORK.into());
    for (particles, params) in swarms {
        if particles.layout.has_packed_bindings {
            let len =
                particles.storage().counters().bytes(Counters::LEN_WORD..Counters::LEN_WORD + 1)?;
            compute.copy_bytes(
                len,
                scene.allocation(),
                u64::from(len_entry) * size_of::<UVec4>() as u64,
            );
        }
        // A walk can start at any node, and the results are the same in any order.
        for first_node in sensors.tree.clone().step_by(ENTRIES_AT_ONCE as usize) {
            let end_node = sensors.tree.end.min(first_node + ENTRIES_AT_ONCE);
            particles
                .job(
                    compute.build_of(particles.layout.sensing(kernel, sensors.has_triangles)),
                    particles.bound().div_ceil(GROUP_SIZE),
                )
                .record("sensing", SenseParams { first_node, end_node, len_entry, ..params })
                .costing(
                    more_cost
                        + SENSOR * f64::from((end_node - first_node).div_ceil(ENTRIES_PER_SENSOR)),
                )
                .run_with(Stage::Read, default(), |dispatch| {
                    dispatch.bind("scene", &scene).bind("feedback", feedback)
                });
        }
    }
    compute.dispatch_jobs();
    Ok(())
}
