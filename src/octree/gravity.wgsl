// Barnes-Hut gravity. A workgroup takes a run of neighbouring bodies, and each thread a few of them.
//
// The threads also share one walk of the tree. In each round every thread looks at another node,
// and then all add the pulls (forces) of those nodes from workgroup memory, so no sum waits for a
// chain of loads. A node is opened if any of the bodies needs it. A node that is far from all of
// them goes into a local expansion instead, which is work for one thread and not for every body.
//
// A node pulls with its mass and its quadrupole. Two short cuts are taken only where the bodies fill a
// volume, since only there do their errors cancel: the local expansion, and leaves as plain masses.
// `gravity.rs` appends the `LEAST_*` and `*_REACH` constants.
#import bevy_motes::workgroup::{Extent, extend, from_ordered, group_extent, group_scan_of, index_of_group}
#import bevy_motes::octree::types::{KeySpace, LEAF, Node, TreeHeader}
#import bevy_motes::octree::local_expansion::{LocalExpansion, pull_at, with_node}
#import bevy_motes::octree::moments::{Moments, determinant_of, moments_of, scaled, trace_of, unpack_moments}

struct BarnesHutParams {
    constant: f32,
    softening: f32,
    inverse_theta: f32,
    // The index in `accelerations` at which the output starts.
    first_word: u32,
    // The pulls that each body may add up before the walk stops opening nodes.
    budget: u32,
    // A long sum is cut into passes, which each add the pulls of one range of the nodes or points.
    pass_index: u32,
    pass_count: u32,
}

@group(0) @binding(0) var<uniform> params: BarnesHutParams;
@group(0) @binding(1) var<storage, read> key_space: KeySpace;
@group(0) @binding(2) var<storage, read_write> tree: TreeHeader;
@group(0) @binding(3) var<storage, read> nodes: array<Node>;
@group(0) @binding(4) var<storage, read> points: array<vec4<f32>>;
@group(0) @binding(5) var<storage, read_write> accelerations: array<f32>;
@group(0) @binding(6) var<storage, read> node_moments: array<vec2<u32>>;

// The threads of a workgroup and the bodies of a thread, as in `gravity.rs`. With more bodies to a
// workgroup it would open more nodes, and with fewer they would share less work.
const SIDE = 8u;
const THREADS = SIDE * SIDE;
const BODIES = 2u;

// A node counts as far beyond FAR / theta radii of the bodies' box. In a round cloud, the local
// expansion then adds about as much error as the near nodes have.
const FAR = 2.0;

// A round of the walk, and a node with its quadrupole, take about as long as this many pulls. They are
// the same in `gravity.rs`.
const ROUND_WORK = 128u;
const QUADRUPOLE_WORK = 3u;

// One number for each body of a thread.
alias PerBody = vec2<f32>;

// A vector for each body.
struct Vectors {
    x: PerBody,
    y: PerBody,
    z: PerBody,
}

// The offsets from each body to one position.
struct Separations {
    offsets: Vectors,
    // The squared lengths, with `softening_squared` added.
    squared: PerBody,
}

var<private> bodies: Vectors;
var<private> sums: Vectors;
var<private> softening_squared: f32;
// Whether the result is only approximate: a node was not opened as it should be, or a loop ended
// early. Some software drivers end all loops after 65,535 rounds, and that must not pass unseen.
var<private> is_approximate: bool;
// The work of the walk so far, in pulls. It is the same in all threads of the workgroup.
var<private> work_done: u32;

// The range of `items` that this pass handles: the first, and the one after the last.
fn range_of_pass(items: u32) -> vec2<u32> {
    return min((params.pass_index + vec2(0u, 1u)) * ((items + params.pass_count - 1u) / params.pass_count), vec2(items));
}

fn separations_to(position: vec3<f32>) -> Separations {
    let to = Vectors(position.x - bodies.x, position.y - bodies.y, position.z - bodies.z);
    return Separations(to, fma(to.x, to.x, fma(to.y, to.y, fma(to.z, to.z, PerBody(softening_squared)))));
}

// Adds the pull of one mass. The floor on `softening_squared` and the cap on the factor keep a
// body's pull on itself at exactly zero.
fn pull(separations: Separations, mass: f32) {
    let inverse = inverseSqrt(separations.squared);
    let factor = min(mass * inverse * inverse * inverse, PerBody(1e37));
    let to = separations.offsets;
    sums = Vectors(fma(to.x, factor, sums.x), fma(to.y, factor, sums.y), fma(to.z, factor, sums.z));
}

fn pull_of(point: vec4<f32>) {
    pull(separations_to(point.xyz), point.w);
}

// A node that pulls with its quadrupole.
struct Multipole {
    body: vec4<f32>,
    // Its second moments times -3, and in `squares.w` half the trace of that tensor.
    squares: vec4<f32>,
    pairs: vec3<f32>,
}

fn multipole_of(body: vec4<f32>, moments: Moments) -> Multipole {
    let tensor = scaled(moments, -3.0);
    return Multipole(body, vec4(tensor.squares, 0.5 * trace_of(tensor)), tensor.pairs);
}

// With an offset d, moments S and r² = d·d + softening², the pull is
// mass / r³ * (d * (1 + 7.5 d·Sd / r⁴ - 1.5 trace(S) / r²) - 3 Sd / r²).
// Dividing d by r² first keeps every product finite.
fn pull_of_multipole(node: Multipole) {
    let separations = separations_to(node.body.xyz);
    let to = separations.offsets;
    let inverse = inverseSqrt(separations.squared);
    let inverse_square = inverse * inverse;
    let factor = min(node.body.w * inverse * inverse_square, PerBody(1e37));
    let near = Vectors(to.x * inverse_square, to.y * inverse_square, to.z * inverse_square);
    let skew = Vectors(
        node.squares.x * near.x + node.pairs.x * near.y + node.pairs.z * near.z,
        node.pairs.x * near.x + node.squares.y * near.y + node.pairs.y * near.z,
        node.pairs.z * near.x + node.pairs.y * near.y + node.squares.z * near.z,
    );
    let along = skew.x * near.x + skew.y * near.y + skew.z * near.z;
    let radial = fma(along, PerBody(-2.5), fma(inverse_square, PerBody(node.squares.w), PerBody(1.0)));
    sums = Vectors(
        fma(fma(to.x, radial, skew.x), factor, sums.x),
        fma(fma(to.y, radial, skew.y), factor, sums.y),
        fma(fma(to.z, radial, skew.z), factor, sums.z),
    );
}

fn pull_of_run(first: u32, end: u32) {
    var i = first;
    for (; i + 4u <= end; i += 4u) {
        pull_of(points[i]);
        pull_of(points[i + 1u]);
        pull_of(points[i + 2u]);
        pull_of(points[i + 3u]);
    }
    is_approximate |= i + 4u <= end;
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
// The nodes that are near enough to that box for a body to open them: the centre of mass of each,
// and the square of its opening radius.
var<workgroup> near_nodes: array<vec4<f32>, THREADS>;
var<workgroup> near_node_count: atomic<u32>;
var<workgroup> is_opened: array<atomic<u32>, THREADS>;

// Whether any body of the workgroup is within the opening radius of this thread's node. All threads
// must call it.
fn group_opens(lane: u32, is_near: bool, opening_sphere: vec4<f32>) -> bool {
    var near_index = 0u;
    if is_near {
        near_index = atomicAdd(&near_node_count, 1u);
        near_nodes[near_index] = opening_sphere;
        atomicStore(&is_opened[near_index], 0u);
    }
    workgroupBarrier();
    let count = atomicLoad(&near_node_count);
    var i = 0u;
    for (; i < count; i++) {
        let other = near_nodes[i];
        if any(separations_to(other.xyz).squared < PerBody(other.w)) {
            atomicStore(&is_opened[i], 1u);
        }
    }
    is_approximate |= i < count;
    workgroupBarrier();
    if lane == 0u {
        atomicStore(&near_node_count, 0u);
    }
    return is_near && atomicLoad(&is_opened[near_index]) != 0u;
}

// The nodes that pull as one mass in this round. Far, massless ones make their number a multiple of four.
var<workgroup> masses: array<vec4<f32>, THREADS>;
// The nodes that pull with their quadrupoles in this round.
var<workgroup> multipoles: array<Multipole, THREADS>;
// The leaves that were opened: the first point, the number of points, and the node.
var<workgroup> leaves: array<vec3<u32>, THREADS>;
// Ranges of nodes that busy threads donate to idle ones, to balance the work.
var<workgroup> donated_ranges: array<vec2<u32>, THREADS>;
var<workgroup> role_totals: u32;

// How many threads have each role in a round.
struct RoleCounts {
    has_mass: u32,
    has_multipole: u32,
    opens_leaf: u32,
    donates: u32,
    is_idle: u32,
}

// The counts are the digits of one word in this base, so that one prefix sum serves for all.
const BASE = THREADS + 1u;

fn word_of(roles: RoleCounts) -> u32 {
    return roles.has_mass + BASE * (roles.has_multipole + BASE * (roles.opens_leaf + BASE * (roles.donates + BASE * roles.is_idle)));
}

fn roles_in(word: u32) -> RoleCounts {
    let above = word / vec4(BASE, BASE * BASE, BASE * BASE * BASE, BASE * BASE * BASE * BASE);
    let digits = vec4(word, above.xyz) - BASE * above;
    return RoleCounts(digits.x, digits.y, digits.z, digits.w, above.w);
}

fn pull_of_multipoles(count: u32) {
    var i = 0u;
    for (; i < count; i++) {
        pull_of_multipole(multipoles[i]);
    }
    is_approximate |= i < count;
}

fn pull_of_masses(count: u32) {
    var i = 0u;
    for (; i < count; i += 4u) {
        pull_of(masses[i]);
        pull_of(masses[i + 1u]);
        pull_of(masses[i + 2u]);
        pull_of(masses[i + 3u]);
    }
    is_approximate |= i < count;
}

// Adds the pull of each point in the opened leaves. A leaf of more than `largest` points, or any
// leaf past the budget, pulls as one smoothed mass.
fn pull_of_leaves(count: u32, largest: u32) {
    var i = 0u;
    for (; i < count; i++) {
        let leaf = leaves[i];
        if leaf.y <= largest && work_done < params.budget {
            pull_of_run(leaf.x, leaf.x + leaf.y);
            work_done += leaf.y;
        } else {
            let node = nodes[leaf.z];
            let separations = separations_to(node.body.xyz);
            pull(Separations(separations.offsets, separations.squared + 0.25 * node.side * node.side), node.body.w);
            is_approximate |= 32.0 * node.side > params.softening;
        }
    }
    is_approximate |= i < count;
}

// The sum of SIDE entries of `masses`, which are `stride` apart.
fn sum_of_masses(first: u32, stride: u32) -> vec4<f32> {
    var sum = vec4(0.0);
    var i = 0u;
    for (; i < SIDE; i++) {
        sum += masses[first + i * stride];
    }
    is_approximate |= i < SIDE;
    return sum;
}

// The sum of `value` over the workgroup. It uses `masses` as scratch memory.
fn group_sum(lane: u32, value: vec4<f32>) -> vec4<f32> {
    workgroupBarrier();
    masses[lane] = value;
    workgroupBarrier();
    if lane < SIDE {
        masses[lane] = sum_of_masses(lane, SIDE);
    }
    workgroupBarrier();
    return sum_of_masses(0u, 1u);
}

// What the bodies of a workgroup lie near, however that is turned.
struct Spread {
    // A surface or a curve.
    is_flat: bool,
    is_curve: bool,
}

// Each thread gives the `chord` between two bodies. Only its direction counts, so a gap among the bodies does not.
fn group_spread(lane: u32, chord: vec3<f32>) -> Spread {
    let own = moments_of(chord * inverseSqrt(max(dot(chord, chord), 1e-36)));
    let directions = Moments(group_sum(lane, vec4(own.squares, 0.0)).xyz, group_sum(lane, vec4(own.pairs, 0.0)).xyz);
    let mean = trace_of(directions) / 3.0;
    let minors = dot(directions.squares, directions.squares.yzx) - dot(directions.pairs, directions.pairs);
    return Spread(determinant_of(directions) < LEAST_ROUNDNESS * mean * mean * mean, minors < LEAST_BREADTH * 2.25 * mean * mean);
}

// Adds up the local expansions of all threads, and evaluates the sum at this thread's bodies.
fn pull_of_expansions(lane: u32, expansion: LocalExpansion, centre: vec3<f32>, radius: f32) {
    let pull = group_sum(lane, expansion.pull);
    let squares = group_sum(lane, vec4(expansion.squares, expansion.to_last.x));
    let pairs = group_sum(lane, vec4(expansion.pairs, expansion.to_last.y));
    let cubes = group_sum(lane, vec4(expansion.cubes, expansion.to_last.z));
    let to_next = group_sum(lane, vec4(expansion.to_next, 0.0));
    let all = LocalExpansion(pull, squares.xyz, pairs.xyz, cubes.xyz, to_next.xyz, vec3(squares.w, pairs.w, cubes.w));
    let one = pull_at(all, (vec3(bodies.x[0], bodies.y[0], bodies.z[0]) - centre) / radius);
    let other = pull_at(all, (vec3(bodies.x[1], bodies.y[1], bodies.z[1]) - centre) / radius);
    sums = Vectors(sums.x + PerBody(one.x, other.x), sums.y + PerBody(one.y, other.y), sums.z + PerBody(one.z, other.z));
}

// Each thread goes through a range of the nodes in order, with no stack. When it opens a node, it
// can donate the nodes after that node's subtree to an idle thread. Indices into the shared lists
// come from prefix sums, so the order of all pulls is repeatable.
fn walk(lane: u32, extent: Extent, spread: Spread) {
    let is_flat = spread.is_flat;
    let inverse_theta = params.inverse_theta * select(select(1.0, SURFACE_REACH, is_flat), CURVE_REACH, spread.is_curve);
    let word = group_extent(lane, extent);
    if lane < 7u {
        bounds[lane] = word;
        atomicStore(&near_node_count, 0u);
    }
    workgroupBarrier();
    let low = from_ordered(~vec3(bounds[0], bounds[1], bounds[2]));
    let high = from_ordered(vec3(bounds[3], bounds[4], bounds[5]));
    // Only points that the keys cannot tell apart make a leaf this large. Summing them all costs
    // the count times this at most: about 2^33 pairs.
    let largest_leaf = max(4096u, 2u * (0xffffffffu / key_space.count));

    let centre = 0.5 * (low + high);
    let radius = max(0.5 * distance(low, high), 1e-18);
    let far = radius * max(FAR * inverse_theta, 2.0);

    var expansion = LocalExpansion();
    let pass_nodes = range_of_pass(tree.node_count);
    var range = vec2(0u, select(0u, pass_nodes.y, lane == 0u));
    var is_done = false;
    while !is_done {
        let is_idle = range.x >= range.y;
        let index = select(range.x, 0u, is_idle);
        let node = nodes[index];
        let packed_moments = node_moments[index];
        let opening_radius = fma(node.side, inverse_theta, node.offset);
        let opening_sphere = vec4(node.body.xyz, fma(opening_radius, opening_radius, softening_squared));
        let gap = opening_sphere.xyz - clamp(opening_sphere.xyz, low, high);
        let is_leaf = node.link >= LEAF;
        // A node that belongs to an earlier pass pulls in that pass. It matters here only as an
        // ancestor of this pass's nodes.
        let is_in_pass = !is_idle && range.x >= pass_nodes.x;
        let matters = is_in_pass || (!is_idle && !is_leaf && node.link > pass_nodes.x);
        let opens = group_opens(lane, matters && dot(gap, gap) + softening_squared < opening_sphere.w, opening_sphere);

        // Past the budget, a node that should be opened pulls as one smoothed mass, as too large a leaf does.
        let descends = opens && !is_leaf && (work_done < params.budget || !is_in_pass);
        let offset = opening_sphere.xyz - centre;
        let is_far = !is_flat && dot(offset, offset) > far * far;
        let accepts = is_in_pass && !opens && !is_far;
        let is_plain = is_leaf && !is_flat;
        if is_in_pass && !opens && is_far {
            expansion = with_node(expansion, offset, node.body.w, unpack_moments(packed_moments, node.side), radius, softening_squared);
        }
        let donates = descends && node.link < range.y;
        range.x = select(range.x + 1u, node.link, !is_idle && !descends && !is_leaf);
        let is_free = range.x >= range.y;
        let roles = RoleCounts(u32(accepts && is_plain), u32(accepts && !is_plain), u32(opens && !descends), u32(donates), u32(is_free));
        let counted = group_scan_of(SIDE, lane, word_of(roles));
        let before = roles_in(counted.before);
        let total = roles_in(counted.total);
        if accepts && is_plain {
            masses[before.has_mass] = node.body;
        } else if accepts {
            multipoles[before.has_multipole] = multipole_of(node.body, unpack_moments(packed_moments, node.side));
        } else if opens && !descends {
            leaves[before.opens_leaf] = vec3(node.first, select(LEAF, node.link - LEAF, is_leaf), index);
        } else if donates && before.donates < total.is_idle {
            donated_ranges[before.donates] = vec2(node.link, range.y);
            range.y = node.link;
        }
        if lane - total.has_mass < 3u {
            masses[lane] = vec4(2e18, 0.0, 0.0, 0.0);
        }
        if lane == 0u {
            role_totals = counted.total;
        }
        is_done = roles_in(workgroupUniformLoad(&role_totals)).is_idle == THREADS;
        if is_free && before.is_idle < total.donates {
            range = donated_ranges[before.is_idle];
        }
        pull_of_masses(total.has_mass);
        pull_of_multipoles(total.has_multipole);
        pull_of_leaves(total.opens_leaf, largest_leaf);
        work_done += ROUND_WORK + total.has_mass + QUADRUPOLE_WORK * total.has_multipole;
    }
    is_approximate |= !is_done;
    pull_of_expansions(lane, expansion, centre, radius);
}

fn store(body: u32, sum: vec3<f32>) {
    if body < key_space.count {
        let at = params.first_word + 3u * body;
        var total = params.constant * sum;
        if params.pass_index > 0u {
            total += vec3(accelerations[at], accelerations[at + 1u], accelerations[at + 2u]);
        }
        accelerations[at] = total.x;
        accelerations[at + 1u] = total.y;
        accelerations[at + 2u] = total.z;
        if is_approximate {
            atomicAdd(&tree.approximated, 1u);
        }
    }
}

@compute @workgroup_size(THREADS)
fn attract(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let count = key_space.count;
    if index_of_group(group) * THREADS * BODIES >= count {
        return;
    }
    let first = (index_of_group(group) * THREADS + lane) * BODIES;
    // Surplus threads take the last body, so that they open no other nodes.
    let one = points[min(first, count - 1u)].xyz;
    let other = points[min(first + 1u, count - 1u)].xyz;
    bodies = Vectors(PerBody(one.x, other.x), PerBody(one.y, other.y), PerBody(one.z, other.z));
    sums = Vectors();
    softening_squared = max(params.softening * params.softening, 1e-36);
    is_approximate = false;
    work_done = 0u;
#ifdef DIRECT
    pull_of_run(range_of_pass(count).x, range_of_pass(count).y);
#else
    // Bodies 16 apart in the tree's order are a few spacings apart, so a thin sheet counts as flat too.
    let spread = group_spread(lane, points[min(first ^ 16u, count - 1u)].xyz - one);
    walk(lane, extend(extend(Extent(), one), other), spread);
#endif
    store(first, vec3(sums.x[0], sums.y[0], sums.z[0]));
    store(first + 1u, vec3(sums.x[1], sums.y[1], sums.z[1]));
}
