//! Works out how many particles one emitter makes, and when.

use crate::effect::{
    Effect,
    timing::{Cycle, Pulse},
};

/// Absorbs rounding, so that a rate that makes a whole number of particles in a second does not fall one short.
const SLACK: f64 = 1e-6;
/// One call of `advance` looks at no more cycles, or repeats of one pulse, than this. It takes the latest.
const MOST_REPEATS: f64 = 4096.0;

/// One call of `advance` gives no more runs than this and one, which bounds the memory of many quick pulses.
const MOST_RUNS: u32 = 1024;

/// Evenly spaced births. Times are in seconds from the start of the time span that was asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BirthRun {
    pub count: u32,
    pub first: f64,
    pub interval: f64,
}

/// What multiplies the counts of one emitter.
#[derive(Clone, Copy)]
pub(crate) struct RateFactor {
    /// The emitter's own. A pulse is rounded after it.
    pub own: f32,
    /// The share that is left by thinning. A first pulse keeps a particle at least, and later ones make up for that.
    pub emission: f32,
}

impl RateFactor {
    pub fn whole(self) -> f64 {
        f64::from(self.own * self.emission)
    }
}

/// How far one emitter has got through its effect's cycle.
#[derive(Clone, Default)]
pub(crate) struct Timeline {
    /// The seconds for which it has run.
    time: f64,
    /// The fractions of a particle that are owed for time and for distance.
    owed: [f64; 2],
    /// The fraction of a particle that thinned pulses have made too many.
    surplus: f64,
    /// The pulses at its very start were fired before any time went by.
    is_opened: bool,
}

/// Whether an effect makes particles steadily, over time or over distance.
fn has_rate(effect: &Effect) -> bool {
    effect.rate.0 != 0.0 || effect.rate_over_distance.0 != 0.0
}

impl Timeline {
    pub fn is_new(&self) -> bool {
        self.time == 0.0 && !self.is_opened
    }

    /// Whether it will ever be over.
    pub fn has_end(effect: &Effect) -> bool {
        !effect.cycle.loops && (!has_rate(effect) || effect.cycle.seconds.is_finite())
    }

    /// Whether an emitter of this effect makes particles at all.
    pub fn has_births(effect: &Effect) -> bool {
        has_rate(effect) || !effect.pulses.is_empty()
    }

    /// Whether it will make no more particles.
    pub fn is_over(&self, effect: &Effect) -> bool {
        let cycle = effect.cycle;
        let within = self.time - f64::from(cycle.delay);
        let last_pulse = effect.pulses.iter().map(|pulse| {
            f64::from(pulse.at) + f64::from(pulse.times - 1) * f64::from(pulse.interval)
        });
        let is_spent = !has_rate(effect) && last_pulse.fold(0.0, f64::max) < within - SLACK;
        !cycle.loops && (is_spent || within >= f64::from(cycle.seconds) - SLACK)
    }

    /// The seconds to the nearest repeat of a pulse, which may be past or to come.
    pub fn seconds_from(&self, pulse: &Pulse, cycle: Cycle) -> f32 {
        let (within, period) = (self.time - f64::from(cycle.delay), cycle.seconds + cycle.rest);
        let last =
            ((cycle.seconds - pulse.at) / pulse.interval).ceil().min(pulse.times as f32) - 1.0;
        let from_cycle = |time: f32| {
            let since = time - pulse.at;
            (since - (since / pulse.interval).round().min(last).max(0.0) * pulse.interval).abs()
        };
        if !cycle.loops || within < 0.0 {
            return from_cycle(within as f32);
        }
        let phase = (within % f64::from(period)) as f32;
        from_cycle(phase).min(from_cycle(phase - period)).min(from_cycle(phase + period))
    }

    /// The particles of one firing of a pulse.
    fn fire(&mut self, pulse: &Pulse, scale: RateFactor) -> u32 {
        let due =
            (f64::from(pulse.count) * f64::from(scale.own)).round() * f64::from(scale.emission);
        let count = (due - self.surplus).ceil().max(0.0);
        self.surplus += count - due;
        count as u32
    }

    /// Fires the pulses at the very start of a new timeline, and lets no time go by.
    pub fn open(&mut self, effect: &Effect, scale: RateFactor, mut emit: impl FnMut(BirthRun)) {
        if self.is_new() {
            self.is_opened = true;
            for pulse in
                effect.pulses.iter().filter(|pulse| pulse.at == 0.0 && effect.cycle.delay == 0.0)
            {
                emit(BirthRun { count: self.fire(pulse, scale), first: 0.0, interval: 0.0 });
            }
        }
    }

    /// Lets `seconds` go by whose particles are of no interest.
    pub fn skip(&mut self, effect: &Effect, scale: RateFactor, seconds: f64) {
        self.run(effect, &[], scale, seconds, 0.0, drop);
    }

    /// Runs for `seconds`, in which the emitter covers `distance`. The births past [`MOST_RUNS`] runs are spread evenly
    /// over their time, as one more.
    pub fn advance(
        &mut self,
        effect: &Effect,
        scale: RateFactor,
        seconds: f64,
        distance: f64,
        mut emit: impl FnMut(BirthRun),
    ) {
        let (mut runs, mut rest, mut first, mut last) = (0, 0_u32, f64::MAX, 0.0_f64);
        self.run(effect, &effect.pulses, scale, seconds, distance, |run| {
            runs += u32::from(run.count > 0);
            if runs <= MOST_RUNS {
                return emit(run);
            }
            rest = rest.saturating_add(run.count);
            first = first.min(run.first);
            last = last.max(run.first + run.interval * f64::from(run.count.saturating_sub(1)));
        });
        if rest > 0 {
            emit(BirthRun { count: rest, first, interval: (last - first) / f64::from(rest) });
        }
    }

    fn run(
        &mut self,
        effect: &Effect,
        pulses: &[Pulse],
        scale: RateFactor,
        seconds: f64,
        distance: f64,
        mut emit: impl FnMut(BirthRun),
    ) {
        let start = self.time;
        let cycle = effect.cycle;
        self.time += seconds;
        let length = f64::from(cycle.seconds);
        let delay = f64::from(cycle.delay);
        let period = length + f64::from(cycle.rest);
        let index =
            |time: f64| if cycle.loops { ((time - delay) / period).floor().max(0.0) } else { 0.0 };
        let last = index(self.time);
        for round in index(start - SLACK).max(last - MOST_REPEATS) as u64..=last as u64 {
            // From here on, times count from the start of the time span.
            let begins = delay + if round == 0 { 0.0 } else { round as f64 * period } - start;
            let (from, to) = (begins.max(0.0), (begins + length).min(seconds));
            for pulse in pulses {
                let at = begins + f64::from(pulse.at);
                let interval = f64::from(pulse.interval);
                // Each moment belongs to exactly one time span, whichever way it was rounded.
                let before = |time: f64| {
                    ((time - SLACK.min(seconds / 2.0) - at) / interval)
                        .ceil()
                        .clamp(0.0, pulse.times.into())
                };
                let has_fired = self.is_opened && start == 0.0 && at == 0.0;
                let first = before(0.0).max(before(to) - MOST_REPEATS).max(has_fired.into());
                for repeat in first as u32..before(to) as u32 {
                    emit(BirthRun {
                        count: self.fire(pulse, scale),
                        first: (at + f64::from(repeat) * interval).max(0.0),
                        interval: 0.0,
                    });
                }
            }
            let rates = [
                f64::from(effect.rate.0),
                f64::from(effect.rate_over_distance.0) * distance / seconds,
            ];
            for (rate, owed) in rates
                .into_iter()
                .map(|rate| rate * scale.whole())
                .zip(&mut self.owed)
                .filter(|(rate, _)| *rate > 0.0 && from < to)
            {
                let due = (rate * (to - from)).min(u32::MAX.into());
                let count = (*owed + due + SLACK).floor();
                emit(BirthRun {
                    count: count as u32,
                    first: (from + (1.0 - *owed) / rate).min(to),
                    interval: rate.recip().min(seconds),
                });
                *owed += due - count;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rate;

    /// The time of every birth in three seconds, and when the emitter was first over.
    fn births(effect: &Effect, steps: u32) -> (Vec<f64>, Option<f64>) {
        let mut timeline = Timeline::default();
        let mut times = Vec::new();
        let mut over = None;
        let dt = 3.0 / f64::from(steps);
        for step in 0..steps {
            let start = f64::from(step) * dt;
            timeline.advance(effect, RateFactor { own: 1.0, emission: 1.0 }, dt, 0.0, |run| {
                times
                    .extend((0..run.count).map(|i| start + run.first + f64::from(i) * run.interval))
            });
            over = over.or(timeline.is_over(effect).then_some(start + dt));
        }
        times.sort_by(f64::total_cmp);
        (times, over)
    }

    #[test]
    fn births_have_their_times_whatever_the_step() {
        let effect = |cycle| {
            Effect::new(1)
                .with(cycle)
                .with(Rate(8.0))
                .with(Pulse::of(2))
                .with(Pulse::of(1).at(0.2).repeated(9, 0.1))
        };
        let once = [0.0, 0.0, 0.125, 0.2, 0.25, 0.3, 0.375, 0.4, 0.5];
        let cases = [
            (Cycle::once(0.5), vec![0.0]),
            (Cycle::once(0.5).delayed(1.0), vec![1.0]),
            (Cycle::looping(0.5).resting(0.5), vec![0.0, 1.0, 2.0]),
            (Cycle::looping(0.5).delayed(1.5), vec![1.5, 2.0, 2.5]),
        ];
        for (cycle, starts) in cases {
            let mut expected: Vec<_> =
                starts.iter().flat_map(|start| once.map(|time| start + time)).collect();
            expected.sort_by(f64::total_cmp);
            for steps in [1, 7, 90, 180, 432] {
                let (times, over) = births(&effect(cycle), steps);
                assert!(
                    times.len() == expected.len()
                        && times.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5),
                    "{times:?} in {steps} steps of {cycle:?}"
                );
                assert_eq!(over.is_some(), !cycle.loops);
            }
        }
    }

    #[test]
    fn the_nearest_pulse_is_the_nearest_birth() {
        let pulse = Pulse::of(1).at(0.2).repeated(9, 0.125);
        for cycle in
            [Cycle::ENDLESS, Cycle::once(0.5).delayed(1.0), Cycle::looping(0.5).resting(0.4)]
        {
            let (times, _) = births(&Effect::new(1).with(cycle).with(pulse), 180);
            for time in (20..200).map(|index| f64::from(index) / 100.0) {
                let nearest = times.iter().map(|birth| (birth - time).abs()).fold(9.0, f64::min);
                let found = Timeline { time, ..Timeline::default() }.seconds_from(&pulse, cycle);
                assert!((f64::from(found) - nearest).abs() < 1e-5, "at {time} of {cycle:?}");
            }
        }
    }

    #[test]
    fn an_emitter_with_no_rate_is_over_after_its_last_pulse() {
        let (times, over) = births(&Effect::new(1).with(Pulse::of(5).repeated(3, 0.5)), 180);
        assert_eq!(times.len(), 15);
        assert!((over.unwrap() - 61.0 / 60.0).abs() < 1e-9);
    }
}
