// A bitonic sort whose comparisons all happen in workgroup memory, within blocks of 512 keys.

const BLOCK = 512u;
const TILE = 16u;
const SIGN = 0x80000000u;

struct Keys {
    len: u32,
    // XORed into keys whose top bit is clear and set, to put them in unsigned order.
    flip_clear: u32,
    flip_set: u32,
}

struct Merge {
    // The distance of the first comparisons.
    reach: u32,
    // Keys whose index has this bit are put in descending order.
    descending: u32,
}

@group(0) @binding(0) var<uniform> order: Keys;
@group(0) @binding(1) var<uniform> merge: Merge;
@group(0) @binding(2) var<uniform> shape: vec2<u32>;
@group(0) @binding(3) var<storage, read> input: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<u32>;

var<workgroup> block: array<u32, BLOCK>;

// Each thread compares one pair at each distance, from `reach` down to 1.
fn merge_block(first: u32, own: u32, reach: u32, descending: u32) {
    for (var distance = reach; distance > 0u; distance /= 2u) {
        workgroupBarrier();
        let low = 2u * own - (own & (distance - 1u));
        let pair = vec2(block[low], block[low + distance]);
        if (pair.x > pair.y) == (((first + low) & descending) == 0u) {
            block[low] = pair.y;
            block[low + distance] = pair.x;
        }
    }
}

fn store_block(first: u32, own: u32) {
    workgroupBarrier();
    output[first + own] = block[own];
    output[first + own + BLOCK / 2u] = block[own + BLOCK / 2u];
}

// Loads the keys, pads them with the greatest, and sorts each block.
@compute @workgroup_size(BLOCK / 2u)
fn sort_blocks(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) own: u32) {
    let first = group.x * BLOCK;
    for (var i = own; i < BLOCK; i += BLOCK / 2u) {
        block[i] = 0xffffffffu;
        if first + i < order.len {
            let key = input[first + i];
            block[i] = key ^ select(order.flip_clear, order.flip_set, key >= SIGN);
        }
    }
    for (var size = 2u; size <= BLOCK; size *= 2u) {
        merge_block(first, own, size / 2u, size);
    }
    store_block(first, own);
}

@compute @workgroup_size(BLOCK / 2u)
fn merge_blocks(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) own: u32) {
    let first = group.x * BLOCK;
    block[own] = output[first + own];
    block[own + BLOCK / 2u] = output[first + own + BLOCK / 2u];
    merge_block(first, own, merge.reach, merge.descending);
    store_block(first, own);
}

var<workgroup> tile: array<array<u32, TILE + 1u>, TILE>;

// `shape` holds the columns and the rows of the input.
@compute @workgroup_size(TILE, TILE)
fn transpose(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_id) own: vec3<u32>) {
    let read = group.xy * TILE + own.xy;
    if all(read < shape) {
        tile[own.y][own.x] = input[read.y * shape.x + read.x];
    }
    workgroupBarrier();
    let written = group.xy * TILE + own.yx;
    if all(written < shape) {
        output[written.x * shape.y + written.y] = tile[own.x][own.y];
    }
}

@compute @workgroup_size(256)
fn store_keys(@builtin(global_invocation_id) id: vec3<u32>) {
    let ordered = input[id.x];
    output[id.x] = ordered ^ select(order.flip_set, order.flip_clear, ordered >= SIGN);
}
