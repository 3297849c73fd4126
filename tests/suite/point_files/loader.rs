//! Point files through the `AssetServer`.

use bevy::{
    asset::{
        AssetLoader, LoadContext, LoadState, LoadedUntypedAsset,
        io::{
            AssetSourceBuilder, AssetSourceId, Reader,
            memory::{Dir, MemoryAssetReader},
        },
    },
    math::DVec3,
    prelude::*,
};
use bevy_motes::{PointFileSettings, prelude::*};

const PLY: &str = "ply\nformat ascii 1.0\nelement vertex 1\n\
    property float x\nproperty float y\nproperty float z\nend_header\n1 2 3\n";
const AT: Point = Point::new(Vec3::new(1.0, 2.0, 3.0));

#[derive(Asset, TypePath)]
struct Splats;

/// A game's own loader of `.ply` files.
#[derive(TypePath)]
struct SplatLoader;

impl AssetLoader for SplatLoader {
    type Asset = Splats;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(
        &self,
        _: &mut dyn Reader,
        (): &(),
        _: &mut LoadContext<'_>,
    ) -> std::io::Result<Splats> {
        Ok(Splats)
    }

    fn extensions(&self) -> &[&str] {
        &["ply"]
    }
}

/// An app whose asset folder is `root`. The game's loader is added first, so that ours could hide it.
fn app(root: Dir) -> (App, AssetServer) {
    let mut app = App::new();
    let reader = move || Box::new(MemoryAssetReader { root: root.clone() }) as _;
    app.register_asset_source(AssetSourceId::Default, AssetSourceBuilder::new(reader))
        .add_plugins((
            MinimalPlugins,
            AssetPlugin { watch_for_changes_override: Some(false), ..default() },
        ))
        .init_asset::<Splats>()
        .register_asset_loader(SplatLoader)
        .add_plugins(MotesPlugins);
    app.finish();
    app.cleanup();
    let assets = app.world().resource::<AssetServer>().clone();
    (app, assets)
}

fn loaded<'a, A: Asset>(app: &'a mut App, handle: &Handle<A>) -> &'a A {
    let start = std::time::Instant::now();
    while !app.world().resource::<Assets<A>>().contains(handle) {
        let state = app.world().resource::<AssetServer>().load_state(handle);
        assert!(
            !matches!(state, LoadState::Failed(_)) && start.elapsed().as_secs() < 60,
            "{state:?}"
        );
        app.update();
    }
    app.world().resource::<Assets<A>>().get(handle).unwrap()
}

#[test]
fn ply_loads_as_points_only_when_points_are_asked_for() {
    let root = Dir::default();
    root.insert_asset_text("points.ply".as_ref(), PLY);
    root.insert_asset_text("splats.ply".as_ref(), PLY);
    let (mut app, assets) = app(root);
    assert_eq!(loaded::<PointCloud>(&mut app, &assets.load("points.ply")).points(), [AT]);
    let untyped = assets.load_builder().load_untyped("splats.ply");
    let found = &loaded::<LoadedUntypedAsset>(&mut app, &untyped).handle;
    assert!(found.clone().try_typed::<Splats>().is_ok());
}

#[test]
fn settings_come_from_code_or_from_a_meta_file() {
    let root = Dir::default();
    let stated = "(columns: Some([Skip, Y, X, Z]), origin: Some((10.0, 0.0, 0.0)))";
    for (name, text, settings) in [("stated.txt", "7,2,11,3", stated), ("empty.csv", "1,2,3", "()")]
    {
        let loader = "bevy_motes::points::loader::PointCloudLoader";
        let meta = format!(
            "(meta_format_version: \"1.0\", asset: Load(loader: \"{loader}\", settings: {settings}))"
        );
        root.insert_asset_text(name.as_ref(), text);
        root.insert_meta_text(name.as_ref(), &meta);
    }
    root.insert_asset_text("tile.pts".as_ref(), "1\n1 22 3 -900");
    let (mut app, assets) = app(root);
    let tile = (assets.load_builder())
        .with_settings(|settings: &mut PointFileSettings| settings.origin = Some(DVec3::Y * 20.0))
        .load("tile.pts");
    for handle in [tile, assets.load("stated.txt"), assets.load("empty.csv")] {
        assert_eq!(loaded::<PointCloud>(&mut app, &handle).points(), [AT]);
    }
}
