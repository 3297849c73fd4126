#import bevy_motes::workgroup::{GROUP_SIZE, Group, Lane, group_scan, index_of_group, index_of_lane}

struct Params {
    len: u32,
    tiles: u32,
    cap: u32,
}

const PER_LANE = 8u;
const TILE = PER_LANE * GROUP_SIZE;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;
@group(0) @binding(2) var<storage, read_write> starts: array<u32>;

fn sum_of_run(first: u32) -> u32 {
    var sum = 0u;
    for (var i = first; i < min(first + PER_LANE, params.len); i++) {
        sum += min(values[i], params.cap);
    }
    return sum;
}

@compute @workgroup_size(GROUP_SIZE)
fn total_tiles(group: Group, lane: Lane) {
    let tile = index_of_group(group);
    let sums = group_scan(lane, sum_of_run(tile * TILE + index_of_lane(lane) * PER_LANE));
    if index_of_lane(lane) == 0u && tile < params.tiles {
        starts[tile] = sums.total;
    }
}

// One workgroup.
@compute @workgroup_size(GROUP_SIZE)
fn scan_totals(lane: Lane) {
    let share = params.tiles / GROUP_SIZE + 1u;
    let first = index_of_lane(lane) * share;
    let end = min(first + share, params.tiles);
    var sum = 0u;
    for (var tile = first; tile < end; tile++) {
        sum += starts[tile];
    }
    let sums = group_scan(lane, sum);
    var before = sums.before;
    for (var tile = first; tile < end; tile++) {
        let total = starts[tile];
        starts[tile] = before;
        before += total;
    }
    if index_of_lane(lane) == 0u {
        starts[params.tiles] = sums.total;
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn scan_tiles(group: Group, lane: Lane) {
    let tile = index_of_group(group);
    let first = tile * TILE + index_of_lane(lane) * PER_LANE;
    var before = group_scan(lane, sum_of_run(first)).before + starts[min(tile, params.tiles)];
    for (var i = first; i < min(first + PER_LANE, params.len); i++) {
        let value = values[i];
        values[i] = before;
        before += value;
    }
}
