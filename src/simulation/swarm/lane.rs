//! The scene and the feedback that swarms share in a frame.
//!
//! Swarms that share a buffer wait for each other on the GPU. Those that are held up by a user's kernel therefore
//! run in a lane of their own, with buffers of its own.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::state::SwarmState;
use crate::{
    gpu::{buffer::GpuBuffer, context::Compute, journal::Journal},
    simulation::{
        backend::variant::MotionVariant,
        feedback::{
            contact_log::{ContactLog, InFlight},
            events::EventBudget,
            records::EventKind,
            step_feedback::{EventNeeds, HitListener, StepFeedback},
            undo::{Receipt, UndoLog},
        },
        scene::{state::Scene, step::SceneStep},
        time::{clock::SimulationClock, origin::Origin},
    },
};

/// The swarms that keep their steps have feedback of their own, which a rewind can take back. Theirs is the second.
type FeedbackMemory = [Option<GpuBuffer<u32>>; 2];

#[derive(SystemParam)]
pub(super) struct Lanes<'w, 's> {
    journal: Res<'w, Journal>,
    budget: Res<'w, EventBudget>,
    /// The feedback's buffer on the GPU in each lane, which is kept from step to step while anybody listens.
    memory: Local<'s, [FeedbackMemory; 2]>,
    origin: Res<'w, Origin>,
    undo: ResMut<'w, UndoLog>,
    contacts: ResMut<'w, ContactLog>,
    clock: Res<'w, SimulationClock>,
}

pub(super) struct Lane<'a> {
    /// Some swarm has the general kernel, which reads the scene.
    pub has_scene: bool,
    /// The scene with no colliders or fields.
    pub empty_scene: SceneStep,
    /// The device, if a swarm with that kernel is on it.
    compute: Option<Compute>,
    listeners: Vec<HitListener>,
    events: EventNeeds,
    /// That of the present step, once a swarm has asked for it.
    feedback: [Option<StepFeedback>; 2],
    pub journal: &'a Journal,
    budget: &'a EventBudget,
    memory: &'a mut FeedbackMemory,
    origin: Origin,
    /// That of the round, if any swarm keeps its steps. Such a round has one step at most.
    receipt: Option<Receipt>,
    /// Forces do not wait for the lane that is held up, which has none.
    in_flight: Option<InFlight>,
}

impl Lanes<'_, '_> {
    /// The usual lane and that of the held up. `swarms` has each that is busy, and whether it is held up.
    /// `stride` is the most steps of the clock that one step of those that collide stands for.
    pub fn begin_frame<'a>(
        &mut self,
        scene: &mut Scene,
        swarms: impl Iterator<Item = (&'a SwarmState, bool)>,
        any_is_kept: bool,
        stride: u32,
    ) -> [Lane<'_>; 2] {
        let mut needs: [(bool, Option<Compute>, EventNeeds); 2] = default();
        for (SwarmState { compiled, particles, .. }, is_held_up) in swarms {
            let (has_scene, compute, events) = &mut needs[usize::from(is_held_up)];
            let features = particles.features(scene.features_for(compiled.layers_in_use));
            if MotionVariant::new(particles.layout(), &compiled.effect, features).is_general {
                *has_scene = true;
                *compute = compute.take().or_else(|| Some(particles.gpu()?.compute.clone()));
            }
            events.include(compiled.event_needs());
        }

        let receipt = any_is_kept.then(|| self.undo.add());
        let in_flight = self.contacts.begin_round(&self.clock, stride);
        // An event may be about a target in the other lane too.
        let channels = needs[0].2.channels.max(needs[1].2.channels);
        let mut index = 0;
        self.memory.each_mut().map(|memory| {
            let ((has_scene, compute, mut events), is_held_up) =
                (std::mem::take(&mut needs[index]), index > 0);
            index += 1;
            let listeners = if has_scene { scene.listeners().to_vec() } else { Vec::new() };
            events.channels = channels;
            events.kinds[EventKind::Hit as usize] =
                listeners.iter().any(|listener| listener.has_events);
            let is_unheard = compute.is_none() || (events.records() == 0 && listeners.is_empty());
            memory[0].take_if(|_| is_unheard);
            memory[1].take_if(|_| is_unheard || !any_is_kept);
            Lane {
                has_scene,
                empty_scene: scene.empty_step(compute.as_ref(), is_held_up),
                compute,
                listeners,
                events,
                feedback: default(),
                origin: *self.origin,
                receipt: receipt.clone(),
                in_flight: (!is_held_up).then(|| in_flight.clone()),
                journal: &self.journal,
                budget: &self.budget,
                memory,
            }
        })
    }
}

impl Lane<'_> {
    /// The feedback of the present step, if anybody listens.
    pub fn feedback(&mut self, is_kept: bool) -> Option<&mut StepFeedback> {
        let (own, receipt) = (usize::from(is_kept), self.receipt.clone().filter(|_| is_kept));
        if self.feedback[own].is_none() && (self.events.records() > 0 || !self.listeners.is_empty())
        {
            let mut feedback = StepFeedback::new(
                self.listeners.clone(),
                self.budget,
                self.events,
                self.origin,
                receipt,
                self.in_flight.clone(),
            );
            if let Some(compute) = &self.compute {
                let opened = feedback.open_to_gpu(compute, &mut self.memory[own]);
                opened.unwrap_or_else(|error| self.journal.report(error));
            }
            self.feedback[own] = Some(feedback);
        }
        self.feedback[own].as_mut()
    }

    /// Sends that to the game. `step` is the clock's.
    pub fn end_step(&mut self, step: u64) {
        let sent = self
            .feedback
            .iter_mut()
            .filter_map(Option::take)
            .try_for_each(|feedback| feedback.send(self.journal, step));
        sent.unwrap_or_else(|error| self.journal.report(error));
    }
}
