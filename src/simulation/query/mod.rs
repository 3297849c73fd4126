//! What the game asks of swarms, and the results that come back into components.

mod advice;
pub(crate) mod faulty;
pub(crate) mod follow;
pub(crate) mod probe;
mod read;
mod sense;
pub(crate) mod snapshot;
mod stats;
pub(crate) mod swarms;

use bevy::prelude::*;

use crate::simulation::schedule::FramePhase;

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<advice::WarnedOfDrops>()
        .add_observer(snapshot::remove_with_swarm)
        .add_observer(read::forget_tree_top)
        .add_systems(
            PostUpdate,
            (
                follow::move_followers.in_set(FramePhase::Follow),
                (
                    stats::request_stats,
                    read::request_snapshots,
                    sense::sense,
                    follow::ask_for_particles,
                    probe::ask_probes,
                )
                    .chain()
                    .in_set(FramePhase::Read),
            ),
        );
}
