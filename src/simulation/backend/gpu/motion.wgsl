// The general motion of one particle: its emitter, its behaviour, forces, colliders and its trail.
// `kernels.rs` appends `MOST_CATCH_UP_STEPS`, and `effect_force`, which reads a force from the tables.
#define_import_path bevy_motes::motion
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{DRAG_STREAM, NO_ROTATION, and_then, hash_random, rotate, share_of_life, unrotate}
#import bevy_motes::attributes::{HIT_NORMAL_CHANNEL, POSE_ROTATION_CHANNEL, channels, instance_of, load, load_vector, neighbour_force_of, save, save_trail_point, save_vector, trail_point}
#import bevy_motes::tables::table_at
#import bevy_motes::scene::{MOST_WORK, scene_index, work_left}
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::collide::collide
#import bevy_motes::feedback::{EVENT_BORN, CurrentParticle, current_particle, report}
#import bevy_motes::host::{from_behaviour_particle, to_behaviour_particle}
#import bevy_motes::hooks::{hook_color, hook_spawn, hook_update}
#import bevy_motes::body::{Body, drift_over, drifted, within_speed_limit}
#import bevy_motes::force::{FORCE_RECORD_ENTRIES, ForceRecord, evaluate_force, has_position}
#import bevy_motes::force_sample::ForceSample
#import bevy_motes::curve::{KEYFRAME_ENTRIES, interpolate_keys}
#import bevy_motes::force_field::{field_force, field_weight, next_field}
#import bevy_motes::params::{motion_params, params}
#import bevy_motes::instance::{move_point, nth_instance}

fn spawn_rotation(slot: u32) -> vec4<f32> {
    let channel = channels.spawn_pose + POSE_ROTATION_CHANNEL;
    return normalize(vec4(unpack2x16snorm(load(channel, slot)), unpack2x16snorm(load(channel + 1u, slot))));
}

fn save_spawn_pose(slot: u32, origin: vec3<f32>, rotation: vec4<f32>) {
    if channels.spawn_pose != NONE {
        save_vector(channels.spawn_pose, slot, origin);
        save(channels.spawn_pose + POSE_ROTATION_CHANNEL, slot, pack2x16snorm(rotation.xy));
        save(channels.spawn_pose + POSE_ROTATION_CHANNEL + 1u, slot, pack2x16snorm(rotation.zw));
    }
}

// In local space, moves a particle, its spawn pose and its trail along with its emitter.
fn follow_emitter(body: Body) -> Body {
    if motion_params.moved_instances == NONE {
        return body;
    }
    let instance = nth_instance(motion_params.moved_instances, instance_of(body.slot));
    if all(instance.rotation == NO_ROTATION) && all(instance.translation == vec3(0.0)) {
        return body;
    }
    if channels.spawn_pose != NONE {
        let origin = move_point(instance, load_vector(channels.spawn_pose, body.slot));
        save_spawn_pose(body.slot, origin, and_then(spawn_rotation(body.slot), instance.rotation));
    }
    for (var point = 0u; point < channels.trail_points; point++) {
        let trail = load(channels.trail, body.slot);
        save_trail_point(trail, point, move_point(instance, trail_point(trail, point)));
    }
    return Body(move_point(instance, body.position), body.age, rotate(instance.rotation, body.velocity), body.serial, body.slot);
}

// A particle's drag, as `sample_curve` would give it, but with one copy of `interpolate_keys` for FXC to compile
// in place of three.
fn drag_of(body: Body) -> f32 {
    let emission = params.emission;
    let life = share_of_life(emission.lifetime, emission.seed, body.serial, body.age);
    var inputs = vec3(hash_random(emission.seed, body.serial, DRAG_STREAM), life, length(body.velocity));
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

// The acceleration, and in `w` the drag, at the `position` and `time` halfway through a move of `dt`.
fn forces_at(body: Body, position: vec3<f32>, time: f32, dt: f32) -> vec4<f32> {
    var sum = vec4(params.gravity, drag_of(body));
    var cursor = scene_index.first_field_node;
    // One loop takes the effect's own forces and then the scene's fields, so `evaluate_force` is compiled once.
    for (var index = 0u; ; index++) {
        var force: ForceRecord;
        var weight = 1.0;
        var origin = vec3(0.0);
        var rotation = NO_ROTATION;
        if index < motion_params.force_count {
            force = effect_force(motion_params.first_force + FORCE_RECORD_ENTRIES * index);
            if has_position(force) {
                origin = load_vector(channels.spawn_pose, body.slot);
                rotation = spawn_rotation(body.slot);
            }
        } else {
            let field = next_field(&cursor, position);
            if field == NONE {
                break;
            }
            force = field_force(field);
            weight = field_weight(field, position);
        }
        if weight > 0.0 {
            let particle = ForceSample(unrotate(rotation, position - origin), unrotate(rotation, body.velocity), time, dt, params.dt, params.emission.is_planar != 0u, params.emission.seed, body.serial);
            let found = evaluate_force(force, particle);
            sum += weight * vec4(rotate(rotation, found.xyz), found.w);
        }
    }
    return select(sum, vec4(sum.xy, 0.0, sum.w), params.emission.is_planar != 0u);
}

// Moves a particle for `dt`, up to the time `time`. `span` is the part of the colliders' step that this covers.
fn move_for(start: Body, dt: f32, time: f32, span: vec2<f32>, neighbour_force: vec4<f32>) -> Body {
    var body = start;
#ifdef BEHAVIOUR
    body = from_behaviour_particle(body, hook_update(to_behaviour_particle(body, dt, time), body.slot));
    if body.age < 0.0 {
        return body;
    }
#endif
    var is_stuck = false;
#ifdef COLLIDE
    is_stuck = channels.stuck != NONE && load(channels.stuck, body.slot) != 0u;
#endif
    var forces = vec4(0.0);
    if !is_stuck {
        // Forces are taken at the midpoint, which makes the step one of second order.
        forces = forces_at(body, body.position + 0.5 * dt * body.velocity, time - 0.5 * dt, dt) + neighbour_force;
    }
    body.age += dt;
#ifdef COLLIDE
    return collide(body, is_stuck, forces, dt, span);
#else
    return drifted(body, within_speed_limit(body, forces, dt), drift_over(dt, forces.w));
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
        save_trail_point(load(channels.trail, body.slot), motion_params.trail_due, body.position);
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

// The moves that a particle has to make in this substep.
struct MovePlan {
    body: Body,
    seconds: f32,
    // How many equal moves cover those seconds. Only a pre-warmed particle makes more than one, to catch up.
    move_count: f32,
    // The part of the colliders' step that each move covers.
    span: vec2<f32>,
    neighbour_force: vec4<f32>,
}

// Plans the one move of a particle that was alive already. `index` is the slot that it had when the substep
// began.
fn plan_survivor(start: Body, index: u32) -> MovePlan {
    var plan = MovePlan(start, params.dt, 1.0, params.span, vec4(0.0));
    current_particle = CurrentParticle(start.slot, start.serial);
    if channels.neighbour_forces != NONE {
        plan.neighbour_force = neighbour_force_of(index);
    }
    if params.span.x == 0.0 {
        clear_hit(start.slot);
        plan.body = follow_emitter(start);
    }
    return plan;
}

// Completes a particle's birth, and plans its moves. `steps` is its age in steps when this step ends.
fn plan_newborn(start: Body, origin: vec3<f32>, rotation: vec4<f32>, steps: f32) -> MovePlan {
    var body = start;
    let age = steps * params.whole_dt;
    current_particle = CurrentParticle(body.slot, body.serial);
    save_spawn_pose(body.slot, origin, rotation);
#ifdef BEHAVIOUR
    body = from_behaviour_particle(body, hook_spawn(to_behaviour_particle(body, params.dt, motion_params.time - age), body.slot));
#endif
    if motion_params.reports_births != 0u {
        report(EVENT_BORN, body.position, vec4(body.velocity, 0.0), 0u);
    }
    for (var point = 0u; point < channels.trail_points; point++) {
        save_trail_point(load(channels.trail, body.slot), point, body.position);
    }
    let span = select(vec2(1.0), vec2(1.0 - steps, 1.0), steps <= 1.0);
    return MovePlan(body, age, min(ceil(steps), MOST_CATCH_UP_STEPS), span, vec4(0.0));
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
        save_trail_point(load(channels.trail, body.slot), point, mix(body.position, start, max(back, 0.0)));
    }
}

// Makes the moves of a plan. Drivers inline every call, and take long over this much code, so a kernel calls it
// in one place.
fn integrate(plan: MovePlan) -> Body {
    var body = plan.body;
    work_left = MOST_WORK;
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
        body = move_for(body, dt, motion_params.time - time_left, plan.span, plan.neighbour_force);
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
        save_tint_and_trail(body, params.dt);
    }
    return body;
}
