//! Every one of up to 100,000 entities finds its nearest neighbours on every frame, and keeps away from them.

mod common;

use bevy::prelude::*;
use bevy_motes::prelude::*;
use clap::Parser;
use common::caption;

/// Every entity finds its nearest neighbours on every frame.
#[derive(Parser, Resource)]
#[command(name = "entity_neighbours")]
struct Options {
    /// The number of entities [default: what suits the adapter]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    count: Option<u32>,
    #[command(flatten)]
    flags: common::Flags,
}

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let options = Options::parse();
    let mut app = options.flags.app("entity_neighbours", 90);
    app.insert_resource(options)
        .add_plugins(EntityOctreePlugin::<Unit>::default())
        .add_systems(Startup, setup)
        .add_systems(Update, (wander, draw_links))
        .run()
}

/// The distance between units, on average.
const SPACING: f32 = 22.0;

#[derive(Component)]
struct Unit;

fn setup(mut commands: Commands, options: Res<Options>, machine: common::Machine) {
    let count = options.count.unwrap_or(machine.suitable([5_000, 100_000, 100_000]));
    let (side, mut random) = (SPACING * (count as f32).sqrt(), fastrand::Rng::with_seed(1));
    commands.spawn_batch((0..count).map(move |_| {
        let place = (Vec2::new(random.f32(), random.f32()) - 0.5) * side;
        (
            Unit,
            Transform::from_translation(place.extend(0.0)),
            EntityProbe::<Unit>::new(Probe::nearest(Vec3::ZERO, 4)),
        )
    }));
    commands.spawn(Camera2d);
    commands.spawn(caption(&format!("{count} entities, each linked to its 4 nearest")));
}

fn wander(time: Res<Time>, mut units: Query<(&mut Transform, &EntityProbe<Unit>)>) {
    units.par_iter_mut().for_each(|(mut transform, probe)| {
        let here = transform.translation;
        let away = |found: bevy_motes::Found<Entity>| {
            (here - found.position).normalize_or_zero() * (SPACING - found.distance).max(0.0)
        };
        let elbow_room: Vec3 =
            probe.answer().iter().flat_map(|answer| answer.points()).map(away).sum();
        let current = Vec3::new((0.008 * here.y).sin(), (0.008 * here.x).cos(), 0.0) * 25.0;
        transform.translation += (0.3 * elbow_room + current) * time.delta_secs();
    });
}

/// Only those near the camera are drawn.
fn draw_links(mut gizmos: Gizmos, units: Query<(&Transform, &EntityProbe<Unit>)>) {
    for (transform, probe) in units.iter().filter(|(transform, _)| {
        transform.translation.abs().cmplt(Vec3::new(980.0, 560.0, 1.0)).all()
    }) {
        for found in probe.answer().iter().flat_map(|answer| answer.points()) {
            if let Ok((other, _)) = units.get(found.id) {
                let stretch = (found.distance / (1.4 * SPACING)).min(1.0);
                gizmos.line_2d(
                    transform.translation.xy(),
                    other.translation.xy(),
                    Color::hsla(340.0 - 150.0 * stretch, 0.9, 0.65, 1.0 - 0.85 * stretch),
                );
            }
        }
    }
}
