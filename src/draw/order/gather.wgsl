// Puts each particle of the instances in view into its piece of a draw list. `gpu.rs` describes the list, and
// appends the word offsets of its records.
#import bevy_motes::workgroup::GROUP_SIZE
#import bevy_motes::particle::{NONE, StoredParticle, from_stored}
#import bevy_motes::attributes::instance_of
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_job
#ifdef IN_SLAB
#import bevy_motes::job::{job_entry, job_records}
#endif
#import bevy_motes::bins::{group_bin, key_of_bin}
#import bevy_motes::depth_key::{depth_of, key_of_depth}

struct Gathering {
    // The unit vector towards the viewer.
    back: vec3<f32>,
    // The seconds by which positions are extrapolated.
    overstep: f32,
    // The words of `list` at which the keys, the swarm's pieces and its assignments start. There are no keys if
    // nothing is sorted, and no assignments if all particles go into the first piece.
    first_key: u32,
    first_piece: u32,
    first_assignment: u32,
    // If not 0, the oldest particles come first, and not the farthest.
    is_by_age: u32,
}

struct PieceRecord {
    first: u32,
    room: u32,
    cut: f32,
    // How many particles it has got so far.
    filled: u32,
}

// The pieces of one instance, which are NONE if it is out of view.
struct AssignmentRecord {
    first: u32,
    last: u32,
}

#ifdef IN_SLAB
var<private> gathering: Gathering;
#else
@group(0) @binding(0) var<uniform> gathering: Gathering;
#endif
@group(0) @binding(4) var<storage, read> particles: array<StoredParticle>;
@group(0) @binding(5) var<storage, read_write> list: array<atomic<u32>>;

// How many particles each bin has, and then where in their piece they start.
var<workgroup> binned: array<atomic<u32>, GROUP_SIZE>;

fn piece_word(piece: u32) -> u32 {
    return gathering.first_piece + PIECE_RECORD_WORDS * piece;
}

fn piece_of(slot: u32, depth: f32) -> u32 {
    if gathering.first_assignment == NONE {
        return 0u;
    }
    let assignment = gathering.first_assignment + ASSIGNMENT_RECORD_WORDS * instance_of(slot);
    let last = atomicLoad(&list[assignment + ASSIGNMENT_RECORD_LAST]);
    var piece = atomicLoad(&list[assignment + ASSIGNMENT_RECORD_FIRST]);
    while piece < last && bitcast<f32>(atomicLoad(&list[piece_word(piece) + PIECE_RECORD_CUT])) < depth {
        piece++;
    }
    return piece;
}

fn take_places(piece: u32, count: u32) -> u32 {
    return atomicAdd(&list[piece_word(piece) + PIECE_RECORD_FILLED], count);
}

@compute @workgroup_size(GROUP_SIZE)
fn gather(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
#ifdef IN_SLAB
    gathering = gathering_at(job_records);
#endif
    var piece = NONE;
    var depth = 0.0;
    if slot < counters.swarms[place.swarm].len {
        let particle = from_stored(particles[place.first_particle + slot]);
        depth = select(depth_of(particle, gathering.back, gathering.overstep), -particle.position_age.w, gathering.is_by_age != 0u);
        if particle.position_age.w >= 0.0 {
            piece = piece_of(slot, depth);
        }
    }
    atomicStore(&binned[lane], 0u);
    let bin = group_bin(lane, piece);
    var index = 0u;
    if bin != NONE {
        index = atomicAdd(&binned[bin], 1u);
    }
    workgroupBarrier();
    if key_of_bin(lane) != NONE {
        atomicStore(&binned[lane], take_places(key_of_bin(lane), atomicLoad(&binned[lane])));
    }
    workgroupBarrier();
    if piece == NONE {
        return;
    }
    if bin == NONE {
        index = take_places(piece, 1u);
    } else {
        index += atomicLoad(&binned[bin]);
    }
    if index < atomicLoad(&list[piece_word(piece) + PIECE_RECORD_ROOM]) {
        let at = atomicLoad(&list[piece_word(piece) + PIECE_RECORD_FIRST]) + index;
        atomicStore(&list[at], slot + 1u);
        if gathering.first_key != NONE {
            atomicStore(&list[gathering.first_key + at], key_of_depth(depth));
        }
    }
}
