//! Flames, embers and lit, soft, sorted smoke. Edit the files in `assets/effects` while it runs.

mod common;

use std::f32::consts::TAU;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit, Props, matte};

const NIGHT: Color = Color::srgb(0.06, 0.085, 0.16);

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let mut app = Flags::parse().app("campfire", 90);
    app.insert_resource(ClearColor(NIGHT))
        .add_systems(Startup, (light_fire, scenery))
        .add_systems(Update, flicker)
        .run()
}

fn light_fire(mut commands: Commands, assets: Res<AssetServer>) {
    for (name, height) in [("flames", 0.3), ("embers", 0.35), ("smoke", 0.95)] {
        let effect = assets.load::<Effect>(format!("effects/{name}.motes.ron"));
        commands.spawn((Emitter::new(effect), Transform::from_xyz(0.0, height, 0.0)));
    }
    commands.spawn(ForceField::new(Wind::new(Vec3::new(0.9, 0.0, -0.2)).grip(0.3)));
    let light = PointLight {
        color: Color::srgb(1.0, 0.52, 0.2),
        radius: 0.3,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((light, Transform::from_xyz(0.0, 0.8, 0.0)));
}

fn flicker(time: Res<Time>, mut light: Single<&mut PointLight>) {
    let wave = |pace: f32| (time.elapsed_secs() * pace).sin();
    light.intensity = 150_000.0 * (1.0 + 0.08 * wave(11.0) + 0.06 * wave(17.3) + 0.08 * wave(4.1));
}

fn scenery(mut commands: Commands, mut props: Props) {
    let fog = DistanceFog {
        color: NIGHT,
        falloff: FogFalloff::ExponentialSquared { density: 0.06 },
        ..default()
    };
    commands.spawn((
        Orbit { focus: Vec3::new(0.2, 1.1, 0.0), distance: 4.3, yaw: 0.0, pitch: 0.1 },
        Bloom::NATURAL,
        fog,
    ));
    commands.insert_resource(GlobalAmbientLight {
        color: Color::srgb(0.4, 0.5, 1.0),
        brightness: 12.0,
        ..default()
    });
    let moon = DirectionalLight {
        color: Color::srgb(0.5, 0.65, 1.0),
        illuminance: 260.0,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((moon, Transform::from_xyz(-3.0, 4.0, -3.0).looking_at(Vec3::ZERO, Vec3::Y)));
    commands.spawn(
        props.of(Plane3d::new(Vec3::Y, Vec2::splat(80.0)), matte(Color::srgb(0.2, 0.19, 0.14))),
    );

    let facets = |mesh: Mesh| mesh.with_duplicated_vertices().with_computed_flat_normals();
    let log = props.of(
        facets(Cylinder::new(0.06, 0.85).mesh().resolution(7).into()),
        matte(Color::srgb(0.14, 0.08, 0.05)),
    );
    let stone =
        props.of(facets(Sphere::new(0.15).mesh().uv(6, 4)), matte(Color::srgb(0.36, 0.35, 0.35)));
    let fir = props.of(
        facets(Cone::new(1.0, 1.9).mesh().resolution(7).into()),
        matte(Color::srgb(0.1, 0.22, 0.14)),
    );
    let mut random = fastrand::Rng::with_seed(2);
    let around = |index: u32, count: u32| Quat::from_rotation_y(TAU * index as f32 / count as f32);
    for turn in (0..7).map(|index| around(index, 7)) {
        commands.spawn((
            log.clone(),
            Transform::from_translation(turn * Vec3::new(0.3, 0.24, 0.0))
                .with_rotation(turn * Quat::from_rotation_z(0.85)),
        ));
    }
    for turn in (0..15).map(|index| around(index, 15)) {
        let (tumble, scale) = (
            Quat::from_scaled_axis(Vec3::new(random.f32(), 6.0 * random.f32(), 0.0)),
            0.9 + 0.5 * random.f32(),
        );
        commands.spawn((
            stone.clone(),
            Transform::from_translation(turn * Vec3::new(0.85, 0.04, 0.0))
                .with_rotation(tumble)
                .with_scale(Vec3::new(1.1, 0.8, 1.0) * scale),
        ));
    }
    for turn in (0..70).map(|index| around(index, 70)) {
        let (foot, size) = (turn * Vec3::X * (6.5 + 14.0 * random.f32()), 1.0 + 0.6 * random.f32());
        for tier in [0.0, 1.0, 2.0, 3.0] {
            commands.spawn((
                fir.clone(),
                Transform::from_translation(foot + Vec3::Y * size * (1.0 + 0.75 * tier))
                    .with_scale(Vec3::splat(size * (1.0 - 0.19 * tier))),
            ));
        }
    }
}
