//! Which colliders, force fields and sensors the chosen swarm feels.

use bevy::{ecs::system::SystemParam, math::bounding::Aabb3d, prelude::*};

use super::settings::DebugOverlay;
use crate::simulation::{
    colliders::{collider::ParticleCollider, sensor::ParticleSensor},
    scene::force_field::ForceField,
    swarm::{stats::SwarmStats, view::SwarmView},
};

/// The layers on which a swarm's particles meet things.
#[derive(Clone, Copy, Default)]
pub(super) struct Feeling {
    /// All that its particles may be on.
    pub layers: u32,
    /// Those of the particles that have `Collision`, or `None` if none has.
    pub colliding_layers: Option<u32>,
}

impl Feeling {
    pub fn feels_collider(self, layers: u32) -> bool {
        self.colliding_layers.is_some_and(|own| own & layers != 0)
    }

    pub fn feels_field(self, field: &ForceField) -> bool {
        self.layers & field.layers.0 != 0
    }

    pub fn feels_sensor(self, layers: u32) -> bool {
        self.layers & layers != 0
    }
}

/// Where and when a swarm samples force fields.
#[derive(Clone, Copy)]
pub(super) struct SwarmSetting {
    pub is_planar: bool,
    pub bounds: Option<Aabb3d>,
    /// Its own time.
    pub seconds: f32,
}

/// The swarm that is chosen in the overlay. Its methods give `None` unless there is one, and it has started.
#[derive(SystemParam)]
pub(super) struct ChosenSwarm<'w, 's> {
    overlay: Res<'w, DebugOverlay>,
    swarms: Query<'w, 's, (SwarmView, &'static SwarmStats, Option<&'static Children>)>,
}

impl ChosenSwarm<'_, '_> {
    pub fn feeling(&self) -> Option<Feeling> {
        self.feeling_of(self.overlay.swarm?)
    }

    /// An effect with layers has no particles of its own, and feels what any of its layers does.
    fn feeling_of(&self, swarm: Entity) -> Option<Feeling> {
        let (view, _, children) = self.swarms.get(swarm).ok()?;
        let compiled = &view.state()?.compiled;
        if !compiled.effect.has_layers() {
            let layers = compiled.layers_in_use;
            return Some(Feeling {
                layers,
                colliding_layers: compiled.effect.collision.map(|_| layers),
            });
        }
        let of_layers = children?.iter().filter_map(|child| self.feeling_of(child));
        of_layers.reduce(|one, other| Feeling {
            layers: one.layers | other.layers,
            colliding_layers: (one.colliding_layers.into_iter().chain(other.colliding_layers))
                .reduce(|one, other| one | other),
        })
    }

    pub fn setting(&self) -> Option<SwarmSetting> {
        let (view, stats, _) = self.swarms.get(self.overlay.swarm?).ok()?;
        let is_planar = view.state()?.compiled.effect.planar.is_some();
        Some(SwarmSetting { is_planar, bounds: stats.bounds, seconds: view.seconds() as f32 })
    }
}

/// The most names that a line lists.
const MOST_NAMES: usize = 6;

/// Says what the chosen swarm feels, for its page.
#[derive(SystemParam)]
pub(super) struct FeltThings<'w, 's> {
    chosen: ChosenSwarm<'w, 's>,
    colliders: Query<'w, 's, (NameOrEntity, &'static ParticleCollider)>,
    fields: Query<'w, 's, (NameOrEntity, &'static ForceField)>,
    sensors: Query<'w, 's, (NameOrEntity, &'static ParticleSensor)>,
}

impl FeltThings<'_, '_> {
    /// A line for each kind of thing that the scene has.
    pub fn lines(&self) -> Vec<String> {
        let Some(feeling) = self.chosen.feeling() else { return Vec::new() };
        let mut colliders =
            line("colliders", &self.colliders, |own| feeling.feels_collider(own.layers.0));
        if let (Some(line), None) = (&mut colliders, feeling.colliding_layers) {
            line.push_str(", as it has no Collision");
        }
        let fields = line("fields", &self.fields, |field| feeling.feels_field(field));
        let sensors =
            line("sensors", &self.sensors, |sensor| feeling.feels_sensor(sensor.shape.layers.0));
        [colliders, fields, sensors].into_iter().flatten().collect()
    }
}

/// Counts the things of one kind that are felt, and names the first few. It is `None` if there are none of that kind.
fn line<C: Component>(
    kind: &str,
    things: &Query<(NameOrEntity, &C)>,
    is_felt: impl Fn(&C) -> bool,
) -> Option<String> {
    let total = things.iter().len();
    let felt = || things.iter().filter(|(_, thing)| is_felt(thing));
    let count = felt().count();
    let mut names: Vec<_> = felt().take(MOST_NAMES).map(|(name, _)| name.to_string()).collect();
    names.sort();
    names.extend((count > MOST_NAMES).then(|| "...".into()));
    let colon = if count > 0 { ": " } else { "" };
    (total > 0).then(|| format!("feels {count} of {total} {kind}{colon}{}", names.join(", ")))
}
