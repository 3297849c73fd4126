//! What all examples share: their common flags, runs that end by themselves, and a camera.
#![allow(dead_code, unused_imports, reason = "each example needs a different part")]

mod backdrop;
mod orbit;
mod picture;
mod script;

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    time::Duration,
};

use bevy::{
    app::ScheduleRunnerPlugin,
    log::{DEFAULT_FILTER, LogPlugin},
    prelude::*,
    render::{
        RenderPlugin, pipelined_rendering::PipelinedRenderingPlugin, renderer::RenderAdapterInfo,
    },
    window::ExitCondition,
    winit::WinitPlugin,
};
use bevy_motes::prelude::*;

pub use backdrop::{Props, caption, gradient, matte, unlit};
pub use orbit::Orbit;
pub use picture::{png_path, save_png};
pub use script::{LastStep, Pending};

/// The flags of every example.
#[derive(clap::Parser, Clone, Debug)]
#[command(mut_args = allow_minus)]
pub struct Flags {
    /// Open no window, and end after the last step
    #[arg(long)]
    pub headless: bool,
    /// Take this many steps, one a frame, and end
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    /// Save a picture of the last step, and end
    #[arg(long, value_name = "FILE.png", value_parser = picture::png_path)]
    pub screenshot: Option<PathBuf>,
    #[arg(skip)]
    must_end: bool,
}

impl Flags {
    /// Makes the run end by itself if the example has a file to write.
    pub fn ending_if(&self, must_end: bool) -> Self {
        Self { must_end, ..self.clone() }
    }

    /// An app with Bevy's plugins and ours. A run that must end takes `default_steps` unless told.
    pub fn app(&self, title: &str, default_steps: u64) -> App {
        let headless = self.headless || !has_display();
        let ends = headless || self.must_end || self.steps.is_some() || self.screenshot.is_some();
        if headless && !self.headless {
            eprintln!(
                "There is no display, so this runs headless; --screenshot FILE.png saves a picture."
            );
        }
        let mut plugins = DefaultPlugins
            .set(WindowPlugin {
                primary_window: (!headless).then(|| Window { title: title.into(), ..default() }),
                exit_condition: if headless {
                    ExitCondition::DontExit
                } else {
                    ExitCondition::OnAllClosed
                },
                ..default()
            })
            .set(AssetPlugin {
                file_path: asset_folder(),
                watch_for_changes_override: Some(!ends),
                ..default()
            })
            .set(RenderPlugin { synchronous_pipeline_compilation: ends, ..default() })
            .set(LogPlugin {
                filter: format!("{DEFAULT_FILTER},bevy_render::view::window::screenshot=warn"),
                ..default()
            });
        // A run that ends sees the results of each step in a frame of their own.
        if ends {
            plugins = plugins.disable::<PipelinedRenderingPlugin>();
        }
        if headless {
            plugins = plugins
                .disable::<WinitPlugin>()
                .add(ScheduleRunnerPlugin::run_loop(Duration::ZERO));
        }
        let mut app = App::new();
        app.add_plugins((plugins, MotesPlugins, orbit::plugin))
            .insert_resource(ClearColor(Color::BLACK));
        app.set_error_handler(|error, _| {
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

/// One of three counts: for a software adapter, a built-in GPU, and a graphics card.
pub fn suitable(adapter: &RenderAdapterInfo, [software, integrated, discrete]: [u32; 3]) -> u32 {
    match adapter.device_type {
        wgpu::DeviceType::Cpu => software,
        wgpu::DeviceType::DiscreteGpu => discrete,
        _ => integrated,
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
