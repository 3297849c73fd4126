//! Colliders of triangles, and the shapes that came with them, against brute force in `f64` and closed forms.

mod brute_force;
mod contact;
mod entities;
mod sensors;
mod shapes;

use bevy::{mesh::VertexAttributeValues, prelude::*};
use bevy_motes::prelude::*;

use crate::rig::Rig;

const FALL: Gravity = Gravity(Vec3::new(0.0, -10.0, 0.0));

/// A point of the cube from -1 to 1.
fn in_cube(random: &mut fastrand::Rng) -> Vec3 {
    Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0
}

fn any_rotation(random: &mut fastrand::Rng) -> Quat {
    Quat::from_scaled_axis(in_cube(random) * 3.0)
}

/// A closed mesh of 320 triangles, with peaks and sharp valleys. It is from 0.6 to 1.4 from the origin, and all of it is seen from there.
fn lumpy_ball(random: &mut fastrand::Rng) -> Mesh {
    let mut mesh = Sphere::new(1.0).mesh().ico(3).unwrap();
    let Some(VertexAttributeValues::Float32x3(places)) =
        mesh.attribute_mut(Mesh::ATTRIBUTE_POSITION)
    else {
        panic!("a sphere has positions");
    };
    places
        .iter_mut()
        .for_each(|place| *place = (Vec3::from(*place) * (0.6 + 0.8 * random.f32())).into());
    mesh
}

/// A level square of some width, cut into cells.
fn floor(width: f32, cells: u32) -> Mesh {
    Plane3d::new(Vec3::Y, Vec2::splat(width / 2.0)).mesh().subdivisions(cells - 1).build()
}

/// Where points are after some steps.
fn places_after(rig: &mut Rig, effect: Effect, points: &[Point], steps: u32) -> Vec<Vec3> {
    let swarm = rig.swarm_of(effect, points);
    rig.settle_all();
    rig.step(steps);
    let places = rig.particles(swarm).iter().map(|particle| particle.position).collect();
    assert_eq!(rig.stats(swarm).cut_short, 0);
    rig.world().despawn(swarm);
    places
}

/// Sweeps a ball along each line, from its start by its way, and gives the place at which it first touches something or else ends.
fn first_touches(rig: &mut Rig, radius: f32, lines: &[[Vec3; 2]]) -> Vec<Vec3> {
    let points: Vec<_> =
        lines.iter().map(|&[start, way]| Point::new(start).with_velocity(way * 60.0)).collect();
    places_after(rig, Effect::new(4_096).with(Collision::stick().radius(radius)), &points, 1)
}

/// The height at which a point that falls from 10 at each X and Z stops. It is -10 if it meets nothing.
fn heights(rig: &mut Rig, places: &[[f32; 2]]) -> Vec<f32> {
    let lines: Vec<_> =
        places.iter().map(|&[x, z]| [Vec3::new(x, 10.0, z), Vec3::Y * -20.0]).collect();
    first_touches(rig, 0.0, &lines).iter().map(|place| (place.y * 100.0).round() / 100.0).collect()
}
