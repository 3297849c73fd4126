//! Shapes on entities that particles bounce off.

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::{bvh::EVERYWHERE, heightfield::Heightfield};
use crate::effect::{
    check::{SettingError, amount, vector},
    collision::Layers,
};

/// The entries of one collider, as in `collide.wgsl`.
pub(crate) const COLLIDER_ENTRIES: usize = 6;
/// Bits of its first word, as there.
pub(crate) const SOLID: u32 = 4;
pub(crate) const SENSOR: u32 = 8;
pub(crate) const HAS_EVENTS: u32 = 16;
/// A 2D shape reaches this far in Z.
pub(crate) const PRISM: f32 = 1e9;

/// Particles with [`Collision`](crate::Collision) meet this shape, wherever the entity is.
///
/// Make it from a `Sphere`, `Cuboid`, `Capsule3d`, `Plane3d`, `InfinitePlane3d` or [`Heightfield`], or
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
pub struct ParticleCollider {
    /// Effects that share none of these pass through.
    pub layers: Layers,
    pub(crate) shape: ColliderShape,
}

#[derive(Clone, Debug, PartialEq, Reflect)]
pub(crate) enum ColliderShape {
    /// All within `radius` of a box, which is turned by `tilt`.
    Rounded {
        half: Vec3,
        radius: f32,
        tilt: Quat,
    },
    HalfSpace(Vec3),
    Heightfield(Heightfield),
}

macro_rules! shapes {
    ($($primitive:ty => |$value:ident| $shape:expr;)*) => {$(
        impl From<$primitive> for ParticleCollider {
            fn from($value: $primitive) -> Self {
                Self { layers: Layers::DEFAULT, shape: $shape }
            }
        }
    )*};
}

fn rounded(half: Vec3, radius: f32) -> ColliderShape {
    ColliderShape::Rounded { half, radius, tilt: Quat::IDENTITY }
}

shapes! {
    Sphere => |sphere| rounded(Vec3::ZERO, sphere.radius);
    Cuboid => |cuboid| rounded(cuboid.half_size, 0.0);
    Capsule3d => |capsule| rounded(Vec3::Y * capsule.half_length, capsule.radius);
    Plane3d => |plane| ColliderShape::Rounded { half: plane.half_size.extend(0.0).xzy(), radius: 0.0, tilt: Quat::from_rotation_arc(Vec3::Y, *plane.normal) };
    InfinitePlane3d => |plane| ColliderShape::HalfSpace(*plane.normal);
    Heightfield => |heights| ColliderShape::Heightfield(heights);
    Circle => |circle| rounded(Vec3::Z * PRISM, circle.radius);
    Rectangle => |rectangle| rounded(rectangle.half_size.extend(PRISM), 0.0);
    Capsule2d => |capsule| rounded(Vec3::new(0.0, capsule.half_length, PRISM), capsule.radius);
    Plane2d => |plane| ColliderShape::HalfSpace(plane.normal.extend(0.0));
}

impl ColliderShape {
    /// A heightfield is left as it is.
    pub fn scaled(&self, scale: Vec3) -> Self {
        match *self {
            Self::Rounded { half, radius, tilt } => {
                let round = if half.z >= PRISM { scale.with_z(0.0) } else { scale };
                let half = half
                    * Vec3::from_array(Vec3::AXES.map(|axis| (scale * (tilt * axis)).length()));
                Self::Rounded { half, radius: radius * round.abs().max_element(), tilt }
            }
            Self::HalfSpace(normal) => Self::HalfSpace((normal / scale).normalize_or(normal)),
            Self::Heightfield(_) => self.clone(),
        }
    }
}

impl ParticleCollider {
    /// Sets [`layers`](Self::layers).
    #[must_use]
    pub fn on_layers(mut self, layers: Layers) -> Self {
        self.layers = layers;
        self
    }

    pub(crate) fn check(&self, pose: Isometry3d, scale: Vec3) -> Result<(), SettingError> {
        vector("the position of `ParticleCollider`", pose.translation.into())?;
        vector("the scale of `ParticleCollider`", scale)?;
        match &self.shape {
            ColliderShape::Rounded { half, radius, .. } => half
                .to_array()
                .into_iter()
                .chain([*radius])
                .try_for_each(|length| amount("a length of `ParticleCollider`", length)),
            ColliderShape::HalfSpace(normal) => vector("the normal of `ParticleCollider`", *normal),
            ColliderShape::Heightfield(_) => {
                amount("the scale of a `Heightfield`", scale.min_element() - f32::MIN_POSITIVE)
            }
        }
    }

    /// Its entries for a step between two poses, and a box around all that it covers meanwhile.
    ///
    /// `first_height` is the entry of a heightfield's data.
    pub(crate) fn entries(
        &self,
        mut poses: [Isometry3d; 2],
        scale: Vec3,
        tag: u32,
        first_height: u32,
    ) -> ([UVec4; COLLIDER_ENTRIES], Aabb3d) {
        let (kind, numbers, grid, own) = match self.shape.scaled(scale) {
            ColliderShape::Rounded { half, radius, tilt } => {
                poses.iter_mut().for_each(|pose| pose.rotation *= tilt);
                (0, half.extend(radius), UVec2::ZERO, Some(Aabb3d::new(Vec3::ZERO, half + radius)))
            }
            ColliderShape::HalfSpace(normal) => (1, normal.extend(0.0), UVec2::ZERO, None),
            ColliderShape::Heightfield(heights) => {
                let half = heights.half_size() * scale.xz();
                (
                    2,
                    Vec4::new(half.x, scale.y, half.y, 0.0),
                    heights.grid(),
                    Some(heights.bounds(scale)),
                )
            }
        };
        let [from, mut to] = poses;
        to.rotation = if from.rotation.dot(to.rotation) < 0.0 { -to.rotation } else { to.rotation };
        let bounds = own.map_or(EVERYWHERE, |own| {
            let [first, last] =
                [from, to].map(|pose| own.transformed_by(pose.translation, pose.rotation));
            // Halfway through a turn, a corner is outside both boxes.
            let arm = own.min.abs().max(own.max.abs());
            let arm = if arm.z >= PRISM { arm.with_z(0.0) } else { arm };
            first
                .merge(&last)
                .grow(Vec3A::splat(arm.length() * (1.0 - from.rotation.dot(to.rotation)).max(0.0)))
        });
        let bits = bytemuck::cast::<Vec4, UVec4>;
        let entries = [
            bits(from.translation.extend(0.0)).with_w(kind),
            bits(from.rotation.into()),
            bits(to.translation.extend(0.0)).with_w(self.layers.0),
            bits(to.rotation.into()),
            bits(numbers),
            UVec4::new(tag, first_height, grid.x, grid.y),
        ];
        (entries, bounds)
    }
}
