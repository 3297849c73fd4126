//! Typed records in a buffer that holds records of many types.
//!
//! A device allows a kernel few storage buffers, so the tables of a swarm and of the scene are each one
//! array of 16-byte *entries*. A record is a plain struct that starts at an entry and takes as many as
//! it needs. Shaders read it through a function that [`Wgsl`](super::kernel::generate::Wgsl) writes.

use bevy::prelude::*;
use bytemuck::Pod;

/// A `#[repr(C)]` struct of 32-bit scalars and vectors that has a WGSL struct with the same layout.
///
/// Derive `Pod`, `Zeroable` and `Reflect`. Mark a field that only pads with `#[reflect(ignore)]`.
pub(crate) trait Record: Pod + Reflect {
    /// The 32-bit words that one record takes.
    const WORDS: usize = size_of::<Self>() / 4;
    /// The 16-byte entries that one record takes.
    const ENTRIES: u32 = Self::WORDS.div_ceil(4) as u32;

    /// Reads the record that `entries` begin with.
    #[inline]
    fn from_entries(entries: &[UVec4]) -> Self {
        bytemuck::pod_read_unaligned(&bytemuck::cast_slice(entries)[..size_of::<Self>()])
    }

    /// Writes the record over the start of `entries`.
    fn write_to(&self, entries: &mut [UVec4]) {
        bytemuck::cast_slice_mut(entries)[..size_of::<Self>()]
            .copy_from_slice(bytemuck::bytes_of(self));
    }

    /// Appends the record to a table, and returns the index of its first entry.
    fn append_to(&self, entries: &mut Vec<UVec4>) -> u32 {
        let first = entries.len();
        entries.resize(first + Self::ENTRIES as usize, UVec4::ZERO);
        self.write_to(&mut entries[first..]);
        first as u32
    }

    /// The record in a field of `N` entries that holds one of several types. A record that is too large
    /// does not compile.
    fn to_entries<const N: usize>(self) -> [UVec4; N] {
        const { assert!(Self::ENTRIES as usize <= N, "the record is larger than its field") };
        let mut entries = [UVec4::ZERO; N];
        self.write_to(&mut entries);
        entries
    }
}

impl<T: Pod + Reflect> Record for T {}

/// A run of a table's entries, indexed as the shaders index the whole table.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'a> {
    /// The index of `entries[0]` in the whole table.
    pub first: u32,
    pub entries: &'a [UVec4],
}

impl Entries<'_> {
    /// The record whose first entry is `at`.
    #[inline]
    pub fn get<R: Record>(self, at: u32) -> R {
        R::from_entries(&self.entries[(at - self.first) as usize..])
    }

    /// All words from an entry on.
    pub fn words_from(&self, at: u32) -> &[u32] {
        bytemuck::cast_slice(&self.entries[(at - self.first) as usize..])
    }

    /// The `index`th of the records that lie end to end from the entry `first` on.
    #[inline]
    pub fn nth<R: Record>(self, first: u32, index: u32) -> R {
        self.get(first + R::ENTRIES * index)
    }
}

/// An enum that records and uniforms hold as a `u32`. Declare it with [`gpu_enum`].
pub(crate) trait GpuEnum: Copy + 'static {
    /// Each variant with its name in Rust.
    const VARIANTS: &[(Self, &str)];

    /// The number that stands for the variant on the GPU.
    fn id(self) -> u32;

    /// # Panics
    /// If no variant has this number. Only [`id`](Self::id) makes such numbers.
    #[inline]
    fn from_id(id: u32) -> Self {
        let mut variants = Self::VARIANTS.iter().map(|&(variant, _)| variant);
        variants.find(|variant| variant.id() == id).expect("an id comes from a variant")
    }
}

/// Declares a [`GpuEnum`]. [`Wgsl::variants`](super::kernel::generate::Wgsl::variants) gives a shader its constants.
macro_rules! gpu_enum {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$docs:meta])* $variant:ident $(= $id:literal)?,)*
        }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $(#[$attribute])*
        $visibility enum $name {
            $($(#[$docs])* $variant $(= $id)?,)*
        }

        impl $crate::gpu::record::GpuEnum for $name {
            const VARIANTS: &[(Self, &str)] = &[$((Self::$variant, stringify!($variant))),*];

            fn id(self) -> u32 {
                self as u32
            }
        }
    };
}
pub(crate) use gpu_enum;
