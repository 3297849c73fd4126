//! Adds up small additive spots in a compute pass, since the rasteriser is slow at tiny quads.
//!
//! The pass runs after the opaque scene. It lists the spots that are too large for it, and those are
//! drawn as quads. The tiles that have got light then add the sums to the view, in the swarm's place
//! among transparent objects.

pub(super) mod pass;

use std::sync::Arc;

use bevy::prelude::*;

use crate::{
    effect::{
        Effect,
        look::{Billboard, Blend, Body},
    },
    gpu::{buffer::GpuBuffer, context::Compute, memory::Allocation},
};

/// With fewer particles than this, or than one for so many pixels, quads are faster.
const LEAST_PARTICLES: u32 = 50_000;
const PIXELS_FOR_EACH: u32 = 32;
/// The words before the slots in the list of large spots, as in `splat.wgsl`.
const LIST_HEAD: usize = 8;
/// As in `canvas.wgsl`.
pub(super) const TILES: u32 = 64 * 64;
const MARK_STRIDE: usize = 8;

/// What one swarm needs in one view: 12 bytes for each pixel, and 4 for each unit of capacity.
pub(super) struct Canvas {
    sums: GpuBuffer<u32>,
    large: GpuBuffer<u32>,
}

impl Canvas {
    /// Gives `None` where quads are the way to draw it.
    pub fn for_swarm(
        compute: &Compute,
        effect: &Effect,
        slots: u32,
        viewport: UVec2,
        old: Option<Self>,
    ) -> Option<Self> {
        let is_plain = effect.body == Body::Billboard(Billboard::FACING)
            && effect.texture.is_none()
            && effect.lit.is_none()
            && !effect.is_soft();
        // A count that hovers at the threshold must not allocate again and again.
        let least = LEAST_PARTICLES.max(viewport.element_product() / PIXELS_FOR_EACH)
            / if old.is_some() { 2 } else { 1 };
        if !is_plain || effect.blend != Blend::Additive || slots < least {
            return None;
        }
        let words = MARK_STRIDE * TILES as usize + 3 * viewport.element_product() as usize;
        let lengths = [words, LIST_HEAD + effect.capacity as usize];
        old.filter(|old| [old.sums.len(), old.large.len()] == lengths).or_else(|| {
            Some(Self {
                sums: compute.labelled("splat sums", lengths[0]).ok()?,
                large: compute.labelled("large spots", lengths[1]).ok()?,
            })
        })
    }

    pub fn allocations(&self) -> [Arc<Allocation>; 2] {
        [self.sums.allocation(), self.large.allocation()]
    }
}
