// Moves a particle among the colliders, from contact to contact.
#define_import_path bevy_motes::collide
#import bevy_motes::particle::{DIED, NONE}
#import bevy_motes::maths::{rotate, unit_or, unrotate}
#import bevy_motes::attributes::{load, planes, save, save_vector}
#import bevy_motes::step::{Body, drift_over, drifted, extras, params, within_speed_limit}
#import bevy_motes::scene::{next_item, scene_at, scene_entry, scene_index, work_left}
#import bevy_motes::sweep::{HALF_SPACE, MISS, Path, Touch, missed, sweep, sweep_convex}
#import bevy_motes::reports::{HIT, add_hit, report}
#import bevy_motes::depth::{Surface, surface_near}

const STICK: u32 = 1u;
const DIE: u32 = 2u;

// After this many in one step, a particle stays where it is.
const MOST_CONTACTS: u32 = 6u;
const COLLIDER_ENTRIES: u32 = 6u;
// The low bits of a collider's tag are its slot.
const SLOT_MASK: u32 = 0xfffffu;
// The tag of the camera's depth.
const DEPTH_TAG: u32 = 0xffffffffu;

// Bits of a collider's first word. Above the lowest eight is one more than its listener, or 0.
const SOLID: u32 = 4u;
const SENSOR: u32 = 8u;
const HAS_EVENTS: u32 = 16u;

struct Pose {
    position: vec3<f32>,
    rotation: vec4<f32>,
}

// Where a collider is when the step starts, and when it ends.
struct Course {
    first: Pose,
    last: Pose,
}

fn course_of(item: u32) -> Course {
    return Course(Pose(scene_entry(item).xyz, scene_entry(item + 1u)), Pose(scene_entry(item + 2u).xyz, scene_entry(item + 3u)));
}

// Where it is at some share of the step.
fn pose_at(course: Course, share: f32) -> Pose {
    let first = course.first;
    let last = course.last;
    return Pose(first.position + (last.position - first.position) * share, normalize(first.rotation + (last.rotation - first.rotation) * share));
}

// How far the collider's motion over `span` takes a point. It is exactly zero for one that stands still.
fn displacement(course: Course, position: vec3<f32>, span: vec2<f32>) -> vec3<f32> {
    let first = pose_at(course, span.x);
    let last = pose_at(course, span.y);
    let own = unrotate(first.rotation, position - first.position);
    return (last.position - first.position) + (rotate(last.rotation, own) - rotate(first.rotation, own));
}

fn carried_by(way: vec3<f32>, body: Body) -> Body {
    return Body(body.position + way, body.age, way / params.dt, body.serial, body.slot);
}

// Moves a stuck particle with its collider, or lets it go if that is gone.
fn ride(start: Body, span: vec2<f32>) -> Body {
    var body = start;
    let tag = load(planes.stuck, body.slot);
    let item = scene_index.first_slot + COLLIDER_ENTRIES * (tag & SLOT_MASK);
    if tag == DEPTH_TAG {
        body.velocity = vec3(0.0);
    } else if (tag & SLOT_MASK) < scene_index.slots && scene_at(item + 5u).x == tag {
        body = carried_by(displacement(course_of(item), body.position, span), body);
    } else {
        save(planes.stuck, body.slot, 0u);
    }
    return body;
}

struct Contact {
    touch: Touch,
    skin: f32,
    // The collider's first entry, or NONE for the camera's depth.
    item: u32,
}

// Rounding errors grow with the coordinates, and the skin must stay above them.
fn skin_for(position: vec3<f32>, own: vec3<f32>, way: vec3<f32>) -> f32 {
    let scale = abs(position) + abs(own) + abs(way);
    return 1e-6 * (max(scale.x, max(scale.y, scale.z)) + 4.0);
}

// Where a particle wants to go over a span of the colliders' step, and the kinds of collider that count.
struct Way {
    goal: vec3<f32>,
    span: vec2<f32>,
    kinds: u32,
}

fn first_contact(start: vec3<f32>, wanted: Way, surface: Surface) -> Contact {
    let goal = wanted.goal;
    let span = wanted.span;
    var first = Contact(missed(), 0.0, NONE);
#ifdef DEPTH
    if any(surface.normal != vec3(0.0)) {
        let path = Path(start - surface.point, goal - start, extras.radius, skin_for(start, vec3(0.0), goal - start));
        first = Contact(sweep_convex(HALF_SPACE, vec4(surface.normal, 0.0), path), path.skin, NONE);
    }
#endif
    let reach = extras.radius + skin_for(start, goal, vec3(0.0));
    var cursor = scene_index.colliders.x;
    loop {
        let item = next_item(&cursor, scene_index.colliders.y, min(start, goal) - reach, max(start, goal) + reach);
        if item == NONE {
            break;
        }
        if (scene_at(item + 2u).w & extras.layers) != 0u && (scene_at(item).w & wanted.kinds) != 0u {
            let course = course_of(item);
            let before = pose_at(course, span.x);
            let after = pose_at(course, span.y);
            let own = unrotate(before.rotation, start - before.position);
            let way = unrotate(after.rotation, goal - after.position) - own;
            let path = Path(own, way, extras.radius, skin_for(start, own, way));
            var touch = sweep(item, path);
            if touch.at < first.touch.at {
                touch.normal = rotate(pose_at(course, mix(span.x, span.y, touch.at)).rotation, touch.normal);
                first = Contact(touch, path.skin, item);
            }
        }
    }
    if params.emission.is_planar != 0u {
        first.touch.normal = unit_or(vec3(first.touch.normal.xy, 0.0), vec3(0.0, 1.0, 0.0));
    }
    return first;
}

// Turns a flock aside, the harder the nearer a collider lies ahead. `touch` is the first one there.
fn avoidance(heading: vec3<f32>, touch: Touch) -> vec3<f32> {
    let aside = unit_or(heading - touch.normal * dot(heading, touch.normal), vec3(0.0));
    return (touch.normal + 0.5 * aside) * extras.avoidance * max(1.0 - touch.at, 0.0);
}

// `lost` is the velocity that the particle gives to the collider.
fn note_hit(body: Body, contact: Contact, speed: f32, lost: vec3<f32>) {
    let normal = contact.touch.normal;
    var word = SOLID;
    if contact.item != NONE {
        word = scene_at(contact.item).w;
    }
    if (word & SOLID) != 0u && planes.hit != NONE && load(planes.hit + 3u, body.slot) == 0u {
        save_vector(planes.hit, body.slot, body.position);
        save(planes.hit + 3u, body.slot, pack4x8snorm(vec4(normal, 0.0)));
    }
    if word >> 8u != 0u {
        var mass = params.emission.mass;
        if planes.mass != NONE {
            mass = bitcast<f32>(load(planes.mass, body.slot));
        }
        add_hit((word >> 8u) - 1u, mass * lost);
        if (word & HAS_EVENTS) != 0u {
            report(HIT + (word >> 8u) - 1u, body.position - normal * (extras.radius + contact.skin), vec4(normal, speed), 0u);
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
// all searches: a stuck particle's for a sensor on its way, a flock's look ahead, and one for each contact.
fn collide(start: Body, is_stuck: bool, forces: vec4<f32>, dt: f32, whole_span: vec2<f32>) -> Body {
    var body = start;
    var acceleration = forces.xyz;
    var left = dt;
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
        var free = body;
        var way = Way(body.position, span, SENSOR);
        if is_stuck {
            free = ride(body, span);
            way.goal = free.position;
        } else if looks_ahead {
#ifdef AVOID
            way = Way(body.position + heading * extras.foresight, vec2(1.0), SOLID);
#endif
        } else {
            if contacts == 0u {
                acceleration = within_speed_limit(body, vec4(acceleration, forces.w), dt);
            }
            free = drifted(body, acceleration, drift_over(left, forces.w));
            way = Way(free.position, span, extras.stoppers);
#ifdef DEPTH
            if contacts == 0u && extras.depth_thickness > 0.0 {
                surface = surface_near(free.position, extras.radius, extras.depth_thickness);
            }
#endif
        }
        let contact = first_contact(body.position, way, surface);
        let touch = contact.touch;
        if work_left < 0 {
            // A collider that was not looked at may be in the way. A shorter path comes near fewer of them.
            body.velocity *= 0.5;
            if is_stuck {
                body = free;
            }
            break;
        }
#ifdef AVOID
        if looks_ahead {
            acceleration += avoidance(heading, touch);
            looks_ahead = false;
            continue;
        }
#endif
        if touch.at == MISS {
            body = free;
            break;
        }
        contacts++;
        let normal = touch.normal;
        body.position += (free.position - body.position) * touch.at + normal * (contact.skin - touch.gap);
        body.velocity = drifted(body, acceleration, drift_over(left * touch.at, forces.w)).velocity;
        left *= 1.0 - touch.at;
        span.x = mix(span.x, span.y, touch.at);

        // The collider's velocity here, and how far it has yet to go.
        var carrier = vec3(0.0);
        var onward = vec3(0.0);
        var tag = DEPTH_TAG;
        var is_consumed = false;
        if contact.item != NONE {
            let course = course_of(contact.item);
            carrier = displacement(course, body.position, whole_span) / dt;
            onward = displacement(course, body.position, span);
            tag = scene_at(contact.item + 5u).x;
            is_consumed = (scene_at(contact.item).w & SENSOR) != 0u;
        }
        if is_stuck {
            // A sensor consumes it where its ride ends, and takes no impulse.
            body = free;
            carrier = free.velocity;
        }
        let relative = body.velocity - carrier;
        let inward = -dot(relative, normal);
        // A bounce too low to outlast a step is rest. Coming to rest again on each step is no hit.
        let pressing = max(dot(forces.w * carrier - acceleration, normal), 0.0);
        var outward = max(-inward, extras.restitution * inward);
        let rests = outward <= pressing * dt;
        outward = select(outward, 0.0, rests);
        let sliding = shortened(relative + inward * normal, extras.friction * max(inward + outward, 0.0));
        let dies = extras.response == DIE || is_consumed;
        let stops = dies || extras.response == STICK;
        if stops || inward > 2.0 * pressing * dt + 4.0 * contact.skin / dt {
            note_hit(body, contact, inward, select(relative - sliding - outward * normal, relative, stops));
        }
        if dies {
            body.age = DIED;
            break;
        }
        if stops {
            save(planes.stuck, body.slot, tag);
            body = carried_by(onward, body);
            break;
        }
        body.velocity = carrier + sliding + outward * normal;
        if rests && left > 0.0 {
            acceleration += pressing * normal;
            let ahead = sliding + (acceleration - normal * dot(acceleration, normal)) * left;
            acceleration -= (ahead - shortened(ahead, extras.friction * pressing * left)) / left;
        }
    }
    return body;
}
