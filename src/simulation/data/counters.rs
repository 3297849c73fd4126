//! The counts that a swarm keeps beside its particles.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;
use serde::{Deserialize, Serialize};

use super::{
    packing::{join_u64, split_u64},
    place::PLACE,
    ration::Pressure,
    tally::{BOUNDS_WORDS, Tally},
};
use crate::gpu::{
    kernel::{
        compose::{EmbeddedShader, embedded_shader},
        generate::{Wgsl, constants},
    },
    record::Record,
};

pub(crate) static COUNTERS: EmbeddedShader =
    embedded_shader!("counters.wgsl", PLACE).generating(|wgsl| {
        constants!(wgsl, BOUNDS_WORDS, SLAB_SWARMS);
        wgsl.entry_count::<Counters>();
    });

/// The most swarms in one slab.
pub(crate) const SLAB_SWARMS: u32 = 1024;

/// The counts of a [`Counters`] that only grow.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct RunningTotals {
    pub serial: u64,
    pub spawned: u64,
    pub diverged: u64,
    pub crowded: u64,
    /// Some particle has found no room.
    pub was_full: bool,
}

/// Those of a swarm's counts that do not follow from its particles.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct SavedCounters {
    pub totals: RunningTotals,
    pub cut_short: u64,
    pub pressure: Pressure,
    pub tally: Tally,
}

impl SavedCounters {
    pub fn is_sound(&self, alive: u32) -> bool {
        self.tally.alive == alive
            && u64::from(alive) <= self.totals.spawned
            && self.totals.spawned <= self.totals.serial
    }
}

/// The counts of one swarm, which `counters.wgsl` describes. In the buffer, the dead masks follow those of
/// all its swarms.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct Counters {
    filled: u32,
    pub len: u32,
    pub alive: u32,
    first_born: u32,
    serial: UVec2,
    spawned: UVec2,
    diverged: UVec2,
    crowded: [u32; 2],
    cut_short: [u32; 2],
    admitted: u32,
    pub was_full: u32,
    demand: f32,
    peak_demand: f32,
    earlier_peak: f32,
    window: u32,
    bounds: [u32; BOUNDS_WORDS as usize],
    next_bounds: [u32; BOUNDS_WORDS as usize],
    invalid_births: u32,
    diverging: u32,
    first_free: u32,
    free_count: u32,
    freeing: u32,
    trails_used: u32,
}

impl Counters {
    /// The word that holds [`len`](Self::len).
    pub const LEN_WORD: u32 = std::mem::offset_of!(Self, len) as u32 / 4;
    /// The slots that one `MaskWord` of the dead mask covers, and its size in bytes.
    pub const WORD_SLOTS: u32 = 32;
    pub const WORD_BYTES: u64 = 16;
    /// The slots of one page of the dead mask, which one workgroup sums.
    pub const PAGE_SLOTS: u32 = 256 * Self::WORD_SLOTS;

    /// The counters as the GPU would have them.
    pub fn new(len: u32, Tally { alive, bounds }: Tally, totals: RunningTotals) -> Self {
        Self {
            len,
            alive,
            was_full: totals.was_full.into(),
            serial: split_u64(totals.serial),
            spawned: split_u64(totals.spawned),
            diverged: split_u64(totals.diverged),
            crowded: split_u64(totals.crowded).into(),
            bounds,
            ..default()
        }
    }

    pub fn save(&self) -> SavedCounters {
        let Self { demand, peak_demand, earlier_peak, window, .. } = *self;
        let (serial, spawned, was_full) = (self.requested(), self.spawned(), self.was_full != 0);
        SavedCounters {
            totals: RunningTotals {
                serial,
                spawned,
                diverged: self.diverged(),
                crowded: self.crowded(),
                was_full,
            },
            cut_short: self.cut_short(),
            pressure: Pressure { demand, peak_demand, earlier_peak, window },
            tally: self.tally(),
        }
    }

    /// Those of this many slots, whose living particles have the first trails.
    pub fn restored(
        len: u32,
        SavedCounters { totals, cut_short, pressure, tally }: SavedCounters,
    ) -> Self {
        let (Pressure { demand, peak_demand, earlier_peak, window }, cut_short) =
            (pressure, split_u64(cut_short).into());
        Self {
            filled: len,
            first_born: len,
            trails_used: tally.alive,
            cut_short,
            demand,
            peak_demand,
            earlier_peak,
            window,
            ..Self::new(len, tally, totals)
        }
    }

    /// How many particles ever asked to be born.
    pub fn requested(&self) -> u64 {
        join_u64(self.serial)
    }

    pub fn spawned(&self) -> u64 {
        join_u64(self.spawned)
    }

    /// How many particles were removed because their position or velocity left the valid range.
    pub fn diverged(&self) -> u64 {
        join_u64(self.diverged)
    }

    /// How many searches for neighbours met the bound on work.
    pub fn crowded(&self) -> u64 {
        join_u64(self.crowded.into())
    }

    /// How many moves among colliders and fields met the bound on work.
    pub fn cut_short(&self) -> u64 {
        join_u64(self.cut_short.into())
    }

    /// The living particles of all instances together.
    pub fn tally(&self) -> Tally {
        Tally { alive: self.alive, bounds: self.bounds }
    }
}

/// Gives `COUNTERS_WORDS` and `COUNTERS_LEN_WORD` to a shader that reads the counters as bare words.
pub(crate) fn write_len_word(wgsl: &mut Wgsl) {
    wgsl.constant("COUNTERS_WORDS", Counters::WORDS as u32);
    wgsl.constant("COUNTERS_LEN_WORD", Counters::LEN_WORD);
}

/// On a downlevel device, the entries of the counters' buffer at which other
/// buffers are copied in. They count from the start of the dead mask.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct PackedOffsets {
    pub scene: u32,
    pub tables: u32,
    pub parent_events: u32,
    pub feedback: u32,
}
