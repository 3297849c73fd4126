//! A small game that uses every feature, each in a scene of its own.
//!
//! Add a scene to [`scenes`] with each new feature.

use bevy::prelude::*;
use bevy_motes::{Heightfield, Twin, TwinParticle, Twins, prelude::*};

use crate::{behaviour::behaviour, materials::material, picture::texture, rig::Rig};

/// It moves and turns steadily, while the clock runs.
#[derive(Component, Clone, Copy)]
pub struct Moving {
    velocity: Vec3,
    spin: Vec3,
}

impl Moving {
    pub fn advance(&self, transform: &mut Transform, seconds: f32) {
        transform.translation += self.velocity * seconds;
        transform.rotate(Quat::from_scaled_axis(self.spin * seconds));
    }
}

pub fn move_things(
    time: Res<Time>,
    clock: Res<SimulationClock>,
    mut things: Query<(&Moving, &mut Transform)>,
) {
    for (moving, mut transform) in things.iter_mut().filter(|_| !clock.is_paused()) {
        moving.advance(&mut transform, time.delta_secs());
    }
}

/// It draws particles back to where they were born.
struct Homing;

const HOMING: &str = "fn update(p: ptr<function, Particle>) { (*p).velocity += 3.0 * ((*p).origin - (*p).position) * (*p).dt; }";

const FADING: &str =
    "fn fragment(own: Fragment, p: Particle) -> vec4<f32> { return own.color * (1.0 - p.age); }";

impl Twin for Homing {
    fn update(&self, particle: &mut TwinParticle) {
        particle.velocity += 3.0 * (particle.origin - particle.position) * particle.dt;
    }
}

/// What stands in a scene beside its emitter.
#[derive(Clone, Copy)]
pub enum Prop {
    None,
    Floor,
    Terrain,
    /// A closed mesh around the emitter, which turns.
    Drum,
    /// It comes towards the emitter, from above.
    Wall,
    /// A force field that pulls particles into a sensor, which consumes them.
    Drain,
}

#[derive(Clone)]
pub struct Scene {
    pub name: &'static str,
    pub effect: Handle<Effect>,
    pub prop: Prop,
    pub layers: Layers,
    /// Its particles feel each other, so that only their crowd is sure to repeat.
    pub is_chaotic: bool,
}

/// `copies` is how many instances each effect must have room for.
pub fn scenes(rig: &mut Rig, copies: u32) -> Vec<Scene> {
    let plain = Effect::new(200 * copies).with(Size(0.2)).with(Tint(LinearRgba::gray(0.1)));
    let stream = plain.clone().with(Rate(200.0)).with(Launch::along(Dir3::Y, 3.0..4.0).spread(0.3));
    let falling = stream.clone().with(Gravity(Vec3::Y * -9.8));
    let crowd = plain.clone().with(Pulse::of(100)).with(Shape::sphere(0.5));
    let spark = rig.effect(plain.clone().with(Launch::along(Dir3::X, 1.0).spread(0.5)));
    let arrow = ParticleMesh::new(rig.add(Cuboid::new(0.3, 1.0, 0.3))).along_velocity();
    let card = plain.clone().with(ParticleTexture::new(texture(rig, 1, &[LinearRgba::WHITE])));
    let card = card.with(Billboard::flat(Dir3::Z).aspect(2.0));
    let pulses = plain.with(Pulse::of(20)).with(Cycle::looping(0.11)).with(Lifetime::seconds(0.23));
    let pulses = pulses.with(Launch::any_direction(2.0)).with(Prewarm(1.0));
    let homing = behaviour(rig, "homing.wgsl", HOMING);
    let file = rig.world().resource::<AssetServer>().load("files://homing.wgsl");
    rig.world().resource_mut::<Twins>().add(file, |_| Some(Homing));
    let embers = SubEmitter::every(0.1, spark.clone(), 1);
    let fading = material(rig, "fading.wgsl", FADING);
    let layer = EffectLayer::new(rig.effect(stream.clone().with(Rate::between(100.0, 120.0))));
    let turned =
        layer.clone().delayed(0.1).at(Vec3::X * 0.3).with_rotation(Quat::from_rotation_z(1.0));
    let layered = Effect::layered([layer, turned.with_scale(0.5)]);
    let down = Launch::along(Dir3::NEG_Y, 3.0..4.0).spread(0.3);
    let scenes = [
        (
            "fountain",
            falling
                .clone()
                .with(Drag(1.0))
                .with(Launch::along(Dir3::Y, 3.0).spread(0.3).inherit(0.5)),
            Prop::None,
        ),
        (
            "gun",
            stream.clone().with(Collision::die()).with(SubEmitter::on_collision(spark.clone(), 1)),
            Prop::Wall,
        ),
        (
            "bounce",
            falling
                .clone()
                .with(down)
                .with(Collision::bounce(0.5).friction(0.2))
                .with(Blend::Alpha),
            Prop::Floor,
        ),
        (
            "arrows",
            stream.clone().with(Collision::stick()).with(arrow).with(Blend::Opaque),
            Prop::Wall,
        ),
        (
            "local",
            stream.clone().with(Space::Local).with(Drag(3.0)).with(Trail::new(0.1)),
            Prop::None,
        ),
        ("pulses", pulses.with(SubEmitter::on_death(spark, 1)), Prop::None),
        ("tracks", card.with(RateOverDistance(60.0)).with(WhenFull::Recycle), Prop::None),
        ("drain", stream.clone().with(Attractor::new(1.0)), Prop::Drain),
        ("hill", falling.with(down).with(Collision::bounce(0.3).radius(0.02)), Prop::Terrain),
        (
            "whirl",
            stream.clone().with(Vortex::new(Dir3::Y, 2.0).pull(1.0)).with(SpeedLimit(3.5)),
            Prop::None,
        ),
        ("homing", stream.clone().with(homing), Prop::None),
        ("rockets", stream.clone().with(Rate(40.0)).with(Space::Local).with(embers), Prop::None),
        (
            "spell",
            stream
                .clone()
                .with(Parameter::new("power", 1.0))
                .with(Driven::Speed.by("power"))
                .with(fading),
            Prop::None,
        ),
        (
            "ribbon",
            stream.clone().with(Launch::along(Dir3::Y, 3.0)).with(Ribbon::across(Dir3::X)),
            Prop::None,
        ),
        (
            "beams",
            stream.clone().with(Rate(20.0)).with(Launch::along(Dir3::X, 1.0)).with(Beam::default()),
            Prop::None,
        ),
        ("layers", layered, Prop::None),
        (
            "balls",
            crowd
                .clone()
                .with(MutualCollision::new(0.04))
                .with(Substeps(4))
                .with(Gravity(Vec3::Y * -9.8))
                .with(Collision::bounce(0.1)),
            Prop::Floor,
        ),
        (
            "water",
            crowd
                .clone()
                .with(Fluid::new(0.15))
                .with(Gravity(Vec3::Y * -9.8))
                .with(Collision::bounce(0.0)),
            Prop::Floor,
        ),
        (
            "flock",
            crowd.clone().with(Flocking::new(0.3, 1.0)).with(Launch::along(Dir3::Y, 1.0)),
            Prop::None,
        ),
        ("stars", crowd.with(MutualGravity::new(0.003).softening(0.1)), Prop::None),
        ("drum", stream.with(Collision::bounce(0.5).radius(0.02)), Prop::Drum),
    ];
    let scene = |(index, (name, effect, prop)): (usize, (_, Effect, _))| {
        let layers = Layers(2 << index);
        let effect = if name == "layers" { effect } else { effect.with(layers) };
        Scene {
            name,
            effect: rig.effect(effect),
            prop,
            layers,
            is_chaotic: (16..20).contains(&index),
        }
    };
    scenes.into_iter().enumerate().map(scene).collect()
}

impl Scene {
    /// Spawns its emitter and its prop under `parent`. Returns the entity that counts what reaches the prop.
    pub fn spawn(&self, rig: &mut Rig, swarm: Entity, parent: Entity) -> Entity {
        let moving = Moving { velocity: Vec3::new(1.0, 0.0, 0.4), spin: Vec3::Z * 0.8 };
        let emitter = match self.name {
            "spell" => Emitter::new(swarm).with_param("power", 0.5),
            _ => Emitter::new(swarm),
        };
        rig.spawn((emitter, moving, BeamTarget::Entity(parent), ChildOf(parent)));
        let prop = rig.spawn((Transform::default(), ChildOf(parent)));
        let solid = |shape: ParticleCollider, y| {
            (
                shape.on_layers(self.layers),
                Hits::default(),
                ContactForce::default(),
                Transform::from_xyz(0.0, y, 0.0),
            )
        };
        match self.prop {
            Prop::None => {}
            Prop::Floor => rig.insert(prop, solid(Cuboid::new(8.0, 0.2, 8.0).into(), -0.7)),
            Prop::Terrain => {
                let slope =
                    Heightfield::from_fn(UVec2::splat(5), Vec2::splat(8.0), |at| 0.2 * at.x);
                rig.insert(prop, solid(slope.unwrap().into(), -0.7));
            }
            Prop::Wall => {
                let moving = Moving { velocity: Vec3::NEG_Y * 0.5, spin: Vec3::X * 0.3 };
                rig.insert(prop, (solid(Cuboid::new(4.0, 0.1, 4.0).into(), 0.9), moving));
            }
            Prop::Drum => {
                let drum = (
                    Mesh3d(rig.add(Cuboid::new(3.0, 1.6, 3.0))),
                    Moving { velocity: Vec3::ZERO, spin: Vec3::X * 0.3 },
                );
                rig.insert(prop, solid(ParticleCollider::from_meshes(), 0.0));
                rig.spawn((drum, ChildOf(prop)));
            }
            Prop::Drain => {
                let field =
                    ForceField::new(Attractor::new(10.0)).within(3.0).on_layers(self.layers);
                let sensor = ParticleSensor::sphere(0.4).consuming().on_layers(self.layers);
                rig.insert(prop, (field, sensor, Transform::from_xyz(0.2, 1.0, 0.0)));
            }
        }
        prop
    }
}
