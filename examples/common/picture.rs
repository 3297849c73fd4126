//! Draws without a window, and saves the picture of the last step.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use bevy::{
    camera::{RenderTarget, ShadowLodOrigin},
    prelude::*,
    render::{
        RenderApp,
        render_resource::{PipelineCache, TextureFormat},
        view::screenshot::{Screenshot, ScreenshotCaptured},
    },
};

use super::script::{LastStep, Pending};

/// Text, gizmos and read-back results each take a frame or two to show.
const SETTLING_FRAMES: u32 = 5;

pub fn png_path(text: &str) -> Result<PathBuf, String> {
    if !text.to_lowercase().ends_with(".png") {
        return Err("pictures are saved as PNG; end the name with .png".into());
    }
    super::output_path(text)
}

pub(super) struct PicturePlugin {
    pub headless: bool,
    pub path: Option<PathBuf>,
}

/// What cameras draw on when there is no window.
#[derive(Resource)]
struct Canvas(Handle<Image>);

/// The frames in a row in which no render pipeline was compiling.
#[derive(Resource, Clone, Default)]
struct SettledFrames(Arc<AtomicU32>);

#[derive(Component)]
struct Picture(PathBuf);

impl Plugin for PicturePlugin {
    fn build(&self, app: &mut App) {
        if self.headless {
            let image = Image::new_target_texture(1280, 720, TextureFormat::Rgba8UnormSrgb, None);
            let canvas = Canvas(app.world_mut().resource_mut::<Assets<Image>>().add(image));
            app.insert_resource(canvas).add_observer(aim_at_canvas);
        }
        let Some(path) = self.path.clone() else {
            return;
        };
        let settled = SettledFrames::default();
        app.insert_resource(settled.clone()).add_systems(Update, take_picture).add_observer(
            move |_: On<LastStep>,
                  mut commands: Commands,
                  mut cameras: Query<&mut Camera>,
                  settled: Res<SettledFrames>| {
                cameras.iter_mut().for_each(|mut camera| camera.is_active = true);
                settled.0.store(0, Relaxed);
                commands.spawn((Picture(path.clone()), Pending));
            },
        );
        app.sub_app_mut(RenderApp).add_systems(
            ExtractSchedule,
            move |cache: Res<PipelineCache>| match cache.waiting_pipelines().next() {
                Some(_) => settled.0.store(0, Relaxed),
                None => _ = settled.0.fetch_add(1, Relaxed),
            },
        );
    }
}

/// Nobody sees the frames before the last, so the camera rests until then.
fn aim_at_canvas(
    added: On<Add, Camera>,
    mut commands: Commands,
    mut cameras: Query<&mut Camera>,
    canvas: Res<Canvas>,
) -> Result {
    cameras.get_mut(added.entity)?.is_active = false;
    commands.entity(added.entity).insert((
        RenderTarget::from(canvas.0.clone()),
        IsDefaultUiCamera,
        ShadowLodOrigin,
    ));
    Ok(())
}

fn take_picture(
    mut commands: Commands,
    picture: Single<(Entity, &Picture)>,
    settled: Res<SettledFrames>,
    canvas: Option<Res<Canvas>>,
) {
    if settled.0.load(Relaxed) < SETTLING_FRAMES {
        return;
    }
    let (entity, path) = (picture.0, picture.1.0.clone());
    let shot = canvas
        .map_or_else(Screenshot::primary_window, |canvas| Screenshot::image(canvas.0.clone()));
    // Bevy despawns the entity once the picture has arrived, which lets the run end.
    let save = move |shot: On<ScreenshotCaptured>| save_png(shot.image.clone(), &path);
    commands.entity(entity).remove::<Picture>().insert(shot).observe(save);
}

pub fn save_png(image: Image, path: &Path) -> Result {
    let pixels = image.try_into_dynamic()?.to_rgb8();
    pixels.save(path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    info!("wrote {}", path.display());
    Ok(())
}
