//! Takes back what the steps that are rewound have told the game.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use bevy::{math::DVec3, prelude::*};

use super::{hits::Hits, sensor_reading::SensorReading, step_feedback::HitListener};
use crate::gpu::lock;

/// The totals that one piece of feedback has added to listeners. It is `None` once its step is undone.
#[derive(Clone)]
pub(crate) struct Receipt(Arc<Mutex<Option<Vec<(HitListener, u32, DVec3)>>>>);

impl Receipt {
    pub fn is_undone(&self) -> bool {
        lock(&self.0).is_none()
    }

    pub(super) fn note(&self, listener: HitListener, count: u32, impulse: DVec3) {
        lock(&self.0).iter_mut().for_each(|added| added.push((listener, count, impulse)));
    }
}

/// The feedback of the swarms that keep their steps, as far back as those go.
#[derive(Resource, Default)]
pub(crate) struct UndoLog {
    receipts: VecDeque<Receipt>,
    /// How many came before those.
    first: u64,
}

impl UndoLog {
    pub fn add(&mut self) -> Receipt {
        self.receipts.push_back_mut(Receipt(Arc::new(Mutex::new(Some(Vec::new()))))).clone()
    }

    /// The place that the log can be taken back to.
    pub fn end(&self) -> u64 {
        self.first + self.receipts.len() as u64
    }

    pub fn forget_before(&mut self, place: u64) {
        let count = place.saturating_sub(self.first).min(self.receipts.len() as u64);
        self.receipts.drain(..count as usize);
        self.first += count;
    }

    /// Undoes all from a place on. What has arrived is taken off its totals, and the rest will never arrive.
    pub fn undo_from(world: &mut World, place: u64) {
        let mut log = world.resource_mut::<Self>();
        let kept = place.saturating_sub(log.first).min(log.receipts.len() as u64);
        for (listener, count, impulse) in log
            .receipts
            .split_off(kept as usize)
            .into_iter()
            .filter_map(|own| lock(&own.0).take())
            .flatten()
        {
            if listener.is_sensor {
                world
                    .get_mut::<SensorReading>(listener.entity)
                    .into_iter()
                    .for_each(|mut reading| reading.take_back(count));
            } else {
                world
                    .get_mut::<Hits>(listener.entity)
                    .into_iter()
                    .for_each(|mut hits| hits.take_back(count, impulse));
            }
        }
    }
}
