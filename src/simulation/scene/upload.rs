//! The scene's buffer on the GPU.

use std::sync::Arc;

use bevy::prelude::*;

use super::step::SceneStep;
use crate::{
    forces::images::{FieldImages, SLOT_NAMES, VOLUME_SLOTS},
    gpu::{buffer::GpuBuffer, context::Compute, dispatch::Dispatch, error::ComputeError},
    simulation::colliders::heightfield::PlacedHeightfield,
};

#[derive(Clone)]
pub(crate) struct SceneBuffer {
    compute: Compute,
    pub buffer: GpuBuffer<UVec4>,
    /// What the buffer holds, so that only changes are uploaded.
    heightfields: Arc<[PlacedHeightfield]>,
    entries: Arc<[UVec4]>,
    /// Bound in the slots that have no image.
    blank_volume: Handle<Image>,
    blank_flat: Handle<Image>,
}

impl SceneBuffer {
    /// Keeps the old one, unless its device is lost.
    pub(super) fn renew(old: Option<Self>, compute: &Compute) -> Result<Self, ComputeError> {
        if let Some(old) = old.filter(|old| !old.compute.is_lost()) {
            return Ok(old);
        }
        let blank = |dimension| {
            compute.image(Image::new_uninit(
                default(),
                dimension,
                wgpu::TextureFormat::Rgba8Unorm,
                default(),
            ))
        };
        Ok(Self {
            compute: compute.clone(),
            buffer: compute.labelled("colliders and force fields", 64)?,
            heightfields: default(),
            entries: default(),
            blank_volume: blank(wgpu::TextureDimension::D3)?,
            blank_flat: blank(wgpu::TextureDimension::D2)?,
        })
    }

    /// Writes what has changed.
    pub(super) fn update(&mut self, step: &SceneStep) -> Result<Self, ComputeError> {
        let (first_slot, len) = (step.index.first_collider as usize, step.entries.len());
        if self.buffer.len() < first_slot + len {
            self.compute.resize(&self.buffer, first_slot + len + len.min(1 << 16))?;
        }
        for placed in step.heightfields.iter().filter(|placed| !self.heightfields.contains(placed))
        {
            placed.upload(&self.compute, &self.buffer)?;
        }
        if self.entries != step.entries || self.heightfields != step.heightfields {
            self.compute.write(&self.buffer, first_slot, &step.entries)?;
        }
        (self.heightfields, self.entries) = (step.heightfields.clone(), step.entries.clone());
        Ok(self.clone())
    }
}

impl SceneStep {
    /// Its buffer, or why a swarm that needs one cannot step.
    pub fn on_gpu(&self) -> Result<Option<&SceneBuffer>, ComputeError> {
        self.buffer.as_ref().map(|buffer| buffer.as_ref().map_err(Clone::clone)).transpose()
    }

    /// Binds what the general kernel reads of it. `own_images` is given if the kernel samples vector fields.
    pub fn bind<'a>(
        &self,
        dispatch: Dispatch<'a>,
        own_images: Option<&FieldImages>,
        with_depth: bool,
    ) -> Dispatch<'a> {
        let Ok(Some(SceneBuffer { buffer, blank_volume, blank_flat, .. })) = self.on_gpu() else {
            return dispatch;
        };
        let mut dispatch =
            dispatch.uniform("scene_index", self.index).bind_if_used("scene", buffer);
        for (slot, image) in
            own_images.iter().flat_map(|own| self.images_for(own).into_iter().enumerate())
        {
            let blank = if slot < VOLUME_SLOTS { blank_volume } else { blank_flat };
            dispatch = dispatch.bind(SLOT_NAMES[slot], image.unwrap_or(blank));
        }
        if with_depth {
            let (image, view) = self
                .depth
                .as_ref()
                .map_or((blank_flat, default()), |depth| (&depth.image, depth.view));
            dispatch = dispatch.bind("scene_depth", image).uniform("depth_view", view);
        }
        dispatch
    }
}
