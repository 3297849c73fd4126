//! The one buffer of records that the CPU gives a swarm, as `tables.wgsl` reads it.

use std::sync::Arc;

use bevy::prelude::*;

use crate::{
    gpu::{buffer::GpuBuffer, context::Compute, error::ComputeError},
    simulation::{
        compiled::{effect::CompiledEffect, shape::ShapeTable},
        data::trail_clock::TrailClock,
        emit::frame_input::FrameInput,
    },
};

pub(crate) struct Tables {
    pub buffer: GpuBuffer<UVec4>,
    /// The shape and the settings that the buffer holds, which are uploaded again only if they change.
    shape: Option<Arc<ShapeTable>>,
    settings: Option<Arc<Vec<UVec4>>>,
    /// The entry at which the frame's spawns and emitter instances start.
    pub(super) first_frame_entry: u32,
    /// The first entry of the emitter instances as they are at the end of the frame, or `None` if they change
    /// nothing.
    pub first_instance: Option<u32>,
    pub trails: TrailClock,
}

impl Tables {
    pub(super) fn new(compute: &Compute) -> Result<Self, ComputeError> {
        Ok(Self {
            buffer: compute.labelled("swarm tables", 32)?,
            shape: None,
            settings: None,
            first_frame_entry: 0,
            first_instance: None,
            trails: default(),
        })
    }

    pub(super) fn load(
        &mut self,
        compute: &Compute,
        compiled: &CompiledEffect,
        input: &FrameInput,
    ) -> Result<(), ComputeError> {
        let first_frame_entry = compiled.shape.entries.len() + compiled.settings.len();
        if self.buffer.len() < first_frame_entry + input.entries.len() {
            compute.resize(
                &self.buffer,
                first_frame_entry + (2 * input.entries.len()).next_power_of_two().max(16),
            )?;
        }
        if self
            .shape
            .replace(compiled.shape.clone())
            .is_none_or(|old| !Arc::ptr_eq(&old, &compiled.shape))
        {
            compute.write(&self.buffer, 0, &compiled.shape.entries)?;
        }
        if self
            .settings
            .replace(compiled.settings.clone())
            .is_none_or(|old| !Arc::ptr_eq(&old, &compiled.settings))
        {
            compute.write(&self.buffer, compiled.shape.entries.len(), &compiled.settings)?;
        }
        self.first_frame_entry = first_frame_entry as u32;
        self.first_instance = input.first_instance.map(|first| self.first_frame_entry + first);
        compute.write(&self.buffer, first_frame_entry, &input.entries)
    }
}
