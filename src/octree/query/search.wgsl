// Walks an octree for the points in a sphere, in a box, along a ray or near a place.
//
//     var search = in_sphere(centre, 2.0);
//     while next_point(&search) { sum += search.position; }
#define_import_path bevy_motes::search
#import bevy_motes::octree::types::{LEAF, LEAF_SIZE, Node, NodeBox}
#import bevy_motes::query_reach::{FAR, rounded_root, squared_reach}

// The tree's header as words. The first is the number of nodes.
@group(92) @binding(910) var<storage, read> motes_tree: array<u32>;
@group(92) @binding(911) var<storage, read> motes_nodes: array<Node>;
@group(92) @binding(912) var<storage, read> motes_boxes: array<NodeBox>;
@group(92) @binding(913) var<storage, read> motes_points: array<vec4<f32>>;
@group(92) @binding(914) var<storage, read> motes_ids: array<u32>;
@group(92) @binding(915) var<uniform> motes_id_layout: IdLayout;

// Where the ids are in `motes_ids`, in words.
struct IdLayout {
    first: u32,
    stride: u32,
}

const SPHERE: u32 = 0u;
const BOX: u32 = 1u;
const RAY: u32 = 2u;

// The largest coordinate of a point.
const LIMIT: f32 = 1e18;
// A margin on tests of boxes, so that rounding never makes a node disagree with its points.
const SLACK: f32 = 1.000002;
// The number of points around a position that `near` tries before the walk.
const SEEDS: u32 = 32u;
const NO_SEEDS: u32 = 0x80000000u;
const MOST_NEAREST: u32 = 16u;

// The state of one walk. Only the first two fields, and `budget`, are for users.
struct Search {
    // The position of the point that was found last, and its slot: its index among the sorted
    // points.
    position: vec3<f32>,
    slot: u32,
    // The nodes and points that it may still look at.
    budget: u32,
    kind: u32,
    // A centre; two corners; or an origin and a direction.
    first: vec3<f32>,
    second: vec3<f32>,
    // For a ray, the radius that points are taken to have.
    radius: f32,
    // The squared distance up to which such a point holds the ray's origin.
    squared_radius: f32,
    // The last point's key, and the largest that counts: a distance along a ray, or else its square.
    key: f32,
    reach: f32,
    // The next node to visit.
    node: u32,
    // The range of slots that is still to be tested before that node.
    next: u32,
    end: u32,
    // Whether all points of that range are surely in the shape.
    is_contained: bool,
    // The first of the slots that `near` tried, which the walk must not find again.
    seeds: u32,
    // Whether nodes that lie wholly inside are only counted, and how many points were in those.
    counts_whole_nodes: bool,
    whole_node_points: u32,
    // Of the points in a crowded spot, only this many with the lowest ids need to be found.
    most_ties: u32,
    // Whether `closest` had no room for some of the points that it was asked for.
    is_cut_short: bool,
}

fn begin(kind: u32, first: vec3<f32>, second: vec3<f32>, radius: f32, reach: f32) -> Search {
    return Search(vec3(0.0), 0u, 65536u, kind, first, second, radius, squared_reach(radius), 0.0, reach, 0u, 0u, 0u, false, NO_SEEDS, false, 0u, 0xffffffffu, false);
}

fn squared(offset: vec3<f32>) -> f32 {
    return dot(offset, offset);
}

// A search for the points in a sphere. The boundary counts as inside.
fn in_sphere(centre: vec3<f32>, radius: f32) -> Search {
    return begin(SPHERE, centre, centre, 0.0, squared_reach(radius));
}

fn in_box(low: vec3<f32>, high: vec3<f32>) -> Search {
    // No point lies beyond the limit, and the middle of a box within it is finite.
    let limit = vec3(LIMIT);
    return begin(BOX, max(low, -limit), min(high, limit), 0.0, FAR * FAR);
}

// A search for the points along a ray, which are taken for spheres of `radius`. They come in no
// order.
fn along_ray(origin: vec3<f32>, direction: vec3<f32>, radius: f32, most_distance: f32) -> Search {
    return begin(RAY, origin, normalize(direction), radius, select(min(most_distance, FAR), -1.0, radius < 0.0));
}

// The squared distance from a position to a node's box.
fn squared_distance_to(node: u32, place: vec3<f32>) -> f32 {
    return squared(max(max(motes_boxes[node].low - place, place - motes_boxes[node].high), vec3(0.0)));
}

// The next node that is not below this one.
fn after(node: u32) -> u32 {
    return select(motes_nodes[node].link, node + 1u, motes_nodes[node].link >= LEAF);
}

// As `in_sphere`, but it tries near points first, so that `narrow` soon prunes the rest.
fn near(centre: vec3<f32>, radius: f32) -> Search {
    var search = in_sphere(centre, radius);
    if motes_tree[0] == 0u {
        return search;
    }
    var node = 0u;
    while motes_nodes[node].link < LEAF {
        let end = motes_nodes[node].link;
        var least = 3e38;
        for (var child = node + 1u; child < end; child = after(child)) {
            let gap = squared_distance_to(child, centre);
            if !(gap >= least) || least == 3e38 {
                node = child;
                least = min(gap, 2e38);
            }
        }
    }
    let middle = motes_nodes[node].first + motes_boxes[node].count / 2u;
    search.end = min(max(middle + SEEDS / 2u, SEEDS), motes_boxes[0].count);
    search.next = max(search.end, SEEDS) - SEEDS;
    search.seeds = search.next;
    return search;
}

// From now on, only points as near as the last one are found.
fn narrow(search: ptr<function, Search>) {
    (*search).reach = (*search).key;
    (*search).is_contained = false;
}

// The distance of the last point: from the centre, or along the ray to its surface.
fn distance_of(search: Search) -> f32 {
    if search.kind == RAY {
        return search.key;
    }
    return rounded_root(search.key);
}

// An element's index in its buffer, or the low word of a particle's serial number.
fn id_of(slot: u32) -> u32 {
    return motes_ids[motes_id_layout.first + slot * motes_id_layout.stride];
}

fn is_at_end(search: Search) -> bool {
    return search.node >= motes_tree[0] && search.next >= search.end;
}

// Whether the search has given all its points. It is false while there may be more, as when the
// budget ran out, or `closest` found more than it can hold.
fn is_complete(search: Search) -> bool {
    return is_at_end(search) && !search.is_cut_short;
}

// Whether the points of each crowded spot are in the order of their ids. See `TreeHeader`.
fn has_ordered_ties() -> bool {
    return motes_tree[4] == 0u;
}

// A point's key: its distance along a ray, or else its squared distance from the centre. It is
// negative for a point that is not in the shape.
fn key_of(search: Search, position: vec3<f32>) -> f32 {
    let offset = position - search.first;
    if search.kind == SPHERE {
        return squared(offset);
    }
    if search.kind == BOX {
        return select(-1.0, squared(position - 0.5 * (search.first + search.second)), all(position >= search.first) && all(position <= search.second));
    }
    let along = dot(offset, search.second);
    let inside = search.radius * search.radius - squared(offset - along * search.second);
    let ahead = select(-1.0, max(along - sqrt(max(inside, 0.0)), 0.0), inside >= 0.0 && along > 0.0);
    return select(ahead, 0.0, squared(offset) <= search.squared_radius);
}

fn is_within_reach(search: Search, key: f32) -> bool {
    return key >= 0.0 && key <= search.reach;
}

// The result of testing a node's bounding box against the shape of a search.
struct BoxTest {
    // The box may hold points of the shape.
    overlaps: bool,
    // All points in the box are surely in the shape.
    is_contained: bool,
}

fn test_box(search: Search, low: vec3<f32>, high: vec3<f32>) -> BoxTest {
    let is_box = search.kind == BOX;
    let centre = select(search.first, 0.5 * (search.first + search.second), is_box);
    let below = low - centre;
    let above = high - centre;
    let farthest = max(abs(below), abs(above));
    if search.kind != RAY {
        let ball = BoxTest(squared(max(max(below, -above), vec3(0.0))) <= search.reach * SLACK, squared(farthest) * SLACK < search.reach);
        if !is_box {
            return ball;
        }
        return BoxTest(
            ball.overlaps && all(high >= search.first) && all(low <= search.second),
            ball.is_contained && all(low >= search.first) && all(high <= search.second),
        );
    }
    // This is the slab test, on the box grown by the radius.
    let margin = search.radius * SLACK + (SLACK - 1.0) * (farthest.x + farthest.y + farthest.z);
    let is_parallel = abs(search.second) < vec3(1e-12);
    let inverse = 1.0 / select(search.second, vec3(1.0), is_parallel);
    let one = (below - margin) * inverse;
    let other = (above + margin) * inverse;
    let enter = select(min(one, other), vec3(0.0), is_parallel);
    let leave = select(max(one, other), select(vec3(-1.0), vec3(FAR), max(one, -other) <= vec3(0.0)), is_parallel);
    return BoxTest(max(max(enter.x, enter.y), max(enter.z, 0.0)) <= min(min(leave.x, leave.y), min(leave.z, search.reach)), false);
}

// Tests the search's next node, and then enters it, skips it, or takes its points as the next range.
fn visit_node(search: ptr<function, Search>) {
    let node = (*search).node;
    let cell = motes_boxes[node];
    var test = test_box(*search, cell.low, cell.high);
    var count = cell.count;
    // One point of a crowded spot stands for all, even on the boundary of the shape.
    if test.overlaps && count > LEAF_SIZE && all(cell.low == cell.high) {
        let is_inside = is_within_reach(*search, key_of(*search, cell.low));
        test = BoxTest(is_inside, is_inside);
        count = select(count, min(count, (*search).most_ties), has_ordered_ties());
    }
    (*search).node = after(node);
    if test.overlaps && (motes_nodes[node].link >= LEAF || (test.is_contained && (*search).counts_whole_nodes)) {
        (*search).next = motes_nodes[node].first;
        (*search).end = motes_nodes[node].first + count;
        (*search).is_contained = test.is_contained;
    } else if test.overlaps {
        (*search).node = node + 1u;
    }
}

// Moves the search on to its next point. Returns false if there is none, or the budget is spent.
fn next_point(search: ptr<function, Search>) -> bool {
    while (*search).budget > 0u && !is_at_end(*search) {
        (*search).budget--;
        let slot = (*search).next;
        let end = (*search).end;
        if slot >= end {
            visit_node(search);
        } else if (*search).is_contained && (*search).counts_whole_nodes {
            let seeds = clamp((*search).seeds + vec2(0u, SEEDS), vec2(slot), vec2(end));
            (*search).whole_node_points += end - slot - (seeds.y - seeds.x);
            (*search).next = end;
        } else {
            (*search).next++;
            let position = motes_points[slot].xyz;
            let key = key_of(*search, position);
            let was_seed = (*search).node > 0u && slot - (*search).seeds < SEEDS;
            if is_within_reach(*search, key) && !was_seed {
                (*search).position = position;
                (*search).slot = slot;
                (*search).key = key;
                return true;
            }
        }
    }
    return false;
}

// Counts the rest of a sphere or a box, without looking at most of its points.
fn count_points(search: ptr<function, Search>) -> u32 {
    (*search).counts_whole_nodes = true;
    (*search).whole_node_points = 0u;
    var count = 0u;
    while next_point(search) {
        count++;
    }
    return count + (*search).whole_node_points;
}

// Whether one point comes before another. Ties go to the lower id.
fn precedes(key: f32, slot: u32, other_key: f32, other_slot: u32) -> bool {
    return key < other_key || (key == other_key && id_of(slot) < id_of(other_slot));
}

struct Closest {
    count: u32,
    slots: array<u32, MOST_NEAREST>,
    distances: array<f32, MOST_NEAREST>,
}

// The `k` first points of a ray or of `near`, nearest first: 16 at most. If that leaves some of
// the `k` out, the search is not complete.
fn closest(search: ptr<function, Search>, k: u32) -> Closest {
    // FXC cannot write at a varying index into an array that is in a struct.
    var slots: array<u32, MOST_NEAREST>;
    var distances: array<f32, MOST_NEAREST>;
    var count = 0u;
    let room = min(k, MOST_NEAREST);
    (*search).most_ties = room + 1u;
    while room > 0u && next_point(search) {
        (*search).is_cut_short |= count == room && k > room;
        var place = count;
        for (; place > 0u && precedes((*search).key, (*search).slot, distances[place - 1u], slots[place - 1u]); place--) {
            if place < room {
                slots[place] = slots[place - 1u];
                distances[place] = distances[place - 1u];
            }
        }
        if place < room {
            slots[place] = (*search).slot;
            distances[place] = (*search).key;
        }
        count = min(count + 1u, room);
        if count == room && (k == room || (*search).is_cut_short) {
            (*search).reach = distances[room - 1u];
        }
    }
    for (var place = 0u; place < count && (*search).kind != RAY; place++) {
        distances[place] = rounded_root(distances[place]);
    }
    return Closest(count, slots, distances);
}

fn position_in_tree(slot: u32) -> vec3<f32> {
    return motes_points[slot].xyz;
}
