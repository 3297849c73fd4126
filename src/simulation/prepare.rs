//! Gets each swarm its effect, pool, kernels and points, and says whether it can run.

use bevy::{
    asset::LoadState, ecs::system::SystemParam, platform::collections::HashSet, prelude::*,
};

use super::{
    emitter::Points,
    error::{SwarmError, SwarmFault},
    pool::{Pool, PoolLayout, kernels},
    runtime::{Live, Runtime},
    swarm::{Swarm, SwarmStatus},
};
use crate::{
    effect::Effect,
    gpu::{context::Compute, error::ComputeError, plugin::NoCompute},
    points::PointCloud,
};

#[derive(SystemParam)]
pub(super) struct Supplies<'w> {
    compute: Option<Res<'w, Compute>>,
    no_compute: Option<Res<'w, NoCompute>>,
    server: Res<'w, AssetServer>,
    effects: Res<'w, Assets<Effect>>,
    clouds: Res<'w, Assets<PointCloud>>,
}

impl Supplies<'_> {
    fn compute(&self) -> Result<&Compute, ComputeError> {
        self.compute.as_deref().ok_or_else(|| match &self.no_compute {
            Some(reason) => reason.0.clone(),
            None => ComputeError::Unavailable {
                reason: "`App::finish` has not run; call it before `App::update`".into(),
            },
        })
    }

    /// The asset, or `None` while it loads.
    fn fetch<'a, A: Asset>(
        &self,
        assets: &'a Assets<A>,
        id: AssetId<A>,
        asset: &'static str,
    ) -> Result<Option<&'a A>, SwarmError> {
        match (assets.get(id), self.server.get_load_state(id)) {
            (Some(found), _) => Ok(Some(found)),
            (None, Some(LoadState::Failed(error))) => Err(SwarmError::Asset { asset, cause: error.to_string() }),
            (None, Some(LoadState::Loading | LoadState::NotLoaded)) => Ok(None),
            (None, _) => Err(SwarmError::Asset {
                asset,
                cause: "the handle points to no asset; get it from `Assets::add` or `AssetServer::load`".into(),
            }),
        }
    }

    /// Takes in the swarm's effect if it is new, and lets it run once its kernels are compiled.
    fn update_effect(&self, swarm: &Swarm, runtime: &mut Runtime) -> Result<(), SwarmError> {
        let source = (swarm.effect().id(), swarm.seed());
        if runtime.source != Some(source)
            && let Some(effect) = self.fetch(&self.effects, source.0, "effect")?
        {
            runtime.source = Some(source);
            let waiting_pool = runtime.next.take().and_then(|(_, pool)| pool);
            effect.check()?;
            let mut effect = effect.clone();
            effect.seed.0 ^= swarm.seed().wrapping_mul(0x9e37_79b9);
            let layout = PoolLayout::of(&effect);
            let pool = match waiting_pool.filter(|pool| pool.layout() == layout) {
                _ if runtime.live.as_ref().is_some_and(|live| live.pool.layout() == layout) => None,
                Some(pool) => Some(pool),
                None => Some(Pool::new(self.compute()?, layout)?),
            };
            runtime.next = Some((effect, pool));
            runtime.fault = None;
        }

        if let Some((effect, pool)) = runtime.next.take() {
            match (self.compute()?.prepare(&kernels(&effect))?, pool, &mut runtime.live) {
                (false, pool, _) => runtime.next = Some((effect, pool)),
                (true, Some(pool), live) => *live = Some(Live::new(effect, pool)),
                (true, None, Some(live)) => live.effect = effect,
                (true, None, None) => runtime.source = None,
            }
        }
        Ok(())
    }

    /// Swaps handles for their clouds, and drops those that failed. Says whether all have arrived.
    fn fetch_points(&self, waiting: &mut Vec<Points>, mut fail: impl FnMut(SwarmError)) -> bool {
        waiting.retain_mut(|points| {
            let Points::Loading(handle) = points else {
                return true;
            };
            match self.fetch(&self.clouds, handle.id(), "points") {
                Ok(Some(cloud)) => *points = Points::Ready(cloud.clone()),
                Ok(None) => {}
                Err(error) => {
                    fail(error);
                    return false;
                }
            }
            true
        });
        waiting.iter().all(|points| matches!(points, Points::Ready(_)))
    }
}

pub(super) fn prepare_swarms(
    mut commands: Commands,
    supplies: Supplies,
    mut events: MessageReader<AssetEvent<Effect>>,
    mut swarms: Query<(Entity, &Swarm, &mut Runtime, &mut SwarmStatus)>,
) {
    let modified: HashSet<_> = (events.read())
        .filter_map(|event| if let AssetEvent::Modified { id } = event { Some(*id) } else { None })
        .collect();
    for (entity, swarm, mut runtime, mut status) in &mut swarms {
        let runtime = &mut *runtime;
        if modified.contains(&swarm.effect().id()) {
            runtime.source = None;
        }
        let mut fail = |error| commands.trigger(SwarmFault::logged(entity, error));
        match supplies.update_effect(swarm, runtime) {
            Err(error) if runtime.fault.as_ref() != Some(&error) => {
                runtime.fault = Some(error.clone());
                fail(error);
            }
            _ => {}
        }
        let has_points = supplies.fetch_points(&mut runtime.inbox.points, fail);
        status.set_if_neq(match (&runtime.live, &runtime.fault) {
            (None, Some(error)) => {
                runtime.inbox = default();
                SwarmStatus::Failed(error.clone())
            }
            (Some(_), _) if has_points => SwarmStatus::Running,
            _ => SwarmStatus::Waiting,
        });
    }
}
