//! A column of water collapses, as in the experiment of Martin and Moyce (1952).

mod common;

use std::{fmt::Write, path::PathBuf};

use bevy::prelude::*;
use bevy_motes::prelude::*;
use clap::Parser;
use common::{LastStep, Orbit, Pending, Props, matte};

/// The column is twice as high as this.
const WIDTH: f32 = 1.0;
const GRAVITY: f32 = 9.8;
const DROPS: UVec3 = UVec3::new(24, 48, 16);
const SPACING: f32 = WIDTH / DROPS.x as f32;
/// The far wall is out of the water's reach while the front is measured.
const TANK: Vec2 = Vec2::new(9.0 * WIDTH, SPACING * DROPS.z as f32);

/// A column of water collapses.
#[derive(Parser, Resource)]
#[command(name = "dam_break")]
struct Options {
    /// Write the front Z = x / a at each T = t sqrt(2g / a), until T passes 5.1, and end
    #[arg(long, value_name = "FILE.csv", value_parser = common::output_path)]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: common::Flags,
}

fn scaled_time(step: u64) -> f32 {
    step as f32 / 60.0 * (2.0 * GRAVITY / WIDTH).sqrt()
}

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let options = Options::parse();
    let mut app = options
        .flags
        .ending_if(options.out.is_some())
        .app("dam_break", (5.1 / scaled_time(1)) as u64 + 1);
    app.insert_resource(options)
        .add_systems(Startup, (fill, scenery))
        .add_systems(Update, measure)
        .add_observer(|_: On<LastStep>, mut commands: Commands| _ = commands.spawn(Ending))
        .run()
}

#[derive(Component)]
struct Ending;

fn fill(
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    mut meshes: ResMut<Assets<Mesh>>,
    options: Res<Options>,
) {
    let foam = VaryingColor::over_speed([
        (0.0, Color::srgb(0.02, 0.2, 0.65)),
        (3.0, Color::srgb(0.05, 0.55, 0.9)),
        (6.0, Color::srgb(0.9, 0.97, 1.0)),
    ]);
    let water = Effect::new(DROPS.element_product())
        .with(Fluid::new(SPACING))
        .with(Substeps(10))
        .with(Gravity(Vec3::Y * -GRAVITY))
        // A little friction stands in for the boundary layer, which is far thinner than a drop.
        .with(Collision::bounce(0.0).friction(0.02).radius(SPACING / 2.0))
        .with(ParticleMesh::new(meshes.add(Sphere::new(0.8).mesh().uv(5, 3))))
        .with(Size(SPACING))
        .with(Tint(foam))
        .with(Blend::Opaque)
        .with(Lit::SOLID.roughness(0.35));
    let mut random = fastrand::Rng::with_seed(1);
    // The nearest to the camera come first, so that those they hide are never shaded.
    let drops = (0..DROPS.element_product()).rev().map(|index| {
        let cell =
            UVec3::new(index % DROPS.x, index / DROPS.x % DROPS.y, index / DROPS.x / DROPS.y);
        Point::new(
            (cell.as_vec3() + 0.5 + 0.02 * Vec3::new(random.f32(), random.f32(), random.f32()))
                * SPACING,
        )
    });
    let swarm = commands
        .spawn(Swarm::new(effects.add(water)))
        .insert_if((ReadParticles::continuously(), Pending), || options.out.is_some())
        .id();
    commands.trigger(SpawnPoints::new(swarm, drops.collect()));

    for (normal, away) in [
        (Vec3::Y, 0.0),
        (Vec3::X, 0.0),
        (Vec3::Z, 0.0),
        (Vec3::NEG_X, TANK.x),
        (Vec3::NEG_Z, TANK.y),
    ] {
        commands.spawn((
            ParticleCollider::from(InfinitePlane3d::new(normal)),
            Transform::from_translation(-normal * away),
        ));
    }
}

/// The front is the 99.5th percentile of the distance from the back wall.
fn measure(
    mut commands: Commands,
    (options, clock, ending): (Res<Options>, Res<SimulationClock>, Query<&Ending>),
    water: Single<(Entity, Ref<ParticleSnapshot>), With<Pending>>,
    mut rows: Local<String>,
) -> Result {
    let (swarm, snapshot) = &*water;
    if snapshot.is_changed() && !snapshot.is_empty() {
        let mut reach: Vec<_> = snapshot.iter().map(|drop| drop.position.x).collect();
        let front = *reach.select_nth_unstable_by(snapshot.len() * 995 / 1_000, f32::total_cmp).1;
        writeln!(rows, "{},{}", scaled_time(snapshot.step()), front / WIDTH)?;
    }
    if let Some(path) =
        options.out.as_ref().filter(|_| !ending.is_empty() && snapshot.step() == clock.steps())
    {
        std::fs::write(path, format!("T,Z\n{}", *rows))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        info!("wrote {}", path.display());
        commands.entity(*swarm).remove::<Pending>();
    }
    Ok(())
}

fn scenery(mut commands: Commands, mut props: Props) {
    commands.insert_resource(ClearColor(Color::srgb(0.05, 0.06, 0.08)));
    commands.insert_resource(GlobalAmbientLight { brightness: 400.0, ..default() });
    commands.spawn(Orbit {
        focus: Vec3::new(3.1, 0.6, 0.3),
        distance: 6.4,
        yaw: -0.45,
        pitch: 0.4,
    });
    commands.spawn((
        DirectionalLight { illuminance: 3_000.0, ..default() },
        Transform::from_xyz(1.0, 3.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    let (length, depth) = (TANK.x, TANK.y);
    for (min, max) in [
        ([0.0, -0.1, 0.0], [length, 0.0, depth]),
        ([0.0, -0.1, -0.1], [length, 2.2, 0.0]),
        ([-0.1, -0.1, -0.1], [0.0, 2.2, depth]),
        ([length, -0.1, -0.1], [length + 0.1, 2.2, depth]),
    ] {
        let (min, max) = (Vec3::from(min), Vec3::from(max));
        commands.spawn((
            props.of(Cuboid::from_corners(min, max), matte(Color::srgb(0.3, 0.31, 0.34))),
            Transform::from_translation(min.midpoint(max)),
        ));
    }
}
