//! Questions for a swarm's octree.

use std::sync::Arc;

use bevy::{
    ecs::{entity::EntityHashMap, query::QueryData},
    prelude::*,
};

use crate::{
    gpu::{context::Stamp, error::ComputeError, journal::Journal},
    octree::query::{
        GpuSearchTree,
        answers::{Answer, Answers},
        per_frame::{InFlight, LatestAnswer},
        probe::Probe,
    },
    readback::read::GpuRead,
    simulation::{
        backend::particles::Particles,
        data::id::ParticleId,
        emit::target::SwarmTarget,
        fault::{SwarmError, fault},
        swarm::{
            route::SharedSwarms,
            state::{CurrentState, QueryToken},
        },
    },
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
    /// It is [placed](Probe::placed) and turned with this entity.
    pub probe: Probe,
    #[entities]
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

/// A swarm as questions need it.
#[derive(QueryData)]
pub(super) struct AskedSwarm {
    pub current: &'static CurrentState,
    token: &'static QueryToken,
}

impl AskedSwarmItem<'_, '_> {
    fn lacks_tree(&self) -> bool {
        self.current.as_ref().is_some_and(|state| !state.particles.layout().has_tree)
    }
}

/// Answers probes from a swarm's octree. A swarm that has not started answers as one with no particles.
pub(super) fn ask(
    journal: &Journal,
    swarm: Option<AskedSwarmItem>,
    probes: impl IntoIterator<Item = Probe>,
) -> GpuRead<Answers<ParticleId>> {
    let refuse = |problem: &'static str| {
        journal.read(|| {
            Err(ComputeError::Arguments { what: "a question for a swarm", problem: problem.into() })
        })
    };
    let Some(found) = swarm else {
        return refuse("its entity has no `Swarm`; for an emitter, name its effect instead");
    };
    if found.lacks_tree() {
        return refuse("it has no octree; add the `Octree` setting to its effect");
    }
    let state = found.current.as_ref();
    let generation = state.map_or(0, |state| state.generation);
    let id_of = Arc::new(move |serial| ParticleId::new(generation, serial));
    let owner = Some(Arc::downgrade(&found.token.0));
    match state.map(|state| (&state.particles, state.legend())) {
        Some((Particles::Gpu(gpu), legend)) if let Some(tree) = gpu.searchable() => {
            let tree = GpuSearchTree { payload: Some(gpu.payload(legend)), ..tree };
            gpu.compute.search(&tree, probes, id_of, owner)
        }
        Some((Particles::Cpu(cpu), legend)) => cpu.search_with_data(legend, |tree, payload| {
            journal.search_with(tree, payload, probes, id_of, owner)
        }),
        _ => journal.search(None, probes, id_of, owner),
    }
}

pub(super) fn ask_probes(
    mut commands: Commands,
    journal: Res<Journal>,
    shared_swarms: Res<SharedSwarms>,
    mut in_flight: Local<EntityHashMap<InFlight>>,
    mut probers: Query<(Entity, &mut SwarmProbe, &GlobalTransform)>,
    swarms: Query<AskedSwarm>,
) {
    let mut batches = EntityHashMap::<(Vec<_>, Vec<_>)>::default();
    for (entity, mut prober, transform) in &mut probers {
        let swarm = shared_swarms.find(&prober.target);
        let found = swarm.and_then(|swarm| swarms.get(swarm).ok());
        if let Some(swarm) =
            swarm.filter(|_| found.as_ref().is_some_and(|found| !found.lacks_tree()))
        {
            batches.entry(swarm).or_default().extend([(entity, prober.probe.placed(transform))]);
            if prober.asked != Some(swarm) {
                prober.asked = Some(swarm);
            }
        } else if prober.asked.is_some() || prober.at_fault != swarm {
            (prober.latest, prober.asked, prober.at_fault) = (LatestAnswer::NONE, None, swarm);
            // A swarm that is despawned is no fault.
            if let Some(swarm) = swarm.filter(|&swarm| commands.get_spawned_entity(swarm).is_ok()) {
                let error = found.map_or(SwarmError::NotASwarm, |_| SwarmError::NoOctree);
                commands.queue(fault(swarm, error));
            }
        }
    }
    in_flight.retain(|swarm, _| batches.contains_key(swarm));
    for (swarm, (probers, probes)) in batches {
        let in_flight = in_flight.entry(swarm).or_default();
        if in_flight.has_room() {
            in_flight.deliver(
                ask(&journal, swarms.get(swarm).ok(), probes),
                probers,
                move |prober: &mut SwarmProbe| {
                    (prober.asked == Some(swarm)).then_some(&mut prober.latest)
                },
            );
        }
    }
}
