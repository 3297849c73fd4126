//! Gets each swarm its effect, memory, kernels and points.

use std::{any::TypeId, sync::Arc};

use bevy::{
    asset::UntypedAssetId,
    ecs::{entity_disabling::Disabled, query::QueryData, system::SystemParam},
    platform::collections::HashSet,
    prelude::*,
};

use super::{
    asset_changes::AssetChanges,
    backend_choice::{BackendReason, SwarmBackend},
    component::Swarm,
    dormancy::{Dormant, is_upkeep_due, wake},
    family::Family,
    partners::TargetedEffects,
    seed::SwarmSeed,
    spawn_queue::SpawnQueue,
    state::{CurrentState, SwarmState},
    status::FaultState,
    time::SwarmTime,
};
use crate::{
    backend::{Backend, BackendSettings},
    effect::Effect,
    gpu::{capabilities::Capabilities, context::Compute, error::ComputeError, journal::Journal},
    simulation::{
        assets::{AssetStores, NotReady},
        backend::{
            cpu::CpuParticles,
            gpu::{GpuParticles, kernels::KernelNeeds},
            layout::{ParticleLayout, SwarmKind},
            particles::Particles,
            variant::MotionVariant,
        },
        colliders::sensor::ParticleSensor,
        compiled::{
            behaviour::{Behaviours, Hooks, twin::Twins},
            carrier::carrier_of,
            effect::{CompiledEffect, EffectCode},
            material::Materials,
            user_fields::AttributeFormat,
        },
        emit::burst::{PendingPoints, SpawnPoints},
        fault::{SwarmError, SwarmFault, fault, unusable, warning},
        scene::state::{Scene, SceneLayers},
        time::clock::{Round, SimulationClock},
    },
};

/// How far a swarm has got with its latest effect.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct Preparation {
    /// What `pending` or the current state was made from.
    source: Option<EffectSource>,
    /// The effect as it was then.
    taken: Option<Box<Effect>>,
    /// The version of the behaviour's WGSL or twin that they were made from.
    behaviour_version: Option<u64>,
    pending: Option<Box<PendingEffect>>,
    /// An asset that they were made from has changed since.
    is_outdated: bool,
    /// The current state can take steps.
    pub(super) is_ready: bool,
    /// Its points, its latest effect, the trees of its colliders, or its kernels for the latest scene are still to come.
    pub(super) is_loading: bool,
    /// The points that wait can be placed.
    pub(super) has_points: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct EffectSource {
    effect: AssetId<Effect>,
    seed: u32,
    backend: Backend,
}

/// An effect whose kernels are compiling. The current one runs meanwhile.
struct PendingEffect {
    compiled: CompiledEffect,
    /// New memory, if the effect cannot take over the current particles.
    particles: Option<Particles>,
}

impl Preparation {
    /// Makes it take in its effect again.
    pub(super) fn forget_source(&mut self) {
        self.source = None;
    }

    /// Whether it stays as it is until something changes. One with a behaviour never does, since only looking that up
    /// shows that it was reloaded.
    pub(super) fn is_settled(&self) -> bool {
        self.is_ready
            && !self.is_loading
            && !self.is_outdated
            && self.source.is_some()
            && self.behaviour_version.is_none()
            && self.pending.is_none()
    }

    /// The fault of a swarm that has nothing to run and nothing to wait for.
    pub(super) fn failure<'a>(
        &self,
        current: &CurrentState,
        faults: &'a FaultState,
    ) -> Option<&'a SwarmError> {
        faults.latest.as_ref().filter(|_| current.is_none() && self.pending.is_none())
    }
}

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct PreparedSwarm {
    entity: Entity,
    swarm: Ref<'static, Swarm>,
    choice: Option<&'static SwarmBackend>,
    family: Ref<'static, Family>,
    seed: Ref<'static, SwarmSeed>,
    time: &'static SwarmTime,
    preparation: &'static mut Preparation,
    current: &'static mut CurrentState,
    faults: &'static mut FaultState,
    queue: &'static mut SpawnQueue,
    is_dormant: Has<Dormant>,
    is_disabled: Has<Disabled>,
}

impl PreparedSwarmItem<'_, '_> {
    /// Whether preparing it could change anything, even if the rest of the app has not changed.
    fn is_stale(&self) -> bool {
        !self.preparation.is_settled()
            || self.swarm.is_changed()
            || self.family.is_changed()
            || self.faults.is_changed()
            || !self.queue.points.is_empty()
    }

    /// Notes whether its effect, or an asset that went into that, is among the changed ones.
    fn note_changes(&mut self, changed: &HashSet<UntypedAssetId>) {
        let pending = self.preparation.pending.as_ref().map(|pending| &pending.compiled);
        let latest = pending.or(self.current.0.as_ref().map(|state| &state.compiled));
        if latest.into_iter().flat_map(CompiledEffect::dependencies).any(|id| changed.contains(&id))
        {
            self.preparation.is_outdated = true;
        }
        if changed.contains(&self.swarm.effect().id().untyped()) {
            self.preparation.source = None;
        }
        // Its backend depends on the effects of its descendants too.
        let is_effect = |id: &UntypedAssetId| id.type_id() == TypeId::of::<Effect>();
        self.preparation.is_loading |=
            !self.family.children.is_empty() && changed.iter().any(is_effect);
    }
}

#[derive(SystemParam)]
pub(super) struct PrepareParams<'w, 's> {
    commands: Commands<'w, 's>,
    compute: Option<Res<'w, Compute>>,
    settings: Res<'w, BackendSettings>,
    stores: AssetStores<'w>,
    scene: Res<'w, Scene>,
    sensors: Query<'w, 's, (), With<ParticleSensor>>,
    cameras: Query<'w, 's, (), With<Camera>>,
    behaviours: ResMut<'w, Behaviours>,
    materials: ResMut<'w, Materials>,
    twins: Res<'w, Twins>,
    targeted: Res<'w, TargetedEffects>,
    /// These two are of the frame before.
    scene_layers: Local<'s, SceneLayers>,
    had_cameras: Local<'s, bool>,
}

impl PrepareParams<'_, '_> {
    /// Whether anything has changed that all swarms depend on. Call it once a frame.
    fn has_news(&mut self) -> bool {
        let has_cameras = !self.cameras.is_empty();
        let has_first_camera =
            !std::mem::replace(&mut *self.had_cameras, has_cameras) && has_cameras;
        let has_new_layers =
            std::mem::replace(&mut *self.scene_layers, self.scene.layers) != self.scene.layers;
        has_new_layers
            || has_first_camera
            || self.targeted.is_changed()
            || self.settings.is_changed()
            || self
                .compute
                .as_ref()
                .is_some_and(|compute| compute.is_changed() || compute.is_lost())
    }

    fn compute(&self) -> Result<Compute, NotReady> {
        match (&self.stores.no_compute, &self.compute) {
            (Some(lack), _) => Err(lack.error.clone())?,
            (_, Some(compute)) if compute.is_lost() => Err(NotReady::Loading),
            (_, Some(compute)) => Ok(Compute::clone(compute)),
            _ => Err(ComputeError::Unavailable {
                reason: "`App::finish` has not run; call it before `App::update`".into(),
            })?,
        }
    }

    /// Makes the swarm's effect the pending one, if it or anything that it needs is new.
    fn take_effect(&mut self, item: &mut PreparedSwarmItem) -> Result<(), NotReady> {
        let PreparedSwarmItem { entity, ref swarm, ref family, ref seed, .. } = *item;
        let preparation = &mut *item.preparation;
        let current = item.current.0.as_ref();
        let latest = preparation.pending.as_ref().map(|pending| &pending.compiled);
        let latest = latest.or(current.map(|state| &state.compiled));
        let is_stale = preparation.is_outdated;
        let effect = self.stores.fetch(&self.stores.effects, swarm.effect(), "effect")?;
        let choice = SwarmBackend::choose(
            effect,
            &self.stores,
            self.compute.as_deref(),
            family.parent_backend,
            family.inherited.backend().or(self.settings.forced),
            self.targeted.0.contains(&swarm.effect().id()),
        );
        if item.choice != Some(&choice) {
            self.commands.entity(entity).try_insert(choice);
        }

        let backend = choice.backend;
        let source = EffectSource { effect: swarm.effect().id(), seed: seed.value, backend };
        let is_known = preparation.source == Some(source) && !is_stale;
        if is_known && effect.behaviour.is_none() {
            return Ok(());
        }
        preparation.source = preparation.source.filter(|_| is_known);
        effect.check_as_child()?;
        let compute = (backend == Backend::Gpu).then(|| self.compute()).transpose()?;
        let hooks = compute
            .as_ref()
            .map_or(Ok(None), |compute| hooks_of(effect, compute, &mut self.behaviours))?;
        let cpu_behaviour = effect.behaviour.as_ref().filter(|_| compute.is_none());
        let behaviour_version = (hooks.as_ref().map(|hooks| hooks.id)).or(cpu_behaviour
            .and_then(|behaviour| Some(self.twins.factory_of(behaviour).ok()?.version)));
        if is_known && preparation.behaviour_version == behaviour_version {
            return Ok(());
        }

        let mut resolved = effect.resolved(&family.inherited);
        resolved.swarm_seed = seed.value.wrapping_mul(0x9e37_79b9);
        resolved.seed.0 ^= resolved.swarm_seed;
        resolved.check_drives()?;
        if family.is_sub_emitter() && resolved.has_layers() {
            resolved = carrier_of(resolved, &self.stores)?;
        }
        family.check_descent(swarm, &resolved)?;
        let twins = cpu_behaviour.map(|behaviour| self.twins.factory_of(behaviour).cloned());
        let twins = twins.transpose().map_err(|cause| match choice.reason {
            BackendReason::Lights => unusable(
                "behaviour",
                format!("{cause}, or remove the `ParticleLight` that takes it there"),
            ),
            _ => unusable("behaviour", cause),
        })?;
        let format = AttributeFormat::of(effect, backend, twins.as_deref());
        let material = effect.look.material.as_ref().filter(|_| self.stores.is_drawn());
        let material = material
            .map(|own| self.materials.hooks(&self.stores, &own.shader, format))
            .transpose()?;
        let shape = latest
            .filter(|old| old.effect.shape == effect.shape && !is_stale)
            .map(|old| old.shape.clone());
        let compiled = CompiledEffect::new(
            resolved,
            EffectCode { hooks, twins, material },
            shape,
            &self.stores,
        )?;
        if let Some(setting) =
            compiled.left_out.filter(|_| latest.is_none_or(|old| old.left_out != compiled.left_out))
        {
            let cause = "particles cannot show it; remove it from their material";
            self.commands.queue(warning(entity, SwarmError::Ignored { setting, cause }));
        }
        let was_warned = current.is_some_and(|state| {
            state.particles.gpu().is_none() && state.compiled.effect.collides_with_depth()
        });
        if compute.is_none() && effect.collides_with_depth() && !was_warned {
            let cause = "the swarm is on the CPU, which cannot read a camera's depth; add a `ParticleCollider` for it to meet";
            let error = SwarmError::Ignored { setting: "`Collision::with_depth`", cause };
            self.commands.queue(warning(entity, error));
        }

        // From here on, trying the same again would fail the same way, and cost more.
        (preparation.source, preparation.is_outdated) = (Some(source), false);
        preparation.behaviour_version = behaviour_version;
        preparation.taken = Some(effect.clone().into());
        let device = compute.as_ref().map(Compute::capabilities);
        let kind = SwarmKind {
            backend,
            is_sub_emitter: family.is_sub_emitter(),
            is_shared: family.is_shared,
            is_downlevel: device.is_some_and(Capabilities::is_downlevel),
            has_slabs: device.is_some_and(Capabilities::draws_from_buffers),
        };
        let layout = ParticleLayout::of(&compiled, kind);
        let spare = preparation.pending.take().and_then(|pending| pending.particles);
        let particles = match (spare.filter(|spare| spare.layout() == layout), compute) {
            _ if current.is_some_and(|state| state.particles.layout() == layout) => None,
            (Some(spare), _) => Some(spare),
            (None, Some(compute)) => {
                Some(Particles::Gpu(GpuParticles::new(&compute, layout, &compiled, entity)?.into()))
            }
            (None, None) => Some(Particles::Cpu(CpuParticles::new(layout)?.into())),
        };
        preparation.pending = Some(Box::new(PendingEffect { compiled, particles }));
        Ok(())
    }

    /// Makes a swarm start again if its particles went with the device.
    fn survive_loss(&mut self, item: &mut PreparedSwarmItem) {
        let is_lost = item.current.take_if(|state| state.particles.is_lost()).is_some();
        let has_new_device = self
            .compute
            .as_ref()
            .is_some_and(|compute| compute.is_changed() && !compute.is_added());
        let mut pending = item.preparation.pending.iter().flat_map(|pending| &pending.particles);
        if is_lost || pending.any(Particles::is_lost) || (has_new_device && item.current.is_none())
        {
            item.preparation.pending = None;
            item.preparation.source = None;
            item.faults.latest = None;
        }
        if is_lost {
            self.commands.queue(warning(item.entity, ComputeError::DeviceLost.into()));
        }
    }

    /// Makes the pending effect the current one once its kernels and buffers are ready, and says whether the
    /// current one's kernels are. Particles are given up if the device has refused one of their buffers.
    fn compile(&self, item: &mut PreparedSwarmItem) -> Result<bool, SwarmError> {
        let current = &mut item.current.0;
        let is_confirmed =
            |particles: &Particles| particles.gpu().map_or(Ok(true), GpuParticles::is_confirmed);
        if let Some(Err(refusal)) = current.as_ref().map(|state| is_confirmed(&state.particles)) {
            *current = None;
            Err(refusal)?;
        }
        let pending = item.preparation.pending.iter_mut().map(|pending| &mut pending.compiled);
        for compiled in pending.chain(current.iter_mut().map(|state| &mut state.compiled)) {
            compiled.layers_in_use = compiled.effect.layers.0 | item.family.given_layers;
        }
        let needs = KernelNeeds {
            scene: &self.scene,
            has_points: !item.queue.points.is_empty(),
            has_sensors: !self.sensors.is_empty(),
            has_cameras: !self.cameras.is_empty(),
            is_target: self.targeted.0.contains(&item.swarm.effect().id()),
            steps: item.time.steps,
        };
        let has_kernels = |particles: &mut Particles, compiled: &CompiledEffect| {
            particles.gpu_mut().map_or(Ok(true), |gpu| gpu.prepare(compiled, needs))
        };
        if let Some(mut pending) = item.preparation.pending.take() {
            let is_ready =
                (pending.particles.as_mut().or(current.as_mut().map(|state| &mut state.particles)))
                    .map_or(Ok(true), |particles| has_kernels(particles, &pending.compiled))?
                    & pending.particles.as_ref().map_or(Ok(true), is_confirmed)?;
            match (*pending, &mut *current) {
                (pending, _) if !is_ready => item.preparation.pending = Some(pending.into()),
                (PendingEffect { compiled, particles: Some(particles) }, current) => {
                    *current = Some(SwarmState::new(compiled, particles));
                    item.faults.latest = None;
                }
                (PendingEffect { compiled, particles: None }, Some(state)) => {
                    state.compiled = compiled;
                    item.faults.latest = None;
                }
                // The particles that it was to take over are gone, so it must be made again.
                (PendingEffect { particles: None, .. }, None) => item.preparation.source = None,
            }
        }
        if let Some(SwarmState { particles: Particles::Cpu(cpu), .. }) = current {
            cpu.workers = self.settings.workers();
        }
        Ok(current
            .as_mut()
            .map_or(Ok(false), |state| has_kernels(&mut state.particles, &state.compiled))?)
    }

    /// Swaps handles for their clouds, and drops those that failed. Says whether all have arrived.
    fn fetch_points(
        &self,
        waiting: &mut Vec<SpawnPoints>,
        mut fail: impl FnMut(SwarmError),
    ) -> bool {
        waiting.retain_mut(|SpawnPoints { points, .. }| {
            let PendingPoints::Loading(handle) = points else {
                return true;
            };
            match self.stores.fetch(&self.stores.clouds, handle.id(), "points") {
                Ok(cloud) => *points = PendingPoints::Ready(cloud.clone()),
                Err(NotReady::Loading) => {}
                Err(NotReady::Fault(error)) => {
                    fail(error);
                    return false;
                }
            }
            true
        });
        waiting.iter().all(|spawn| matches!(spawn.points, PendingPoints::Ready(_)))
    }
}

/// The WGSL of an effect's behaviour, if it has one.
fn hooks_of(
    effect: &Effect,
    compute: &Compute,
    behaviours: &mut Behaviours,
) -> Result<Option<Arc<Hooks>>, NotReady> {
    let Some(behaviour) = &effect.behaviour else {
        return Ok(None);
    };
    let hooks = behaviours.hooks(compute, &behaviour.shader, effect.half_precision.is_some())?;
    hooks.map(Some).ok_or(NotReady::Loading)
}

pub(super) fn prepare_swarms(
    mut commands: Commands,
    mut params: PrepareParams,
    mut changes: AssetChanges,
    (journal, clock): (Res<Journal>, Res<SimulationClock>),
    mut swarms: Query<PreparedSwarm>,
) {
    let mut changed = changes.modified();
    // Bevy tells of an edit once a frame, which is too late for the step that it was made for.
    if clock.round() == Round::Step && params.stores.effects.is_changed() {
        let effects =
            swarms.iter().map(|item| (item.swarm.effect().id(), item.preparation.taken.as_deref()));
        let edited = effects.filter(|&(id, taken)| {
            taken.is_some_and(|taken| params.stores.effects.get(id).is_some_and(|now| now != taken))
        });
        changed.extend(edited.map(|(id, _)| id.untyped()));
    }
    params.materials.forget_changed(&changed, &params.stores.shaders);
    if params.compute.as_ref().is_some_and(Res::is_changed) {
        *params.behaviours = default();
    }
    let failures = changes.new_failures(&changed);
    let has_news = (params.has_news() | changes.has_removed_effect()) || !failures.is_empty();
    // A browser may refuse a buffer at any time.
    let answers_late =
        params.compute.as_ref().is_some_and(|compute| compute.allocator().answers_late());
    let frame = journal.stamp().frame;
    for mut item in &mut swarms {
        if !changed.is_empty() {
            item.note_changes(&changed);
        }
        if item.is_disabled {
            // It may miss news, so it is looked at when it comes back.
            item.preparation.is_loading = true;
            continue;
        }
        let is_due = || answers_late || is_upkeep_due(item.entity, frame) || item.is_stale();
        let is_concerned = has_news
            || item.seed.is_changed()
            || (!changed.is_empty() && !item.preparation.is_settled());
        if !is_concerned && (item.is_dormant || !is_due()) {
            continue;
        }
        let entity = item.entity;
        let effect_id = |current: &CurrentState| current.as_ref().map(|state| state.compiled.id);
        let old_effect = effect_id(&item.current);
        params.survive_loss(&mut item);
        if item.current.is_none() && item.faults.is_retry_due() {
            item.preparation.source = None;
        }
        // The asset server has logged a reload that failed, and kept the old effect.
        let effect = item.swarm.effect().id();
        for (_, cause) in failures
            .iter()
            .filter(|(id, _)| *id == effect && params.stores.effects.contains(effect))
        {
            commands.trigger(SwarmFault { entity, error: unusable("effect", cause.clone()) });
        }

        let effect_error = match params.take_effect(&mut item) {
            Err(NotReady::Fault(error)) => Some(error),
            Ok(()) | Err(NotReady::Loading) => None,
        };
        let has_points = item.queue.points.is_empty()
            || params
                .fetch_points(&mut item.queue.points, |error| commands.queue(fault(entity, error)));
        let has_kernels = params.compile(&mut item);
        let has_colliders = item.current.0.as_ref().is_none_or(|state| {
            let SwarmState { compiled, particles, .. } = state;
            let features = params.scene.features_for(compiled.layers_in_use);
            params.scene.layers.loading & compiled.layers_in_use == 0
                || !MotionVariant::new(particles.layout(), &compiled.effect, features).collides
        });
        let has_all = has_kernels == Ok(true) && has_points && has_colliders;
        let can_run = |state: &SwarmState| {
            state.particles.gpu().is_none_or(|gpu| gpu.can_run(&state.compiled))
        };
        let runs_on =
            item.family.has_started(&item.current) && item.current.0.as_ref().is_some_and(can_run);
        let preparation = &mut *item.preparation;
        (preparation.is_ready, preparation.has_points) = (has_all || runs_on, has_all);
        preparation.is_loading = has_kernels == Ok(false)
            || !has_points
            || !has_colliders
            || preparation.pending.is_some();
        let error = effect_error.or(has_kernels.err());
        if matches!(error, Some(SwarmError::Compute(ComputeError::OutOfMemory { .. }))) {
            item.faults.retry_later();
        }
        if let Some(error) = error.filter(|error| item.faults.latest.as_ref() != Some(error)) {
            item.faults.latest = Some(error.clone());
            commands.queue(fault(entity, error));
        }
        if item.preparation.failure(&item.current, &item.faults).is_some() {
            *item.queue = default();
        }
        if item.is_dormant
            && !(item.preparation.is_settled() && effect_id(&item.current) == old_effect)
        {
            commands.queue(wake(entity));
        }
    }
    params.behaviours.end_frame();
}
