//! Each instance has its own place in depth, among meshes, sprites and other effects.

use bevy::{prelude::*, sprite::SpritePlugin, sprite_render::SpriteRenderPlugin};
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXELS, Picture, SIDE, texture},
    rig::{Device, Rig, everywhere, on_both_backends},
};

/// Squares that cover half of what is behind them.
fn veils(rig: &mut Rig, capacity: u32, size: f32) -> Effect {
    let white = texture(rig, 1, &[LinearRgba::WHITE]);
    let look = Effect::new(capacity).with(ParticleTexture::new(white)).with(Size(size));
    look.with(Blend::Alpha).with(Tint(LinearRgba::WHITE.with_alpha(0.5)))
}

/// What layers that each cover half give on black, from far to near.
fn stacked(layers: impl IntoIterator<Item = LinearRgba>) -> [f32; 3] {
    layers.into_iter().fold(Vec3::ZERO, |behind, color| behind.midpoint(color.to_vec3())).into()
}

const RED: LinearRgba = LinearRgba::RED;
const GREEN: LinearRgba = LinearRgba::GREEN;
const BLUE: LinearRgba = LinearRgba::BLUE;

fn burst(rig: &mut Rig, effect: &Handle<Effect>, place: [f32; 3], tint: LinearRgba) {
    rig.world().trigger(Burst::new(effect, 1).at(place.into()).with_tint(tint));
}

/// A blue pane at z = 0 that covers half.
fn pane(rig: &mut Rig) -> impl Bundle + use<> {
    let glass = StandardMaterial {
        unlit: true,
        cull_mode: None,
        ..Color::from(BLUE.with_alpha(0.5)).into()
    };
    (Mesh3d(rig.add(Rectangle::new(8.0, 8.0))), MeshMaterial3d::<StandardMaterial>(rig.add(glass)))
}

/// Runs a test with a camera and that pane, for each backend.
fn at_a_pane(test: impl Fn(&mut Rig, Entity, Backend)) {
    for backend in [Backend::Gpu, Backend::Cpu] {
        let mut rig = Rig::with_lights(Device::Native);
        let (camera, pane) = (rig.camera(SIDE, PIXELS), pane(&mut rig));
        rig.spawn(pane);
        test(&mut rig, camera, backend);
    }
}

#[test]
fn a_deep_instance_pulls_no_other_through_a_pane() {
    at_a_pane(|rig, camera, backend| {
        let smoke = veils(rig, 30, 1.0).with(backend).with(RateOverDistance(1.0));
        let smoke = rig.effect(smoke);
        burst(rig, &smoke, [0.0, 0.0, -3.0], RED);
        let train = rig.place(&smoke, Vec3::new(0.6, 0.6, -6.0));
        rig.settle_all();
        rig.step(1);
        rig.get_mut::<Transform>(train).translation.z = 14.0;
        rig.step(1);
        Picture::of(rig, camera).assert_at(-0.3, -0.3, stacked([RED, BLUE]));
    });
}

#[test]
fn sub_emitters_that_could_fill_their_swarm_many_times_keep_their_side_of_a_pane() {
    at_a_pane(|rig, camera, backend| {
        let puffs = veils(rig, 30_000, 0.5)
            .with(Tint(RED))
            .with(Lifetime::seconds(0.1))
            .with(WhenFull::Recycle);
        let puffs = SubEmitter::on_death(rig.effect(puffs), 100);
        let effect = Effect::new(60_000).with(backend).with(Invisible).with(puffs);
        let swarm = rig.swarm(effect.with(Rate(60.0)).with(Lifetime::seconds(0.2)));
        for index in 0..200 {
            let place = if index == 0 {
                Vec3::Z * -50.0
            } else {
                Vec3::new(2.0, 0.0, 10.0 + 0.3 * index as f32)
            };
            rig.spawn((Emitter::new(swarm), Transform::from_translation(place)));
        }
        rig.picture(camera);
        rig.run(0.5, 15, |_, _| {});
        rig.clock().resume();
        Picture::of(rig, camera).assert_at(0.0, 0.0, [0.5, 0.0, 0.5]);
    });
}

#[test]
fn an_instance_in_local_space_takes_its_place_along_at_once() {
    at_a_pane(|rig, camera, backend| {
        let glow = veils(rig, 1, 1.0).with(backend).with(Pulse::of(1)).with(Space::Local);
        let glow = rig.effect(glow);
        let emitter =
            rig.spawn((Emitter::new(&glow).with_tint(RED), Transform::from_xyz(0.0, 0.0, -3.0)));
        rig.settle_all();
        rig.step(1);
        Picture::of(rig, camera).assert_at(0.0, 0.0, stacked([RED, BLUE]));
        rig.get_mut::<Transform>(emitter).translation.z = 3.0;
        Picture::of(rig, camera).assert_at(0.0, 0.0, stacked([BLUE, RED]));
        let [picture] = rig.pictures_of_step([camera]).map(Picture::new);
        picture.assert_at(0.0, 0.0, stacked([BLUE, RED]));
    });
}

/// Its bounds come back from poses that it has long left, and in which it was out of view.
#[test]
fn an_instance_in_local_space_is_seen_in_the_frame_in_which_it_swings_into_view() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);

        let blade = veils(rig, 2, 1.0).with(Pulse::of(1)).with(Space::Local);
        let blade = rig.effect(blade.with(Launch::velocity(Vec3::X * 600.0)).with(Drag(20.0)));
        let pose = |x, degrees: f32| {
            Transform::from_xyz(x, 0.0, 0.0)
                .with_rotation(Quat::from_rotation_z(degrees.to_radians()))
        };
        let sword = rig.spawn((Emitter::new(&blade).with_tint(RED), pose(1e9, 30.0)));
        rig.settle_all();
        rig.step(1);
        // The particle comes to rest 30 along the emitter's X.
        for step in 0..40 {
            rig.insert(sword, pose(-500.0 + step as f32, 17.0 * step as f32));
            rig.step(1);
        }
        assert_eq!(Picture::of(rig, camera).total().x, 0.0);
        rig.insert(sword, pose(31.0, 180.0));
        Picture::of(rig, camera).assert_at(1.0, 0.0, stacked([RED]));
        rig.step(1);
        rig.insert(sword, pose(-31.0, 0.0));
        let [picture] = rig.pictures_of_step([camera]).map(Picture::new);
        picture.assert_at(-1.0, 0.0, stacked([RED]));
    });
}

#[test]
fn instances_stand_on_both_sides_of_a_pane_in_each_view() {
    for backend in [Backend::Gpu, Backend::Cpu] {
        let mut rig = Rig::with_lights(Device::Native);
        let [front, back] = [(); 2].map(|()| rig.camera(SIDE, PIXELS));
        rig.insert(back, Transform::from_xyz(0.0, 0.0, -100.0).looking_at(Vec3::ZERO, Vec3::Y));
        let pane = pane(&mut rig);
        let smoke = veils(&mut rig, 1, 1.0).with(backend);
        let [glow, smoke] =
            [smoke.clone().with(Blend::Additive), smoke].map(|effect| rig.effect(effect));
        // A swarm on the entity of a mesh takes nothing from it.
        let on_pane = rig.spawn((pane, Swarm::new(smoke.clone())));
        rig.world().trigger(Burst::new(on_pane, 1).at(Vec3::new(0.0, -3.0, 1.0)).with_tint(RED));
        burst(&mut rig, &smoke, [0.0, 0.0, -1.0], RED);
        burst(&mut rig, &smoke, [0.0, 0.0, 1.0], GREEN);
        burst(&mut rig, &smoke, [0.0, 0.0, 900.0], GREEN);
        burst(&mut rig, &glow, [0.0, 2.0, -1.0], RED);
        burst(&mut rig, &glow, [0.0, 2.0, 1.0], GREEN);
        rig.settle_all();
        rig.step(1);
        let picture = Picture::of(&mut rig, front);
        picture.assert_at(0.0, 0.0, stacked([RED, BLUE, GREEN]));
        picture.assert_at(0.0, 2.0, [0.25, 0.5, 0.5]);
        picture.assert_at(0.0, -3.0, stacked([BLUE, RED]));
        rig.get_mut::<Transform>(back).translation.z = -200.0;
        let picture = Picture::of(&mut rig, back);
        picture.assert_at(0.0, 0.0, stacked([GREEN, BLUE, RED]));
        picture.assert_at(0.0, 2.0, [0.5, 0.25, 0.5]);
    }
}

#[test]
fn torches_are_each_at_their_z_among_sprites() {
    for backend in [Backend::Gpu, Backend::Cpu] {
        let mut rig = Rig::with(Device::Native, |app| {
            app.init_asset::<TextureAtlasLayout>().add_plugins((
                bevy::text::TextPlugin,
                SpritePlugin,
                SpriteRenderPlugin,
            ));
        });
        let camera = rig.camera_2d(SIDE, PIXELS);
        let torch = veils(&mut rig, 1, 4.0)
            .with(backend)
            .with(Planar)
            .with(Pulse::of(1))
            .with(Launch::velocity(Vec3::Y * 20.0));
        let torch = rig.effect(torch);
        let [_, _, green] = [(9.0, RED), (1.0, RED), (5.0, GREEN)].map(|(z, tint)| {
            rig.spawn((Emitter::new(&torch).with_tint(tint), Transform::from_xyz(0.0, 0.0, z)))
        });
        for z in [3.0, 7.0] {
            rig.spawn((
                Sprite::from_color(BLUE.with_alpha(0.5), Vec2::splat(4.0)),
                Transform::from_xyz(0.0, 0.0, z),
            ));
        }
        rig.settle_all();
        let [picture] = rig.pictures_of_step([camera]).map(Picture::new);
        picture.assert_at(0.0, 0.0, stacked([RED, BLUE, GREEN, BLUE, RED]));
        rig.get_mut::<Transform>(green).translation.z = 8.0;
        Picture::of(&mut rig, camera).assert_at(0.0, 0.0, stacked([RED, BLUE, BLUE, GREEN, RED]));
    }
}

#[test]
fn overlapping_instances_interleave_and_a_bias_settles_ties() {
    everywhere(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let cloud = |depths: &[f32]| {
            depths.iter().map(|&z| Point::new(Vec3::Z * z)).collect::<PointCloud>()
        };
        let shape = rig.add(cloud(&[0.0, 2.0]));
        let pair = veils(rig, 2, 1.0).with(Shape::points(shape)).with(Pulse::of(2));
        let pair = rig.effect(pair);
        // A chain in which each overlaps the next, and another effect in the middle of it.
        for (z, tint) in [(0.0, RED), (1.5, GREEN), (3.0, RED), (4.5, GREEN)] {
            rig.spawn((Emitter::new(&pair).with_tint(tint), Transform::from_xyz(-2.0, 0.0, z)));
        }
        let veil = veils(rig, 1, 1.0);
        let [low, high] = [-0.1, 0.1].map(|bias| rig.effect(veil.clone().with(SortBias(bias))));
        burst(rig, &high, [-2.0, 0.0, 3.1], BLUE);
        burst(rig, &high, [0.0; 3], RED);
        burst(rig, &low, [0.0; 3], GREEN);
        rig.world().trigger(Burst::new(&low, 1).with_tint(BLUE).with_sort_bias(0.5));
        rig.settle_all();
        rig.step(1);
        let picture = Picture::of(rig, camera);
        picture.assert_at(
            -2.0,
            0.0,
            stacked([RED, GREEN, RED, RED, BLUE, GREEN, GREEN, RED, GREEN]),
        );
        picture.assert_at(0.0, 0.0, stacked([GREEN, RED, BLUE]));
    });
}

/// Each pixel has the colour of the nearest particle that covers it, by brute force.
#[test]
fn thousands_of_particles_of_many_instances_are_in_order() {
    everywhere(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let mut random = fastrand::Rng::with_seed(1);
        for capacity in [2_500, 100_000] {
            let effect =
                veils(rig, capacity, 0.5).with(Tint(LinearRgba::WHITE)).with(Shape::sphere(1.5));
            let effect = rig.effect(effect);
            let keeper = rig.spawn(Emitter::new(&effect));
            let swarm = rig.swarm_fed_by(keeper);
            let mut tints = Vec::new();
            for (index, count) in [2_500, 2_200, 700, 40, 3, 1_100, 90, 1].into_iter().enumerate() {
                // The sixth is out of view.
                let place = Vec3::new(random.f32(), random.f32(), random.f32()) * 4.0 - 2.0
                    + Vec3::X * if index == 5 { 50.0 } else { 0.0 };
                let tint = LinearRgba::rgb(index as f32 / 8.0, 1.0, 0.0);
                rig.world().trigger(Burst::new(&effect, count).at(place).with_tint(tint));
                tints.extend((0..count).map(|_| tint.to_vec3()));
            }
            rig.step(1);
            let particles = rig.particles(swarm);
            for (at, light) in Picture::of(rig, camera).pixels().step_by(7) {
                let nearest = |reach: f32| {
                    let covering = particles
                        .iter()
                        .filter(|one| (one.position.xy() - at).abs().max_element() < reach);
                    let nearest =
                        covering.max_by(|one, other| one.position.z.total_cmp(&other.position.z));
                    nearest.map_or(Vec3::ZERO, |one| tints[one.id.serial() as usize])
                };
                // The rasteriser rounds the edges of quads.
                assert!(
                    [0.24, 0.25, 0.26]
                        .iter()
                        .any(|&reach| light.abs_diff_eq(nearest(reach), 0.012)),
                    "{light} at {at}"
                );
            }
            [keeper, swarm].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}

/// Pieces may pass each other to share a draw, which must not show. Each pixel is blended by brute force.
#[test]
fn effects_with_different_blends_and_textures_are_in_order_wherever_they_meet() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let mut random = fastrand::Rng::with_seed(2);
        let effects = [Blend::Alpha, Blend::Alpha, Blend::Additive].map(|blend| {
            let effect = veils(rig, 1, 1.0).with(blend);
            (rig.effect(effect), blend)
        });
        let mut layers = Vec::new();
        for z in 0..60 {
            let (effect, blend) = &effects[random.usize(..3)];
            let [x, y] = [(); 2].map(|()| random.i32(-7..=7) as f32 / 2.0);
            let tint = Vec3::new(random.f32(), random.f32(), random.f32()) * 0.4;
            burst(rig, effect, [x, y, z as f32], LinearRgba::from_vec3(tint));
            layers.push((Vec2::new(x, y), *blend, tint));
        }
        rig.settle_all();
        rig.step(1);
        for (at, light) in Picture::of(rig, camera).pixels() {
            let covering =
                layers.iter().filter(|(middle, ..)| (*middle - at).abs().max_element() < 0.5);
            let expected = covering.fold(Vec3::ZERO, |behind, &(_, blend, tint)| {
                0.5 * tint + behind * if blend == Blend::Additive { 1.0 } else { 0.5 }
            });
            assert!(light.abs_diff_eq(expected, 0.012), "{light} at {at}, not {expected}");
        }
    });
}
