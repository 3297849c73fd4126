//! The GPU time of all that Bevy's render graph records: drawing, and a peer's simulation.

use bevy::{
    prelude::*,
    render::{
        RenderApp,
        renderer::{
            PendingCommandBuffers, RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue,
        },
    },
};
use wgpu::BufferUsages;

use crate::{clock::keep_up, measure::median, rig::Rig};

/// The median of some frames. Our steps are submitted before the graph's commands, and are not in it.
///
/// The app keeps writing timestamps, so this comes after its other measurements.
pub fn graph_ms(rig: &mut Rig) -> f64 {
    let device = rig.world().resource::<RenderDevice>().wgpu_device().clone();
    let queue = rig.world().resource::<RenderQueue>().clone();
    let (label, ty) = (None, wgpu::QueryType::Timestamp);
    let queries = device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count: 2 });
    let stamp = |index| {
        let (device, queries) = (device.clone(), queries.clone());
        move |mut pending: ResMut<PendingCommandBuffers>| {
            let mut encoder = device.create_command_encoder(&default());
            encoder.write_timestamp(&queries, index);
            pending.push([encoder.finish()]);
        }
    };
    rig.app.sub_app_mut(RenderApp).add_systems(
        RenderGraph,
        (
            stamp(0).in_set(RenderGraphSystems::Begin),
            stamp(1).after(RenderGraphSystems::Render).before(RenderGraphSystems::Submit),
        ),
    );

    let usages = [
        BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
        BufferUsages::MAP_READ | BufferUsages::COPY_DST,
    ];
    let [resolved, mapped] = usages.map(|usage| {
        device.create_buffer(&wgpu::BufferDescriptor {
            label,
            size: 16,
            usage,
            mapped_at_creation: false,
        })
    });
    let frames = (0..21).map(|_| {
        keep_up(rig);
        rig.step(1);
        let mut encoder = device.create_command_encoder(&default());
        encoder.resolve_query_set(&queries, 0..2, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &mapped, 0, 16);
        queue.submit([encoder.finish()]);
        mapped.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        rig.wait_for_gpu();
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&mapped.get_mapped_range(..));
        mapped.unmap();
        end.saturating_sub(start) as f64 * f64::from(queue.get_timestamp_period()) / 1e6
    });
    median(frames.collect())
}
