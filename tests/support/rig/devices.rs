//! The devices that a rig can stand for, and the sets of them that tests run on.

use bevy::{
    prelude::*,
    render::settings::{WgpuFeatures, WgpuLimits, WgpuSettings, WgpuSettingsPriority},
};

use super::Rig;

/// What the device is allowed to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// All that the adapter has, subgroups included.
    Native,
    /// The adapter's limits, on the portable paths.
    NoSubgroups,
    /// WebGPU's default limits and no optional features.
    WebGpu,
    /// As `WebGpu`, with so few workgroups in a row that small swarms need several rows.
    ShortRows,
    /// wgpu's downlevel limits, as on older phones. Swarms with an octree or neighbours run on the CPU.
    Downlevel,
    /// WebGL2's limits: swarms run on the CPU, and are drawn from textures.
    WebGl2,
    /// `MinimalPlugins`.
    NoRenderer,
}

/// The workgroups in a row of `Device::ShortRows`. No device has fewer than 65,535, and the sort needs 256.
pub const SHORT_ROW: u32 = 256;

/// A device for each backend.
pub const BACKENDS: [Device; 2] = [Device::Native, Device::WebGl2];

impl Device {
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
            Self::NoSubgroups => {
                WgpuSettings { disabled_features: Some(WgpuFeatures::SUBGROUP), ..native }
            }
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

/// Runs a test on the subgroup paths, and on the portable paths under WebGPU's default limits.
pub fn on_both_paths(test: impl Fn(&mut Rig)) {
    for device in [Device::Native, Device::WebGpu] {
        eprintln!("on {device:?}");
        let mut rig = Rig::new(device);
        let expected = device == Device::Native;
        assert_eq!(
            rig.compute().uses_subgroups(),
            expected,
            "the tests need an adapter with subgroups"
        );
        test(&mut rig);
    }
}

fn on(devices: &[Device], test: impl Fn(&mut Rig)) {
    for &device in devices {
        eprintln!("on {device:?}");
        test(&mut Rig::new(device));
    }
}

/// Runs a test on the GPU and on the CPU.
pub fn on_both_backends(test: impl Fn(&mut Rig)) {
    on(&BACKENDS, test);
}

/// Runs a test on both paths of the GPU and on the CPU, which is all that builds trees and grids.
pub fn on_every_path(test: impl Fn(&mut Rig)) {
    on_both_paths(&test);
    on(&[Device::WebGl2], test);
}

/// Runs a test on both paths of the GPU, on a small GPU, and on the CPU.
pub fn everywhere(test: impl Fn(&mut Rig)) {
    on_every_path(&test);
    on(&[Device::Downlevel], test);
}
