//! A stable radix sort: four passes of eight bits, least digit first.

use bevy::prelude::*;
use encase::ShaderType;

use super::{Scalar, count, distinct, same_length};
use crate::gpu::{
    buffer::GpuBuffer,
    context::Compute,
    error::ComputeError,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
    },
};

static SHADER: EmbeddedShader = embedded_shader!("sort.wgsl", WORKGROUP);
static COUNT: Builtin = Builtin::new(&SHADER, "count_digits");
static SCAN: Builtin = Builtin::new(&SHADER, "scan_counts");
pub(crate) static SCATTER_KEYS: Builtin = Builtin::new(&SHADER, "scatter");
static SCATTER_PAIRS: Builtin = SCATTER_KEYS.with_defs(&["VALUES"]);
/// The kernels that [`Compute::sort_with`] runs when it has values as well as keys.
pub(crate) static PAIR_KERNELS: [Builtin; 3] = [COUNT, SCAN, SCATTER_PAIRS];

/// The keys that one workgroup handles, as in `sort.wgsl`.
const TILE: u32 = 12 * GROUP_SIZE;
const DIGITS: u32 = 256;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct SortParams {
    len: u32,
    tiles: u32,
    shift: u32,
    flip_clear: u32,
    flip_set: u32,
}

/// A buffer to sort, and a spare of the same length. Each pass scatters from one into the other.
#[derive(Clone, Copy)]
pub(crate) struct DoubleBuffer<'a> {
    /// It holds the input, and after an even number of passes the result.
    pub data: &'a GpuBuffer<u32>,
    pub spare: &'a GpuBuffer<u32>,
}

impl DoubleBuffer<'_> {
    fn swapped(self) -> Self {
        Self { data: self.spare, spare: self.data }
    }
}

/// The buffers of one sort.
pub(crate) struct SortBuffers<'a> {
    pub keys: DoubleBuffer<'a>,
    pub values: Option<DoubleBuffer<'a>>,
    /// The histograms of the digits. It must be at least [`count_words`] long.
    pub counts: &'a GpuBuffer<u32>,
}

/// The words that the digit counts of `len` keys take.
pub(crate) fn count_words(len: u32) -> usize {
    (DIGITS * (len.div_ceil(TILE) + 1)) as usize
}

/// # Ready-made operations
impl Compute {
    /// Sorts `keys` in ascending order. Floats follow [`f32::total_cmp`].
    ///
    /// # Errors
    /// If the device has no room for a temporary copy.
    pub fn sort<K: Scalar>(&self, keys: &GpuBuffer<K>) -> Result<(), ComputeError> {
        let len = count("a sort", keys)?;
        let spare = self.scratch(keys.len())?;
        let counts = self.scratch(count_words(len))?;
        self.sort_with::<K>(
            len,
            &SortBuffers {
                keys: DoubleBuffer { data: &keys.cast(), spare: &spare },
                values: None,
                counts: &counts,
            },
        );
        Ok(())
    }

    /// Sorts `keys` and moves `values` along with them. Equal keys keep their order.
    ///
    /// # Errors
    /// If the lengths differ, both are one buffer, or the device has no room for a temporary copy.
    pub fn sort_pairs<K: Scalar, V: Scalar>(
        &self,
        keys: &GpuBuffer<K>,
        values: &GpuBuffer<V>,
    ) -> Result<(), ComputeError> {
        const WHAT: &str = "a sort";
        same_length(WHAT, "keys", keys.len(), "values", values.len())?;
        distinct(WHAT, &[("keys", keys.allocation().id), ("values", values.allocation().id)])?;
        let len = count(WHAT, keys)?;
        let spare_keys = self.scratch(keys.len())?;
        let spare_values = self.scratch(keys.len())?;
        let counts = self.scratch(count_words(len))?;
        self.sort_with::<K>(
            len,
            &SortBuffers {
                keys: DoubleBuffer { data: &keys.cast(), spare: &spare_keys },
                values: Some(DoubleBuffer { data: &values.cast(), spare: &spare_values }),
                counts: &counts,
            },
        );
        Ok(())
    }

    /// Sorts the first `len` keys, which are the bits of `K`s.
    pub(crate) fn sort_with<K: Scalar>(&self, len: u32, buffers: &SortBuffers) {
        self.sort_low_bytes::<K>(len, 4, buffers);
    }

    /// Sorts by only the lowest `bytes` bytes of each key. Returns 0 if the result is in the data
    /// buffers, and 1 if it is in the spares.
    pub(crate) fn sort_low_bytes<K: Scalar>(
        &self,
        len: u32,
        bytes: usize,
        buffers: &SortBuffers,
    ) -> usize {
        if len < 2 {
            return 0;
        }

        let tiles = len.div_ceil(TILE);
        let SortBuffers { mut keys, mut values, counts } = *buffers;
        for pass in 0..bytes {
            let params = SortParams {
                len,
                tiles,
                shift: 8 * pass as u32,
                flip_clear: K::FLIP_CLEAR,
                flip_set: K::FLIP_SET,
            };
            let launch = |kernel, groups| {
                self.launch(kernel, groups).uniform("params", params).bind("counts", counts)
            };
            launch(COUNT, tiles).bind("keys", keys.data).run();
            launch(SCAN, DIGITS).run();
            let scatter = match values {
                Some(values) => launch(SCATTER_PAIRS, tiles)
                    .bind("values", values.data)
                    .bind("sorted_values", values.spare),
                None => launch(SCATTER_KEYS, tiles),
            };
            scatter.bind("keys", keys.data).bind("sorted_keys", keys.spare).run();
            keys = keys.swapped();
            values = values.map(DoubleBuffer::swapped);
        }
        bytes % 2
    }
}
