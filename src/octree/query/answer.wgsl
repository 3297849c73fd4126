// Answers a batch of probes, one thread each.
//
// The plain variant answers spheres, boxes, rays and searches for the nearest, among centres in 3D. The GENERAL one
// answers all other probes.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::search::{Search, begin, id_of, is_complete, is_within_reach, key_of, next_in, next_point, position_in_tree, precedes, search_for, start_near}
#import bevy_motes::query_shapes::{IS_RANKED, RAY, SPHERE, ProbeShape, key_in, measured_axes}
#import bevy_motes::query_results::{Candidate, GENERAL_PROBE, NEAREST, NONE, EncodedProbe, REFUSED, answers, records_start, batch, candidate_at, probes, store_candidate}
#import bevy_motes::query_results::{CONTAINED, HEADER_WORDS, HEADER_COUNT, HEADER_END, HEADER_IS_DONE, HEADER_LEN, HEADER_NEXT, HEADER_NODE, HEADER_REACH, HEADER_SEEDS}
#import bevy_motes::query_results::{RECORD_WORDS, RECORD_HIGH_ID, RECORD_ID, RECORD_POSITION}

// The longest list that is sorted here. The CPU sorts longer lists.
const MOST_SORTED = 64u;

@group(0) @binding(3) var<storage, read> high_ids: array<u32>;

#ifdef GENERAL
@group(0) @binding(4) var<storage, read> shapes: array<ProbeShape>;
var<private> own_shape: ProbeShape;

fn is_own_kind(kind: u32) -> bool {
    return kind == GENERAL_PROBE;
}

fn start(probe: EncodedProbe) -> Search {
    own_shape = shapes[probe.shape_index];
    var search = search_for(own_shape);
    if batch.round == 0u && ranks(probe) && own_shape.kind != RAY {
        start_near(&search, own_shape.origin, measured_axes(own_shape));
    }
    return search;
}

fn ranks(probe: EncodedProbe) -> bool {
    return (shapes[probe.shape_index].flags & IS_RANKED) != 0u;
}

fn advance(search: ptr<function, Search>) -> bool {
    return next_in(search, own_shape);
}

fn key_of_excluded(search: Search, probe: EncodedProbe) -> f32 {
    return key_in(own_shape, probe.excluded_position, probe.radius);
}
#else
// Whether this variant answers probes of a kind.
fn is_own_kind(kind: u32) -> bool {
    return kind < REFUSED;
}

fn start(probe: EncodedProbe) -> Search {
    var search = begin(select(probe.kind, SPHERE, probe.kind == NEAREST), probe.first, probe.second, probe.radius, probe.reach);
    if batch.round == 0u && probe.kind == NEAREST {
        start_near(&search, probe.first, vec3(1.0));
    }
    return search;
}

// Whether the probe lists its nearest points, in order.
fn ranks(probe: EncodedProbe) -> bool {
    return probe.kind == RAY || probe.kind == NEAREST;
}

fn advance(search: ptr<function, Search>) -> bool {
    return next_point(search);
}

fn key_of_excluded(search: Search, probe: EncodedProbe) -> f32 {
    return key_of(search, probe.excluded_position);
}
#endif

fn is_before(one: Candidate, other: Candidate) -> bool {
    return precedes(one.key, one.slot, other.key, other.slot);
}

// Adds a point to the probe's `len` records, which are a binary heap with the farthest on top.
fn push(len: u32, value: Candidate) {
    var at = len;
    for (; at > 0u && is_before(candidate_at((at - 1u) / 2u), value); at = (at - 1u) / 2u) {
        store_candidate(at, candidate_at((at - 1u) / 2u));
    }
    store_candidate(at, value);
}

// Replaces the farthest point of the heap.
fn replace_top(len: u32, value: Candidate) {
    var at = 0u;
    for (var child = 1u; child < len; child = 2u * at + 1u) {
        child += u32(child + 1u < len && is_before(candidate_at(child), candidate_at(child + 1u)));
        if !is_before(value, candidate_at(child)) {
            break;
        }
        store_candidate(at, candidate_at(child));
        at = child;
    }
    store_candidate(at, value);
}

// Begins the probe's search, or restores it from the header where the last round left it.
fn resume(probe: EncodedProbe, header: u32) -> Search {
    var search = start(probe);
    if batch.round > 0u {
        search.node = answers[header + HEADER_NODE];
        search.next = answers[header + HEADER_NEXT];
        search.end = answers[header + HEADER_END] & ~CONTAINED;
        search.is_contained = answers[header + HEADER_END] >= CONTAINED;
        search.seeds = answers[header + HEADER_SEEDS];
        search.reach = bitcast<f32>(answers[header + HEADER_REACH]);
    }
    search.budget = batch.budget;
    return search;
}

@compute @workgroup_size(GROUP_SIZE)
fn answer(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let header = HEADER_WORDS * index;
    if index >= batch.probes || answers[header + HEADER_IS_DONE] != 0u || !is_own_kind(probes[index].kind) {
        return;
    }
    let probe = probes[index];
    let is_ranked = ranks(probe);
    if is_ranked && probe.max_listed == 0u {
        answers[header + HEADER_IS_DONE] = 1u;
        return;
    }
    records_start = HEADER_WORDS * batch.probes + RECORD_WORDS * probe.first_record;
    var search = resume(probe, header);
    var count = answers[header + HEADER_COUNT];
    var len = answers[header + HEADER_LEN];
    if is_ranked {
        // One of the lowest ids may be left out.
        search.most_ties = probe.max_listed + 1u;
    }
    search.counts_whole_nodes = !is_ranked && len == probe.max_listed;
    while advance(&search) {
        count++;
        if probe.excluded_id != NONE && id_of(search.slot) == probe.excluded_id {
            continue;
        }
        let found = Candidate(search.key, search.slot);
        let is_full = len == probe.max_listed;
        if is_ranked {
            if !is_full {
                push(len, found);
            } else if is_before(found, candidate_at(0u)) {
                replace_top(len, found);
            }
            search.budget -= min(search.budget, firstLeadingBit(len + 1u));
            search.reach = select(search.reach, candidate_at(0u).key, len + 1u >= probe.max_listed);
        } else if !is_full {
            store_candidate(len, found);
        }
        len += u32(!is_full);
        search.counts_whole_nodes = !is_ranked && len == probe.max_listed;
    }

    let is_done = is_complete(search);
    count += search.whole_node_points;
    // The excluded point was counted with the others, since it may be in a node that was counted whole.
    if is_done && probe.excluded_id != NONE && count > len && is_within_reach(search, key_of_excluded(search, probe)) {
        count--;
    }
    // A heapsort puts a finished list in order, nearest first.
    for (var left = len; is_ranked && is_done && left > 1u && len <= MOST_SORTED; left--) {
        let farthest = candidate_at(0u);
        replace_top(left - 1u, candidate_at(left - 1u));
        store_candidate(left - 1u, farthest);
    }
    // These are in the order of the HEADER_ constants.
    let end = search.end | select(0u, CONTAINED, search.is_contained);
    let words = array(select(count, len, is_ranked), len, u32(is_done), search.node, search.next, end, search.seeds, bitcast<u32>(search.reach));
    for (var word = 0u; word < HEADER_WORDS; word++) {
        answers[header + word] = words[word];
    }
}

// Replaces the slot in each used record with the point's id and position.
@compute @workgroup_size(GROUP_SIZE)
fn resolve_points(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let at = HEADER_WORDS * batch.probes + RECORD_WORDS * index;
    if index >= batch.records || answers[at + RECORD_ID] == 0u {
        return;
    }
    let slot = answers[at + RECORD_ID] - 1u;
    answers[at + RECORD_ID] = id_of(slot);
    if batch.first_high != NONE {
        answers[at + RECORD_HIGH_ID] = high_ids[batch.first_high + slot];
    }
    for (var axis = 0u; axis < 3u; axis++) {
        answers[at + RECORD_POSITION + axis] = bitcast<u32>(position_in_tree(slot)[axis]);
    }
}
