//! Cameras that draw into images, and what they see.

use std::sync::{Arc, Mutex};

use bevy::{
    camera::RenderTarget,
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    prelude::*,
    render::{
        RenderApp,
        render_resource::{PipelineCache, TextureFormat, TextureUsages},
        view::screenshot::{Screenshot, ScreenshotCaptured},
    },
};
use bevy_motes::prelude::*;

use super::Rig;

impl Rig {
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

    /// What some cameras see in the next frame.
    pub fn shoot<const N: usize>(&mut self, cameras: [Entity; N]) -> [Image; N] {
        let shots = cameras.map(|camera| self.ask_for_shot(camera));
        shots.map(|taken| self.until("a screenshot", |_| taken.lock().unwrap().take()))
    }

    /// What a camera sees in each of the next frames.
    pub fn film(&mut self, camera: Entity, frames: u32) -> Vec<Image> {
        self.film_and_then(camera, frames, |_| {})
    }

    /// As [`film`](Self::film), but no time goes by while the pictures come back.
    pub fn film_and_pause(&mut self, camera: Entity, frames: u32) -> Vec<Image> {
        self.film_and_then(camera, frames, |rig| rig.clock().pause())
    }

    fn film_and_then(&mut self, camera: Entity, frames: u32, then: fn(&mut Self)) -> Vec<Image> {
        let shoot = |_| {
            let taken = self.ask_for_shot(camera);
            self.frame();
            taken
        };
        let shots: Vec<_> = (0..frames).map(shoot).collect();
        then(self);
        shots
            .iter()
            .map(|taken| self.until("a screenshot", |_| taken.lock().unwrap().take()))
            .collect()
    }

    fn ask_for_shot(&mut self, camera: Entity) -> Arc<Mutex<Option<Image>>> {
        let target = self.get::<RenderTarget>(camera).as_image().unwrap().clone();
        let taken = Arc::<Mutex<Option<Image>>>::default();
        let slot = taken.clone();
        self.world().spawn(Screenshot::image(target)).observe(
            move |shot: On<ScreenshotCaptured>| *slot.lock().unwrap() = Some(shot.image.clone()),
        );
        taken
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
