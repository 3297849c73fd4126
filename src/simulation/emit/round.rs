//! How often the pulses of a swarm's emitters repeat, and how much they ask for in that time.

use crate::{
    effect::{Effect, emission::WhenFull},
    simulation::data::ration::Ration,
};

/// A window is this many rounds long, so that it holds a whole one however that falls on steps.
const WINDOW_ROUNDS: f64 = 1.25;

/// The time after which pulses repeat. A full swarm [rations](crate::simulation::data::ration) its room by it.
#[derive(Clone, Copy)]
pub(crate) struct PulseRound {
    seconds: f64,
    /// The births in that time, apart from those over distance.
    births: f64,
    has_births_over_distance: bool,
    /// How many emitters make them.
    emitters: u32,
}

impl PulseRound {
    /// That of one emitter, if the effect has pulses that repeat.
    pub fn of(effect: &Effect) -> Option<Self> {
        let cycle = effect.cycle;
        let repeating = || effect.pulses.iter().filter(|pulse| cycle.loops || pulse.times > 1);
        let interval = repeating().map(|pulse| pulse.interval).reduce(f32::max)?;
        let (emitting, rest) =
            if cycle.loops { (cycle.seconds, cycle.rest) } else { (interval, 0.0) };
        let pulses = repeating().map(|pulse| {
            let span = if cycle.loops { emitting - pulse.at } else { emitting };
            f64::from(pulse.count) * f64::from(span / pulse.interval).ceil().min(pulse.times.into())
        });
        let births = pulses.sum::<f64>() + f64::from(effect.rate.0) * f64::from(emitting);
        Some(Self {
            seconds: (emitting + rest).into(),
            births,
            has_births_over_distance: effect.rate_over_distance.0 > 0.0,
            emitters: 1,
        })
    }

    /// That of several emitters together, with these factors on their counts.
    pub fn of_all(effect: &Effect, factors: impl Iterator<Item = f64>) -> Option<Self> {
        let one = Self::of(effect)?;
        let (emitters, sum) = factors.fold((0, 0.0), |(count, sum), own| (count + 1, sum + own));
        Some(Self { emitters, ..one.times(sum) })
    }

    pub fn times(self, factor: f64) -> Self {
        Self { births: self.births * factor, ..self }
    }

    /// The most particles of this effect that its births could keep alive.
    fn most_demand(self, effect: &Effect) -> f32 {
        let rounds = (effect.lifetime.longest / self.seconds as f32).ceil();
        if self.has_births_over_distance {
            f32::MAX
        } else {
            (self.births as f32 * rounds).min(f32::MAX)
        }
    }

    /// Whether its emitters could take room from each other, in a swarm of this effect with this limit.
    pub fn needs_rationing(self, effect: &Effect, limit: u32) -> bool {
        effect.when_full != WhenFull::Recycle
            && effect.capacity.saturating_mul(self.emitters) > limit
            && self.most_demand(effect) > limit as f32
    }

    /// The record for a step that starts at `time`, and whose spawns ask for so many rationed births.
    pub fn ration(self, effect: &Effect, time: f64, births: u64) -> Ration {
        Ration {
            births: births as f32,
            births_per_round: self.births as f32,
            most_demand: self.most_demand(effect),
            window: (time / (WINDOW_ROUNDS * self.seconds)) as u64 as u32,
        }
    }
}
