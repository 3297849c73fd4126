//! How often the births of a swarm's emitters repeat, and how many they come to.

use smallvec::SmallVec;

use super::timeline::Timeline;
use crate::{
    effect::{Effect, emission::WhenFull, timing::Pulse},
    simulation::data::ration::Ration,
};

/// A window is this many rounds long, so that it holds a whole one however that falls on steps.
const WINDOW_ROUNDS: f64 = 1.25;

/// Births at even intervals. A rate is a pulse of one particle that repeats.
#[derive(Clone, Copy)]
struct Series {
    count: f32,
    interval: f32,
    /// How often in one cycle.
    times: f32,
    /// The seconds to its nearest births, past or to come, over all emitters.
    distance: f32,
}

/// The time after which each emitter's births repeat. A full swarm [rations](crate::simulation::data::ration) its room
/// by it.
#[derive(Clone, Default)]
pub(crate) struct Round {
    seconds: f32,
    /// The seconds of a cycle that loops, with its rest.
    period: Option<f32>,
    /// Those of one emitter with a factor of 1.
    series: SmallVec<[Series; 2]>,
    /// What their counts are multiplied by over all emitters. It is infinite if the births cannot be foreseen.
    factor: f32,
    emitters: u32,
    /// The most seconds by which births follow the emitters' own, as a sub-emitter's do.
    delay: f32,
}

impl Round {
    /// That of the emitters that run, each with the factor on its counts. If there are none, it stands for the
    /// emitters and bursts that have `started`, whose particles may yet set off sub-emitters.
    pub fn new<'a>(
        effect: &Effect,
        running: impl Iterator<Item = (f64, &'a Timeline)> + Clone,
        started: u32,
    ) -> Self {
        let (emitters, sum) =
            running.clone().fold((0, 0.0), |(count, sum), (own, _)| (count + 1, sum + own));
        if emitters == 0 {
            return Self { factor: f32::INFINITY, emitters: started, ..Self::default() };
        }
        let (cycle, rate) = (effect.cycle, effect.rate.0);
        // If a pulse makes all the births, it is near whenever there are any to ration.
        let is_lone = effect.pulses.len() == 1 && rate == 0.0 && effect.rate_over_distance.0 == 0.0;
        let distance = |pulse: &Pulse| {
            let each = running.clone().map(|(_, timeline)| timeline.seconds_from(pulse, cycle));
            each.fold(f32::INFINITY, f32::min)
        };
        let pulses = effect.pulses.iter().map(|pulse| Series {
            count: pulse.count as f32,
            interval: pulse.interval.min(cycle.seconds + cycle.rest),
            times: pulse.times as f32,
            distance: if is_lone { 0.0 } else { distance(pulse) },
        });
        let steady = Series {
            count: 1.0,
            interval: rate.recip(),
            times: rate * cycle.seconds,
            distance: 0.0,
        };
        let series: SmallVec<[_; 2]> = pulses.chain((rate > 0.0).then_some(steady)).collect();
        let period = cycle.loops.then_some(cycle.seconds + cycle.rest);
        let uneven = period.filter(|_| cycle.rest > 0.0 || !effect.pulses.is_empty());
        let intervals = series.iter().filter(|own| own.times > 1.0).map(|own| own.interval);
        let seconds = intervals.chain(uneven).fold(0.0, f32::max);
        let factor = if effect.rate_over_distance.0 > 0.0 { f32::INFINITY } else { sum as f32 };
        Self { seconds, period, series, factor, emitters, delay: 0.0 }
    }

    /// That of a sub-emitter that makes so many `particles` of each of these births, within their `life`. `interval` is
    /// the time between the events of one particle, or 0.
    pub fn of_events(&self, particles: f32, interval: f32, life: f32) -> Self {
        Self {
            seconds: self.seconds.max(interval),
            factor: self.factor * particles,
            delay: self.delay + life,
            ..self.clone()
        }
    }

    /// About the most births in so many seconds around now. Pulses that are farther off need no room yet.
    fn births_within(&self, seconds: f32) -> f32 {
        let cycles = self.period.map_or(1.0, |period| (seconds / period).ceil());
        let near = self.series.iter().filter(|own| own.distance <= seconds + self.delay);
        let of_one = near.map(|Series { count, interval, times, .. }| {
            count * (times * cycles).min((seconds / interval).ceil())
        });
        // `min` also replaces what is not a number, as when no series is known.
        (of_one.sum::<f32>() * self.factor).min(f32::MAX)
    }

    /// Whether its emitters could take room from each other at different steps of length `dt`, in a swarm of this
    /// effect with this limit.
    pub fn needs_rationing(&self, effect: &Effect, limit: u32, dt: f64) -> bool {
        effect.capacity.saturating_mul(self.emitters) > limit
            && effect.when_full != WhenFull::Recycle
            && self.seconds > dt as f32
            && self.births_within(effect.lifetime.longest) > limit as f32
    }

    /// The record for a step that starts at `time`, and whose spawns ask for so many rationed births.
    pub fn ration(&self, effect: &Effect, time: f64, births: u64) -> Ration {
        let life = effect.lifetime.longest;
        Ration {
            births: births as f32,
            births_per_round: self.births_within(self.seconds.min(life)),
            most_demand: self.births_within(life),
            window: (time / (WINDOW_ROUNDS * f64::from(self.seconds))) as u64 as u32,
        }
    }
}
