//! Questions for swarms that come and go, and orders for the particles that answers name.

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use bevy_motes::{ComputeError, GpuRead, SwarmError, prelude::*};

use super::with_tree;
use crate::{
    reference::uniform,
    rig::{BACKENDS, Device, Rig, on_both_backends, on_every_path},
};

fn ask(rig: &mut Rig, swarm: Entity, probe: Probe) -> GpuRead<Answers<ParticleId>> {
    rig.world().run_system_once(move |swarms: Swarms| swarms.ask(swarm, [probe])).unwrap()
}

#[test]
fn a_paused_swarm_is_answered_and_its_particles_are_killed_and_pushed_by_id() {
    on_every_path(|rig| {
        let points: Vec<_> =
            (0..6_000).map(|index| Point::new(Vec3::X * (6_000 - index) as f32)).collect();
        let (swarm, deaths) = (
            rig.swarm_of(with_tree(6_000).with(ReportDeaths), &points),
            rig.record::<ParticleDied>(),
        );
        rig.world().resource_mut::<Time<Virtual>>().pause();
        let nearest = |rig: &mut Rig| {
            let read = ask(rig, swarm, Probe::nearest(Vec3::ZERO, 2));
            rig.finish(read).unwrap().get(0).unwrap().points().collect::<Vec<_>>()
        };
        let found = nearest(rig);
        assert!(
            found
                .iter()
                .map(|point| (point.id.serial(), point.distance))
                .eq([(5_999, 1.0), (5_998, 2.0)])
        );
        for _ in 0..2 {
            rig.world().trigger(KillParticle::new(found[0].id));
            rig.world().trigger(PushParticle::new(found[1].id, Vec3::X * -30.0));
            rig.step(1);
        }
        let after = nearest(rig);
        assert!(
            after[0].id == found[1].id
                && (after[0].distance - 0.5).abs() < 1e-5
                && rig.stats(swarm).alive == 5_999
        );
        assert!(deaths().iter().map(|death| death.particle).eq([found[0].id]));

        // A new swarm numbers its particles from 0 again, but the old ids do not name them.
        rig.world().despawn(swarm);
        let new = rig.swarm_of(with_tree(6_000), &points);
        rig.world().trigger(KillParticle::new(found[1].id));
        rig.step(1);
        assert_eq!(rig.stats(new).alive, 6_000);
    });
}

#[test]
fn ids_in_answers_and_orders_have_all_their_bits() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(with_tree(2));
        [1, u32::MAX].into_iter().for_each(|count| rig.world().trigger(Burst::new(swarm, count)));
        rig.step(1);
        let second = rig.particles(swarm)[1].id;
        rig.world().trigger(KillParticle::new(second));
        rig.step(1);
        rig.world().trigger(Burst::new(swarm, 1).at(Vec3::X));
        rig.step(1);
        let read = ask(rig, swarm, Probe::nearest(Vec3::X, 1));
        let late = rig.finish(read).unwrap().get(0).unwrap().first().unwrap().id;
        assert_eq!(late.serial(), 1 << 32);
        rig.world().trigger(KillParticle::new(late));
        rig.step(1);
        assert!(rig.particles(swarm).iter().map(|particle| particle.id.serial()).eq([0]));
    });
}

#[test]
fn a_question_for_a_swarm_that_goes_away_is_cancelled() {
    for device in BACKENDS {
        let mut rig = Rig::pipelined(device);
        let everything = Probe::sphere(Vec3::ZERO, f32::INFINITY);
        let old = rig.swarm_of(with_tree(100), &uniform(100, 1));
        let (read, standing) =
            (ask(&mut rig, old, everything), rig.spawn(SwarmProbe::new(old, everything)));
        // A frame sends it to the GPU, and would bring the CPU's answer.
        rig.frames((device == Device::Native).into());
        rig.world().despawn(old);
        let new = rig.swarm_of(with_tree(100), &uniform(7, 1));
        assert_eq!(rig.finish(read).err(), Some(ComputeError::Cancelled));
        assert!(rig.get::<SwarmProbe>(standing).answer().is_none());
        rig.insert(standing, SwarmProbe::new(new, everything));
        assert_eq!(
            rig.until("an answer", |rig| Some(rig.get::<SwarmProbe>(standing).answer()?.count())),
            7
        );
        let _pending = ask(&mut rig, new, everything);
        rig.quit();
    }
}

#[test]
fn standing_probes_move_with_their_entities_and_need_an_octree() {
    on_both_backends(|rig| {
        let swarm = rig.swarm_of(
            with_tree(2),
            &[Vec3::X * 5.0, Vec3::Z * -5.0].map(|place| Point::new(place + Vec3::Y)),
        );
        let ray = Probe::ray(Ray3d::new(Vec3::ZERO, Dir3::NEG_Z), 0.5);
        let guns = [Vec3::NEG_Z, Vec3::X, Vec3::Z].map(|aim| {
            rig.spawn((
                SwarmProbe::new(swarm, ray),
                Transform::from_xyz(0.0, 1.0, 0.0)
                    .looking_to(aim, Vec3::Y)
                    .with_scale(Vec3::splat(3.0)),
            ))
        });
        rig.step(4);
        let seen = guns.map(|gun| {
            rig.get::<SwarmProbe>(gun)
                .answer()
                .unwrap()
                .first()
                .map(|found| (found.id.serial(), (found.distance * 100.0).round()))
        });
        assert_eq!(seen, [Some((1, 450.0)), Some((0, 450.0)), None]);
        assert!((2..=3).contains(&rig.get::<SwarmProbe>(guns[0]).stamp().unwrap().step));

        let plain = rig.swarm(Effect::new(1));
        rig.spawn(SwarmProbe::new(plain, ray));
        let read = ask(rig, plain, ray);
        assert!(rig.finish(read).is_err_and(|error| error.to_string().contains("`Octree`")));
        rig.frames(3);
        assert_eq!((rig.take_faults(), rig.take_errors().len()), (vec![SwarmError::NoOctree], 1));
    });
}

#[test]
fn a_question_may_name_an_effect_whose_shared_swarm_comes_and_goes() {
    on_both_backends(|rig| {
        let effect = rig.effect(with_tree(10).with(Lifetime::seconds(0.2)));
        let probe = Probe::sphere(Vec3::X, 0.5);
        let watcher = rig.spawn(SwarmProbe::new(&effect, probe));
        let counts = |rig: &mut Rig| {
            let effect = effect.clone();
            let read =
                rig.world().run_system_once(move |swarms: Swarms| swarms.ask(&effect, [probe]));
            let asked = rig.finish(read.unwrap()).unwrap().get(0).unwrap().count();
            (asked, rig.get::<SwarmProbe>(watcher).answer().map(|answer| answer.count()))
        };
        for count in [3, 5] {
            assert_eq!(counts(rig), (0, None));
            rig.world().trigger(Burst::new(&effect, count).at(Vec3::X));
            rig.settle_all();
            rig.step(5);
            assert_eq!(counts(rig), (count, Some(count)));
            rig.step(80);
        }
    });
}
