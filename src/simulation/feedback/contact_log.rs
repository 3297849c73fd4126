//! Gathers the contact of each step as it arrives, and turns that of whole steps into forces.
//!
//! One step's feedback comes in pieces, one from each backend, and a swarm that is throttled leaves steps out. A force
//! is therefore a mean over steps that have arrived in full, and over enough of them to hold a step of every swarm.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{contact_force::ContactForce, records::ContactRecord};
use crate::simulation::time::clock::SimulationClock;

/// A mean waits for no swarm whose steps are more of the clock's than this apart.
const LONGEST_STRIDE: u32 = 64;

/// The steps of a round have not arrived in full while any clone of this lives.
#[derive(Clone, Default)]
pub(crate) struct InFlight(Arc<()>);

/// One step of the clock.
struct LoggedStep {
    number: u64,
    seconds: f32,
    /// The most steps of the clock that one step of a colliding swarm then stood for.
    stride: u32,
    in_flight: Weak<()>,
    /// What has arrived for each collider. One may be listed several times.
    contacts: Vec<(Entity, ContactRecord)>,
}

#[derive(Resource, Default)]
pub(crate) struct ContactLog {
    /// The steps that have yet to arrive in full, oldest first.
    awaited: VecDeque<LoggedStep>,
    /// The latest of those that have.
    arrived: VecDeque<LoggedStep>,
    /// What has come after its step was counted, as from a closing step. It counts for the next.
    late: Vec<(Entity, ContactRecord)>,
    /// The colliders whose force is not zero.
    pressed: Vec<Entity>,
}

impl ContactLog {
    /// Awaits the steps of a round. All their feedback must hold a clone of the result.
    pub fn begin_round(&mut self, clock: &SimulationClock, stride: u32) -> InFlight {
        let (in_flight, steps) = (InFlight::default(), clock.frame_steps());
        let first = clock.steps() + 1 - steps.len() as u64;
        for step in steps {
            self.awaited.push_back(LoggedStep {
                number: first + step.index as u64,
                seconds: step.seconds as f32,
                stride: stride.clamp(1, LONGEST_STRIDE),
                in_flight: Arc::downgrade(&in_flight.0),
                contacts: std::mem::take(&mut self.late),
            });
        }
        in_flight
    }

    pub(super) fn add(&mut self, step: u64, collider: Entity, contact: ContactRecord) {
        match self.awaited.iter_mut().find(|own| own.number >= step) {
            Some(own) => own.contacts.push((collider, contact)),
            // No step may come for long, so this list must not grow with time.
            None => match self.late.iter_mut().find(|(own, _)| *own == collider) {
                Some((_, sum)) => *sum += contact,
                None => self.late.push((collider, contact)),
            },
        }
    }
}

pub(super) fn update_forces(log: ResMut<ContactLog>, mut forces: Query<&mut ContactForce>) {
    let ContactLog { awaited, arrived, pressed, .. } = log.into_inner();
    let count = awaited.iter().take_while(|step| step.in_flight.strong_count() == 0).count();
    if count == 0 {
        return;
    }
    arrived.extend(awaited.drain(..count));
    let stride = arrived.back().map_or(1, |step| step.stride as usize);
    arrived.drain(..arrived.len().saturating_sub(count.next_multiple_of(stride)));

    let mut sums: EntityHashMap<ContactRecord> =
        pressed.drain(..).map(|collider| (collider, default())).collect();
    for &(collider, contact) in arrived.iter().flat_map(|step| &step.contacts) {
        *sums.entry(collider).or_default() += contact;
    }
    let seconds = arrived.iter().map(|step| step.seconds).sum();
    for (collider, sum) in sums {
        if let Ok(mut force) = forces.get_mut(collider) {
            force.set_mean(&sum, seconds);
            pressed.extend((sum != default()).then_some(collider));
        }
    }
}
