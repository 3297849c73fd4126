//! Settings that trigger events for single particles.

use bevy::prelude::*;

/// Triggers [`ParticleBorn`](crate::ParticleBorn) on the swarm for each particle, unless it is pre-warmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct ReportBirths;

/// Triggers [`ParticleDied`](crate::ParticleDied) on the swarm for each death, unless by clearing or recycling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct ReportDeaths;
