// Weakly compressible smoothed-particle hydrodynamics (SPH). The smoothing kernel is (1 - r / radius)², whose
// gradient keeps drops from pairing.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::grid::{direction_to, grid, is_crowded, key_at, row_count, run_of, save_scalar, sorted_count, sorted_position, sorted_velocity, wrapped}
#import bevy_motes::neighbour_force::add_neighbour_force

struct FluidParams {
    // The sum of the kernel over a drop's neighbours at rest.
    rest_density: f32,
    spacing: f32,
    // The share of its neighbours' velocity that a drop takes on in a substep.
    blend: f32,
}

// Sound crosses about half a radius in a substep.
const STIFFNESS = 0.12;
// Damps drops that close in on each other, which stills sound.
const BULK_DAMPING = 0.25;

@group(0) @binding(0) var<uniform> fluid: FluidParams;

@compute @workgroup_size(GROUP_SIZE)
fn find_density(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let count = sorted_count();
    if index >= count {
        return;
    }
    let position = sorted_position(index);
    let key = key_at(position);
    var sum = 0.0;
    for (var row = 0u; row < row_count(); row++) {
        let run = run_of(key, row, index);
        for (var at = run.x; at < run.y; at++) {
            let nearness = max(1.0 - distance(sorted_position(wrapped(at, count)), position) / grid.radius, 0.0);
            sum += nearness * nearness;
        }
    }
    // The sum includes 1 for the drop itself. Below the rest density there is no pressure.
    save_scalar(index, max((sum - 1.0) / fluid.rest_density, 1.0));
}

// The pressure over the square of the density, which is relative to that at rest. It is capped so that a jam
// does not explode.
fn pressure_of(density: f32) -> f32 {
    return min(density - 1.0, 0.5) / (density * density);
}

@compute @workgroup_size(GROUP_SIZE)
fn flow(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let count = sorted_count();
    if index >= count {
        return;
    }
    let position = sorted_position(index);
    let key = key_at(position);
    let own = sorted_velocity(index);
    let pressure = pressure_of(own.w);
    let radius_per_substep = grid.radius / grid.dt;
    var change = vec3(0.0);
    is_crowded = false;
    for (var row = 0u; row < row_count(); row++) {
        let run = run_of(key, row, index);
        for (var at = run.x; at < run.y; at++) {
            let other = wrapped(at, count);
            let offset = sorted_position(other) - position;
            if dot(offset, offset) < grid.radius * grid.radius && other != index {
                let gap = length(offset);
                let towards = direction_to(offset, gap, index, other);
                let nearness = 1.0 - gap / grid.radius;
                let motion = sorted_velocity(other);
                let relative = motion.xyz - own.xyz;
                let share = 1.0 / max(own.w, motion.w);
                // Spray has no pressure, and this alone keeps its drops apart.
                let spray_repulsion = 0.1 * max(0.7 * fluid.spacing - gap, 0.0) / grid.dt * share * share;
                let repulsion = 2.0 * STIFFNESS * radius_per_substep * nearness * (pressure + pressure_of(motion.w)) + spray_repulsion;
                let drag = relative * fluid.blend + towards * min(dot(relative, towards), 0.0) * BULK_DAMPING;
                change += drag * nearness * nearness * share - towards * repulsion;
            }
        }
    }
    add_neighbour_force(index, change / (fluid.rest_density * grid.dt), 0.0);
}
