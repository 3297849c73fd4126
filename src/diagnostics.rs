//! Each swarm's statistics, as Bevy diagnostics.

use std::{collections::BTreeMap, time::Duration};

use bevy::{
    diagnostic::{Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore},
    ecs::{query::QueryData, system::SystemParam},
    platform::{collections::HashSet, time::Instant},
    prelude::*,
};

use crate::{
    backend::Backend,
    readback::timings::GpuTimings,
    simulation::{
        backend::particles::Particles,
        feedback::events::EventBudget,
        swarm::{
            backend_choice::SwarmBackend,
            component::{Swarm, file_name_of, name_after},
            stats::SwarmStats,
            status::SwarmStatus,
            throttle::SwarmLoad,
            view::{SwarmView, SwarmViewItem},
        },
    },
};

/// The most swarm names that get diagnostics of their own. Bevy cannot remove a diagnostic, so their number must be
/// bounded.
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
pub(crate) struct SwarmSummary<'a> {
    pub entity: Entity,
    /// The `Name` that it was given, or else that of its effect.
    pub name: Option<String>,
    /// The `Name` of its effect, or else the name of the effect's file.
    #[cfg_attr(not(feature = "debug_overlay"), expect(dead_code))]
    pub effect: Option<String>,
    pub status: &'a SwarmStatus,
    pub backend: Option<&'a SwarmBackend>,
    pub stats: &'a SwarmStats,
    pub load: &'a SwarmLoad,
    pub view: SwarmViewItem<'a, 'a>,
    /// The time that each stage took on the swarm's backend, in the latest frame that had steps.
    pub stages: &'a [(&'static str, Duration)],
}

/// The components that a [`SwarmSummary`] is made from.
#[derive(QueryData)]
struct SummarySource {
    swarm: &'static Swarm,
    name: Option<&'static Name>,
    status: &'static SwarmStatus,
    backend: Option<&'static SwarmBackend>,
    stats: &'static SwarmStats,
    load: &'static SwarmLoad,
    view: SwarmView,
}

/// Gives a summary of each swarm, to the diagnostics and the overlay.
#[derive(SystemParam)]
pub(crate) struct SwarmSummaries<'w, 's> {
    swarms: Query<'w, 's, SummarySource>,
    timings: Option<Res<'w, GpuTimings>>,
    pub events: Res<'w, EventBudget>,
}

impl SwarmSummaries<'_, '_> {
    pub fn iter(&self) -> impl Iterator<Item = SwarmSummary<'_>> {
        self.swarms.iter().map(|source| {
            let SummarySourceItem { swarm, name, status, backend, stats, load, view } = source;
            let entity = view.entity;
            let effect = (view.state().and_then(|state| state.compiled.effect.name.as_ref()))
                .map_or_else(|| file_name_of(swarm.effect()), |name| Some(name.to_string()));
            // The plugin names the swarms that it spawns before their effects have loaded.
            let given =
                name.filter(|name| effect.is_none() || **name != name_after(swarm.effect()));
            let name = given.map(Name::to_string).or_else(|| effect.clone());
            let stages = match view.state().map(|state| &state.particles) {
                Some(Particles::Cpu(particles)) => Some(&particles.stages),
                _ => self.timings.as_ref().and_then(|timings| timings.of_swarms.get(&entity)),
            };
            let stages = stages.map_or(&[][..], |stages| &stages.0);
            SwarmSummary { entity, name, effect, status, backend, stats, load, view, stages }
        })
    }
}

fn record(
    summaries: SwarmSummaries,
    mut store: ResMut<DiagnosticsStore>,
    mut names: Local<HashSet<String>>,
) {
    let mut values =
        BTreeMap::from([("motes/events_lost".to_owned(), summaries.events.lost() as f64)]);
    for SwarmSummary { name, backend, stats, load, stages, .. } in summaries.iter() {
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
            ("on_cpu", backend.is_some_and(|choice| choice.backend == Backend::Cpu).into()),
            ("degraded", load.is_degraded().into()),
        ];
        let times =
            stages.iter().map(|(stage, time)| (format!("time/{stage}"), time.as_secs_f64() * 1e3));
        for (metric, value) in
            counts.into_iter().map(|(metric, count)| (metric.into(), count as f64)).chain(times)
        {
            let own = name.iter().map(|name| format!("motes/swarms/{name}/{metric}"));
            for path in own.chain([format!("motes/{metric}")]) {
                let sum = values.entry(path).or_default();
                *sum = if metric == "delay" { sum.max(value) } else { *sum + value };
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
