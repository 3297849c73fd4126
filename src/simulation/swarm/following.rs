//! Brings what an emitter remembers for one swarm up to date with its entity.

use std::sync::Arc;

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{state::SwarmState, status::SwarmStatus};
use crate::{
    effect::{emission::Space, shape::ShapeKind},
    maths::Placement,
    simulation::{
        emit::{
            emitter::Emitter,
            emitter_state::EmitterState,
            frame::{Frame, Leader, Leaders},
            instances::Owner,
            requests::ActiveEmitter,
            surface::Surfaces,
        },
        fault::{SwarmError, unusable},
        scene::state::Scene,
        time::{
            carriers::{Carriers, MOST_ANCESTORS},
            clock::Round,
            pose_history::{Arrival, FrameTiming, PoseHistory},
        },
    },
};

/// What an emitter needs to know of the swarm that it feeds.
#[derive(Default)]
pub(super) struct TargetSwarm<'a> {
    pub state: Option<&'a SwarmState>,
    pub status: Option<&'a SwarmStatus>,
    /// The swarms of its layers.
    pub layers: &'a [Entity],
    /// It is running, and its time goes by.
    pub is_moving: bool,
    /// It or a descendant has particles in local space.
    pub has_local_space: bool,
    /// It or a descendant has particles that collide.
    pub collides: bool,
}

impl TargetSwarm<'_> {
    fn is_local(&self) -> bool {
        self.state.is_some_and(|state| state.compiled.effect.space == Space::Local)
    }

    fn is_planar(&self) -> bool {
        self.state.is_some_and(|state| state.compiled.effect.planar.is_some())
    }

    /// What particles in local space follow of an emitter with this transform and state.
    pub fn leader(
        &self,
        transform: &GlobalTransform,
        placement: Placement,
        state: &EmitterState,
        is_hidden: bool,
    ) -> Leader {
        Leader {
            shown: Frame::of(transform, placement, self.is_planar()),
            path: state.poses.path.clone(),
            last_step: state.poses.last_step(),
            lag: state.poses.lag,
            has_jumped: state.poses.has_jumped,
            is_riding: state.poses.is_riding,
            is_hidden,
            is_gone: false,
        }
    }
}

/// An emitter's entity in one frame.
pub(super) struct SeenEmitter<'a> {
    pub entity: Entity,
    pub emitter: &'a Emitter,
    pub transform: &'a GlobalTransform,
    pub placement: Placement,
    pub is_shown: bool,
    pub is_teleported: bool,
    /// Its `Emitter` was changed since the frame before.
    pub is_changed: bool,
    /// Its `Emitter` or its `Visibility` was changed for this step.
    pub is_of_step: bool,
}

impl SeenEmitter<'_> {
    /// Whether it makes no more particles in a swarm that is running.
    pub fn has_stopped(&self, state: &EmitterState, swarm: &TargetSwarm) -> bool {
        let is_over =
            |swarm: &SwarmState| !state.is_fresh && state.timeline.is_over(&swarm.compiled.effect);
        swarm.status == Some(&SwarmStatus::Running)
            && (!self.emitter.active || swarm.state.is_some_and(is_over))
    }
}

/// Finds the moving collider that an emitter is on.
#[derive(SystemParam)]
pub(super) struct Riding<'w, 's> {
    carriers: Res<'w, Carriers>,
    parents: Query<'w, 's, &'static ChildOf>,
}

impl Riding<'_, '_> {
    fn carrier_of<'a>(&'a self, emitter: Entity, scene: &'a Scene) -> Option<&'a PoseHistory> {
        let ancestors = self.parents.iter_ancestors(emitter).take(MOST_ANCESTORS);
        std::iter::once(emitter)
            .chain(ancestors)
            .find_map(|own| scene.mover(own).or_else(|| self.carriers.mover(own)))
    }
}

/// What all emitters share in one frame, and what comes of following them.
pub(super) struct Following<'a, 'w, 's, 't> {
    pub timing: &'a FrameTiming<'t>,
    pub scene: &'a Scene,
    pub riding: &'a Riding<'w, 's>,
    pub surfaces: &'a mut Surfaces<'w, 's>,
    /// The number of this round.
    pub frame: u64,
    /// Bevy's visibility is there, and so showing an emitter wakes its swarm.
    pub has_visibility: bool,
    pub leaders: Leaders,
    pub faults: Vec<(Entity, SwarmError)>,
}

impl Following<'_, '_, '_, '_> {
    /// Returns whether the emitter is running.
    pub fn follow(
        &mut self,
        seen: &SeenEmitter,
        state: &mut EmitterState,
        swarm: &TargetSwarm,
    ) -> bool {
        let SeenEmitter { entity, emitter, placement, is_shown, is_teleported, .. } = *seen;
        let generation = swarm.state.map(|state| state.generation);
        if (state.restarts, state.generation) != (emitter.restarts, generation) {
            // This is the first of the restarts that ticks have counted.
            state.restarting_ticks =
                if swarm.is_moving { state.restarting_ticks.saturating_sub(1) } else { 0 };
            state.ticked_restarts = emitter.restarts;
            (state.restarts, state.generation, state.timeline, state.last_ran) =
                (emitter.restarts, generation, default(), None);
        }

        // A flash that the game has started in this frame waits for the frame's last round, in which it is seen.
        let is_held = state.last_ran != Some(self.frame - 1)
            && !seen.is_of_step
            && swarm.state.is_some_and(|own| {
                self.timing.clock.holds_back(own.compiled.effect.lifetime.shortest)
            });
        let is_on = emitter.active && !state.is_faulty && is_shown && !is_held;
        let is_running = self.find_surface(seen, state, swarm, is_on) && is_on;
        state.has_started = is_running && state.last_ran != Some(self.frame - 1);
        let arrival = match state.has_started {
            true if !is_teleported && swarm.is_local() => Arrival::Resumed,
            true if !is_teleported => Arrival::Started,
            _ => Arrival::teleported_if(is_teleported),
        };
        let last_shown = state.poses.shown;
        state.poses.begin_frame(entity, placement, arrival, self.timing);
        if let Some(ribbon) = &mut state.ribbon {
            let has_left =
                state.poses.has_jumped || (!swarm.is_moving && state.poses.shown != last_shown);
            ribbon.is_broken |= state.has_started || (has_left && !swarm.is_local());
        }
        if let Some(surface) = state.surface.as_mut().filter(|_| state.poses.has_jumped) {
            Arc::make_mut(surface).forget_past();
        }
        if !swarm.is_moving {
            state.poses.forget_path();
        } else if swarm.collides && (state.has_started || is_teleported) {
            self.riding
                .carrier_of(entity, self.scene)
                .inspect(|carrier| state.poses.ride(carrier, self.timing));
        }
        if is_running {
            (state.last_ran, state.ending.pose) = (Some(self.frame), state.poses.path.at(1.0));
        }
        state.leads |= swarm.has_local_space;
        if state.leads {
            self.leaders.insert(
                Owner::Emitter(entity),
                swarm.leader(seen.transform, placement, state, !is_shown),
            );
        }
        if is_running
            && swarm.status == Some(&SwarmStatus::Waiting)
            && self.timing.clock.round() != Round::Step
        {
            state.waited += self.timing.clock.frame_span();
        }
        // It may be stopped before it has had a step, and has run all the same.
        state.owes_event |= emitter.active && state.timeline.is_new();
        is_running
    }

    /// Poses the meshes that it emits from. Returns `false` if it needs some, and has none yet.
    fn find_surface(
        &mut self,
        seen: &SeenEmitter,
        state: &mut EmitterState,
        swarm: &TargetSwarm,
        is_on: bool,
    ) -> bool {
        if !swarm.state.is_some_and(|own| own.compiled.effect.shape.kind == ShapeKind::AnimatedMesh)
        {
            return true;
        }
        // One that has just stopped may yet make the particles of a part of a step.
        // Bevy animates once a frame.
        if is_on && (self.timing.clock.round() != Round::Step || state.surface.is_none()) {
            let has_past = state.last_ran == Some(self.frame - 1);
            let found =
                self.surfaces.of(seen.entity, state.surface.as_deref().filter(|_| has_past));
            if let (Err(cause), false) = (&found, state.has_bad_mesh) {
                self.faults.push((seen.entity, unusable("mesh", *cause)));
            }
            state.has_bad_mesh = found.is_err();
            state.surface = found.ok().flatten().map(Into::into);
        }
        state.surface.is_some()
    }

    /// Gives `None` if the emitter makes no particles, has none, and is not about to finish.
    pub fn activate<'a>(
        &self,
        seen: &SeenEmitter,
        state: &'a mut EmitterState,
        swarm: &TargetSwarm,
        is_running: bool,
    ) -> Option<ActiveEmitter<'a>> {
        let is_suspended = (state.is_faulty || !seen.is_shown) && self.has_visibility;
        let is_idle = |swarm: &SwarmState| match !seen.emitter.active
            || state.timeline.is_over(&swarm.compiled.effect)
        {
            // Particles of sub-emitters that never die outlast its end, and still take its settings.
            true => {
                !state.owes_event
                    && (!seen.is_changed || swarm.compiled.effect.sub_emitters.is_empty())
            }
            false => is_suspended && swarm.instances.len() == 0 && state.unspent < 1e-6,
        };
        if !state.is_fresh && swarm.state.is_some_and(is_idle) {
            state.poses.skip_steps(&self.timing.clock);
            state.unspent = 0.0;
            return None;
        }
        let (owner, stretch) = (Owner::Emitter(seen.entity), seen.placement.scale);
        Some(ActiveEmitter { owner, state, stretch, is_running, emission: 1.0 })
    }
}
