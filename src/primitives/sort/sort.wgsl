// One pass of the radix sort: count each tile's digits, scan the counts of each digit, scatter.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan, index_of_group}

struct SortParams {
    len: u32,
    tiles: u32,
    // The lowest bit of this pass's digit.
    shift: u32,
    // The masks that are XORed into a key whose top bit is clear or set, so that keys sort as
    // `u32`.
    flip_clear: u32,
    flip_set: u32,
}

// One lane looks after each digit, so there are as many digits as lanes.
const DIGITS = GROUP_SIZE;
const PER_LANE = 12u;
const TILE = PER_LANE * GROUP_SIZE;
// Ranking takes the lanes in rows, with a bit of one word for each lane.
const ROW = 32u;
const ROWS = GROUP_SIZE / ROW;

@group(0) @binding(0) var<uniform> params: SortParams;
// For each digit, a count for each tile. Then a total for each digit.
@group(0) @binding(1) var<storage, read_write> counts: array<u32>;
@group(0) @binding(2) var<storage, read> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> sorted_keys: array<u32>;
@group(0) @binding(4) var<storage, read> values: array<u32>;
@group(0) @binding(5) var<storage, read_write> sorted_values: array<u32>;

// The keys of this thread, and later their values.
var<private> lane_items: array<u32, PER_LANE>;
var<workgroup> histogram: array<atomic<u32>, DIGITS>;

fn digit_of(key: u32) -> u32 {
    let ordered = key ^ select(params.flip_clear, params.flip_set, key >= 0x80000000u);
    return (ordered >> params.shift) & (DIGITS - 1u);
}

// An index past the end reads as the greatest key, which stays last in its tile and is never
// written.
fn key_at(index: u32) -> u32 {
    if index < params.len {
        return keys[index];
    }
    return ~params.flip_clear;
}

@compute @workgroup_size(GROUP_SIZE)
fn count_digits(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = index_of_group(group);
    atomicStore(&histogram[lane], 0u);
    for (var k = 0u; k < PER_LANE; k++) {
        lane_items[k] = key_at(tile * TILE + k * GROUP_SIZE + lane);
    }
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        atomicAdd(&histogram[digit_of(lane_items[k])], 1u);
    }
    workgroupBarrier();
    counts[lane * params.tiles + tile] = atomicLoad(&histogram[lane]);
}

// Replaces each digit's counts with their prefix sums over the tiles. One workgroup handles each
// digit.
@compute @workgroup_size(GROUP_SIZE)
fn scan_counts(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let digit = index_of_group(group);
    let row = digit * params.tiles;
    let share = params.tiles / GROUP_SIZE + 1u;
    let first = lane * share;
    let end = min(first + share, params.tiles);
    var sum = 0u;
    for (var tile = first; tile < end; tile++) {
        sum += counts[row + tile];
    }
    let sums = group_scan(lane, sum);
    var before = sums.before;
    for (var tile = first; tile < end; tile++) {
        let count = counts[row + tile];
        counts[row + tile] = before;
        before += count;
    }
    if lane == 0u {
        counts[DIGITS * params.tiles + digit] = sums.total;
    }
}

// While ranking, a mask of lanes and then a count for each row and digit. Afterwards, the tile in sorted order.
var<workgroup> staged: array<atomic<u32>, TILE>;
// For each digit, the offset from an index in the sorted tile to the index in the output.
var<workgroup> offsets: array<u32, DIGITS>;

// Where each held key goes in the sorted tile.
var<private> ranks: array<u32, PER_LANE>;

// Each row of lanes holds one run of the tile.
fn position_in_tile(lane: u32, k: u32) -> u32 {
    return (lane / ROW * PER_LANE + k) * ROW + lane % ROW;
}

// Fills `ranks`, and returns where the lane's digit starts in the sorted tile.
//
// In each round, a row's lanes set their bits in the masks of their digits. A key then comes after the
// lower bits of its mask, and after the keys that the row has counted for that digit in earlier rounds.
fn rank_tile(lane: u32) -> u32 {
    let row = lane / ROW;
    let bit = 1u << (lane % ROW);
    let masks = row * DIGITS;
    // Two rows share each word of counts, with 16 bits each.
    let counted = (ROWS + row / 2u) * DIGITS;
    let shift = row % 2u * 16u;
    for (var k = 0u; k < PER_LANE; k++) {
        let digit = digit_of(lane_items[k]);
        atomicOr(&staged[masks + digit], bit);
        workgroupBarrier();
        let peers = atomicLoad(&staged[masks + digit]);
        let lower = countOneBits(peers & (bit - 1u));
        ranks[k] = ((atomicLoad(&staged[counted + digit]) >> shift) & 0xffffu) + lower;
        workgroupBarrier();
        if lower == 0u {
            atomicStore(&staged[masks + digit], 0u);
            atomicAdd(&staged[counted + digit], countOneBits(peers) << shift);
        }
        workgroupBarrier();
    }

    // The lane of each digit turns the rows' counts into the places where their keys start.
    var starts: array<u32, ROWS / 2u>;
    var total = 0u;
    for (var pair = 0u; pair < ROWS / 2u; pair++) {
        let both = atomicLoad(&staged[(ROWS + pair) * DIGITS + lane]);
        starts[pair] = total | ((total + (both & 0xffffu)) << 16u);
        total += (both & 0xffffu) + (both >> 16u);
    }
    let start = group_scan(lane, total).before;
    for (var pair = 0u; pair < ROWS / 2u; pair++) {
        atomicStore(&staged[(ROWS + pair) * DIGITS + lane], starts[pair] + start * 0x10001u);
    }
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        ranks[k] += (atomicLoad(&staged[counted + digit_of(lane_items[k])]) >> shift) & 0xffffu;
    }
    return start;
}

// Sorts a tile in workgroup memory, so that equal digits are written out in runs.
@compute @workgroup_size(GROUP_SIZE)
fn scatter(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = index_of_group(group);
    let first = tile * TILE;
    let len = params.len - first;
    for (var k = 0u; k < PER_LANE; k++) {
        lane_items[k] = key_at(first + position_in_tile(lane, k));
        atomicStore(&staged[k * GROUP_SIZE + lane], 0u);
    }
    let in_earlier_tiles = counts[lane * params.tiles + tile];
    let lesser = group_scan(lane, counts[DIGITS * params.tiles + lane]).before;

    let start = rank_tile(lane);
    offsets[lane] = lesser + in_earlier_tiles - start;
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        atomicStore(&staged[ranks[k]], lane_items[k]);
    }
#ifdef VALUES
    for (var k = 0u; k < PER_LANE; k++) {
        lane_items[k] = values[first + min(position_in_tile(lane, k), len - 1u)];
    }
#endif
    workgroupBarrier();
    var targets: array<u32, PER_LANE>;
    for (var k = 0u; k < PER_LANE; k++) {
        let rank = k * GROUP_SIZE + lane;
        let key = atomicLoad(&staged[rank]);
        targets[k] = offsets[digit_of(key)] + rank;
        if rank < len {
            sorted_keys[targets[k]] = key;
        }
    }

#ifdef VALUES
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        atomicStore(&staged[ranks[k]], lane_items[k]);
    }
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        let rank = k * GROUP_SIZE + lane;
        if rank < len {
            sorted_values[targets[k]] = atomicLoad(&staged[rank]);
        }
    }
#endif
}
