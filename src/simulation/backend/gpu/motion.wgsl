// The general motion of one particle: its emitter, its behaviour, forces, colliders and its trail.
// `kernels.rs` appends `MOST_CATCH_UP_STEPS`, `LEAST_MOVE` and `effect_force`, which reads a force from the tables.
#define_import_path bevy_motes::motion
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{DRAG_STREAM, NO_ROTATION, Orientation, hash_random, orient, share_of_life, unorient}
#import bevy_motes::attributes::{HIT_NORMAL_CHANNEL, channels, instance_of, lateness_of, load, neighbour_force_of, save, save_trail_point, save_vector, trail_point}
#import bevy_motes::tables::table_at
#import bevy_motes::scene::{MOST_WORK, scene_index, work_left}
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::collide::collide
#import bevy_motes::collider::collider_with_tag
#import bevy_motes::contact_force::feels_forces
#import bevy_motes::pile::{pile_damping, push_ground}
#import bevy_motes::feedback::{EVENT_BORN, CurrentParticle, current_particle, report}
#import bevy_motes::host::{from_behaviour_particle, to_behaviour_particle}
#import bevy_motes::hooks::{has_contacts, hook_collide, hook_color, hook_spawn, hook_update}
#import bevy_motes::way::begin_new_way
#import bevy_motes::body::{Body, aged, drift_over, drifted, within_speed_limit}
#import bevy_motes::force::{FORCE_RECORD_ENTRIES, ForceRecord, evaluate_force, has_position}
#import bevy_motes::force_sample::ForceSample
#import bevy_motes::curve::{KEYFRAME_ENTRIES, interpolate_keys}
#import bevy_motes::force_field::{field_force, field_weight, next_field}
#import bevy_motes::driven::{block_of, driven_drag, driven_forces, driven_gravity, lifetimes_of}
#import bevy_motes::params::{motion_params, params}
#import bevy_motes::frame::{FRAME_JUMPED, FRAME_STILL, carried_point, frame_axes, frame_carry, frame_motion, world_orientation}
#import bevy_motes::local::{anchor, current_frame, effect_scale, enter_frame, leave_frame, own_origin, stretched}

// The moves that a particle has to make in this substep.
struct MovePlan {
    body: Body,
    seconds: f32,
    // How many equal moves cover those seconds. Only a pre-warmed particle makes more than one, to catch up.
    move_count: f32,
    // The part of the colliders' step that each move covers.
    span: vec2<f32>,
    // An acceleration, and the rate at which it is damped against the ground.
    neighbour_force: vec4<f32>,
    // The way that a newborn is moved aside in its first move.
    scatter: vec3<f32>,
    // The seconds after its move that the behaviour's `update` is to cover too. It is negative if that is not due.
    hook_lead: f32,
}

// In local space, turns a particle's velocity and moves its trail along with its emitter.
fn follow_emitter(start: Body) -> Body {
    var body = start;
    if current_frame != NONE && frame_motion(current_frame) != FRAME_STILL {
        body.velocity = frame_carry(current_frame) * body.velocity;
        for (var point = 0u; point < channels.trail_points; point++) {
            let trail = load(channels.trail, body.slot);
            save_trail_point(trail, point, carried_point(current_frame, trail_point(trail, point)));
        }
    }
    return body;
}

// A particle's drag, as `sample_curve` would give it, but with one copy of `interpolate_keys` for FXC to compile
// in place of three.
fn drag_of(body: Body) -> f32 {
    let emission = params.emission;
    let life = share_of_life(lifetimes_of(body.slot), emission.seed, body.serial, body.age);
    var inputs = vec3(hash_random(emission.seed, body.serial, DRAG_STREAM), life, length(body.velocity) / effect_scale);
    let curve = motion_params.drag;
    var first = curve.first_key;
    var drag = 1.0;
    for (var counts = vec3(curve.random_keys, curve.life_keys, curve.speed_keys); any(counts != vec3(0u)); counts = vec3(counts.yz, 0u)) {
        drag *= interpolate_keys(first, counts.x, inputs.x).x;
        first += KEYFRAME_ENTRIES * counts.x;
        inputs = inputs.yzx;
    }
    return drag;
}

// That of the particle, if it keeps its origin. It is read once, outside the loops that FXC is slow at.
var<private> own_orientation: Orientation;

// The acceleration, and in `w` the drag, at the `position` and `time` halfway through a move of `dt`.
fn forces_at(body: Body, position: vec3<f32>, time: f32, dt: f32) -> vec4<f32> {
    var own = params.gravity * effect_scale;
    var sum = vec4(vec3(0.0), drag_of(body));
    var strength = 1.0;
    if params.is_driven != 0u {
        let block = block_of(instance_of(body.slot));
        own = driven_gravity(block) * effect_scale;
        sum.w *= driven_drag(block);
        strength = driven_forces(block);
    }
    var cursor = scene_index.first_field_node;
    // One loop takes the effect's own forces and then the scene's fields, so `evaluate_force` is compiled once.
    for (var index = 0u; ; index++) {
        var force: ForceRecord;
        var weight = strength;
        var offset = position + anchor;
        var orientation = Orientation(NO_ROTATION, 1.0);
        let is_own = index < motion_params.force_count;
        if is_own {
            force = effect_force(motion_params.first_force + FORCE_RECORD_ENTRIES * index);
            orientation.scale = effect_scale;
            if has_position(force) {
                offset = position - own_origin;
                orientation = own_orientation;
            }
        } else {
            let field = next_field(&cursor, offset);
            if field == NONE {
                break;
            }
            force = field_force(field);
            weight = field_weight(field, offset);
        }
        if weight > 0.0 {
            let particle = ForceSample(unorient(orientation, offset), unorient(orientation, body.velocity), time, dt, motion_params.usual_dt, params.emission.is_planar != 0u, params.emission.seed, body.serial);
            let found = evaluate_force(force, particle);
            let acceleration = weight * orient(orientation, found.xyz);
            own += select(vec3(0.0), acceleration, is_own);
            sum += vec4(select(acceleration, vec3(0.0), is_own), weight * found.w);
        }
    }
    sum += vec4(stretched(own), 0.0);
    return select(sum, vec4(sum.xy, 0.0, sum.w), params.emission.is_planar != 0u);
}

// The seconds from one call of a behaviour's `update` to the next.
fn hook_dt() -> f32 {
    return select(params.whole_dt, params.dt, motion_params.hooks_substeps != 0u);
}

// Makes one move of a plan, for `dt` and up to the time `time`.
fn move_for(start: Body, dt: f32, time: f32, plan: MovePlan) -> Body {
    var body = start;
#ifdef BEHAVIOUR
    if plan.hook_lead >= 0.0 {
        body = from_behaviour_particle(body, hook_update(to_behaviour_particle(body, dt + plan.hook_lead, time + plan.hook_lead), body.slot));
    }
    if body.age < 0.0 {
        return body;
    }
#endif
    var is_stuck = false;
    var needs_forces = true;
#ifdef COLLIDE
    if channels.stuck != NONE {
        let tag = load(channels.stuck, body.slot);
        is_stuck = tag != 0u;
        // A stuck particle only passes its forces on to its collider.
        needs_forces = !is_stuck || feels_forces(collider_with_tag(tag));
    }
#endif
    var forces = vec4(0.0);
    if needs_forces {
        // Forces are taken at the midpoint, which makes the step one of second order.
        forces = forces_at(body, body.position + 0.5 * dt * body.velocity, time - 0.5 * dt, dt) + vec4(plan.neighbour_force.xyz, 0.0);
#ifndef IN_SLAB
        if plan.neighbour_force.w > 0.0 {
            forces += pile_damping(body, plan.neighbour_force.w);
        }
#endif
    }
    body.age = aged(body.age, dt);
#ifdef COLLIDE
    var moved = collide(body, is_stuck, forces, dt, plan.span, select(vec3(0.0), plan.scatter, start.age == 0.0));
#ifndef IN_SLAB
    if channels.ground_tag != NONE && needs_forces && plan.neighbour_force.w > 0.0 {
        push_ground(body, moved, plan.neighbour_force.w, dt, plan.span.y);
    }
#endif
#ifdef BEHAVIOUR
    if has_contacts() {
        let is_alive = moved.age >= 0.0;
        moved.age = body.age;
        var particle = to_behaviour_particle(moved, hook_dt(), time);
        particle.alive = is_alive;
        moved = from_behaviour_particle(moved, hook_collide(particle, moved.slot));
    }
#endif
    return moved;
#else
    return drifted(body, within_speed_limit(body, forces, dt, effect_scale), drift_over(dt, forces.w));
#endif
}

fn save_tint_and_trail(body: Body, dt: f32) {
    if body.age < 0.0 {
        return;
    }
#ifdef BEHAVIOUR
    hook_color(to_behaviour_particle(body, dt, motion_params.time), body.slot);
#endif
    if motion_params.trail_due != NONE {
        save_trail_point(load(channels.trail, body.slot), motion_params.trail_due, body.position + anchor);
    }
}

fn clear_hit(slot: u32) {
    if channels.hit != NONE {
        save(channels.hit + HIT_NORMAL_CHANNEL, slot, 0u);
    }
}

// Clears the hit of a sleeping particle. Its trail keeps its shape by moving on with the swarm's newest point.
fn stand_still(body: Body) {
    clear_hit(body.slot);
    if motion_params.trail_due != NONE {
        let trail = load(channels.trail, body.slot);
        var carried = trail_point(trail, channels.trail_points - 1u);
        for (var point = 0u; point < channels.trail_points; point++) {
            let next = trail_point(trail, point);
            save_trail_point(trail, point, carried);
            carried = next;
        }
    }
}

// The part of the colliders' step that a move over `span` is swept against.
fn swept_span(span: vec2<f32>) -> vec2<f32> {
    if current_frame != NONE && frame_motion(current_frame) == FRAME_JUMPED {
        return vec2(1.0);
    }
    return span;
}

// Plans the one move of a particle that was alive already. `index` is the slot that it had when the substep
// began.
fn plan_survivor(start: Body, index: u32) -> MovePlan {
    let seconds = select(0.0, params.dt, params.holds_survivors == 0u);
    let body = enter_frame(start);
    var plan = MovePlan(body, seconds, 1.0, swept_span(params.span), vec4(0.0), vec3(0.0), 0.0);
    current_particle = CurrentParticle(start.slot, start.serial);
    if channels.neighbour_forces != NONE {
        plan.neighbour_force = neighbour_force_of(index);
    }
    if params.span.x == 0.0 {
        clear_hit(start.slot);
        plan.body = follow_emitter(plan.body);
        if current_frame != NONE && frame_motion(current_frame) == FRAME_JUMPED {
            begin_new_way(start.slot, body.position + anchor, 0.0);
        }
    }
    let lateness = lateness_of(start.slot);
    if motion_params.hooks_substeps == 0u {
        plan.hook_lead = select(-1.0, (1.0 - params.span.y) * params.whole_dt, params.span.x == 0.0 || lateness > 0.0);
    }
    if lateness > 0.0 && seconds > 0.0 {
        let waited = min(lateness, seconds);
        save(channels.lateness, start.slot, bitcast<u32>(lateness - waited));
        plan.seconds -= select(waited, seconds, waited > (1.0 - LEAST_MOVE) * seconds);
        plan.span.x = mix(plan.span.x, plan.span.y, waited / seconds);
    }
    return plan;
}

// Completes a particle's birth, and plans its moves. In local space, `start` and `origin` are within its instance's
// frame. `steps` and `lateness` are as in `Newborn`.
fn plan_newborn(start: Body, origin: vec3<f32>, scatter: vec3<f32>, steps: f32, lateness: f32) -> MovePlan {
    var age = steps * params.whole_dt;
    current_particle = CurrentParticle(start.slot, start.serial);
    if channels.origin != NONE {
        save_vector(channels.origin, start.slot, origin);
    }
    if channels.lateness != NONE {
        save(channels.lateness, start.slot, bitcast<u32>(lateness * params.whole_dt));
    }
    if channels.local != NONE {
        save_vector(channels.local, start.slot, start.position);
    }
    var body = enter_frame(start);
    if current_frame != NONE {
        body.velocity = frame_axes(current_frame) * body.velocity;
    }
#ifdef COLLIDE
    // It is scattered in a move, so that it passes through no collider.
    age = max(age, select(0.0, LEAST_MOVE * params.whole_dt, any(scatter != vec3(0.0))));
#else
    body.position += scatter;
#endif
#ifdef BEHAVIOUR
    body = from_behaviour_particle(body, hook_spawn(to_behaviour_particle(body, hook_dt(), motion_params.time - age), body.slot));
#endif
    if steps <= 1.0 {
        begin_new_way(body.slot, body.position + anchor, 1.0 - steps);
    }
    if motion_params.reports_births != 0u {
        report(EVENT_BORN, body.position + anchor, vec4(body.velocity, 0.0), 0u);
    }
    for (var point = 0u; point < channels.trail_points; point++) {
        save_trail_point(load(channels.trail, body.slot), point, body.position + anchor);
    }
    let span = select(vec2(1.0), vec2(1.0 - steps, 1.0), steps <= 1.0);
    return MovePlan(body, age, clamp(ceil(steps), 1.0, MOST_CATCH_UP_STEPS), swept_span(span), vec4(0.0), scatter, 0.0);
}

// How many of the `moves_left` the next move must cover at once to stay within the budget, if each costs `work`.
// Some work is kept back for the last move, which may cost more than those before it.
fn stride_for(moves_left: f32, work: i32) -> f32 {
    let affordable = floor(f32(work_left - MOST_WORK / 8) / f32(max(work, 1)));
    // The margin keeps an inexact division from rounding up by one.
    return max(ceil(moves_left / max(affordable, 1.0) - 1e-3), 1.0);
}

// Gives a pre-warmed particle the points of its trail that lie within one move, which ended `time_left` seconds
// ago.
fn catch_up_trail(start: vec3<f32>, body: Body, dt: f32, time_left: f32) {
    for (var ago = u32(time_left / motion_params.trail_interval); ago < channels.trail_points; ago++) {
        let back = (f32(ago) * motion_params.trail_interval - time_left) / dt;
        if back > 1.0 {
            break;
        }
        let point = (motion_params.trail_newest + channels.trail_points - ago) % channels.trail_points;
        save_trail_point(load(channels.trail, body.slot), point, mix(body.position, start, max(back, 0.0)) + anchor);
    }
}

// Makes the moves of a plan. Drivers inline every call, and take long over this much code, so a kernel calls it
// in one place.
fn integrate(plan: MovePlan) -> Body {
    var body = plan.body;
    work_left = MOST_WORK;
    if channels.origin != NONE {
        own_orientation = world_orientation(current_frame, body.slot);
    }
    var moves_left = select(0.0, plan.move_count, plan.seconds > 0.0);
    var stride = 1.0;
    var is_cut_short = false;
    while moves_left > 0.0 && body.age >= 0.0 {
        is_cut_short = is_cut_short || stride > 1.0;
        moves_left -= stride;
        let time_left = plan.seconds * moves_left / plan.move_count;
        let dt = select(plan.seconds, plan.seconds * stride / plan.move_count, plan.move_count > 1.0);
        let start = body.position;
        let work_before = work_left;
        body = move_for(body, dt, motion_params.time - time_left, plan);
        stride = stride_for(moves_left, work_before - work_left);
        if plan.move_count > 1.0 {
            catch_up_trail(start, body, dt, time_left);
        }
    }
    // Moves are left only if a software driver ended the loop, as it does after 65,535 rounds.
    if is_cut_short || work_left < 0 || (moves_left > 0.0 && body.age >= 0.0) {
        if atomicAdd(&counters.swarms[place.swarm].cut_short[0], 1u) == 0xffffffffu {
            atomicAdd(&counters.swarms[place.swarm].cut_short[1], 1u);
        }
    }
    if params.span.y == 1.0 {
        save_tint_and_trail(body, hook_dt());
    }
    return leave_frame(body);
}
