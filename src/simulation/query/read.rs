//! Asks for each swarm's results, and writes them into its components when they arrive.

use bevy::{ecs::query::QueryData, prelude::*};

use super::{
    snapshot::{ParticleSnapshot, ReadOctree, ReadParticles, Snapshot, SnapshotOrigin},
    stats::{StatsRequest, write_stats},
};
use crate::{
    gpu::{error::ComputeError, journal::Journal},
    octree::{nodes::NodeBuffers, snapshot::OctreeSnapshot},
    readback::request::ReadRequest,
    simulation::{
        backend::{gpu::GpuParticles, particles::Particles},
        emit::instances::EmitterInstances,
        fault::{SwarmError, fault},
        swarm::{
            readback_state::{ReadKind, ReadbackState},
            spawn_queue::SpawnQueue,
            state::{CurrentState, SwarmState},
            stats::SwarmStats,
            status::SwarmStatus,
            time::SwarmTime,
        },
    },
};

/// Past this many reads of one kind in flight, frames go unread until the GPU catches up.
fn most_in_flight(kind: ReadKind) -> u32 {
    match kind {
        ReadKind::Stats | ReadKind::LiveInstances => 16,
        ReadKind::Particles | ReadKind::Octree => 4,
    }
}

/// Starts the reads of one swarm in one frame.
struct SwarmReader<'a> {
    journal: &'a Journal,
    entity: Entity,
    time: &'a SwarmTime,
    version: u64,
    generation: u64,
    particles: &'a Particles,
    reads: &'a mut ReadbackState,
}

impl SwarmReader<'_> {
    /// Whether the particles have changed since the last read of this kind, and there is room for another.
    fn is_due(&mut self, kind: ReadKind, read: &ReadRequest) -> bool {
        let stream = self.reads.stream(kind);
        if stream.asked == Some(self.version) || stream.in_flight >= most_in_flight(kind) {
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
        let Self { entity, generation, .. } = *self;
        read.send(self.journal, move |world, bytes| {
            if let Ok(mut swarm) = world.get_entity_mut(entity)
                && let Some(state) = CurrentState::of(&mut swarm, generation)
            {
                state.reads.stream(kind).in_flight -= 1;
                if let Some(bytes) = bytes {
                    write(&mut swarm, bytes);
                }
            }
        });
    }

    fn start_snapshot<S: Snapshot>(&mut self, kind: ReadKind, read: ReadRequest) {
        let origin = SnapshotOrigin::new(self.time.steps, self.generation, self.particles);
        self.start(kind, read, move |swarm, bytes| match swarm.get_mut::<S>() {
            Some(mut snapshot) => snapshot.refill(origin, bytes),
            None => {
                let mut snapshot = S::empty();
                snapshot.refill(origin, bytes);
                swarm.insert(snapshot);
            }
        });
    }

    /// `refused` is the particles of bursts that never reached a step.
    fn stats(&mut self, refused: u64) -> Result<(), ComputeError> {
        let read = self.particles.read_stats()?;
        if self.is_due(ReadKind::Stats, &read) {
            let request = StatsRequest {
                frame: self.journal.stamp().frame,
                generation: self.generation,
                version: self.version,
                requested: self.particles.requested(),
                time: self.time.seconds,
                known: SwarmStats {
                    step: self.time.steps,
                    capacity: self.particles.layout().capacity,
                    dropped: refused,
                    memory: self.particles.memory(),
                    ..default()
                },
            };
            self.start(ReadKind::Stats, read, move |swarm, bytes| {
                write_stats(swarm, request, bytes)
            });
        }
        Ok(())
    }

    /// Finds out which emitters still have particles, if anything waits for that.
    fn live_instances(&mut self, instances: &mut EmitterInstances) -> Result<(), ComputeError> {
        if !std::mem::take(&mut instances.wants_live_check) {
            return Ok(());
        }
        let read = self.particles.read_live_instances(instances.len())?;
        if self.is_due(ReadKind::LiveInstances, &read) {
            self.particles.gpu().map_or(Ok(()), GpuParticles::mark_live_instances)?;
            let Self { version, generation, .. } = *self;
            self.start(ReadKind::LiveInstances, read, move |swarm, bytes| {
                if let Some(state) = CurrentState::of(swarm, generation) {
                    state.instances.note_live(version, &bytemuck::pod_collect_to_vec(bytes[0]));
                }
            });
        }
        Ok(())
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

pub(super) fn request_results(
    mut commands: Commands,
    journal: Res<Journal>,
    mut swarms: Query<ReadSwarm>,
) {
    // When the staging ring is full, the swarms that have waited longest go first.
    let mut swarms: Vec<_> = swarms.iter_mut().collect();
    swarms.sort_by_key(|swarm| {
        std::cmp::Reverse(swarm.current.0.as_ref().map(|state| state.reads.longest_wait()))
    });
    for ReadSwarmItem { entity, current, status, time, queue, wants_particles, wants_octree } in
        swarms
    {
        let Some(SwarmState { particles, instances, reads, version, generation, .. }) =
            &mut current.into_inner().0
        else {
            continue;
        };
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
            version: *version,
            generation: *generation,
            particles,
            reads,
        };
        reader
            .stats(queue.refused)
            .and_then(|()| reader.live_instances(instances))
            .unwrap_or_else(|error| journal.report(error));
        // A snapshot waits for the points that were sent before it.
        if *status != SwarmStatus::Running || !queue.points.is_empty() {
            continue;
        }
        if let Some(request) = wants_particles {
            conclude::<ReadParticles>(&mut commands, entity, request.once, reader.particles());
        }
        match wants_octree {
            Some(request) => {
                let started = reader.octree(request.max_nodes);
                conclude::<ReadOctree>(&mut commands, entity, request.once, started);
            }
            None => reader.reads.tree_top = None,
        }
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
