// Transposes one tile in workgroup memory, so that both the reads and the writes go along rows.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_group}

struct TransposeParams {
    rows: u32,
    columns: u32,
    // The size of one element, in 32-bit words.
    words: u32,
}

const SIDE = 32u;
const ROWS_AT_ONCE = GROUP_SIZE / SIDE;

@group(0) @binding(0) var<uniform> params: TransposeParams;
@group(0) @binding(1) var<storage, read> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;

// A padding word in each row avoids bank conflicts when a column is read.
var<workgroup> tile: array<array<u32, SIDE + 1u>, SIDE>;

@compute @workgroup_size(GROUP_SIZE)
fn transpose(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let across = (params.columns + SIDE - 1u) / SIDE;
    let corner = SIDE * vec2(index_of_group(group) % across, index_of_group(group) / across);
    let local = vec2(lane % SIDE, lane / SIDE);
    let size = vec2(params.columns, params.rows);
    for (var word = 0u; word < params.words; word++) {
        for (var y = local.y; y < SIDE; y += ROWS_AT_ONCE) {
            let at = corner + vec2(local.x, y);
            if all(at < size) {
                tile[y][local.x] = input[(at.y * params.columns + at.x) * params.words + word];
            }
        }
        workgroupBarrier();
        for (var x = local.y; x < SIDE; x += ROWS_AT_ONCE) {
            let at = corner + vec2(x, local.x);
            if all(at < size) {
                output[(at.x * params.rows + at.y) * params.words + word] = tile[local.x][x];
            }
        }
        workgroupBarrier();
    }
}
