//! Sensors report the particles that enter and leave them.

use super::*;

#[test]
fn each_particle_enters_and_leaves_once_however_fast_it_is_and_however_it_goes() {
    on(&[Device::WebGpu, Device::Downlevel, Device::WebGl2], |rig| {
        let effect = rig.effect(Effect::new(9).with(Launch::velocity(Vec3::X)));
        for fps in [20, 144] {
            let (swarm, sensor) = (
                rig.spawn(Swarm::new(effect.clone())),
                rig.spawn(ParticleSensor::sphere(1.0).with_events()),
            );
            let (entered, left) = (rig.record::<ParticleEntered>(), rig.record::<ParticleLeft>());
            // One passes within a step, one slowly, one is born inside and stays, one is killed inside, and one misses.
            for (tag, (x, y, speed)) in (0..).zip([
                (-30.0, 0.9, 500.0),
                (-2.0, 0.0, 10.0),
                (0.0, 0.0, 0.0),
                (0.0, 0.5, 0.0),
                (-30.0, 1.01, 500.0),
            ]) {
                rig.world().trigger(
                    Burst::new(swarm, 1).at(Vec3::new(x, y, 0.0)).with_speed(speed).with_tag(tag),
                );
            }
            rig.settle_all();
            rig.run(0.5, fps, |_, _| {});
            rig.frames(3);
            let tags = || {
                let mut tags: [Vec<_>; 2] = [
                    entered().iter().map(|event| event.tag).collect(),
                    left().iter().map(|event| event.tag).collect(),
                ];
                tags.iter_mut().for_each(|own| own.sort());
                tags
            };
            assert_eq!(tags(), [vec![0, 1, 2, 3], vec![0, 1]], "{fps}");
            let killed = entered().into_iter().find(|event| event.tag == 3).unwrap().particle;
            rig.world().trigger(KillParticle::new(killed));
            rig.step(1);
            rig.frames(3);
            assert_eq!(
                (tags()[1].clone(), left().last().unwrap().particle),
                (vec![0, 1, 3], killed)
            );
            rig.world().despawn(swarm);
            rig.frames(3);
            assert_eq!(tags(), [[0, 1, 2, 3]; 2]);
            rig.world().despawn(sensor);
        }
    });
}
