//! What drawing, diagnostics and the overlay may know of a swarm. They can change none of it.

use std::sync::atomic::Ordering::Relaxed;

use bevy::{
    ecs::query::QueryData,
    math::bounding::{Aabb3d, IntersectsVolume},
    prelude::*,
};
use smallvec::SmallVec;

use super::{
    dormancy::Awake,
    prepare::Preparation,
    state::{CurrentState, SwarmState},
    status::FaultState,
    time::SwarmTime,
};
use crate::simulation::{
    emit::{bounds::padded, instances::Owner},
    fault::SwarmError,
    scene::state::Scene,
    time::clock::{Round, SimulationClock},
};

/// An instance that may have particles, as it is to be drawn in this frame.
#[derive(Clone, Copy)]
pub(crate) struct DrawnInstance {
    pub index: u32,
    pub owner: Owner,
    /// Instances that were made earlier have lower numbers.
    pub order: u64,
    /// No more particles than this are alive.
    pub most_alive: u32,
    /// Its own and its effect's together.
    pub sort_bias: f32,
    /// Where its emitter or burst is.
    pub position: Vec3A,
    /// A box around the positions of its particles, by which it takes its place in depth.
    pub core: Aabb3d,
    /// A box around all that is drawn.
    pub bounds: Aabb3d,
    /// If not, there may be particles elsewhere too, and it must not be culled.
    pub is_certain: bool,
}

/// A swarm as it is to be drawn in this frame.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct DrawnState {
    /// Its own seconds by which the frame is ahead of its last step.
    pub overstep: f32,
    /// The same for particles that have yet to take a step.
    pub newborn_overstep: f32,
    /// Its own seconds since the frame before.
    pub elapsed: f32,
    /// Its own time at the frame, within the hour.
    pub time: f32,
    pub instances: SmallVec<[DrawnInstance; 1]>,
}

pub(super) fn update_drawn(
    scene: Res<Scene>,
    clock: Res<SimulationClock>,
    cameras: Query<(), With<Camera>>,
    mut swarms: Query<(&mut DrawnState, &mut CurrentState, &SwarmTime), Awake>,
) {
    if clock.round() == Round::Step {
        return;
    }
    let (has_cameras, fields) = (!cameras.is_empty(), scene.strong_fields());
    for (mut drawn, mut current, time) in &mut swarms {
        drawn.instances.clear();
        let now = time.seconds + f64::from(time.overstep);
        drawn.elapsed = time.frame_seconds.max(0.0) as f32;
        let Some(SwarmState { compiled, instances, particles, .. }) = &mut current.0 else {
            continue;
        };
        let effect = &compiled.effect;
        // With no camera, only `MaxInstances` looks at them.
        if instances.len() == 0 || !(has_cameras || effect.max_instances.is_some()) {
            continue;
        }
        (drawn.overstep, drawn.time) = (time.overstep, (now % 3600.0) as f32);
        drawn.newborn_overstep = (time.overstep - time.last_closing).max(0.0);

        let slots = particles.slots();
        let is_lent = particles.gpu().is_some_and(|gpu| gpu.is_lent.load(Relaxed));
        for (index, instance) in instances.iter_mut().filter(|(_, instance)| !instance.is_hidden) {
            let most_alive = instance.most_alive(effect.capacity).min(slots);
            let position = instance.placing.position;
            // Points have no bounds until they are tallied.
            let at_owner =
                Aabb3d::new(if position.is_finite() { position } else { Vec3A::ZERO }, Vec3A::ZERO);
            if most_alive == 0 {
                continue;
            }
            let mut bounds = instance.drawn_bounds(compiled, now).unwrap_or(at_owner);
            let met = fields.iter().filter(|field| {
                field.layers & compiled.layers_in_use != 0 && field.reach.intersects(&bounds)
            });
            if let Some(acceleration) =
                met.map(|field| field.acceleration).reduce(|sum, one| sum + one)
            {
                let since = instance.bounds.known_at().map_or(0.0, |then| (now - then) as f32);
                bounds = padded(bounds, Vec3A::splat(acceleration * since * since));
            }
            drawn.instances.push(DrawnInstance {
                index,
                owner: instance.placing.owner,
                order: instance.order,
                most_alive,
                sort_bias: instance.placing.sort_bias + effect.look.sort_bias.0,
                position: at_owner.min,
                core: instance.core(effect).unwrap_or(at_owner),
                is_certain: instance.has_certain_bounds(compiled) && !is_lent,
                bounds,
            });
        }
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

    /// Whether anything that it is to have is still loading or compiling. It may be running meanwhile.
    pub fn is_loading(&self) -> bool {
        self.preparation.is_loading && self.preparation.failure(self.current, self.faults).is_none()
    }

    /// Why its latest effect was not taken in.
    pub fn fault(&self) -> Option<&'w SwarmError> {
        self.faults.latest.as_ref()
    }

    pub fn steps(&self) -> u64 {
        self.time.steps
    }

    /// The time that its steps add up to.
    #[cfg(feature = "debug_overlay")]
    pub fn seconds(&self) -> f64 {
        self.time.seconds
    }

    /// The generation and the version of its particles, which change whenever those do.
    pub fn particles_version(&self) -> Option<ParticlesVersion> {
        self.state()
            .map(|state| ParticlesVersion { generation: state.generation, version: state.version })
    }
}
