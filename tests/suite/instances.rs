//! Each emitter and burst is whole, however many share its swarm.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex},
};

use bevy::{
    log::{tracing, tracing_subscriber},
    prelude::*,
};
use bevy_motes::{GrowthLimit, ParticleState, prelude::*};

use crate::{
    picture::{PIXELS, Picture, SIDE},
    rig::{Device, Rig, everywhere, on_both_backends},
};

/// Places emitters at x = 0, 100, 200 and so on, and returns their swarm and them.
fn row_of<const N: usize>(rig: &mut Rig, effect: &Handle<Effect>) -> (Entity, [Entity; N]) {
    let emitters = std::array::from_fn(|index| rig.place(effect, Vec3::X * 100.0 * index as f32));
    (rig.swarm_fed_by(emitters[0]), emitters)
}

/// How many particles are at each of those places.
pub fn counts<const N: usize>(rig: &mut Rig, swarm: Entity) -> [u32; N] {
    let mut counts = [0; N];
    rig.particles(swarm)
        .iter()
        .for_each(|one| counts[(one.position.x / 100.0).round() as usize] += 1);
    counts
}

#[test]
fn eight_campfires_are_equal() {
    on_both_backends(|rig| {
        let text = include_str!("../../assets/effects/flames.motes.ron");
        let motion = &text[..text.find("body:").unwrap()];
        let path = rig.save("flames.motes.ron", &format!("{motion})"));
        let flames = rig.world().resource::<AssetServer>().load(path);
        let (swarm, _) = row_of::<8>(rig, &flames);
        rig.step(40);
        // 36 a second for 0.75 seconds.
        let counts = counts::<8>(rig, swarm);
        assert!(counts.iter().all(|count| count.abs_diff(27) <= 4), "{counts:?}");
        assert_eq!(rig.stats(swarm).dropped, 0);
    });
}

#[test]
fn a_greedy_instance_stops_at_the_capacity_and_takes_nothing_from_the_others() {
    everywhere(|rig| {
        let sparks = rig.effect(Effect::new(70));
        let effect = Effect::new(50).with(Rate(60.0)).with(SubEmitter::on_birth(sparks, 3));
        let effect = rig.effect(effect);
        let (swarm, [_, greedy, _]) = row_of(rig, &effect);
        rig.get_mut::<Emitter>(greedy).rate = 7.0;
        rig.world().trigger(Burst::new(&effect, 1_000).at(Vec3::X * 300.0));
        rig.world().trigger(Burst::new(&effect, 2).at(Vec3::X * 400.0));
        rig.step(10);
        assert_eq!(counts(rig, swarm), [10, 50, 10, 50, 2]);
        let stats = rig.stats(swarm);
        assert_eq!((stats.alive, stats.dropped, stats.capacity), (122, 20 + 950, 250));
        let child = rig.get::<Children>(swarm)[0];
        assert_eq!(counts(rig, child), [30, 70, 30, 70, 6]);
    });
}

#[test]
fn a_full_swarm_thins_all_its_emitters_alike() {
    on_both_backends(|rig| {
        let torch = Effect::new(1_000).with(Rate(800.0)).with(Lifetime::between(0.1, 0.4));
        let fixed = rig.swarm(torch.clone());
        (0..10).for_each(|index| {
            _ = rig
                .spawn((Emitter::new(fixed), Transform::from_xyz(100.0 * index as f32, 0.0, 0.0)))
        });
        rig.world().insert_resource(GrowthLimit(1_000));
        let torch = rig.effect(torch);
        let (shared, _) = row_of::<10>(rig, &torch);
        rig.step(50);
        for swarm in [fixed, shared] {
            let counts = counts::<10>(rig, swarm);
            assert!(counts.iter().all(|&count| (75..=110).contains(&count)), "{counts:?}");
            assert!(counts.iter().sum::<u32>() <= 1_000);
        }
    });
}

#[test]
fn lowering_the_limit_removes_nothing_and_admits_no_more_until_there_is_room() {
    everywhere(|rig| {
        let effect = rig.effect(Effect::new(500).with(Lifetime::seconds(0.5)));
        let (swarm, _) = row_of::<1>(rig, &effect);
        let fire = |rig: &mut Rig, place: u32| {
            rig.world().trigger(Burst::new(&effect, 500).at(Vec3::X * 100.0 * place as f32))
        };
        (0..4).for_each(|place| fire(rig, place));
        rig.step(2);
        rig.world().insert_resource(GrowthLimit(600));
        fire(rig, 4);
        rig.step(5);
        assert_eq!(counts(rig, swarm), [500, 500, 500, 500, 0]);
        rig.step(30);
        (0..2).for_each(|place| fire(rig, place));
        rig.step(1);
        assert_eq!(counts(rig, swarm), [300, 300]);
    });
}

#[test]
fn the_log_tells_of_dropped_particles_once_with_the_fix() {
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);

    impl Write for Log {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    on_both_backends(|rig| {
        let (log, effect) = (Log::default(), rig.effect(Effect::new(7).with(Rate(300.0))));
        let writer = log.clone();
        let subscriber = tracing_subscriber::fmt().with_writer(move || writer.clone()).finish();
        tracing::subscriber::with_default(subscriber, || {
            let (swarm, _) = row_of::<3>(rig, &effect);
            rig.step(10);
            assert_eq!(rig.stats(swarm).dropped, 3 * (50 - 7));
        });
        let text = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
        assert_eq!(
            text.matches("more than the capacity of 7; raise the capacity").count(),
            1,
            "{text}"
        );
    });
}

#[test]
fn an_emitter_that_has_long_been_idle_starts_where_it_is() {
    on_both_backends(|rig| {
        let effect = rig.effect(Effect::new(50).with(Rate(600.0)).with(Lifetime::seconds(0.05)));
        let (swarm, [stopped, hidden]) = row_of(rig, &effect);
        rig.step(2);
        rig.get_mut::<Emitter>(stopped).active = false;
        rig.insert(hidden, Visibility::Hidden);
        rig.step(15);
        [stopped, hidden]
            .into_iter()
            .for_each(|emitter| rig.get_mut::<Transform>(emitter).translation.x += 200.0);
        rig.step(2);
        rig.get_mut::<Emitter>(stopped).active = true;
        rig.insert(hidden, Visibility::Visible);
        rig.step(2);
        assert_eq!(counts(rig, swarm), [0, 0, 20, 20]);
    });
}

/// Running, these ten need 2,750 places. Nearly half of the particles of the last five seconds are dead.
#[test]
fn prewarm_fills_all_emitters_that_fit() {
    on_both_backends(|rig| {
        let torch = |capacity| {
            Effect::new(capacity)
                .with(Rate(100.0))
                .with(Lifetime::between(0.5, 5.0))
                .with(Prewarm(10.0))
        };
        let fixed = rig.swarm(torch(3_000));
        (0..10).for_each(|index| {
            _ = rig
                .spawn((Emitter::new(fixed), Transform::from_xyz(100.0 * index as f32, 0.0, 0.0)))
        });
        let torch = rig.effect(torch(320));
        let (shared, _) = row_of::<10>(rig, &torch);
        rig.step(1);
        for swarm in [fixed, shared] {
            let counts = counts::<10>(rig, swarm);
            assert!(counts.iter().all(|count| count.abs_diff(275) < 35), "{counts:?}");
            assert_eq!(rig.stats(swarm).dropped, 0);
        }
    });
}

#[test]
fn a_swarm_keeps_ids_tints_and_trails_while_it_grows_and_shrinks() {
    everywhere(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        // The first is in a slab, and the second has buffers of its own.
        for capacity in [3_000, 100_000] {
            let effect = Effect::new(capacity)
                .with(Lifetime::seconds(3.0))
                .with(Size(0.5))
                .with(Trail::new(3.0).segments(8))
                .with(Launch::velocity(Vec3::X));
            let [growing, fixed] = [effect.clone(), effect].map(|effect| rig.effect(effect));
            let fixed = rig.spawn(Swarm::new(fixed));
            let keeper = rig.spawn(Emitter::new(&growing));
            let swarm = rig.swarm_fed_by(keeper);
            rig.world().trigger(
                Burst::new(&growing, 1).at(Vec3::new(-3.0, 2.0, 0.0)).with_tint(LinearRgba::RED),
            );
            rig.world().trigger(
                Burst::new(fixed, 1).at(Vec3::new(-3.0, -2.0, 0.0)).with_tint(LinearRgba::RED),
            );
            rig.step(20);
            let (id, small) = (rig.particles(swarm)[0].id, rig.stats(swarm).memory.total_bytes());
            let consumer = rig.spawn((
                ParticleSensor::sphere(50.0).consuming(),
                Transform::from_xyz(0.0, 560.0, 0.0),
            ));
            rig.settle_all();
            (0..2)
                .for_each(|_| rig.world().trigger(Burst::new(&growing, 3_000).at(Vec3::Y * 500.0)));
            rig.step(2);
            let large = rig.stats(swarm);
            assert!(large.alive == 6_001 && large.memory.total_bytes() > 10 * small, "{large:?}");
            rig.get_mut::<Transform>(consumer).translation.y = 500.0;
            rig.step(3);
            rig.frames(125);
            rig.step(20);
            assert!(rig.stats(swarm).memory.total_bytes() < large.memory.total_bytes() / 8);
            assert!(rig.particles(swarm).iter().map(|one| one.id).eq([id]));
            let picture = Picture::of(rig, camera);
            assert!(picture.at(-2.7, 2.0).x > 0.05 && picture.total().y == 0.0);
            for (at, light) in picture.pixels().filter(|(at, _)| at.y > 0.0) {
                picture.assert_at(at.x, at.y - 4.0, light.into());
            }
            [keeper, swarm, fixed, consumer]
                .into_iter()
                .for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}

#[test]
fn memory_follows_the_need_of_a_thousand_emitters_and_is_given_back() {
    on_both_backends(|rig| {
        let effect =
            rig.effect(Effect::new(1_000_000).with(Rate(60.0)).with(Lifetime::seconds(0.1)));
        let crowd: Vec<_> = (0..1_000).map(|_| rig.place(&effect, Vec3::ZERO)).collect();
        let last = rig.place(&effect, Vec3::X * 100.0);
        let swarm = rig.swarm_fed_by(last);
        rig.step(12);
        let stats = rig.stats(swarm);
        assert!(stats.alive == 6_006 && stats.memory.total_bytes() < 4 << 20, "{stats:?}");

        // The last has the highest index, and gets a low one with its particles.
        crowd.into_iter().for_each(|emitter| _ = rig.world().despawn(emitter));
        rig.step(12);
        rig.frames(125);
        assert_eq!(counts(rig, swarm), [0, 6]);
        let finished = rig.record::<EmitterFinished>();
        rig.get_mut::<Emitter>(last).active = false;
        rig.step(4);
        assert!(rig.stats(swarm).memory.total_bytes() < 40 << 10 && finished().is_empty());
        rig.step(6);
        assert_eq!(finished().len(), 1);
    });
}

#[test]
fn gravity_goes_on_while_its_swarm_grows() {
    on_both_backends(|rig| {
        let stars = Effect::new(600)
            .with(Shape::sphere(1.0))
            .with(MutualGravity::new(0.01).softening(0.1).theta(0.0));
        let shared = rig.effect(stars);
        let keeper = rig.spawn(Emitter::new(&shared));
        let grown = rig.swarm_fed_by(keeper);
        let fixed = rig.swarm(
            Effect::new(2_000)
                .with(Shape::sphere(1.0))
                .with(MutualGravity::new(0.01).softening(0.1).theta(0.0)),
        );
        for count in [200, 600, 600] {
            [grown, fixed]
                .into_iter()
                .for_each(|swarm| rig.world().trigger(Burst::new(swarm, count)));
            rig.step(2);
        }
        let [grown, fixed] = [grown, fixed].map(|swarm| rig.particles(swarm));
        assert_eq!(grown.len(), 1_400);
        assert!(
            grown
                .iter()
                .zip(fixed)
                .all(|(one, other)| one.velocity.abs_diff_eq(other.velocity, 1e-5))
        );
    });
}

#[test]
fn swarms_of_one_effect_differ_unless_their_seeds_are_given() {
    let mut rig = Rig::new(Device::NoRenderer);
    let effect = rig.effect(Effect::new(4).with(Shape::sphere(1.0)));
    let new = || Swarm::new(effect.clone());
    // The first has the seed 0 until the last two are given it.
    let first = rig.spawn(new());
    rig.frames(10);
    let [second, one, other] =
        [new(), new().with_seed(0), new().with_seed(0)].map(|swarm| rig.spawn(swarm));
    let clone = rig.world().entity_mut(first).clone_and_spawn();
    let keeper = rig.spawn(Emitter::new(&effect));
    let shared = rig.swarm_fed_by(keeper);
    let all = [first, second, clone, shared, one, other];
    all.iter().for_each(|&swarm| rig.world().trigger(Burst::new(swarm, 1)));
    rig.step(1);
    let places =
        all.map(|swarm| rig.particles(swarm)[0]).map(|ParticleState { position, .. }| position);
    assert!((0..5).all(|index| !places[..index].contains(&places[index])), "{places:?}");
    assert_eq!(places[4], places[5]);
}

#[test]
fn the_sub_emitters_of_two_swarms_differ_too() {
    let mut rig = Rig::new(Device::NoRenderer);
    let sparks = rig.effect(Effect::new(4).with(Shape::sphere(1.0)));
    let effect = rig.effect(Effect::new(4).with(SubEmitter::on_birth(sparks, 1)));
    let swarms = [None, None, Some(7), Some(7)].map(|seed| {
        let swarm = Swarm::new(effect.clone());
        rig.spawn(seed.into_iter().fold(swarm, Swarm::with_seed))
    });
    rig.settle_all();
    swarms.iter().for_each(|&swarm| rig.world().trigger(Burst::new(swarm, 1)));
    rig.step(1);
    let [a, b, c, d] = swarms.map(|swarm| {
        let child = rig.get::<Children>(swarm)[0];
        rig.particles(child)[0].position
    });
    assert!(a != b && a != c && b != c && c == d, "{a} {b} {c} {d}");
}

/// The memory of a sub-emitter's swarm is sized before its events are known, so too low a bound would lose some.
#[test]
fn every_event_finds_room_at_any_frame_rate() {
    on_both_backends(|rig| {
        let mut random = fastrand::Rng::with_seed(1);
        rig.spawn((
            ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)),
            Transform::from_xyz(0.0, -1.0, 0.0),
        ));
        let dust = rig.effect(Effect::new(1 << 16).with(Lifetime::seconds(0.03)));
        let sparks = Effect::new(1 << 16).with(Lifetime::seconds(0.03));
        let sparks = rig.effect(sparks.with(SubEmitter::on_death(dust, 2)));
        let rain = Effect::new(1_000)
            .with(Launch::velocity(Vec3::Y * -12.0))
            .with(Collision::die())
            .with(SubEmitter::on_birth(sparks.clone(), 3))
            .with(SubEmitter::on_collision(sparks.clone(), 4))
            .with(SubEmitter::on_death(sparks, 5));
        let rain = rig.effect(rain);
        let keeper = rig.spawn(Emitter::new(&rain));
        let swarm = rig.swarm_fed_by(keeper);
        let mut drops = 0;
        for fps in [15, 144] {
            rig.run(0.3, fps, |rig, _| {
                if random.u32(..fps) < 14 {
                    let count = random.u32(100..400);
                    rig.world().trigger(Burst::new(&rain, count).at(Vec3::Y * random.f32()));
                    drops += u64::from(count);
                }
            });
        }
        rig.step(16);
        let children = rig.get::<Children>(swarm).to_vec();
        for (child, count) in children.into_iter().zip([3, 4, 5]) {
            let grandchild = rig.get::<Children>(child)[0];
            let spawned = [child, grandchild].map(|swarm| rig.stats(swarm).spawned);
            assert!(drops > 500);
            assert_eq!(spawned, [drops * count, drops * count * 2]);
        }
    });
}

#[test]
fn no_event_is_lost_when_its_count_is_raised_before_the_counts_come_back() {
    let mut rig = Rig::pipelined(Device::Native);
    let stars = rig.effect(Effect::new(20_000));
    let rockets = |count| {
        Effect::new(100)
            .with(Lifetime::seconds(0.1))
            .with(SubEmitter::on_death(stars.clone(), count))
    };
    for steps in 2..5 {
        let effect = rig.effect(rockets(1));
        let keeper = rig.spawn(Emitter::new(&effect));
        let swarm = rig.swarm_fed_by(keeper);
        rig.world().trigger(Burst::new(&effect, 100));
        rig.step(steps);
        rig.edit(&effect, |effect| *effect = rockets(200));
        rig.step(8);
        let child = rig.get::<Children>(swarm)[0];
        assert_eq!(rig.stats(child).alive, 20_000, "after {steps} steps");
    }
}

#[test]
fn an_effect_that_changes_its_space_plays_again_in_the_new_one() {
    on_both_backends(|rig| {
        let effect = rig.effect(Effect::new(3).with(Pulse::of(3)));
        let (swarm, [emitter]) = row_of(rig, &effect);
        for (space, expected) in [(Space::Local, [0, 3]), (Space::World, [3, 0])] {
            rig.get_mut::<Transform>(emitter).translation.x = 0.0;
            rig.edit(&effect, |effect| *effect = effect.clone().with(space));
            rig.settle_all();
            rig.step(1);
            rig.get_mut::<Transform>(emitter).translation.x = 100.0;
            rig.step(1);
            assert_eq!(counts(rig, swarm), expected);
        }
    });
}

#[test]
fn a_small_swarm_does_not_keep_the_working_memory_of_a_large_one() {
    let mut rig = Rig::new(Device::Native);
    let [large, small] = [200_000, 100].map(|capacity| {
        let swarm =
            rig.swarm(Effect::new(capacity).with(Shape::sphere(5.0)).with(Flocking::new(1.0, 1.0)));
        rig.world().trigger(Burst::new(swarm, 10));
        rig.step(2);
        swarm
    });
    rig.world().despawn(large);
    rig.step(70);
    assert!(rig.storage_bytes() < 100_000, "{}", rig.storage_bytes());
    assert_eq!(rig.stats(small).alive, 10);
}
