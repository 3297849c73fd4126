//! The shadows and lights of particles, and their surfaces beside those of Bevy's meshes.

use std::f32::consts::PI;

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    materials::material,
    picture::{Picture, squares, texture},
    rig::{Device, Rig},
    scene::{block, lit_rig},
};

/// A matte wall across the view, with its face at z = 0.
fn wall(rig: &mut Rig) {
    let matte = StandardMaterial { perceptual_roughness: 1.0, reflectance: 0.0, ..default() };
    block(rig, Vec3::new(20.0, 20.0, 1.0), Vec3::Z * -0.5, matte);
}

fn towards_origin(place: Vec3) -> Transform {
    Transform::from_translation(place).looking_at(Vec3::ZERO, Vec3::Y)
}

#[test]
fn solid_particles_cast_the_shadow_of_a_mesh_from_out_of_view_under_every_light() {
    let (mut rig, camera) = lit_rig(Device::WebGpu);
    wall(&mut rig);
    let (place, from) = (Vec3::new(6.0, 0.0, 3.0), towards_origin(Vec3::new(12.0, 0.0, 6.0)));
    let cube = rig.add(Cuboid::default());
    let solid = Effect::new(1).with(ParticleMesh::new(cube)).with(Blend::Opaque).with(Size(1.0));
    let (intensity, range, shadow_maps_enabled) = (4e6, 50.0, true);
    for light in 0..3 {
        let light = match light {
            0 => rig.spawn((
                DirectionalLight { illuminance: 4_000.0, shadow_maps_enabled, ..default() },
                from,
            )),
            1 => {
                rig.spawn((PointLight { intensity, range, shadow_maps_enabled, ..default() }, from))
            }
            _ => {
                rig.spawn((SpotLight { intensity, range, shadow_maps_enabled, ..default() }, from))
            }
        };
        let mesh = block(&mut rig, Vec3::ONE, place, default());
        let expected = Picture::of(&mut rig, camera);
        assert!(expected.at(0.0, 0.0).x < 0.01 && expected.at(0.0, 3.0).x > 0.1);
        rig.world().despawn(mesh);
        for backend in [Backend::Gpu, Backend::Cpu] {
            let swarm = rig.swarm_of(solid.clone().with(backend), &[Point::new(place)]);
            let found = Picture::of(&mut rig, camera);
            expected.pixels().for_each(|(at, light)| found.assert_at(at.x, at.y, light.into()));
            rig.world().despawn(swarm);
        }
        rig.world().despawn(light);
    }
}

#[test]
fn a_shadow_has_the_holes_of_a_mask_or_a_material_and_can_be_turned_off() {
    const LOWER_HALF: &str = "fn fragment(own: Fragment) { if own.uv.y < 0.5 { discard; } }";
    let (mut rig, camera) = lit_rig(Device::Native);
    wall(&mut rig);
    let sun = DirectionalLight { illuminance: 4_000.0, shadow_maps_enabled: true, ..default() };
    rig.spawn((sun, towards_origin(Vec3::new(2.0, 0.0, 1.0))));
    let card = squares(&mut rig, 4.0).with(Billboard::flat(Dir3::Z)).with(Blend::Opaque);
    let holed = ParticleTexture::new(texture(&mut rig, 1, &[LinearRgba::WHITE, LinearRgba::NONE]));
    let lower_half = material(&mut rig, "half.wgsl", LOWER_HALF);
    for (index, (effect, shaded)) in [
        (card.clone(), [true, true]),
        (card.clone().with(holed).with(Blend::Mask(0.5)), [true, false]),
        (card.clone().with(lower_half), [false, true]),
        (card.clone().with(Billboard::FACING), [true, true]),
        (card.clone().with(CastShadows(false)), [false, false]),
        (card.with(Blend::Alpha), [false, false]),
    ]
    .into_iter()
    .enumerate()
    {
        let swarm = rig.swarm_of(effect, &[Point::new(Vec3::new(8.0, 0.0, 4.0))]);
        let picture = Picture::of(&mut rig, camera);
        assert_eq!([1.0, -1.0].map(|y| picture.at(0.0, y).x < 0.05), shaded, "case {index}");
        rig.world().despawn(swarm);
    }
}

#[test]
fn a_particles_light_is_a_point_light_in_its_first_frame_and_lights_are_bounded() {
    let (mut rig, camera) = lit_rig(Device::Native);
    wall(&mut rig);
    let (place, color) = (Vec3::new(1.0, 0.0, 2.0), LinearRgba::rgb(1.0, 0.5, 0.0));
    let lamp = PointLight { intensity: 2e4 * PI, range: 9.0, color: color.into(), ..default() };
    let lamp = rig.spawn((lamp, Transform::from_translation(place)));
    let expected = Picture::of(&mut rig, camera);
    assert!(expected.at(1.0, 0.0).x > 0.2);
    rig.world().despawn(lamp);

    let flash = Effect::new(50)
        .with(Invisible)
        .with(Tint(color.with_alpha(0.5)))
        .with(Lifetime::seconds(0.1));
    let flash = rig.effect(flash.with(ParticleLight::new(4e4 * PI, 9.0).at_most(3)));
    rig.spawn(Swarm::new(flash.clone()));
    rig.settle_all();
    assert_eq!(Picture::of(&mut rig, camera).total(), Vec3::ZERO);
    rig.world().trigger(Burst::new(&flash, 1).at(place));
    rig.settle_all();
    rig.step(10);
    rig.world().trigger(Burst::new(&flash, 1).at(place));
    let [found] = rig.pictures_of_step([camera]).map(Picture::new);
    expected.pixels().for_each(|(at, light)| found.assert_at(at.x, at.y, light.into()));

    let lights = |rig: &mut Rig| {
        let mut lights = rig.world().query_filtered::<&Transform, With<PointLight>>();
        let mut places: Vec<_> = lights.iter(rig.world()).map(|own| own.translation.x).collect();
        places.sort_by(f32::total_cmp);
        places
    };
    [2.0, 3.0]
        .into_iter()
        .for_each(|x| rig.world().trigger(Burst::new(&flash, 50).at(Vec3::X * x)));
    rig.step(1);
    assert_eq!(lights(&mut rig), [1.0, 2.0, 3.0]);
    rig.step(8);
    assert!(lights(&mut rig).is_empty());
}

#[test]
fn a_mesh_with_a_standard_material_matches_bevys_own_and_follows_its_edits() {
    let (mut rig, camera) = lit_rig(Device::Native);
    rig.world().insert_resource(GlobalAmbientLight { brightness: 100.0, ..default() });
    rig.spawn((
        DirectionalLight { illuminance: 2_000.0, ..default() },
        towards_origin(Vec3::new(1.0, 1.0, 2.0)),
    ));
    let colors = |colors: [[f32; 3]; 4]| colors.map(LinearRgba::from_f32_array_no_alpha);
    let [base, tilts, finish] = [
        [[1.0, 0.5, 0.2], [0.2, 1.0, 0.5], [0.5, 0.2, 1.0], [1.0; 3]],
        [[0.5, 0.5, 1.0], [0.8, 0.5, 0.9], [0.5, 0.8, 0.9], [0.2, 0.5, 0.9]],
        [[1.0, 1.0, 0.0], [0.5, 0.5, 1.0], [0.2, 0.8, 0.5], [0.8, 0.6, 0.0]],
    ]
    .map(|texels| Some(texture(&mut rig, 2, &colors(texels))));
    let card = Mesh::from(Rectangle::from_length(3.0));
    let tangents = vec![[1.0_f32, 0.0, 0.0, 1.0]; 4];
    let card = rig.add(card.with_inserted_attribute(Mesh::ATTRIBUTE_TANGENT, tangents));
    let shared = rig.add::<StandardMaterial>(StandardMaterial::default());
    rig.spawn((
        Mesh3d(card.clone()),
        MeshMaterial3d(shared.clone()),
        Transform::from_xyz(-2.0, 0.0, 0.0),
    ));
    let effect =
        Effect::new(1).with(ParticleMesh::new(card).with_material(shared.clone())).with(Size(1.0));
    rig.swarm_of(effect, &[Point::new(Vec3::X * 2.0)]);

    let textured = StandardMaterial {
        base_color: Color::srgb(0.9, 0.8, 0.7),
        base_color_texture: base.clone(),
        ..default()
    };
    let mapped = StandardMaterial {
        normal_map_texture: tilts,
        metallic: 0.9,
        perceptual_roughness: 0.8,
        metallic_roughness_texture: finish.clone(),
        occlusion_texture: finish,
        emissive: LinearRgba::rgb(0.1, 0.0, 0.2),
        emissive_texture: base,
        ..textured.clone()
    };
    let uv_transform = bevy::math::Affine2::from_translation(Vec2::X * 0.5);
    let base_color = Color::WHITE.with_alpha(0.5);
    let ghost = StandardMaterial {
        unlit: true,
        alpha_mode: AlphaMode::Blend,
        base_color,
        uv_transform,
        ..textured.clone()
    };
    for (index, own) in [textured, mapped, ghost].into_iter().enumerate() {
        rig.world().resource_mut::<Assets<StandardMaterial>>().insert(&shared, own).unwrap();
        rig.settle_all();
        let picture = Picture::of(&mut rig, camera);
        for [x, y] in [[-1.0, 1.0], [1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]] {
            let [mesh, particle] = [-2.0, 2.0].map(|middle| picture.at(middle + x, y));
            assert!(
                mesh.max_element() > 0.05 && particle.abs_diff_eq(mesh, 0.02),
                "{particle}, not {mesh}, at ({x}, {y}) in case {index}"
            );
        }
    }
}

#[test]
fn a_normal_map_turns_with_its_billboard() {
    let (mut rig, camera) = lit_rig(Device::WebGpu);
    rig.spawn((
        DirectionalLight { illuminance: 2_000.0, ..default() },
        towards_origin(Vec3::new(0.6, 0.0, 0.8)),
    ));
    let map = NormalMap(texture(&mut rig, 1, &[LinearRgba::rgb(0.8, 0.5, 0.9)]));
    let card = squares(&mut rig, 2.0).with(Lit::SOLID.roughness(1.0)).with(Blend::Alpha);
    for (side, angle) in [(1.0, 0.0), (-1.0, PI)] {
        let mapped = card.clone().with(map.clone()).with(Spin::between(angle, angle));
        rig.swarm_of(mapped, &[Point::new(Vec3::new(2.0 * side, 2.0, 0.0))]);
        let tilted = Billboard::flat(Dir3::from_xyz(0.6 * side, 0.0, 0.8).unwrap());
        rig.swarm_of(card.clone().with(tilted), &[Point::new(Vec3::new(2.0 * side, -2.0, 0.0))]);
    }
    let picture = Picture::of(&mut rig, camera);
    assert!(picture.at(2.0, -2.0).x > 2.0 * picture.at(-2.0, -2.0).x);
    [-2.0, 2.0].into_iter().for_each(|x| picture.assert_at(x, 2.0, picture.at(x, -2.0).into()));
}

#[test]
fn the_tube_of_a_trail_is_lit_as_a_cylinder_is_and_hides_its_back() {
    let (mut rig, camera) = lit_rig(Device::WebGpu);
    rig.spawn((
        DirectionalLight { illuminance: 2_000.0, ..default() },
        towards_origin(Vec3::new(1.0, 0.0, 1.0)),
    ));
    let base_color = Color::WHITE.with_alpha(0.5);
    let glass = StandardMaterial {
        base_color,
        perceptual_roughness: 1.0,
        reflectance: 0.0,
        alpha_mode: AlphaMode::Blend,
        ..default()
    };
    let cylinder = (
        Mesh3d(rig.add(Cylinder::new(1.0, 6.0))),
        MeshMaterial3d::<StandardMaterial>(rig.add(glass)),
    );
    rig.spawn((cylinder, Transform::from_xyz(-2.0, 0.0, 0.0)));
    let tube = Trail::new(0.5).width(1.0).tint(base_color).tube(32);
    let effect = Effect::new(1)
        .with(Invisible)
        .with(Size(2.0))
        .with(tube)
        .with(Blend::Alpha)
        .with(Lit::SOLID.roughness(1.0));
    rig.swarm_of(effect, &[Point::new(Vec3::new(2.0, -3.0, 0.0)).with_velocity(Vec3::Y * 12.0)]);
    rig.step(30);
    let picture = Picture::of(&mut rig, camera);
    assert!(picture.at(-1.4, 0.0).x > 0.2);
    for x in [-1.1, -0.8, -0.4, 0.1, 0.6, 0.9, 1.1] {
        picture.assert_at(2.0 + x, 0.0, picture.at(x - 2.0, 0.0).into());
    }
}
