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
/// The delay is a mean over about this many seconds.
const DELAY_MEMORY: f32 = 0.5;

/// The steps of a round have not arrived in full while any clone of this lives.
#[derive(Clone, Default)]
pub(crate) struct InFlight(Arc<()>);

/// One step of the clock.
struct LoggedStep {
    number: u64,
    seconds: f32,
    /// The game's seconds that it stands for, which are more if time was skipped.
    game_seconds: f32,
    /// The most steps of the clock that one step of a colliding swarm then stood for.
    stride: u32,
    in_flight: Weak<()>,
    /// What has arrived for each collider. One may be listed several times.
    contacts: Vec<(Entity, ContactRecord)>,
}

/// The contact of one collider in an [`Arrival`].
#[derive(Clone, Copy, Default)]
pub(crate) struct ArrivedContact {
    /// The sum over the steps that are new.
    pub new: ContactRecord,
    /// The mean for each second, over those that its force is a mean of.
    pub mean: ContactRecord,
}

#[derive(Clone, Copy)]
pub(crate) struct ArrivalTiming {
    /// The length of the new steps together, and the game's seconds that they stand for.
    pub seconds: f32,
    pub game_seconds: f32,
    /// The usual seconds of the game from a step to the frame in which it has arrived.
    pub delay: f32,
}

/// The steps that have arrived in full in one frame.
pub(crate) struct Arrival {
    pub contacts: EntityHashMap<ArrivedContact>,
    pub timing: ArrivalTiming,
}

#[derive(Resource, Default)]
pub(crate) struct ContactLog {
    /// That of this frame, if there is one.
    pub arrival: Option<Arrival>,

    delay: Option<f32>,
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
                game_seconds: step.seconds as f32 / (1.0 - clock.skipped_share()),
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

pub(crate) fn update_forces(log: ResMut<ContactLog>, mut forces: Query<&mut ContactForce>) {
    let ContactLog { arrival, delay, awaited, arrived, pressed, .. } = log.into_inner();
    let count = awaited.iter().take_while(|step| step.in_flight.strong_count() == 0).count();
    let Some(latest) = count.checked_sub(1).map(|last| &awaited[last]) else {
        *arrival = None;
        return;
    };
    let stride = latest.stride as usize;
    let game_seconds: f32 = awaited.iter().take(count).map(|step| step.game_seconds).sum();
    let present_delay = awaited.iter().map(|step| step.game_seconds).sum::<f32>()
        + 0.5 * stride as f32 * latest.game_seconds;
    let delay = delay.get_or_insert(present_delay);
    *delay = delay.lerp(present_delay, game_seconds / (game_seconds + DELAY_MEMORY));
    let seconds = awaited.iter().take(count).map(|step| step.seconds).sum();
    let timing = ArrivalTiming { seconds, game_seconds, delay: *delay };

    arrived.extend(awaited.drain(..count));
    arrived.drain(..arrived.len().saturating_sub(count.next_multiple_of(stride)));
    let window: f32 = arrived.iter().map(|step| step.seconds).sum();
    let mut contacts: EntityHashMap<ArrivedContact> =
        pressed.drain(..).map(|collider| (collider, default())).collect();
    for (age, step) in arrived.iter().rev().enumerate() {
        for &(collider, contact) in &step.contacts {
            let sums = contacts.entry(collider).or_default();
            sums.mean += contact * window.recip();
            if age < count {
                sums.new += contact;
            }
        }
    }
    for (&collider, ArrivedContact { mean, .. }) in &contacts {
        if let Ok(mut force) = forces.get_mut(collider) {
            force.set_mean(mean);
            pressed.extend((*mean != default()).then_some(collider));
        }
    }

    *arrival = Some(Arrival { contacts, timing });
}
