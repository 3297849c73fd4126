//! The bursts, points and stand-in emitters that wait for a swarm's next step.

use bevy::prelude::*;

use super::stand_in::StandIn;
use crate::simulation::emit::{
    burst::{Burst, QueuedBurst, SpawnPoints},
    instances::Owner,
};

/// The most bursts that can wait for one step.
const MAX_WAITING_BURSTS: usize = 1 << 20;

/// What waits for the swarm's next step.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct SpawnQueue {
    pub bursts: Vec<QueuedBurst>,
    pub points: Vec<SpawnPoints>,
    pub(super) stand_ins: Vec<StandIn>,
    /// The particles of bursts that found the queue full or the swarm disabled, or had a value out of range, ever.
    pub refused: u64,
}

impl SpawnQueue {
    pub fn add_burst(&mut self, burst: &Burst, is_enabled: bool, is_of_frame: bool) {
        let is_valid = burst
            .style()
            .tint
            .to_array()
            .into_iter()
            .chain([burst.style().size, burst.sort_bias.abs(), burst.scale])
            .all(|value| (0.0..=1e9).contains(&value));
        if is_valid && is_enabled && self.bursts.len() < MAX_WAITING_BURSTS {
            self.bursts.push(QueuedBurst {
                burst: burst.clone(),
                owner: Owner::new_burst(),
                emission: 1.0,
                is_of_frame,
            });
        } else {
            self.refused += u64::from(burst.count);
        }
    }

    pub(super) fn append(&mut self, Self { bursts, points, stand_ins, refused }: Self) {
        self.bursts.extend(bursts);
        self.points.extend(points);
        self.stand_ins.extend(stand_ins);
        self.refused += refused;
    }

    /// Moves all that waits with the world's origin.
    pub(super) fn shift(&mut self, offset: Vec3) {
        let places = self.bursts.iter_mut().flat_map(|QueuedBurst { burst, .. }| {
            burst.aim.iter_mut().chain([&mut burst.position])
        });
        places
            .chain(self.points.iter_mut().map(|points| &mut points.offset))
            .for_each(|place| *place += offset);
        for StandIn { state, transform, .. } in &mut self.stand_ins {
            state.shift(offset);
            *transform = GlobalTransform::from_translation(offset) * *transform;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bursts.is_empty() && self.points.is_empty() && self.stand_ins.is_empty()
    }
}
