//! Particles that bounce around a level of triangles, and the cost of colliders that stand still.

use std::time::Instant;

use bevy::{mesh::VertexAttributeValues, prelude::*};
use bevy_motes::prelude::*;

use crate::{
    measure::{Outcome, Samples, added_frame_ms, require, timed_rig, warm_up},
    reference::uniform,
    rig::{Device, Rig},
};

/// The level is a closed hall of this width, with hills for a floor and a square of boulders above them.
const SIDE: f32 = 100.0;
const HEIGHT: f32 = 14.0;
const BOULDERS: u32 = 10;
const BOULDER_RADIUS: f32 = 2.5;
const RADIUS: f32 = 0.02;

fn hill_height(place: Vec2) -> f32 {
    1.5 * (0.3 * place.x).sin() * (0.23 * place.y).cos()
        + 0.3 * (1.1 * place.x + 0.9 * place.y).sin()
}

/// The middle of the boulder that is nearest to a place.
fn boulder_near(place: Vec2) -> Vec3 {
    let pitch = SIDE / BOULDERS as f32;
    (((place / pitch).floor() + 0.5) * pitch).extend(5.0).xzy()
}

/// One mesh, with about half of its triangles in the hills and half in the boulders. None is a copy that could share its tree.
fn hall(triangles: u32) -> Mesh {
    let cells = (triangles as f32 / 4.0).sqrt().ceil() as u32;
    let mut hall =
        Plane3d::new(Vec3::Y, Vec2::splat(SIDE / 2.0 + 0.1)).mesh().subdivisions(cells - 1).build();
    if let Some(VertexAttributeValues::Float32x3(places)) =
        hall.attribute_mut(Mesh::ATTRIBUTE_POSITION)
    {
        places.iter_mut().for_each(|[x, y, z]| *y = hill_height(Vec2::new(*x, *z)));
    }
    let stacks = (triangles as f32 / (8 * BOULDERS * BOULDERS) as f32).sqrt().ceil() as u32 + 1;
    let boulder = Sphere::new(BOULDER_RADIUS).mesh().uv(2 * stacks, stacks);
    for index in 0..BOULDERS * BOULDERS {
        let cell = UVec2::new(index % BOULDERS, index / BOULDERS).as_vec2();
        let place = boulder_near(((cell + 0.5) / BOULDERS as f32 - 0.5) * SIDE);
        hall.merge(&boulder.clone().translated_by(place)).unwrap();
    }
    hall.merge(&Cuboid::new(SIDE, 2.0 * HEIGHT, SIDE).into()).unwrap();
    hall
}

/// How far a place is from the nearest surface of the true shapes, or how far inside one. The hills' is measured upright.
fn clearance(place: Vec3) -> f32 {
    let of_walls = (SIDE / 2.0 - place.xz().abs().max_element()).min(HEIGHT - place.y);
    let of_boulder = place.distance(boulder_near(place.xz())) - BOULDER_RADIUS;
    of_walls.min(of_boulder).min(place.y - hill_height(place.xz()))
}

struct Run {
    ms: f64,
    check: Result<(), String>,
    notes: String,
}

fn run(device: Device, count: u32, triangles: u32) -> Run {
    let mut rig = timed_rig(device);
    let mesh = hall(triangles);
    let triangles = mesh.indices().unwrap().len() / 3;
    let mesh = rig.add::<Mesh>(mesh);
    let start = Instant::now();
    rig.spawn(ParticleCollider::from(mesh));
    rig.settle_all();
    let build = start.elapsed().as_secs_f64();

    // They are in no order, so neighbours in memory are in different parts of the tree.
    let places = uniform(2 * count as usize, 1)
        .into_iter()
        .map(|point| (point.position - Vec3::new(0.5, 0.2, 0.5)) * Vec3::new(SIDE, 10.0, SIDE));
    let velocities =
        uniform(count as usize, 2).into_iter().map(|point| (point.position - 0.5) * 12.0);
    let points = places.filter(|&place| clearance(place) > 0.1).zip(velocities);
    let points: Vec<_> =
        points.map(|(place, velocity)| Point::new(place).with_velocity(velocity)).collect();
    let effect = Effect::new(count)
        .with(Gravity(Vec3::Y * -9.8))
        .with(Collision::bounce(0.9).radius(RADIUS));
    let swarm = rig.swarm_of(effect, &points);
    warm_up(&mut rig, 60);
    let ms = Samples::take(&mut rig, |rig| rig.step(1)).ms(&["step"]);

    let before = rig.particles(swarm);
    rig.step(1);
    let (after, stats) = (rig.particles(swarm), rig.stats(swarm));
    let has_bounced = |(old, new): &(&bevy_motes::ParticleState, &bevy_motes::ParticleState)| {
        old.velocity.distance(new.velocity) > 0.5
    };
    let bounced = before.iter().zip(&after).filter(has_bounced).count() as f64 / f64::from(count);
    // The triangles cut the curves short by less than this.
    let through = after.iter().filter(|particle| clearance(particle.position) < -0.03).count();
    let check = require(
        after.len() == count as usize && through == 0 && stats.cut_short == 0 && bounced > 0.005,
        || format!("{through} are through a surface, and {bounced} have bounced; {stats:?}"),
    );
    Run {
        ms,
        check,
        notes: format!(
            "{triangles} triangles built in {build:.2} s, {:.1}% bounce in a step",
            100.0 * bounced
        ),
    }
}

/// The time is that of a step among 250,000 triangles. The notes give it for ten times as many.
pub fn bounce(device: Device, count: u32) -> Outcome {
    let [plain, fine] = [250_000, 2_500_000].map(|triangles| run(device, count, triangles));
    let notes = format!("{}; {:.3} ms with {}", plain.notes, fine.ms, fine.notes);
    Outcome { ms: plain.ms, peer_ms: None, check: plain.check.and(fine.check), notes }
}

/// The time on the CPU that colliders add to a frame of a colliding swarm while they stand still. The notes give it for when
/// one more collider moves.
pub fn still_colliders(device: Device, count: u32) -> Outcome {
    #[derive(Component)]
    struct Moving;
    let rig_with = |has_colliders: bool, has_mover: bool| {
        let drift = |mut movers: Query<&mut Transform, With<Moving>>| {
            movers.iter_mut().for_each(|mut own| own.translation.x += 0.01)
        };
        let mut rig = Rig::with(device, |app| _ = app.add_systems(Update, drift));
        let ball = ParticleCollider::from(Sphere::new(0.2));
        for index in 0..count {
            let entity =
                rig.spawn(Transform::from_xyz((index % 100) as f32, 0.0, (index / 100) as f32));
            if has_colliders {
                rig.insert(entity, ball.clone());
            }
        }
        let other = rig.spawn((ball, Transform::from_xyz(0.0, 9.0, 9.0)));
        if has_mover {
            rig.insert(other, Moving);
        }
        let effect = Effect::new(1).with(Gravity(Vec3::Y * -9.8)).with(Collision::stick());
        let swarm = rig.swarm_of(effect, &[Point::new(Vec3::Y)]);
        rig.step(60);
        (rig, swarm)
    };
    let [(mut bare, _), (mut still, swarm), (mut with_mover, _)] =
        [rig_with(false, false), rig_with(true, false), rig_with(true, true)];
    let [of_still, of_mover] = added_frame_ms(&mut bare, [&mut still, &mut with_mover]);
    let height = still.particles(swarm)[0].position.y;
    Outcome {
        ms: of_still.cpu.ms,
        peer_ms: None,
        check: require((height - 0.2).abs() < 1e-3, || {
            format!("the particle is at the height {height}")
        }),
        notes: format!("{}; {} when one more moves", of_still.cpu, of_mover.cpu),
    }
}
