// Particles that stick to a collider, and move, turn and scale with it.
#define_import_path bevy_motes::stuck
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{and_then, rotate, unrotate}
#import bevy_motes::attributes::{STUCK_POSITION_CHANNEL, channels, load, load_vector, save, save_rotation, save_vector, spawn_orientation}
#import bevy_motes::sweep::{stretched, unstretched}
#import bevy_motes::contact_force::{TOUCH_LASTING, feels_forces, push_collider}
#import bevy_motes::body::Body
#import bevy_motes::local::{current_frame, frame_way}
#import bevy_motes::collider::{collider_motion, collider_scale, collider_shear, collider_tag, collider_with_tag, grown, pose_at}
#import bevy_motes::params::{motion_params, params}

// The tag that a particle has when it is stuck to the depth of a camera.
const DEPTH_TAG: u32 = 0xffffffffu;

// Sticks a particle to a collider, or to the depth if `item` is NONE, at some share of the step. Its centre is at `lift` from the
// surface, which stays the same at any scale.
fn stick(body: Body, item: u32, share: f32, lift: vec3<f32>) {
    if channels.heading != NONE {
        save_vector(channels.heading, body.slot, body.velocity);
    }
    if item == NONE {
        save(channels.stuck, body.slot, DEPTH_TAG);
        return;
    }
    let pose = pose_at(collider_motion(item), share);
    let on_surface = grown(item, unrotate(pose.rotation, body.position - pose.position - lift), share);
    let scale = collider_scale(item).xyz;
    let shear = collider_shear(item).xyz;
    // Across a collider that is scaled flat, a coordinate is only rounding, which must not grow with it.
    let is_flat = abs(scale) <= vec3(1e-5 * length(scale));
    let anchor = unstretched(select(scale, vec3(1e30), is_flat), shear, on_surface);
    save(channels.stuck, body.slot, collider_tag(item));
    save_vector(channels.stuck_anchor, body.slot, anchor);
    save_vector(channels.stuck + STUCK_POSITION_CHANNEL, body.slot, on_surface - stretched(scale, shear, anchor) + unrotate(pose.rotation, lift));
}

// Turns what is drawn of a stuck particle as its collider does over a span of the step.
fn turn_with_collider(slot: u32, span: vec2<f32>) {
    let item = collider_with_tag(load(channels.stuck, slot));
    if item == NONE {
        return;
    }
    let motion = collider_motion(item);
    if all(motion.first.rotation == motion.last.rotation) {
        return;
    }
    let first = pose_at(motion, span.x).rotation;
    let turn = and_then(vec4(-first.xyz, first.w), pose_at(motion, span.y).rotation);
    if channels.heading != NONE {
        save_vector(channels.heading, slot, rotate(turn, load_vector(channels.heading, slot)));
    }
    if channels.rotation != NONE && current_frame == NONE {
        // A slow turn would be rounded away in every step without the dither.
        save_rotation(slot, and_then(spawn_orientation(slot).rotation, turn) + params.dither / 32767.0);
    }
}

// Moves a stuck particle to its place on its collider at the end of `span`, or lets it go if that is gone. The collider
// bears the `forces` on it for the `seconds` that this takes.
fn move_with_collider(start: Body, span: vec2<f32>, forces: vec4<f32>, seconds: f32) -> Body {
    var body = start;
    let tag = load(channels.stuck, body.slot);
    let item = collider_with_tag(tag);
    if tag == DEPTH_TAG {
        body.velocity = vec3(0.0);
    } else if item != NONE {
        let motion = collider_motion(item);
        let last = pose_at(motion, span.y);
        let anchor = stretched(collider_scale(item).xyz, collider_shear(item).xyz, load_vector(channels.stuck_anchor, body.slot));
        let own = anchor + load_vector(channels.stuck + STUCK_POSITION_CHANNEL, body.slot);
        body.position = last.position + rotate(last.rotation, own);
        let way = (motion.last.position - motion.first.position) + (rotate(motion.last.rotation, own) - rotate(motion.first.rotation, own));
        body.velocity = select(vec3(0.0), (way - frame_way) * motion_params.pace / params.whole_dt, span.y > span.x);
        if feels_forces(item) {
            let lost_velocity = start.velocity - body.velocity + (forces.xyz - forces.w * body.velocity) * seconds;
            push_collider(item, body.slot, start.position, span.x, lost_velocity, TOUCH_LASTING);
        }
    } else {
        save(channels.stuck, body.slot, 0u);
    }
    return body;
}
