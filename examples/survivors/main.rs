//! A small game: 100,000 enemies with hit points chase you round walls. Walk with WASD, and aim with the mouse.
//!
//! Enemies, bullets and loot are all particles. The game touches them only in `MotesStep`, so it plays out the same at any frame
//! rate, and after any rewind.

#[path = "../common/mod.rs"]
mod common;

mod arena;
mod controls;
mod effects;
mod flow;
mod hud;
mod ledger;
mod pace;
mod report;
mod rules;
mod scenery;
mod twins;

use bevy::prelude::*;
use clap::{Parser, value_parser};
use common::Flags;
use pace::{STEPS_PER_SECOND, Script};

/// Survive a horde. With --seconds, --fps or --rewind, or with no window, a script plays and the result is printed
#[derive(Parser)]
struct Options {
    /// Play this many seconds of game time [default: 5]
    #[arg(long, value_name = "S", value_parser = seconds, conflicts_with = "steps")]
    seconds: Option<f64>,
    /// Cut each second of game time into this many frames [default: 60]
    #[arg(long, value_name = "N", value_parser = frame_rate)]
    fps: Option<f64>,
    /// Once a second, go back this many steps and play them again
    #[arg(long, value_name = "K", value_parser = value_parser!(u32).range(..=600))]
    rewind: Option<u32>,
    /// The size of the horde [default: 100000, and 5000 on the CPU or a software adapter]
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(1..=1_000_000))]
    enemies: Option<u32>,
    #[command(flatten)]
    flags: Flags,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let is_valid = |seconds: &f64| (0.0..=86_400.0).contains(seconds);
    text.parse().ok().filter(is_valid).ok_or("it must be a number from 0 to 86400")
}

fn frame_rate(text: &str) -> Result<f64, &'static str> {
    let is_valid = |rate: &f64| (1.0..=10_000.0).contains(rate);
    text.parse().ok().filter(is_valid).ok_or("it must be a number from 1 to 10000")
}

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let Options { flags, seconds, fps, rewind, enemies } = Options::parse();
    let mut flags = flags.ending_if(seconds.is_some() || fps.is_some() || rewind.is_some());
    let script = flags.ends().then(|| Script {
        // The game takes its steps itself, so the common script is left with none.
        steps: flags
            .steps
            .take()
            .unwrap_or((seconds.unwrap_or(5.0) * STEPS_PER_SECOND).round() as u64),
        fps: fps.unwrap_or(STEPS_PER_SECOND),
        rewind,
    });
    let mut app = flags.ending_if(script.is_some()).app("survivors", 0);
    if let Some(script) = script {
        app.insert_resource(script);
    }
    app.insert_resource(rules::HordeSize(enemies))
        .init_resource::<arena::Arena>()
        .add_plugins((controls::plugin, flow::plugin, rules::plugin, twins::plugin, pace::plugin))
        .add_plugins((ledger::plugin, report::plugin, scenery::plugin, hud::plugin))
        .run()
}
