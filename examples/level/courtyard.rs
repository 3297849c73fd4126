//! A level that is generated: rough ground, a pavilion, arches, a stair and a turning vane. It knows nothing of particles.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use bevy::{mesh::VertexAttributeValues, prelude::*};

use super::common::Props;

#[derive(Component)]
pub struct Turning;

fn wet(color: Color) -> StandardMaterial {
    StandardMaterial { perceptual_roughness: 0.4, ..color.into() }
}

/// It is flat in the middle, and hilly farther out.
fn ground() -> Mesh {
    let mut mesh = Plane3d::new(Vec3::Y, Vec2::splat(9.0)).mesh().subdivisions(47).build();
    if let Some(VertexAttributeValues::Float32x3(places)) =
        mesh.attribute_mut(Mesh::ATTRIBUTE_POSITION)
    {
        for [x, y, z] in places {
            let hills = 1.0
                + 0.5 * (0.9 * *x).sin() * (0.7 * *z + 1.0).cos()
                + 0.15 * (2.3 * *x + 1.7 * *z).sin();
            *y = 0.06 * (x.hypot(*z) - 6.0).clamp(0.0, 4.0).powi(2) * hills;
        }
    }
    mesh.with_computed_normals()
}

pub fn build(level: &mut ChildSpawnerCommands, props: &mut Props) {
    let (stone, tile) = (Color::srgb(0.5, 0.48, 0.45), Color::srgb(0.5, 0.2, 0.14));
    level.spawn(props.of(ground(), wet(Color::srgb(0.2, 0.24, 0.22))));

    level.spawn((
        props.of(Cuboid::new(5.0, 0.3, 5.0), wet(stone)),
        Transform::from_xyz(0.0, 0.15, 0.0),
    ));
    // Copies of a mesh share its tree.
    let pillar = props.of(Cylinder::new(0.17, 2.9), wet(stone));
    for [x, z] in [[-2.0, -2.0], [2.0, -2.0], [-2.0, 2.0], [2.0, 2.0]] {
        level.spawn((pillar.clone(), Transform::from_xyz(x, 1.75, z)));
    }
    let roof = Cone::new(4.0, 1.6)
        .mesh()
        .resolution(4)
        .build()
        .with_duplicated_vertices()
        .with_computed_flat_normals();
    level.spawn((
        props.of(roof, wet(tile)),
        Transform::from_xyz(0.0, 4.0, 0.0).with_rotation(Quat::from_rotation_y(FRAC_PI_4)),
    ));
    let vane = props.of(Cuboid::new(1.8, 0.35, 0.04), wet(Color::srgb(0.6, 0.5, 0.2)));
    level.spawn((vane, Transform::from_xyz(0.0, 4.95, 0.0), Turning));

    let arch = props.of(Torus::new(1.3, 1.7).mesh().angle_range(0.0..=PI), wet(stone));
    for z in [-2.5, 0.0, 2.5] {
        let upright =
            Transform::from_xyz(-5.0, -0.1, z).with_rotation(Quat::from_rotation_x(-FRAC_PI_2));
        level.spawn((arch.clone(), upright.with_scale(Vec3::new(0.9, 1.0, 1.6))));
    }
    let tread = props.of(Cuboid::new(1.8, 0.12, 0.6), wet(stone));
    for step in 0..8 {
        let step = step as f32;
        level
            .spawn((tread.clone(), Transform::from_xyz(4.8, 0.25 + 0.3 * step, 1.5 - 0.55 * step)));
    }
}

pub fn turn(time: Res<Time>, mut vane: Single<&mut Transform, With<Turning>>) {
    vane.rotate_y(2.0 * time.delta_secs());
}
