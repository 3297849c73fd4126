//! A full swarm is shared among emitters whose births come at different times.

use bevy::prelude::*;
use bevy_motes::{GrowthLimit, prelude::*};

use crate::{
    instances::counts,
    rig::{Rig, everywhere, on_both_backends},
};

/// The steps of one round of `puffs`.
const ROUND: u32 = 12;

/// Pulses of 50 that live for so many steps, in a swarm of 100.
fn puffs(steps: f32) -> Effect {
    let puffs = Effect::new(100).with(Pulse::of(50)).with(Cycle::looping(ROUND as f32 / 60.0));
    puffs.with(Lifetime::seconds((steps - 0.3) / 60.0))
}

/// Starts an emitter with each rate, `gap` steps apart, at x = 0, 100, 200 and so on.
fn stagger<const N: usize>(rig: &mut Rig, swarm: Entity, rates: [f32; N], gap: u32) -> [Entity; N] {
    std::array::from_fn(|index| {
        let place = Transform::from_xyz(100.0 * index as f32, 0.0, 0.0);
        let emitter = rig.spawn((Emitter::new(swarm).with_rate(rates[index]), place));
        rig.step(gap);
        emitter
    })
}

#[track_caller]
fn assert_near<const N: usize>(counts: [u32; N], expected: [u32; N]) {
    let is_near = counts.iter().zip(expected).all(|(count, own)| count.abs_diff(own) <= 2);
    assert!(is_near, "{counts:?}, not {expected:?}");
}

#[test]
fn a_full_swarm_is_shared_among_pulses_that_are_out_of_phase() {
    everywhere(|rig| {
        let puffs = Effect::new(100).with(Pulse::of(50)).with(Cycle::looping(0.25));
        let swarm = rig.swarm(puffs.with(Lifetime::seconds(0.245)));
        for (index, rate) in [1.0, 1.0, 1.0, 2.0].into_iter().enumerate() {
            rig.spawn((
                Emitter::new(swarm).with_rate(rate),
                Transform::from_xyz(100.0 * index as f32, 0.0, 0.0),
            ));
            rig.step(2);
        }
        rig.step(45);
        assert_eq!(counts(rig, swarm), [20, 20, 20, 40]);
    });
}

#[test]
fn each_emitter_keeps_the_same_share_until_all_fit_again() {
    everywhere(|rig| {
        let swarm = rig.swarm(puffs(12.0));
        let [.., third, fourth] = stagger(rig, swarm, [1.0, 1.0, 1.0, 2.0], 2);
        rig.step(3 * ROUND);
        assert_near(counts(rig, swarm), [20, 20, 20, 40]);
        [third, fourth].into_iter().for_each(|emitter| _ = rig.world().despawn(emitter));
        // In the first round, the particles of those two still take room.
        rig.step(2 * ROUND);
        assert_eq!(counts(rig, swarm), [50, 50]);
    });
}

#[test]
fn only_pulses_that_are_alive_together_divide_the_room() {
    on_both_backends(|rig| {
        // Of the six, three are alive at a time.
        let swarm = rig.swarm(puffs(6.0));
        stagger(rig, swarm, [1.0; 6], 2);
        rig.step(3 * ROUND - 1);
        assert_near(counts(rig, swarm), [0, 0, 0, 33, 33, 33]);
        rig.step(ROUND / 2);
        assert_near(counts(rig, swarm), [33, 33, 33, 0, 0, 0]);
    });
}

#[test]
fn pulses_that_fit_are_whole_as_soon_as_a_burst_has_passed() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(puffs(3.0));
        stagger(rig, swarm, [1.0; 4], 3);
        rig.world().trigger(Burst::new(swarm, 10_000));
        rig.step(3);
        let dropped = rig.stats(swarm).dropped;
        rig.step(3 * ROUND);
        assert!(dropped >= 9_900);
        assert_eq!(rig.stats(swarm).dropped, dropped);
    });
}

#[test]
fn a_swarm_that_has_long_been_full_fills_again_at_once_when_particles_are_taken() {
    on_both_backends(|rig| {
        let coins = Effect::new(100).with(Pulse::of(10)).with(Cycle::looping(2.0 / 60.0));
        let swarm = rig.swarm(coins);
        stagger(rig, swarm, [1.0; 2], 1);
        rig.step(40);
        for coin in &rig.particles(swarm)[..60] {
            rig.world().trigger(KillParticle::new(coin.id));
        }
        rig.step(6);
        assert!(rig.stats(swarm).alive >= 90, "{:?}", rig.stats(swarm));
    });
}

#[test]
fn pulses_share_the_room_with_births_over_distance() {
    on_both_backends(|rig| {
        // The last makes 100 over distance in a round, beside its 50.
        let swarm = rig.swarm(puffs(12.0).with(RateOverDistance(100.0)));
        let [.., mover] = stagger(rig, swarm, [1.0; 3], 2);
        for _ in 0..4 * ROUND {
            rig.get_mut::<Transform>(mover).translation.y += 1.0 / ROUND as f32;
            rig.step(1);
        }
        // The dead keep their room for a step, so the demand is 258.
        assert_near(counts(rig, swarm), [19, 19, 57]);
    });
}

#[test]
fn all_births_that_repeat_are_shared_alike() {
    on_both_backends(|rig| {
        let [stars, sparks] = [11.0, 9.0].map(|steps| rig.effect(puffs(steps)));
        let brief = Effect::new(100).with(Lifetime::seconds(0.03));
        let looping = brief.clone().with(Pulse::of(1)).with(Cycle::looping(0.2));
        let geyser = Effect::new(100).with(Rate(1_500.0)).with(Lifetime::seconds(0.16));
        let effects = [
            looping.clone().with(SubEmitter::on_death(stars.clone(), 50)),
            looping.with(Lifetime::seconds(0.04)).with(SubEmitter::every(1.0 / 60.0, sparks, 25)),
            brief.with(Rate(5.0)).with(SubEmitter::on_death(stars.clone(), 50)),
            Effect::new(100).with(Pulse::of(1)).with(SubEmitter::every(0.2, stars, 50)),
            geyser.with(Cycle::looping(2.0 / 60.0).resting(10.0 / 60.0)),
        ];
        for (index, effect) in effects.into_iter().enumerate() {
            let swarm = rig.swarm(effect);
            let emitters = stagger(rig, swarm, [1.0; 4], 2);
            let full = rig.world().get::<Children>(swarm).map_or(swarm, |children| children[0]);
            rig.step(4 * ROUND + 1);
            let counts = counts::<4>(rig, full);
            assert!(
                counts.iter().all(|count| count.abs_diff(25) <= 3),
                "{counts:?} in case {index}"
            );
            emitters.into_iter().chain([swarm]).for_each(|own| _ = rig.world().despawn(own));
        }
    });
}

#[test]
fn a_rate_is_whole_as_soon_as_it_fits_however_long_its_cycle() {
    on_both_backends(|rig| {
        let effect = puffs(12.0).with(Rate(120.0)).with(Cycle::looping(10.0));
        let swarm = rig.swarm(effect);
        let emitters = stagger(rig, swarm, [1.0; 8], 2);
        emitters[2..].iter().for_each(|&emitter| _ = rig.world().despawn(emitter));
        rig.step(3 * ROUND);
        assert_near(counts(rig, swarm), [23, 23]);
    });
}

#[test]
fn an_emitter_that_its_own_capacity_holds_back_takes_nothing_from_the_others() {
    on_both_backends(|rig| {
        rig.world().insert_resource(GrowthLimit(250));
        let effect = Effect::new(100).with(Pulse::of(10)).with(Cycle::looping(3.0 / 60.0));
        let effect = rig.effect(effect.with(Lifetime::seconds(11.7 / 60.0)));
        let emitters = [0.0, 100.0, 200.0].map(|x| rig.place(&effect, Vec3::X * x));
        rig.get_mut::<Emitter>(emitters[0]).rate = 10.0;
        let swarm = rig.swarm_fed_by(emitters[0]);
        rig.step(ROUND + 1);
        rig.world().trigger(Burst::new(&effect, 100));
        rig.step(4 * ROUND);
        assert_eq!(counts(rig, swarm), [100, 40, 40]);
    });
}
