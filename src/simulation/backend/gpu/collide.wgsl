// Moves a particle among the colliders, from contact to contact. `kernels.rs` appends `MOST_CONTACTS` and `PILE_HEIGHT`.
#define_import_path bevy_motes::collide
#import bevy_motes::particle::{DIED, NONE}
#import bevy_motes::maths::unit_or
#import bevy_motes::attributes::{HIT_NORMAL_CHANNEL, channels, load, load_vector, save, save_vector}
#import bevy_motes::scene::work_left
#import bevy_motes::sweep::{MISS, SweepHit}
#import bevy_motes::feedback::{EVENT_HIT, WISH_EVENTS, add_hit, report}
#import bevy_motes::contact_force::{TOUCH_BRIEF, TOUCH_LASTING, feels_forces, mass_of, push_collider}
#import bevy_motes::depth::{Surface, facing_side, surface_near}
#import bevy_motes::body::{Body, drift_over, drifted, travel, within_speed_limit}
#import bevy_motes::local::{anchor, current_frame, effect_scale, frame_way}
#import bevy_motes::collider::{ROLE_SENSOR, ROLE_SOLID, collider_layers, collider_listener, collider_motion, collider_role, collider_tag, collider_wishes, displacement, shape_of}
#import bevy_motes::params::{RESPONSE_DIE, RESPONSE_STICK, motion_params, params}
#import bevy_motes::contact_search::{Contact, ContactSearch, NO_ITEM, first_contact}
#import bevy_motes::rebound::{rebound_from, rest_time, support_at_rest}
#import bevy_motes::stuck::{move_with_collider, stick, turn_with_collider}
#import bevy_motes::wait::{end_wait, must_wait, put_off, take_owed_way}
#ifdef TRIANGLES
#import bevy_motes::shape::{has_triangles, is_surface}
#import bevy_motes::mesh_contact::{MovingContact, moves, moving_contact, out_of_crease}
#endif
#ifdef BEHAVIOUR
#import bevy_motes::behaviour
#import bevy_motes::hooks::note_contact
#endif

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
    var layers = 0u;
    if contact.item != NONE {
        layers = collider_layers(contact.item);
        role = collider_role(contact.item);
        listener = collider_listener(contact.item);
    }
    if role == ROLE_SOLID && channels.hit != NONE && load(channels.hit + HIT_NORMAL_CHANNEL, body.slot) == 0u {
        save_vector(channels.hit, body.slot, body.position + normal * (contact.hit.skin - contact.hit.gap));
        save(channels.hit + HIT_NORMAL_CHANNEL, body.slot, pack4x8snorm(vec4(normal, 0.0)));
    }
    let point = body.position - normal * (motion_params.radius * effect_scale + contact.hit.gap);
#ifdef BEHAVIOUR
    note_contact(behaviour::Contact(point, normal, speed, layers));
#endif
    if listener != NONE {
        add_hit(listener, mass_of(body.slot) * lost_velocity);
        if (collider_wishes(contact.item) & WISH_EVENTS) != 0u {
            report(EVENT_HIT, point, vec4(normal, speed), listener);
        }
    }
}

// Keeps a velocity as a particle's heading, unless it may be only the jitter of a particle at rest.
fn save_heading(slot: u32, earlier: vec3<f32>, velocity: vec3<f32>, least_speed: f32) {
    let stored = load_vector(channels.heading, slot);
    let old = select(stored, earlier, all(stored == vec3(0.0)));
    save_vector(channels.heading, slot, select(old, velocity, length(velocity) > least_speed + 1e-3 * length(old)));
}

// Notes the collider below a ball, and the velocity that it would give the ball in a move.
fn save_ground(body: Body, below: Contact, span: vec2<f32>, dt: f32) {
    var velocity = vec3(0.0);
    var tag = 0u;
    if below.hit.at != MISS && below.item != NONE {
        tag = collider_tag(below.item);
        velocity = displacement(collider_motion(below.item), body.position, span) * motion_params.pace / dt;
    }
    save_vector(channels.ground, body.slot, velocity);
    if channels.ground_tag != NONE {
        save(channels.ground_tag, body.slot, tag);
    }
}

// `forces` has the acceleration and the drag. `whole_span` is the part of the colliders' step that `dt` covers. The
// particle is also moved by `scatter` and by the way that it owes, as far as colliders let it.
//
// Compilers inline every call, and FXC takes seconds over each copy of `first_contact`. So one loop makes
// all searches: a stuck particle's for a sensor in its path, a flock's look ahead, a ball's look down, and one for each
// contact.
fn collide(start: Body, was_stuck: bool, forces: vec4<f32>, dt: f32, whole_span: vec2<f32>, scatter: vec3<f32>) -> Body {
    var body = start;
    let shove = scatter + take_owed_way(body.slot);
    // In local space, the frame carries it some way in this move, and then has its origin here.
    let carried_way = frame_way * (whole_span.y - whole_span.x);
    let origin = anchor - frame_way * (1.0 - whole_span.y);
    body.position += origin - carried_way;
    var is_stuck = was_stuck;
    var acceleration = forces.xyz;
    var time_left = dt;
    var search = ContactSearch(body.position, whole_span, 0u, shove, NO_ITEM, false);
    var span = whole_span;
    var surface = Surface();
#ifdef AVOID
    let heading = unit_or(body.velocity, vec3(0.0));
    var looks_ahead = !is_stuck;
#else
    let looks_ahead = false;
#endif
#ifdef IN_SLAB
    let looks_down = false;
#else
    var looks_down = channels.ground != NONE && params.span.x == 0.0 && !is_stuck;
#endif
    var contacts = 0u;
    var is_free = false;
#ifdef TRIANGLES
    // The normal of the last contact, and whether it has gone on along that.
    var last_normal = vec3(0.0);
    var has_rested = false;
#endif
    while contacts < MOST_CONTACTS || is_stuck || search.is_carried {
        search.span = span;
        if is_stuck {
            let moved = move_with_collider(body, span, forces, time_left);
            body.velocity = moved.velocity;
            search.goal = moved.position;
            search.roles = ROLE_SENSOR;
        } else if looks_ahead {
#ifdef AVOID
            search.goal = body.position + heading * motion_params.look_ahead;
            search.span = vec2(1.0);
            search.roles = ROLE_SOLID;
#endif
        } else if looks_down {
            search.goal = body.position + unit_or(params.gravity, vec3(0.0)) * PILE_HEIGHT * motion_params.radius;
            search.span = span.xx;
            search.roles = ROLE_SOLID;
        } else if !search.is_carried {
            if contacts == 0u {
                acceleration = within_speed_limit(body, vec4(acceleration, forces.w), dt, effect_scale);
            }
            search.goal = drifted(body, acceleration, drift_over(time_left, forces.w)).position + (search.push + carried_way * (time_left / dt));
            search.roles = motion_params.stopping_roles;
#ifdef DEPTH
            if contacts == 0u && motion_params.depth_thickness > 0.0 {
                let thickness = motion_params.depth_thickness;
                surface = facing_side(surface_near(search.goal, motion_params.radius * effect_scale, thickness), body.position, acceleration, thickness);
            }
#endif
        }
        let contact = first_contact(body.position, search, surface);
        let hit = contact.hit;
        if work_left < 0 {
            // A collider that was not looked at may be in the way. A shorter path comes near fewer of them.
            body.velocity *= select(0.5, 1.0, is_stuck);
            body.position = select(body.position, search.goal, is_stuck);
            break;
        }
#ifdef AVOID
        if looks_ahead {
            acceleration += avoidance(heading, hit);
            looks_ahead = false;
            continue;
        }
#endif
#ifndef IN_SLAB
        if looks_down {
            save_ground(body, contact, whole_span, dt);
            looks_down = false;
            continue;
        }
#endif
        if search.is_carried {
            body.position += (search.goal - body.position) * min(hit.at, 1.0);
            break;
        }
        if !is_stuck {
            body.velocity = drifted(body, acceleration, drift_over(time_left * min(hit.at, 1.0), forces.w)).velocity;
        }
        if hit.at == MISS {
            body.position = search.goal;
            is_free = contacts == 0u && !is_stuck;
            break;
        }
        contacts++;
        let normal = hit.normal;
        var touching = body.position + (search.goal - body.position) * hit.at;
#ifdef TRIANGLES
        var is_mesh = false;
        var is_moving_mesh = false;
        var on_mesh = MovingContact();
        if contact.part != NONE && has_triangles(shape_of(contact.part)) {
            is_mesh = true;
            is_moving_mesh = moves(contact.part);
        }
        if is_moving_mesh {
            on_mesh = moving_contact(contact.part, body.position, search.goal, span, hit.at, normal);
            touching = select(touching, on_mesh.position, hit.at > 0.0);
        }
#endif
        body.position = touching;
        time_left *= 1.0 - hit.at;
        span.x = mix(span.x, span.y, hit.at);

        // The collider's velocity here, as its way in the step would have it.
        var swept_velocity = vec3(0.0);
        var is_consumed = false;
        if contact.item != NONE {
            swept_velocity = displacement(collider_motion(contact.item), body.position, whole_span) / dt;
            is_consumed = collider_role(contact.item) == ROLE_SENSOR;
        }
        // A particle's velocity is within its frame, and so this is.
        var surface_velocity = (swept_velocity - carried_way / dt) * motion_params.pace;
        if is_stuck {
            // A sensor consumes a stuck particle where its collider has carried it, and takes no impulse.
            body.position = search.goal;
            surface_velocity = body.velocity;
        }
        let relative = body.velocity - surface_velocity;
        let pressing = max(dot(forces.w * surface_velocity - acceleration, normal), 0.0);
        let rebound = rebound_from(relative, normal, hit.skin, pressing, dt);
        var sliding = rebound.sliding;
        let dies = motion_params.response == RESPONSE_DIE || is_consumed;
        let stops = dies || motion_params.response == RESPONSE_STICK;
        // The velocity of a collider that moves is no more exact than its positions.
        let rounding = select(0.0, 4.0 * hit.skin / dt, any(swept_velocity != carried_way));
#ifdef TRIANGLES
        let crease = select(vec3(0.0), out_of_crease(normal, last_normal), is_mesh);
        let resting_normal = select(vec3(0.0), last_normal, has_rested && rebound.rests);
        sliding -= crease * min(dot(sliding, resting_normal), 0.0);
#endif
        let lost_velocity = select(relative - sliding - rebound.outward * normal, relative, stops);
        if stops || rebound.inward > rebound.quiet_speed + rounding {
            record_hit(body, contact, rebound.inward, lost_velocity);
        }
        // The acceleration with which the collider holds it up and brakes it, for the rest of the move.
        var support = vec3(0.0);
        if contacts == MOST_CONTACTS && !stops {
            // It is jammed, and goes no farther.
            support = forces.w * body.velocity - acceleration;
        } else if rebound.rests && !stops && time_left > 0.0 {
            support = support_at_rest(sliding, acceleration, normal, pressing, time_left);
        }
#ifdef TRIANGLES
        support -= crease * min(dot(acceleration + support, resting_normal), 0.0);
#endif
        acceleration += support;
        // One that sticks pushes as it goes on with the collider.
        if (dies || !stops) && feels_forces(contact.item) {
            push_collider(contact.item, body.slot, body.position, span.x, lost_velocity - support * time_left, select(TOUCH_BRIEF, TOUCH_LASTING, rebound.rests && !dies));
        }
        if stops {
            body.position += normal * select(hit.skin - hit.gap, 0.0, is_stuck);
            if dies {
                body.age = DIED;
                break;
            }
            stick(body, contact.item, span.x, normal * (motion_params.radius * effect_scale + hit.skin));
            is_stuck = true;
            surface = Surface();
            search.push = vec3(0.0);
            continue;
        }
        // Where time was skipped, a collider goes farther than its velocity takes a particle, and pushes it the rest.
        let clearance = hit.skin - hit.gap + max(dot(swept_velocity - carried_way / dt - surface_velocity, normal), 0.0) * time_left;
        search.push *= 1.0 - hit.at;
        body.velocity = surface_velocity + sliding + rebound.outward * normal;
        if must_wait(rebound.outward * time_left) {
            body.velocity = sliding + rebound.outward * normal;
            let reflected = search.push - normal * (1.0 + motion_params.restitution) * min(dot(search.push, normal), 0.0);
            put_off(body, vec4(acceleration, forces.w), time_left, reflected);
            body.velocity = surface_velocity;
            acceleration = vec3(0.0);
            search.push = vec3(0.0);
        }
        var push = normal * max(clearance - dot(search.push, normal), 0.0);
#ifdef TRIANGLES
        if is_mesh && contacts == MOST_CONTACTS {
            // With no contacts left, it goes along with a mesh, which would else pass through it. It also keeps the way that it has made out of a solid.
            let is_jammed = hit.at == 0.0 && !is_surface(shape_of(contact.part));
            search.is_carried = is_moving_mesh || is_jammed;
            search.goal = select(body.position, on_mesh.carried, is_moving_mesh) + select(vec3(0.0), search.push + push, is_jammed);
        } else if is_moving_mesh {
            // The mesh turns and grows during the rest of the move, which its velocity does not tell.
            let way = travel(body, acceleration, drift_over(time_left, forces.w)) + search.push + push + carried_way * (time_left / dt);
            push += on_mesh.last_normal * max(hit.skin - hit.gap - dot(way + (body.position - on_mesh.carried), on_mesh.last_normal), 0.0);
        }
        push -= crease * min(dot(push, last_normal), 0.0);
        last_normal = normal;
        has_rested = rebound.rests;
#endif
        search.push = select(search.push + push, vec3(0.0), search.is_carried);
        search.last_item = contact.part;
    }
    body.velocity += end_wait(body.slot, dt);
    if is_stuck {
        turn_with_collider(body.slot, span);
    }
    if channels.heading != NONE && !is_stuck {
        save_heading(body.slot, start.velocity, body.velocity, 2.0 * length(forces.xyz) * rest_time(dt));
    }
    if current_frame != NONE {
        // With no contact, the rounding of positions in the world need not reach the frame.
        body.position = select(body.position - origin, start.position + travel(start, acceleration, drift_over(dt, forces.w)) + shove, is_free);
    }
    return body;
}
