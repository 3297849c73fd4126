//! The flow field that leads enemies to the player.

use std::sync::{Arc, RwLock};

use bevy::prelude::*;
use bevy_motes::prelude::*;

use super::{
    arena::{Arena, TILES, tile_at},
    rules::{Game, Rules},
};

/// It depends on nothing but the player's tile, so a rewind need not put it back.
#[derive(Resource)]
pub struct FlowField {
    goal: Option<IVec2>,
    /// For the enemies' WGSL, if there is a GPU.
    pub buffer: Option<GpuBuffer<Vec2>>,
    /// For their twin.
    pub directions: Arc<RwLock<Vec<Vec2>>>,
}

pub fn plugin(app: &mut App) {
    app.add_systems(PreStartup, create).add_systems(MotesStep, lead_to_player.after(Rules));
}

fn create(mut commands: Commands, compute: Option<Res<Compute>>) -> Result {
    let buffer = compute.map(|compute| compute.zeroed((TILES * TILES) as usize)).transpose()?;
    commands.insert_resource(FlowField { goal: None, buffer, directions: default() });
    Ok(())
}

fn lead_to_player(
    game: Res<Game>,
    arena: Res<Arena>,
    compute: Option<Res<Compute>>,
    mut field: ResMut<FlowField>,
) -> Result {
    let goal = tile_at(game.player);
    if field.goal.replace(goal) != Some(goal) {
        let directions = arena.flow_to(goal);
        if let Some((compute, buffer)) = compute.zip(field.buffer.as_ref()) {
            compute.write(buffer, 0, &directions)?;
        }
        *field.directions.write().unwrap() = directions;
    }
    Ok(())
}
