//! The uniforms of one step, which both backends work from. `params.wgsl` describes their fields.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use super::curve::{CURVE, KeyframeCurve};
use crate::{
    effect::collision::Response,
    gpu::{
        kernel::compose::{EmbeddedShader, embedded_shader},
        record::gpu_enum,
    },
};

pub(crate) static PARAMS: EmbeddedShader =
    embedded_shader!("params.wgsl", CURVE).generating(|wgsl| {
        wgsl.variants::<EmissionShape>("SHAPE");
        wgsl.variants::<Response>("RESPONSE");
    });

gpu_enum! {
    /// The kind of an effect's [`Shape`](crate::Shape). A point is a sphere of no size.
    pub(crate) enum EmissionShape {
        Sphere,
        Cuboid,
        Circle,
        Cone,
        Mesh,
        Points,
        Line,
        /// The CPU has picked the point, and its spawn has the normal.
        Surface,
    }
}

#[derive(Clone, Copy, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct Emission {
    pub extent: Vec3,
    pub shape: u32,
    pub direction: Vec3,
    pub spread: f32,
    pub speed: Vec2,
    pub lifetime: Vec2,
    pub mass: f32,
    pub seed: u32,
    pub inherited: f32,
    pub is_surface: u32,
    pub is_planar: u32,
    pub items: u32,
    pub arc: f32,
    pub circles: u32,
}

#[derive(Clone, Copy, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct StepParams {
    pub emission: Emission,
    pub gravity: Vec3,
    pub drag: f32,
    pub requested: UVec2,
    pub first_spawn: u32,
    pub spawn_count: u32,
    pub span: Vec2,
    pub dt: f32,
    pub whole_dt: f32,
    pub pages: u32,
    pub has_tree: u32,
    pub has_gaps: u32,
    pub per_event: u32,
    pub wanted: u32,
    pub instance_capacity: u32,
    pub instances: u32,
    pub crowd_instance: u32,
    pub first_activity: u32,
    pub parent_instances: u32,
    pub first_parent_event: u32,
    pub holds_survivors: u32,
    pub limit: u32,
    pub points_instance: u32,
    pub ration: u32,
    pub first_kick: u32,
    pub ticks: UVec2,
    pub dither: f32,
    pub event_scatter: f32,
    pub first_block: u32,
    pub block_stride: u32,
    pub is_driven: u32,
    pub padding: u32,
}

#[derive(Clone, Copy, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct MotionParams {
    pub drag: KeyframeCurve,
    pub time: f32,
    pub speed_limit: f32,
    pub first_force: u32,
    pub force_count: u32,
    pub first_frame: u32,
    pub trail_due: u32,
    pub trail_newest: u32,
    pub trail_interval: f32,
    pub layers: u32,
    pub response: u32,
    pub restitution: f32,
    pub friction: f32,
    pub radius: f32,
    pub depth_thickness: f32,
    pub stopping_roles: u32,
    pub look_ahead: f32,
    pub avoidance: f32,
    pub first_event: u32,
    pub event_capacity: u32,
    pub event_source: u32,
    pub reports_births: u32,
    pub reports_deaths: u32,
    pub usual_dt: f32,
    pub pace: f32,
    pub foresight: f32,
    pub lateness: f32,
    pub event_stride: u32,
    pub hooks_substeps: u32,
    pub makes_hits: u32,
    pub default_mass: f32,
    pub spacing: f32,
    pub ground_grip: f32,
}
