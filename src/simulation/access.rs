//! Lends a swarm's particles to users' kernels.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{
    ask::ask,
    pool::{Pool, stored::particle_words},
    runtime::Runtime,
    snapshot::ParticleId,
};
use crate::{
    gpu::{
        dispatch::{Bindable, Binding, ModuleData},
        journal::Journal,
    },
    octree::query::{answers::Answers, probe::Probe},
    readback::read::GpuRead,
};

/// Asks swarms questions, and finds their particles for a kernel of your own.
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
    journal: Res<'w, Journal>,
}

impl Swarms<'_, '_> {
    /// Answers a batch of probes from a swarm's [`Octree`](crate::Octree), also while it is paused.
    ///
    /// The read ends as cancelled if the swarm is despawned first, and with an error if it has no octree.
    ///
    /// ```no_run
    /// # use bevy::prelude::*;
    /// # use bevy_motes::prelude::*;
    /// fn explode(swarms: Swarms, flock: Single<Entity, With<Swarm>>) {
    ///     swarms.ask(*flock, [Probe::sphere(Vec3::ZERO, 3.0).listing(500)]).then(scatter);
    /// }
    ///
    /// fn scatter(In(answers): In<ReadResult<Answers<ParticleId>>>, mut commands: Commands) {
    ///     for found in answers.iter().flat_map(|answers| answers.iter()).flat_map(|answer| answer.points()) {
    ///         commands.trigger(PushParticle(found.id, found.position * 5.0));
    ///     }
    /// }
    /// ```
    pub fn ask(
        &self,
        swarm: Entity,
        probes: impl IntoIterator<Item = Probe>,
    ) -> GpuRead<Answers<ParticleId>> {
        ask(&self.journal, self.runtimes.get(swarm).ok(), probes)
    }

    /// The particles of the swarm on this entity, once it is running on the GPU.
    pub fn particles(&self, swarm: Entity) -> Option<SwarmParticles<'_>> {
        Some(SwarmParticles(self.runtimes.get(swarm).ok()?.live.as_ref()?.pool.gpu()?))
    }
}

/// The data of the WGSL module `bevy_motes::swarm`, from [`Swarms::particles`]. If the swarm has an
/// octree, it is that of `bevy_motes::search` too, but one kernel cannot use both.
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
        let own = [
            ("motes_particles", particles.binding()),
            ("motes_ledger", ledger.raw().binding()),
            ("motes_stride", Binding::uniform(particle_words(self.0.layout.is_compact) as u32)),
        ];
        own.into_iter().chain(self.0.searchable().iter().flat_map(ModuleData::bindings)).collect()
    }
}
