//! What an emitter remembers between frames.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use bevy::prelude::*;

use super::{
    emitter::{Emitter, EmitterFactors},
    instances::InstanceStyle,
    labels::Labels,
    ribbon::RibbonPath,
    surface::Surface,
    timeline::Timeline,
};
use crate::{
    effect::parameter::NamedParams,
    simulation::{
        compiled::params::InstanceParams, fault::SwarmError, time::pose_history::PoseHistory,
    },
};

/// What an emitter remembers for one swarm. One that feeds an effect with layers has another for each of those.
#[derive(Component, Clone)]
#[component(clone_behavior = Ignore)]
pub(crate) struct EmitterState {
    /// A serial number. Emitters take their turns in the order in which they were made.
    pub order: u64,
    /// Its target entity, if that has no `Swarm`. It is kept so that the error is logged once.
    pub missing_swarm: Option<Entity>,
    /// One of its factors is out of range.
    pub is_faulty: bool,
    /// The last factors that were in range.
    pub factors: EmitterFactors,
    pub labels: Labels,
    /// The generation of the swarm's particles that its timeline belongs to.
    pub generation: Option<u64>,
    /// Its `Emitter` was inserted since its last step.
    pub is_fresh: bool,
    pub timeline: Timeline,
    pub poses: PoseHistory,
    /// The calls of [`Emitter::restart`] that it has acted on.
    pub restarts: u32,
    /// It has run since its last [`EmitterFinished`], and so is due another.
    pub owes_event: bool,
    /// The last frame in which it was active and shown, unless it has been restarted since.
    pub last_ran: Option<u64>,
    /// It has fed a swarm with particles in local space, which follow it.
    pub leads: bool,
    /// It has made particles before its velocity was known, which are yet to inherit that.
    pub owes_velocity: bool,
    /// The seconds for which it would have run, had its swarm not been waiting to start.
    pub waited: f64,
    /// Its swarm's seconds for which it has run, and whose particles it has yet to make.
    pub unspent: f64,
    pub ending: Ending,
    /// It has started in this frame.
    pub has_started: bool,
    /// The restarts as the last tick of `FixedUpdate` saw them, and the ticks with one that have yet to be played.
    pub ticked_restarts: u32,
    pub restarting_ticks: u32,
    /// The game's time when its `Emitter` was inserted, until a frame has seen it.
    pub inserted_at: Option<Duration>,
    /// The parameters that it sets, if any, and what those come to in its swarm.
    pub given: Option<Arc<NamedParams>>,
    pub params: Option<Arc<InstanceParams>>,
    /// The id of the compiled effect that they were last checked against, and what was wrong with them.
    pub checked_for: Option<u64>,
    pub param_errors: Box<[SwarmError]>,
    /// Where its beams end.
    pub aim: Option<Vec3>,
    pub ribbon: Option<Box<RibbonPath>>,
    /// The meshes that it emits from.
    pub surface: Option<Arc<Surface>>,
    /// One of those meshes cannot be used, and that has been reported.
    pub has_bad_mesh: bool,
    /// How many particles it has placed on those meshes, or in the lanes of a tap.
    pub placed_births: u32,
    pub layers: Vec<LayerState>,
    /// All its layers have stopped, and some never will by itself. Both are of the frame before.
    pub are_layers_over: bool,
    pub has_endless_layer: bool,
}

#[derive(Clone)]
pub(crate) struct LayerState {
    pub swarm: Entity,
    pub state: EmitterState,
}

impl EmitterState {
    /// Changes it, and that of each of its layers.
    pub fn for_all(&mut self, mut change: impl FnMut(&mut Self)) {
        change(self);
        self.layers.iter_mut().for_each(|layer| change(&mut layer.state));
    }

    /// Moves all that it remembers of the world with the origin.
    pub fn shift(&mut self, offset: Vec3) {
        self.for_all(|state| {
            state.poses.shift(offset);
            state.ending.pose.translation += Vec3A::from(offset);
            state.aim.iter_mut().for_each(|aim| *aim += offset);
            state.ribbon.iter_mut().for_each(|ribbon| ribbon.shift(offset));
            state.surface.iter_mut().for_each(|surface| Arc::make_mut(surface).shift(offset));
        });
    }

    /// Keeps a state for each of these swarms of layers, and gives those what the emitter sets for all.
    pub fn share_with_layers(&mut self, swarms: &[Entity]) {
        if !self.layers.iter().map(|layer| &layer.swarm).eq(swarms) {
            let mut old = std::mem::take(&mut self.layers);
            let layers =
                swarms.iter().map(|&swarm| match old.iter().position(|own| own.swarm == swarm) {
                    Some(index) => old.swap_remove(index),
                    None => LayerState { swarm, state: self.clone() },
                });
            self.layers = layers.collect();
        }
        for LayerState { state, .. } in &mut self.layers {
            (state.factors, state.is_faulty, state.aim) = (self.factors, self.is_faulty, self.aim);
            state.given.clone_from(&self.given);
            state.labels.clone_from(&self.labels);
        }
    }
}

/// An emitter at the end of the last frame in which it ran. If it stops there, it makes its last particles from this.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ending {
    pub pose: Isometry3d,
    /// In its swarm's time, as are the seconds since the last step.
    pub velocity: Vec3,
    pub overstep: f64,
}

impl Ending {
    /// Its poses at the start and the end of the next step, of this length, if it went on evenly.
    pub(super) fn way(&self, dt: f64) -> [Isometry3d; 2] {
        [-self.overstep, dt - self.overstep].map(|seconds| Isometry3d {
            translation: self.pose.translation + Vec3A::from(self.velocity) * seconds as f32,
            ..self.pose
        })
    }
}

static MADE: AtomicU64 = AtomicU64::new(0);

/// A number for a new emitter or burst, which is higher than that of any before it.
pub(crate) fn next_order() -> u64 {
    MADE.fetch_add(1, Relaxed)
}

/// Makes the numbers from now on higher than one that was given out in another run of the program.
pub(crate) fn pass_order(order: u64) {
    MADE.fetch_max(order.saturating_add(1).min(u64::MAX / 2), Relaxed);
}

impl Default for EmitterState {
    fn default() -> Self {
        Self {
            order: next_order(),
            missing_swarm: None,
            is_faulty: false,
            factors: EmitterFactors {
                style: InstanceStyle::PLAIN,
                sort_bias: 0.0,
                rate: 1.0,
                speed: 1.0,
                scale: 1.0,
            },
            generation: None,
            labels: default(),
            is_fresh: true,
            timeline: default(),
            poses: default(),
            restarts: 0,
            owes_event: false,
            last_ran: None,
            leads: false,
            owes_velocity: false,
            waited: 0.0,
            unspent: 0.0,
            ending: default(),
            has_started: false,
            ticked_restarts: 0,
            restarting_ticks: 0,
            inserted_at: None,
            given: None,
            params: None,
            checked_for: None,
            param_errors: default(),
            aim: None,
            ribbon: None,
            surface: None,
            placed_births: 0,
            has_bad_mesh: false,
            layers: Vec::new(),
            are_layers_over: false,
            has_endless_layer: false,
        }
    }
}

/// An emitter that is inserted in place of one that was over plays again.
pub(super) fn note_insertion(
    inserted: On<Insert, Emitter>,
    time: Option<Res<Time>>,
    mut emitters: Query<(&Emitter, &mut EmitterState)>,
) {
    if let Ok((emitter, mut state)) = emitters.get_mut(inserted.entity) {
        state.for_all(|state| {
            (state.is_fresh, state.last_ran, state.ticked_restarts) = (true, None, emitter.restarts)
        });
        state.are_layers_over = false;
        state.inserted_at = time.map(|time| time.elapsed());
    }
}

/// A frame may have many ticks, and an emitter plays for each that has restarted it.
pub(super) fn count_restarts(mut emitters: Query<(&Emitter, &mut EmitterState), Changed<Emitter>>) {
    /// More than this pile up only while its swarm stands still.
    const MOST: u32 = 256;
    for (emitter, mut state) in &mut emitters {
        state.for_all(|state| {
            if std::mem::replace(&mut state.ticked_restarts, emitter.restarts) != emitter.restarts {
                state.restarting_ticks = MOST.min(state.restarting_ticks + 1);
            }
        });
    }
}
