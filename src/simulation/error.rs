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
    /// A value in an emitter, a collider, a force field or the swarm itself is out of range. That
    /// entity does nothing until it is mended.
    #[error(transparent)]
    Component(SettingError),
    /// The device cannot hold or run it.
    #[error(transparent)]
    Compute(#[from] ComputeError),
    /// Its effect, its points or something that the effect needs will not load, or cannot be used.
    #[error("its {asset} cannot be used: {cause}")]
    #[non_exhaustive]
    Asset {
        /// Which asset.
        asset: &'static str,
        /// The cause, and the fix if one is known.
        cause: String,
    },
    /// An emitter, a burst or a probe names an entity that has no [`Swarm`](crate::Swarm).
    #[error(
        "an emitter, a burst or a probe names it, but it has no `Swarm`; add one, or name an effect instead"
    )]
    NotASwarm,
    /// [`ReadOctree`](crate::ReadOctree) or a [`SwarmProbe`](crate::SwarmProbe) asks a swarm that builds none.
    #[error(
        "`ReadOctree` or a `SwarmProbe` asks it, but it has no octree; add the `Octree` setting to its effect"
    )]
    NoOctree,
    /// A setting or a component cannot be honoured, as by some camera or backend. All else goes on.
    #[error("{setting} has no effect: {cause}")]
    #[non_exhaustive]
    Ignored {
        /// Which one.
        setting: &'static str,
        /// Why, and the fix.
        cause: &'static str,
    },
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
    /// The swarm, or the emitter, collider or force field that is at fault.
    pub entity: Entity,
    /// What is wrong.
    pub error: SwarmError,
}

/// A command that logs a fault and triggers its event.
pub(super) fn fault(entity: Entity, error: impl Into<SwarmError>) -> impl FnOnce(&mut World) {
    let error = error.into();
    move |world| {
        error!("{}: {error}", name_of(world, entity));
        world.trigger(SwarmFault { entity, error });
    }
}

/// As [`fault`], for what does not stop anything.
pub(crate) fn warning(entity: Entity, error: SwarmError) -> impl FnOnce(&mut World) {
    move |world| {
        warn!("{}: {error}", name_of(world, entity));
        world.trigger(SwarmFault { entity, error });
    }
}

/// How the log refers to a swarm or another entity.
fn name_of(world: &World, entity: Entity) -> String {
    let swarm = world.get::<super::swarm::Swarm>(entity);
    let file = swarm.and_then(|swarm| swarm.effect().path()).map(ToString::to_string);
    let name = file.or_else(|| world.get::<Name>(entity).map(Name::to_string));
    let kind = if swarm.is_some() { "swarm" } else { "entity" };
    name.map_or_else(|| format!("{kind} {entity}"), |name| format!("{kind} {entity} ({name})"))
}
