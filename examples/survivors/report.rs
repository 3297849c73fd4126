//! Reads all particles at the end of a scripted game, and prints its result.

use std::hash::{DefaultHasher, Hash, Hasher};

use bevy::prelude::*;
use bevy_motes::prelude::*;

use super::{
    common::{LastStep, Pending},
    effects::Enemy,
    ledger::{Ledger, Tally},
    rules::Cast,
};

/// The result has been asked for, and is yet to be printed.
#[derive(Component)]
struct Unreported;

pub fn plugin(app: &mut App) {
    app.add_observer(ask).add_systems(Update, print);
}

fn ask(_: On<LastStep>, mut commands: Commands, swarms: Query<Entity, With<Swarm>>) {
    swarms.iter().for_each(|swarm| _ = commands.entity(swarm).insert(ReadParticles::once()));
    commands.spawn((Unreported, Pending));
}

/// The events and the totals of the last step were asked for before the snapshots, so they have arrived too.
fn print(
    unreported: Single<Entity, With<Unreported>>,
    mut commands: Commands,
    snapshots: Query<Option<&ParticleSnapshot>, With<Swarm>>,
    (cast, ledger, tally): (Res<Cast>, Option<Res<Ledger>>, Tally),
) -> Result {
    let all: Option<Vec<_>> = snapshots.iter().collect();
    let (Some(all), Some(enemies), Some(ledger)) = (all, snapshots.get(cast.enemies)?, ledger)
    else {
        return Ok(());
    };
    let (bullets, blasts) = (ledger.total(|own| own.by_bullets), ledger.total(|own| own.by_blasts));
    let dead = ledger.total(|own| own.taken_by_dead);
    let living: i64 = enemies.attributes()?.map(Enemy::damage_taken).sum();
    let (dealt, taken) = (bullets + blasts, dead + living);
    println!(
        "damage dealt {dealt} (bullets {bullets}, blasts {blasts}), taken {taken} (by the dead {dead}, by the living {living})"
    );
    if dealt != taken {
        return Err("the damage that was dealt is not that which was taken".into());
    }
    let checksum = all.into_iter().map(checksum).fold(0, u32::wrapping_add);
    println!(
        r#"{{"kills": {}, "score": {}, "checksum": {checksum}}}"#,
        tally.kills(),
        tally.score()
    );
    commands.entity(*unreported).despawn();
    Ok(())
}

/// A hash of the id, the motion, the age and the attributes of each particle.
fn checksum(snapshot: &ParticleSnapshot) -> u32 {
    let mut hasher = DefaultHasher::new();
    for (index, own) in snapshot.iter().enumerate() {
        let mut numbers = vec![own.position.extend(own.age), own.velocity.extend(0.0)];
        if let Some(data) = snapshot.data(index) {
            numbers.extend(data.attributes.iter().map(|(_, value)| value.to_vec4()));
        }
        own.id.serial().hash(&mut hasher);
        numbers.iter().for_each(|own| own.to_array().map(f32::to_bits).hash(&mut hasher));
    }
    hasher.finish() as u32
}
