//! Shapes that are made of triangles: meshes, convex hulls, and in 2D polygons and lines.

pub(crate) mod assets;
mod contact;
mod hull;
pub(crate) mod source;
mod sweep;
pub(crate) mod tree;

use std::sync::Arc;

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

use self::{
    source::{Geometry, TriangleSource},
    tree::{CELLS, MOST_DEPTH, TreeChild, TreeHeader, TreeTriangle, TriangleTree},
};
use super::{
    collider::ParticleCollider,
    geometry::{ColliderGeometry, Fitting, PackedShape, SweepMethod},
    rounded_box::PRISM,
    shape::ColliderShape,
    sweep::SWEEP,
};
use crate::{
    gpu::{
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            generate::constants,
        },
        record::{GpuEnum, gpu_enum},
    },
    maths::{MATHS, UpperTriangular},
    setting::check::SettingError,
    simulation::data::scene::SCENE_BUFFER,
};

static CONTACT: EmbeddedShader = embedded_shader!("contact.wgsl", MATHS, SWEEP);
static SHADER: EmbeddedShader =
    embedded_shader!("sweep.wgsl", SCENE_BUFFER, CONTACT).generating(|wgsl| {
        constants!(wgsl, CELLS, MOST_DEPTH, FILL_BITS);
        wgsl.variants::<Fill>("FILL");
        wgsl.loader::<TreeHeader>("header_at", "scene_at");
        wgsl.loader::<TreeChild>("child_at", "scene_at");
        wgsl.loader::<TreeTriangle>("triangle_at", "scene_at");
    });

impl ParticleCollider {
    /// A surface of triangles, each with three indices into the vertices. Clones of it share their data.
    pub fn triangles(vertices: Vec<Vec3>, indices: Vec<[u32; 3]>) -> Self {
        Self::of_geometry(Geometry::Triangles { vertices, indices }, false)
    }

    /// The smallest convex solid that holds all the points.
    pub fn convex_hull(points: impl IntoIterator<Item = Vec3>) -> Self {
        Self::of_geometry(Geometry::Hull(points.into_iter().collect()), true)
    }

    /// Lines at any Z, for 2D, each with two indices into the vertices.
    pub fn segments(vertices: Vec<Vec2>, indices: Vec<[u32; 2]>) -> Self {
        Self::of_geometry(Geometry::Segments { vertices, indices }, false)
    }

    fn of_geometry(geometry: Geometry, is_solid: bool) -> Self {
        Self::of(ColliderShape::Triangles { source: TriangleSource::new(geometry), is_solid })
    }

    /// A line through some vertices, or the polygon that it makes when it is closed.
    fn of_path(vertices: impl IntoIterator<Item = Vec2>, is_closed: bool) -> Self {
        let vertices: Vec<_> = vertices.into_iter().collect();
        let count = vertices.len() as u32;
        let indices =
            (u32::from(!is_closed)..count).map(|end| [(end + count - 1) % count, end]).collect();
        Self::of_geometry(Geometry::Segments { vertices, indices }, is_closed)
    }
}

impl From<&Mesh> for ParticleCollider {
    fn from(mesh: &Mesh) -> Self {
        Self::of(ColliderShape::Triangles {
            source: TriangleSource::of_mesh(mesh),
            is_solid: false,
        })
    }
}

impl From<Handle<Mesh>> for ParticleCollider {
    fn from(mesh: Handle<Mesh>) -> Self {
        Self::of(ColliderShape::Mesh(mesh))
    }
}

impl From<Triangle3d> for ParticleCollider {
    fn from(triangle: Triangle3d) -> Self {
        Self::triangles(triangle.vertices.into(), vec![[0, 1, 2]])
    }
}

impl From<Tetrahedron> for ParticleCollider {
    fn from(tetrahedron: Tetrahedron) -> Self {
        Self::convex_hull(tetrahedron.vertices)
    }
}

impl From<Polygon> for ParticleCollider {
    fn from(polygon: Polygon) -> Self {
        Self::of_path(polygon.vertices, true)
    }
}

impl From<ConvexPolygon> for ParticleCollider {
    fn from(polygon: ConvexPolygon) -> Self {
        Self::of_path(polygon.vertices().iter().copied(), true)
    }
}

impl From<RegularPolygon> for ParticleCollider {
    fn from(polygon: RegularPolygon) -> Self {
        Self::of_path(polygon.vertices(0.0), true)
    }
}

impl From<Triangle2d> for ParticleCollider {
    fn from(triangle: Triangle2d) -> Self {
        Self::of_path(triangle.vertices, true)
    }
}

impl From<Polyline2d> for ParticleCollider {
    fn from(line: Polyline2d) -> Self {
        Self::of_path(line.vertices, false)
    }
}

impl From<Segment2d> for ParticleCollider {
    fn from(segment: Segment2d) -> Self {
        Self::of_path(segment.vertices, false)
    }
}

gpu_enum! {
    /// What becomes of a particle inside a closed mesh.
    enum Fill {
        /// It stays there.
        Surface,
        /// It is pushed out by the shortest way.
        Solid,
        /// It touches a sensor, and no way out is needed.
        Volume,
    }
}

const FILL_BITS: u32 = 2;

#[derive(Clone)]
pub(crate) struct Triangles {
    pub tree: Arc<TriangleTree>,
    pub is_solid: bool,
}

impl Triangles {
    pub(super) fn is_prism(&self) -> bool {
        self.tree.header().is_planar != 0
    }
}

/// The mesh is stretched by the [`UpperTriangular`] matrix that has this scale and this shear.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct TrianglesParams {
    scale: Vec3,
    /// The tree's first entry, and below that a [`Fill`] in [`FILL_BITS`] bits.
    entry_and_fill: u32,
    shear: Vec3,
    margin: f32,
}

impl TrianglesParams {
    /// Whether particles can be on both sides of its triangles.
    pub(super) fn is_surface(&self) -> bool {
        self.fill() == Fill::Surface
    }

    fn fill(&self) -> Fill {
        Fill::from_id(self.entry_and_fill % (1 << FILL_BITS))
    }
}

impl ColliderGeometry for Triangles {
    type Params = TrianglesParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const METHOD: SweepMethod<TrianglesParams> = SweepMethod::Custom(TrianglesParams::sweep);
    const SHADER_DEF: Option<&str> = Some("TRIANGLES");

    fn check(&self, _: &Fitting) -> Result<(), SettingError> {
        Ok(())
    }

    fn pack(&self, fitting: &Fitting) -> PackedShape<TrianglesParams> {
        let header = self.tree.header();
        let (rotation, UpperTriangular { mut scale, mut shear }) =
            UpperTriangular::split(fitting.stretch.matrix);
        if header.is_planar != 0 {
            (scale.z, shear.y, shear.z) = (scale.xy().abs().max_element(), 0.0, 0.0);
        }
        let largest = scale.abs().max_element();
        // A flat mesh may be scaled by 0 across itself, and the sweep needs the inverse.
        let scale = scale.abs().max(Vec3::splat(1e-6 * largest + 1e-12)).copysign(scale);
        let fill = match header.facing != 0.0 {
            true if fitting.is_sensor => Fill::Volume,
            true if self.is_solid => Fill::Solid,
            _ => Fill::Surface,
        };
        let entry_and_fill = fitting.first_entry << FILL_BITS | fill.id();
        let params =
            TrianglesParams { scale, entry_and_fill, shear, margin: fitting.margin * largest };

        let stretch = UpperTriangular { scale, shear };
        let (own, matrix) = (self.tree.bounds(), stretch.matrix());
        let (centre, half) = (matrix * own.center(), matrix.abs() * own.half_size());
        // This covers the skin, which grows with the mesh.
        let skin = 1e-5 * (centre.abs() + half).max_element();
        let mut bounds = Aabb3d::new(centre, half + params.margin + skin);
        if header.is_planar != 0 {
            (bounds.min.z, bounds.max.z) = (-PRISM, PRISM);
        }
        PackedShape { params, bounds: Some(bounds), rotation, stretch }
    }

    /// A large mesh is shown by its box, and by the first of its triangles.
    #[cfg(feature = "debug_overlay")]
    fn draw(
        &self,
        lines: &mut Gizmos<impl GizmoConfigGroup>,
        at: &GlobalTransform,
        _: f32,
        color: Color,
    ) {
        const MOST_DRAWN: u32 = 1024;
        let corners = if self.is_prism() { &[0, 1][..] } else { &[0, 1, 2, 0] };
        for (triangle, _) in self.tree.leaves().take(MOST_DRAWN as usize) {
            lines.linestrip(
                corners.iter().map(|&own| at.transform_point(triangle.corners()[own])),
                color,
            );
        }
        if self.tree.triangles > MOST_DRAWN {
            lines.aabb_3d(self.tree.bounds(), *at, color);
        }
    }
}
