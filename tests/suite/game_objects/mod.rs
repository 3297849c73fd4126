//! Particles as game objects: their attributes and owners, hits between swarms, steps, and saving.

mod answers;
mod attributes;
mod hits;
mod hooks;
mod kernels;
#[cfg(feature = "debug_overlay")]
mod overlay;
mod owners;
mod rewinding;
pub mod saving;
mod sensors;
mod steps;

use bevy::prelude::*;
use bevy_motes::{AttributeFields, Twin, TwinParticle, Twins, prelude::*};

pub use self::hits::fighters;
use crate::rig::*;

#[derive(Reflect, Default, Clone, Copy, Debug, PartialEq)]
struct Unit {
    health: i32,
    heat: f32,
    home: Vec2,
    ammo: u32,
}

const UNIT: &str = "
#import bevy_motes::behaviour::{Particle, raise}
struct Attributes { health: i32, heat: f32, home: vec2<f32>, ammo: u32 }
fn update(particle: ptr<function, Particle>, own: ptr<function, Attributes>) {
    if (*own).health < 0 {
        raise(*particle, (*particle).tag, vec4(f32((*particle).layers)));
        (*own).heat = 99.0;
        (*particle).alive = false;
    }
}";

/// A unit dies once its health is negative.
struct UnitTwin;

impl Twin for UnitTwin {
    fn fields() -> AttributeFields {
        AttributeFields::of::<Unit>()
    }

    fn update(&self, particle: &mut TwinParticle) {
        let own: Unit = particle.read();
        if own.health < 0 {
            particle.raise(particle.tag, Vec4::splat(particle.layers.0 as f32));
            particle.write(&Unit { heat: 99.0, ..own });
            particle.alive = false;
        }
    }
}

/// A behaviour that runs on both backends.
fn behaviour<T: Twin>(
    rig: &mut Rig,
    text: &str,
    twin: impl Fn() -> T + Send + Sync + 'static,
) -> Behaviour {
    let shader = rig.add::<Shader>(Shader::from_wgsl(text.to_owned(), "behaviour.wgsl"));
    rig.world().resource_mut::<Twins>().add(shader.clone(), move |_| Some(twin()));
    Behaviour::new(shader)
}

fn units(rig: &mut Rig, capacity: u32) -> Effect {
    Effect::new(capacity).with(behaviour(rig, UNIT, || UnitTwin))
}

/// The attributes of a swarm's particles, in the order of their birth.
fn attributes_of<T: bevy_motes::AttributeStruct>(rig: &mut Rig, swarm: Entity) -> Vec<T> {
    let snapshot = rig.snapshot(swarm);
    let mut all: Vec<_> = snapshot.iter().zip(snapshot.attributes::<T>().unwrap()).collect();
    all.sort_by_key(|(particle, _)| particle.id);
    all.into_iter().map(|(_, attributes)| attributes).collect()
}

/// Places points with attributes, in a running swarm.
fn place<T: bevy_motes::AttributeStruct>(
    rig: &mut Rig,
    swarm: Entity,
    all: impl IntoIterator<Item = (Point, T)>,
) {
    let (points, attributes): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    rig.world()
        .trigger(SpawnPoints::new(swarm, points.into_iter().collect()).with_attributes(attributes));
    rig.settle_all();
}

fn random_vector(random: &mut fastrand::Rng, reach: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| reach * (2.0 * random.f32() - 1.0)))
}

/// All that can be seen of a swarm's particles, bit for bit.
pub fn state_of(snapshot: &ParticleSnapshot) -> Vec<String> {
    let state = |(index, own): (usize, bevy_motes::ParticleState)| {
        let attributes = snapshot.data(index).unwrap().attributes;
        format!(
            "{} {:?} {:?} {:?} {} {attributes:?}",
            own.id.serial(),
            own.position,
            own.velocity,
            own.age,
            own.tag
        )
    };
    snapshot.iter().enumerate().map(state).collect()
}
