//! The surfaces of liquids, against the laws of optics.

use std::f32::consts::{FRAC_PI_4, PI};

use bevy::{
    camera::{Hdr, RenderTarget, Viewport, visibility::RenderLayers},
    core_pipeline::{
        oit::OrderIndependentTransparencySettings, prepass::DepthPrepass, tonemapping::Tonemapping,
    },
    image::ToExtents,
    prelude::*,
    sprite::SpritePlugin,
    sprite_render::SpriteRenderPlugin,
};
use bevy_motes::{EffectFile, prelude::*};

use crate::{
    picture::{Picture, SIDE, squares},
    rig::{Device, Rig, on},
    scene::{block, unlit},
};

const PIXELS: u32 = 128;
const DROP: f32 = 0.4;
/// What is left of white light after one unit of [`clear`].
const COLOR: Vec3 = Vec3::new(0.4, 0.7, 0.9);
/// The share of light that passes into water head on.
const ENTERING: f32 = 1.0 - (0.33 / 2.33) * (0.33 / 2.33);

/// A liquid that only absorbs.
fn clear() -> LiquidSurface {
    LiquidSurface::WATER.color(LinearRgba::from_vec3(COLOR)).depth(1.0).cloudiness(0.0).foam(0.0)
}

fn drops(surface: LiquidSurface) -> Effect {
    Effect::new(4_000).with(surface).with(Size(DROP))
}

/// A box of drops on a lattice.
fn slab(counts: [u32; 3], middle: Vec3) -> Vec<Point> {
    let [x, y, z] = counts;
    let cells = (0..x * y * z).map(|index| UVec3::new(index % x, index / x % y, index / x / y));
    let corner = middle - 0.5 * DROP * (UVec3::from(counts) - 1).as_vec3();
    cells.map(|cell| Point::new(corner + DROP * cell.as_vec3())).collect()
}

fn on_white(rig: &mut Rig) -> Entity {
    let camera = rig.camera(SIDE, PIXELS);
    rig.insert(camera, Transform::from_xyz(0.0, 0.0, 20.0));
    rig.get_mut::<Camera>(camera).clear_color = Color::WHITE.into();
    camera
}

/// There is no light, so a liquid shows only what is behind it.
fn dark_rig(device: Device) -> (Rig, Entity) {
    let mut rig = Rig::with_lights(device);
    rig.world().insert_resource(GlobalAmbientLight::NONE);
    let camera = on_white(&mut rig);
    (rig, camera)
}

/// A view that sees from 20 units what the orthographic one does.
fn perspective() -> Projection {
    PerspectiveProjection { fov: 2.0 * (SIDE / 2.0 / 20.0).atan(), ..default() }.into()
}

#[track_caller]
fn assert_near(picture: &Picture, [x, y]: [f32; 2], expected: Vec3) {
    let found = picture.at(x, y);
    assert!(found.abs_diff_eq(expected, 0.025), "{found} at ({x}, {y}), not {expected}");
}

#[test]
fn slabs_absorb_by_beer_and_lambert_on_every_device_and_in_every_view() {
    on(&[Device::WebGpu, Device::Downlevel, Device::WebGl2], |rig| {
        let camera = on_white(rig);
        let bare = drops(clear().ior(1.0));
        let tint = Vec3::new(1.0, 0.5, 0.2);
        rig.swarm_of(bare.clone(), &slab([7, 7, 2], Vec3::new(-1.8, 1.8, 0.0)));
        rig.swarm_of(bare.clone().with(HalfPrecision), &slab([7, 7, 6], Vec3::new(1.8, 1.8, 0.0)));
        let tinted = bare.clone().with(Tint(LinearRgba::from_vec3(tint))).with(Backend::Cpu);
        rig.swarm_of(tinted.clone(), &slab([7, 7, 3], Vec3::new(-1.8, -1.8, 0.0)));
        // One liquid is behind another.
        rig.swarm_of(tinted, &slab([7, 7, 1], Vec3::new(1.8, -1.8, -1.0)));
        rig.swarm_of(bare, &slab([7, 7, 2], Vec3::new(1.8, -1.8, 1.0)));
        for round in 0..2 {
            let picture = Picture::of(rig, camera);
            assert_near(&picture, [-1.8, 1.8], COLOR.powf(2.0 * DROP));
            assert_near(&picture, [1.8, 1.8], COLOR.powf(6.0 * DROP));
            assert_near(&picture, [-1.8, -1.8], (COLOR * tint).powf(3.0 * DROP));
            assert_near(&picture, [1.8, -1.8], COLOR.powf(3.0 * DROP) * tint.powf(DROP));
            assert_eq!(picture.at(0.0, 3.9), Vec3::ONE, "in round {round}");
            rig.insert(camera, (Hdr, Msaa::Sample4, perspective()));
        }
    });
}

#[test]
fn a_jumbled_slab_is_lit_as_evenly_as_a_wall_and_its_beads_are_not() {
    let (mut rig, camera) = dark_rig(Device::Native);
    let light = DirectionalLight { illuminance: 3_000.0, ..default() };
    rig.spawn((light, Transform::from_rotation(Quat::from_rotation_y(PI / 3.0))));
    let mut random = fastrand::Rng::with_seed(1);
    let mut points = slab([16, 16, 3], Vec3::ZERO);
    for point in &mut points {
        point.position += 0.3 * DROP * (Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5);
    }
    // The mean of the light in the middle, and its standard deviation as a share of that.
    let mut light_of = |effect: Effect| {
        let swarm = rig.swarm_of(effect, &points);
        let picture = Picture::of(&mut rig, camera);
        rig.world().despawn(swarm);
        let middle = picture.pixels().filter(|(at, _)| at.abs().max_element() < 2.0);
        let reds: Vec<_> = middle.map(|(_, light)| light.x).collect();
        let mean = reds.iter().sum::<f32>() / reds.len() as f32;
        let variance = reds.iter().map(|red| (red - mean).powi(2)).sum::<f32>() / reds.len() as f32;
        (mean, variance.sqrt() / mean)
    };
    let (mean, unevenness) = light_of(drops(LiquidSurface::OPAQUE));
    let beads = Effect::new(4_000).with(Size(1.6 * DROP)).with(Blend::Opaque).with(Lit::SOLID);
    let (_, of_beads) = light_of(beads);
    assert!(unevenness < 0.03 && of_beads > 0.3, "{unevenness} {of_beads}");
    // By Lambert's law, at 60 degrees.
    let of_wall = 3_000.0 * bevy::camera::Exposure::default().exposure() * 0.5 / PI;
    assert!((mean / of_wall - 1.0).abs() < 0.12, "{mean} {of_wall}");
}

#[test]
fn a_slanted_slab_shifts_what_is_behind_it_by_snells_law_and_nothing_in_front() {
    let (mut rig, camera) = dark_rig(Device::Native);
    block(&mut rig, Vec3::new(4.0, 8.0, 0.1), Vec3::new(-2.0, 0.0, -6.0), unlit(Color::BLACK));
    block(&mut rig, Vec3::new(0.5, 1.0, 0.1), Vec3::new(1.0, 1.5, 6.0), unlit(LinearRgba::BLUE));
    let mut points = slab([22, 14, 5], Vec3::ZERO);
    points
        .iter_mut()
        .for_each(|own| own.position = Quat::from_rotation_y(FRAC_PI_4) * own.position);
    for ior in [1.0, 1.33, 2.0] {
        let swarm = rig.swarm_of(drops(clear().color(Color::WHITE).ior(ior)), &points);
        let picture = Picture::of(&mut rig, camera);
        let row = |y: f32| {
            let pixels = picture.pixels().filter(move |(at, _)| (at.y - y).abs() < 0.03);
            pixels.filter(|(at, _)| at.x.abs() < 1.5)
        };
        let (edge, _) = row(-0.97).find(|(_, light)| light.x > 0.4).unwrap();
        let inside = (FRAC_PI_4.sin() / ior).asin();
        let shift = 5.0 * DROP * (FRAC_PI_4 - inside).sin() / inside.cos();
        assert!((edge.x - 0.03 - shift).abs() < 0.08, "{edge} for {shift}");
        assert_eq!(row(1.53).count(), 48);
        for (at, light) in row(1.53) {
            assert_eq!(light.z - light.x > 0.05, (at.x - 1.0).abs() < 0.25, "{light} at {at}");
        }
        rig.world().despawn(swarm);
    }
}

#[test]
fn opaque_things_hide_a_liquid_and_show_through_what_is_in_front_of_them() {
    let (mut rig, camera) = dark_rig(Device::WebGpu);
    rig.swarm_of(drops(clear()), &slab([18, 10, 5], Vec3::ZERO));
    // The fronts of blocks, and how much of the liquid is in front of each.
    let cases = [(-2.4, 2.0, 0.0), (-0.8, 0.4, 0.6), (0.8, -0.5, 1.5), (2.4, -3.0, 2.0)];
    for (x, front, _) in cases {
        block(
            &mut rig,
            Vec3::new(1.0, 1.0, 4.0),
            Vec3::new(x, 0.0, front - 2.0),
            unlit(Color::WHITE),
        );
    }
    for _ in 0..2 {
        let picture = Picture::of(&mut rig, camera);
        for (x, _, depth) in cases {
            let entering = if depth > 0.0 { ENTERING } else { 1.0 };
            assert_near(&picture, [x, 0.0], entering * COLOR.powf(depth));
        }
        // There is no pale line around the one in front.
        assert_near(&picture, [-2.4, 0.6], ENTERING * COLOR.powf(2.0));
        rig.insert(camera, (Msaa::Sample4, DepthPrepass));
    }

    // From within, it is cut open a drop and a half ahead.
    let eye = Transform::from_xyz(0.0, 1.2, 0.9);
    rig.insert(camera, (perspective(), eye));
    let found = Picture::of(&mut rig, camera).at(0.0, 0.0);
    assert!(found.abs_diff_eq(ENTERING * COLOR.powf(1.9 - 1.5 * DROP), 0.04), "{found}");
}

#[test]
fn transparent_things_show_through_a_liquid_or_cover_it() {
    let (mut rig, camera) = dark_rig(Device::Native);
    let surface = drops(clear().ior(1.0));
    let swarm = rig.swarm_of(surface.clone(), &slab([18, 12, 3], Vec3::Y));
    let (red, passed) = (LinearRgba::RED.with_alpha(0.5), COLOR.powf(3.0 * DROP));
    let veils = squares(&mut rig, 1.0).with(Tint(red)).with(Blend::Alpha);
    // In front of it, behind it, and behind but beside it.
    let places = |x: f32| [(2.2, 2.0), (0.0, -2.0), (-3.0, -2.0)].map(|(y, z)| Vec3::new(x, y, z));
    rig.swarm_of(veils, &places(-2.0).map(Point::new));
    let pane = StandardMaterial { alpha_mode: AlphaMode::Blend, ..unlit(red) };
    for at in places(0.0) {
        block(&mut rig, Vec3::new(1.0, 1.0, 0.01), at, pane.clone());
    }
    let veiled = |behind: Vec3| behind.lerp(Vec3::X, 0.5);
    let check = |rig: &mut Rig, xs: &[f32]| {
        rig.picture(camera);
        let picture = Picture::of(rig, camera);
        for &x in xs {
            assert_near(&picture, [x, 2.2], veiled(passed));
            assert_near(&picture, [x, 0.0], veiled(Vec3::ONE) * passed);
            assert_near(&picture, [x, -3.0], veiled(Vec3::ONE));
        }
        picture
    };
    check(&mut rig, &[-2.0, 0.0]);

    let glass = StandardMaterial {
        base_color: LinearRgba::rgb(0.5, 1.0, 0.5).into(),
        specular_transmission: 1.0,
        perceptual_roughness: 0.0,
        ..default()
    };
    let panes = places(2.0).map(|at| block(&mut rig, Vec3::new(1.0, 1.0, 0.01), at, glass.clone()));
    rig.insert(camera, (Msaa::Sample4, Hdr));
    let picture = check(&mut rig, &[-2.0, 0.0]);
    let of_glass = picture.at(2.0, -3.0);
    assert!(of_glass.x < 0.6 && of_glass.y > 0.8, "{of_glass}");
    [2.2, 0.0].into_iter().for_each(|y| assert_near(&picture, [2.0, y], of_glass * passed));
    panes.into_iter().for_each(|pane| _ = rig.world().despawn(pane));

    // A liquid that collides with the view's depth stays out of that, or it would die of its own surface.
    rig.world().despawn(swarm);
    rig.insert(camera, DepthCollider::default());
    let sinking: Vec<_> =
        slab([18, 12, 3], Vec3::Y).iter().map(|own| own.with_velocity(Vec3::NEG_Z)).collect();
    rig.swarm_of(surface.with(Collision::die().with_depth(5.0)), &sinking);
    rig.picture(camera);
    rig.step(3);
    check(&mut rig, &[-2.0, 0.0]);

    rig.insert(camera, (Msaa::Off, OrderIndependentTransparencySettings::default()));
    check(&mut rig, &[-2.0]);
}

#[test]
fn spray_over_water_is_foam_and_still_water_has_none() {
    let rig = &mut Rig::new(Device::Native);
    let camera = rig.camera(SIDE, PIXELS);
    let mut points = slab([8, 16, 6], Vec3::X * -2.0);
    points.extend(slab([8, 16, 1], Vec3::X * 2.0));
    points.push(Point::new(Vec3::new(-2.0, 2.0, 5.0)));
    let [plain, foaming] = [0.0, 1.0].map(|foam| {
        let swarm = rig.swarm_of(drops(clear().foam(foam)), &points);
        let picture = Picture::of(rig, camera);
        rig.world().despawn(swarm);
        picture
    });
    assert!(foaming.at(-2.0, 2.0).x > plain.at(-2.0, 2.0).x + 0.04);
    for (at, light) in
        plain.pixels().filter(|(at, _)| at.y.abs() < 1.0 && (at.x.abs() - 2.0).abs() < 1.3)
    {
        assert_near(&foaming, at.into(), light);
    }
}

#[test]
fn fog_and_tonemapping_apply_once_and_a_glow_shows_through_clear_water() {
    let (mut rig, camera) = dark_rig(Device::Native);
    let glow = Vec3::new(0.8, 0.3, 0.1);
    let lava =
        drops(LiquidSurface::OPAQUE.ior(1.0)).with(Emissive::new(LinearRgba::from_vec3(glow)));
    rig.swarm_of(lava.clone(), &slab([6, 16, 2], Vec3::new(-2.4, 0.0, -0.4)));
    rig.swarm_of(lava.with(Fog(false)), &slab([4, 6, 2], Vec3::new(0.0, 2.0, -0.4)));
    let colorless = drops(clear().color(Color::WHITE).ior(1.0));
    rig.swarm_of(colorless.clone(), &slab([6, 6, 3], Vec3::new(-2.4, -2.0, 2.0)));
    rig.swarm_of(colorless, &slab([6, 6, 3], Vec3::new(2.4, -2.0, 2.0)));
    block(&mut rig, Vec3::new(2.0, 8.0, 0.1), Vec3::X * 2.4, unlit(LinearRgba::from_vec3(glow)));
    let picture = Picture::of(&mut rig, camera);
    [[-2.4, 2.0], [-2.4, -2.0], [0.0, 2.0]]
        .into_iter()
        .for_each(|at| assert_near(&picture, at, glow));

    let falloff = FogFalloff::Linear { start: 0.0, end: 40.0 };
    rig.insert(camera, DistanceFog { color: LinearRgba::BLUE.into(), falloff, ..default() });
    let picture = Picture::of(&mut rig, camera);
    assert_near(&picture, [0.0, 2.0], glow);
    for at in [[-2.4, 2.0], [2.4, -2.0]] {
        assert_near(&picture, at, glow.lerp(Vec3::Z, 0.505));
    }
    rig.insert(camera, Tonemapping::Reinhard);
    let picture = Picture::of(&mut rig, camera);
    [[-2.4, 2.0], [2.4, -2.0]]
        .into_iter()
        .for_each(|at| assert_near(&picture, at, picture.at(2.4, 2.0)));
}

#[test]
fn each_camera_sees_its_own_liquids_in_its_viewport_at_any_size() {
    let rig = &mut Rig::new(Device::Native);
    let [whole, part, other] = [(); 3].map(|()| on_white(rig));
    rig.insert(other, RenderLayers::layer(1));
    rig.get_mut::<Camera>(part).viewport = Some(Viewport {
        physical_position: UVec2::new(64, 32),
        physical_size: UVec2::splat(63),
        ..default()
    });
    rig.swarm_of(drops(clear().ior(1.0)), &slab([8, 8, 3], Vec3::new(2.0, 2.0, 0.0)));
    let passed = COLOR.powf(3.0 * DROP);
    assert_near(&Picture::of(rig, other), [2.0, 2.0], Vec3::ONE);
    let picture = Picture::of(rig, part);
    assert_near(&picture, [3.0, 1.0], passed);
    [[1.0, 1.0], [3.0, -1.0]].into_iter().for_each(|at| assert_near(&picture, at, Vec3::ONE));

    let target = rig.get::<RenderTarget>(whole).as_image().unwrap().clone();
    // At the smallest, a drop is less than a pixel.
    for pixels in [201, 17] {
        let mut images = rig.world().resource_mut::<Assets<Image>>();
        images.get_mut(&target).unwrap().resize(UVec2::splat(pixels).to_extents());
        let picture = Picture::of(rig, whole);
        assert_near(&picture, [2.0, 2.0], passed);
        assert_near(&picture, [-2.0, 2.0], Vec3::ONE);
    }
}

#[test]
fn drops_have_their_spacing_scale_and_alpha_in_many_far_and_mirrored_instances() {
    let rig = &mut Rig::new(Device::Native);
    let far = Vec3::new(5_000.0, 0.0, -3_000.0);
    let camera = rig.camera(SIDE, 2 * PIXELS);
    rig.insert(camera, Transform::from_translation(far + Vec3::Z * 20.0));
    let glowing = LiquidSurface::OPAQUE.ior(1.0);
    let lone = Effect::new(1).with(Pulse::of(1)).with(glowing).with(Tint(Color::BLACK));
    let lone = lone.with(Emissive::new(Color::WHITE));
    let (fluid, local) =
        (lone.clone().with(Fluid::new(DROP)), lone.with(Size(DROP)).with(Space::Local));
    let [fluid, local] = [fluid, local].map(|effect| rig.effect(effect));
    let at = |x, y| Transform::from_translation(far + Vec3::new(x, y, 0.0));
    rig.spawn((Emitter::new(&fluid), at(-2.0, 2.0)));
    rig.spawn((Emitter::new(&local), at(2.0, 2.0).with_scale(Vec3::new(-2.0, 2.0, 2.0))));
    let faint = Emitter::new(&local).with_tint(LinearRgba::WHITE.with_alpha(0.125));
    rig.spawn((faint, at(-2.0, -2.0).with_scale(Vec3::splat(4.0))));
    // Four are in view.
    for index in 0..200 {
        rig.spawn((
            Emitter::new(&local),
            at(1.0 + 2.0 * (index / 2) as f32, -1.0 - 2.0 * (index % 2) as f32),
        ));
    }
    rig.settle_all();
    rig.step(1);
    let picture = Picture::of(rig, camera);
    for (x, y, size, count) in [
        (-1.0, 1.0, DROP, 1.0),
        (1.0, 1.0, 2.0 * DROP, 1.0),
        (-1.0, -1.0, 2.0 * DROP, 1.0),
        (1.0, -1.0, DROP, 4.0),
    ] {
        let quarter = picture.pixels().filter(|(at, _)| at.signum() == Vec2::new(x, y));
        let area = quarter.map(|(_, light)| light.x).sum::<f32>() * (SIDE / 256.0).powi(2);
        // That of a ball with the volume of the drop's cube.
        let expected = count * PI * (0.62 * size).powi(2);
        assert!((area / expected - 0.9).abs() < 0.15, "{area} for {expected} at ({x}, {y})");
    }
}

#[test]
fn near_blobs_join_and_far_ones_do_not() {
    on(&[Device::WebGpu, Device::WebGl2], |rig| {
        let camera = rig.camera_2d(SIDE, PIXELS);
        let paint = Effect::new(8).with(Planar).with(LiquidSurface::OPAQUE).with(Size(1.0));
        let points = |x: f32| {
            [(0.75, 2.0), (1.0, -1.0)].map(|(half, y)| Point::new(Vec3::new(x * half, y, 0.0)))
        };
        rig.swarm_of(paint.clone().with(Tint(LinearRgba::RED)), &points(-1.0));
        rig.swarm_of(paint.with(Tint(LinearRgba::GREEN)), &points(1.0));
        for _ in 0..2 {
            let picture = Picture::of(rig, camera);
            for (x, color) in [(-1.0, Vec3::X), (1.0, Vec3::Y)] {
                assert!(picture.at(x, -1.0).abs_diff_eq(color, 0.05), "{}", picture.at(x, -1.0));
            }
            // A drop alone reaches less far than the middle between the near ones.
            [[0.0, -1.0], [-1.7, -1.0]]
                .into_iter()
                .for_each(|at| assert_near(&picture, at, Vec3::ZERO));
            let neck = picture.at(0.01, 2.0);
            assert!(neck.x > 0.35 && neck.y > 0.35, "{neck}");
            rig.insert(camera, (Hdr, Msaa::Sample4));
        }
    });
}

#[test]
fn blobs_are_even_and_each_at_its_z_among_sprites() {
    let mut rig = Rig::with(Device::Native, |app| {
        let plugins = (bevy::text::TextPlugin, SpritePlugin, SpriteRenderPlugin);
        app.init_asset::<TextureAtlasLayout>().add_plugins(plugins);
    });
    let camera = rig.camera_2d(SIDE, PIXELS);
    let sheet = |surface, tint: LinearRgba| drops(surface).with(Planar).with(Tint(tint));
    // Each lies over a part of those before it.
    rig.swarm_of(sheet(LiquidSurface::OPAQUE, LinearRgba::RED), &slab([18, 18, 1], Vec3::Z));
    let sprite = Sprite::from_color(LinearRgba::BLUE, Vec2::new(4.0, 8.0));
    rig.spawn((sprite, Transform::from_xyz(2.0, 0.0, 2.0)));
    let green = sheet(clear().color(Color::WHITE), LinearRgba::GREEN);
    rig.swarm_of(green, &slab([18, 9, 1], Vec3::new(0.0, 1.8, 3.0)));
    let picture = Picture::of(&mut rig, camera);
    let is_within = |at: Vec2| (at.abs() - 1.8).abs().max_element() < 1.2;
    for (at, _) in picture.pixels().filter(|(at, _)| is_within(*at)) {
        let below = if at.x > 0.0 { Vec3::Z } else { Vec3::X };
        assert_near(&picture, at.into(), below.lerp(Vec3::Y, if at.y > 0.0 { 0.7 } else { 0.0 }));
    }
}

#[test]
fn a_surface_is_loaded_saved_and_checked() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let server = rig.world().resource::<AssetServer>().clone();
    let mut effects = rig.world().resource_mut::<Assets<Effect>>();
    let full = clear().cloudiness(0.5).roughness(0.25).ior(1.5);
    let parts =
        "color: (0.4, 0.7, 0.9), depth: 1, cloudiness: 0.5, roughness: 0.25, ior: 1.5, foam: 0";
    for (surface, parts) in [(LiquidSurface::WATER, ""), (full, parts)] {
        let text = format!("(body: Liquid({parts}))");
        let file = EffectFile::parse("a.motes.ron", text.as_bytes()).unwrap();
        let effect = Effect::new(1_000).with(surface);
        assert_eq!(file.to_effect(&server, &mut effects).unwrap(), effect);
        let saved = EffectFile::from_effect(&effect, &effects).unwrap().to_ron();
        assert_eq!(EffectFile::parse("a.motes.ron", saved.as_bytes()).unwrap().body, file.body);
    }
    for (effect, named) in [
        (drops(full.ior(0.5)), "index of refraction"),
        (drops(full.depth(0.0)), "depth"),
        (drops(full.cloudiness(f32::NAN)), "cloudiness"),
        (drops(full.roughness(2.0)), "roughness"),
        (drops(full.color(LinearRgba::RED * 4.0)), "`Emissive`"),
        (drops(full).with(Blend::Alpha), "`Blend`"),
        (drops(full).with(Trail::new(1.0)), "`Trail`"),
    ] {
        let error = effect.check().unwrap_err().to_string();
        assert!(error.contains(named) && error.contains("`LiquidSurface`"), "{error}");
    }
}
