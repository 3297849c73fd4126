//! The scene's buffer on the GPU.

use bevy::prelude::*;

use super::{
    layout::Changes,
    step::{DataVersion, SceneStep},
};
use crate::{
    forces::images::{FieldImages, SLOT_NAMES, VOLUME_SLOTS},
    gpu::{buffer::GpuBuffer, context::Compute, dispatch::Dispatch, error::ComputeError},
};

#[derive(Clone)]
pub(crate) struct SceneBuffer {
    compute: Compute,
    pub buffer: GpuBuffer<UVec4>,
    /// The data that the buffer holds, and what else it lacks. It lacks everything until it has data of some version.
    data_version: Option<DataVersion>,
    changes: Changes,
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
            data_version: None,
            changes: default(),
            blank_volume: blank(wgpu::TextureDimension::D3)?,
            blank_flat: blank(wgpu::TextureDimension::D2)?,
        })
    }

    pub(super) fn note(&mut self, changes: &Changes) {
        changes.0.iter().for_each(|range| self.changes.add(range.clone()));
    }

    /// Writes what has changed, and says whether there was room. If not, that is reported.
    pub(super) fn update(&mut self, step: &SceneStep) -> bool {
        self.try_update(step).map_err(|error| self.compute.report(error)).is_ok()
    }

    fn try_update(&mut self, step: &SceneStep) -> Result<(), ComputeError> {
        const SPARE_ENTRIES: usize = 1 << 16;
        let (first_slot, len) = (step.index.first_slot as usize, step.entries.len());
        let needed = first_slot + len;
        if !(needed..=4 * needed + SPARE_ENTRIES).contains(&self.buffer.len()) {
            let most = most_entries(&self.compute) as usize;
            self.compute
                .resize(&self.buffer, (needed + len.min(SPARE_ENTRIES)).min(most).max(needed))?;
        }
        let held =
            self.data_version.filter(|held| held.compactions == step.data_version.compactions);
        let known =
            step.data.partition_point(|own| held.is_some_and(|held| own.first_entry < held.end));
        for placed in &step.data[known..] {
            self.compute.write(&self.buffer, placed.first_entry as usize, placed.data.entries())?;
        }
        if self.data_version.is_none() {
            self.changes.add(first_slot as u32..needed as u32);
        }
        for range in &self.changes.0 {
            let (start, end) =
                (first_slot.max(range.start as usize), needed.min(range.end as usize));
            if start < end {
                self.compute.write(
                    &self.buffer,
                    start,
                    &step.entries[start - first_slot..end - first_slot],
                )?;
            }
        }
        (self.data_version, self.changes) = (Some(step.data_version), default());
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
