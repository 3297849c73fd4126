//! A few effect files, placed hundreds of times among windows and water.
//!
//! Each fire, torch and chimney is one `Emitter`, and needs no care of its own: it has its effect's capacity to itself,
//! takes its place among the panes and the water, and is not drawn while it is out of view.

mod common;

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit, Props, matte, unlit};

const DUSK: Color = Color::srgb(0.13, 0.15, 0.27);
/// The houses in each row along the canal, and the distance between them.
const HOUSES: i32 = 16;
const PLOT: f32 = 7.0;

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let mut app = Flags::parse().app("village", 60);
    app.insert_resource(ClearColor(DUSK))
        .add_systems(Startup, (place_effects, build_houses, landscape))
        .run()
}

/// The foot of each house, turned so that its +Z faces the canal.
fn plots() -> impl Iterator<Item = Transform> {
    let row = |z: f32| {
        let turn = Quat::from_rotation_y(if z < 0.0 { 0.0 } else { PI });
        (-HOUSES / 2..HOUSES / 2).map(move |index| {
            Transform::from_xyz(PLOT * index as f32 + 0.4 * z, 0.0, z).with_rotation(turn)
        })
    };
    [-27.0, -17.0, -7.5, 7.5].into_iter().flat_map(row)
}

fn place_effects(mut commands: Commands, assets: Res<AssetServer>) {
    let [flames, embers, smoke, mist] = ["flames", "embers", "smoke", "mist"]
        .map(|name| assets.load::<Effect>(format!("effects/{name}.motes.ron")));
    for plot in plots() {
        let at = |x, y, z| plot * Transform::from_xyz(x, y, z);
        commands.spawn((Emitter::new(&smoke), at(1.2, 5.0, -0.5)));
        // The hearth is behind the window.
        commands.spawn((Emitter::new(&flames), at(-0.7, 0.9, 0.8)));
        for x in [-2.6, 2.6] {
            let torch = at(x, 1.9, 3.6).with_scale(Vec3::splat(0.2));
            commands.spawn((Emitter::new(&flames).with_size(0.45), torch));
            commands.spawn((Emitter::new(&embers).with_rate(0.3), torch));
        }
    }
    for index in -HOUSES / 2..HOUSES / 2 {
        commands.spawn((Emitter::new(&mist), Transform::from_xyz(PLOT * index as f32, 0.3, 0.0)));
    }
    commands.spawn(ForceField::new(Wind::new(Vec3::new(0.8, 0.0, -0.2)).grip(0.3)));
}

fn build_houses(mut commands: Commands, mut props: Props) {
    let wall = props.of(Cuboid::from_length(1.0), matte(Color::srgb(0.62, 0.53, 0.42)));
    let timber = props.of(Cuboid::from_length(1.0), matte(Color::srgb(0.16, 0.1, 0.06)));
    let firelit = props.of(Rectangle::new(4.2, 2.8), unlit(Color::srgb(0.4, 0.17, 0.05)));
    let pane = props.of(Rectangle::new(2.0, 1.4), unlit(Color::srgba(0.45, 0.65, 0.8, 0.22)));
    let pyramid = Mesh::from(Cone::new(2.7 * SQRT_2, 2.0).mesh().resolution(4))
        .rotated_by(Quat::from_rotation_y(FRAC_PI_4));
    let roof = props.of(
        pyramid.with_duplicated_vertices().with_computed_flat_normals(),
        matte(Color::srgb(0.42, 0.17, 0.12)),
    );
    // The middle and the size of each block. The front wall leaves a hole for the window.
    let walls = [
        ([0.0, 1.5, -1.1], [4.4, 3.0, 1.8]),
        ([-1.95, 1.5, 0.9], [0.5, 3.0, 2.2]),
        ([1.25, 1.5, 0.9], [1.9, 3.0, 2.2]),
        ([-0.7, 0.4, 0.9], [2.0, 0.8, 2.2]),
        ([-0.7, 2.6, 0.9], [2.0, 0.8, 2.2]),
        ([1.2, 4.0, -0.5], [0.6, 1.8, 0.6]),
    ];
    let timbers = [
        ([1.25, 1.0, 2.0], [0.9, 2.0, 0.1]),
        ([-0.7, 1.5, 2.0], [0.06, 1.4, 0.06]),
        ([-0.7, 1.5, 2.0], [2.0, 0.06, 0.06]),
        ([-2.6, 0.9, 3.6], [0.1, 1.8, 0.1]),
        ([2.6, 0.9, 3.6], [0.1, 1.8, 0.1]),
    ];
    for plot in plots() {
        let block = |(middle, size): ([f32; 3], [f32; 3])| {
            plot * Transform::from_translation(middle.into()).with_scale(size.into())
        };
        walls.into_iter().for_each(|shape| _ = commands.spawn((wall.clone(), block(shape))));
        timbers.into_iter().for_each(|shape| _ = commands.spawn((timber.clone(), block(shape))));
        commands.spawn((firelit.clone(), plot * Transform::from_xyz(0.0, 1.5, -0.19)));
        commands.spawn((pane.clone(), plot * Transform::from_xyz(-0.7, 1.5, 1.95)));
        commands.spawn((roof.clone(), plot * Transform::from_xyz(0.0, 4.0, 0.0)));
        let torchlight = PointLight {
            color: Color::srgb(1.0, 0.55, 0.25),
            intensity: 30_000.0,
            range: 7.0,
            ..default()
        };
        commands.spawn((torchlight, plot * Transform::from_xyz(2.6, 2.2, 3.6)));
    }
}

fn landscape(mut commands: Commands, mut props: Props) {
    let fog = DistanceFog {
        color: DUSK,
        falloff: FogFalloff::ExponentialSquared { density: 0.018 },
        ..default()
    };
    commands.spawn((
        Orbit { focus: Vec3::new(0.0, 2.0, -6.0), distance: 17.0, yaw: 1.05, pitch: 0.2 },
        Bloom::NATURAL,
        fog,
    ));
    commands.insert_resource(GlobalAmbientLight {
        color: Color::srgb(0.5, 0.6, 1.0),
        brightness: 70.0,
        ..default()
    });
    let moon =
        DirectionalLight { color: Color::srgb(0.7, 0.75, 1.0), illuminance: 500.0, ..default() };
    commands.spawn((moon, Transform::from_xyz(-3.0, 4.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y)));
    let bank = props.of(Cuboid::new(400.0, 2.0, 200.0), matte(Color::srgb(0.22, 0.25, 0.16)));
    for (y, z) in [(-1.0, -102.5), (-1.0, 102.5), (-2.5, 0.0)] {
        commands.spawn((bank.clone(), Transform::from_xyz(0.0, y, z)));
    }
    // Bevy sorts a transparent mesh by its middle, so the water is in tiles.
    let water =
        StandardMaterial { perceptual_roughness: 0.2, ..Color::srgba(0.1, 0.25, 0.4, 0.7).into() };
    let water = props.of(Rectangle::new(PLOT, 5.0), water);
    for index in -HOUSES..HOUSES {
        let place = Transform::from_xyz(PLOT * index as f32, -0.4, 0.0);
        commands.spawn((water.clone(), place.with_rotation(Quat::from_rotation_x(-FRAC_PI_2))));
    }
}
