//! A kernel paints a gradient. The UI shows it on the left, and what was read back on the right.

mod common;

use std::path::PathBuf;

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_motes::prelude::*;
use clap::Parser;
use common::Pending;

/// Paints a gradient on the GPU, and reads it back.
#[derive(Parser, Resource)]
struct Options {
    /// The size in pixels
    #[arg(long, value_name = "WxH", default_value = "512x512", value_parser = parse_size)]
    size: UVec2,
    /// Write the pixels as they were read, and end
    #[arg(long, value_name = "FILE.png", value_parser = common::png_path)]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: common::Flags,
}

fn parse_size(text: &str) -> Result<UVec2, String> {
    let sides = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| Some(UVec2::new(width.parse().ok()?, height.parse().ok()?)));
    sides.ok_or_else(|| "write it like 640x480".into())
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app =
        options.flags.ending_if(options.out.is_some()).needing_gpu().app("texture_readback", 0);
    app.insert_resource(options).add_systems(Startup, paint).run()
}

fn paint(mut commands: Commands, compute: Res<Compute>, options: Res<Options>) -> Result {
    let kernel = compute.kernel("shaders/gradient.wgsl", "gradient");
    let picture = compute.storage_image(options.size, TextureFormat::Rgba8Unorm)?;
    compute.dispatch(&kernel, options.size).bind("picture", &picture).run();
    compute.read(&picture).then(show);

    commands.spawn(Camera2d);
    let row = Node {
        width: percent(100),
        height: percent(100),
        justify_content: JustifyContent::SpaceEvenly,
        align_items: AlignItems::Center,
        ..default()
    };
    commands.spawn((row, Pending, children![panel("On the GPU", picture, options.size)]));
    Ok(())
}

fn show(
    In(picture): In<ReadResult<Image>>,
    mut commands: Commands,
    mut images: ResMut<Assets<Image>>,
    options: Res<Options>,
    row: Single<Entity, (With<Pending>, With<Node>)>,
) -> Result {
    let picture = picture?.into_inner();
    if let Some(path) = &options.out {
        // Bevy saves only images that say they are sRGB. Saying so changes no byte.
        let mut labelled = picture.clone();
        labelled.texture_descriptor.format = TextureFormat::Rgba8UnormSrgb;
        common::save_png(labelled, path)?;
    }
    commands.entity(*row).remove::<Pending>().with_child(panel(
        "Read back",
        images.add(picture),
        options.size,
    ));
    Ok(())
}

fn panel(caption: &str, image: Handle<Image>, size: UVec2) -> impl Bundle {
    let size = size.as_vec2() * 512.0 / size.max_element() as f32;
    let column = Node { flex_direction: FlexDirection::Column, row_gap: px(8), ..default() };
    (
        column,
        children![
            Text::new(caption),
            (ImageNode::new(image), Node { width: px(size.x), height: px(size.y), ..default() })
        ],
    )
}
