//! Draws the cells of each swarm's octree.

use std::cmp::Reverse;

use bevy::prelude::*;

use super::{
    Lines,
    images::ramp,
    settings::{CellView, DebugOverlay},
};
use crate::{
    octree::snapshot::OctreeSnapshot,
    simulation::{query::snapshot::ReadOctree, swarm::stats::SwarmStats},
};

/// For each cell that is drawn, this many nodes are read from the top of the tree. The fullest of them are drawn.
const READ_PER_CELL: u32 = 32;

/// The request that the overlay put on this swarm, and so may change or take away.
#[derive(Component)]
pub(super) struct OverlayRequest(ReadOctree);

pub(super) fn request(
    mut commands: Commands,
    overlay: Res<DebugOverlay>,
    swarms: Query<(Entity, &SwarmStats, Option<&ReadOctree>, Option<&OverlayRequest>)>,
) {
    for (entity, stats, current, own) in &swarms {
        let wanted = (overlay.covers(entity)
            && overlay.cells != CellView::Hidden
            && stats.octree.is_some())
        .then(|| {
            ReadOctree::continuously().at_most(overlay.max_cells.saturating_mul(READ_PER_CELL))
        });
        // The game's own request goes first, and the overlay draws from its snapshots.
        let is_free = current.is_none() || current == own.map(|own| &own.0);
        if is_free && current != wanted.as_ref() {
            match wanted {
                Some(request) => {
                    commands.entity(entity).try_insert((request, OverlayRequest(request)))
                }
                None => commands.entity(entity).try_remove::<(ReadOctree, OverlayRequest)>(),
            };
        }
    }
}

pub(super) fn draw(
    mut gizmos: Gizmos<Lines>,
    overlay: Res<DebugOverlay>,
    trees: Query<(Entity, &OctreeSnapshot, &InheritedVisibility)>,
) {
    for (_, tree, _) in trees.iter().filter(|(swarm, _, visibility)| {
        overlay.covers(*swarm) && overlay.cells != CellView::Hidden && visibility.get()
    }) {
        let mut shown: Vec<_> = tree.iter().collect();
        let most = overlay.max_cells as usize;
        if shown.len() > most {
            shown.select_nth_unstable_by_key(most, |node| (Reverse(node.count()), node.level));
            shown.truncate(most);
        }
        let deepest = shown.iter().map(|node| node.level).max().unwrap_or(0).max(1);
        let fullest = shown.iter().map(|node| node.count()).max().unwrap_or(0).max(2);
        for node in &shown {
            let color = match overlay.cells {
                CellView::Occupancy => {
                    ramp((node.count() as f32).log(fullest as f32)).with_alpha(0.3)
                }
                _ => Color::hsla(220.0 - 50.0 * node.level as f32 / deepest as f32, 0.6, 0.6, 0.06)
                    .into(),
            };
            gizmos.aabb_3d(tree.cell(node), Transform::IDENTITY, color);
        }
    }
}
