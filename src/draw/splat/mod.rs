//! Adds up small additive spots in a compute pass, since the rasteriser is slow at tiny quads.
//!
//! The pass runs after the opaque scene. It lists the spots that are too large for it or on a smoothed
//! edge, and those are drawn as quads. The tiles that have got light then add the sums to the view,
//! in the swarm's place among transparent objects.

pub(super) mod pass;

use std::sync::Arc;

use bevy::{platform::collections::HashMap, prelude::*};

use super::list::{Drawn, Sight, ViewerItem};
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
/// A canvas that was not needed for this many frames is freed.
const IDLE_FRAMES: u32 = 60;

/// Whether its particles are plain additive spots.
pub(super) fn suits(effect: &Effect) -> bool {
    effect.body == Body::Billboard(Billboard::FACING)
        && effect.blend == Blend::Additive
        && effect.texture.is_none()
        && effect.lit.is_none()
        && !effect.is_soft()
}

/// What one swarm needs in one view: 12 bytes for each pixel, and 4 for each unit of capacity.
struct Canvas {
    sums: GpuBuffer<u32>,
    large: GpuBuffer<u32>,
    idle: u32,
}

/// By camera and swarm.
#[derive(Default)]
pub(super) struct Canvases(HashMap<(Entity, Entity), Canvas>);

impl Canvases {
    /// Frees those that have rested long, and those whose camera and swarm are not both there.
    pub fn age(&mut self, exists: impl Fn(Entity, Entity) -> bool) {
        self.0.retain(|&(camera, swarm), canvas| {
            canvas.idle += 1;
            canvas.idle < IDLE_FRAMES && exists(camera, swarm)
        });
    }

    /// Gives one to each of a camera's sights that is to be splatted.
    pub fn hand_out(&mut self, compute: &Compute, viewer: &ViewerItem, sights: &mut [Sight]) {
        // Solid particles are not in the depth buffer yet when splats are tested against it.
        let has_solids = sights.iter().any(|sight| {
            sight.is_in_view && sight.swarm.passes.iter().any(|pass| pass.variant.is_solid)
        });
        let has_all_depths = viewer.camera.viewport.iter().all(|port| port.depth == (0.0..1.0));
        let viewport = viewer.camera.physical_viewport_size();
        let Some(viewport) = viewport.filter(|_| viewer.is_3d && has_all_depths && !has_solids)
        else {
            return;
        };
        for sight in sights.iter_mut().filter(|sight| sight.is_in_view && sight.swarm.may_splat) {
            if !(viewer.has_fog && sight.swarm.passes.iter().any(|pass| pass.variant.is_fogged)) {
                sight.canvas = self.lend(compute, viewer.entity, viewport, &sight.swarm);
            }
        }
    }

    /// Gives `None` where quads are faster, or there is no room.
    fn lend(
        &mut self,
        compute: &Compute,
        camera: Entity,
        viewport: UVec2,
        swarm: &Drawn,
    ) -> Option<[Arc<Allocation>; 2]> {
        let (key, pixels) = ((camera, swarm.entity), viewport.element_product());
        let old = self.0.remove(&key);
        // A count that hovers at the threshold must not allocate again and again.
        let least =
            LEAST_PARTICLES.max(pixels / PIXELS_FOR_EACH) / if old.is_some() { 2 } else { 1 };
        if swarm.slots < least {
            return None;
        }
        let words = MARK_STRIDE * TILES as usize + 3 * pixels as usize;
        let lengths = [words, LIST_HEAD + swarm.look.planes.capacity as usize];
        let (sums, large) = match old.filter(|old| [old.sums.len(), old.large.len()] == lengths) {
            Some(old) => (old.sums, old.large),
            None => (
                compute.labelled("splat sums", lengths[0]).ok()?,
                compute.labelled("large spots", lengths[1]).ok()?,
            ),
        };
        let allocations = [sums.allocation(), large.allocation()];
        self.0.insert(key, Canvas { sums, large, idle: 0 });
        Some(allocations).filter(|both| both.iter().all(|buffer| buffer.confirmation.is_given()))
    }
}
