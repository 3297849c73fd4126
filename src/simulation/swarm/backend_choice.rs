//! Which backend a swarm gets.

use std::fmt;

use bevy::prelude::*;

use super::family::any_in_family;
use crate::{
    backend::Backend, effect::Effect, gpu::context::Compute, simulation::assets::AssetStores,
};

/// What simulates this [`Swarm`](crate::Swarm), and why. It is there once the effect has loaded.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn tell(swarms: Query<&SwarmBackend, Changed<SwarmBackend>>) {
///     swarms.iter().for_each(|choice| info!("particles run {choice}"));
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[component(clone_behavior = Ignore)]
#[reflect(Component)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::choice"]
pub struct SwarmBackend {
    /// Where it runs.
    pub backend: Backend,
    /// Why there.
    pub reason: BackendReason,
}

/// Why a swarm has its [`Backend`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::choice"]
pub enum BackendReason {
    /// The device can run its effect.
    Capable,
    /// Its effect or [`BackendSettings`](crate::BackendSettings) says so.
    Forced,
    /// The app has no renderer.
    NoRenderer,
    /// The device has no compute shaders, as with WebGL2.
    NoCompute,
    /// The device's limits are too low for its effect or a sub-emitter's. Octrees, neighbours and swarms that meet need
    /// WebGPU's defaults.
    SmallDevice,
    /// It is the swarm of a sub-emitter, and those run where their parents do.
    Parent,
    /// Its effect or a sub-emitter's has a [`ParticleLight`](crate::ParticleLight).
    Lights,
}

impl fmt::Display for SwarmBackend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let why = match self.reason {
            BackendReason::Capable => "which can run it",
            BackendReason::Forced => "as asked",
            BackendReason::NoRenderer => "as there is no renderer",
            BackendReason::NoCompute => "as the device has no compute shaders",
            BackendReason::SmallDevice => "as the device's limits are too low",
            BackendReason::Parent => "like its parent",
            BackendReason::Lights => "as its particles carry lights",
        };
        write!(f, "on the {}, {why}", if self.backend == Backend::Gpu { "GPU" } else { "CPU" })
    }
}

impl SwarmBackend {
    /// `parent` is the backend of a sub-emitter's parent swarm, and `forced` is that of the settings. `is_target` is whether
    /// another effect hits or searches this one.
    pub(super) fn choose(
        effect: &Effect,
        stores: &AssetStores,
        compute: Option<&Compute>,
        parent: Option<Backend>,
        forced: Option<Backend>,
        is_target: bool,
    ) -> Self {
        // Each layer of an effect chooses for itself, unless that is a sub-emitter.
        let any = |holds: fn(&Effect) -> bool| {
            !effect.has_layers() && any_in_family(effect, &stores.effects, holds)
        };
        let is_too_small = compute.map(Compute::capabilities).is_some_and(|device| {
            !device.runs_particles()
                || (device.is_downlevel() && (is_target || any(Effect::needs_default_limits)))
        });
        let (backend, reason) = match (parent, effect.backend.or(forced), &stores.no_compute) {
            (Some(backend), ..) => (backend, BackendReason::Parent),
            _ if cfg!(feature = "pbr")
                && stores.is_drawn()
                && any(|own| own.look.light.is_some()) =>
            {
                (Backend::Cpu, BackendReason::Lights)
            }
            (_, Some(backend), _) => (backend, BackendReason::Forced),
            (.., Some(lack)) if lack.has_renderer => (Backend::Cpu, BackendReason::NoCompute),
            (.., Some(_)) => (Backend::Cpu, BackendReason::NoRenderer),
            _ if is_too_small => (Backend::Cpu, BackendReason::SmallDevice),
            _ => (Backend::Gpu, BackendReason::Capable),
        };
        Self { backend, reason }
    }
}
