//! Particles among Bevy's meshes, lights and fog.

use bevy::{
    camera::Hdr,
    core_pipeline::{prepass::DepthPrepass, tonemapping::Tonemapping},
    light::NotShadowCaster,
    prelude::*,
};
use bevy_motes::{SwarmError, prelude::*};

use crate::{
    picture::{PIXELS, Picture, SIDE, squares},
    rig::{Device, Rig},
};

pub fn lit_rig(device: Device) -> (Rig, Entity) {
    let mut rig = Rig::with_lights(device);
    rig.world().insert_resource(GlobalAmbientLight::NONE);
    let camera = rig.camera(SIDE, PIXELS);
    rig.insert(camera, Transform::from_xyz(0.0, 0.0, 10.0));
    (rig, camera)
}

pub fn block(rig: &mut Rig, size: Vec3, at: Vec3, material: StandardMaterial) -> Entity {
    let parts = (
        Mesh3d(rig.add(Cuboid::from_size(size))),
        MeshMaterial3d::<StandardMaterial>(rig.add(material)),
    );
    rig.spawn((parts, Transform::from_translation(at)))
}

pub fn unlit(color: impl Into<Color>) -> StandardMaterial {
    StandardMaterial { base_color: color.into(), unlit: true, ..default() }
}

#[test]
fn soft_edges_fade_by_the_gap_to_the_scene() {
    for device in [Device::Native, Device::WebGpu] {
        let (mut rig, camera) = lit_rig(device);
        block(&mut rig, Vec3::new(6.0, 8.0, 2.0), Vec3::new(-1.0, 0.0, -1.0), unlit(Color::BLACK));
        let effect = squares(&mut rig, 1.0).with(SoftEdges(2.0));
        let cases = [
            (-3.0, -0.5, 0.0),
            (-1.5, 0.5, 0.25),
            (0.0, 1.5, 0.75),
            (1.3, 3.0, 1.0),
            (3.0, -0.5, 1.0),
        ];
        rig.swarm_of(effect, &cases.map(|(x, z, _)| Point::new(Vec3::new(x, 0.0, z))));
        for round in 0..3 {
            let picture = Picture::of(&mut rig, camera);
            cases.into_iter().for_each(|(x, _, share)| picture.assert_at(x, 0.0, [share; 3]));
            if round == 0 {
                rig.insert(camera, (Msaa::Sample4, Hdr, DepthPrepass));
            } else {
                // From afar, a narrow view sees the same.
                let fov = 2.0 * (SIDE / 2.0 / 200.0).atan();
                rig.insert(
                    camera,
                    (
                        Projection::from(PerspectiveProjection { fov, ..default() }),
                        Transform::from_xyz(0.0, 0.0, 200.0),
                    ),
                );
            }
        }
    }
}

#[test]
fn particles_collide_with_what_a_camera_saw() {
    let (mut rig, camera) = lit_rig(Device::Native);
    rig.insert(
        camera,
        (
            DepthCollider::default(),
            Msaa::Sample4,
            Projection::default(),
            Transform::from_xyz(0.0, 6.0, 8.0).looking_at(Vec3::ZERO, Vec3::Y),
        ),
    );
    block(&mut rig, Vec3::new(4.0, 1.0, 4.0), Vec3::Y * -0.5, unlit(Color::WHITE));
    let effect = Effect::new(2).with(Collision::bounce(1.0).with_depth(0.5).radius(0.1));
    let swarm = rig.swarm_of(
        effect,
        &[0.0, 3.0].map(|x| Point::new(Vec3::new(x, 1.1, 0.0)).with_velocity(Vec3::Y * -4.0)),
    );
    rig.picture(camera);
    rig.step(30);
    let particles = rig.particles(swarm);
    assert!(
        particles[0].position.distance(Vec3::Y * 1.1) < 0.02
            && particles[0].velocity.distance(Vec3::Y * 4.0) < 0.05,
        "{particles:?}"
    );
    assert!(particles[1].position.distance(Vec3::new(3.0, -0.9, 0.0)) < 1e-4);
}

#[test]
fn particles_are_tonemapped_as_meshes_are() {
    let (mut rig, camera) = lit_rig(Device::Native);
    let color = LinearRgba::rgb(3.0, 0.7, 0.1);
    block(&mut rig, Vec3::splat(2.0), Vec3::X * -2.0, unlit(color));
    for (blend, y) in [(Blend::Opaque, -2.0), (Blend::Additive, 2.0)] {
        let effect = squares(&mut rig, 2.0).with(Tint(color)).with(blend);
        rig.swarm_of(effect, &[Point::new(Vec3::new(2.0, y, 0.0))]);
    }
    for is_hdr in [false, true] {
        if is_hdr {
            rig.insert(camera, Hdr);
        }
        for tonemapping in [Tonemapping::Reinhard, Tonemapping::TonyMcMapface] {
            rig.insert(camera, tonemapping);
            let picture = Picture::of(&mut rig, camera);
            let mesh = picture.at(-2.0, 0.0);
            assert!((0.5..0.95).contains(&mesh.x), "{mesh}");
            [-2.0, 2.0].into_iter().for_each(|y| picture.assert_at(2.0, y, mesh.into()));
        }
    }
}

#[cfg(feature = "pbr")]
#[test]
fn lit_particles_take_light_and_shadow_as_a_mesh_does() {
    let (mut rig, camera) = lit_rig(Device::Native);
    let matte = StandardMaterial { perceptual_roughness: 1.0, reflectance: 0.0, ..default() };
    let wall = block(&mut rig, Vec3::new(8.0, 2.0, 0.01), Vec3::Y * 3.0, matte);
    rig.insert(wall, NotShadowCaster);
    // It shades x = -2 from a sun at 45 degrees, and hides nothing that is measured.
    block(&mut rig, Vec3::new(2.0, 8.0, 0.1), Vec3::Z * 2.0, unlit(Color::BLACK));
    for (lit, y) in [(Lit::SOLID.roughness(1.0), 0.0), (Lit::SMOKE.translucency(1.0), -3.0)] {
        let effect =
            squares(&mut rig, 2.0).with(Billboard::flat(Dir3::Z)).with(Blend::Alpha).with(lit);
        rig.swarm_of(effect, &[-2.0, 2.0].map(|x| Point::new(Vec3::new(x, y, 0.0))));
    }
    assert_eq!(Picture::of(&mut rig, camera).total(), Vec3::ZERO);

    let from = |place: Vec3| Transform::from_translation(place).looking_at(Vec3::X * 2.0, Vec3::Y);
    let sun = rig.spawn((
        DirectionalLight { illuminance: 2_000.0, shadow_maps_enabled: true, ..default() },
        from(Vec3::new(3.0, 0.0, 1.0)),
    ));
    let picture = Picture::of(&mut rig, camera);
    let scattered = 2_000.0 * bevy::camera::Exposure::default().exposure() / std::f32::consts::TAU;
    assert!(picture.at(2.0, 3.0).x > 0.3);
    picture.assert_at(2.0, 0.0, picture.at(2.0, 3.0).into());
    picture.assert_at(2.0, -3.0, [scattered; 3]);
    [0.0, -3.0].into_iter().for_each(|y| picture.assert_at(-2.0, y, [0.0; 3]));

    // From behind, only smoke is lit.
    rig.insert(sun, from(Vec3::new(2.0, 0.0, -1.0)));
    let picture = Picture::of(&mut rig, camera);
    picture.assert_at(2.0, 0.0, [0.0; 3]);
    picture.assert_at(2.0, -3.0, [scattered; 3]);
    rig.world().despawn(sun);

    // Each gives 2,000 lux at 2 units.
    let (intensity, place) = (
        2_000.0 * 16.0 * std::f32::consts::PI,
        Transform::from_xyz(2.0, -3.0, -2.0).looking_to(Vec3::Z, Vec3::Y),
    );
    let lamp = rig.spawn((PointLight { intensity, range: 100.0, ..default() }, place));
    Picture::of(&mut rig, camera).assert_at(2.0, -3.0, [scattered; 3]);
    rig.world().despawn(lamp);
    rig.spawn((
        SpotLight { intensity, range: 100.0, inner_angle: 0.2, outer_angle: 0.3, ..default() },
        place,
    ));
    let picture = Picture::of(&mut rig, camera);
    picture.assert_at(2.0, -3.0, [scattered; 3]);
    picture.assert_at(2.85, -3.0, [0.0; 3]);
}

/// Each of these takes one of the eight dynamic uniforms that DX12, Metal and WebGPU allow.
#[cfg(feature = "pbr")]
#[test]
fn glossy_particles_match_a_mesh_under_every_light_in_a_view_that_has_every_effect() {
    use bevy::{
        core_pipeline::oit::OrderIndependentTransparencySettings,
        light::EnvironmentMapLight,
        pbr::{ContactShadows, ScreenSpaceReflections},
    };

    let (mut rig, camera) = lit_rig(Device::WebGpu);
    let sky = EnvironmentMapLight::solid_color(&mut rig.world().resource_mut(), LinearRgba::GREEN);
    let fog = DistanceFog {
        color: LinearRgba::BLUE.into(),
        falloff: FogFalloff::Linear { start: 0.0, end: 100.0 },
        directional_light_color: Color::WHITE,
        directional_light_exponent: 2.0,
    };
    let effects = (
        ScreenSpaceReflections::default(),
        ContactShadows::default(),
        OrderIndependentTransparencySettings::default(),
    );
    rig.insert(camera, (fog, effects, EnvironmentMapLight { intensity: 150.0, ..sky }));
    let gloss = StandardMaterial {
        perceptual_roughness: 0.36,
        reflectance: 0.8,
        alpha_mode: AlphaMode::Opaque,
        ..default()
    };
    block(&mut rig, Vec3::new(6.0, 2.0, 1e-3), Vec3::Y * 2.0, gloss);
    let effect = squares(&mut rig, 2.0).with(Billboard::flat(Dir3::Z)).with(Blend::Opaque);
    let places = [-2.0, 0.0, 2.0].map(|x| Point::new(Vec3::new(x, -2.0, 0.0)));
    rig.swarm_of(effect.with(Lit::SOLID.roughness(0.36)), &places);

    // Every light is as near to the mesh as to the particles.
    let from = |x: f32, z: f32| Transform::from_xyz(x, 0.0, z).looking_at(Vec3::ZERO, Vec3::Y);
    let sun = DirectionalLight {
        illuminance: 500.0,
        shadow_maps_enabled: true,
        contact_shadows_enabled: true,
        ..default()
    };
    let red = LinearRgba::RED.into();
    let lamp = PointLight { intensity: 1e5, color: red, shadow_maps_enabled: true, ..default() };
    let spot =
        SpotLight { intensity: 1e5, outer_angle: 0.6, shadow_maps_enabled: true, ..default() };
    let lights: [&dyn Fn(&mut Rig); 5] = [
        &|rig| rig.world().insert_resource(GlobalAmbientLight::default()),
        &|rig| _ = rig.spawn((sun, from(1.0, 1.0))),
        // This one lies behind the scene, and shows only in the fog.
        &|rig| {
            _ = rig.spawn((DirectionalLight { shadow_maps_enabled: false, ..sun }, from(1.0, -2.0)))
        },
        &|rig| _ = rig.spawn((lamp, from(-2.0, 4.0))),
        &|rig| _ = rig.spawn((spot, from(1.0, 5.0))),
    ];
    let mut before = 0.0;
    for add_light in lights {
        add_light(&mut rig);
        let picture = Picture::of(&mut rig, camera);
        for x in [-2.0625, 0.0625, 2.0625] {
            picture.assert_at(x, -2.0625, picture.at(x, 2.0625).into());
        }
        let seen = picture.at(0.0625, -2.0625);
        assert!(seen.x > before + 0.02 && seen.y > 0.1 && seen.z > 0.1, "{seen} after {before}");
        before = seen.x;
    }
}

#[cfg(feature = "pbr")]
#[test]
fn fog_colours_what_covers_and_only_dims_what_glows() {
    for device in [Device::Native, Device::WebGpu] {
        let (mut rig, camera) = lit_rig(device);
        rig.insert(
            camera,
            DistanceFog {
                color: LinearRgba::BLUE.into(),
                falloff: FogFalloff::Linear { start: 0.0, end: 400.0 },
                ..default()
            },
        );
        let cases = [
            (Blend::Alpha, true, -2.0, [0.75, 0.0, 0.25]),
            (Blend::Additive, true, 0.0, [0.75, 0.0, 0.0]),
            (Blend::Alpha, false, 2.0, [1.0, 0.0, 0.0]),
        ];
        for (blend, is_fogged, x, _) in cases {
            let mut effect = squares(&mut rig, 1.0).with(Tint(LinearRgba::RED)).with(blend);
            if !is_fogged {
                effect.set(Fog(false));
            }
            rig.swarm_of(effect, &[Point::new(Vec3::new(x, 0.0, -90.0))]);
        }
        let picture = Picture::of(&mut rig, camera);
        cases.into_iter().for_each(|(.., x, expected)| picture.assert_at(x, 0.0, expected));
    }
}

#[test]
fn with_no_lights_in_the_app_a_lit_effect_says_so_and_is_drawn_plain() {
    let mut rig = Rig::new(Device::Native);
    let camera = rig.camera(SIDE, PIXELS);
    let effect = squares(&mut rig, 1.0).with(Lit::SMOKE);
    rig.swarm_of(effect, &[Point::new(Vec3::ZERO)]);
    Picture::of(&mut rig, camera).assert_at(0.0, 0.0, [1.0; 3]);
    assert!(matches!(rig.take_faults()[..], [SwarmError::Ignored { setting: "`Lit`", .. }]));
}
