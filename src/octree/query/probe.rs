//! One question for an octree.

use std::f32::consts::PI;

use bevy::{camera::ViewportConversionError, math::bounding::Aabb3d, prelude::*};

use super::{encoded::NO_ID, frustum::ViewVolume};
use crate::{
    layers::Layers,
    octree::{MAX_COORDINATE, is_in_range, properties::OctreePoint},
};

/// A question for an octree: a sphere, a box, a cone, a frustum, a ray, a swept sphere, or the nearest points.
///
/// A point that has a radius is a ball. It is found if it touches the shape, and its distance is to its edge, or 0
/// from inside it. Only [`nearest`](Self::nearest) measures to centres.
///
/// Distances are worked out in `f32`, and boundaries count as inside. A point is within a radius exactly if
/// the distance that an answer gives for it is.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let crowd = Probe::sphere(Vec3::ZERO, 5.0);
/// let victims = Probe::sphere(Vec3::ZERO, 5.0).listing(100);
/// let shot = Probe::ray(Ray3d::new(Vec3::ZERO, Dir3::NEG_Z), 0.2).within(80.0);
/// let friends = Probe::nearest(Vec3::ZERO, 8);
/// let target = Probe::cone(Vec3::ZERO, Dir3::Y, 0.5, 30.0).on_layers(Layers(0b10)).ignoring_z().closest(1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Probe {
    pub(crate) kind: ProbeKind,
    /// The centre, the minimum corner of a box, or where any other shape starts.
    pub(crate) first: Vec3,
    /// The maximum corner of a box, the direction of a ray or a cone, or the end of a swept sphere.
    pub(crate) second: Vec3,
    /// The radius of a ray or a swept sphere, or the range of a cone.
    pub(crate) radius: f32,
    /// The greatest distance at which a point counts.
    pub(crate) reach: f32,
    /// The most points to list.
    pub(super) room: u32,
    /// Whether `room` was set by [`listing`](Self::listing), so that a ray asks for all its points.
    #[reflect(default)]
    is_listing: bool,
    /// The id of a point to leave out, or [`NO_ID`].
    pub(super) own: u32,
    /// The position and the radius of that point.
    #[reflect(ignore)]
    pub(super) own_position: Vec3,
    #[reflect(ignore)]
    pub(super) own_radius: f32,
    /// The angle between a cone's axis and its side.
    #[reflect(default)]
    pub(crate) half_angle: f32,
    /// The shape of a frustum.
    #[reflect(default)]
    pub(crate) view: ViewVolume,
    #[reflect(default)]
    pub(super) layers: Option<Layers>,
    /// Whether `room` was set by [`closest`](Self::closest).
    #[reflect(default)]
    keeps_closest: bool,
    #[reflect(default)]
    pub(crate) ignores_z: bool,
    #[reflect(default)]
    pub(super) ignores_radii: bool,
}

/// What a probe looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[type_path = "bevy_motes::octree::query::probe"]
#[type_name = "Kind"]
pub(crate) enum ProbeKind {
    Sphere,
    Box,
    Ray,
    Nearest,
    /// An invalid probe, which finds nothing.
    Refused,
    Cone,
    Frustum,
    SweptSphere,
}

impl Probe {
    /// What an invalid probe is replaced with.
    pub(super) const REFUSED: Self = Self::new(ProbeKind::Refused, Vec3::ZERO, Vec3::ZERO, 0);

    const fn new(kind: ProbeKind, first: Vec3, second: Vec3, room: u32) -> Self {
        Self {
            kind,
            first,
            second,
            radius: 0.0,
            reach: f32::INFINITY,
            room,
            is_listing: false,
            own: NO_ID,
            own_position: Vec3::ZERO,
            own_radius: 0.0,
            half_angle: 0.0,
            view: ViewVolume::NONE,
            layers: None,
            keeps_closest: false,
            ignores_z: false,
            ignores_radii: false,
        }
    }

    /// Counts the points in a sphere. See [`listing`](Self::listing) for which they are.
    pub const fn sphere(centre: Vec3, radius: f32) -> Self {
        Self { reach: radius, ..Self::new(ProbeKind::Sphere, centre, Vec3::ZERO, 0) }
    }

    /// Counts the points in a box. See [`listing`](Self::listing) for which they are.
    pub fn aabb(bounds: Aabb3d) -> Self {
        Self::new(ProbeKind::Box, bounds.min.into(), bounds.max.into(), 0)
    }

    /// Counts the points in a circle, at any Z.
    pub const fn circle(centre: Vec2, radius: f32) -> Self {
        Self::sphere(centre.extend(0.0), radius).ignoring_z()
    }

    /// Counts the points in a rectangle, at any Z.
    pub const fn rect(rect: Rect) -> Self {
        Self::new(ProbeKind::Box, rect.min.extend(0.0), rect.max.extend(0.0), 0).ignoring_z()
    }

    /// Counts the points in a cone of vision: the part of a sphere of radius `range` that is within `half_angle` of
    /// `direction`. That is in radians, from 0 to π.
    pub const fn cone(apex: Vec3, direction: Dir3, half_angle: f32, range: f32) -> Self {
        let cone = Self::new(ProbeKind::Cone, apex, direction.as_vec3(), 0);
        Self { half_angle, radius: range, reach: range, ..cone }
    }

    /// Counts the points that a camera at the origin sees, with a projection such as `Camera::clip_from_view`.
    ///
    /// As a component on the camera's entity it follows the camera, and [`placed`](Self::placed) puts it anywhere.
    /// Bevy's perspective has no far plane, so give it a limit with [`within`](Self::within) if it needs one.
    pub fn frustum(clip_from_view: Mat4) -> Self {
        Self::part_of_view(clip_from_view, Rect::new(-1.0, -1.0, 1.0, 1.0))
    }

    /// The part of a camera's [`frustum`](Self::frustum) that is behind a rectangle, in logical pixels as the
    /// cursor's position is.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_motes::prelude::*;
    /// fn dragged(camera: &Camera, transform: &GlobalTransform, from: Vec2, to: Vec2) -> Result<Probe> {
    ///     Ok(Probe::selection(camera, Rect::from_corners(from, to))?.placed(transform).listing(200))
    /// }
    /// ```
    ///
    /// # Errors
    /// If the camera's viewport has no size yet.
    pub fn selection(camera: &Camera, rect: Rect) -> Result<Self, ViewportConversionError> {
        let ndc =
            Rect { min: camera.viewport_to_ndc(rect.min)?, max: camera.viewport_to_ndc(rect.max)? };
        Ok(Self::part_of_view(camera.clip_from_view(), ndc))
    }

    fn part_of_view(clip_from_view: Mat4, ndc: Rect) -> Self {
        let view = ViewVolume::of(clip_from_view, ndc);
        Self { view, ..Self::new(ProbeKind::Frustum, Vec3::ZERO, Vec3::ZERO, 0) }
    }

    /// Finds the first point along a ray, taking points for spheres of `radius` plus their own.
    ///
    /// The distance is to the sphere's surface, or 0 from inside it.
    pub fn ray(ray: Ray3d, radius: f32) -> Self {
        Self { radius, ..Self::new(ProbeKind::Ray, ray.origin, *ray.direction, 1) }
    }

    /// Finds the first point that a sphere touches on its way from `start` to `end`, which may be the same.
    ///
    /// The distance is how far the sphere has then moved. In all else it is a [`ray`](Self::ray).
    pub const fn swept_sphere(start: Vec3, end: Vec3, radius: f32) -> Self {
        Self { radius, ..Self::new(ProbeKind::SweptSphere, start, end, 1) }
    }

    /// Finds the `count` points whose centres are nearest, or all if there are fewer. Ties go to the lower id.
    pub const fn nearest(place: Vec3, count: u32) -> Self {
        Self::nearest_by_edge(place, count).ignoring_radii()
    }

    /// Finds the `count` points whose edges are nearest. All that hold `place` tie at 0.
    pub const fn nearest_by_edge(place: Vec3, count: u32) -> Self {
        Self::new(ProbeKind::Nearest, place, Vec3::ZERO, count)
    }

    /// Lists up to this many points: any of a sphere, a box, a cone or a frustum, and else the nearest, in order.
    ///
    /// If any but a search for the nearest has more, its answer [is not complete](crate::Answer::is_complete).
    #[must_use]
    pub const fn listing(mut self, most: u32) -> Self {
        self.room = most;
        self.is_listing = true;
        self.keeps_closest = false;
        self
    }

    /// Finds only the `count` nearest points of its shape, in order. This replaces any [`listing`](Self::listing).
    #[must_use]
    pub const fn closest(mut self, count: u32) -> Self {
        self.room = count;
        self.is_listing = false;
        self.keeps_closest = true;
        self
    }

    /// Leaves out the points that are farther than this. For a box, that is from its middle.
    #[must_use]
    pub fn within(mut self, distance: f32) -> Self {
        self.reach = if distance.is_nan() || distance < self.reach { distance } else { self.reach };
        self
    }

    /// Finds only the points that share a bit with `layers`. Without this it finds all, even those on no layer.
    #[must_use]
    pub const fn on_layers(mut self, layers: Layers) -> Self {
        self.layers = Some(layers);
        self
    }

    /// Measures in X and Y alone, as if it and all points were flattened onto one plane.
    ///
    /// A ray along Z then finds the points that it starts in. A cone must not point along Z, and a frustum must
    /// be an orthographic one that does.
    #[must_use]
    pub const fn ignoring_z(mut self) -> Self {
        self.ignores_z = true;
        self
    }

    /// Sees only the centres of points.
    #[must_use]
    pub const fn ignoring_radii(mut self) -> Self {
        self.ignores_radii = true;
        self
    }

    /// Moves and turns it with an entity. A box stays aligned with the axes. Only a frustum is scaled, as a
    /// camera's view is.
    #[must_use]
    pub fn placed(mut self, transform: &GlobalTransform) -> Self {
        let matrix = transform.affine().matrix3;
        let shift = transform.translation();
        let rotation = Mat3A::from_cols(
            matrix.x_axis.normalize_or_zero(),
            matrix.y_axis.normalize_or_zero(),
            matrix.z_axis.normalize_or_zero(),
        );
        (self.first, self.second) = match self.kind {
            ProbeKind::Box => (self.first + shift, self.second + shift),
            ProbeKind::Ray | ProbeKind::Cone => {
                (rotation * self.first + shift, (rotation * self.second).normalize_or(self.second))
            }
            ProbeKind::SweptSphere => {
                (rotation * self.first + shift, rotation * self.second + shift)
            }
            ProbeKind::Frustum => {
                self.view = self.view.transformed(matrix.into());
                (transform.transform_point(self.first), self.second)
            }
            _ => (rotation * self.first + shift, self.second),
        };
        self
    }

    /// Leaves out the tree's point with this id, which is at `position`.
    pub(crate) fn leaving_out(self, id: u32, position: Vec3, point: OctreePoint) -> Self {
        // A point that it cannot find must not be taken off its count.
        if self.layers.is_some_and(|layers| layers.0 & point.layers.0 == 0) {
            return self;
        }
        Self { own: id, own_position: position, own_radius: point.radius, ..self }
    }

    /// Whether it lists its nearest points, in order.
    pub(crate) fn is_ranked(&self) -> bool {
        self.keeps_closest
            || matches!(self.kind, ProbeKind::Ray | ProbeKind::SweptSphere | ProbeKind::Nearest)
    }

    /// The points that a backend must find. A ray's search ends once its list is full, so it looks for
    /// one more than it lists, to learn whether the list is cut short.
    pub(super) fn points_to_find(&self) -> u32 {
        self.room.saturating_add(u32::from(self.kind == ProbeKind::Ray && self.is_listing))
    }

    /// Why the probe is invalid, if it is.
    #[inline]
    pub(super) fn fault(&self) -> Option<&'static str> {
        const POSITION: &str = "a position is not a number from -1e18 to 1e18";
        let most_radius = if self.kind == ProbeKind::Cone { f32::INFINITY } else { MAX_COORDINATE };
        if self.first.is_nan()
            || self.second.is_nan()
            || (self.kind != ProbeKind::Box && !is_in_range(self.first))
        {
            return Some(POSITION);
        }
        if !(self.reach >= 0.0 && (0.0..=most_radius).contains(&self.radius)) {
            return Some("a radius or a distance is negative, too large or not a number");
        }
        match self.kind {
            ProbeKind::Box if self.first.cmpgt(self.second).any() => {
                Some("the minimum of a box is above its maximum")
            }
            ProbeKind::SweptSphere if !is_in_range(self.second) => Some(POSITION),
            ProbeKind::Cone if !(0.0..=PI).contains(&self.half_angle) => {
                Some("the half angle of a cone is not from 0 to π radians")
            }
            ProbeKind::Cone if self.ignores_z && self.flat_direction().is_none() => {
                Some("a cone that ignores Z points along Z")
            }
            ProbeKind::Frustum if !self.view.is_valid() => Some(
                "a frustum needs a finite rectangle, a perspective or orthographic projection with an \
                 upright near plane, and a transform that neither shears nor flattens it",
            ),
            ProbeKind::Frustum if self.ignores_z && !self.view.is_prism_along_z() => {
                Some("a frustum that ignores Z is not an orthographic one along Z")
            }
            _ => None,
        }
    }

    /// The direction of a ray or a cone in X and Y, unless that is only what rounding left of one along Z.
    fn flat_direction(&self) -> Option<Vec3> {
        let flat = self.second.with_z(0.0);
        (flat.length() > 1e-6).then(|| flat.normalize())
    }

    /// Puts a valid probe in the form that is encoded. One that ignores Z is flattened, and a swept sphere becomes a
    /// ray with an end.
    #[inline]
    pub(crate) fn simplify(&mut self) {
        if self.ignores_z {
            self.first.z = 0.0;
            self.second = match (self.kind, self.flat_direction()) {
                (ProbeKind::Ray | ProbeKind::Cone, Some(direction)) => direction,
                (ProbeKind::Ray, None) => {
                    self.reach = 0.0;
                    Vec3::X
                }
                _ => self.second.with_z(0.0),
            };
        }
        if self.kind == ProbeKind::SweptSphere {
            let way = self.second.as_dvec3() - self.first.as_dvec3();
            self.kind = ProbeKind::Ray;
            self.second = way.try_normalize().map_or(Vec3::X, |direction| direction.as_vec3());
            self.reach = self.reach.min(way.length() as f32);
        }
    }
}
