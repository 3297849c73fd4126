// Answers the probes for a few nearest points, with their lists in registers.
//
// One that needs a long walk is left untouched, for `answer.wgsl`.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::octree::types::LEAF
#import bevy_motes::search::{SEEDS, SLACK, gap_to, id_of, motes_nodes, motes_tree, near, position_in_tree, precedes, squared}
#import bevy_motes::sheet::{Entry, HEAD, NEAREST, NONE, Probe, RECORD, answers, base, batch, probes, put}

// As in `mod.rs`.
const FEW = 16u;
// The nodes and points that a probe may look at here.
const BUDGET = 1500u;
const EMPTY = 3e38;

// Nearest first. A probe with less room uses the end, behind keys that no point can pass.
var<private> list: array<Entry, FEW>;
var<private> reach: f32;

fn try_point(probe: Probe, slot: u32) {
    var carried = Entry(squared(position_in_tree(slot) - probe.first), slot);
    if carried.key > reach || (probe.own != NONE && id_of(slot) == probe.own) {
        return;
    }
    var is_placed = false;
    for (var place = 0u; place < FEW; place++) {
        let other = list[place];
        is_placed = is_placed || precedes(carried.key, carried.slot, other.key, other.slot);
        if is_placed {
            list[place] = carried;
            carried = other;
        }
    }
    reach = min(reach, list[FEW - 1u].key);
}

@compute @workgroup_size(GROUP_SIZE)
fn find_nearest(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let probe = probes[min(index, batch.probes - 1u)];
    if index >= batch.probes || probe.kind != NEAREST || probe.room == 0u || probe.room > FEW {
        return;
    }
    let unused = FEW - probe.room;
    for (var place = 0u; place < FEW; place++) {
        list[place] = Entry(select(EMPTY, -1.0, place < unused), 0u);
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
            let meets = gap_to(node, probe.first) <= reach * SLACK;
            if meets && link >= LEAF {
                run = motes_nodes[node].first + vec2(0u, link - LEAF);
            }
            node = select(link, node + 1u, meets || link >= LEAF);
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

    base = HEAD * batch.probes + RECORD * probe.start;
    var len = 0u;
    var place = 0u;
    for (; place < FEW; place++) {
        if place >= unused && list[place].key < EMPTY {
            put(len, list[place]);
            len++;
        }
    }
    // A software driver may have ended the loops early.
    if node >= node_count && place == FEW {
        answers[HEAD * index] = len;
        answers[HEAD * index + 1u] = len;
        answers[HEAD * index + 2u] = 1u;
    }
}
