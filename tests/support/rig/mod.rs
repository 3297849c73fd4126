//! A headless app on a real adapter, stepped by hand. Tests and benchmarks share it.
#![allow(dead_code, reason = "each user needs a different part")]

mod cameras;
mod devices;

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use bevy::{
    app::PluginsState,
    asset::io::{
        AssetSourceBuilder,
        memory::{Dir, MemoryAssetReader},
    },
    camera::CameraPlugin,
    core_pipeline::CorePipelinePlugin,
    mesh::MeshPlugin,
    prelude::*,
    render::{
        RenderPlugin,
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::PollType,
        renderer::{RenderAdapterInfo, RenderDevice},
    },
    time::TimeUpdateStrategy,
    window::ExitCondition,
};
use bevy_motes::{CheckBounds, ComputeError, GpuRead, ParticleState, SwarmError, prelude::*};

pub use self::devices::*;

/// One sixtieth of a second, rounded as a frame time is.
pub const FRAME: Duration = Duration::from_nanos(16_666_667);

/// Fails the test if the device, a kernel or a swarm reported a fault that nobody took.
pub struct Rig {
    pub app: App,
    pub device: Device,
    files: Dir,
    faults: Arc<Mutex<Vec<SwarmError>>>,
    errors: Arc<Mutex<Vec<ComputeError>>>,
}

impl Rig {
    pub fn new(device: Device) -> Self {
        Self::with(device, |_| {})
    }

    pub fn pipelined(device: Device) -> Self {
        Self::with(device, |app| _ = app.add_plugins(PipelinedRenderingPlugin))
    }

    /// With Bevy's meshes, materials and lights.
    pub fn with_lights(device: Device) -> Self {
        Self::with(device, Self::add_lights)
    }

    pub fn add_lights(app: &mut App) {
        // With gizmos compiled in, the lights need them.
        #[cfg(feature = "debug_overlay")]
        app.add_plugins(bevy::gizmos::GizmoPlugin);
        let pbr = bevy::pbr::PbrPlugin { gltf_enable_standard_materials: false, ..default() };
        app.add_plugins((bevy::light::LightPlugin, pbr));
    }

    /// The clock starts paused, and `step` drives it. With no adapter, Bevy panics.
    pub fn with(device: Device, configure: impl FnOnce(&mut App)) -> Self {
        Self::build(device, true, configure)
    }

    /// Its rendering is pipelined and its render pipelines compile in the background, as a game's do.
    pub fn with_late_pipelines(device: Device) -> Self {
        Self::build(device, false, |app| _ = app.add_plugins(PipelinedRenderingPlugin))
    }

    fn build(
        device: Device,
        synchronous_pipeline_compilation: bool,
        configure: impl FnOnce(&mut App),
    ) -> Self {
        let (mut app, files) = (App::new(), Dir::default());
        let root = files.clone();
        let reader = move || Box::new(MemoryAssetReader { root: root.clone() }) as _;
        app.register_asset_source("files", AssetSourceBuilder::new(reader));
        app.add_plugins((
            MinimalPlugins,
            AssetPlugin { watch_for_changes_override: Some(false), ..default() },
        ));
        if device != Device::NoRenderer {
            app.add_plugins((
                TransformPlugin,
                WindowPlugin {
                    primary_window: None,
                    exit_condition: ExitCondition::DontExit,
                    ..default()
                },
                RenderPlugin {
                    render_creation: device.settings().into(),
                    synchronous_pipeline_compilation,
                    ..default()
                },
                ImagePlugin::default(),
                MeshPlugin,
                CameraPlugin,
                CorePipelinePlugin,
            ));
        }
        app.add_plugins(MotesPlugins).insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
        app.world_mut().resource_mut::<SimulationClock>().pause();
        if device.checks_bounds() {
            app.init_resource::<CheckBounds>();
        }

        let (faults, errors) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<Mutex<Vec<_>>>::default());
        let (fault_log, error_log) = (faults.clone(), errors.clone());
        app.add_observer(move |fault: On<SwarmFault>| {
            fault_log.lock().unwrap().push(fault.error.clone())
        });
        app.add_systems(Update, move |mut messages: MessageReader<ComputeError>| {
            error_log.lock().unwrap().extend(messages.read().cloned());
        });
        configure(&mut app);

        while app.plugins_state() == PluginsState::Adding {
            bevy::tasks::tick_global_task_pools_on_main_thread();
        }
        app.finish();
        app.cleanup();
        if let Some(device) = app.world().get_resource::<RenderDevice>() {
            device.wgpu_device().on_uncaptured_error(Arc::new(|error| panic!("{error}")));
        }
        let mut rig = Self { app, device, files, faults, errors };
        // The first frame has no duration.
        rig.frame();
        rig
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn compute(&self) -> Compute {
        self.app.world().resource::<Compute>().clone()
    }

    /// What the plugin holds on the GPU, if there is one.
    pub fn storage_bytes(&self) -> u64 {
        self.app
            .world()
            .get_resource::<Compute>()
            .map_or(0, |compute| compute.memory().storage_bytes)
    }

    pub fn adapter(&self) -> String {
        self.app.world().resource::<RenderAdapterInfo>().name.clone()
    }

    pub fn is_software(&self) -> bool {
        self.app.world().resource::<RenderAdapterInfo>().device_type == wgpu::DeviceType::Cpu
    }

    pub fn clock(&mut self) -> Mut<'_, SimulationClock> {
        self.world().resource_mut()
    }

    pub fn wait_for_gpu(&self) {
        if let Some(device) = self.app.world().get_resource::<RenderDevice>() {
            device.poll(PollType::wait_indefinitely()).unwrap();
        }
    }

    /// Runs a frame and lets the GPU finish it.
    pub fn frame(&mut self) {
        self.app.update();
        self.wait_for_gpu();
    }

    pub fn frames(&mut self, count: u32) {
        (0..count).for_each(|_| self.frame());
    }

    /// Takes steps, one a frame.
    pub fn step(&mut self, count: u32) {
        for _ in 0..count {
            self.clock().step_once();
            self.frame();
        }
    }

    pub fn set_frame_time(&mut self, time: Duration) {
        self.world().insert_resource(TimeUpdateStrategy::ManualDuration(time));
    }

    pub fn set_game_speed(&mut self, speed: f32) {
        self.world().resource_mut::<Time<Virtual>>().set_relative_speed(speed);
    }

    /// Lets the clock run for `seconds` at `fps`, calling `before` with the time that each frame ends.
    pub fn run(&mut self, seconds: f32, fps: u32, mut before: impl FnMut(&mut Self, f32)) {
        self.set_frame_time(Duration::from_secs(1) / fps);
        self.clock().resume();
        for frame in 1..=(seconds * fps as f32).round() as u32 {
            before(self, frame as f32 / fps as f32);
            self.frame();
        }
        self.clock().pause();
    }

    /// Runs frames until `probe` finds something.
    pub fn until<T>(&mut self, what: &str, mut probe: impl FnMut(&mut Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = probe(self) {
                return found;
            }
            assert!(
                start.elapsed() < Duration::from_secs(300),
                "gave up waiting for {what}; faults: {:?} {:?}",
                self.faults,
                self.errors
            );
            self.frame();
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Saves a file, and has it reloaded if it is in use. Returns its asset path.
    pub fn save(&mut self, name: &str, text: &str) -> String {
        self.files.insert_asset_text(name.as_ref(), text);
        let (server, path) = (self.world().resource::<AssetServer>(), format!("files://{name}"));
        if server.get_path_id(&path).is_some() {
            server.reload(&path);
        }
        path
    }

    /// A kernel from text, which needs no frame to load.
    pub fn kernel(&self, text: &str, name: &str) -> Kernel {
        self.compute().kernel(Shader::from_wgsl(text.to_owned(), "inline.wgsl"), name)
    }

    /// Runs frames until a read ends.
    pub fn finish<O: Send + Sync>(&mut self, mut read: GpuRead<O>) -> ReadResult<O> {
        self.until("a read", |_| bevy::tasks::futures::check_ready(&mut read))
    }

    pub fn effect(&mut self, effect: Effect) -> Handle<Effect> {
        self.world().resource_mut::<Assets<Effect>>().add(effect)
    }

    /// An effect that stays loading until the second result is dropped.
    pub fn late_effect(&mut self, effect: Effect) -> (Handle<Effect>, Arc<()>) {
        let gate = Arc::new(());
        let closed = Arc::downgrade(&gate);
        let handle = self.world().resource::<AssetServer>().add_async(async move {
            while closed.strong_count() > 0 {
                bevy::tasks::futures_lite::future::yield_now().await;
            }
            Ok::<_, std::io::Error>(effect)
        });
        (handle, gate)
    }

    pub fn add<A: Asset>(&mut self, asset: impl Into<A>) -> Handle<A> {
        self.world().resource_mut::<Assets<A>>().add(asset)
    }

    /// Keeps every event of one type from now on.
    pub fn record<E: Event + Clone>(&mut self) -> impl Fn() -> Vec<E> + use<E> {
        let log = Arc::<Mutex<Vec<E>>>::default();
        let own = log.clone();
        self.world()
            .add_observer(move |event: On<E>| own.lock().unwrap().push(event.event().clone()));
        move || log.lock().unwrap().clone()
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world().spawn(bundle).id()
    }

    pub fn insert(&mut self, entity: Entity, bundle: impl Bundle) {
        self.world().entity_mut(entity).insert(bundle);
    }

    pub fn get_mut<C: Component<Mutability = bevy::ecs::component::Mutable>>(
        &mut self,
        entity: Entity,
    ) -> Mut<'_, C> {
        self.world().get_mut(entity).unwrap()
    }

    /// Waits until no swarm has anything to load or compile, as after a change that needs other kernels.
    pub fn settle_all(&mut self) {
        self.frames(2);
        let are_ready = |swarms: Swarms| swarms.are_ready();
        self.until("all swarms", |rig| {
            rig.world().run_system_cached(are_ready).unwrap().then_some(())
        });
    }

    pub fn edit(&mut self, effect: &Handle<Effect>, edit: impl FnOnce(&mut Effect)) {
        edit(&mut self.world().resource_mut::<Assets<Effect>>().get_mut(effect).unwrap());
    }

    /// Spawns a swarm and waits until it is running.
    pub fn swarm(&mut self, effect: Effect) -> Entity {
        let effect = self.effect(effect);
        let swarm = self.world().spawn(Swarm::new(effect)).id();
        assert_eq!(self.settle(swarm), SwarmStatus::Running);
        swarm
    }

    /// Spawns an emitter of an effect's shared swarm.
    pub fn place(&mut self, effect: &Handle<Effect>, position: Vec3) -> Entity {
        self.spawn((Emitter::new(effect), Transform::from_translation(position)))
    }

    /// The swarm that an emitter feeds, once all swarms are running.
    pub fn swarm_fed_by(&mut self, emitter: Entity) -> Entity {
        self.settle_all();
        self.get::<FeedsSwarm>(emitter).swarm()
    }

    /// Waits until a swarm runs or has failed.
    pub fn settle(&mut self, swarm: Entity) -> SwarmStatus {
        self.until("a swarm to start", |rig| {
            Some(rig.get::<SwarmStatus>(swarm).clone())
                .filter(|status| *status != SwarmStatus::Waiting)
        })
    }

    /// A running swarm that holds `points`.
    pub fn swarm_of(&mut self, effect: Effect, points: &[Point]) -> Entity {
        let swarm = self.swarm(effect);
        self.world().trigger(SpawnPoints::new(swarm, points.iter().copied().collect()));
        self.frame();
        self.settle(swarm);
        swarm
    }

    pub fn get<C: Component>(&self, entity: Entity) -> &C {
        self.app.world().get(entity).unwrap()
    }

    /// The statistics of all steps so far. The clock must be paused.
    pub fn stats(&mut self, swarm: Entity) -> SwarmStats {
        self.frames(3);
        self.get::<SwarmStats>(swarm).clone()
    }

    fn read<S: Component>(&mut self, swarm: Entity, request: impl Component) -> S {
        self.world().entity_mut(swarm).remove::<S>().insert(request);
        self.until("a snapshot", |rig| rig.world().entity_mut(swarm).take::<S>())
    }

    pub fn snapshot(&mut self, swarm: Entity) -> ParticleSnapshot {
        self.read(swarm, ReadParticles::once())
    }

    /// The particles in the order of their birth.
    pub fn particles(&mut self, swarm: Entity) -> Vec<ParticleState> {
        let mut particles: Vec<_> = self.snapshot(swarm).iter().collect();
        particles.sort_by_key(|particle| particle.id);
        particles
    }

    pub fn octree(&mut self, swarm: Entity, request: ReadOctree) -> OctreeSnapshot {
        self.read(swarm, request)
    }

    pub fn take_faults(&mut self) -> Vec<SwarmError> {
        std::mem::take(&mut self.faults.lock().unwrap())
    }

    pub fn take_errors(&mut self) -> Vec<ComputeError> {
        std::mem::take(&mut self.errors.lock().unwrap())
    }

    /// Drops the app as it is, with no last frame.
    pub fn quit(&mut self) {
        self.app = App::empty();
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() && self.app.world().contains_resource::<SimulationClock>() {
            // An overrun in the last dispatch takes a few frames to be reported.
            self.frames(if self.device.checks_bounds() { 5 } else { 1 });
            assert_eq!((self.take_faults(), self.take_errors()), (vec![], vec![]));
        }
    }
}
