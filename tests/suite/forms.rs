//! The settings that stretch, turn, shift, flip and fade each particle, and those for sprites.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_3};

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    looks::{BLUE, GREEN, RED, WHITE, quarters, show},
    picture::{PIXEL, PIXELS, Picture, SIDE, squares, texture},
    rig::on_both_backends,
};

fn angle(radians: f32) -> Spin {
    Spin::between(radians, radians)
}

#[test]
fn billboards_and_meshes_stretch_and_turn_by_axis_about_their_pivots() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let cube = ParticleMesh::new(rig.add(Cuboid::default()));
        let card = squares(rig, 2.0).with(Lifetime::seconds(1.0));
        let growing = Varying::over_life([(0.0, 0.0), (0.5, 6.0)]);
        let (tall, foot) = (SizeByAxis::new(0.5, 1.5, 3.0), Pivot(Vec3::Y * -0.5));
        let by_axis = SpinByAxis::default();
        for body in [card.clone(), card.clone().with(cube.clone())] {
            for (effect, min, max) in [
                (
                    body.clone().with(SizeByAxis::new(growing.clone(), 0.5, 1.0)),
                    [-2.0, -0.5],
                    [2.0, 0.5],
                ),
                (body.clone().with(tall.clone()).with(foot), [-0.5, 0.0], [0.5, 3.0]),
                (
                    body.clone().with(tall.clone()).with(foot).with(by_axis.z(angle(FRAC_PI_2))),
                    [-3.0, -0.5],
                    [0.0, 0.5],
                ),
            ] {
                show(rig, camera, effect, Vec3::ZERO, 10).assert_extent(min, max);
            }
        }
        let turning = Spin::default().speed_between(6.0 * FRAC_PI_3, 6.0 * FRAC_PI_3);
        show(rig, camera, card.clone().with(by_axis.y(turning)), Vec3::ZERO, 10)
            .assert_extent([-0.5, -1.0], [0.5, 1.0]);
        // A quarter turn about X lays its Z along Y, and one about Z then lays that along X.
        let twice = by_axis.x(angle(FRAC_PI_2)).z(angle(FRAC_PI_2));
        show(rig, camera, card.with(cube).with(tall).with(twice), Vec3::ZERO, 1)
            .assert_extent([-3.0, -0.5], [3.0, 0.5]);
    });
}

#[test]
fn atlases_frame_ranges_and_flips_pick_their_texels() {
    on_both_backends(|rig| {
        let camera = rig.camera_2d(SIDE, PIXELS);
        let sheet = quarters(rig);
        let mut layout = TextureAtlasLayout::new_empty(UVec2::splat(2));
        for frame in [URect::new(1, 0, 2, 2), URect::new(0, 1, 2, 2), URect::new(0, 0, 1, 1)] {
            layout.add_texture(frame);
        }
        let (atlas, book) = (sheet.clone().atlas(&layout), sheet.clone().flipbook(2, 2));
        let (kept, sideways, both) =
            (Flip::default(), Flip { x: 1.0, y: 0.0 }, Flip { x: 1.0, y: 1.0 });
        for (texture, flip, steps, top_left, bottom_right) in [
            (atlas.clone(), kept, 5, GREEN, WHITE),
            (atlas.clone(), kept, 15, BLUE, WHITE),
            (atlas.clone(), sideways, 15, WHITE, BLUE),
            (atlas.frames(1..=2), kept, 20, RED, RED),
            (book.clone().frames(1..=2), kept, 5, GREEN, GREEN),
            (book.frames(2..=3).frames_per_second(12.0), kept, 12, BLUE, BLUE),
            (sheet, both, 1, WHITE, RED),
        ] {
            let effect = Effect::new(1).with(Planar).with(Size(4.0)).with(Lifetime::seconds(0.5));
            let picture = show(rig, camera, effect.with(texture).with(flip), Vec3::ZERO, steps);
            picture.assert_at(-1.9, 1.9, top_left);
            picture.assert_at(1.9, -1.9, bottom_right);
        }
    });
}

#[test]
fn sizes_in_pixels_and_near_fades_follow_the_camera() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        rig.insert(camera, Projection::default());
        let dots = squares(rig, 6.0).with(SizeInPixels);
        let fading = squares(rig, 0.5).with(NearFade { gone: 1.0, whole: 5.0 });
        for (distance, share) in [(0.5, 0.0), (2.0, 0.25), (9.0, 1.0)] {
            rig.insert(camera, Transform::from_xyz(0.0, 0.0, distance));
            assert_eq!(show(rig, camera, dots.clone(), Vec3::ZERO, 1).total(), Vec3::splat(36.0));
            show(rig, camera, fading.clone(), Vec3::ZERO, 1).assert_at(0.0, 0.0, [share; 3]);
        }
        rig.world().despawn(camera);
        let camera = rig.camera_2d(SIDE, PIXELS);
        rig.insert(camera, Transform::default());
        show(rig, camera, fading, Vec3::Z * 5.0, 1).assert_at(0.0, 0.0, [1.0; 3]);
    });
}

#[test]
fn snapped_sprites_have_their_corners_on_the_grid() {
    on_both_backends(|rig| {
        let camera = rig.camera_2d(SIDE, PIXELS);
        // With MSAA, an edge between pixels shows as grey.
        rig.insert(camera, Msaa::Sample4);
        let place = Point::new(Vec3::new(1.3 + 0.4 * PIXEL, -0.83, 0.0));
        for (snap, size, corner) in [
            (PixelSnap::Screen, 3.0 * PIXEL, Vec2::new(9.0, -8.0) * PIXEL),
            (PixelSnap::World(1.0), 1.0, Vec2::new(1.0, -1.0)),
        ] {
            let effect = squares(rig, size).with(Planar).with(snap);
            let swarm = rig.swarm_of(effect, &[place]);
            let picture = Picture::of(rig, camera);
            assert_eq!(picture.extent(), Rect::from_corners(corner, corner + size));
            assert_eq!(picture.total().x, (size / PIXEL).powi(2));
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn multiplying_masks_and_emissive_light_have_their_closed_forms() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        rig.get_mut::<Camera>(camera).clear_color = Color::linear_rgb(0.8, 0.4, 0.2).into();
        let card = squares(rig, 2.0).with(Tint(LinearRgba::new(0.5, 0.0, 1.0, 0.5)));
        show(rig, camera, card.clone().with(Blend::Multiply), Vec3::ZERO, 1).assert_at(
            0.0,
            0.0,
            [0.6, 0.2, 0.2],
        );

        let mask = ParticleTexture::new(texture(rig, 1, &[LinearRgba::rgb(0.5, 0.0, 0.0)]));
        let masked = card.clone().with(mask.grayscale_mask()).with(Blend::Alpha);
        show(rig, camera, masked, Vec3::ZERO, 1).assert_at(0.0, 0.0, [0.725, 0.3, 0.4]);
        let square = card.clone().with(ParticleTexture::default());
        show(rig, camera, square.with(Blend::Opaque), Vec3::ZERO, 1).assert_at(
            0.9,
            0.9,
            [0.5, 0.0, 1.0],
        );

        let map = texture(rig, 2, &[LinearRgba::BLACK, LinearRgba::WHITE]);
        let cooling = VaryingColor::over_life([(0.0, LinearRgba::GREEN), (1.0, LinearRgba::BLACK)]);
        let glowing = card
            .with(Blend::Opaque)
            .with(Emissive::new(cooling).map(map))
            .with(Lifetime::seconds(1.0));
        let picture = show(rig, camera, glowing, Vec3::ZERO, 15);
        picture.assert_at(-0.5, 0.0, [0.5, 0.0, 1.0]);
        picture.assert_at(0.5, 0.0, [0.5, 0.75, 1.0]);
    });
}

#[test]
fn a_smooth_curve_eases_between_its_keys_and_never_passes_them() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let keys = [(0.0, 0.0), (0.2, 0.0), (0.6, 1.0), (1.0, 1.0)]
            .map(|(life, gray)| (life, LinearRgba::gray(gray)));
        let effect = squares(rig, 2.0)
            .with(Tint(VaryingColor::over_life(keys).smooth()))
            .with(Lifetime::seconds(1.0));
        // Between two level parts the curve is 3t² - 2t³.
        for (steps, gray) in [(6, 0.0), (18, 0.156), (24, 0.5), (30, 0.844), (48, 1.0)] {
            show(rig, camera, effect.clone(), Vec3::ZERO, steps).assert_at(0.0, 0.0, [gray; 3]);
        }
    });
}
