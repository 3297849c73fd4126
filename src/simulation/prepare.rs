//! Gets each swarm its effect, pool, kernels and points, and says whether it can run.

use bevy::{
    asset::{AssetLoadFailedEvent, UntypedAssetId},
    ecs::system::SystemParam,
    platform::collections::HashMap,
    prelude::*,
};

use super::{
    behaviour::{Behaviours, twin::Twins},
    burst::Points,
    choice::SwarmBackend,
    cpu::CpuPool,
    error::{SwarmError, SwarmFault, fault, warning},
    family::check_descent,
    loaded::{Delay, Loaded, Stores, unusable},
    pool::{Pool, kernels::Circumstances, layout::PoolLayout},
    runtime::{Live, Runtime},
    scene::Scene,
    store::Store,
    swarm::{Swarm, SwarmStatus},
};
use crate::{
    backend::{Backend, BackendSettings},
    effect::{Effect, check::require},
    gpu::{context::Compute, error::ComputeError},
    points::PointCloud,
};

#[derive(SystemParam)]
pub(super) struct Supplies<'w, 's> {
    commands: Commands<'w, 's>,
    compute: Option<Res<'w, Compute>>,
    settings: Res<'w, BackendSettings>,
    stores: Stores<'w>,
    scene: Res<'w, Scene>,
    behaviours: ResMut<'w, Behaviours>,
    twins: Res<'w, Twins>,
    choices: Query<'w, 's, &'static SwarmBackend>,
}

impl Supplies<'_, '_> {
    fn compute(&self) -> Result<Compute, Delay> {
        match (&self.stores.no_compute, &self.compute) {
            (Some(lack), _) => Err(lack.error.clone())?,
            (_, Some(compute)) if compute.is_lost() => Err(Delay::Loading),
            (_, Some(compute)) => Ok(Compute::clone(compute)),
            _ => Err(ComputeError::Unavailable {
                reason: "`App::finish` has not run; call it before `App::update`".into(),
            })?,
        }
    }

    /// Takes in the swarm's effect, if it or anything that it needs is new.
    fn take_effect(
        &mut self,
        (entity, swarm): (Entity, &Swarm),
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
        let effect = self.stores.fetch(&self.stores.effects, swarm.effect(), "effect")?;
        let devices = (self.compute.as_deref(), self.stores.no_compute.as_deref());
        let choice @ SwarmBackend { backend, .. } = SwarmBackend::choose(
            (effect, &self.stores.effects),
            (runtime.parent_backend, self.settings.forced),
            devices,
        );
        if self.choices.get(entity) != Ok(&choice) {
            self.commands.entity(entity).try_insert(choice);
        }
        let source = (swarm.effect().id(), swarm.seed(), backend);
        let is_known =
            runtime.source == Some(source) && !is_stale && !changed.contains(&source.0.untyped());
        if is_known && effect.behaviour.is_none() {
            return Ok(());
        }
        runtime.source = runtime.source.filter(|_| is_known);
        effect.check()?;
        let compute = (backend == Backend::Gpu).then(|| self.compute()).transpose()?;
        let (hooks, version) = match (&effect.behaviour, &compute) {
            (Some(behaviour), Some(compute)) => {
                let hooks = self
                    .behaviours
                    .hooks(compute, &behaviour.shader, effect.half_precision.is_some())?
                    .ok_or(Delay::Loading)?;
                (Some(hooks.clone()), Some(hooks.id))
            }
            (behaviour, _) => {
                (None, behaviour.as_ref().and_then(|behaviour| self.twins.version_of(behaviour)))
            }
        };
        if is_known && runtime.hooks == version {
            return Ok(());
        }
        check_descent(runtime, swarm, !effect.sub_emitters.is_empty())?;
        let twin = effect
            .behaviour
            .as_ref()
            .filter(|_| compute.is_none())
            .map(|behaviour| self.twins.make(behaviour));
        let twin = twin.transpose().map_err(|cause| unusable("behaviour", cause))?;
        let shape = latest
            .filter(|old| old.effect.shape == effect.shape && !is_stale)
            .map(|old| old.shape.clone());
        let has_depth = |effect: &Effect| {
            effect.collision.is_some_and(|collision| collision.depth_thickness.is_some())
        };
        let was_warned = runtime
            .live
            .as_ref()
            .is_some_and(|live| live.pool.gpu().is_none() && has_depth(&live.loaded.effect));
        let mut effect = effect.clone();
        effect.seed.0 ^= swarm.seed().wrapping_mul(0x9e37_79b9);
        let loaded = Loaded::new(effect, (hooks, twin), shape, &self.stores)?;
        if compute.is_none() && has_depth(&loaded.effect) && !was_warned {
            let cause = "the swarm is on the CPU, which cannot read a camera's depth; add a `ParticleCollider` for it to meet";
            self.commands.queue(warning(
                entity,
                SwarmError::Ignored { setting: "`Collision::with_depth`", cause },
            ));
        }

        // From here on, trying the same again would fail the same way, and cost more.
        (runtime.source, runtime.hooks) = (Some(source), version);
        let device = compute.as_ref().map_or(default(), |compute| compute.capabilities().into());
        let layout = PoolLayout::of(&loaded, backend, !runtime.ancestors.is_empty(), device);
        let pool = match (
            runtime.next.take().and_then(|(_, pool)| pool).filter(|pool| pool.layout() == layout),
            compute,
        ) {
            _ if runtime.live.as_ref().is_some_and(|live| live.pool.layout() == layout) => None,
            (Some(pool), _) => Some(pool),
            (None, Some(compute)) => Some(Store::Gpu(Pool::new(&compute, layout, entity)?.into())),
            (None, None) => Some(Store::Cpu(CpuPool::new(layout)?.into())),
        };
        runtime.next = Some((loaded, pool));
        Ok(())
    }

    /// Makes a swarm start again if its particles went with the device.
    fn survive_loss(&mut self, entity: Entity, runtime: &mut Runtime) {
        let is_lost = runtime.live.take_if(|live| live.pool.is_lost()).is_some();
        let has_new_device = self
            .compute
            .as_ref()
            .is_some_and(|compute| compute.is_changed() && !compute.is_added());
        let next = runtime.next.iter().flat_map(|(_, pool)| pool);
        if is_lost || next.clone().any(Store::is_lost) || (has_new_device && runtime.live.is_none())
        {
            (runtime.next, runtime.source, runtime.fault) = (None, None, None);
        }
        if is_lost {
            self.commands.queue(warning(entity, ComputeError::DeviceLost.into()));
        }
    }

    /// Lets the next effect run once its kernels and buffers are ready, and says whether the live one's
    /// kernels are. A live pool is given up if the device has refused one of its buffers.
    fn compile(&self, runtime: &mut Runtime) -> Result<bool, SwarmError> {
        let is_confirmed = |pool: &Store| pool.gpu().map_or(Ok(true), Pool::is_confirmed);
        if let Some(Err(refusal)) = runtime.live.as_ref().map(|live| is_confirmed(&live.pool)) {
            runtime.live = None;
            Err(refusal)?;
        }
        let circumstances = Circumstances {
            scene: &self.scene,
            has_points: !runtime.inbox.points.is_empty(),
            steps: runtime.steps,
        };
        let prepare = |pool: &Store, loaded: &Loaded| {
            pool.gpu().map_or(Ok(true), |pool| pool.prepare(loaded, circumstances))
        };
        if let Some((loaded, pool)) = runtime.next.take() {
            let ready = pool
                .as_ref()
                .or(runtime.live.as_ref().map(|live| &live.pool))
                .map_or(Ok(true), |pool| prepare(pool, &loaded))?
                & pool.as_ref().map_or(Ok(true), is_confirmed)?;
            match (ready, pool, &mut runtime.live) {
                (false, pool, _) => runtime.next = Some((loaded, pool)),
                (true, Some(pool), live) => {
                    (*live, runtime.fault) = (Some(Live::new(loaded, pool)), None)
                }
                (true, None, Some(live)) => (live.loaded, runtime.fault) = (loaded, None),
                (true, None, None) => runtime.source = None,
            }
        }
        if let Some(Live { pool: Store::Cpu(pool), .. }) = &mut runtime.live {
            pool.workers = self.settings.workers();
        }
        Ok(runtime.live.as_ref().map_or(Ok(false), |live| prepare(&live.pool, &live.loaded))?)
    }

    /// Swaps handles for their clouds, and drops those that failed. Says whether all have arrived.
    fn fetch_points(&self, waiting: &mut Vec<Points>, mut fail: impl FnMut(SwarmError)) -> bool {
        waiting.retain_mut(|points| {
            let Points::Loading(handle) = points else {
                return true;
            };
            match self.stores.fetch(&self.stores.clouds, handle.id(), "points") {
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
    meshes: MessageReader<'w, 's, AssetEvent<Mesh>>,
    failures: MessageReader<'w, 's, AssetLoadFailedEvent<Effect>>,
    /// Why each effect has last failed to load, until it loads.
    causes: Local<'s, HashMap<AssetId<Effect>, String>>,
}

impl Changes<'_, '_> {
    /// The effects that have failed to load for a new reason. Bevy tries a failed reload a second
    /// time, and reports both.
    fn new_failures(&mut self, changed: &[UntypedAssetId]) -> Vec<(AssetId<Effect>, String)> {
        self.causes.retain(|id, _| !changed.contains(&id.untyped()));
        let failures = self.failures.read().map(|failure| (failure.id, failure.error.to_string()));
        failures
            .filter(|(id, cause)| self.causes.insert(*id, cause.clone()).as_ref() != Some(cause))
            .collect()
    }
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
    mut swarms: Query<(Entity, &Swarm, &mut Runtime)>,
) {
    let changed = [
        modified(&mut changes.effects),
        modified(&mut changes.clouds),
        modified(&mut changes.meshes),
    ]
    .concat();
    if supplies.compute.as_ref().is_some_and(Res::is_changed) {
        *supplies.behaviours = default();
    }
    let failures = changes.new_failures(&changed);
    for (entity, swarm, mut runtime) in &mut swarms {
        let runtime = &mut *runtime;
        supplies.survive_loss(entity, runtime);
        // The asset server has logged a reload that failed, and kept the old effect.
        for (_, cause) in failures
            .iter()
            .filter(|(id, _)| *id == swarm.effect().id() && supplies.stores.effects.contains(*id))
        {
            commands.trigger(SwarmFault { entity, error: unusable("effect", cause.clone()) });
        }
        let taken = match supplies.take_effect((entity, swarm), runtime, &changed) {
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

        let scale = require(
            (0.0..=100.0).contains(&swarm.time_scale),
            "the time scale of `Swarm`",
            swarm.time_scale,
            "from 0 to 100",
        );
        runtime.time_scale = if swarm.paused || scale.is_err() { 0.0 } else { swarm.time_scale };
        if let (false, Err(error)) =
            (std::mem::replace(&mut runtime.is_scale_faulty, scale.is_err()), scale)
        {
            commands.queue(fault(entity, SwarmError::Component(error)));
        }
        runtime.status = match (&runtime.live, &runtime.next, &runtime.fault) {
            (None, None, Some(error)) => {
                runtime.inbox = default();
                SwarmStatus::Failed(error.clone())
            }
            _ if is_ready && has_points => SwarmStatus::Running,
            _ => SwarmStatus::Waiting,
        };
    }
    supplies.behaviours.end_frame();
}
