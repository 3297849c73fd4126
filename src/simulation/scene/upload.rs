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

/// The most entries that a device can bind.
pub(super) fn most_entries(compute: &Compute) -> u64 {
    let limits = &compute.capabilities().limits;
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) / size_of::<UVec4>() as u64
}

impl SceneBuffer {
    /// Keeps the old one, unless its device is lost or has refused its memory.
    pub(super) fn renew(old: Option<Self>, compute: &Compute) -> Result<Self, ComputeError> {
        if let Some(old) = old.filter(|old| {
            !old.compute.is_lost()
                && compute.allocator().fault_of(&old.buffer.allocation()).is_none()
        }) {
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

    /// Writes what has changed, and says whether there was room. If not, that is reported.
    pub(super) fn update(&mut self, step: &SceneStep) -> bool {
        self.try_update(step).map_err(|error| self.compute.report(error)).is_ok()
    }

    fn try_update(&mut self, step: &SceneStep) -> Result<(), ComputeError> {
        const SPARE_ENTRIES: usize = 1 << 16;
        let (first_slot, len) = (step.index.first_collider as usize, step.entries.len());
        let needed = first_slot + len;
        if !(needed..=4 * needed + SPARE_ENTRIES).contains(&self.buffer.len()) {
            let most = most_entries(&self.compute) as usize;
            self.compute
                .resize(&self.buffer, (needed + len.min(SPARE_ENTRIES)).min(most).max(needed))?;
        }
        for placed in step.heightfields.iter().filter(|placed| !self.heightfields.contains(placed))
        {
            placed.upload(&self.compute, &self.buffer)?;
        }
        if self.entries != step.entries || self.heightfields != step.heightfields {
            self.compute.write(&self.buffer, first_slot, &step.entries)?;
        }
        (self.heightfields, self.entries) = (step.heightfields.clone(), step.entries.clone());
        Ok(())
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
            dispatch.uniform_if_used("scene_index", self.index).bind_if_used("scene", buffer);
        for (slot, image) in
            own_images.iter().flat_map(|own| self.images_for(own).into_iter().enumerate())
        {
            let blank = if slot < VOLUME_SLOTS { blank_volume } else { blank_flat };
            dispatch = dispatch.bind_if_used(SLOT_NAMES[slot], image.unwrap_or(blank));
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
