//! The radius and the layers of each point, and what each node knows about those of its points.
//!
//! They lie beside a tree and do not change its shape, so a tree without them pays nothing.

pub(crate) mod gpu;

use bevy::prelude::*;

use super::MAX_COORDINATE;
use crate::layers::Layers;

/// Gives an entity a radius and layers in each [`EntityOctree`](crate::EntityOctree) that it is in.
///
/// Without it, an entity has no radius and is on [`Layers::DEFAULT`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// const ENEMIES: Layers = Layers(0b10);
///
/// let ogre = OctreePoint::with_radius(1.5).on_layers(ENEMIES);
/// let sight = Probe::cone(Vec3::ZERO, Dir3::NEG_Z, 0.6, 30.0).on_layers(ENEMIES).closest(1);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[type_path = "bevy_motes::octree"]
#[non_exhaustive]
pub struct OctreePoint {
    /// Probes take the entity for a ball of this radius, from 0 to 1e18. Its transform does not scale it.
    pub radius: f32,
    /// A probe that is [on layers](crate::Probe::on_layers) finds it only if they share a bit with these.
    pub layers: Layers,
}

impl Default for OctreePoint {
    fn default() -> Self {
        Self::PLAIN
    }
}

impl OctreePoint {
    /// A point that was given neither a radius nor layers.
    pub(crate) const PLAIN: Self = Self::with_radius(0.0);

    /// A ball on the default layer.
    pub const fn with_radius(radius: f32) -> Self {
        Self { radius, layers: Layers::DEFAULT }
    }

    /// Puts it on these layers instead.
    #[must_use]
    pub const fn on_layers(self, layers: Layers) -> Self {
        Self { layers, ..self }
    }

    pub(super) fn has_valid_radius(self) -> bool {
        (0.0..=MAX_COORDINATE).contains(&self.radius)
    }
}

/// The radii and the layers of some points, as in `summary.wgsl`.
#[derive(Clone, Copy)]
pub(super) struct PropertySummary {
    pub least_radius: f32,
    pub most_radius: f32,
    /// The layers that any of the points is on.
    pub any_layers: u32,
    /// The layers that all of the points are on.
    pub common_layers: u32,
}

impl PropertySummary {
    pub const EMPTY: Self = Self {
        least_radius: MAX_COORDINATE,
        most_radius: 0.0,
        any_layers: 0,
        common_layers: u32::MAX,
    };

    pub fn of(OctreePoint { radius, layers: Layers(layers) }: OctreePoint) -> Self {
        Self {
            least_radius: radius,
            most_radius: radius,
            any_layers: layers,
            common_layers: layers,
        }
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            least_radius: self.least_radius.min(other.least_radius),
            most_radius: self.most_radius.max(other.most_radius),
            any_layers: self.any_layers | other.any_layers,
            common_layers: self.common_layers & other.common_layers,
        }
    }
}
