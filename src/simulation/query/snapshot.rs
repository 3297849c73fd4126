//! Copies of a swarm's particles and octree, and the components that ask for them.

use std::fmt;

use bevy::prelude::*;
use smallvec::SmallVec;

use crate::{
    gpu::{journal::Journal, layout::decode_into},
    octree::snapshot::OctreeSnapshot,
    readback::request::ReadRequest,
    simulation::{
        backend::particles::Particles,
        data::{
            attribute_fields::{AttributeFields, AttributeStruct, struct_from_words},
            counters::Counters,
            id::ParticleId,
            packing::join_u64,
            particle::{Particle, decode_particles, particle_words},
            particle_data::{Legend, ParticleData},
        },
        fault::AttributeError,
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
    /// Who made it. See [`ParticleData`].
    #[reflect(default)]
    pub emitter: Option<Entity>,
    /// The tag of its emitter or burst.
    #[reflect(default)]
    pub tag: u32,
}

/// The living particles of a swarm at the end of one step. [`ReadParticles`] asks for it.
///
/// They are in the octree's order if the swarm has one, and oldest first if not.
#[derive(Component, Clone)]
pub struct ParticleSnapshot {
    step: u64,
    legend: Legend,
    particles: Vec<Particle>,
    /// The words of each of the [channels of a snapshot](crate::simulation::data::attributes::Channels::of_snapshot). One that
    /// the swarm lacks has none.
    channels: Vec<Vec<u32>>,
}

// The indices of a snapshot's channels.
const MASS: usize = 0;
const HIGH_SERIAL: usize = 1;
const INSTANCE: usize = 2;
const TAG: usize = 3;
const FIRST_CUSTOM: usize = 4;

impl fmt::Debug for ParticleSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ParticleSnapshot")
            .field("step", &self.step)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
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

    /// Who made one particle, and its attributes.
    pub fn data(&self, index: usize) -> Option<ParticleData> {
        let [instance, tag] = [INSTANCE, TAG].map(|channel| self.word(channel, index).unwrap_or(0));
        (index < self.len()).then(|| self.legend.data(instance, tag, &self.custom(index)))
    }

    /// The attributes of all particles, in the order of [`iter`](Self::iter).
    ///
    /// # Errors
    /// If the struct does not have the fields of the behaviour's `Attributes`.
    pub fn attributes<T: AttributeStruct>(
        &self,
    ) -> Result<impl ExactSizeIterator<Item = T>, AttributeError> {
        let stored = &self.legend.attributes;
        stored.fields.check(&AttributeFields::of::<T>())?;
        Ok((0..self.len()).map(|index| {
            let channels = self.custom(index);
            struct_from_words(stored.addresses.iter().map(|address| address.load(&channels)))
        }))
    }

    fn word(&self, channel: usize, index: usize) -> Option<u32> {
        self.channels[channel].get(index).copied()
    }

    fn custom(&self, index: usize) -> SmallVec<[u32; 16]> {
        self.channels[FIRST_CUSTOM..].iter().map(|words| words[index]).collect()
    }

    fn state(&self, index: usize) -> ParticleState {
        let particle = &self.particles[index];
        let [high, instance, tag] =
            [HIGH_SERIAL, INSTANCE, TAG].map(|channel| self.word(channel, index).unwrap_or(0));
        ParticleState {
            id: self.legend.id(join_u64(UVec2::new(particle.velocity_serial.w, high))),
            position: particle.position_age.truncate(),
            velocity: particle.velocity(),
            age: particle.position_age.w,
            mass: self.word(MASS, index).map(f32::from_bits),
            emitter: self.legend.emitter(instance),
            tag,
        }
    }
}

/// When, and of which set of particles, a snapshot was taken.
#[derive(Clone)]
pub(super) struct SnapshotOrigin {
    pub step: u64,
    pub legend: Legend,
    pub is_half_precision: bool,
}

impl SnapshotOrigin {
    pub fn new(step: u64, legend: Legend, particles: &Particles) -> Self {
        Self { step, legend, is_half_precision: particles.layout().is_half_precision }
    }
}

/// A result that is filled from bytes, reusing the memory of the one before.
pub(super) trait Snapshot: Component<Mutability = bevy::ecs::component::Mutable> {
    fn empty() -> Self;
    fn refill(&mut self, origin: SnapshotOrigin, bytes: &[&[u8]]);
}

impl Snapshot for ParticleSnapshot {
    fn empty() -> Self {
        Self { step: 0, legend: default(), particles: Vec::new(), channels: Vec::new() }
    }

    fn refill(
        &mut self,
        SnapshotOrigin { step, legend, is_half_precision }: SnapshotOrigin,
        bytes: &[&[u8]],
    ) {
        (self.step, self.legend) = (step, legend);
        let counters: Counters = bytemuck::pod_read_unaligned(bytes[0]);
        let used = |part: usize, stride: usize| {
            &bytes[part][..bytes[part].len().min(counters.len as usize * stride)]
        };
        decode_particles(
            used(1, 4 * particle_words(is_half_precision)),
            is_half_precision,
            &mut self.particles,
        );
        self.channels.resize(bytes.len() - 2, Vec::new());
        (2..).zip(&mut self.channels).for_each(|(part, words)| decode_into(used(part, 4), words));
        if !self.particles.iter().all(Particle::is_alive) {
            for words in &mut self.channels {
                let mut particles = self.particles.iter();
                words.retain(|_| particles.next().is_some_and(Particle::is_alive));
            }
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
    let origin = SnapshotOrigin::new(swarm.steps(), state.legend(), &state.particles);
    read.send(journal, move |world, bytes| {
        let mut snapshot = ParticleSnapshot::empty();
        bytes.inspect(|bytes| snapshot.refill(origin, bytes));
        receive(world, snapshot);
    });
    true
}
