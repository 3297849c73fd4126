// Adds a swarm's particles to the sums of the sensors that they are in.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{NONE, Stored, unpacked, velocity_of}
#import bevy_motes::maths::unrotate
#import bevy_motes::ledger::ledger
#import bevy_motes::scene::{next_item, scene_at, scene_entry, work_left}
#import bevy_motes::sweep::{ROUNDED_BOX, nearest_on}
#import bevy_motes::reports::{add_vector, add_word}

// A count, the offsets from the sensor, and the velocities.
const SENSOR_WORDS = 13u;
const COLLIDER_ENTRIES = 6u;

// The first entry of the tree to look at and one past the last, and the swarm's layers.
@group(0) @binding(0) var<uniform> sensing: vec3<u32>;
@group(0) @binding(4) var<storage, read> particles: array<Stored>;

@compute @workgroup_size(GROUP_SIZE)
fn sense(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot >= ledger.len || particles[slot].place[3] < 0.0 {
        return;
    }
    let position = unpacked(particles[slot]).place.xyz;
    // The CPU bounds the work, by giving each dispatch a part of the tree.
    work_left = 0x7fffffff;
    var cursor = sensing.x;
    for (var item = next_item(&cursor, sensing.y, position, position); item != NONE; item = next_item(&cursor, sensing.y, position, position)) {
        let offset = position - scene_entry(item).xyz;
        if (scene_at(item + 2u).w & sensing.z) != 0u && nearest_on(ROUNDED_BOX, scene_entry(item + 4u), unrotate(scene_entry(item + 1u), offset)).w <= 0.0 {
            let at = SENSOR_WORDS * (item / COLLIDER_ENTRIES);
            add_word(at, 1u);
            add_vector(at + 1u, offset);
            add_vector(at + 7u, velocity_of(unpacked(particles[slot])));
        }
    }
}
