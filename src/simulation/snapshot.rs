//! Copies of a swarm's particles and octree, and the components that ask for them.

use bevy::prelude::*;

use super::{
    pool::{
        stored::{decode_particles, particle_words},
        types::{Ledger, Particle},
    },
    runtime::Runtime,
};
use crate::{
    gpu::{
        journal::Journal,
        layout::{decode_into, decode_one},
    },
    octree::snapshot::OctreeSnapshot,
};

/// Put it on a [`Swarm`](crate::Swarm) to get a [`ParticleSnapshot`] there.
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

/// Put it on a [`Swarm`](crate::Swarm) that builds an octree to get an [`OctreeSnapshot`] there.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[reflect(Component)]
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

/// Names one particle for all of its life, and never another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Reflect)]
#[reflect(opaque, Clone, Debug, PartialEq, Hash)]
pub struct ParticleId {
    generation: u64,
    serial: u64,
}

impl ParticleId {
    pub(super) fn new(generation: u64, serial: u64) -> Self {
        Self { generation, serial }
    }

    pub(super) fn generation(self) -> u64 {
        self.generation
    }

    /// How many particles asked to be born in its swarm before it, dropped ones included.
    ///
    /// For the first [`SpawnPoints`](crate::SpawnPoints) of a swarm, it is the point's index.
    pub fn serial(&self) -> u64 {
        self.serial
    }
}

/// One particle of a [`ParticleSnapshot`].
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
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
            id: ParticleId {
                generation: self.generation,
                serial: u64::from(high) << 32 | u64::from(particle.motion.w),
            },
            position: particle.place.truncate(),
            velocity: particle.velocity(),
            age: particle.place.w,
            mass: self.masses.get(index).copied(),
        }
    }
}

/// When, and of which pool, a snapshot was taken.
#[derive(Clone, Copy)]
pub(super) struct Taken {
    pub step: u64,
    pub generation: u64,
    pub is_compact: bool,
}

/// A result that is filled from bytes, reusing the memory of the one before.
pub(super) trait Snapshot: Component<Mutability = bevy::ecs::component::Mutable> {
    fn empty() -> Self;
    fn refill(&mut self, taken: Taken, bytes: &[&[u8]]);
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

    fn refill(&mut self, Taken { step, generation, is_compact }: Taken, bytes: &[&[u8]]) {
        (self.step, self.generation) = (step, generation);
        let ledger: Ledger = decode_one(bytes[0]);
        let used = |part: usize, stride: usize| {
            &bytes[part][..bytes[part].len().min(ledger.len as usize * stride)]
        };
        decode_particles(used(1, 4 * particle_words(is_compact)), is_compact, &mut self.particles);
        decode_into(used(2, 4), &mut self.masses);
        decode_into(used(3, 4), &mut self.high_serials);
        if ledger.alive < ledger.len {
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

    fn refill(&mut self, Taken { step, .. }: Taken, bytes: &[&[u8]]) {
        self.refill(step, bytes);
    }
}

impl Runtime {
    /// It changes whenever its particles do.
    pub(crate) fn edition(&self) -> Option<(u64, u64)> {
        self.live.as_ref().map(|live| (live.generation, live.version))
    }

    /// Reads its particles for the crate's own use, and says whether that has started.
    pub(crate) fn peek(
        &self,
        journal: &Journal,
        receive: impl FnOnce(&mut World, ParticleSnapshot) + Send + 'static,
    ) -> bool {
        let read = self.live.as_ref().and_then(|live| Some((live, live.pool.particles().ok()?)));
        let Some((live, read)) = read.filter(|(_, read)| read.has_room()) else {
            return false;
        };
        let taken = Taken {
            step: self.steps,
            generation: live.generation,
            is_compact: live.pool.layout().is_compact,
        };
        read.send(journal, move |world, bytes| {
            let mut snapshot = ParticleSnapshot::empty();
            bytes.inspect(|bytes| snapshot.refill(taken, bytes));
            receive(world, snapshot);
        });
        true
    }
}
