//! A jet of fire sweeps over three dummies. Each particle that hits one does damage.

mod common;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit, Props, caption, matte, unlit};

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse()
        .app("flamethrower", 250)
        .add_systems(Startup, (ignite, scenery))
        .add_systems(Update, (sweep, burn, show_health).chain())
        .run()
}

#[derive(Component)]
struct Nozzle;

/// From 1 to 0.
#[derive(Component)]
struct Health(f32);

#[derive(Component)]
struct HealthBar;

fn ignite(
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    assets: Res<AssetServer>,
    mut props: Props,
) {
    let heat = VaryingColor::over_life([
        (0.0, LinearRgba::new(0.3, 0.6, 4.0, 0.5)),
        (0.12, LinearRgba::new(3.0, 1.3, 0.4, 0.45)),
        (0.55, LinearRgba::new(2.6, 0.6, 0.07, 0.35)),
        (1.0, LinearRgba::new(0.8, 0.07, 0.0, 0.0)),
    ]);
    let embers = Effect::new(1_000)
        .with(Lifetime::between(0.3, 1.0))
        .with(Launch::along(Dir3::Y, 1.0..5.0).spread(1.2))
        .with(Gravity(Vec3::Y * -3.0))
        .with(Billboard::stretched(0.025))
        .with(Size(0.018))
        .with(Tint(LinearRgba::rgb(18.0, 5.0, 0.7)));
    let flames = Effect::new(500)
        .with(Rate(300.0))
        .with(Lifetime::between(0.6, 1.05))
        .with(Launch::along(Dir3::X, 11.0..14.0).spread(0.06))
        .with(Drag(1.4))
        .with(Gravity(Vec3::Y * 2.0))
        .with(CurlNoise::new(5.0, 0.8).pace(2.0))
        .with(Collision::bounce(0.05).radius(0.08))
        .with(SubEmitter::on_collision(effects.add(embers), 2).chance(0.3))
        .with(ParticleTexture::new(assets.load("textures/flame.png")).flipbook(4, 4).blend_frames())
        .with(Spin::RANDOM.speed_between(-2.0, 2.0))
        .with(Size(Varying::between(0.8, 1.3).and_over_life([
            (0.0, 0.12),
            (0.4, 0.75),
            (1.0, 1.6),
        ])))
        .with(Tint(heat));

    let barrel = Mesh::from(Cylinder::new(0.06, 0.9))
        .rotated_by(Quat::from_rotation_z(90_f32.to_radians()))
        .translated_by(Vec3::X * -0.45);
    let glow = |x| {
        (
            PointLight {
                color: Color::srgb(1.0, 0.5, 0.15),
                intensity: 160_000.0,
                radius: 0.5,
                ..default()
            },
            Transform::from_xyz(x, 0.3, 0.0),
        )
    };
    commands.spawn((
        Nozzle,
        Emitter::new(effects.add(flames)),
        props.of(barrel, Color::srgb(0.4, 0.4, 0.45)),
        Transform::from_xyz(-3.2, 1.1, 0.0),
        children![glow(1.5), glow(3.5)],
    ));
}

fn sweep(time: Res<Time>, mut nozzle: Single<&mut Transform, With<Nozzle>>) {
    nozzle.rotation = Quat::from_rotation_y(0.42 * (0.8 * time.elapsed_secs()).sin());
}

/// `Hits` has each hit in exactly one frame, so the damage is the same at any frame rate.
fn burn(time: Res<Time>, mut dummies: Query<(&mut Health, &Hits)>) {
    for (mut health, hits) in &mut dummies {
        health.0 =
            (health.0 - 0.004 * hits.count() as f32 + 0.05 * time.delta_secs()).clamp(0.0, 1.0);
    }
}

fn show_health(
    mut bars: Query<(&mut Transform, &ChildOf), With<HealthBar>>,
    dummies: Query<(&Health, &Hits)>,
    mut text: Single<&mut Text>,
) -> Result {
    for (mut bar, dummy) in &mut bars {
        bar.scale.x = dummies.get(dummy.parent())?.0.0;
    }
    text.0 = format!("{} hits", dummies.iter().map(|(_, hits)| hits.total()).sum::<u64>());
    Ok(())
}

fn scenery(mut commands: Commands, mut props: Props) {
    let fog = DistanceFog {
        color: Color::BLACK,
        falloff: FogFalloff::Linear { start: 9.0, end: 20.0 },
        ..default()
    };
    commands.spawn((
        Orbit { focus: Vec3::new(0.3, 1.2, 0.0), distance: 7.2, yaw: -0.35, pitch: 0.25 },
        Bloom::NATURAL,
        fog,
    ));
    commands.spawn((
        props.of(Plane3d::new(Vec3::Y, Vec2::splat(40.0)), matte(Color::srgb(0.25, 0.24, 0.24))),
        ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)),
    ));
    commands.spawn(caption(""));

    let body = Capsule3d::new(0.35, 1.1);
    for (x, z) in [(1.3, -1.6), (2.0, 0.0), (1.3, 1.6)] {
        let bar = |props: &mut Props, color, z| {
            (props.of(Rectangle::new(0.9, 0.07), unlit(color)), Transform::from_xyz(0.0, 1.25, z))
        };
        let bars = children![
            bar(&mut props, Color::srgb(0.25, 0.05, 0.05), 0.0),
            (HealthBar, bar(&mut props, Color::srgb(0.3, 0.9, 0.4), 0.01))
        ];
        let looks = props.of(body, matte(Color::srgb(0.55, 0.5, 0.42)));
        commands.spawn((
            Health(1.0),
            ParticleCollider::from(body),
            Hits::default(),
            looks,
            Transform::from_xyz(x, 0.9, z),
            bars,
        ));
    }
}
