//! One file of seven layers, played at several scales on a floor and a wall. Edit it while it runs.

mod common;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit, Props, matte};

/// The place, the surface's normal and the scale of each explosion, in turn.
const BLASTS: [(Vec3, Dir3, f32); 4] = [
    (Vec3::new(-5.2, 0.0, -1.0), Dir3::Y, 1.0),
    (Vec3::new(5.5, 3.2, -5.0), Dir3::Z, 0.8),
    (Vec3::new(0.0, 0.0, 0.0), Dir3::Y, 1.4),
    (Vec3::new(4.2, 0.0, 3.0), Dir3::Y, 0.45),
];
/// The seconds into each round of 4 at which they go off.
const TIMES: [f32; 4] = [0.0, 0.75, 1.0, 1.16];

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse()
        .app("explosion", 78)
        .add_systems(Startup, (load, scenery))
        .add_systems(Update, explode)
        .run()
}

#[derive(Resource)]
struct Explosion(Handle<Effect>);

fn load(mut commands: Commands, assets: Res<AssetServer>) {
    commands.insert_resource(Explosion(assets.load("effects/explosion.motes.ron")));
}

fn explode(
    mut commands: Commands,
    explosion: Res<Explosion>,
    time: Res<Time>,
    mut fired: Local<usize>,
) {
    let (round, turn) = (*fired / BLASTS.len(), *fired % BLASTS.len());
    if time.elapsed_secs() >= 4.0 * round as f32 + TIMES[turn] {
        let (place, normal, scale) = BLASTS[turn];
        commands.trigger(Burst::new(&explosion.0, 1).at(place).along(normal).with_scale(scale));
        *fired += 1;
    }
}

fn scenery(mut commands: Commands, mut props: Props) {
    commands.spawn((
        Orbit { focus: Vec3::Y * 1.6, distance: 11.5, yaw: 0.12, pitch: 0.25 },
        Bloom { intensity: 0.08, ..Bloom::NATURAL },
    ));
    commands.insert_resource(GlobalAmbientLight {
        color: Color::srgb(0.5, 0.6, 1.0),
        brightness: 60.0,
        ..default()
    });
    let moon = DirectionalLight {
        color: Color::srgb(0.6, 0.75, 1.0),
        illuminance: 1_400.0,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((moon, Transform::from_xyz(-3.0, 5.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y)));
    for (normal, z) in [(Vec3::Y, 0.0), (Vec3::Z, -5.0)] {
        commands.spawn((
            props.of(Plane3d::new(normal, Vec2::splat(40.0)), matte(Color::srgb(0.27, 0.27, 0.3))),
            ParticleCollider::from(InfinitePlane3d::new(normal)),
            Transform::from_xyz(0.0, 0.0, z),
        ));
    }
    let pillar = Cuboid::new(0.8, 24.0, 1.0);
    for x in [-15.0, -9.0, -3.0, 2.5, 9.0, 15.0] {
        let stone = props.of(pillar, matte(Color::srgb(0.32, 0.3, 0.3)));
        commands.spawn((stone, ParticleCollider::from(pillar), Transform::from_xyz(x, 0.0, -5.0)));
    }
}
