//! What a swarm is drawn from in one frame, whichever camera draws it.

use std::sync::Arc;

use bevy::{
    ecs::{entity::EntityHashMap, system::SystemParam},
    prelude::*,
    render::renderer::RenderDevice,
};

use super::{
    appearance::Appearance,
    cameras::DrawCameraItem,
    data_texture::BufferSource,
    debug_proxy::DebugProxy,
    list::HasLights,
    look::{LookUniform, StorageForm},
    swarm_buffers::{SlabSources, SwarmBuffers},
    warnings::{CameraSupport, Warnings},
};
use crate::{gpu::context::Compute, simulation::swarm::view::SwarmViewItem};

/// What this app can draw with.
#[derive(SystemParam)]
pub(super) struct DrawDevice<'w> {
    pub compute: Option<Res<'w, Compute>>,
    render: Res<'w, RenderDevice>,
    has_lights: Option<Res<'w, HasLights>>,
}

impl DrawDevice<'_> {
    pub fn support_of(&self, camera: &DrawCameraItem) -> CameraSupport {
        CameraSupport {
            is_2d: camera.is_2d,
            has_lights: self.has_lights.is_some(),
            has_compute: self.compute.is_some(),
        }
    }
}

/// What the vertex stage needs of one swarm in one frame.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub sources: Arc<[BufferSource]>,
    pub look: LookUniform,
    pub slots: u32,
    /// See [`Appearance::style`].
    pub style: u64,
    /// It is that of this frame, so the swarm's particles can be listed.
    pub is_current: bool,
}

impl Snapshot {
    /// Gives `None` if it needs a larger data texture than the device has.
    pub fn take(
        swarm: &SwarmViewItem,
        proxy: Option<&DebugProxy>,
        appearance: &Appearance,
        slabs: &mut SlabSources,
        device: &DrawDevice,
        warnings: &mut Warnings,
    ) -> Option<Self> {
        let state = swarm.state()?;
        let (SwarmBuffers { sources, channels }, look, slots) = match proxy {
            Some(proxy) => (proxy.buffers(), appearance.look, proxy.count),
            None => {
                let look = appearance.look.in_frame(state, appearance.form, swarm.drawn);
                (slabs.buffers_of(state, appearance.form), look, state.particles.slots())
            }
        };
        let rows = || sources.iter().map(BufferSource::rows).sum::<u32>();
        if appearance.form == StorageForm::Texels
            && rows() > device.render.limits().max_texture_dimension_2d
        {
            warnings.ignore(
                swarm.entity,
                "drawing",
                "the swarm is larger than this device's textures; lower its capacity",
            );
            return None;
        }
        Some(Self {
            sources,
            look: look.with_channels(channels),
            slots,
            style: appearance.style,
            is_current: proxy.is_none(),
        })
    }

    /// A swarm's steps wait until a browser has confirmed its new buffers, and meanwhile it stays as it was drawn last.
    pub fn confirmed(
        self,
        swarm: Entity,
        device: &DrawDevice,
        last_drawn: &mut EntityHashMap<Snapshot>,
    ) -> Option<Snapshot> {
        if !device.compute.as_ref().is_some_and(|compute| compute.allocator().answers_late()) {
            return Some(self);
        }
        if self.sources.iter().all(BufferSource::is_confirmed) {
            last_drawn.insert(swarm, Snapshot { is_current: false, ..self.clone() });
            return Some(self);
        }
        last_drawn.get(&swarm).filter(|old| old.style == self.style).cloned()
    }
}
