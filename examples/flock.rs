//! Starlings wheel around towers. Point at one and press space to shoot it: a ray asks their octree.

mod common;

use bevy::{mesh::PrimitiveTopology, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit, Props, caption, gradient, unlit};

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse()
        .app("flock", 300)
        .add_systems(Startup, (release, scenery))
        .add_systems(Update, (roam, aim, shoot))
        .run()
}

const DARK: Color = Color::srgb(0.05, 0.035, 0.08);

fn release(
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    mut meshes: ResMut<Assets<Mesh>>,
    assets: Res<AssetServer>,
    machine: common::Machine,
) {
    let feathers = Effect::new(2_000)
        .with(Lifetime::between(1.0, 2.5))
        .with(Launch::any_direction(1.0..9.0).inherit(0.3))
        .with(Drag(2.5))
        .with(Gravity(Vec3::Y * -4.0))
        .with(Size(Varying::over_life([(0.0, 0.6), (1.0, 0.0)])))
        .with(Tint(LinearRgba::rgb(6.0, 5.0, 3.0)));

    let count = machine.suitable([600, 1_200, 2_000]);
    let radius = 80.0 / (count as f32).cbrt();
    let birds = Effect::new(count)
        .with(Shape::cuboid(Vec3::new(90.0, 20.0, 30.0)))
        .with(Launch::along(Dir3::X, 10.0).spread(1.5))
        .with(
            Flocking::new(radius, 11.0).separation(3.5).cohesion(0.8).seek(0.4 * radius).avoid(1.0),
        )
        .with(Octree::default())
        .with(ReportDeaths)
        .with(SubEmitter::on_death(effects.add(feathers), 40))
        .with(ParticleMesh::new(meshes.add(bird())))
        .with(ParticleMaterial::new(assets.load("shaders/wings.wgsl")))
        .with(Size(0.15 * radius))
        .with(Tint(DARK))
        .with(Blend::Opaque);
    let flock = commands.spawn(Swarm::new(effects.add(birds))).observe(keep_score).id();
    commands.trigger(Burst::new(flock, count).at(Vec3::Y * 32.0));
    commands.spawn(FlockTarget::default());
    commands.spawn(SwarmProbe::new(flock, Probe::ray(Ray3d::new(Vec3::ZERO, Dir3::NEG_Z), 0.8)));
}

/// It flies along +Y, with its wings along X.
fn bird() -> Mesh {
    let half = [
        // The body and the tail.
        [[0.0, 0.55, 0.0], [0.1, 0.15, 0.0], [0.0, -0.4, 0.0]],
        [[0.0, 0.55, 0.0], [0.0, 0.15, -0.17], [0.0, -0.5, 0.0]],
        [[0.0, -0.2, 0.0], [0.16, -0.65, 0.0], [0.0, -0.58, 0.0]],
        // The arm and the hand of a wing.
        [[0.0, 0.28, 0.0], [0.42, 0.34, 0.0], [0.0, -0.12, 0.0]],
        [[0.42, 0.34, 0.0], [0.42, -0.06, 0.0], [0.0, -0.12, 0.0]],
        [[0.42, 0.34, 0.0], [1.0, -0.14, 0.0], [0.42, -0.06, 0.0]],
    ];
    let corners = half.as_flattened();
    let mirrored = corners.iter().map(|&[x, y, z]: &[f32; 3]| [-x, y, z]);
    let positions: Vec<_> = mirrored.chain(corners.iter().copied()).collect();
    Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
}

fn roam(time: Res<Time>, mut target: Single<&mut Transform, With<FlockTarget>>) {
    let turn = 0.35 * time.elapsed_secs();
    target.translation =
        Vec3::new(20.0 * turn.cos(), 30.0 + 6.0 * (1.7 * turn).sin(), 15.0 * turn.sin());
}

/// The probe's ray turns with its entity.
fn aim(
    camera: Single<(&Camera, &GlobalTransform)>,
    window: Option<Single<&Window>>,
    mut sight: Single<&mut Transform, With<SwarmProbe>>,
) {
    let pointed = window
        .and_then(|window| camera.0.viewport_to_world(camera.1, window.cursor_position()?).ok());
    **sight = Transform::from_translation(camera.1.translation())
        .looking_to(pointed.map_or(camera.1.forward(), |ray| ray.direction), Vec3::Y);
}

/// With no window, it fires by itself.
fn shoot(
    mut commands: Commands,
    sight: Single<&SwarmProbe>,
    keys: Res<ButtonInput<KeyCode>>,
    windows: Query<&Window>,
    clock: Res<SimulationClock>,
) {
    let fires = keys.just_pressed(KeyCode::Space)
        || (windows.is_empty() && clock.steps().is_multiple_of(40));
    if let Some(bird) = sight.answer().and_then(|answer| answer.first()).filter(|_| fires) {
        commands.trigger(KillParticle::new(bird.id));
    }
}

fn keep_score(died: On<ParticleDied>, mut score: Local<u32>, mut text: Single<&mut Text>) {
    *score += 1;
    text.0 = format!("{} shot, the last of them number {}", *score, died.particle.serial());
}

fn scenery(mut commands: Commands, mut props: Props) {
    commands.spawn(Orbit { focus: Vec3::Y * 30.0, distance: 72.0, yaw: 0.0, pitch: -0.15 });
    commands.spawn(caption("Point, and press space"));
    commands.insert_resource(ClearColor(Color::srgb(0.3, 0.33, 0.6)));
    let sky = gradient(
        Vec2::new(2_000.0, 230.0),
        Color::linear_rgb(2.4, 0.8, 0.22),
        Color::srgb(0.3, 0.33, 0.6),
    );
    commands.spawn((props.of(sky, unlit(Color::WHITE)), Transform::from_xyz(0.0, 105.0, -300.0)));
    commands.spawn((
        props.of(Plane3d::new(Vec3::Y, Vec2::splat(1_000.0)), unlit(DARK)),
        ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)),
    ));
    for (x, z, height) in [(-38.0, 0.0, 30.0), (24.0, 10.0, 38.0), (36.0, -8.0, 22.0)] {
        let (tower, roof) =
            (Capsule3d::new(2.5, height), props.of(Cone::new(3.4, 11.0), unlit(DARK)));
        let top = children![(roof, Transform::from_xyz(0.0, height / 2.0 + 5.0, 0.0))];
        commands.spawn((
            props.of(tower, unlit(DARK)),
            ParticleCollider::from(tower),
            Transform::from_xyz(x, height / 2.0, z),
            top,
        ));
    }
}
