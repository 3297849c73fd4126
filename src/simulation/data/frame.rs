//! The frame of an instance in local space, as a record in its swarm's tables.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{TABLES, attributes::ATTRIBUTES};
use crate::{
    gpu::{
        kernel::compose::{EmbeddedShader, embedded_shader},
        record::{GpuEnum, gpu_enum},
    },
    maths::{MATHS, Orientation},
};

pub(crate) static FRAME: EmbeddedShader = embedded_shader!("frame.wgsl", MATHS, ATTRIBUTES, TABLES)
    .generating(|wgsl| {
        wgsl.variants::<FrameMotion>("FRAME");
        wgsl.entry_count::<FrameRecord>();
        wgsl.field_loaders::<FrameRecord>("frame", "table_at");
    });

gpu_enum! {
    /// How a frame has come from the earlier one.
    pub(crate) enum FrameMotion {
        Still,
        /// Colliders stop its particles on the way.
        Moved,
        /// It has no past, so its particles meet colliders only where the step leaves those.
        Jumped,
    }
}

/// The first three components of each vector are a column of a matrix.
type Columns = [Vec4; 3];

fn matrix_of(columns: Columns) -> Mat3 {
    Mat3::from_cols(columns[0].xyz(), columns[1].xyz(), columns[2].xyz())
}

/// Where an instance's emitter is in one pass, or as it is drawn.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct FrameRecord {
    /// With the next three, the emitter's transform. It is never singular.
    pub origin: Vec3,
    /// With `rotation`, the [`Orientation`] that is nearest to that.
    pub scale: f32,
    pub x_axis: Vec4,
    pub y_axis: Vec4,
    pub z_axis: Vec4,
    pub rotation: Quat,
    /// The matrix that takes the particles' velocities from the frame of their last pass to this one.
    pub x_carry: Vec4,
    pub y_carry: Vec4,
    pub z_carry: Vec4,
    /// The origin of that earlier frame.
    pub earlier_origin: Vec3,
    /// A [`FrameMotion`].
    pub motion: u32,
}

impl FrameRecord {
    pub fn axes(&self) -> Mat3 {
        matrix_of([self.x_axis, self.y_axis, self.z_axis])
    }

    pub fn carry(&self) -> Mat3 {
        matrix_of([self.x_carry, self.y_carry, self.z_carry])
    }

    pub fn orientation(&self) -> Orientation {
        Orientation { rotation: self.rotation, scale: self.scale }
    }

    /// A vector of the world, in the frame's own axes.
    pub fn to_local(self, vector: Vec3) -> Vec3 {
        (self.axes() / self.scale).inverse() * vector / self.scale
    }

    /// The way that it has carried the point at `offset` from its origin, as far as colliders are concerned.
    pub fn way_to(&self, offset: Vec3) -> Vec3 {
        if self.motion != FrameMotion::Moved.id() {
            return Vec3::ZERO;
        }
        (self.origin - self.earlier_origin) + (offset - self.carry().inverse() * offset)
    }

    /// Moves a point of the world along from the earlier frame.
    pub fn carried_point(&self, point: Vec3) -> Vec3 {
        self.origin + self.carry() * (point - self.earlier_origin)
    }
}
