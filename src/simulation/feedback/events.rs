//! Events about single particles. They arrive a frame or two late, in the order of their steps.

use bevy::prelude::*;

use crate::simulation::data::{
    attribute_fields::AttributeValues, id::ParticleId, particle_data::ParticleData,
};

/// Bounds the events of single particles, of all swarms on one backend together. Totals are never bounded.
#[derive(Resource, Clone, Debug, Reflect)]
#[reflect(Resource, Default)]
#[type_path = "bevy_motes::simulation::hearing::events"]
pub struct EventBudget {
    /// The most events of each kind in one step, so that births never crowd out hits: 4,096 by default, and 1,048,576 at
    /// most. Each takes 64 bytes of readback, and those of the largest `Attributes`.
    pub per_step: u32,
    pub(super) lost: u64,
}

impl Default for EventBudget {
    fn default() -> Self {
        Self { per_step: 4_096, lost: 0 }
    }
}

impl EventBudget {
    /// The events so far that found no room.
    pub fn lost(&self) -> u64 {
        self.lost
    }
}

/// Triggered on a collider that has [`Hits::with_events`](crate::Hits::with_events), for each hit.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands) {
///     commands
///         .spawn((ParticleCollider::from(Sphere::new(1.0)), Hits::with_events()))
///         .observe(|hit: On<ParticleHit>| info!("at {}", hit.position));
/// }
/// ```
#[derive(EntityEvent, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParticleHit {
    /// The collider.
    pub entity: Entity,
    /// The particle's swarm.
    pub swarm: Entity,
    /// The particle.
    pub particle: ParticleId,
    /// The swarm's step.
    pub step: u64,
    /// On the collider's surface.
    pub position: Vec3,
    /// Out of the collider.
    pub normal: Vec3,
    /// The speed at which the two closed along the normal.
    pub speed: f32,
    /// Who made the particle. See [`ParticleData`](crate::ParticleData).
    pub emitter: Option<Entity>,
    /// The tag of its emitter or burst.
    pub tag: u32,
    /// The particle's attributes at that moment.
    pub attributes: AttributeValues,
}

macro_rules! life_event {
    ($(#[$docs:meta])* $name:ident) => {
        $(#[$docs])*
        #[derive(EntityEvent, Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            /// The swarm.
            pub entity: Entity,
            /// The particle.
            pub particle: ParticleId,
            /// The swarm's step.
            pub step: u64,
            /// Where it was.
            pub position: Vec3,
            /// How it was moving.
            pub velocity: Vec3,
            /// Who made it. See [`ParticleData`](crate::ParticleData).
            pub emitter: Option<Entity>,
            /// The tag of its emitter or burst.
            pub tag: u32,
            /// Its attributes at that moment.
            pub attributes: AttributeValues,
        }
    };
}

life_event! {
    /// Triggered on a swarm whose effect has [`ReportBirths`](crate::ReportBirths).
    ParticleBorn
}

life_event! {
    /// Triggered on a swarm whose effect has [`ReportDeaths`](crate::ReportDeaths).
    ParticleDied
}

/// Triggered on a swarm for each call of `raise` in its [`Behaviour`](crate::Behaviour).
#[derive(EntityEvent, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParticleEvent {
    /// The swarm.
    pub entity: Entity,
    /// The particle.
    pub particle: ParticleId,
    /// The swarm's step.
    pub step: u64,
    /// Where it was.
    pub position: Vec3,
    /// The first thing that was passed to `raise` after the particle.
    pub tag: u32,
    /// The second.
    pub value: Vec4,
    /// Who made it. See [`ParticleData`](crate::ParticleData).
    pub emitter: Option<Entity>,
    /// The tag of its emitter or burst.
    pub emitter_tag: u32,
    /// Its attributes when the function that raised it returned.
    pub attributes: AttributeValues,
}

/// Triggered on a swarm whose effect has [`HitParticles::with_events`](crate::HitParticles::with_events), for each particle
/// that one of its own hits.
#[derive(EntityEvent, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SwarmHit {
    /// The swarm of the particle that hits.
    pub entity: Entity,
    /// That particle.
    pub particle: ParticleId,
    /// Who made it. See [`ParticleData`].
    pub emitter: Option<Entity>,
    /// The tag of its emitter or burst.
    pub tag: u32,
    /// Its attributes before the hit.
    pub attributes: AttributeValues,
    /// Its swarm's step.
    pub step: u64,
    /// The swarm of the particle that is hit.
    pub target_swarm: Entity,
    /// That particle.
    pub target: ParticleId,
    /// Who made it, and its attributes before this effect's hits of the step.
    pub target_data: ParticleData,
    /// Where the two touched.
    pub position: Vec3,
    /// Out of the target.
    pub normal: Vec3,
    /// The speed at which the two closed along the normal.
    pub speed: f32,
}
