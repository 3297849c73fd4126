//! Which particles enter and leave sensors.
//!
//! Each step lists the particles that are inside a sensor or have passed through it. The events are the differences between those
//! lists, so they pair up whatever has moved, was born or has died.

use std::collections::BTreeMap;

use bevy::prelude::*;

use super::{step_feedback::EventSource, trigger::Subject};
use crate::simulation::data::{
    attribute_fields::AttributeValues, id::ParticleId, particle_data::ParticleData,
};

macro_rules! sensor_event {
    ($(#[$docs:meta])* $name:ident) => {
        $(#[$docs])*
        #[derive(EntityEvent, Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            /// The sensor.
            pub entity: Entity,
            /// The particle's swarm.
            pub swarm: Entity,
            /// The particle.
            pub particle: ParticleId,
            /// The step of the [`SimulationClock`](crate::SimulationClock).
            pub step: u64,
            /// Who made it. See [`ParticleData`].
            pub emitter: Option<Entity>,
            /// The tag of its emitter or burst.
            pub tag: u32,
            /// Its attributes when it was last seen inside.
            pub attributes: AttributeValues,
        }

        impl $name {
            fn new(entity: Entity, step: u64, particle: ParticleId, (swarm, data): Member) -> Self {
                let ParticleData { emitter, tag, attributes } = data;
                Self { entity, swarm, particle, step, emitter, tag, attributes }
            }
        }
    };
}

sensor_event! {
    /// Triggered on a [`ParticleSensor::with_events`](crate::ParticleSensor::with_events) when a particle's centre comes to be
    /// inside it. That is swept, so one that passes through within a step enters and leaves.
    ParticleEntered
}

sensor_event! {
    /// Triggered once after each [`ParticleEntered`], when that particle is outside, dead or gone.
    ParticleLeft
}

/// A particle's swarm, and what it carries.
type Member = (Entity, ParticleData);

/// The particles inside a sensor, as of the latest list.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
struct Members {
    list: u64,
    inside: BTreeMap<ParticleId, Member>,
}

/// All that is needed to understand one list. In its records, the number is the index of a sensor, and the value's first
/// component is 1 if the particle is inside that and 0 if it has passed through.
pub(crate) struct SensorList {
    /// Later lists have higher numbers.
    pub number: u64,
    pub step: u64,
    pub sensors: Vec<Entity>,
    pub sources: Vec<EventSource>,
}

impl SensorList {
    pub fn deliver<'a>(&self, world: &mut World, records: impl Iterator<Item = &'a [u32]>) {
        let mut by_sensor = vec![BTreeMap::new(); self.sensors.len()];
        for Subject { record, swarm, id, data, .. } in
            records.map(|words| Subject::read(&self.sources, words))
        {
            by_sensor[record.number as usize].insert(id, (record.value.x > 0.0, (swarm, data)));
        }
        for (&entity, touching) in self.sensors.iter().zip(by_sensor) {
            let Ok(mut sensor) = world.get_entity_mut(entity) else {
                continue;
            };
            let mut members = sensor.entry::<Members>().or_default().into_mut();
            // A list with no swarm on the GPU may pass one that has.
            if members.list > self.number {
                continue;
            }
            let (mut gone, mut entered) = (std::mem::take(&mut members.inside), Vec::new());
            members.list = self.number;
            let mut passed = Vec::new();
            for (id, (is_inside, member)) in touching {
                if gone.remove(&id).is_none() {
                    entered.push(ParticleEntered::new(entity, self.step, id, member.clone()));
                }
                match is_inside {
                    true => _ = members.inside.insert(id, member),
                    false => passed.push((id, member)),
                }
            }
            let left = gone
                .into_iter()
                .chain(passed)
                .map(|(id, member)| ParticleLeft::new(entity, self.step, id, member));
            // An observer may despawn the sensor.
            entered.into_iter().for_each(|event| {
                _ = world.entities().contains_spawned(entity).then(|| world.trigger(event))
            });
            left.for_each(|event| {
                _ = world.entities().contains_spawned(entity).then(|| world.trigger(event))
            });
            world.flush();
        }
    }
}
