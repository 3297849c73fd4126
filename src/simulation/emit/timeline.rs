//! Works out how many particles one emitter makes, and when.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{
    effect::{
        Effect,
        timing::{Cycle, Pulse},
    },
    maths::{hash, hash_random},
};

/// Absorbs rounding, so that a rate that makes a whole number of particles in a second does not fall one short.
const SLACK: f64 = 1e-6;
/// One call of `advance` looks at no more cycles, or repeats of one pulse, than this. It takes the latest.
const MOST_REPEATS: f64 = 4096.0;

/// One call of `advance` gives no more runs than this and one, which bounds the memory of many quick pulses.
const MOST_RUNS: u32 = 1024;

/// A particle dies in a step that ends this many seconds before its time, which is a hundredth of the usual step.
const EARLY_DEATH: f64 = 0.01 / 60.0;

// The streams of an emitter's own random numbers. Each pulse has one, from the last on.
const REST_STREAM: u32 = 64;
const RATE_STREAM: u32 = 65;
const PULSE_STREAM: u32 = 66;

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
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Timeline {
    /// The seconds for which it has run.
    time: f64,
    /// The fractions of a particle that are owed for time and for distance.
    owed: [f64; 2],
    /// The fraction of a particle that thinned pulses have made too many.
    surplus: f64,
    /// The pulses at its very start were fired before any time went by.
    is_opened: bool,
    /// What its random rates, counts and rests follow from. Its swarm gives it one before it runs.
    pub seed: Option<u32>,
    /// It ends after one cycle, as that of a burst does.
    plays_once: bool,
}

/// Whether an effect makes particles steadily, over time or over distance.
fn has_rate(effect: &Effect) -> bool {
    effect.rate.0 != 0.0 || effect.rate_over_distance.0 != 0.0
}

/// Whether each firing of a pulse takes over from particles of the last, which die just then. It must be made in the same
/// step as those deaths, or a frame would show neither. That takes room for both.
fn takes_over(pulse: &Pulse, cycle: Cycle, effect: &Effect) -> bool {
    let is_lifetime = |seconds: f32| (effect.lifetime.range() - seconds).abs().max_element() < 1e-5;
    let repeats_then = (cycle.loops && is_lifetime(cycle.seconds + cycle.rest))
        || (pulse.times > 1 && is_lifetime(pulse.interval));
    repeats_then && pulse.count <= effect.capacity / 2
}

impl Timeline {
    pub fn once() -> Self {
        Self { plays_once: true, ..Self::default() }
    }

    /// The timeline of the emitter's next play.
    pub fn restarted(&self) -> Self {
        Self { seed: self.seed.map(hash), ..Self::default() }
    }

    fn cycle(&self, effect: &Effect) -> Cycle {
        if self.plays_once { effect.single_cycle() } else { effect.cycle }
    }

    /// A number in [0, 1) for something that happens in some round of the cycle.
    fn random(&self, round: u64, index: u32, stream: u32) -> f64 {
        hash_random(self.seed.unwrap_or_default(), hash(round as u32) ^ index, stream).into()
    }

    /// The time at which a round of the cycle begins. Each is shifted at random, which makes the rests between them vary.
    fn start_of(&self, cycle: Cycle, round: u64) -> f64 {
        if round == 0 {
            return cycle.delay.into();
        }
        let shift = f64::from(cycle.rest_spread) * (self.random(round, 0, REST_STREAM) - 0.5);
        f64::from(cycle.delay)
            + round as f64 * (f64::from(cycle.seconds) + f64::from(cycle.rest))
            + shift
    }

    /// The first and the last round of the cycle that may be under way at this time.
    fn rounds_at(cycle: Cycle, time: f64) -> [f64; 2] {
        let (period, shift) =
            (f64::from(cycle.seconds) + f64::from(cycle.rest), 0.5 * f64::from(cycle.rest_spread));
        [-shift, shift].map(|shift| {
            if cycle.loops {
                ((time + shift - f64::from(cycle.delay)) / period).floor().max(0.0)
            } else {
                0.0
            }
        })
    }

    /// Whether its rates make particles now.
    pub fn is_streaming(&self, effect: &Effect) -> bool {
        let cycle = self.cycle(effect);
        let is_within = |round: f64| {
            (0.0..f64::from(cycle.seconds))
                .contains(&(self.time - self.start_of(cycle, round as u64)))
        };
        has_rate(effect) && Self::rounds_at(cycle, self.time).into_iter().any(is_within)
    }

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
        let cycle = self.cycle(effect);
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

    /// The particles of one firing of a pulse. `random` is in [0, 1).
    fn fire(&mut self, pulse: &Pulse, scale: RateFactor, random: f64) -> u32 {
        let count = f64::from(pulse.count) - ((f64::from(pulse.shortfall) + 1.0) * random).floor();
        let due = (count * f64::from(scale.own)).round() * f64::from(scale.emission);
        let count = (due - self.surplus).ceil().max(0.0);
        self.surplus += count - due;
        count as u32
    }

    /// Fires the pulses at the very start of a new timeline, and lets no time go by.
    pub fn open(&mut self, effect: &Effect, scale: RateFactor, mut emit: impl FnMut(BirthRun)) {
        if self.is_new() {
            self.is_opened = true;
            let pulses = (PULSE_STREAM..).zip(&effect.pulses);
            for (stream, pulse) in
                pulses.filter(|(_, pulse)| pulse.at == 0.0 && effect.cycle.delay == 0.0)
            {
                emit(BirthRun {
                    count: self.fire(pulse, scale, self.random(0, 0, stream)),
                    first: 0.0,
                    interval: 0.0,
                });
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
        let cycle = self.cycle(effect);
        self.time += seconds;
        let length = f64::from(cycle.seconds);
        let ([first, _], [_, last]) = (
            Self::rounds_at(cycle, start - SLACK),
            Self::rounds_at(cycle, self.time + EARLY_DEATH),
        );
        for round in first.max(last - MOST_REPEATS) as u64..=last as u64 {
            // From here on, times count from the start of the time span.
            let begins = self.start_of(cycle, round) - start;
            let (from, to) = (begins.max(0.0), (begins + length).min(seconds));
            for (stream, pulse) in (PULSE_STREAM..).zip(pulses) {
                let at = begins + f64::from(pulse.at);
                let interval = f64::from(pulse.interval);
                // Each moment belongs to exactly one time span, whichever way it was rounded.
                let before = |time: f64| {
                    ((time - SLACK.min(seconds / 2.0) - at) / interval)
                        .ceil()
                        .clamp(0.0, pulse.times.into())
                };
                let has_fired = self.is_opened && start == 0.0 && at == 0.0;
                let lead = if takes_over(pulse, cycle, effect) { EARLY_DEATH } else { 0.0 };
                let last = before((begins + length).min(seconds + lead));
                let first = before(if start > 0.0 { lead } else { 0.0 })
                    .max(last - MOST_REPEATS)
                    .max(has_fired.into());
                for repeat in first as u32..last as u32 {
                    emit(BirthRun {
                        count: self.fire(pulse, scale, self.random(round, repeat, stream)),
                        first: (at + f64::from(repeat) * interval).min(seconds).max(0.0),
                        interval: 0.0,
                    });
                }
            }
            let mut at = from;
            while at < to {
                let (rate, until) = self.rate_at(effect, round, at - begins);
                let end = to.min(begins + until);
                self.stream(0, rate * scale.whole(), at..end, seconds, &mut emit);
                at = end;
            }
            let rate = f64::from(effect.rate_over_distance.0) * distance / seconds;
            self.stream(1, rate * scale.whole(), from..to, seconds, &mut emit);
        }
    }

    /// The effect's rate at some time within a round of its cycle, and the time up to which that holds.
    fn rate_at(&self, effect: &Effect, round: u64, time: f64) -> (f64, f64) {
        let most = f64::from(effect.rate.0);
        let Some(least) = effect.least_rate.map(f64::from) else {
            return (most, f64::INFINITY);
        };
        let second = (time + SLACK).floor();
        (least + (most - least) * self.random(round, second as u32, RATE_STREAM), second + 1.0)
    }

    /// Emits at a steady rate for a part of a time span of `seconds`. `index` says which of [`owed`](Self::owed) it is.
    fn stream(
        &mut self,
        index: usize,
        rate: f64,
        Range { start, end }: Range<f64>,
        seconds: f64,
        emit: &mut impl FnMut(BirthRun),
    ) {
        if rate > 0.0 && start < end {
            let (owed, due) = (&mut self.owed[index], (rate * (end - start)).min(u32::MAX.into()));
            let count = (*owed + due + SLACK).floor();
            emit(BirthRun {
                count: count as u32,
                first: (start + (1.0 - *owed) / rate).min(end),
                interval: rate.recip().min(seconds),
            });
            *owed += due - count;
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
    fn random_rates_counts_and_rests_keep_their_ranges_whatever_the_step() {
        let pulsing = Effect::new(1)
            .with(Pulse::between(1, 5))
            .with(Cycle::looping(0.05).resting_between(0.05, 0.25));
        let streaming = Effect::new(1).with(Rate::between(100.0, 300.0));
        let [pulses, stream] = [pulsing, streaming].map(|effect| {
            let (times, _) = births(&effect, 180);
            for (other, _) in [1, 7, 432].map(|steps| births(&effect, steps)) {
                assert!(
                    other.len() == times.len()
                        && other.iter().zip(&times).all(|(a, b)| (a - b).abs() < 1e-5)
                );
            }
            times
        });
        let firings: Vec<_> = pulses.chunk_by(|one, other| one == other).collect();
        let gaps: Vec<_> = firings.windows(2).map(|pair| pair[1][0] - pair[0][0]).collect();
        assert!(gaps.iter().all(|gap| (0.1..=0.3).contains(gap)));
        assert!(gaps.iter().any(|&gap| gap < 0.17) && gaps.iter().any(|&gap| gap > 0.23));
        let counts: std::collections::BTreeSet<_> = firings.iter().map(|own| own.len()).collect();
        assert!(counts.len() >= 4 && counts.iter().all(|count| (1..=5).contains(count)));
        let rates: Vec<_> =
            stream.chunk_by(|one, other| one.floor() == other.floor()).map(<[_]>::len).collect();
        assert!(
            rates[..3].iter().all(|rate| (99..=301).contains(rate))
                && rates[0].abs_diff(rates[1]) > 2,
            "{rates:?}"
        );
    }

    #[test]
    fn an_emitter_with_no_rate_is_over_after_its_last_pulse() {
        let (times, over) = births(&Effect::new(1).with(Pulse::of(5).repeated(3, 0.5)), 180);
        assert_eq!(times.len(), 15);
        assert!((over.unwrap() - 61.0 / 60.0).abs() < 1e-9);
    }
}
