//! Terrain for particles to collide with.

use std::sync::Arc;

use bevy::{math::bounding::Aabb3d, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::{
    collider::ParticleCollider,
    geometry::{ColliderGeometry, Fitting, PackedShape, SweepMethod},
    shape::ColliderShape,
    shape_data::{PlacedData, ShapeData},
    sweep::{SWEEP, SweepHit, SweptSphere},
};
use crate::{
    gpu::{
        kernel::compose::{EmbeddedShader, embedded_shader},
        record::Record,
    },
    maths::{Stretch, UpperTriangular},
    setting::check::{SettingError, amount, positive, require, signed},
    simulation::data::scene::SCENE_BUFFER,
};

static SHADER: EmbeddedShader = embedded_shader!("heightfield.wgsl", SCENE_BUFFER, SWEEP)
    .generating(|wgsl| {
        wgsl.entry_count::<HeightGrid>();
        wgsl.loader::<HeightGrid>("height_grid_at", "scene_at");
    });

/// A grid of heights, joined bilinearly, for a [`ParticleCollider`]. Clones share it.
///
/// It is centred on its entity, with its first height at the least X and Z and its rows along X.
/// Particles that start well beneath it are left there.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::{Heightfield, prelude::*};
/// let dunes = Heightfield::from_fn(UVec2::splat(65), Vec2::splat(100.0), |place| (0.2 * place.x).sin())?;
/// let collider = ParticleCollider::from(dunes);
/// # Ok::<(), bevy_motes::SettingError>(())
/// ```
#[derive(Clone, Debug, Reflect)]
#[reflect(opaque, Clone, Debug, PartialEq)]
#[type_path = "bevy_motes::simulation::scene::heightfield"]
pub struct Heightfield(Arc<Heights>);

#[derive(Debug)]
struct Heights {
    size: Vec2,
    points: UVec2,
    /// Its data in the scene's buffer: a [`HeightGrid`], and then the heights.
    entries: Vec<UVec4>,
    /// The lowest and the highest height.
    range: Vec2,
}

/// Equal only if they share their heights.
impl PartialEq for Heightfield {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

fn check_grid(points: UVec2) -> Result<(), SettingError> {
    require(
        points.min_element() >= 2 && points.max_element() <= 4097,
        "the grid of `Heightfield`",
        points.to_array(),
        "from 2 to 4,097 points on each side",
    )
}

impl Heightfield {
    /// `points.x` by `points.y` heights, which cover `size` in X and Z.
    ///
    /// # Errors
    /// If a side has fewer than 2 or more than 4,097 points, or the heights are too few, too many or
    /// not finite.
    pub fn new(points: UVec2, size: Vec2, heights: Vec<f32>) -> Result<Self, SettingError> {
        check_grid(points)?;
        require(
            heights.len() == points.element_product() as usize,
            "the number of heights of `Heightfield`",
            heights.len(),
            "one for each point",
        )?;
        size.to_array()
            .into_iter()
            .try_for_each(|side| positive("a side of `Heightfield`", side))?;
        heights.iter().try_for_each(|&height| signed("a height of `Heightfield`", height))?;
        let range = heights.iter().fold(Vec2::new(f32::MAX, f32::MIN), |range, &height| {
            Vec2::new(range.x.min(height), range.y.max(height))
        });
        let mut entries =
            vec![UVec4::ZERO; HeightGrid::ENTRIES as usize + heights.len().div_ceil(4)];
        HeightGrid { points }.write_to(&mut entries);
        bytemuck::cast_slice_mut(&mut entries[HeightGrid::ENTRIES as usize..])[..heights.len()]
            .copy_from_slice(&heights);
        Ok(Self(Arc::new(Heights { size, points, entries, range })))
    }

    /// Asks `height` for the height at the X and Z of each point.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn from_fn(
        points: UVec2,
        size: Vec2,
        mut height: impl FnMut(Vec2) -> f32,
    ) -> Result<Self, SettingError> {
        check_grid(points)?;
        let place = |index: u32| {
            (UVec2::new(index % points.x, index / points.x).as_vec2() / (points - 1).as_vec2()
                - 0.5)
                * size
        };
        Self::new(
            points,
            size,
            (0..points.element_product()).map(|index| height(place(index))).collect(),
        )
    }

    pub(crate) fn grid(&self) -> UVec2 {
        self.0.points
    }

    fn heights(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0.entries[HeightGrid::ENTRIES as usize..])
    }

    pub(crate) fn entries(&self) -> &[UVec4] {
        &self.0.entries
    }
}

impl From<Heightfield> for ParticleCollider {
    fn from(heightfield: Heightfield) -> Self {
        Self::of(ColliderShape::Heightfield(heightfield))
    }
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
struct HeightGrid {
    /// The number of points along X and along Z.
    points: UVec2,
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct HeightfieldParams {
    /// Half the size in X and Z. The first is negative if it is mirrored.
    half_size: Vec2,
    height_scale: f32,
    /// The first entry of its data.
    first_entry: u32,
}

impl HeightfieldParams {
    /// Walks the cells under the path by a 2D DDA. Along a line, each cell's bilinear surface is a parabola.
    fn sweep(&self, sphere: &SweptSphere, data: &[PlacedData]) -> Option<SweepHit> {
        let ShapeData::Heights(own) = PlacedData::find(data, self.first_entry)? else {
            return None;
        };
        let grid = own.grid();
        let heights = own.heights();
        let cells = (grid - 1).as_vec2();
        let per_unit = 0.5 * cells / self.half_size;
        // The path in units of cells. `at` runs along it from 0 to 1.
        let start = (sphere.start.xz() + self.half_size) * per_unit;
        let way = sphere.delta.xz() * per_unit;
        let is_forward = way.cmpge(Vec2::ZERO);
        let by_heading = |forward: Vec2, back: Vec2| Vec2::select(is_forward, forward, back);
        let inverse = by_heading(way.max(Vec2::splat(1e-20)), way.min(Vec2::splat(-1e-20))).recip();
        let mut at = ((by_heading(Vec2::ZERO, cells) - start) * inverse).max_element().max(0.0);
        let end = ((by_heading(cells, Vec2::ZERO) - start) * inverse).min_element().min(1.0);
        let thickness = per_unit.abs().min_element().recip() + 2.0 * sphere.radius;

        let mut cell = (start + way * at).floor().clamp(Vec2::ZERO, cells - 1.0);
        while at <= end && (cell.cmpge(Vec2::ZERO) & cell.cmplt(cells)).all() {
            let index = cell.y as u32 * grid.x + cell.x as u32;
            let [near, right, far, across] = [0, 1, grid.x, grid.x + 1]
                .map(|step| self.height_scale * heights[(index + step) as usize]);
            let edges = Vec2::new(right, far) - near;
            let twist = near - right - far + across;
            let within = start + way * at - cell;
            let slope = edges + twist * within.yx();
            let tilt = (slope * per_unit).extend(1.0).length();
            let height = near + edges.dot(within) + twist * within.x * within.y;
            // Within the cell, the gap to the surface at `at + t` is `gap + rise * t + bend * t * t`.
            let gap = (sphere.start.y + sphere.delta.y * at - height) / tilt - sphere.radius;
            let rise = (sphere.delta.y - slope.dot(way)) / tilt;
            let bend = -twist * way.x * way.y / tilt;

            // A position is measured from the grid's corner, which rounds it as much as one that far out.
            let skin = (sphere.skin_along((slope * per_unit).extend(1.0).xzy())
                + 1e-6 * slope.abs().dot(cells))
                / tilt;
            let exits = (cell + by_heading(Vec2::ONE, Vec2::ZERO) - start) * inverse;
            let exit = exits.min_element();
            let clearance = (gap - 0.25 * skin).max(0.5 * gap);
            let discriminant = rise * rise - 4.0 * bend * clearance;
            let divisor = discriminant.max(0.0).sqrt() - rise;
            let after = if gap <= 0.5 * skin && gap > -thickness && (gap < 0.0 || rise < 0.0) {
                Some(0.0)
            } else {
                (gap >= 0.0 && discriminant >= 0.0 && divisor > 1e-30)
                    .then(|| 2.0 * clearance / divisor)
            };
            if let Some(after) = after.filter(|&after| after == 0.0 || at + after <= exit.min(end))
            {
                let there = (slope + twist * way.yx() * after) * per_unit;
                let normal = Vec3::new(-there.x, 1.0, -there.y).normalize_or(Vec3::Y);
                return Some(SweepHit {
                    at: at + after,
                    normal,
                    gap: gap + after * (rise + after * bend),
                    skin,
                });
            }
            at = at.max(exit);
            cell += by_heading(Vec2::ONE, Vec2::NEG_ONE)
                * if exits.x <= exits.y { Vec2::X } else { Vec2::Y };
        }
        None
    }
}

impl ColliderGeometry for Heightfield {
    type Params = HeightfieldParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const METHOD: SweepMethod<HeightfieldParams> = SweepMethod::Custom(HeightfieldParams::sweep);

    fn check(
        &self,
        &Fitting { stretch: Stretch { scale, .. }, margin, is_sensor, .. }: &Fitting,
    ) -> Result<(), SettingError> {
        require(
            !is_sensor,
            "the shape of `ParticleSensor`",
            "a heightfield",
            "one with an inside, or a mesh",
        )?;
        require(
            margin == 0.0,
            "the rounding of a `Heightfield`",
            margin,
            "0; raise the heightfield instead",
        )?;
        amount("the scale of a `Heightfield`", scale.abs().min_element() - f32::MIN_POSITIVE)
    }

    fn pack(
        &self,
        &Fitting { stretch: Stretch { scale, .. }, first_entry, .. }: &Fitting,
    ) -> PackedShape<HeightfieldParams> {
        let mirrored = self.0.size / 2.0 * scale.xz();
        let half_size = mirrored.abs();
        let range = self.0.range * scale.y;
        // The sweep lifts particles from as far as one cell below the surface.
        let cell = (2.0 * half_size / (self.grid() - 1).as_vec2()).max_element();
        let bounds = Aabb3d {
            min: Vec3A::new(-half_size.x, range.x - cell, -half_size.y),
            max: Vec3A::new(half_size.x, range.y, half_size.y),
        };
        let params = HeightfieldParams { half_size: mirrored, height_scale: scale.y, first_entry };
        PackedShape {
            params,
            bounds: Some(bounds),
            rotation: Quat::IDENTITY,
            stretch: UpperTriangular::diagonal(scale),
        }
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(
        &self,
        lines: &mut Gizmos<impl GizmoConfigGroup>,
        at: &GlobalTransform,
        _: f32,
        color: Color,
    ) {
        use super::geometry::GRID_LINES;
        let last = self.grid() - 1;
        let point = |x, z| {
            let index = UVec2::new(x, z) * last / GRID_LINES;
            let place = (index.as_vec2() / last.as_vec2() - 0.5) * self.0.size;
            let height = self.heights()[(index.y * (last.x + 1) + index.x) as usize];
            at.transform_point(Vec3::new(place.x, height, place.y))
        };
        for line in 0..=GRID_LINES {
            lines.linestrip((0..=GRID_LINES).map(|step| point(line, step)), color);
            lines.linestrip((0..=GRID_LINES).map(|step| point(step, line)), color);
        }
    }
}
