//! A collider in one step, as a record in the scene's buffer.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::primitive::{SHAPE, ShapeRecord};
use crate::{
    gpu::{
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            generate::constants,
        },
        record::gpu_enum,
    },
    maths::{MATHS, UpperTriangular, rotate, unrotate},
    simulation::data::{particle::PARTICLE, scene::SCENE_BUFFER},
};

pub(crate) static COLLIDER: EmbeddedShader =
    embedded_shader!("record.wgsl", MATHS, PARTICLE, SCENE_BUFFER, SHAPE).generating(|wgsl| {
        constants!(wgsl, SLOT_MASK);
        wgsl.variants::<ColliderRole>("ROLE");
        wgsl.entry_count::<ColliderRecord>();
        wgsl.field_loaders::<ColliderRecord>("collider", "scene_at");
    });

/// A collider's tag has its slot in these bits.
pub(crate) const SLOT_MASK: u32 = (1 << 20) - 1;

/// What a stuck particle knows its collider by, in one word that is never 0: the collider's slot, and
/// above that a count of the slot's `uses`.
pub(crate) fn tag_of_slot(slot: u32, uses: u32) -> u32 {
    let bits = SLOT_MASK.count_ones();
    slot | (1 + uses % (u32::MAX >> bits)) << bits
}

gpu_enum! {
    /// What a collider does to particles. Each is one bit, so that a search can ask for several.
    pub(crate) enum ColliderRole {
        /// It stops the particles that have `Collision`.
        Solid = 1,
        /// It consumes all particles.
        Sensor = 2,
    }
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct ColliderRecord {
    /// With `start_rotation`, its pose when the step starts.
    pub start_position: Vec3,
    /// A [`ColliderRole`], or 0 if it has shrunk to nothing.
    pub role: u32,
    pub start_rotation: Quat,
    /// With `end_rotation`, its pose when the step ends.
    pub end_position: Vec3,
    pub layers: u32,
    pub end_rotation: Quat,
    /// With the next two, its [`ShapeRecord`].
    pub shape_params: UVec4,
    pub more_shape_params: UVec4,
    pub shape_kind: u32,
    /// See [`tag_of_slot`].
    pub tag: u32,
    /// The index of the listener that keeps totals of its hits, or `NONE`.
    pub listener: u32,
    /// That listener's mask of [`Wish`](crate::simulation::feedback::records::Wish)es.
    pub wishes: u32,
    /// With `shear_change`, the [`UpperTriangular`] matrix that takes its final shape to that at the step's start, less the identity.
    /// It is zero unless it is made of triangles.
    pub scale_change: Vec3,
    /// If it is a part of a compound, the record with the pose of the whole is this many entries before it.
    pub owner_offset: u32,
    pub shear_change: Vec3,
    #[reflect(ignore)]
    pub padding: u32,
    /// In `xyz`, the matrix that stretches its final shape. Only stuck particles need it.
    pub scale: Vec4,
    pub shear: Vec4,
}

/// Where a collider is at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Pose {
    pub position: Vec3,
    pub rotation: Quat,
}

impl Pose {
    /// A point of the world, in the collider's own frame.
    #[inline]
    pub fn to_local(self, point: Vec3) -> Vec3 {
        unrotate(self.rotation, point - self.position)
    }
}

impl ColliderRecord {
    pub fn shape(&self) -> ShapeRecord {
        ShapeRecord { kind: self.shape_kind, params: [self.shape_params, self.more_shape_params] }
    }

    /// Its position and rotation at some share of the step.
    #[inline]
    pub fn pose_at(&self, share: f32) -> Pose {
        let (first, last) = (self.start_rotation, self.end_rotation);
        Pose {
            position: self.start_position + (self.end_position - self.start_position) * share,
            rotation: if first == last {
                first
            } else {
                (first + (last - first) * share).normalize()
            },
        }
    }

    /// What takes its final shape to that at some share of the step.
    #[inline]
    fn stretch_at(&self, share: f32) -> UpperTriangular {
        let rest = (1.0 - share).clamp(0.0, 1.0);
        UpperTriangular { scale: 1.0 + self.scale_change * rest, shear: self.shear_change * rest }
    }

    /// Where a point of its own frame, at some share of the step, is once it has grown with the collider.
    #[inline]
    pub fn grown(&self, point: Vec3, share: f32) -> Vec3 {
        self.stretch_at(share).undo(point)
    }

    /// The same for a point of the world.
    #[inline]
    pub fn to_grown(self, point: Vec3, share: f32) -> Vec3 {
        self.grown(self.pose_at(share).to_local(point), share)
    }

    /// The inverse of that.
    pub fn to_world(self, grown: Vec3, share: f32) -> Vec3 {
        let pose = self.pose_at(share);
        pose.position + rotate(pose.rotation, self.stretch_at(share).apply(grown))
    }

    /// How far its motion over a `span` of the step takes a point. It is exactly zero if it stands still.
    pub fn displacement(&self, position: Vec3, span: Vec2) -> Vec3 {
        let (first, last) = (self.pose_at(span.x), self.pose_at(span.y));
        let local = first.to_local(position);
        (last.position - first.position)
            + (rotate(last.rotation, local) - rotate(first.rotation, local))
    }
}
