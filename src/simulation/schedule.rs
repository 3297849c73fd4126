//! The system sets that the other folders put their systems in, and the order of those sets.

use bevy::{
    asset::AssetEventSystems,
    camera::{CameraUpdateSystems, visibility::VisibilitySystems},
    prelude::*,
};

use crate::readback::Deliver;

/// When this crate's systems run, for ordering your own against them.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MotesSystems {
    /// In `PreUpdate`: results that have come back are written into components.
    Receive,
    /// In `PostUpdate`: emitters and bursts find their swarms. Later ones wait for the next frame.
    Route,
    /// In `PostUpdate`, after transforms: the frame's steps and reads are queued for the GPU, or taken on the CPU.
    Step,
}

/// The phases of [`MotesSystems::Step`], in their order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum StepPhase {
    /// The clock cuts the frame into steps, and all that the next phase reads is brought up to date.
    Begin,
    /// Colliders, force fields and flock targets are read from their entities.
    SyncScene,
    /// Each swarm gets its effect, its memory and its kernels.
    Prepare,
    /// Drawing names the swarms whose render pipelines are still compiling.
    CheckPipelines,
    /// Each swarm gets its `SwarmStatus`, and tells the scene what it needs.
    Status,
    /// The scene provides those things.
    ProvideScene,
    /// The swarms take their steps.
    Simulate,
    /// Reads of their results are queued.
    Read,
    /// What holds for one frame only is forgotten.
    End,
}

pub(super) fn plugin(app: &mut App) {
    use StepPhase::*;
    app.configure_sets(PreUpdate, Deliver.in_set(MotesSystems::Receive)).configure_sets(
        PostUpdate,
        (
            MotesSystems::Route
                .before(TransformSystems::Propagate)
                .before(VisibilitySystems::VisibilityPropagate),
            MotesSystems::Step
                .after(MotesSystems::Route)
                .after(TransformSystems::Propagate)
                .after(VisibilitySystems::VisibilityPropagate)
                .after(CameraUpdateSystems)
                .after(AssetEventSystems),
            (Begin, SyncScene, Prepare, CheckPipelines, Status, ProvideScene, Simulate, Read, End)
                .chain()
                .in_set(MotesSystems::Step),
        ),
    );
}
