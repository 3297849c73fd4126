//! The times of recent frames, and their graph.

use std::collections::VecDeque;

use bevy::{color::palettes::tailwind, prelude::*};

use super::{images::image_of, settings::DebugOverlay};
use crate::{diagnostics::SwarmSummaries, readback::timings::GpuTimings};

/// The parts of a step, from the foot of the graph up.
pub(super) const STAGES: [(&str, Srgba); 5] = [
    ("update", tailwind::SKY_400),
    ("octree", tailwind::GREEN_400),
    ("gravity", tailwind::AMBER_400),
    ("reorder", tailwind::FUCHSIA_400),
    ("hits", tailwind::RED_400),
];
/// The width of the graph in pixels, with one frame in each column.
const FRAMES: usize = 120;
const HEIGHT: usize = 20;

#[derive(Resource, Default)]
pub(super) struct History {
    /// The swarm that the times are of, or `None` for the sum of all.
    swarm: Option<Entity>,
    /// The milliseconds of each of the [`STAGES`] in each frame, oldest first.
    frames: VecDeque<[f32; STAGES.len()]>,
    /// The overlay added [`GpuTimings`], and so takes it away.
    owns_timings: bool,
}

impl History {
    /// The milliseconds of the slowest frame.
    pub fn peak(&self) -> f32 {
        self.frames.iter().map(|times| times.iter().sum()).fold(0.0, f32::max)
    }

    /// A stacked bar chart of the stages, scaled to the peak.
    pub fn graph(&self) -> Image {
        let peak = self.peak();
        let color_at = |pixel: usize| {
            let times =
                self.frames.get((pixel % FRAMES + self.frames.len()).checked_sub(FRAMES)?)?;
            let mut level = ((HEIGHT - pixel / FRAMES) as f32 - 0.5) / HEIGHT as f32 * peak;
            let is_reached = |stage: &usize| {
                level -= times[*stage];
                level < 0.0
            };
            (0..STAGES.len()).find(is_reached).map(|stage| STAGES[stage].1)
        };
        image_of(
            FRAMES,
            (0..FRAMES * HEIGHT).map(|pixel| color_at(pixel).unwrap_or(tailwind::GRAY_800).into()),
        )
    }
}

pub(super) fn record(
    mut commands: Commands,
    overlay: Res<DebugOverlay>,
    timings: Option<Res<GpuTimings>>,
    summaries: SwarmSummaries,
    mut history: ResMut<History>,
) {
    if overlay.visible && timings.is_none() {
        commands.init_resource::<GpuTimings>();
        history.owns_timings = true;
    } else if !overlay.visible && std::mem::take(&mut history.owns_timings) {
        commands.remove_resource::<GpuTimings>();
    }
    if std::mem::replace(&mut history.swarm, overlay.swarm) != overlay.swarm || !overlay.visible {
        history.frames.clear();
    }
    let mut times = [0.0; STAGES.len()];
    for (stage, time) in
        summaries.iter().filter(|swarm| overlay.covers(swarm.entity)).flat_map(|swarm| swarm.stages)
    {
        STAGES
            .iter()
            .position(|(known, _)| known == stage)
            .inspect(|&index| times[index] += time.as_secs_f32() * 1e3);
    }
    // The same times stay until another frame has been measured.
    if times.iter().any(|&time| time > 0.0) && history.frames.back() != Some(&times) {
        history.frames.push_back(times);
    }
    if history.frames.len() > FRAMES {
        history.frames.pop_front();
    }
}
