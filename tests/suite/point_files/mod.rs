//! Point files.

mod formats;
mod headers;
mod loader;
mod origin;
mod ply;
mod settings;
mod spawning;
mod tables;

use bevy_motes::prelude::*;

fn cloud(name: &str, bytes: impl AsRef<[u8]>) -> PointCloud {
    let shown = String::from_utf8_lossy(bytes.as_ref());
    PointCloud::parse(name, bytes.as_ref()).unwrap_or_else(|error| panic!("{error}\n{shown}"))
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Vec<Point> {
    cloud(name, bytes).points().to_vec()
}

/// The message with which a file is refused.
fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let shown = String::from_utf8_lossy(bytes.as_ref());
    PointCloud::parse(name, bytes.as_ref()).expect_err(&shown).to_string()
}
