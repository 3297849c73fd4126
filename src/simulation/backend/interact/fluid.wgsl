// Weakly compressible smoothed-particle hydrodynamics (SPH). The smoothing kernel is (1 - r / radius)², whose
// gradient keeps drops from pairing. `fluid.rs` appends the constants.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::grid::{count_if_crowded, direction_to, grid, is_crowded, key_at, row_count, run_of, save_scalar, sorted, sorted_count, sorted_position, sorted_velocity, wrapped}
#import bevy_motes::neighbour_force::store_neighbour_force
#import bevy_motes::pressure::{pressure_of, relaxed_density}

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
    // The sum includes 1 for the drop itself.
    sum -= 1.0;
    if grid.fluid.has_walls == 0u {
        sum = relaxed_density(sum, sorted[index].w);
    }
    save_scalar(index, sum);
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
                let parting = dot(relative, towards);
                // Drops that are too near are brought up to a low speed apart. A spring would fling them.
                let shortfall = max(SPRAY_GAP - gap / grid.fluid.spacing, 0.0);
                let lag = max(SPRAY_PARTING * shortfall * grid.fluid.spacing / grid.dt - parting, 0.0);
                let repulsion = 2.0 * radius_per_substep * nearness * (pressure + pressure_of(motion.w)) + lag * shortfall * share * share;
                let drag = relative * grid.fluid.blend + towards * min(parting, 0.0) * BULK_DAMPING;
                change += drag * nearness * nearness * share - towards * repulsion;
            }
        }
    }
    store_neighbour_force(sorted[index].w, vec4(change / (grid.fluid.rest_density * grid.dt), 0.0), (grid.accumulates | grid.fluid.has_walls) != 0u);
    count_if_crowded();
}
