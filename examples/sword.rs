//! A ribbon on a blade, two spells from one file, and lightning between them.

mod common;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit, Props, matte};

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse()
        .app("sword", 100)
        .add_systems(Startup, (cast, forge, scenery))
        .add_systems(Update, (swing, hover))
        .run()
}

#[derive(Component)]
struct Hilt;

/// It hovers about this X.
#[derive(Component)]
struct Orb(f32);

fn cast(mut commands: Commands, assets: Res<AssetServer>) {
    let spell = assets.load::<Effect>("effects/spell.motes.ron");
    let frost = Emitter::new(&spell)
        .with_param("glow", Color::srgb(0.3, 0.65, 1.0))
        .with_param("drift", Vec3::Y * -1.8);
    let venom = Emitter::new(&spell)
        .with_param("glow", Color::srgb(0.45, 1.0, 0.3))
        .with_param("drift", Vec3::Y * 1.2)
        .with_param("power", 1.4);
    let target = commands.spawn((Orb(-2.8), frost)).id();
    let lightning = Emitter::new(assets.load::<Effect>("effects/lightning.motes.ron"));
    commands.spawn((Orb(2.8), venom, children![(lightning, BeamTarget::Entity(target))]));
}

fn forge(mut commands: Commands, mut props: Props, assets: Res<AssetServer>) {
    let steel = StandardMaterial { emissive: LinearRgba::gray(0.5), ..Color::WHITE.into() };
    let outline =
        [[-0.05, -0.58], [0.05, -0.58], [0.04, 0.48], [0.0, 0.64], [-0.04, 0.48]].map(Vec2::from);
    let blade = props.of(Extrusion::new(ConvexPolygon::new_unchecked(outline), 0.02), steel);
    let guard = props.of(Cuboid::new(0.34, 0.05, 0.06), Color::srgb(0.9, 0.65, 0.2));
    let grip = props.of(Capsule3d::new(0.025, 0.3), Color::srgb(0.4, 0.2, 0.12));
    let slash = Emitter::new(assets.load::<Effect>("effects/slash.motes.ron"));
    let at = |y| Transform::from_xyz(0.0, y, 0.0);
    commands.spawn((
        Hilt,
        at(1.0),
        Visibility::default(),
        children![(grip, at(0.3)), (guard, at(0.47)), (blade, slash, at(1.05))],
    ));
}

fn swing(time: Res<Time>, mut hilt: Single<&mut Transform, With<Hilt>>) {
    let now = time.elapsed_secs();
    let lean = Quat::from_euler(EulerRot::ZXY, 0.35 * (1.1 * now).sin(), -1.05, 0.0);
    hilt.rotation = lean * Quat::from_rotation_z(-9.5 * now - 1.2 * (3.0 * now).sin());
}

fn hover(time: Res<Time>, mut orbs: Query<(&Orb, &mut Transform)>) {
    for (&Orb(x), mut transform) in &mut orbs {
        let turn = 1.3 * time.elapsed_secs() + x;
        transform.translation =
            Vec3::new(x + 0.5 * turn.cos(), 2.5 + 0.4 * (1.4 * turn).sin(), 0.6 * turn.sin() - 1.0);
    }
}

fn scenery(mut commands: Commands, mut props: Props) {
    let night = Color::srgb(0.03, 0.035, 0.07);
    let fog = DistanceFog {
        color: night,
        falloff: FogFalloff::Linear { start: 8.0, end: 15.0 },
        ..default()
    };
    commands.insert_resource(ClearColor(night));
    commands.spawn((
        Orbit { focus: Vec3::Y * 1.6, distance: 5.4, yaw: 0.0, pitch: 0.2 },
        Bloom::NATURAL,
        fog,
    ));
    commands.spawn((
        PointLight { intensity: 40_000.0, color: Color::srgb(1.0, 0.6, 0.3), ..default() },
        Transform::from_xyz(0.0, 1.8, 0.8),
    ));
    commands.spawn(
        props.of(Plane3d::new(Vec3::Y, Vec2::splat(40.0)), matte(Color::srgb(0.22, 0.22, 0.26))),
    );
}
