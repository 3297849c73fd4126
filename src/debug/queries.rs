//! Draws recent probes with what they found, and recent hits.

use std::collections::VecDeque;

use bevy::{color::palettes::tailwind, math::bounding::Aabb3d, prelude::*};

use super::{Lines, settings::DebugOverlay};
use crate::{
    gpu::journal::Journal,
    octree::query::{
        probe::ProbeKind,
        trace::{QueryTrace, TracedProbe},
    },
    simulation::hearing::events::ParticleHit,
};

const MOST: usize = 256;
/// Each fades over so many frames.
const FRAMES: u64 = 12;
/// Of a ray that found nothing and has no end.
const LONGEST_RAY: f32 = 1_000.0;

/// Each with the frame that it arrived in.
#[derive(Resource, Default)]
pub(super) struct Traces {
    probes: VecDeque<(u64, TracedProbe)>,
    hits: VecDeque<(u64, ParticleHit)>,
    listener: Option<Entity>,
}

fn trim<T>(list: &mut VecDeque<(u64, T)>, now: u64) {
    list.drain(..list.len().saturating_sub(MOST));
    list.retain(|(frame, _)| frame + FRAMES > now);
}

pub(super) fn listen(
    mut commands: Commands,
    overlay: Res<DebugOverlay>,
    journal: Res<Journal>,
    mut traces: ResMut<Traces>,
) {
    let (is_on, now) = (overlay.visible && overlay.queries, journal.stamp().frame);
    traces.probes.extend(
        journal.module_state::<QueryTrace>().drain(is_on).into_iter().map(|trace| (now, trace)),
    );
    trim(&mut traces.probes, now);
    trim(&mut traces.hits, now);
    if is_on {
        let note = |hit: On<ParticleHit>, journal: Res<Journal>, mut traces: ResMut<Traces>| {
            traces.hits.push_back((journal.stamp().frame, hit.event().clone()))
        };
        traces.listener.get_or_insert_with(|| commands.add_observer(note).id());
    } else if let Some(listener) = std::mem::take(&mut *traces).listener {
        commands.entity(listener).try_despawn();
    }
}

pub(super) fn draw(mut gizmos: Gizmos<Lines>, journal: Res<Journal>, traces: Res<Traces>) {
    let now = journal.stamp().frame;
    let faded =
        |color: Srgba, frame: u64| color.with_alpha(1.0 - (now - frame) as f32 / FRAMES as f32);
    for (frame, TracedProbe { probe, found }) in &traces.probes {
        let (color, hit) = (faded(tailwind::FUCHSIA_400, *frame), faded(tailwind::RED_500, *frame));
        let mut start = probe.first;
        match probe.kind {
            ProbeKind::Sphere if probe.reach.is_finite() => {
                _ = gizmos.sphere(probe.first, probe.reach, color)
            }
            ProbeKind::Box => {
                gizmos.aabb_3d(
                    Aabb3d { min: probe.first.into(), max: probe.second.into() },
                    Transform::IDENTITY,
                    color,
                );
                start = probe.first.midpoint(probe.second);
            }
            ProbeKind::Ray => {
                let length = found
                    .last()
                    .map_or(probe.reach.min(LONGEST_RAY), |last| (last - start).dot(probe.second));
                gizmos.ray(start, probe.second * length, color);
            }
            _ => found.iter().for_each(|&point| gizmos.line(start, point, color)),
        }
        found.iter().for_each(|&point| gizmos.cross(point, 0.03 * point.distance(start), hit));
    }
    for (frame, hit) in &traces.hits {
        gizmos.ray(hit.position, hit.normal * 0.03 * hit.speed, faded(tailwind::RED_500, *frame));
    }
}
