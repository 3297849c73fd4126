//! What the device can do.

use bevy::render::renderer::{RenderAdapter, RenderDevice};

use super::error::ComputeError;

/// The facts about a device that choose between code paths.
#[derive(Clone, Debug)]
pub(crate) struct Capabilities {
    pub limits: wgpu::Limits,
    /// What shaders may use on this device.
    pub shader: naga::valid::Capabilities,
    /// The widest subgroup, where kernels may use subgroup operations.
    pub widest_subgroup: Option<u32>,
    /// Whether timestamps can be written between passes.
    pub timers: bool,
    /// Whether a CPU stands in for the GPU.
    pub is_software: bool,
    pub has_vertex_storage: bool,
}

impl Capabilities {
    pub fn detect(device: &RenderDevice, adapter: &RenderAdapter) -> Result<Self, ComputeError> {
        let (features, limits) = (device.features(), device.limits());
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
        let timers =
            wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
        Ok(Self {
            limits,
            shader: wgpu_naga_bridge::features_to_naga_capabilities(features, downlevel),
            widest_subgroup: features
                .contains(wgpu::Features::SUBGROUP)
                .then(|| adapter.get_info().subgroup_max_size),
            timers: features.contains(timers),
            is_software: adapter.get_info().device_type == wgpu::DeviceType::Cpu,
            has_vertex_storage: downlevel.contains(wgpu::DownlevelFlags::VERTEX_STORAGE),
        })
    }

    /// Whether it is below WebGPU's default limits, where particles need kernels with fewer bindings.
    pub fn is_small(&self) -> bool {
        self.limits.max_storage_buffers_per_shader_stage < 8
            || self.limits.max_compute_workgroup_storage_size < 16_384
    }

    /// Whether it has what those kernels need, which is wgpu's downlevel limits.
    pub fn runs_particles(&self) -> bool {
        let limits = &self.limits;
        limits.max_storage_buffers_per_shader_stage >= 4
            && limits.max_compute_workgroup_storage_size >= 16_352
            && limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x)
                >= 256
    }

    /// Whether the vertex stage can read all of a swarm's buffers.
    pub fn draws_from_buffers(&self) -> bool {
        self.has_vertex_storage && !self.is_small()
    }

    /// A dispatch of at least `groups` workgroups, in as few rows as the device allows.
    pub fn fold(&self, groups: u32) -> [u32; 3] {
        let rows = groups.div_ceil(self.limits.max_compute_workgroups_per_dimension);
        [groups.div_ceil(rows.max(1)), rows, 1]
    }

    /// The shader defs that switch the built-in kernels to their fast paths.
    pub fn shader_defs(&self) -> &'static [&'static str] {
        match self.widest_subgroup {
            None => &[],
            Some(..=32) => &["SUBGROUPS"],
            Some(_) => &["SUBGROUPS", "WIDE_SUBGROUPS"],
        }
    }
}
