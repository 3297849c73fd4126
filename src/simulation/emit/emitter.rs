//! Entities that make particles.

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    emitter_state::EmitterState, instances::InstanceStyle, labels::Labels, target::SwarmTarget,
};
use crate::{
    effect::{
        collision::Layers,
        parameter::{NamedParams, Param},
        varying::not_negative,
    },
    setting::check::{SettingError, require, signed},
    simulation::data::attribute_fields::{AttributeStruct, AttributeValues},
};

/// Makes particles as its effect says, wherever this entity is. They outlive it.
///
/// In world space, the entity's scale stretches only the effect's [`Shape`](crate::Shape), and [`scale`](Self::scale)
/// is for the whole effect. While the entity is hidden, it emits nothing and its time stands still. When it starts,
/// restarts or reappears it does so where it is, and leaves no particles along the way there.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
///     let smoke = effects.add(Effect::new(500).with(Rate(100.0)).with(Lifetime::seconds(2.0)));
///     commands.spawn((Emitter::new(&smoke), Transform::from_xyz(0.0, 1.0, 0.0)));
/// }
///
/// fn throttle(mut engine: Single<&mut Emitter>, time: Res<Time>) {
///     engine.rate = time.elapsed_secs().min(1.0);
/// }
/// ```
#[derive(Component, Clone, Debug, Reflect)]
#[reflect(Component)]
#[require(Transform, Visibility, EmitterState)]
#[type_path = "bevy_motes::simulation::emitter"]
pub struct Emitter {
    /// Where its particles go.
    #[entities]
    pub target: SwarmTarget,
    /// Whether it is emitting. While it is not, its time stands still.
    pub active: bool,
    /// Multiplies the effect's rates and pulses.
    pub rate: f32,
    /// Multiplies the speed that particles are launched at.
    pub speed: f32,
    /// Multiplies the size of all its particles, those already alive and those of sub-emitters too.
    pub size: f32,
    /// Multiplies the colour of all its particles, those already alive too.
    pub tint: Color,
    /// Whether the entity is despawned after its [`EmitterFinished`].
    pub despawns_when_finished: bool,
    /// Adds to the effect's [`SortBias`](crate::SortBias).
    #[reflect(default)]
    pub sort_bias: f32,
    /// Scales the whole effect for the particles born from now on: its shape, speeds, sizes, own forces, radius of
    /// collision and sub-emitters. The distances at which particles interact stay as they are.
    #[reflect(default = "one")]
    pub scale: f32,
    /// A number of your own that the particles born from now on keep, such as a team or a weapon. Their events and their
    /// behaviour have it, and so have the particles of their sub-emitters.
    #[reflect(default)]
    pub tag: u32,
    /// The layers that those particles have in place of the effect's, so that two teams can share one effect.
    #[reflect(default)]
    pub layers: Option<Layers>,
    /// The attributes that they start with, before their behaviour's `spawn`. With none they start as zeros.
    #[reflect(default)]
    pub attributes: AttributeValues,
    #[reflect(default)]
    pub(crate) params: NamedParams,
    pub(crate) restarts: u32,
}

fn one() -> f32 {
    1.0
}

/// A smaller scale of a whole effect counts as this, since forces are divided by it.
pub(crate) const LEAST_SCALE: f32 = 1e-6;

impl Emitter {
    /// An emitter for an effect's shared swarm, or for the swarm on an entity.
    pub fn new(target: impl Into<SwarmTarget>) -> Self {
        Self {
            target: target.into(),
            active: true,
            rate: 1.0,
            speed: 1.0,
            size: 1.0,
            tint: Color::WHITE,
            despawns_when_finished: false,
            sort_bias: 0.0,
            scale: 1.0,
            params: default(),
            tag: 0,
            layers: None,
            attributes: default(),
            restarts: 0,
        }
    }

    /// Sets [`rate`](Self::rate).
    #[must_use]
    pub fn with_rate(self, rate: f32) -> Self {
        Self { rate, ..self }
    }

    /// Sets [`speed`](Self::speed).
    #[must_use]
    pub fn with_speed(self, speed: f32) -> Self {
        Self { speed, ..self }
    }

    /// Sets [`size`](Self::size).
    #[must_use]
    pub fn with_size(self, size: f32) -> Self {
        Self { size, ..self }
    }

    /// Sets [`scale`](Self::scale).
    #[must_use]
    pub fn with_scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// Sets [`tint`](Self::tint).
    #[must_use]
    pub fn with_tint(self, tint: impl Into<Color>) -> Self {
        Self { tint: tint.into(), ..self }
    }

    /// Sets [`sort_bias`](Self::sort_bias).
    #[must_use]
    pub fn with_sort_bias(self, sort_bias: f32) -> Self {
        Self { sort_bias, ..self }
    }

    /// Sets [`tag`](Self::tag).
    #[must_use]
    pub fn with_tag(self, tag: u32) -> Self {
        Self { tag, ..self }
    }

    /// Sets [`layers`](Self::layers).
    #[must_use]
    pub fn on_layers(self, layers: Layers) -> Self {
        Self { layers: Some(layers), ..self }
    }

    /// Sets [`attributes`](Self::attributes). A struct that does not fit the behaviour is a [`SwarmFault`](crate::SwarmFault).
    #[must_use]
    pub fn with_attributes(self, attributes: impl AttributeStruct) -> Self {
        Self { attributes: AttributeValues::new(&attributes), ..self }
    }

    /// Gives one of the effect's [`Parameter`](crate::Parameter)s a value of its own.
    #[must_use]
    pub fn with_param(mut self, name: &str, value: impl Into<Param>) -> Self {
        self.set_param(name, value);
        self
    }

    /// Changes a parameter in place. That compiles nothing, so it can be done on every frame.
    ///
    /// An unknown name or a value of another type is a [`SwarmFault`](crate::SwarmFault) that lists those that exist.
    pub fn set_param(&mut self, name: &str, value: impl Into<Param>) {
        self.params.set(name, value.into());
    }

    /// The value that it has given a parameter, if any.
    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.get(name)
    }

    /// Lets a parameter have the effect's default again.
    pub fn reset_param(&mut self, name: &str) {
        self.params.0.retain(|(known, _)| known != name);
    }

    /// Sets [`despawns_when_finished`](Self::despawns_when_finished).
    #[must_use]
    pub fn despawn_when_finished(self) -> Self {
        Self { despawns_when_finished: true, ..self }
    }

    /// Makes it active and starts its [`Cycle`](crate::Cycle) again. Its particles live on.
    pub fn restart(&mut self) {
        (self.active, self.restarts) = (true, self.restarts.wrapping_add(1));
    }

    pub(crate) fn labels(&self, entity: Entity) -> Labels {
        let attributes = (!self.attributes.is_empty()).then(|| self.attributes.clone().into());
        Labels { source: Some(entity), tag: self.tag, layers: self.layers, attributes }
    }

    /// The emitter's checked factors. A negative one, as from a fade that overshoots, counts as zero.
    pub(crate) fn factors(&self) -> Result<EmitterFactors, SettingError> {
        let tint = not_negative(self.tint.to_linear().to_vec4());
        let [rate, speed, size, scale] =
            not_negative(Vec4::new(self.rate, self.speed, self.size, self.scale)).to_array();
        let factors = [
            ("the rate of `Emitter`", rate),
            ("the speed of `Emitter`", speed),
            ("the size of `Emitter`", size),
            ("the scale of `Emitter`", scale),
        ];
        let channels =
            tint.to_array().map(|channel| ("a channel of the tint of `Emitter`", channel));
        let check = |(setting, value)| {
            require((0.0..=1e9).contains(&value), setting, value, "a number up to 1e9")
        };
        signed("the sort bias of `Emitter`", self.sort_bias)?;
        factors.into_iter().chain(channels).try_for_each(check).map(|()| EmitterFactors {
            style: InstanceStyle { tint, size },
            rate,
            speed,
            scale: scale.max(LEAST_SCALE),
            sort_bias: self.sort_bias,
        })
    }
}

/// What an emitter changes about its effect.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct EmitterFactors {
    pub style: InstanceStyle,
    pub sort_bias: f32,
    pub rate: f32,
    pub speed: f32,
    pub scale: f32,
}

/// Triggered on an [`Emitter`] once it has stopped and its last particle has died.
///
/// It has stopped if its cycle is over or it is not active. The event comes a frame or two after that death, once for
/// each time that the emitter has run. It waits for all layers, and for the particles of sub-emitters too, but for those that live for ever.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct EmitterFinished {
    /// The emitter.
    pub entity: Entity,
}

/// The swarm that an [`Emitter`] feeds. The plugin keeps it up to date, on the emitter's entity.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, clone_behavior = Ignore)]
pub struct FeedsSwarm(pub(crate) Entity);

impl FeedsSwarm {
    /// The entity with the [`Swarm`](crate::Swarm) and its [`SwarmStats`](crate::SwarmStats).
    pub fn swarm(&self) -> Entity {
        self.0
    }
}
