//! Lists the particles that touch sensors, as `watch` in `sense.wgsl` does.

use bevy::prelude::*;

use super::{
    CpuParticles,
    columns::CHUNK,
    motion::{custom_range, load},
    targets::target_row,
};
use crate::simulation::{
    colliders::{record::ColliderRecord, sensor::SensorScene},
    data::{bvh::items_meeting, particle::DIED, targets::TargetRow, way::Way},
    feedback::records::EventRecord,
};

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
        let (scene, len, channels) = (sensors.records(), self.columns.len(), self.channels());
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
                    let lines = || {
                        sensors.parts(item).map(|part| {
                            (
                                part,
                                part.pose_at(way.share).to_local(way.start),
                                part.pose_at(1.0).to_local(way.end),
                            )
                        })
                    };
                    let starts_inside = lines().any(|(part, start, _)| sensors.holds(&part, start));
                    let ends_inside = lines().any(|(part, _, end)| sensors.holds(&part, end));
                    let stays = ends_inside && body.age >= 0.0;
                    let has_passed = || {
                        !(starts_inside && way.is_old)
                            && (starts_inside
                                || ends_inside
                                || lines().any(|(part, start, end)| {
                                    sensors.is_crossed(&part, start, end)
                                }))
                    };
                    if sensor.layers & layers != 0 && (stays || has_passed()) {
                        let (value, number, at) =
                            (Vec4::splat(stays.into()), sensor.listener, words.len());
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
