//! The text panel of counts.

use std::fmt::Write;

use bevy::prelude::*;

use super::DebugOverlay;
use crate::simulation::{results::SwarmStats, swarm::SwarmStatus};

/// With more swarms than this, the largest are listed.
const MAX_SWARMS: usize = 8;

#[derive(Component)]
pub(super) struct Panel;

pub(super) fn update(
    mut commands: Commands,
    overlay: Res<DebugOverlay>,
    panel: Option<Single<(Entity, &mut Text), With<Panel>>>,
    swarms: Query<(Entity, Option<&Name>, &SwarmStatus, &SwarmStats)>,
) {
    let text = || {
        let mut swarms: Vec<_> = swarms.iter().collect();
        swarms.sort_by_key(|(entity, _, _, stats)| (std::cmp::Reverse(stats.capacity), *entity));
        let alive = swarms.iter().map(|(.., stats)| u64::from(stats.alive)).sum();
        let mut text = format!("bevy_motes: {} particles", grouped(alive));
        for (entity, name, status, stats) in swarms.iter().take(MAX_SWARMS) {
            let name = name.map_or_else(|| format!("Swarm {entity}"), Name::to_string);
            _ = write!(text, "\n\n{name}: {}", describe(status, stats));
        }
        if swarms.len() > MAX_SWARMS {
            _ = write!(text, "\n\nand {} more swarms", swarms.len() - MAX_SWARMS);
        }
        Text(text)
    };
    match (panel.map(Single::into_inner), overlay.visible) {
        (Some((_, mut shown)), true) => _ = shown.set_if_neq(text()),
        (Some((entity, _)), false) => commands.entity(entity).despawn(),
        (None, true) => {
            commands.spawn((
                Panel,
                Name::new("bevy_motes overlay"),
                text(),
                TextFont::from_font_size(13.0),
                Node {
                    position_type: PositionType::Absolute,
                    left: px(8),
                    top: px(8),
                    max_width: px(520),
                    ..default()
                },
                BackgroundColor(Color::BLACK.with_alpha(0.6)),
                GlobalZIndex(i32::MAX - 32),
            ));
        }
        (None, false) => {}
    }
}

fn describe(status: &SwarmStatus, stats: &SwarmStats) -> String {
    match status {
        SwarmStatus::Waiting => return "waiting for assets or kernels".into(),
        SwarmStatus::Failed(error) => return format!("failed: {error}"),
        SwarmStatus::Running => {}
    }
    let mut text = format!(
        "step {}, {:.1} MiB\n  alive {} of {}\n  spawned {}, died {}, dropped {}",
        grouped(stats.step),
        stats.memory.total_bytes() as f64 / f64::from(1 << 20),
        grouped(stats.alive.into()),
        grouped(stats.capacity.into()),
        grouped(stats.spawned),
        grouped(stats.died),
        grouped(stats.dropped),
    );
    if let Some(tree) = stats.octree {
        _ = write!(text, "\n  octree {} nodes, depth {}", grouped(tree.nodes.into()), tree.depth);
    }
    text
}

/// Writes 1234567 as 1,234,567.
fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
