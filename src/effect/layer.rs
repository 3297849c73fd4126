//! Effects that are made of other effects.

use bevy::prelude::*;

use super::{
    Effect,
    look::DrawnBody,
    parameter::Parameter,
    timing::{Cycle, Pulse},
};
use crate::{
    backend::Backend,
    setting::check::{SettingError, require, vector},
};

/// A layer of a sub-emitter has room for this many plays at once for each emitter, up to this many particles.
const CARRIED_PLAYS: u32 = 256;
const MOST_CARRIED: u32 = 1 << 16;

/// One layer of an effect, which is an effect itself. An effect can have up to 32, and then has no particles of its own.
///
/// One [`Emitter`](crate::Emitter) or [`Burst`](crate::Burst) plays all layers. They start in the same frame, turn and
/// scale together, and finish once. Each lives in a child of the swarm's entity.
///
/// Layers follow the whole effect in its [`Parameter`]s, [`Planar`](crate::Planar), [`Seed`](crate::Seed),
/// [`SortBias`](crate::SortBias), [`Backend`], [`Sleep`](crate::Sleep), [`ThinBeyond`](crate::ThinBeyond),
/// [`MaxInstances`](crate::MaxInstances) and [`TimeBudget`](crate::TimeBudget). At equal depths, later layers are drawn over
/// earlier ones.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// # let (flash, smoke) = (Handle::<Effect>::default(), Handle::<Effect>::default());
/// let explosion = Effect::layered([
///     EffectLayer::new(flash),
///     EffectLayer::new(smoke).delayed(0.2).at(Vec3::Y * 0.5),
/// ]);
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct EffectLayer {
    pub(crate) effect: Handle<Effect>,
    pub(crate) name: Option<String>,
    pub(crate) delay: f32,
    pub(crate) pose: LayerPose,
    pub(crate) count: u32,
}

/// Where a layer is within its effect.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub(crate) struct LayerPose {
    pub offset: Vec3,
    pub rotation: Quat,
    pub scale: f32,
}

impl Default for LayerPose {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl LayerPose {
    pub const IDENTITY: Self = Self { offset: Vec3::ZERO, rotation: Quat::IDENTITY, scale: 1.0 };

    /// The pose of something that has `inner` within this one.
    fn around(self, inner: Self) -> Self {
        Self {
            offset: self.offset + self.rotation * inner.offset * self.scale,
            rotation: self.rotation * inner.rotation,
            scale: self.scale * inner.scale,
        }
    }

    /// The layer's pose in the world, if its emitter has this pose and is stretched by this much. A negative X mirrors.
    pub fn placed(self, emitter: Isometry3d, stretch: Vec3) -> Isometry3d {
        if self == Self::IDENTITY {
            return emitter;
        }
        let mirror = stretch.x.signum();
        let rotation =
            Quat::from_vec4(Vec4::from(self.rotation) * Vec4::new(1.0, mirror, mirror, 1.0));
        Isometry3d::new(emitter.transform_point(self.offset * stretch), emitter.rotation * rotation)
    }

    /// What an emitter's stretch comes to along the layer's own axes.
    pub fn stretched(self, stretch: Vec3) -> Vec3 {
        if self.rotation == Quat::IDENTITY {
            return stretch * self.scale;
        }
        let lengths = Vec3::AXES.map(|axis| (self.rotation * axis * stretch).length());
        Vec3::from(lengths) * Vec3::new(stretch.x.signum(), 1.0, 1.0) * self.scale
    }
}

impl EffectLayer {
    /// The most layers of one effect.
    pub(super) const MOST: usize = 32;

    /// It starts with the whole effect, where that is.
    pub const fn new(effect: Handle<Effect>) -> Self {
        Self { effect, name: None, delay: 0.0, pose: LayerPose::IDENTITY, count: 0 }
    }

    /// Gives its swarm this `Name`, which the log and the debug overlay show.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Starts it this many seconds later.
    #[must_use]
    pub fn delayed(self, seconds: f32) -> Self {
        Self { delay: seconds, ..self }
    }

    /// Moves it away from the emitter.
    #[must_use]
    pub fn at(mut self, offset: Vec3) -> Self {
        self.pose.offset = offset;
        self
    }

    /// Turns it about its own place.
    #[must_use]
    pub fn with_rotation(mut self, rotation: Quat) -> Self {
        self.pose.rotation = rotation;
        self
    }

    /// Scales it as a whole, as [`Emitter::scale`](crate::Emitter::scale) does.
    #[must_use]
    pub fn with_scale(mut self, scale: f32) -> Self {
        self.pose.scale = scale;
        self
    }

    /// Adds a [`Pulse`] of this many particles at its start. That is for an effect that was made for bursts, and has
    /// no rate or pulses of its own.
    #[must_use]
    pub fn with_count(self, count: u32) -> Self {
        Self { count, ..self }
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        let LayerPose { offset, rotation, scale } = self.pose;
        require(
            (0.0..=86_400.0).contains(&self.delay),
            "the delay of `EffectLayer`",
            self.delay,
            "from 0 to 86,400 seconds",
        )?;
        vector("the offset of `EffectLayer`", offset)?;
        require(
            rotation.is_normalized(),
            "the rotation of `EffectLayer`",
            rotation.to_array(),
            "a unit quaternion",
        )?;
        require(
            (1e-6..=1e6).contains(&scale),
            "the scale of `EffectLayer`",
            scale,
            "from 1e-6 to 1e6",
        )
    }
}

/// What an effect takes from the one that it is a layer or a sub-emitter of.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Inherited {
    parameters: Vec<Parameter>,
    layer: Option<InheritedLayer>,
}

#[derive(Clone, Debug, PartialEq)]
struct InheritedLayer {
    /// It is played by the particles of a sub-emitter's parent, of which there may be many for each emitter.
    is_carried: bool,
    delay: f32,
    count: u32,
    pose: LayerPose,
    rank: u32,
    seed: u32,
    sort_bias: f32,
    is_planar: bool,
    backend: Option<Backend>,
}

impl Inherited {
    pub fn is_layer(&self) -> bool {
        self.layer.as_ref().is_some_and(|layer| !layer.is_carried)
    }

    pub fn backend(&self) -> Option<Backend> {
        self.layer.as_ref()?.backend
    }

    /// The same for a layer that is played as a sub-emitter, whose events have its times and its pose already.
    pub fn carried(mut self) -> Self {
        self.layer = self.layer.map(|layer| InheritedLayer {
            is_carried: true,
            delay: 0.0,
            count: 0,
            pose: default(),
            ..layer
        });
        self
    }
}

impl Effect {
    /// An effect that consists of these layers.
    pub fn layered(layers: impl IntoIterator<Item = EffectLayer>) -> Self {
        layers.into_iter().fold(Self::new(Self::DEFAULT_CAPACITY), Self::with)
    }

    pub(crate) fn has_layers(&self) -> bool {
        !self.effect_layers.is_empty()
    }

    /// The effects of its sub-emitters, or of its layers.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Handle<Effect>> {
        let layers = self.effect_layers.iter().map(|layer| &layer.effect);
        self.sub_emitters.iter().map(|sub| &sub.effect).chain(layers)
    }

    /// The name that the `index`th of its [`children`](Self::children) has as a layer.
    pub(crate) fn name_of_child(&self, index: usize) -> Option<&String> {
        match self.sub_emitters.get(index) {
            Some(sub) => sub.layer.as_ref()?.name.as_ref(),
            None => self.effect_layers.get(index)?.name.as_ref(),
        }
    }

    /// Its cycle when it is played just once. A rate that would never end lasts for a second.
    pub(crate) fn single_cycle(&self) -> Cycle {
        let has_rate = self.rate.0 > 0.0 || self.rate_over_distance.0 > 0.0;
        let last_pulse =
            self.pulses.iter().map(|pulse| pulse.at + pulse.interval * (pulse.times as f32 - 0.5));
        let seconds = match self.cycle.seconds {
            f32::INFINITY if has_rate => last_pulse.fold(1.0, f32::max),
            seconds => seconds,
        };
        Cycle::once(seconds).delayed(self.cycle.delay)
    }

    /// Refuses an effect with layers that has settings for particles of its own, which would have no effect.
    pub(super) fn check_layered(&self) -> Result<(), SettingError> {
        let of_the_whole = || {
            let mut bare = Self {
                seed: self.seed,
                planar: self.planar,
                backend: self.backend,
                time_budget: self.time_budget,
                sleep: self.sleep,
                thin_beyond: self.thin_beyond,
                max_instances: self.max_instances,
                effect_layers: self.effect_layers.clone(),
                parameters: self.parameters.clone(),
                ..Self::new(self.capacity)
            };
            bare.look.sort_bias = self.look.sort_bias;
            bare
        };
        require(
            !self.has_layers() || *self == of_the_whole(),
            "an effect with `EffectLayer`s",
            format_args!("given settings for particles of its own"),
            "left without them; move them into a layer",
        )
    }

    /// What the `index`th of its [`children`](Self::children) takes from it.
    pub(crate) fn inheritance(&self, index: usize) -> Inherited {
        if let Some(carried) = self.sub_emitters.get(index).and_then(|sub| sub.layer.as_ref()) {
            return carried.inherited.clone();
        }
        let layer = self.effect_layers.get(index).map(|layer| InheritedLayer {
            is_carried: false,
            delay: self.cycle.delay + layer.delay,
            count: layer.count,
            pose: self.pose.around(layer.pose),
            rank: self.rank + 1 + index as u32,
            // A layer's swarm has a seed of its own, which a save can restore by itself.
            seed: self.seed.0 ^ self.swarm_seed,
            sort_bias: self.look.sort_bias.0,
            is_planar: self.planar.is_some(),
            backend: self.backend,
        });
        Inherited { parameters: self.parameters.clone(), layer }
    }

    /// The effect as a swarm runs it.
    pub(crate) fn resolved(&self, inherited: &Inherited) -> Self {
        let mut effect = self.clone();
        inherited.parameters.iter().for_each(|parameter| effect.declare(parameter.clone()));
        if let Some(layer) = &inherited.layer {
            effect.cycle.delay += layer.delay;
            effect
                .pulses
                .extend((layer.count > 0 && !self.has_layers()).then(|| Pulse::of(layer.count)));
            (effect.pose, effect.rank) = (layer.pose, layer.rank);
            effect.seed.0 ^= layer.seed;
            effect.look.sort_bias.0 += layer.sort_bias;
            effect.planar = effect.planar.or(layer.is_planar.then_some(crate::Planar));
            effect.backend = effect.backend.or(layer.backend);
            if layer.is_carried {
                effect.capacity = effect
                    .capacity
                    .saturating_mul(CARRIED_PLAYS)
                    .min(MOST_CARRIED)
                    .max(effect.capacity);
            }
        }
        match effect.look.body {
            _ if effect.has_layers() => effect.look.body = DrawnBody::Invisible,
            // The start of a beam follows its emitter.
            DrawnBody::Beam(_) => effect.space = crate::Space::Local,
            DrawnBody::Liquid(_) => {
                let size = &mut effect.look.size.0;
                if let Some(fluid) = effect.fluid.filter(|_| size.most() > 0.0) {
                    size.scale(Vec4::splat(fluid.spacing / size.most()));
                }
            }
            _ => {}
        }
        effect
    }
}
