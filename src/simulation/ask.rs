//! Questions for a swarm's octree.

use std::sync::Arc;

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{
    error::{SwarmError, fault},
    route::Directory,
    runtime::Runtime,
    snapshot::ParticleId,
    store::Store,
    swarm::SwarmTarget,
};
use crate::{
    gpu::{context::Stamp, error::ComputeError, journal::Journal},
    octree::query::{
        answers::{Answer, Answers},
        per_frame::{InFlight, LatestAnswer},
        probe::Probe,
    },
    readback::read::GpuRead,
};

/// Asks a swarm's [`Octree`](crate::Octree) on every frame, and keeps the latest answer.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn aim(commands: &mut Commands, gun: Entity, flock: Entity) {
///     commands.entity(gun).insert(SwarmProbe::new(flock, Probe::ray(Ray3d::new(Vec3::ZERO, Dir3::NEG_Z), 0.3)));
/// }
/// ```
#[derive(Component, Clone)]
#[require(Transform)]
pub struct SwarmProbe {
    /// It is placed and turned with this entity, but not scaled, and a box is not turned.
    pub probe: Probe,
    target: SwarmTarget,
    latest: LatestAnswer<ParticleId>,
    /// The swarm whose answers it takes.
    asked: Option<Entity>,
    /// The entity that it last could not ask. Each fault is reported once.
    at_fault: Option<Entity>,
}

impl SwarmProbe {
    /// One with no answer yet, for an effect's shared swarm or for the swarm on an entity.
    pub fn new(target: impl Into<SwarmTarget>, probe: Probe) -> Self {
        Self {
            probe,
            target: target.into(),
            latest: LatestAnswer::NONE,
            asked: None,
            at_fault: None,
        }
    }

    /// The swarm that it asks.
    pub fn target(&self) -> &SwarmTarget {
        &self.target
    }

    /// What it found, a frame or two ago. There is none once the swarm is gone.
    pub fn answer(&self) -> Option<Answer<'_, ParticleId>> {
        self.latest.answer()
    }

    /// When that was asked.
    pub fn stamp(&self) -> Option<Stamp> {
        self.latest.stamp()
    }
}

impl Runtime {
    fn lacks_tree(&self) -> bool {
        self.live.as_ref().is_some_and(|live| !live.pool.layout().has_tree)
    }
}

/// A swarm that has not started has no particles.
pub(super) fn ask(
    journal: &Journal,
    swarm: Option<&Runtime>,
    probes: impl IntoIterator<Item = Probe>,
) -> GpuRead<Answers<ParticleId>> {
    let refuse = |problem: &'static str| {
        journal.read(|| {
            Err(ComputeError::Arguments { what: "a question for a swarm", problem: problem.into() })
        })
    };
    let Some(runtime) = swarm else {
        return refuse("its entity has no `Swarm`; for an emitter, name its effect instead");
    };
    if runtime.lacks_tree() {
        return refuse("it has no octree; add the `Octree` setting to its effect");
    }
    let generation = runtime.live.as_ref().map_or(0, |live| live.generation);
    let (namer, owner) = (
        Arc::new(move |serial| ParticleId::new(generation, serial)),
        Some(Arc::downgrade(&runtime.token)),
    );
    let pool = runtime.live.as_ref().map(|live| &live.pool);
    match (pool, pool.and_then(Store::gpu).and_then(|pool| Some((pool, pool.searchable()?)))) {
        (_, Some((pool, tree))) => pool.compute.search(&tree, probes, namer, owner),
        (Some(Store::Cpu(pool)), _) => {
            pool.search(|tree| journal.search(tree, probes, namer, owner))
        }
        _ => journal.search(None, probes, namer, owner),
    }
}

pub(super) fn ask_standing(
    mut commands: Commands,
    (journal, directory): (Res<Journal>, Res<Directory>),
    mut in_flight: Local<EntityHashMap<InFlight>>,
    mut askers: Query<(Entity, &mut SwarmProbe, &GlobalTransform)>,
    swarms: Query<&Runtime>,
) {
    let mut batches = EntityHashMap::<(Vec<_>, Vec<_>)>::default();
    for (entity, mut asker, transform) in &mut askers {
        let swarm = directory.find(&asker.target);
        let runtime = swarm.and_then(|swarm| swarms.get(swarm).ok());
        if let Some(swarm) = swarm.filter(|_| runtime.is_some_and(|runtime| !runtime.lacks_tree()))
        {
            batches.entry(swarm).or_default().extend([(entity, asker.probe.placed(transform))]);
            if asker.asked != Some(swarm) {
                asker.asked = Some(swarm);
            }
        } else if asker.asked.is_some() || asker.at_fault != swarm {
            (asker.latest, asker.asked, asker.at_fault) = (LatestAnswer::NONE, None, swarm);
            // A swarm that is despawned is no fault.
            if let Some(swarm) = swarm.filter(|&swarm| commands.get_spawned_entity(swarm).is_ok()) {
                let error = runtime.map_or(SwarmError::NotASwarm, |_| SwarmError::NoOctree);
                commands.queue(fault(swarm, error));
            }
        }
    }
    in_flight.retain(|swarm, _| batches.contains_key(swarm));
    for (swarm, (askers, probes)) in batches {
        let in_flight = in_flight.entry(swarm).or_default();
        if in_flight.has_room() {
            in_flight.deliver(
                ask(&journal, swarms.get(swarm).ok(), probes),
                askers,
                move |asker: &mut SwarmProbe| {
                    (asker.asked == Some(swarm)).then_some(&mut asker.latest)
                },
            );
        }
    }
}
