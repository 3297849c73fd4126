//! Ribbons behind particles.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXELS, Picture, SIDE, texture},
    rig::{BACKENDS, Rig, on_both_backends},
};

/// Bands half a unit wide, with no particle at their heads.
fn bands(capacity: u32, seconds: f32) -> Effect {
    Effect::new(capacity)
        .with(Trail::new(seconds).width(1.0).tint(Color::WHITE))
        .with(Size(0.5))
        .with(Invisible)
        .with(Blend::Opaque)
}

#[test]
fn a_trail_covers_the_path_of_its_last_seconds() {
    for device in BACKENDS {
        for make in [Rig::camera, Rig::camera_2d] {
            let mut rig = Rig::new(device);
            let camera = make(&mut rig, SIDE, PIXELS);
            let swarm = rig.swarm(bands(1, 0.5).with(Launch::velocity(Vec3::X * 6.0)));
            rig.world().trigger(Burst::new(swarm, 1).at(Vec3::X * -3.0));
            rig.step(15);
            Picture::of(&mut rig, camera).assert_extent([-3.0, -0.25], [-1.5, 0.25]);
            rig.step(45);
            Picture::of(&mut rig, camera).assert_extent([0.0, -0.25], [3.0, 0.25]);
        }
    }
}

#[test]
fn a_prewarmed_trail_is_whole_though_each_move_spans_many_of_its_points() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let effect = bands(1, 0.5).with(Launch::velocity(Vec3::X * 6.0));
        let swarm = rig.swarm(effect.with(Pulse::of(1)).with(Prewarm(60.0)));
        rig.spawn((Emitter::new(swarm), Transform::from_xyz(3.0 - 360.1, 0.0, 0.0)));
        rig.step(1);
        Picture::of(rig, camera).assert_extent([0.0, -0.25], [3.0, 0.25]);
    });
}

#[test]
fn a_trail_bends_with_its_particle_and_takes_its_keys_and_texture() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let halves = texture(rig, 2, &[LinearRgba::WHITE, LinearRgba::rgb(1.0, 0.0, 1.0)]);
        let trail = Trail::new(1.0)
            .segments(32)
            .width(1.0)
            .tint(VaryingColor::over_life([
                (0.0, LinearRgba::WHITE),
                (1.0, LinearRgba::rgb(0.0, 1.0, 1.0)),
            ]))
            .texture(halves);
        let swarm = rig.swarm(
            bands(1, 1.0)
                .with(trail)
                .with(Launch::velocity(Vec3::new(6.0, 12.0, 0.0)))
                .with(Gravity(Vec3::Y * -24.0)),
        );
        rig.world().trigger(Burst::new(swarm, 1).at(Vec3::X * -3.0));
        rig.step(60);
        let picture = Picture::of(rig, camera);
        for time in [0.1, 0.3, 0.7, 0.9] {
            let light = picture.at(6.0 * time - 3.0, 12.0 * time * (1.0 - time));
            assert!(
                light.abs_diff_eq(Vec3::new(time, f32::from(time > 0.5), 1.0), 0.03),
                "{light} at {time}"
            );
        }
        picture.assert_at(0.0, 1.5, [0.0; 3]);
    });
}

#[test]
fn trails_stay_with_their_particles_through_recycling_and_an_octree() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        for (capacity, has_tree) in [(4, false), (4, true), (8_000, true)] {
            let mut effect =
                bands(capacity, 2.0).with(WhenFull::Recycle).with(Launch::along(Dir3::Y, 12.0));
            if has_tree {
                effect.set(Octree::default());
            }
            let swarm = rig.swarm(effect);
            rig.world().trigger(Burst::new(swarm, capacity - 4).at(Vec3::X * 50.0));
            // Each crosses the others, which changes their order in the tree.
            for row in 0..7 {
                let side = if row % 2 == 0 { Dir3::X } else { Dir3::NEG_X };
                rig.world().trigger(
                    Burst::new(swarm, 1).at(side * -3.0 + Vec3::Y * (row as f32 - 3.0)).along(side),
                );
                rig.world().trigger(Burst::new(swarm, (capacity - 4) / 4).at(Vec3::X * 50.0));
                rig.step(7);
            }
            let picture = Picture::of(rig, camera);
            for row in 0..7 {
                let length = if row < 3 { 0.0 } else { 1.4 * (7 - row) as f32 };
                let side = if row % 2 == 0 { 1.0 } else { -1.0 };
                for along in [0.3, 1.1, 1.7, 2.5, 3.1, 3.9, 4.5, 5.3, 5.9] {
                    picture.assert_at(
                        side * (along - 3.0),
                        row as f32 - 3.0,
                        [f32::from(along < length); 3],
                    );
                    picture.assert_at(along - 3.0, row as f32 - 2.5, [0.0; 3]);
                }
            }
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn trails_in_local_space_move_with_their_emitter() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let swarm = rig.swarm(
            bands(1, 1.0)
                .with(Space::Local)
                .with(Pulse::of(1))
                .with(Launch::velocity(Vec3::X * 6.0)),
        );
        let emitter = rig.spawn(Emitter::new(swarm));
        rig.step(20);
        rig.insert(
            emitter,
            Transform::from_xyz(-2.0, -1.0, 0.0)
                .with_rotation(Quat::from_rotation_z(90_f32.to_radians())),
        );
        Picture::of(rig, camera).assert_extent([-2.25, -1.0], [-1.75, 1.0]);
        rig.step(10);
        Picture::of(rig, camera).assert_extent([-2.25, -1.0], [-1.75, 2.0]);
    });
}
