// Each workgroup combines its share of the input into one word of the output.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_group, index_of_thread}

struct ReduceParams {
    len: u32,
    groups: u32,
    scalar: u32,
    operation: u32,
}

// `mod.rs` appends the `SCALAR_*` constants, and `SUM` and `MIN`.

const SIGN = 0x80000000u;
const INFINITE = 0x7f800000u;

@group(0) @binding(0) var<uniform> params: ReduceParams;
@group(0) @binding(1) var<storage, read> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;

var<workgroup> partial: array<u32, GROUP_SIZE>;

fn identity() -> u32 {
    if params.operation == SUM {
        return 0u;
    }
    var extremes = vec2(0u, 0xffffffffu);
    if params.scalar == SCALAR_SIGNED {
        extremes = vec2(SIGN, ~SIGN);
    } else if params.scalar == SCALAR_FLOAT {
        extremes = vec2(SIGN | INFINITE, INFINITE);
    }
    return select(extremes.x, extremes.y, params.operation == MIN);
}

// Maps a value's bits to a `u32` of the same order. Floats are compared this way because a GPU need
// not handle infinities or NaN in float operations.
fn rank(bits: u32) -> u32 {
    if params.scalar == SCALAR_FLOAT && bits >= SIGN {
        return ~bits;
    }
    return select(bits ^ SIGN, bits, params.scalar == SCALAR_UNSIGNED);
}

fn combine(kept: u32, next: u32) -> u32 {
    let is_float = params.scalar == SCALAR_FLOAT;
    if params.operation == SUM {
        return select(kept + next, bitcast<u32>(bitcast<f32>(kept) + bitcast<f32>(next)), is_float);
    }
    let is_nan = is_float && (next & ~SIGN) > INFINITE;
    return select(kept, next, !is_nan && (rank(next) < rank(kept)) == (params.operation == MIN));
}

@compute @workgroup_size(GROUP_SIZE)
fn reduce(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    var value = identity();
    for (var i = index_of_thread(group, lane); i < params.len; i += params.groups * GROUP_SIZE) {
        value = combine(value, input[i]);
    }
    partial[lane] = value;
    for (var half = GROUP_SIZE / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if lane < half {
            partial[lane] = combine(partial[lane], partial[lane + half]);
        }
    }
    if lane == 0u {
        output[index_of_group(group)] = partial[0];
    }
}
