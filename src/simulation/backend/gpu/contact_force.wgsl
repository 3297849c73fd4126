// Tells a collider that has a `ContactForce` what a particle gives it.
#define_import_path bevy_motes::contact_force
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{and_then, unit_or}
#import bevy_motes::attributes::{channels, load}
#import bevy_motes::feedback::{ContactRecord, WISH_FORCES, add_contact}
#import bevy_motes::collider::{collider_listener, collider_motion, collider_wishes}
#import bevy_motes::params::{motion_params, params}

// How a particle is on the collider that it pushes. A ball may push the ground through others.
const TOUCH_NONE = 0u;
const TOUCH_BRIEF = 1u;
const TOUCH_LASTING = 2u;

// `item` may be NONE.
fn feels_forces(item: u32) -> bool {
    if item == NONE {
        return false;
    }
    return (collider_wishes(item) & WISH_FORCES) != 0u;
}

fn mass_of(slot: u32) -> f32 {
    if channels.mass != NONE {
        return bitcast<f32>(load(channels.mass, slot));
    }
    return params.emission.mass;
}

// Gives a collider the momentum of a particle's `lost_velocity`. The particle is at `position` at this `share` of the step.
// It has no spin, so angular momentum is kept by pushing at its middle.
fn push_collider(item: u32, slot: u32, position: vec3<f32>, share: f32, lost_velocity: vec3<f32>, touch: u32) {
    let own_mass = mass_of(slot);
    let mass = select(own_mass, motion_params.default_mass, own_mass == 1.0);
    let motion = collider_motion(item);
    let way = motion.last.position - motion.first.position;
    let turn = 2.0 * and_then(vec4(-motion.first.rotation.xyz, motion.first.rotation.w), motion.last.rotation).xyz;
    var contact = ContactRecord();
    contact.impulse = mass * lost_velocity;
    contact.angular_impulse = cross((position - motion.first.position) - way * share, contact.impulse);
    contact.work = (dot(contact.impulse, way) + dot(contact.angular_impulse, turn)) * motion_params.pace / params.whole_dt;
    let is_packed = motion_params.spacing > 0.0;
    if touch == TOUCH_BRIEF && !is_packed {
        contact.struck_mass = mass;
    } else if touch != TOUCH_NONE && params.span.y == 1.0 {
        // One substep stands for the whole step, which spares atomics.
        contact.resting_mass = mass * params.whole_dt;
        if is_packed {
            contact.packed_count = select(params.whole_dt, 0.0, params.emission.is_planar != 0u);
            contact.packed_planar_count = params.whole_dt - contact.packed_count;
            contact.stiffness = -contact.resting_mass * dot(params.gravity, unit_or(lost_velocity, vec3(0.0))) / motion_params.spacing;
        }
    }
    add_contact(collider_listener(item), contact);
}
