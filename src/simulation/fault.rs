//! What can go wrong with a swarm, and how that is reported to the game.

use bevy::prelude::*;
use thiserror::Error;

use crate::{gpu::error::ComputeError, setting::check::SettingError};

/// A Rust struct, a name or a value does not fit a behaviour's `Attributes`. The text names both sides and the fix.
#[derive(Error, Clone, Debug, PartialEq, Eq)]
#[error("{0}")]
pub struct AttributeError(pub(crate) String);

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
    /// An emitter or a burst sets a parameter that its effect lacks, or gives one a value of another type. It plays
    /// without that value.
    #[error("the parameter `{name}` cannot be set: {cause}")]
    #[non_exhaustive]
    Parameter {
        /// The name that was given.
        name: String,
        /// The cause, and the parameters that exist.
        cause: String,
    },
    /// The attributes of an emitter, a burst or points do not fit the effect's behaviour, and its particles start with zeros.
    /// Or a [`ChangeAttributes`](crate::ChangeAttributes) does not fit, and changes nothing.
    #[error("its particles cannot take these attributes: {0}")]
    Attributes(#[from] AttributeError),

    /// A save, a restore or a rewind cannot be done, and has changed nothing.
    #[error(transparent)]
    Restore(#[from] RestoreError),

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

/// Why a swarm cannot be saved, restored or rewound.
#[derive(Error, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestoreError {
    /// The bytes do not begin as those of a save do.
    #[error("the bytes are not a saved swarm; pass what `SwarmSave::to_bytes` gave")]
    NotASave,
    /// They were written by a later release.
    #[error(
        "the saved swarm has version {0} of the format, and this release reads version 1; update bevy_motes"
    )]
    Version(u32),
    /// They are cut short or were changed.
    #[error("the saved swarm is cut short or damaged; use another copy of it")]
    Damaged,
    /// The save is that of another effect.
    #[error(
        "the save does not fit the swarm, since {0}; restore it into a swarm of the effect that it was saved from"
    )]
    Mismatch(String),
    /// The swarm has failed or, for a save, is not running yet. Or it is that of a layer or a sub-emitter.
    #[error(
        "only a running swarm that is no layer or sub-emitter can be saved, restored or rewound; name the whole effect's, and wait for `Swarms::are_ready`"
    )]
    NotRunning,
    /// A rewind goes back farther than the swarm has kept.
    #[error(
        "it cannot go back {asked} steps, since it has kept {kept}; raise `KeepSteps`, or ask `KeepSteps::available` first"
    )]
    #[non_exhaustive]
    TooFar {
        /// The steps that were asked for.
        asked: u32,
        /// Those that it has.
        kept: u32,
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

/// Asks for a line in the log. Its observer is with the swarms, which know how to name themselves.
#[derive(Event)]
pub(super) struct LogFault {
    pub entity: Entity,
    pub error: SwarmError,
    pub is_warning: bool,
}

fn raise(entity: Entity, error: SwarmError, is_warning: bool) -> impl FnOnce(&mut World) {
    move |world| {
        world.trigger(LogFault { entity, error: error.clone(), is_warning });
        world.trigger(SwarmFault { entity, error });
    }
}

/// A command that logs a fault as an error, and triggers its [`SwarmFault`].
pub(super) fn fault(entity: Entity, error: impl Into<SwarmError>) -> impl FnOnce(&mut World) {
    raise(entity, error.into(), false)
}

/// As [`fault`], with a warning in the log, for what does not stop anything.
pub(crate) fn warning(entity: Entity, error: SwarmError) -> impl FnOnce(&mut World) {
    raise(entity, error, true)
}

/// The error for an asset that will not load or cannot be used.
pub(super) fn unusable(asset: &'static str, cause: impl Into<String>) -> SwarmError {
    SwarmError::Asset { asset, cause: cause.into() }
}
