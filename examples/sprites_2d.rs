//! Particles in 2D: tumbling petals settle on hills, while a wisp stirs them and sheds stars.

mod common;

use bevy::{camera::ScalingMode, post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, gradient};

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse()
        .app("sprites_2d", 330)
        .add_systems(Startup, (emit, scenery))
        .add_systems(Update, fly)
        .run()
}

#[derive(Component)]
struct Wisp;

fn emit(mut commands: Commands, mut effects: ResMut<Assets<Effect>>, assets: Res<AssetServer>) {
    let tumbling = ParticleTexture::new(assets.load("textures/petal.png"))
        .flipbook(4, 2)
        .frames_per_second(7.0)
        .random_start();
    let petals = Effect::new(1_500)
        .with(Planar)
        .with(Rate(40.0))
        .with(Prewarm(16.0))
        .with(Lifetime::between(12.0, 16.0))
        .with(Shape::cuboid(Vec3::new(2_000.0, 0.0, 0.0)))
        .with(Gravity(Vec3::Y * -90.0))
        .with(Drag(0.2..0.9))
        .with(Wind::new(Vec3::X * 80.0).grip(0.7))
        .with(CurlNoise::new(60.0, 220.0))
        .with(Collision::bounce(0.0).friction(1.5).radius(2.0))
        .with(tumbling)
        .with(Spin::RANDOM.speed_between(-1.0, 1.0))
        .with(Size(Varying::between(9.0, 24.0).and_over_life([(0.9, 1.0), (1.0, 0.0)])))
        .with(Blend::Alpha);
    commands.spawn((Emitter::new(effects.add(petals)), Transform::from_xyz(-250.0, 400.0, 5.0)));

    let stars = Effect::new(2_000)
        .with(Planar)
        .with(Layers(0))
        .with(RateOverDistance(0.45))
        .with(Lifetime::between(0.5, 2.6))
        .with(Launch::any_direction(0.0..45.0).inherit(0.1))
        .with(Drag(1.0))
        .with(Gravity(Vec3::Y * -20.0))
        .with(ParticleTexture::new(assets.load("textures/star.png")))
        .with(Size(
            Varying::one_of([12.0, 14.0, 18.0, 24.0, 56.0]).and_over_life([(0.0, 1.0), (1.0, 0.0)]),
        ))
        .with(Tint(VaryingColor::over_life([
            (0.0, LinearRgba::rgb(2.0, 5.0, 6.0)),
            (0.4, LinearRgba::rgb(5.0, 3.0, 0.8)),
            (1.0, LinearRgba::rgb(4.0, 0.5, 0.6)),
        ])));
    let stirring = ForceField::new(Vortex::new(Dir3::Z, 500.0)).within(170.0).fading_over(120.0);
    commands.spawn((Wisp, Emitter::new(effects.add(stars)), stirring));
}

fn fly(time: Res<Time>, mut wisp: Single<&mut Transform, With<Wisp>>) {
    let turn = 1.2 * time.elapsed_secs();
    wisp.translation =
        Vec3::new(440.0 * (turn + 0.6).sin(), 40.0 + 130.0 * (2.0 * turn).sin(), 6.0);
}

fn scenery(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<ColorMaterial>>,
) {
    let scaling_mode = ScalingMode::AutoMax { max_width: 1280.0, max_height: 720.0 };
    commands.spawn((
        Camera2d,
        Projection::from(OrthographicProjection {
            scaling_mode,
            ..OrthographicProjection::default_2d()
        }),
        Bloom::NATURAL,
    ));
    let mut flat = |mesh: Mesh, color: Color, at: Vec3| {
        (
            Mesh2d(meshes.add(mesh)),
            MeshMaterial2d(materials.add(color)),
            Transform::from_translation(at),
        )
    };
    let disc = |radius: f32| Circle::new(radius).mesh().resolution(256).build();

    commands.spawn(flat(
        gradient(
            Vec2::new(1280.0, 720.0),
            Color::srgb(0.5, 0.22, 0.36),
            Color::srgb(0.03, 0.04, 0.16),
        ),
        Color::WHITE,
        Vec3::ZERO,
    ));
    commands.spawn(flat(disc(70.0), Color::srgb(1.0, 0.92, 0.78), Vec3::new(-380.0, 190.0, 1.0)));
    for (x, top, radius) in [(-480.0, -130.0, 620.0), (90.0, -170.0, 500.0), (560.0, -100.0, 560.0)]
    {
        commands.spawn(flat(
            disc(radius),
            Color::srgb(0.22, 0.13, 0.29),
            Vec3::new(x, top - radius, 2.0),
        ));
    }
    for (x, top, radius) in [(-330.0, -230.0, 900.0), (470.0, -250.0, 1_100.0)] {
        commands.spawn((
            flat(disc(radius), Color::srgb(0.06, 0.05, 0.14), Vec3::new(x, top - radius, 3.0)),
            ParticleCollider::from(Circle::new(radius)),
        ));
    }
}
