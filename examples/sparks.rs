//! A torch cuts into a block. Bursts of sparks and chips bounce off colliders, one of which moves.

mod common;

use bevy::{post_process::bloom::Bloom, prelude::*};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Orbit, Props};

/// The web gallery calls it too.
pub fn main() -> AppExit {
    Flags::parse()
        .app("sparks", 200)
        .add_systems(Startup, (make_effects, scenery))
        .add_systems(FixedUpdate, cut)
        .add_systems(Update, roll)
        .run()
}

#[derive(Component)]
struct Torch {
    sparks: Handle<Effect>,
    chips: Handle<Effect>,
}

#[derive(Component)]
struct Rolling;

fn make_effects(
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    mut meshes: ResMut<Assets<Mesh>>,
) {
    let cooling = VaryingColor::over_life([
        (0.0, LinearRgba::rgb(16.0, 10.0, 5.0)),
        (0.25, LinearRgba::rgb(12.0, 4.0, 0.7)),
        (0.7, LinearRgba::rgb(5.0, 0.7, 0.05)),
        (1.0, LinearRgba::rgb(0.2, 0.0, 0.0)),
    ]);
    let hot = |capacity| {
        Effect::new(capacity)
            .with(Gravity(Vec3::Y * -9.8))
            .with(Billboard::stretched(0.022))
            .with(Tint(cooling.clone()))
    };
    let splinters = hot(8_000)
        .with(Lifetime::between(0.08, 0.3))
        .with(Launch::along(Dir3::Y, 0.5..2.5).spread(1.4).inherit(0.3))
        .with(Size(0.005));
    let sparks = hot(8_000)
        .with(Lifetime::between(0.6, 2.4))
        .with(Launch::along(Dir3::Y, 2.0..7.5).spread(0.3))
        .with(Drag(0.2..1.0))
        .with(Size(0.005..0.014))
        .with(Collision::bounce(0.45).friction(0.25).radius(0.008))
        .with(SubEmitter::on_collision(effects.add(splinters), 4).chance(0.1));
    let chips = Effect::new(200)
        .with(WhenFull::Recycle)
        .with(Launch::along(Dir3::Y, 1.5..4.0).spread(0.8))
        .with(Gravity(Vec3::Y * -9.8))
        .with(Collision::bounce(0.3).friction(0.6).radius(0.012))
        .with(ParticleMesh::new(meshes.add(Tetrahedron::default())))
        .with(Spin::RANDOM)
        .with(Size(0.015..0.04))
        .with(Tint(Color::srgb(0.45, 0.45, 0.5)))
        .with(Blend::Opaque)
        .with(Lit::SOLID);

    let light =
        PointLight { color: Color::srgb(1.0, 0.6, 0.3), shadow_maps_enabled: true, ..default() };
    commands.spawn((
        Torch { sparks: effects.add(sparks), chips: effects.add(chips) },
        light,
        Transform::from_xyz(-1.25, 1.3, 0.0),
    ));
}

/// Any system can fire any number of bursts. Nothing needs to be despawned after them.
fn cut(
    mut commands: Commands,
    time: Res<Time>,
    torch: Single<(&Torch, &Transform, &mut PointLight)>,
) {
    let (torch, transform, mut light) = torch.into_inner();
    let wave = |pace: f32| (time.elapsed_secs() * pace).sin();
    let (bite, aim) = (
        1.0 + 0.5 * wave(9.0) + 0.4 * wave(31.0),
        Quat::from_euler(EulerRot::YXZ, 0.25 * wave(2.3), 0.0, 0.55 + 0.2 * wave(3.7)) * Dir3::X,
    );
    let at = transform.translation - Vec3::new(0.27, 0.28, 0.0);
    commands.trigger(Burst::new(&torch.sparks, (24.0 * bite) as u32).at(at).along(aim));
    commands.trigger(Burst::new(&torch.sparks, 3).at(at).along(Dir3::Y).with_speed(0.45));
    commands.trigger(Burst::new(&torch.chips, u32::from(bite > 1.0)).at(at).along(aim));
    light.intensity = 50_000.0 * (1.0 + bite);
}

fn roll(time: Res<Time>, mut ball: Single<&mut Transform, With<Rolling>>) {
    ball.translation.z = 1.2 * (0.9 * time.elapsed_secs()).sin();
}

fn scenery(mut commands: Commands, mut props: Props) {
    commands.spawn((
        Orbit { focus: Vec3::new(0.5, 0.75, 0.0), distance: 4.7, yaw: 0.25, pitch: 0.22 },
        Bloom::NATURAL,
        DistanceFog {
            color: Color::BLACK,
            falloff: FogFalloff::Linear { start: 6.0, end: 13.0 },
            ..default()
        },
    ));
    commands.insert_resource(GlobalAmbientLight { brightness: 25.0, ..default() });
    let skylight = DirectionalLight {
        color: Color::srgb(0.5, 0.7, 1.0),
        illuminance: 350.0,
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((skylight, Transform::from_xyz(2.0, 4.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y)));

    // The same primitive makes a mesh and its collider.
    let steel = |shade| StandardMaterial {
        perceptual_roughness: 0.45,
        ..Color::from(Srgba::gray(shade)).into()
    };
    let (floor, block, ball, pipe) = (
        Plane3d::new(Vec3::Y, Vec2::splat(60.0)),
        Cuboid::new(0.8, 1.0, 0.8),
        Sphere::new(0.5),
        Capsule3d::new(0.2, 2.0),
    );
    commands.spawn((props.of(floor, steel(0.2)), ParticleCollider::from(floor)));
    commands.spawn((
        props.of(block, steel(0.3)),
        ParticleCollider::from(block),
        Transform::from_xyz(-1.9, 0.5, 0.0),
    ));
    commands.spawn((
        props.of(ball, steel(0.5)),
        ParticleCollider::from(ball),
        Transform::from_xyz(0.9, 0.5, 0.0),
        Rolling,
    ));
    let lying = Transform::from_xyz(2.5, 0.2, -0.2)
        .with_rotation(Quat::from_rotation_arc(Vec3::Y, Vec3::new(0.28, 0.0, 0.96)));
    commands.spawn((props.of(pipe, steel(0.4)), ParticleCollider::from(pipe), lying));
}
