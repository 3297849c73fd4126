//! Writes faults to the log, with the name of the swarm or entity that has them.

use bevy::prelude::*;

use super::component::Swarm;
use crate::simulation::fault::LogFault;

pub(super) fn log_fault(fault: On<LogFault>, names: Query<(Option<&Swarm>, Option<&Name>)>) {
    let LogFault { entity, error, is_warning } = &*fault;
    let (swarm, name) = names.get(*entity).unwrap_or_default();
    let file = swarm.and_then(|swarm| swarm.effect().path()).map(ToString::to_string);
    let name =
        file.or(name.map(Name::to_string)).map_or(String::new(), |name| format!(" ({name})"));
    let kind = if swarm.is_some() { "swarm" } else { "entity" };
    if *is_warning {
        warn!("{kind} {entity}{name}: {error}");
    } else {
        error!("{kind} {entity}{name}: {error}");
    }
}
