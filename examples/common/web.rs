//! Tells the gallery's page what has been read back.

use bevy::prelude::*;
use bevy_motes::prelude::*;

pub fn report(swarms: Query<(&SwarmStats, &SwarmBackend)>, mut shown: Local<String>) {
    let Some((_, choice)) = swarms.iter().max_by_key(|(stats, _)| stats.capacity) else {
        return;
    };
    let alive: u32 = swarms.iter().map(|(stats, _)| stats.alive).sum();
    let text = format!("{alive} particles {choice}");
    let line = web_sys::window().and_then(|window| window.document()?.get_element_by_id("status"));
    if let Some(line) = line.filter(|_| *shown != text) {
        line.set_text_content(Some(&text));
        *shown = text;
    }
}
