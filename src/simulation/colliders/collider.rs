//! The component that makes an entity stop particles.

use bevy::prelude::*;

use super::shape::{ColliderShape, Compound};
use crate::effect::collision::Layers;

/// Particles with [`Collision`](crate::Collision) meet this shape, wherever the entity is.
///
/// | Shape | Make it from |
/// |---|---|
/// | A solid in 3D | `Sphere`, `Cuboid`, `Capsule3d`, `Cylinder`, `Cone`, `ConicalFrustum`, `Tetrahedron`, `InfinitePlane3d`, or [`convex_hull`](Self::convex_hull) |
/// | A surface in 3D | `Handle<Mesh>`, `&Mesh`, `Plane3d`, `Triangle3d`, `Segment3d`, [`Heightfield`](crate::Heightfield), [`triangles`](Self::triangles), or [`from_meshes`](Self::from_meshes) |
/// | A solid in 2D | `Circle`, `Rectangle`, `Capsule2d`, `Triangle2d`, `Polygon`, `ConvexPolygon`, `RegularPolygon` or `Plane2d` |
/// | Lines in 2D | `Segment2d`, `Polyline2d`, or [`segments`](Self::segments) |
/// | Several | [`compound`](Self::compound) |
///
/// A solid pushes out the particles that are inside it, and all that is behind an infinite plane is solid. Triangles and lines
/// block from both sides. The entity's scale counts; a round shape takes the largest. A collider that moves pushes
/// particles, unless it is [`Teleported`](crate::Teleported). There can be up to a million, and a mesh can have 8,388,608 triangles.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>) {
///     commands.spawn(ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)));
///     commands.spawn((ParticleCollider::from(Capsule3d::new(0.4, 1.0)), Transform::from_xyz(0.0, 0.9, 0.0)));
///     commands.spawn((Mesh3d(meshes.add(Torus::new(1.0, 2.0))), ParticleCollider::from_meshes()));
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
    #[reflect(default)]
    pub(crate) margin: f32,
    /// See [`prescaled`](Self::prescaled).
    #[reflect(default)]
    pub(crate) prescale: Option<Vec3>,
}

impl ParticleCollider {
    pub(super) fn of(shape: ColliderShape) -> Self {
        Self { layers: Layers::DEFAULT, shape, margin: 0.0, prescale: None }
    }

    /// Every `Mesh3d` and `Mesh2d` on and under the entity, such as those of a glTF scene, now and as they come and go.
    ///
    /// Each moves with its own entity, and hidden ones count too. [`Hits`](crate::Hits) beside this has the sum over all of them.
    /// A descendant with a `ParticleCollider` of its own is left to that, with all that is under it.
    pub fn from_meshes() -> Self {
        Self::of(ColliderShape::Meshes)
    }

    /// Up to 65,536 shapes that are fixed to one entity. Their own layers do not count.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_motes::prelude::*;
    /// let mushroom = ParticleCollider::compound([
    ///     (Transform::from_xyz(0.0, 0.5, 0.0), Cylinder::new(0.2, 1.0).into()),
    ///     (Transform::from_xyz(0.0, 1.2, 0.0), Cone::new(0.8, 0.4).into()),
    /// ]);
    /// ```
    pub fn compound(parts: impl IntoIterator<Item = (Transform, Self)>) -> Self {
        Self::of(ColliderShape::Compound(Compound(parts.into_iter().collect())))
    }

    /// Sets [`layers`](Self::layers).
    #[must_use]
    pub fn on_layers(mut self, layers: Layers) -> Self {
        self.layers = layers;
        self
    }

    /// Grows the shape by a radius in all directions, which rounds its edges. A heightfield cannot be rounded.
    #[must_use]
    pub fn rounded(mut self, radius: f32) -> Self {
        self.margin += radius;
        self
    }

    /// Says that the shape has been given this scale already, as those of physics engines have. The entity's own scale then does not
    /// count, and stuck particles follow this one.
    #[must_use]
    pub fn prescaled(mut self, scale: Vec3) -> Self {
        self.prescale = Some(scale);
        self
    }

    /// Whether it is [`from_meshes`](Self::from_meshes).
    pub(crate) fn takes_meshes(&self) -> bool {
        matches!(self.shape, ColliderShape::Meshes)
    }

    /// Whether it may have a tree to wait for.
    pub(crate) fn may_load(&self) -> bool {
        use ColliderShape::{Compound, Mesh, Meshes, Triangles};
        matches!(self.shape, Triangles { .. } | Mesh(_) | Meshes | Compound(_))
    }

    /// The collider of one of those meshes.
    pub(super) fn of_mesh(&self, mesh: &Handle<Mesh>) -> Self {
        Self { shape: ColliderShape::Mesh(mesh.clone()), prescale: None, ..*self }
    }
}
