//! Sorts numbers on the GPU, and times that beside the standard library's sort.

mod common;

use std::{fmt::Write, path::PathBuf, time::Instant};

use bevy::prelude::*;
use bevy_motes::prelude::*;
use clap::{Parser, ValueEnum};

/// Sorts numbers on the GPU. Files hold little-endian u32.
#[derive(Parser, Resource)]
struct Options {
    #[arg(long, value_enum, default_value_t = Method::Radix)]
    method: Method,
    /// The numbers to sort [default: 1,048,576 random ones]
    #[arg(long = "in", value_name = "FILE")]
    input: Option<PathBuf>,
    /// Write the sorted numbers, and end
    #[arg(long, value_name = "FILE", value_parser = common::output_path)]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: common::Flags,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Method {
    Radix,
    Bitonic,
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app = options.flags.ending_if(options.out.is_some()).needing_gpu().app("gpu_sort", 0);
    app.insert_resource(options).add_systems(Startup, sort).run()
}

fn sort(mut commands: Commands, compute: Res<Compute>, options: Res<Options>) -> Result {
    let mut numbers = load(&options)?;
    let sort = |keys: &GpuBuffer<u32>| match options.method {
        Method::Radix => compute.sort(keys),
        Method::Bitonic => compute.bitonic_sort(keys),
    };
    // Reading nothing still waits for all work on the buffer.
    let finish = |keys: &GpuBuffer<u32>| compute.read_blocking(&keys.slice(..0)).map(drop);
    // A first round compiles the kernels, which is not what is being timed.
    let rehearsal = compute.buffer(&numbers)?;
    sort(&rehearsal).and_then(|()| finish(&rehearsal))?;

    let mut report = format!("{} numbers, {:?} sort\n", numbers.len(), options.method);
    let mut start = Instant::now();
    let mut lap = |name| {
        writeln!(
            report,
            "{name:<9}{:>10.3} ms",
            std::mem::replace(&mut start, Instant::now()).elapsed().as_secs_f64() * 1e3
        )
    };
    let keys = compute.buffer(&numbers)?;
    finish(&keys)?;
    lap("upload")?;
    sort(&keys).and_then(|()| finish(&keys))?;
    lap("sort")?;
    let sorted = compute.read_blocking(&keys)?;
    lap("read")?;
    numbers.sort_unstable();
    lap("std sort")?;
    if sorted != numbers {
        Err("the GPU's result differs from the standard library's")?;
    }

    print!("{report}");
    if let Some(path) = &options.out {
        let bytes: Vec<_> = sorted.into_iter().flat_map(u32::to_le_bytes).collect();
        std::fs::write(path, bytes)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    commands.spawn(Camera2d);
    commands.spawn(Text(report));
    Ok(())
}

fn load(options: &Options) -> Result<Vec<u32>> {
    let Some(path) = &options.input else {
        let mut random = fastrand::Rng::with_seed(1);
        return Ok((0..1 << 20).map(|_| random.u32(..)).collect());
    };
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    match bytes.as_chunks() {
        (words, []) => Ok(words.iter().copied().map(u32::from_le_bytes).collect()),
        _ => Err(format!(
            "{} has {} bytes, but a file of u32 has a multiple of 4",
            path.display(),
            bytes.len()
        ))?,
    }
}
