// Copies evenly spaced rows of words end to end. Copy commands would each wait for the one before, and dispatches do not.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_group}

// Where the rows are in `source`, in words.
struct Rows {
    first: u32,
    stride: u32,
    len: u32,
    count: u32,
}

@group(0) @binding(0) var<uniform> rows: Rows;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> kept: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn keep_rows(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tiles = (rows.len + TILE_WORDS - 1u) / TILE_WORDS;
    let row = index_of_group(group) / tiles;
    let first = index_of_group(group) % tiles * TILE_WORDS + lane;
    if row >= rows.count {
        return;
    }
    // All loads come first, so that they are on their way together.
    var words: array<u32, TILE_WORDS / GROUP_SIZE>;
    for (var n = 0u; n < TILE_WORDS / GROUP_SIZE; n++) {
        words[n] = source[rows.first + row * rows.stride + min(first + n * GROUP_SIZE, rows.len - 1u)];
    }
    for (var n = 0u; n < TILE_WORDS / GROUP_SIZE; n++) {
        if first + n * GROUP_SIZE < rows.len {
            kept[row * rows.len + first + n * GROUP_SIZE] = words[n];
        }
    }
}
