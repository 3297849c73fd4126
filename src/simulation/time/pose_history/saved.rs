//! An entity's recent poses as a saved swarm holds them. They are part of the format of a save.

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

use super::{FramePath, PoseHistory};
use crate::{maths::Placement, simulation::time::saved::SavedPose};

/// What a saved swarm keeps of a [`PoseHistory`].
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedPoses {
    pub shown: SavedPose,
    last_step: SavedPose,
    end: SavedPose,
    velocity: Vec3,
    measured_velocity: Vec3,
    is_mirrored: bool,
    is_followed: bool,
    knows_velocity: bool,
    is_stepped: bool,
}

impl SavedPoses {
    pub fn shift(&mut self, offset: Vec3) {
        [&mut self.shown, &mut self.last_step, &mut self.end]
            .into_iter()
            .for_each(|pose| pose.shift(offset));
    }
}

impl PoseHistory {
    pub fn save(&self) -> SavedPoses {
        let Self {
            velocity,
            measured_velocity,
            is_mirrored,
            is_followed,
            knows_velocity,
            is_stepped,
            ..
        } = *self;
        let (shown, last_step, end) =
            (self.shown.into(), self.last_step.into(), self.path.to.into());
        SavedPoses {
            shown,
            last_step,
            end,
            velocity,
            measured_velocity,
            is_mirrored,
            is_followed,
            knows_velocity,
            is_stepped,
        }
    }

    /// The history of an entity that is at `present` now. If it is nearer to that than to its saved pose when it is next seen, the game
    /// has not put it back, and it goes on from there.
    pub fn restored(saved: &SavedPoses, present: Option<Placement>, is_rewound: bool) -> Self {
        let SavedPoses {
            velocity,
            measured_velocity,
            is_mirrored,
            is_followed,
            knows_velocity,
            is_stepped,
            ..
        } = *saved;
        let [shown, last_step, end] =
            [saved.shown, saved.last_step, saved.end].map(Isometry3d::from);
        let unrestored = present.map(|own| {
            Self {
                is_mirrored: own.is_mirrored(),
                is_followed,
                is_stepped,
                ..Self::fixed(own.pose, Vec3::ZERO)
            }
            .into()
        });
        let path = FramePath { from: last_step, via: None, to: end };
        Self {
            shown,
            last_step,
            path,
            velocity,
            measured_velocity,
            is_mirrored,
            is_followed,
            knows_velocity,
            is_stepped,
            unrestored,
            is_rewound,
            ..default()
        }
    }
}
