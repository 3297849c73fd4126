//! How many threads a user's kernel runs, and how they map to the device's workgroups.

use std::sync::Arc;

use bevy::{math::I64Vec3, prelude::*};
use encase::ShaderType;

use super::{
    buffer::{append::AppendBuffer, value::GpuValue},
    capabilities::Capabilities,
    context::Stamp,
    layout::GpuType,
    memory::Allocation,
};

/// The size of a dispatch. An integer, a `UVec2`, a `UVec3`, a `&GpuValue<u32>` and an
/// `&AppendBuffer` all convert to it. The last two are read on the GPU, when the kernel runs.
#[derive(Clone, Debug)]
pub struct DispatchSize(pub(super) DispatchExtent);

#[derive(Clone, Debug)]
pub(crate) enum DispatchExtent {
    Known(I64Vec3),
    /// A count that is read on the GPU: the first word of a buffer, clamped to `most`.
    OnGpu {
        count: Arc<Allocation>,
        most: u32,
    },
}

impl DispatchExtent {
    /// About how many workgroups of a usual size it makes, or 1 if only the GPU knows.
    pub(super) fn rough_groups(&self, unit: SizeUnit) -> f64 {
        match (self, unit) {
            (Self::Known(count), SizeUnit::Groups) => count.as_dvec3().element_product().abs(),
            (Self::Known(_), SizeUnit::Threads) => self.rough_groups(SizeUnit::Groups) / 256.0,
            (Self::OnGpu { .. }, _) => 1.0,
        }
    }
}

/// What the size of a dispatch counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SizeUnit {
    Threads,
    Groups,
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for DispatchSize {
            fn from(count: $integer) -> Self {
                Self(DispatchExtent::Known(I64Vec3::new((count as i128).min(i64::MAX.into()) as i64, 1, 1)))
            }
        }
    )*};
}
// A bare literal is an `i32`.
from_integers!(i32, u32, u64, usize);

impl From<UVec2> for DispatchSize {
    fn from(size: UVec2) -> Self {
        size.extend(1).into()
    }
}

impl From<UVec3> for DispatchSize {
    fn from(size: UVec3) -> Self {
        Self(DispatchExtent::Known(size.as_i64vec3()))
    }
}

impl From<&GpuValue<u32>> for DispatchSize {
    fn from(count: &GpuValue<u32>) -> Self {
        Self(DispatchExtent::OnGpu { count: count.0.allocation(), most: u32::MAX })
    }
}

impl<T: GpuType> From<&AppendBuffer<T>> for DispatchSize {
    fn from(list: &AppendBuffer<T>) -> Self {
        Self(DispatchExtent::OnGpu { count: list.allocation.clone(), most: list.capacity() })
    }
}

/// The uniform of the wrapper around a user's kernel. `launch.wgsl` describes the fields.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(super) struct LaunchParams {
    pub real_groups: UVec3,
    pub is_folded: u32,
    pub groups: UVec3,
    pub kernel: u32,
    pub threads: UVec3,
    pub call: u32,
    pub size: UVec3,
    pub frame: u32,
    pub step: u32,
}

impl LaunchParams {
    pub fn new(kernel: u32, call: u32, size: UVec3, stamp: Stamp) -> Self {
        Self { kernel, call, size, frame: stamp.frame as u32, step: stamp.step as u32, ..default() }
    }

    /// Fills in a size that the CPU knows, or says why the kernel cannot run at it.
    pub fn sized(
        self,
        count: I64Vec3,
        unit: SizeUnit,
        cooperates: bool,
        device: &Capabilities,
    ) -> Result<Self, String> {
        if count.min_element() < 0 {
            return Err(format!("{} is negative; give a size of 0 or more", count.x));
        }
        let (count, size) = (count.as_u64vec3(), self.size.as_u64vec3());
        let groups = if unit == SizeUnit::Groups { count } else { (count + size - 1) / size };
        let whole = groups.saturating_mul(size);
        let total = whole.to_array().into_iter().fold(1, u64::saturating_mul);
        if total.max(whole.max_element()) > u64::from(u32::MAX) {
            return Err(format!(
                "{groups} groups of {size} are 2^32 threads or more; split the work"
            ));
        }
        let threads = if unit == SizeUnit::Groups { whole } else { count };
        if cooperates && threads != whole && total > 0 {
            return Err(format!(
                "it has barriers or subgroup operations, so it needs whole workgroups, but {count} threads \
                 are no multiple of {size}; use `dispatch_groups` with {groups}, and check the index in the WGSL"
            ));
        }
        let groups = groups.as_uvec3();
        let is_folded = groups.max_element() > device.limits.max_compute_workgroups_per_dimension;
        let real_groups = match (total, is_folded) {
            (0, _) => UVec3::ZERO,
            (_, true) => device.fold(groups.element_product()).into(),
            (_, false) => groups,
        };
        Ok(Self {
            real_groups,
            is_folded: is_folded.into(),
            groups,
            threads: threads.as_uvec3(),
            ..self
        })
    }
}
