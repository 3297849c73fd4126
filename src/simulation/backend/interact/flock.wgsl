// Boids: separation, alignment, cohesion, a cruising speed and a target.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::maths::unit_or
#import bevy_motes::grid::{direction_to, flattened, grid, is_crowded, key_at, row_count, run_of, sorted_count, sorted_position, sorted_velocity, wrapped}
#import bevy_motes::neighbour_force::add_neighbour_force

struct FlockParams {
    targets: array<vec4<f32>, 16>,
    target_count: u32,
    speed: f32,
    // The strengths of these three rules are accelerations.
    separation: f32,
    cohesion: f32,
    seek: f32,
    // These two are rates per second, at which a difference in velocity is closed.
    alignment: f32,
    cruise: f32,
}

@group(0) @binding(0) var<uniform> flock: FlockParams;

// The direction to the nearest target, or zero if there is none.
fn towards_target(position: vec3<f32>) -> vec3<f32> {
    var nearest = vec3(0.0);
    for (var index = 0u; index < flock.target_count; index++) {
        let offset = flattened(flock.targets[index].xyz - position);
        nearest = select(nearest, offset, index == 0u || dot(offset, offset) < dot(nearest, nearest));
    }
    return unit_or(nearest, vec3(0.0));
}

@compute @workgroup_size(GROUP_SIZE)
fn steer(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let count = sorted_count();
    if index >= count {
        return;
    }
    let position = sorted_position(index);
    let key = key_at(position);
    let velocity = flattened(sorted_velocity(index).xyz);
    var neighbour_count = 0.0;
    var offsets = vec3(0.0);
    var velocities = vec3(0.0);
    var away = vec3(0.0);
    is_crowded = false;
    for (var row = 0u; row < row_count(); row++) {
        let run = run_of(key, row, index);
        for (var at = run.x; at < run.y; at++) {
            let other = wrapped(at, count);
            let offset = sorted_position(other) - position;
            if dot(offset, offset) < grid.radius * grid.radius && other != index {
                let gap = length(offset);
                neighbour_count += 1.0;
                offsets += offset;
                velocities += sorted_velocity(other).xyz - velocity;
                away -= direction_to(offset, gap, index, other) * max(1.0 - 2.0 * gap / grid.radius, 0.0);
            }
        }
    }
    // No animal can flee faster than three near neighbours drive it.
    var acceleration = flock.separation * away / max(length(away) / 3.0, 1.0);
    acceleration += (flock.alignment * velocities + flock.cohesion * offsets / grid.radius) / max(neighbour_count, 1.0);
    let heading = unit_or(velocity, direction_to(vec3(0.0), 0.0, index, count));
    acceleration += flock.cruise * (flock.speed - length(velocity)) * heading + flock.seek * towards_target(position);
    add_neighbour_force(index, acceleration, 0.0);
}
