//! Pixel art in 2D: frames from a sprite sheet, flips, and sprites that keep to the grid.

mod common;

use bevy::{camera::ScalingMode, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::Flags;

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse().for_pixel_art().app("pixel_art", 60).add_systems(Startup, setup).run()
}

fn setup(mut commands: Commands, assets: Res<AssetServer>) {
    let scaling_mode = ScalingMode::AutoMax { max_width: 256.0, max_height: 144.0 };
    let projection =
        OrthographicProjection { scaling_mode, ..OrthographicProjection::default_2d() };
    commands.spawn((Camera2d, Projection::from(projection)));
    commands.spawn(Sprite::from_image(assets.load("textures/pixel_keep.png")));
    for (name, x, y) in
        [("fire", -80.0, -4.0), ("fire", 80.0, -4.0), ("leaves", 0.0, 80.0), ("title", 0.5, 30.5)]
    {
        let effect = assets.load::<Effect>(format!("effects/pixel_{name}.motes.ron"));
        commands.spawn((Emitter::new(effect), Transform::from_xyz(x, y, 1.0)));
    }
}
