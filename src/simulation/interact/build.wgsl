// Sorts a swarm into its grid.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::octree::types::is_in_range
#import bevy_motes::particle::{Particle, velocity_of}
#import bevy_motes::attributes::{attributes, load, planes, spare_word_of}
#import bevy_motes::ledger::ledger
#import bevy_motes::grid::{flattened, grid, key_at, living, sorted, starts}

@group(0) @binding(3) var<uniform> shared_planes: u32;
@group(0) @binding(4) var<storage, read> particles: array<Particle>;
@group(0) @binding(5) var<storage, read_write> keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> order: array<u32>;

fn led(particle: Particle) -> vec3<f32> {
    return flattened(particle.place.xyz + velocity_of(particle) * grid.lead);
}

@compute @workgroup_size(GROUP_SIZE)
fn key_by_cell(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot < grid.bound {
        let particle = particles[slot];
        let is_present = slot < ledger.len && particle.place.w >= 0.0 && is_in_range(led(particle));
        keys[slot] = select(grid.mask + 1u, key_at(led(particle)), is_present);
        order[slot] = slot;
    }
}

fn first_with(key: u32, low: u32, high: u32) -> u32 {
    var first = low;
    for (var end = high; first < end;) {
        let middle = (first + end) / 2u;
        if keys[middle] < key {
            first = middle + 1u;
        } else {
            end = middle;
        }
    }
    return first;
}

// Each thread searches for the first of four keys, and gallops to the others.
@compute @workgroup_size(GROUP_SIZE)
fn find_starts(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let first = 4u * index_of_thread(group, lane);
    var start = 0u;
    var reach = grid.bound;
    for (var key = first; key < min(first + 4u, grid.mask + 2u); key++) {
        while start + reach < grid.bound && keys[start + reach] < key {
            reach *= 4u;
        }
        start = first_with(key, start, min(start + reach, grid.bound));
        starts[key] = start;
        reach = 3u;
    }
}

// It also copies so many of a behaviour's attributes, for its neighbours to read.
@compute @workgroup_size(GROUP_SIZE)
fn gather(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    if index < living() {
        let slot = order[index];
        let particle = particles[slot];
        sorted[index] = vec4(bitcast<vec3<u32>>(led(particle)), slot);
        sorted[planes.capacity + index] = particle.motion;
        for (var plane = planes.custom; plane - planes.custom < shared_planes; plane++) {
            attributes[spare_word_of(plane, index)] = load(plane, slot);
        }
    }
}
