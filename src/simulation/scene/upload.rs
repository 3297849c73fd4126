//! The scene's buffer on the GPU.

use std::sync::Arc;

use bevy::prelude::*;

use super::{SceneStep, Terrains, force::FieldImages};
use crate::gpu::{buffer::GpuBuffer, context::Compute, dispatch::Dispatch, error::ComputeError};

const IMAGE_NAMES: [&str; 8] =
    ["volume_a", "volume_b", "volume_c", "volume_d", "sheet_a", "sheet_b", "sheet_c", "sheet_d"];

#[derive(Clone)]
pub(crate) struct Uploaded {
    compute: Compute,
    pub buffer: GpuBuffer<UVec4>,
    /// What it holds.
    terrains: Terrains,
    entries: Arc<[UVec4]>,
    /// For a volume and for a flat image that are not there.
    blanks: [Handle<Image>; 2],
}

impl Uploaded {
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
            terrains: default(),
            entries: default(),
            blanks: [blank(wgpu::TextureDimension::D3)?, blank(wgpu::TextureDimension::D2)?],
        })
    }

    /// Writes what has changed.
    pub(super) fn update(&mut self, step: &SceneStep) -> Result<Self, ComputeError> {
        let (first_slot, len) = (step.index.first_slot as usize, step.entries.len());
        if self.buffer.len() < first_slot + len {
            self.compute.resize(&self.buffer, first_slot + len + len.min(1 << 16))?;
        }
        for (terrain, first) in
            step.terrains.iter().filter(|terrain| !self.terrains.contains(terrain))
        {
            self.compute.write(
                &self.buffer.cast::<f32>(),
                4 * *first as usize,
                terrain.heights(),
            )?;
        }
        if self.entries != step.entries || self.terrains != step.terrains {
            self.compute.write(&self.buffer, first_slot, &step.entries)?;
        }
        (self.terrains, self.entries) = (step.terrains.clone(), step.entries.clone());
        Ok(self.clone())
    }
}

impl SceneStep {
    /// Its buffer, or why a swarm that needs one cannot step.
    pub fn on_gpu(&self) -> Result<Option<&Uploaded>, ComputeError> {
        self.uploaded.as_ref().map(|uploaded| uploaded.as_ref().map_err(Clone::clone)).transpose()
    }

    /// Binds what the general kernel reads of it. `own_images` is given if that has vector fields.
    pub fn bind<'a>(
        &self,
        dispatch: Dispatch<'a>,
        own_images: Option<&FieldImages>,
        with_depth: bool,
    ) -> Dispatch<'a> {
        let Ok(Some(Uploaded { buffer, blanks, .. })) = self.on_gpu() else {
            return dispatch;
        };
        let mut dispatch =
            dispatch.uniform("scene_index", self.index).bind_if_used("scene", buffer);
        for (slot, image) in
            own_images.iter().flat_map(|own| self.images_for(own).into_iter().enumerate())
        {
            dispatch = dispatch.bind(IMAGE_NAMES[slot], image.unwrap_or(&blanks[slot / 4]));
        }
        if with_depth {
            let (image, view) =
                self.depth.as_ref().map_or((&blanks[1], default()), |(image, view)| (image, *view));
            dispatch = dispatch.bind("scene_depth", image).uniform("depth_view", view);
        }
        dispatch
    }
}
