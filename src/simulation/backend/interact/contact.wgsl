// Collisions between particles, as balls with spring and damper contacts that are as stiff as the substep
// allows. `mod.rs` appends `CONTACT_STIFFNESS`.
//
// The first pass counts each ball's contacts. The second shares out the damping by those counts, which
// keeps a crowd stable and lets a lone pair part at exactly its restitution.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_group, index_of_thread}
#import bevy_motes::particle::NONE
#import bevy_motes::attributes::{channels, load, load_vector}
#import bevy_motes::grid::{direction_to, flattened, grid, is_crowded, key_at, row_count, row_key, run_of, run_of_keys, save_scalar, sorted, sorted_count, sorted_position, sorted_velocity, wrapped}
#import bevy_motes::neighbour_force::add_neighbour_force

// `mod.rs` describes the fields.
struct ContactParams {
    gravity: vec3<f32>,
    restitution: f32,
    friction: f32,
    full_overlap: f32,
}

// How many positions of a row the workgroup's memory holds.
const STAGED = 512u;

// What `sum_over_contacts` adds up.
const SUM_COUNTS = 0u;
const SUM_IMPULSES = 1u;

@group(0) @binding(0) var<uniform> contact: ContactParams;

// The positions of the first candidates of one row of cells, for the whole workgroup. The rest are read from the
// buffer.
var<workgroup> staged: array<vec3<f32>, STAGED>;

struct Ball {
    index: u32,
    position: vec3<f32>,
    // The ball's velocity, and in `w` its number of contacts.
    motion: vec4<f32>,
    mass: f32,
}

fn mass_of(index: u32) -> f32 {
    return max(bitcast<f32>(load(channels.mass, sorted[index].w)), 1e-30);
}

// The change of a ball's velocity by one contact.
fn impulse(ball: Ball, other: u32, offset: vec3<f32>) -> vec3<f32> {
    let distance = length(offset);
    let normal = -direction_to(offset, distance, ball.index, other);
    let motion = sorted_velocity(other);
    let relative = flattened(motion.xyz - ball.motion.xyz);
    let closing = dot(relative, normal);
    let depth = (grid.radius - distance) / grid.dt;
    let crowd = max(max(ball.motion.w, motion.w), 1.0);
    // With more damping beside the springs, a close packing would shake.
    let damping = 1.0 / (0.4 + 1.6 * crowd);
    // A lone pair needs little of a spring, which would add to its bounce. A jam must not explode.
    let stiffness = min(min(0.135 * crowd - 0.125, CONTACT_STIFFNESS), min(2.0, 20.0 / crowd) / crowd);

    let mass = mass_of(other);
    let light_share = mass / max(mass, ball.mass);
    let fair_share = 2.0 * mass / (mass + ball.mass);
    var normal_impulse = max(stiffness * depth + damping * closing, 0.0) * light_share;
    if depth < 1.5 * closing {
        // They have only just met.
        normal_impulse = max(normal_impulse, (1.0 + contact.restitution) * closing * fair_share / (1.0 + crowd));
    }
    let slip = relative - closing * normal;
    let friction_share = min(contact.friction * normal_impulse / max(length(slip), 1e-30), damping * (0.5 + 0.5 / crowd) * light_share);
    return normal_impulse * normal + friction_share * slip;
}

// Sums the impulses on a ball, or counts its contacts in `w`. All threads of the workgroup must call it.
fn sum_over_contacts(group: u32, lane: u32, ball: Ball, quantity: u32) -> vec4<f32> {
    let count = sorted_count();
    let first = min(group * GROUP_SIZE, max(count, 1u) - 1u);
    let first_key = key_at(sorted_position(first));
    let keys = key_at(sorted_position(min(first + GROUP_SIZE, max(count, 1u)) - 1u)) - first_key + 3u;
    let key = key_at(ball.position);
    var sum = vec4(0.0);
    for (var row = 0u; row < row_count(); row++) {
        let whole = run_of_keys(row_key(first_key, row), min(keys, grid.mask));
        let staged_count = min(whole.y - whole.x, STAGED);
        workgroupBarrier();
        for (var at = lane; at < staged_count; at += GROUP_SIZE) {
            staged[at] = sorted_position(wrapped(whole.x + at, count));
        }
        workgroupBarrier();
        let run = select(vec2(0u), run_of(key, row, ball.index), ball.index < count);
        for (var at = run.x; at < run.y; at++) {
            let other = wrapped(at, count);
            var offset = -ball.position;
            if at - whole.x < staged_count {
                offset += staged[at - whole.x];
            } else {
                offset += sorted_position(other);
            }
            if dot(offset, offset) < grid.radius * grid.radius && other != ball.index {
                if quantity == SUM_COUNTS {
                    sum.w += min((grid.radius - length(offset)) / contact.full_overlap, 1.0);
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
    let ball = Ball(index, sorted_position(min(index, channels.capacity - 1u)), vec4(0.0), 0.0);
    let contacts = sum_over_contacts(index_of_group(group), lane, ball, SUM_COUNTS).w;
    if index < sorted_count() {
        save_scalar(index, contacts);
    }
}

// A pile is one soft spring, which the damping between neighbours would take many seconds to still.
// So it is damped against the ground, at the rate that this gives. The motion does that, in `pile.wgsl`.
fn pile_damping_rate(ball: Ball, acceleration: vec3<f32>) -> f32 {
    let weight = length(contact.gravity);
    if weight == 0.0 {
        return 0.0;
    }
    let down = contact.gravity / weight;
    let support = saturate(-dot(acceleration, down) / weight);
    var ground = vec3(0.0);
    if channels.ground != NONE {
        ground = load_vector(channels.ground, sorted[ball.index].w);
    }
    let velocity = ball.motion.xyz - ground;
    let speed = length(velocity) / sqrt(weight * grid.radius);
    // The second term stands in for static friction, which would need a memory of each contact.
    let full = 3.0 + min(contact.friction, 1.0) / (speed + 1e-3);
    return full * sqrt(weight / grid.radius) * support * saturate(1.0 - speed) * saturate(ball.motion.w - 1.0);
}

@compute @workgroup_size(GROUP_SIZE)
fn push_apart(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    var ball = Ball(index, vec3(0.0), vec4(0.0), 0.0);
    if index < sorted_count() {
        ball = Ball(index, sorted_position(index), sorted_velocity(index), mass_of(index));
    }
    is_crowded = false;
    let acceleration = sum_over_contacts(index_of_group(group), lane, ball, SUM_IMPULSES).xyz / grid.dt;
    if index < sorted_count() {
        add_neighbour_force(index, acceleration, pile_damping_rate(ball, acceleration));
    }
}
