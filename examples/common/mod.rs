//! What all examples share: their common flags, runs that end by themselves, and a camera.
#![allow(dead_code, unused_imports, reason = "each example needs a different part")]

mod backdrop;
mod orbit;
mod picture;
mod script;
#[cfg(target_family = "wasm")]
mod web;

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    time::Duration,
};

use bevy::{
    app::ScheduleRunnerPlugin,
    asset::io::{AssetSource, AssetSourceBuilder},
    ecs::system::SystemParam,
    log::{DEFAULT_FILTER, LogPlugin},
    prelude::*,
    render::{RenderPlugin, renderer::RenderAdapterInfo, settings::WgpuSettings},
    window::ExitCondition,
    winit::WinitPlugin,
};
use bevy_motes::prelude::*;

pub use backdrop::{Props, caption, gradient, matte, unlit};
pub use orbit::Orbit;
pub use picture::{png_path, save_png};
pub use script::{LastStep, Loading, Pending, Playing};

/// The flags of every example.
#[derive(clap::Parser, Clone, Debug)]
#[command(mut_args = allow_minus)]
pub struct Flags {
    /// Open no window, and end after the last step
    #[arg(long)]
    pub headless: bool,
    /// Simulate on the CPU. With --headless and no picture, that needs no graphics driver
    #[arg(long)]
    pub cpu: bool,
    /// Take this many steps, one a frame, and end
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    /// Save a picture of the last step, and end
    #[arg(long, value_name = "FILE.png", value_parser = picture::png_path)]
    pub screenshot: Option<PathBuf>,
    #[arg(skip)]
    must_end: bool,
    #[arg(skip)]
    is_pixel_art: bool,
    #[arg(skip)]
    user_folder: Option<PathBuf>,
}

impl Flags {
    /// Makes the run end by itself if the example has a file to write.
    pub fn ending_if(&self, must_end: bool) -> Self {
        Self { must_end, ..self.clone() }
    }

    /// Shows each texel of an image as a sharp square.
    pub fn for_pixel_art(self) -> Self {
        Self { is_pixel_art: true, ..self }
    }

    /// Lets the asset source `user` read a folder.
    pub fn reading(self, user_folder: Option<PathBuf>) -> Self {
        Self { user_folder, ..self }
    }

    /// For an example that runs kernels of its own.
    pub fn needing_gpu(self) -> Self {
        if self.cpu {
            fail("this example runs its own kernels, which need a GPU; leave out --cpu");
        }
        self
    }

    /// Whether the run ends by itself.
    pub fn ends(&self) -> bool {
        let is_asked = self.must_end || self.steps.is_some() || self.screenshot.is_some();
        is_asked || self.headless || !has_display()
    }

    /// An app with Bevy's plugins and ours. A run that must end takes `default_steps` unless told.
    pub fn app(&self, title: &str, default_steps: u64) -> App {
        let headless = self.headless || !has_display();
        let ends = self.ends();
        if headless && !self.headless {
            eprintln!(
                "There is no display, so this runs headless; --screenshot FILE.png saves a picture."
            );
        }
        let mut renderer = WgpuSettings::default();
        renderer.backends.take_if(|_| self.cpu && headless && self.screenshot.is_none());
        let mut filter = format!("{DEFAULT_FILTER},bevy_render::view::window::screenshot=warn");
        if renderer.backends.is_none() {
            // These complain of the missing renderer, which was asked for.
            filter += ",bevy_render=off,bevy_gizmos_render=off";
        }
        let window = Window {
            title: title.into(),
            canvas: Some("canvas".into()),
            fit_canvas_to_parent: true,
            ..default()
        };
        let mut plugins = DefaultPlugins
            .set(WindowPlugin {
                primary_window: (!headless).then_some(window),
                exit_condition: if headless {
                    ExitCondition::DontExit
                } else {
                    ExitCondition::OnAllClosed
                },
                ..default()
            })
            .set(AssetPlugin {
                file_path: asset_folder(),
                watch_for_changes_override: Some(!ends && !cfg!(target_family = "wasm")),
                meta_check: bevy::asset::AssetMetaCheck::Never,
                ..default()
            })
            .set(RenderPlugin {
                render_creation: renderer.into(),
                synchronous_pipeline_compilation: ends,
                ..default()
            })
            .set(if self.is_pixel_art { ImagePlugin::default_nearest() } else { default() })
            .set(LogPlugin { filter, ..default() });
        // A run that ends sees the results of each step in a frame of their own.
        #[cfg(not(target_family = "wasm"))]
        if ends {
            plugins =
                plugins.disable::<bevy::render::pipelined_rendering::PipelinedRenderingPlugin>();
        }
        if headless {
            plugins = plugins
                .disable::<WinitPlugin>()
                .add(ScheduleRunnerPlugin::run_loop(Duration::ZERO));
        }
        let mut app = App::new();
        if let Some(folder) = &self.user_folder {
            let reader = AssetSource::get_default_reader(folder.to_string_lossy().into());
            app.register_asset_source("user", AssetSourceBuilder::new(reader));
        }
        app.add_plugins((plugins, MotesPlugins, orbit::plugin))
            .insert_resource(ClearColor(Color::BLACK));
        if self.cpu {
            app.insert_resource(BackendSettings::forcing(Backend::Cpu));
        }
        #[cfg(target_family = "wasm")]
        app.add_systems(Update, web::report);
        #[cfg(not(target_family = "wasm"))]
        app.add_observer(spare_software_adapter).set_error_handler(|error, _| {
            fail(error.to_string().lines().next().unwrap_or_default())
        });
        if ends {
            app.add_plugins((
                script::ScriptPlugin { steps: self.steps.unwrap_or(default_steps) },
                picture::PicturePlugin { headless, path: self.screenshot.clone() },
            ));
        }
        app
    }
}

/// With MSAA, lavapipe takes minutes over a frame of many small, lit triangles.
fn spare_software_adapter(
    added: On<Add, Camera>,
    mut commands: Commands,
    adapter: Option<Res<RenderAdapterInfo>>,
) {
    if adapter.is_some_and(|adapter| adapter.device_type == wgpu::DeviceType::Cpu) {
        commands.entity(added.entity).insert(Msaa::Off);
    }
}

/// What an example runs on.
#[derive(SystemParam)]
pub struct Machine<'w> {
    adapter: Option<Res<'w, RenderAdapterInfo>>,
    compute: Option<Res<'w, Compute>>,
    settings: Res<'w, BackendSettings>,
}

impl Machine<'_> {
    /// One of three counts: for the CPU or a software adapter, a built-in GPU, and a graphics card.
    pub fn suitable(&self, [software, integrated, discrete]: [u32; 3]) -> u32 {
        let on_gpu = self.compute.is_some() && self.settings.forced != Some(Backend::Cpu);
        match self.adapter.as_ref().filter(|_| on_gpu).map(|adapter| adapter.device_type) {
            Some(wgpu::DeviceType::DiscreteGpu) => discrete,
            Some(wgpu::DeviceType::IntegratedGpu) => integrated,
            _ => software,
        }
    }
}

/// Lets any number or list of numbers start with a minus sign.
fn allow_minus(arg: clap::Arg) -> clap::Arg {
    let is_file = arg.get_value_names().is_some_and(|names| names[0].starts_with("FILE"));
    let is_number = arg.get_action().takes_values() && !is_file;
    arg.allow_hyphen_values(is_number)
}

fn has_display() -> bool {
    !cfg!(target_os = "linux") || std::env::var_os("DISPLAY").is_some_and(|name| !name.is_empty())
}

/// The project's `assets`, wherever the example is run from. A copied binary looks where Bevy does.
fn asset_folder() -> String {
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/assets");
    if Path::new(own).is_dir() { own } else { "assets" }.into()
}

/// Parses the path of a file to write, so that a long run does not fail at its very end.
pub fn output_path(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    let existed = path.symlink_metadata().is_ok();
    if existed && !path.is_file() && !path.is_dir() {
        // Opening a pipe would end its reader's input.
        return Ok(path);
    }
    let opened = std::fs::File::options().append(true).create(true).open(&path);
    opened.map_err(|error| format!("it cannot be written: {error}"))?;
    if !existed {
        _ = std::fs::remove_file(&path);
    }
    Ok(path)
}

/// Ends the program with an error, before the app has started.
pub fn fail(error: impl Display) -> ! {
    eprintln!("error: {error}");
    std::process::exit(1)
}
