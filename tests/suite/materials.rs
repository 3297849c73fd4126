//! Users' own WGSL in what is drawn.

use bevy::prelude::*;
use bevy_motes::{Twin, TwinParticle, Twins, prelude::*};

use crate::{
    behaviour::behaviour,
    picture::{PIXELS, Picture, SIDE, squares, texture},
    rig::{BACKENDS, Device, Rig, on_both_backends},
    scene::{block, lit_rig, unlit},
};

fn save(rig: &mut Rig, name: &str, body: &str) -> String {
    let imports = "Fragment, Particle, Vertex, random, scene_color, scene_distance";
    rig.save(name, &format!("#import bevy_motes::material::{{{imports}}}\n{body}"))
}

pub fn material(rig: &mut Rig, name: &str, body: &str) -> ParticleMaterial {
    let path = save(rig, name, body);
    ParticleMaterial::new(rig.world().resource::<AssetServer>().load(path))
}

struct Kinds;

impl Twin for Kinds {
    fn attributes(&self) -> usize {
        2
    }

    fn spawn(&self, particle: &mut TwinParticle) {
        particle.attributes.copy_from_slice(&[particle.random(3), 2.0]);
    }
}

#[test]
fn a_fragment_has_its_particles_age_id_attributes_parameters_and_textures() {
    const KEPT: &str = "struct Attributes { chance: f32, kind: u32 }";
    const SPAWN: &str = "fn spawn(p: Particle, own: ptr<function, Attributes>) { *own = Attributes(random(p, 3u), 2u); }";
    // Each quarter shows other things.
    const SHOW: &str = "struct Params { glow: vec3<f32>, fixed: f32 }
        fn fragment(at: Fragment, p: Particle, own: Attributes, params: Params, map: texture_2d<f32>, map_sampler: sampler) -> vec4<f32> {
            var quarters = array(
                vec3(p.age, p.life, f32(p.id) / 4.0),
                vec3(f32(own.chance == random(p, 3u)), f32(own.kind) / 8.0, params.fixed),
                params.glow,
                textureSample(map, map_sampler, at.uv).rgb * at.color.rgb,
            );
            return vec4(quarters[u32(at.uv.x > 0.5) + 2u * u32(at.uv.y > 0.5)], 1.0);
        }";
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let kinds = behaviour(rig, "kinds.wgsl", &format!("{KEPT}\n{SPAWN}"));
        let file = rig.world().resource::<AssetServer>().load("files://kinds.wgsl");
        rig.world().resource_mut::<Twins>().add(file, |_| Some(Kinds));
        let map = texture(rig, 1, &[LinearRgba::rgb(1.0, 0.0, 1.0)]);
        let own = material(rig, "show.wgsl", &format!("{KEPT}\n{SHOW}"))
            .param("fixed", 0.75)
            .texture("map", map);
        let effect = squares(rig, 3.0).with(kinds).with(own).with(Parameter::new("glow", Vec3::X));
        let effect =
            effect.with(Lifetime::seconds(0.5)).with(Tint(LinearRgba::rgb(0.5, 1.0, 0.25)));
        let swarm = rig.swarm(effect.with(Blend::Alpha));
        rig.world().trigger(Burst::new(swarm, 1).at(Vec3::X * -2.0));
        rig.world().trigger(Burst::new(swarm, 1).at(Vec3::X * 2.0).with_param("glow", Vec3::Z));
        rig.step(15);
        let picture = Picture::of(rig, camera);
        for (x, id, glow) in [(-2.0, 0.0, [1.0, 0.0, 0.0]), (2.0, 0.25, [0.0, 0.0, 1.0])] {
            picture.assert_at(x - 1.0, 1.0, [0.25, 0.5, id]);
            picture.assert_at(x + 1.0, 1.0, [1.0, 0.25, 0.75]);
            picture.assert_at(x - 1.0, -1.0, glow);
            picture.assert_at(x + 1.0, -1.0, [0.5, 0.0, 0.25]);
        }
    });
}

#[test]
fn a_material_reloads_and_the_last_good_one_outlasts_a_broken_one() {
    let shifted = |x: f32| {
        format!(
            "fn vertex(own: ptr<function, Vertex>) {{ (*own).position.x += {x:?} + 2.0 * (*own).local.y; }}"
        )
    };
    let mut rig = Rig::new(Device::WebGpu);
    let camera = rig.camera_2d(SIDE, PIXELS);
    let own = material(&mut rig, "shift.wgsl", &shifted(1.0));
    let effect = squares(&mut rig, 2.0).with(own);
    rig.swarm_of(effect, &[Point::new(Vec3::ZERO)]);
    Picture::of(&mut rig, camera).assert_extent([-1.0, -1.0], [3.0, 1.0]);

    for (text, cause) in [
        ("fn vertex(own: ptr<function, Vertex>) { (*own).position = 1.0; }", "shift.wgsl"),
        ("fn vertex() { discard; }", "shift.wgsl"),
        ("fn fragmnt() -> vec4<f32> { return vec4(1.0); }", "`fragment`"),
        ("fn fragment(count: u32) {}", "the parameter `count`"),
        ("fn fragment(map: texture_2d<f32>) {}", "`map` has no image"),
        ("struct Params { edge: f32 } fn fragment(params: Params) {}", "`edge` has no value"),
        ("struct Attributes { heat: f32 } fn fragment(own: Attributes) {}", "behaviour"),
        (
            "fn vertex(own: ptr<function, Vertex>) { (*own).uv = dpdx((*own).uv); }",
            "`textureSampleLevel`",
        ),
        (
            "fn vertex(own: ptr<function, Vertex>) { (*own).position = scene_color(vec2(0.0)); }",
            "only `fragment`",
        ),
        (
            "@group(0) @binding(0) var<uniform> own: f32; fn fragment() -> vec4<f32> { return vec4(own); }",
            "binding `own`",
        ),
    ] {
        save(&mut rig, "shift.wgsl", text);
        let fault = rig.until("a fault", |rig| rig.take_faults().pop()).to_string();
        assert!(fault.contains(cause), "{fault}");
        Picture::of(&mut rig, camera).assert_extent([-1.0, -1.0], [3.0, 1.0]);
    }
    save(&mut rig, "shift.wgsl", &shifted(-2.0));
    rig.until("the new version", |rig| (Picture::of(rig, camera).centre().x < -1.9).then_some(()));
}

#[test]
fn a_material_keeps_sorting_flipbooks_light_and_fog() {
    const SAME: &str = "fn vertex(own: ptr<function, Vertex>) {} fn fragment(own: Fragment) -> vec4<f32> { return own.color; }";
    let (mut rig, camera) = lit_rig(Device::WebGpu);
    let falloff = FogFalloff::Linear { start: 0.0, end: 30.0 };
    rig.insert(camera, DistanceFog { color: LinearRgba::BLUE.into(), falloff, ..default() });
    rig.spawn((
        DirectionalLight { illuminance: 3_000.0, ..default() },
        Transform::from_xyz(1.0, 1.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    let frames =
        texture(&mut rig, 2, &[LinearRgba::RED.with_alpha(0.7), LinearRgba::GREEN.with_alpha(0.7)]);
    let book = ParticleTexture::new(frames).flipbook(2, 1).frames_per_second(0.0).random_start();
    let plain = Effect::new(40)
        .with(book)
        .with(Size(1.0..3.0))
        .with(Shape::sphere(3.0))
        .with(Blend::Alpha)
        .with(Lit::SMOKE);
    let same = material(&mut rig, "same.wgsl", SAME);
    let [without, with] = [plain.clone(), plain.with(same)].map(|effect| {
        let effect = rig.effect(effect);
        let swarm = rig.spawn(Swarm::new(effect).with_seed(1));
        rig.world().trigger(Burst::new(swarm, 40));
        rig.settle_all();
        rig.step(1);
        let picture = Picture::of(&mut rig, camera);
        rig.world().despawn(swarm);
        picture
    });
    assert!(without.total().min_element() > 50.0, "{}", without.total());
    without.pixels().for_each(|(at, light)| with.assert_at(at.x, at.y, light.into()));
}

#[test]
fn a_fragment_reads_the_depth_and_the_colour_of_the_scene() {
    const GAP: &str = "fn fragment(own: Fragment) -> vec4<f32> { return vec4(0.0, 0.0, (scene_distance(own.screen) - own.distance) / 8.0, 1.0); }";
    const MIRROR: &str = "fn fragment(own: Fragment) -> vec4<f32> { return vec4(scene_color(vec2(1.0 - own.screen.x, own.screen.y)), 1.0); }";
    let (mut rig, camera) = lit_rig(Device::WebGpu);
    block(
        &mut rig,
        Vec3::new(4.0, 8.0, 2.0),
        Vec3::new(-2.0, 0.0, -3.0),
        unlit(LinearRgba::rgb(0.5, 0.0, 0.0)),
    );
    let gap = material(&mut rig, "gap.wgsl", GAP);
    let gap = squares(&mut rig, 2.0).with(gap);
    rig.swarm_of(gap, &[Point::new(Vec3::new(-2.0, 2.0, 0.0))]);
    let mirror = material(&mut rig, "mirror.wgsl", MIRROR);
    let mirror = squares(&mut rig, 3.0).with(mirror).with(Blend::Alpha);
    rig.swarm_of(mirror, &[Point::new(Vec3::new(2.0, 1.0, 0.0))]);
    for msaa in [Msaa::Off, Msaa::Sample4] {
        rig.insert(camera, msaa);
        let picture = Picture::of(&mut rig, camera);
        picture.assert_at(-2.0, 2.0, [0.5, 0.0, 0.25]);
        // What it reads has the transparent particles in it.
        picture.assert_at(2.0, 2.0, [0.5, 0.0, 0.25]);
        picture.assert_at(2.0, 0.0, [0.5, 0.0, 0.0]);
        picture.assert_at(2.0, -2.0, [0.0; 3]);
    }
    for device in BACKENDS {
        let mut rig = Rig::new(device);
        let camera = rig.camera_2d(SIDE, PIXELS);
        let mirror = material(&mut rig, "mirror.wgsl", MIRROR);
        let card = squares(&mut rig, 2.0).with(Blend::Alpha).with(Tint(LinearRgba::gray(0.5)));
        rig.swarm_of(card.clone(), &[Point::new(Vec3::X * -2.0)]);
        rig.swarm_of(card.with(mirror).with(Size(4.0)), &[Point::new(Vec3::X * 2.0)]);
        Picture::of(&mut rig, camera).assert_extent([-3.0, -1.0], [3.0, 1.0]);
    }
}
