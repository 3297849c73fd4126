//! Swarms and all that acts on them.
//!
//! Each folder has one job, registers its own systems, and imports only from the folders that are declared
//! before it here. `docs/architecture.md` describes them.

pub(crate) mod schedule;

pub(crate) mod time;

pub(crate) mod fault;

pub(crate) mod assets;

pub(crate) mod mesh;

pub(crate) mod data;

pub(crate) mod feedback;

pub(crate) mod colliders;

pub(crate) mod scene;

pub(crate) mod compiled;

pub(crate) mod emit;

pub(crate) mod backend;

pub(crate) mod swarm;

pub(crate) mod query;

use bevy::prelude::*;

pub(crate) fn plugin(app: &mut App) {
    app.add_plugins((
        schedule::plugin,
        time::plugin,
        assets::SimulationAssetsPlugin,
        feedback::plugin,
        scene::plugin,
        compiled::plugin,
        emit::plugin,
        backend::BackendPlugin,
        swarm::SwarmPlugin,
        query::plugin,
    ));
}
