//! What drawing, diagnostics and the overlay may know of a swarm. They can change none of it.

use bevy::{ecs::query::QueryData, math::bounding::Aabb3d, prelude::*};

use super::{
    prepare::Preparation,
    state::{CurrentState, SwarmState},
    status::{FaultState, SwarmStatus},
    throttle::Throttle,
    time::SwarmTime,
};
use crate::simulation::{emit::bounds::Estimate, fault::SwarmError, time::clock::SimulationClock};

/// A swarm as it is to be drawn in this frame.
#[derive(Component, Clone, Copy)]
#[component(clone_behavior = Ignore)]
pub(crate) struct DrawnState {
    /// Its own seconds by which the frame is ahead of its last step.
    pub overstep: f32,
    /// A box around all that is drawn.
    pub bounds: Estimate<Aabb3d>,
}

impl Default for DrawnState {
    fn default() -> Self {
        Self { overstep: 0.0, bounds: Estimate { known: None, is_certain: true } }
    }
}

pub(super) fn update_drawn(
    clock: Res<SimulationClock>,
    mut swarms: Query<(&mut DrawnState, &mut CurrentState, &SwarmStatus, &SwarmTime, &Throttle)>,
) {
    for (mut drawn, mut current, status, time, throttle) in &mut swarms {
        let overstep =
            if *status == SwarmStatus::Running { time.overstep(throttle, &clock) } else { 0.0 };
        *drawn = current.as_mut().as_mut().map_or_else(default, |state| DrawnState {
            overstep,
            bounds: state.drawn_bounds(time.seconds + f64::from(overstep)),
        });
    }
}

/// Identifies a swarm's particles as they are at one moment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ParticlesVersion {
    generation: u64,
    version: u64,
}

/// Put it in a query to read swarms.
#[derive(QueryData)]
pub(crate) struct SwarmView {
    pub entity: Entity,
    /// It is up to date after [`MotesSystems::Step`](crate::MotesSystems::Step).
    pub drawn: &'static DrawnState,
    current: &'static CurrentState,
    preparation: &'static Preparation,
    faults: &'static FaultState,
    time: &'static SwarmTime,
}

impl<'w> SwarmViewItem<'w, '_> {
    /// Its particles and their effect, once it has any.
    pub fn state(&self) -> Option<&'w SwarmState> {
        self.current.0.as_ref()
    }

    /// Whether it has all that it needs itself to take steps. It may still wait for drawing or for a sub-emitter.
    pub fn is_prepared(&self) -> bool {
        self.preparation.is_ready
    }

    /// Why its latest effect was not taken in.
    pub fn fault(&self) -> Option<&'w SwarmError> {
        self.faults.latest.as_ref()
    }

    pub fn steps(&self) -> u64 {
        self.time.steps
    }

    /// The generation and the version of its particles, which change whenever those do.
    pub fn particles_version(&self) -> Option<ParticlesVersion> {
        self.state()
            .map(|state| ParticlesVersion { generation: state.generation, version: state.version })
    }
}
