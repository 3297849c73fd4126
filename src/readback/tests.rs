//! Delivery when the GPU's completions are late and out of order.

use std::sync::atomic::Ordering::Relaxed;

use crate::{
    prelude::*,
    rig::{Device, Rig},
};

#[test]
fn completions_held_back_and_released_in_reverse_never_turn_time_back() {
    let mut rig = Rig::new(Device::Native);
    let swarm = rig.swarm(Effect::new(200).with(Rate(60.0)));
    rig.world().entity_mut(swarm).insert((Emitter::new(swarm), ReadParticles::continuously()));
    rig.frames(3);
    let ring = rig.compute().ring();

    let mut latest = [0, 0];
    let mut check = |rig: &Rig| {
        let (stats, snapshot) = (rig.get::<SwarmStats>(swarm), rig.get::<ParticleSnapshot>(swarm));
        assert_eq!((u64::from(stats.alive), snapshot.len() as u64), (stats.step, snapshot.step()));
        assert!(stats.step >= latest[0] && snapshot.step() >= latest[1]);
        latest = [stats.step, snapshot.step()];
        latest
    };
    for round in 0..20 {
        let before = check(&rig);
        for _ in 0..10 {
            rig.step(1);
            ring.ranges_in_flight()
                .iter()
                .for_each(|range| range.chunk.held_back.store(true, Relaxed));
            assert_eq!(check(&rig), before, "a result arrived while it was held back");
        }
        for range in ring.ranges_in_flight().into_iter().rev() {
            range.chunk.held_back.store(false, Relaxed);
            rig.frame();
            check(&rig);
        }
        rig.frames(2);
        assert_eq!(check(&rig), [10 * (round + 1); 2]);
    }
}
