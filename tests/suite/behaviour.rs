//! Users' own WGSL in an effect.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXELS, Picture, SIDE, squares, texture},
    rig::{Device, Rig, on_both_gpus},
};

pub fn behaviour(rig: &mut Rig, name: &str, body: &str) -> Behaviour {
    let path = rig.save(
        name,
        &format!(
            "#import bevy_motes::behaviour::{{Particle, raise, random, random_direction, sample_texture}}\n{body}"
        ),
    );
    Behaviour::new(rig.world().resource::<AssetServer>().load(path))
}

#[test]
fn parameters_of_any_alignment_arrive_in_each_effect() {
    const ECHO: &str = "
        struct Params { first: vec3<f32>, second: vec3<f32>, pair: vec2<i32>, last: u32 }
        fn spawn(particle: ptr<function, Particle>, params: Params) {
            let all = array(params.first, params.second, vec3(vec2<f32>(params.pair), f32(params.last)));
            (*particle).position = all[(*particle).id];
        }";
    let mut rig = Rig::new(Device::WebGpu);
    let echo = behaviour(&mut rig, "echo.wgsl", ECHO);
    let swarms = [0.0, 10.0, 20.0].map(|add: f32| {
        let given = echo
            .clone()
            .param("last", 9.0 + add)
            .param("first", Vec3::new(1.0, 2.0, 3.0) + add)
            .param("second", Vec3::new(4.0, 5.0, 6.0) + add);
        (rig.swarm(Effect::new(3).with(given.param("pair", Vec2::new(7.0, 8.0) + add))), add)
    });
    swarms.iter().for_each(|(swarm, _)| rig.world().trigger(Burst::new(*swarm, 3)));
    rig.step(1);
    for (swarm, add) in swarms {
        let numbers: Vec<_> = rig
            .particles(swarm)
            .iter()
            .flat_map(|particle| (particle.position - add).to_array())
            .collect();
        assert_eq!(numbers, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]);
    }
}

#[test]
fn attributes_stay_with_their_particles_through_deaths_and_sorting() {
    const COUNTING: &str = "
        struct Attributes { home: vec2<f32>, steps: u32 }
        fn spawn(particle: Particle, own: ptr<function, Attributes>) {
            (*own).home = vec2(f32(particle.id), particle.origin.y);
        }
        fn update(particle: ptr<function, Particle>, own: ptr<function, Attributes>) {
            (*own).steps += 1u;
            (*particle).alive = (*own).steps <= (*particle).id % 13u;
            (*particle).position = vec3((*own).home, f32((*own).steps));
            if (*own).steps < 9u {
                (*particle).position = random_direction(*particle, (*own).steps);
            }
        }";
    on_both_gpus(|rig| {
        let effect = Effect::new(9_000).with(behaviour(rig, "counting.wgsl", COUNTING));
        for effect in [effect.clone(), effect.with(Octree::default())] {
            let swarm = rig.swarm(effect);
            rig.world().trigger(Burst::new(swarm, 9_000).at(Vec3::Y * 5.0));
            rig.step(10);
            let places = rig.particles(swarm).into_iter().map(|particle| particle.position);
            assert!(places.eq(
                (0..9_000).filter(|id| id % 13 >= 10).map(|id| Vec3::new(id as f32, 5.0, 10.0))
            ));
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn a_colour_function_follows_its_parameter_and_its_file() {
    let paint = |channels: &str| {
        format!(
            "struct Params {{ level: f32 }} fn color(params: Params) -> vec4<f32> {{ return vec4({channels}, 1.0); }}"
        )
    };
    let mut rig = Rig::new(Device::Native);
    let camera = rig.camera(SIDE, PIXELS);
    let painted =
        behaviour(&mut rig, "paint.wgsl", &paint("params.level, 0.0, 1.0")).param("level", 0.25);
    let effect = squares(&mut rig, 2.0).with(Tint(LinearRgba::rgb(1.0, 1.0, 0.5))).with(painted);
    let swarm = rig.swarm_of(effect, &[Point::new(Vec3::ZERO)]);
    Picture::of(&mut rig, camera).assert_at(0.0, 0.0, [0.25, 0.0, 0.5]);

    let effect = rig.get::<Swarm>(swarm).effect().clone();
    rig.edit(&effect, |effect| effect.behaviour_mut().unwrap().set_param("level", 0.75));
    rig.step(1);
    Picture::of(&mut rig, camera).assert_at(0.0, 0.0, [0.75, 0.0, 0.5]);

    behaviour(&mut rig, "paint.wgsl", &paint("nonsense"));
    let fault = rig.until("the fault", |rig| rig.take_faults().pop()).to_string();
    assert!(fault.contains("paint.wgsl:2") && fault.contains("nonsense"), "{fault}");
    rig.step(5);
    Picture::of(&mut rig, camera).assert_at(0.0, 0.0, [0.75, 0.0, 0.5]);

    behaviour(&mut rig, "paint.wgsl", &paint("0.0, params.level, 0.0"));
    rig.until("the new colour", |rig| {
        rig.step(1);
        (Picture::of(rig, camera).at(0.0, 0.0).y > 0.7).then_some(())
    });
}

#[test]
fn a_behaviour_that_cannot_run_says_why() {
    const TAKES: &str = "struct Params { count: u32 } fn update(params: Params) {}";
    let mut rig = Rig::new(Device::Native);
    let cases: [(&str, &[(&str, f32)], &str); 10] = [
        ("fn interact() {}", &[], "`neighbours_within`"),
        (
            "#import bevy_motes::neighbours::neighbours\nfn look() { _ = neighbours(); } fn update() { if true { look(); } }",
            &[],
            "only `interact`",
        ),
        ("fn other() {}", &[], "no function `spawn`"),
        ("fn color() -> vec3<f32> { return vec3(1.0); }", &[], "`vec4<f32>`"),
        ("fn update(speed: f32) {}", &[], "the parameter `speed`"),
        (
            "@group(0) @binding(0) var<uniform> extra: f32; fn update() { _ = extra; }",
            &[],
            "`extra`",
        ),
        ("struct Attributes { turn: mat2x2<f32> } fn update() {}", &[], "`Attributes.turn`"),
        (TAKES, &[], "`count` has no value"),
        (TAKES, &[("count", 1.5)], "is a `u32`"),
        (TAKES, &[("count", 1.0), ("}; fn evil() {", 1.0)], "has no field `}; fn evil() {`"),
    ];
    for (index, (text, params, expected)) in cases.into_iter().enumerate() {
        let given = params.iter().fold(
            behaviour(&mut rig, &format!("bad{index}.wgsl"), text),
            |behaviour, (name, value)| behaviour.param(name, *value),
        );
        let effect = rig.effect(Effect::new(1).with(given));
        let swarm = rig.spawn(Swarm::new(effect));
        assert!(matches!(rig.settle(swarm), SwarmStatus::Failed(_)));
        rig.frames(3);
        let faults = rig.take_faults();
        assert!(
            matches!(&faults[..], [fault] if fault.to_string().contains(expected)),
            "{faults:?}"
        );
    }
}

#[test]
fn a_particle_that_a_behaviour_breaks_is_removed_and_counted() {
    let mut rig = Rig::new(Device::Native);
    let breaking = behaviour(
        &mut rig,
        "nan.wgsl",
        "fn update(p: ptr<function, Particle>) { (*p).velocity.x = bitcast<f32>(0x7fc00000u * ((*p).id % 2u)); }",
    );
    rig.spawn((ParticleCollider::from(Sphere::new(1.0)), Transform::from_xyz(5.0, 0.0, 0.0)));
    let swarm = rig.swarm_of(
        Effect::new(10).with(breaking).with(Collision::bounce(0.5)).with(CurlNoise::new(1.0, 1.0)),
        &[Point::new(Vec3::ZERO); 10],
    );
    rig.step(3);
    let stats = rig.stats(swarm);
    assert_eq!((stats.alive, stats.diverged), (5, 5));
}

#[test]
fn a_size_function_scales_the_particle() {
    let mut rig = Rig::new(Device::Native);
    let camera = rig.camera(SIDE, PIXELS);
    let effect = squares(&mut rig, 2.0).with(behaviour(
        &mut rig,
        "size.wgsl",
        "fn size(particle: Particle) -> f32 { return particle.position.x; }",
    ));
    rig.swarm_of(effect, &[Point::new(Vec3::X * 1.5)]);
    Picture::of(&mut rig, camera).assert_extent([0.0, -1.5], [3.0, 1.5]);
}

#[test]
fn functions_sample_their_own_textures_beside_those_of_forces() {
    const SAMPLING: &str = "
        fn spawn(p: ptr<function, Particle>, place: texture_2d<f32>, again: texture_2d<f32>) {
            (*p).position = sample_texture(place, vec2(0.5, 0.375)).rgb + textureLoad(again, vec2(0, 1), 0).rgb;
        }
        fn update(p: ptr<function, Particle>, pace: texture_2d<f32>) {
            (*p).velocity = sample_texture(pace, vec2(-3.0, 7.0)).rgb;
        }";
    let mut rig = Rig::new(Device::WebGpu);
    let colors = [LinearRgba::RED, LinearRgba::GREEN, LinearRgba::BLUE, LinearRgba::BLACK];
    let (corners, field) =
        (texture(&mut rig, 2, &colors), texture(&mut rig, 1, &[LinearRgba::WHITE]));
    let own = behaviour(&mut rig, "sampling.wgsl", SAMPLING)
        .texture("place", corners.clone())
        .texture("again", corners);
    let idle = VectorField::new(field, Vec3::splat(1e-3));
    let plain = Effect::new(1).with(idle).with(own.clone());
    let lacking = rig.effect(plain.clone());
    let lacking = rig.spawn(Swarm::new(lacking));
    rig.settle(lacking);
    assert!(
        matches!(&rig.take_faults()[..], [fault] if fault.to_string().contains("`pace` has no image"))
    );

    for pace in [Vec3::X, Vec3::Y] {
        let image = texture(&mut rig, 1, &[LinearRgba::from_vec3(pace)]);
        let swarm = rig.swarm(plain.clone().with(own.clone().texture("pace", image)));
        rig.world().trigger(Burst::new(swarm, 1));
        rig.step(30);
        let expected = Vec3::new(0.375, 0.375, 1.125) + 0.5 * pace;
        assert!(rig.particles(swarm)[0].position.distance(expected) < 1e-4);
    }
}
