//! Reports the parameters that an emitter or a burst sets and that its effect lacks.

use bevy::{platform::collections::HashSet, prelude::*};

use super::{
    dormancy::Awake, family::any_in_family, spawn_queue::SpawnQueue, state::CurrentState,
    status::SwarmStatus,
};
use crate::{
    effect::{
        Effect,
        parameter::{NamedParams, Param, Parameter, listed},
    },
    simulation::fault::{SwarmError, fault},
};

/// The errors of bursts that were reported are forgotten once they are this many.
const MOST_REPORTED: usize = 1024;

/// An error for each value that suits no parameter of an effect, its layers and its sub-emitters, all of which must be loaded.
pub(super) fn wrong_params(
    given: &NamedParams,
    effect: &Effect,
    effects: &Assets<Effect>,
) -> impl Iterator<Item = SwarmError> {
    given.0.iter().filter_map(|(name, value)| {
        let takes = |own: &Effect| {
            own.parameter(name).is_some_and(|own| own.default.0.len() == value.0.len())
        };
        let is_taken = match effect.parameter(name) {
            Some(_) => takes(effect),
            None => any_in_family(effect, effects, takes),
        };
        (!is_taken || !value.is_valid()).then(|| error_of(name, value, effect, effects))
    })
}

fn error_of(name: &str, value: &Param, effect: &Effect, effects: &Assets<Effect>) -> SwarmError {
    let mut all = Vec::<Parameter>::new();
    any_in_family(effect, effects, |effect| {
        let new =
            effect.parameters.iter().filter(|new| all.iter().all(|known| known.name != new.name));
        all.extend(new.cloned().collect::<Vec<_>>());
        false
    });
    let problem = match all.iter().find(|known| known.name == name) {
        None => "the effect has none of that name".into(),
        Some(_) if !value.is_valid() => "its value is not finite".into(),
        Some(known) => format!("it is {}, and was given {}", known.default.kind(), value.kind()),
    };
    SwarmError::Parameter {
        name: name.into(),
        cause: format!("{problem}; the effect has {}", listed(&all)),
    }
}

/// Reports each wrong parameter of the bursts of a swarm once.
pub(super) fn check_bursts(
    mut commands: Commands,
    effects: Res<Assets<Effect>>,
    swarms: Query<(Entity, &SpawnQueue, &CurrentState, &SwarmStatus), Awake>,
    mut reported: Local<HashSet<(Entity, String)>>,
) {
    for (swarm, queue, current, status) in
        swarms.iter().filter(|(_, queue, ..)| !queue.bursts.is_empty())
    {
        let Some(state) = current.0.as_ref().filter(|_| *status == SwarmStatus::Running) else {
            continue;
        };
        let errors = queue
            .bursts
            .iter()
            .flat_map(|queued| &queued.burst.params)
            .flat_map(|given| wrong_params(given, &state.compiled.effect, &effects));
        for error in errors {
            if reported.len() > MOST_REPORTED {
                reported.clear();
            }
            if reported.insert((swarm, error.to_string())) {
                commands.queue(fault(swarm, error));
            }
        }
    }
}
