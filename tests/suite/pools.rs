//! Missiles that are taken from a pool and put back, with no `Teleported`.

use bevy::prelude::*;
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    rig::{Device, FRAME, Rig},
    vehicles::{add_driving, clear, hull, idle_emitter, stop, vehicle},
};

const LAUNCHER: Vec3 = Vec3::new(100.0, 50.0, 0.0);

/// Its entity is put at the launcher in the next tick of `FixedUpdate`.
#[derive(Component)]
struct Due;

fn place(mut commands: Commands, mut missiles: Query<(Entity, &mut Transform), With<Due>>) {
    for (missile, mut transform) in &mut missiles {
        transform.translation = LAUNCHER;
        commands.entity(missile).remove::<Due>();
    }
}

/// Returns a missile that flies along X, and its exhaust, which is not active.
fn missile(rig: &mut Rig, smoke: Entity, fps: u32, in_ticks: bool) -> [Entity; 2] {
    let missile = vehicle(rig, Vec3::X * 30.0, fps, in_ticks);
    hull(rig, missile, Vec3::ONE, Vec3::Z * 0.7);
    [missile, idle_emitter(rig, smoke, missile)]
}

#[test]
fn an_exhaust_that_is_lit_at_the_launcher_leaves_nothing_on_the_way_there() {
    let rig = &mut Rig::new(Device::WebGl2);
    add_driving(rig);
    rig.app.add_systems(FixedPostUpdate, place);
    let smoke = Effect::new(2000).with(Rate(600.0)).with(RateOverDistance(10.0));
    let smoke = smoke.with(Launch::velocity(Vec3::ZERO).inherit(1.0));
    let smoke = rig.swarm(smoke.with(Collision::bounce(0.5)));
    let mut random = fastrand::Rng::with_seed(1);
    for case in 0..48 {
        let (fps, in_ticks) = ([20, 30, 50, 144, 240][random.usize(..5)], random.bool());
        let [missile, exhaust] = missile(rig, smoke, fps, in_ticks);
        rig.frames(random.u32(8..12));
        match in_ticks && random.bool() {
            true => rig.insert(missile, Due),
            false => rig.get_mut::<Transform>(missile).translation = LAUNCHER,
        }
        // At low frame rates, the next frame is sure to have a tick.
        while fps > 64 && rig.world().get::<Due>(missile).is_some() {
            rig.frame();
        }
        rig.frames(random.u32(..3));
        rig.get_mut::<Emitter>(exhaust).restart();
        rig.frames(4);
        stop(rig, missile);
        let puffs = rig.particles(smoke);
        let is_stray = |puff: &&ParticleState| {
            puff.position.y != 50.0 || puff.position.x < 99.99 || puff.velocity.length() > 31.0
        };
        let strays: Vec<_> = puffs.iter().filter(is_stray).collect();
        assert!(strays.is_empty() && !puffs.is_empty(), "{strays:?} in case {case} at {fps} fps");
        clear(rig, missile, smoke);
    }
}

#[test]
fn an_exhaust_that_goes_back_to_the_pool_makes_its_last_smoke_where_and_as_it_flew() {
    let rig = &mut Rig::new(Device::WebGl2);
    add_driving(rig);
    let smoke = Effect::new(2000).with(Rate(2400.0)).with(Collision::bounce(0.5));
    let smoke = rig.swarm(smoke.with(Launch::velocity(Vec3::ZERO).inherit(1.0)));
    for (fps, in_ticks) in [(50, false), (60, false), (240, false), (144, true)] {
        for frames in [1, 8, 9] {
            let [missile, exhaust] = missile(rig, smoke, fps, in_ticks);
            if fps == 60 {
                rig.set_frame_time(FRAME);
            }
            rig.frames(9);
            rig.get_mut::<Emitter>(exhaust).restart();
            rig.frames(frames);
            rig.get_mut::<Emitter>(exhaust).active = false;
            rig.get_mut::<Transform>(missile).translation = LAUNCHER;
            rig.frames(4);
            stop(rig, missile);
            let puffs = rig.particles(smoke);
            let expected = 2400.0 * frames as f32 / fps as f32;
            assert!((puffs.len() as f32 - expected).abs() <= 1.0, "{} at {fps} fps", puffs.len());
            for puff in puffs {
                let is_right =
                    puff.position.y == 0.0 && puff.velocity.distance(Vec3::X * 30.0) < 0.1;
                assert!(is_right, "{puff:?} at {fps} fps");
            }
            clear(rig, missile, smoke);
        }
    }
}
