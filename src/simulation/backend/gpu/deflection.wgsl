// Foresees how colliders deflect each particle from the straight line along which drawing carries it until the next
// step. It changes only what is drawn. `kernels.rs` appends `FORESEEN_CONTACTS`.
#import bevy_motes::workgroup::GROUP_SIZE
#import bevy_motes::particle::{NONE, StoredParticle, from_stored, narrowed, velocity_of}
#import bevy_motes::maths::shortened
#import bevy_motes::attributes::{DEFLECTION_VELOCITY_CHANNEL, channels, load, save}
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_step_job
#import bevy_motes::body::Body
#import bevy_motes::local::{effect_scale, enter_frame, frame_way}
#import bevy_motes::scene::{MOST_WORK, work_left}
#import bevy_motes::sweep::MISS
#import bevy_motes::depth::{Surface, facing_side, surface_near}
#import bevy_motes::collider::{ROLE_SOLID, collider_motion, displacement}
#import bevy_motes::contact_search::{ContactSearch, NO_ITEM, first_contact}
#import bevy_motes::params::{RESPONSE_BOUNCE, motion_params, params}

@group(0) @binding(4) var<storage, read_write> particles: array<StoredParticle>;

// The seconds until a particle's first contact, and what to add to its velocity from then on.
struct Deflection {
    delay: f32,
    velocity: vec3<f32>,
}

// Follows a particle from contact to contact for `seconds`, with no forces. Colliders go on as in the last step.
fn deflection_of(start: vec3<f32>, start_velocity: vec3<f32>, seconds: f32) -> Deflection {
    let steps_a_second = motion_params.pace / params.dt;
    var surface = Surface();
#ifdef DEPTH
    let thickness = motion_params.depth_thickness;
    if thickness > 0.0 {
        surface = facing_side(surface_near(start + start_velocity * seconds, motion_params.radius * effect_scale, thickness), start, params.gravity, thickness);
    }
#endif
    var way = vec3(0.0);
    var velocity = start_velocity;
    var time = 0.0;
    var delay = seconds;
    for (var contacts = 0u; contacts < FORESEEN_CONTACTS && time < seconds; contacts++) {
        let rest = velocity * (seconds - time);
        let span = 1.0 + vec2(time, seconds) * steps_a_second;
        let contact = first_contact(start + way, ContactSearch(start + way + rest, span, ROLE_SOLID, vec3(0.0), NO_ITEM, false), surface);
        let hit = contact.hit;
        if hit.at == MISS {
            way += rest;
            break;
        }
        way += rest * hit.at + hit.normal * (hit.skin - hit.gap);
        time = mix(time, seconds, hit.at);
        delay = min(delay, time);
        var surface_velocity = vec3(0.0);
        if contact.item != NONE {
            surface_velocity = displacement(collider_motion(contact.item), start + way, vec2(1.0, 2.0)) * steps_a_second;
        }
        if motion_params.response != RESPONSE_BOUNCE {
            way += surface_velocity * (seconds - time);
            break;
        }
        let relative = velocity - surface_velocity;
        let inward = -dot(relative, hit.normal);
        let outward = max(-inward, motion_params.restitution * inward);
        velocity = surface_velocity + shortened(relative + inward * hit.normal, motion_params.friction * (inward + outward)) + outward * hit.normal;
    }
    if delay >= seconds {
        return Deflection(seconds, vec3(0.0));
    }
    return Deflection(max(delay, 1e-30), (way - start_velocity * seconds) / (seconds - delay));
}

@compute @workgroup_size(GROUP_SIZE)
fn foresee(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_step_job(group) * GROUP_SIZE + lane;
    if slot >= counters.swarms[place.swarm].len {
        return;
    }
    let particle = from_stored(particles[place.first_particle + slot]);
    // Only the newborn have no delay yet. The others keep theirs through a step in which no time goes by.
    if particle.position_age.w < 0.0 || (params.holds_survivors != 0u && load(channels.deflection, slot) != 0u) {
        return;
    }
    var deflection = Deflection(motion_params.foresight, vec3(0.0));
    if channels.stuck == NONE || load(channels.stuck, slot) == 0u {
        let position = particle.position_age.xyz;
        enter_frame(Body(position, 0.0, vec3(0.0), 0u, slot));
        let velocity = velocity_of(particle) + frame_way * motion_params.pace / params.dt;
        work_left = MOST_WORK;
        deflection = deflection_of(position, velocity, motion_params.foresight);
    }
    let words = narrowed(bitcast<vec3<u32>>(deflection.velocity));
    save(channels.deflection, slot, bitcast<u32>(deflection.delay));
    save(channels.deflection + DEFLECTION_VELOCITY_CHANNEL, slot, words.x);
    save(channels.deflection + DEFLECTION_VELOCITY_CHANNEL + 1u, slot, words.y);
}
