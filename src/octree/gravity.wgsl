// Barnes-Hut gravity: one thread a body, walking the nodes in order with no stack.
//
// With subgroups, a node is opened for all lanes if any needs it. The lanes then never diverge and
// every load is a broadcast, and no body gets a coarser answer than on its own.
#import bevy_motes::workgroup::{GROUP_SIZE, Group, Lane, index_of_thread}
#import bevy_motes::octree::types::{Frame, LEAF, Node, Tree}

struct Params {
    constant: f32,
    softening: f32,
    inverse_theta: f32,
    first_word: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> frame: Frame;
@group(0) @binding(2) var<storage, read_write> tree: Tree;
@group(0) @binding(3) var<storage, read> nodes: array<Node>;
@group(0) @binding(4) var<storage, read> points: array<vec4<f32>>;
@group(0) @binding(5) var<storage, read_write> accelerations: array<f32>;

// The floor on `spread` and the cap on the factor keep a body's pull on itself at exactly zero.
fn pull(offset: vec3<f32>, mass: f32, spread: f32) -> vec3<f32> {
    let inverse = inverseSqrt(fma(offset.x, offset.x, fma(offset.y, offset.y, fma(offset.z, offset.z, spread))));
    return offset * min(mass * inverse * inverse * inverse, 1e37);
}

fn pull_of_point(index: u32, position: vec3<f32>, spread: f32) -> vec3<f32> {
    let point = points[index];
    return pull(point.xyz - position, point.w, spread);
}

// Some software drivers end all loops after 65,535 rounds. That must not pass unseen.
var<private> cut_short: bool;

fn pull_of_run(first: u32, end: u32, position: vec3<f32>, spread: f32) -> vec3<f32> {
    var sum = vec3(0.0);
    var i = first;
    for (; i + 4u <= end; i += 4u) {
        sum += pull_of_point(i, position, spread);
        sum += pull_of_point(i + 1u, position, spread);
        sum += pull_of_point(i + 2u, position, spread);
        sum += pull_of_point(i + 3u, position, spread);
    }
    cut_short |= i + 4u <= end;
    if i + 2u <= end {
        sum += pull_of_point(i, position, spread);
        sum += pull_of_point(i + 1u, position, spread);
        i += 2u;
    }
    if i < end {
        sum += pull_of_point(i, position, spread);
    }
    return sum;
}

fn any_lane(wish: bool) -> bool {
#ifdef SUBGROUPS
    return subgroupAny(wish);
#else
    return wish;
#endif
}

fn walk(position: vec3<f32>, spread: f32) -> vec3<f32> {
    // Only points that the keys cannot tell apart make a leaf this large. Summing them all costs
    // the count times this at most: about 2^33 pairs.
    let largest_leaf = max(4096u, 2u * (0xffffffffu / frame.count));
    let node_count = tree.node_count;
    var sum = vec3(0.0);
    var index = 0u;
    while index < node_count {
        let node = nodes[index];
        let offset = node.body.xyz - position;
        let reach = fma(node.side, params.inverse_theta, node.offset);
        let is_leaf = node.link >= LEAF;
        index++;
        if !any_lane(dot(offset, offset) < reach * reach) {
            sum += pull(offset, node.body.w, spread);
            index = select(node.link, index, is_leaf);
        } else if is_leaf {
            let count = node.link - LEAF;
            if count <= largest_leaf {
                sum += pull_of_run(node.first, node.first + count, position, spread);
            } else {
                sum += pull(offset, node.body.w, spread + 0.25 * node.side * node.side);
                cut_short |= 32.0 * node.side > params.softening;
            }
        }
    }
    cut_short |= index < node_count;
    return sum;
}

@compute @workgroup_size(GROUP_SIZE)
fn attract(group: Group, lane: Lane) {
    let body = index_of_thread(group, lane);
    let count = frame.count;
    if body / GROUP_SIZE * GROUP_SIZE >= count {
        return;
    }
    // Surplus lanes follow the last body, so that they can vote without changing the outcome.
    let position = points[min(body, count - 1u)].xyz;
    let spread = max(params.softening * params.softening, 1e-36);
    cut_short = false;
#ifdef DIRECT
    let sum = pull_of_run(0u, count, position, spread);
#else
    let sum = walk(position, spread);
#endif
    if body < count {
        accelerations[params.first_word + 3u * body] = params.constant * sum.x;
        accelerations[params.first_word + 3u * body + 1u] = params.constant * sum.y;
        accelerations[params.first_word + 3u * body + 2u] = params.constant * sum.z;
        if cut_short {
            atomicAdd(&tree.approximated, 1u);
        }
    }
}
