// Thread indices, and sums and bounds across a workgroup of GROUP_SIZE threads.
//
// Functions named `group_*` hold barriers: every thread of the workgroup must call them together.
//
// Entry points take their built-in values as plain arguments. Naga's HLSL drops or mixes up those that
// are members of a struct.
#define_import_path bevy_motes::workgroup

const GROUP_SIZE: u32 = 256u;

// A large or slow dispatch is cut into slices, and this is the first workgroup of the one that runs.
@group(90) @binding(902) var<uniform> motes_first_group: u32;

// The workgroup's place in the whole dispatch. `group` is its `workgroup_id`, which counts within the slice.
fn index_of_group(group: vec3<u32>) -> u32 {
    return motes_first_group + group.x;
}

// `lane` is the thread's `local_invocation_index`.
fn index_of_thread(group: vec3<u32>, lane: u32) -> u32 {
    return index_of_group(group) * GROUP_SIZE + lane;
}

struct Sums {
    // The sum over the lanes before this one.
    before: u32,
    total: u32,
}

var<workgroup> lane_values: array<u32, GROUP_SIZE>;
var<workgroup> row_sums: array<u32, 16>;

// The exclusive prefix sum of `value` over the workgroup.
fn group_scan(lane: u32, value: u32) -> Sums {
    return group_scan_of(16u, lane, value);
}

// As `group_scan`, for a workgroup of `side` times `side` threads, where `side` is at most 16. The lanes
// form a square, and each adds the values in its own row, and then the sums of all rows.
fn group_scan_of(side: u32, lane: u32, value: u32) -> Sums {
    let row = lane / side;
    let column = lane % side;
    lane_values[lane] = value;
    workgroupBarrier();
    var sums = Sums(0u, 0u);
    for (var other = 0u; other < side; other++) {
        sums.before += select(0u, lane_values[row * side + other], other < column);
    }
    if column == side - 1u {
        row_sums[row] = sums.before + value;
    }
    workgroupBarrier();
    for (var other = 0u; other < side; other++) {
        let sum = row_sums[other];
        sums.before += select(0u, sum, other < row);
        sums.total += sum;
    }
    return sums;
}

// Maps floats to integers of the same order.
fn to_ordered(value: vec3<f32>) -> vec3<u32> {
    let bits = bitcast<vec3<u32>>(value);
    return select(bits | vec3(0x80000000u), ~bits, bits >= vec3(0x80000000u));
}

fn from_ordered(code: vec3<u32>) -> vec3<f32> {
    return bitcast<vec3<f32>>(select(~code, code & vec3(0x7fffffffu), code >= vec3(0x80000000u)));
}

// A bounding box and a top speed, encoded so that their seven words only ever grow. `atomicMax`
// thus merges them in any order. All zeros is the empty box.
struct Extent {
    inverted_low: vec3<u32>,
    high: vec3<u32>,
    // The bits of the largest component of any velocity.
    speed: u32,
}

fn extend(extent: Extent, position: vec3<f32>) -> Extent {
    let code = to_ordered(position);
    return Extent(max(extent.inverted_low, ~code), max(extent.high, code), extent.speed);
}

var<workgroup> merged_extent: array<atomic<u32>, 7>;

// Merges the boxes of all lanes. Each of the first seven lanes gets one word of the result.
fn group_extent(lane: u32, extent: Extent) -> u32 {
    if lane < 7u {
        atomicStore(&merged_extent[lane], 0u);
    }
    workgroupBarrier();
    atomicMax(&merged_extent[0], extent.inverted_low.x);
    atomicMax(&merged_extent[1], extent.inverted_low.y);
    atomicMax(&merged_extent[2], extent.inverted_low.z);
    atomicMax(&merged_extent[3], extent.high.x);
    atomicMax(&merged_extent[4], extent.high.y);
    atomicMax(&merged_extent[5], extent.high.z);
    atomicMax(&merged_extent[6], extent.speed);
    workgroupBarrier();
    return atomicLoad(&merged_extent[min(lane, 6u)]);
}
