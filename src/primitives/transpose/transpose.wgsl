// Turns one tile in workgroup memory, so that both the reads and the writes go along rows.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_group}

struct Params {
    rows: u32,
    columns: u32,
    // In one element.
    words: u32,
}

const SIDE = 32u;
const ROWS_AT_ONCE = GROUP_SIZE / SIDE;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;

// A spare word in each row keeps a column out of any one bank.
var<workgroup> tile: array<array<u32, SIDE + 1u>, SIDE>;

@compute @workgroup_size(GROUP_SIZE)
fn transpose(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let across = (params.columns + SIDE - 1u) / SIDE;
    let corner = SIDE * vec2(index_of_group(group) % across, index_of_group(group) / across);
    let own = vec2(lane % SIDE, lane / SIDE);
    let size = vec2(params.columns, params.rows);
    for (var word = 0u; word < params.words; word++) {
        for (var y = own.y; y < SIDE; y += ROWS_AT_ONCE) {
            let at = corner + vec2(own.x, y);
            if all(at < size) {
                tile[y][own.x] = input[(at.y * params.columns + at.x) * params.words + word];
            }
        }
        workgroupBarrier();
        for (var x = own.y; x < SIDE; x += ROWS_AT_ONCE) {
            let at = corner + vec2(x, own.x);
            if all(at < size) {
                output[(at.x * params.rows + at.y) * params.words + word] = tile[own.x][x];
            }
        }
        workgroupBarrier();
    }
}
