//! The debug overlay, on a scene that has one of everything. Press F3 to switch it, and click a particle.

mod common;

use bevy::prelude::*;
use bevy_motes::{CellView, MotesDiagnosticsPlugin, OverlayPage, ParticleView, prelude::*};
use clap::Parser;
use common::Orbit;

/// The debug overlay.
#[derive(Parser, Resource)]
#[command(name = "debug_overlay")]
struct Options {
    /// Add this many small swarms
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(..=1_000))]
    swarms: u32,
    /// Start with the list of swarms, and not with the fountain's page
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    flags: common::Flags,
}

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let options = Options::parse();
    let mut app = options.flags.app("debug_overlay", 150);
    app.add_plugins((DebugOverlayPlugin::default(), MotesDiagnosticsPlugin::default()))
        .insert_resource(options)
        .add_systems(Startup, setup)
        .run()
}

fn setup(
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    mut overlay: ResMut<DebugOverlay>,
    options: Res<Options>,
) {
    let water = Effect::new(6_000)
        .with(Name::new("water"))
        .with(Rate(2_000.0))
        .with(Lifetime::between(2.0, 3.0))
        .with(Shape::cone(0.3, 0.5))
        .with(Launch::along(Dir3::Y, 8.0).spread(0.25))
        .with(Gravity(Vec3::Y * -9.8))
        .with(Collision::bounce(0.4))
        .with(Octree::default())
        .with(Size(0.05));
    let fountain = commands.spawn((Name::new("fountain"), Swarm::new(effects.add(water)))).id();
    commands.spawn((Name::new("spout"), Emitter::new(fountain)));
    commands.spawn((Name::new("floor"), ParticleCollider::from(InfinitePlane3d::new(Vec3::Y))));
    // The water is not on this one's layer, so it is grey while the fountain is chosen.
    commands.spawn((
        Name::new("ghost"),
        ParticleCollider::from(Sphere::new(0.5)).on_layers(Layers(0b10)),
        Transform::from_xyz(2.6, 0.5, 2.0),
    ));
    commands.spawn((
        Name::new("log"),
        ParticleCollider::from(Capsule3d::new(0.5, 0.8)),
        Hits::with_events(),
        Transform::from_xyz(1.8, 1.2, 0.0).with_rotation(Quat::from_rotation_z(1.0)),
    ));
    commands.spawn((
        Name::new("whirl"),
        ForceField::new(Vortex::new(Dir3::Y, 5.0)).within(1.3),
        Transform::from_xyz(0.0, 3.2, 0.0),
    ));
    commands.spawn((
        Name::new("bucket"),
        ParticleSensor::cuboid(Vec3::splat(1.2)),
        Transform::from_xyz(-2.0, 0.6, 1.0),
    ));
    let view = Probe::frustum(Mat4::perspective_rh(0.4, 1.5, 0.3, 1.8));
    let probes = [
        Probe::swept_sphere(Vec3::new(4.0, 2.5, 0.0), Vec3::Y * 2.5, 0.15),
        Probe::nearest(Vec3::new(-2.5, 3.0, 0.0), 6),
        Probe::cone(Vec3::new(3.8, 4.2, 0.0), Dir3::NEG_X, 0.3, 2.0).closest(3),
        view.placed(&Transform::from_xyz(-3.6, 4.4, 0.0).looking_at(Vec3::Y * 3.5, Vec3::Y).into()),
    ];
    commands.spawn_batch(probes.map(|probe| SwarmProbe::new(fountain, probe)));

    let flame = Effect::new(100)
        .with(Rate(60.0))
        .with(Lifetime::seconds(1.0))
        .with(Shape::sphere(0.1))
        .with(Launch::velocity(Vec3::Y * 0.6));
    let flame = effects.add(flame.with(Tint(LinearRgba::rgb(1.0, 0.3, 0.05))).with(Sleep::UNSEEN));
    for index in 0..options.swarms {
        let place = Vec2::from_angle(index as f32 * 2.4) * (4.0 + 0.03 * index as f32);
        let torch =
            commands.spawn((Name::new(format!("torch {index}")), Swarm::new(flame.clone()))).id();
        commands.spawn((Emitter::new(torch), Transform::from_xyz(place.x, 0.2, place.y)));
    }
    commands.spawn(Orbit { focus: Vec3::new(-1.6, 1.5, 0.0), distance: 9.5, yaw: 0.2, pitch: 0.3 });

    (overlay.visible, overlay.shapes, overlay.queries) = (true, true, true);
    (overlay.particles, overlay.cells, overlay.max_cells) =
        (ParticleView::Speed, CellView::Occupancy, 24);
    if !options.list {
        (overlay.swarm, overlay.page, overlay.slice) =
            (Some(fountain), OverlayPage::Swarm, Some(Dir3::Z));
    }
}
