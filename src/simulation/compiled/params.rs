//! What an effect's parameters come to for one emitter or burst.

use std::{f32::consts::PI, sync::Arc};

use bevy::prelude::*;

use super::{behaviour::twin::Twin, effect::EffectCode, user_fields::encode_params};
use crate::{
    effect::{
        Effect,
        parameter::{Driven, NamedParams, Param},
    },
    gpu::record::Record,
    simulation::{
        data::driven::DrivenRecord,
        fault::{SwarmError, unusable},
    },
};

/// Driven factors are at most this, as those of an `Emitter` are.
const MOST_FACTOR: f32 = 1e9;
/// The births of a step's events must still add up within 32 bits.
const MOST_EVENT_FACTOR: f32 = 100.0;
/// A lifetime is multiplied by no less than this, since a range of zeros stands for endless lives.
const LEAST_LIFETIME_FACTOR: f32 = 1e-6;

pub(crate) struct InstanceParams {
    /// The values that the emitter or burst has set. Sub-emitters get them too.
    pub given: Arc<NamedParams>,
    /// The id of the compiled effect that the rest is for.
    pub effect: u64,
    /// Factors on the rates, the colour and the size.
    pub rate: f32,
    pub tint: Vec4,
    pub size: f32,
    pub driven: DrivenRecord,
    /// For culling: about the most that its effect's own forces accelerate a particle.
    pub top_acceleration: f32,
    /// Its [block](crate::simulation::data::driven) of the tables, and the entry within that of the material's `Params`.
    pub block: Vec<UVec4>,
    pub first_material_param: u32,
    /// Its behaviour on the CPU.
    pub twin: Option<Arc<dyn Twin>>,
}

/// The value of each of an effect's parameters for one instance.
struct Values<'a> {
    effect: &'a Effect,
    given: &'a NamedParams,
}

impl<'a> Values<'a> {
    /// A given value of the wrong type has been reported, and counts as not given.
    fn get(&self, name: &str) -> Option<&'a Param> {
        let default = &self.effect.parameter(name)?.default;
        let suits = |value: &&Param| value.0.len() == default.0.len() && value.is_valid();
        Some(self.given.get(name).filter(suits).unwrap_or(default))
    }

    fn driving(&self, setting: Driven) -> Option<&'a Param> {
        self.get(&self.effect.drives.iter().find(|drive| drive.setting == setting)?.parameter)
    }

    /// A factor for each component. A number stands for the first three.
    fn factors(&self, setting: Driven) -> Vec4 {
        let factors = self.driving(setting).map_or(Vec4::ONE, |value| match value.0.len() {
            1 => value.to_vec4().xxx().extend(1.0),
            3 => value.to_vec4().with_w(1.0),
            _ => value.to_vec4(),
        });
        factors.clamp(Vec4::ZERO, Vec4::splat(MOST_FACTOR))
    }

    fn factor(&self, setting: Driven) -> f32 {
        self.factors(setting).x
    }

    fn driven(&self) -> DrivenRecord {
        let Effect { launch, gravity, planar, .. } = self.effect;
        let direction =
            self.driving(Driven::Direction).and_then(|value| value.to_vec4().xyz().try_normalize());
        let gravity =
            self.driving(Driven::Gravity).map_or(gravity.0, |value| match value.0.len() {
                1 => gravity.0 * value.to_vec4().x,
                _ => value.to_vec4().xyz(),
            });
        DrivenRecord {
            // The sign of a spawn's stretch must outlast this factor.
            stretch: self.factors(Driven::Shape).xyz().max(Vec3::splat(1e-12)),
            speed: self.factor(Driven::Speed),
            direction: direction.or(launch.direction).unwrap_or_default(),
            spread: (launch.spread * self.factor(Driven::Spread)).min(PI),
            gravity: if planar.is_some() { gravity.with_z(0.0) } else { gravity },
            drag: self.factor(Driven::Drag),
            lifetime: self.factor(Driven::Lifetime).max(LEAST_LIFETIME_FACTOR),
            forces: self.factor(Driven::Forces),
            event_factor: self.factor(Driven::Rate).min(MOST_EVENT_FACTOR),
            padding: 0,
        }
    }

    fn twin(&self, code: &EffectCode) -> Result<Option<Arc<dyn Twin>>, String> {
        let Some((factory, behaviour)) = code.twins.as_ref().zip(self.effect.behaviour.as_ref())
        else {
            return Ok(None);
        };
        let mut behaviour = behaviour.clone();
        for name in self.effect.parameters.iter().map(|parameter| &parameter.name) {
            if let Some(value) = self.get(name).filter(|_| behaviour.params.get(name).is_none()) {
                behaviour.params.set(name, value.clone());
            }
        }
        factory.make(&behaviour).map(Some)
    }
}

impl InstanceParams {
    /// `id` is that of the compiled effect.
    pub(super) fn new(
        id: u64,
        effect: &Effect,
        code: &EffectCode,
        given: Arc<NamedParams>,
    ) -> Result<Self, SwarmError> {
        let values = Values { effect, given: &given };
        let driven = values.driven();
        let mut block = Vec::new();
        driven.append_to(&mut block);
        if let Some((hooks, behaviour)) = code.hooks.as_ref().zip(effect.behaviour.as_ref()) {
            encode_params(&hooks.params, &behaviour.params, |name| values.get(name), &mut block)
                .map_err(|cause| unusable("behaviour", cause))?;
        }
        let first_material_param = block.len() as u32;
        if let Some((hooks, material)) = code.material.as_ref().zip(effect.look.material.as_ref()) {
            encode_params(&hooks.params, &material.params, |name| values.get(name), &mut block)
                .map_err(|cause| unusable("material", cause))?;
        }
        let forces: f32 = effect.forces.iter().map(|force| force.typical_acceleration()).sum();
        Ok(Self {
            effect: id,
            rate: values.factor(Driven::Rate),
            tint: values.factors(Driven::Tint) * Vec3::ONE.extend(values.factor(Driven::Opacity)),
            size: values.factor(Driven::Size),
            top_acceleration: driven.gravity.length()
                + effect.flocking.map_or(0.0, |flocking| flocking.agility())
                + forces * driven.forces,
            twin: values.twin(code).map_err(|cause| unusable("behaviour", cause))?,
            driven,
            block,
            first_material_param,
            given,
        })
    }

    /// Whether it changes nothing about how particles are drawn.
    pub fn looks_plain(&self) -> bool {
        (self.tint, self.size, self.driven.lifetime) == (Vec4::ONE, 1.0, 1.0)
    }
}
