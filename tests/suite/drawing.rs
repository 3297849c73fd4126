//! What cameras see, pixel by pixel.

use bevy::{
    camera::{Hdr, visibility::RenderLayers},
    prelude::*,
};
use bevy_motes::prelude::*;

use crate::rig::{Device, Rig, on_both_paths};

/// Cameras see 8 units in 64 pixels.
const SIDE: f32 = 8.0;
const PIXELS: u32 = 64;

/// The light of each pixel, with the world position of its middle.
fn pixels(image: &Image) -> impl Iterator<Item = (Vec2, Vec3)> {
    (0..PIXELS * PIXELS).map(|index| {
        let (x, y) = (index % PIXELS, index / PIXELS);
        let unit = (UVec2::new(x, y).as_vec2() + 0.5) / PIXELS as f32 - 0.5;
        (unit * Vec2::new(SIDE, -SIDE), image.get_color_at(x, y).unwrap().to_linear().to_vec3())
    })
}

/// All the light in a picture, and where its red is centred.
fn measure(rig: &mut Rig, camera: Entity) -> (Vec3, Vec2) {
    let image = rig.picture(camera);
    let total: Vec3 = pixels(&image).map(|(_, light)| light).sum();
    (total, pixels(&image).map(|(position, light)| position * light.x).sum::<Vec2>() / total.x)
}

fn red(size: f32) -> Effect {
    Effect::new(10).with(Billboard::new(size, LinearRgba::rgb(0.4, 0.0, 0.0)))
}

/// The light of one such spot: its falloff averages a third over its disc.
fn light_of(size: f32) -> f32 {
    0.4 * std::f32::consts::PI * (size / 2.0 * PIXELS as f32 / SIDE).powi(2) / 3.0
}

#[test]
fn spots_are_where_their_particles_are_and_add_up() {
    on_both_paths(|rig| {
        let plain = rig.camera(SIDE, PIXELS);
        let fancy = rig.camera(SIDE, PIXELS);
        rig.world().entity_mut(fancy).insert((Hdr, Msaa::Sample4));
        let swarm = rig.swarm(red(2.0).with(Lifetime::seconds(3.0 / 60.0)));
        for count in [1.0, 2.0] {
            rig.world().trigger(Burst::new(swarm, 1).at(Vec3::new(2.0, -1.0, 0.0)));
            rig.step(1);
            for camera in [plain, fancy] {
                let (total, centre) = measure(rig, camera);
                assert!(
                    (total.x / (count * light_of(2.0)) - 1.0).abs() < 0.02
                        && total.yz() == Vec2::ZERO,
                    "{total}"
                );
                assert!(centre.distance(Vec2::new(2.0, -1.0)) < 0.01, "{centre}");
            }
        }
        // The dead still have their slots for one step.
        rig.step(2);
        assert_eq!(measure(rig, plain).0, Vec3::ZERO);
    });
}

#[test]
fn a_spot_smaller_than_a_pixel_keeps_its_light() {
    let mut rig = Rig::new(Device::Native);
    let camera = rig.camera(SIDE, PIXELS);
    for x in [0.0, 0.03, 0.0625] {
        let swarm = rig.swarm_of(red(0.1), &[Point::new(Vec3::X * x)]);
        let total = measure(&mut rig, camera).0.x;
        assert!((total / light_of(0.1) - 1.0).abs() < 0.2, "{total}");
        rig.world().despawn(swarm);
    }
}

#[test]
fn colour_follows_speed() {
    let mut rig = Rig::new(Device::Native);
    let camera = rig.camera(SIDE, PIXELS);
    let look = Billboard::new(2.0, LinearRgba::RED).color_at_speed(4.0, LinearRgba::BLUE);
    rig.swarm_of(Effect::new(1).with(look), &[Point::new(Vec3::ZERO).with_velocity(Vec3::Z)]);
    let (total, _) = measure(&mut rig, camera);
    assert!((total.x / total.z - 3.0).abs() < 0.05, "{total}");
}

#[test]
fn the_number_of_cameras_does_not_change_time() {
    for cameras in [0, 1, 4] {
        let mut rig = Rig::new(Device::Native);
        let cameras: Vec<_> = (0..cameras).map(|_| rig.camera(SIDE, PIXELS)).collect();
        let swarm = rig.swarm(red(1.0).with(Launch::velocity(Vec3::X)));
        rig.world().trigger(Burst::new(swarm, 1));
        rig.clock().resume();
        rig.frames(60);
        rig.clock().pause();
        assert!((rig.particles(swarm)[0].position.x - 1.0).abs() < 1e-3);
        for camera in cameras {
            assert!(measure(&mut rig, camera).1.distance(Vec2::X) < 0.01);
        }
    }
}

#[test]
fn other_layers_hidden_swarms_and_despawned_swarms_show_nothing() {
    let mut rig = Rig::new(Device::Native);
    let [same, other] = [(); 2].map(|()| rig.camera(SIDE, PIXELS));
    rig.world().entity_mut(other).insert(RenderLayers::layer(1));
    let swarm = rig.swarm_of(red(1.0), &[Point::new(Vec3::ZERO)]);
    let shows = |rig: &mut Rig| [same, other].map(|camera| measure(rig, camera).0 != Vec3::ZERO);
    assert_eq!(shows(&mut rig), [true, false]);
    rig.world().entity_mut(swarm).insert(RenderLayers::layer(1));
    assert_eq!(shows(&mut rig), [false, true]);
    rig.world().entity_mut(swarm).insert(Visibility::Hidden);
    assert_eq!(shows(&mut rig), [false, false]);
    rig.world().entity_mut(swarm).insert(Visibility::Visible);
    assert_eq!(shows(&mut rig), [false, true]);
    rig.world().despawn(swarm);
    assert_eq!(shows(&mut rig), [false, false]);
}

#[cfg(feature = "debug_overlay")]
#[test]
fn the_overlay_shows_counts_and_reads_cells_only_while_it_is_on() {
    let mut rig = Rig::new(Device::Native);
    let swarm = rig.swarm_of(
        Effect::new(20_000).with(Octree::default()),
        &crate::reference::uniform(12_345, 1),
    );
    let texts = |rig: &mut Rig| {
        rig.world()
            .query::<&Text>()
            .iter(rig.world())
            .map(|text| text.0.clone())
            .collect::<String>()
    };
    rig.frames(3);
    assert!(texts(&mut rig).is_empty() && !rig.world().entity(swarm).contains::<ReadOctree>());

    rig.world().insert_resource(DebugOverlay::shown());
    rig.frames(3);
    assert!(texts(&mut rig).contains("alive 12,345 of 20,000"));
    assert_eq!(rig.get::<OctreeSnapshot>(swarm).len(), 1 + 8 + 64 + 512);

    rig.world().resource_mut::<DebugOverlay>().visible = false;
    rig.frames(3);
    assert!(texts(&mut rig).is_empty() && !rig.world().entity(swarm).contains::<ReadOctree>());
}
