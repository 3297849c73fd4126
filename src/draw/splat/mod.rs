//! Adds up small additive spots in a compute pass, since the rasteriser is slow at tiny quads.
//!
//! The pass runs after the opaque scene. It lists the spots that are too large for it or on a smoothed
//! edge, and those are drawn as quads. The tiles that have got light then add the sums to the view,
//! in the swarm's place among transparent objects.

pub(super) mod pass;

use std::sync::Arc;

use bevy::{platform::collections::HashMap, prelude::*};

use crate::{
    draw::{
        cameras::{CameraSwarm, DrawCameraItem},
        list::DrawGroup,
    },
    effect::look::Look,
    gpu::{buffer::GpuBuffer, context::Compute, memory::Allocation},
};

/// With fewer particles than this, quads are faster.
const LEAST_PARTICLES: u32 = 50_000;
/// Quads are also faster if the view has more than this many pixels for each particle.
const PIXELS_PER_PARTICLE: u32 = 32;
/// Those thresholds are divided by this for a swarm that is splatted already, so that a count near them does not
/// allocate again and again.
const HYSTERESIS: u32 = 2;
/// The words before the slots in the list of large spots, as in `splat.wgsl`.
const LIST_HEAD: usize = 8;
/// The tiles that a view is cut into, and the words between their flags, as in `accumulator.wgsl`.
pub(super) const TILES: u32 = 64 * 64;
const TILE_FLAG_STRIDE: usize = 8;
/// Splat buffers that were not needed for this many frames are freed.
const IDLE_FRAMES: u32 = 60;

/// Whether this many particles in view may be enough to be splatted.
pub(super) fn has_enough(particles: u32) -> bool {
    particles >= LEAST_PARTICLES / HYSTERESIS
}

/// Whether a swarm with this look may be splatted.
///
/// It names the settings that splats can draw, and asks that all others have their defaults. So a look
/// that gains a setting is drawn as quads until it is named here.
pub(super) fn suits(look: &Look) -> bool {
    let splattable = Look {
        sort_bias: look.sort_bias,
        size: look.size.clone(),
        tint: look.tint.clone(),
        // A round spot looks the same at any angle.
        spin: look.spin,
        // Trails are a pass of their own.
        trail: look.trail.clone(),
        // Fog depends on the camera, so `assign` checks it.
        fog: look.fog,
        // These two are not drawn with the particles.
        cast_shadows: look.cast_shadows,
        light: look.light,
        ..default()
    };
    *look == splattable
}

/// What one swarm is splatted into in one view.
struct SplatBuffers {
    /// The accumulated light: 12 bytes for each pixel, laid out as `accumulator.wgsl` says.
    sums: GpuBuffer<u32>,
    /// The list of the spots that are drawn as quads: 4 bytes for each unit of capacity.
    large_spots: GpuBuffer<u32>,
    /// The frames since they were last used.
    idle_frames: u32,
}

/// The memory of a [`SplatBuffers`], as the render world binds it.
#[derive(Clone)]
pub(super) struct SplatAllocations {
    pub sums: Arc<Allocation>,
    pub large_spots: Arc<Allocation>,
}

#[derive(Default)]
pub(super) struct SplatBufferCache(HashMap<CameraSwarm, SplatBuffers>);

impl SplatBufferCache {
    /// Frees the buffers that have long been idle, and those whose camera or swarm is gone. Call it once a frame.
    pub fn free_unused(&mut self, exists: impl Fn(CameraSwarm) -> bool) {
        self.0.retain(|&key, buffers| {
            buffers.idle_frames += 1;
            buffers.idle_frames < IDLE_FRAMES && exists(key)
        });
    }

    /// Gives buffers to each of a camera's groups that is to be splatted.
    pub fn assign(&mut self, compute: &Compute, camera: &DrawCameraItem, groups: &mut [DrawGroup]) {
        let has_all_depths = camera.camera.viewport.iter().all(|port| port.depth == (0.0..1.0));
        let viewport = camera.camera.physical_viewport_size();
        let Some(viewport) = viewport.filter(|_| camera.is_3d && has_all_depths) else {
            return;
        };
        for group in groups.iter_mut().filter(|group| group.may_splat) {
            if !(camera.has_fog && group.passes[0].variant.is_fogged) {
                group.splat_buffers = self.get_or_allocate(compute, camera.entity, viewport, group);
            }
        }
    }

    /// Gives `None` where quads are faster, and where the device has refused or not yet confirmed the memory.
    fn get_or_allocate(
        &mut self,
        compute: &Compute,
        camera: Entity,
        viewport: UVec2,
        group: &DrawGroup,
    ) -> Option<SplatAllocations> {
        let key = CameraSwarm { camera, swarm: group.swarm };
        let pixels = viewport.element_product();
        let old = self.0.remove(&key);

        let least = LEAST_PARTICLES.max(pixels / PIXELS_PER_PARTICLE)
            / if old.is_some() { HYSTERESIS } else { 1 };
        if group.slots < least {
            return None;
        }
        let sums_len = TILE_FLAG_STRIDE * TILES as usize + 3 * pixels as usize;
        let list_len = LIST_HEAD + group.look.channels.capacity as usize;
        let buffers = match old
            .filter(|old| old.sums.len() == sums_len && old.large_spots.len() == list_len)
        {
            Some(old) => SplatBuffers { idle_frames: 0, ..old },
            None => SplatBuffers {
                sums: compute.labelled("splat sums", sums_len).ok()?,
                large_spots: compute.labelled("large spots", list_len).ok()?,
                idle_frames: 0,
            },
        };
        let sums = buffers.sums.allocation();
        let large_spots = buffers.large_spots.allocation();
        self.0.insert(key, buffers);
        (sums.confirmation.is_given() && large_spots.confirmation.is_given())
            .then_some(SplatAllocations { sums, large_spots })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prelude::*;

    #[test]
    fn only_plain_additive_spots_are_splatted() {
        let plain = || Effect::new(1).with(Size(0.1..0.2)).with(Tint(LinearRgba::RED));
        assert!(suits(&plain().look));
        assert!(suits(&plain().with(Fog(false)).with(Rate(5.0)).look));

        let others = [
            plain().with(Blend::Alpha),
            plain().with(SoftEdges(1.0)),
            plain().with(Lit::SOLID),
            plain().with(Invisible),
            plain().with(ParticleTexture::new(default())),
        ];
        assert!(others.iter().all(|effect| !suits(&effect.look)));
    }
}
