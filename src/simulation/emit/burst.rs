//! Particles with no emitter: a burst, and points from data.

use std::sync::Arc;

use bevy::{camera::visibility::RenderLayers, prelude::*};

use super::{
    instances::{InstanceStyle, Owner},
    labels::Labels,
    target::SwarmTarget,
};
use crate::{
    effect::{
        collision::Layers,
        parameter::{NamedParams, Param},
        varying::not_negative,
    },
    maths::from_up,
    points::PointCloud,
    simulation::data::attribute_fields::{
        AttributeFields, AttributeStruct, AttributeValues, struct_words,
    },
};

/// Trigger it to make some particles, with no entity to manage. They are seen in that frame.
///
/// A burst of an effect with [layers](crate::EffectLayer) plays each of them once, with its own delay, pulses and rate.
/// The count multiplies those, so give 1. A rate that has no [`Cycle`](crate::Cycle) runs for a second.
///
/// In a shared swarm, each burst has the effect's capacity to itself.
/// Up to 1,048,576 bursts can wait for one step of a swarm. The particles of more are dropped.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn on_hit(commands: &mut Commands, sparks: &Handle<Effect>, point: Vec3, normal: Dir3) {
///     commands.trigger(Burst::new(sparks, 30).at(point).along(normal));
/// }
/// ```
#[derive(Event, Clone, Debug)]
pub struct Burst {
    pub(crate) target: SwarmTarget,
    pub(crate) layers: RenderLayers,
    pub(crate) count: u32,
    pub(crate) position: Vec3,
    pub(crate) rotation: Quat,
    pub(crate) velocity: Vec3,
    pub(crate) speed: f32,
    pub(crate) scale: f32,
    pub(crate) tint: LinearRgba,
    pub(crate) size: f32,
    pub(crate) sort_bias: f32,
    pub(crate) params: Option<Arc<NamedParams>>,
    pub(crate) aim: Option<Vec3>,
    pub(crate) labels: Labels,
}

impl Burst {
    /// `count` particles at the origin.
    pub fn new(target: impl Into<SwarmTarget>, count: u32) -> Self {
        Self {
            target: target.into(),
            layers: default(),
            count,
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            velocity: Vec3::ZERO,
            speed: 1.0,
            scale: 1.0,
            tint: LinearRgba::WHITE,
            size: 1.0,
            sort_bias: 0.0,
            params: None,
            aim: None,
            labels: default(),
        }
    }

    /// Moves the burst to this position in world space.
    #[must_use]
    pub fn at(mut self, position: Vec3) -> Self {
        self.position = position;
        self
    }

    /// Turns the effect so that its +Y axis points in `direction`.
    #[must_use]
    pub fn along(mut self, direction: Dir3) -> Self {
        self.rotation = from_up(*direction);
        self
    }

    /// Turns the effect as an emitter with this rotation would.
    #[must_use]
    pub fn with_rotation(mut self, rotation: Quat) -> Self {
        self.rotation = rotation;
        self
    }

    /// Scales the whole effect, as [`Emitter::scale`](crate::Emitter::scale) does.
    #[must_use]
    pub fn with_scale(mut self, factor: f32) -> Self {
        self.scale = factor;
        self
    }

    /// The velocity that [`Launch::inherit`](crate::Launch::inherit) takes a share of.
    #[must_use]
    pub fn moving(mut self, velocity: Vec3) -> Self {
        self.velocity = velocity;
        self
    }

    /// Multiplies the speed of the launch.
    #[must_use]
    pub fn with_speed(mut self, factor: f32) -> Self {
        self.speed = factor;
        self
    }

    /// Multiplies the colour of its particles.
    #[must_use]
    pub fn with_tint(mut self, color: impl Into<Color>) -> Self {
        self.tint = color.into().to_linear();
        self
    }

    /// Multiplies the size of its particles.
    #[must_use]
    pub fn with_size(mut self, factor: f32) -> Self {
        self.size = factor;
        self
    }

    /// Adds to the effect's [`SortBias`](crate::SortBias).
    #[must_use]
    pub fn with_sort_bias(mut self, bias: f32) -> Self {
        self.sort_bias = bias;
        self
    }

    /// Gives one of the effect's [`Parameter`](crate::Parameter)s a value of its own.
    ///
    /// An unknown name or a value of another type is a [`SwarmFault`](crate::SwarmFault) that lists those that exist.
    #[must_use]
    pub fn with_param(mut self, name: &str, value: impl Into<Param>) -> Self {
        Arc::make_mut(self.params.get_or_insert_default()).set(name, value.into());
        self
    }

    /// Lets the effect's [`Beam`](crate::Beam)s end at this point of the world.
    #[must_use]
    pub fn with_beam_to(mut self, point: Vec3) -> Self {
        self.aim = point.is_finite().then_some(point);
        self
    }

    /// Gives its particles a number of your own. See [`Emitter::tag`](crate::Emitter::tag).
    #[must_use]
    pub fn with_tag(mut self, tag: u32) -> Self {
        self.labels.tag = tag;
        self
    }

    /// Puts its particles on these layers, in place of the effect's.
    #[must_use]
    pub fn on_layers(mut self, layers: Layers) -> Self {
        self.labels.layers = Some(layers);
        self
    }

    /// Gives its particles their first attributes. A struct that does not fit the behaviour is a [`SwarmFault`](crate::SwarmFault).
    #[must_use]
    pub fn with_attributes(mut self, attributes: impl AttributeStruct) -> Self {
        self.labels.attributes = Some(AttributeValues::new(&attributes).into());
        self
    }

    /// Lets the events of its particles name this entity as their emitter. That holds for up to 65,536 living bursts of a swarm.
    #[must_use]
    pub fn fired_by(mut self, entity: Entity) -> Self {
        self.labels.source = Some(entity);
        self
    }

    pub(crate) fn style(&self) -> InstanceStyle {
        InstanceStyle {
            tint: not_negative(self.tint.to_vec4()),
            size: not_negative(Vec4::splat(self.size)).x,
        }
    }

    /// Picks the effect's shared swarm on these render layers.
    #[must_use]
    pub fn on_render_layers(mut self, layers: RenderLayers) -> Self {
        self.layers = layers;
        self
    }
}

/// A burst that waits for its swarm's next step.
pub(crate) struct QueuedBurst {
    pub burst: Burst,
    pub owner: Owner,
    /// The share of its particles that it makes.
    pub emission: f32,
    /// It was fired while time ran and not for one step, so it may wait for the frame's last round.
    pub is_of_frame: bool,
}

/// Trigger it to make one particle for each point of a [`PointCloud`], in order. The cloud's
/// [`origin`](PointCloud::origin) goes to the world's.
///
/// They are placed in that frame. If the cloud is still loading, a swarm that has never had particles waits for it, so
/// that a run does not depend on the speed of the disk. Any other runs on, and gets the points when they arrive.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands, assets: Res<AssetServer>, mut effects: ResMut<Assets<Effect>>) {
///     let stars = effects.add(Effect::new(50_000).with(MutualGravity::new(1.0).softening(0.1)));
///     commands.trigger(SpawnPoints::from_asset(&stars, assets.load("cluster.csv")));
/// }
/// ```
#[derive(Event, Clone, Debug)]
pub struct SpawnPoints {
    pub(crate) target: SwarmTarget,
    pub(crate) points: PendingPoints,
    pub(crate) labels: Labels,
    /// How far the origin has shifted all things since they were given.
    pub(crate) offset: Vec3,
    /// The numbers of all points, one point after another.
    pub(crate) attributes: Option<Arc<AttributeValues>>,
}

#[derive(Clone, Debug)]
pub(crate) enum PendingPoints {
    Ready(PointCloud),
    Loading(Handle<PointCloud>),
}

impl SpawnPoints {
    /// From points that are at hand.
    pub fn new(target: impl Into<SwarmTarget>, points: PointCloud) -> Self {
        Self {
            target: target.into(),
            points: PendingPoints::Ready(points),
            labels: default(),
            offset: Vec3::ZERO,
            attributes: None,
        }
    }

    /// From an asset, which may still be loading.
    pub fn from_asset(target: impl Into<SwarmTarget>, points: Handle<PointCloud>) -> Self {
        Self {
            target: target.into(),
            points: PendingPoints::Loading(points),
            labels: default(),
            offset: Vec3::ZERO,
            attributes: None,
        }
    }

    /// Gives its particles a number of your own. See [`Emitter::tag`](crate::Emitter::tag).
    #[must_use]
    pub fn with_tag(mut self, tag: u32) -> Self {
        self.labels.tag = tag;
        self
    }

    /// Puts its particles on these layers, in place of the effect's.
    #[must_use]
    pub fn on_layers(mut self, layers: Layers) -> Self {
        self.labels.layers = Some(layers);
        self
    }

    /// Gives each point its first attributes, in order. If there are fewer than points, or the struct does not fit the behaviour,
    /// that is a [`SwarmFault`](crate::SwarmFault).
    #[must_use]
    pub fn with_attributes<T: AttributeStruct>(
        mut self,
        attributes: impl IntoIterator<Item = T>,
    ) -> Self {
        let mut all = AttributeValues { fields: AttributeFields::of::<T>(), words: default() };
        attributes.into_iter().for_each(|own| all.words.extend(struct_words(&own)));
        self.attributes = Some(all.into());
        self
    }
}
