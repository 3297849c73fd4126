// Finds particles by their serial numbers, to kill or push them, or to say where they are.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{DOOMED, NONE, Stored, pack, packed, unpacked, velocity_of}
#import bevy_motes::attributes::high_serial_of
#import bevy_motes::ledger::ledger

struct Named {
    position: vec3<f32>,
    // Whether it is to die, or whether it was found.
    flag: u32,
    // Its velocity, or what to add to that.
    velocity: vec3<f32>,
    low: u32,
    high: u32,
}

@group(0) @binding(0) var<uniform> count: u32;
// In the order of their serial numbers.
@group(0) @binding(3) var<storage, read_write> named: array<Named>;
@group(0) @binding(4) var<storage, read_write> particles: array<Stored>;

fn entry_of(slot: u32) -> u32 {
    if slot >= ledger.len || particles[slot].place[3] < 0.0 {
        return NONE;
    }
    let low = unpacked(particles[slot]).motion.w;
    let high = high_serial_of(slot);
    var at = 0u;
    for (var left = count; left > 1u; left -= left / 2u) {
        let middle = at + left / 2u;
        at = select(at, middle, named[middle].high < high || (named[middle].high == high && named[middle].low <= low));
    }
    return select(NONE, at, named[at].low == low && named[at].high == high);
}

@compute @workgroup_size(GROUP_SIZE)
fn obey(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    let at = entry_of(slot);
    if at != NONE {
        let particle = unpacked(particles[slot]);
        let age = select(particle.place.w, DOOMED, named[at].flag != 0u);
        particles[slot] = packed(pack(particle.place.xyz, age, velocity_of(particle) + named[at].velocity, particle.motion.w));
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn locate(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    let at = entry_of(slot);
    if at != NONE {
        named[at].position = unpacked(particles[slot]).place.xyz;
        named[at].velocity = velocity_of(unpacked(particles[slot]));
        named[at].flag = 1u;
    }
}
