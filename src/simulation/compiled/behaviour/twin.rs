//! Behaviours in Rust, for swarms on the CPU.

use std::sync::Arc;

use bevy::{platform::collections::HashMap, prelude::*};

use super::others::{Contact, Hit, Others};
use crate::{
    effect::{behaviour::Behaviour, collision::Layers},
    maths::{USER_STREAM, hash_random, in_cone},
    simulation::data::attribute_fields::{
        AttributeFields, AttributeStruct, struct_from_words, struct_words,
    },
};

/// Does on the CPU what a [`Behaviour`]'s WGSL does on the GPU. Add it to [`Twins`].
///
/// Each method stands for the WGSL function of its name, and is called from many threads.
pub trait Twin: Send + Sync + 'static {
    /// The fields of the WGSL's `Attributes`, as `AttributeFields::of::<MyStruct>()`.
    ///
    /// The game can give, change and read the attributes of particles on the CPU only if their twin has these. The twin then
    /// uses [`TwinParticle::read`] and [`write`](TwinParticle::write).
    fn fields() -> AttributeFields
    where
        Self: Sized,
    {
        AttributeFields::default()
    }

    /// For a twin with no [`fields`](Self::fields), the length of [`TwinParticle::attributes`]: at most 64.
    fn attributes(&self) -> usize {
        0
    }

    /// Runs once, at birth.
    fn spawn(&self, _particle: &mut TwinParticle) {}

    /// Runs once a step, before the move.
    fn update(&self, _particle: &mut TwinParticle) {}

    /// Runs once a step, before `update`, if the behaviour has [a radius](Behaviour::neighbours_within).
    fn interact(&self, _particle: &mut TwinParticle, _neighbours: &[Neighbour]) {}

    /// Runs once a step, before all the others.
    fn think(&self, _particle: &mut TwinParticle, _others: &Others) {}

    /// Runs after a move, for each collider that the particle has hit in it.
    fn collide(&self, _particle: &mut TwinParticle, _contact: &Contact) {}

    /// Runs after a step, for each particle that this one has [hit](crate::HitParticles) in it.
    fn hit(&self, _particle: &mut TwinParticle, _hit: &Hit) {}

    /// Runs after a step, for each particle that has hit this one in it.
    fn was_hit(&self, _particle: &mut TwinParticle, _hit: &Hit) {}

    /// Multiplies the particle's colour.
    fn color(&self, _particle: &TwinParticle) -> LinearRgba {
        LinearRgba::WHITE
    }

    /// Multiplies the particle's size.
    fn size(&self, _particle: &TwinParticle) -> f32 {
        1.0
    }
}

/// What a [`Twin`] works with. Only changes to the first four fields count.
#[derive(Debug)]
pub struct TwinParticle<'a> {
    /// In world space.
    pub position: Vec3,
    /// In world space.
    pub velocity: Vec3,
    /// Clear it to kill the particle.
    pub alive: bool,
    /// The particle's custom attributes, which start as zeros unless the game gives them. An integer of
    /// [`Twin::fields`] is here as its bits.
    pub attributes: &'a mut [f32],
    /// In seconds.
    pub age: f32,
    /// In seconds. It is 1e30 for a particle that never dies of age.
    pub lifetime: f32,
    /// The low 32 bits of its serial number.
    pub id: u32,
    /// Where its emitter or burst was when it was born.
    pub origin: Vec3,
    /// How much its emitter or burst scales the whole effect.
    pub scale: f32,
    /// The length of the step, in seconds.
    pub dt: f32,
    /// The swarm's time at the end of the step.
    pub time: f32,
    /// The tag of its emitter or burst.
    pub tag: u32,
    /// Its layers.
    pub layers: Layers,
    pub(crate) seed: u32,
    pub(crate) raised: &'a mut Vec<RaisedEvent>,
}

/// One call of [`TwinParticle::raise`].
#[derive(Debug)]
pub(crate) struct RaisedEvent {
    pub position: Vec3,
    pub tag: u32,
    pub value: Vec4,
}

impl TwinParticle<'_> {
    /// Its attributes, as the struct of [`Twin::fields`].
    pub fn read<T: AttributeStruct>(&self) -> T {
        struct_from_words(self.attributes.iter().map(|number| number.to_bits()))
    }

    /// Replaces its attributes with those of that struct.
    pub fn write(&mut self, attributes: &impl AttributeStruct) {
        self.attributes
            .iter_mut()
            .zip(struct_words(attributes))
            .for_each(|(own, word)| *own = f32::from_bits(word));
    }

    /// Each of the user's streams has two random numbers, and `lane` picks one.
    fn random_lane(&self, stream: u32, lane: u32) -> f32 {
        hash_random(self.seed, self.id, stream.wrapping_mul(2).wrapping_add(USER_STREAM + lane))
    }

    /// The number in [0, 1) that `random` gives in WGSL.
    pub fn random(&self, stream: u32) -> f32 {
        self.random_lane(stream, 0)
    }

    /// The unit vector that `random_direction` gives in WGSL.
    pub fn random_direction(&self, stream: u32) -> Vec3 {
        in_cone(Vec3::Y, 2.0, Vec2::new(self.random_lane(stream, 0), self.random_lane(stream, 1)))
    }

    /// Triggers a [`ParticleEvent`](crate::ParticleEvent) on the swarm's entity in the next frame.
    pub fn raise(&mut self, tag: u32, value: Vec4) {
        self.raised.push(RaisedEvent { position: self.position, tag, value });
    }
}

/// Another particle, as it was before any [`Twin::interact`] of the step.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Neighbour<'a> {
    /// From the particle to the neighbour.
    pub offset: Vec3,
    /// The length of `offset`.
    pub distance: f32,
    /// The neighbour's velocity.
    pub velocity: Vec3,
    /// The low 32 bits of its serial number.
    pub id: u32,
    /// The neighbour's custom attributes.
    pub attributes: &'a [f32],
}

/// Makes the twin of one file from an effect's parameters.
pub(crate) struct TwinFactory {
    /// No other factory ever has the same number, so a swarm can tell that its own was replaced.
    pub version: u64,
    pub fields: AttributeFields,
    make: Box<dyn Fn(&Behaviour) -> Option<Arc<dyn Twin>> + Send + Sync>,
}

/// The [`Twin`] of each behaviour's file. A swarm on the CPU whose behaviour has none fails, and says so.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::{Twin, TwinParticle, Twins};
/// struct Rise(f32);
///
/// impl Twin for Rise {
///     fn update(&self, particle: &mut TwinParticle) {
///         particle.velocity.y += self.0 * particle.dt;
///     }
/// }
///
/// fn setup(assets: Res<AssetServer>, mut twins: ResMut<Twins>) {
///     twins.add(assets.load("shaders/rise.wgsl"), |behaviour| Some(Rise(behaviour.get_param("lift")?.x)));
/// }
/// ```
#[derive(Resource, Default)]
pub struct Twins {
    factories: HashMap<Handle<Shader>, Arc<TwinFactory>>,
    last_version: u64,
}

impl Twins {
    /// `make` is called whenever an effect with this file changes, and for each emitter or burst that sets
    /// [parameters](crate::Parameter), whose values its behaviour then has. It gives `None` if a parameter is missing.
    pub fn add<T: Twin>(
        &mut self,
        file: Handle<Shader>,
        make: impl Fn(&Behaviour) -> Option<T> + Send + Sync + 'static,
    ) {
        self.last_version += 1;
        let factory = TwinFactory {
            version: self.last_version,
            fields: T::fields(),
            make: Box::new(move |behaviour| Some(Arc::new(make(behaviour)?))),
        };
        self.factories.insert(file, Arc::new(factory));
    }

    pub(crate) fn factory_of(&self, behaviour: &Behaviour) -> Result<&Arc<TwinFactory>, String> {
        self.factories.get(&behaviour.shader).ok_or_else(|| {
            let file = file_of(behaviour);
            format!("the swarm is on the CPU, where {file} cannot run; add a Rust twin for it to `Twins`")
        })
    }
}

fn file_of(behaviour: &Behaviour) -> String {
    behaviour.shader.path().map_or_else(|| "its WGSL".into(), |path| format!("`{path}`"))
}

impl TwinFactory {
    /// How many words of attributes one of its twins keeps for each particle.
    pub fn words_of(&self, twin: &dyn Twin) -> usize {
        if self.fields.is_empty() { twin.attributes() } else { self.fields.numbers() }
    }

    pub fn make(&self, behaviour: &Behaviour) -> Result<Arc<dyn Twin>, String> {
        let problem = match (self.make)(behaviour) {
            _ if self.fields.0.iter().any(|field| field.lanes == 0) => {
                "has a field that is not an `f32`, `i32` or `u32`, or a vector of them; change it"
            }
            Some(twin) if self.words_of(&*twin) <= Behaviour::MAX_FIELDS => return Ok(twin),
            Some(_) => "has more than 64 attributes; use fewer",
            None => "lacks a parameter; give it a value",
        };
        Err(format!("the twin of {} {problem}", file_of(behaviour)))
    }
}
