//! A copy of one swarm's particles with a tree of boxes over it, in one buffer. Particles of other swarms search it, for their hits
//! and in their behaviours.
//!
//! ```text
//! | points | boxes around 8 points | boxes around 8 of those | ... | 8 boxes | rows |
//! ```
//!
//! The points are in the order of their Morton keys. A point and a box each take two entries, and each level is filled up to a
//! multiple of 8 with empty ones. A box holds the whole ways of its particles and their radii, so one that is huge or fast slows
//! only the searches that come near it. A row has what is read of a point once it has been found.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use super::{
    attribute_fields::AttributeFields,
    way::{WAY, Way},
};
use crate::{
    gpu::{
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            generate::constants,
        },
        record::{Entries, Record},
    },
    simulation::fault::AttributeError,
};

pub(crate) static TARGETS: EmbeddedShader =
    embedded_shader!("targets.wgsl", WAY).generating(|wgsl| {
        constants!(wgsl, MOST_TREES, MOST_TESTS, NO_OTHER_NUMBER);
        wgsl.entry_count::<TargetRow>();
        wgsl.entry_count::<HitRecord>();
        wgsl.loader::<TargetRow>("target_row_at", "target_entry");
        wgsl.loader::<HitRecord>("hit_record_at", "target_entry");
        constants!(wgsl, SLOT_BITS);
    });

/// The most swarms that the particles of one can hit, or search.
pub(crate) const MOST_TREES: u32 = 32;
/// The most boxes and points that one particle tests in a step. This is the bound on work.
pub(crate) const MOST_TESTS: i32 = 32_768;
/// The most numbers in a behaviour's struct `Other`.
pub(crate) const MOST_OTHER_NUMBERS: usize = 16;
/// Stands for a number of `Other` that the other particles lack.
const NO_OTHER_NUMBER: u32 = 255;
/// A hit names its target by the slot in these bits, and by the index of the tree above them.
pub(crate) const SLOT_BITS: u32 = 26;

/// Where the parts of a tree over some number of slots are, in entries.
#[derive(Clone, Copy, Default)]
pub(crate) struct TreeShape {
    /// It is at least 1.
    pub slots: u32,
    pub top_level: u32,
    pub first_row: u32,
    pub row_entries: u32,
}

impl TreeShape {
    /// `numbers` is how many the particles' attributes have.
    pub fn new(slots: u32, numbers: usize) -> Self {
        let slots = slots.max(1);
        let top_level = (slots - 1).checked_ilog2().unwrap_or(0) / 3;
        let shape = Self { slots, top_level, first_row: 0, row_entries: row_entries(numbers) };
        Self { first_row: shape.first_of(top_level + 1), ..shape }
    }

    /// The points or boxes of a level. The points are level 0.
    pub fn len_of(&self, level: u32) -> u32 {
        (((self.slots - 1) >> (3 * level + 3)) + 1) << 3
    }

    pub fn first_of(&self, level: u32) -> u32 {
        (0..level).map(|below| 2 * self.len_of(below)).sum()
    }

    pub fn entries(&self) -> usize {
        self.first_row as usize + self.row_entries as usize * self.slots as usize
    }
}

/// The entries of a [`TargetRow`] with this many numbers of attributes after it.
pub(crate) fn row_entries(numbers: usize) -> u32 {
    TargetRow::ENTRIES + numbers.div_ceil(4) as u32
}

/// What a sweep reads of a particle.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct TargetPoint {
    pub end: Vec3,
    /// It is negative if there is no particle.
    pub radius: f32,
    pub start: Vec3,
    /// The share of the step at which a new way starts. It is -1 for an old one, and 2 if the particle has yet to move.
    pub share: f32,
}

impl TargetPoint {
    pub const ABSENT: Self = Self { end: Vec3::ZERO, radius: -1.0, start: Vec3::ZERO, share: 0.0 };

    pub fn way(&self) -> Way {
        Way {
            start: self.start,
            end: self.end,
            share: self.share.max(0.0),
            is_old: self.share < 0.0,
        }
    }
}

/// The rest of a particle. The numbers of its attributes follow, in the order of their fields.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct TargetRow {
    pub velocity: Vec3,
    pub layers: u32,
    pub serial: UVec2,
    pub tag: u32,
    /// Its slot and its instance.
    pub slot: u32,
    pub instance: u32,
    #[reflect(ignore)]
    pub padding: [u32; 3],
}

/// One hit, on its way to the target. The [`TargetRow`] of the particle that has made it follows.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct HitRecord {
    pub position: Vec3,
    /// See [`SLOT_BITS`]. It is `NONE` if there is no hit.
    pub key: u32,
    /// Out of the target.
    pub normal: Vec3,
    pub speed: f32,
}

/// Where each number of a behaviour's `Other` is among those of the other particles, a byte for each.
pub(crate) fn other_numbers(
    wanted: &AttributeFields,
    given: &AttributeFields,
) -> (UVec4, Option<AttributeError>) {
    let (mut bytes, mut error) = (Vec::new(), None);
    for field in wanted.0.iter() {
        let found = given.find(&field.name).filter(|(own, _)| *own == field);
        bytes
            .extend((0..field.lanes).map(|lane| {
                found.map_or(NO_OTHER_NUMBER as u8, |(_, first)| (first + lane) as u8)
            }));
        error = error.or_else(|| {
            found.is_none().then(|| {
                let (name, kind) = (&field.name, field.wgsl());
                let fix = if given.find(name).is_some() { "give it the type that it has there" } else { "add it to their `Attributes`" };
                AttributeError(format!("`Other` has `{name}: {kind}`, which is zero since the other particles have {given}; {fix}"))
            })
        });
    }
    bytes.resize(MOST_OTHER_NUMBERS, 0);
    (bytemuck::pod_read_unaligned(&bytes), error)
}

/// One tree, as a swarm that searches it sees it. `targets.wgsl` describes the fields.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct TreeUse {
    pub first: u32,
    pub slots: u32,
    pub top_level: u32,
    pub first_row: u32,
    pub row_entries: u32,
    pub source: u32,
    pub is_own: u32,
    pub depth: f32,
    pub other_numbers: UVec4,
}

/// The uniform of `targets.wgsl`.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct TreeList {
    pub trees: [TreeUse; MOST_TREES as usize],
    pub count: u32,
}

/// A tree in the CPU's memory.
pub(crate) struct CpuTree {
    pub shape: TreeShape,
    pub entries: Vec<UVec4>,
    pub fields: AttributeFields,
}

/// Whether a box comes within `radius` of a line, along each axis. `half` is half the way of the line.
fn box_meets_line(
    [low, high]: [Vec3; 2],
    middle: Vec3,
    half: Vec3,
    radius: f32,
    axes: Vec3,
) -> bool {
    let extent =
        0.5 * (high - low) + radius + 1e-6 * (low.abs() + high.abs() + middle.abs() + half.abs());
    let (offset, half) = ((middle - 0.5 * (low + high)) * axes, half * axes);
    let across = extent.yzx() * half.zxy().abs() + extent.zxy() * half.yzx().abs();
    (low.x <= high.x)
        & offset.abs().cmple(extent + half.abs()).all()
        & offset.cross(half).abs().cmple(across).all()
}

impl CpuTree {
    fn records(&self) -> Entries<'_> {
        Entries { first: 0, entries: &self.entries }
    }

    pub fn point(&self, index: u32) -> TargetPoint {
        self.records().nth(0, index)
    }

    /// The row of a point, and the numbers of its attributes.
    pub fn row(&self, index: u32) -> (TargetRow, &[u32]) {
        let (first, len) = (
            (self.shape.first_row + self.shape.row_entries * index) as usize,
            self.fields.numbers(),
        );
        let numbers = bytemuck::cast_slice(&self.entries[first + TargetRow::ENTRIES as usize..]);
        (TargetRow::from_entries(&self.entries[first..]), &numbers[..len])
    }

    /// The corners of a box, or of that around a point of level 0.
    fn corners(&self, level: u32, at: u32) -> [Vec3; 2] {
        let TargetPoint { end, radius, start, .. } = self.records().get(at);
        match (level, radius >= 0.0) {
            (0, true) => [end.min(start) - radius, end.max(start) + radius],
            (0, false) => [Vec3::MAX, Vec3::MIN],
            _ => [end, start],
        }
    }

    /// Fills in the boxes, once the points are there.
    pub fn link(&mut self) {
        for level in 1..=self.shape.top_level {
            let (below, first) = (self.shape.first_of(level - 1), self.shape.first_of(level));
            for index in 0..self.shape.len_of(level) {
                let children = (8 * index..self.shape.len_of(level - 1))
                    .take(8)
                    .map(|child| self.corners(level - 1, below + 2 * child));
                let [low, high] = children.fold([Vec3::MAX, Vec3::MIN], |all, own| {
                    [all[0].min(own[0]), all[1].max(own[1])]
                });
                TargetPoint { end: low, start: high, ..TargetPoint::ABSENT }
                    .write_to(&mut self.entries[(first + 2 * index) as usize..]);
            }
        }
    }

    /// Calls `visit` with the points that may come within a radius of a line, in their order. It returns the radius from then on.
    /// `work` counts down the tests, and the walk ends when it is negative.
    pub fn walk(
        &self,
        [from, to]: [Vec3; 2],
        mut radius: f32,
        axes: Vec3,
        work: &mut i32,
        mut visit: impl FnMut(u32, TargetPoint) -> f32,
    ) {
        let (shape, middle, half) = (&self.shape, 0.5 * (from + to), 0.5 * (to - from));
        let (mut level, mut index, mut first) =
            (shape.top_level, 0, shape.first_of(shape.top_level));
        while (level < shape.top_level || index < 8) && *work >= 0 {
            *work -= 1;
            let is_near =
                box_meets_line(self.corners(level, first + 2 * index), middle, half, radius, axes);
            if is_near && level > 0 {
                (level, index, first) = (level - 1, 8 * index, first - 2 * shape.len_of(level - 1));
                continue;
            }
            if is_near {
                radius = visit(index, self.point(index));
            }
            index += 1;
            while index % 8 == 0 && level < shape.top_level {
                (level, index, first) = (level + 1, index / 8, first + 2 * shape.len_of(level));
            }
        }
    }
}
