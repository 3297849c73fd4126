// Counts and bounds the living particles of each instance. 
#import bevy_motes::workgroup::{GROUP_SIZE, to_ordered}
#import bevy_motes::particle::{NONE, StoredParticle, from_stored, velocity_of}
#import bevy_motes::attributes::instance_of
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::tally::{TALLY_ALIVE, TALLY_BOUNDS, TALLY_WORDS}
#import bevy_motes::job::begin_job
#import bevy_motes::bins::{group_bin, key_of_bin}

@group(0) @binding(4) var<storage, read> particles: array<StoredParticle>;
@group(0) @binding(5) var<storage, read_write> tallies: array<atomic<u32>>;

// A tally for each bin, word by word.
var<workgroup> binned: array<atomic<u32>, TALLY_WORDS * GROUP_SIZE>;

// A swarm's tallies take a whole number of workgroups' words.
@compute @workgroup_size(GROUP_SIZE)
fn clear_tallies(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let word = begin_job(group) * GROUP_SIZE + lane;
    atomicStore(&tallies[place.first_tally + word], 0u);
}

fn add_to_tally(instance: u32, word: u32, value: u32) {
    let at = place.first_tally + TALLY_WORDS * instance + word;
    if word == TALLY_ALIVE {
        atomicAdd(&tallies[at], value);
    } else if value > atomicLoad(&tallies[at]) {
        atomicMax(&tallies[at], value);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn tally(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    var instance = NONE;
    var words: array<u32, TALLY_WORDS>;
    if slot < counters.swarms[place.swarm].len {
        let particle = from_stored(particles[place.first_particle + slot]);
        let code = to_ordered(particle.position_age.xyz);
        let speed = abs(velocity_of(particle));
        instance = select(NONE, instance_of(slot), particle.position_age.w >= 0.0);
        words = array(1u, ~code.x, ~code.y, ~code.z, code.x, code.y, code.z, bitcast<u32>(max(speed.x, max(speed.y, speed.z))));
    }
    for (var word = 0u; word < TALLY_WORDS; word++) {
        atomicStore(&binned[word * GROUP_SIZE + lane], 0u);
    }
    let bin = group_bin(lane, instance);
    if bin != NONE {
        atomicAdd(&binned[bin], 1u);
        for (var word = TALLY_BOUNDS; word < TALLY_WORDS; word++) {
            atomicMax(&binned[word * GROUP_SIZE + bin], words[word]);
        }
    } else if instance != NONE {
        for (var word = 0u; word < TALLY_WORDS; word++) {
            add_to_tally(instance, word, words[word]);
        }
    }
    workgroupBarrier();
    let key = key_of_bin(lane);
    if key != NONE {
        for (var word = 0u; word < TALLY_WORDS; word++) {
            add_to_tally(key, word, atomicLoad(&binned[word * GROUP_SIZE + lane]));
        }
    }
}
