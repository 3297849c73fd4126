//! Draws recent probes with what they found, and recent hits.

use std::collections::VecDeque;

use bevy::{color::palettes::tailwind, prelude::*};

use super::{Lines, probes::draw_probe, settings::DebugOverlay};
use crate::{
    gpu::journal::Journal,
    octree::query::trace::{QueryTrace, TracedProbe},
    simulation::feedback::events::ParticleHit,
};

/// The most probes that are kept, and the most hits.
const MOST_TRACES: usize = 256;
/// A probe or a hit fades out over this many frames.
const FADE_FRAMES: u64 = 12;

/// Recent probes and hits, each with the frame that it arrived in.
#[derive(Resource, Default)]
pub(super) struct Traces {
    probes: VecDeque<(u64, TracedProbe)>,
    hits: VecDeque<(u64, ParticleHit)>,
    /// The observer of `ParticleHit`, which exists only while hits are drawn.
    observer: Option<Entity>,
}

fn trim<T>(list: &mut VecDeque<(u64, T)>, now: u64) {
    list.drain(..list.len().saturating_sub(MOST_TRACES));
    list.retain(|(frame, _)| frame + FADE_FRAMES > now);
}

pub(super) fn collect(
    mut commands: Commands,
    overlay: Res<DebugOverlay>,
    journal: Res<Journal>,
    mut traces: ResMut<Traces>,
) {
    let is_on = overlay.visible && overlay.queries;
    let now = journal.stamp().frame;
    traces.probes.extend(
        journal.module_state::<QueryTrace>().drain(is_on).into_iter().map(|trace| (now, trace)),
    );
    trim(&mut traces.probes, now);
    trim(&mut traces.hits, now);
    if is_on {
        let record_hit =
            |hit: On<ParticleHit>, journal: Res<Journal>, mut traces: ResMut<Traces>| {
                traces.hits.push_back((journal.stamp().frame, hit.event().clone()))
            };
        traces.observer.get_or_insert_with(|| commands.add_observer(record_hit).id());
    } else if let Some(observer) = std::mem::take(&mut *traces).observer {
        commands.entity(observer).try_despawn();
    }
}

pub(super) fn draw(mut gizmos: Gizmos<Lines>, journal: Res<Journal>, traces: Res<Traces>) {
    let now = journal.stamp().frame;
    let faded = |color: Srgba, frame: u64| {
        color.with_alpha(1.0 - (now - frame) as f32 / FADE_FRAMES as f32)
    };
    // The newest come first, since lines write depth and the faded ones would hide them.
    for (frame, TracedProbe { probe, found }) in traces.probes.iter().rev() {
        let color = faded(tailwind::FUCHSIA_400, *frame);
        let hit = faded(tailwind::RED_500, *frame);
        let start = draw_probe(&mut gizmos, probe, found, color);
        found.iter().for_each(|&point| gizmos.cross(point, 0.03 * point.distance(start), hit));
    }
    for (frame, hit) in &traces.hits {
        gizmos.ray(hit.position, hit.normal * 0.03 * hit.speed, faded(tailwind::RED_500, *frame));
    }
}
