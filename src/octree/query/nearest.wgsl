// Answers the probes for a few nearest points, with their lists in registers.
//
// A probe that needs a long walk is left untouched, for `answer.wgsl`.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::octree::types::{LEAF, LEAF_SIZE}
#import bevy_motes::search::{SEEDS, has_ordered_ties, id_of, motes_nodes, motes_tree, near, offset_to, position_in_tree, precedes}
#import bevy_motes::query_shapes::{SLACK, squared}
#import bevy_motes::query_results::{Candidate, NEAREST, NONE, EncodedProbe, RECORD_WORDS, answers, records_start, batch, probes, store_candidate}
#import bevy_motes::query_results::{HEADER_WORDS, HEADER_COUNT, HEADER_IS_DONE, HEADER_LEN}

// The longest list that this kernel keeps, as in `mod.rs`.
const FEW = 16u;
// The nodes and points that a probe may look at here.
const BUDGET = 1500u;
// The key of an entry of the list that holds no point yet.
const EMPTY = 3e38;

// The nearest points so far, nearest first. A probe that lists fewer than FEW uses the end of the
// array, behind negative keys that no point can pass.
var<private> list: array<Candidate, FEW>;
var<private> reach: f32;

// Adds a point to the list if it is near enough, by one step of an insertion sort.
fn try_point(probe: EncodedProbe, slot: u32) {
    var carried = Candidate(squared(position_in_tree(slot) - probe.first), slot);
    if carried.key > reach || (probe.excluded_id != NONE && id_of(slot) == probe.excluded_id) {
        return;
    }
    var is_placed = false;
    for (var rank = 0u; rank < FEW; rank++) {
        let other = list[rank];
        is_placed = is_placed || precedes(carried.key, carried.slot, other.key, other.slot);
        if is_placed {
            list[rank] = carried;
            carried = other;
        }
    }
    reach = min(reach, list[FEW - 1u].key);
}

@compute @workgroup_size(GROUP_SIZE)
fn find_nearest(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let probe = probes[min(index, batch.probes - 1u)];
    if index >= batch.probes || probe.kind != NEAREST || probe.max_listed == 0u || probe.max_listed > FEW {
        return;
    }
    let unused = FEW - probe.max_listed;
    for (var rank = 0u; rank < FEW; rank++) {
        list[rank] = Candidate(select(EMPTY, -1.0, rank < unused), 0u);
    }
    reach = probe.reach;
    let seeds = near(probe.first, 0.0);
    for (var slot = seeds.next; slot < seeds.end; slot++) {
        try_point(probe, slot);
    }

    let node_count = motes_tree[0];
    var node = 0u;
    var spent = 0u;
    while node < node_count {
        // The threads of a subgroup all find their next leaves, and then all try their points.
        var run = vec2(0u);
        for (; run.y == 0u && node < node_count && spent < BUDGET; spent++) {
            let link = motes_nodes[node].link;
            let overlaps = squared(offset_to(node, probe.first)) <= reach * SLACK;
            if overlaps && link >= LEAF {
                var count = link - LEAF;
                // Of a crowded spot, only the lowest ids can be listed. One of them may be left out.
                if count > LEAF_SIZE && motes_nodes[node].side == 0.0 && has_ordered_ties() {
                    count = probe.max_listed + 1u;
                }
                run = motes_nodes[node].first + vec2(0u, count);
            }
            node = select(link, node + 1u, overlaps || link >= LEAF);
        }
        spent += run.y - run.x;
        if spent >= BUDGET {
            return;
        }
        for (var slot = run.x; slot < run.y; slot++) {
            if slot - seeds.next >= SEEDS {
                try_point(probe, slot);
            }
        }
    }

    records_start = HEADER_WORDS * batch.probes + RECORD_WORDS * probe.first_record;
    var len = 0u;
    var rank = 0u;
    for (; rank < FEW; rank++) {
        if rank >= unused && list[rank].key < EMPTY {
            store_candidate(len, list[rank]);
            len++;
        }
    }
    // A software driver may have ended the loops early.
    if node >= node_count && rank == FEW {
        answers[HEADER_WORDS * index + HEADER_COUNT] = len;
        answers[HEADER_WORDS * index + HEADER_LEN] = len;
        answers[HEADER_WORDS * index + HEADER_IS_DONE] = 1u;
    }
}
