//! Ribbons through an emitter's particles, and beams between entities.

use std::f32::consts::PI;

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXEL, PIXELS, Picture, SIDE, squares, texture},
    rig::{Device, Rig, on_both_backends},
};

/// White strips of this width.
fn strips(rig: &mut Rig, width: f32) -> Effect {
    let white = ParticleTexture::new(texture(rig, 1, &[LinearRgba::WHITE]));
    Effect::new(200).with(white).with(Size(width)).with(Blend::Alpha)
}

fn red_then_green(rig: &mut Rig) -> ParticleTexture {
    ParticleTexture::new(texture(rig, 2, &[LinearRgba::RED, LinearRgba::GREEN]))
}

/// Moves an emitter along a path for half a second, and takes a picture.
fn sweep(
    rig: &mut Rig,
    camera: Entity,
    effect: Effect,
    fps: u32,
    path: impl Fn(f32) -> Transform,
) -> Picture {
    let swarm = rig.swarm(effect);
    let emitter = rig.spawn((Emitter::new(swarm), path(0.0), ChildOf(swarm)));
    rig.settle_all();
    rig.run(0.5, fps, |rig, time| rig.insert(emitter, path(time)));
    let picture = Picture::of(rig, camera);
    rig.world().despawn(swarm);
    picture
}

#[test]
fn a_ribbon_on_a_fast_swing_fills_the_blades_sector_at_any_frame_rate() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, 128);
        // The blade reaches from 1 to 3.5, and turns by 54 degrees in a frame at 20 frames a second.
        let blade = |time: f32| {
            let turn = Quat::from_rotation_z(6.0 * PI * time);
            Transform::from_translation(turn * Vec3::X * 2.25).with_rotation(turn)
        };
        let slash = strips(rig, 2.5)
            .with(Ribbon::across(Dir3::X))
            .with(Rate(120.0))
            .with(Lifetime::seconds(0.25));
        for fps in [20, 60, 144] {
            for (at, light) in sweep(rig, camera, slash.clone(), fps, blade).pixels() {
                // It has ended at 180 degrees, and has come from -90.
                let inside = (at.length() - 1.0).min(3.5 - at.length()).min(at.x.max(at.y));
                let is_near_tail = at.y < 0.0 && (0.0..0.2 * at.length()).contains(&at.x);
                assert!(
                    inside.abs() < 0.07 || is_near_tail || (light.x > 0.5) == (inside > 0.0),
                    "{light} at {at}, at {fps} fps"
                );
            }
        }
    });
}

#[test]
fn a_swing_from_rest_is_round() {
    let mut rig = Rig::new(Device::NoRenderer);
    let swarm = rig.swarm(Effect::new(200).with(Ribbon::across(Dir3::X)).with(Rate(240.0)));
    let blade = |time: f32| {
        let turn = Quat::from_rotation_z(6.0 * PI * (time - 0.1).max(0.0));
        Transform::from_translation(turn * Vec3::X * 2.0).with_rotation(turn)
    };
    let emitter = rig.spawn((Emitter::new(swarm), blade(0.0)));
    rig.run(0.3, 20, |rig, time| rig.insert(emitter, blade(time)));
    let radii: Vec<_> = rig.particles(swarm).iter().map(|own| own.position.length()).collect();
    assert!(
        radii.len() > 70 && radii.iter().all(|radius| (radius - 2.0).abs() < 0.01),
        "{radii:?}"
    );
}

#[test]
fn a_ribbon_faces_the_camera_and_stretches_or_tiles_its_texture() {
    on_both_backends(|rig| {
        let camera = rig.camera_2d(SIDE, PIXELS);
        let band = strips(rig, 1.0)
            .with(red_then_green(rig))
            .with(Rate(60.0))
            .with(Lifetime::seconds(1.0));
        let line = |time: f32| Transform::from_xyz(12.0 * time - 3.0, 0.0, 0.0);
        let picture = sweep(
            rig,
            camera,
            band.clone().with(Ribbon::FACING).with(Lifetime::seconds(0.6)),
            60,
            line,
        );
        assert!(
            picture.extent().max.abs_diff_eq(Vec2::new(3.0, 0.5), PIXEL)
                && picture.extent().min.x < -2.7
        );
        picture.assert_at(-0.4, 0.0, [1.0, 0.0, 0.0]);
        picture.assert_at(-0.8, 0.0, [0.0, 1.0, 0.0]);

        let picture = sweep(rig, camera, band.with(Ribbon::FACING.tiled(2.0)), 60, line);
        let row: Vec<_> =
            (-16..24).map(|x| picture.at(x as f32 * PIXEL + 0.01, 0.0).x > 0.5).collect();
        assert!(
            row.iter().zip(&row[8..]).all(|(one, half_a_tile_on)| one != half_a_tile_on),
            "{row:?}"
        );
    });
}

#[test]
fn ribbons_of_many_emitters_stay_apart_and_break_at_a_jump_or_a_stop() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let band =
            strips(rig, 0.5).with(Ribbon::FACING).with(Rate(120.0)).with(Lifetime::seconds(1.0));
        let band = rig.effect(band.with(Parameter::new("flow", 1.0)).with(Driven::Rate.by("flow")));
        let rows = [-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0];
        let emitters = rows.map(|y| rig.place(&band, Vec3::new(-3.0, y, 0.0)));
        let [_, removed, jumping, resting, dry, replaced, paused] = emitters;
        let own_swarm = rig.spawn(Swarm::new(band.clone()));
        rig.insert(paused, Emitter::new(own_swarm));
        rig.settle_all();
        rig.run(0.5, 60, |rig, time| {
            let x = 12.0 * time - 3.0;
            let is_on = x.abs() > 0.9;
            rig.get_mut::<Emitter>(resting).active = is_on;
            rig.get_mut::<Emitter>(dry).set_param("flow", f32::from(is_on));
            rig.get_mut::<Swarm>(own_swarm).paused = !is_on;
            if is_on {
                rig.world().entity_mut(replaced).insert_if_new(Emitter::new(&band));
            } else {
                rig.world().entity_mut(replaced).remove::<Emitter>();
            }
            if (x - 0.2).abs() < 0.1 {
                rig.insert(jumping, Teleported);
                rig.world().despawn(removed);
            }
            let jumped = if x > 0.1 { x + 0.9 } else { x };
            for emitter in emitters {
                let x = if emitter == jumping { jumped } else { x };
                rig.world()
                    .get_mut::<Transform>(emitter)
                    .into_iter()
                    .for_each(|mut own| own.translation.x = x);
            }
        });
        let picture = Picture::of(rig, camera);
        let lit = |y: f32| [-2.0, 0.5, 2.0].map(|x| picture.at(x, y).x > 0.5);
        let [whole, ended, broken @ ..] = rows.map(lit);
        assert_eq!((whole, ended), ([true; 3], [true, false, false]));
        assert_eq!(broken, [[true, false, true]; 5]);
        assert!(
            picture
                .pixels()
                .all(|(at, light)| light.x == 0.0 || rows.iter().any(|y| (at.y - y).abs() < 0.25))
        );
    });
}

#[test]
fn a_ribbon_in_local_space_goes_with_its_emitter() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let jet = strips(rig, 0.5).with(Ribbon::FACING).with(Space::Local).with(Rate(120.0));
        let jet = jet.with(Launch::velocity(Vec3::Y * 8.0)).with(Lifetime::seconds(0.25));
        let path = |time: f32| {
            Transform::from_xyz(4.0 * time, 0.0, 0.0)
                .with_rotation(Quat::from_rotation_z(PI * time))
                .with_scale(Vec3::splat(2.0))
        };
        sweep(rig, camera, jet, 30, path).assert_extent([-1.9, -0.5], [2.0, 0.5]);
    });
}

#[test]
fn a_beam_joins_two_moving_entities_with_bounded_noise() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let straight = squares(rig, 0.5)
            .with(red_then_green(rig))
            .with(Pulse::of(1))
            .with(Beam::default().length(2.0));
        let effect = rig.effect(straight);
        let target = rig.spawn(Transform::default());
        let emitter = rig.place(&effect, Vec3::ZERO);
        rig.settle_all();
        rig.step(1);
        Picture::of(rig, camera).assert_extent([-0.25, 0.0], [0.25, 2.0]);

        rig.insert(emitter, BeamTarget::Entity(target));
        rig.run(0.25, 144, |rig, time| {
            rig.insert(
                emitter,
                Transform::from_xyz(-12.0 * time, 4.0 * time, 0.0)
                    .with_rotation(Quat::from_rotation_z(time)),
            );
            rig.insert(target, Transform::from_xyz(8.0 * time, 4.0 * time, 0.0));
        });
        let picture = Picture::of(rig, camera);
        picture.assert_extent([-3.0, 0.75], [2.0, 1.25]);
        picture.assert_at(-0.7, 1.0, [1.0, 0.0, 0.0]);
        picture.assert_at(-0.3, 1.0, [0.0, 1.0, 0.0]);

        rig.world().despawn(target);
        rig.edit(&effect, |effect| effect.set(Beam::default().noise(1.5, 1.0)));
        rig.step(2);
        let picture = Picture::of(rig, camera);
        let extent = picture.extent();
        assert!(extent.height() > 1.0 && extent.min.y > -0.9 && extent.max.y < 2.9, "{extent:?}");
        let is_near = |end: Vec2| {
            picture.pixels().any(|(at, light)| light != Vec3::ZERO && at.distance(end) < PIXEL)
        };
        assert!(is_near(Vec2::new(-3.0, 1.0)) && is_near(Vec2::new(2.0, 1.0)));

        rig.get_mut::<Emitter>(emitter).tint = Color::NONE;
        rig.edit(&effect, |effect| effect.set(Beam::default().widths(0.0, 4.0, 2.0)));
        rig.world()
            .trigger(Burst::new(&effect, 1).at(Vec3::X).with_beam_to(Vec3::new(1.0, -3.0, 0.0)));
        rig.step(1);
        let picture = Picture::of(rig, camera);
        picture.assert_extent([0.0, -3.0], [2.0, 0.0]);
        let is_lit = |x, y| picture.at(x, y) != Vec3::ZERO;
        assert!(!is_lit(1.4, -0.3) && is_lit(1.4, -2.9) && !is_lit(1.7, -2.9));
    });
}
