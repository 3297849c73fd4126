//! Draws the cells of each swarm's octree.

use bevy::{math::bounding::BoundingVolume, prelude::*};

use super::DebugOverlay;
use crate::{
    octree::snapshot::OctreeSnapshot,
    simulation::{results::SwarmStats, snapshot::ReadOctree},
};

/// The request that the overlay put on this swarm, and so may change or take away.
#[derive(Component)]
pub(super) struct OverlayRequest(ReadOctree);

pub(super) fn request(
    mut commands: Commands,
    overlay: Res<DebugOverlay>,
    swarms: Query<(Entity, &SwarmStats, Option<&ReadOctree>, Option<&OverlayRequest>)>,
) {
    for (entity, stats, current, own) in &swarms {
        let wanted = (overlay.visible && overlay.max_cells > 0 && stats.octree.is_some())
            .then(|| ReadOctree::continuously().at_most(overlay.max_cells));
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
    mut gizmos: Gizmos,
    overlay: Res<DebugOverlay>,
    trees: Query<(&OctreeSnapshot, &InheritedVisibility)>,
) {
    for (tree, _) in trees.iter().filter(|(_, visibility)| visibility.get()) {
        let mut up_to_level = [0; crate::octree::MAX_DEPTH as usize + 1];
        for node in tree.iter() {
            up_to_level[node.level as usize..].iter_mut().for_each(|count| *count += 1);
        }
        let shown: Vec<_> = tree
            .iter()
            .filter(|node| up_to_level[node.level as usize] <= overlay.max_cells)
            .collect();
        let deepest = shown.iter().map(|node| node.level).max().unwrap_or(0).max(1);
        for node in &shown {
            let (cell, depth) = (tree.cell(node), node.level as f32 / deepest as f32);
            let transform = Transform::from_translation(cell.center().into())
                .with_scale((cell.max - cell.min).into());
            gizmos.cube(transform, Color::hsla(220.0 - 90.0 * depth, 0.7, 0.5, 0.05));
        }
    }
}
