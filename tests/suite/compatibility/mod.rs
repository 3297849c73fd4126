//! Five games, written against version 0.1 from the manual alone.
//!
//! They stand for users' code: if one stops compiling or working, mend the crate and not the game.
#![allow(dead_code, reason = "each `main` is compiled and not run")]

mod flamethrower;
mod impact_sparks;
mod own_kernel;
mod reflection;
mod rocket_trail;
mod shootable_swarm;

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::rig::{Device, Rig};

/// Plays three seconds of a game as a client, and as a server.
fn play(game: fn(&mut App), check: impl Fn(&mut World)) {
    for device in [Device::Native, Device::NoRenderer] {
        eprintln!("on {device:?}");
        let mut rig = Rig::with(device, game);
        rig.run(3.0, 30, |rig, _| {
            // Shaders compile in real time, which the game's time must not outrun.
            rig.world().resource_mut::<Time<Virtual>>().pause();
            let are_ready = |swarms: Swarms| swarms.are_ready().then_some(());
            rig.until("the swarms", |rig| rig.world().run_system_cached(are_ready).unwrap());
            rig.world().resource_mut::<Time<Virtual>>().unpause();
        });
        check(rig.world());
    }
}

#[test]
fn every_spark_of_every_impact_lives_and_dies() {
    use impact_sparks::{BULLETS, SPARKS_PER_IMPACT, Tally, game};
    play(game, |world| {
        let tally = world.resource::<Tally>();
        assert_eq!((tally.impacts, tally.died), (BULLETS, BULLETS * SPARKS_PER_IMPACT));
        // From half a unit up, the half that start downwards reach the floor in a third of a second.
        assert!(tally.bounces >= u64::from(tally.died) / 2, "{tally:?}");
    });
}

#[test]
fn a_trail_outlives_its_rocket() {
    play(rocket_trail::game, |world| {
        let flight = world.resource::<rocket_trail::Flight>();
        // 30 puffs for each of 4.8 units, give or take two frames of flight.
        assert!(flight.outlived.abs_diff(144) <= 16 && flight.has_faded, "{flight:?}");
    });
}

#[test]
fn a_flamethrower_burns_its_target_and_goes_out() {
    use flamethrower::{Cold, Health, game};
    play(game, |world| {
        assert_eq!(world.query::<&Health>().single(world).unwrap().0, 0.0);
        assert_eq!(world.query::<&Cold>().iter(world).count(), 1);
    });
}

#[test]
fn each_shot_kills_the_bat_that_the_ray_found() {
    use shootable_swarm::{BATS, BULLETS, Score, game};
    play(game, |world| {
        let score = world.resource::<Score>();
        assert_eq!(score.killed, score.shot);
        assert_eq!(score.survivors, Some(BATS - BULLETS as u32));
    });
}

#[test]
fn a_kernel_puts_its_results_in_components() {
    let mut rig = Rig::with(Device::Native, own_kernel::game);
    let total = rig.until("the sum", |rig| {
        rig.world().query::<&Readout<u32>>().single(rig.world()).ok().map(|total| **total)
    });
    rig.frames(3);
    let mut crates = rig.world().query::<(&Transform, &own_kernel::Damage)>();
    let mut damages: Vec<_> =
        crates.iter(rig.world()).map(|(at, damage)| (at.translation.x as u32, damage.0)).collect();
    damages.sort();
    assert_eq!((total, damages), (60, vec![(0, 30), (1, 20), (2, 10), (3, 0), (4, 0)]));
}
