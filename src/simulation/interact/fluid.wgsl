// Weakly compressible SPH. The kernel is (1 - r / radius)², whose gradient keeps drops from pairing.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::grid::{direction_to, grid, is_crowded, key_at, living, motion_of, place_of, rows, run_of, set_extra, wrapped}
#import bevy_motes::push::give_push

struct Liquid {
    // The sum of the kernel over a drop's neighbours at rest.
    rest: f32,
    spacing: f32,
    // The share of its neighbours' velocity that a drop takes on in a substep.
    blend: f32,
}

// Sound crosses about half a radius in a substep.
const STIFFNESS = 0.12;
// Damps drops that close in on each other, which stills sound.
const BULK_DAMPING = 0.25;

@group(0) @binding(0) var<uniform> liquid: Liquid;

@compute @workgroup_size(GROUP_SIZE)
fn find_density(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let count = living();
    if index >= count {
        return;
    }
    let position = place_of(index);
    let key = key_at(position);
    var sum = 0.0;
    for (var row = 0u; row < rows(); row++) {
        let run = run_of(key, row, index);
        for (var at = run.x; at < run.y; at++) {
            let nearness = max(1.0 - distance(place_of(wrapped(at, count)), position) / grid.radius, 0.0);
            sum += nearness * nearness;
        }
    }
    // It has met itself too. Below the density of rest there is no pressure.
    set_extra(index, max((sum - 1.0) / liquid.rest, 1.0));
}

// Over the square of the density. It is capped so that a jam does not explode.
fn pressure_of(density: f32) -> f32 {
    return min(density - 1.0, 0.5) / (density * density);
}

@compute @workgroup_size(GROUP_SIZE)
fn flow(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let count = living();
    if index >= count {
        return;
    }
    let position = place_of(index);
    let key = key_at(position);
    let own = motion_of(index);
    let pressure = pressure_of(own.w);
    let pace = grid.radius / grid.dt;
    var change = vec3(0.0);
    is_crowded = false;
    for (var row = 0u; row < rows(); row++) {
        let run = run_of(key, row, index);
        for (var at = run.x; at < run.y; at++) {
            let other = wrapped(at, count);
            let offset = place_of(other) - position;
            if dot(offset, offset) < grid.radius * grid.radius && other != index {
                let gap = length(offset);
                let towards = direction_to(offset, gap, index, other);
                let nearness = 1.0 - gap / grid.radius;
                let motion = motion_of(other);
                let relative = motion.xyz - own.xyz;
                let share = 1.0 / max(own.w, motion.w);
                // Spray has no pressure, and this alone keeps its drops apart.
                let crush = 0.1 * max(0.7 * liquid.spacing - gap, 0.0) / grid.dt * share * share;
                let push = 2.0 * STIFFNESS * pace * nearness * (pressure + pressure_of(motion.w)) + crush;
                let drag = relative * liquid.blend + towards * min(dot(relative, towards), 0.0) * BULK_DAMPING;
                change += drag * nearness * nearness * share - towards * push;
            }
        }
    }
    give_push(index, change / (liquid.rest * grid.dt), 0.0);
}
