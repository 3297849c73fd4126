//! Takes all running swarms through the steps of one frame.

use bevy::{
    ecs::{
        entity::{EntityHashMap, EntityHashSet},
        system::SystemParam,
    },
    prelude::*,
};

use super::{
    commands::ParticleCommands,
    dormancy::Awake,
    emitters::{Emitters, TargetSwarm, end_frame},
    growth::GrowthLimit,
    state::SwarmState,
    status::SwarmStatus,
    stepping::{SharedStep, SteppedSwarm},
};
use crate::{
    gpu::{buffer::GpuBuffer, context::Compute, journal::Journal},
    simulation::{
        backend::variant::MotionVariant,
        feedback::{
            events::EventBudget,
            step_feedback::{HitListener, StepFeedback},
        },
        scene::state::Scene,
        time::clock::SimulationClock,
    },
};

/// What the swarms need of the scene and of feedback in this frame.
struct FrameNeeds {
    /// Some swarm has the general kernel, which reads the scene.
    has_scene: bool,
    /// The device, if such a swarm is on it.
    compute: Option<Compute>,
    /// Some swarm may raise events other than hits.
    has_events: bool,
}

impl FrameNeeds {
    fn of<'a>(swarms: impl Iterator<Item = &'a SwarmState>, scene: &Scene) -> Self {
        let mut needs = Self { has_scene: false, compute: None, has_events: false };
        for SwarmState { compiled, particles, .. } in swarms {
            let features = scene.features_for(&compiled.effect);
            if MotionVariant::new(particles.layout(), &compiled.effect, features).is_general {
                needs.has_scene = true;
                needs.compute = needs.compute.or_else(|| Some(particles.gpu()?.compute.clone()));
            }
            needs.has_events |= compiled.raises_events();
        }
        needs
    }
}

/// Opens the feedback of each step, and sends it to the game.
#[derive(SystemParam)]
pub(super) struct FeedbackChannel<'w, 's> {
    journal: Res<'w, Journal>,
    budget: Res<'w, EventBudget>,
    /// The buffer on the GPU, which is kept from step to step while anybody listens.
    memory: Local<'s, Option<GpuBuffer<u32>>>,
}

impl FeedbackChannel<'_, '_> {
    fn is_wanted(needs: &FrameNeeds, listeners: &[HitListener]) -> bool {
        needs.has_scene && (needs.has_events || !listeners.is_empty())
    }

    fn begin_frame(&mut self, needs: &FrameNeeds, listeners: &[HitListener]) {
        self.memory.take_if(|_| !Self::is_wanted(needs, listeners) || needs.compute.is_none());
    }

    /// Gives `None` if nobody listens.
    fn open(&mut self, needs: &FrameNeeds, listeners: &[HitListener]) -> Option<StepFeedback> {
        if !Self::is_wanted(needs, listeners) {
            return None;
        }
        let has_events = needs.has_events || listeners.iter().any(|listener| listener.has_events);
        let mut feedback =
            StepFeedback::new(listeners.to_vec(), has_events.then_some(&self.budget));
        if let Some(compute) = &needs.compute {
            let opened = feedback.open_to_gpu(compute, &mut self.memory);
            opened.unwrap_or_else(|error| self.journal.report(error));
        }
        Some(feedback)
    }

    /// `step` is the clock's.
    fn send(&self, feedback: Option<StepFeedback>, step: u64) {
        let sent = feedback.map_or(Ok(()), |feedback| feedback.send(&self.journal, step));
        sent.unwrap_or_else(|error| self.journal.report(error));
    }
}

pub(super) fn step_swarms(
    mut commands: Commands,
    clock: Res<SimulationClock>,
    mut scene: ResMut<Scene>,
    (mut pending, limit): (ResMut<ParticleCommands>, Res<GrowthLimit>),
    mut channel: FeedbackChannel,
    mut swarms: Query<SteppedSwarm, Awake>,
    mut emitters: Emitters,
) {
    let mut emitters = emitters.begin_frame(&mut commands, &clock, |swarm| {
        let swarm = swarms.get(swarm).ok()?;
        Some(TargetSwarm {
            state: swarm.current.0.as_ref(),
            is_moving: *swarm.status == SwarmStatus::Running && swarm.time.scale > 0.0,
            has_failed: matches!(swarm.status, SwarmStatus::Failed(_)),
        })
    });
    let mut busy: Vec<_> = swarms.iter_mut().collect();
    // The query's order depends on when swarms were dormant.
    busy.sort_by_cached_key(|swarm| (swarm.family.depth(), swarm.entity.index_u32()));
    let mut has_busy_parent = EntityHashSet::default();
    busy.retain_mut(|swarm| {
        let has_sources =
            has_busy_parent.contains(&swarm.entity) || emitters.contains_key(&swarm.entity);
        let is_busy =
            *swarm.status == SwarmStatus::Running && !swarm.skip_if_idle(&clock, has_sources);
        has_busy_parent.extend(swarm.family.children.iter().filter(|_| is_busy));
        is_busy
    });
    let states = || busy.iter().flat_map(|swarm| &swarm.current.0);
    let needs = FrameNeeds::of(states(), &scene);
    let device = states().find_map(|state| Some(state.particles.gpu()?.compute.clone()));
    let dispatch_jobs = || device.iter().for_each(Compute::dispatch_jobs);
    let listeners = scene.listeners().to_vec();
    channel.begin_frame(&needs, &listeners);
    let first_step = clock.steps() - clock.step_ends().len() as u64;

    let empty_scene = scene.empty_step(needs.compute.as_ref());
    let places_points = busy.iter().any(|swarm| !swarm.queue.points.is_empty());
    let mut shared = SharedStep {
        scene: empty_scene.clone(),
        limit: *limit,
        feedback: places_points.then(|| channel.open(&needs, &listeners)).flatten(),
        commands: &mut pending,
    };
    // The births of each busy swarm, in each of its steps.
    let mut births = Vec::with_capacity(busy.len());
    // By the swarm of each sub-emitter: its parent's frame and, if it is running, the most particles that it holds.
    let (mut parents, mut limits) = (EntityHashMap::default(), EntityHashMap::default());
    for swarm in &mut busy {
        let own_emitters = emitters.get_mut(&swarm.entity).map_or(&mut [][..], |own| &mut own[..]);
        let parent = parents.remove(&swarm.entity).unwrap_or_default();
        match swarm.begin_frame(&clock, &mut shared, own_emitters, &parent) {
            Ok(input) => {
                parents.extend(swarm.children(&clock, &input.round));
                limits.extend(swarm.family.is_sub_emitter().then_some((swarm.entity, input.limit)));
                births.push(input.steps);
            }
            Err(error) => {
                swarm.abandon(&mut commands, error);
                births.push(default());
            }
        }
    }
    dispatch_jobs();
    channel.send(shared.feedback, first_step);

    // Step by step and not swarm by swarm, so that like swarms share their dispatches.
    for (index, &end) in clock.step_ends().iter().enumerate() {
        let scene = if needs.has_scene {
            scene.step(&empty_scene, end)
        } else {
            scene.skip_step(end);
            empty_scene.clone()
        };
        let feedback = channel.open(&needs, &listeners);
        let mut shared = SharedStep { scene, limit: *limit, feedback, commands: &mut pending };
        // The spawn events of this step, by the child swarm that they are for.
        let mut parent_events = EntityHashMap::default();
        let mut depth = 0;
        for (swarm, births) in busy.iter_mut().zip(&births) {
            // A parent may be in another slab, and its events must be listed first.
            if std::mem::replace(&mut depth, swarm.family.depth()) != depth {
                dispatch_jobs();
            }
            let own = swarm.throttle.steps.iter().position(|step| step.index == index);
            let Some(births) = own.and_then(|own| births.get(own)) else {
                continue;
            };
            let children = &swarm.family.children;
            let child_limits: Vec<_> =
                children.iter().map(|child| limits.get(child).copied()).collect();
            let parent = parent_events.remove(&swarm.entity);
            match swarm.step(&clock, births, &mut shared, parent, &child_limits) {
                Ok(events) => parent_events.extend(
                    children
                        .iter()
                        .zip(events)
                        .filter_map(|(&child, events)| Some((child, events?))),
                ),
                Err(error) => swarm.abandon(&mut commands, error),
            }
        }
        dispatch_jobs();
        channel.send(shared.feedback, first_step + index as u64 + 1);
    }
    for swarm in &busy {
        if let Some((state, emitters)) =
            swarm.current.0.as_ref().zip(emitters.get_mut(&swarm.entity))
        {
            end_frame(&mut commands, state, emitters);
        }
    }
}
