//! Copies of a swarm's particles and octree, and the components that ask for them.

use bevy::prelude::*;

use crate::{
    gpu::{journal::Journal, layout::decode_into},
    octree::snapshot::OctreeSnapshot,
    readback::request::ReadRequest,
    simulation::{
        backend::particles::Particles,
        data::{
            counters::Counters,
            id::ParticleId,
            packing::join_u64,
            particle::{Particle, decode_particles, particle_words},
        },
        swarm::{component::Swarm, view::SwarmViewItem},
    },
};

/// Put it on a [`Swarm`] to get a [`ParticleSnapshot`] there.
///
/// A snapshot moves 32 bytes or more for each particle, so ask only when you need one.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn ask(mut commands: Commands, swarm: Single<Entity, With<Swarm>>) {
///     commands.entity(*swarm).insert(ReadParticles::once());
/// }
///
/// fn look(snapshot: Single<&ParticleSnapshot, Changed<ParticleSnapshot>>) {
///     let highest = snapshot.iter().map(|particle| particle.position.y).reduce(f32::max);
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[reflect(Component)]
#[type_path = "bevy_motes::simulation::snapshot"]
pub struct ReadParticles {
    pub(super) once: bool,
}

impl ReadParticles {
    /// One snapshot, of the end of this frame if the swarm is running. The request removes itself.
    pub const fn once() -> Self {
        Self { once: true }
    }

    /// A snapshot of every frame that changes the swarm, as far as the GPU keeps up.
    pub const fn continuously() -> Self {
        Self { once: false }
    }
}

/// Put it on a [`Swarm`] that builds an octree to get an [`OctreeSnapshot`] there.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[reflect(Component)]
#[type_path = "bevy_motes::simulation::snapshot"]
pub struct ReadOctree {
    pub(super) once: bool,
    pub(super) max_nodes: u32,
}

impl ReadOctree {
    /// One snapshot, of the end of this frame if the swarm is running. The request removes itself.
    pub const fn once() -> Self {
        Self { once: true, max_nodes: u32::MAX }
    }

    /// A snapshot of every frame that changes the swarm, as far as the GPU keeps up.
    pub const fn continuously() -> Self {
        Self { once: false, max_nodes: u32::MAX }
    }

    /// Reads only as many whole levels, from the root down, as have at most `nodes` nodes.
    #[must_use]
    pub const fn at_most(mut self, nodes: u32) -> Self {
        self.max_nodes = nodes;
        self
    }
}

/// One particle of a [`ParticleSnapshot`].
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::snapshot"]
pub struct ParticleState {
    /// Which particle it is.
    pub id: ParticleId,
    /// In world space.
    pub position: Vec3,
    /// At the same instant as the position.
    pub velocity: Vec3,
    /// In seconds.
    pub age: f32,
    /// Only swarms with an octree or [`MutualCollision`](crate::MutualCollision) keep masses.
    pub mass: Option<f32>,
}

/// The living particles of a swarm at the end of one step. [`ReadParticles`] asks for it.
///
/// They are in the octree's order if the swarm has one, and oldest first if not.
#[derive(Component, Clone, Debug)]
pub struct ParticleSnapshot {
    step: u64,
    generation: u64,
    particles: Vec<Particle>,
    masses: Vec<f32>,
    high_serials: Vec<u32>,
}

impl ParticleSnapshot {
    /// How many steps the swarm had taken.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// The number of particles.
    pub fn len(&self) -> usize {
        self.particles.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.particles.is_empty()
    }

    /// One particle.
    pub fn get(&self, index: usize) -> Option<ParticleState> {
        (index < self.len()).then(|| self.state(index))
    }

    /// All particles.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = ParticleState> + DoubleEndedIterator {
        (0..self.len()).map(|index| self.state(index))
    }

    fn state(&self, index: usize) -> ParticleState {
        let particle = &self.particles[index];
        let high = self.high_serials.get(index).copied().unwrap_or(0);
        ParticleState {
            id: ParticleId::new(
                self.generation,
                join_u64(UVec2::new(particle.velocity_serial.w, high)),
            ),
            position: particle.position_age.truncate(),
            velocity: particle.velocity(),
            age: particle.position_age.w,
            mass: self.masses.get(index).copied(),
        }
    }
}

/// When, and of which set of particles, a snapshot was taken.
#[derive(Clone, Copy)]
pub(super) struct SnapshotOrigin {
    pub step: u64,
    pub generation: u64,
    pub is_half_precision: bool,
}

impl SnapshotOrigin {
    pub fn new(step: u64, generation: u64, particles: &Particles) -> Self {
        Self { step, generation, is_half_precision: particles.layout().is_half_precision }
    }
}

/// A result that is filled from bytes, reusing the memory of the one before.
pub(super) trait Snapshot: Component<Mutability = bevy::ecs::component::Mutable> {
    fn empty() -> Self;
    fn refill(&mut self, origin: SnapshotOrigin, bytes: &[&[u8]]);
}

impl Snapshot for ParticleSnapshot {
    fn empty() -> Self {
        Self {
            step: 0,
            generation: 0,
            particles: Vec::new(),
            masses: Vec::new(),
            high_serials: Vec::new(),
        }
    }

    fn refill(
        &mut self,
        SnapshotOrigin { step, generation, is_half_precision }: SnapshotOrigin,
        bytes: &[&[u8]],
    ) {
        (self.step, self.generation) = (step, generation);
        let counters: Counters = bytemuck::pod_read_unaligned(bytes[0]);
        let used = |part: usize, stride: usize| {
            &bytes[part][..bytes[part].len().min(counters.len as usize * stride)]
        };
        decode_particles(
            used(1, 4 * particle_words(is_half_precision)),
            is_half_precision,
            &mut self.particles,
        );
        decode_into(used(2, 4), &mut self.masses);
        decode_into(used(3, 4), &mut self.high_serials);
        if counters.alive < counters.len {
            fn keep_living<T>(values: &mut Vec<T>, particles: &[Particle]) {
                let mut particles = particles.iter();
                values.retain(|_| particles.next().is_some_and(Particle::is_alive));
            }
            keep_living(&mut self.masses, &self.particles);
            keep_living(&mut self.high_serials, &self.particles);
            self.particles.retain(Particle::is_alive);
        }
    }
}

impl Snapshot for OctreeSnapshot {
    fn empty() -> Self {
        Self::empty()
    }

    fn refill(&mut self, SnapshotOrigin { step, .. }: SnapshotOrigin, bytes: &[&[u8]]) {
        self.refill(step, bytes);
    }
}

pub(super) fn remove_with_swarm(removed: On<Remove, Swarm>, mut commands: Commands) {
    commands.entity(removed.entity).try_remove::<(ParticleSnapshot, OctreeSnapshot)>();
}

/// Reads a swarm's particles for the overlay, and says whether that has started.
pub(crate) fn peek(
    swarm: &SwarmViewItem,
    journal: &Journal,
    receive: impl FnOnce(&mut World, ParticleSnapshot) + Send + 'static,
) -> bool {
    let Some(state) = swarm.state() else {
        return false;
    };
    let Some(read) = state.particles.read_particles().ok().filter(ReadRequest::has_room) else {
        return false;
    };
    let origin = SnapshotOrigin::new(swarm.steps(), state.generation, &state.particles);
    read.send(journal, move |world, bytes| {
        let mut snapshot = ParticleSnapshot::empty();
        bytes.inspect(|bytes| snapshot.refill(origin, bytes));
        receive(world, snapshot);
    });
    true
}
