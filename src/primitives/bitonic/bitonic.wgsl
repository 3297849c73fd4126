// A bitonic sort whose comparisons all happen in workgroup memory, within blocks of 512 keys.

const BLOCK = 512u;
const TILE = 16u;
const SIGN = 0x80000000u;

struct KeyFormat {
    len: u32,
    // The masks that are XORed into a key whose top bit is clear or set, so that keys sort as
    // `u32`.
    flip_clear: u32,
    flip_set: u32,
}

struct Merge {
    // The distance in elements between the two keys of the first comparisons.
    first_distance: u32,
    // Keys whose index has this bit are put in descending order.
    descending: u32,
}

@group(0) @binding(0) var<uniform> order: KeyFormat;
@group(0) @binding(1) var<uniform> merge: Merge;
@group(0) @binding(2) var<uniform> shape: vec2<u32>;
@group(0) @binding(3) var<storage, read> input: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<u32>;

var<workgroup> block: array<u32, BLOCK>;

// Each thread compares one pair at each distance, from `first_distance` down to 1.
fn merge_block(first: u32, lane: u32, first_distance: u32, descending: u32) {
    for (var distance = first_distance; distance > 0u; distance /= 2u) {
        workgroupBarrier();
        let low = 2u * lane - (lane & (distance - 1u));
        let pair = vec2(block[low], block[low + distance]);
        if (pair.x > pair.y) == (((first + low) & descending) == 0u) {
            block[low] = pair.y;
            block[low + distance] = pair.x;
        }
    }
}

fn store_block(first: u32, lane: u32) {
    workgroupBarrier();
    output[first + lane] = block[lane];
    output[first + lane + BLOCK / 2u] = block[lane + BLOCK / 2u];
}

// Loads the keys, pads them with the greatest possible key, and sorts each block.
@compute @workgroup_size(BLOCK / 2u)
fn sort_blocks(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let first = group.x * BLOCK;
    for (var i = lane; i < BLOCK; i += BLOCK / 2u) {
        block[i] = 0xffffffffu;
        if first + i < order.len {
            let key = input[first + i];
            block[i] = key ^ select(order.flip_clear, order.flip_set, key >= SIGN);
        }
    }
    for (var size = 2u; size <= BLOCK; size *= 2u) {
        merge_block(first, lane, size / 2u, size);
    }
    store_block(first, lane);
}

@compute @workgroup_size(BLOCK / 2u)
fn merge_blocks(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let first = group.x * BLOCK;
    block[lane] = output[first + lane];
    block[lane + BLOCK / 2u] = output[first + lane + BLOCK / 2u];
    merge_block(first, lane, merge.first_distance, merge.descending);
    store_block(first, lane);
}

var<workgroup> tile: array<array<u32, TILE + 1u>, TILE>;

// `shape` holds the columns and the rows of the input.
@compute @workgroup_size(TILE, TILE)
fn transpose(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_id) lane: vec3<u32>) {
    let read = group.xy * TILE + lane.xy;
    if all(read < shape) {
        tile[lane.y][lane.x] = input[read.y * shape.x + read.x];
    }
    workgroupBarrier();
    let written = group.xy * TILE + lane.yx;
    if all(written < shape) {
        output[written.x * shape.y + written.y] = tile[lane.x][lane.y];
    }
}

@compute @workgroup_size(256)
fn store_keys(@builtin(global_invocation_id) id: vec3<u32>) {
    let ordered = input[id.x];
    output[id.x] = ordered ^ select(order.flip_set, order.flip_clear, ordered >= SIGN);
}
