//! Combines a whole buffer into one value.

use bevy::prelude::*;
use encase::ShaderType;

use super::{Scalar, count};
use crate::gpu::{
    buffer::{GpuBuffer, value::GpuValue},
    context::Compute,
    error::ComputeError,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
    },
    watchdog::cost::Cost,
};

static SHADER: EmbeddedShader = embedded_shader!("reduce.wgsl", WORKGROUP).generating(|wgsl| {
    wgsl.variants::<super::ScalarId>("SCALAR");
    wgsl.constant("SUM", Reduction::Sum as u32);
    wgsl.constant("MIN", Reduction::Min as u32);
});
pub(crate) static REDUCE: Builtin = Builtin::new(&SHADER, "reduce");

/// The most workgroups of the first pass: enough to fill a large GPU, and few enough for one
/// workgroup to combine their results.
const MAX_GROUPS: u32 = 2048;

/// How [`Compute::reduce`] combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Reflect)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum, which wraps for integers. Nothing sums to 0.
    Sum,
    /// The least value, ignoring NaN. For nothing, it is the type's maximum or infinity.
    Min,
    /// The greatest value, ignoring NaN. For nothing, it is the type's minimum or minus infinity.
    Max,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct ReduceParams {
    len: u32,
    groups: u32,
    scalar: u32,
    operation: u32,
}

impl Compute {
    /// Combines all of `values` into `result`.
    ///
    /// # Errors
    /// If the device has no room for a small temporary buffer.
    pub fn reduce<T: Scalar>(
        &self,
        values: &GpuBuffer<T>,
        reduction: Reduction,
        result: &GpuValue<T>,
    ) -> Result<(), ComputeError> {
        const WHAT: &str = "a reduction";
        let len = count(WHAT, values)?;
        let groups = len.div_ceil(8 * GROUP_SIZE).clamp(1, MAX_GROUPS);
        let partial = self.scratch(groups as usize)?;
        let pass = |input: &GpuBuffer<u32>, len: u32, groups: u32, output: &GpuBuffer<u32>| {
            self.launch(REDUCE, groups)
                .uniform(
                    "params",
                    ReduceParams { len, groups, scalar: T::CODE, operation: reduction as u32 },
                )
                .bind("input", input)
                .bind("output", output)
                .costing(Cost::WORD_MOVED * f64::from(len / (groups * GROUP_SIZE)))
                .run();
        };
        pass(&values.cast(), len, groups, &partial);
        pass(&partial, groups, 1, &result.0.cast());
        Ok(())
    }
}
