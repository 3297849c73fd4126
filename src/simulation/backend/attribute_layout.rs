//! Which attributes a swarm needs, and the channels that it has given them.

use std::ops::Range;

use bevy::prelude::*;

use super::{layout::ParticleLayout, step::Step};
use crate::{
    effect::{
        Effect,
        collision::Response,
        emission::Space,
        shape::ShapeKind,
        sub_emitter::{Occasion, SubEmitter},
    },
    simulation::{
        compiled::effect::CompiledEffect,
        data::{
            NONE,
            attributes::{
                Attribute, Channels, DEFLECTION_CHANNELS, HIT_CHANNELS, STUCK_CHANNELS,
                TINT_CHANNELS,
            },
            way::WAY_CHANNELS,
        },
        emit::frame_input::{FrameInput, SpawnTraits},
    },
};

impl Attribute {
    /// The attributes that are paired with `true`.
    pub(crate) fn needed<const N: usize>(needs: [(Self, bool); N]) -> impl Iterator<Item = Self> {
        needs.into_iter().filter(|(_, is_needed)| *is_needed).map(|(attribute, _)| attribute)
    }

    /// How many channels it takes.
    pub fn channel_count(self, layout: ParticleLayout) -> u32 {
        match self {
            Self::BehaviourTint | Self::SpawnTint => TINT_CHANNELS,
            Self::Hit => HIT_CHANNELS,
            Self::Way => WAY_CHANNELS,
            Self::Stuck => STUCK_CHANNELS,
            Self::Deflection => DEFLECTION_CHANNELS,
            Self::Origin
            | Self::Local
            | Self::Heading
            | Self::Ground
            | Self::OwedWay
            | Self::AfterWait
            | Self::StuckAnchor => 3,
            Self::Rotation | Self::Strand => 2,
            Self::Custom => layout.custom.channels,
            _ => 1,
        }
    }

    /// The attributes that a frame needs.
    pub fn for_frame(
        compiled: &CompiledEffect,
        input: &FrameInput,
    ) -> impl Iterator<Item = Self> + use<> {
        let effect = &compiled.effect;
        let sticks =
            effect.collision.is_some_and(|collision| collision.response == Response::Stick);
        let waits_at_bounces = effect.hit_particles.is_some()
            && effect.collision.is_some_and(|collision| collision.response == Response::Bounce);
        Self::needed([
            (Self::Instance, input.instances > 1),
            (Self::SpawnTint, matches!(effect.shape.kind, ShapeKind::Image { .. })),
            (Self::Mass, effect.mutual_collision.is_some()),
            (Self::Compression, effect.fluid.is_some()),
            (Self::Heading, effect.collision.is_some() && effect.look.follows_velocity()),
            (
                Self::BehaviourTint,
                compiled.code.twins.is_some()
                    || compiled.code.hooks.as_ref().is_some_and(|hooks| hooks.has.color),
            ),
            (Self::Stuck, sticks),
            (Self::StuckAnchor, sticks),
            (Self::OwedWay, waits_at_bounces),
            (Self::AfterWait, waits_at_bounces),
            (Self::Hit, effect.sub_emitters.iter().any(|sub| sub.occasion == Occasion::Collision)),
        ])
        .chain(Self::for_traits(input.traits, effect))
    }

    fn for_traits(traits: SpawnTraits, effect: &Effect) -> impl Iterator<Item = Self> + use<> {
        Self::needed([
            (Self::SpawnTint, traits.are_tinted),
            (Self::Tag, traits.are_tagged),
            (Self::Layers, traits.have_layers),
            (Self::Rotation, traits.are_turned && effect.uses_orientation()),
            (Self::Scale, traits.are_scaled || (traits.are_mirrored && effect.uses_orientation())),
        ])
    }

    /// The attributes that a step and its newborn need. `earlier` counts all particles that asked to be born before.
    pub fn for_births(
        effect: &Effect,
        step: &Step,
        earlier: u64,
    ) -> impl Iterator<Item = Self> + use<> {
        let catching_up: u64 = step.births.catch_up.iter().map(|births| births.requested).sum();
        let requested = earlier.saturating_add(step.most_births() + catching_up);
        let mut traits = step.events.map_or_else(default, |events| events.traits);
        // An event's orientation is stored as it is within the frame.
        if step.events.is_some() && effect.space == Space::Local {
            (traits.are_turned, traits.are_scaled) = (true, true);
        }
        let has_pile = effect.mutual_collision.is_some()
            && effect.collision.is_some()
            && effect.gravity_in_use() != Vec3::ZERO;
        let has_forces = step.sink.is_some_and(|sink| sink.has_forces);
        Self::needed([
            (Self::HighSerial, requested > 1 << 32),
            (Self::Way, step.keeps_ways),
            (Self::Ground, has_pile && (step.scene.has_moving_colliders || has_forces)),
            (Self::GroundTag, has_pile && has_forces),
            (Self::Deflection, step.foresight.is_some()),
            (
                Self::Lateness,
                effect.has_late_births() && step.births.lateness > 0.0 && step.most_births() > 0,
            ),
        ])
        .chain(Self::for_traits(traits, effect))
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
        let channels = attribute.channel_count(layout);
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

    /// Each attribute, with its channels.
    pub fn iter(&self, layout: ParticleLayout) -> impl Iterator<Item = (Attribute, Range<u32>)> {
        self.first_channels.iter().map(move |&(attribute, first)| {
            (attribute, first..first + attribute.channel_count(layout))
        })
    }

    /// The first channel of an attribute, if the swarm has it.
    pub fn channel(&self, attribute: Attribute) -> Option<u32> {
        self.first_channels
            .iter()
            .find(|(other, _)| *other == attribute)
            .map(|(_, channel)| *channel)
    }

    /// What the events of a swarm with these attributes may give the particles of a sub-emitter.
    pub fn traits_of_events(&self, sub_emitter: &SubEmitter) -> SpawnTraits {
        let has = |attribute| self.channel(attribute).is_some();
        let pose = sub_emitter.pose();
        let is_scaled = has(Attribute::Local) || has(Attribute::Scale) || pose.scale != 1.0;
        SpawnTraits {
            are_tinted: sub_emitter.inherits_tint || has(Attribute::SpawnTint),
            are_turned: sub_emitter.occasion == Occasion::Collision
                || has(Attribute::Local)
                || has(Attribute::Rotation)
                || pose.rotation != Quat::IDENTITY,
            are_scaled: is_scaled,
            are_mirrored: is_scaled,
            are_tagged: has(Attribute::Tag),
            have_layers: has(Attribute::Layers),
        }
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
            origin: channel(Attribute::Origin),
            rotation: channel(Attribute::Rotation),
            scale: channel(Attribute::Scale),
            local: channel(Attribute::Local),
            heading: channel(Attribute::Heading),
            deflection: channel(Attribute::Deflection),
            lateness: channel(Attribute::Lateness),
            ground: channel(Attribute::Ground),
            stuck: channel(Attribute::Stuck),
            stuck_anchor: channel(Attribute::StuckAnchor),
            hit: channel(Attribute::Hit),
            trail: channel(Attribute::Trail),
            strand: channel(Attribute::Strand),
            custom: channel(Attribute::Custom),
            custom_count: layout.custom.channels,
            tag: channel(Attribute::Tag),
            layers: channel(Attribute::Layers),
            way: channel(Attribute::Way),
            compression: channel(Attribute::Compression),
            owed_way: channel(Attribute::OwedWay),
            after_wait: channel(Attribute::AfterWait),
            ground_tag: channel(Attribute::GroundTag),
            trail_points: layout.trail_points,
            is_half_precision: layout.is_half_precision.into(),
            ..default()
        }
    }
}
