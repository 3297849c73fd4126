//! Fires the points of a file at the level, and writes where they have stuck.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
};

use bevy::{
    math::{DVec3, bounding::BoundingVolume},
    prelude::*,
};
use bevy_motes::{PointFileError, PointFileSettings, prelude::*};

use super::{
    LevelReady,
    common::{LastStep, Pending},
};

#[derive(Resource)]
pub struct Shots {
    points: PointCloud,
    out: Option<PathBuf>,
}

impl Shots {
    pub fn read(path: &Path, out: Option<PathBuf>) -> Result<Self, PointFileError> {
        // The points are in the level's coordinates, however far out those are.
        let settings = PointFileSettings::default().with_origin(DVec3::ZERO);
        Ok(Self { points: PointCloud::read_with(path, &settings)?, out })
    }
}

pub fn plugin(app: &mut App) {
    app.add_observer(fire).add_observer(ask_for_places).add_systems(Update, write_places);
}

fn fire(
    ready: On<LevelReady>,
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    shots: Res<Shots>,
) {
    let effect = Effect::new(shots.points.points().len().max(1) as u32)
        .with(Collision::stick())
        .with(Size(0.008 * ready.0.half_size().length()))
        .with(Tint(LinearRgba::rgb(4.0, 1.0, 0.2)));
    let swarm = commands.spawn(Swarm::new(effects.add(effect))).id();
    commands.trigger(SpawnPoints::new(swarm, shots.points.clone()));
}

fn ask_for_places(
    _: On<LastStep>,
    mut commands: Commands,
    shots: Res<Shots>,
    swarm: Single<Entity, With<Swarm>>,
) {
    commands.entity(*swarm).insert_if((ReadParticles::once(), Pending), || shots.out.is_some());
}

fn write_places(
    mut commands: Commands,
    shots: Res<Shots>,
    swarm: Single<(Entity, &ParticleSnapshot), With<Pending>>,
) -> Result {
    let (swarm, snapshot) = *swarm;
    let mut particles: Vec<_> = snapshot.iter().collect();
    particles.sort_by_key(|particle| particle.id);
    let (rows, left) = (shots.points.points().len(), particles.len());
    if left != rows {
        Err(format!(
            "only {left} of {rows} particles are left, since the others flew out of range; fire them more slowly"
        ))?;
    }
    let mut text = String::from("x,y,z\n");
    for Vec3 { x, y, z } in particles.iter().map(|particle| particle.position) {
        writeln!(text, "{x},{y},{z}")?;
    }
    if let Some(path) = &shots.out {
        std::fs::write(path, text)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        info!("wrote {}", path.display());
    }
    commands.entity(swarm).remove::<Pending>();
    Ok(())
}
