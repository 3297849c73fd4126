//! Turns a camera's pieces into as few draws as their order allows.

use std::ops::Range;

use bevy::{
    math::bounding::{Aabb2d, Aabb3d, BoundingVolume, IntersectsVolume},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

use super::list::{CameraList, ListedPiece};
use crate::gpu::record::Record;

/// The particles of one [`Chunk`].
pub(super) const CHUNK: u32 = 32;
/// A piece joins an earlier batch only if at most this many others lie between.
const MOST_PASSED: usize = 32;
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
    /// The part of the picture that they cover.
    cover: Aabb2d,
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

/// Batches pieces that have nothing else between them. A piece may pass others if that cannot show: both add light,
/// or they are apart in the picture.
pub(super) fn batches_of<'a>(
    pieces: &'a [ListedPiece],
    list: &CameraList,
    clip_from_world: &Mat4,
) -> Vec<Batch<'a>> {
    let group = |index: u32| &list.groups[index as usize];
    let has_covers = list.groups.iter().any(|group| !group.is_additive);
    let mut batches = Vec::<Batch>::new();
    for piece in pieces {
        let own = group(piece.group);
        let bounds = piece.bounds.filter(|_| has_covers);
        let cover = bounds.map_or(EVERYWHERE, |bounds| cover_of(bounds, clip_from_world));
        let may_pass = |batch: &Batch| {
            (own.is_additive && group(batch.group).is_additive) || !batch.cover.intersects(&cover)
        };
        let mut earlier = batches.iter_mut().rev().take(MOST_PASSED);
        let found = earlier.find(|batch| batch.group == piece.group || !may_pass(batch));
        // A batch draws all its trails before all its particles.
        match found.filter(|batch| {
            batch.group == piece.group && (own.passes.len() == 1 || may_pass(batch))
        }) {
            Some(batch) => {
                batch.pieces.push(piece);
                batch.cover = batch.cover.merge(&cover);
            }
            None => batches.push(Batch { group: piece.group, pieces: vec![piece], cover }),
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
