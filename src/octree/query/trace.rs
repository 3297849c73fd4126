//! Lets the overlay see some of the questions that are asked, and their answers.

use std::sync::Mutex;

use bevy::prelude::*;

use super::{answers::Answers, probe::Probe};
use crate::gpu::lock;

/// Of each batch, and of each answer.
pub(super) const MOST_PROBES: usize = 64;
const MOST_POINTS: usize = 32;

/// A probe, and the positions that it found.
pub(crate) type TracedProbe = (Probe, Vec<Vec3>);

#[derive(Default)]
pub(crate) struct QueryTrace(Mutex<Option<Vec<TracedProbe>>>);

impl QueryTrace {
    /// Returns what was answered since the last call, and says whether to go on listening.
    pub fn drain(&self, listens: bool) -> Vec<TracedProbe> {
        std::mem::replace(&mut *lock(&self.0), listens.then(Vec::new)).unwrap_or_default()
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.0).is_some()
    }

    pub(super) fn record<I>(&self, probes: Vec<Probe>, answers: &Answers<I>) {
        if let Some(traces) = &mut *lock(&self.0) {
            let found = answers.iter().map(|answer| {
                answer.points().take(MOST_POINTS).map(|found| found.position).collect()
            });
            traces.extend(probes.into_iter().zip(found));
        }
    }
}
