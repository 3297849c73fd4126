//! Decides which of the frame's steps each swarm takes, and how much it emits.

use std::time::Duration;

use bevy::prelude::*;

use super::{clock::SimulationClock, family::any_in_family, runtime::Runtime};
use crate::{effect::Effect, gpu::timer::Meter};

/// A share of the emission, and the steps of the clock in one step. Each rung about halves the cost.
const LADDER: [(f32, u32); 7] =
    [(1.0, 1), (0.5, 1), (0.5, 2), (0.25, 2), (0.25, 4), (0.125, 4), (0.125, 8)];
/// For balls and liquids, which longer steps would make so soft that they collapse.
const SHORT_LADDER: [(f32, u32); 4] = [(1.0, 1), (0.5, 1), (0.25, 1), (0.125, 1)];
/// The steps of the clock that one verdict is made from.
const WINDOW: u32 = 16;
/// Under this share of the budget, twice the cost still fits.
const AMPLE: f64 = 0.4;
/// Where the device has no timers, longer frames count as over the budget, and shorter ones as ample.
const SLOW_FRAME: Duration = Duration::from_millis(34);
const QUICK_FRAME: Duration = Duration::from_millis(20);
/// Frames between those may be a cap on the frame rate, so after this many verdicts it tries a rung up.
const PATIENCE: u32 = 8;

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
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct SwarmLoad {
    /// Its time for each step of the clock, if it has a budget and that can be measured.
    pub cost: Option<Duration>,
    /// The share of their particles that its emitters make. A [`Burst`](crate::Burst) is never thinned.
    pub emission: f32,
    /// It takes one longer step, and builds one octree, for so many steps of the clock.
    pub step_every: u32,
    /// Whether its time stands still because no camera notices it.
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

/// A swarm's share of one frame. Those of its sub-emitters have the same.
#[derive(Clone, Default)]
pub(crate) struct Pace {
    pub load: SwarmLoad,
    /// For each of its steps: which of the clock's it is, and how far through the frame that ends.
    pub steps: Vec<(usize, f32)>,
    /// The steps of the clock since its last.
    pub owed: u32,
    pub meter: Option<Meter>,
    rung: usize,
    /// The verdicts since the rung changed.
    held: u32,
    needs_short_steps: bool,
}

impl Pace {
    fn ladder(&self) -> &'static [(f32, u32)] {
        if self.needs_short_steps { &SHORT_LADDER } else { &LADDER }
    }

    /// `frame` is the length of the last one, if that must stand in for timers.
    fn judge(&mut self, budget: Duration, frame: Option<Duration>, clock: &SimulationClock) {
        let meter = self.meter.get_or_insert_default();
        if let Some(frame) = frame {
            let share = if frame > SLOW_FRAME {
                2.0
            } else if frame > QUICK_FRAME {
                0.7
            } else {
                0.0
            };
            let steps = clock.step_ends().len() as u32;
            meter.add(budget.mul_f64(share) * steps, steps);
        }
        let Some(cost) = meter.take(WINDOW).map(|(time, steps)| time / steps) else {
            return;
        };
        self.held = self.held.saturating_add(1);
        let rung = match cost.div_duration_f64(budget) {
            1.0.. => (self.rung + 1).min(self.ladder().len() - 1),
            ..AMPLE => self.rung.saturating_sub(1),
            _ if frame.is_some() && self.held >= PATIENCE => self.rung.saturating_sub(1),
            _ => self.rung,
        };
        self.load.cost = frame.is_none().then_some(cost);
        if std::mem::replace(&mut self.rung, rung) != rung {
            // Times that are still on their way describe the old rung.
            (self.meter, self.held) = (Some(default()), 0);
        }
    }

    fn plan(&mut self, ends: &[f32]) {
        self.rung = self.rung.min(self.ladder().len() - 1);
        (self.load.emission, self.load.step_every) = self.ladder()[self.rung];
        self.owed = self.owed.min(self.load.step_every - 1);
        self.steps.clear();
        for (index, &end) in ends.iter().enumerate() {
            self.owed = (self.owed + 1) % self.load.step_every;
            self.steps.extend((self.owed == 0).then_some((index, end)));
        }
    }
}

impl Runtime {
    /// The seconds of its own by which the frame is ahead of its last step.
    pub(crate) fn overstep(&self, clock: &SimulationClock) -> f32 {
        (clock.overstep() + self.pace.owed as f32 * clock.timestep() as f32) * self.time_scale
    }
}

pub(super) fn plan_steps(
    (clock, time, effects): (Res<SimulationClock>, Res<Time<Real>>, Res<Assets<Effect>>),
    mut swarms: Query<(Entity, &mut Runtime, &mut SwarmLoad)>,
) {
    let mut heirs = Vec::new();
    for (_, runtime, mut load) in
        swarms.iter_mut().filter(|(_, runtime, _)| runtime.ancestors.is_empty())
    {
        let Runtime { live, pace, time_scale, children, .. } = runtime.into_inner();
        match live.as_ref().and_then(|live| Some((live, live.loaded.effect.time_budget?))) {
            Some((live, budget)) => {
                let lacks_timers =
                    live.pool.gpu().is_some_and(|pool| !pool.compute.capabilities().timers);
                pace.needs_short_steps = any_in_family(&live.loaded.effect, &effects, |effect| {
                    effect.mutual_collision.is_some() || effect.fluid.is_some()
                });
                pace.judge(budget.0, lacks_timers.then(|| time.delta()), &clock);
            }
            None => (pace.rung, pace.meter, pace.load.cost) = default(),
        }
        if pace.load.is_asleep {
            *time_scale = 0.0;
        }
        pace.plan(if *time_scale > 0.0 { clock.step_ends() } else { &[] });
        load.set_if_neq(pace.load);
        heirs.extend(children.iter().map(|&child| (child, pace.clone(), *time_scale)));
    }
    while let Some((child, pace, time_scale)) = heirs.pop() {
        if let Ok((_, mut runtime, mut load)) = swarms.get_mut(child) {
            heirs.extend(runtime.children.iter().map(|&child| (child, pace.clone(), time_scale)));
            load.set_if_neq(pace.load);
            (runtime.pace, runtime.time_scale) = (pace, time_scale);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs 400 steps of a swarm whose full step takes so many budgets. Returns its own steps in the last 80.
    fn run(pace: &mut Pace, weight: f32) -> usize {
        let (budget, clock) = (Duration::from_millis(1), SimulationClock::default());
        let taken = (0..400).map(|_| {
            pace.judge(budget, None, &clock);
            pace.plan(&[1.0]);
            let (meter, load) = (pace.meter.as_ref().unwrap(), pace.load);
            pace.steps
                .iter()
                .for_each(|_| meter.add(budget.mul_f32(weight * load.emission), load.step_every));
            pace.steps.len()
        });
        taken.skip(320).sum()
    }

    #[test]
    fn a_swarm_degrades_just_enough_and_recovers() {
        let mut pace = Pace::default();
        for (weight, expected) in [
            (0.9, (1.0, 1)),
            (1.5, (0.5, 1)),
            (12.0, (0.25, 4)),
            (1e3, (0.125, 8)),
            (3.0, (0.5, 2)),
            (0.7, (1.0, 1)),
        ] {
            let steps = run(&mut pace, weight);
            assert_eq!((pace.load.emission, pace.load.step_every), expected, "at {weight}");
            assert_eq!(steps as u32, 80 / expected.1);
        }
    }
}
