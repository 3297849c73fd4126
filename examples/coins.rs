//! 5,000 coins pile up, and then fly to the player. The score misses none, and counts none twice.

mod common;

use bevy::{light::EnvironmentMapLight, post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, LastStep, Orbit, Props, caption, matte};

const COINS: u32 = 5_000;
/// The seconds for which they pour, and after which the magnet comes on.
const POURING: f32 = 2.5;
const MAGNET_ON: f32 = 4.5;

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let mut app = Flags::parse().app("coins", 375);
    app.init_resource::<Score>()
        .add_systems(Startup, (pour, scenery))
        .add_systems(Update, (attract, collect))
        .add_observer(|_: On<LastStep>, score: Res<Score>| println!("score {}", score.0))
        .run()
}

#[derive(Resource, Default)]
struct Score(u64);

fn pour(
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    mut meshes: ResMut<Assets<Mesh>>,
    assets: Res<AssetServer>,
) {
    let gold = assets.add(StandardMaterial {
        metallic: 1.0,
        perceptual_roughness: 0.32,
        normal_map_texture: Some(assets.load("textures/coin_normals.png")),
        ..Color::srgb(1.0, 0.8, 0.32).into()
    });
    let disc = meshes.add(Cylinder::new(0.075, 0.018).mesh().resolution(16));
    let coins = Effect::new(COINS)
        .with(Rate(COINS as f32 / POURING))
        .with(Cycle::once(POURING))
        .with(Shape::sphere(0.6))
        .with(Launch::along(Dir3::NEG_Y, 3.0))
        .with(Gravity(Vec3::Y * -9.8))
        .with(MutualCollision::new(0.045).restitution(0.1).friction(0.9))
        .with(Collision::bounce(0.1).friction(2.0).radius(0.03))
        .with(ParticleMesh::new(disc).with_material(gold))
        .with(Size(1.0))
        .with(Spin::between(0.0, 0.9))
        .with(Tint(VaryingColor::between(Color::srgb(0.95, 0.85, 0.7), Color::WHITE)));
    commands.spawn((Emitter::new(effects.add(coins)), Transform::from_xyz(-1.0, 2.6, 0.0)));
}

fn attract(
    mut commands: Commands,
    time: Res<Time>,
    player: Single<(Entity, &mut Transform), With<ParticleSensor>>,
) {
    let (player, mut transform) = player.into_inner();
    transform.translation.y = 1.5 + 0.1 * (2.0 * time.elapsed_secs()).sin();
    // Its reach grows, so that the coins peel off the pile.
    let seconds = (time.elapsed_secs() - MAGNET_ON).clamp(0.0, 6.0);
    let reach = 2.3 + 0.5 * seconds + 0.04 * seconds.powi(4);
    let magnet = ForceField::new(Attractor::new(70.0 * seconds.min(1.0)));
    commands.entity(player).insert(magnet.within(reach).fading_over(0.3));
}

fn collect(purse: Single<&SensorReading>, mut score: ResMut<Score>, mut text: Single<&mut Text>) {
    score.0 += purse.consumed;
    text.0 = format!("Score {}", score.0);
}

fn scenery(mut commands: Commands, mut props: Props, mut images: ResMut<Assets<Image>>) {
    // Metal shows only what it reflects.
    let [above, around] = [Color::srgb(1.0, 0.95, 0.85), Color::srgb(0.45, 0.35, 0.3)];
    let room =
        EnvironmentMapLight::hemispherical_gradient(&mut images, above, around, Color::BLACK);
    let fog = DistanceFog {
        color: Color::BLACK,
        falloff: FogFalloff::Linear { start: 8.0, end: 16.0 },
        ..default()
    };
    commands.spawn((
        Orbit { focus: Vec3::new(0.4, 0.6, 0.0), distance: 4.6, yaw: 0.1, pitch: 0.42 },
        EnvironmentMapLight { intensity: 700.0, ..room },
        Bloom::NATURAL,
        fog,
    ));
    commands.spawn((
        DirectionalLight { illuminance: 3_500.0, shadow_maps_enabled: true, ..default() },
        Transform::from_xyz(-1.0, 3.0, 0.5).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    commands.spawn((
        props.of(Plane3d::new(Vec3::Y, Vec2::splat(40.0)), matte(Color::srgb(0.07, 0.09, 0.16))),
        ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)),
    ));
    commands.spawn(caption(""));

    let orb = props.of(
        Sphere::new(0.35),
        StandardMaterial { emissive: LinearRgba::rgb(1.0, 5.0, 9.0), ..default() },
    );
    let light = PointLight { color: Color::srgb(0.5, 0.8, 1.0), intensity: 200_000.0, ..default() };
    // The air around it is thick, so that coins spiral in and do not orbit.
    let brake = children![ForceField::new(Drag(9.0)).within(2.4).fading_over(1.2)];
    commands.spawn((
        ParticleSensor::sphere(0.4).consuming(),
        orb,
        light,
        Transform::from_xyz(2.2, 1.5, 0.0),
        brake,
    ));
}
