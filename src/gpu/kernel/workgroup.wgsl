// Thread indices, and sums and bounds across a workgroup of GROUP_SIZE threads.
//
// Functions named `group_*` hold barriers: every thread of the workgroup must call them together.
#define_import_path bevy_motes::workgroup

const GROUP_SIZE: u32 = 256u;

// Apart from `Lane`, because browsers treat a whole struct as divergent if one member is.
struct Group {
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
}

struct Lane {
#ifdef SUBGROUPS
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) width: u32,
    @builtin(subgroup_invocation_id) index: u32,
#else
    @builtin(local_invocation_index) index: u32,
#endif
}

// Large dispatches are folded into rows, so the last few indices may be surplus.
fn index_of_group(group: Group) -> u32 {
    return group.id.y * group.count.x + group.id.x;
}

// The lanes of a subgroup get consecutive indices, which `local_invocation_index` does not promise.
fn index_of_lane(lane: Lane) -> u32 {
#ifdef SUBGROUPS
    return lane.subgroup * lane.width + lane.index;
#else
    return lane.index;
#endif
}

fn index_of_thread(group: Group, lane: Lane) -> u32 {
    return index_of_group(group) * GROUP_SIZE + index_of_lane(lane);
}

struct Sums {
    // Of the lanes before this one.
    before: u32,
    total: u32,
}

var<workgroup> partial_sums: array<u32, GROUP_SIZE>;

fn group_scan(lane: Lane, value: u32) -> Sums {
    return group_scan_of(GROUP_SIZE, lane, value);
}

// For a workgroup of so many threads, which is a power of two up to GROUP_SIZE.
fn group_scan_of(threads: u32, lane: Lane, value: u32) -> Sums {
#ifdef SUBGROUPS
    let within = subgroupInclusiveAdd(value);
    if lane.index == min(lane.width, threads) - 1u {
        partial_sums[lane.subgroup] = within;
    }
    workgroupBarrier();
    var sums = Sums(within - value, 0u);
    for (var other = 0u; other < max(threads / lane.width, 1u); other++) {
        let part = partial_sums[other];
        sums.before += select(0u, part, other < lane.subgroup);
        sums.total += part;
    }
#else
    var within = value;
    partial_sums[lane.index] = within;
    workgroupBarrier();
    for (var reach = 1u; reach < threads; reach *= 2u) {
        if lane.index >= reach {
            within += partial_sums[lane.index - reach];
        }
        workgroupBarrier();
        partial_sums[lane.index] = within;
        workgroupBarrier();
    }
    let sums = Sums(within - value, partial_sums[threads - 1u]);
#endif
    workgroupBarrier();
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

// A box and a top speed, whose seven words only ever grow, so `atomicMax` merges them in any order.
// Zero is empty.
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
fn group_extent(lane: Lane, own: Extent) -> u32 {
    let index = index_of_lane(lane);
    if index < 7u {
        atomicStore(&merged_extent[index], 0u);
    }
    workgroupBarrier();
#ifdef SUBGROUPS
    let extent = Extent(subgroupMax(own.inverted_low), subgroupMax(own.high), subgroupMax(own.speed));
    let speaks = lane.index == 0u;
#else
    let extent = own;
    let speaks = true;
#endif
    if speaks {
        atomicMax(&merged_extent[0], extent.inverted_low.x);
        atomicMax(&merged_extent[1], extent.inverted_low.y);
        atomicMax(&merged_extent[2], extent.inverted_low.z);
        atomicMax(&merged_extent[3], extent.high.x);
        atomicMax(&merged_extent[4], extent.high.y);
        atomicMax(&merged_extent[5], extent.high.z);
        atomicMax(&merged_extent[6], extent.speed);
    }
    workgroupBarrier();
    return atomicLoad(&merged_extent[min(index, 6u)]);
}
