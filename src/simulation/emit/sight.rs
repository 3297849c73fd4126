//! Makes sure that what is fired in a frame is seen, however short its life and however long the frame.
//!
//! Particles that would be past half their life when they are first drawn, and shots that may have hit by then, are born in the closing step instead.

use bevy::platform::collections::HashSet;

use smallvec::SmallVec;

use super::requests::{Requests, SpawnRequest};
use crate::{
    effect::emission::Lifetime,
    simulation::{compiled::params::InstanceParams, time::clock::PlannedStep},
};

/// How long particles live, against how long it is until they are drawn.
#[derive(Clone, Copy)]
pub(crate) struct Sight {
    /// The lives of the effect, or those of a sub-emitter at its births if they are shorter.
    pub lifetime: Lifetime,
    /// Its particles die where they hit something, which may be in their first step.
    pub dies_at_hit: bool,
    /// The swarm's own seconds from the end of the frame's last step to the drawing.
    pub overstep: f64,
}

impl Sight {
    /// Whether a burst or a pulse would be missed, if it were this old after the last step.
    pub(super) fn misses(self, age: f64) -> bool {
        age + self.overstep > 0.5 * f64::from(self.lifetime.shortest)
    }

    /// The same for an instance whose parameters multiply its lives by this much.
    fn driven(self, factor: f32) -> Self {
        let Lifetime { shortest, longest } = self.lifetime;
        let factor = factor.min(1.0);
        Self {
            lifetime: Lifetime { shortest: shortest * factor, longest: longest * factor },
            ..self
        }
    }

    /// Moves the last births of each emitter to the closing step, if they would be missed. Its earlier ones fall between
    /// two frames, as they should. `closing_time` is the first time of a spawn in that step.
    pub(super) fn defer_last_births(
        self,
        steps: &[PlannedStep],
        requests: &mut [Requests],
        closing: &mut Requests,
        closing_time: f32,
        defaults: &InstanceParams,
    ) {
        let (mut seconds_left, mut has_later) = (0.0, HashSet::new());
        for (step, requests) in steps.iter().zip(requests).rev() {
            let owners: Vec<_> =
                requests.of_step.iter().map(|request| request.placing.owner).collect();
            let is_missed = |request: &mut SpawnRequest| {
                let SpawnRequest { spawn, placing, params, is_opening, .. } = request;
                let own = self.driven(params.as_deref().unwrap_or(defaults).driven.lifetime);
                let last_time =
                    spawn.first_time + spawn.interval * spawn.count.saturating_sub(1) as f32;
                let age = seconds_left + f64::from(1.0 - last_time).max(0.0) * step.dt;
                // A stream keeps its spacing for as long as any of it is alive.
                let is_missed = if spawn.interval == 0.0 {
                    own.misses(age) || (self.dies_at_hit && *is_opening)
                } else {
                    age >= f64::from(own.lifetime.shortest.midpoint(own.lifetime.longest))
                };
                is_missed && spawn.first_time >= 0.0 && !has_later.contains(&placing.owner)
            };
            for mut request in requests.of_step.extract_if(.., is_missed) {
                (request.spawn.first_time, request.spawn.interval) = (closing_time, 0.0);
                closing.of_step.push(request);
            }
            has_later.extend(owners);
            seconds_left += step.dt;
        }
    }
}

/// The steps of a sub-emitter's swarm, whose particles come one event at a time. If they live less long than the frame,
/// its first step takes most of the time, so that those born in any step are still young when they are drawn.
pub(crate) fn steps_for_flashes(
    steps: &[PlannedStep],
    lifetime: Lifetime,
) -> Option<SmallVec<[PlannedStep; 2]>> {
    let (first, later) = steps.split_first()?;
    let (seconds, life) =
        (later.iter().map(|step| step.dt).sum::<f64>(), f64::from(lifetime.shortest));
    let resized = |step: &PlannedStep, dt: f64| PlannedStep {
        dt,
        pace: step.pace * (dt / step.dt) as f32,
        ..*step
    };
    (seconds > life).then(|| {
        let later = later.iter().map(|step| resized(step, step.dt * 0.5 * life / seconds));
        [resized(first, first.dt + seconds - 0.5 * life)].into_iter().chain(later).collect()
    })
}
