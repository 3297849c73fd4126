//! Rates, counts and rests that vary at random.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::rig::{Device, Rig};

/// The particles that each of 300 emitters has made.
fn counts(rig: &mut Rig, effect: &Effect, seconds: f32, fps: u32) -> Vec<usize> {
    let effect = rig.effect(effect.clone());
    let swarm = rig.spawn(Swarm::new(effect).with_seed(1));
    for index in 0..300 {
        rig.spawn((
            Emitter::new(swarm),
            Transform::from_xyz(index as f32, 0.0, 0.0),
            ChildOf(swarm),
        ));
    }
    rig.settle_all();
    rig.run(seconds, fps, |_, _| {});
    let mut counts = vec![0; 300];
    rig.particles(swarm)
        .iter()
        .for_each(|particle| counts[particle.position.x.round() as usize] += 1);
    rig.world().despawn(swarm);
    counts
}

#[test]
fn random_rates_counts_and_rests_fill_their_ranges_and_ignore_the_frame_rate() {
    let mut rig = Rig::new(Device::NoRenderer);
    let plain = Effect::new(100_000);
    let resting = Cycle::looping(0.01).resting_between(0.04, 0.14);
    for (effect, seconds, least, most) in [
        (plain.clone().with(Rate::between(20.0, 60.0)), 1.0, 20, 60),
        (plain.clone().with(Pulse::between(3, 7)), 0.5, 3, 7),
        (plain.with(Pulse::of(1)).with(resting), 1.0, 10, 11),
    ] {
        let found = counts(&mut rig, &effect, seconds, 20);
        assert_eq!(found, counts(&mut rig, &effect, seconds, 144));
        let range = [found.iter().min(), found.iter().max()].map(|count| *count.unwrap());
        assert!(
            range[0].abs_diff(least) <= least / 10 && range[1].abs_diff(most) <= most / 10,
            "{range:?}"
        );
        let mean = found.iter().sum::<usize>() as f32 / 300.0;
        assert!((2.0 * mean / (least + most) as f32 - 1.0).abs() < 0.05, "{mean}");
    }
}
