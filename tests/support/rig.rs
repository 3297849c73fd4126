//! A headless app on a real adapter, stepped by hand. Tests and benchmarks share it.
#![allow(dead_code, reason = "each user needs a different part")]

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
    camera::{CameraPlugin, RenderTarget},
    core_pipeline::{
        CorePipelinePlugin,
        tonemapping::{DebandDither, Tonemapping},
    },
    mesh::MeshPlugin,
    prelude::*,
    render::{
        RenderApp, RenderPlugin,
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::{PipelineCache, PollType, TextureFormat, TextureUsages},
        renderer::{RenderAdapterInfo, RenderDevice},
        settings::{WgpuFeatures, WgpuLimits, WgpuSettings, WgpuSettingsPriority},
        view::screenshot::{Screenshot, ScreenshotCaptured},
    },
    time::TimeUpdateStrategy,
    window::ExitCondition,
};
use bevy_motes::{ComputeError, GpuRead, ParticleState, SwarmError, prelude::*};

/// What the device is allowed to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// All that the adapter has, subgroups included.
    Native,
    /// The adapter's limits, on the portable paths.
    NoSubgroups,
    /// WebGPU's default limits and no optional features.
    WebGpu,
    /// As `WebGpu`, with so few workgroups in a row that small swarms need several rows.
    ShortRows,
    /// wgpu's downlevel limits, as on older phones. Swarms with an octree or neighbours run on the CPU.
    Downlevel,
    /// WebGL2's limits: swarms run on the CPU, and are drawn from textures.
    WebGl2,
    /// `MinimalPlugins`.
    NoRenderer,
}

/// The workgroups in a row of `Device::ShortRows`. No device has fewer than 65,535, and the sort needs 256.
pub const SHORT_ROW: u32 = 256;

/// A device for each backend.
pub const BACKENDS: [Device; 2] = [Device::Native, Device::WebGl2];

impl Device {
    pub fn settings(self) -> WgpuSettings {
        let native = WgpuSettings { priority: WgpuSettingsPriority::Functionality, ..default() };
        let limited = |limits| WgpuSettings {
            priority: WgpuSettingsPriority::WebGPU,
            limits,
            features: WgpuFeatures::empty(),
            ..default()
        };
        match self {
            Self::Native | Self::NoRenderer => native,
            Self::NoSubgroups => {
                WgpuSettings { disabled_features: Some(WgpuFeatures::SUBGROUP), ..native }
            }
            Self::WebGpu => limited(WgpuLimits::defaults()),
            Self::ShortRows => limited(WgpuLimits {
                max_compute_workgroups_per_dimension: SHORT_ROW,
                ..WgpuLimits::defaults()
            }),
            Self::Downlevel => limited(WgpuLimits::downlevel_defaults()),
            Self::WebGl2 => limited(WgpuLimits::downlevel_webgl2_defaults()),
        }
    }
}

/// Runs a test on the subgroup paths, and on the portable paths under WebGPU's default limits.
pub fn on_both_paths(test: impl Fn(&mut Rig)) {
    for device in [Device::Native, Device::WebGpu] {
        eprintln!("on {device:?}");
        let mut rig = Rig::new(device);
        let expected = device == Device::Native;
        assert_eq!(
            rig.compute().uses_subgroups(),
            expected,
            "the tests need an adapter with subgroups"
        );
        test(&mut rig);
    }
}

fn on(devices: &[Device], test: impl Fn(&mut Rig)) {
    for &device in devices {
        eprintln!("on {device:?}");
        test(&mut Rig::new(device));
    }
}

/// Runs a test on the GPU and on the CPU.
pub fn on_both_backends(test: impl Fn(&mut Rig)) {
    on(&BACKENDS, test);
}

/// Runs a test on both paths of the GPU and on the CPU, which is all that builds trees and grids.
pub fn on_every_path(test: impl Fn(&mut Rig)) {
    on_both_paths(&test);
    on(&[Device::WebGl2], test);
}

/// Runs a test on both paths of the GPU, on a small GPU, and on the CPU.
pub fn everywhere(test: impl Fn(&mut Rig)) {
    on_every_path(&test);
    on(&[Device::Downlevel], test);
}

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
        Self::with(device, |app| {
            // With gizmos compiled in, the lights need them.
            #[cfg(feature = "debug_overlay")]
            app.add_plugins(bevy::gizmos::GizmoPlugin);
            app.add_plugins((bevy::light::LightPlugin, bevy::pbr::PbrPlugin::default()));
        })
    }

    /// The clock starts paused, and `step` drives it. With no adapter, Bevy panics.
    pub fn with(device: Device, configure: impl FnOnce(&mut App)) -> Self {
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
                    synchronous_pipeline_compilation: true,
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

    /// Lets the clock run for `seconds` at `fps`, calling `before` with the time that each frame ends.
    pub fn run(&mut self, seconds: f32, fps: u32, mut before: impl FnMut(&mut Self, f32)) {
        self.world()
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / fps));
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

    /// Waits until no swarm is waiting, as after a change that needs other kernels.
    pub fn settle_all(&mut self) {
        self.frames(2);
        self.until("all swarms", |rig| {
            rig.world()
                .query::<&SwarmStatus>()
                .iter(rig.world())
                .all(|status| *status != SwarmStatus::Waiting)
                .then_some(())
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

    /// A camera that looks down -Z at `side` world units, drawn on black in `pixels` squared.
    pub fn camera(&mut self, side: f32, pixels: u32) -> Entity {
        let scaling_mode = bevy::camera::ScalingMode::Fixed { width: side, height: side };
        let projection =
            OrthographicProjection { scaling_mode, ..OrthographicProjection::default_3d() };
        self.spawn_camera(
            UVec2::splat(pixels),
            (
                Camera3d::default(),
                Projection::from(projection),
                Transform::from_xyz(0.0, 0.0, 100.0),
            ),
        )
    }

    /// As [`camera`](Self::camera), in 2D.
    pub fn camera_2d(&mut self, side: f32, pixels: u32) -> Entity {
        let scaling_mode = bevy::camera::ScalingMode::Fixed { width: side, height: side };
        let projection =
            OrthographicProjection { scaling_mode, ..OrthographicProjection::default_2d() };
        self.spawn_camera(UVec2::splat(pixels), (Camera2d, Projection::from(projection)))
    }

    pub fn spawn_camera(&mut self, pixels: UVec2, kind: impl Bundle) -> Entity {
        let mut image =
            Image::new_target_texture(pixels.x, pixels.y, TextureFormat::Rgba8UnormSrgb, None);
        image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
        let target = RenderTarget::from(self.world().resource_mut::<Assets<Image>>().add(image));
        let camera = Camera { clear_color: Color::BLACK.into(), ..default() };
        self.world()
            .spawn((kind, camera, target, Tonemapping::None, DebandDither::Disabled, Msaa::Off))
            .id()
    }

    /// Drops the app as it is, with no last frame.
    pub fn quit(&mut self) {
        self.app = App::empty();
    }

    /// What some cameras see in the next frame.
    fn shoot<const N: usize>(&mut self, cameras: [Entity; N]) -> [Image; N] {
        let shots = cameras.map(|camera| {
            let target = self.get::<RenderTarget>(camera).as_image().unwrap().clone();
            let taken = Arc::<Mutex<Option<Image>>>::default();
            let slot = taken.clone();
            self.world().spawn(Screenshot::image(target)).observe(
                move |shot: On<ScreenshotCaptured>| {
                    *slot.lock().unwrap() = Some(shot.image.clone())
                },
            );
            taken
        });
        shots.map(|taken| self.until("a screenshot", |_| taken.lock().unwrap().take()))
    }

    /// What a camera sees, once no render pipeline is waiting for its shaders.
    pub fn picture(&mut self, camera: Entity) -> Image {
        self.until("a picture", |rig| {
            rig.frames(2);
            let render = rig.app.get_sub_app(RenderApp);
            let is_ready = render.is_none_or(|render| {
                let cache = render.world().resource::<PipelineCache>();
                // With no compute shaders, one of Bevy's compute pipelines waits for ever.
                cache.waiting_pipelines().count()
                    <= usize::from(!rig.app.world().contains_resource::<Compute>())
            });
            let [image] = rig.shoot([camera]);
            (is_ready
                && image.get_color_at(image.width() / 2, image.height() / 2).unwrap().alpha()
                    == 1.0)
                .then_some(image)
        })
    }

    /// What some cameras see in the very frame that takes the next step.
    pub fn pictures_of_step<const N: usize>(&mut self, cameras: [Entity; N]) -> [Image; N] {
        cameras.iter().for_each(|&camera| _ = self.picture(camera));
        self.clock().step_once();
        self.shoot(cameras)
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() && self.app.world().contains_resource::<SimulationClock>() {
            self.frame();
            assert_eq!((self.take_faults(), self.take_errors()), (vec![], vec![]));
        }
    }
}
