//! Regions that count the particles in them, or consume them.

use std::{ops::Range, sync::Arc};

use bevy::{math::bounding::BoundingVolume, prelude::*};
use bytemuck::Zeroable;

use super::{
    built::{BuiltShape, ShapeMotion},
    collider::ParticleCollider,
    record::ColliderRecord,
    shape_data::{DataLayout, PlacedData},
    sweep::SweptSphere,
};
use crate::{
    effect::collision::Layers,
    gpu::record::{Entries, Record},
    simulation::{
        data::{
            NONE,
            bvh::{BvhLeaf, append_tree},
            scene::SWEEP_WORK,
        },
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
    /// Any shape that a [`ParticleCollider`] can have, except a heightfield. It takes that collider's layers.
    ///
    /// A closed mesh holds the particles inside it. An open one holds none, but those that pass through it still enter and leave, or are consumed.
    pub fn new(shape: impl Into<ParticleCollider>) -> Self {
        Self { consumes: false, shape: shape.into(), room: 0 }
    }

    /// A sphere. It takes the entity's largest scale.
    pub fn sphere(radius: f32) -> Self {
        Self::new(Sphere::new(radius))
    }

    /// A box with sides of these lengths.
    pub fn cuboid(size: Vec3) -> Self {
        Self::new(Cuboid::from_size(size))
    }

    /// A circle at any Z, for 2D.
    pub fn circle(radius: f32) -> Self {
        Self::new(Circle::new(radius))
    }

    /// A rectangle at any Z, for 2D.
    pub fn rectangle(size: Vec2) -> Self {
        Self::new(Rectangle::from_size(size))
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

/// One sensor, and its motion.
pub(crate) struct SensorShape<'a> {
    pub entity: Entity,
    pub shape: &'a BuiltShape,
    pub layers: u32,
    pub motion: ShapeMotion,
}

/// Some sensors in one step: the data of their shapes, a record for each part, and a tree. Its leaves lead to each sensor's first part.
/// The `listener` of a record is the index of its sensor.
pub(crate) struct SensorScene {
    pub data: Arc<Vec<PlacedData>>,
    /// The entries that follow the data, from `first_record` on.
    pub entries: Vec<UVec4>,
    pub first_record: u32,
    pub tree: Range<u32>,
    /// Each sensor's entity, and the position of its first part.
    pub sensors: Vec<(Entity, Vec3)>,
    /// The most work that one particle has with parts beyond the first and with triangles, in tests of a box.
    pub more_work: f64,
    /// Whether its kernels are those with triangles.
    pub has_triangles: bool,
}

impl SensorScene {
    pub fn new<'a>(shapes: impl Iterator<Item = SensorShape<'a>>, has_triangles: bool) -> Self {
        let (shapes, mut data): (Vec<_>, _) = (shapes.collect(), DataLayout::default());
        shapes.iter().flat_map(|own| own.shape.data()).for_each(|own| data.add_user(&own));
        let (mut entries, mut leaves, mut sensors, mut more_work) =
            (Vec::new(), Vec::new(), Vec::new(), 0.0);
        for (listener, SensorShape { entity, shape, layers, motion }) in (0..).zip(shapes) {
            let mut leaf = None::<BvhLeaf>;
            let mut position = Vec3::ZERO;
            for (record, bounds) in shape.pack(motion, |own| data.first_entry(own)) {
                let item = data.end
                    + ColliderRecord { layers, listener, ..record }.append_to(&mut entries);
                position = if leaf.is_none() { record.start_position } else { position };
                leaf = Some(leaf.map_or(BvhLeaf { bounds, item }, |own| BvhLeaf {
                    bounds: own.bounds.merge(&bounds),
                    ..own
                }));
            }
            leaves.extend(leaf);
            sensors.push((entity, position));
            more_work += shape.part_count().saturating_sub(1) as f64 * f64::from(SWEEP_WORK)
                + shape.data().map(|own| own.work()).sum::<f64>();
        }
        // This ends the parts of the last sensor.
        ColliderRecord { listener: NONE, ..Zeroable::zeroed() }.append_to(&mut entries);
        let tree = append_tree(&mut entries, data.end, leaves);
        Self {
            data: data.placed,
            entries,
            first_record: data.end,
            tree,
            sensors,
            more_work,
            has_triangles,
        }
    }

    pub fn records(&self) -> Entries<'_> {
        Entries { first: self.first_record, entries: &self.entries }
    }

    /// The parts of the sensor that a leaf leads to.
    pub fn parts(&self, item: u32) -> impl Iterator<Item = ColliderRecord> {
        let all = (0..).map(move |index| self.records().nth::<ColliderRecord>(item, index));
        let sensor = self.records().get::<ColliderRecord>(item).listener;
        all.take_while(move |own| own.listener == sensor)
    }

    /// Whether a point of a part's own frame is in it.
    pub fn holds(&self, part: &ColliderRecord, point: Vec3) -> bool {
        match part.shape().has_triangles() {
            true => self.meets_triangles(part, point, point),
            false => part.shape().distance(point) <= 0.0,
        }
    }

    /// Whether a line of that frame dips into it, if its ends are outside.
    pub fn is_crossed(&self, part: &ColliderRecord, start: Vec3, end: Vec3) -> bool {
        if part.shape().has_triangles() {
            return self.meets_triangles(part, start, end);
        }
        // The distance from a convex shape has one lowest point.
        let mut span = Vec2::Y;
        (0..DEPTH_ROUNDS).any(|_| {
            let shares = Vec2::new(span.x.lerp(span.y, 1.0 / 3.0), span.x.lerp(span.y, 2.0 / 3.0));
            let distances =
                shares.map(|share| part.shape().distance(start + (end - start) * share));
            span = if distances.x < distances.y {
                span.with_y(shares.y)
            } else {
                span.with_x(shares.x)
            };
            distances.min_element() < 0.0
        })
    }

    fn meets_triangles(&self, part: &ColliderRecord, start: Vec3, end: Vec3) -> bool {
        let point = SweptSphere::new(start, end - start, 0.0, Vec3::ZERO, Quat::IDENTITY);
        part.shape().sweep(&point, &self.data).is_some()
    }
}
