//! The devices that a rig can stand for, and the sets of them that tests run on.

use bevy::{
    prelude::*,
    render::settings::{WgpuFeatures, WgpuLimits, WgpuSettings, WgpuSettingsPriority},
};

use super::Rig;

/// What the device is allowed to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// All that the adapter has.
    Native,
    /// WebGPU's default limits and no optional features.
    WebGpu,
    /// As `WebGpu`, with so few workgroups in a dispatch that small swarms need several.
    ShortRows,
    /// wgpu's downlevel limits, as on older phones. Swarms with an octree or neighbours run on the CPU.
    Downlevel,
    /// WebGL2's limits: swarms run on the CPU, and are drawn from textures.
    WebGl2,
    /// `MinimalPlugins`.
    NoRenderer,
}

/// The workgroups in a dispatch of `Device::ShortRows`. No real device has fewer than 65,535.
pub const SHORT_ROW: u32 = 7;

/// A device for each backend.
pub const BACKENDS: [Device; 2] = [Device::Native, Device::WebGl2];

impl Device {
    /// Whether an index out of bounds in a kernel fails the test. `Native` runs the kernels as games
    /// get them, unless `MOTES_CHECK_BOUNDS` is set.
    pub fn checks_bounds(self) -> bool {
        match self {
            Self::Native => std::env::var_os("MOTES_CHECK_BOUNDS").is_some(),
            Self::WebGpu | Self::ShortRows | Self::Downlevel => true,
            Self::WebGl2 | Self::NoRenderer => false,
        }
    }

    pub fn settings(self) -> WgpuSettings {
        let native = WgpuSettings { priority: WgpuSettingsPriority::Functionality, ..default() };
        let limited = |limits| WgpuSettings {
            priority: WgpuSettingsPriority::WebGPU,
            limits,
            features: WgpuFeatures::empty(),
            ..default()
        };
        match self {
            Self::Native | Self::NoRenderer => native,
            Self::WebGpu => limited(WgpuLimits::defaults()),
            Self::ShortRows => limited(WgpuLimits {
                max_compute_workgroups_per_dimension: SHORT_ROW,
                ..WgpuLimits::defaults()
            }),
            Self::Downlevel => limited(WgpuLimits::downlevel_defaults()),
            Self::WebGl2 => limited(WgpuLimits::downlevel_webgl2_defaults()),
        }
    }
}

/// Runs a test under WebGPU's default limits with its indices checked, and on the GPU as it is. A software adapter is spared
/// the second, since it would spend that time compiling and has no races to show.
pub fn on_both_gpus(test: impl Fn(&mut Rig)) {
    let mut is_software = false;
    on(&[Device::WebGpu], |rig| {
        is_software = rig.is_software();
        test(rig);
    });
    if !is_software {
        on(&[Device::Native], test);
    }
}

/// Runs a test on each of some devices.
pub fn on(devices: &[Device], mut test: impl FnMut(&mut Rig)) {
    for &device in devices {
        eprintln!("on {device:?}");
        test(&mut Rig::new(device));
    }
}

/// Runs a test on the GPU and on the CPU.
pub fn on_both_backends(test: impl Fn(&mut Rig)) {
    on(&BACKENDS, test);
}

/// Runs a test on both of those GPUs and on the CPU, which is all that builds trees and grids.
pub fn on_every_path(test: impl Fn(&mut Rig)) {
    on_both_gpus(&test);
    on(&[Device::WebGl2], test);
}

/// Runs a test on both of those GPUs, on a small GPU, and on the CPU.
pub fn everywhere(test: impl Fn(&mut Rig)) {
    on_every_path(&test);
    on(&[Device::Downlevel], test);
}
