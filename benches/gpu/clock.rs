//! Keeps the GPU's clock up while it is timed.
//!
//! A driver lowers the clock after some seconds of light work, on an H200 from 1,980 to 345 MHz. A figure
//! would then depend on how long the CPU took to check the case before it.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use bevy::render::renderer::RenderAdapterInfo;

use crate::rig::Rig;

const BUSY: Duration = Duration::from_millis(450);
const LASTS: Duration = Duration::from_millis(1_500);

const SPIN: &str = "
@group(0) @binding(0) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(256)
fn spin(@builtin(global_invocation_id) id: vec3<u32>) {
    var value = f32(id.x);
    for (var round = 0; round < 10000; round++) {
        value = cos(value);
    }
    values[id.x] = value;
}";

/// Loads the GPU fully for a while, unless that was done just now. Call it between timed frames.
pub fn keep_up(rig: &Rig) {
    static ENDED: Mutex<Option<Instant>> = Mutex::new(None);
    let ended = &mut *ENDED.lock().unwrap();
    let adapter = rig.app.world().get_resource::<RenderAdapterInfo>();
    if adapter.is_none_or(|adapter| adapter.device_type == wgpu::DeviceType::Cpu)
        || ended.is_some_and(|ended| ended.elapsed() < LASTS)
    {
        return;
    }
    let (compute, kernel) = (rig.compute(), rig.kernel(SPIN, "spin"));
    let (values, mut start) = (compute.zeroed::<f32>(1 << 20).unwrap(), None);
    while start.is_none_or(|start: Instant| start.elapsed() < BUSY) {
        (0..4).for_each(|_| compute.dispatch(&kernel, 1 << 20).bind("values", &values).run());
        compute.read_blocking(&values.slice(..1)).unwrap();
        start.get_or_insert_with(Instant::now);
    }
    *ended = Some(Instant::now());
}
