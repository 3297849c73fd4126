//! Pages that dissolve, a burning figure under heat haze, and stones that cast shadows.

#[path = "../common/mod.rs"]
mod common;
mod figure;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit, Props, matte};

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse()
        .app("materials", 100)
        .add_systems(Startup, (figure::spawn, light_fires, scenery).chain())
        .add_systems(Update, (figure::run, give_rubble_its_mesh))
        .run()
}

#[derive(Resource)]
struct Rubble(Handle<Effect>);

fn light_fires(
    mut commands: Commands,
    assets: Res<AssetServer>,
    figure: Single<Entity, With<figure::Figure>>,
) {
    let [burning, pages, rubble] = ["burning", "pages", "rubble"]
        .map(|name| assets.load::<Effect>(format!("effects/{name}.motes.ron")));
    commands.entity(*figure).insert(Emitter::new(burning));
    commands.spawn((Emitter::new(pages), Transform::from_xyz(-2.4, 0.2, 0.0)));
    commands.spawn((Emitter::new(&rubble), Transform::from_xyz(2.4, 0.1, 0.0)));
    commands.insert_resource(Rubble(rubble));
}

/// A file can name a mesh and a material by their paths, as in a glTF file. These are made in code.
fn give_rubble_its_mesh(
    mut events: MessageReader<AssetEvent<Effect>>,
    mut effects: ResMut<Assets<Effect>>,
    rubble: Res<Rubble>,
    assets: Res<AssetServer>,
) {
    if events.read().any(|event| event.is_loaded_with_dependencies(&rubble.0))
        && let Some(mut effect) = effects.get_mut(&rubble.0)
    {
        let stone = Sphere::new(0.6)
            .mesh()
            .uv(5, 3)
            .with_duplicated_vertices()
            .with_computed_flat_normals();
        let jade =
            StandardMaterial { perceptual_roughness: 0.3, ..Color::srgb(0.25, 0.7, 0.65).into() };
        effect.set(ParticleMesh::new(assets.add(stone)).with_material(assets.add(jade)));
    }
}

fn scenery(mut commands: Commands, mut props: Props) {
    commands.spawn((
        Orbit { focus: Vec3::Y * 1.3, distance: 5.2, yaw: 0.0, pitch: 0.18 },
        Bloom::NATURAL,
    ));
    let sun = DirectionalLight {
        color: Color::srgb(0.75, 0.85, 1.0),
        illuminance: 2_400.0,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((sun, Transform::from_xyz(-2.0, 4.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y)));
    commands.spawn((
        props.of(Plane3d::new(Vec3::Y, Vec2::splat(40.0)), matte(Color::srgb(0.32, 0.31, 0.33))),
        ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)),
    ));
    // Straight lines show how the haze bends light.
    commands.spawn((
        props.of(Rectangle::new(40.0, 20.0), matte(Color::srgb(0.36, 0.33, 0.36))),
        Transform::from_xyz(0.0, 0.0, -2.5),
    ));
    let slat = props.of(Cuboid::new(0.04, 12.0, 0.01), matte(Color::srgb(0.16, 0.15, 0.18)));
    for index in -40..=40 {
        commands.spawn((slat.clone(), Transform::from_xyz(0.22 * index as f32, 0.0, -2.5)));
    }
}
