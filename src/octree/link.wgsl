// Turns sorted keys into nodes.
//
// A point starts a node on each level at which its cell differs from that of the point before, down
// to the first level whose cell holds no more than LEAF_SIZE points. A prefix sum of those counts
// numbers the nodes in depth-first order.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan, index_of_group, index_of_thread}
#import bevy_motes::octree::types::{KeySpace, LEAF, LEAF_SIZE, LEVELS, Node, NodeBox, TreeHeader}
#import bevy_motes::octree::summary::{side_of, summarise}

struct LinkParams {
    tiles: u32,
    point_capacity: u32,
    node_capacity: u32,
    // A tree of few points may still have this many nodes.
    usual_nodes: u32,
}

const PER_LANE = 4u;
const TILE = PER_LANE * GROUP_SIZE;

@group(0) @binding(0) var<uniform> params: LinkParams;
@group(0) @binding(1) var<storage, read> key_space: KeySpace;
@group(0) @binding(2) var<storage, read> high_keys: array<u32>;
@group(0) @binding(3) var<storage, read> low_keys: array<u32>;
// For each point, the range of levels on which it starts nodes: the first level in the low byte,
// and one past the last in the byte above.
@group(0) @binding(4) var<storage, read_write> spans: array<u32>;
// For each depth, a row with the number of nodes in each tile if the tree is that deep. A last row
// holds the index of each tile's first node.
@group(0) @binding(5) var<storage, read_write> tile_nodes: array<u32>;
// For each point, the number of nodes that start before it.
@group(0) @binding(6) var<storage, read_write> node_starts: array<u32>;
@group(0) @binding(7) var<storage, read_write> tree: TreeHeader;
@group(0) @binding(8) var<storage, read_write> nodes: array<Node>;
@group(0) @binding(9) var<storage, read_write> boxes: array<NodeBox>;
// Bindings 10 and 11 are those of `summary.wgsl`.
@group(0) @binding(12) var<storage, read_write> node_moments: array<vec2<u32>>;

// The number of levels on which two points share a cell. It is at least 1, for the root, or 0 if
// one of the points does not exist.
fn shared_levels(a: u32, b: u32) -> u32 {
    if max(a, b) >= key_space.count {
        return 0u;
    }
    let high = high_keys[a] ^ high_keys[b];
    if high != 0u {
        return 1u + (countLeadingZeros(high) - 2u) / 3u;
    }
    return 11u + (countLeadingZeros(low_keys[a] ^ low_keys[b]) - 2u) / 3u;
}

// For each run of LEAF_SIZE + 1 points that touches the tile, the number of levels on which it fits
// in one cell. Such a cell is too full to be a leaf.
var<workgroup> crowded: array<u32, TILE + LEAF_SIZE>;
var<workgroup> nodes_on_level: array<atomic<u32>, LEVELS>;

// Finds the levels on which each point starts nodes, and counts each tile's nodes for every depth.
@compute @workgroup_size(GROUP_SIZE)
fn find_spans(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = index_of_group(group);
    for (var i = lane; i < TILE + LEAF_SIZE; i += GROUP_SIZE) {
        // Before the first point this wraps, and reads as a point that does not exist.
        crowded[i] = shared_levels(tile * TILE + i - LEAF_SIZE, tile * TILE + i);
    }
    if lane < LEVELS {
        atomicStore(&nodes_on_level[lane], 0u);
    }
    workgroupBarrier();
    for (var i = lane; i < TILE; i += GROUP_SIZE) {
        let point = tile * TILE + i;
        if point < key_space.count {
            var split_levels = 0u;
            for (var run = 0u; run <= LEAF_SIZE; run++) {
                split_levels = max(split_levels, crowded[i + run]);
            }
            let first = shared_levels(point - 1u, point);
            let end = min(split_levels + 1u, LEVELS);
            spans[point] = first | (end << 8u);
            for (var level = first; level < end; level++) {
                atomicAdd(&nodes_on_level[level], 1u);
            }
        }
    }
    workgroupBarrier();
    if lane < LEVELS {
        var sum = 0u;
        for (var level = 0u; level <= lane; level++) {
            sum += atomicLoad(&nodes_on_level[level]);
        }
        tile_nodes[lane * params.tiles + tile] = sum;
    }
}

fn sum_of_tiles(depth: u32, first: u32, end: u32) -> u32 {
    var sum = 0u;
    for (var tile = first; tile < end; tile++) {
        sum += tile_nodes[depth * params.tiles + tile];
    }
    return sum;
}

// Chooses the greatest depth whose nodes fit, and numbers the first node of each tile. It runs as
// one workgroup.
@compute @workgroup_size(GROUP_SIZE)
fn choose_depth(@builtin(local_invocation_index) lane: u32) {
    let share = params.tiles / GROUP_SIZE + 1u;
    let first = lane * share;
    let end = min(first + share, params.tiles);
    if lane < LEVELS {
        atomicStore(&nodes_on_level[lane], 0u);
    }
    workgroupBarrier();
    var sums: array<u32, LEVELS>;
    for (var tile = first; tile < end; tile++) {
        for (var depth = 0u; depth < LEVELS; depth++) {
            sums[depth] += tile_nodes[depth * params.tiles + tile];
        }
    }
    for (var depth = 0u; depth < LEVELS; depth++) {
        if sums[depth] != 0u {
            atomicAdd(&nodes_on_level[depth], sums[depth]);
        }
    }
    workgroupBarrier();
    let most_nodes = min(params.node_capacity, max(params.usual_nodes, key_space.count - key_space.count / 8u));
    var full_depth = 0u;
    var depth = 0u;
    for (var level = 1u; level < LEVELS; level++) {
        let total = atomicLoad(&nodes_on_level[level]);
        if total > atomicLoad(&nodes_on_level[level - 1u]) {
            full_depth = level;
            depth = select(depth, level, total <= most_nodes);
        }
    }

    let numbered = group_scan(lane, sum_of_tiles(depth, first, end));
    var before = numbered.before;
    for (var tile = first; tile < end; tile++) {
        tile_nodes[LEVELS * params.tiles + tile] = before;
        before += tile_nodes[depth * params.tiles + tile];
    }
    if lane == 0u {
        tree.node_count = numbered.total;
        tree.depth = depth;
        tree.full_depth = full_depth;
        atomicStore(&tree.approximated, 0u);
    }
}

// The levels `x..y` on which a point starts nodes, at the chosen depth.
fn span_of(point: u32) -> vec2<u32> {
    if point >= key_space.count {
        return vec2(0u);
    }
    let first = spans[point] & 0xffu;
    return vec2(first, max(first, min(spans[point] >> 8u, tree.depth + 1u)));
}

// Numbers the nodes. Each node's first point is stored in its box's `count`, for `link_nodes`.
@compute @workgroup_size(GROUP_SIZE)
fn number_nodes(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = index_of_group(group);
    let first = tile * TILE + lane * PER_LANE;
    var count = 0u;
    for (var k = 0u; k < PER_LANE; k++) {
        let span = span_of(first + k);
        count += span.y - span.x;
    }
    var node = group_scan(lane, count).before + tile_nodes[LEVELS * params.tiles + tile];
    for (var point = first; point < min(first + PER_LANE, key_space.count); point++) {
        node_starts[point] = node;
        let span = span_of(point);
        for (var level = span.x; level < span.y; level++) {
            boxes[node].count = point;
            boxes[node].level = level;
            node++;
        }
    }
}

// One past the last point in the cell of `first`. Most cells are small, so this is an exponential
// search.
fn end_of_cell(first: u32, level: u32) -> u32 {
    var inside = first;
    var stride = 4u;
    while shared_levels(first, inside + stride) > level {
        inside += stride;
        stride *= 2u;
    }
    for (stride /= 2u; stride > 0u; stride /= 2u) {
        inside += select(0u, stride, shared_levels(first, inside + stride) > level);
    }
    return inside + 1u;
}

// Finds each node's range of points, and writes its first point, its count and its link.
@compute @workgroup_size(GROUP_SIZE)
fn link_nodes(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let node = index_of_thread(group, lane);
    if node >= tree.node_count {
        return;
    }
    let first = boxes[node].count;
    let end = end_of_cell(first, boxes[node].level);
    var next = tree.node_count;
    if end < key_space.count {
        next = node_starts[end];
    }
    boxes[node].count = end - first;
    nodes[node].first = first;
    nodes[node].link = select(next, LEAF | (end - first), next == node + 1u);
}

// Writes each node's mass and bounding box, and with MOMENTS its packed second moments.
@compute @workgroup_size(GROUP_SIZE)
fn fill_nodes(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let node = index_of_thread(group, lane);
    if node >= tree.node_count {
        return;
    }
    let first = nodes[node].first;
    let summary = summarise(first, first + boxes[node].count, params.point_capacity);
    nodes[node].body = summary.body;
    nodes[node].side = side_of(summary);
    nodes[node].offset = length(summary.body.xyz - summary.low - 0.5 * (summary.high - summary.low));
    boxes[node].low = summary.low;
    boxes[node].high = summary.high;
#ifdef MOMENTS
    node_moments[node] = vec2(summary.squares, summary.pairs);
#endif
}
