//! Particles hit those of other swarms.

use bevy::math::DVec3;
use bevy_motes::Hit;

use super::*;

#[derive(Reflect, Default, Clone, Copy, Debug, PartialEq)]
pub struct Fighter {
    pub damage: i32,
    pub dealt: i32,
    pub health: i32,
    /// It depends on the order of the hits that were taken.
    pub history: u32,
}

const FIGHTER: &str = "
#import bevy_motes::behaviour::{Hit, Particle}
struct Attributes { damage: i32, dealt: i32, health: i32, history: u32 }
struct Other { damage: i32 }
fn hit(own: ptr<function, Attributes>) { (*own).dealt += (*own).damage; }
fn was_hit(particle: ptr<function, Particle>, own: ptr<function, Attributes>, hit: Hit, other: Other) {
    (*own).health -= other.damage;
    (*own).history = 31u * (*own).history + hit.id + 1u;
    (*particle).alive = (*own).health > 0;
}";

struct FighterTwin;

impl Twin for FighterTwin {
    fn fields() -> AttributeFields {
        AttributeFields::of::<Fighter>()
    }

    fn hit(&self, particle: &mut TwinParticle, _: &Hit) {
        let own: Fighter = particle.read();
        particle.write(&Fighter { dealt: own.dealt + own.damage, ..own });
    }

    fn was_hit(&self, particle: &mut TwinParticle, hit: &Hit) {
        let own: Fighter = particle.read();
        let (health, history) = (
            own.health - hit.other.read::<Fighter>().damage,
            own.history.wrapping_mul(31).wrapping_add(hit.other.id + 1),
        );
        particle.write(&Fighter { health, history, ..own });
        particle.alive = health > 0;
    }
}

pub fn fighters(rig: &mut Rig) -> Behaviour {
    behaviour(rig, FIGHTER, || FighterTwin)
}

fn moving(position: Vec3, velocity: Vec3) -> Point {
    let mut point = Point::new(position);
    point.velocity = velocity;
    point
}

/// The time at which two points that move evenly first come within `reach`, in closed form.
fn meeting_time(one: &Point, other: &Point, reach: f64) -> Option<f64> {
    let (offset, way): (DVec3, DVec3) =
        ((one.position - other.position).into(), (one.velocity - other.velocity).into());
    let (b, c) = (offset.dot(way), offset.length_squared() - reach * reach);
    let root = b * b - way.length_squared() * c;
    (c <= 0.0 || (root >= 0.0 && b < 0.0))
        .then(|| ((-b - root.sqrt()) / way.length_squared()).max(0.0))
}

#[test]
fn hits_equal_brute_force_and_damage_dealt_equals_damage_taken() {
    const STEPS: u32 = 8;
    on(&[Device::WebGpu, Device::WebGl2], |rig| {
        let (mut random, behaviour, events) =
            (fastrand::Rng::with_seed(5), fighters(rig), rig.record::<SwarmHit>());
        // One kind of target is in a slab and the other is not, and a bullet finds the first of either.
        let kinds = [(300, 0.3), (70_000, 0.5)].map(|(capacity, radius)| {
            (rig.effect(Effect::new(capacity).with(Radius(radius)).with(behaviour.clone())), radius)
        });
        for piercing in [0, 3] {
            let hits =
                HitParticles::of(&kinds[0].0).and(&kinds[1].0).piercing(piercing).with_events();
            let bullets = rig.swarm(
                Effect::new(400)
                    .with(Radius(0.1))
                    .with(hits)
                    .with(behaviour.clone())
                    .with(ReportDeaths),
            );
            let (earlier, deaths) = (events().len(), rig.record::<ParticleDied>());
            let mut cloud = |count, speed: f32| -> Vec<_> {
                (0..count)
                    .map(|_| {
                        moving(
                            random_vector(&mut random, 6.0),
                            random_vector(&mut random, speed) * random.f32(),
                        )
                    })
                    .collect()
            };
            let (shots, enemies) = (cloud(400, 300.0), [cloud(300, 40.0), cloud(100, 5.0)]);
            let swarms = [0, 1].map(|kind| {
                let swarm = rig.spawn(Swarm::new(kinds[kind].0.clone()));
                place(
                    rig,
                    swarm,
                    enemies[kind]
                        .iter()
                        .map(|&point| (point, Fighter { health: 1_000, ..default() })),
                );
                swarm
            });
            place(
                rig,
                bullets,
                (1..).zip(&shots).map(|(damage, &point)| {
                    (point, Fighter { damage: 1 + damage % 7, ..default() })
                }),
            );
            rig.step(STEPS);

            let mut expected = Vec::new();
            for (shot, point) in shots.iter().enumerate() {
                let all = (0..2)
                    .flat_map(|kind| (0..enemies[kind].len()).map(move |enemy| (kind, enemy)));
                let times = all.filter_map(|(kind, enemy)| {
                    Some((
                        meeting_time(point, &enemies[kind][enemy], f64::from(kinds[kind].1) + 0.1)?,
                        kind,
                        enemy,
                    ))
                });
                let mut times: Vec<_> =
                    times.filter(|(time, ..)| *time <= f64::from(STEPS) / 60.0).collect();
                times.sort_by(|one, other| one.0.total_cmp(&other.0));
                expected.extend(times.into_iter().take(1 + piercing as usize).map(
                    |(time, kind, enemy)| (((time * 60.0).ceil() as u64).max(1), shot, kind, enemy),
                ));
            }
            expected.sort_by_key(|&(step, shot, ..)| (step, shot));
            let mut after = enemies
                .each_ref()
                .map(|own| vec![Fighter { health: 1_000, ..default() }; own.len()]);
            for &(_, shot, kind, enemy) in &expected {
                let own = &mut after[kind][enemy];
                (own.health, own.history) = (
                    own.health - (1 + (shot as i32 + 1) % 7),
                    own.history.wrapping_mul(31).wrapping_add(shot as u32 + 1),
                );
            }
            assert_eq!(swarms.map(|swarm| attributes_of::<Fighter>(rig, swarm)), after);
            let kind_of = |hit: &SwarmHit| usize::from(hit.target_swarm == swarms[1]);
            let seen = events().split_off(earlier);
            assert_eq!(
                seen.iter()
                    .map(|hit| (
                        hit.step,
                        hit.particle.serial() as usize,
                        kind_of(hit),
                        hit.target.serial() as usize
                    ))
                    .collect::<Vec<_>>(),
                expected
            );
            assert!(
                expected.len() > 100
                    && seen
                        .iter()
                        .all(|hit| hit.target_data.attributes.number("health") > Some(900.0))
            );

            let dead = deaths().into_iter().map(|death| death.attributes.get::<Fighter>().unwrap());
            let dealt: i32 = attributes_of::<Fighter>(rig, bullets)
                .into_iter()
                .chain(dead)
                .map(|bullet| bullet.dealt)
                .sum();
            assert_eq!(
                dealt,
                after.iter().flatten().map(|enemy| 1_000 - enemy.health).sum::<i32>()
            );
            swarms.into_iter().chain([bullets]).for_each(|swarm| _ = rig.world().despawn(swarm));
        }
    });
}

#[test]
fn bullets_stop_at_walls_spare_their_own_team_and_set_off_deaths_at_any_frame_rate() {
    // A downlevel device takes both effects to the CPU.
    on(&[Device::Native, Device::Downlevel], |rig| {
        let (behaviour, loot) = (fighters(rig), rig.effect(Effect::new(9)));
        let enemies = rig.effect(
            Effect::new(9)
                .with(Planar)
                .with(Radius(0.5))
                .with(behaviour.clone())
                .with(SubEmitter::on_death(loot, 1)),
        );
        let bullets = Effect::new(9)
            .with(Planar)
            .with(Launch::velocity(Vec3::X * 900.0))
            .with(Collision::die());
        let bullets = rig.effect(
            bullets
                .with(HitParticles::of(&enemies).with_events())
                .with(behaviour)
                .with(ReportDeaths),
        );
        rig.spawn((
            ParticleCollider::from(Rectangle::new(0.1, 99.0)).on_layers(Layers::ALL),
            Transform::from_xyz(8.0, 0.0, 0.0),
        ));
        for fps in [20, 144] {
            let [targets, shots] =
                [&enemies, &bullets].map(|effect| rig.spawn(Swarm::new(effect.clone())));
            // A friend and a foe before the wall, a foe behind it, and a large one beside the line of fire.
            for (x, y, team, scale) in
                [(2.0, 0.0, 2, 1.0), (5.0, 0.0, 4, 1.0), (10.0, 3.0, 4, 1.0), (4.0, 7.9, 4, 4.0)]
            {
                let enemy = Burst::new(targets, 1)
                    .at(Vec3::new(x, y, 9.0))
                    .with_scale(scale)
                    .on_layers(Layers(team));
                rig.world().trigger(enemy.with_attributes(Fighter { health: 2, ..default() }));
            }
            rig.settle_all();
            rig.step(1);
            let (hits, deaths) = (rig.record::<SwarmHit>(), rig.record::<ParticleDied>());
            for y in [0.0, 0.0, 3.0, 6.0] {
                rig.world().trigger(
                    Burst::new(shots, 1)
                        .at(Vec3::Y * y)
                        .on_layers(Layers(4))
                        .with_tag(7)
                        .with_attributes(Fighter { damage: 1, ..default() }),
                );
            }
            rig.run(0.2, fps, |_, _| {});
            assert_eq!(
                attributes_of::<Fighter>(rig, targets)
                    .iter()
                    .map(|own| own.health)
                    .collect::<Vec<_>>(),
                [2, 2, 1]
            );
            assert_eq!(
                hits().iter().map(|hit| (hit.target.serial(), hit.tag)).collect::<Vec<_>>(),
                [(1, 7), (1, 7), (3, 7)]
            );
            assert!(
                hits()[0].position.distance(Vec3::X * 4.5) < 1e-3
                    && hits()[0].normal == Vec3::NEG_X,
                "{:?}",
                hits()[0]
            );
            let loot = rig.get::<Children>(targets)[0];
            assert_eq!((deaths().len(), rig.stats(loot).spawned), (4, 1));
            [targets, shots].into_iter().for_each(|swarm| _ = rig.world().despawn(swarm));
        }
    });
}

#[test]
fn a_bullet_that_ends_at_a_wall_or_of_age_first_makes_its_hits_of_that_step() {
    on_both_backends(|rig| {
        let (behaviour, deaths) = (fighters(rig), rig.record::<ParticleDied>());
        let enemies = rig.swarm(Effect::new(9).with(Radius(0.5)).with(behaviour.clone()));
        place(rig, enemies, [(Point::new(Vec3::X * 3.0), Fighter { health: 100, ..default() })]);
        rig.spawn((
            ParticleCollider::from(Cuboid::new(1.0, 9.0, 9.0)),
            Transform::from_xyz(6.5, 0.0, 0.0),
        ));
        let bullets =
            Effect::new(9).with(behaviour).with(ReportDeaths).with(Launch::along(Dir3::X, 600.0));
        let bullets = bullets.with(HitParticles::of(rig.get::<Swarm>(enemies).effect()));
        let at_wall = bullets.clone().with(Collision::die());
        let of_age = bullets.with(Lifetime::seconds(1.0 / 60.0));
        for effect in [
            at_wall.clone(),
            at_wall.with(Substeps(4)),
            of_age.clone(),
            of_age.with(Octree::default()),
        ] {
            let (bullets, earlier) = (rig.swarm(effect), deaths().len());
            rig.settle_all();
            for y in [0.0, 2.0] {
                rig.world().trigger(
                    Burst::new(bullets, 1)
                        .at(Vec3::Y * y)
                        .with_attributes(Fighter { damage: 5, ..default() }),
                );
            }
            rig.step(2);
            assert_eq!(rig.stats(bullets).died, 2);
            let [hit, miss] = deaths().split_off(earlier).try_into().unwrap();
            assert_eq!(
                [&hit, &miss].map(|death| death.attributes.number("dealt")),
                [Some(5.0), Some(0.0)]
            );
            assert!(hit.position.x < 3.0 && miss.position.x > 5.9, "{hit:?}, {miss:?}");
        }
        assert_eq!(attributes_of::<Fighter>(rig, enemies)[0].health, 80);
    });
}

#[test]
fn a_bouncing_bullet_hits_what_is_on_its_way_to_the_wall_and_back_and_nothing_between() {
    on_both_backends(|rig| {
        let enemies = rig.swarm(Effect::new(9).with(Radius(0.2)));
        // The bullets bounce at (10, 10), and pass the last place by.
        let places =
            [Vec3::new(9.7, 9.7, 0.0), Vec3::new(9.0, 11.0, 0.0), Vec3::new(9.0, 10.0, 0.0)];
        rig.world().trigger(SpawnPoints::new(enemies, places.into_iter().collect()));
        rig.spawn((
            ParticleCollider::from(InfinitePlane3d::new(Vec3::NEG_X)),
            Transform::from_xyz(10.0, 0.0, 0.0),
        ));
        let hit_particles =
            HitParticles::of(rig.get::<Swarm>(enemies).effect()).piercing(9).with_events();
        let effect =
            Effect::new(40).with(Radius(0.02)).with(Collision::bounce(1.0)).with(hit_particles);
        for speed in [20.0, 80.0, 300.0] {
            let velocity = Vec3::new(speed, speed, 0.0);
            let (bullets, hits) = (
                rig.swarm(effect.clone().with(Launch::velocity(velocity))),
                rig.record::<SwarmHit>(),
            );
            rig.settle_all();
            (0..40).for_each(|index| {
                rig.world()
                    .trigger(Burst::new(bullets, 1).at(Vec3::new(0.1, 0.1, 0.0) * index as f32))
            });
            rig.step(40);
            rig.frames(4);
            let counts = [0, 1, 2]
                .map(|serial| hits().iter().filter(|hit| hit.target.serial() == serial).count());
            assert_eq!(counts, [40, 40, 0], "at {speed}");
            assert!(
                rig.particles(bullets)
                    .iter()
                    .all(|own| own.velocity.abs_diff_eq(velocity.with_x(-speed), 1e-3))
            );
            rig.world().despawn(bullets);
        }
    });
}

#[test]
fn a_bouncing_bullet_keeps_pace_with_a_particle_that_hits_nothing() {
    on_both_backends(|rig| {
        let enemies = rig.effect(Effect::new(1));
        // The bullets bounce in a corner, many of them on both walls within one step, and one wall comes towards them.
        let [_, moving] = [Vec3::X, Vec3::Z].map(|axis| {
            rig.spawn((
                ParticleCollider::from(InfinitePlane3d::new(-axis)),
                Transform::from_translation(10.0 * axis),
            ))
        });
        let plain = Effect::new(40)
            .with(Radius(0.02))
            .with(Collision::bounce(0.8).friction(0.0))
            .with(Gravity(Vec3::NEG_Y * 9.81));
        let plain = plain.with(Launch::velocity(Vec3::new(60.0, 5.0, 55.0)));
        let swarms =
            [plain.clone(), plain.with(HitParticles::of(&enemies))].map(|effect| rig.swarm(effect));
        rig.settle_all();
        for (swarm, index) in
            swarms.into_iter().flat_map(|swarm| (0..40).map(move |index| (swarm, index)))
        {
            rig.world().trigger(Burst::new(swarm, 1).at(Vec3::X * 0.07 * index as f32));
        }
        for step in 1..=20 {
            rig.get_mut::<Transform>(moving).translation.z = 10.0 - 0.05 * step as f32;
            rig.step(1);
        }
        let [expected, found] = swarms.map(|swarm| rig.particles(swarm));
        assert_eq!((expected.len(), found.len()), (40, 40));
        for (expected, found) in expected.iter().zip(found) {
            assert!(expected.velocity.x < -40.0 && expected.velocity.z < -40.0);
            assert!(
                found.position.distance(expected.position) < 0.05
                    && found.velocity.distance(expected.velocity) < 0.01,
                "{found:?}, {expected:?}"
            );
        }
    });
}

#[test]
fn files_that_hit_each_other_or_themselves_load_and_a_missing_target_is_a_fault() {
    let mut rig = Rig::new(Device::Native);
    let (server, hits) = (rig.world().resource::<AssetServer>().clone(), rig.record::<SwarmHit>());
    let paths = [("a", "b"), ("b", "a"), ("c", "c"), ("d", "missing")].map(|(name, target)| {
        let text = format!(r#"Effect(capacity: 9, radius: 0.5, hit_particles: (of: ["{target}.motes.ron"], events: true))"#);
        rig.save(&format!("{name}.motes.ron"), &text)
    });
    let effects: [Handle<Effect>; 4] = paths.map(|path| server.load(path));
    let swarms = effects.clone().map(|effect| rig.spawn(Swarm::new(effect)));
    rig.until("the files", |_| {
        effects.iter().all(|own| server.is_loaded_with_dependencies(own)).then_some(())
    });
    let faults = rig.until("a fault", |rig| Some(rig.take_faults()).filter(|own| !own.is_empty()));
    assert!(faults.len() == 1 && faults[0].to_string().contains("missing.motes.ron"), "{faults:?}");
    rig.settle_all();
    for (swarm, x) in [(0, 0.0), (1, 0.2), (2, 9.0), (2, 9.2)] {
        rig.world().trigger(Burst::new(swarms[swarm], 1).at(Vec3::X * x));
    }
    rig.step(8);
    assert_eq!(hits().len(), 4);
}

#[test]
fn what_keeps_two_effects_from_meeting_is_a_fault() {
    let mut rig = Rig::new(Device::Native);
    let enemies = rig.effect(Effect::new(9).with(Backend::Cpu).with(Pulse::of(1)));
    for (backend, words) in [(Backend::Gpu, "same `Backend`"), (Backend::Cpu, "`Radius`")] {
        let bullets = rig.effect(
            Effect::new(9).with(backend).with(Pulse::of(1)).with(HitParticles::of(&enemies)),
        );
        let emitters = [&enemies, &bullets].map(|effect| rig.place(effect, Vec3::ZERO));
        rig.settle_all();
        rig.step(3);
        let faults = rig.take_faults();
        assert!(faults.len() == 1 && faults[0].to_string().contains(words), "{faults:?}");
        emitters.into_iter().for_each(|emitter| _ = rig.world().despawn(emitter));
    }
}
