//! Piles of balls: how high they stand, and how they ride on platforms.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    reference::tank,
    rig::{Device, Rig, on_both_backends},
};

fn balls(capacity: usize, radius: f32, gravity: f32) -> Effect {
    Effect::new(capacity as u32)
        .with(MutualCollision::new(radius))
        .with(Collision::bounce(0.3).friction(0.5))
        .with(Gravity(Vec3::NEG_Y * gravity))
}

/// The closest packing in a tank that is `across` balls wide. Rigid balls could lie no lower.
fn close_packed(across: UVec2, layers: u32, radius: f32) -> Vec<Point> {
    let is_planar = across.y == 1;
    let rise = if is_planar { 3_f32.sqrt() } else { 2_f32.sqrt() };
    let layer = |level: u32| {
        let inset = UVec2::new(1, (!is_planar).into()) * (level % 2);
        let counts = across - inset;
        (0..counts.element_product()).map(move |index| {
            let place = (2 * UVec2::new(index % counts.x, index / counts.x) + inset + 1).as_vec2();
            Point::new(Vec3::new(place.x, 1.0 + rise * level as f32, place.y) * radius)
        })
    };
    (0..layers).flat_map(layer).collect()
}

#[test]
fn a_pile_thirty_balls_high_keeps_its_height_at_any_size() {
    let case = |rig: &mut Rig, radius: f32, gravity: f32, across: UVec2| {
        let size = (2.0 * across.as_vec2() + 0.01) * radius;
        let sides = tank(size).map(|side| rig.spawn(side));
        // These many layers are as high as 30 balls on top of each other.
        let points = close_packed(across, if across.y == 1 { 35 } else { 42 }, radius);
        let mut effect = balls(points.len(), radius, gravity);
        (across.y == 1).then(|| effect.set(Planar));
        let swarm = rig.swarm_of(effect, &points);
        // The time and the speed of a fall from its top.
        let (time, fall) = ((120.0 * radius / gravity).sqrt(), (120.0 * radius * gravity).sqrt());
        rig.step((150.0 * time) as u32);
        let pile = rig.particles(swarm);
        let kept = pile.iter().map(|ball| ball.position.y).sum::<f32>()
            / points.iter().map(|ball| ball.position.y).sum::<f32>();
        let speed = pile.iter().map(|ball| ball.velocity.length()).sum::<f32>() / pile.len() as f32;
        println!("{kept} at {speed} for {radius}");
        assert!(
            (0.92..1.0).contains(&kept) && speed < 2e-3 * fall,
            "{kept} at {speed} for {radius}"
        );
        sides.into_iter().chain([swarm]).for_each(|entity| _ = rig.world().despawn(entity));
    };
    on_both_backends(|rig| case(rig, 8.0, 980.0, UVec2::new(8, 1)));
    let mut rig = Rig::new(Device::NoRenderer);
    for radius in [0.01, 0.05, 0.5] {
        case(&mut rig, radius, 9.8, UVec2::splat(4));
    }
}

#[test]
fn a_platform_carries_its_pile_slowly_and_fast_in_any_direction() {
    let case = |rig: &mut Rig, acceleration: Vec3, fps: u32| {
        let platform = rig.spawn(ParticleCollider::from(Cuboid::new(4.0, 0.2, 4.0)));
        // A pyramid of 55 balls, with nothing but friction to hold it.
        let layer = |level: u32| {
            let side = 5 - level;
            let place = move |index: u32| {
                UVec3::new(index % side, 0, index / side).as_vec3()
                    + level as f32 * Vec3::new(0.5, 0.71, 0.5)
            };
            (0..side * side).map(move |index| Point::new(0.1 * place(index) + Vec3::Y * 0.151))
        };
        let points: Vec<_> = (0..5).flat_map(layer).collect();
        let effect = balls(55, 0.05, 9.8).with(MutualCollision::new(0.05).friction(1.0));
        let swarm = rig.swarm_of(effect.with(Collision::bounce(0.0).friction(1.0)), &points);
        rig.step(20);
        let before = rig.particles(swarm);
        // It gathers speed for a second, and then keeps that.
        let way =
            |time: f32| acceleration * if time < 1.0 { 0.5 * time * time } else { time - 0.5 };
        rig.run(1.5, fps, |rig, time| rig.get_mut::<Transform>(platform).translation = way(time));
        let after = rig.particles(swarm);
        let slips = before
            .iter()
            .zip(after)
            .map(|(before, after)| (after.position - before.position).distance(way(1.5)));
        let slip = slips.fold(0.0, f32::max);
        println!("{slip} behind, under {acceleration} at {fps}");
        assert!(slip < 0.04, "{slip} behind, under {acceleration} at {fps}");
        [platform, swarm].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
    };
    on_both_backends(|rig| case(rig, Vec3::new(2.0, 3.0, 0.0), 60));
    let mut rig = Rig::new(Device::NoRenderer);
    for acceleration in
        [Vec3::X * 0.1, Vec3::Z * 3.0, Vec3::Y * 0.1, Vec3::Y * 10.0, Vec3::Y * -4.0]
    {
        [20, 60, 144].into_iter().for_each(|fps| case(&mut rig, acceleration, fps));
    }
}
