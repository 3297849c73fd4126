//! Bevy draws from kernels' buffers and images, with no copy through the CPU.

use bevy::{
    asset::uuid_handle,
    camera::RenderTarget,
    prelude::*,
    render::{
        render_resource::{AsBindGroup, TextureFormat},
        renderer::RenderDevice,
        storage::ShaderBuffer,
    },
    shader::ShaderRef,
    sprite_render::{Material2d, Material2dPlugin},
};

use super::{images::gradient, main_of};
use crate::rig::{Device, Rig};

const SHADER: Handle<Shader> = uuid_handle!("6f0c1c1e-7a0b-4c57-9c36-3d1f6a2b8e41");

#[derive(Asset, AsBindGroup, Clone, TypePath)]
struct Painted {
    #[storage(0, read_only)]
    colors: Handle<ShaderBuffer>,
}

impl Material2d for Painted {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

fn flat_rig() -> (Rig, Entity) {
    let mut rig = Rig::with(Device::Native, |app| {
        app.add_plugins((
            bevy::input::InputPlugin,
            bevy::sprite::SpritePlugin,
            bevy::text::TextPlugin,
            bevy::sprite_render::SpriteRenderPlugin,
            bevy::ui::UiPlugin,
            bevy::ui_render::UiRenderPlugin,
            Material2dPlugin::<Painted>::default(),
        ));
    });
    let camera = rig.camera_2d(512.0, 512);
    rig.world().entity_mut(camera).insert(IsDefaultUiCamera);
    (rig, camera)
}

fn shows(rig: &mut Rig, camera: Entity, x: u32, y: u32, color: Vec3) {
    let seen =
        |rig: &mut Rig| rig.picture(camera).get_color_at(x, y).unwrap().to_linear().to_vec3();
    rig.until("the colour", |rig| seen(rig).abs_diff_eq(color, 0.01).then_some(()));
}

#[test]
fn an_image_shows_in_the_ui_and_as_a_sprite_and_is_freed_with_its_handle() {
    let (mut rig, camera) = flat_rig();
    let compute = rig.compute();
    let picture = compute.storage_image(UVec2::splat(512), TextureFormat::Rgba16Float).unwrap();
    compute
        .dispatch(&gradient(&rig, "2d", "rgba16float"), UVec2::splat(512))
        .bind("picture", &picture)
        .run();
    let shown = rig.world().spawn(ImageNode::new(picture.clone())).id();
    shows(&mut rig, camera, 384, 128, Vec3::new(0.75, 0.25, 0.0));
    rig.world().despawn(shown);
    let shown = rig.world().spawn(Sprite { flip_x: true, ..Sprite::from_image(picture) }).id();
    shows(&mut rig, camera, 384, 128, Vec3::new(0.25, 0.25, 0.0));

    // What a camera drew can be read too.
    let target = rig.get::<RenderTarget>(camera).as_image().unwrap().clone();
    assert!(rig.finish(compute.read(&target)).unwrap().data == rig.picture(camera).data);

    let bytes = |rig: &mut Rig| {
        rig.frames(5);
        rig.world()
            .resource::<RenderDevice>()
            .wgpu_device()
            .generate_allocator_report()
            .map(|report| report.total_allocated_bytes)
    };
    let before = bytes(&mut rig);
    rig.world().despawn(shown);
    assert!(bytes(&mut rig).map(|after| after + 2_000_000) <= before, "{before:?}");
}

#[test]
fn a_material_follows_a_buffer_and_a_ping_pong() {
    let (mut rig, camera) = flat_rig();
    let compute = rig.compute();
    let fragment = "@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<storage> colors: array<vec4f>;
        @fragment fn fragment() -> @location(0) vec4f { return colors[0]; }";
    rig.world()
        .resource_mut::<Assets<Shader>>()
        .insert(&SHADER, Shader::from_wgsl(fragment, "painted.wgsl"))
        .unwrap();
    let mesh = rig.world().resource_mut::<Assets<Mesh>>().add(Rectangle::from_length(512.0));
    let declarations =
        ["var<storage> before: array<vec4f>", "var<storage, read_write> after: array<vec4f>"];
    let rotate = rig.kernel(&main_of(&declarations, "after[i] = before[i].zxyw;"), "main");

    let (plain, mut pair) =
        (compute.zeroed(1).unwrap(), compute.ping_pong(&[Vec4::new(1.0, 0.0, 0.0, 1.0)]).unwrap());
    for (buffer, colors) in
        [(plain.clone(), [Vec3::Y, Vec3::Z]), (pair.front().clone(), [Vec3::X, Vec3::Y])]
    {
        let material = rig
            .world()
            .resource_mut::<Assets<Painted>>()
            .add(Painted { colors: compute.share(&buffer).unwrap() });
        let quad = rig.world().spawn((Mesh2d(mesh.clone()), MeshMaterial2d(material))).id();
        for color in colors {
            compute
                .dispatch(&rotate, 1)
                .bind("before", pair.front())
                .bind("after", pair.back())
                .run();
            pair.swap();
            compute.copy(pair.front(), &plain).unwrap();
            shows(&mut rig, camera, 256, 256, color);
        }
        assert!(compute.resize(&buffer, 2).unwrap_err().to_string().contains("shared"));
        rig.world().despawn(quad);
    }
}
