//! Two galaxies collide, or the bodies of a file attract each other. G is 1.
//!
//! Drag to turn, scroll to zoom, and press F3 to switch the overlay.

#[path = "../common/mod.rs"]
mod common;
mod generate;

use std::{fmt::Write, path::PathBuf};

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{LastStep, Orbit, Pending, fail};

/// Two galaxies collide, or the bodies of a file attract each other. G is 1.
#[derive(Parser, Resource)]
#[command(name = "galaxy")]
struct Options {
    /// Take the bodies from a point file, such as a .csv or a .ply
    #[arg(long, value_name = "FILE")]
    bodies: Option<PathBuf>,
    /// Generate this many bodies [default: what suits the adapter]
    #[arg(long, value_name = "N", conflicts_with = "bodies", value_parser = clap::value_parser!(u32).range(1..=Effect::MAX_CAPACITY as i64))]
    count: Option<u32>,
    /// The length of a step
    #[arg(long, value_name = "S", default_value_t = 1.0 / 64.0)]
    dt: f64,
    /// The opening angle; 0 is a direct sum
    #[arg(long, value_name = "T", default_value_t = 0.5)]
    theta: f32,
    /// The Plummer softening length
    #[arg(long, value_name = "E", default_value_t = 0.1)]
    softening: f32,
    /// Write the bodies after the last step, and end
    #[arg(long, value_name = "FILE.csv", value_parser = common::output_path)]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: common::Flags,
}

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let options = Options::parse();
    let mut clock = SimulationClock::default();
    clock
        .set_timestep(options.dt)
        .and(clock.set_max_steps_per_frame(1))
        .unwrap_or_else(|error| fail(error));
    let file = options
        .bodies
        .as_ref()
        .map(|path| PointCloud::read(path).unwrap_or_else(|error| fail(error)))
        .inspect(|cloud| cloud.warnings().iter().for_each(|warning| eprintln!("{warning}")));

    let mut app = options.flags.ending_if(options.out.is_some()).app("galaxy", 640);
    // However long a step is in the galaxy's units, a window shows 60 of them a second.
    app.world_mut().resource_mut::<Time<Virtual>>().set_relative_speed_f64(60.0 * options.dt);
    app.insert_resource(clock)
        .insert_resource(options)
        .add_plugins(DebugOverlayPlugin::default())
        .insert_resource(DebugOverlay::shown())
        .add_systems(Startup, choose_bodies.with_input(file).pipe(setup))
        .add_observer(ask_for_bodies)
        .add_systems(Update, write_bodies)
        .run()
}

fn choose_bodies(
    InMut(file): InMut<Option<PointCloud>>,
    options: Res<Options>,
    machine: common::Machine,
) -> PointCloud {
    let suitable = machine.suitable([4_000, 100_000, 1_000_000]);
    file.take().unwrap_or_else(|| generate::collision(options.count.unwrap_or(suitable)))
}

fn setup(
    In(bodies): In<PointCloud>,
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    options: Res<Options>,
) {
    let count = bodies.points().len().max(1) as u32;
    let (centre, radius, speed) = generate::scales(bodies.points());
    // The total light is about the same however many stars share it.
    let size = radius * 0.12 / (count as f32).powf(0.25).max(4.0);
    let light = (7.0 * radius * radius / (size * size * count as f32)).min(3.0);
    let tint = VaryingColor::over_speed(
        [
            (0.0, LinearRgba::rgb(1.0, 0.5, 0.2) * light),
            (speed, LinearRgba::rgb(0.25, 0.5, 1.0) * light),
        ]
        .map(|(speed, color)| (speed, color.with_alpha(light))),
    );
    let gravity = MutualGravity::new(1.0).theta(options.theta).softening(options.softening);

    let effect = effects.add(Effect::new(count).with(gravity).with(Size(size)).with(Tint(tint)));
    let swarm = commands.spawn((Name::new("Stars"), Swarm::new(effect))).id();
    commands.trigger(SpawnPoints::new(swarm, bodies));
    commands.spawn((
        Orbit { focus: centre, distance: 2.6 * radius, yaw: 0.0, pitch: 0.9 },
        Bloom::NATURAL,
        Msaa::Off,
    ));
}

fn ask_for_bodies(
    _: On<LastStep>,
    mut commands: Commands,
    options: Res<Options>,
    swarm: Single<Entity, With<Swarm>>,
) {
    if options.out.is_some() {
        commands.entity(*swarm).insert((ReadParticles::once(), Pending));
    }
}

fn write_bodies(
    mut commands: Commands,
    options: Res<Options>,
    swarm: Single<(Entity, &ParticleSnapshot, &SwarmStats), With<Pending>>,
) -> Result {
    let ((entity, snapshot, stats), Some(path)) = (*swarm, &options.out) else {
        return Ok(());
    };
    if stats.died > 0 {
        Err(format!(
            "{} bodies flew past ±1e18; use a smaller --dt or more --softening",
            stats.died
        ))?;
    }
    let mut bodies: Vec<_> = snapshot.iter().collect();
    bodies.sort_by_key(|body| body.id);
    let mut text = String::from("x,y,z,vx,vy,vz,mass\n");
    for body in bodies {
        let (Vec3 { x, y, z }, v, mass) = (body.position, body.velocity, body.mass.unwrap_or(1.0));
        writeln!(text, "{x:?},{y:?},{z:?},{:?},{:?},{:?},{mass:?}", v.x, v.y, v.z)?;
    }
    std::fs::write(path, text)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    info!("wrote {} after step {}", path.display(), snapshot.step());
    commands.entity(entity).remove::<Pending>();
    Ok(())
}
