// The general motion of one particle: its emitter, its behaviour, forces, colliders and its trail.
#define_import_path bevy_motes::motion
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{DRAG_STREAM, UNTURNED, and_then, dice, rotate, share_of_life, unrotate}
#import bevy_motes::attributes::{load, load_vector, planes, push_of, row_of, save, save_trail_point, save_vector, trail_point}
#import bevy_motes::tables::{between_keys, carried, row_at}
#import bevy_motes::step::{Body, drift_over, drifted, extras, params, within_speed_limit}
#import bevy_motes::forces::{FORCE_ENTRIES, Force, effect_force, field_force, field_share, force_of, is_placed, next_field}
#import bevy_motes::scene::{MOST_WORK, scene_index, work_left}
#import bevy_motes::ledger::ledger
#import bevy_motes::collide::collide
#import bevy_motes::reports::{BORN, report, speaker}
#import bevy_motes::host::{shown, taken_back}
#import bevy_motes::hooks::{hook_color, hook_spawn, hook_update}

// A pre-warmed particle takes longer steps if it would need more than this. `cost.rs` has it too.
const MOST_CATCH_UP_STEPS: f32 = 240.0;

fn anchor_rotation(slot: u32) -> vec4<f32> {
    return normalize(vec4(unpack2x16snorm(load(planes.anchor + 3u, slot)), unpack2x16snorm(load(planes.anchor + 4u, slot))));
}

fn save_anchor(slot: u32, origin: vec3<f32>, rotation: vec4<f32>) {
    if planes.anchor != NONE {
        save_vector(planes.anchor, slot, origin);
        save(planes.anchor + 3u, slot, pack2x16snorm(rotation.xy));
        save(planes.anchor + 4u, slot, pack2x16snorm(rotation.zw));
    }
}

// Moves all that a particle remembers along with its emitter.
fn follow_emitter(body: Body) -> Body {
    if extras.carries == NONE {
        return body;
    }
    let row = row_at(extras.carries, row_of(body.slot));
    if all(row.turn == UNTURNED) && all(row.shift == vec3(0.0)) {
        return body;
    }
    if planes.anchor != NONE {
        let origin = carried(row, load_vector(planes.anchor, body.slot));
        save_anchor(body.slot, origin, and_then(anchor_rotation(body.slot), row.turn));
    }
    for (var point = 0u; point < planes.trail_points; point++) {
        let trail = load(planes.trail, body.slot);
        save_trail_point(trail, point, carried(row, trail_point(trail, point)));
    }
    return Body(carried(row, body.position), body.age, rotate(row.turn, body.velocity), body.serial, body.slot);
}

// As `vary` gives it, but with one copy of `between_keys` for FXC to compile in place of three.
fn drag_of(body: Body) -> f32 {
    let emission = params.emission;
    let life = share_of_life(emission.lifetime, emission.seed, body.serial, body.age);
    var places = vec3(dice(emission.seed, body.serial, DRAG_STREAM), life, length(body.velocity));
    var first = extras.drag_keys.x;
    var drag = 1.0;
    for (var counts = extras.drag_keys.yzw; any(counts != vec3(0u)); counts = vec3(counts.yz, 0u)) {
        drag *= between_keys(first, counts.x, places.x).x;
        first += 2u * counts.x;
        places = places.yzx;
    }
    return drag;
}

// The acceleration, and in `w` the drag, at a place.
fn forces_at(body: Body, position: vec3<f32>, time: f32) -> vec4<f32> {
    var sum = vec4(params.gravity, drag_of(body));
    var cursor = scene_index.fields.x;
    // One loop takes the effect's own forces and then the scene's fields, so `force_of` is compiled once.
    for (var index = 0u; ; index++) {
        var force: Force;
        var share = 1.0;
        var origin = vec3(0.0);
        var rotation = UNTURNED;
        if index < extras.force_count {
            force = effect_force(extras.first_force + FORCE_ENTRIES * index);
            if is_placed(force) {
                origin = load_vector(planes.anchor, body.slot);
                rotation = anchor_rotation(body.slot);
            }
        } else {
            let field = next_field(&cursor, position);
            if field == NONE {
                break;
            }
            force = field_force(field);
            share = field_share(field, position);
        }
        if share > 0.0 {
            let found = force_of(force, unrotate(rotation, position - origin), time);
            sum += share * vec4(rotate(rotation, found.xyz), found.w);
        }
    }
    return select(sum, vec4(sum.xy, 0.0, sum.w), params.emission.is_planar != 0u);
}

// Moves a particle for `dt`, up to the time `time`. `span` is the part of the colliders' step that this covers.
fn move_for(start: Body, dt: f32, time: f32, span: vec2<f32>, push: vec4<f32>) -> Body {
    var body = start;
#ifdef BEHAVIOUR
    body = taken_back(body, hook_update(shown(body, dt, time), body.slot));
    if body.age < 0.0 {
        return body;
    }
#endif
    var is_stuck = false;
#ifdef COLLIDE
    is_stuck = planes.stuck != NONE && load(planes.stuck, body.slot) != 0u;
#endif
    var forces = vec4(0.0);
    if !is_stuck {
        // Forces are taken halfway, which makes the step one of second order.
        forces = forces_at(body, body.position + 0.5 * dt * body.velocity, time - 0.5 * dt) + push;
    }
    body.age += dt;
#ifdef COLLIDE
    return collide(body, is_stuck, forces, dt, span);
#else
    return drifted(body, within_speed_limit(body, forces, dt), drift_over(dt, forces.w));
#endif
}

fn leave_marks(body: Body, dt: f32) {
    if body.age < 0.0 {
        return;
    }
#ifdef BEHAVIOUR
    hook_color(shown(body, dt, extras.time), body.slot);
#endif
    if extras.trail_due != NONE {
        save_trail_point(load(planes.trail, body.slot), extras.trail_due, body.position);
    }
}

fn forget_hit(slot: u32) {
    if planes.hit != NONE {
        save(planes.hit + 3u, slot, 0u);
    }
}

// The moves that a particle has to make in this substep.
struct Flight {
    body: Body,
    seconds: f32,
    parts: f32,
    span: vec2<f32>,
    push: vec4<f32>,
}

// `index` is the slot that it had when the substep began.
fn plan_survivor(start: Body, index: u32) -> Flight {
    var flight = Flight(start, params.dt, 1.0, params.span, vec4(0.0));
    speaker = vec2(start.slot, start.serial);
    if planes.pushes != NONE {
        flight.push = push_of(index);
    }
    if params.span.x == 0.0 {
        forget_hit(start.slot);
        flight.body = follow_emitter(start);
    }
    return flight;
}

// `steps` is how many it has lived when this one ends.
fn plan_newborn(start: Body, origin: vec3<f32>, rotation: vec4<f32>, steps: f32) -> Flight {
    var body = start;
    let age = steps * params.whole_dt;
    speaker = vec2(body.slot, body.serial);
    save_anchor(body.slot, origin, rotation);
#ifdef BEHAVIOUR
    body = taken_back(body, hook_spawn(shown(body, params.dt, extras.time - age), body.slot));
#endif
    if extras.reports_births != 0u {
        report(BORN, body.position, vec4(body.velocity, 0.0), 0u);
    }
    for (var point = 0u; point < planes.trail_points; point++) {
        save_trail_point(load(planes.trail, body.slot), point, body.position);
    }
    let span = select(vec2(1.0), vec2(1.0 - steps, 1.0), steps <= 1.0);
    return Flight(body, age, min(ceil(steps), MOST_CATCH_UP_STEPS), span, vec4(0.0));
}

// How many of the `parts` that are left the next move must take at once, if each move costs `work`.
// Some work is kept back for the last move, which may be dearer than those before it.
fn stride_for(parts: f32, work: i32) -> f32 {
    let moves = floor(f32(work_left - MOST_WORK / 8) / f32(max(work, 1)));
    // The margin keeps an inexact division from adding a part.
    return max(ceil(parts / max(moves, 1.0) - 1e-3), 1.0);
}

// Gives a pre-warmed particle the points of its trail that lie within one move, which ended `left` seconds ago.
fn catch_up_trail(start: vec3<f32>, body: Body, dt: f32, left: f32) {
    for (var ago = u32(left / extras.trail_interval); ago < planes.trail_points; ago++) {
        let back = (f32(ago) * extras.trail_interval - left) / dt;
        if back > 1.0 {
            break;
        }
        let point = (extras.trail_newest + planes.trail_points - ago) % planes.trail_points;
        save_trail_point(load(planes.trail, body.slot), point, mix(body.position, start, max(back, 0.0)));
    }
}

// Drivers inline every call, and take long over this much code. So a kernel calls it in one place.
fn fly(flight: Flight) -> Body {
    var body = flight.body;
    work_left = MOST_WORK;
    var parts = select(0.0, flight.parts, flight.seconds > 0.0);
    var stride = 1.0;
    var is_cut_short = false;
    while parts > 0.0 && body.age >= 0.0 {
        is_cut_short = is_cut_short || stride > 1.0;
        parts -= stride;
        let left = flight.seconds * parts / flight.parts;
        let dt = select(flight.seconds, flight.seconds * stride / flight.parts, flight.parts > 1.0);
        let start = body.position;
        let work_before = work_left;
        body = move_for(body, dt, extras.time - left, flight.span, flight.push);
        stride = stride_for(parts, work_before - work_left);
        if flight.parts > 1.0 {
            catch_up_trail(start, body, dt, left);
        }
    }
    // Parts are left only if a software driver ended the loop, as it does after 65,535 rounds.
    if is_cut_short || work_left < 0 || (parts > 0.0 && body.age >= 0.0) {
        if atomicAdd(&ledger.cut_short[0], 1u) == 0xffffffffu {
            atomicAdd(&ledger.cut_short[1], 1u);
        }
    }
    if params.span.y == 1.0 {
        leave_marks(body, params.dt);
    }
    return body;
}
