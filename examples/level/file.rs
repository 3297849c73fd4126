//! Loads a level from a glTF file.

use bevy::{
    asset::{AssetPath, RecursiveDependencyLoadState},
    camera::{
        primitives::Aabb,
        visibility::{DynamicSkinnedMeshBounds, NoFrustumCulling, VisibilityClass},
    },
    gltf::{
        GltfLoaderSettings, GltfMaterialExtras, GltfMaterialName, GltfMeshExtras, GltfMeshName,
        GltfSceneExtras, GltfSceneName,
    },
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    prelude::*,
    world_serialization::WorldInstanceReady,
};
use bevy_motes::prelude::*;

use super::{Level, Spawned};

/// A level whose file is being read.
#[derive(Component)]
struct LevelFile(Handle<Gltf>);

/// Bevy spawns a scene by reflection. Its default features register all types for that, but the examples are built without them.
fn register_scene_types(app: &mut App) {
    app.register_type::<(Transform, GlobalTransform, TransformTreeChanged, ChildOf, Children, Name)>()
        .register_type::<(Visibility, InheritedVisibility, ViewVisibility, VisibilityClass, Aabb, NoFrustumCulling)>()
        .register_type::<(Mesh3d, MeshMaterial3d<StandardMaterial>, SkinnedMesh, DynamicSkinnedMeshBounds, MorphWeights, MeshMorphWeights)>()
        .register_type::<(GltfExtras, GltfSceneExtras, GltfMeshExtras, GltfMaterialExtras, GltfSceneName, GltfMeshName, GltfMaterialName)>();
}

pub fn load(app: &mut App, path: AssetPath<'static>) {
    register_scene_types(app);
    let world = app.add_systems(Update, spawn_file).world_mut();
    let loader = world.resource::<AssetServer>().load_builder();
    let file = loader
        .with_settings(|settings: &mut GltfLoaderSettings| {
            (settings.load_cameras, settings.load_lights) = (false, false)
        })
        .load(path);
    world.spawn((Level, LevelFile(file), ParticleCollider::from_meshes())).observe(
        |ready: On<WorldInstanceReady>, mut commands: Commands| {
            _ = commands.entity(ready.entity).insert(Spawned)
        },
    );
}

fn spawn_file(
    mut commands: Commands,
    (server, files): (Res<AssetServer>, Res<Assets<Gltf>>),
    level: Single<(Entity, &LevelFile), Without<WorldAssetRoot>>,
) -> Result {
    let (level, LevelFile(handle)) = *level;
    if let RecursiveDependencyLoadState::Failed(error) =
        server.recursive_dependency_load_state(handle)
    {
        Err(format!("the level cannot be loaded: {error}"))?;
    }
    if let Some(file) = files.get(handle) {
        let scene = file.default_scene.as_ref().or(file.scenes.first());
        commands.entity(level).insert(WorldAssetRoot(
            scene.ok_or("the level's file has no scene; export it with one")?.clone(),
        ));
    }
    Ok(())
}
