//! Turns a camera's pieces into as few draws as their order allows.

use std::ops::Range;

use bevy::{
    math::bounding::{Aabb2d, Aabb3d, BoundingVolume, IntersectsVolume},
    platform::collections::HashMap,
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

use super::list::{CameraList, ListedPiece};
use crate::gpu::record::Record;

/// The particles of one [`Chunk`].
pub(super) const CHUNK: u32 = 32;
/// Pieces count as apart if they share no cell of a grid over the picture, with this many on each side.
const CELLS: usize = 48;
/// The margin around a piece in the picture, which is 2 wide, for spots that are widened to a pixel.
const MARGIN: f32 = 0.02;

/// Some particles of one swarm in a merged draw. `draw_table.wgsl` describes the fields.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(super) struct Chunk {
    look_entry: u32,
    first: u32,
    end: u32,
}

/// Pieces of one group that are drawn together.
pub(super) struct Batch<'a> {
    pub group: u32,
    pieces: Vec<&'a ListedPiece>,
}

const EVERYWHERE: Aabb2d = Aabb2d { min: Vec2::splat(-1e9), max: Vec2::splat(1e9) };

/// The rectangle in the picture around a box.
fn cover_of(bounds: Aabb3d, clip_from_world: &Mat4) -> Aabb2d {
    let size = bounds.max - bounds.min;
    let origin = *clip_from_world * bounds.min.extend(1.0);
    let edges = [
        clip_from_world.x_axis * size.x,
        clip_from_world.y_axis * size.y,
        clip_from_world.z_axis * size.z,
    ];
    let mut cover = Aabb2d { min: Vec2::MAX, max: Vec2::MIN };
    for corner in 0..8 {
        let clip = (0..3)
            .filter(|axis| corner >> axis & 1 == 1)
            .fold(origin, |sum, axis| sum + edges[axis]);
        if clip.w <= 0.0 || !clip.is_finite() {
            return EVERYWHERE;
        }
        let point = clip.xy() / clip.w;
        (cover.min, cover.max) = (cover.min.min(point), cover.max.max(point));
    }
    cover.grow(Vec2::splat(MARGIN))
}

/// Whether any of a box may be within the sides of a view.
pub(super) fn may_show(bounds: Aabb3d, clip_from_world: &Mat4) -> bool {
    cover_of(bounds, clip_from_world).intersects(&Aabb2d::new(Vec2::ZERO, Vec2::ONE))
}

/// For each cell of the picture, the number of the last batch that draws there. Batches count from 1.
struct LastBatches(Vec<[u32; CELLS]>);

/// The columns and rows of some cells.
struct Cells {
    columns: Range<usize>,
    rows: Range<usize>,
}

impl Cells {
    fn under(cover: Aabb2d) -> Self {
        let cell = |at: f32| (((at + 1.0) * 0.5 * CELLS as f32) as usize).min(CELLS - 1);
        Self {
            columns: cell(cover.min.x)..cell(cover.max.x) + 1,
            rows: cell(cover.min.y)..cell(cover.max.y) + 1,
        }
    }
}

impl LastBatches {
    fn new() -> Self {
        Self(vec![[0; CELLS]; CELLS])
    }

    fn within(&self, cells: &Cells) -> u32 {
        let rows = self.0[cells.rows.clone()].iter();
        rows.map(|row| row[cells.columns.clone()].iter().copied().fold(0, u32::max))
            .fold(0, u32::max)
    }

    fn mark(&mut self, cells: &Cells, batch: u32) {
        for row in &mut self.0[cells.rows.clone()] {
            row[cells.columns.clone()].iter_mut().for_each(|last| *last = batch.max(*last));
        }
    }
}

/// Batches pieces that have nothing else between them. Each joins the first batch of its group that it may. It may
/// pass other pieces if that cannot show: both add light, or they are apart in the picture.
pub(super) fn batches_of<'a>(
    pieces: &'a [ListedPiece],
    list: &CameraList,
    clip_from_world: &Mat4,
) -> Vec<Batch<'a>> {
    let is_additive = |piece: &ListedPiece| list.groups[piece.group as usize].is_additive;
    let can_order_show = pieces.len() > 1 && !pieces.iter().all(is_additive);
    // The last batches of any kind, and of those that cover what is behind them.
    let mut grids = can_order_show.then(|| [LastBatches::new(), LastBatches::new()]);
    let mut numbers = HashMap::<u32, Vec<u32>>::new();
    let mut batches = Vec::<Batch>::new();
    for piece in pieces {
        let bounds = piece.bounds.filter(|_| can_order_show);
        let cells =
            Cells::under(bounds.map_or(EVERYWHERE, |bounds| cover_of(bounds, clip_from_world)));
        let last = grids.as_ref().map_or(0, |[any, covering]| {
            if is_additive(piece) { covering } else { any }.within(&cells)
        });
        // A batch draws all its trails before all its particles.
        let least = last + u32::from(list.groups[piece.group as usize].passes.len() > 1);
        let own = numbers.entry(piece.group).or_default();
        let number =
            own.get(own.partition_point(|&number| number < least)).copied().unwrap_or_else(|| {
                batches.push(Batch { group: piece.group, pieces: Vec::new() });
                own.push(batches.len() as u32);
                batches.len() as u32
            });
        batches[number as usize - 1].pieces.push(piece);
        if let Some([any, covering]) = &mut grids {
            any.mark(&cells, number);
            if !is_additive(piece) {
                covering.mark(&cells, number);
            }
        }
    }
    batches
}

impl Batch<'_> {
    /// The ranges of its pieces, with those that adjoin joined, each with the entry of its look.
    fn spans(&self) -> Vec<(u32, Range<u32>)> {
        let mut spans: Vec<_> =
            self.pieces.iter().map(|piece| (piece.look, piece.range.clone())).collect();
        spans.dedup_by(|next, span| {
            let adjoins = next.0 == span.0 && next.1.start == span.1.end;
            span.1.end = if adjoins { next.1.end } else { span.1.end };
            adjoins
        });
        spans
    }

    /// The ranges of particles to draw of a group that is not merged.
    pub fn ranges(&self) -> Vec<Range<u32>> {
        self.spans().into_iter().map(|(_, range)| range).collect()
    }

    /// Appends its chunks to the draw table, and returns the range of particles that draws them. The camera's looks
    /// start at the entry `first_look`.
    pub fn append_chunks(&self, table: &mut Vec<UVec4>, first_look: u32) -> Range<u32> {
        let first_chunk = table.len() as u32;
        for (look, range) in self.spans() {
            for first in range.clone().step_by(CHUNK as usize) {
                Chunk { look_entry: first_look + look, first, end: range.end }.append_to(table);
            }
        }
        CHUNK * first_chunk..CHUNK * table.len() as u32
    }
}
