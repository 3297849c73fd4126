//! What the device can do.

use bevy::render::renderer::{RenderAdapter, RenderDevice};

use super::error::ComputeError;

/// The facts about a device that choose between code paths.
#[derive(Clone, Debug)]
pub(crate) struct Capabilities {
    pub limits: wgpu::Limits,
    /// What shaders may use on this device.
    pub shader: naga::valid::Capabilities,
    /// Whether users' kernels may use subgroup operations. The built-in ones use none.
    pub has_subgroups: bool,

    /// Whether timestamps can be written between passes.
    pub timers: bool,
    /// Whether a CPU stands in for the GPU.
    pub is_software: bool,
    /// Whether vertex shaders can read storage buffers.
    pub has_vertex_storage: bool,
    /// Whether kernels report their indices that are out of bounds. See [`CheckBounds`](crate::CheckBounds).
    pub checks_bounds: bool,
}

impl Capabilities {
    pub fn detect(device: &RenderDevice, adapter: &RenderAdapter) -> Result<Self, ComputeError> {
        let features = device.features();
        let limits = device.limits();
        let downlevel = adapter.get_downlevel_capabilities().flags;
        // The flags describe the adapter, so limits that an app imposed must be checked as well.
        if !downlevel.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
            || limits.max_compute_workgroups_per_dimension == 0
            || limits.max_storage_buffers_per_shader_stage == 0
        {
            return Err(ComputeError::Unavailable {
                reason: "this device has no compute shaders; use Vulkan, Metal, DX12 or WebGPU"
                    .into(),
            });
        }
        let info = adapter.get_info();
        Ok(Self {
            limits,
            shader: wgpu_naga_bridge::features_to_naga_capabilities(features, downlevel),
            has_subgroups: features.contains(wgpu::Features::SUBGROUP),
            timers: has_sound_timers(features, info.backend),
            is_software: info.device_type == wgpu::DeviceType::Cpu,
            has_vertex_storage: downlevel.contains(wgpu::DownlevelFlags::VERTEX_STORAGE),
            checks_bounds: false,
        })
    }

    /// Whether the device is below WebGPU's default limits, where particles need kernels with fewer
    /// bindings.
    pub fn is_downlevel(&self) -> bool {
        self.limits.max_storage_buffers_per_shader_stage < 8
            || self.limits.max_compute_workgroup_storage_size < 16_384
    }

    /// Whether the device has wgpu's downlevel limits, which are the least that particle kernels
    /// need.
    pub fn runs_particles(&self) -> bool {
        let limits = &self.limits;
        limits.max_storage_buffers_per_shader_stage >= 4
            && limits.max_compute_workgroup_storage_size >= 16_352
            && limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x)
                >= 256
    }

    /// Whether the vertex stage can read all of a swarm's buffers.
    pub fn draws_from_buffers(&self) -> bool {
        self.has_vertex_storage && !self.is_downlevel()
    }

    /// A dispatch of at least `groups` workgroups, in as few rows as the device allows.
    pub fn fold(&self, groups: u32) -> [u32; 3] {
        let rows = groups.div_ceil(self.limits.max_compute_workgroups_per_dimension);
        [groups.div_ceil(rows.max(1)), rows, 1]
    }
}

/// Metal offers timestamps, but they can be zero or hang their submission. Vulkan on Apple's systems is Metal too.
fn has_sound_timers(features: wgpu::Features, backend: wgpu::Backend) -> bool {
    let needed = wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
    features.contains(needed) && backend != wgpu::Backend::Metal && !cfg!(target_vendor = "apple")
}

#[cfg(test)]
mod tests {
    use wgpu::{Backend, Features};

    use super::*;

    #[test]
    fn timestamps_are_never_written_on_metal() {
        assert!(!has_sound_timers(Features::all(), Backend::Metal));
        assert!(!has_sound_timers(Features::TIMESTAMP_QUERY, Backend::Dx12));
        assert_eq!(
            has_sound_timers(Features::all(), Backend::Dx12),
            !cfg!(target_vendor = "apple")
        );
    }
}
