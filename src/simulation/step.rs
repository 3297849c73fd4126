//! The order of a step, written once for any backend.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{
    clock::SimulationClock,
    emitter::{Emitter, FeedsSwarm, Points},
    error::SwarmFault,
    input::{Births, FrameInput, Nozzle, Spawn},
    runtime::Runtime,
    swarm::SwarmStatus,
};
use crate::{effect::Effect, gpu::error::ComputeError, octree::gravity::Law, points::PointCloud};

/// The whole operations that a step is made of, on whatever holds the particles.
pub(super) trait Backend {
    /// Does `work`, which profiles may show under `label`.
    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R;
    /// Takes the rows that the [`Births`] of this frame refer to.
    fn load_spawns(&mut self, spawns: &[Spawn]) -> Result<(), ComputeError>;
    /// Adds a particle for each point, and moves nothing.
    fn place(&mut self, effect: &Effect, clouds: &[PointCloud]) -> Result<(), ComputeError>;
    /// Gives the first half kick, moves and ages the living, and adds the newborn.
    fn advance(&mut self, effect: &Effect, dt: f32, births: &Births) -> Result<(), ComputeError>;
    fn build_tree(&mut self);
    /// Finds the accelerations from the tree.
    fn attract(&mut self, law: Law);
    /// Puts the particles in the tree's order, and gives the second half kick.
    fn reorder(&mut self, dt: f32);
}

/// Kick, drift, kick: positions, velocities and the tree all describe the end of the step.
fn step(
    backend: &mut impl Backend,
    effect: &Effect,
    dt: f32,
    births: &Births,
) -> Result<(), ComputeError> {
    backend.stage("step", |backend| {
        backend.stage("update", |backend| backend.advance(effect, dt, births))?;
        interact(backend, effect, dt);
        Ok(())
    })
}

/// A step of no length, after which the new points have the accelerations for their first kick.
fn place(
    backend: &mut impl Backend,
    effect: &Effect,
    clouds: &[PointCloud],
) -> Result<(), ComputeError> {
    backend.place(effect, clouds)?;
    interact(backend, effect, 0.0);
    Ok(())
}

fn interact(backend: &mut impl Backend, effect: &Effect, dt: f32) {
    if effect.has_tree() {
        backend.stage("octree", Backend::build_tree);
        if let Some(gravity) = effect.mutual_gravity {
            backend.stage("gravity", |backend| backend.attract(gravity.law()));
        }
        backend.stage("reorder", |backend| backend.reorder(dt));
    }
}

impl Runtime {
    /// Places waiting points, and makes the input for the frame's steps.
    fn begin_frame(
        &mut self,
        clock: &SimulationClock,
        emitters: &mut [(&GlobalTransform, &mut Nozzle)],
    ) -> Result<FrameInput, ComputeError> {
        let Some(live) = &mut self.live else {
            return Ok(FrameInput::default());
        };
        let steps = !clock.step_ends().is_empty();
        if !self.inbox.points.is_empty() && (steps || clock.is_standing()) {
            let ready = |points| if let Points::Ready(cloud) = points { Some(cloud) } else { None };
            let clouds: Vec<_> = self.inbox.points.drain(..).filter_map(ready).collect();
            live.version += 1;
            live.last_birth = live.version;
            place(&mut live.pool, &live.effect, &clouds)?;
        }
        let bursts = if steps { std::mem::take(&mut self.inbox.bursts) } else { Vec::new() };
        emitters.sort_by_key(|(_, nozzle)| nozzle.order);
        let input =
            FrameInput::new(&live.effect, clock.timestep(), clock.step_ends(), &bursts, emitters);
        live.pool.load_spawns(&input.spawns)?;
        Ok(input)
    }

    fn step(&mut self, dt: f32, births: &Births) -> Result<(), ComputeError> {
        let Some(live) = &mut self.live else {
            return Ok(());
        };
        self.steps += 1;
        live.version += 1;
        if births.requested > 0 {
            live.last_birth = live.version;
        }
        step(&mut live.pool, &live.effect, dt, births)
    }

    /// Gives up a pool that could not get the memory for a step.
    fn abandon(&mut self, commands: &mut Commands, entity: Entity, error: ComputeError) {
        self.live = None;
        self.fault = Some(error.clone().into());
        commands.trigger(SwarmFault::logged(entity, error));
    }
}

pub(super) fn step_swarms(
    mut commands: Commands,
    clock: Res<SimulationClock>,
    mut swarms: Query<(Entity, &mut Runtime, &SwarmStatus)>,
    mut emitters: Query<(&Emitter, &FeedsSwarm, &GlobalTransform, &mut Nozzle)>,
) {
    let mut feeding = EntityHashMap::<Vec<_>>::default();
    for (emitter, feeds, transform, nozzle) in &mut emitters {
        let nozzle = nozzle.into_inner();
        let is_running =
            swarms.get(feeds.swarm()).is_ok_and(|(.., status)| *status == SwarmStatus::Running);
        if emitter.active && is_running {
            feeding.entry(feeds.swarm()).or_default().push((transform, nozzle));
        } else {
            nozzle.rest();
        }
    }

    let mut running = Vec::new();
    for (entity, mut runtime, _) in
        swarms.iter_mut().filter(|(.., status)| **status == SwarmStatus::Running)
    {
        match runtime.begin_frame(&clock, feeding.entry(entity).or_default()) {
            Ok(input) => running.push((entity, runtime, input)),
            Err(error) => runtime.abandon(&mut commands, entity, error),
        }
    }
    // Step by step and not swarm by swarm, so that neighbouring dispatches do not wait for each other.
    for index in 0..clock.step_ends().len() {
        for (entity, runtime, input) in &mut running {
            if let Some(Err(error)) =
                input.steps.get(index).map(|births| runtime.step(clock.timestep() as f32, births))
            {
                runtime.abandon(&mut commands, *entity, error);
            }
        }
    }
}
