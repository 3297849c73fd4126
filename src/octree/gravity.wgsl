// Barnes-Hut gravity. A thread takes four neighbouring bodies through the nodes in order, with no stack.
//
// A node is opened for all four if any needs it, and with subgroups for all lanes. The lanes then never
// diverge and every load is a broadcast, and no body gets a coarser answer than on its own.
#import bevy_motes::workgroup::{Group, Lane, index_of_group, index_of_lane}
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

// As in `gravity.rs`. Walks differ in length, and a workgroup holds its place until its last has ended.
const THREADS = 64u;
const BODIES = 4u;

alias Each = vec4<f32>;

// A vector for each body.
struct Vectors {
    x: Each,
    y: Each,
    z: Each,
}

// From each body to one place.
struct Gaps {
    offsets: Vectors,
    // With `spread` added.
    squared: Each,
}

var<private> bodies: Vectors;
var<private> sums: Vectors;
// The square of the softening.
var<private> spread: f32;
// Some software drivers end all loops after 65,535 rounds. That must not pass unseen.
var<private> cut_short: bool;

fn gaps_to(place: vec3<f32>) -> Gaps {
    let to = Vectors(place.x - bodies.x, place.y - bodies.y, place.z - bodies.z);
    return Gaps(to, fma(to.x, to.x, fma(to.y, to.y, fma(to.z, to.z, Each(spread)))));
}

// The floor on `spread` and the cap on the factor keep a body's pull on itself at exactly zero.
fn pull(gaps: Gaps, mass: f32) {
    let inverse = inverseSqrt(gaps.squared);
    let factor = min(mass * inverse * inverse * inverse, Each(1e37));
    let to = gaps.offsets;
    sums = Vectors(fma(to.x, factor, sums.x), fma(to.y, factor, sums.y), fma(to.z, factor, sums.z));
}

fn pull_of_point(index: u32) {
    let point = points[index];
    pull(gaps_to(point.xyz), point.w);
}

fn pull_of_run(first: u32, end: u32) {
    var i = first;
    for (; i + 4u <= end; i += 4u) {
        pull_of_point(i);
        pull_of_point(i + 1u);
        pull_of_point(i + 2u);
        pull_of_point(i + 3u);
    }
    cut_short |= i + 4u <= end;
    if i + 2u <= end {
        pull_of_point(i);
        pull_of_point(i + 1u);
        i += 2u;
    }
    if i < end {
        pull_of_point(i);
    }
}

fn any_lane(wish: bool) -> bool {
#ifdef SUBGROUPS
    return subgroupAny(wish);
#else
    return wish;
#endif
}

fn walk() {
    // Only points that the keys cannot tell apart make a leaf this large. Summing them all costs
    // the count times this at most: about 2^33 pairs.
    let largest_leaf = max(4096u, 2u * (0xffffffffu / frame.count));
    let node_count = tree.node_count;
    var index = 0u;
    while index < node_count {
        let node = nodes[index];
        let gaps = gaps_to(node.body.xyz);
        let reach = fma(node.side, params.inverse_theta, node.offset);
        let is_leaf = node.link >= LEAF;
        index++;
        if !any_lane(any(gaps.squared < Each(fma(reach, reach, spread)))) {
            pull(gaps, node.body.w);
            index = select(node.link, index, is_leaf);
        } else if is_leaf {
            let count = node.link - LEAF;
            if count <= largest_leaf {
                pull_of_run(node.first, node.first + count);
            } else {
                pull(Gaps(gaps.offsets, gaps.squared + 0.25 * node.side * node.side), node.body.w);
                cut_short |= 32.0 * node.side > params.softening;
            }
        }
    }
    cut_short |= index < node_count;
}

@compute @workgroup_size(THREADS)
fn attract(group: Group, lane: Lane) {
    let count = frame.count;
    if index_of_group(group) * THREADS * BODIES >= count {
        return;
    }
    let first = (index_of_group(group) * THREADS + index_of_lane(lane)) * BODIES;
    for (var k = 0u; k < BODIES; k++) {
        // Surplus places hold the last body, so that they can vote without changing the outcome.
        let position = points[min(first + k, count - 1u)];
        bodies.x[k] = position.x;
        bodies.y[k] = position.y;
        bodies.z[k] = position.z;
    }
    sums = Vectors();
    spread = max(params.softening * params.softening, 1e-36);
    cut_short = false;
#ifdef DIRECT
    pull_of_run(0u, count);
#else
    walk();
#endif
    for (var k = 0u; k < BODIES; k++) {
        if first + k < count {
            let at = params.first_word + 3u * (first + k);
            accelerations[at] = params.constant * sums.x[k];
            accelerations[at + 1u] = params.constant * sums.y[k];
            accelerations[at + 2u] = params.constant * sums.z[k];
        }
    }
    if cut_short && first < count {
        atomicAdd(&tree.approximated, min(BODIES, count - first));
    }
}
