//! Water pours over rocks into a basin, where Avian's crates float by their densities. Space drops another.

mod common;

use avian3d::prelude::{
    Collider, ColliderDensity, PhysicsPlugins, RigidBody, TransformInterpolation,
};
use bevy::{
    asset::RenderAssetUsages,
    camera::Hdr,
    light::CascadeShadowConfigBuilder,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{Flags, Machine, Orbit, Props, caption, matte};

/// The basin's floor has a corner at the origin. Water that rises above this depth runs off.
const BASIN: Vec3 = Vec3::new(4.4, 0.75, 2.6);
/// The basin starts out full to this share, apart from where the rocks are.
const FILL: f32 = 0.8;
const ROCKS_END: f32 = 1.4;
/// In cubic metres a second.
const FLOW: f32 = 0.3;
/// In kilograms a cubic metre. Both it and Avian's are 1 by default.
const WATER_DENSITY: f32 = 1_000.0;

fn main() -> AppExit {
    let mut app = Flags::parse().app("harbour", 330);
    app.add_plugins((PhysicsPlugins::default(), Avian3dParticlesPlugin))
        // A run that ends takes one step of the particles in each sixtieth of a second.
        .insert_resource(Time::<Fixed>::from_hz(60.0))
        .add_systems(Startup, (pour, build_basin, pile_rocks, launch_crates, scenery))
        .add_systems(Update, drop_crate)
        .run()
}

fn pour(mut commands: Commands, mut effects: ResMut<Assets<Effect>>, machine: Machine) {
    let spacing = 1.0 / machine.suitable([10, 14, 25]) as f32;
    let drops_in = |volume: f32| volume / spacing.powi(3);
    let water = Effect::new(drops_in(1.5 * BASIN.element_product()) as u32)
        .with(Fluid::new(spacing).density(WATER_DENSITY))
        .with(Gravity(Vec3::Y * -9.81))
        .with(Collision::bounce(0.0).friction(0.02))
        .with(Rate(drops_in(FLOW)))
        .with(Shape::circle(0.25))
        .with(Launch::along(Dir3::X, 1.3))
        .with(LiquidSurface::WATER);
    let swarm = commands.spawn(Swarm::new(effects.add(water))).id();
    commands.spawn((Emitter::new(swarm), Transform::from_xyz(0.05, 2.05, 0.5 * BASIN.z)));

    let size = Vec3::new(BASIN.x - ROCKS_END, FILL * BASIN.y, BASIN.z);
    let cells = (size / spacing + 0.01).as_uvec3();
    let drops = (0..cells.element_product()).map(|index| {
        let cell =
            UVec3::new(index % cells.x, index / cells.x % cells.y, index / cells.x / cells.y);
        Point::new(Vec3::X * ROCKS_END + (cell.as_vec3() + 0.5) * spacing)
    });
    commands.trigger(SpawnPoints::new(swarm, drops.collect()));

    let overflow = ParticleSensor::cuboid(Vec3::new(0.4, 2.0, BASIN.z)).consuming();
    commands.spawn((overflow, Transform::from_xyz(BASIN.x, BASIN.y + 1.0, 0.5 * BASIN.z)));
}

fn build_basin(mut commands: Commands, mut props: Props) {
    // These stop both the crates and the water.
    for normal in [Vec3::Y, Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z] {
        let middle = 0.5 * BASIN - normal * (0.5 * BASIN + 5.0);
        let wall = Collider::cuboid(10.0, 10.0, 10.0);
        commands.spawn((RigidBody::Static, wall, Transform::from_translation(middle)));
    }
    // The near walls are left unseen, like those of an aquarium.
    let (sand, stone) = (Color::srgb(0.78, 0.7, 0.52), Color::srgb(0.55, 0.54, 0.52));
    for (min, max, color) in [
        (Vec3::new(-0.4, -0.2, -0.4), BASIN.with_y(0.0), sand),
        (Vec3::new(0.0, 0.0, -0.4), Vec3::new(BASIN.x, 1.1, 0.0), stone),
        (Vec3::new(-0.4, 0.0, -0.4), Vec3::new(0.0, 2.5, BASIN.z), stone),
    ] {
        let block = props.of(Cuboid::from_corners(min, max), matte(color));
        commands.spawn((block, Transform::from_translation(min.midpoint(max))));
    }
}

fn pile_rocks(mut commands: Commands, mut props: Props) {
    let mut random = fastrand::Rng::with_seed(3);
    for (place, radius) in [
        ([0.25, 0.9, 1.3], 0.75),
        ([0.75, 0.4, 1.45], 0.65),
        ([0.4, 0.35, 0.55], 0.7),
        ([0.4, 0.3, 2.1], 0.55),
        ([1.0, 0.1, 0.8], 0.4),
        ([1.0, 0.1, 2.15], 0.35),
    ] {
        let mut corner = |_| Vec3::from([(); 3].map(|()| random.f32() - 0.5)).normalize() * radius;
        let hull = Collider::convex_hull((0..28).map(&mut corner).collect())
            .expect("the corners are not in one plane");
        let (vertices, triangles) =
            hull.shape().as_convex_polyhedron().expect("it is a hull").to_trimesh();
        let mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vertices)
            .with_inserted_indices(Indices::U32(triangles.into_flattened()))
            .with_duplicated_vertices()
            .with_computed_flat_normals();
        let shade = 0.3 + 0.12 * random.f32();
        let look = props.of(mesh, matte(Color::srgb(shade, 0.95 * shade, 0.9 * shade)));
        commands.spawn((RigidBody::Static, hull, look, Transform::from_translation(place.into())));
    }
}

/// A crate of some density, relative to the water's. The heavier it is, the darker.
fn spawn_crate(
    commands: &mut Commands,
    props: &mut Props,
    size: Vec3,
    density: f32,
    pose: Transform,
) {
    let color = Color::srgb(0.9, 0.68, 0.38).mix(&Color::srgb(0.35, 0.12, 0.07), density.min(1.0));
    let mut body = commands.spawn((
        RigidBody::Dynamic,
        Collider::cuboid(size.x, size.y, size.z),
        ColliderDensity(density * WATER_DENSITY),
        TransformInterpolation,
        props.of(Cuboid::from_size(size - 0.02), matte(color)),
        pose,
    ));
    // Battens run along its edges.
    for (along, [one, other]) in [
        (Vec3::X, [Vec3::Y, Vec3::Z]),
        (Vec3::Y, [Vec3::Z, Vec3::X]),
        (Vec3::Z, [Vec3::X, Vec3::Y]),
    ] {
        let batten = props.of(
            Cuboid::from_size(along * (size - 0.06) + 0.06),
            matte(color.mix(&Color::BLACK, 0.25)),
        );
        for edge in [one + other, one - other, other - one, -one - other] {
            body.with_child((
                batten.clone(),
                Transform::from_translation(edge * 0.5 * (size - 0.06)),
            ));
        }
    }
}

fn launch_crates(mut commands: Commands, mut props: Props) {
    for (size, density, [x, z], turn) in [
        ([0.75, 0.45, 0.6], 0.5, [2.3, 0.75], 0.4),
        ([0.55, 0.4, 0.55], 0.25, [2.4, 1.85], -0.3),
        ([0.8, 0.35, 0.5], 0.4, [3.4, 0.7], 1.2),
        ([0.4, 0.4, 0.4], 2.0, [3.4, 2.1], 0.6),
    ] {
        let pose = Transform::from_xyz(x, 0.95, z)
            .with_rotation(Quat::from_rotation_y(turn) * Quat::from_rotation_x(0.15));
        spawn_crate(&mut commands, &mut props, size.into(), density, pose);
    }
}

fn drop_crate(mut commands: Commands, mut props: Props, keys: Res<ButtonInput<KeyCode>>) {
    if keys.just_pressed(KeyCode::Space) {
        let pose =
            Transform::from_xyz(2.0 + 1.5 * fastrand::f32(), 1.8, 0.6 + 1.4 * fastrand::f32());
        let density = 0.15 + 0.7 * fastrand::f32();
        spawn_crate(&mut commands, &mut props, Vec3::new(0.55, 0.4, 0.5), density, pose);
    }
}

fn scenery(mut commands: Commands, mut images: ResMut<Assets<Image>>) {
    let [top, horizon, ground] =
        [Color::srgb(0.75, 0.87, 1.0), Color::srgb(0.62, 0.7, 0.8), Color::srgb(0.25, 0.24, 0.22)];
    commands.insert_resource(ClearColor(Color::srgb(0.1, 0.13, 0.18)));
    commands.insert_resource(GlobalAmbientLight::NONE);
    let sky = EnvironmentMapLight::hemispherical_gradient(&mut images, top, horizon, ground);
    commands.spawn((
        Orbit { focus: Vec3::new(2.3, 0.6, 1.3), distance: 5.9, yaw: 0.45, pitch: 0.42 },
        EnvironmentMapLight { intensity: 800.0, ..sky },
        Hdr,
    ));
    commands.spawn((
        DirectionalLight { illuminance: 4_000.0, shadow_maps_enabled: true, ..default() },
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 14.0, ..default() }.build(),
        Transform::from_xyz(1.5, 3.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    commands.spawn(caption("Space drops a crate"));
}
