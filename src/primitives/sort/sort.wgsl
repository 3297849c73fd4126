// One pass of the radix sort: count each tile's digits, scan the counts of each digit, scatter.
#import bevy_motes::workgroup::{GROUP_SIZE, Group, Lane, group_scan, index_of_group, index_of_lane}

struct Params {
    len: u32,
    tiles: u32,
    shift: u32,
    flip_clear: u32,
    flip_set: u32,
}

// One lane looks after each digit, so there are as many digits as lanes.
const DIGITS = GROUP_SIZE;
const PER_LANE = 12u;
const TILE = PER_LANE * GROUP_SIZE;
// The rows of DIGITS words that ranking keeps in `staged`.
const ROWS = 8u;

@group(0) @binding(0) var<uniform> params: Params;
// For each digit, a count for each tile. Then a total for each digit.
@group(0) @binding(1) var<storage, read_write> counts: array<u32>;
@group(0) @binding(2) var<storage, read> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> sorted_keys: array<u32>;
@group(0) @binding(4) var<storage, read> values: array<u32>;
@group(0) @binding(5) var<storage, read_write> sorted_values: array<u32>;

var<private> held: array<u32, PER_LANE>;
var<workgroup> histogram: array<atomic<u32>, DIGITS>;

fn digit_of(key: u32) -> u32 {
    let ordered = key ^ select(params.flip_clear, params.flip_set, key >= 0x80000000u);
    return (ordered >> params.shift) & (DIGITS - 1u);
}

// Past the end stands the greatest key, which stays last in its tile and is never written.
fn key_at(index: u32) -> u32 {
    if index < params.len {
        return keys[index];
    }
    return ~params.flip_clear;
}

@compute @workgroup_size(GROUP_SIZE)
fn count_digits(group: Group, lane: Lane) {
    let tile = index_of_group(group);
    if tile >= params.tiles {
        return;
    }
    let own = index_of_lane(lane);
    atomicStore(&histogram[own], 0u);
    for (var k = 0u; k < PER_LANE; k++) {
        held[k] = key_at(tile * TILE + k * GROUP_SIZE + own);
    }
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        atomicAdd(&histogram[digit_of(held[k])], 1u);
    }
    workgroupBarrier();
    counts[own * params.tiles + tile] = atomicLoad(&histogram[own]);
}

// One workgroup for each digit.
@compute @workgroup_size(GROUP_SIZE)
fn scan_counts(group: Group, lane: Lane) {
    let row = group.id.x * params.tiles;
    let share = params.tiles / GROUP_SIZE + 1u;
    let first = index_of_lane(lane) * share;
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
    if index_of_lane(lane) == 0u {
        counts[DIGITS * params.tiles + group.id.x] = sums.total;
    }
}

// First the rows that ranking needs, then the tile in sorted order.
var<workgroup> staged: array<atomic<u32>, TILE>;
// For each digit, what turns a place in the tile into a place in the output.
var<workgroup> offsets: array<u32, DIGITS>;

// Where each held key goes in the sorted tile.
var<private> places: array<u32, PER_LANE>;

#ifdef SUBGROUPS

// Each subgroup holds a run of the tile.
fn position_in_tile(lane: Lane, k: u32) -> u32 {
    return (lane.subgroup * PER_LANE + k) * lane.width + lane.index;
}

struct Peers {
    // The lanes of the subgroup with the same digit: how many are lower, how many in all, the lowest.
    before: u32,
    count: u32,
    leader: u32,
}

fn find_peers(lane: Lane, digit: u32) -> Peers {
#ifdef WIDE_SUBGROUPS
    var same = subgroupBallot(true);
    for (var bit = 1u; bit < DIGITS; bit *= 2u) {
        let is_set = (digit & bit) != 0u;
        same &= subgroupBallot(is_set) ^ vec4(select(0xffffffffu, 0u, is_set));
    }
    let word = vec4(lane.index / 32u);
    let words = vec4(0u, 1u, 2u, 3u);
    let partly = select(vec4(0u), vec4((1u << (lane.index % 32u)) - 1u), words == word);
    let lower = select(partly, vec4(0xffffffffu), words < word);
    let firsts = select(firstTrailingBit(same) + 32u * words, vec4(128u), same == vec4(0u));
    return Peers(
        dot(countOneBits(same & lower), vec4(1u)),
        dot(countOneBits(same), vec4(1u)),
        min(min(firsts.x, firsts.y), min(firsts.z, firsts.w)),
    );
#else
    var same = 0xffffffffu >> (32u - lane.width);
    for (var bit = 0u; bit < 8u; bit++) {
        let is_set = (digit & (1u << bit)) != 0u;
        same &= subgroupBallot(is_set).x ^ select(0xffffffffu, 0u, is_set);
    }
    return Peers(countOneBits(same & ((1u << lane.index) - 1u)), countOneBits(same), firstTrailingBit(same));
#endif
}

// Fills `places`, and returns where the lane's digit starts in the sorted tile.
fn rank_tile(lane: Lane) -> u32 {
    let own = index_of_lane(lane);
    // Each subgroup counts in a row of its own. Narrow ones share a row, and take turns.
    let turns = max(GROUP_SIZE / ROWS / lane.width, 1u);
    let row = lane.subgroup / turns * DIGITS;
    for (var turn = 0u; turn < turns; turn++) {
        if lane.subgroup % turns == turn {
            for (var k = 0u; k < PER_LANE; k++) {
                let digit = digit_of(held[k]);
                let peers = find_peers(lane, digit);
                var earlier = 0u;
                if peers.before == 0u {
                    earlier = atomicAdd(&staged[row + digit], peers.count);
                }
                places[k] = subgroupShuffle(earlier, peers.leader) + peers.before;
            }
        }
        workgroupBarrier();
    }

    var row_counts: array<u32, ROWS>;
    var total = 0u;
    for (var r = 0u; r < ROWS; r++) {
        row_counts[r] = total;
        total += atomicLoad(&staged[r * DIGITS + own]);
    }
    let start = group_scan(lane, total).before;
    for (var r = 0u; r < ROWS; r++) {
        atomicStore(&staged[r * DIGITS + own], start + row_counts[r]);
    }
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        places[k] += atomicLoad(&staged[row + digit_of(held[k])]);
    }
    return start;
}

#else

fn position_in_tile(lane: Lane, k: u32) -> u32 {
    return k * GROUP_SIZE + lane.index;
}

// Fills `places`, and returns where the lane's digit starts in the sorted tile.
fn rank_tile(lane: Lane) -> u32 {
    // In place of a ballot, each lane sets its bit in the column of its digit.
    let row = lane.index / 32u;
    let bit = 1u << (lane.index % 32u);
    var total = 0u;
    for (var k = 0u; k < PER_LANE; k++) {
        let digit = digit_of(held[k]);
        atomicOr(&staged[row * DIGITS + digit], bit);
        workgroupBarrier();
        let lower = countOneBits(atomicLoad(&staged[row * DIGITS + digit]) & (bit - 1u));
        // The lane of each digit counts the bits above each row: a byte each, four to a word.
        var above = vec2(0u);
        var sum = 0u;
        for (var r = 0u; r < ROWS; r++) {
            above[r / 4u] |= sum << (r % 4u * 8u);
            sum += countOneBits(atomicLoad(&staged[r * DIGITS + lane.index]));
        }
        atomicStore(&staged[ROWS * DIGITS + lane.index], above.x);
        atomicStore(&staged[(ROWS + 1u) * DIGITS + lane.index], above.y);
        offsets[lane.index] = total;
        total += sum;
        workgroupBarrier();
        let packed = atomicLoad(&staged[(ROWS + row / 4u) * DIGITS + digit]);
        places[k] = offsets[digit] + ((packed >> (row % 4u * 8u)) & 0xffu) + lower;
        // Each lane takes back its own bit only, since others may be setting their next.
        atomicAnd(&staged[row * DIGITS + digit], ~bit);
    }
    let start = group_scan(lane, total).before;
    atomicStore(&staged[lane.index], start);
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        places[k] += atomicLoad(&staged[digit_of(held[k])]);
    }
    return start;
}

#endif

// Sorts a tile in workgroup memory, so that equal digits are written out in runs.
@compute @workgroup_size(GROUP_SIZE)
fn scatter(group: Group, lane: Lane) {
    let tile = index_of_group(group);
    if tile >= params.tiles {
        return;
    }
    let own = index_of_lane(lane);
    let first = tile * TILE;
    let len = params.len - first;
    for (var k = 0u; k < PER_LANE; k++) {
        held[k] = key_at(first + position_in_tile(lane, k));
    }
    for (var r = 0u; r < ROWS; r++) {
        atomicStore(&staged[r * DIGITS + own], 0u);
    }
    let in_earlier_tiles = counts[own * params.tiles + tile];
    let lesser = group_scan(lane, counts[DIGITS * params.tiles + own]).before;

    let start = rank_tile(lane);
    offsets[own] = lesser + in_earlier_tiles - start;
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        atomicStore(&staged[places[k]], held[k]);
    }
#ifdef VALUES
    for (var k = 0u; k < PER_LANE; k++) {
        held[k] = values[first + min(position_in_tile(lane, k), len - 1u)];
    }
#endif
    workgroupBarrier();
    var targets: array<u32, PER_LANE>;
    for (var k = 0u; k < PER_LANE; k++) {
        let place = k * GROUP_SIZE + own;
        let key = atomicLoad(&staged[place]);
        targets[k] = offsets[digit_of(key)] + place;
        if place < len {
            sorted_keys[targets[k]] = key;
        }
    }

#ifdef VALUES
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        atomicStore(&staged[places[k]], held[k]);
    }
    workgroupBarrier();
    for (var k = 0u; k < PER_LANE; k++) {
        let place = k * GROUP_SIZE + own;
        if place < len {
            sorted_values[targets[k]] = atomicLoad(&staged[place]);
        }
    }
#endif
}
