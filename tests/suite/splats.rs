//! Small additive spots that a compute pass draws, against their quads.

use bevy::{
    camera::{Hdr, Viewport},
    core_pipeline::tonemapping::Tonemapping,
    prelude::*,
};
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXELS, Picture, SIDE},
    rig::{Device, Rig},
    scene::{block, lit_rig, unlit},
};

/// The pictures of a burst with and without leave to splat, and the bytes that the first took for that.
fn splats_and_quads(rig: &mut Rig, camera: Entity, spots: &Effect) -> ([Picture; 2], u64) {
    let [splats, quads] = [1.0, 1.0001].map(|aspect| {
        let swarm = rig.swarm(spots.clone().with(Billboard::FACING.aspect(aspect)));
        rig.world().trigger(Burst::new(swarm, spots.capacity()));
        rig.step(1);
        let seen = (Picture::of(rig, camera), rig.storage_bytes());
        rig.world().despawn(swarm);
        seen
    });
    ([splats.0, quads.0], splats.1.saturating_sub(quads.1))
}

#[test]
fn splats_give_the_picture_of_quads() {
    for device in [Device::Native, Device::WebGpu] {
        let (mut rig, _) = lit_rig(device);
        let camera = rig.camera(SIDE, 256);
        block(&mut rig, Vec3::new(2.0, 2.0, 0.1), Vec3::new(1.0, 0.0, 3.0), unlit(Color::BLACK));
        let tint =
            VaryingColor::between(LinearRgba::rgb(0.4, 0.1, 0.0), LinearRgba::rgb(0.0, 0.2, 0.4));
        // Most are smaller than a pixel, and some too large to splat.
        let size = Varying::one_of([0.4, 0.1].into_iter().chain([0.02; 30]));
        let spots = Effect::new(60_000)
            .with(Shape::cuboid(Vec3::new(30.0, 30.0, 6.0)))
            .with(Size(size))
            .with(Tint(tint));
        let views: [&dyn Fn(&mut Rig); 4] = [
            &|rig| rig.insert(camera, Tonemapping::TonyMcMapface),
            &|rig| {
                rig.insert(
                    camera,
                    (
                        Hdr,
                        Msaa::Sample4,
                        Projection::default(),
                        Transform::from_xyz(0.0, 0.0, 12.0),
                    ),
                )
            },
            &|rig| rig.get_mut::<Transform>(camera).scale = Vec3::new(0.6, 0.8, 0.7),
            &|rig| {
                rig.get_mut::<Camera>(camera).viewport = Some(Viewport {
                    physical_position: UVec2::new(30, 50),
                    physical_size: UVec2::new(150, 200),
                    ..default()
                })
            },
        ];
        for change_view in views {
            change_view(&mut rig);
            let ([splats, quads], canvas) = splats_and_quads(&mut rig, camera, &spots);
            assert!(canvas > 12 * 150 * 200, "nothing was splatted: {canvas}");
            let difference: Vec3 = splats
                .pixels()
                .zip(quads.pixels())
                .map(|((_, splat), (_, quad))| (splat - quad).abs())
                .sum();
            assert!(
                quads.total().min_element() > 50.0
                    && (difference / quads.total()).max_element() < 0.04,
                "{difference} of {}",
                quads.total()
            );
        }
    }
}

#[test]
fn edges_in_front_of_bright_splats_stay_smooth() {
    let (mut rig, camera) = lit_rig(Device::Native);
    rig.insert(camera, Msaa::Sample4);
    for x in -3..=3 {
        let bar = block(
            &mut rig,
            Vec3::new(0.07, 7.0, 0.1),
            Vec3::new(x as f32, 0.0, 3.0),
            unlit(Color::BLACK),
        );
        rig.get_mut::<Transform>(bar).rotate_z(0.1);
    }
    // Each pixel gets many times the light that it can show.
    let spots = Effect::new(60_000).with(Shape::cuboid(Vec3::new(9.0, 9.0, 1.0))).with(Size(0.3));
    let ([splats, quads], canvas) = splats_and_quads(&mut rig, camera, &spots);
    let grey = quads.pixels().filter(|(_, light)| (0.1..0.9).contains(&light.x)).count();
    assert!(canvas > 12 * 64 * 64 && grey > 300, "{canvas}, {grey}");
    for ((place, splat), (_, quad)) in splats.pixels().zip(quads.pixels()) {
        assert!(splat.abs_diff_eq(quad, 0.02), "{splat} at {place}, not {quad}");
    }
}

#[test]
fn what_cannot_be_splatted_takes_no_memory_for_it() {
    let (mut rig, camera) = lit_rig(Device::Native);
    let spots = Effect::new(60_000).with(Shape::sphere(2.0)).with(Size(0.01));
    let canvas = |rig: &mut Rig, spots: &Effect| splats_and_quads(rig, camera, spots).1;
    rig.insert(camera, DistanceFog::default());
    assert_eq!(canvas(&mut rig, &spots), 0);

    let spots = spots.with(Fog(false));
    assert!(canvas(&mut rig, &spots) > 12 * 64 * 64);
    rig.get_mut::<Camera>(camera).viewport =
        Some(Viewport { physical_size: UVec2::splat(PIXELS), depth: 0.0..0.5, ..default() });
    assert_eq!(canvas(&mut rig, &spots), 0);
}

#[test]
fn a_pile_of_bright_splats_saturates() {
    let mut rig = Rig::new(Device::Native);
    let camera = rig.camera(SIDE, PIXELS);
    // Without a guard, these would wrap the sum of the middle pixel to exactly 0.
    let swarm = rig
        .swarm(Effect::new(1 << 16).with(Size(0.25)).with(Tint(LinearRgba::rgb(64.0, 0.0, 0.0))));
    rig.world().trigger(Burst::new(swarm, 1 << 16).at(Vec3::splat(0.0625)));
    rig.step(1);
    Picture::of(&mut rig, camera).assert_at(0.0625, 0.0625, [1.0, 0.0, 0.0]);
}

#[test]
fn solid_particles_hide_splats_as_they_hide_quads() {
    let (mut rig, camera) = lit_rig(Device::Native);
    let wall = Effect::new(1).with(Blend::Opaque).with(Size(2.0)).with(Tint(Color::BLACK));
    rig.swarm_of(wall, &[Point::new(Vec3::Z * 5.0)]);
    let spots = Effect::new(60_000).with(Shape::sphere(3.0)).with(Size(0.05));
    let (pictures, canvas) = splats_and_quads(&mut rig, camera, &spots);
    assert!(
        canvas > 0
            && pictures.iter().all(|own| own.at(0.5, 0.5).x == 0.0 && own.at(1.5, 0.5).x > 0.1)
    );
}
