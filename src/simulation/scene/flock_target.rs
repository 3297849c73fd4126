//! The entities that flocks steer towards.

use bevy::prelude::*;

use super::state::Scene;
use crate::effect::collision::Layers;

/// The most targets that one effect seeks, as in `backend/interact/flock.wgsl`.
pub(crate) const MAX_TARGETS: usize = 16;

/// Particles with [`Flocking`](crate::Flocking) steer towards the nearest entity that has this.
///
/// One effect can seek up to 16 of them.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Component, Default)]
#[require(Transform)]
#[non_exhaustive]
#[type_path = "bevy_motes::simulation::interact"]
pub struct FlockTarget {
    /// Effects that share none of these ignore it.
    pub layers: Layers,
}

impl FlockTarget {
    /// Sets [`layers`](Self::layers).
    #[must_use]
    pub const fn on_layers(mut self, layers: Layers) -> Self {
        self.layers = layers;
        self
    }
}

#[derive(Clone, Copy)]
pub(super) struct PlacedTarget {
    pub position: Vec3,
    pub layers: u32,
}

pub(super) fn sync_targets(
    mut scene: ResMut<Scene>,
    targets: Query<(&FlockTarget, &GlobalTransform)>,
) {
    let placed = targets.iter().map(|(target, transform)| PlacedTarget {
        position: transform.translation(),
        layers: target.layers.0,
    });
    scene.targets = placed.filter(|target| target.position.is_finite()).collect();
    let on_layer =
        |bit| scene.targets.iter().filter(|target| target.layers >> bit & 1 == 1).count();
    if (0..32_u32).any(|bit| on_layer(bit) > MAX_TARGETS) {
        warn_once!(
            "more than {MAX_TARGETS} entities on one layer have `FlockTarget`, and the rest are ignored; part them by layers"
        );
    }
}
