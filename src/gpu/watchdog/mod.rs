//! Keeps each submission short enough for the system's watchdog, which resets a GPU that seems to hang.
//!
//! Every command has a [`Cost`]. A dispatch that could outlast the [`Budget`] of a submission is cut
//! into slices of its workgroups, and the command list is cut into submissions between commands.
//! Neither changes any result.

pub(crate) mod cost;
pub(crate) mod speed;

use std::{sync::Mutex, time::Duration};

use bevy::prelude::*;

use super::{capabilities::Capabilities, context::Compute, lock};
use cost::Cost;
use speed::Slowdown;

/// How long the system lets one submission keep the GPU busy.
///
/// Built-in compute work that could take half as long is split among several submissions, with the
/// same results. [`GpuTimings::longest_submission`](crate::GpuTimings::longest_submission) shows the outcome.
///
/// ```
/// # use std::time::Duration;
/// # use bevy::prelude::*;
/// # use bevy_motes::WatchdogSettings;
/// fn share_the_gpu(mut watchdog: ResMut<WatchdogSettings>) {
///     watchdog.timeout = Duration::from_millis(200);
/// }
/// ```
#[derive(Resource, Clone, Debug, Reflect)]
#[reflect(Resource, Default)]
#[non_exhaustive]
pub struct WatchdogSettings {
    /// It is 2 seconds by default, as on Windows. Less than a millisecond counts as one.
    pub timeout: Duration,
}

impl Default for WatchdogSettings {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(2) }
    }
}

/// What one submission may cost on this device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    nanoseconds: f64,
    slowdown: Slowdown,
}

impl Budget {
    /// Half the timeout is left as a margin for the errors of the costs.
    fn new(settings: &WatchdogSettings, slowdown: Slowdown) -> Self {
        let timeout = settings.timeout.max(Duration::from_millis(1));
        Self { nanoseconds: timeout.as_secs_f64() * 1e9 / 2.0, slowdown }
    }

    /// How much of a submission some work takes, where 1 is all of it.
    pub fn share(self, cost: Cost) -> f64 {
        let Slowdown { throughput, latency } = self.slowdown;
        (cost.throughput * throughput + cost.latency * latency) / self.nanoseconds
    }

    /// How many workgroups of this cost one dispatch may have. If one alone fills the budget, more
    /// beside it add little, so they may still take a quarter.
    pub fn groups_side_by_side(self, group: Cost) -> u32 {
        let left = (1.0 - self.share(group.side_by_side(0.0))).max(0.25);
        ((left / self.share(Cost { latency: 0.0, ..group })) as u32).max(1)
    }

    /// How many times in a row one workgroup may do this work in one dispatch.
    pub fn repeats(self, work: Cost) -> u32 {
        ((1.0 / self.share(work)) as u32).max(1)
    }
}

/// The budget of one device.
pub(crate) struct Watchdog(Mutex<WatchdogState>);

struct WatchdogState {
    budget: Budget,
    /// The most submissions' worth of work that was noted since the last `take_load`.
    heaviest: f64,
}

impl Watchdog {
    pub(super) fn new(device: &Capabilities) -> Self {
        // A software adapter has no watchdog, and small slices would only slow it down.
        let slowdown = if device.is_software { Slowdown::NONE } else { Slowdown::ASSUMED };
        Self(Mutex::new(WatchdogState { budget: Budget::new(&default(), slowdown), heaviest: 0.0 }))
    }

    pub fn budget(&self) -> Budget {
        lock(&self.0).budget
    }

    /// Notes how many submissions' worth of work one run of the command list, or one view, had.
    pub fn note_load(&self, shares: f64) {
        let state = &mut *lock(&self.0);
        state.heaviest = state.heaviest.max(shares);
    }

    fn take_load(&self) -> f64 {
        std::mem::take(&mut lock(&self.0).heaviest)
    }

    fn set_slowdown(&self, slowdown: Slowdown) {
        lock(&self.0).budget.slowdown = slowdown;
    }
}

pub(super) fn follow_settings(compute: Res<Compute>, settings: Res<WatchdogSettings>) {
    let budget = &mut lock(&compute.watchdog().0).budget;
    *budget = Budget::new(&settings, budget.slowdown);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::dispatch::slices;

    #[test]
    fn slices_cover_a_dispatch_and_each_fits_the_timeout_of_a_slow_gpu_measured_or_not() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let slowdown = Slowdown { throughput: 20.0, latency: 1.0 + 19.0 * random.f64() };
            let is_measured = random.bool();
            let budget =
                Budget::new(&default(), if is_measured { slowdown } else { Slowdown::ASSUMED });
            // No workgroup takes the reference GPU more than 60 ms.
            let latency = 6e7 * random.f64().powi(4);
            let group = Cost::new(1.0 + latency / 130.0 * random.f64(), latency);
            let repeats = f64::from(budget.repeats(group));
            assert!(repeats * group.latency * slowdown.latency < 1.5e9, "{repeats} of {group:?}");
            let groups = random.u32(0..1 << 18);
            let mut next = 0;
            for slice in slices(groups, budget.groups_side_by_side(group)) {
                assert!(slice.start == next && slice.end > next);
                next = slice.end;
                let nanoseconds = slice.len() as f64 * group.throughput * slowdown.throughput
                    + group.latency * slowdown.latency;
                assert!(nanoseconds < 1.5e9, "{slice:?} of {group:?} take {nanoseconds} ns");
            }
            assert_eq!(next, groups);
        }
    }
}
