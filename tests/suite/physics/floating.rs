//! Bodies in a liquid.

use avian3d::prelude::{Collider, ColliderDensity, LinearVelocity, RigidBody};
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;

use super::*;
use crate::contact_forces::block;

const SPACING: f32 = 0.1;
const DROPS: UVec3 = UVec3::new(14, 9, 14);
const CRATE: Vec3 = Vec3::new(0.8, 0.6, 0.8);

/// A tank in 3D, whose answers come as late as in a game.
fn harbour(device: Device) -> Rig {
    let mut rig = Rig::with(device, |app| add_3d(app.add_plugins(PipelinedRenderingPlugin)));
    let size = (DROPS.as_vec3() + 0.03) * SPACING;
    for normal in [Vec3::Y, Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z] {
        let place = Transform::from_translation(-normal.min(Vec3::ZERO) * size - 4.0 * normal);
        rig.spawn((RigidBody::Static, Collider::cuboid(8.0, 8.0, 8.0), place));
    }
    rig
}

fn water() -> Effect {
    Effect::new(DROPS.element_product())
        .with(Fluid::new(SPACING))
        .with(Gravity(FALL))
        .with(Collision::bounce(0.0))
}

/// Fills the tank, and puts a crate a little above the water and askew. Returns both.
fn launch(rig: &mut Rig, density: f32) -> [Entity; 2] {
    let swarm = rig.swarm_of(water(), &block(DROPS, SPACING));
    let place =
        DROPS.as_vec3() * SPACING * Vec3::new(0.5, 1.0, 0.5) + Vec3::Y * (0.5 * CRATE.y + 0.05);
    let pose = Transform::from_translation(place).with_rotation(Quat::from_rotation_z(0.1));
    let shape = Collider::cuboid(CRATE.x, CRATE.y, CRATE.z);
    let body = rig.spawn((RigidBody::Dynamic, shape, ColliderDensity(density), pose));
    rig.settle_all();
    [swarm, body]
}

/// The height of the water's surface, if its top layer has this many drops.
fn water_level(rig: &mut Rig, swarm: Entity, layer: usize) -> f32 {
    let mut heights: Vec<_> = rig.particles(swarm).iter().map(|drop| drop.position.y).collect();
    heights.sort_by(|one, other| other.total_cmp(one));
    heights[..layer].iter().sum::<f32>() / layer as f32 + 0.5 * SPACING
}

/// The lowest, mean and highest place of a body in some seconds.
fn heights(rig: &mut Rig, body: Entity, seconds: f32, fps: u32) -> [f32; 3] {
    let mut all = Vec::new();
    play(rig, seconds, fps, |rig, _| all.push(rig.get::<Transform>(body).translation.y));
    all.sort_by(f32::total_cmp);
    [all[0], all.iter().sum::<f32>() / all.len() as f32, all[all.len() - 1]]
}

#[test]
fn a_crate_of_half_the_waters_density_settles_half_under_at_any_frame_rate() {
    for (device, rates) in [(Device::Native, &[20, 144][..]), (Device::WebGl2, &[60])] {
        let rig = &mut harbour(device);
        for &fps in rates {
            let [swarm, body] = launch(rig, 0.5);
            play(rig, 4.5, fps, |_, _| {});
            let [low, mean, high] = heights(rig, body, 1.5, fps);
            let under = 0.5 + (water_level(rig, swarm, 14 * 14 - 8 * 8) - mean) / CRATE.y;
            eprintln!("on {device:?} at {fps}: {under} under, and between {low} and {high}");
            assert!((under / 0.5 - 1.0).abs() < 0.15 && high - low < 0.1 * CRATE.y);
            assert!(rig.get::<Transform>(body).up().y > 0.98);
            if fps == 60 {
                // Through a hitch, the water must go on bearing it.
                play(rig, 0.25, 4, |_, _| {});
                let [low, _, high] = heights(rig, body, 0.5, fps);
                assert!(low > mean - 0.05 && high < mean + 0.05, "{low} to {high}");
            }
            despawn(rig, [swarm, body]);
        }
    }
}

#[test]
fn a_heavy_crate_sinks_and_one_of_foam_stays_on_the_water() {
    let rig = &mut harbour(Device::Native);
    let [swarm, body] = launch(rig, 2.0);
    // It may come to lie on a layer of drops, or to lean on a wall.
    assert!(heights(rig, body, 1.5, 60)[0] < 0.5 * CRATE.y + 1.5 * SPACING);
    assert!(heights(rig, body, 0.5, 60)[2] < 0.7);
    despawn(rig, [swarm, body]);

    let [_, body] = launch(rig, 0.01);
    play(rig, 1.5, 60, |_, _| {});
    play(rig, 2.0, 60, |rig, _| {
        let (height, speed) =
            (rig.get::<Transform>(body).translation.y, rig.get::<LinearVelocity>(body).length());
        assert!((0.95..1.45).contains(&height) && speed < 2.0, "{height} {speed}");
    });
}

#[test]
fn a_crate_floats_in_the_plane_at_the_density_that_the_water_is_given() {
    use avian2d::prelude::{Collider, ColliderDensity, RigidBody};
    on_both(rig_2d, |rig| {
        for (normal, away) in [(Vec2::Y, 0.0), (Vec2::X, 0.0), (Vec2::NEG_X, 2.803)] {
            let place = Transform::from_translation((-normal * (away + 4.0)).extend(0.0));
            rig.spawn((RigidBody::Static, Collider::rectangle(8.0, 8.0), place));
        }
        let drops: Vec<_> = block(UVec3::new(28, 14, 1), SPACING)
            .iter()
            .map(|drop| Point::new(drop.position.with_z(0.0)))
            .collect();
        let swarm =
            rig.swarm_of(water().with(Planar).with(Fluid::new(SPACING).density(1_000.0)), &drops);
        let shape = (RigidBody::Dynamic, Collider::rectangle(1.2, 0.8), ColliderDensity(500.0));
        let body = rig.spawn((shape, Transform::from_xyz(1.4, 1.85, 0.0)));
        rig.settle_all();
        play(rig, 4.5, 60, |_, _| {});
        let [low, mean, high] = heights(rig, body, 1.5, 60);
        let under = 0.5 + (water_level(rig, swarm, 28 - 12) - mean) / 0.8;
        eprintln!("{under} under, and between {low} and {high}");
        assert!((under / 0.5 - 1.0).abs() < 0.15 && high - low < 0.15);

        rig.set_game_speed(0.25);
        let [low, _, high] = heights(rig, body, 4.0, 60);
        assert!(low > mean - 0.1 && high < mean + 0.1, "{low} to {high} in slow motion");
    });
}
