//! What all swarms share: colliders, force fields, flock targets and a camera's depth.

mod decode;
pub(crate) mod depth;
pub(crate) mod disturbers;
pub(crate) mod flock_target;
pub(crate) mod force_field;
mod intake;
mod layout;
pub(crate) mod movers;
pub(crate) mod needs;
mod replacements;
pub(crate) mod saved;
mod slots;
mod solids;
pub(crate) mod state;
pub(crate) mod step;
mod sync;
mod sync_colliders;
mod upload;
pub(crate) mod work;

use bevy::prelude::*;

use crate::{
    gpu::context::Compute,
    simulation::{
        colliders::{inherited::inherit_colliders, triangles::assets::MeshTrees},
        schedule::{StepPhase, StepSwarms},
    },
};

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<state::Scene>()
        .init_resource::<MeshTrees>()
        .init_resource::<needs::SceneNeeds>()
        .add_systems(
            StepSwarms,
            (
                (
                    (inherit_colliders, sync_colliders::sync_colliders, sync::sync_carriers)
                        .chain(),
                    sync::sync_fields,
                    flock_target::sync_targets,
                    sync::report_stray_hits,
                )
                    .in_set(StepPhase::SyncScene),
                (depth::sync_cameras.run_if(resource_exists::<Compute>), decode::decode_fields)
                    .chain()
                    .in_set(StepPhase::ProvideScene),
            ),
        );
}
