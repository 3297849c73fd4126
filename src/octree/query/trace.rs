//! Lets the overlay see some of the questions that are asked, and their answers.

use std::sync::Mutex;

use bevy::prelude::*;

use super::{answers::Answers, probe::Probe};
use crate::gpu::lock;

/// The most probes of one batch that are traced.
pub(super) const MOST_PROBES: usize = 64;
/// The most points of one answer that are traced.
const MOST_POINTS: usize = 32;

/// A probe, and the positions that it found.
pub(crate) struct TracedProbe {
    pub probe: Probe,
    pub found: Vec<Vec3>,
}

/// The probes that were answered since the overlay last took them, or `None` while tracing is off.
#[derive(Default)]
pub(crate) struct QueryTrace(Mutex<Option<Vec<TracedProbe>>>);

impl QueryTrace {
    /// Takes the probes that were answered since the last call, and turns tracing on or off.
    pub fn drain(&self, is_on: bool) -> Vec<TracedProbe> {
        std::mem::replace(&mut *lock(&self.0), is_on.then(Vec::new)).unwrap_or_default()
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.0).is_some()
    }

    pub(super) fn record<I>(&self, probes: Vec<Probe>, answers: &Answers<I>) {
        if let Some(traces) = &mut *lock(&self.0) {
            let found = answers.iter().map(|answer| {
                answer.points().take(MOST_POINTS).map(|found| found.position).collect()
            });
            traces.extend(
                probes.into_iter().zip(found).map(|(probe, found)| TracedProbe { probe, found }),
            );
        }
    }
}
