//! Counts the particles inside each sensor, over all swarms.

use bevy::prelude::*;

use crate::{
    gpu::{context::Compute, journal::Journal},
    octree::query::per_frame::InFlight,
    readback::request::ReadRequest,
    simulation::{
        backend::{gpu::sense::sense_on_gpu, particles::Particles},
        feedback::{
            records::{FixedPointSum, SensorTotals},
            sensor_reading::SensorReading,
        },
        scene::state::Scene,
        swarm::state::CurrentState,
        time::clock::SimulationClock,
    },
};

/// Sensors count once a frame and not in each step, so that paused swarms are sensed too.
pub(super) fn sense(
    journal: Res<Journal>,
    compute: Option<Res<Compute>>,
    clock: Res<SimulationClock>,
    in_flight: Local<InFlight>,
    mut had_swarms: Local<bool>,
    scene: Res<Scene>,
    swarms: Query<&CurrentState>,
) {
    let has_swarms = swarms.iter().any(|current| current.is_some());
    if !scene.has_sensors() || !(has_swarms || *had_swarms) || !in_flight.has_room() {
        return;
    }
    let scene = scene.sensors();
    let places = scene.sensors.clone();

    let mut totals = vec![SensorTotals::default(); places.len()];
    let mut on_gpu = Vec::new();
    let has_loading_kernels = compute.is_some_and(|compute| compute.has_loading_kernels());
    for state in swarms.iter().flat_map(|current| &current.0) {
        let layers = state.compiled.effect.layers;
        match &state.particles {
            // One that is held up would hold up the totals of all.
            Particles::Gpu(gpu)
                if gpu.bound() == 0 || (has_loading_kernels && gpu.is_held_up()) => {}
            Particles::Gpu(gpu) => on_gpu.push((&**gpu, layers)),
            Particles::Cpu(cpu) => cpu.sense(&scene, layers, &mut totals),
        }
    }
    let step = clock.steps();
    let guard = in_flight.begin_batch();
    let send = |read: ReadRequest| {
        *had_swarms = has_swarms;
        read.send(&journal, move |world, bytes| {
            drop(guard);
            let Some(bytes) = bytes else {
                return;
            };
            for from_gpu in bytes.iter().map(|bytes| bytemuck::pod_collect_to_vec(bytes)) {
                totals
                    .iter_mut()
                    .zip(from_gpu)
                    .for_each(|(totals, more): (_, SensorTotals)| *totals += more);
            }
            deliver(world, step, &places, &totals);
        });
    };
    sense_on_gpu(&on_gpu, &scene, send).unwrap_or_else(|error| journal.report(error));
}

fn deliver(world: &mut World, step: u64, places: &[(Entity, Vec3)], totals: &[SensorTotals]) {
    for (&(entity, position), &SensorTotals { count, offsets, velocities }) in
        places.iter().zip(totals)
    {
        if let Some(mut reading) =
            world.get_mut::<SensorReading>(entity).filter(|reading| reading.step <= step)
        {
            let mean = |sum: FixedPointSum| (sum.get() / f64::from(count.max(1))).as_vec3();
            *reading = SensorReading {
                step,
                count,
                centroid: (count > 0).then(|| position + mean(offsets)),
                mean_velocity: mean(velocities),
                ..*reading
            };
        }
    }
}
