//! The shape, size and colour of what is drawn.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_3};

use bevy::{
    image::{ImageSampler, ToExtents},
    prelude::*,
};
use bevy_motes::prelude::*;
use wgpu::{TextureDimension, TextureFormat};

use crate::{
    picture::{PIXEL, PIXELS, Picture, SIDE, squares, texture},
    rig::{BACKENDS, Rig, on_both_backends},
};

pub const RED: [f32; 3] = [1.0, 0.0, 0.0];
pub const GREEN: [f32; 3] = [0.0, 1.0, 0.0];
pub const BLUE: [f32; 3] = [0.0, 0.0, 1.0];
pub const WHITE: [f32; 3] = [1.0; 3];

pub fn quarters(rig: &mut Rig) -> ParticleTexture {
    ParticleTexture::new(texture(
        rig,
        2,
        &[RED, GREEN, BLUE, WHITE].map(LinearRgba::from_f32_array_no_alpha),
    ))
}

/// One particle at the origin after so many steps, which it has come to at this velocity.
pub fn show(rig: &mut Rig, camera: Entity, effect: Effect, velocity: Vec3, steps: u32) -> Picture {
    let swarm = rig
        .swarm_of(effect, &[Point::new(-velocity * steps as f32 / 60.0).with_velocity(velocity)]);
    rig.step(steps);
    let picture = Picture::of(rig, camera);
    rig.world().despawn(swarm);
    picture
}

#[test]
fn billboards_face_stretch_stand_and_lie() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        // From 60 degrees above, heights shrink to a half and depths to 0.866.
        rig.insert(
            camera,
            Transform::from_translation(Quat::from_rotation_x(-FRAC_PI_3) * Vec3::Z * 100.0)
                .looking_at(Vec3::ZERO, Vec3::Y),
        );
        let square = squares(rig, 2.0);
        for (billboard, velocity, min, max) in [
            (Billboard::FACING.aspect(3.0), Vec3::ZERO, [-1.0, -3.0], [1.0, 3.0]),
            (Billboard::upright(Dir3::Y).aspect(3.0), Vec3::ZERO, [-1.0, -1.5], [1.0, 1.5]),
            (Billboard::flat(Dir3::Y).aspect(3.0), Vec3::ZERO, [-1.0, -2.6], [1.0, 2.6]),
            (Billboard::stretched(0.1), Vec3::X * 20.0, [-3.0, -1.0], [1.0, 1.0]),
            (Billboard::stretched(0.1), Vec3::ZERO, [-1.0, -1.0], [1.0, 1.0]),
            // It reaches no farther back than where it was born.
            (Billboard::stretched(10.0), Vec3::X * -6.0, [-1.0, -1.0], [2.0, 1.0]),
        ] {
            show(rig, camera, square.clone().with(billboard), velocity, 10).assert_extent(min, max);
        }
    });
}

#[test]
fn a_texture_is_upright_and_spins_anticlockwise_in_3d_and_2d() {
    for device in BACKENDS {
        for make in [Rig::camera, Rig::camera_2d] {
            let mut rig = Rig::new(device);
            let camera = make(&mut rig, SIDE, PIXELS);
            let effect = Effect::new(1).with(quarters(&mut rig)).with(Size(4.0));
            let turning = Spin::between(0.0, 0.0).speed_between(6.0 * FRAC_PI_2, 6.0 * FRAC_PI_2);
            for (effect, velocity, top_left, top_right) in [
                (effect.clone(), Vec3::ZERO, RED, GREEN),
                (
                    effect.clone().with(Spin::between(FRAC_PI_2, FRAC_PI_2)),
                    Vec3::ZERO,
                    GREEN,
                    WHITE,
                ),
                (effect.clone().with(turning), Vec3::ZERO, GREEN, WHITE),
                (effect.with(Billboard::stretched(0.0)), Vec3::X, BLUE, RED),
            ] {
                let picture = show(&mut rig, camera, effect, velocity, 10);
                picture.assert_at(-1.0, 1.0, top_left);
                picture.assert_at(1.0, 1.0, top_right);
            }
        }
    }
}

#[test]
fn a_flipbook_plays_over_life_or_at_its_rate() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let book = quarters(rig).flipbook(2, 2);
        for (book, steps, expected) in [
            (book.clone(), 5, RED),
            (book.clone(), 15, GREEN),
            (book.clone(), 25, BLUE),
            (book.clone(), 39, WHITE),
            (book.clone().frames_per_second(30.0), 11, GREEN),
            (book.clone().blend_frames(), 20, [0.0, 0.5, 0.5]),
            (book.frames_per_second(30.0).blend_frames(), 7, [1.0, 0.5, 0.5]),
        ] {
            let effect =
                Effect::new(1).with(book).with(Size(4.0)).with(Lifetime::seconds(40.0 / 60.0));
            let picture = show(rig, camera, effect, Vec3::ZERO, steps);
            [-1.9, 1.9].into_iter().for_each(|place| picture.assert_at(place, place, expected));
        }
    });
}

#[test]
fn size_and_colour_follow_life_and_speed() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let fading = VaryingColor::over_life([
            (0.0, LinearRgba::BLACK),
            (0.5, LinearRgba::WHITE),
            (1.0, LinearRgba::BLACK),
        ]);
        let effect = squares(rig, 1.0)
            .with(Lifetime::seconds(1.0))
            .with(Size(
                Varying::curve(EasingCurve::new(0.0, 8.0, EaseFunction::QuadraticIn))
                    .and_over_speed([(0.0, 0.0), (2.0, 1.0)]),
            ))
            .with(Tint(fading.and_over_speed([(0.0, LinearRgba::RED), (4.0, LinearRgba::BLUE)])));
        let picture = show(rig, camera, effect, Vec3::Z, 45);
        picture.assert_extent([-1.125; 2], [1.125; 2]);
        picture.assert_at(0.0, 0.0, [0.375, 0.0, 0.125]);
    });
}

#[test]
fn each_particle_keeps_its_random_choices() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, 256);
        let places: Vec<_> = (0..900)
            .map(|index| (Vec3::new((index % 30) as f32, (index / 30) as f32, 0.0) - 14.5) / 4.0)
            .collect();
        let points: Vec<_> = places.iter().copied().map(Point::new).collect();
        let white = ParticleTexture::new(texture(rig, 1, &[LinearRgba::WHITE]));
        let book = quarters(rig).flipbook(2, 2).frames_per_second(0.0).random_start();
        let choices = VaryingColor::one_of(
            [RED, GREEN, BLUE, WHITE].map(LinearRgba::from_f32_array_no_alpha),
        );
        let base = Effect::new(900).with(Size(0.2)).with(Octree::default());
        for effect in [base.clone().with(white).with(Tint(choices)), base.with(book)] {
            let swarm = rig.swarm_of(effect, &points);
            let colors = |rig: &mut Rig| {
                let picture = Picture::of(rig, camera);
                places
                    .iter()
                    .map(|place| picture.at(place.x, place.y).to_array())
                    .collect::<Vec<_>>()
            };
            let first = colors(rig);
            let counts = [RED, GREEN, BLUE, WHITE]
                .map(|color| first.iter().filter(|found| **found == color).count());
            assert!(
                counts.iter().sum::<usize>() == 900
                    && counts.iter().all(|count| count.abs_diff(225) < 50),
                "{counts:?}"
            );
            rig.step(3);
            assert!(colors(rig) == first);
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn emitters_and_bursts_scale_their_own_particles_at_run_time() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let effect = squares(rig, 1.0).with(Pulse::of(1));
        let swarm = rig.swarm(effect);
        let left = rig.spawn((Emitter::new(swarm), Transform::from_xyz(-2.0, 0.0, 0.0)));
        rig.step(1);
        rig.spawn((
            Emitter::new(swarm).with_tint(LinearRgba::GREEN),
            Transform::from_xyz(2.0, 0.0, 0.0),
        ));
        rig.world().trigger(
            Burst::new(swarm, 1).at(Vec3::Y * 2.0).with_tint(LinearRgba::BLUE).with_size(2.0),
        );
        rig.step(1);
        Picture::of(rig, camera).assert_at(-2.0, 0.0, WHITE);

        let mut emitter = rig.get_mut::<Emitter>(left);
        (emitter.tint, emitter.size) = (LinearRgba::RED.into(), 3.0);
        rig.step(1);
        // They keep the look that their emitter left them with.
        rig.world().despawn(left);
        rig.step(10);
        let picture = Picture::of(rig, camera);
        picture.assert_at(-3.3, 0.0, RED);
        picture.assert_at(2.0, 0.0, GREEN);
        picture.assert_at(0.8, 2.0, BLUE);
        picture.assert_extent([-3.5, -1.5], [2.5, 3.0]);
    });
}

#[test]
fn meshes_are_scaled_turned_and_textured_in_3d_and_2d() {
    for device in BACKENDS {
        for make in [Rig::camera, Rig::camera_2d] {
            let mut rig = Rig::new(device);
            let camera = make(&mut rig, SIDE, PIXELS);
            let rod = ParticleMesh::new(
                rig.add(Mesh::from(Cuboid::new(1.0, 2.0, 1.0)).translated_by(Vec3::Y * 0.5)),
            );
            let effect = Effect::new(1).with(Size(2.0)).with(Blend::Opaque);
            show(&mut rig, camera, effect.clone().with(rod.clone()), Vec3::X, 1)
                .assert_extent([-1.0, -1.0], [1.0, 3.0]);
            show(&mut rig, camera, effect.clone().with(rod.clone().along_velocity()), Vec3::X, 1)
                .assert_extent([-1.0, -1.0], [3.0, 1.0]);
            let turned =
                effect.clone().with(rod).with(Planar).with(Spin::between(FRAC_PI_2, FRAC_PI_2));
            show(&mut rig, camera, turned, Vec3::X, 1).assert_extent([-3.0, -1.0], [1.0, 1.0]);

            let card = Mesh::from(Rectangle::new(2.0, 2.0))
                .with_duplicated_vertices()
                .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, vec![[0.5, 1.0, 1.0, 1.0]; 6]);
            let textured = effect.with(ParticleMesh::new(rig.add(card))).with(quarters(&mut rig));
            let picture = show(&mut rig, camera, textured, Vec3::ZERO, 0);
            picture.assert_at(-1.0, 1.0, [0.5, 0.0, 0.0]);
            picture.assert_at(-1.0, -1.0, BLUE);
        }
    }
}

#[test]
fn drawing_is_smooth_between_steps() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let swarm = rig.swarm_of(
            Effect::new(1).with(Size(1.0)),
            &[Point::new(Vec3::ZERO).with_velocity(Vec3::X * 120.0)],
        );
        rig.get_mut::<Swarm>(swarm).time_scale = 0.5;
        rig.run(7.0 / 240.0, 240, |_, _| {});
        assert!(Picture::of(rig, camera).centre().distance(Vec2::X * 1.75) < 0.01);
    });
}

#[test]
fn a_fade_or_a_colour_that_dips_below_zero_counts_as_zero() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let vivid = Color::oklch(0.7, 0.3, 150.0);
        assert!(
            vivid.to_linear().red < 0.0
                && Effect::new(1).with(Size(Varying::curve(EaseFunction::BackIn))).check().is_ok()
        );
        let effect = squares(rig, 1.0).with(Pulse::of(1)).with(Tint(vivid));
        let swarm = rig.swarm(effect);
        rig.spawn(Emitter::new(swarm).with_tint(Color::WHITE.with_alpha(-0.01)));
        rig.world().trigger(Burst::new(swarm, 1).at(Vec3::X * 2.0).with_tint(vivid));
        rig.step(1);
        let picture = Picture::of(rig, camera);
        picture.assert_extent([1.5, -0.5], [2.5, 0.5]);
        picture.assert_at(
            2.0,
            0.0,
            [0.0, vivid.to_linear().green.powi(2), vivid.to_linear().blue.max(0.0).powi(2)],
        );
    });
}

#[test]
fn a_frame_fades_into_an_empty_one_without_darkening() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        rig.get_mut::<Camera>(camera).clear_color = Color::from(LinearRgba::RED).into();
        let sheet = texture(rig, 2, &[LinearRgba::WHITE, LinearRgba::NONE]);
        let book = ParticleTexture::new(sheet).flipbook(2, 1).frames_per_second(6.0).blend_frames();
        rig.swarm_of(
            Effect::new(1).with(book).with(Size(4.0)).with(Blend::Alpha),
            &[Point::new(Vec3::ZERO)],
        );
        rig.step(5);
        Picture::of(rig, camera).assert_at(0.0, 0.0, [1.0, 0.5, 0.5]);
    });
}

#[test]
fn a_small_frame_with_mipmaps_shows_nothing_of_the_next() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        // A red and a green frame of 64 texels, which the last of the eight levels mixes.
        let level = |side: u32| {
            let row = (0..2 * side)
                .map(move |x| if x < side { [255, 0, 0, 255] } else { [0, 255, 0, 255] });
            (0..side).flat_map(move |_| row.clone()).flatten()
        };
        let size = UVec2::new(128, 64).to_extents();
        let mut sheet =
            Image::new_uninit(size, TextureDimension::D2, TextureFormat::Rgba8Unorm, default());
        sheet.data =
            Some((0..7).flat_map(|mip| level(64 >> mip)).chain([128, 128, 0, 255]).collect());
        (sheet.texture_descriptor.mip_level_count, sheet.sampler) = (8, ImageSampler::linear());
        let book = ParticleTexture::new(rig.add(sheet)).flipbook(2, 1).frames_per_second(0.0);
        let swarm = rig.swarm(Effect::new(9).with(book).with(Size(1.0)));
        for (y, size) in [(-3.0, 1.0), (-1.0, 0.7), (1.0, 0.3), (3.0, 0.1)] {
            rig.world().trigger(Burst::new(swarm, 1).at(Vec3::new(-0.04, y, 0.0)).with_size(size));
        }
        rig.step(1);
        let total = Picture::of(rig, camera).total();
        assert!(total.x > 90.0 && total.y < 0.02, "{total}");
    });
}

#[test]
fn a_particle_of_one_pixel_of_pixel_art_fills_one_pixel() {
    on_both_backends(|rig| {
        let camera = rig.camera_2d(SIDE, PIXELS);
        let dot = squares(rig, PIXEL).with(Planar).with(Blend::Alpha);
        rig.swarm_of(
            dot,
            &[0.0, 0.3, 0.7].map(|offset| {
                Point::new(Vec3::new(8.5 + offset, 80.0 * offset - 23.3, 0.0) * PIXEL * 0.9)
            }),
        );
        let lit: Vec<_> = Picture::of(rig, camera)
            .pixels()
            .map(|(_, light)| light.x)
            .filter(|&red| red > 0.0)
            .collect();
        assert_eq!(lit, [1.0; 3]);
    });
}
