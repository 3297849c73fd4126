// A collider in one step. `record.rs` describes it, and appends `COLLIDER_RECORD_ENTRIES`, `SLOT_MASK`, the
// `ROLE_*` constants, and a function `collider_<field>` that reads each field from the collider's first entry.
#define_import_path bevy_motes::collider
#import bevy_motes::maths::{rotate, unrotate}
#import bevy_motes::particle::NONE
#import bevy_motes::scene::{scene_at, scene_index}
#import bevy_motes::sweep::unstretched
#import bevy_motes::shape::ShapeRecord

struct ColliderRecord {
    start_position: vec3<f32>,
    role: u32,
    start_rotation: vec4<f32>,
    end_position: vec3<f32>,
    layers: u32,
    end_rotation: vec4<f32>,
    shape_params: vec4<u32>,
    more_shape_params: vec4<u32>,
    shape_kind: u32,
    tag: u32,
    listener: u32,
    wishes: u32,
    scale_change: vec3<f32>,
    owner_offset: u32,
    shear_change: vec3<f32>,
    scale: vec4<f32>,
    shear: vec4<f32>,
}

fn shape_of(item: u32) -> ShapeRecord {
    return ShapeRecord(collider_shape_kind(item), collider_shape_params(item), collider_more_shape_params(item));
}

struct Pose {
    position: vec3<f32>,
    rotation: vec4<f32>,
}

// Where a collider is when the step starts, and when it ends.
struct ColliderMotion {
    first: Pose,
    last: Pose,
}

fn collider_motion(item: u32) -> ColliderMotion {
    return ColliderMotion(
        Pose(collider_start_position(item), collider_start_rotation(item)),
        Pose(collider_end_position(item), collider_end_rotation(item)),
    );
}

// The collider's pose at some share of the step.
fn pose_at(motion: ColliderMotion, share: f32) -> Pose {
    let first = motion.first;
    let last = motion.last;
    return Pose(first.position + (last.position - first.position) * share, normalize(first.rotation + (last.rotation - first.rotation) * share));
}

// How far the collider's motion over `span` takes a point. It is exactly zero for one that stands still.
fn displacement(motion: ColliderMotion, position: vec3<f32>, span: vec2<f32>) -> vec3<f32> {
    let first = pose_at(motion, span.x);
    let last = pose_at(motion, span.y);
    let own = unrotate(first.rotation, position - first.position);
    return (last.position - first.position) + (rotate(last.rotation, own) - rotate(first.rotation, own));
}

// Where a point of its own frame, at that share, is once it has grown with the collider. Sweeps see the final shape.
fn grown(item: u32, point: vec3<f32>, share: f32) -> vec3<f32> {
#ifdef TRIANGLES
    let rest = saturate(1.0 - share);
    return unstretched(1.0 + collider_scale_change(item) * rest, collider_shear_change(item) * rest, point);
#else
    return point;
#endif
}

// The first entry of the collider that has a tag, or NONE if that is gone.
fn collider_with_tag(tag: u32) -> u32 {
    let slot = tag & SLOT_MASK;
    if slot >= scene_index.collider_slots {
        return NONE;
    }
    let item = scene_at(scene_index.first_slot + slot / 4u)[slot % 4u];
    return select(NONE, item, item != 0u && collider_tag(item) == tag);
}
