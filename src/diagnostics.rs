//! Each swarm's figures, as Bevy diagnostics.

use std::{collections::BTreeMap, time::Duration};

use bevy::{
    diagnostic::{Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore},
    ecs::system::SystemParam,
    platform::{collections::HashSet, time::Instant},
    prelude::*,
};

use crate::{
    backend::Backend,
    readback::timings::GpuTimings,
    simulation::{
        choice::SwarmBackend,
        hearing::events::EventBudget,
        pace::SwarmLoad,
        results::SwarmStats,
        runtime::Runtime,
        store::Store,
        swarm::{Swarm, SwarmStatus, file_name_of},
    },
};

/// Bevy cannot remove a diagnostic, so there must be an end to them.
const MOST_NAMES: usize = 256;

/// Records the figures of swarms as Bevy diagnostics, which `LogDiagnosticsPlugin` can print.
///
/// `motes/FIGURE` covers all swarms, and `motes/swarms/NAME/FIGURE` those of one `Name` or effect
/// file, for the first 256 names. The figures are `alive`, `capacity`, `spawned`, `dropped`,
/// `diverged`, `memory` in bytes, the longest `delay` in frames, the numbers of swarms that are
/// `on_cpu` and `degraded`, and `time/STAGE` in milliseconds. There is also `motes/events_lost`.
/// The GPU's times are there only if the app has [`GpuTimings`].
///
/// ```no_run
/// # use bevy::{diagnostic::LogDiagnosticsPlugin, prelude::*};
/// # use bevy_motes::{MotesDiagnosticsPlugin, prelude::*};
/// App::new().add_plugins((DefaultPlugins, MotesPlugins, MotesDiagnosticsPlugin::default(), LogDiagnosticsPlugin::default()));
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct MotesDiagnosticsPlugin;

impl Plugin for MotesDiagnosticsPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<DiagnosticsStore>()
            .add_systems(Update, record.run_if(resource_exists::<EventBudget>));
    }
}

/// All that is known of one swarm.
pub(crate) struct Figures<'a> {
    pub entity: Entity,
    pub name: Option<String>,
    pub status: &'a SwarmStatus,
    pub choice: Option<&'a SwarmBackend>,
    pub stats: &'a SwarmStats,
    pub load: &'a SwarmLoad,
    pub runtime: &'a Runtime,
    /// Of the latest frame that had steps, on its backend.
    pub stages: &'a [(&'static str, Duration)],
}

type Parts = (
    Entity,
    &'static Swarm,
    Option<&'static Name>,
    (&'static SwarmStatus, Option<&'static SwarmBackend>, &'static SwarmStats, &'static SwarmLoad),
    &'static Runtime,
);

#[derive(SystemParam)]
pub(crate) struct Survey<'w, 's> {
    swarms: Query<'w, 's, Parts>,
    timings: Option<Res<'w, GpuTimings>>,
    pub events: Res<'w, EventBudget>,
}

impl Survey<'_, '_> {
    pub fn iter(&self) -> impl Iterator<Item = Figures<'_>> {
        self.swarms.iter().map(|(entity, swarm, name, (status, choice, stats, load), runtime)| {
            let stages = match runtime.live.as_ref().map(|live| &live.pool) {
                Some(Store::Cpu(pool)) => Some(&pool.stages),
                _ => self.timings.as_ref().and_then(|timings| timings.of_swarms.get(&entity)),
            };
            let (name, stages) = (
                name.map(Name::to_string).or_else(|| file_name_of(swarm.effect())),
                stages.map_or(&[][..], |stages| &stages.0),
            );
            Figures { entity, name, status, choice, stats, load, runtime, stages }
        })
    }
}

fn record(survey: Survey, mut store: ResMut<DiagnosticsStore>, mut names: Local<HashSet<String>>) {
    let mut values =
        BTreeMap::from([("motes/events_lost".to_owned(), survey.events.lost() as f64)]);
    for Figures { name, choice, stats, load, stages, .. } in survey.iter() {
        let name = name.map(|name| name.replace('/', "_")).filter(|name| !name.is_empty());
        let name = name.filter(|name| {
            names.contains(name) || (names.len() < MOST_NAMES && names.insert(name.clone()))
        });
        let counts = [
            ("alive", stats.alive.into()),
            ("capacity", stats.capacity.into()),
            ("spawned", stats.spawned),
            ("dropped", stats.dropped),
            ("diverged", stats.diverged),
            ("memory", stats.memory.total_bytes()),
            ("delay", stats.delay.into()),
            ("on_cpu", choice.is_some_and(|choice| choice.backend == Backend::Cpu).into()),
            ("degraded", load.is_degraded().into()),
        ];
        let times =
            stages.iter().map(|(stage, time)| (format!("time/{stage}"), time.as_secs_f64() * 1e3));
        for (figure, value) in
            counts.into_iter().map(|(figure, count)| (figure.into(), count as f64)).chain(times)
        {
            let own = name.iter().map(|name| format!("motes/swarms/{name}/{figure}"));
            for path in own.chain([format!("motes/{figure}")]) {
                let sum = values.entry(path).or_default();
                *sum = if figure == "delay" { sum.max(value) } else { *sum + value };
            }
        }
    }
    let time = Instant::now();
    for gone in store.iter_mut().filter(|known| {
        known.path().as_str().starts_with("motes/") && !values.contains_key(known.path().as_str())
    }) {
        gone.clear_history();
    }
    for (path, value) in values {
        let path = DiagnosticPath::new(path);
        if store.get(&path).is_none() {
            store.add(Diagnostic::new(path.clone()));
        }
        if let Some(diagnostic) = store.get_mut(&path).filter(|diagnostic| diagnostic.is_enabled) {
            diagnostic.add_measurement(DiagnosticMeasurement { time, value });
        }
    }
}
