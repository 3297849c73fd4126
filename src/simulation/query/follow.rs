//! Entities that go where one particle goes.

use bevy::{math::DVec3, platform::collections::HashMap, prelude::*};

use crate::{
    gpu::{error::ComputeError, journal::Journal, layout::decode_into, record::Record},
    octree::query::per_frame::InFlight,
    simulation::{
        data::{
            id::{self, ParticleId, RowList},
            particle_data::ParticleData,
        },
        swarm::{
            state::{CurrentState, SwarmState},
            time::SwarmTime,
        },
        time::{clock::SimulationClock, origin::Origin},
    },
};

/// Keeps this entity's translation on one particle, as for a light or a sound.
///
/// The position is a frame or two old, and is carried forward by the velocity. When the particle has
/// died, this component is removed and [`ParticleLost`] is triggered. The entity also gets the particle's [`ParticleData`], and
/// keeps the last that it had.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn light_up(born: On<ParticleBorn>, mut commands: Commands) {
///     commands.spawn((PointLight::default(), FollowParticle::new(born.particle).despawn_when_lost(), Transform::from_translation(born.position)));
/// }
/// ```
#[derive(Component, Clone, Debug, Reflect)]
#[reflect(Component)]
#[require(Transform)]
#[type_path = "bevy_motes::simulation::hearing::follow"]
pub struct FollowParticle {
    particle: ParticleId,
    despawns: bool,
    /// The particle's position and velocity when it was last read, and the swarm's time then.
    seen: Option<Sighting>,
    /// The origin that the position is relative to.
    #[reflect(ignore)]
    origin: DVec3,
}

impl FollowParticle {
    /// Ids come from events, answers and snapshots.
    pub const fn new(particle: ParticleId) -> Self {
        Self { particle, despawns: false, seen: None, origin: DVec3::ZERO }
    }

    /// Despawns the entity after its [`ParticleLost`].
    #[must_use]
    pub const fn despawn_when_lost(mut self) -> Self {
        self.despawns = true;
        self
    }

    /// The particle that it follows.
    pub fn particle(&self) -> ParticleId {
        self.particle
    }
}

/// Triggered on an entity with [`FollowParticle`] once its particle is gone.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ParticleLost {
    /// The follower.
    pub entity: Entity,
    /// What it followed.
    pub particle: ParticleId,
}

/// A particle's position and velocity, and the swarm's time then. Stored scenes hold it as a tuple.
type Sighting = (Vec3, Vec3, f64);

/// Passes on where a particle was, or that it is gone, unless the entity follows another by now.
fn update_follower(
    world: &mut World,
    entity: Entity,
    particle: ParticleId,
    seen: Option<(Sighting, ParticleData)>,
    origin: Origin,
) {
    let Some(mut follower) =
        world.get_mut::<FollowParticle>(entity).filter(|follower| follower.particle == particle)
    else {
        return;
    };
    follower.seen = seen.as_ref().map(|(sighting, _)| *sighting);
    follower.origin = origin.total();
    let despawns = follower.despawns;
    if let Some((_, data)) = seen {
        match world.get_mut::<ParticleData>(entity) {
            Some(mut known) => _ = known.set_if_neq(data),
            None => _ = world.entity_mut(entity).insert(data),
        }
    } else {
        world.entity_mut(entity).remove::<FollowParticle>();
        world.trigger(ParticleLost { entity, particle });
        world.flush();
        if despawns {
            _ = world.try_despawn(entity);
        }
    }
}

/// An entity, and the particle that it follows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Follower {
    particle: ParticleId,
    entity: Entity,
}

/// Reads the particles that some followers of one swarm follow. `time` is the swarm's.
fn locate(
    journal: &Journal,
    state: &SwarmState,
    (time, origin): (f64, Origin),
    mut followers: Vec<Follower>,
    in_flight: &InFlight,
) -> Result<(), ComputeError> {
    followers.sort();
    let same = |one: &Follower, other: &Follower| one.particle == other.particle;
    let serials: Vec<_> =
        followers.chunk_by(same).map(|group| group[0].particle.serial()).collect();
    let legend = state.legend();
    let list = RowList::of_sightings(serials.into_iter(), legend.attributes.channels);
    let stride = list.stride as usize;
    let guard = in_flight.begin_batch();
    state.particles.locate(journal, list, move |world, bytes| {
        drop(guard);
        let mut words = Vec::<u32>::new();
        bytes.inspect(|bytes| decode_into(bytes[0], &mut words));
        for (group, row) in followers.chunk_by(same).zip(words.chunks(stride)) {
            let (found, attributes) = row.split_at(id::Sighting::WORDS);
            let found: &id::Sighting = &bytemuck::cast_slice(found)[0];
            let seen = (found.is_found != 0).then(|| {
                (
                    (found.position, found.velocity, time),
                    legend.data(found.instance, found.tag, attributes),
                )
            });
            group.iter().for_each(|&Follower { particle, entity }| {
                update_follower(world, entity, particle, seen.clone(), origin)
            });
        }
    })
}

pub(super) fn ask_for_particles(
    mut commands: Commands,
    (journal, origin): (Res<Journal>, Res<Origin>),
    mut in_flight: Local<HashMap<u64, InFlight>>,
    followers: Query<(Entity, &FollowParticle)>,
    swarms: Query<(&CurrentState, &SwarmTime)>,
) {
    let mut by_generation = HashMap::<_, Vec<_>>::new();
    followers.iter().for_each(|(entity, follower)| {
        by_generation
            .entry(follower.particle.generation())
            .or_default()
            .push(Follower { particle: follower.particle, entity })
    });
    in_flight.retain(|generation, _| by_generation.contains_key(generation));
    for (state, time) in
        swarms.iter().filter_map(|(current, time)| Some((current.as_ref()?, time.seconds)))
    {
        if let Some((followers, in_flight)) = by_generation
            .remove(&state.generation)
            .map(|followers| (followers, in_flight.entry(state.generation).or_default()))
            && in_flight.has_room()
        {
            locate(&journal, state, (time, *origin), followers, in_flight)
                .unwrap_or_else(|error| journal.report(error));
        }
    }
    // These follow particles of a generation that no swarm has any more.
    for Follower { particle, entity } in by_generation.into_values().flatten() {
        commands.queue(move |world: &mut World| {
            update_follower(world, entity, particle, None, default())
        });
    }
}

/// Extrapolates each follower to the frame's time. It runs before transforms are propagated, and so before this
/// frame's steps.
pub(super) fn move_followers(
    (clock, origin): (Res<SimulationClock>, Res<Origin>),
    frame_time: Res<Time<Virtual>>,
    mut followers: Query<(&FollowParticle, &mut Transform, Option<&ChildOf>)>,
    parents: Query<&GlobalTransform>,
    swarms: Query<(&CurrentState, &SwarmTime)>,
) {
    if followers.is_empty() {
        return;
    }
    let ahead = if clock.is_paused() { 0.0 } else { frame_time.delta_secs() };
    let now = |(current, time): (&CurrentState, &SwarmTime)| {
        let since_step = time.overstep + ahead * time.scale;
        Some((current.as_ref()?.generation, time.seconds + f64::from(since_step)))
    };
    let times: HashMap<_, _> = swarms.iter().filter_map(now).collect();
    for (follower, mut transform, parent) in &mut followers {
        if let Some(((position, velocity, then), now)) =
            follower.seen.zip(times.get(&follower.particle.generation()))
        {
            let position = position
                + (origin.total() - follower.origin).as_vec3()
                + velocity * (now - then) as f32;
            let parent = parent.and_then(|parent| parents.get(parent.parent()).ok());
            transform.translation = parent
                .map_or(position, |parent| parent.affine().inverse().transform_point3(position));
        }
    }
}
