//! Lets the `AssetServer` load point files.

use std::io::SeekFrom;

use bevy::{
    asset::{AssetLoader, AsyncReadExt, AsyncSeekExt, LoadContext, io::Reader},
    prelude::*,
};

use super::{
    PointCloud,
    error::{Cause, PointFileError},
    settings::PointFileSettings,
};

#[derive(Default, TypePath)]
pub(crate) struct PointCloudLoader;

impl AssetLoader for PointCloudLoader {
    type Asset = PointCloud;
    type Settings = PointFileSettings;
    type Error = PointFileError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        settings: &PointFileSettings,
        context: &mut LoadContext<'_>,
    ) -> Result<PointCloud, PointFileError> {
        let path = context.path().path();
        let unreadable = |error: std::io::Error| Cause::Unreadable(error.to_string()).in_file(path);
        if let Ok(seekable) = reader.seekable() {
            if seekable.seek(SeekFrom::End(0)).await.map_err(unreadable)?
                > PointCloud::MAX_FILE_BYTES
            {
                return Err(Cause::TooLarge.in_file(path));
            }
            seekable.seek(SeekFrom::Start(0)).await.map_err(unreadable)?;
        }
        let mut bytes = Vec::new();
        reader
            .take(PointCloud::MAX_FILE_BYTES + 1)
            .read_to_end(&mut bytes)
            .await
            .map_err(unreadable)?;
        PointCloud::parse_with(path, &bytes, settings)
    }

    /// A load that asks for a `PointCloud` comes here whatever its extension. This list serves only
    /// untyped loads, where the last loader added wins, so `ply` in it would take those files from
    /// a game's loader of meshes or splats.
    fn extensions(&self) -> &[&str] {
        &["csv", "xyz", "CSV", "XYZ"]
    }
}
