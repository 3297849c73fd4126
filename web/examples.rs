//! Chooses an example by the page's address: `?example=NAME`.
#![allow(clippy::duplicate_mod, reason = "each example brings its own `common`")]

use bevy::prelude::*;

#[path = "../examples/campfire.rs"]
mod campfire;
#[path = "../examples/coins.rs"]
mod coins;
#[path = "../examples/custom_behaviour.rs"]
mod custom_behaviour;
#[path = "../examples/dam_break.rs"]
mod dam_break;
#[path = "../examples/debug_overlay.rs"]
mod debug_overlay;
#[path = "../examples/entity_neighbours.rs"]
mod entity_neighbours;
#[path = "../examples/explosion.rs"]
mod explosion;
#[path = "../examples/fireworks.rs"]
mod fireworks;
#[path = "../examples/flamethrower.rs"]
mod flamethrower;
#[path = "../examples/flock.rs"]
mod flock;
#[path = "../examples/galaxy/main.rs"]
mod galaxy;
#[path = "../examples/level/main.rs"]
mod level;
#[path = "../examples/materials/main.rs"]
mod materials;
#[path = "../examples/pixel_art.rs"]
mod pixel_art;
#[path = "../examples/point_cloud/main.rs"]
mod point_cloud;
#[path = "../examples/sparks.rs"]
mod sparks;
#[path = "../examples/sprites_2d.rs"]
mod sprites_2d;
#[path = "../examples/survivors/main.rs"]
mod survivors;
#[path = "../examples/sword.rs"]
mod sword;
#[path = "../examples/village.rs"]
mod village;

const EXAMPLES: &[(&str, fn() -> AppExit)] = &[
    ("fireworks", fireworks::main),
    ("explosion", explosion::main),
    ("sword", sword::main),
    ("materials", materials::main),
    ("pixel_art", pixel_art::main),
    ("campfire", campfire::main),
    ("village", village::main),
    ("level", level::main),
    ("sparks", sparks::main),
    ("custom_behaviour", custom_behaviour::main),
    ("sprites_2d", sprites_2d::main),
    ("flamethrower", flamethrower::main),
    ("flock", flock::main),
    ("coins", coins::main),
    ("survivors", survivors::main),
    ("dam_break", dam_break::main),
    ("entity_neighbours", entity_neighbours::main),
    ("point_cloud", point_cloud::main),
    ("galaxy", galaxy::main),
    ("debug_overlay", debug_overlay::main),
];

/// The page has no links to these.
const FAULTS: &[(&str, fn() -> AppExit)] = &[
    ("out_of_memory", crate::faults::out_of_memory),
    ("refused_kernel", crate::faults::refused_kernel),
];

pub fn main() -> AppExit {
    let query = link_and_ask().unwrap_or_default();
    let is_asked =
        |name| query.split(['?', '&']).any(|part| part.strip_prefix("example=") == Some(name));
    let (_, run) =
        EXAMPLES.iter().chain(FAULTS).find(|(name, _)| is_asked(*name)).unwrap_or(&EXAMPLES[0]);
    run()
}

/// Fills the page's list of examples, and returns the query of its address.
fn link_and_ask() -> Option<String> {
    let window = web_sys::window()?;
    let query = window.location().search().ok()?;
    let api = ["api=webgl2&", "api=webgpu&"]
        .into_iter()
        .find(|api| query.contains(api.trim_end_matches('&')))
        .unwrap_or_default();
    let links: Vec<_> = EXAMPLES
        .iter()
        .map(|(name, _)| format!("<a href=\"?{api}example={name}\">{name}</a>"))
        .collect();
    window.document()?.get_element_by_id("examples")?.set_inner_html(&links.join(" "));
    Some(query)
}
