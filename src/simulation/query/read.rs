//! Asks for the snapshots of swarms, and writes them into its components when they arrive.

use bevy::{ecs::query::QueryData, prelude::*};

use super::snapshot::{ParticleSnapshot, ReadOctree, ReadParticles, Snapshot, SnapshotOrigin};
use crate::{
    gpu::journal::Journal,
    octree::{nodes::NodeBuffers, snapshot::OctreeSnapshot},
    readback::request::ReadRequest,
    simulation::{
        backend::{gpu::GpuParticles, particles::Particles},
        data::particle_data::Legend,
        fault::{SwarmError, fault},
        swarm::{
            readback_state::{ReadKind, ReadbackState},
            spawn_queue::SpawnQueue,
            state::{CurrentState, SwarmState},
            status::SwarmStatus,
            time::SwarmTime,
        },
    },
};

/// Past this many snapshots of one kind in flight, frames go unread until the GPU catches up.
const MOST_IN_FLIGHT: u32 = 4;

/// Starts the reads of one swarm in one frame.
struct SwarmReader<'a> {
    journal: &'a Journal,
    entity: Entity,
    time: &'a SwarmTime,
    version: u64,
    legend: Legend,
    particles: &'a Particles,
    reads: &'a mut ReadbackState,
}

impl SwarmReader<'_> {
    /// Whether the particles have changed since the last read of this kind, and there is room for another.
    fn is_due(&mut self, kind: ReadKind, read: &ReadRequest) -> bool {
        let stream = self.reads.stream(kind);
        if stream.asked == Some(self.version) || stream.in_flight >= MOST_IN_FLIGHT {
            return false;
        }
        stream.passed_over = if read.has_room() { 0 } else { stream.passed_over + 1 };
        stream.passed_over == 0
    }

    /// `write` is called if the bytes arrive and the swarm still has the same particles.
    fn start(
        &mut self,
        kind: ReadKind,
        read: ReadRequest,
        write: impl FnOnce(&mut EntityWorldMut, &[&[u8]]) + Send + 'static,
    ) {
        let stream = self.reads.stream(kind);
        stream.asked = Some(self.version);
        stream.in_flight += 1;
        let (entity, generation) = (self.entity, self.legend.generation);
        read.send(self.journal, move |world, bytes| {
            if let Ok(mut swarm) = world.get_entity_mut(entity)
                && let Some(state) = CurrentState::of(&mut swarm, generation)
            {
                let stream = state.reads.stream(kind);
                stream.in_flight = stream.in_flight.saturating_sub(1);
                if let Some(bytes) = bytes {
                    write(&mut swarm, bytes);
                }
            }
        });
    }

    fn start_snapshot<S: Snapshot>(&mut self, kind: ReadKind, read: ReadRequest) {
        let origin = SnapshotOrigin::new(self.time.steps, self.legend.clone(), self.particles);
        self.start(kind, read, move |swarm, bytes| match swarm.get_mut::<S>() {
            Some(mut snapshot) => snapshot.refill(origin, bytes),
            None => {
                let mut snapshot = S::empty();
                snapshot.refill(origin, bytes);
                swarm.insert(snapshot);
            }
        });
    }

    /// Returns whether a read was started.
    fn particles(&mut self) -> Result<bool, SwarmError> {
        let read = self.particles.read_particles()?;
        let is_due = self.is_due(ReadKind::Particles, &read);
        if is_due {
            self.start_snapshot::<ParticleSnapshot>(ReadKind::Particles, read);
        }
        Ok(is_due)
    }

    /// Returns whether a read was started.
    fn octree(&mut self, max_nodes: u32) -> Result<bool, SwarmError> {
        let read = match self.particles {
            Particles::Cpu(cpu) => {
                let tree = cpu.tree().ok_or(SwarmError::NoOctree)?;
                ReadRequest::from_cpu(move || tree.snapshot(max_nodes))
            }
            Particles::Gpu(gpu) => {
                let tree = gpu.tree().ok_or(SwarmError::NoOctree)?;
                self.reads.tree_top = match self.reads.tree_top.take() {
                    _ if max_nodes >= tree.nodes.capacity() => None,
                    Some(top) if top.capacity() == max_nodes.max(1) => Some(top),
                    _ => Some(NodeBuffers::new(&gpu.compute, max_nodes)?),
                };
                let sources = GpuParticles::tree_sources(tree, self.reads.tree_top.as_ref())?;
                ReadRequest::Gpu(&gpu.compute, sources)
            }
        };
        let is_due = self.is_due(ReadKind::Octree, &read);
        if is_due {
            if let Some((gpu, top)) = self.particles.gpu().zip(self.reads.tree_top.as_ref()) {
                gpu.tree().inspect(|tree| tree.link(&gpu.compute, top));
            }
            self.start_snapshot::<OctreeSnapshot>(ReadKind::Octree, read);
        }
        Ok(is_due)
    }
}

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct ReadSwarm {
    entity: Entity,
    current: &'static mut CurrentState,
    status: &'static SwarmStatus,
    time: &'static SwarmTime,
    queue: &'static SpawnQueue,
    wants_particles: Option<Ref<'static, ReadParticles>>,
    wants_octree: Option<Ref<'static, ReadOctree>>,
}

pub(super) fn request_snapshots(
    mut commands: Commands,
    journal: Res<Journal>,
    mut swarms: Query<ReadSwarm, Or<(With<ReadParticles>, With<ReadOctree>)>>,
) {
    // When the staging ring is full, the swarms that have waited longest go first.
    let mut swarms: Vec<_> = swarms.iter_mut().collect();
    swarms.sort_by_key(|swarm| {
        std::cmp::Reverse(swarm.current.0.as_ref().map(|state| state.reads.longest_wait()))
    });
    for ReadSwarmItem { entity, current, status, time, queue, wants_particles, wants_octree } in
        swarms
    {
        let Some(state) = &mut current.into_inner().0 else {
            continue;
        };
        let legend = state.legend();
        let SwarmState { particles, reads, version, .. } = state;
        // A new request is answered whether or not the particles have changed.
        if wants_particles.as_ref().is_some_and(Ref::is_changed) {
            reads.stream(ReadKind::Particles).asked = None;
        }
        if wants_octree.as_ref().is_some_and(Ref::is_changed) {
            reads.stream(ReadKind::Octree).asked = None;
        }
        let mut reader = SwarmReader {
            journal: &journal,
            entity,
            time,
            // A dormant swarm counts only its steps.
            version: *version + time.steps,
            legend,
            particles,
            reads,
        };

        // A snapshot waits for the points that were sent before it.
        if *status != SwarmStatus::Running || !queue.points.is_empty() {
            continue;
        }
        if let Some(request) = wants_particles {
            conclude::<ReadParticles>(&mut commands, entity, request.once, reader.particles());
        }
        if let Some(request) = wants_octree {
            let started = reader.octree(request.max_nodes);
            conclude::<ReadOctree>(&mut commands, entity, request.once, started);
        }
    }
}

/// Frees what only the reads of a swarm's octree need.
pub(super) fn forget_tree_top(
    removed: On<Remove, ReadOctree>,
    mut swarms: Query<&mut CurrentState>,
) {
    if let Ok(CurrentState(Some(state))) = swarms.get_mut(removed.entity).map(Mut::into_inner) {
        state.reads.tree_top = None;
    }
}

/// Removes a request that is fulfilled or never will be.
fn conclude<R: Component>(
    commands: &mut Commands,
    entity: Entity,
    once: bool,
    started: Result<bool, SwarmError>,
) {
    if started.as_ref().map_or(true, |started| once && *started) {
        commands.entity(entity).try_remove::<R>();
    }
    if let Err(error) = started {
        commands.queue(fault(entity, error));
    }
}
