//! The one buffer of all that the CPU tells a swarm, as `tables.wgsl` reads it.

use std::sync::Arc;

use bevy::prelude::*;

use super::trails::TrailClock;
use crate::{
    gpu::{buffer::GpuBuffer, context::Compute, error::ComputeError},
    simulation::{input::FrameInput, loaded::Loaded, shape::ShapeTable},
};

pub(crate) struct Tables {
    pub buffer: GpuBuffer<UVec4>,
    /// What it holds now.
    shape: Option<Arc<ShapeTable>>,
    settings: Option<Arc<Vec<UVec4>>>,
    /// Where the frame's rows start.
    pub(super) first_row: u32,
    /// The entry of the emitters' rows at the end of the frame, unless they change nothing.
    pub emitters: Option<u32>,
    pub trails: TrailClock,
}

impl Tables {
    pub(super) fn new(compute: &Compute) -> Result<Self, ComputeError> {
        Ok(Self {
            buffer: compute.labelled("swarm tables", 32)?,
            shape: None,
            settings: None,
            first_row: 0,
            emitters: None,
            trails: default(),
        })
    }

    pub(super) fn load(
        &mut self,
        compute: &Compute,
        loaded: &Loaded,
        input: &FrameInput,
    ) -> Result<(), ComputeError> {
        let first_row = loaded.shape.entries.len() + loaded.settings.len();
        if self.buffer.len() < first_row + input.entries.len() {
            compute.resize(
                &self.buffer,
                first_row + (2 * input.entries.len()).next_power_of_two().max(16),
            )?;
        }
        if self
            .shape
            .replace(loaded.shape.clone())
            .is_none_or(|old| !Arc::ptr_eq(&old, &loaded.shape))
        {
            compute.write(&self.buffer, 0, bytemuck::cast_slice(&loaded.shape.entries))?;
        }
        if self
            .settings
            .replace(loaded.settings.clone())
            .is_none_or(|old| !Arc::ptr_eq(&old, &loaded.settings))
        {
            compute.write(&self.buffer, loaded.shape.entries.len(), &loaded.settings)?;
        }
        self.first_row = first_row as u32;
        self.emitters = input.rows.map(|rows| self.first_row + rows);
        compute.write(&self.buffer, first_row, &input.entries)
    }
}
