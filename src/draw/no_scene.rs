//! Takes the place of `scene.rs` without the cargo feature `pbr`.

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{render_phase::TrackedRenderPass, render_resource::Texture, view::RetainedViewEntity},
};

use super::{
    liquid::behind::MeshesBehind,
    pipeline::{SceneKey, ViewBindings},
    shadows::ShadowLight,
};

#[derive(SystemParam)]
pub(super) struct Lights;

impl Lights {
    pub fn key_of(&self, _: &RetainedViewEntity) -> Option<SceneKey> {
        None
    }

    pub fn sees_glass(&self, _: &RetainedViewEntity) -> bool {
        false
    }

    pub fn bindings(&self, _: u64) -> Option<ViewBindings> {
        None
    }
}

#[derive(SystemParam)]
pub(super) struct ShadowLights;

impl ShadowLights {
    pub fn iter(&self) -> impl Iterator<Item = ShadowLight> {
        std::iter::empty()
    }
}

#[derive(Component)]
pub(super) struct ShadowViewMarker;

#[derive(SystemParam)]
pub(super) struct ShadowPhase;

impl ShadowPhase {
    pub fn set(&mut self, _: &RetainedViewEntity, _: bool) {}
}

#[derive(Component)]
pub(super) struct CameraFog;

#[derive(Component)]
pub(super) struct LitView;

pub(super) fn bind(_: &LitView, _: &mut TrackedRenderPass) {}

pub(super) fn main_transmissive_pass_3d() {}

pub(super) fn draw_glass(
    _: &World,
    _: (Entity, &RetainedViewEntity),
    _: &mut TrackedRenderPass,
) -> bool {
    false
}

pub(super) fn glass_background(_: &World, _: Entity) -> Option<&Texture> {
    None
}

pub(super) fn draw_glass_behind(_: &MeshesBehind, _: &mut TrackedRenderPass) {}
