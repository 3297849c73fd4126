//! Lists the particles that touch sensors, as `watch` in `sense.wgsl` does.

use bevy::prelude::*;

use super::{
    CpuParticles,
    columns::CHUNK,
    motion::{custom_range, load},
    targets::target_row,
};
use crate::{
    gpu::record::{Entries, Record},
    simulation::{
        colliders::{
            record::ColliderRecord,
            sensor::{DEPTH_ROUNDS, SensorScene},
            shape::ShapeRecord,
        },
        data::{bvh::items_meeting, particle::DIED, targets::TargetRow, way::Way},
        feedback::records::EventRecord,
    },
};

/// Whether a line whose ends are outside a shape dips into it. The distance from a convex shape has one lowest point.
fn dips_into(shape: ShapeRecord, start: Vec3, end: Vec3) -> bool {
    let mut span = Vec2::Y;
    (0..DEPTH_ROUNDS).any(|_| {
        let shares = Vec2::new(span.x.lerp(span.y, 1.0 / 3.0), span.x.lerp(span.y, 2.0 / 3.0));
        let distances = shares.map(|share| shape.distance(start + (end - start) * share));
        span =
            if distances.x < distances.y { span.with_y(shares.y) } else { span.with_x(shares.x) };
        distances.min_element() < 0.0
    })
}

impl CpuParticles {
    /// The words of the records, `stride` for each. `layers` are the effect's.
    pub fn watch(
        &self,
        sensors: &SensorScene,
        layers: u32,
        stride: usize,
        source: u32,
        has_moved: bool,
    ) -> Vec<u32> {
        const TASK: usize = 32 * CHUNK;
        let (scene, len, channels) =
            (Entries { first: 0, entries: &sensors.entries }, self.columns.len(), self.channels());
        let by_task = self.workers.map((0..len).step_by(TASK), |first| {
            let mut words = Vec::new();
            for slot in first..len.min(first + TASK) {
                let (body, row) = (self.columns.body(slot), self.columns.row(slot));
                if body.age < 0.0 && (body.age != DIED || !has_moved) {
                    continue;
                }
                let way = Way::of(load(&channels, row, channels.way), body.position, has_moved);
                for item in items_meeting(
                    scene,
                    sensors.tree.clone(),
                    way.start.min(way.end),
                    way.start.max(way.end),
                ) {
                    let (sensor, TargetRow { layers, serial, tag, instance, .. }) = (
                        scene.get::<ColliderRecord>(item),
                        target_row(&body, slot, &channels, row, layers),
                    );
                    let (start, end) = (
                        sensor.pose_at(way.share).to_local(way.start),
                        sensor.pose_at(1.0).to_local(way.end),
                    );
                    let [starts_inside, ends_inside] =
                        [start, end].map(|point| sensor.shape().distance(point) <= 0.0);
                    let stays = ends_inside && body.age >= 0.0;
                    let has_passed = || {
                        !(starts_inside && way.is_old)
                            && (starts_inside
                                || ends_inside
                                || dips_into(sensor.shape(), start, end))
                    };
                    if sensor.layers & layers != 0 && (stays || has_passed()) {
                        let (value, number, at) = (
                            Vec4::splat(stays.into()),
                            item / ColliderRecord::ENTRIES,
                            words.len(),
                        );
                        let record = EventRecord {
                            position: way.end,
                            kind: 0,
                            value,
                            serial,
                            source,
                            number,
                            instance,
                            tag,
                            padding: [0; 2],
                        };
                        words.extend_from_slice(bytemuck::cast_slice(&[record]));
                        words.extend_from_slice(&row[custom_range(&channels)]);
                        words.resize(at + stride, 0);
                    }
                }
            }
            words
        });
        by_task.concat()
    }
}
