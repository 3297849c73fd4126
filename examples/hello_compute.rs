//! Runs a kernel of your own, and reads its result.

mod common;

use bevy::prelude::*;
use bevy_motes::prelude::*;
use clap::Parser;
use common::Pending;

/// Multiplies some numbers on the GPU.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    flags: common::Flags,
}

fn main() -> AppExit {
    Options::parse()
        .flags
        .needing_gpu()
        .app("hello_compute", 0)
        .add_systems(Startup, multiply)
        .run()
}

fn multiply(mut commands: Commands, compute: Res<Compute>) -> Result {
    let kernel = compute.kernel("shaders/hello.wgsl", "multiply");
    let values = compute.buffer(&[1_u32, 2, 3, 4, 5])?;
    compute.dispatch(&kernel, values.len()).uniform("factor", 10_u32).bind("values", &values).run();
    compute.read(&values).then(show);

    commands.spawn(Camera2d);
    commands.spawn((Text::new("Waiting for the GPU"), Pending));
    Ok(())
}

fn show(
    In(values): In<ReadResult<Vec<u32>>>,
    mut commands: Commands,
    text: Single<Entity, With<Text>>,
) -> Result {
    let line = format!("The GPU says {:?}", *values?);
    println!("{line}");
    commands.entity(*text).insert(Text(line)).remove::<Pending>();
    Ok(())
}
