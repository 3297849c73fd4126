// Barnes-Hut gravity. A workgroup takes a run of neighbouring bodies, and each thread a few of them.
//
// The threads also share one walk. In each round every thread looks at another node, and then all
// add the pulls of those nodes from workgroup memory, so no sum waits for a chain of loads.
// A node is opened if any of the bodies needs it. One that is far from them all goes into a series
// instead, which is work for one thread and not for every body.
#import bevy_motes::workgroup::{Extent, extend, from_ordered, group_extent, group_scan_of, index_of_group}
#import bevy_motes::octree::types::{Frame, LEAF, Node, Tree}
#import bevy_motes::octree::tide::{Tide, pull_at, with_mass}

struct Params {
    constant: f32,
    softening: f32,
    inverse_theta: f32,
    first_word: u32,
    // The pulls that each body may add up before the walk stops opening nodes.
    budget: u32,
    // A long sum is cut into parts, which each add the pulls of one run of the nodes or points.
    part: u32,
    parts: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> frame: Frame;
@group(0) @binding(2) var<storage, read_write> tree: Tree;
@group(0) @binding(3) var<storage, read> nodes: array<Node>;
@group(0) @binding(4) var<storage, read> points: array<vec4<f32>>;
@group(0) @binding(5) var<storage, read_write> accelerations: array<f32>;

// As in `gravity.rs`. More bodies to a workgroup would open more nodes, and fewer would share less.
const SIDE = 8u;
const THREADS = SIDE * SIDE;
const BODIES = 2u;

// A node is far from so many radii of the bodies' box, over theta. The series' error is then below the nodes' own.
const FAR = 2.0;

// A round of the walk takes about as long as this many pulls. It is the same in `gravity.rs`.
const ROUND_WORK = 128u;

alias Each = vec2<f32>;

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
// The work of the walk so far, in pulls. It is the same in all threads of the workgroup.
var<private> spent: u32;

// The first of this part's items, and the one after its last.
fn part_of(items: u32) -> vec2<u32> {
    return min((params.part + vec2(0u, 1u)) * ((items + params.parts - 1u) / params.parts), vec2(items));
}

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

fn pull_of(point: vec4<f32>) {
    pull(gaps_to(point.xyz), point.w);
}

fn pull_of_run(first: u32, end: u32) {
    var i = first;
    for (; i + 4u <= end; i += 4u) {
        pull_of(points[i]);
        pull_of(points[i + 1u]);
        pull_of(points[i + 2u]);
        pull_of(points[i + 3u]);
    }
    cut_short |= i + 4u <= end;
    if i + 2u <= end {
        pull_of(points[i]);
        pull_of(points[i + 1u]);
        i += 2u;
    }
    if i < end {
        pull_of(points[i]);
    }
}

// The box around the workgroup's bodies, as the words of an `Extent`.
var<workgroup> bounds: array<u32, 7>;
// The nodes that are near that box: the centre of each, and the square of its reach.
var<workgroup> doubts: array<vec4<f32>, THREADS>;
var<workgroup> doubt_count: atomic<u32>;
var<workgroup> is_opened: array<atomic<u32>, THREADS>;

// Whether a body is within reach of the thread's node. All threads must call it.
fn group_opens(own: u32, is_in_doubt: bool, ball: vec4<f32>) -> bool {
    var doubt = 0u;
    if is_in_doubt {
        doubt = atomicAdd(&doubt_count, 1u);
        doubts[doubt] = ball;
        atomicStore(&is_opened[doubt], 0u);
    }
    workgroupBarrier();
    let count = atomicLoad(&doubt_count);
    var i = 0u;
    for (; i < count; i++) {
        let other = doubts[i];
        if any(gaps_to(other.xyz).squared < Each(other.w)) {
            atomicStore(&is_opened[i], 1u);
        }
    }
    cut_short |= i < count;
    workgroupBarrier();
    if own == 0u {
        atomicStore(&doubt_count, 0u);
    }
    return is_in_doubt && atomicLoad(&is_opened[doubt]) != 0u;
}

// The nodes that pull as one mass in this round. Far, massless ones make their number a multiple of four.
var<workgroup> masses: array<vec4<f32>, THREADS>;
// The leaves that were opened: the first point, the number of points, and the node.
var<workgroup> leaves: array<vec3<u32>, THREADS>;
// Ranges of nodes that threads hand to idle ones.
var<workgroup> gifts: array<vec2<u32>, THREADS>;
var<workgroup> role_totals: u32;

// How many threads have each role in a round. They are counted in the bytes of one word.
struct Roles {
    accepts: u32,
    opens_leaf: u32,
    gives: u32,
    is_idle: u32,
}

fn roles_in(word: u32) -> Roles {
    return Roles(word & 0xffu, (word >> 8u) & 0xffu, (word >> 16u) & 0xffu, word >> 24u);
}

fn pull_of_masses(count: u32) {
    var i = 0u;
    for (; i < count; i += 4u) {
        pull_of(masses[i]);
        pull_of(masses[i + 1u]);
        pull_of(masses[i + 2u]);
        pull_of(masses[i + 3u]);
    }
    cut_short |= i < count;
}

fn pull_of_leaves(count: u32, largest: u32) {
    var i = 0u;
    for (; i < count; i++) {
        let leaf = leaves[i];
        if leaf.y <= largest && spent < params.budget {
            pull_of_run(leaf.x, leaf.x + leaf.y);
            spent += leaf.y;
        } else {
            let node = nodes[leaf.z];
            let gaps = gaps_to(node.body.xyz);
            pull(Gaps(gaps.offsets, gaps.squared + 0.25 * node.side * node.side), node.body.w);
            cut_short |= 32.0 * node.side > params.softening;
        }
    }
    cut_short |= i < count;
}

fn group_sum(own: u32, value: vec4<f32>) -> vec4<f32> {
    workgroupBarrier();
    masses[own] = value;
    workgroupBarrier();
    var sum = vec4(0.0);
    var i = 0u;
    for (; i < THREADS; i++) {
        sum += masses[i];
    }
    cut_short |= i < THREADS;
    return sum;
}

// Adds up the series of all threads, for the bodies of this one.
fn pull_of_tides(own: u32, tide: Tide, centre: vec3<f32>, radius: f32) {
    let pull = group_sum(own, tide.pull);
    let squares = group_sum(own, vec4(tide.squares, tide.to_last.x));
    let pairs = group_sum(own, vec4(tide.pairs, tide.to_last.y));
    let cubes = group_sum(own, vec4(tide.cubes, tide.to_last.z));
    let to_next = group_sum(own, vec4(tide.to_next, 0.0));
    let all = Tide(pull, squares.xyz, pairs.xyz, cubes.xyz, to_next.xyz, vec3(squares.w, pairs.w, cubes.w));
    let one = pull_at(all, (vec3(bodies.x[0], bodies.y[0], bodies.z[0]) - centre) / radius);
    let other = pull_at(all, (vec3(bodies.x[1], bodies.y[1], bodies.z[1]) - centre) / radius);
    sums = Vectors(sums.x + Each(one.x, other.x), sums.y + Each(one.y, other.y), sums.z + Each(one.z, other.z));
}

// Each thread goes through a range of the nodes in order, with no stack. When it opens one, it can give
// away what comes after that node's own. Places come from sums, so the order of all pulls is repeatable.
fn walk(lane: u32, extent: Extent) {
    let word = group_extent(lane, extent);
    if lane < 7u {
        bounds[lane] = word;
        atomicStore(&doubt_count, 0u);
    }
    workgroupBarrier();
    let low = from_ordered(~vec3(bounds[0], bounds[1], bounds[2]));
    let high = from_ordered(vec3(bounds[3], bounds[4], bounds[5]));
    // Only points that the keys cannot tell apart make a leaf this large. Summing them all costs
    // the count times this at most: about 2^33 pairs.
    let largest_leaf = max(4096u, 2u * (0xffffffffu / frame.count));

    let centre = 0.5 * (low + high);
    let radius = max(0.5 * distance(low, high), 1e-18);
    let far = radius * max(FAR * params.inverse_theta, 2.0);

    var tide = Tide();
    let own_nodes = part_of(tree.node_count);
    var range = vec2(0u, select(0u, own_nodes.y, lane == 0u));
    var is_done = false;
    while !is_done {
        let is_idle = range.x >= range.y;
        let node = nodes[select(range.x, 0u, is_idle)];
        let reach = fma(node.side, params.inverse_theta, node.offset);
        let ball = vec4(node.body.xyz, fma(reach, reach, spread));
        let gap = ball.xyz - clamp(ball.xyz, low, high);
        let is_leaf = node.link >= LEAF;
        // A node of an earlier part pulls there. It matters here only as the way to nodes of this part.
        let is_own = !is_idle && range.x >= own_nodes.x;
        let matters = is_own || (!is_idle && !is_leaf && node.link > own_nodes.x);
        let opens = group_opens(lane, matters && dot(gap, gap) + spread < ball.w, ball);

        // Past the budget, a node that should be opened pulls as one smoothed mass, as too large a leaf does.
        let descends = opens && !is_leaf && (spent < params.budget || !is_own);
        let offset = ball.xyz - centre;
        let is_far = dot(offset, offset) > far * far;
        let accepts = is_own && !opens && !is_far;
        if is_own && !opens && is_far {
            tide = with_mass(tide, offset, node.body.w, radius, spread);
        }
        let gives = descends && node.link < range.y;
        let index = range.x;
        range.x = select(index + 1u, node.link, !is_idle && !descends && !is_leaf);
        let is_free = range.x >= range.y;
        let roles = vec4(accepts, opens && !descends, gives, is_free);
        let counted = group_scan_of(SIDE, lane, dot(vec4<u32>(roles), vec4(1u, 1u << 8u, 1u << 16u, 1u << 24u)));
        let before = roles_in(counted.before);
        let total = roles_in(counted.total);
        if accepts {
            masses[before.accepts] = node.body;
        } else if opens && !descends {
            leaves[before.opens_leaf] = vec3(node.first, select(LEAF, node.link - LEAF, is_leaf), index);
        } else if gives && before.gives < total.is_idle {
            gifts[before.gives] = vec2(node.link, range.y);
            range.y = node.link;
        }
        if lane - total.accepts < 3u {
            masses[lane] = vec4(2e18, 0.0, 0.0, 0.0);
        }
        if lane == 0u {
            role_totals = counted.total;
        }
        is_done = roles_in(workgroupUniformLoad(&role_totals)).is_idle == THREADS;
        if is_free && before.is_idle < total.gives {
            range = gifts[before.is_idle];
        }
        pull_of_masses(total.accepts);
        pull_of_leaves(total.opens_leaf, largest_leaf);
        spent += ROUND_WORK + total.accepts;
    }
    cut_short |= !is_done;
    pull_of_tides(lane, tide, centre, radius);
}

fn store(body: u32, sum: vec3<f32>) {
    if body < frame.count {
        let at = params.first_word + 3u * body;
        var total = params.constant * sum;
        if params.part > 0u {
            total += vec3(accelerations[at], accelerations[at + 1u], accelerations[at + 2u]);
        }
        accelerations[at] = total.x;
        accelerations[at + 1u] = total.y;
        accelerations[at + 2u] = total.z;
        if cut_short {
            atomicAdd(&tree.approximated, 1u);
        }
    }
}

@compute @workgroup_size(THREADS)
fn attract(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let count = frame.count;
    if index_of_group(group) * THREADS * BODIES >= count {
        return;
    }
    let first = (index_of_group(group) * THREADS + lane) * BODIES;
    // Surplus places hold the last body, so that they open no other nodes.
    let one = points[min(first, count - 1u)].xyz;
    let other = points[min(first + 1u, count - 1u)].xyz;
    bodies = Vectors(Each(one.x, other.x), Each(one.y, other.y), Each(one.z, other.z));
    sums = Vectors();
    spread = max(params.softening * params.softening, 1e-36);
    cut_short = false;
    spent = 0u;
#ifdef DIRECT
    pull_of_run(part_of(count).x, part_of(count).y);
#else
    walk(lane, extend(extend(Extent(), one), other));
#endif
    store(first, vec3(sums.x[0], sums.y[0], sums.z[0]));
    store(first + 1u, vec3(sums.x[1], sums.y[1], sums.z[1]));
}
