//! What comes back from the particles: the score, and the damage that is dealt and taken.

use std::collections::BTreeMap;

use bevy::{ecs::system::SystemParam, prelude::*};
use bevy_motes::{EventBudget, prelude::*};

use super::{effects::Enemy, pace::Script, rules::Cast};

const POINTS_FOR_GEM: u64 = 25;
/// The bumps of enemies that end a person's game.
const BITES_TO_DIE: f32 = 400.0;

/// The totals so far. A rewind corrects them all.
#[derive(SystemParam)]
pub struct Tally<'w, 's> {
    cast: Res<'w, Cast>,
    stats: Query<'w, 's, &'static SwarmStats>,
    players: Query<'w, 's, (&'static SensorReading, &'static Hits)>,
}

impl Tally<'_, '_> {
    pub fn enemies(&self) -> u32 {
        self.stats.get(self.cast.enemies).map_or(0, |stats| stats.alive)
    }

    pub fn kills(&self) -> u64 {
        self.stats.get(self.cast.enemies).map_or(0, |stats| stats.died)
    }

    pub fn gems(&self) -> u64 {
        self.players.get(self.cast.player).map_or(0, |(purse, _)| purse.total_consumed)
    }

    pub fn score(&self) -> u64 {
        self.kills() + POINTS_FOR_GEM * self.gems()
    }

    /// From 1 down to 0.
    pub fn life(&self) -> f32 {
        let bites = self.players.get(self.cast.player).map_or(0, |(_, bites)| bites.total());
        (1.0 - bites as f32 / BITES_TO_DIE).max(0.0)
    }
}

/// Damage as each side has reported it.
#[derive(Default)]
pub struct Damage {
    pub by_bullets: i64,
    pub by_blasts: i64,
    pub taken_by_dead: i64,
}

/// The damage of each step. Events that have arrived stay so after a rewind, so those of undone steps are struck out here.
#[derive(Resource, Default)]
pub struct Ledger(BTreeMap<u64, Damage>);

impl Ledger {
    fn of_step(&mut self, step: u64) -> &mut Damage {
        self.0.entry(step).or_default()
    }

    pub fn total(&self, part: fn(&Damage) -> i64) -> i64 {
        self.0.values().map(part).sum()
    }
}

pub fn plugin(app: &mut App) {
    // A blast in the thick of the horde kills thousands in one step.
    let mut budget = EventBudget::default();
    budget.per_step = 8_192;
    app.insert_resource(budget);
    if app.world().contains_resource::<Script>() {
        app.init_resource::<Ledger>()
            .add_observer(note_bullet)
            .add_observer(note_blast)
            .add_observer(note_death)
            .add_observer(strike_out);
    }
}

fn note_bullet(hit: On<ParticleEvent>, mut ledger: ResMut<Ledger>) {
    ledger.of_step(hit.step).by_bullets += hit.value.x as i64;
}

fn note_blast(blast: On<AttributesChanged>, mut ledger: ResMut<Ledger>) {
    ledger.of_step(blast.step).by_blasts += i64::from(blast.label * blast.count);
}

fn note_death(death: On<ParticleDied>, mut ledger: ResMut<Ledger>) -> Result {
    ledger.of_step(death.step).taken_by_dead += death.attributes.get::<Enemy>()?.damage_taken();
    Ok(())
}

fn strike_out(rewound: On<SwarmRestored>, mut ledger: ResMut<Ledger>) {
    ledger.0.split_off(&(rewound.step + 1));
}
