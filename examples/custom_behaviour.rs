//! Particles trace a strange attractor, by the functions in `assets/shaders/attractor.wgsl`.

mod common;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit};

fn main() -> AppExit {
    Flags::parse()
        .app("custom_behaviour", 420)
        .add_systems(Startup, setup)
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
