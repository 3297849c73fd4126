//! Decides which of the frame's steps each swarm takes, and how much it emits.

use std::time::Duration;

use bevy::{ecs::query::QueryData, prelude::*};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    dormancy::Awake,
    family::{Family, FamilyTraits},
    significance::InstanceThrottles,
    state::CurrentState,
    status::SwarmStatus,
    time::SwarmTime,
};
use crate::{
    effect::Effect,
    gpu::timer::Meter,
    simulation::time::clock::{PlannedStep, Round, SLACK, SimulationClock},
};

/// One level of throttling.
#[derive(Clone, Copy)]
struct Level {
    /// The share of their particles that emitters make.
    emission: f32,
    /// The steps of the clock in one step of the swarm.
    step_every: u32,
}

const fn level(emission: f32, step_every: u32) -> Level {
    Level { emission, step_every }
}

/// Each level about halves the cost.
const LEVELS: [Level; 7] = [
    level(1.0, 1),
    level(0.5, 1),
    level(0.5, 2),
    level(0.25, 2),
    level(0.25, 4),
    level(0.125, 4),
    level(0.125, 8),
];
/// For balls and liquids, which longer steps would make so soft that they collapse.
const SHORT_STEP_LEVELS: [Level; 4] =
    [level(1.0, 1), level(0.5, 1), level(0.25, 1), level(0.125, 1)];
/// The cost is averaged over a window of this many steps of the clock, after which the level may change.
const WINDOW_STEPS: u32 = 16;
/// Under this share of the budget twice the cost still fits, so the swarm recovers by one level.
const RECOVERY_SHARE: f64 = 0.4;
/// Where the device has no timers, a frame longer than this counts as over the budget.
const SLOW_FRAME: Duration = Duration::from_millis(34);
/// Where the device has no timers, a frame shorter than this counts as leaving room to recover.
const QUICK_FRAME: Duration = Duration::from_millis(20);
/// Frames between those two may come from a cap on the frame rate, so after this many windows the swarm tries to
/// recover by one level.
const RETRY_WINDOWS: u32 = 8;

/// What a [`TimeBudget`](crate::TimeBudget) or [`Sleep`](crate::Sleep) is holding back of a [`Swarm`](crate::Swarm).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::SwarmLoad;
/// fn watch(swarms: Query<&SwarmLoad, Changed<SwarmLoad>>) {
///     swarms.iter().filter(|load| load.is_degraded()).for_each(|load| info!("{load:?}"));
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[component(clone_behavior = Ignore)]
#[reflect(Component, Default)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::pace"]
pub struct SwarmLoad {
    /// Its time for each step of the clock, if it has a budget and that can be measured.
    pub cost: Option<Duration>,
    /// The share of their particles that its emitters make. A budget never thins a [`Burst`](crate::Burst).
    pub emission: f32,
    /// It takes one longer step, and builds one octree, for this many steps of the clock.
    pub step_every: u32,
    /// Whether its time stands still because no camera notices any of its emitters and bursts.
    pub is_asleep: bool,
}

impl Default for SwarmLoad {
    fn default() -> Self {
        Self { cost: None, emission: 1.0, step_every: 1, is_asleep: false }
    }
}

impl SwarmLoad {
    /// Whether anything is held back.
    pub fn is_degraded(&self) -> bool {
        self.emission < 1.0 || self.step_every > 1 || self.is_asleep
    }
}

/// Which steps a swarm takes in this frame, and how much it emits. The swarms of its layers and sub-emitters have the same.
#[derive(Component, Clone, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct Throttle {
    pub load: SwarmLoad,
    pub steps: SmallVec<[PlannedStep; 2]>,
    pub(super) instances: InstanceThrottles,
    pub(super) traits: FamilyTraits,
    /// The length of its steps when neither it nor the game is slowed, in its own seconds.
    pub(super) usual_dt: f64,
    /// The most of its own seconds by which drawing gets ahead of its steps, if there is a camera.
    pub(super) most_overstep: Option<f32>,
    pub(super) owed: Owed,
    /// Sums the time that the swarm's steps take, if it has a budget.
    pub meter: Option<Meter>,
    /// An index into [`levels`](Self::levels), where 0 is no throttling.
    level: usize,
    /// The windows since the level changed.
    windows_at_level: u32,
}

/// What has gone by since a swarm's last step.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Owed {
    /// The steps of the clock.
    steps: u32,
    /// Their length in the swarm's own seconds, and that of the time which they stand for if some was skipped.
    seconds: f64,
    span: f64,
}

impl Throttle {
    fn levels(&self) -> &'static [Level] {
        if self.traits.is_stiff { &SHORT_STEP_LEVELS } else { &LEVELS }
    }

    /// Moves up or down a level once a window's cost is known. `frame` is the length of the last frame, and is
    /// given if the device has no timers.
    fn adjust_level(&mut self, budget: Duration, frame: Option<Duration>, clock: &SimulationClock) {
        let meter = self.meter.get_or_insert_default();
        if let Some(frame) = frame {
            let share = if frame > SLOW_FRAME {
                2.0
            } else if frame > QUICK_FRAME {
                0.7
            } else {
                0.0
            };
            let steps = clock.frame_steps().len() as u32;
            meter.add(budget.mul_f64(share) * steps, steps);
        }
        let Some(cost) = meter.take(WINDOW_STEPS).map(|(time, steps)| time / steps) else {
            return;
        };
        self.windows_at_level = self.windows_at_level.saturating_add(1);
        let level = match cost.div_duration_f64(budget) {
            1.0.. => (self.level + 1).min(self.levels().len() - 1),
            ..RECOVERY_SHARE => self.level.saturating_sub(1),
            _ if frame.is_some() && self.windows_at_level >= RETRY_WINDOWS => {
                self.level.saturating_sub(1)
            }
            _ => self.level,
        };
        self.load.cost = frame.is_none().then_some(cost);
        if std::mem::replace(&mut self.level, level) != level {
            // Times that are still on their way describe the old level.
            (self.meter, self.windows_at_level) = (Some(default()), 0);
        }
    }

    /// Whether a step of its own may stand for several of the clock's.
    pub(super) fn spans_steps(&self) -> bool {
        self.traits.is_stiff || self.load.step_every > 1
    }

    /// How long it may be from the frame's last step to the next one, for a swarm with this time scale.
    fn until_next_step(&self, scale: f32) -> f32 {
        // The steps of a stiff one may come due between those of the clock, and wait for the next of those.
        self.usual_dt as f32 * if self.traits.is_stiff && scale != 1.0 { 1.0 + scale } else { 1.0 }
    }

    /// Picks the steps of a swarm with this time scale from the clock's.
    fn plan(&mut self, clock: &SimulationClock, scale: f32) {
        self.level = self.level.min(self.levels().len() - 1);
        Level { emission: self.load.emission, step_every: self.load.step_every } =
            self.levels()[self.level];
        let (timestep, scale) = (clock.timestep(), f64::from(scale));

        self.usual_dt = timestep
            * if self.traits.is_stiff {
                1.0
            } else {
                scale.max(1.0) * f64::from(self.load.step_every)
            };
        self.steps.clear();
        for step in clock.frame_steps().filter(|_| scale > 0.0) {
            let owed = &mut self.owed;
            owed.steps += 1;
            owed.seconds += step.seconds * scale;
            owed.span += step.seconds * scale / f64::from(1.0 - clock.skipped_share());
            let (repeats, dt) = if self.traits.is_stiff {
                let whole = (owed.seconds / timestep + SLACK).floor();
                (whole as u32, whole * timestep)
            } else {
                (u32::from(owed.steps >= self.load.step_every), owed.seconds)
            };
            if repeats > 0 {
                let pace = (dt / owed.span) as f32;
                self.steps.push(PlannedStep {
                    index: Some(step.index),
                    end: step.end,
                    dt,
                    repeats,
                    pace,
                });
                *owed = Owed { seconds: owed.seconds - dt, ..default() };
            }
        }
    }
}

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct PlannedSwarm {
    current: &'static CurrentState,
    status: &'static SwarmStatus,
    family: &'static Family,
    instances: &'static InstanceThrottles,
    throttle: &'static mut Throttle,
    time: &'static mut SwarmTime,
    load: &'static mut SwarmLoad,
}

pub(super) fn plan_steps(
    clock: Res<SimulationClock>,
    real_time: Res<Time<Real>>,
    effects: Res<Assets<Effect>>,
    cameras: Query<(), With<Camera>>,
    mut swarms: Query<PlannedSwarm, Awake>,
) {
    let has_cameras = !cameras.is_empty();
    // Each child that has yet to take over its parent's throttle and time.
    let mut children = Vec::new();
    for PlannedSwarmItem { current, status, family, instances, mut throttle, mut time, mut load } in
        &mut swarms
    {
        if family.is_child() {
            continue;
        }
        throttle.traits = current
            .as_ref()
            .map_or_else(default, |state| FamilyTraits::of(&state.compiled.effect, &effects));
        if throttle.traits.collision_layers != 0 {
            throttle.traits.collision_layers |= family.given_layers;
        }
        match current.as_ref().and_then(|state| Some((state, state.compiled.effect.time_budget?))) {
            Some((state, budget)) => {
                let lacks_timers =
                    state.particles.gpu().is_some_and(|gpu| !gpu.compute.capabilities().timers);
                throttle.adjust_level(budget.0, lacks_timers.then(|| real_time.delta()), &clock);
            }
            None => (throttle.level, throttle.meter, throttle.load.cost) = default(),
        }
        throttle.instances = instances.clone();
        throttle.load.is_asleep = instances.are_all_asleep;
        if instances.are_all_asleep || *status != SwarmStatus::Running {
            (time.scale, time.is_paused) = (0.0, true);
        }
        let owed_before = throttle.owed.seconds;
        throttle.plan(&clock, time.scale);
        // Its layers measure their times, and it takes no steps of its own to count.
        if let Some(meter) = throttle.meter.as_ref().filter(|_| !family.layers.is_empty()) {
            meter.add(Duration::ZERO, throttle.steps.len() as u32 * throttle.load.step_every);
        }
        throttle.most_overstep =
            (has_cameras && !clock.has_later_steps()).then(|| throttle.until_next_step(time.scale));
        // While its time stands still, its particles stay where they were last drawn.
        let before = time.overstep;
        if time.scale > 0.0 {
            time.overstep = clock.overstep() * time.scale + throttle.owed.seconds.max(0.0) as f32;
        }
        let stepped: f64 = throttle.steps.iter().map(|step| step.dt).sum();
        (time.elapsed, time.frame_seconds) = match clock.round() {
            Round::Frame => [stepped + f64::from(time.overstep - before); 2].into(),
            // Emitters play for whole steps of the clock, wherever the frames fall.
            _ => (
                stepped + (throttle.owed.seconds - owed_before),
                clock.frame_span() * f64::from(time.scale),
            ),
        };
        load.set_if_neq(throttle.load);
        let own_time =
            (time.scale, time.is_paused, time.overstep, time.elapsed, time.frame_seconds);
        children.extend(family.children.iter().map(|&child| (child, throttle.clone(), own_time)));
    }
    while let Some((child, inherited, own_time)) = children.pop() {
        if let Ok(PlannedSwarmItem { family, mut throttle, mut time, mut load, .. }) =
            swarms.get_mut(child)
        {
            children
                .extend(family.children.iter().map(|&child| (child, inherited.clone(), own_time)));
            load.set_if_neq(inherited.load);
            *throttle = inherited;
            (time.scale, time.is_paused, time.overstep, time.elapsed, time.frame_seconds) =
                own_time;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs 400 steps of a swarm whose full step takes `weight` budgets. Returns its own steps in the last 80.
    fn run(throttle: &mut Throttle, weight: f32) -> usize {
        let (budget, clock) = (Duration::from_millis(1), SimulationClock::with_one_step());
        let taken = (0..400).map(|_| {
            throttle.adjust_level(budget, None, &clock);
            throttle.plan(&clock, 1.0);
            let (meter, load) = (throttle.meter.as_ref().unwrap(), throttle.load);
            throttle
                .steps
                .iter()
                .for_each(|_| meter.add(budget.mul_f32(weight * load.emission), load.step_every));
            throttle.steps.len()
        });
        taken.skip(320).sum()
    }

    #[test]
    fn a_swarm_degrades_just_enough_and_recovers() {
        let mut throttle = Throttle::default();
        for (weight, expected) in [
            (0.9, (1.0, 1)),
            (1.5, (0.5, 1)),
            (12.0, (0.25, 4)),
            (1e3, (0.125, 8)),
            (3.0, (0.5, 2)),
            (0.7, (1.0, 1)),
        ] {
            let steps = run(&mut throttle, weight);
            assert_eq!((throttle.load.emission, throttle.load.step_every), expected, "at {weight}");
            assert_eq!(steps as u32, 80 / expected.1);
        }
    }
}
