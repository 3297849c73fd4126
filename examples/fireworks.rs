//! Rockets burst into stars, and stars into glitter: sub-emitters and trails, all on the GPU.

mod common;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit, Props, gradient, unlit};

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse().app("fireworks", 400).add_systems(Startup, (launch, scenery)).run()
}

fn glow(light: f32) -> LinearRgba {
    LinearRgba::rgb(light, light, light)
}

fn launch(mut commands: Commands, mut effects: ResMut<Assets<Effect>>, assets: Res<AssetServer>) {
    let glitter = Effect::new(40_000)
        .with(Lifetime::between(0.3, 1.3))
        .with(Launch::any_direction(0.0..1.5).inherit(0.1))
        .with(Gravity(Vec3::Y * -1.5))
        .with(Size(0.1..0.22))
        .with(Tint(VaryingColor::over_life([
            (0.0, LinearRgba::rgb(7.0, 3.6, 1.2)),
            (1.0, LinearRgba::rgb(0.6, 0.1, 0.0)),
        ])));
    let glitter = effects.add(glitter);

    let crackle = Effect::new(4_000)
        .with(Lifetime::between(0.1, 0.35))
        .with(Shape::sphere(0.6))
        .with(ParticleTexture::new(assets.load("textures/star.png")))
        .with(Size(Varying::over_life([(0.0, 0.0), (0.3, 1.6), (1.0, 0.0)])))
        .with(Tint(glow(9.0)));

    let stars = Effect::new(6_000)
        .with(Lifetime::between(1.7, 2.6))
        .with(Launch::any_direction(24.0..28.0).inherit(0.3))
        .with(Gravity(Vec3::Y * -3.0))
        .with(Drag(1.5))
        .with(Size(0.26))
        .with(Tint(VaryingColor::over_life([
            (0.0, glow(1.0)),
            (0.2, glow(8.0)),
            (0.7, glow(5.0)),
            (1.0, glow(0.0)),
        ])))
        .with(Trail::new(1.0).width(Varying::over_life([(0.0, 0.5), (1.0, 0.05)])))
        .with(SubEmitter::every(0.05, glitter.clone(), 1).chance(0.15))
        .with(SubEmitter::on_death(effects.add(crackle), 2).chance(0.4));

    let colors =
        [(1.0, 0.08, 0.1), (1.0, 0.42, 0.08), (0.1, 0.8, 0.3), (0.1, 0.35, 1.0), (0.7, 0.12, 1.0)];
    let rockets = Effect::new(32)
        .with(Seed(11))
        .with(Rate(3.0))
        .with(Lifetime::between(1.5, 2.1))
        .with(Shape::cuboid(Vec3::new(96.0, 0.0, 30.0)))
        .with(Launch::along(Dir3::Y, 22.0..33.0).spread(0.12))
        .with(Gravity(Vec3::Y * -9.8))
        .with(Size(0.35))
        .with(Tint(VaryingColor::one_of(
            colors.map(|(red, green, blue)| Color::linear_rgb(red, green, blue)),
        )))
        .with(SubEmitter::every(0.01, glitter, 6))
        .with(SubEmitter::on_death(effects.add(stars), 320).inherit_tint());
    commands.spawn(Emitter::new(effects.add(rockets)));
}

fn scenery(mut commands: Commands, mut props: Props) {
    commands.spawn((
        Orbit { focus: Vec3::Y * 28.0, distance: 80.0, yaw: 0.0, pitch: -0.2 },
        Bloom::NATURAL,
    ));
    let sky = gradient(Vec2::new(900.0, 190.0), Color::srgb(0.11, 0.08, 0.2), Color::BLACK);
    commands.spawn((props.of(sky, unlit(Color::WHITE)), Transform::from_xyz(0.0, 55.0, -150.0)));

    let (tower, mut random) = (
        props.of(Cuboid::default(), unlit(Color::srgb(0.012, 0.012, 0.03))),
        fastrand::Rng::with_seed(1),
    );
    for index in -40..=40 {
        let size = Vec3::new(2.0 + 2.0 * random.f32(), 42.0 + 22.0 * random.f32().powi(3), 3.0);
        commands.spawn((
            tower.clone(),
            Transform::from_xyz(2.2 * index as f32, -20.0, 18.0).with_scale(size),
        ));
    }
}
