//! Particles in Bevy's own passes, beside meshes that show what is right.

use bevy::{
    asset::uuid_handle,
    core_pipeline::{
        oit::OrderIndependentTransparencySettings,
        prepass::{DepthPrepass, MotionVectorPrepass, NormalPrepass},
    },
    prelude::*,
    render::render_resource::AsBindGroup,
    shader::ShaderRef,
};
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXELS, Picture, SIDE, squares},
    rig::{Device, Rig},
    scene::{block, lit_rig, unlit},
};

fn blended(color: LinearRgba) -> StandardMaterial {
    StandardMaterial { alpha_mode: AlphaMode::Blend, ..unlit(color) }
}

#[test]
fn particles_take_their_places_among_order_independent_layers() {
    let (mut rig, camera) = lit_rig(Device::Native);
    rig.insert(camera, OrderIndependentTransparencySettings::default());
    block(
        &mut rig,
        Vec3::new(8.0, 4.0, 0.01),
        Vec3::Y * 2.0,
        blended(LinearRgba::BLUE.with_alpha(0.75)),
    );
    let red = squares(&mut rig, 1.0).with(Tint(LinearRgba::RED.with_alpha(0.5)));
    // In front of the pane, behind it, and beside it.
    let points = |x: f32| {
        [Vec3::new(x, 3.0, 1.0), Vec3::new(x, 1.0, -1.0), Vec3::new(x, -2.0, 0.0)].map(Point::new)
    };
    rig.swarm_of(red.clone().with(Blend::Alpha), &points(-2.0));
    rig.swarm_of(red, &points(2.0));
    let picture = Picture::of(&mut rig, camera);
    picture.assert_at(-2.0, 3.0, [0.5, 0.0, 0.375]);
    picture.assert_at(2.0, 3.0, [0.5, 0.0, 0.75]);
    for x in [-2.0, 2.0] {
        picture.assert_at(x, 1.0, [0.125, 0.0, 0.75]);
        picture.assert_at(x, -2.0, [0.5, 0.0, 0.0]);
    }
}

#[test]
fn particles_show_through_transmissive_glass_as_meshes_do() {
    let (mut rig, camera) = lit_rig(Device::Native);
    let base_color = LinearRgba::rgb(0.5, 1.0, 1.0).into();
    let glass = StandardMaterial {
        base_color,
        specular_transmission: 1.0,
        perceptual_roughness: 0.0,
        ..default()
    };
    block(&mut rig, Vec3::new(8.0, 6.0, 0.01), Vec3::Y, glass);
    block(&mut rig, Vec3::new(1.0, 1.0, 0.01), Vec3::new(-3.0, 3.0, -1.0), unlit(LinearRgba::RED));
    block(&mut rig, Vec3::new(8.0, 1.5, 0.01), Vec3::new(0.0, -1.0, -0.5), unlit(Color::BLACK));
    let red = squares(&mut rig, 1.0).with(Tint(LinearRgba::RED.with_alpha(0.5)));
    let cases = [(-1.0, Blend::Opaque, 1.0), (1.0, Blend::Alpha, 0.5), (3.0, Blend::Additive, 0.5)];
    for (x, blend, _) in cases {
        // Behind the glass, in front of it, behind a wall behind it, and beside it.
        let places = [(3.0, -1.0), (1.0, 1.0), (-1.0, -1.0), (-3.0, -1.0)];
        rig.swarm_of(red.clone().with(blend), &places.map(|(y, z)| Point::new(Vec3::new(x, y, z))));
    }
    for msaa in [Msaa::Off, Msaa::Sample4] {
        rig.insert(camera, msaa);
        rig.picture(camera);
        let picture = Picture::of(&mut rig, camera);
        let of_mesh = picture.at(-3.0, 3.0).x;
        assert!((0.3..0.6).contains(&of_mesh), "{of_mesh}");
        for (x, _, share) in cases {
            for (y, red) in [(3.0, of_mesh), (1.0, 1.0), (-1.0, 0.0), (-3.0, 1.0)] {
                picture.assert_at(x, y, [share * red, 0.0, 0.0]);
            }
        }
    }
}

/// Shows the prepass: motion to the right in red, the normal's Z in green, and blue where there is any depth.
#[derive(Asset, AsBindGroup, Clone, TypePath)]
struct PrepassView {}

const PREPASS_VIEW: Handle<Shader> = uuid_handle!("0b0d4a1e-7a55-4c5e-9d1c-52f6a3c1e901");

impl Material for PrepassView {
    fn fragment_shader() -> ShaderRef {
        PREPASS_VIEW.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        AlphaMode::Blend
    }
}

#[test]
fn solid_particles_write_depth_normals_and_motion_to_the_prepass() {
    let text = "#import bevy_pbr::prepass_utils::{prepass_depth, prepass_motion_vector, prepass_normal}
        @fragment fn fragment(@builtin(position) pixel: vec4<f32>) -> @location(0) vec4<f32> {
            let has_depth = f32(prepass_depth(pixel, 0u) > 0.0);
            return vec4(40.0 * prepass_motion_vector(pixel, 0u).x, has_depth * prepass_normal(pixel, 0u).z, has_depth, 1.0);
        }";
    let mut rig = Rig::with(Device::Native, |app| {
        Rig::add_lights(app);
        app.add_plugins(MaterialPlugin::<PrepassView>::default());
    });
    let mut shaders = rig.world().resource_mut::<Assets<Shader>>();
    shaders.insert(&PREPASS_VIEW, Shader::from_wgsl(text, "prepass_view.wgsl")).unwrap();
    let camera = rig.camera(SIDE, PIXELS);
    rig.insert(camera, (DepthPrepass, NormalPrepass, MotionVectorPrepass));
    let screen = (
        Mesh3d(rig.add(Rectangle::new(8.0, 4.0))),
        MeshMaterial3d::<PrepassView>(rig.add(PrepassView {})),
    );
    rig.spawn((screen, Transform::from_xyz(0.0, 2.0, 5.0)));

    let cubes = Effect::new(2)
        .with(ParticleMesh::new(rig.add(Cuboid::default())))
        .with(Size(1.0))
        .with(Blend::Opaque);
    let discs = Effect::new(2).with(Size(1.5)).with(Blend::Mask(0.5));
    let moving =
        |x: f32| [2.0, -2.0].map(|y| Point::new(Vec3::new(x, y, 0.0)).with_velocity(Vec3::X * 6.0));
    rig.swarm_of(cubes.clone(), &moving(-3.0));
    rig.swarm_of(discs.with(Backend::Cpu), &moving(-1.0));
    rig.insert(camera, DepthCollider::default());
    rig.swarm_of(cubes.clone().with(Collision::die().with_depth(1.0)), &moving(0.6));
    let local = rig.effect(cubes.with(Space::Local).with(Pulse::of(1)));
    let emitter = rig.place(&local, Vec3::new(2.0, 2.0, 0.0));
    rig.settle_all();
    rig.step(1);
    rig.picture(camera);
    rig.get_mut::<Transform>(emitter).translation.x += 0.1;
    rig.clock().step_once();
    let [image] = rig.shoot([camera]);
    let picture = Picture::new(image);
    // A tenth of a unit is an eightieth of the picture.
    [-2.8, -0.8, 0.8, 2.1].into_iter().for_each(|x| picture.assert_at(x, 2.0, [0.5, 1.0, 1.0]));
    picture.assert_at(-0.15, 2.65, [0.0; 3]);
    [-2.8, -0.8, 0.8].into_iter().for_each(|x| picture.assert_at(x, -2.0, [1.0; 3]));
}

#[test]
fn a_see_through_mesh_hides_its_back_unless_it_is_flat_or_double_sided() {
    let (mut rig, camera) = lit_rig(Device::Native);
    let half_red = LinearRgba::RED.with_alpha(0.5);
    block(&mut rig, Vec3::ONE, Vec3::X * -3.0, blended(half_red));
    let plain =
        Effect::new(2).with(Pulse::of(1)).with(Size(1.0)).with(Tint(half_red)).with(Blend::Alpha);
    // Only its front is red.
    let cube = Mesh::from(Cuboid::default());
    let colors: Vec<_> = (0..24).map(|vertex| [f32::from(vertex < 4), 1.0, 1.0, 1.0]).collect();
    let cube =
        ParticleMesh::new(rig.add(cube.with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, colors)));
    let leaf = ParticleMesh::new(rig.add(Plane3d::new(Vec3::NEG_Z, Vec2::splat(0.5))));
    let white_cube = ParticleMesh::new(rig.add(Cuboid::default()));
    let cases = [(-1.0, cube, 0.5), (1.0, leaf, 0.5), (3.0, white_cube.double_sided(), 0.75)];
    for (x, mesh, _) in &cases {
        let effect = rig.effect(plain.clone().with(mesh.clone()));
        rig.place(&effect, Vec3::X * *x);
        rig.spawn((
            Emitter::new(effect),
            Transform::from_xyz(*x, 2.0, 0.0).with_scale(Vec3::new(-1.0, 1.0, 1.0)),
        ));
    }
    rig.settle_all();
    rig.step(1);
    let picture = Picture::of(&mut rig, camera);
    picture.assert_at(-3.0, 0.3, [0.5, 0.0, 0.0]);
    for (x, _, cover) in cases {
        [0.3, 2.3].into_iter().for_each(|y| picture.assert_at(x, y, [cover, 0.0, 0.0]));
    }
}

#[test]
fn a_particle_that_a_strong_field_flings_into_view_is_seen_at_once() {
    let mut rig = Rig::new(Device::Native);
    let camera = rig.camera(SIDE, PIXELS);
    // It covers 20 units in one step.
    rig.spawn(ForceField::new(Gravity(Vec3::X * 144_000.0)));
    let square = squares(&mut rig, 1.0);
    rig.swarm_of(square, &[Point::new(Vec3::X * -20.0)]);
    let [image] = rig.pictures_of_step([camera]);
    Picture::new(image).assert_at(0.0, 0.0, [1.0; 3]);
}
