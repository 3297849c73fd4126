// Finds particles by their serial numbers, to kill or push them, or to say where they are.
#import bevy_motes::workgroup::{GROUP_SIZE}
#import bevy_motes::particle::{DOOMED, NONE, StoredParticle, from_stored, pack, to_stored, velocity_of}
#import bevy_motes::attributes::high_serial_of
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_job

struct ParticleRef {
    position: vec3<f32>,
    is_found: u32,
    // What a command adds to the particle's velocity, or the velocity that `locate` found.
    velocity: vec3<f32>,
    kills: u32,
    // Its serial number, low word first.
    serial: vec2<u32>,
}

// The length of `refs`.
@group(0) @binding(0) var<uniform> count: u32;
// The particles to look for, sorted by serial number.
@group(0) @binding(3) var<storage, read_write> refs: array<ParticleRef>;
@group(0) @binding(4) var<storage, read_write> particles: array<StoredParticle>;

// Finds a slot's particle in `refs` with a binary search. Returns NONE if it is dead or not listed.
fn ref_index_of(slot: u32) -> u32 {
    if slot >= counters.swarms[place.swarm].len || particles[place.first_particle + slot].position_age[3] < 0.0 {
        return NONE;
    }
    let low = from_stored(particles[place.first_particle + slot]).velocity_serial.w;
    let high = high_serial_of(slot);
    var at = 0u;
    for (var left = count; left > 1u; left -= left / 2u) {
        let middle = at + left / 2u;
        at = select(at, middle, refs[middle].serial.y < high || (refs[middle].serial.y == high && refs[middle].serial.x <= low));
    }
    return select(NONE, at, refs[at].serial.x == low && refs[at].serial.y == high);
}

@compute @workgroup_size(GROUP_SIZE)
fn apply_commands(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    let at = ref_index_of(slot);
    if at != NONE {
        let particle = from_stored(particles[place.first_particle + slot]);
        let age = select(particle.position_age.w, DOOMED, refs[at].kills != 0u);
        particles[place.first_particle + slot] = to_stored(pack(particle.position_age.xyz, age, velocity_of(particle) + refs[at].velocity, particle.velocity_serial.w));
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn locate(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    let at = ref_index_of(slot);
    if at != NONE {
        refs[at].position = from_stored(particles[place.first_particle + slot]).position_age.xyz;
        refs[at].velocity = velocity_of(from_stored(particles[place.first_particle + slot]));
        refs[at].is_found = 1u;
    }
}
