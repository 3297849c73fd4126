//! Particles trace a strange attractor, by the functions in `assets/shaders/attractor.wgsl`.

mod common;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::{Twin, TwinParticle, Twins, prelude::*};
use clap::Parser;
use common::{Flags, Orbit};

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse()
        .app("custom_behaviour", 420)
        .add_systems(Startup, (setup, add_twin))
        .add_systems(Update, breathe)
        .run()
}

fn setup(mut commands: Commands, mut effects: ResMut<Assets<Effect>>, assets: Res<AssetServer>) {
    let behaviour = Behaviour::new(assets.load("shaders/attractor.wgsl"))
        .param("friction", 0.16)
        .param("cool", LinearRgba::rgb(0.02, 0.2, 1.0))
        .param("warm", LinearRgba::rgb(1.0, 0.25, 0.04));
    let threads = Effect::new(60_000)
        .with(Rate(5_000.0))
        .with(Lifetime::between(8.0, 12.0))
        .with(Shape::sphere(3.0))
        .with(behaviour)
        .with(Size(0.014))
        .with(Trail::new(0.3).segments(6))
        .with(Tint(VaryingColor::over_life(
            [(0.0, 0.0), (0.1, 0.0), (0.3, 0.6), (0.9, 0.6), (1.0, 0.0)]
                .map(|(at, alpha)| (at, Color::WHITE.with_alpha(alpha))),
        )));
    let swarm = commands.spawn(Swarm::new(effects.add(threads))).id();
    commands.spawn(Emitter::new(swarm));
    commands.spawn((
        Orbit { focus: Vec3::NEG_Y * 0.2, distance: 13.0, yaw: -0.5, pitch: 0.3 },
        Bloom::NATURAL,
    ));
}

/// A parameter can change on every frame, with nothing compiled again.
fn breathe(time: Res<Time>, swarm: Single<&Swarm>, mut effects: ResMut<Assets<Effect>>) {
    if let Some(behaviour) =
        effects.get_mut(swarm.effect()).as_deref_mut().and_then(Effect::behaviour_mut)
    {
        behaviour.set_param("friction", 0.16 + 0.015 * (0.3 * time.elapsed_secs()).sin());
    }
}

/// The same behaviour in Rust, for machines with no compute shaders. Its attributes are pace and heat.
struct Thomas {
    friction: f32,
    cool: Vec4,
    warm: Vec4,
}

impl Twin for Thomas {
    fn attributes(&self) -> usize {
        2
    }

    fn spawn(&self, particle: &mut TwinParticle) {
        particle.attributes[0] = 2.5 + 2.0 * particle.random(0);
    }

    fn update(&self, particle: &mut TwinParticle) {
        let flow = |place: Vec3| place.yzx().map(f32::sin) - self.friction * place;
        let (here, pace, heat) =
            (particle.position, particle.attributes[0], particle.attributes[1]);
        let current = flow(here + flow(here) * pace * 0.5 * particle.dt);
        let glow = SmoothStepCurve.sample_clamped((current.length() - 0.5) / 0.8);
        particle.velocity = current * pace;
        particle.attributes[1] = heat.lerp(glow, 8.0 * particle.dt);
    }

    fn color(&self, particle: &TwinParticle) -> LinearRgba {
        LinearRgba::from_vec4(self.cool.lerp(self.warm, particle.attributes[1]))
    }
}

fn add_twin(mut twins: ResMut<Twins>, assets: Res<AssetServer>) {
    twins.add(assets.load("shaders/attractor.wgsl"), |behaviour| {
        let value = |name| behaviour.get_param(name);
        Some(Thomas { friction: value("friction")?.x, cool: value("cool")?, warm: value("warm")? })
    });
}
