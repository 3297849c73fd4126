//! The component that makes an entity stop particles.

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::{
    record::{ColliderRecord, ColliderRole},
    rounded_box::PRISM,
    shape::ColliderShape,
};
use crate::{
    effect::collision::Layers,
    gpu::record::GpuEnum,
    maths::Placement,
    setting::check::{SettingError, vector},
    simulation::data::{NONE, bvh::EVERYWHERE},
};

/// Particles with [`Collision`](crate::Collision) meet this shape, wherever the entity is.
///
/// Make it from a `Sphere`, `Cuboid`, `Capsule3d`, `Plane3d`, `InfinitePlane3d` or [`Heightfield`](crate::Heightfield), or
/// in 2D from a `Circle`, `Rectangle`, `Capsule2d` or `Plane2d`. All that is behind an infinite plane is
/// solid. The entity's scale counts; a round shape takes the largest. A collider that moves pushes
/// particles, unless it is [`Teleported`](crate::Teleported). There can be up to a million.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands) {
///     commands.spawn(ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)));
///     commands.spawn((ParticleCollider::from(Capsule3d::new(0.4, 1.0)), Transform::from_xyz(0.0, 0.9, 0.0)));
/// }
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component)]
#[require(Transform)]
#[type_path = "bevy_motes::simulation::scene::collider"]
pub struct ParticleCollider {
    /// Effects that share none of these pass through.
    pub layers: Layers,
    pub(crate) shape: ColliderShape,
}

impl ParticleCollider {
    pub(super) fn of(shape: ColliderShape) -> Self {
        Self { layers: Layers::DEFAULT, shape }
    }

    /// Sets [`layers`](Self::layers).
    #[must_use]
    pub fn on_layers(mut self, layers: Layers) -> Self {
        self.layers = layers;
        self
    }

    pub(crate) fn check(&self, placement: Placement) -> Result<(), SettingError> {
        vector("the position of `ParticleCollider`", placement.pose.translation.into())?;
        vector("the scale of `ParticleCollider`", placement.scale)?;
        self.shape.check(placement.scale)
    }

    /// The collider's record for a step between two poses, and a box around all that it covers meanwhile. The
    /// record is that of a solid with no listener. `first_height` is the entry of a heightfield's data.
    pub(crate) fn pack(
        &self,
        poses: [Isometry3d; 2],
        scale: Vec3,
        first_height: u32,
    ) -> (ColliderRecord, Aabb3d) {
        let shape = self.shape.pack(scale, first_height);
        let [from, mut to] =
            poses.map(|pose| Isometry3d { rotation: pose.rotation * shape.rotation, ..pose });
        // Interpolation must take the shorter way round.
        to.rotation = if from.rotation.dot(to.rotation) < 0.0 { -to.rotation } else { to.rotation };
        let bounds = shape.bounds.map_or(EVERYWHERE, |own| {
            // A 2D shape stays one when rounding tilts it, as after half a turn about Y.
            let is_upright = |pose: &Isometry3d| (pose.rotation * Vec3::Z).xy().length() < 1e-5;
            let is_prism = own.max.z >= PRISM && [from, to].iter().all(is_upright);
            let depth = Vec3A::Z * if is_prism { PRISM } else { 0.0 };
            let own = if is_prism {
                Aabb3d { min: own.min.with_z(0.0), max: own.max.with_z(0.0) }
            } else {
                own
            };
            let [first, last] =
                [from, to].map(|pose| own.transformed_by(pose.translation, pose.rotation));
            // Halfway through a turn, a corner is outside both boxes.
            let arm = own.min.abs().max(own.max.abs());
            let turn = if from.rotation == to.rotation {
                0.0
            } else {
                1.0 - from.rotation.dot(to.rotation)
            };
            first.merge(&last).grow(depth + arm.length() * turn.max(0.0))
        });
        let record = ColliderRecord {
            start_position: from.translation.into(),
            role: ColliderRole::Solid.id(),
            start_rotation: from.rotation,
            end_position: to.translation.into(),
            layers: self.layers.0,
            end_rotation: to.rotation,
            shape_params: shape.params.params,
            shape_kind: shape.params.kind,
            tag: 0,
            listener: NONE,
            wishes: 0,
        };
        (record, bounds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_box_around_a_turning_2d_collider_is_tight_at_any_scale() {
        let square = ParticleCollider::from(Rectangle::new(1.0, 1.0));
        for scale in [1e-3, 0.9, 1.0, 1e3] {
            for (depth, flip) in [(scale, 0.0), (0.0, 0.0), (1.0, std::f32::consts::PI)] {
                let pose = |angle| {
                    Isometry3d::from_rotation(
                        Quat::from_rotation_y(flip) * Quat::from_rotation_z(angle),
                    )
                };
                let (_, bounds) =
                    square.pack([pose(0.3), pose(0.32)], Vec3::new(scale, scale, depth), 0);
                assert!(
                    (0.5..0.72).contains(&(bounds.max.x / scale)) && bounds.max.z >= PRISM,
                    "{bounds:?}"
                );
            }
        }
    }
}
