//! Which attributes a swarm needs, and the channels that it has given them.

use bevy::prelude::*;

use super::{layout::ParticleLayout, step::Step};
use crate::{
    effect::{collision::Response, sub_emitter::Occasion},
    simulation::{
        compiled::effect::CompiledEffect,
        data::{
            NONE,
            attributes::{Attribute, Channels, HIT_CHANNELS, POSE_CHANNELS, TINT_CHANNELS},
        },
        emit::frame_input::FrameInput,
    },
};

impl Attribute {
    /// The attributes that are paired with `true`.
    pub(crate) fn needed<const N: usize>(needs: [(Self, bool); N]) -> impl Iterator<Item = Self> {
        needs.into_iter().filter(|(_, is_needed)| *is_needed).map(|(attribute, _)| attribute)
    }

    /// The attributes that a frame needs.
    pub fn for_frame(
        compiled: &CompiledEffect,
        input: &FrameInput,
    ) -> impl Iterator<Item = Self> + use<> {
        let effect = &compiled.effect;
        Self::needed([
            (Self::Instance, input.instances > 1),
            (Self::Mass, effect.mutual_collision.is_some()),
            (Self::SpawnTint, input.has_spawn_tints),
            (
                Self::BehaviourTint,
                compiled.twin.is_some()
                    || compiled.hooks.as_ref().is_some_and(|hooks| hooks.has_color),
            ),
            (
                Self::Stuck,
                effect.collision.is_some_and(|collision| collision.response == Response::Stick),
            ),
            (Self::Hit, effect.sub_emitters.iter().any(|sub| sub.occasion == Occasion::Collision)),
        ])
    }

    /// The attributes that a step's newborn need. `earlier` counts all particles that asked to be born before.
    pub fn for_births(step: &Step, earlier: u64) -> impl Iterator<Item = Self> + use<> {
        let catching_up: u64 = step.births.catch_up.iter().map(|births| births.requested).sum();
        let requested = earlier.saturating_add(step.most_births() + catching_up);
        let has_spawn_tints = step.events.is_some_and(|events| events.has_spawn_tints);
        Self::needed([(Self::HighSerial, requested > 1 << 32), (Self::SpawnTint, has_spawn_tints)])
    }
}

/// The attributes that a swarm has, each with its first channel.
#[derive(Clone, Default)]
pub(crate) struct AttributeLayout {
    first_channels: Vec<(Attribute, u32)>,
    /// The number of channels of all attributes together.
    pub count: u32,
}

impl AttributeLayout {
    /// This layout with one more attribute, or `None` if it has that one already.
    fn with(&self, attribute: Attribute, layout: ParticleLayout) -> Option<Self> {
        let channels = match attribute {
            Attribute::BehaviourTint | Attribute::SpawnTint => TINT_CHANNELS,
            Attribute::Hit => HIT_CHANNELS,
            Attribute::SpawnPose => POSE_CHANNELS,
            Attribute::Custom => layout.custom.channels,
            _ => 1,
        };
        let first_channels = || [&self.first_channels[..], &[(attribute, self.count)]].concat();
        self.channel(attribute)
            .is_none()
            .then(|| Self { first_channels: first_channels(), count: self.count + channels })
    }

    /// This layout with more attributes, or `None` if it has them all already.
    pub fn with_all(
        &self,
        attributes: impl IntoIterator<Item = Attribute>,
        layout: ParticleLayout,
    ) -> Option<Self> {
        attributes.into_iter().fold(None, |grown: Option<Self>, attribute| {
            grown.as_ref().unwrap_or(self).with(attribute, layout).or(grown)
        })
    }

    /// The first channel of an attribute, if the swarm has it.
    pub fn channel(&self, attribute: Attribute) -> Option<u32> {
        self.first_channels
            .iter()
            .find(|(other, _)| *other == attribute)
            .map(|(_, channel)| *channel)
    }

    /// The channel of each attribute. The backend must fill in the offsets and strides of its own memory.
    pub fn channels(&self, layout: ParticleLayout) -> Channels {
        let channel = |attribute| self.channel(attribute).unwrap_or(NONE);
        Channels {
            count: self.count,
            mass: channel(Attribute::Mass),
            high_serial: channel(Attribute::HighSerial),
            instance: channel(Attribute::Instance),
            spawn_tint: channel(Attribute::SpawnTint),
            behaviour_tint: channel(Attribute::BehaviourTint),
            spawn_pose: channel(Attribute::SpawnPose),
            stuck: channel(Attribute::Stuck),
            hit: channel(Attribute::Hit),
            trail: channel(Attribute::Trail),
            custom: channel(Attribute::Custom),
            trail_points: layout.trail_points,
            is_half_precision: layout.is_half_precision.into(),
            ..default()
        }
    }
}
