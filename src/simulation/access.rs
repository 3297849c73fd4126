//! Lends a swarm's particles to users' kernels.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{pool::Pool, runtime::Runtime};
use crate::gpu::dispatch::{Bindable, Binding, ModuleData};

/// Finds the particles of a swarm, for a kernel of your own.
///
/// A system in `Update` sees them before the frame's steps. To see them after, run it in
/// `PostUpdate`, after [`MotesSystems::Step`](crate::MotesSystems::Step).
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::{Swarms, prelude::*};
/// fn gust(compute: Res<Compute>, swarms: Swarms, swarm: Single<Entity, With<Swarm>>) {
///     if let Some(particles) = swarms.particles(*swarm) {
///         let kernel = compute.kernel("shaders/gust.wgsl", "gust");
///         compute.dispatch(&kernel, particles.slots()).with(&particles).run();
///     }
/// }
/// ```
///
/// ```wgsl
/// #import bevy_motes::swarm::{is_alive, position_of, set_velocity, velocity_of}
///
/// @compute @workgroup_size(64)
/// fn gust(@builtin(global_invocation_id) id: vec3<u32>) {
///     if is_alive(id.x) && position_of(id.x).y > 2.0 {
///         set_velocity(id.x, velocity_of(id.x) + vec3(0.1, 0.0, 0.0));
///     }
/// }
/// ```
#[derive(SystemParam)]
pub struct Swarms<'w, 's> {
    runtimes: Query<'w, 's, &'static Runtime>,
}

impl Swarms<'_, '_> {
    /// The particles of the swarm on this entity, once it is running.
    pub fn particles(&self, swarm: Entity) -> Option<SwarmParticles<'_>> {
        Some(SwarmParticles(&self.runtimes.get(swarm).ok()?.live.as_ref()?.pool))
    }
}

/// The data of the WGSL module `bevy_motes::swarm`, from [`Swarms::particles`].
///
/// The module has `is_alive`, `position_of`, `velocity_of`, `age_of` and `set_velocity`, which each
/// take a slot. Slots change on every step. While the kernel is loading, the swarm's steps wait
/// behind it, so check [`Kernel::status`](crate::Kernel::status) if they must not.
pub struct SwarmParticles<'a>(&'a Pool);

impl SwarmParticles<'_> {
    /// Every living particle has a slot below this.
    pub fn slots(&self) -> u32 {
        self.0.bound()
    }
}

impl ModuleData for SwarmParticles<'_> {
    fn bindings(&self) -> Vec<(&'static str, Binding)> {
        let (particles, ledger) = (self.0.particles(), &self.0.ledger);
        vec![("motes_particles", particles.binding()), ("motes_ledger", ledger.raw().binding())]
    }
}
