//! Liquids at walls, in depth, and from taps.

use std::f32::consts::PI;

use bevy::prelude::*;
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    reference::{lattice, tank},
    rig::{Device, Rig, on_both_backends},
};

const FALL: Gravity = Gravity(Vec3::new(0.0, -9.8, 0.0));

fn water(capacity: usize, spacing: f32) -> Effect {
    Effect::new(capacity as u32).with(Fluid::new(spacing)).with(Collision::bounce(0.0)).with(FALL)
}

fn mean(drops: &[ParticleState], part: impl Fn(&ParticleState) -> f32) -> f32 {
    drops.iter().map(part).sum::<f32>() / drops.len() as f32
}

fn despawn(rig: &mut Rig, entities: impl IntoIterator<Item = Entity>) {
    entities.into_iter().for_each(|entity| _ = rig.world().try_despawn(entity));
}

const SPACING: f32 = 0.1;

/// The middles of the cells of a fine grid that fills a box from the origin, and the volume of one in drops. A box with no
/// depth is in the plane.
fn samples(size: Vec3) -> (Vec<Vec3>, f32) {
    let counts = (size * 4.0 / SPACING).round().as_uvec3().max(UVec3::ONE);
    let points = lattice(counts, SPACING / 4.0, 0.0).iter().map(|point| point.position).collect();
    (points, 0.25_f32.powi(if counts.z == 1 { 2 } else { 3 }))
}

/// Lets a loose block of drops settle in the room of a box from the origin. `clearance` is the distance to the nearest wall.
/// Holds them to the volume and the density that they would have with no walls near, and gives their swarm.
fn assert_fills(rig: &mut Rig, name: &str, size: Vec3, clearance: impl Fn(Vec3) -> f32) -> Entity {
    let (room, each) = samples(size);
    let room: Vec<_> = room.into_iter().filter(|&at| clearance(at) > 0.0).collect();
    let counts = (size * Vec3::new(1.0, 3.0, 1.0) / 0.105).as_uvec3().max(UVec3::ONE);
    let mut points = lattice(counts, 0.105, 0.3);
    points.retain(|point| clearance(point.position) > 0.03);
    points.sort_by(|one, other| one.position.y.total_cmp(&other.position.y));
    points.truncate((room.len() as f32 * each).round() as usize);
    let mut effect = water(points.len(), SPACING).with(Fluid::new(SPACING).viscosity(20.0));
    (size.z == 0.0).then(|| effect.set(Planar));
    let swarm = rig.swarm_of(effect, &points);
    rig.step(120);
    let drops = rig.particles(swarm);

    let height = room.iter().map(|at| at.y).sum::<f32>() / room.len() as f32;
    let filled = mean(&drops, |drop| drop.position.y) / height;
    // Drops lie in layers along a wall, so they are counted with a weight that fades over two. It fades at the top too.
    let weight = |at: Vec3| {
        (1.0 - 0.5 * clearance(at) / SPACING).max(0.0)
            * (0.5 * (size.y - at.y) / SPACING - 0.5).clamp(0.0, 1.0)
    };
    let at_walls = drops.iter().map(|drop| weight(drop.position)).sum::<f32>()
        / (each * room.iter().map(|&at| weight(at)).sum::<f32>());
    let nearest = drops.iter().map(|drop| clearance(drop.position)).fold(1.0, f32::min);
    let speed = mean(&drops, |drop| drop.velocity.length());
    let found =
        format!("{name}: filled to {filled}, {at_walls} at walls, {nearest} off, at {speed}");
    println!("{found}");
    assert!(
        (filled - 1.0).abs() < 0.04
            && (at_walls - 1.0).abs() < 0.07
            && (0.0495..0.06).contains(&nearest)
            && speed < 0.08,
        "{found}"
    );
    swarm
}

/// The distance to the floor and the sides of a box from the origin.
fn in_box(size: Vec3) -> impl Fn(Vec3) -> f32 {
    move |at| {
        let across = if size.z == 0.0 { f32::MAX } else { at.z.min(size.z - at.z) };
        at.y.min(at.x).min(size.x - at.x).min(across)
    }
}

/// The planes around that box.
fn spawn_tank(rig: &mut Rig, size: Vec3) -> Vec<Entity> {
    let sides = tank(size.xz()).into_iter().enumerate();
    sides
        .filter(|(index, _)| size.z > 0.0 || ![2, 4].contains(index))
        .map(|(_, side)| rig.spawn(side))
        .collect()
}

#[test]
fn a_liquid_fills_a_tank_to_its_volume_and_is_as_dense_at_the_walls() {
    on_both_backends(|rig| {
        for size in [Vec3::new(0.65, 0.9, 0.75), Vec3::new(1.55, 1.2, 0.0)] {
            let sides = spawn_tank(rig, size);
            let swarm = assert_fills(rig, "planes", size, in_box(size));
            despawn(rig, sides.into_iter().chain([swarm]));
        }
    });
}

#[test]
fn seams_and_colliders_that_overlap_count_as_one_wall() {
    on_both_backends(|rig| {
        let size = Vec3::new(1.55, 0.6, 0.0);
        let mut walls = spawn_tank(rig, size);
        // Tiles lie flush in the floor.
        walls.extend((0..8).map(|tile| {
            let place = Transform::from_xyz(0.2 * tile as f32 + 0.1, -0.1, 0.0);
            rig.spawn((ParticleCollider::from(Rectangle::new(0.2, 0.2)), place))
        }));
        let swarm = assert_fills(rig, "tiles in a floor", size, in_box(size));
        despawn(rig, [walls[0], swarm]);
        walls.push(assert_fills(rig, "tiles", size, in_box(size)));
        despawn(rig, walls);
    });
}

#[test]
fn one_collider_of_triangles_or_lines_holds_a_liquid_at_its_volume() {
    on_both_backends(|rig| {
        let size = Vec3::new(0.65, 0.7, 0.75);
        let tall = size.with_y(3.0);
        let mesh = rig.add::<Mesh>(Cuboid::from_size(tall));
        let vessel =
            rig.spawn((ParticleCollider::from(mesh), Transform::from_translation(0.5 * tall)));
        rig.frames(3);
        let swarm = assert_fills(rig, "a mesh", size, in_box(size));
        despawn(rig, [vessel, swarm]);

        // A bowl of 12 lines, under straight sides.
        let (size, radius) = (Vec3::new(1.6, 1.2, 0.0), 0.8);
        let rim =
            (0..=12).map(|corner| radius - radius * Vec2::from_angle(corner as f32 * PI / 12.0));
        let corners: Vec<_> =
            [Vec2::Y * 4.0].into_iter().chain(rim).chain([Vec2::new(1.6, 4.0)]).collect();
        let bowl = rig.spawn(ParticleCollider::from(Polyline2d::new(corners.clone())));
        let swarm = assert_fills(rig, "a bowl", size, |at| {
            let heights = corners
                .windows(2)
                .map(|line| (line[1] - line[0]).normalize().perp_dot(at.xy() - line[0]));
            heights.fold(f32::MAX, f32::min)
        });
        despawn(rig, [bowl, swarm]);
    });
}

#[test]
fn a_liquid_keeps_its_volume_in_a_far_tank_that_moves_with_its_emitter() {
    on_both_backends(|rig| {
        let (start, velocity) = (Vec3::new(300.0, 20.0, 0.0), Vec3::new(8.0, 3.0, 0.0));
        let corners = [[0.0, 4.0], [0.0, 0.0], [0.8, 0.0], [0.8, 4.0]].map(Vec2::from);
        let effect = water(64, SPACING)
            .with(Fluid::new(SPACING).viscosity(20.0))
            .with(Planar)
            .with(Space::Local)
            .with(Rate(128.0))
            .with(Cycle::once(0.5))
            .with(Launch::along(Dir3::NEG_Y, 2.0));
        let swarm = rig.swarm(effect);
        let vessel = rig.spawn((
            ParticleCollider::from(Polyline2d::new(corners)),
            Transform::from_translation(start),
        ));
        rig.spawn((Emitter::new(swarm), Transform::from_xyz(0.4, 1.2, 0.0), ChildOf(vessel)));
        rig.run(0.1, 30, |_, _| {});
        rig.settle_all();
        rig.run(3.0, 30, |rig, time| {
            rig.get_mut::<Transform>(vessel).translation = start + velocity * time
        });
        let (drops, floor) = (rig.particles(swarm), start.y + 3.0 * velocity.y);
        let filled = mean(&drops, |drop| drop.position.y - floor) / 0.4;
        println!("{filled} in motion");
        assert!(drops.len() == 64 && (filled - 1.0).abs() < 0.05, "{} fill {filled}", drops.len());
    });
}

#[test]
fn a_body_under_water_displaces_its_volume_and_is_buoyed_up_by_that() {
    let case = |rig: &mut Rig, size: Vec3, is_round: bool| {
        let (is_planar, half) = (size.z == 0.0, 0.3);
        let middle = (0.5 * size).with_y(size.y - 0.6);
        let (collider, volume) = match (is_round, is_planar) {
            (true, true) => (ParticleCollider::from(Circle::new(half)), Circle::new(half).area()),
            (true, false) => (Sphere::new(half).into(), Sphere::new(half).volume()),
            (false, _) => {
                (Cuboid::from_length(2.0 * half).into(), 0.6_f32.powi(3 - i32::from(is_planar)))
            }
        };
        let clearance = |at: Vec3| {
            let past = (at - middle).abs() - half;
            let to_box = past.max(Vec3::ZERO).length() + past.max_element().min(0.0);
            in_box(size)(at).min(if is_round { at.distance(middle) - half } else { to_box })
        };
        let mut walls = spawn_tank(rig, size);
        let body =
            rig.spawn((collider, Transform::from_translation(middle), ContactForce::default()));
        let swarm = assert_fills(rig, "around a body", size, clearance);
        let mut impulse = |steps| {
            rig.step(steps);
            rig.stats(swarm);
            rig.frames(3);
            rig.get::<ContactForce>(body).total_impulse().as_vec3()
        };
        let (before, after) = (impulse(0), impulse(30));
        let force = (after - before) / (0.5 * 9.8 * volume);
        println!("{force} of Archimedes' force");
        assert!(force.distance(Vec3::Y) < 0.15, "{force} of Archimedes' force");
        walls.extend([body, swarm]);
        despawn(rig, walls);
    };
    on_both_backends(|rig| case(rig, Vec3::new(1.8, 1.5, 0.0), true));
    let mut rig = Rig::new(Device::NoRenderer);
    [true, false]
        .into_iter()
        .for_each(|is_round| case(&mut rig, Vec3::new(1.2, 1.3, 1.2), is_round));
}

#[test]
fn water_fifty_drops_deep_keeps_its_depth_and_comes_to_rest_at_any_size() {
    let case = |rig: &mut Rig, spacing: f32, gravity: f32, across: UVec2| {
        let is_planar = across.y == 1;
        let sides = tank(across.as_vec2() * spacing).map(|side| rig.spawn(side));
        let mut points = lattice(UVec3::new(across.x, 50, across.y), spacing, 0.2);
        let mut effect = water(points.len(), spacing).with(Gravity(Vec3::NEG_Y * gravity));
        if is_planar {
            effect.set(Planar);
            points.iter_mut().for_each(|point| point.position.z = 0.5 * spacing);
            despawn(rig, [sides[2], sides[4]]);
        }
        let swarm = rig.swarm_of(effect, &points);
        // The time and the speed of a fall through the whole depth.
        let (time, fall) = ((100.0 * spacing / gravity).sqrt(), (100.0 * spacing * gravity).sqrt());
        rig.step((360.0 * time) as u32);
        let drops = rig.particles(swarm);
        let kept = mean(&drops, |drop| drop.position.y) / (25.0 * spacing);
        let speed = mean(&drops, |drop| drop.velocity.length()) / fall;
        println!("{kept} at {speed} for {spacing}");
        assert!((0.91..1.01).contains(&kept) && speed < 0.01, "{kept} at {speed} for {spacing}");
        despawn(rig, sides.into_iter().chain([swarm]));
    };
    on_both_backends(|rig| case(rig, 6.0, 980.0, UVec2::new(10, 1)));
    let mut rig = Rig::new(Device::NoRenderer);
    for spacing in [0.01, 0.1] {
        case(&mut rig, spacing, 9.8, UVec2::splat(5));
    }
    case(&mut rig, 0.5, 9.8, UVec2::new(10, 1));
}

/// Pours for 0.4 seconds from an emitter that starts and stops between steps. Gives the drops a little later.
fn poured(rig: &mut Rig, effect: Effect, pose: Transform, fps: u32) -> Vec<ParticleState> {
    let swarm = rig.swarm(effect);
    rig.run(0.06, fps, |_, _| {});
    let tap = rig.spawn((Emitter::new(swarm), pose));
    rig.run(0.4, fps, |_, _| {});
    rig.world().despawn(tap);
    rig.run(0.15, fps, |_, _| {});
    let drops = rig.particles(swarm);
    rig.world().despawn(swarm);
    drops
}

#[test]
fn a_tap_pours_an_even_stream_at_any_frame_rate() {
    let turned = Transform::from_xyz(5.0, 1.0, 0.0).with_rotation(Quat::from_rotation_z(1.0));
    let mirrored = turned.with_scale(Vec3::new(1.0, -1.0, 1.0));
    on_both_backends(|rig| {
        // All but the second have less room than their drops need.
        for (shape, rate, is_planar, space, pose, fps) in [
            (Shape::POINT, 1_000.0, false, Space::World, Transform::IDENTITY, 60),
            (Shape::circle(0.2), 600.0, false, Space::World, turned, 144),
            (Shape::sphere(0.05), 800.0, false, Space::World, mirrored, 20),
            (Shape::cuboid(Vec3::new(0.4, 0.1, 0.02)), 900.0, false, Space::Local, turned, 47),
            (Shape::circle(0.05), 300.0, true, Space::World, turned, 25),
        ] {
            // With no gravity, each drop of an even stream keeps the velocity of its launch.
            let mut effect = Effect::new(1_000)
                .with(Fluid::new(0.05))
                .with(Collision::bounce(0.0))
                .with(Rate(rate))
                .with(shape)
                .with(space)
                .with(Launch::along(Dir3::NEG_Y, 3.0));
            is_planar.then(|| effect.set(Planar));
            let drops = poured(rig, effect, pose, fps);
            let launch = pose.rotation * (pose.scale * Vec3::NEG_Y * 3.0);
            let stray = drops.iter().map(|drop| drop.velocity.distance(launch)).fold(0.0, f32::max);
            let pairs = drops.iter().enumerate().flat_map(|(index, one)| {
                drops[..index].iter().map(|other| one.position.distance(other.position))
            });
            let closest = pairs.fold(f32::MAX, f32::min);
            let aside =
                |drop: &ParticleState| (drop.position - pose.translation).reject_from(launch);
            let width = drops.iter().map(|drop| aside(drop).length()).fold(0.0, f32::max);
            println!("{} drops, {stray} off, {closest} apart, {width} wide at {fps}", drops.len());
            assert!(
                (drops.len() as f32 / (0.4 * rate) - 1.0).abs() < 0.15
                    && stray < 0.15
                    && closest > 0.035
                    && width < 0.25,
                "{} drops, {stray} off, {closest} apart, {width} wide at {fps}",
                drops.len()
            );
        }
    });
}

#[test]
fn taps_of_one_swarm_fall_as_free_bodies_do_even_with_no_launch() {
    on_both_backends(|rig| {
        for speed in [0.0, 2.0] {
            let launch = Launch::velocity(Vec3::X * speed);
            let swarm = rig.swarm(water(1_000, 0.05).with(Rate(333.0)).with(launch));
            let taps = [-2.0, 2.0]
                .map(|z| rig.spawn((Emitter::new(swarm), Transform::from_xyz(0.0, 0.0, z))));
            rig.step(36);
            let drops = rig.particles(swarm);
            let stray =
                |drop: &ParticleState| drop.velocity.distance(Vec3::X * speed + FALL.0 * drop.age);
            let worst = drops.iter().map(stray).fold(0.0, f32::max);
            println!("{worst} of {} at {speed}", drops.len());
            assert!(drops.len() > 390 && worst < 0.4, "{worst} of {} at {speed}", drops.len());
            despawn(rig, taps.into_iter().chain([swarm]));
        }
    });
}
