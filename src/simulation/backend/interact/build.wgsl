// Builds a swarm's grid: `key_by_cell`, then a radix sort of the keys, then `find_starts` and `gather`.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::octree::types::is_in_range
#import bevy_motes::particle::{Particle, velocity_of}
#import bevy_motes::attributes::{attributes, channels, load, other_word_of}
#import bevy_motes::counters::counters
#import bevy_motes::grid::{flattened, grid, key_at, sorted, sorted_count, starts}

// How many channels of a behaviour's attributes its neighbours can read.
@group(0) @binding(3) var<uniform> shared_channels: u32;
@group(0) @binding(4) var<storage, read> particles: array<Particle>;
@group(0) @binding(5) var<storage, read_write> keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> order: array<u32>;

fn predicted_position(particle: Particle) -> vec3<f32> {
    return flattened(particle.position_age.xyz + velocity_of(particle) * grid.prediction_time);
}

@compute @workgroup_size(GROUP_SIZE)
fn key_by_cell(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot < grid.bound {
        let particle = particles[slot];
        let is_present = slot < counters.swarms[0].len && particle.position_age.w >= 0.0 && is_in_range(predicted_position(particle));
        keys[slot] = select(grid.mask + 1u, key_at(predicted_position(particle)), is_present);
        order[slot] = slot;
    }
}

// A binary search for the first sorted particle from `low` to `high` whose key is at least `key`.
fn lower_bound(key: u32, low: u32, high: u32) -> u32 {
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

// Fills `starts`. Each thread takes four keys: a binary search finds the first, and a galloping search the
// others.
@compute @workgroup_size(GROUP_SIZE)
fn find_starts(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let first = 4u * index_of_thread(group, lane);
    var start = 0u;
    var reach = grid.bound;
    for (var key = first; key < min(first + 4u, grid.mask + 2u); key++) {
        while start + reach < grid.bound && keys[start + reach] < key {
            reach *= 4u;
        }
        start = lower_bound(key, start, min(start + reach, grid.bound));
        starts[key] = start;
        reach = 3u;
    }
}

// Copies the particles into `sorted` in the order of their keys, and their shared attributes to the other side
// of their channels, for neighbours to read.
@compute @workgroup_size(GROUP_SIZE)
fn gather(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    if index < sorted_count() {
        let slot = order[index];
        let particle = particles[slot];
        sorted[index] = vec4(bitcast<vec3<u32>>(predicted_position(particle)), slot);
        sorted[channels.capacity + index] = particle.velocity_serial;
        for (var channel = channels.custom; channel - channels.custom < shared_channels; channel++) {
            attributes[other_word_of(channel, index)] = load(channel, slot);
        }
    }
}
