//! Draws the cells of each swarm's octree.

use std::cmp::Reverse;

use bevy::{math::bounding::BoundingVolume, prelude::*};

use super::DebugOverlay;
use crate::{
    octree::snapshot::OctreeSnapshot,
    simulation::{results::SwarmStats, snapshot::ReadOctree},
};

/// The fullest cells are chosen from this many times as many, which are the top of the tree.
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
        let wanted =
            (overlay.visible && overlay.max_cells > 0 && stats.octree.is_some()).then(|| {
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

#[derive(GizmoConfigGroup, Default, Reflect)]
pub(super) struct CellGizmos;

/// Gizmos write depth, so their lines cut dark slits in particles behind them. Where no mesh would
/// hide the lines for it, they go to the back.
pub(super) fn choose_depth(mut store: ResMut<GizmoConfigStore>, meshes: Query<(), With<Mesh3d>>) {
    store.config_mut::<CellGizmos>().0.depth_bias = if meshes.is_empty() { 0.99 } else { 0.0 };
}

pub(super) fn draw(
    mut gizmos: Gizmos<CellGizmos>,
    overlay: Res<DebugOverlay>,
    trees: Query<(&OctreeSnapshot, &InheritedVisibility)>,
) {
    for (tree, _) in trees.iter().filter(|(_, visibility)| visibility.get()) {
        let mut shown: Vec<_> = tree.iter().collect();
        let most = overlay.max_cells as usize;
        if shown.len() > most {
            shown.select_nth_unstable_by_key(most, |node| (Reverse(node.count()), node.level));
            shown.truncate(most);
        }
        let deepest = shown.iter().map(|node| node.level).max().unwrap_or(0).max(1);
        for node in &shown {
            let (cell, depth) = (tree.cell(node), node.level as f32 / deepest as f32);
            let transform = Transform::from_translation(cell.center().into())
                .with_scale((cell.max - cell.min).into());
            gizmos.cube(transform, Color::hsla(220.0 - 50.0 * depth, 0.6, 0.6, 0.06));
        }
    }
}
