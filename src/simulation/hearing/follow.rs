//! Entities that go where one particle goes.

use bevy::{platform::collections::HashMap, prelude::*};

use crate::{
    gpu::{error::ComputeError, journal::Journal, layout::decode_into},
    octree::query::per_frame::InFlight,
    simulation::{
        clock::SimulationClock,
        pool::named::Named,
        runtime::{Live, Runtime},
        snapshot::ParticleId,
    },
};

/// Keeps this entity's translation on one particle, as for a light or a sound.
///
/// The position is a frame or two old, and is carried forward by the velocity. When the particle has
/// died, this component is removed and [`ParticleLost`] is triggered.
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
pub struct FollowParticle {
    particle: ParticleId,
    despawns: bool,
    /// Its position and velocity, and the swarm's time then.
    seen: Option<(Vec3, Vec3, f64)>,
}

impl FollowParticle {
    /// Ids come from events, answers and snapshots.
    pub const fn new(particle: ParticleId) -> Self {
        Self { particle, despawns: false, seen: None }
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

/// Passes on where a particle was, or that it is gone, unless the entity follows another by now.
fn tell(world: &mut World, entity: Entity, particle: ParticleId, seen: Option<(Vec3, Vec3, f64)>) {
    let Some(mut follower) =
        world.get_mut::<FollowParticle>(entity).filter(|follower| follower.particle == particle)
    else {
        return;
    };
    follower.seen = seen;
    if seen.is_none() {
        let despawns = follower.despawns;
        world.entity_mut(entity).remove::<FollowParticle>();
        world.trigger(ParticleLost { entity, particle });
        world.flush();
        if despawns {
            _ = world.try_despawn(entity);
        }
    }
}

fn locate(
    journal: &Journal,
    live: &Live,
    time: f64,
    mut followers: Vec<(ParticleId, Entity)>,
    in_flight: &InFlight,
) -> Result<(), ComputeError> {
    followers.sort();
    let same = |one: &(ParticleId, Entity), other: &(ParticleId, Entity)| one.0 == other.0;
    let named: Vec<_> = followers
        .chunk_by(same)
        .map(|group| Named::new(group[0].0.serial(), false, Vec3::ZERO))
        .collect();
    let ticket = in_flight.begin_batch();
    live.pool.locate(journal, named, move |world, bytes| {
        drop(ticket);
        let mut found = Vec::<Named>::new();
        bytes.inspect(|bytes| decode_into(bytes[0], &mut found));
        for (group, found) in followers.chunk_by(same).zip(found) {
            let seen = (found.flag != 0).then_some((found.position, found.velocity, time));
            group.iter().for_each(|&(particle, entity)| tell(world, entity, particle, seen));
        }
    })
}

pub(in crate::simulation) fn ask_for_particles(
    mut commands: Commands,
    journal: Res<Journal>,
    mut in_flight: Local<HashMap<u64, InFlight>>,
    followers: Query<(Entity, &FollowParticle)>,
    swarms: Query<&Runtime>,
) {
    let mut by_pool = HashMap::<_, Vec<_>>::new();
    followers.iter().for_each(|(entity, follower)| {
        by_pool.entry(follower.particle.generation()).or_default().push((follower.particle, entity))
    });
    in_flight.retain(|generation, _| by_pool.contains_key(generation));
    for (live, time) in
        swarms.iter().filter_map(|runtime| Some((runtime.live.as_ref()?, runtime.time)))
    {
        if let Some((followers, in_flight)) = by_pool
            .remove(&live.generation)
            .map(|followers| (followers, in_flight.entry(live.generation).or_default()))
            && in_flight.has_room()
        {
            locate(&journal, live, time, followers, in_flight)
                .unwrap_or_else(|error| journal.report(error));
        }
    }
    for (particle, entity) in by_pool.into_values().flatten() {
        commands.queue(move |world: &mut World| tell(world, entity, particle, None));
    }
}

/// It runs before transforms are propagated, and so before this frame's steps.
pub(in crate::simulation) fn move_followers(
    (clock, time): (Res<SimulationClock>, Res<Time<Virtual>>),
    mut followers: Query<(&FollowParticle, &mut Transform, Option<&ChildOf>)>,
    parents: Query<&GlobalTransform>,
    swarms: Query<&Runtime>,
) {
    if followers.is_empty() {
        return;
    }
    let ahead = if clock.is_paused() { 0.0 } else { time.delta_secs() };
    let now = |runtime: &Runtime| {
        Some((
            runtime.live.as_ref()?.generation,
            runtime.time + f64::from(runtime.overstep(&clock) + ahead * runtime.time_scale),
        ))
    };
    let times: HashMap<_, _> = swarms.iter().filter_map(now).collect();
    for (follower, mut transform, parent) in &mut followers {
        if let Some(((position, velocity, then), now)) =
            follower.seen.zip(times.get(&follower.particle.generation()))
        {
            let position = position + velocity * (now - then) as f32;
            let parent = parent.and_then(|parent| parents.get(parent.parent()).ok());
            transform.translation = parent
                .map_or(position, |parent| parent.affine().inverse().transform_point3(position));
        }
    }
}
