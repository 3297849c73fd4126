// What a contact with triangles needs beyond one with a solid. A solid pushes out a particle that has come a little way in, but one
// that is a little past a triangle is through it.
#define_import_path bevy_motes::mesh_contact
#import bevy_motes::maths::{rotate, unrotate}
#import bevy_motes::collider::{collider_motion, collider_scale_change, collider_shear_change, grown, pose_at}
#import bevy_motes::sweep::stretched

fn moves(part: u32) -> bool {
    let motion = collider_motion(part);
    return any(motion.first.position != motion.last.position) || any(motion.first.rotation != motion.last.rotation) || any(abs(collider_scale_change(part)) + abs(collider_shear_change(part)) != vec3(0.0));
}

// A point of the world at some share of the step, in the part's own frame and at its final scale.
fn to_grown(part: u32, point: vec3<f32>, share: f32) -> vec3<f32> {
    let pose = pose_at(collider_motion(part), share);
    return grown(part, unrotate(pose.rotation, point - pose.position), share);
}

fn to_world(part: u32, point: vec3<f32>, share: f32) -> vec3<f32> {
    let pose = pose_at(collider_motion(part), share);
    let rest = saturate(1.0 - share);
    return pose.position + rotate(pose.rotation, stretched(1.0 + collider_scale_change(part) * rest, collider_shear_change(part) * rest, point));
}

// A contact with a part that moves.
struct MovingContact {
    // Where the particle is. Its path was swept as a line in the part's frame, which is a curve in the world if that turns.
    position: vec3<f32>,
    // Where the part has taken that point and the normal by the end of the move.
    carried: vec3<f32>,
    last_normal: vec3<f32>,
}

// The contact is `at` of the way from `start` to `goal`, over a `span` of the step.
fn moving_contact(part: u32, start: vec3<f32>, goal: vec3<f32>, span: vec2<f32>, at: f32, normal: vec3<f32>) -> MovingContact {
    let first = to_grown(part, start, span.x);
    let own = first + (to_grown(part, goal, span.y) - first) * at;
    let share = mix(span.x, span.y, at);
    let motion = collider_motion(part);
    let last_normal = rotate(pose_at(motion, span.y).rotation, unrotate(pose_at(motion, share).rotation, normal));
    return MovingContact(to_world(part, own, share), to_world(part, own, span.y), last_normal);
}

// In a crease of less than a right angle, what slides along either face runs into the other again. For the `normal` of one face and the
// `earlier` normal of the other, this is the way along the first that leaves the second by 1. It is zero for other angles.
fn out_of_crease(normal: vec3<f32>, earlier: vec3<f32>) -> vec3<f32> {
    let cosine = dot(normal, earlier);
    return select(vec3(0.0), (earlier - normal * cosine) / max(1.0 - cosine * cosine, 1e-4), cosine < 0.0);
}
