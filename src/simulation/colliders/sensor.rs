//! Regions that count the particles in them, or consume them.

use std::ops::Range;

use bevy::prelude::*;

use super::collider::ParticleCollider;
use crate::{
    effect::collision::Layers,
    gpu::record::Record,
    simulation::{
        data::bvh::{BvhLeaf, append_tree},
        feedback::sensor_reading::SensorReading,
    },
};

/// Keeps a [`SensorReading`] of the particles whose centres are in a shape, wherever the entity is.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands) {
///     commands.spawn(ParticleSensor::sphere(0.5).consuming());
/// }
///
/// fn collect(purse: Single<&SensorReading>, mut score: Local<u64>) {
///     *score += purse.consumed;
/// }
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component)]
#[require(Transform, SensorReading)]
#[type_path = "bevy_motes::simulation::hearing::sensor"]
pub struct ParticleSensor {
    /// Whether particles die as they touch it. That is swept, so none is too fast for it.
    pub consumes: bool,
    pub(crate) shape: ParticleCollider,
    /// The most particles that it can report on in one step, or 0 if it has no events.
    #[reflect(default)]
    pub(crate) room: u32,
}

impl ParticleSensor {
    fn of(shape: impl Into<ParticleCollider>) -> Self {
        Self { consumes: false, shape: shape.into(), room: 0 }
    }

    /// A sphere. It takes the entity's largest scale.
    pub fn sphere(radius: f32) -> Self {
        Self::of(Sphere::new(radius))
    }

    /// A box with sides of these lengths.
    pub fn cuboid(size: Vec3) -> Self {
        Self::of(Cuboid::from_size(size))
    }

    /// A circle at any Z, for 2D.
    pub fn circle(radius: f32) -> Self {
        Self::of(Circle::new(radius))
    }

    /// A rectangle at any Z, for 2D.
    pub fn rectangle(size: Vec2) -> Self {
        Self::of(Rectangle::from_size(size))
    }

    /// Sets [`consumes`](Self::consumes).
    #[must_use]
    pub fn consuming(self) -> Self {
        Self { consumes: true, ..self }
    }

    /// Triggers [`ParticleEntered`](crate::ParticleEntered) and [`ParticleLeft`](crate::ParticleLeft) on its entity, for up to 4,096
    /// particles inside at once.
    ///
    /// A sensor that consumes triggers a [`ParticleHit`](crate::ParticleHit) for each particle instead.
    #[must_use]
    pub fn with_events(self) -> Self {
        self.with_events_for(4_096)
    }

    /// The same for up to this many, and 1,048,576 at most. Each takes as much readback in every step as an [event](crate::EventBudget).
    /// While all such sensors together have more inside than that, none reports, and the log says so.
    #[must_use]
    pub fn with_events_for(self, particles: u32) -> Self {
        Self { room: particles, ..self }
    }

    /// Effects that share none of these are not sensed.
    #[must_use]
    pub fn on_layers(self, layers: Layers) -> Self {
        Self { shape: self.shape.on_layers(layers), ..self }
    }
}

/// The rounds of the ternary search for the deepest point of a way through a sensor.
pub(crate) const DEPTH_ROUNDS: u32 = 24;

/// All sensors in one frame, laid out as the scene's colliders are: a record for each, and then a tree.
pub(crate) struct SensorScene {
    pub entries: Vec<UVec4>,
    pub tree: Range<u32>,
    pub count: usize,
}

impl SensorScene {
    /// Each sensor comes with its poses at the start and the end of a step, and its scale.
    pub fn new<'a>(
        sensors: impl Iterator<Item = (&'a ParticleSensor, [Isometry3d; 2], Vec3)>,
    ) -> Self {
        let mut entries = Vec::new();
        let leaves: Vec<_> = sensors
            .map(|(sensor, poses, scale)| {
                let (record, bounds) = sensor.shape.pack(poses, scale, 0);
                BvhLeaf { bounds, item: record.append_to(&mut entries) }
            })
            .collect();
        Self { count: leaves.len(), tree: append_tree(&mut entries, 0, leaves), entries }
    }
}
