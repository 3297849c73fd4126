//! Takes the game's steps, and rewinds it.

use std::{collections::VecDeque, time::Duration};

use bevy::{prelude::*, time::TimeUpdateStrategy};
use bevy_motes::{TakeStep, prelude::*};

use super::{
    common::Playing,
    ledger::Tally,
    rules::{Game, new_game},
};

pub const STEPS_PER_SECOND: f64 = 60.0;

/// It is there if a script plays, and not a person.
#[derive(Resource, Clone, Copy)]
pub struct Script {
    pub steps: u64,
    pub fps: f64,
    pub rewind: Option<u32>,
}

pub fn plugin(app: &mut App) {
    app.insert_resource(Time::<Fixed>::from_hz(STEPS_PER_SECOND))
        .add_systems(Startup, |mut clock: ResMut<SimulationClock>| clock.pause());
    let are_ready = |swarms: Swarms| swarms.are_ready();
    if let Some(&Script { fps, .. }) = app.world().get_resource() {
        let frame = Duration::from_secs_f64(1.0 / fps);
        app.insert_resource(TimeUpdateStrategy::ManualDuration(frame))
            .insert_resource(Time::<Virtual>::from_max_delta(frame))
            .add_systems(FixedUpdate, play_script.run_if(are_ready));
        app.world_mut().spawn(Playing);
    } else {
        // A machine that cannot keep up plays in slow motion.
        app.insert_resource(Time::<Virtual>::from_max_delta(Duration::from_millis(50)))
            .add_systems(FixedUpdate, play.run_if(are_ready))
            .add_systems(Update, new_game.run_if(asks_for_new_game));
    }
}

fn asks_for_new_game(keys: Res<ButtonInput<KeyCode>>) -> bool {
    keys.just_pressed(KeyCode::KeyR)
}

fn play(mut commands: Commands, tally: Tally) {
    if tally.life() > 0.0 {
        commands.queue(TakeStep);
    }
}

/// `history` has the game as it was before each of its last steps, as [`KeepSteps`] has the particles.
fn play_script(
    mut commands: Commands,
    (script, game): (Res<Script>, Res<Game>),
    playing: Single<Entity, With<Playing>>,
    mut history: Local<VecDeque<Game>>,
) {
    if game.step == script.steps {
        return commands.entity(*playing).despawn();
    }
    commands.queue(TakeStep);
    let Some(kept) = script.rewind else {
        return;
    };
    history.push_back(*game);
    if history.len() > kept as usize {
        history.pop_front();
    }
    if (game.step + 1).is_multiple_of(STEPS_PER_SECOND as u64) {
        commands.trigger(Rewind::by(history.len() as u32));
        if let Some(&earlier) = history.front() {
            commands.insert_resource(earlier);
        }
        history.iter().for_each(|_| commands.queue(TakeStep));
    }
}
