//! Probes as both backends read them.
//!
//! A plain probe is a sphere, a box, a ray or a search for the nearest, among centres in 3D. Any other is general: it has a
//! [`ProbeShape`] too, and slower code of its own answers it.

use bevy::prelude::*;
use encase::ShaderType;

use super::probe::{Probe, ProbeKind};
use crate::octree::MAX_COORDINATE;

/// A distance beyond that of any two points, whose square is finite. As in `reach.wgsl`.
pub(in crate::octree) const FAR: f32 = 4e18;
/// In place of the id that a probe excludes, if it excludes none.
pub(in crate::octree) const NO_ID: u32 = u32::MAX;

/// The code that answers a probe. The discriminants are the constants in `shapes.wgsl` and `results.wgsl`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::octree) enum EncodedKind {
    Sphere,
    Box,
    Ray,
    Nearest,
    Refused,
    General,
}

/// `results.wgsl` describes the fields.
#[derive(Clone, Copy, ShaderType, Reflect)]
#[repr(C)]
pub(in crate::octree) struct EncodedProbe {
    pub first: Vec3,
    kind: u32,
    pub second: Vec3,
    pub radius: f32,
    pub reach: f32,
    pub max_listed: u32,
    pub first_record: u32,
    pub excluded_id: u32,
    pub excluded_position: Vec3,
    pub shape_index: u32,
}

impl EncodedProbe {
    pub fn kind(&self) -> EncodedKind {
        use EncodedKind::*;
        [Sphere, Box, Ray, Nearest, Refused, General][self.kind as usize]
    }
}

/// The region of a general probe. `shapes.wgsl` describes the fields and the constants.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
#[repr(C)]
pub(in crate::octree) struct ProbeShape {
    pub origin: Vec3,
    pub kind: u32,
    pub direction: Vec3,
    pub radius: f32,
    pub right: Vec3,
    pub reach: f32,
    pub up: Vec3,
    pub layers: u32,
    pub low: Vec3,
    pub flags: u32,
    pub high: Vec3,
    pub slopes: Vec4,
}

impl ProbeShape {
    pub const SPHERE: u32 = 0;
    pub const BOX: u32 = 1;
    pub const RAY: u32 = 2;
    pub const CONE: u32 = 3;
    pub const FRUSTUM: u32 = 4;

    pub const IGNORES_Z: u32 = 1;
    pub const IGNORES_RADII: u32 = 2;
    pub const CHOOSES_LAYERS: u32 = 4;
    pub const IS_RANKED: u32 = 8;

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// Whether it finds a point that is on these layers.
    pub fn takes_layers(&self, layers: u32) -> bool {
        !self.has(Self::CHOOSES_LAYERS) || self.layers & layers != 0
    }

    /// The shape of a [simplified](Probe::simplify) probe, which is `encoded` as if it were plain.
    fn of(probe: &Probe, encoded: &EncodedProbe) -> Self {
        let &EncodedProbe { first, second, reach, .. } = encoded;
        let flags = [
            (probe.ignores_z, Self::IGNORES_Z),
            (probe.ignores_radii, Self::IGNORES_RADII),
            (probe.layers.is_some(), Self::CHOOSES_LAYERS),
            (probe.is_ranked(), Self::IS_RANKED),
        ];
        let sphere = Self {
            origin: first,
            kind: Self::SPHERE,
            reach,
            layers: probe.layers.map_or(0, |layers| layers.0),
            flags: flags.into_iter().map(|(is_set, flag)| u32::from(is_set) * flag).sum(),
            ..default()
        };
        let aimed = Self { direction: second, radius: probe.radius.min(FAR), ..sphere };
        match probe.kind {
            ProbeKind::Sphere | ProbeKind::Nearest | ProbeKind::Refused => sphere,
            ProbeKind::Box => {
                let origin = 0.5 * (first + second);
                Self { kind: Self::BOX, origin, low: first, high: second, ..sphere }
            }
            ProbeKind::Ray | ProbeKind::SweptSphere => Self { kind: Self::RAY, ..aimed },
            ProbeKind::Cone => {
                let (sine, cosine) = ops::sin_cos(probe.half_angle);
                Self { kind: Self::CONE, slopes: vec4(cosine, sine.max(0.0), 0.0, 0.0), ..aimed }
            }
            ProbeKind::Frustum => {
                let view = probe.view;
                let sides = Vec4::from((view.section.min, view.section.max));
                let (sides, slopes) =
                    if view.has_perspective { (Vec4::ZERO, sides) } else { (sides, Vec4::ZERO) };
                let depths = if probe.ignores_z { [-FAR, FAR] } else { [view.near, view.far] };
                let [near, far] = depths.map(|depth| depth.clamp(-FAR, FAR));
                Self {
                    kind: Self::FRUSTUM,
                    right: view.rotation() * Vec3::X,
                    up: view.rotation() * Vec3::Y,
                    direction: view.rotation() * Vec3::NEG_Z,
                    low: sides.xy().extend(near),
                    high: sides.zw().extend(far),
                    slopes,
                    ..sphere
                }
            }
        }
    }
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
    /// The code that answers it, in a tree whose points may have radii or in one whose points have none.
    fn encoded_kind(&self, has_radii: bool) -> EncodedKind {
        let sees_radii = has_radii && !self.ignores_radii;
        match self.kind {
            ProbeKind::Refused => EncodedKind::Refused,
            _ if sees_radii || self.ignores_z || self.layers.is_some() => EncodedKind::General,
            ProbeKind::Ray => EncodedKind::Ray,
            ProbeKind::Sphere | ProbeKind::Nearest if self.is_ranked() => EncodedKind::Nearest,
            ProbeKind::Sphere => EncodedKind::Sphere,
            ProbeKind::Box if !self.is_ranked() => EncodedKind::Box,
            _ => EncodedKind::General,
        }
    }

    /// Encodes a [simplified](Self::simplify) probe, and adds its shape to `shapes` if it is general.
    ///
    /// `first_record` is the index of the probe's first record among those of its batch.
    #[inline]
    pub(in crate::octree) fn encode(
        &self,
        first_record: u32,
        has_radii: bool,
        shapes: &mut Vec<ProbeShape>,
    ) -> EncodedProbe {
        let reach = self.reach.min(FAR);
        let limit = Vec3::splat(MAX_COORDINATE);
        let kind = self.encoded_kind(has_radii);
        let encoded = EncodedProbe {
            first: self.first.max(-limit).min(2.0 * limit),
            kind: kind as u32,
            second: self.second.min(limit).max(-2.0 * limit),
            radius: self.radius,
            reach: if self.kind == ProbeKind::Ray { reach } else { squared_reach(reach) },
            max_listed: self.room,
            first_record,
            excluded_id: self.own,
            excluded_position: self.own_position,
            shape_index: shapes.len() as u32,
        };
        if kind != EncodedKind::General {
            return encoded;
        }
        shapes.push(ProbeShape::of(self, &encoded));
        EncodedProbe { radius: self.own_radius, ..encoded }
    }
}
