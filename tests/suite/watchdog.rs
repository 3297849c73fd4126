//! Work that is split among submissions, and the bounds on the work of one particle.

use std::time::Duration;

use bevy::prelude::*;
use bevy_motes::{GpuTimings, ParticleState, WatchdogSettings, prelude::*};

use crate::{
    picture::{PIXELS, Picture, SIDE},
    reference::{tank, uniform},
    rig::{Device, Rig, everywhere},
    scene::{block, lit_rig, unlit},
};

/// Makes a rig cut its work as finely as it can.
fn hurry(rig: &mut Rig) {
    rig.world().resource_mut::<WatchdogSettings>().timeout = Duration::ZERO;
}

/// The submissions that some work takes. The rig must have timers.
fn submissions_of(rig: &mut Rig, work: impl FnOnce(&mut Rig)) -> u64 {
    rig.world().insert_resource(GpuTimings::default());
    rig.frame();
    work(rig);
    rig.frames(3);
    let timings = rig.world().resource::<GpuTimings>();
    assert!(timings.longest_submission() > Duration::ZERO);
    timings.submissions()
}

#[test]
fn steps_that_are_split_among_submissions_give_the_same_bits() {
    let bouncing = |capacity| {
        Effect::new(capacity)
            .with(WhenFull::Recycle)
            .with(Rate(20.0 * capacity as f32))
            .with(Lifetime::between(0.02, 0.2))
            .with(Shape::sphere(0.5))
            .with(Launch::any_direction(0.0..30.0))
            .with(CurlNoise::new(1.0, 1.0))
            .with(Collision::bounce(0.5))
    };
    let effects = [
        bouncing(2_000),
        bouncing(9_000).with(Substeps(2)),
        bouncing(3_000).with(Fluid::new(0.1)).with(MutualGravity::new(1e-3).softening(0.1)),
    ];
    let run = |is_hurried: bool| {
        let mut rig = Rig::new(Device::Native);
        is_hurried.then(|| hurry(&mut rig));
        tank(Vec2::splat(2.0)).into_iter().for_each(|side| _ = rig.spawn(side));
        let swarms = effects.clone().map(|effect| rig.swarm(effect));
        for swarm in swarms {
            rig.spawn((Emitter::new(swarm), Transform::from_xyz(1.0, 0.6, 1.0)));
        }
        let submissions = submissions_of(&mut rig, |rig| rig.step(5));
        let bits = |particle: &ParticleState| {
            (particle.id.serial(), particle.position, particle.velocity, particle.age)
        };
        (swarms.map(|swarm| Vec::from_iter(rig.particles(swarm).iter().map(bits))), submissions)
    };
    let ((whole, few), (split, many)) = (run(false), run(true));
    assert!(whole.iter().all(|particles| particles.len() > 1_500));
    for (swarm, (whole, split)) in whole.iter().zip(&split).enumerate() {
        assert_eq!(whole.len(), split.len(), "in swarm {swarm}");
        assert_eq!(
            whole.iter().zip(split).find(|(one, other)| one != other),
            None,
            "in swarm {swarm}"
        );
    }
    assert!(many > 20 * few, "{many} submissions against {few}");
}

#[test]
fn splats_that_are_split_among_submissions_give_the_same_picture() {
    let run = |is_hurried: bool| {
        let (mut rig, _) = lit_rig(Device::Native);
        is_hurried.then(|| hurry(&mut rig));
        let camera = rig.camera(SIDE, PIXELS);
        block(&mut rig, Vec3::new(2.0, 2.0, 0.1), Vec3::Z * 3.0, unlit(Color::BLACK));
        let spots = Effect::new(60_000).with(Shape::sphere(2.9)).with(Size(0.02));
        let swarm = rig.swarm(spots.with(Tint(LinearRgba::rgb(0.4, 0.2, 0.1))));
        rig.world().trigger(Burst::new(swarm, 60_000));
        rig.step(1);
        let picture = Picture::of(&mut rig, camera);
        assert!(picture.at(0.0, 0.0) == Vec3::ZERO && picture.total().x > 50.0);
        (picture.pixels().collect::<Vec<_>>(), rig)
    };
    let (whole, _) = run(false);
    let (split, mut rig) = run(true);
    assert!(whole == split && submissions_of(&mut rig, Rig::frame) > 10);
}

#[test]
fn more_sensors_than_one_dispatch_takes_all_count_rightly() {
    everywhere(|rig| {
        let points = uniform(300, 1);
        rig.swarm_of(Effect::new(300), &points);
        let sensors: Vec<_> = (uniform(5_000, 2).iter())
            .map(|point| {
                let place = Transform::from_translation(point.position);
                (rig.spawn((ParticleSensor::sphere(0.3), place)), point.position.as_dvec3())
            })
            .collect();
        rig.until("a reading", |rig| {
            sensors.iter().find(|(sensor, _)| rig.get::<SensorReading>(*sensor).count > 0)
        });
        for &(sensor, centre) in &sensors {
            let within = |radius| {
                let is_within =
                    |point: &&Point| point.position.as_dvec3().distance(centre) < radius;
                points.iter().filter(is_within).count() as u32
            };
            let count = rig.get::<SensorReading>(sensor).count;
            assert!((within(0.29999)..=within(0.30001)).contains(&count), "{count} at {centre}");
        }
    });
}

#[test]
fn a_particle_with_too_many_colliders_to_search_stops_short_and_passes_through_none() {
    let mut rig = Rig::new(Device::Native);
    // The box of a path along the diagonal holds all of these, though the path meets none.
    for point in uniform(11_000, 1) {
        let place = Transform::from_translation(0.1 * point.position + Vec3::new(2.0, 5.0, 8.0));
        rig.spawn((ParticleCollider::from(Sphere::new(1e-3)), place));
    }
    let wall = Cuboid::new(0.01, 100.0, 100.0);
    rig.spawn((ParticleCollider::from(wall), Transform::from_xyz(9.0, 0.0, 0.0)));
    let shots = [Vec3::splat(600.0), Vec3::X * 600.0]
        .map(|velocity| Point::new(Vec3::ZERO).with_velocity(velocity));
    let swarm = rig.swarm_of(Effect::new(2).with(Collision::stick()), &shots);
    rig.step(1);
    let particles = rig.particles(swarm);
    assert_eq!((particles[0].position, rig.stats(swarm).cut_short), (Vec3::ZERO, 1));
    assert!(particles[1].position.abs_diff_eq(Vec3::X * 8.995, 1e-3), "{:?}", particles[1]);
    // At half the speed, its path is clear of the crowd.
    rig.step(2);
    let arrived = rig.particles(swarm)[0].position;
    assert!(arrived.abs_diff_eq(Vec3::splat(8.995), 1e-3), "{arrived}");
}

#[test]
fn a_prewarmed_particle_that_runs_out_of_work_takes_longer_steps_to_the_same_place() {
    let fields = |rig: &mut Rig| {
        (0..64).for_each(|_| _ = rig.spawn(ForceField::new(Gravity(Vec3::Y * -10.0 / 64.0))));
    };
    let floors = |rig: &mut Rig| {
        let floor = ParticleCollider::from(Cuboid::new(100.0, 1.0, 100.0));
        (0..40).for_each(|_| _ = rig.spawn((floor.clone(), Transform::from_xyz(0.0, -1.0, 0.0))));
    };
    let stream = Effect::new(100)
        .with(Rate(10.0))
        .with(Lifetime::seconds(3.95))
        .with(Launch::velocity(Vec3::X))
        .with(Prewarm(5.0));
    let sliding =
        stream.clone().with(Gravity(Vec3::Y * -10.0)).with(Collision::bounce(0.0).friction(0.0));
    let cases: [(&dyn Fn(&mut Rig), _, _); 2] =
        [(&fields, stream, f32::MIN), (&floors, sliding, -0.5)];
    for (furnish, effect, ground) in cases {
        let mut rig = Rig::new(Device::Native);
        furnish(&mut rig);
        let swarm = rig.swarm(effect);
        rig.spawn(Emitter::new(swarm));
        rig.step(1);
        let particles = rig.particles(swarm);
        assert!(particles.len() >= 39 && rig.stats(swarm).cut_short > 0);
        for ParticleState { position, age, .. } in particles {
            let expected = Vec3::new(age, (-5.0 * age * age).max(ground), 0.0);
            assert!(position.abs_diff_eq(expected, 2e-3), "{position} at {age} s");
        }
    }
}
