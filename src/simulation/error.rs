//! What can go wrong with a swarm, and how the game hears of it.

use bevy::prelude::*;
use thiserror::Error;

use crate::{effect::check::SettingError, gpu::error::ComputeError};

/// Why a swarm cannot do what it was asked.
#[derive(Error, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SwarmError {
    /// A setting of the effect is out of range.
    #[error("its effect is not valid: {0}")]
    Setting(#[from] SettingError),
    /// The device cannot hold or run it.
    #[error(transparent)]
    Compute(#[from] ComputeError),
    /// Its effect or its points will not load.
    #[error("its {asset} did not load: {cause}")]
    #[non_exhaustive]
    Asset {
        /// Which of the two.
        asset: &'static str,
        /// What the asset server said.
        cause: String,
    },
    /// Particles were sent to an entity that has no [`Swarm`](crate::Swarm).
    #[error("particles were sent to it, but it has no `Swarm`; add one, or name an effect instead")]
    NotASwarm,
    /// [`ReadOctree`](crate::ReadOctree) is on a swarm that builds none.
    #[error("it has `ReadOctree` but no octree; add the `Octree` setting to its effect")]
    NoOctree,
}

/// Triggered, and logged, once for each fault of a swarm. The game goes on.
///
/// A swarm that was running keeps its last good effect. One that never ran becomes
/// [`SwarmStatus::Failed`](crate::SwarmStatus::Failed).
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// App::new().add_observer(|fault: On<SwarmFault>| warn!("no particles: {}", fault.error));
/// ```
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct SwarmFault {
    /// The swarm.
    pub entity: Entity,
    /// What is wrong.
    pub error: SwarmError,
}

impl SwarmFault {
    /// Logs the fault, and gives the event to trigger.
    pub(super) fn logged(entity: Entity, error: impl Into<SwarmError>) -> Self {
        let error = error.into();
        error!("swarm {entity}: {error}");
        Self { entity, error }
    }
}
