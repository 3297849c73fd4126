//! What particles tell the game.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use bevy::{math::DVec3, prelude::*};
use bevy_motes::{EventBudget, ReadbackSettings, prelude::*};

use crate::{
    behaviour::behaviour,
    reference::uniform,
    rig::{BACKENDS, Rig, everywhere, on_both_backends, on_both_gpus},
};

fn rain(count: usize, spread: f32, speed: f32) -> Vec<Point> {
    uniform(count, 1)
        .iter()
        .map(|point| {
            Point::new(point.position * Vec3::new(1.0, spread, 1.0) + Vec3::Y * 2.0)
                .with_velocity(Vec3::Y * -speed)
        })
        .collect()
}

fn floor(rig: &mut Rig, hits: Hits) -> Entity {
    rig.spawn((ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)), hits))
}

#[test]
fn every_fast_hit_on_a_thin_slab_is_heard_where_it_was() {
    everywhere(|rig| {
        rig.clock().set_timestep(1.0 / 30.0).unwrap();
        let slab = rig.spawn((
            ParticleCollider::from(Cuboid::new(9.0, 0.01, 9.0)),
            Transform::from_xyz(0.0, -0.005, 0.0),
            Hits::with_events(),
        ));
        let (hits, drops) = (rig.record::<ParticleHit>(), rain(1_000, 9.0, 100.0));
        let swarm =
            rig.swarm_of(Effect::new(1_000).with(Collision::bounce(0.5).radius(0.05)), &drops);
        rig.step(6);
        rig.frames(3);
        assert_eq!(hits().len(), 1_000);
        for hit in hits() {
            let start = drops[hit.particle.serial() as usize].position;
            assert!(
                (hit.entity, hit.swarm) == (slab, swarm)
                    && hit.normal.distance(Vec3::Y) < 1e-6
                    && hit.position.distance(start.with_y(0.0)) < 1e-3
                    && (hit.speed - 100.0).abs() < 1e-3,
                "{hit:?}"
            );
            assert_eq!(hit.step, ((start.y - 0.05) * 0.3).ceil() as u64);
        }
        let totals = rig.get::<Hits>(slab);
        assert_eq!((totals.total(), totals.count(), totals.step()), (1_000, 0, 4));
        assert!(totals.total_impulse().abs_diff_eq(DVec3::Y * -150_000.0, 0.02), "{totals:?}");
    });
}

#[test]
fn events_past_the_budget_are_counted_as_lost_and_totals_lose_nothing() {
    for device in BACKENDS {
        for (fps, room, spread) in
            [(20, 4_096, 1.0), (60, 4_096, 1.0), (144, 4_096, 1.0), (60, 64, 0.0)]
        {
            let mut rig = Rig::new(device);
            rig.world().resource_mut::<EventBudget>().per_step = room;
            let (floor, hits) = (floor(&mut rig, Hits::with_events()), rig.record::<ParticleHit>());
            let splash = rig.effect(Effect::new(600));
            let swarm = rig.swarm_of(
                Effect::new(200).with(Collision::die()).with(SubEmitter::on_death(splash, 3)),
                &rain(200, spread, 10.0),
            );
            rig.run(0.5, fps, |_, _| {});
            let child = rig.get::<Children>(swarm)[0];
            assert_eq!((rig.stats(child).alive, rig.get::<Hits>(floor).total()), (600, 200));
            let ids: HashSet<_> =
                hits().iter().filter(|hit| hit.entity == floor).map(|hit| hit.particle).collect();
            let kept = room.min(200) as usize;
            assert_eq!(
                (hits().len(), ids.len(), rig.world().resource::<EventBudget>().lost()),
                (kept, kept, 200 - kept as u64)
            );
        }
    }
}

#[test]
fn each_hit_is_in_one_frames_count_however_late_it_arrives() {
    for device in BACKENDS {
        let sums = Arc::new(Mutex::new((0, Vec3::ZERO)));
        let own = sums.clone();
        let mut rig = Rig::with(device, |app| {
            app.add_plugins(bevy::render::pipelined_rendering::PipelinedRenderingPlugin)
                .add_systems(Update, move |all: Query<&Hits>| {
                    let sums = &mut *own.lock().unwrap();
                    all.iter()
                        .for_each(|hits| *sums = (sums.0 + hits.count(), sums.1 + hits.impulse()));
                });
        });
        // Only one read at a time gets through, so they fall far behind.
        rig.world().resource_mut::<ReadbackSettings>().budget_bytes = 1;
        let halves = [-5.0, 5.0].map(|x| {
            rig.spawn((
                ParticleCollider::from(Cuboid::new(10.0, 1.0, 10.0)),
                Transform::from_xyz(x + 0.5, -0.5, 0.0),
                Hits::with_events(),
            ))
        });
        let drops = rain(5_000, 8.0, 10.0);
        for effect in
            [Effect::new(5_000), Effect::new(5_000).with(Substeps(3)).with(Octree::default())]
        {
            rig.swarm_of(effect.with(Collision::stick()), &drops);
        }
        rig.run(1.5, 20, |_, _| {});
        rig.until("all hits", |_| (sums.lock().unwrap().0 >= 10_000).then_some(()));
        rig.frames(300);
        let left = 2 * drops.iter().filter(|drop| drop.position.x < 0.5).count() as u64;
        assert_eq!(*sums.lock().unwrap(), (10_000, Vec3::Y * -100_000.0));
        assert_eq!(halves.map(|half| rig.get::<Hits>(half).total()), [left, 10_000 - left]);
    }
}

#[test]
fn resting_is_no_hit_and_an_impulse_goes_by_mass_and_relative_speed() {
    on_both_backends(|rig| {
        let ground = floor(rig, Hits::default());
        let wall = rig.spawn((
            ParticleCollider::from(Cuboid::new(0.2, 4.0, 4.0)),
            Transform::from_xyz(-1.0, 0.0, 0.0),
            Hits::default(),
        ));
        let swarm = rig.swarm(
            Effect::new(10)
                .with(Mass(0.25))
                .with(Gravity(Vec3::Y * -10.0))
                .with(Collision::bounce(1.0)),
        );
        rig.world().trigger(Burst::new(swarm, 10));
        rig.run(1.0, 60, |rig, time| {
            rig.insert(wall, Transform::from_xyz(2.0 * time - 1.0, 0.0, 0.0))
        });
        rig.frames(3);
        let [ground, wall] = [ground, wall].map(|entity| rig.get::<Hits>(entity));
        assert!(
            (ground.total(), wall.total()) == (0, 10)
                && wall.total_impulse().distance(DVec3::X * -10.0) < 1e-3,
            "{ground:?} {wall:?}"
        );
    });
}

#[test]
fn births_deaths_and_raised_events_arrive_once_and_in_order() {
    const RAISING: &str = "
        fn update(particle: ptr<function, Particle>) {
            if (*particle).position.x > 0.95 && (*particle).id % 2u == 0u {
                raise(*particle, 7u, vec4(f32((*particle).id)));
                (*particle).alive = false;
            }
        }";
    on_both_gpus(|rig| {
        let (births, deaths, raised) = (
            rig.record::<ParticleBorn>(),
            rig.record::<ParticleDied>(),
            rig.record::<ParticleEvent>(),
        );
        let effect = Effect::new(5_000)
            .with(Lifetime::seconds(0.25))
            .with(Launch::velocity(Vec3::X * 6.0))
            .with(ReportBirths)
            .with(ReportDeaths)
            .with(Substeps(2));
        let effect = effect.with(behaviour(rig, "raising.wgsl", RAISING));
        let swarm = rig.swarm(effect);
        rig.world().trigger(Burst::new(swarm, 100));
        rig.step(20);
        assert!(
            births()
                .iter()
                .map(|born| (born.entity, born.particle.serial(), born.step, born.position))
                .eq((0..100).map(|serial| (swarm, serial, 1, Vec3::ZERO)))
        );
        assert!(
            raised()
                .iter()
                .map(|event| (event.particle.serial(), event.tag, event.value))
                .eq((0..100).step_by(2).map(|serial| (serial, 7, Vec4::splat(serial as f32))))
        );
        let expected = (0..100)
            .step_by(2)
            .map(|serial| (serial, raised()[0].step))
            .chain((1..100).step_by(2).map(|serial| (serial, 15)));
        assert!(deaths().iter().map(|death| (death.particle.serial(), death.step)).eq(expected));
        assert!(
            deaths()[99].position.distance(Vec3::X * 1.5) < 1e-5
                && deaths()[99].velocity == Vec3::X * 6.0
        );
    });
}

#[test]
fn sensors_keep_what_brute_force_finds_in_all_swarms() {
    everywhere(|rig| {
        let points: Vec<_> = uniform(9_000, 2)
            .iter()
            .map(|point| {
                Point::new(point.position * 10.0 - 1_000.0)
                    .with_velocity(point.position.yzx() - 0.7)
            })
            .collect();
        let swarms = [
            rig.swarm_of(Effect::new(9_000), &points[..3_000]),
            rig.swarm_of(Effect::new(9_000).with(Layers(3)), &points[3_000..]),
        ];
        rig.get_mut::<Swarm>(swarms[0]).paused = true;
        let sensors: Vec<_> = (0..)
            .zip(uniform(30, 3))
            .map(|(index, point)| {
                let at = Transform::from_translation(point.position * 10.0 - 1_000.0)
                    .with_rotation(Quat::from_rotation_x(index as f32));
                let shape = if index % 2 == 0 {
                    ParticleSensor::sphere(2.0)
                } else {
                    ParticleSensor::cuboid(Vec3::new(2.0, 4.0, 6.0))
                };
                (rig.spawn((shape.on_layers(Layers(1 + index % 3)), at)), index, at)
            })
            .collect();
        rig.until("a reading", |rig| {
            (rig.get::<SensorReading>(sensors[0].0).count > 0).then_some(())
        });
        for &(sensor, index, at) in &sensors {
            let is_inside = |point: &&Point| {
                let own = at.rotation.inverse() * (point.position - at.translation);
                if index % 2 == 0 {
                    own.length() <= 2.0
                } else {
                    own.abs().cmple(Vec3::new(1.0, 2.0, 3.0)).all()
                }
            };
            let inside: Vec<_> =
                points[if index % 3 == 1 { 3_000 } else { 0 }..].iter().filter(is_inside).collect();
            let mean = |part: fn(&Point) -> Vec3| {
                (inside.iter().map(|point| part(point).as_dvec3()).sum::<DVec3>()
                    / inside.len() as f64)
                    .as_vec3()
            };
            let reading = rig.get::<SensorReading>(sensor);
            assert_eq!(reading.count as usize, inside.len());
            assert!(
                reading.centroid.unwrap().distance(mean(|point| point.position)) < 2e-4
                    && reading.mean_velocity.distance(mean(|point| point.velocity)) < 1e-6
            );
        }
        swarms.into_iter().for_each(|swarm| _ = rig.world().despawn(swarm));
        rig.frames(4);
        assert_eq!(*rig.get::<SensorReading>(sensors[0].0), SensorReading::default());
    });
}

#[test]
fn a_sensor_counts_the_first_step_of_a_new_swarm() {
    on_both_backends(|rig| {
        let sensor = rig.spawn(ParticleSensor::sphere(1.0));
        let swarm = rig.swarm(Effect::new(5).with(Lifetime::seconds(0.03)));
        rig.world().trigger(Burst::new(swarm, 5));
        let counts = [(); 6].map(|()| {
            rig.step(1);
            rig.get::<SensorReading>(sensor).count
        });
        assert!(counts.contains(&5) && counts[5] == 0, "{counts:?}");
    });
}

#[test]
fn a_bad_sensor_is_reported_and_reads_again_once_it_is_mended() {
    everywhere(|rig| {
        rig.swarm_of(Effect::new(1), &[Point::new(Vec3::ZERO)]);
        let sensor = rig.spawn(ParticleSensor::sphere(f32::NAN));
        rig.settle_all();
        rig.step(30);
        assert_eq!((rig.take_faults().len(), rig.take_errors()), (1, Vec::new()));
        rig.world().entity_mut(sensor).insert(ParticleSensor::sphere(1.0));
        rig.until("a reading", |rig| (rig.get::<SensorReading>(sensor).count == 1).then_some(()));
        rig.world().entity_mut(sensor).insert(ParticleSensor::sphere(-1.0));
        rig.frames(70);
        assert_eq!((rig.take_faults().len(), rig.take_errors()), (1, Vec::new()));
    });
}

#[test]
fn a_sensor_consumes_each_particle_once_however_fast() {
    everywhere(|rig| {
        // The particles have no `Collision`, so they pass the collider.
        let mouths = [(); 2].map(|()| {
            rig.spawn((
                ParticleSensor::cuboid(Vec3::new(1.0, 0.01, 9.0)).consuming(),
                ParticleCollider::from(Sphere::new(1.5)),
            ))
        });
        let drops = rain(5_000, 50.0, 500.0);
        let swarm = rig.swarm_of(Effect::new(5_000), &drops);
        let mut score = 0;
        rig.run(0.5, 30, |rig, _| {
            score +=
                mouths.iter().map(|&mouth| rig.get::<SensorReading>(mouth).consumed).sum::<u64>()
        });
        let expected = drops.iter().filter(|drop| drop.position.x < 0.5).count() as u64;
        assert_eq!(
            (
                score,
                mouths.iter().map(|&mouth| rig.get::<SensorReading>(mouth).total_consumed).sum(),
                rig.stats(swarm).died
            ),
            (expected, expected, expected)
        );
    });
}

#[test]
fn a_sensor_consumes_particles_that_are_stuck() {
    everywhere(|rig| {
        floor(rig, Hits::default());
        let drop = |x| Point::new(Vec3::new(x, 0.5, 0.0)).with_velocity(Vec3::NEG_Y * 20.0);
        let drops = [0.0, 0.5, 1.0, 4.0].map(drop);
        let swarm = rig.swarm_of(Effect::new(4).with(Collision::stick()), &drops);
        rig.step(5);
        let mouth = rig.spawn(ParticleSensor::sphere(2.0).consuming());
        rig.settle_all();
        rig.step(3);
        assert_eq!(
            (rig.stats(swarm).alive, rig.get::<SensorReading>(mouth).total_consumed),
            (1, 3)
        );
    });
}

#[test]
fn births_are_heard_on_every_device() {
    everywhere(|rig| {
        let births = rig.record::<ParticleBorn>();
        let swarm = rig.swarm(Effect::new(50).with(ReportBirths));
        rig.world().trigger(Burst::new(swarm, 30).at(Vec3::X));
        rig.step(4);
        let heard = births().into_iter().map(|born| (born.particle.serial(), born.position));
        assert!(heard.eq((0..30).map(|serial| (serial, Vec3::X))));
    });
}

#[test]
fn an_entity_follows_its_particle_until_that_dies() {
    on_both_backends(|rig| {
        let lost = rig.record::<ParticleLost>();
        let swarm = rig.swarm(
            Effect::new(500)
                .with(Launch::any_direction(6.0))
                .with(Lifetime::seconds(1.0))
                .with(Octree::default()),
        );
        rig.world().trigger(Burst::new(swarm, 500));
        rig.step(1);
        let chosen = rig.particles(swarm)[123];
        let parent = rig.spawn(Transform::from_xyz(5.0, 0.0, 0.0).with_scale(Vec3::splat(2.0)));
        let followers = [
            rig.spawn(FollowParticle::new(chosen.id).despawn_when_lost()),
            rig.spawn((FollowParticle::new(chosen.id), ChildOf(parent))),
        ];
        rig.run(0.5, 144, |_, _| {});
        for follower in followers {
            assert!(
                rig.get::<GlobalTransform>(follower)
                    .translation()
                    .distance(chosen.velocity * 31.0 / 60.0)
                    < 1e-3
            );
        }
        rig.run(0.6, 60, |_, _| {});
        assert!(
            lost().iter().map(|lost| lost.entity).collect::<HashSet<_>>() == followers.into()
                && lost().len() == 2
        );
        assert!(
            rig.world().get_entity(followers[0]).is_err()
                && !rig.world().entity(followers[1]).contains::<FollowParticle>()
        );
    });
}
