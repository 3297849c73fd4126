//! Lends a swarm's particles to users' kernels.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use bevy::{ecs::system::SystemParam, prelude::*};

use super::probe::{AskedSwarm, ask};
use crate::{
    gpu::{
        dispatch::{Binding, ModuleData},
        journal::Journal,
    },
    octree::query::{answers::Answers, probe::Probe},
    readback::read::GpuRead,
    simulation::{
        backend::gpu::{
            GpuParticles,
            lend::{BindingNames, FIRST_NAMES, OTHER_NAMES},
        },
        colliders::collider::ParticleCollider,
        data::{id::ParticleId, packing::join_u64, particle_data::Legend},
        emit::{emitter::FeedsSwarm, emitter_state::EmitterState, target::SwarmTarget},
        scene::state::Scene,
        swarm::{route::SharedSwarms, status::SwarmStatus, view::SwarmView},
    },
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
    swarms: Query<'w, 's, AskedSwarm>,
    statuses: Query<'w, 's, (&'static SwarmStatus, SwarmView)>,
    unrouted: Query<'w, 's, &'static EmitterState, Without<FeedsSwarm>>,
    shared_swarms: Res<'w, SharedSwarms>,
    journal: Res<'w, Journal>,
    scene: Res<'w, Scene>,
    colliders: Query<'w, 's, Entity, With<ParticleCollider>>,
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
    ///         commands.trigger(PushParticle::new(found.id, found.position * 5.0));
    ///     }
    /// }
    /// ```
    pub fn ask(
        &self,
        target: impl Into<SwarmTarget>,
        probes: impl IntoIterator<Item = Probe>,
    ) -> GpuRead<Answers<ParticleId>> {
        match self.shared_swarms.find(&target.into()) {
            Some(swarm) => ask(&self.journal, self.swarms.get(swarm).ok(), probes),
            // An effect with no shared swarm has no particles.
            None => self.journal.search(None, probes, Arc::new(|_| ParticleId::new(0, 0)), None),
        }
    }

    /// Whether no swarm has assets that are loading or shaders that are compiling.
    ///
    /// A loading screen can spawn a [`Swarm`](crate::Swarm) of each effect, keep them, and wait for this.
    ///
    /// ```no_run
    /// # use bevy::prelude::*;
    /// # use bevy_motes::prelude::*;
    /// # fn launch_rocket() {}
    /// App::new().add_systems(Update, launch_rocket.run_if(|swarms: Swarms| swarms.are_ready()));
    /// ```
    pub fn are_ready(&self) -> bool {
        // A new emitter's shared swarm is not made until the end of the frame.
        self.unrouted.iter().all(|state| state.missing_swarm.is_some())
            && self.scene.has_built(self.colliders.iter())
            && self
                .statuses
                .iter()
                .all(|(status, swarm)| *status != SwarmStatus::Waiting && !swarm.is_loading())
    }

    /// The particles of the swarm on this entity, once it is running on the GPU.
    ///
    /// From then on the swarm has buffers and dispatches of its own, and is neither batched with others nor culled.
    pub fn particles(&self, swarm: Entity) -> Option<SwarmParticles<'_>> {
        let state = self.swarms.get(swarm).ok()?.current.as_ref()?;
        let particles = state.particles.gpu()?;
        // A kernel that is still loading holds up all work on the buffers that it is given.
        particles.move_out().map_err(|error| self.journal.report(error)).ok()?;
        particles.is_lent.store(true, Relaxed);
        Some(SwarmParticles { particles, legend: state.legend(), names: FIRST_NAMES })
    }
}

/// The data of the WGSL module `bevy_motes::swarm`, from [`Swarms::particles`]. If the swarm has an
/// octree, it is that of `bevy_motes::search` too, but one kernel cannot use both.
///
/// The module's functions each take a slot. `is_alive`, `id_of`, `tag_of`, `position_of`, `velocity_of`, `age_of` and `attribute_of`
/// read, and `set_position`, `set_velocity`, `set_age`, `set_attribute` and `kill` write. Slots change on every step.
///
/// While the kernel is loading, the steps of this swarm and its
/// sub-emitters wait behind it, so check [`Kernel::status`](crate::Kernel::status) if they must not.
pub struct SwarmParticles<'a> {
    particles: &'a GpuParticles,
    legend: Legend,
    names: BindingNames,
}

impl SwarmParticles<'_> {
    /// Every living particle has a slot below this.
    pub fn slots(&self) -> u32 {
        self.particles.bound()
    }

    /// The same particles as the data of the module `bevy_motes::other_swarm`, which has the same functions. One kernel can thus take
    /// two swarms, each with up to three storage bindings.
    #[must_use]
    pub fn as_other(self) -> Self {
        Self { names: OTHER_NAMES, ..self }
    }

    /// A function that turns what `id_of` gives in WGSL into the particle's id. It can be kept until a read has ended.
    pub fn ids(&self) -> impl Fn(UVec2) -> ParticleId + Send + Sync + use<> {
        let generation = self.legend.generation;
        move |words| ParticleId::new(generation, join_u64(words))
    }
}

impl ModuleData for SwarmParticles<'_> {
    fn bindings(&self) -> Vec<(&'static str, Binding)> {
        let tree = self.particles.searchable().filter(|_| self.names == FIRST_NAMES);
        self.particles
            .lend(&self.legend.attributes, self.names)
            .chain(tree.iter().flat_map(ModuleData::bindings))
            .collect()
    }
}
