//! Shows a point file and its octree, picks points with the mouse, and answers a file of queries.
//!
//! Drag to turn, scroll to zoom, and press F3 to switch the overlay.

mod ask;
#[path = "../common/mod.rs"]
mod common;
mod heights;

use std::{collections::VecDeque, io::Write, path::PathBuf};

use ask::{Question, Reply};
use bevy::prelude::*;
use bevy_motes::prelude::*;
use clap::Parser;
use common::{LastStep, Orbit, Pending, caption, fail};

/// A batch lists about this many points at most, which any device has room for.
const BATCH_POINTS: u64 = 1 << 20;

/// Shows a point file and its octree, and answers queries about it.
#[derive(Parser)]
#[command(name = "point_cloud")]
struct Options {
    /// A .csv, .xyz, .pts or .ply file [default: some hills]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// Print a line of JSON for each query in this file, and end. A query is `sphere X Y Z R`,
    /// `box X0 Y0 Z0 X1 Y1 Z1`, `nearest X Y Z K` or `ray X Y Z DX DY DZ R`
    #[arg(long, value_name = "FILE")]
    ask: Option<PathBuf>,
    #[command(flatten)]
    flags: common::Flags,
}

#[derive(Resource)]
struct Work {
    cloud: PointCloud,
    questions: VecDeque<Question>,
}

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let options = Options::parse();
    if options.ask.is_some() && options.file.is_none() {
        fail("--ask needs a point file; write `point_cloud FILE --ask FILE`");
    }
    let cloud = options
        .file
        .as_ref()
        .map_or_else(|| Ok(hills()), PointCloud::read)
        .unwrap_or_else(|error| fail(error));
    // Bevy's log has not started yet.
    for warning in cloud.warnings() {
        eprintln!("warning: {warning}");
    }
    let questions = options
        .ask
        .as_deref()
        .map_or(Ok(Vec::new()), |path| ask::read(path, cloud.origin()))
        .unwrap_or_else(|error| fail(error));
    let mut app = options.flags.ending_if(options.ask.is_some()).app("point_cloud", 0);
    app.insert_resource(Work { cloud, questions: questions.into() })
        .add_plugins(DebugOverlayPlugin::default())
        .insert_resource(DebugOverlay::shown())
        .add_systems(Startup, (setup, heights::add_twin))
        .add_systems(Update, pick)
        .add_observer(|_: On<LastStep>, mut commands: Commands| {
            commands.run_system_cached(ask_batch)
        })
        .run()
}

fn hills() -> PointCloud {
    let mut random = fastrand::Rng::with_seed(1);
    let on_ground = |_| {
        let (x, z) = (random.f32() * 20.0, random.f32() * 20.0);
        Point::new(Vec3::new(x, (0.6 * x).sin() * (0.5 * z).cos() + 0.3 * (x + 1.7 * z).sin(), z))
    };
    (0..60_000).map(on_ground).collect()
}

fn setup(
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    assets: Res<AssetServer>,
    work: Res<Work>,
) {
    // Percentiles, so that a stray point does not decide the view.
    let points = work.cloud.points();
    let [low, high] = [1, 99].map(|percent| {
        Vec3::from_array([0, 1, 2].map(|axis| {
            let mut values: Vec<_> = points
                .iter()
                .map(|point| point.position[axis])
                .chain(points.is_empty().then_some(0.0))
                .collect();
            *values.select_nth_unstable_by(points.len() * percent / 100, f32::total_cmp).1
        }))
    });
    // Surveys are flat, and have Z up.
    let up = if (high - low).min_position() == 2 { Vec3::Z } else { Vec3::Y };
    let (side, count) = ((high - low).length().max(1e-3), points.len().max(1) as u32);
    let size = 0.8 * side / (count as f32).sqrt().max(30.0);

    let heights = Behaviour::new(assets.load("shaders/heights.wgsl"))
        .param("up", up)
        .param("range", Vec2::new(low.dot(up), high.dot(up)));
    let effect = Effect::new(count)
        .with(Octree::default())
        .with(heights)
        .with(Size(size))
        .with(Blend::Mask(0.5));
    let mut swarm = Swarm::new(effects.add(effect));
    swarm.paused = true;
    let swarm = commands.spawn((Name::new("Points"), swarm)).id();
    commands.trigger(SpawnPoints::new(swarm, work.cloud.clone()));

    let upright = Quat::from_rotation_arc(Vec3::Y, up);
    let orbit = Orbit {
        focus: upright.inverse() * low.midpoint(high),
        distance: 0.85 * side,
        yaw: 0.3,
        pitch: 0.6,
    };
    commands.spawn((Transform::from_rotation(upright), Visibility::default(), children![orbit]));
    commands.spawn(SwarmProbe::new(swarm, Probe::ray(Ray3d::new(Vec3::ZERO, Dir3::NEG_Z), size)));
    commands.spawn((Picked, caption("")));
}

#[derive(Component)]
struct Picked;

fn pick(
    mut gizmos: Gizmos,
    camera: Single<(&Camera, &GlobalTransform)>,
    window: Option<Single<&Window>>,
    pointer: Single<(&SwarmProbe, &mut Transform)>,
    mut text: Single<&mut Text, With<Picked>>,
    work: Res<Work>,
) {
    let (probe, mut transform) = pointer.into_inner();
    let pointed = window
        .and_then(|window| camera.0.viewport_to_world(camera.1, window.cursor_position()?).ok());
    *transform = Transform::from_translation(camera.1.translation())
        .looking_to(pointed.map_or(camera.1.forward(), |ray| ray.direction), Vec3::Y);
    text.0 = probe.answer().and_then(|answer| answer.first()).map_or_else(String::new, |found| {
        gizmos.sphere(found.position, 0.012 * found.distance, Color::srgb(1.0, 0.2, 0.4));
        let in_file = work.cloud.origin() + found.position.as_dvec3();
        format!("Row {} at {in_file:.4}", found.id.serial())
    });
}

/// Each batch asks the next, so the answers are printed in order.
fn ask_batch(
    mut commands: Commands,
    swarms: Swarms,
    swarm: Single<Entity, With<Swarm>>,
    mut work: ResMut<Work>,
) {
    let (points, mut load) = (work.cloud.points().len() as u64, 0);
    let fits = |question: &&Question| {
        let listed =
            if let Reply::List(most) = question.reply { points.min(most.into()) } else { 0 };
        // A smaller batch also gives each query more work.
        let is_in_time = load < BATCH_POINTS;
        load += listed + 128;
        is_in_time
    };
    let count = work.questions.iter().take_while(fits).count();
    let batch: Vec<_> = work.questions.drain(..count).collect();
    if batch.is_empty() {
        commands.entity(*swarm).remove::<Pending>();
        return;
    }
    commands.entity(*swarm).insert(Pending);
    swarms.ask(*swarm, batch.iter().map(|question| question.probe)).then(
        move |In(answers): In<ReadResult<Answers<ParticleId>>>, mut commands: Commands| -> Result {
            let mut out = std::io::stdout().lock();
            for (question, answer) in batch.iter().zip(answers?.iter()) {
                writeln!(out, "{}", question.answer(answer)?)?;
            }
            commands.run_system_cached(ask_batch);
            Ok(())
        },
    );
}
