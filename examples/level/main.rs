//! Rain and sparks on a level of triangles: a small one that is generated, or a glTF file. One component makes all of it a collider.

#[path = "../common/mod.rs"]
mod common;
mod courtyard;
mod file;
mod shoot;
mod weather;

use std::path::PathBuf;

use bevy::{
    asset::AssetPath,
    camera::primitives::MeshAabb,
    math::bounding::{Aabb3d, BoundingVolume},
    post_process::bloom::Bloom,
    prelude::*,
};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Loading, Orbit, Props, fail};

/// Rains and throws sparks on a level.
#[derive(Parser)]
#[command(name = "level")]
struct Options {
    /// The level, as a .glb or .gltf file [default: a courtyard]
    #[arg(long, value_name = "FILE.glb")]
    scene: Option<PathBuf>,
    /// In place of the weather, fire a particle for each row of a point file, with the columns x,y,z,vx,vy,vz.
    /// It has no radius, feels no force, and sticks where it first hits
    #[arg(long, value_name = "FILE.csv")]
    shoot: Option<PathBuf>,
    /// Write where those are after the last step, in the order of their rows, and end
    #[arg(long, value_name = "FILE.csv", value_parser = common::output_path, requires = "shoot")]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: common::Flags,
}

/// The entity that all meshes of the level are under.
#[derive(Component)]
#[require(Loading, Visibility)]
struct Level;

/// A level whose entities are there.
#[derive(Component)]
struct Spawned;

/// Triggered once the level's colliders are ready, with the box around it.
#[derive(Event)]
struct LevelReady(Aabb3d);

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let Options { scene, shoot, out, flags } = Options::parse();
    let scene = scene.map(|path| match path.canonicalize() {
        Ok(whole) if whole.is_file() => whole,
        Ok(_) => fail(format!("{} is not a file; name a .glb or .gltf file", path.display())),
        Err(error) => fail(format!("cannot read {}: {error}", path.display())),
    });
    let shots = shoot
        .map(|path| shoot::Shots::read(&path, out.clone()).unwrap_or_else(|error| fail(error)));
    let folder = scene.as_ref().and_then(|path| Some(path.parent()?.into()));
    let mut app = flags.ending_if(out.is_some()).reading(folder).app("level", 240);
    match scene.as_ref().and_then(|path| path.file_name()) {
        Some(name) => {
            file::load(&mut app, AssetPath::from_path_buf(name.into()).with_source("user"))
        }
        None => _ = app.add_systems(Startup, generate).add_systems(Update, courtyard::turn),
    }
    match shots {
        Some(shots) => app.insert_resource(shots).add_plugins(shoot::plugin),
        None => app.add_observer(weather::begin).add_systems(Update, weather::throw_sparks),
    };
    app.add_systems(Update, wait_for_colliders).add_observer(look_at_level).run()
}

fn generate(mut commands: Commands, mut props: Props) {
    let mut level = commands.spawn((Level, Spawned, ParticleCollider::from_meshes()));
    level.with_children(|level| courtyard::build(level, &mut props));
}

fn wait_for_colliders(
    mut commands: Commands,
    swarms: Swarms,
    level: Single<Entity, (With<Spawned>, With<Loading>)>,
    (meshes, parts): (Res<Assets<Mesh>>, Query<(&Mesh3d, &GlobalTransform)>),
) -> Result {
    if swarms.are_ready() {
        let boxes = parts.iter().filter_map(|(mesh, place)| {
            let (own, place) = (meshes.get(mesh)?.compute_aabb()?, place.affine());
            Some(Aabb3d::new(
                place.transform_point3a(own.center),
                place.matrix3.abs() * own.half_extents,
            ))
        });
        let bounds = boxes
            .reduce(|one, other| one.merge(&other))
            .ok_or("the level has no mesh; export it with its geometry")?;
        commands.entity(*level).remove::<Loading>();
        commands.trigger(LevelReady(bounds));
    }
    Ok(())
}

fn look_at_level(ready: On<LevelReady>, mut commands: Commands) {
    let (centre, half) = (Vec3::from(ready.0.center()), ready.0.half_size());
    let focus = centre - Vec3::Y * 0.3 * half.y;
    commands.spawn((
        Orbit { focus, distance: 1.15 * half.length(), yaw: 0.5, pitch: 0.36 },
        Bloom::NATURAL,
    ));
    commands.insert_resource(ClearColor(Color::srgb(0.02, 0.03, 0.05)));
    commands.insert_resource(GlobalAmbientLight {
        color: Color::srgb(0.6, 0.7, 1.0),
        brightness: 220.0,
        ..default()
    });
    let moon = DirectionalLight {
        color: Color::srgb(0.6, 0.75, 1.0),
        illuminance: 1_500.0,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((moon, Transform::from_xyz(-2.0, 4.0, 2.5).looking_at(Vec3::ZERO, Vec3::Y)));
}
