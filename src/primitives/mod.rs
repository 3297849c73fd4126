//! Parallel building blocks that work on any buffer.
//!
//! No workgroup ever waits for another, and sums run in a fixed order, so results repeat exactly.

mod bitonic;
pub(crate) mod compact;
pub(crate) mod reduce;
pub(crate) mod scan;
pub(crate) mod sort;
pub(crate) mod transpose;

use crate::gpu::{buffer::GpuBuffer, error::ComputeError, layout::GpuType, record::gpu_enum};

/// A number that the GPU can sum and sort: `u32`, `i32` or `f32`.
pub trait Scalar: GpuType + sealed::Scalar {}

mod sealed {
    pub trait Scalar {
        /// The number by which `reduce.wgsl` knows this type.
        const CODE: u32;
        /// The mask that is XORed into a key whose top bit is clear, so that keys sort as `u32`.
        const FLIP_CLEAR: u32;
        /// The mask for a key whose top bit is set.
        const FLIP_SET: u32;
    }
}

macro_rules! scalars {
    ($($scalar:ty { code: $code:expr, flip_clear: $clear:expr, flip_set: $set:expr })*) => {$(
        impl Scalar for $scalar {}
        impl sealed::Scalar for $scalar {
            const CODE: u32 = $code;
            const FLIP_CLEAR: u32 = $clear;
            const FLIP_SET: u32 = $set;
        }
    )*};
}
const SIGN: u32 = 1 << 31;

gpu_enum! {
    /// How a kernel is to take the bits of a [`Scalar`].
    enum ScalarId {
        Unsigned,
        Signed,
        Float,
    }
}

scalars! {
    u32 { code: ScalarId::Unsigned as u32, flip_clear: 0, flip_set: 0 }
    i32 { code: ScalarId::Signed as u32, flip_clear: SIGN, flip_set: SIGN }
    f32 { code: ScalarId::Float as u32, flip_clear: SIGN, flip_set: u32::MAX }
}

/// The length of a buffer as the kernels count it.
pub(crate) fn count<T: GpuType>(
    what: &'static str,
    buffer: &GpuBuffer<T>,
) -> Result<u32, ComputeError> {
    // Word indices, and the indices of surplus threads, must fit in 32 bits.
    const MAX_WORDS: u64 = 1 << 31;
    if buffer.size_in_bytes() / 4 > MAX_WORDS {
        let problem = "a buffer is larger than 8 GiB; split it".into();
        return Err(ComputeError::Arguments { what, problem });
    }
    Ok(buffer.len() as u32)
}

/// Refuses two buffers of different lengths. `a` and `b` name their elements in the error.
fn same_length(
    what: &'static str,
    a: &str,
    a_len: usize,
    b: &str,
    b_len: usize,
) -> Result<(), ComputeError> {
    if a_len == b_len {
        return Ok(());
    }
    let problem = format!("there are {a_len} {a} but {b_len} {b}; give both the same length");
    Err(ComputeError::Arguments { what, problem })
}

/// Refuses one buffer that is passed as two arguments. `roles` holds the name of each argument and
/// the id of its allocation.
fn distinct(what: &'static str, roles: &[(&str, u64)]) -> Result<(), ComputeError> {
    for (index, (name, id)) in roles.iter().enumerate() {
        if let Some((other, _)) = roles[..index].iter().find(|(_, other)| other == id) {
            let problem = format!("`{other}` and `{name}` are the same buffer; use two");
            return Err(ComputeError::Arguments { what, problem });
        }
    }
    Ok(())
}
