//! Lists, after each step, the particles of all swarms that touch sensors with events.

use bevy::prelude::*;

use super::frame::Stepping;
use crate::{
    gpu::record::Record,
    readback::request::ReadRequest,
    simulation::{
        backend::{
            gpu::sense::{SenseParams, watch_on_gpu},
            particles::Particles,
        },
        feedback::{records::EventRecord, sensor_events::SensorList},
    },
};

const MOST_LISTED: u32 = 1 << 20;

/// Counts the lists so far.
#[derive(Default)]
pub(super) struct SensorLists(u64);

impl Stepping<'_, '_, '_> {
    /// `step` is the clock's.
    pub(super) fn watch_sensors(&mut self, step: u64, lists: &mut SensorLists) {
        let Some((scene, room)) =
            self.scene.watchers(self.swarms.iter().any(|swarm| swarm.taken.is_some()))
        else {
            return;
        };
        let states =
            self.swarms.iter().filter_map(|swarm| Some((swarm, swarm.item.current.0.as_ref()?)));
        let watched: Vec<_> = states
            .filter(|(_, state)| {
                self.scene.watches(state.compiled.layers_in_use) && state.particles.slots() > 0
            })
            .collect();
        let channels =
            watched.iter().map(|(_, state)| state.particles.layout().custom.channels).max();
        let (room, stride) =
            (room.min(MOST_LISTED), EventRecord::WORDS + channels.unwrap_or(0) as usize);
        lists.0 += 1;
        let sensors = scene.sensors.iter().map(|&(entity, _)| entity).collect();
        let mut list = SensorList { number: lists.0, step, sensors, sources: Vec::new() };
        let (mut on_gpu, mut words) = (Vec::new(), Vec::new());
        for (source, (swarm, state)) in (0..).zip(watched) {
            let (layers, has_moved) = (state.compiled.effect.layers.0, swarm.taken.is_some());
            list.sources.push(state.event_source(swarm.item.entity, step));
            match &state.particles {
                Particles::Gpu(gpu) => on_gpu.push((
                    &**gpu,
                    SenseParams::listing(layers, room, stride as u32, source, has_moved),
                )),
                Particles::Cpu(cpu) => {
                    words.extend(cpu.watch(&scene, layers, stride, source, has_moved))
                }
            }
        }
        let journal = self.lanes[0].journal;
        let send = |read: ReadRequest| {
            read.send(journal, move |world, bytes| {
                let Some(bytes) = bytes else {
                    return;
                };
                let (count, records) = bytes.first().map_or((0, &[][..]), |bytes| (bytemuck::pod_read_unaligned::<u32>(&bytes[..4]), &bytes[4..]));
                let all = count as usize + words.len() / stride;
                if all > room as usize {
                    return warn_once!("{all} particles are in sensors that have room to report {room}; raise it with `ParticleSensor::with_events_for`");
                }
                words.extend(bytemuck::pod_collect_to_vec::<_, u32>(&records[..4 * stride * count as usize]));
                list.deliver(world, words.chunks_exact(stride));
            });
        };
        watch_on_gpu(&on_gpu, &scene, send).unwrap_or_else(|error| journal.report(error));
    }
}
