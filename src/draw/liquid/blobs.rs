//! The fields from which the liquids of a 2D view cut their blobs.
//!
//! Liquids that share a field merge. Each drop then draws its share of the blob as any particle is drawn, so no field
//! is tied to one place among sprites.

use bevy::{
    prelude::*,
    render::{
        render_resource::RenderPassDescriptor,
        renderer::{RenderContext, ViewQuery},
    },
};

use crate::draw::{
    command::{BoundView, DrawResources},
    seen::SeenSwarm,
};

/// A view has at most this many fields. Liquids at more depths than that take them in turn.
const MOST_FIELDS: usize = 4;
/// Liquids whose sort keys differ by less than this are at one depth.
const SAME_DEPTH: f32 = 1e-3;

/// Gives each liquid the field of its depth, which is that of its farthest piece.
pub(in crate::draw) fn assign_fields(swarms: &mut [SeenSwarm]) {
    let depth_of =
        |swarm: &SeenSwarm| swarm.cut.pieces.iter().map(|piece| piece.key).fold(f32::MAX, f32::min);
    let mut liquids: Vec<_> = (swarms.iter_mut().filter(|swarm| swarm.group.is_liquid()))
        .map(|swarm| (depth_of(swarm), &mut swarm.group))
        .collect();
    liquids.sort_by(|one, other| one.0.total_cmp(&other.0));
    let levels = liquids.chunk_by_mut(|one, next| next.0 - one.0 < SAME_DEPTH);
    for (index, level) in levels.enumerate() {
        level.iter_mut().for_each(|(_, group)| group.field = Some(index % MOST_FIELDS));
    }
}

pub(in crate::draw) fn draw_fields(
    view: ViewQuery<BoundView>,
    resources: DrawResources,
    mut context: RenderContext,
) {
    let Some(view) = resources.of_view(view.into_inner()) else {
        return;
    };
    for (index, field) in view.draws.fields.iter().enumerate() {
        let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
            label: Some("liquid field"),
            color_attachments: &field.attachments(),
            ..default()
        });
        for batch in view.draws.runs.iter().flatten() {
            if view.draws.list.groups[batch.group].field == Some(index) {
                view.draw(&mut pass, std::slice::from_ref(batch), |draw| &draw.sum_passes);
            }
        }
    }
}
