//! The buffer of colliders and force fields that all swarms share.
//!
//! It holds the data of large shapes, a table with a word for each collider's slot, and the records and the [tree](super::bvh) of
//! the colliders that stand still. After those come, for each step, the records and trees of the other colliders and of the force fields.

use std::ops::Range;

use bevy::prelude::*;
use encase::ShaderType;

use super::counters::COUNTERS;
use crate::gpu::kernel::{
    compose::{EmbeddedShader, embedded_shader},
    generate::constants,
};

pub(crate) static SCENE_BUFFER: EmbeddedShader = embedded_shader!("scene.wgsl", COUNTERS)
    .generating(|wgsl| {
        constants!(wgsl, MOST_WORK, SWEEP_WORK, CELL_WORK, NODE_WORK, TRIANGLE_WORK, FIELD_WORK)
    });

/// What one particle may do among colliders and fields in one dispatch, counted in tests of a box. No
/// workgroup can then take so long that the system resets the GPU.
pub(crate) const MOST_WORK: i32 = 262_144;
/// The work of a sweep against one collider, of each cell of a heightfield that it crosses, and of one field.
pub(crate) const SWEEP_WORK: i32 = 24;
pub(crate) const CELL_WORK: i32 = 12;
pub(crate) const FIELD_WORK: i32 = 32;
/// The work of each node and each triangle that a sweep comes to in a mesh.
pub(crate) const NODE_WORK: i32 = 4;
pub(crate) const TRIANGLE_WORK: i32 = 32;

/// Where the trees and the colliders are in the scene's buffer, in entries.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct SceneIndex {
    pub first_collider_node: u32,
    pub end_collider_node: u32,
    pub first_field_node: u32,
    pub end_field_node: u32,
    /// A collider keeps its slot from step to step. The table that starts at this entry has the first entry of each slot's record, or 0.
    pub first_slot: u32,
    pub collider_slots: u32,
}

impl SceneIndex {
    pub fn collider_tree(&self) -> Range<u32> {
        self.first_collider_node..self.end_collider_node
    }

    pub fn field_tree(&self) -> Range<u32> {
        self.first_field_node..self.end_field_node
    }
}
