//! One question for an octree.

use bevy::{math::bounding::Aabb3d, prelude::*};
use encase::ShaderType;

use crate::octree::MAX_COORDINATE;

/// A distance beyond that of any two points, whose square is finite. As in `reach.wgsl`.
pub(in crate::octree) const FAR: f32 = 4e18;
/// In place of the id that a probe excludes, if it excludes none.
pub(in crate::octree) const NO_ID: u32 = u32::MAX;

/// A question for an octree: a sphere, a box, a ray, or the nearest points.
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
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Probe {
    pub(crate) kind: ProbeKind,
    /// The centre, the minimum corner of a box, or the origin of a ray.
    pub(crate) first: Vec3,
    /// The maximum corner of a box, or the direction of a ray.
    pub(crate) second: Vec3,
    /// For a ray, the radius that points are taken to have.
    radius: f32,
    /// The greatest distance at which a point counts.
    pub(crate) reach: f32,
    /// The most points to list.
    pub(super) room: u32,
    /// Whether `room` was set by [`listing`](Self::listing), so that a ray asks for all its points.
    #[reflect(default)]
    is_listing: bool,
    /// The id of a point to leave out, or [`NO_ID`].
    own: u32,
    /// The position of that point.
    #[reflect(ignore)]
    own_position: Vec3,
}

/// What a probe looks for. The discriminants are the constants in `search.wgsl` and `results.wgsl`.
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
}

impl ProbeKind {
    pub const ALL: [Self; 5] = [Self::Sphere, Self::Box, Self::Ray, Self::Nearest, Self::Refused];
}

/// A probe as both backends read it. `results.wgsl` describes the fields.
#[derive(Clone, Copy, ShaderType, Reflect)]
#[repr(C)]
pub(in crate::octree) struct EncodedProbe {
    pub first: Vec3,
    pub kind: u32,
    pub second: Vec3,
    pub radius: f32,
    pub reach: f32,
    pub max_listed: u32,
    pub first_record: u32,
    pub excluded_id: u32,
    pub excluded_position: Vec3,
    padding: u32,
}

/// The largest squared distance whose root rounds to no more than `radius`, as in `reach.wgsl`.
///
/// The rounded square of a distance can be less than the squared distance that it is the root of.
pub(in crate::octree) fn squared_reach(radius: f32) -> f32 {
    // Roots round down below the midpoint to the next float, whose square is exact in `f64`.
    let limit = f64::from(radius).midpoint(radius.next_up().into()).powi(2);
    let rounded = limit as f32;
    if f64::from(rounded) > limit { rounded.next_down() } else { rounded }
}

impl Probe {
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

    /// Finds the first point along a ray, taking points for spheres of `radius`.
    ///
    /// The distance is to the sphere's surface, or 0 from inside it.
    pub fn ray(ray: Ray3d, radius: f32) -> Self {
        Self { radius, ..Self::new(ProbeKind::Ray, ray.origin, *ray.direction, 1) }
    }

    /// Finds the `count` nearest points, or all if there are fewer. Ties go to the lower id.
    pub const fn nearest(place: Vec3, count: u32) -> Self {
        Self::new(ProbeKind::Nearest, place, Vec3::ZERO, count)
    }

    /// Lists up to this many points: any of a sphere or a box, and else the nearest, in order.
    ///
    /// If a sphere, a box or a ray has more, its answer [is not complete](crate::Answer::is_complete).
    #[must_use]
    pub const fn listing(mut self, most: u32) -> Self {
        self.room = most;
        self.is_listing = true;
        self
    }

    /// Leaves out the points that are farther than this. For a box, that is from its middle.
    #[must_use]
    pub fn within(mut self, distance: f32) -> Self {
        self.reach = if distance.is_nan() || distance < self.reach { distance } else { self.reach };
        self
    }

    /// Moves and turns it with an entity. A box stays aligned with the axes.
    pub(crate) fn placed(mut self, transform: &GlobalTransform) -> Self {
        let matrix = transform.affine().matrix3;
        let shift = transform.translation();
        let rotation = Mat3A::from_cols(
            matrix.x_axis.normalize_or_zero(),
            matrix.y_axis.normalize_or_zero(),
            matrix.z_axis.normalize_or_zero(),
        );
        (self.first, self.second) = match self.kind {
            ProbeKind::Box => (self.first + shift, self.second + shift),
            ProbeKind::Ray => {
                (rotation * self.first + shift, (rotation * self.second).normalize_or(self.second))
            }
            _ => (rotation * self.first + shift, self.second),
        };
        self
    }

    /// Leaves out the tree's point with this id, which is at `position`.
    pub(crate) fn leaving_out(self, id: u32, position: Vec3) -> Self {
        Self { own: id, own_position: position, ..self }
    }

    /// The points that a backend must find. A ray's search ends once its list is full, so it looks for
    /// one more than it lists, to learn whether the list is cut short.
    pub(super) fn points_to_find(&self) -> u32 {
        self.room.saturating_add(u32::from(self.kind == ProbeKind::Ray && self.is_listing))
    }

    /// Why the probe is invalid, if it is.
    pub(super) fn fault(&self) -> Option<&'static str> {
        let is_box = self.kind == ProbeKind::Box;
        if self.first.is_nan()
            || self.second.is_nan()
            || (!is_box && self.first.abs().max_element() > MAX_COORDINATE)
        {
            Some("a position is not a number from -1e18 to 1e18")
        } else if !(self.reach >= 0.0 && (0.0..=MAX_COORDINATE).contains(&self.radius)) {
            Some("a radius or a distance is negative, too large or not a number")
        } else {
            (is_box && self.first.cmpgt(self.second).any())
                .then_some("the minimum of a box is above its maximum")
        }
    }

    /// `first_record` is the index of the probe's first record among those of its batch.
    pub(in crate::octree) fn encode(&self, first_record: u32) -> EncodedProbe {
        let reach = self.reach.min(FAR);
        let limit = Vec3::splat(MAX_COORDINATE);
        EncodedProbe {
            first: self.first.max(-limit).min(2.0 * limit),
            kind: self.kind as u32,
            second: self.second.min(limit).max(-2.0 * limit),
            radius: self.radius,
            reach: if self.kind == ProbeKind::Ray { reach } else { squared_reach(reach) },
            max_listed: self.room,
            first_record,
            excluded_id: self.own,
            excluded_position: self.own_position,
            padding: 0,
        }
    }
}
