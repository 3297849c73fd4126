//! The bursts and points that were waiting for a saved swarm's next step.

use std::sync::Arc;

use bevy::{asset::AssetPath, prelude::*};
use serde::{Deserialize, Serialize};

use super::{SavedLabels, SavedOwner, SavedParams};
use crate::{
    points::{Point, PointCloud},
    simulation::{
        data::attribute_fields::AttributeValues,
        emit::burst::{Burst, PendingPoints, QueuedBurst, SpawnPoints},
        time::saved::EntityMap,
    },
};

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
