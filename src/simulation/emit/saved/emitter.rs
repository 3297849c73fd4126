//! The settings and the state of a saved emitter.

use std::sync::Arc;

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

use super::{SavedLabels, SavedParams};
use crate::{
    effect::collision::Layers,
    maths::Placement,
    simulation::{
        data::attribute_fields::AttributeValues,
        emit::{
            emitter::{Emitter, EmitterFactors},
            emitter_state::{EmitterState, Ending, LayerState},
            ribbon::RibbonPath,
            target::SwarmTarget,
            timeline::Timeline,
        },
        time::{
            pose_history::{PoseHistory, saved::SavedPoses},
            saved::{EntityMap, SavedPose},
        },
    },
};

/// The fields of an [`Emitter`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedSettings {
    active: bool,
    rate: f32,
    speed: f32,
    size: f32,
    tint: Vec4,
    despawns_when_finished: bool,
    sort_bias: f32,
    scale: f32,
    tag: u32,
    layers: Option<u32>,
    attributes: AttributeValues,
    params: SavedParams,
    restarts: u32,
}

impl SavedSettings {
    pub fn of(emitter: &Emitter) -> Self {
        let Emitter {
            target: _,
            active,
            rate,
            speed,
            size,
            tint,
            despawns_when_finished,
            sort_bias,
            scale,
            tag,
            layers,
            ref attributes,
            ref params,
            restarts,
        } = *emitter;
        let (tint, layers, attributes, params) = (
            tint.to_linear().to_vec4(),
            layers.map(|own| own.0),
            attributes.clone(),
            SavedParams::of(Some(params)),
        );
        Self {
            active,
            rate,
            speed,
            size,
            tint,
            despawns_when_finished,
            sort_bias,
            scale,
            tag,
            layers,
            attributes,
            params,
            restarts,
        }
    }

    pub fn restore(&self, target: SwarmTarget) -> Emitter {
        let Self {
            active,
            rate,
            speed,
            size,
            despawns_when_finished,
            sort_bias,
            scale,
            tag,
            restarts,
            ..
        } = *self;
        let attributes = Some(self.attributes.clone())
            .filter(|own| own.words.len() == own.fields.numbers())
            .unwrap_or_default();
        let (tint, layers) = (LinearRgba::from_vec4(self.tint).into(), self.layers.map(Layers));
        let params = self.params.restore().map(Arc::unwrap_or_clone).unwrap_or_default();
        Emitter {
            target,
            active,
            rate,
            speed,
            size,
            tint,
            despawns_when_finished,
            sort_bias,
            scale,
            tag,
            layers,
            attributes,
            params,
            restarts,
        }
    }
}

/// An [`EmitterState`], less what the next round works out again.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedState {
    order: u64,
    factors: EmitterFactors,
    labels: SavedLabels,
    generation: Option<u64>,
    is_fresh: bool,
    timeline: Timeline,
    poses: SavedPoses,
    restarts: u32,
    owes_event: bool,
    /// It ran in the last round.
    is_running: bool,
    leads: bool,
    owes_velocity: bool,
    waited: f64,
    unspent: f64,
    ending: (SavedPose, Vec3, f64),
    has_started: bool,
    restarting_ticks: u32,
    given: SavedParams,
    aim: Option<Vec3>,
    ribbon: Option<Box<RibbonPath>>,
    placed_births: u32,
}

/// What an emitter's state is put back into.
pub(crate) struct StateSetting<'a> {
    /// The number of the last round.
    pub round: u64,
    /// Where its entity is now.
    pub present: Option<Placement>,
    pub is_rewind: bool,
    /// The generation that the particles of a saved one have now.
    pub generation: &'a dyn Fn(u64) -> u64,
}

impl SavedState {
    /// `round` is the number of the last round.
    pub fn of(state: &EmitterState, round: u64) -> Self {
        let EmitterState {
            order,
            factors,
            generation,
            is_fresh,
            restarts,
            owes_event,
            leads,
            owes_velocity,
            waited,
            unspent,
            has_started,
            restarting_ticks,
            aim,
            placed_births,
            ending,
            ..
        } = *state;
        Self {
            labels: SavedLabels::of(&state.labels),
            timeline: state.timeline.clone(),
            poses: state.poses.save(),
            is_running: state.last_ran == Some(round),
            ending: (ending.pose.into(), ending.velocity, ending.overstep),
            given: SavedParams::of(state.given.as_deref()),
            ribbon: state.ribbon.clone(),
            order,
            factors,
            generation,
            is_fresh,
            restarts,
            owes_event,
            leads,
            owes_velocity,
            waited,
            unspent,
            has_started,
            restarting_ticks,
            aim,
            placed_births,
        }
    }

    pub fn pose(&self) -> SavedPose {
        self.poses.shown
    }

    /// As [`EmitterState::shift`].
    pub fn shift(&mut self, offset: Vec3) {
        self.poses.shift(offset);
        self.ending.0.shift(offset);
        self.aim.iter_mut().for_each(|aim| *aim += offset);
        self.ribbon.iter_mut().for_each(|ribbon| ribbon.shift(offset));
    }

    pub fn restore(&self, setting: &StateSetting, map: &mut EntityMap) -> EmitterState {
        let Self {
            order,
            factors,
            is_fresh,
            restarts,
            owes_event,
            leads,
            owes_velocity,
            waited,
            unspent,
            has_started,
            restarting_ticks,
            aim,
            placed_births,
            ending: (pose, velocity, overstep),
            ..
        } = *self;
        EmitterState {
            labels: self.labels.restore(map),
            generation: self.generation.map(setting.generation),
            timeline: self.timeline.clone(),
            poses: PoseHistory::restored(&self.poses, setting.present, setting.is_rewind),
            last_ran: self.is_running.then_some(setting.round),
            ending: Ending { pose: pose.into(), velocity, overstep },
            ticked_restarts: restarts,
            given: self.given.restore(),
            ribbon: self.ribbon.clone(),
            order,
            factors,
            is_fresh,
            restarts,
            owes_event,
            leads,
            owes_velocity,
            waited,
            unspent,
            has_started,
            restarting_ticks,
            aim,
            placed_births,
            ..default()
        }
    }

    /// The same for an emitter of an effect with layers, whose swarms these are.
    pub fn restore_with_layers(
        &self,
        layers: &[Self],
        swarms: &[Entity],
        setting: &StateSetting,
        map: &mut EntityMap,
    ) -> EmitterState {
        let layers = layers
            .iter()
            .zip(swarms)
            .map(|(own, &swarm)| LayerState { swarm, state: own.restore(setting, map) })
            .collect();
        EmitterState { layers, ..self.restore(setting, map) }
    }
}
