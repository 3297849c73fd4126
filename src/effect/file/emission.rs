//! The settings of a file for when and how particles are born.

use serde::Deserializer;

use super::{Span, any_value::read_checked};
use crate::setting::{
    decimal::{degrees, near, radians},
    file::{Direction, Maybe, forms, unless},
};

forms! {
    /// The form of [`Sleep`](crate::Sleep) in a file.
    Sleep {
        optional:
        /// Whether an instance sleeps while it is hidden or out of view.
        unseen: bool,
        /// It sleeps while it is farther away than this.
        beyond: Option<f32>,
    }

    /// The form of [`Pulse`](crate::Pulse) in a file.
    Pulse {
        /// The particles of each firing.
        count: Span<u32> = Span::One(1),
        optional:
        /// Its time in the cycle, in seconds.
        at: Option<f32>,
        /// How often it fires in all: once by default.
        times: Option<u32>,
        /// The seconds between its firings: 1 by default.
        interval: Option<f32>,
    }

    /// The form of [`Cycle`](crate::Cycle) in a file.
    Cycle {
        optional:
        /// How long it emits: for ever by default.
        seconds: Option<f32>,
        /// Whether it then starts again.
        looping: bool,
        /// The seconds between loops.
        rest: Option<Span>,
        /// The seconds before the first cycle.
        delay: Option<f32>,
    }

    /// The form of [`Launch`](crate::Launch) in a file. It may have only one of `direction`, `outward` and `around`.
    Launch {
        optional:
        /// Its direction: +Y by default.
        direction: Option<Direction>,
        /// Whether it is out of the shape instead.
        outward: bool,
        /// The axis that it goes round instead.
        around: Option<Direction>,
        /// Its speed: 0 by default.
        speed: Option<Span>,
        /// The half angle of the cone of directions, in degrees.
        spread: Option<f64>,
        /// The share of the emitter's velocity that is added.
        inherit: Option<f32>,
    }
}

impl Sleep {
    pub(super) fn build(&self) -> crate::Sleep {
        let sleep =
            if self.unseen { crate::Sleep::UNSEEN } else { crate::Sleep::beyond(f32::INFINITY) };
        sleep.maybe(self.beyond, crate::Sleep::or_beyond)
    }

    pub(super) fn of(crate::Sleep { when_unseen, distance }: crate::Sleep) -> Self {
        Self { unseen: when_unseen, beyond: unless(distance, f32::INFINITY) }
    }
}

impl Pulse {
    pub(super) fn build(&self) -> crate::Pulse {
        let (least, most) = self.count.ends();
        crate::Pulse::between(least, most)
            .maybe(self.at, crate::Pulse::at)
            .repeated(self.times.unwrap_or(1), self.interval.unwrap_or(1.0))
    }

    pub(super) fn of(crate::Pulse { count, shortfall, at, times, interval }: crate::Pulse) -> Self {
        Self {
            count: Span::new(count.saturating_sub(shortfall), count),
            at: unless(at, 0.0),
            times: unless(times, 1),
            interval: unless(interval, 1.0),
        }
    }
}

impl Cycle {
    pub(super) fn build(&self) -> crate::Cycle {
        let new = if self.looping { crate::Cycle::looping } else { crate::Cycle::once };
        new(self.seconds.unwrap_or(f32::INFINITY))
            .maybe(self.rest, |cycle, rest| match rest {
                Span::One(seconds) => cycle.resting(seconds),
                Span::Between(shortest, longest) => cycle.resting_between(shortest, longest),
            })
            .maybe(self.delay, crate::Cycle::delayed)
    }

    pub(super) fn of(cycle: crate::Cycle) -> Self {
        let crate::Cycle { seconds, loops, rest, rest_spread, delay } = cycle;
        Self {
            seconds: unless(seconds, f32::INFINITY),
            looping: loops,
            rest: if rest_spread == 0.0 {
                unless(rest, 0.0).map(Span::One)
            } else {
                Some(range_of_rests(cycle))
            },
            delay: unless(delay, 0.0),
        }
    }
}

/// A cycle keeps only the rounded middle and half width of its rests. This finds ends that round to those again.
fn range_of_rests(cycle: crate::Cycle) -> Span {
    let (middle, half) = (f64::from(cycle.rest), f64::from(cycle.rest_spread));
    let quarter_step = (f64::from(cycle.rest_spread.next_up()) - half) / 4.0;
    let with_longest = |longest: f64| {
        let longest = longest as f32;
        let shortest = f64::from(longest) - 2.0 * half;
        let within_rounding = (-4..=4).map(move |steps| shortest + f64::from(steps) * quarter_step);
        near(middle - half).chain(within_rounding).map(move |shortest| (shortest as f32, longest))
    };
    let (shortest, longest) = near(middle + half)
        .flat_map(with_longest)
        .find(|&(shortest, longest)| cycle.resting_between(shortest, longest) == cycle)
        .unwrap_or(((middle - half) as f32, (middle + half) as f32));
    Span::Between(shortest, longest)
}

impl Launch {
    pub(super) fn read<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Self>, D::Error> {
        read_checked(reader, |launch: &Self| {
            match (launch.direction, launch.outward, launch.around) {
                (_, false, None) | (None, true, None) | (None, false, _) => Ok(()),
                _ => Err("give only one of `direction`, `outward` and `around`".into()),
            }
        })
    }

    pub(super) fn build(&self) -> crate::Launch {
        let (slowest, fastest) = self.speed.unwrap_or_default().ends();
        let speed = slowest..=fastest;
        let launch = match self.around {
            Some(_) => crate::Launch::around(Direction::or_up(self.around), speed),
            None if self.outward => crate::Launch::outward(speed),
            None => crate::Launch::along(Direction::or_up(self.direction), speed),
        };
        launch
            .maybe(self.spread.map(radians), crate::Launch::spread)
            .maybe(self.inherit, crate::Launch::inherit)
    }

    pub(super) fn of(launch: crate::Launch) -> Self {
        let crate::Launch { direction, circles, inherited, slowest, fastest, spread } = launch;
        Self {
            direction: direction.filter(|_| !circles).and_then(Direction::unless_up),
            outward: direction.is_none(),
            around: direction.filter(|_| circles).map(Direction::of),
            speed: unless(Span::new(slowest, fastest), Span::One(0.0)),
            spread: unless(spread, 0.0).map(degrees),
            inherit: unless(inherited, 0.0),
        }
    }
}
