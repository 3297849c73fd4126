//! Which cameras draw which particles, and in what order.

use bevy::{
    camera::{
        CompositingSpace, Hdr,
        visibility::{NoFrustumCulling, RenderLayers},
    },
    core_pipeline::core_3d::Transparent3d,
    prelude::*,
    render::{RenderApp, render_phase::ViewSortedRenderPhases, render_resource::PipelineCache},
};
use bevy_motes::{SwarmError, prelude::*};

use crate::{
    picture::{PIXELS, Picture, SIDE, squares},
    rig::{BACKENDS, Rig, everywhere, on_both_backends},
};

fn measure(rig: &mut Rig, camera: Entity) -> (Vec3, Vec2) {
    let picture = Picture::of(rig, camera);
    (picture.total(), picture.centre())
}

fn red(size: f32) -> Effect {
    Effect::new(10).with(Size(size)).with(Tint(LinearRgba::rgb(0.4, 0.0, 0.0)))
}

/// The light of one such spot: its falloff averages a third over its disc.
fn light_of(size: f32) -> f32 {
    0.4 * std::f32::consts::PI * (size / 2.0 * PIXELS as f32 / SIDE).powi(2) / 3.0
}

#[test]
fn spots_are_where_their_particles_are_and_add_up() {
    everywhere(|rig| {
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
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        for x in [0.0, 0.03, 0.0625] {
            let swarm = rig.swarm_of(red(0.1), &[Point::new(Vec3::X * x)]);
            let total = measure(rig, camera).0.x;
            assert!((total / light_of(0.1) - 1.0).abs() < 0.2, "{total}");
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn the_number_of_cameras_does_not_change_time() {
    for device in BACKENDS {
        for cameras in [0, 1, 4] {
            let mut rig = Rig::new(device);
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
}

#[test]
fn other_layers_hidden_swarms_and_despawned_swarms_show_nothing() {
    on_both_backends(|rig| {
        let [same, other] = [(); 2].map(|()| rig.camera(SIDE, PIXELS));
        rig.world().entity_mut(other).insert(RenderLayers::layer(1));
        let swarm = rig.swarm_of(red(1.0), &[Point::new(Vec3::ZERO)]);
        let shows =
            |rig: &mut Rig| [same, other].map(|camera| measure(rig, camera).0 != Vec3::ZERO);
        assert_eq!(shows(rig), [true, false]);
        rig.world().entity_mut(swarm).insert(RenderLayers::layer(1));
        assert_eq!(shows(rig), [false, true]);
        rig.world().entity_mut(swarm).insert(Visibility::Hidden);
        assert_eq!(shows(rig), [false, false]);
        rig.world().entity_mut(swarm).insert(Visibility::Visible);
        assert_eq!(shows(rig), [false, true]);
        rig.world().despawn(swarm);
        assert_eq!(shows(rig), [false, false]);
    });
}

/// Those of the last frame, in 3D, whose pipelines were ready.
fn swarms_drawn(rig: &Rig) -> usize {
    let render = rig.app.sub_app(RenderApp).world();
    let items = render
        .resource::<ViewSortedRenderPhases<Transparent3d>>()
        .values()
        .flat_map(|phase| phase.items.values());
    items
        .filter(|item| {
            render.resource::<PipelineCache>().get_render_pipeline(item.pipeline).is_some()
        })
        .count()
}

const BLENDS: [Blend; 5] =
    [Blend::Additive, Blend::Alpha, Blend::Premultiplied, Blend::Mask(0.4), Blend::Opaque];

#[test]
fn each_blend_does_its_sum_in_3d_and_2d_and_leaves_nothing_behind() {
    let expected =
        [[0.3, 0.0, 0.4], [0.3, 0.0, 0.2], [0.6, 0.0, 0.2], [0.6, 0.0, 0.0], [0.6, 0.0, 0.0]];
    everywhere(|rig| {
        for make in [Rig::camera, Rig::camera_2d] {
            let camera = make(rig, SIDE, PIXELS);
            rig.get_mut::<Camera>(camera).clear_color = Color::linear_rgb(0.0, 0.0, 0.4).into();
            let empty = rig.picture(camera).data;
            for (blend, expected) in BLENDS.into_iter().zip(expected) {
                let effect =
                    squares(rig, 2.0).with(Tint(LinearRgba::new(0.6, 0.0, 0.0, 0.5))).with(blend);
                let swarm = rig.swarm_of(effect, &[Point::new(Vec3::ZERO)]);
                rig.step(10);
                Picture::of(rig, camera).assert_at(0.5, -0.5, expected);
                rig.world().despawn(swarm);
                rig.step(10);
                assert!(rig.picture(camera).data == empty, "{blend:?}");
            }
            rig.world().despawn(camera);
        }
    });
}

#[test]
fn a_mask_cuts_by_alpha_and_solid_particles_hide_what_is_behind() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let glow = squares(rig, 6.0).with(Tint(LinearRgba::BLUE));
        rig.swarm_of(glow, &[Point::new(Vec3::ZERO)]);
        let halves = crate::picture::texture(
            rig,
            2,
            &[LinearRgba::RED.with_alpha(0.3), LinearRgba::RED.with_alpha(0.7)],
        );
        let masked = Effect::new(2)
            .with(ParticleTexture::new(halves))
            .with(Size(2.0))
            .with(Blend::Mask(0.5));
        rig.swarm_of(
            masked,
            &[Point::new(Vec3::new(0.0, 1.5, 1.0)), Point::new(Vec3::new(0.0, -1.5, -9.0))],
        );
        let picture = Picture::of(rig, camera);
        picture.assert_at(-0.5, 1.5, [0.0, 0.0, 1.0]);
        picture.assert_at(0.5, 1.5, [1.0, 0.0, 0.0]);
        picture.assert_at(0.5, -1.5, [1.0, 0.0, 1.0]);
    });
}

#[test]
fn each_view_sorts_for_itself_on_every_frame() {
    everywhere(|rig| {
        let [near, far] = [(); 2].map(|()| rig.camera(SIDE, PIXELS));
        rig.insert(far, Transform::from_xyz(0.0, 0.0, -100.0).looking_at(Vec3::ZERO, Vec3::Y));
        let white = crate::picture::texture(rig, 1, &[LinearRgba::WHITE]);
        // The larger crowd takes the other sort.
        for (crowd, is_shared, has_tree) in
            [(0, true, false), (1_500, true, true), (5_000, true, false), (0, false, false)]
        {
            for order in [[1.0, -1.0], [-1.0, 1.0]] {
                let mut effect = Effect::new(crowd + 2)
                    .with(ParticleTexture::new(white.clone()))
                    .with(Size(2.0))
                    .with(Blend::Alpha);
                if has_tree {
                    effect.set(Octree::default());
                }
                let first = rig.swarm(effect.clone());
                let swarms = [first, if is_shared { first } else { rig.swarm(effect) }];
                for (swarm, z) in swarms.into_iter().zip(order) {
                    let color = if z > 0.0 { LinearRgba::RED } else { LinearRgba::BLUE };
                    rig.world().trigger(
                        Burst::new(swarm, 1).at(Vec3::Z * z).with_tint(color.with_alpha(0.5)),
                    );
                    rig.world().trigger(Burst::new(swarm, crowd / 2).at(Vec3::new(
                        50.0,
                        0.0,
                        0.5 * z,
                    )));
                }
                for _ in 0..3 {
                    let [from_near, from_far] = rig.pictures_of_step([near, far]).map(Picture::new);
                    from_near.assert_at(0.0, 0.0, [0.5, 0.0, 0.25]);
                    from_far.assert_at(0.0, 0.0, [0.25, 0.0, 0.5]);
                }
                swarms.into_iter().for_each(|swarm| _ = rig.world().try_despawn(swarm));
            }
        }
    });
}

#[test]
fn random_stacks_blend_as_a_sort_on_the_cpu_says() {
    everywhere(|rig| {
        let (mut random, camera) = (fastrand::Rng::with_seed(4), rig.camera(SIDE, PIXELS));
        rig.insert(camera, Hdr);
        let white = crate::picture::texture(rig, 1, &[LinearRgba::WHITE]);
        for count in [1, 2, 255, 2_048, 2_049] {
            let swarm = rig.swarm(
                Effect::new(count)
                    .with(ParticleTexture::new(white.clone()))
                    .with(Size(0.9))
                    .with(Blend::Alpha),
            );
            let mut cards: Vec<_> = (0..count)
                .map(|_| {
                    (
                        IVec3::new(random.i32(-3..=3), random.i32(-3..=3), random.i32(-20..20)),
                        Vec3::new(random.f32(), random.f32(), 0.0),
                    )
                })
                .collect();
            for (place, color) in &cards {
                rig.world().trigger(
                    Burst::new(swarm, 1)
                        .at(place.as_vec3())
                        .with_tint(LinearRgba::from_vec3(*color).with_alpha(0.5)),
                );
            }
            rig.step(1);
            cards.sort_by_key(|(place, _)| place.z);
            let picture = Picture::of(rig, camera);
            for (place, _) in &cards {
                let stack = cards.iter().filter(|(other, _)| other.xy() == place.xy());
                picture.assert_at(
                    place.x as f32,
                    place.y as f32,
                    stack.fold(Vec3::ZERO, |below, (_, color)| below.midpoint(*color)).into(),
                );
            }
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn three_hundred_effects_each_show_their_blob() {
    on_both_backends(|rig| {
        let place = |index: u32| (UVec2::new(index % 20, index / 20).as_vec2() - 9.5) * 0.375;
        let swarms: Vec<_> = (0..300)
            .map(|index| {
                let swarm = rig.swarm(
                    Effect::new(10).with(Size(0.25)).with(Tint(LinearRgba::rgb(0.1, 0.0, 0.0))),
                );
                rig.world().trigger(Burst::new(swarm, 10).at(place(index).extend(0.0)));
                rig.step(1);
                swarm
            })
            .collect();
        let camera = rig.camera(SIDE, 256);
        let picture = Picture::of(rig, camera);
        assert_eq!(
            swarms.iter().map(|&swarm| rig.get::<SwarmStats>(swarm).alive).sum::<u32>(),
            3_000
        );
        for index in 0..400 {
            let Vec2 { x, y } = place(index);
            assert!(
                (picture.at(x, y).x > 0.8) == (index < 300)
                    && picture.at(x + 0.19, y) == Vec3::ZERO,
                "blob {index}"
            );
        }
    });
}

#[test]
fn a_swarm_out_of_sight_is_culled_yet_a_far_burst_shows_on_its_first_frame() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let drawn = |rig: &mut Rig| {
            rig.frames(3);
            swarms_drawn(rig)
        };
        let swarm = rig.swarm_of(red(1.0), &[Point::new(Vec3::X * 500.0)]);
        rig.picture(camera);
        assert_eq!(drawn(rig), 0);
        rig.insert(swarm, NoFrustumCulling);
        assert_eq!(drawn(rig), 1);
        rig.world().entity_mut(swarm).remove::<NoFrustumCulling>();

        rig.world().trigger(Burst::new(swarm, 1).at(Vec3::Y));
        let [first] = rig.pictures_of_step([camera]).map(Picture::new);
        assert!(first.centre().distance(Vec2::Y) < 0.01);
        rig.world().despawn(swarm);

        // Its middle is out of sight, and then it comes in faster than its bounds come back.
        let swarm = rig.swarm_of(red(4.0), &[Point::new(Vec3::X * 5.0)]);
        assert!(Picture::of(rig, camera).total().x > 0.0);
        rig.world().despawn(swarm);
        rig.swarm_of(red(1.0), &[Point::new(Vec3::X * 100.0).with_velocity(Vec3::X * -6_000.0)]);
        assert_eq!(drawn(rig), 0);
        assert!(rig.pictures_of_step([camera]).map(Picture::new)[0].centre().length() < 0.01);
    });
}

#[test]
fn the_first_flash_of_an_effect_is_seen() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        rig.picture(camera);
        let flash = rig.effect(red(2.0).with(Blend::Alpha).with(Lifetime::seconds(2.0 / 60.0)));
        rig.world().trigger(Burst::new(&flash, 1));
        rig.clock().resume();
        let is_running = |rig: &mut Rig| {
            rig.world()
                .query::<&SwarmStatus>()
                .iter(rig.world())
                .any(|status| *status == SwarmStatus::Running)
        };
        rig.until("the flash", |rig| is_running(rig).then_some(()));
        assert_eq!(swarms_drawn(rig), 1);
    });
}

#[test]
fn planar_effects_go_to_2d_cameras_which_name_what_they_ignore() {
    on_both_backends(|rig| {
        let cameras = [rig.camera(SIDE, PIXELS), rig.camera_2d(SIDE, PIXELS)];
        rig.swarm_of(red(1.0), &[Point::new(Vec3::X)]);
        rig.swarm_of(
            red(1.0).with(Planar).with(SoftEdges(1.0)).with(Lit::SMOKE).with(Fog(true)),
            &[Point::new(Vec3::Y)],
        );
        for (camera, expected) in cameras.into_iter().zip([Vec2::X, Vec2::Y]) {
            let (total, centre) = measure(rig, camera);
            assert!(
                centre.distance(expected) < 0.01 && (total.x / light_of(1.0) - 1.0).abs() < 0.03
            );
        }
        let named =
            |fault| if let SwarmError::Ignored { setting, .. } = fault { setting } else { "" };
        assert_eq!(
            rig.take_faults().into_iter().map(named).collect::<Vec<_>>(),
            ["`SoftEdges`", "`Lit`", "`Fog`"]
        );
    });
}

#[test]
fn a_2d_camera_may_blend_in_srgb() {
    on_both_backends(|rig| {
        let camera = rig.camera_2d(SIDE, PIXELS);
        rig.insert(camera, CompositingSpace::Srgb);
        let effect =
            squares(rig, 2.0).with(Tint(Color::srgba(1.0, 0.6, 0.0, 0.5))).with(Blend::Alpha);
        rig.swarm_of(effect, &[Point::new(Vec3::ZERO)]);
        Picture::of(rig, camera).assert_at(
            0.0,
            0.0,
            Color::srgb(0.5, 0.3, 0.0).to_linear().to_f32_array_no_alpha(),
        );
    });
}
