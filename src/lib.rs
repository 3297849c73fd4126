//! Compute-driven particles and octrees for Bevy, with results read back into components.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_motes::prelude::*;
//!
//! fn main() {
//!     App::new()
//!         .add_plugins((DefaultPlugins, MotesPlugins))
//!         .add_systems(Startup, setup)
//!         .run();
//! }
//!
//! fn setup(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
//!     let fountain = Effect::new(10_000)
//!         .with(Rate(2_000.0))
//!         .with(Lifetime::seconds(1.6))
//!         .with(Launch::along(Dir3::Y, 8.0).spread(0.2))
//!         .with(Gravity(Vec3::new(0.0, -9.8, 0.0)));
//!     commands.spawn(Emitter::new(effects.add(fountain)));
//!     commands.spawn((Camera3d::default(), Transform::from_xyz(0.0, 2.0, 8.0)));
//! }
//! ```
//!
//! # The parts
//!
//! - An [`Effect`] is an asset that says how particles are born, move and look.
//!   It may consist of [`EffectLayer`]s, and have [`Parameter`]s that each instance sets.
//! - An [`Emitter`], a [`Burst`] or [`SpawnPoints`] makes particles of an effect.
//! - A [`ForceField`] or a [`ParticleCollider`] on any entity acts on them.
//! - A [`Swarm`] is the entity that holds them. It carries their [`SwarmStats`], and on request a
//!   [`ParticleSnapshot`] or an [`OctreeSnapshot`]. Each result says which step it describes.
//! - [`Hits`] and a [`ParticleSensor`] tell the game what particles do, and a [`Probe`] asks an octree.
//! - The [`SimulationClock`] cuts time into fixed steps.
//! - Each swarm runs on the [`Backend`] that suits the machine, with no change to the game.
//! - [`Compute`] runs [`Kernel`]s of your own on typed buffers and images, and reads them back. It
//!   also sorts, scans, reduces, compacts, transposes and builds octrees.
//!
//! Bad settings and full devices never panic. They arrive as a [`SwarmFault`] or a [`ComputeError`].
#![cfg_attr(
    not(feature = "debug_overlay"),
    allow(dead_code, reason = "some hooks serve the overlay alone")
)]

mod backend;
#[cfg(feature = "debug_overlay")]
mod debug;
mod diagnostics;
mod draw;
mod effect;
mod forces;
mod gpu;
mod layers;
mod maths;
mod octree;
mod physics;
mod plugin;
mod points;
mod primitives;
mod readback;
mod setting;
mod simulation;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/colliders.md")]
#[doc = include_str!("../docs/effects.md")]
#[doc = include_str!("../docs/files.md")]
#[doc = include_str!("../docs/game-objects.md")]
#[doc = include_str!("../docs/gameplay.md")]
#[doc = include_str!("../docs/kernels.md")]
#[doc = include_str!("../docs/liquids.md")]
#[doc = include_str!("../docs/materials.md")]
#[doc = include_str!("../docs/platforms.md")]
#[doc = include_str!("../docs/point-files.md")]
#[cfg_attr(feature = "avian3d", doc = include_str!("../docs/physics.md"))]
#[cfg_attr(feature = "debug_overlay", doc = include_str!("../docs/debugging.md"))]
mod manual {}

#[cfg(test)]
extern crate self as bevy_motes;
#[cfg(test)]
#[path = "../tests/support/rig/mod.rs"]
mod rig;
#[cfg(all(test, feature = "pbr"))]
mod shader_tests;

pub use backend::{Backend, BackendSettings};
#[cfg(feature = "debug_overlay")]
pub use debug::{
    DebugOverlayPlugin,
    buffer::DebugBuffer,
    settings::{CellView, DebugOverlay, OverlayPage, ParticleView},
};
pub use diagnostics::MotesDiagnosticsPlugin;
pub use draw::state::StateImage;
pub use effect::{
    Effect, Setting,
    behaviour::Behaviour,
    collision::{Collision, Layers, Radius},
    cost::{HalfPrecision, MaxInstances, Sleep, ThinBeyond, TimeBudget},
    emission::{Launch, LaunchSpeed, Lifetime, Mass, Planar, Seed, Space, WhenFull},
    file::{EffectFile, EffectFileError},
    hit_particles::HitParticles,
    interaction::{Flocking, Fluid, MutualCollision, Substeps},
    layer::EffectLayer,
    look::{
        Alignment, Beam, Billboard, Blend, CastShadows, Emissive, Flip, Fog, Invisible,
        LiquidSurface, Lit, NearFade, NormalMap, ParticleLight, ParticleMaterial, ParticleMesh,
        ParticleTexture, Pivot, PixelSnap, Ribbon, Size, SizeByAxis, SizeInPixels, SoftEdges,
        SortBias, Spin, SpinByAxis, Tint, Trail,
    },
    motion::{Drag, MutualGravity, Octree, SpeedLimit},
    parameter::{Drive, Driven, Param, Parameter},
    report::{ReportBirths, ReportDeaths},
    shape::Shape,
    sub_emitter::SubEmitter,
    timing::{Cycle, Prewarm, Pulse, RandomRate, Rate, RateOverDistance},
    varying::{Varying, VaryingColor},
};
pub use forces::{force::Force, settings::*};
pub use gpu::{
    buffer::{
        BufferSlice, Clearable, GpuBuffer, append::AppendBuffer, ping_pong::PingPong,
        raw::RawBuffer, value::GpuValue,
    },
    context::{Compute, Stamp},
    dispatch::{Bindable, Dispatch, ModuleData},
    error::ComputeError,
    image::part::ImagePart,
    kernel::{Kernel, KernelStatus, overrun::CheckBounds, source::KernelSource},
    layout::GpuType,
    memory::GpuMemory,
    size::DispatchSize,
    watchdog::WatchdogSettings,
};
pub use octree::{
    complete::{CompleteOctree, OctreeCell},
    entities::{EntityOctree, EntityOctreePlugin, EntityProbe},
    properties::OctreePoint,
    query::{
        answers::{Answer, Answers, Found},
        probe::Probe,
    },
    snapshot::{OctreeNode, OctreeSnapshot},
    tree::{GpuOctree, OctreeFields},
};
#[cfg(feature = "avian2d")]
pub use physics::avian::plane::Avian2dParticlesPlugin;
#[cfg(feature = "avian3d")]
pub use physics::avian::space::Avian3dParticlesPlugin;
#[cfg(any(feature = "avian2d", feature = "avian3d"))]
pub use physics::avian::{NoParticleCollider, NoParticlePush};
pub use physics::{
    body::{BodyPush, BodyState},
    coupling::BodyCoupling,
    receive::CoupledTo,
};
pub use plugin::MotesPlugins;
pub use points::{
    Point, PointCloud,
    error::PointFileError,
    settings::{DecimalMark, PointColumn, PointFileSettings},
};
pub use primitives::{Scalar, reduce::Reduction};
pub use readback::{
    log::{KernelLog, LogEntry, LogValue},
    read::GpuRead,
    readout::{ReadEnded, ReadResult, Readout},
    ring::ReadbackSettings,
    source::{Appended, Readable},
    texels::{Texel, Texels},
    timings::GpuTimings,
    watch::GpuWatch,
};
pub use setting::{check::SettingError, file::SaveError};
pub use simulation::{
    backend::memory::SwarmMemory,
    colliders::{collider::ParticleCollider, heightfield::Heightfield, sensor::ParticleSensor},
    compiled::behaviour::{
        others::{Contact, Hit, Other, Others},
        twin::{Neighbour, Twin, TwinParticle, Twins},
    },
    data::{
        attribute_fields::{AttributeFields, AttributeStruct, AttributeValues},
        id::ParticleId,
        particle_data::ParticleData,
    },
    emit::{
        beam::BeamTarget,
        burst::{Burst, SpawnPoints},
        emitter::{Emitter, EmitterFinished, FeedsSwarm},
        target::SwarmTarget,
    },
    fault::{AttributeError, RestoreError, SwarmError, SwarmFault},
    feedback::{
        contact_force::ContactForce,
        events::{EventBudget, ParticleBorn, ParticleDied, ParticleEvent, ParticleHit, SwarmHit},
        hits::Hits,
        sensor_events::{ParticleEntered, ParticleLeft},
        sensor_reading::SensorReading,
    },
    query::{
        follow::{FollowParticle, ParticleLost},
        probe::SwarmProbe,
        snapshot::{ParticleSnapshot, ParticleState, ReadOctree, ReadParticles},
        swarms::{SwarmParticles, Swarms},
    },
    scene::{depth::DepthCollider, flock_target::FlockTarget, force_field::ForceField},
    schedule::{MotesStep, MotesSystems},
    swarm::{
        backend_choice::{BackendReason, SwarmBackend},
        commands::{KillParticle, PushParticle},
        component::Swarm,
        edits::{AttributesChanged, ChangeAttributes},
        growth::GrowthLimit,
        save::{
            Restore, SaveSwarm, SwarmRestored, SwarmSaved,
            file::SwarmSave,
            rewind::{KeepSteps, Rewind},
        },
        shift::ShiftOrigin,
        stats::{OctreeStats, SwarmStats},
        status::SwarmStatus,
        throttle::SwarmLoad,
        volume::Volume,
    },
    time::{clock::SimulationClock, pose_history::Teleported, rounds::TakeStep},
};

/// The contents of a `.motes.ron` file, as plain data that can be loaded, edited and saved.
///
/// Start from [`EffectFile`]. Each type is the form of the setting of its name, whose docs give its meaning and range.
/// Values stay as they were written, and angles are in degrees. Later releases add fields, so make a struct with
/// `default()` and then set its fields.
pub mod file {
    pub use crate::effect::file::*;
}

/// What most games need, for a glob import.
pub mod prelude {
    #[cfg(feature = "avian2d")]
    pub use crate::Avian2dParticlesPlugin;
    #[cfg(feature = "avian3d")]
    pub use crate::Avian3dParticlesPlugin;
    pub use crate::{
        Alignment, Answers, AppendBuffer, AttributesChanged, Backend, BackendSettings, Beam,
        BeamTarget, Behaviour, Billboard, Blend, Burst, CastShadows, ChangeAttributes, Collision,
        Compute, ContactForce, Cycle, DepthCollider, Drag, Driven, Effect, EffectLayer, Emissive,
        Emitter, EmitterFinished, EntityOctree, EntityOctreePlugin, EntityProbe, FeedsSwarm, Flip,
        FlockTarget, Flocking, Fluid, Fog, FollowParticle, ForceField, GpuBuffer, GpuValue,
        HalfPrecision, HitParticles, Hits, Invisible, KeepSteps, Kernel, KillParticle, Launch,
        Layers, Lifetime, LiquidSurface, Lit, Mass, MaxInstances, MotesPlugins, MotesStep,
        MotesSystems, MutualCollision, MutualGravity, NearFade, NormalMap, Octree, OctreePoint,
        OctreeSnapshot, Parameter, ParticleBorn, ParticleCollider, ParticleData, ParticleDied,
        ParticleEntered, ParticleEvent, ParticleHit, ParticleId, ParticleLeft, ParticleLight,
        ParticleLost, ParticleMaterial, ParticleMesh, ParticleSensor, ParticleSnapshot,
        ParticleTexture, PingPong, Pivot, PixelSnap, Planar, Point, PointCloud, Prewarm, Probe,
        Pulse, PushParticle, Radius, Rate, RateOverDistance, ReadEnded, ReadOctree, ReadParticles,
        ReadResult, Readout, ReportBirths, ReportDeaths, Restore, Rewind, Ribbon, SaveSwarm, Seed,
        SensorReading, Shape, SimulationClock, Size, SizeByAxis, SizeInPixels, Sleep, SoftEdges,
        SortBias, Space, SpawnPoints, SpeedLimit, Spin, SpinByAxis, SubEmitter, Substeps, Swarm,
        SwarmBackend, SwarmFault, SwarmHit, SwarmProbe, SwarmRestored, SwarmSave, SwarmSaved,
        SwarmStats, SwarmStatus, Swarms, Teleported, ThinBeyond, TimeBudget, Tint, Trail, Varying,
        VaryingColor, Volume, WhenFull, forces::settings::*,
    };
    #[cfg(feature = "debug_overlay")]
    pub use crate::{DebugOverlay, DebugOverlayPlugin};
}
