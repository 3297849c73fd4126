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
            events::EventBudget,
            records::EventKind,
            step_feedback::{EventNeeds, HitListener, StepFeedback},
        },
        scene::{state::Scene, step::SceneStep},
    },
};

#[derive(SystemParam)]
pub(super) struct Lanes<'w, 's> {
    journal: Res<'w, Journal>,
    budget: Res<'w, EventBudget>,
    /// The feedback's buffer on the GPU in each lane, which is kept from step to step while anybody listens.
    memory: Local<'s, [Option<GpuBuffer<u32>>; 2]>,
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
    feedback: Option<StepFeedback>,
    pub journal: &'a Journal,
    budget: &'a EventBudget,
    memory: &'a mut Option<GpuBuffer<u32>>,
}

impl Lanes<'_, '_> {
    /// The usual lane and that of the held up. `swarms` has each that is busy, and whether it is held up.
    pub fn begin_frame<'a>(
        &mut self,
        scene: &mut Scene,
        swarms: impl Iterator<Item = (&'a SwarmState, bool)>,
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
        if needs.iter().all(|(has_scene, ..)| !has_scene) {
            scene.release();
        }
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
            memory
                .take_if(|_| compute.is_none() || (events.records() == 0 && listeners.is_empty()));
            Lane {
                has_scene,
                empty_scene: scene.empty_step(compute.as_ref(), is_held_up),
                compute,
                listeners,
                events,
                feedback: None,
                journal: &self.journal,
                budget: &self.budget,
                memory,
            }
        })
    }
}

impl Lane<'_> {
    /// The feedback of the present step, if anybody listens.
    pub fn feedback(&mut self) -> Option<&mut StepFeedback> {
        if self.feedback.is_none() && (self.events.records() > 0 || !self.listeners.is_empty()) {
            let mut feedback = StepFeedback::new(self.listeners.clone(), self.budget, self.events);
            if let Some(compute) = &self.compute {
                let opened = feedback.open_to_gpu(compute, self.memory);
                opened.unwrap_or_else(|error| self.journal.report(error));
            }
            self.feedback = Some(feedback);
        }
        self.feedback.as_mut()
    }

    /// Sends that to the game. `step` is the clock's.
    pub fn end_step(&mut self, step: u64) {
        let sent =
            self.feedback.take().map_or(Ok(()), |feedback| feedback.send(self.journal, step));
        sent.unwrap_or_else(|error| self.journal.report(error));
    }
}
