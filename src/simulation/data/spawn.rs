//! The records that say where particles are born: spawns, emission shapes, and a parent swarm's events.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::TABLES;
use crate::gpu::kernel::{
    compose::{EmbeddedShader, embedded_shader},
    generate::constants,
};

pub(crate) static SPAWN: EmbeddedShader =
    embedded_shader!("spawn.wgsl", TABLES).generating(|wgsl| {
        wgsl.entry_count::<Spawn>();
        wgsl.loader::<Spawn>("spawn_at", "table_at");
        wgsl.field_loaders::<Spawn>("spawn", "table_at");
        wgsl.entry_count::<ShapeTriangle>();
        wgsl.field_loaders::<ShapeTriangle>("triangle", "table_at");
        wgsl.entry_count::<ShapePoint>();
        wgsl.loader::<ShapePoint>("shape_point_at", "table_at");
        wgsl.entry_count::<SpawnEvent>();
        wgsl.encoder::<SpawnEvent>("spawn_event_words");
        constants!(wgsl, FIRST_EVENT_ENTRY);
    });

/// The particles that one emitter or burst makes in one step. Times are in steps. In local space, all is within the
/// frame of their instance.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct Spawn {
    /// The emitter's position when the step starts.
    pub start: Vec3,
    /// How many of the step's births come before these.
    pub first_birth: u32,
    /// The emitter's position when the step ends.
    pub end: Vec3,
    /// When the first particle is born. It is negative for pre-warmed ones. What it is above 1 is the
    /// [`Lateness`](super::attributes::Attribute::Lateness) of them all.
    pub first_time: f32,
    /// The emitter's rotations when the step starts and ends. Their dot product is not negative.
    pub start_rotation: Quat,
    pub end_rotation: Quat,
    /// What the effect's shape is stretched by. The launch is mirrored where it is negative.
    pub stretch: Vec3,
    /// The time between births.
    pub interval: f32,
    /// The emitter's velocity, which particles inherit a share of.
    pub velocity: Vec3,
    /// A factor on the speed of the launch.
    pub speed: f32,
    /// The particles' [`Attribute::SpawnTint`](super::attributes::Attribute), packed.
    pub tint: UVec3,
    /// The index of their instance.
    pub instance: u32,
    /// How many there are.
    pub count: u32,
    /// The count that a [ration](super::ration) is a share of. It is 0 for a burst, which is never rationed.
    pub rationed: u32,
    /// The scale of the particles' [`Orientation`](crate::maths::Orientation).
    pub scale: f32,
    /// The radius of the ball that they are scattered in, if they are balls or drops that the shape has no room for. The
    /// drop of a tap is moved aside by exactly this.
    pub scatter: f32,
    /// The two words of their [`Attribute::Strand`](super::attributes::Attribute), on a ribbon.
    pub strand: u32,
    pub distance: f32,
    /// On an animated mesh, the packed normal there, within their orientation. For the drop of a tap, the packed direction
    /// in the world in which it is moved aside. Else zero.
    pub normal: UVec2,
    /// The words of their tag and their layers, as the channels hold those.
    pub labels: UVec2,
    /// The entry of their first attributes, counted from the step's first spawn, or 0 if they start as zeros.
    pub attributes: u32,
    #[reflect(ignore)]
    pub padding: u32,
}

impl Spawn {
    /// The same for an emitter that stands still in this pose.
    pub fn at(self, pose: Isometry3d) -> Self {
        let (position, rotation) = (pose.translation.into(), pose.rotation);
        Self {
            start: position,
            end: position,
            start_rotation: rotation,
            end_rotation: rotation,
            ..self
        }
    }
}

/// One triangle of a mesh that particles are born on.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct ShapeTriangle {
    pub a: Vec3,
    /// The share of the mesh's area that the triangles before it have.
    pub area_before: f32,
    pub b: Vec3,
    #[reflect(ignore)]
    pub padding_b: u32,
    pub c: Vec3,
    #[reflect(ignore)]
    pub padding_c: u32,
}

/// One point of a cloud or pixel of an image that particles are born at, or one end of a line.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct ShapePoint {
    pub position: Vec3,
    /// With `blue_alpha`, a colour that is packed as in [`Spawn::tint`].
    pub red_green: u32,
    pub velocity: Vec3,
    pub blue_alpha: u32,
}

/// In a list of [`SpawnEvent`]s on the GPU, the entry before this one holds the number of all events, and
/// then the number of those that are listed.
pub(crate) const FIRST_EVENT_ENTRY: u32 = 1;

/// A particle of a parent swarm that triggers a sub-emitter.
#[derive(Clone, Copy, Default, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct SpawnEvent {
    pub position: Vec3,
    /// With `rotation`, the orientation that the sub-emitter's effect gets.
    pub scale: f32,
    pub velocity: Vec3,
    /// The index of the particle's instance in the parent swarm.
    pub instance: u32,
    /// The spawn tint of the particles that it makes, packed as in [`Spawn::tint`].
    pub tint: UVec3,
    /// As [`Spawn::first_birth`]. It is set only in steps that admit births by instance.
    pub first_birth: u32,
    pub rotation: Quat,
    /// The seconds from it to the end of the step, if it is a birth. Other events happen at that end.
    pub age: f32,
    #[reflect(ignore)]
    pub padding: u32,
    /// As [`Spawn::labels`].
    pub labels: UVec2,
}
