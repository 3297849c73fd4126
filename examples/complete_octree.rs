//! The GPU lists the cells of a complete octree, and gizmos draw each level in its own colour.

mod common;

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use bevy::prelude::*;
use bevy_motes::{CompleteOctree, OctreeCell, prelude::*};
use clap::Parser;
use common::{Orbit, Pending};

/// Lists and draws the cells of a complete octree.
#[derive(Parser, Resource)]
struct Options {
    /// The deepest level
    #[arg(long, value_name = "D", default_value_t = 3)]
    depth: u32,
    /// The minimum corner
    #[arg(long, value_name = "X,Y,Z", default_value = "0,0,0", value_parser = parse_corner)]
    min: Vec3,
    /// The length of a side
    #[arg(long, value_name = "S", default_value_t = 1.0)]
    size: f32,
    /// Write a row for each node, and end
    #[arg(long, value_name = "FILE.csv", value_parser = common::output_path)]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: common::Flags,
}

fn parse_corner(text: &str) -> Result<Vec3, String> {
    match text.split(',').map(|number| number.trim().parse()).collect::<Vec<_>>()[..] {
        [Ok(x), Ok(y), Ok(z)] => Ok(Vec3::new(x, y, z)),
        _ => Err("write it like -1,0.5,2".into()),
    }
}

fn main() -> AppExit {
    let options = Options::parse();
    let mut app =
        options.flags.ending_if(options.out.is_some()).needing_gpu().app("complete_octree", 0);
    app.insert_resource(options).add_systems(Startup, build).add_systems(Update, (save, draw)).run()
}

fn build(mut commands: Commands, compute: Res<Compute>, options: Res<Options>) -> Result {
    let tree = CompleteOctree::new(options.min, options.size, options.depth)?;
    commands.spawn((compute.read(&compute.octree_cells(&tree)?), Pending));
    commands.spawn(Orbit {
        focus: options.min + options.size / 2.0,
        distance: 2.4 * options.size,
        yaw: 0.5,
        pitch: 0.35,
    });
    Ok(())
}

fn save(
    mut commands: Commands,
    options: Res<Options>,
    cells: Single<(Entity, &Readout<Vec<OctreeCell>>), With<Pending>>,
) -> Result {
    if let Some(path) = &options.out {
        write_cells(path, cells.1)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    commands.entity(cells.0).remove::<Pending>();
    Ok(())
}

fn write_cells(path: &Path, cells: &[OctreeCell]) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "x,y,z,size")?;
    for OctreeCell { anchor: Vec3 { x, y, z }, size } in cells {
        writeln!(file, "{x:?},{y:?},{z:?},{size:?}")?;
    }
    file.flush()
}

/// The cells of a level share their edges, so one grid draws them all.
fn draw(mut gizmos: Gizmos, options: Res<Options>, cells: Single<&Readout<Vec<OctreeCell>>>) {
    let middle = cells[0].anchor + cells[0].size / 2.0;
    for level in 0..=options.depth {
        let size = cells[CompleteOctree::level_offset(level) as usize].size;
        let color = Color::hsla(40.0 + 75.0 * level as f32, 0.9, 0.6, 0.45_f32.powi(level as i32));
        gizmos.grid_3d(middle, UVec3::splat(1 << level), Vec3::splat(size), color).outer_edges();
    }
}
