// The frame of an instance in local space. `frame.rs` describes it, and appends the `FRAME_*` constants and a function
// `frame_<field>` that reads each field from the frame's first entry.
#define_import_path bevy_motes::frame
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{Orientation, around, cofactors}
#import bevy_motes::attributes::{instance_of, spawn_orientation}
#import bevy_motes::tables::table_at

struct FrameRecord {
    origin: vec3<f32>,
    scale: f32,
    x_axis: vec4<f32>,
    y_axis: vec4<f32>,
    z_axis: vec4<f32>,
    rotation: vec4<f32>,
    x_carry: vec4<f32>,
    y_carry: vec4<f32>,
    z_carry: vec4<f32>,
    earlier_origin: vec3<f32>,
    motion: u32,
}

// The first entry of the frame of a particle's instance. `first` is that of the first instance. Both are NONE in
// world space.
fn frame_of_slot(first: u32, slot: u32) -> u32 {
    if first == NONE {
        return NONE;
    }
    return first + FRAME_RECORD_ENTRIES * instance_of(slot);
}

fn frame_axes(frame: u32) -> mat3x3<f32> {
    return mat3x3(frame_x_axis(frame).xyz, frame_y_axis(frame).xyz, frame_z_axis(frame).xyz);
}

fn frame_carry(frame: u32) -> mat3x3<f32> {
    return mat3x3(frame_x_carry(frame).xyz, frame_y_carry(frame).xyz, frame_z_carry(frame).xyz);
}

fn frame_orientation(frame: u32) -> Orientation {
    return Orientation(frame_rotation(frame), frame_scale(frame));
}

// A vector of the world, in the frame's own axes. The scale is taken out first, so that the determinant stays in range.
fn to_local(frame: u32, vector: vec3<f32>) -> vec3<f32> {
    let axes = frame_axes(frame) * (1.0 / frame_scale(frame));
    let adjugate = cofactors(axes);
    return vector * adjugate / (dot(axes[0], adjugate[0]) * frame_scale(frame));
}

// The way that a frame has carried the point at `offset` from its origin, as far as colliders are concerned.
fn way_to(frame: u32, offset: vec3<f32>) -> vec3<f32> {
    if frame_motion(frame) != FRAME_MOVED {
        return vec3(0.0);
    }
    let carry = frame_carry(frame);
    let adjugate = cofactors(carry);
    return (frame_origin(frame) - frame_earlier_origin(frame)) + (offset - offset * adjugate / dot(carry[0], adjugate[0]));
}

// Moves a point of the world along from the earlier frame.
fn carried_point(frame: u32, point: vec3<f32>) -> vec3<f32> {
    return frame_origin(frame) + frame_carry(frame) * (point - frame_earlier_origin(frame));
}

// A particle's orientation in the world. `frame` may be NONE.
fn world_orientation(frame: u32, slot: u32) -> Orientation {
    let own = spawn_orientation(slot);
    if frame == NONE {
        return own;
    }
    return around(frame_orientation(frame), own);
}
