//! Parallel building blocks that work on any buffer.
//!
//! No workgroup ever waits for another, and sums run in a fixed order, so results repeat exactly.

mod bitonic;
pub(crate) mod compact;
pub(crate) mod reduce;
pub(crate) mod scan;
pub(crate) mod sort;
pub(crate) mod transpose;

use crate::gpu::{buffer::GpuBuffer, error::ComputeError, layout::GpuType};

/// A number that the GPU can sum and sort: `u32`, `i32` or `f32`.
pub trait Scalar: GpuType + sealed::Scalar {}

mod sealed {
    pub trait Scalar {
        /// Its number in the shaders.
        const CODE: u32;
        /// XORed into keys whose top bit is clear and set, to put them in unsigned order.
        const FLIPS: (u32, u32);
    }
}

macro_rules! scalars {
    ($($scalar:ty = $code:literal, $flips:expr);*) => {$(
        impl Scalar for $scalar {}
        impl sealed::Scalar for $scalar {
            const CODE: u32 = $code;
            const FLIPS: (u32, u32) = $flips;
        }
    )*};
}
const SIGN: u32 = 1 << 31;
scalars!(u32 = 0, (0, 0); i32 = 1, (SIGN, SIGN); f32 = 2, (SIGN, u32::MAX));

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

fn same_length(
    what: &'static str,
    (a, a_len): (&str, usize),
    (b, b_len): (&str, usize),
) -> Result<(), ComputeError> {
    if a_len == b_len {
        return Ok(());
    }
    let problem = format!("there are {a_len} {a} but {b_len} {b}; give both the same length");
    Err(ComputeError::Arguments { what, problem })
}

/// Refuses one buffer in two of the roles, which are given as its name and id.
fn distinct(what: &'static str, roles: &[(&str, u64)]) -> Result<(), ComputeError> {
    for (index, (name, id)) in roles.iter().enumerate() {
        if let Some((other, _)) = roles[..index].iter().find(|(_, other)| other == id) {
            let problem = format!("`{other}` and `{name}` are the same buffer; use two");
            return Err(ComputeError::Arguments { what, problem });
        }
    }
    Ok(())
}
