//! Gets each swarm its effect, pool, kernels and points, and says whether it can run.

use bevy::{
    asset::{AssetLoadFailedEvent, UntypedAssetId},
    ecs::system::SystemParam,
    prelude::*,
};

use super::{
    behaviour::Behaviours,
    burst::Points,
    error::{SwarmError, SwarmFault, fault},
    family::check_descent,
    loaded::{Delay, Loaded, Stores, unusable},
    pool::{Pool, kernels::Circumstances, layout::PoolLayout},
    runtime::{Live, Runtime},
    scene::Scene,
    swarm::{Swarm, SwarmStatus},
};
use crate::{
    effect::{Effect, check::require},
    gpu::{context::Compute, error::ComputeError, plugin::NoCompute},
    points::PointCloud,
};

#[derive(SystemParam)]
pub(super) struct Supplies<'w> {
    compute: Option<Res<'w, Compute>>,
    no_compute: Option<Res<'w, NoCompute>>,
    stores: Stores<'w>,
    scene: Res<'w, Scene>,
    behaviours: ResMut<'w, Behaviours>,
}

impl Supplies<'_> {
    fn compute(&self) -> Result<Compute, ComputeError> {
        self.compute.as_deref().cloned().ok_or_else(|| match &self.no_compute {
            Some(reason) => reason.0.clone(),
            None => ComputeError::Unavailable {
                reason: "`App::finish` has not run; call it before `App::update`".into(),
            },
        })
    }

    /// Takes in the swarm's effect, if it or anything that it needs is new.
    fn take_effect(
        &mut self,
        swarm: &Swarm,
        runtime: &mut Runtime,
        changed: &[UntypedAssetId],
    ) -> Result<(), Delay> {
        let latest = runtime
            .next
            .as_ref()
            .map(|(loaded, _)| loaded)
            .or(runtime.live.as_ref().map(|live| &live.loaded));
        let is_stale =
            latest.is_some_and(|loaded| changed.iter().any(|&asset| loaded.depends_on(asset)));
        let source = (swarm.effect().id(), swarm.seed());
        let effect = self.stores.fetch(Some(&self.stores.effects), source.0, "effect")?;
        let is_known =
            runtime.source == Some(source) && !is_stale && !changed.contains(&source.0.untyped());
        if is_known && effect.behaviour.is_none() {
            return Ok(());
        }
        runtime.source = runtime.source.filter(|_| is_known);
        effect.check()?;
        let hooks = match &effect.behaviour {
            Some(behaviour) => {
                let compute = self.compute()?;
                Some(self.behaviours.hooks(&compute, &behaviour.shader)?.ok_or(Delay::Loading)?)
            }
            None => None,
        };
        let hooks_id = hooks.as_ref().map(|hooks| hooks.id);
        if is_known && runtime.hooks == hooks_id {
            return Ok(());
        }
        check_descent(runtime, swarm, !effect.sub_emitters.is_empty())?;
        let shape = latest
            .filter(|old| old.effect.shape == effect.shape && !is_stale)
            .map(|old| old.shape.clone());
        let mut effect = effect.clone();
        effect.seed.0 ^= swarm.seed().wrapping_mul(0x9e37_79b9);
        let loaded = Loaded::new(effect, hooks, shape, &self.stores)?;

        // From here on, trying the same again would fail the same way, and cost more.
        (runtime.source, runtime.hooks) = (Some(source), hooks_id);
        let layout =
            PoolLayout::of(&loaded.effect, loaded.hooks.as_deref(), !runtime.ancestors.is_empty());
        let pool = match runtime
            .next
            .take()
            .and_then(|(_, pool)| pool)
            .filter(|pool| pool.layout() == layout)
        {
            _ if runtime.live.as_ref().is_some_and(|live| live.pool.layout() == layout) => None,
            Some(pool) => Some(pool),
            None => Some(Pool::new(&self.compute()?, layout)?),
        };
        runtime.next = Some((loaded, pool));
        Ok(())
    }

    /// Lets the next effect run once its kernels are compiled, and says whether the live one's are.
    fn compile(&self, runtime: &mut Runtime) -> Result<bool, SwarmError> {
        let circumstances = Circumstances {
            scene: &self.scene,
            has_points: !runtime.inbox.points.is_empty(),
            steps: runtime.steps,
        };
        if let Some((loaded, pool)) = runtime.next.take() {
            let ready = match pool.as_ref().or(runtime.live.as_ref().map(|live| &live.pool)) {
                Some(pool) => pool.prepare(&loaded, circumstances)?,
                None => true,
            };
            match (ready, pool, &mut runtime.live) {
                (false, pool, _) => runtime.next = Some((loaded, pool)),
                (true, Some(pool), live) => {
                    (*live, runtime.fault) = (Some(Live::new(loaded, pool)), None)
                }
                (true, None, Some(live)) => (live.loaded, runtime.fault) = (loaded, None),
                (true, None, None) => runtime.source = None,
            }
        }
        Ok(runtime
            .live
            .as_ref()
            .map_or(Ok(false), |live| live.pool.prepare(&live.loaded, circumstances))?)
    }

    /// Swaps handles for their clouds, and drops those that failed. Says whether all have arrived.
    fn fetch_points(&self, waiting: &mut Vec<Points>, mut fail: impl FnMut(SwarmError)) -> bool {
        waiting.retain_mut(|points| {
            let Points::Loading(handle) = points else {
                return true;
            };
            match self.stores.fetch(Some(&self.stores.clouds), handle.id(), "points") {
                Ok(cloud) => *points = Points::Ready(cloud.clone()),
                Err(Delay::Loading) => {}
                Err(Delay::Fault(error)) => {
                    fail(error);
                    return false;
                }
            }
            true
        });
        waiting.iter().all(|points| matches!(points, Points::Ready(_)))
    }
}

#[derive(SystemParam)]
pub(super) struct Changes<'w, 's> {
    effects: MessageReader<'w, 's, AssetEvent<Effect>>,
    clouds: MessageReader<'w, 's, AssetEvent<PointCloud>>,
    meshes: Option<MessageReader<'w, 's, AssetEvent<Mesh>>>,
    failures: MessageReader<'w, 's, AssetLoadFailedEvent<Effect>>,
}

fn modified<A: Asset>(events: &mut MessageReader<AssetEvent<A>>) -> Vec<UntypedAssetId> {
    events
        .read()
        .filter_map(
            |event| if let AssetEvent::Modified { id } = event { Some(id.untyped()) } else { None },
        )
        .collect()
}

pub(super) fn prepare_swarms(
    mut commands: Commands,
    mut supplies: Supplies,
    mut changes: Changes,
    mut swarms: Query<(Entity, &Swarm, &mut Runtime, &mut SwarmStatus)>,
) {
    let changed = [
        modified(&mut changes.effects),
        modified(&mut changes.clouds),
        changes.meshes.as_mut().map(modified).unwrap_or_default(),
    ]
    .concat();
    let failures: Vec<_> = changes.failures.read().collect();
    for (entity, swarm, mut runtime, mut status) in &mut swarms {
        let runtime = &mut *runtime;
        // The asset server has logged a reload that failed, and kept the old effect.
        for failure in failures.iter().filter(|failure| {
            failure.id == swarm.effect().id() && supplies.stores.effects.contains(failure.id)
        }) {
            commands.trigger(SwarmFault {
                entity,
                error: unusable("effect", failure.error.to_string()),
            });
        }
        let taken = match supplies.take_effect(swarm, runtime, &changed) {
            Err(Delay::Fault(error)) => Err(error),
            _ => Ok(()),
        };
        let has_points = supplies
            .fetch_points(&mut runtime.inbox.points, |error| commands.queue(fault(entity, error)));
        let compiled = supplies.compile(runtime);
        let is_ready = compiled == Ok(true);
        if let Some(error) =
            taken.err().or(compiled.err()).filter(|error| runtime.fault.as_ref() != Some(error))
        {
            runtime.fault = Some(error.clone());
            commands.queue(fault(entity, error));
        }

        let pace = require(
            (0.0..=100.0).contains(&swarm.time_scale),
            "the time scale of `Swarm`",
            swarm.time_scale,
            "from 0 to 100",
        );
        runtime.pace = if swarm.paused || pace.is_err() { 0.0 } else { swarm.time_scale };
        if let (false, Err(error)) =
            (std::mem::replace(&mut runtime.is_pace_faulty, pace.is_err()), pace)
        {
            commands.queue(fault(entity, SwarmError::Component(error)));
        }
        status.set_if_neq(match (&runtime.live, &runtime.next, &runtime.fault) {
            (None, None, Some(error)) => {
                runtime.inbox = default();
                SwarmStatus::Failed(error.clone())
            }
            _ if is_ready && has_points => SwarmStatus::Running,
            _ => SwarmStatus::Waiting,
        });
    }
    supplies.behaviours.end_frame();
}

/// A swarm's events would be lost on a child that is not there yet, or not ready.
pub(super) fn wait_for_children(mut swarms: Query<(Entity, &Swarm, &Runtime, &mut SwarmStatus)>) {
    let mut parents: Vec<_> = (swarms.iter())
        .filter_map(|(entity, _, runtime, _)| {
            Some((
                runtime.ancestors.len(),
                entity,
                runtime.live.as_ref()?.loaded.effect.sub_emitters.len(),
            ))
        })
        .filter(|(.., wanted)| *wanted > 0)
        .collect();
    parents.sort();
    for (_, parent, wanted) in parents.into_iter().rev() {
        let is_settled = |child: &&Entity| {
            swarms.get(**child).is_ok_and(|(.., status)| *status != SwarmStatus::Waiting)
        };
        let settled = swarms
            .get(parent)
            .map_or(0, |(_, _, runtime, _)| runtime.children.iter().filter(is_settled).count());
        if let (true, Ok((.., mut status))) = (settled < wanted, swarms.get_mut(parent)) {
            status.set_if_neq(SwarmStatus::Waiting);
        }
    }
}
