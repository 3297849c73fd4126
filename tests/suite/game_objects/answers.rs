//! An octree's answers say who made each particle, and what its attributes were.

use std::collections::HashMap;

use bevy::ecs::system::RunSystemOnce;
use bevy_motes::GpuRead;

use super::*;

fn ask(rig: &mut Rig, swarm: Entity, probes: &[Probe]) -> GpuRead<Answers<ParticleId>> {
    let probes = probes.to_vec();
    rig.world().run_system_once(move |swarms: Swarms| swarms.ask(swarm, probes.clone())).unwrap()
}

fn data_by_id(rig: &mut Rig, swarm: Entity) -> HashMap<ParticleId, ParticleData> {
    let snapshot = rig.snapshot(swarm);
    (snapshot.iter().enumerate())
        .map(|(index, own)| (own.id, snapshot.data(index).unwrap()))
        .collect()
}

#[test]
fn found_particles_have_the_data_of_the_instant_of_the_question() {
    // The second has a list that is too long for the GPU to sort.
    let probes = [
        Probe::nearest(Vec3::ZERO, 3),
        Probe::nearest(Vec3::X, 90),
        Probe::sphere(Vec3::ZERO, 99.0),
        Probe::cone(Vec3::ZERO, Dir3::Y, 3.0, 99.0).listing(40),
        Probe::ray(Ray3d::new(Vec3::NEG_X * 9.0, Dir3::X), 5.0).listing(70),
    ];
    on_both_backends(|rig| {
        let effect = units(rig, 200).with(Octree::default()).with(Lifetime::seconds(99.0));
        let swarm = rig.swarm(effect.with(Shape::sphere(2.0)));
        let random = &mut fastrand::Rng::with_seed(1);
        let unit = |health| Unit { health, heat: 0.5, home: vec2(1.0, health as f32), ammo: 7 };
        place(
            rig,
            swarm,
            (0..100).map(|health| (Point::new(random_vector(random, 2.0)), unit(health))),
        );
        let thrower = rig.spawn(());
        rig.world().trigger(
            Burst::new(swarm, 20).with_tag(5).fired_by(thrower).with_attributes(unit(500)),
        );
        rig.step(2);
        rig.get_mut::<Swarm>(swarm).paused = true;

        let before = data_by_id(rig, swarm);
        assert_eq!(
            before.values().filter(|data| (data.emitter, data.tag) == (Some(thrower), 5)).count(),
            20
        );
        let read = ask(rig, swarm, &probes);
        // The swarm changes while the answers are on their way.
        rig.get_mut::<Swarm>(swarm).clear();
        let answers = rig.finish(read).unwrap();
        let lens = answers.iter().map(|answer| answer.particles().len());
        assert_eq!(Vec::from_iter(lens), [3, 90, 0, 40, 70]);
        for (found, data) in answers.iter().flat_map(|answer| answer.particles()) {
            assert_eq!(data, before[&found.id]);
            let health = if data.tag == 5 { 500 } else { found.id.serial() as i32 };
            assert_eq!(data.attributes.get::<Unit>().unwrap(), unit(health));
        }
    });
}

#[test]
fn a_probe_on_an_entity_names_the_one_emitter_of_a_swarm_with_no_other_data() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(9).with(Pulse::of(2)).with(Octree::default()));
        let emitter = rig.spawn(Emitter::new(swarm));
        let sight = rig.spawn(SwarmProbe::new(swarm, Probe::nearest(Vec3::ZERO, 1)));
        rig.step(2);
        let (_, data) = rig
            .until("a particle", |rig| rig.get::<SwarmProbe>(sight).answer()?.particles().next());
        assert_eq!((data.emitter, data.tag, data.attributes.is_empty()), (Some(emitter), 0, true));
    });
}
