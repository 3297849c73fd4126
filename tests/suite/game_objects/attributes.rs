//! Attributes go in, come out, and change exactly once.

use super::*;

const VETERAN: Unit =
    Unit { health: 70_000_001, heat: 1.5, home: Vec2::new(-2.0, 0.25), ammo: 4_000_000_001 };

#[test]
fn first_attributes_come_from_bursts_emitters_and_points_and_are_read_everywhere() {
    let check = |rig: &mut Rig, is_half: bool| {
        let mut effect = units(rig, 50).with(Pulse::of(1)).with(ReportBirths).with(ReportDeaths);
        is_half.then(|| effect.set(HalfPrecision));
        let swarm = rig.swarm(effect);
        let (born, died, raised) = (
            rig.record::<ParticleBorn>(),
            rig.record::<ParticleDied>(),
            rig.record::<ParticleEvent>(),
        );
        let given = [1, 2, 3, 4].map(|health| Unit { health, ..VETERAN });
        place(rig, swarm, given[..2].iter().map(|&unit| (Point::new(Vec3::ZERO), unit)));
        rig.world().trigger(Burst::new(swarm, 1).with_attributes(given[2]));
        rig.world().trigger(Burst::new(swarm, 1));
        rig.spawn(Emitter::new(swarm).with_attributes(given[3]));
        rig.step(2);
        let expected = [given[0], given[1], given[2], default(), given[3]];
        assert_eq!(attributes_of::<Unit>(rig, swarm), expected);
        assert_eq!(
            born().iter().map(|event| event.attributes.get().unwrap()).collect::<Vec<Unit>>(),
            expected
        );

        // The clock is paused all the while.
        let id = born()[1].particle;
        let follower = rig.spawn(FollowParticle::new(id));
        rig.frames(3);
        assert_eq!(rig.get::<ParticleData>(follower).attributes.get(), Ok(given[1]));
        rig.world().trigger(
            ChangeAttributes::of(id)
                .set_all(VETERAN)
                .add("health", -70_000_002)
                .add("home", Vec2::ONE),
        );
        rig.frames(3);
        let dying = Unit { health: -1, home: VETERAN.home + 1.0, ..VETERAN };
        assert_eq!(rig.get::<ParticleData>(follower).attributes.get(), Ok(dying));

        rig.step(1);
        rig.frames(3);
        let last = Ok(Unit { heat: 99.0, ..dying });
        assert_eq!(
            (died()[0].attributes.get(), raised()[0].attributes.get()),
            (last.clone(), last)
        );
        assert_eq!((died().len(), died()[0].attributes.number("health")), (1, Some(-1.0)));
    };
    on(&[Device::WebGpu, Device::WebGl2], |rig| check(rig, false));
    on(&[Device::Downlevel], |rig| check(rig, true));
}

#[test]
fn changes_by_id_and_in_volumes_equal_brute_force_in_their_order() {
    on(&[Device::WebGpu, Device::WebGl2], |rig| {
        let (mut random, effect) = (fastrand::Rng::with_seed(3), units(rig, 700));
        let (swarm, counted) = (rig.swarm(effect), rig.record::<AttributesChanged>());
        let positions: Vec<_> = (0..700).map(|_| random_vector(&mut random, 5.0)).collect();
        place(
            rig,
            swarm,
            positions
                .iter()
                .map(|&position| (Point::new(position), Unit { ammo: 40, ..default() })),
        );
        let ids: Vec<_> = rig.particles(swarm).iter().map(|particle| particle.id).collect();
        let (mut expected, mut counts) = (vec![Unit { ammo: 40, ..default() }; 700], Vec::new());
        // More volumes than one dispatch takes.
        for label in 0..500 {
            let (centre, size) =
                (random_vector(&mut random, 4.0), random_vector(&mut random, 6.0).abs());
            let (direction, angle) =
                (Dir3::new(random_vector(&mut random, 1.0)).unwrap(), 3.0 * random.f32());
            let (turn, chosen) = (Quat::from_axis_angle(*direction, angle), random.usize(..20));
            let is_inside = |index: usize| {
                let offset = (positions[index] - centre).as_dvec3();
                match label % 4 {
                    0 => index == chosen,
                    1 => offset.length() <= size.x.into(),
                    2 => (turn.as_dquat().inverse() * offset)
                        .abs()
                        .cmple(size.as_dvec3() / 2.0)
                        .all(),
                    _ => {
                        offset.length() <= size.x.into()
                            && offset.angle_between(direction.as_dvec3()) <= angle.into()
                    }
                }
            };
            let change = match label % 4 {
                0 => ChangeAttributes::of(ids[chosen]),
                1 => ChangeAttributes::within(swarm, Volume::sphere(centre, size.x)),
                2 => ChangeAttributes::within(
                    swarm,
                    Volume::cuboid(Isometry3d::new(centre, turn), size),
                ),
                _ => {
                    ChangeAttributes::within(swarm, Volume::cone(centre, direction, angle, size.x))
                }
            };
            let (amount, sets) = (random.i32(-30..30), random.u8(..5) == 0);
            let change =
                if sets { change.set("health", amount) } else { change.add("health", amount) };
            rig.world().trigger(change.add("ammo", amount).add("heat", 0.5).counted(label));
            let inside: Vec<_> = (0..700).filter(|&index| is_inside(index)).collect();
            counts.push((label, inside.len() as u32));
            for unit in inside {
                let unit = &mut expected[unit];
                unit.health = amount + if sets { 0 } else { unit.health };
                (unit.ammo, unit.heat) = (unit.ammo.saturating_add_signed(amount), unit.heat + 0.5);
            }
        }
        assert_eq!(attributes_of::<Unit>(rig, swarm), expected);
        assert_eq!(
            counted().iter().map(|event| (event.label, event.count)).collect::<Vec<_>>(),
            counts
        );
    });
}

#[test]
fn ten_blasts_take_ten_points_at_any_frame_rate_and_speed() {
    on_both_backends(|rig| {
        let effect = units(rig, 4).with(Planar);
        let effect = rig.effect(effect);
        for (fps, speed) in [(144, 1.0), (30, 1.0), (20, 0.1)] {
            rig.set_game_speed(speed);
            let swarm = rig.spawn(Swarm::new(effect.clone()));
            rig.world().trigger(
                Burst::new(swarm, 1)
                    .at(Vec3::Z * 50.0)
                    .with_attributes(Unit { health: 100, ..default() }),
            );
            rig.settle_all();
            rig.step(1);
            rig.run(10.0 / fps as f32, fps, |rig, _| {
                rig.world().trigger(
                    ChangeAttributes::within(swarm, Volume::sphere(Vec3::ZERO, 1.0))
                        .add("health", -1),
                );
            });
            assert_eq!(attributes_of::<Unit>(rig, swarm)[0].health, 90, "{fps}");
        }
    });
}

#[test]
fn what_does_not_fit_is_a_fault_that_names_both_sides_and_changes_nothing() {
    #[derive(Reflect, Default, Debug, PartialEq)]
    struct Wrong {
        health: f32,
    }
    on_both_backends(|rig| {
        let effect = units(rig, 4);
        let swarm = rig.swarm(effect);
        let fault = |rig: &mut Rig, words: &[&str]| {
            rig.step(1);
            let faults = rig.take_faults();
            assert!(
                faults.len() == 1 && words.iter().all(|word| faults[0].to_string().contains(word)),
                "{faults:?}"
            );
        };
        (0..2).for_each(|_| {
            rig.world().trigger(Burst::new(swarm, 1).with_attributes(Wrong { health: 1.0 }))
        });
        fault(rig, &["{ health: f32 }", "{ health: i32, heat: f32, home: vec2<f32>, ammo: u32 }"]);
        let all =
            || ChangeAttributes::within(swarm, Volume::sphere(Vec3::ZERO, 9.0)).add("ammo", 1);
        for (change, words) in [
            (all().add("helth", 1), ["no field `helth`", "health: i32"]),
            (all().add("health", 0.5), ["`health` is a `i32`", "0.5"]),
            (all().set("home", 1.0), ["`home` is a `vec2<f32>`", "1.0"]),
            (all().set("heat", f32::NAN), ["`heat`", "NaN"]),
            (
                ChangeAttributes::within(swarm, Volume::sphere(Vec3::ZERO, -1.0)).add("ammo", 1),
                ["radius", "-1"],
            ),
        ] {
            rig.world().trigger(change);
            fault(rig, &words);
        }
        assert_eq!(attributes_of::<Unit>(rig, swarm), [Unit::default(); 2]);
        assert!(rig.snapshot(swarm).attributes::<Wrong>().is_err());
    });
}

#[test]
fn a_change_that_names_an_effect_reaches_all_its_swarms() {
    on_both_backends(|rig| {
        let effect = units(rig, 9);
        let effect = rig.effect(effect.with(Pulse::of(1)));
        let (own, emitter) = (rig.spawn(Swarm::new(effect.clone())), rig.place(&effect, Vec3::X));
        rig.world().trigger(Burst::new(own, 1));
        let shared = rig.swarm_fed_by(emitter);
        rig.step(1);
        rig.world().trigger(
            ChangeAttributes::within(&effect, Volume::sphere(Vec3::ZERO, 2.0)).add("health", 3),
        );
        rig.step(1);
        assert_eq!([own, shared].map(|swarm| attributes_of::<Unit>(rig, swarm)[0].health), [3, 3]);
    });
}
