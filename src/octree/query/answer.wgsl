// Answers a batch of probes, one thread each.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::search::{RAY, Search, begin, id_of, is_complete, near, next_point, position_in_tree, precedes}
#import bevy_motes::sheet::{Entry, HEAD, NEAREST, NONE, Probe, RECORD, REFUSED, answers, base, batch, entry, probes, put}

// The CPU sorts longer lists.
const MOST_SORTED = 64u;

@group(0) @binding(3) var<storage, read> high_ids: array<u32>;

fn is_before(one: Entry, other: Entry) -> bool {
    return precedes(one.key, one.slot, other.key, other.slot);
}

// The records are a heap with the farthest on top.
fn push(len: u32, value: Entry) {
    var at = len;
    for (; at > 0u && is_before(entry((at - 1u) / 2u), value); at = (at - 1u) / 2u) {
        put(at, entry((at - 1u) / 2u));
    }
    put(at, value);
}

fn replace_top(len: u32, value: Entry) {
    var at = 0u;
    for (var child = 1u; child < len; child = 2u * at + 1u) {
        child += u32(child + 1u < len && is_before(entry(child), entry(child + 1u)));
        if !is_before(value, entry(child)) {
            break;
        }
        put(at, entry(child));
        at = child;
    }
    put(at, value);
}

fn resume(probe: Probe, head: u32) -> Search {
    var search = begin(probe.kind % NEAREST, probe.first, probe.second, probe.radius, probe.reach);
    if batch.round > 0u {
        search.node = answers[head + 3u];
        search.next = answers[head + 4u];
        search.end = answers[head + 5u];
        search.seeds = answers[head + 6u];
        search.reach = bitcast<f32>(answers[head + 7u]);
    } else if probe.kind == NEAREST {
        search = near(probe.first, 0.0);
        search.reach = probe.reach;
    }
    search.budget = batch.budget;
    return search;
}

@compute @workgroup_size(GROUP_SIZE)
fn answer(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let head = HEAD * index;
    if index >= batch.probes || answers[head + 2u] != 0u || probes[index].kind == REFUSED {
        return;
    }
    let probe = probes[index];
    let is_ranked = probe.kind >= RAY;
    if is_ranked && probe.room == 0u {
        answers[head + 2u] = 1u;
        return;
    }
    base = HEAD * batch.probes + RECORD * probe.start;
    var search = resume(probe, head);
    var count = answers[head];
    var len = answers[head + 1u];
    let may_skim = !is_ranked && probe.own == NONE;
    search.skims = may_skim && len == probe.room;
    while next_point(&search) {
        if probe.own != NONE && id_of(search.slot) == probe.own {
            continue;
        }
        let found = Entry(search.key, search.slot);
        let is_full = len == probe.room;
        count++;
        if is_ranked {
            if !is_full {
                push(len, found);
            } else if is_before(found, entry(0u)) {
                replace_top(len, found);
            }
            search.budget -= min(search.budget, firstLeadingBit(len + 1u));
            search.reach = select(search.reach, entry(0u).key, len + 1u >= probe.room);
        } else if !is_full {
            put(len, found);
        }
        len += u32(!is_full);
        search.skims = may_skim && len == probe.room;
    }

    let is_done = is_complete(search);
    for (var left = len; is_ranked && is_done && left > 1u && len <= MOST_SORTED; left--) {
        let farthest = entry(0u);
        replace_top(left - 1u, entry(left - 1u));
        put(left - 1u, farthest);
    }
    let words = array(select(count + search.skimmed, len, is_ranked), len, u32(is_done), search.node, search.next, search.end, search.seeds, bitcast<u32>(search.reach));
    for (var word = 0u; word < HEAD; word++) {
        answers[head + word] = words[word];
    }
}

// Puts ids and positions in place of slots.
@compute @workgroup_size(GROUP_SIZE)
fn name_points(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let at = HEAD * batch.probes + RECORD * index;
    if index >= batch.records || answers[at + 1u] == 0u {
        return;
    }
    let slot = answers[at + 1u] - 1u;
    answers[at + 1u] = id_of(slot);
    if batch.first_high != NONE {
        answers[at + 2u] = high_ids[batch.first_high + slot];
    }
    for (var axis = 0u; axis < 3u; axis++) {
        answers[at + 3u + axis] = bitcast<u32>(position_in_tree(slot)[axis]);
    }
}
