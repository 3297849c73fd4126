// Moves a particle among the colliders, from contact to contact. `kernels.rs` appends `MOST_CONTACTS`.
#define_import_path bevy_motes::collide
#import bevy_motes::particle::{DIED, NONE}
#import bevy_motes::maths::{rotate, unit_or, unrotate}
#import bevy_motes::attributes::{HIT_NORMAL_CHANNEL, channels, load, save, save_vector}
#import bevy_motes::scene::{SWEEP_WORK, scene_index, work_left}
#import bevy_motes::sweep::{MISS, SweepHit, SweptSphere, missed}
#import bevy_motes::feedback::{EVENT_HIT, add_hit, report}
#import bevy_motes::depth::{Surface, surface_near}
#import bevy_motes::body::{Body, drift_over, drifted, within_speed_limit}
#import bevy_motes::collider::{COLLIDER_RECORD_ENTRIES, ROLE_SENSOR, ROLE_SOLID, SLOT_MASK, collider_has_events, collider_layers, collider_listener, collider_motion, collider_role, collider_tag, displacement, pose_at, shape_of}
#import bevy_motes::params::{RESPONSE_DIE, RESPONSE_STICK, motion_params, params}
#import bevy_motes::shape::{half_space_shape, sweep_convex, sweep_shape}
#import bevy_motes::bvh::next_item

// The tag that a particle has when it is stuck to the depth of a camera.
const DEPTH_TAG: u32 = 0xffffffffu;

// Moves a particle by `delta`, and gives it the velocity that covers that in one substep.
fn carried_by(delta: vec3<f32>, body: Body) -> Body {
    return Body(body.position + delta, body.age, delta / params.dt, body.serial, body.slot);
}

// Moves a stuck particle with its collider, or lets it go if that is gone.
fn move_with_collider(start: Body, span: vec2<f32>) -> Body {
    var body = start;
    let tag = load(channels.stuck, body.slot);
    let item = scene_index.first_collider + COLLIDER_RECORD_ENTRIES * (tag & SLOT_MASK);
    if tag == DEPTH_TAG {
        body.velocity = vec3(0.0);
    } else if (tag & SLOT_MASK) < scene_index.collider_slots && collider_tag(item) == tag {
        body = carried_by(displacement(collider_motion(item), body.position, span), body);
    } else {
        save(channels.stuck, body.slot, 0u);
    }
    return body;
}

struct Contact {
    hit: SweepHit,
    // The gap from the surface at which the particle stops.
    skin: f32,
    // The collider's first entry, or NONE for the camera's depth.
    item: u32,
}

// Rounding errors grow with the coordinates, and the skin must stay above them.
fn skin_for(position: vec3<f32>, local_start: vec3<f32>, delta: vec3<f32>) -> f32 {
    let scale = abs(position) + abs(local_start) + abs(delta);
    return 1e-6 * (max(scale.x, max(scale.y, scale.z)) + 4.0);
}

// Where a particle would go over a span of the colliders' step, and a mask of the roles of collider that count.
struct ContactSearch {
    goal: vec3<f32>,
    span: vec2<f32>,
    roles: u32,
}

// Sweeps a particle from `start` against the depth's `surface` and each collider near its path, in that
// collider's own frame. Returns the earliest contact.
fn first_contact(start: vec3<f32>, search: ContactSearch, surface: Surface) -> Contact {
    let goal = search.goal;
    let span = search.span;
    var first = Contact(missed(), 0.0, NONE);
#ifdef DEPTH
    if any(surface.normal != vec3(0.0)) {
        let sphere = SweptSphere(start - surface.point, goal - start, motion_params.radius, skin_for(start, vec3(0.0), goal - start));
        first = Contact(sweep_convex(half_space_shape(surface.normal), sphere), sphere.skin, NONE);
    }
#endif
    let reach = motion_params.radius + skin_for(start, goal, vec3(0.0));
    var cursor = scene_index.first_collider_node;
    loop {
        let item = next_item(&cursor, scene_index.end_collider_node, min(start, goal) - reach, max(start, goal) + reach);
        if item == NONE {
            break;
        }
        if (collider_layers(item) & motion_params.layers) != 0u && (collider_role(item) & search.roles) != 0u {
            let motion = collider_motion(item);
            let before = pose_at(motion, span.x);
            let after = pose_at(motion, span.y);
            let local_start = unrotate(before.rotation, start - before.position);
            let delta = unrotate(after.rotation, goal - after.position) - local_start;
            let sphere = SweptSphere(local_start, delta, motion_params.radius, skin_for(start, local_start, delta));
            work_left -= SWEEP_WORK;
            var hit = sweep_shape(shape_of(item), sphere);
            if hit.at < first.hit.at {
                hit.normal = rotate(pose_at(motion, mix(span.x, span.y, hit.at)).rotation, hit.normal);
                first = Contact(hit, sphere.skin, item);
            }
        }
    }
    if params.emission.is_planar != 0u {
        first.hit.normal = unit_or(vec3(first.hit.normal.xy, 0.0), vec3(0.0, 1.0, 0.0));
    }
    return first;
}

// Turns a flock aside, the harder the nearer a collider lies ahead. `hit` is the first one there.
fn avoidance(heading: vec3<f32>, hit: SweepHit) -> vec3<f32> {
    let aside = unit_or(heading - hit.normal * dot(heading, hit.normal), vec3(0.0));
    return (hit.normal + 0.5 * aside) * motion_params.avoidance * max(1.0 - hit.at, 0.0);
}

// Records a hit for sub-emitters and for the collider's listener. `lost_velocity` is what the particle gives to
// the collider.
fn record_hit(body: Body, contact: Contact, speed: f32, lost_velocity: vec3<f32>) {
    let normal = contact.hit.normal;
    var role = ROLE_SOLID;
    var listener = NONE;
    if contact.item != NONE {
        role = collider_role(contact.item);
        listener = collider_listener(contact.item);
    }
    if role == ROLE_SOLID && channels.hit != NONE && load(channels.hit + HIT_NORMAL_CHANNEL, body.slot) == 0u {
        save_vector(channels.hit, body.slot, body.position);
        save(channels.hit + HIT_NORMAL_CHANNEL, body.slot, pack4x8snorm(vec4(normal, 0.0)));
    }
    if listener != NONE {
        var mass = params.emission.mass;
        if channels.mass != NONE {
            mass = bitcast<f32>(load(channels.mass, body.slot));
        }
        add_hit(listener, mass * lost_velocity);
        if collider_has_events(contact.item) != 0u {
            report(EVENT_HIT, body.position - normal * (motion_params.radius + contact.skin), vec4(normal, speed), listener);
        }
    }
}

// Takes up to `most` off the length of a vector.
fn shortened(vector: vec3<f32>, most: f32) -> vec3<f32> {
    return vector * max(1.0 - most / max(length(vector), 1e-30), 0.0);
}

// `forces` has the acceleration and the drag. `whole_span` is the part of the colliders' step that `dt` covers.
//
// Compilers inline every call, and FXC takes seconds over each copy of `first_contact`. So one loop makes
// all searches: a stuck particle's for a sensor in its path, a flock's look ahead, and one for each contact.
fn collide(start: Body, is_stuck: bool, forces: vec4<f32>, dt: f32, whole_span: vec2<f32>) -> Body {
    var body = start;
    var acceleration = forces.xyz;
    var time_left = dt;
    var span = whole_span;
    var surface = Surface();
#ifdef AVOID
    let heading = unit_or(body.velocity, vec3(0.0));
    var looks_ahead = !is_stuck;
#else
    let looks_ahead = false;
#endif
    var contacts = 0u;
    while contacts < MOST_CONTACTS {
        var unobstructed = body;
        var search = ContactSearch(body.position, span, ROLE_SENSOR);
        if is_stuck {
            unobstructed = move_with_collider(body, span);
            search.goal = unobstructed.position;
        } else if looks_ahead {
#ifdef AVOID
            search = ContactSearch(body.position + heading * motion_params.look_ahead, vec2(1.0), ROLE_SOLID);
#endif
        } else {
            if contacts == 0u {
                acceleration = within_speed_limit(body, vec4(acceleration, forces.w), dt);
            }
            unobstructed = drifted(body, acceleration, drift_over(time_left, forces.w));
            search = ContactSearch(unobstructed.position, span, motion_params.stopping_roles);
#ifdef DEPTH
            if contacts == 0u && motion_params.depth_thickness > 0.0 {
                surface = surface_near(unobstructed.position, motion_params.radius, motion_params.depth_thickness);
            }
#endif
        }
        let contact = first_contact(body.position, search, surface);
        let hit = contact.hit;
        if work_left < 0 {
            // A collider that was not looked at may be in the way. A shorter path comes near fewer of them.
            body.velocity *= 0.5;
            if is_stuck {
                body = unobstructed;
            }
            break;
        }
#ifdef AVOID
        if looks_ahead {
            acceleration += avoidance(heading, hit);
            looks_ahead = false;
            continue;
        }
#endif
        if hit.at == MISS {
            body = unobstructed;
            break;
        }
        contacts++;
        let normal = hit.normal;
        body.position += (unobstructed.position - body.position) * hit.at + normal * (contact.skin - hit.gap);
        body.velocity = drifted(body, acceleration, drift_over(time_left * hit.at, forces.w)).velocity;
        time_left *= 1.0 - hit.at;
        span.x = mix(span.x, span.y, hit.at);

        // The collider's velocity here, and how far it has yet to go.
        var surface_velocity = vec3(0.0);
        var onward = vec3(0.0);
        var tag = DEPTH_TAG;
        var is_consumed = false;
        if contact.item != NONE {
            let motion = collider_motion(contact.item);
            surface_velocity = displacement(motion, body.position, whole_span) / dt;
            onward = displacement(motion, body.position, span);
            tag = collider_tag(contact.item);
            is_consumed = collider_role(contact.item) == ROLE_SENSOR;
        }
        if is_stuck {
            // A sensor consumes a stuck particle where its collider has carried it, and takes no impulse.
            body = unobstructed;
            surface_velocity = unobstructed.velocity;
        }
        let relative = body.velocity - surface_velocity;
        let inward = -dot(relative, normal);
        // A bounce too low to outlast a step is rest. Coming to rest again on each step is no hit.
        let pressing = max(dot(forces.w * surface_velocity - acceleration, normal), 0.0);
        var outward = max(-inward, motion_params.restitution * inward);
        let rests = outward <= pressing * dt;
        outward = select(outward, 0.0, rests);
        let sliding = shortened(relative + inward * normal, motion_params.friction * max(inward + outward, 0.0));
        let dies = motion_params.response == RESPONSE_DIE || is_consumed;
        let stops = dies || motion_params.response == RESPONSE_STICK;
        if stops || inward > 2.0 * pressing * dt + 4.0 * contact.skin / dt {
            record_hit(body, contact, inward, select(relative - sliding - outward * normal, relative, stops));
        }
        if dies {
            body.age = DIED;
            break;
        }
        if stops {
            save(channels.stuck, body.slot, tag);
            body = carried_by(onward, body);
            break;
        }
        body.velocity = surface_velocity + sliding + outward * normal;
        if rests && time_left > 0.0 {
            acceleration += pressing * normal;
            let ahead = sliding + (acceleration - normal * dot(acceleration, normal)) * time_left;
            acceleration -= (ahead - shortened(ahead, motion_params.friction * pressing * time_left)) / time_left;
        }
    }
    return body;
}
