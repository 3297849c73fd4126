//! Lets the `AssetServer` load point files.

use std::io::SeekFrom;

use bevy::{
    asset::{AssetLoader, AsyncReadExt, AsyncSeekExt, LoadContext, io::Reader},
    prelude::*,
};

use super::{
    PointCloud,
    error::{Cause, PointFileError},
};

#[derive(Default, TypePath)]
pub(crate) struct PointCloudLoader;

impl AssetLoader for PointCloudLoader {
    type Asset = PointCloud;
    type Settings = ();
    type Error = PointFileError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        (): &(),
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
        PointCloud::parse(path, &bytes)
    }

    fn extensions(&self) -> &[&str] {
        &["csv", "xyz", "CSV", "XYZ"]
    }
}
