// Balls on springs that are as stiff as the substep allows.
//
// The first pass counts each ball's contacts. The second shares out the damping by those counts, which
// keeps a crowd stable and lets a lone pair part at exactly its restitution.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_group, index_of_thread}
#import bevy_motes::attributes::{load, planes}
#import bevy_motes::grid::{direction_to, flattened, grid, is_crowded, key_at, living, motion_of, place_of, row_key, rows, run_of, run_of_keys, set_extra, sorted, wrapped}
#import bevy_motes::push::give_push

struct Balls {
    gravity: vec3<f32>,
    restitution: f32,
    friction: f32,
    onset: f32,
    hold: f32,
}

// The share of an overlap that a spring adds to the way of each ball in one substep.
const STIFFNESS = 0.2;
const STAGED = 512u;

@group(0) @binding(0) var<uniform> balls: Balls;

// The start of one row's candidates, for the whole workgroup. The rest is read from the buffer.
var<workgroup> staged: array<vec3<f32>, STAGED>;

struct Ball {
    index: u32,
    position: vec3<f32>,
    // Its velocity and its contacts.
    motion: vec4<f32>,
    mass: f32,
}

fn mass_of(index: u32) -> f32 {
    return max(bitcast<f32>(load(planes.mass, sorted[index].w)), 1e-30);
}

// The change of a ball's velocity by one contact.
fn impulse(ball: Ball, other: u32, offset: vec3<f32>) -> vec3<f32> {
    let distance = length(offset);
    let normal = -direction_to(offset, distance, ball.index, other);
    let motion = motion_of(other);
    let relative = flattened(motion.xyz - ball.motion.xyz);
    let closing = dot(relative, normal);
    let depth = (grid.radius - distance) / grid.dt;
    let crowd = max(max(ball.motion.w, motion.w), 1.0);
    let damping = 1.0 / (1.0 + crowd);
    // A lone pair needs little of a spring, which would add to its bounce. A jam must not explode.
    let stiffness = STIFFNESS * min(min(0.45 * crowd - 0.4, 1.0), 100.0 / (crowd * crowd));

    let mass = mass_of(other);
    let light_share = mass / max(mass, ball.mass);
    let fair_share = 2.0 * mass / (mass + ball.mass);
    var push = max(stiffness * depth + damping * closing, 0.0) * light_share;
    if depth < 1.5 * closing {
        // They have only just met.
        push = max(push, (1.0 + balls.restitution) * closing * damping * fair_share);
    }
    let slip = relative - closing * normal;
    let grip = min(balls.friction * push / max(length(slip), 1e-30), damping * (0.5 + 0.5 / crowd) * light_share);
    return push * normal + grip * slip;
}

// Sums the impulses, or in `w` the contacts. All threads of the workgroup must call it.
fn visit(group: u32, own: u32, ball: Ball, is_counting: bool) -> vec4<f32> {
    let count = living();
    let first = min(group * GROUP_SIZE, max(count, 1u) - 1u);
    let first_key = key_at(place_of(first));
    let keys = key_at(place_of(min(first + GROUP_SIZE, max(count, 1u)) - 1u)) - first_key + 3u;
    let key = key_at(ball.position);
    var sum = vec4(0.0);
    for (var row = 0u; row < rows(); row++) {
        let whole = run_of_keys(row_key(first_key, row), min(keys, grid.mask));
        let held = min(whole.y - whole.x, STAGED);
        workgroupBarrier();
        for (var at = own; at < held; at += GROUP_SIZE) {
            staged[at] = place_of(wrapped(whole.x + at, count));
        }
        workgroupBarrier();
        let run = select(vec2(0u), run_of(key, row, ball.index), ball.index < count);
        for (var at = run.x; at < run.y; at++) {
            let other = wrapped(at, count);
            var offset = -ball.position;
            if at - whole.x < held {
                offset += staged[at - whole.x];
            } else {
                offset += place_of(other);
            }
            if dot(offset, offset) < grid.radius * grid.radius && other != ball.index {
                if is_counting {
                    sum.w += min((grid.radius - length(offset)) / balls.onset, 1.0);
                } else {
                    sum += vec4(impulse(ball, other, offset), 0.0);
                }
            }
        }
    }
    return sum;
}

@compute @workgroup_size(GROUP_SIZE)
fn count_contacts(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let ball = Ball(index, place_of(min(index, planes.capacity - 1u)), vec4(0.0), 0.0);
    let contacts = visit(index_of_group(group), lane, ball, true).w;
    if index < living() {
        set_extra(index, contacts);
    }
}

// A pile is one soft spring, which the damping between neighbours would take many seconds to still.
// So it is damped against the ground, and on a slippery one only up and down. Gives an acceleration and a drag.
fn settled(ball: Ball, acceleration: vec3<f32>) -> vec4<f32> {
    let weight = length(balls.gravity);
    if weight == 0.0 {
        return vec4(acceleration, 0.0);
    }
    let down = balls.gravity / weight;
    let support = saturate(-dot(acceleration, down) / weight);
    let speed = length(ball.motion.xyz) / sqrt(weight * grid.radius);
    // The second term stands in for static friction, which would need a memory of each contact.
    let full = 3.0 + min(balls.friction, 1.0) / (speed + 1e-3);
    let drag = full * sqrt(weight / grid.radius) * support * saturate(1.0 - speed) * saturate(ball.motion.w - 1.0);
    let upright = min(drag * (1.0 - balls.hold), 0.25 / grid.dt) * dot(ball.motion.xyz, down);
    return vec4(acceleration - upright * down, drag * balls.hold);
}

@compute @workgroup_size(GROUP_SIZE)
fn push_apart(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    var ball = Ball(index, vec3(0.0), vec4(0.0), 0.0);
    if index < living() {
        ball = Ball(index, place_of(index), motion_of(index), mass_of(index));
    }
    is_crowded = false;
    let acceleration = visit(index_of_group(group), lane, ball, false).xyz / grid.dt;
    if index < living() {
        let push = settled(ball, acceleration);
        give_push(index, push.xyz, push.w);
    }
}
