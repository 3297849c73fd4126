//! Builds the tree that other swarms search, as `target_tree.wgsl` does, and lets a twin search such trees.

use bevy::prelude::*;

use super::{
    CpuParticles,
    advance::PassCounts,
    columns::{AGE, Body, CHUNK},
    local::{frame_of, spawn_scale},
    motion::{custom_range, load},
};
use crate::{
    gpu::record::Record,
    octree::cpu::CpuOctree,
    simulation::{
        backend::{
            meeting::{Target, TargetTree},
            step::Step,
        },
        compiled::{
            behaviour::others::{Others, SeenTree},
            effect::CompiledEffect,
        },
        data::{
            NONE,
            attributes::{Channels, unpack_layers},
            instance::Activity,
            particle::DOOMED,
            targets::{CpuTree, MOST_TESTS, TargetPoint, TargetRow, TreeShape},
            trail_clock::TrailPoint,
            way::{WAY_HAS_START, WAY_HITS, WAY_IS_KILLED, WAY_IS_OLD, WAY_IS_SPENT, Way},
        },
    },
};

/// The trees of a step's targets.
pub(super) fn seen_trees<'a>(step: &Step<'a>) -> Vec<SeenTree<'a>> {
    let seen = |&Target { ref tree, is_own, is_planar, source, .. }: &'a Target| match tree {
        TargetTree::Cpu(tree) => Some(SeenTree {
            tree,
            axes: Vec3::new(1.0, 1.0, f32::from(!is_planar)),
            is_own,
            source,
        }),
        TargetTree::Gpu(_) => None,
    };
    step.targets.iter().filter_map(seen).collect()
}

/// The row of a particle, as other swarms see it. `layers` are the effect's.
pub(super) fn target_row(
    body: &Body,
    slot: usize,
    channels: &Channels,
    row: &[u32],
    layers: u32,
) -> TargetRow {
    let [high, tag, instance, own] =
        [channels.high_serial, channels.tag, channels.instance, channels.layers]
            .map(|channel| load::<1>(channels, row, channel)[0]);
    let (serial, layers) = (UVec2::new(body.serial, high), unpack_layers(own, layers));
    TargetRow {
        velocity: body.velocity,
        layers,
        serial,
        tag,
        slot: slot as u32,
        instance,
        padding: [0; 3],
    }
}

impl CpuParticles {
    pub(super) fn mark_ways(&mut self) {
        let channels = self.channels();
        if channels.way == NONE {
            return;
        }
        self.workers.map(self.columns.chunks(0), |mut chunk| {
            for index in 0..chunk.len() {
                let Body { position, age, .. } = chunk.body(index);
                let way =
                    &mut chunk.row(index)[(channels.first_word + channels.way) as usize..][..4];
                let is_over = age < 0.0 || way[3] & (WAY_IS_KILLED | WAY_IS_SPENT) != 0;
                way[..3].copy_from_slice(&position.to_array().map(f32::to_bits));
                way[3] = way[3] & WAY_HITS
                    | WAY_HAS_START
                    | if age > 0.0 { WAY_IS_OLD } else { 0 }
                    | if is_over { WAY_IS_SPENT } else { 0 };
                if is_over && age >= 0.0 {
                    chunk.floats[AGE][index] = DOOMED;
                }
            }
        });
    }

    pub fn target_tree(&self, compiled: &CompiledEffect, has_moved: bool) -> CpuTree {
        let (columns, channels, effect) = (&self.columns, self.channels(), &compiled.effect);
        let way_words = |slot| load::<4>(&channels, columns.row(slot), channels.way);
        let is_target = |slot| {
            columns.floats[AGE][slot] >= 0.0
                && way_words(slot)[3] & (WAY_IS_KILLED | WAY_IS_SPENT) == 0
        };
        let order = CpuOctree::order_of(self.workers, columns.len(), |slot| {
            is_target(slot).then(|| columns.body(slot).position)
        });
        let (fields, first_frame) =
            (compiled.attributes.fields.clone(), self.frame.drawn_frames.unwrap_or(NONE));
        let shape = TreeShape::new(order.len() as u32, fields.numbers());
        let mut entries = vec![UVec4::ZERO; shape.entries()];
        let (points, rows) = entries.split_at_mut(shape.first_row as usize);
        self.workers.fill(
            points[..2 * shape.len_of(0) as usize].as_chunks_mut::<2>().0,
            8 * CHUNK,
            |index| {
                let point = order.get(index).map_or(TargetPoint::ABSENT, |&slot| {
                    let (body, row) = (columns.body(slot), columns.row(slot));
                    let Way { start, end, share, is_old } =
                        Way::of(way_words(slot), body.position, has_moved);
                    let frame_scale = frame_of(self.tables.entries(), first_frame, &channels, row)
                        .map_or(1.0, |frame| frame.scale);
                    let radius =
                        effect.hit_radius() * (spawn_scale(&channels, row) * frame_scale).abs();
                    TargetPoint {
                        end,
                        radius,
                        start,
                        share: if is_old {
                            -1.0
                        } else if body.age == 0.0 {
                            2.0
                        } else {
                            share
                        },
                    }
                });
                point.to_entries()
            },
        );
        for (entries, &slot) in rows.chunks_mut(shape.row_entries as usize).zip(&order) {
            let row = columns.row(slot);
            target_row(&columns.body(slot), slot, &channels, row, effect.layers.0)
                .write_to(entries);
            let numbers: &mut [u32] =
                bytemuck::cast_slice_mut(&mut entries[TargetRow::ENTRIES as usize..]);
            numbers
                .iter_mut()
                .zip(&row[custom_range(&channels)])
                .for_each(|(number, own)| *number = *own);
        }
        let mut tree = CpuTree { shape, entries, fields };
        tree.link();
        tree
    }

    pub(super) fn run_think(&mut self, compiled: &CompiledEffect, step: &Step) {
        let trees = seen_trees(step);
        let substep = self.tables.substep(
            &self.frame,
            compiled,
            step,
            self.layout,
            self.channels(),
            TrailPoint::NotDue,
        );
        let chunk_counts = self.workers.map(self.columns.chunks(0), |mut chunk| {
            let mut counts = PassCounts::default();
            for index in 0..chunk.len() {
                let mut body = chunk.body(index);
                let mut context = substep.context(chunk.row(index), &mut counts);
                if body.age < 0.0 || context.activity() != Activity::Awake {
                    continue;
                }
                context.in_frame(&mut body, |context, body| {
                    let others = Others {
                        trees: &trees,
                        serial: body.serial,
                        layers: context.layers,
                        tests_left: MOST_TESTS.into(),
                    };
                    context.call_twin(
                        body,
                        step.dt,
                        substep.motion_params.time,
                        |twin, particle| twin.think(particle, &others),
                    );
                    context.counts.crowded += u32::from(others.tests_left.get() < 0);
                });
                chunk.set(
                    index,
                    Body { age: if body.age >= 0.0 { body.age } else { DOOMED }, ..body },
                );
            }
            counts
        });
        self.counters.add_counts(step, chunk_counts);
    }
}
