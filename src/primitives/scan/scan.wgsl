// An exclusive prefix sum in three passes (reduce, then scan): `total_tiles`, `scan_totals` and
// `scan_tiles`.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan, index_of_group}

struct ScanParams {
    len: u32,
    tiles: u32,
    cap: u32,
}

const PER_LANE = 8u;
const TILE = PER_LANE * GROUP_SIZE;

@group(0) @binding(0) var<uniform> params: ScanParams;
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
fn total_tiles(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = index_of_group(group);
    let sums = group_scan(lane, sum_of_run(tile * TILE + lane * PER_LANE));
    if lane == 0u {
        starts[tile] = sums.total;
    }
}

// Replaces the tiles' totals with their prefix sums, and appends the whole sum. It runs as one
// workgroup.
@compute @workgroup_size(GROUP_SIZE)
fn scan_totals(@builtin(local_invocation_index) lane: u32) {
    let share = params.tiles / GROUP_SIZE + 1u;
    let first = lane * share;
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
    if lane == 0u {
        starts[params.tiles] = sums.total;
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn scan_tiles(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = index_of_group(group);
    let first = tile * TILE + lane * PER_LANE;
    var before = group_scan(lane, sum_of_run(first)).before + starts[tile];
    for (var i = first; i < min(first + PER_LANE, params.len); i++) {
        let value = values[i];
        values[i] = before;
        before += value;
    }
}
