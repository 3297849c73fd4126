//! Emitters, bursts, points and instances as a saved swarm holds them.
//!
//! These types and all that they contain are the format of a save. A change to any of them needs a new version of it.

use std::sync::Arc;

use bevy::{asset::AssetPath, math::bounding::Aabb3d, prelude::*};
use serde::{Deserialize, Serialize};

use super::{
    bounds::InstanceBounds,
    burst::{Burst, PendingPoints, QueuedBurst, SpawnPoints},
    emitter::{Emitter, EmitterFactors},
    emitter_state::{EmitterState, Ending, LayerState},
    frame::Frame,
    instances::{Instance, InstanceStyle, Instances, Owner, Placing},
    labels::Labels,
    ribbon::RibbonPath,
    target::SwarmTarget,
    timeline::Timeline,
    travel::Travel,
};
use crate::{
    effect::{
        collision::Layers,
        parameter::{NamedParams, Param},
    },
    maths::Placement,
    points::{Point, PointCloud},
    simulation::{
        compiled::effect::CompiledEffect,
        data::{attribute_fields::AttributeValues, instance::Activity},
        time::{
            pose_history::{PoseHistory, SavedPoses},
            saved::{EntityMap, SavedEntity, SavedPose},
        },
    },
};

#[derive(Clone, Default, Serialize, Deserialize)]
struct SavedParams(Vec<(String, Vec<f64>)>);

impl SavedParams {
    fn of(params: Option<&NamedParams>) -> Self {
        Self(
            params
                .iter()
                .flat_map(|params| &params.0)
                .map(|(name, value)| (name.clone(), value.0.clone()))
                .collect(),
        )
    }

    fn restore(&self) -> Option<Arc<NamedParams>> {
        let params = self.0.iter().map(|(name, numbers)| (name.clone(), Param(numbers.clone())));
        (!self.0.is_empty()).then(|| NamedParams(params.collect()).into())
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedLabels {
    source: Option<SavedEntity>,
    tag: u32,
    layers: Option<u32>,
    attributes: Option<AttributeValues>,
}

impl SavedLabels {
    fn of(Labels { source, tag, layers, attributes }: &Labels) -> Self {
        Self {
            source: source.map(Into::into),
            tag: *tag,
            layers: layers.map(|layers| layers.0),
            attributes: attributes.as_deref().cloned(),
        }
    }

    fn restore(&self, map: &mut EntityMap) -> Labels {
        let attributes = self
            .attributes
            .clone()
            .filter(|own| own.words.len() == own.fields.numbers())
            .map(Arc::new);
        Labels {
            source: self.source.map(map),
            tag: self.tag,
            layers: self.layers.map(Layers),
            attributes,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum SavedOwner {
    Emitter(SavedEntity),
    Burst(u64),
    Crowd,
}

impl SavedOwner {
    pub fn of(owner: Owner) -> Self {
        match owner {
            Owner::Emitter(entity) => Self::Emitter(entity.into()),
            Owner::Burst(number) => Self::Burst(number),
            Owner::Crowd => Self::Crowd,
        }
    }

    pub fn restore(self, map: &mut EntityMap) -> Owner {
        match self {
            Self::Emitter(entity) => Owner::Emitter(map(entity)),
            Self::Burst(number) => Owner::Burst(number),
            Self::Crowd => Owner::Crowd,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedInstance {
    owner: SavedOwner,
    source: Option<SavedEntity>,
    position: Vec3A,
    style: InstanceStyle,
    sort_bias: f32,
    aim: Option<Vec3>,
    is_distinct: bool,
    order: u64,
    params: SavedParams,
    /// The frames that its particles were last moved to and drawn in, the seconds between those, and whether it has jumped.
    travel: Option<(Frame, Frame, f32, bool)>,
    is_hidden: bool,
    birth_size: f32,
    birth_scale: f32,
    /// No more particles than this are alive, and they were last known to be between these corners.
    pub most_alive: u32,
    known: Option<[Vec3A; 2]>,
}

impl Instances {
    pub fn save(&self) -> Vec<Option<SavedInstance>> {
        let save = |own: &Instance| {
            let (
                Placing { owner, source, position, style, sort_bias, aim, is_distinct },
                Instance { order, is_hidden, birth_size, birth_scale, .. },
            ) = (own.placing, own);
            SavedInstance {
                owner: SavedOwner::of(owner),
                source: source.map(Into::into),
                position,
                style,
                sort_bias,
                aim,
                is_distinct,
                order: *order,
                params: SavedParams::of(own.params.as_ref().map(|params| &*params.given)),
                travel: own.travel.as_ref().map(|travel| {
                    (*travel.followed(), travel.shown, travel.seconds_behind, travel.has_jumped)
                }),
                is_hidden: *is_hidden,
                birth_size: *birth_size,
                birth_scale: *birth_scale,
                most_alive: own.bounds.most_alive(),
                known: own.bounds.last_known().map(|known| [known.min, known.max]),
            }
        };
        self.by_index().iter().map(|own| own.as_ref().map(save)).collect()
    }

    /// `version` is that of the particles that were put back, and `time` is their swarm's.
    pub fn restore(
        &mut self,
        saved: &[Option<SavedInstance>],
        compiled: &CompiledEffect,
        (version, time): (u64, f64),
        map: &mut EntityMap,
    ) {
        let mut restore = |own: &SavedInstance| {
            let SavedInstance {
                position,
                style,
                sort_bias,
                aim,
                is_distinct,
                order,
                is_hidden,
                birth_size,
                birth_scale,
                ..
            } = *own;
            let travel = own.travel.map(|(followed, shown, seconds_behind, has_jumped)| {
                let mut travel = Travel::new(followed, shown);
                (travel.seconds_behind, travel.has_jumped) = (seconds_behind, has_jumped);
                travel.into()
            });
            Instance {
                placing: Placing {
                    owner: own.owner.restore(map),
                    source: own.source.map(&mut *map),
                    position,
                    style,
                    sort_bias,
                    aim,
                    is_distinct,
                },
                activity: Activity::Awake,
                bounds: InstanceBounds::restored(
                    version,
                    time,
                    own.most_alive,
                    own.known.map(|[min, max]| Aabb3d { min, max }),
                ),
                params: own.params.restore().map(|given| compiled.params_for(&given, None)),
                ribbon_end: None,
                order,
                travel,
                is_hidden,
                birth_size,
                birth_scale,
            }
        };
        self.replace(saved.iter().map(|own| own.as_ref().map(&mut restore)));
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedBurst {
    owner: SavedOwner,
    count: u32,
    position: Vec3,
    rotation: Quat,
    velocity: Vec3,
    speed: f32,
    scale: f32,
    tint: Vec4,
    size: f32,
    sort_bias: f32,
    aim: Option<Vec3>,
    params: SavedParams,
    labels: SavedLabels,
}

impl SavedBurst {
    pub fn of(QueuedBurst { burst, owner, .. }: &QueuedBurst) -> Self {
        let Burst {
            count, position, rotation, velocity, speed, scale, size, sort_bias, aim, ..
        } = *burst;
        let (params, labels) =
            (SavedParams::of(burst.params.as_deref()), SavedLabels::of(&burst.labels));
        Self {
            owner: SavedOwner::of(*owner),
            count,
            position,
            rotation,
            velocity,
            speed,
            scale,
            tint: burst.tint.to_vec4(),
            size,
            sort_bias,
            aim,
            params,
            labels,
        }
    }

    pub fn restore(&self, swarm: Entity, map: &mut EntityMap) -> QueuedBurst {
        let Self {
            count, position, rotation, velocity, speed, scale, size, sort_bias, aim, ..
        } = *self;
        let (tint, params, labels) =
            (LinearRgba::from_vec4(self.tint), self.params.restore(), self.labels.restore(map));
        let burst = Burst {
            position,
            rotation,
            velocity,
            speed,
            scale,
            tint,
            size,
            sort_bias,
            aim,
            params,
            labels,
            ..Burst::new(swarm, count)
        };
        QueuedBurst { burst, owner: self.owner.restore(map), emission: 1.0, is_of_frame: false }
    }
}

#[derive(Clone, Serialize, Deserialize)]
enum SavedCloud {
    /// The position, velocity and mass of each point.
    Points(Vec<(Vec3, Vec3, f32)>),
    /// The path of a file that was still loading.
    File(String),
}

/// Points that had yet to be placed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedPoints {
    cloud: SavedCloud,
    labels: SavedLabels,
    offset: Vec3,
    attributes: Option<AttributeValues>,
}

impl SavedPoints {
    /// Gives `None` for an asset that is neither there nor a file.
    pub fn of(spawn: &SpawnPoints, clouds: &Assets<PointCloud>) -> Option<Self> {
        let points = |cloud: &PointCloud| {
            SavedCloud::Points(
                cloud.points().iter().map(|own| (own.position, own.velocity, own.mass)).collect(),
            )
        };
        let cloud = match &spawn.points {
            PendingPoints::Ready(cloud) => points(cloud),
            PendingPoints::Loading(handle) => clouds
                .get(handle)
                .map(points)
                .or_else(|| Some(SavedCloud::File(handle.path()?.to_string())))?,
        };
        Some(Self {
            cloud,
            labels: SavedLabels::of(&spawn.labels),
            offset: spawn.offset,
            attributes: spawn.attributes.as_deref().cloned(),
        })
    }

    pub fn restore(
        &self,
        swarm: Entity,
        server: &AssetServer,
        map: &mut EntityMap,
    ) -> Option<SpawnPoints> {
        let point = |&(position, velocity, mass)| Point { position, velocity, mass };
        let points = match &self.cloud {
            SavedCloud::Points(all) => PendingPoints::Ready(all.iter().map(point).collect()),
            SavedCloud::File(path) => {
                PendingPoints::Loading(server.load(AssetPath::try_parse(path).ok()?.into_owned()))
            }
        };
        Some(SpawnPoints {
            target: swarm.into(),
            points,
            labels: self.labels.restore(map),
            offset: self.offset,
            attributes: self.attributes.clone().map(Arc::new),
        })
    }
}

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
    surface_births: u32,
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
            surface_births,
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
            surface_births,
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
            surface_births,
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
            surface_births,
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
