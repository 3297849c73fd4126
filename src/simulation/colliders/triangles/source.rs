//! Geometry as a game gives it, and the task that builds its tree.

use std::sync::{Arc, Mutex, OnceLock};

use bevy::{
    math::bounding::Aabb3d,
    prelude::*,
    tasks::{AsyncComputeTaskPool, TaskPool},
};

use super::{super::rounded_box::PRISM, hull::hull_of, tree::TriangleTree};
use crate::{gpu::lock, octree::MAX_COORDINATE, simulation::mesh::triangles_of};

/// The most triangles, segments or points of a hull in one shape.
const MOST_TRIANGLES: usize = 1 << 23;
/// A shape of no more than this many is built at once, which takes less time than to hand it to another thread.
const FEW_TRIANGLES: usize = 256;

pub(super) enum Geometry {
    Triangles { vertices: Vec<Vec3>, indices: Vec<[u32; 3]> },
    Segments { vertices: Vec<Vec2>, indices: Vec<[u32; 2]> },
    Hull(Vec<Vec3>),
}

fn check_vertex(index: usize, vertex: Vec3) -> Result<Vec3, String> {
    match vertex.abs().cmple(Vec3::splat(MAX_COORDINATE)).all() {
        true => Ok(vertex),
        false => Err(format!(
            "its vertex {index} is {vertex}; make each coordinate a number from -1e18 to 1e18"
        )),
    }
}

fn corners_of<const N: usize>(
    vertices: &[Vec3],
    indices: &[[u32; N]],
) -> Result<Vec<[Vec3; N]>, String> {
    let mut all = vec![[Vec3::ZERO; N]; indices.len()];
    for (corner, &index) in all.as_flattened_mut().iter_mut().zip(indices.as_flattened()) {
        let vertex = vertices.get(index as usize).ok_or_else(|| {
            format!(
                "it has the index {index}, but only {} vertices; mend its indices",
                vertices.len()
            )
        })?;
        *corner = check_vertex(index as usize, *vertex)?;
    }
    Ok(all)
}

fn extent(points: impl Iterator<Item = Vec3>) -> Option<(Vec3A, Vec3A)> {
    points
        .map(|own| (Vec3A::from(own), Vec3A::from(own)))
        .reduce(|(low, high), (own, _)| (low.min(own), high.max(own)))
}

impl Geometry {
    /// How many elements it has, and what those are.
    fn count(&self) -> (usize, &'static str) {
        match self {
            Self::Triangles { indices, .. } => (indices.len(), "triangles"),
            Self::Segments { indices, .. } => (indices.len(), "segments"),
            Self::Hull(points) => (points.len(), "points"),
        }
    }

    fn bounds(&self) -> Option<Aabb3d> {
        let (low, high) = match self {
            Self::Triangles { vertices, .. } | Self::Hull(vertices) => {
                extent(vertices.iter().copied())?
            }
            Self::Segments { vertices, .. } => {
                let (low, high) = extent(vertices.iter().map(|own| own.extend(0.0)))?;
                (low.with_z(-PRISM), high.with_z(PRISM))
            }
        };
        Some(Aabb3d { min: low, max: high })
    }

    fn build(self) -> Result<Arc<TriangleTree>, String> {
        let (tree, lack) = match self {
            Self::Triangles { vertices, indices } => (
                TriangleTree::new(corners_of(&vertices, &indices)?, false),
                "it has no triangle with an area; give it one",
            ),
            Self::Segments { vertices, indices } => {
                let vertices: Vec<_> = vertices.iter().map(|vertex| vertex.extend(0.0)).collect();
                let segments = corners_of(&vertices, &indices)?;
                // Each is the base of an upright triangle, and particles are swept in the plane of those bases.
                let height = segments.iter().map(|[a, b]| a.distance(*b)).fold(0.0, f32::max);
                let triangles = segments.iter().map(|&[a, b]| [a, b, a.midpoint(b).with_z(height)]);
                (
                    TriangleTree::new(triangles.collect(), true),
                    "it has no segment with a length; give it one",
                )
            }
            Self::Hull(points) => {
                points
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, &own)| check_vertex(index, own).map(drop))?;
                let lack = "its points have no hull; give it at least three that are not on a line";
                (hull_of(&points).and_then(|triangles| TriangleTree::new(triangles, false)), lack)
            }
        };
        Ok(Arc::new(tree.ok_or(lack)?))
    }
}

/// Geometry whose tree is built when it is first asked for. Clones share it, and only they are equal.
#[derive(Clone, Reflect)]
#[reflect(opaque, Clone, Debug, PartialEq)]
pub(crate) struct TriangleSource(Arc<Building>);

#[derive(Default)]
struct Building {
    /// A box around its vertices, which is known before its tree.
    bounds: Option<Aabb3d>,
    /// It is there until the build begins.
    geometry: Mutex<Option<Geometry>>,
    /// The tree, or the cause of its failure and the fix.
    result: OnceLock<Result<Arc<TriangleTree>, String>>,
}

impl PartialEq for TriangleSource {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for TriangleSource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("TriangleSource")
    }
}

impl TriangleSource {
    pub(super) fn new(geometry: Geometry) -> Self {
        match geometry.count() {
            (count, of) if count > MOST_TRIANGLES => Self::failed(format!(
                "it has {count} {of}, and the limit is {MOST_TRIANGLES}; simplify it, or cut it into several"
            )),
            _ => Self(Arc::new(Building {
                bounds: geometry.bounds(),
                geometry: Mutex::new(Some(geometry)),
                ..default()
            })),
        }
    }

    pub(super) fn of_mesh(mesh: &Mesh) -> Self {
        match triangles_of(mesh) {
            Ok((vertices, indices)) => Self::new(Geometry::Triangles { vertices, indices }),
            Err(cause) => Self::failed(cause.into()),
        }
    }

    fn failed(cause: String) -> Self {
        Self(Arc::new(Building { result: Err(cause).into(), ..default() }))
    }

    pub fn bounds(&self) -> Option<Aabb3d> {
        self.0.bounds
    }

    /// Starts the build, and gives its result once there is one.
    pub fn tree(&self) -> Option<&Result<Arc<TriangleTree>, String>> {
        match lock(&self.0.geometry).take() {
            Some(geometry) if geometry.count().0 <= FEW_TRIANGLES => {
                _ = self.0.result.set(geometry.build())
            }
            Some(geometry) => {
                let wanted = Arc::downgrade(&self.0);
                let build =
                    async move { wanted.upgrade().map(|own| _ = own.result.set(geometry.build())) };
                AsyncComputeTaskPool::get_or_init(TaskPool::default).spawn(build).detach();
            }
            None => {}
        }
        self.0.result.get()
    }
}
