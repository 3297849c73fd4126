//! Takes back what the steps that are rewound have told the game.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use bevy::{math::DVec3, prelude::*};

use super::{
    contact_force::ContactForce, hits::Hits, records::ContactRecord, sensor_reading::SensorReading,
};
use crate::gpu::lock;

/// What one step has added to the totals of a listener.
pub(super) enum Addition {
    Hits { count: u32, impulse: DVec3 },
    Consumed(u32),
    Contact(ContactRecord),
}

impl Addition {
    fn take_back(self, world: &mut World, listener: Entity) -> Option<()> {
        match self {
            Self::Hits { count, impulse } => {
                world.get_mut::<Hits>(listener)?.take_back(count, impulse)
            }
            Self::Consumed(count) => world.get_mut::<SensorReading>(listener)?.take_back(count),
            Self::Contact(contact) => world.get_mut::<ContactForce>(listener)?.take_back(&contact),
        }
        Some(())
    }
}

/// The totals that one piece of feedback has added to listeners. It is `None` once its step is undone.
#[derive(Clone)]
pub(crate) struct Receipt(Arc<Mutex<Option<Vec<(Entity, Addition)>>>>);

impl Receipt {
    pub fn is_undone(&self) -> bool {
        lock(&self.0).is_none()
    }

    pub(super) fn note(&self, listener: Entity, addition: Addition) {
        if let Some(added) = &mut *lock(&self.0) {
            added.push((listener, addition));
        }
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
        for (listener, addition) in log
            .receipts
            .split_off(kept as usize)
            .into_iter()
            .filter_map(|own| lock(&own.0).take())
            .flatten()
        {
            addition.take_back(world, listener);
        }
    }
}
