//! Half precision, and particles in textures.

use bevy::prelude::*;
use bevy_motes::{StateImage, prelude::*};

use crate::{
    behaviour::behaviour,
    picture::{PIXELS, Picture, SIDE, squares},
    reference::uniform,
    rig::{Device, Rig},
};

const FAR: Vec3 = Vec3::new(500.0, 0.0, 0.0);

fn compact(capacity: u32) -> Effect {
    Effect::new(capacity).with(HalfPrecision)
}

#[test]
fn half_precision_keeps_motion_right_far_from_the_origin() {
    for (device, fps) in [(Device::Native, 30), (Device::Downlevel, 60), (Device::Downlevel, 240)] {
        let mut rig = Rig::new(device);
        rig.spawn((
            ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)),
            Transform::from_translation(FAR),
        ));
        let moving = |velocity| [Point::new(FAR).with_velocity(velocity)];
        let steady = rig.swarm_of(compact(1), &moving(Vec3::X));
        let slowed = rig.swarm_of(compact(5_000).with(Drag(2.0)), &moving(Vec3::X * 10.0));
        let stopped = rig.swarm_of(compact(1).with(Drag(100.0)), &moving(Vec3::X * 10.0));
        let falling = compact(1).with(Gravity(Vec3::Y * -10.0)).with(Collision::bounce(0.5));
        let dropped = rig.swarm_of(falling, &[Point::new(FAR + Vec3::Y * 5.0)]);
        let trail = rig.swarm(
            compact(100).with(Rate(60.0)).with(Launch::velocity(Vec3::Y * 2.0).inherit(0.5)),
        );
        let emitter = rig.spawn((Emitter::new(trail), Transform::from_translation(FAR)));
        rig.frame();
        rig.run(1.0, fps, |rig, time| {
            rig.get_mut::<Transform>(emitter).translation.x = 500.0 + 10.0 * time
        });

        let [steady, slowed, stopped] =
            [steady, slowed, stopped].map(|swarm| rig.particles(swarm)[0]);
        assert!(
            (steady.position.x - 501.0).abs() < 1e-3 && (steady.age - 1.0).abs() < 1e-5,
            "{steady:?}"
        );
        assert!(
            (slowed.velocity.x / 1.353 - 1.0).abs() < 0.01
                && (slowed.position.x - 504.323).abs() < 0.01,
            "{slowed:?}"
        );
        assert!(
            stopped.velocity.x >= 0.0 && (stopped.position.x - 500.1).abs() < 1e-3,
            "{stopped:?}"
        );
        let trail = rig.particles(trail);
        assert!(
            trail.len() == 60
                && trail
                    .iter()
                    .all(|spark| spark.velocity.distance(Vec3::new(5.0, 2.0, 0.0)) < 0.01),
            "{trail:?}"
        );
        rig.run(0.5, fps, |_, _| {});
        assert!((rig.particles(dropped)[0].position.y - 1.25).abs() < 0.01);
    }
}

#[test]
fn half_precision_takes_less_memory_and_keeps_attributes() {
    const KEEP: &str = "
        struct Attributes { home: vec4<f32> }
        fn spawn(particle: Particle, own: ptr<function, Attributes>) { (*own).home = vec4(0.5, -3.0, f32(particle.id), 1.0); }
        fn update(particle: ptr<function, Particle>, own: Attributes) { (*particle).position = own.home.xyz * own.home.w; }";
    let mut rig = Rig::new(Device::Downlevel);
    let effect = Effect::new(10_000).with(behaviour(&mut rig, "keep.wgsl", KEEP));
    let [whole, half] = [effect.clone(), effect.with(HalfPrecision)].map(|effect| {
        let swarm = rig.swarm(effect);
        rig.world().trigger(Burst::new(swarm, 1_000));
        rig.step(2);
        assert!(
            rig.particles(swarm)
                .iter()
                .map(|particle| particle.position)
                .eq((0..1_000).map(|id| Vec3::new(0.5, -3.0, id as f32)))
        );
        rig.stats(swarm).memory
    });
    assert_eq!(
        (whole.particle_bytes - half.particle_bytes, 2 * half.attribute_bytes),
        (80_000, whole.attribute_bytes)
    );
}

#[test]
fn half_precision_is_drawn_and_sorted_from_buffers_and_from_textures() {
    for device in [Device::Native, Device::Downlevel] {
        let rig = &mut Rig::new(device);
        let camera = rig.camera(SIDE, PIXELS);
        let effect = squares(rig, 1.0)
            .with(HalfPrecision)
            .with(Blend::Alpha)
            .with(Billboard::stretched(1.0));
        let swarm = rig.swarm(effect.with(Launch::velocity(Vec3::X * 2.0)));
        for (z, color) in
            [(1.0, LinearRgba::RED), (0.0, LinearRgba::BLUE), (-1.0, LinearRgba::NONE)]
        {
            rig.world()
                .trigger(Burst::new(swarm, 1).at(Vec3::Z * z).with_tint(color.with_alpha(0.5)));
        }
        rig.step(60);
        let picture = Picture::of(rig, camera);
        picture.assert_at(1.0, 0.0, [0.5, 0.0, 0.25]);
        picture.assert_extent([-0.5, -0.5], [2.5, 0.5]);
    }
}

#[test]
fn a_state_image_holds_the_living_on_either_backend() {
    const READ: &str = "
        #import bevy_motes::state_image::particle_in
        @group(0) @binding(0) var state: texture_2d<f32>;
        @group(0) @binding(1) var<storage, read_write> found: array<vec4<f32>>;
        @compute @workgroup_size(64)
        fn read(@builtin(global_invocation_id) id: vec3<u32>) {
            let particle = particle_in(state, id.x);
            found[2u * id.x] = vec4(particle.position, f32(particle.is_alive));
            found[2u * id.x + 1u] = vec4(particle.velocity, particle.age);
        }";
    let mut rig = Rig::new(Device::Downlevel);
    let points: Vec<_> = uniform(2_500, 1)
        .iter()
        .map(|point| Point::new(FAR + 8.0 * point.position).with_velocity(point.position))
        .collect();
    for effect in [Effect::new(3_000), compact(3_000), Effect::new(3_000).with(Backend::Cpu)] {
        let swarm = rig.swarm_of(effect.with(Lifetime::between(1e-3, 0.5)), &points);
        let state = StateImage::new(&mut rig.world().resource_mut(), 3_000);
        let (image, compute) = (state.image().clone(), rig.compute());
        rig.insert(swarm, state);
        rig.step(6);
        let (particles, found) = (rig.particles(swarm), compute.zeroed::<Vec4>(8_000).unwrap());
        let read = |rig: &mut Rig| {
            let kernel = rig.kernel(READ, "read");
            compute.dispatch(&kernel, 4_000).bind("state", &image).bind("found", &found).run();
            let found = rig.finish(compute.read(&found)).unwrap();
            let pairs = found.as_chunks().0.iter().copied();
            pairs.filter(|[place, _]: &[Vec4; 2]| place.w == 1.0).collect::<Vec<_>>()
        };
        let living =
            rig.until("the image", |rig| Some(read(rig)).filter(|living| !living.is_empty()));
        assert!(living.len() == particles.len() && (1_800..2_200).contains(&living.len()));
        for ([place, motion], particle) in living.iter().zip(particles) {
            assert!(
                place.xyz().abs_diff_eq(particle.position, 8.2 / 4_000.0)
                    && motion.abs_diff_eq(particle.velocity.extend(particle.age), 1e-3),
                "{place} {motion} for {particle:?}"
            );
        }
        rig.world().despawn(swarm);
        rig.frames(2);
        assert!(read(&mut rig).is_empty());
    }
}
