// Walks an octree for the points in a sphere, in a box, along a ray or near a place.
//
//     var search = in_sphere(centre, 2.0);
//     while next_point(&search) { sum += search.position; }
//
// Those searches see only the centres of points. A search for a shape also sees their radii and layers.
//
//     let sight = on_layers(cone_shape(eye, forward, 0.5, 30.0), ENEMIES);
//     var search = search_for(sight);
//     while next_in(&search, sight) { sum += search.position; }
#define_import_path bevy_motes::search
#import bevy_motes::octree::types::{LEAF, LEAF_SIZE, Node, NodeBox}
#import bevy_motes::query_reach::{FAR, rounded_root, squared_reach}
#import bevy_motes::query_shapes::{BOX, CONE, FRUSTUM, RAY, SPHERE, CHOOSES_LAYERS, HAS_END, IGNORES_RADII, IGNORES_Z, SLACK}
#import bevy_motes::query_shapes::{BoxTest, ProbeShape, key_in, measured_axes, ray_key, ray_meets_box, squared, takes_layers, test_box_in}
#import bevy_motes::octree::properties::{POINT_WORDS, PropertyLayout, PropertySummary, SUMMARY_WORDS}

// The tree's header as words. The first is the number of nodes. Any radii and layers follow the header.
@group(92) @binding(910) var<storage, read> motes_tree: array<u32>;
@group(92) @binding(911) var<storage, read> motes_nodes: array<Node>;
@group(92) @binding(912) var<storage, read> motes_boxes: array<NodeBox>;
@group(92) @binding(913) var<storage, read> motes_points: array<vec4<f32>>;
@group(92) @binding(914) var<storage, read> motes_ids: array<u32>;
@group(92) @binding(915) var<uniform> motes_id_layout: IdLayout;
@group(92) @binding(916) var<uniform> motes_properties: PropertyLayout;

// Where the ids are in `motes_ids`, in words.
struct IdLayout {
    first: u32,
    stride: u32,
}

// The largest coordinate of a point.
const LIMIT: f32 = 1e18;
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

// The distance from a position to a node's box, on each axis.
fn offset_to(node: u32, place: vec3<f32>) -> vec3<f32> {
    return max(max(motes_boxes[node].low - place, place - motes_boxes[node].high), vec3(0.0));
}

// The next node that is not below this one.
fn after(node: u32) -> u32 {
    return select(motes_nodes[node].link, node + 1u, motes_nodes[node].link >= LEAF);
}

// As `in_sphere`, but it tries near points first, so that `narrow` soon prunes the rest.
fn near(centre: vec3<f32>, radius: f32) -> Search {
    var search = in_sphere(centre, radius);
    start_near(&search, centre, vec3(1.0));
    return search;
}

// Makes a new search try the points around the leaf that is nearest on the axes where `axes` is 1.
fn start_near(search: ptr<function, Search>, centre: vec3<f32>, axes: vec3<f32>) {
    if motes_tree[0] == 0u {
        return;
    }
    var node = 0u;
    while motes_nodes[node].link < LEAF {
        let end = motes_nodes[node].link;
        var least = 3e38;
        for (var child = node + 1u; child < end; child = after(child)) {
            let gap = squared(axes * offset_to(child, centre));
            if !(gap >= least) || least == 3e38 {
                node = child;
                least = min(gap, 2e38);
            }
        }
    }
    let middle = motes_nodes[node].first + motes_boxes[node].count / 2u;
    (*search).end = min(max(middle + SEEDS / 2u, SEEDS), motes_boxes[0].count);
    (*search).next = max((*search).end, SEEDS) - SEEDS;
    (*search).seeds = (*search).next;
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
    return ray_key(offset, search.second, search.radius, search.squared_radius);
}

fn is_within_reach(search: Search, key: f32) -> bool {
    return key >= 0.0 && key <= search.reach;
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
    return BoxTest(ray_meets_box(below, above, search.second, search.radius, search.reach), false);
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

// Counts the rest of the search's range, less the points that it tried first.
fn count_range(search: ptr<function, Search>) {
    let seeds = clamp((*search).seeds + vec2(0u, SEEDS), vec2((*search).next), vec2((*search).end));
    (*search).whole_node_points += (*search).end - (*search).next - (seeds.y - seeds.x);
    (*search).next = (*search).end;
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
            count_range(search);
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

// Inserts the search's last point into a sorted list of `count` points, of which `k` are wanted. Returns the new count.
fn keep_closest(
    search: ptr<function, Search>,
    slots: ptr<function, array<u32, MOST_NEAREST>>,
    keys: ptr<function, array<f32, MOST_NEAREST>>,
    count: u32,
    k: u32,
) -> u32 {
    let room = min(k, MOST_NEAREST);
    (*search).is_cut_short |= count == room && k > room;
    var place = count;
    for (; place > 0u && precedes((*search).key, (*search).slot, (*keys)[place - 1u], (*slots)[place - 1u]); place--) {
        if place < room {
            (*slots)[place] = (*slots)[place - 1u];
            (*keys)[place] = (*keys)[place - 1u];
        }
    }
    if place < room {
        (*slots)[place] = (*search).slot;
        (*keys)[place] = (*search).key;
    }
    if count + 1u >= room && (k == room || (*search).is_cut_short) {
        (*search).reach = (*keys)[room - 1u];
    }
    return min(count + 1u, room);
}

// The `k` first points of a ray or of `near`, nearest first: 16 at most. If that leaves some of
// the `k` out, the search is not complete.
fn closest(search: ptr<function, Search>, k: u32) -> Closest {
    // FXC cannot write at a varying index into an array that is in a struct.
    var slots: array<u32, MOST_NEAREST>;
    var distances: array<f32, MOST_NEAREST>;
    var count = 0u;
    (*search).most_ties = min(k, MOST_NEAREST) + 1u;
    while k > 0u && next_point(search) {
        count = keep_closest(search, &slots, &distances, count, k);
    }
    for (var place = 0u; place < count && (*search).kind != RAY; place++) {
        distances[place] = rounded_root(distances[place]);
    }
    return Closest(count, slots, distances);
}

fn position_in_tree(slot: u32) -> vec3<f32> {
    return motes_points[slot].xyz;
}

fn radius_of(slot: u32) -> f32 {
    if motes_properties.first_point == 0u {
        return motes_properties.radius;
    }
    return bitcast<f32>(motes_tree[motes_properties.first_point + POINT_WORDS * slot]);
}

fn layers_of(slot: u32) -> u32 {
    if motes_properties.first_point == 0u {
        return motes_properties.layers;
    }
    return motes_tree[motes_properties.first_point + POINT_WORDS * slot + 1u];
}

fn summary_of(node: u32) -> PropertySummary {
    if motes_properties.first_point == 0u {
        return PropertySummary(motes_properties.radius, motes_properties.radius, motes_properties.layers, motes_properties.layers);
    }
    let at = motes_properties.first_node + SUMMARY_WORDS * node;
    return PropertySummary(bitcast<f32>(motes_tree[at]), bitcast<f32>(motes_tree[at + 1u]), motes_tree[at + 2u], motes_tree[at + 3u]);
}

// Each shape holds the points that touch it, and measures distances to their edges.
fn sphere_shape(centre: vec3<f32>, radius: f32) -> ProbeShape {
    var shape: ProbeShape;
    shape.kind = SPHERE;
    shape.origin = centre;
    shape.reach = squared_reach(radius);
    return shape;
}

fn box_shape(low: vec3<f32>, high: vec3<f32>) -> ProbeShape {
    let least = max(low, vec3(-LIMIT));
    let most = min(high, vec3(LIMIT));
    var shape = sphere_shape(0.5 * (least + most), select(-1.0, FAR, all(least <= most)));
    shape.kind = BOX;
    shape.low = least;
    shape.high = most;
    return shape;
}

// Turns a shape to look along `direction`. If that has no length, the shape is cut down to `reach_if_none`.
fn aimed(start: ProbeShape, direction: vec3<f32>, reach_if_none: f32) -> ProbeShape {
    var shape = start;
    shape.direction = vec3(1.0, 0.0, 0.0);
    if squared(direction) > 1e-36 {
        shape.direction = normalize(direction);
    } else {
        shape.reach = min(shape.reach, reach_if_none);
    }
    return shape;
}

// A ray as thick as `radius`.
fn ray_shape(origin: vec3<f32>, direction: vec3<f32>, radius: f32, most_distance: f32) -> ProbeShape {
    var shape = sphere_shape(origin, 0.0);
    shape.kind = RAY;
    shape.radius = radius;
    shape.reach = select(min(most_distance, FAR), -1.0, radius < 0.0);
    return aimed(shape, direction, 0.0);
}

// All that a sphere touches on its way from `start` to `end`.
fn swept_sphere_shape(start: vec3<f32>, end: vec3<f32>, radius: f32) -> ProbeShape {
    var shape = ray_shape(start, end - start, radius, length(end - start));
    shape.flags = HAS_END;
    return shape;
}

// The part of a sphere of radius `range` that is within `half_angle` of `direction`, in radians from 0 to pi.
fn cone_shape(apex: vec3<f32>, direction: vec3<f32>, half_angle: f32, range: f32) -> ProbeShape {
    var shape = sphere_shape(apex, select(range, -1.0, half_angle < 0.0));
    let angle = min(half_angle, 3.1415927);
    shape.kind = CONE;
    shape.radius = clamp(range, 0.0, FAR);
    shape.slopes = vec4(cos(angle), max(sin(angle), 0.0), 0.0, 0.0);
    return aimed(shape, direction, -1.0);
}

// What a perspective camera sees. `half_angles` are half its fields of view, across and up, and `depths` are those of
// its near and its far plane.
fn frustum_shape(eye: vec3<f32>, forward: vec3<f32>, up: vec3<f32>, half_angles: vec2<f32>, depths: vec2<f32>) -> ProbeShape {
    let is_valid = all(half_angles >= vec2(0.0)) && depths.x <= depths.y;
    var shape = aimed(sphere_shape(eye, select(-1.0, FAR, is_valid)), cross(forward, up), -1.0);
    let slopes = tan(min(half_angles, vec2(1.57)));
    shape.kind = FRUSTUM;
    shape.right = shape.direction;
    shape = aimed(shape, forward, -1.0);
    shape.up = cross(shape.right, shape.direction);
    shape.low.z = clamp(depths.x, 0.0, FAR);
    shape.high.z = clamp(depths.y, 0.0, FAR);
    shape.slopes = vec4(-slopes, slopes);
    return shape;
}

// The same shape, for the points that share a bit with `layers`.
fn on_layers(start: ProbeShape, layers: u32) -> ProbeShape {
    var shape = start;
    shape.flags |= CHOOSES_LAYERS;
    shape.layers = layers;
    return shape;
}

// The same shape, for the centres of points.
fn ignoring_radii(start: ProbeShape) -> ProbeShape {
    var shape = start;
    shape.flags |= IGNORES_RADII;
    return shape;
}

// The same shape in 2D, which measures in X and Y alone. A frustum, and a cone along Z, then find nothing.
fn ignoring_z(start: ProbeShape) -> ProbeShape {
    var shape = start;
    shape.flags |= IGNORES_Z;
    shape.origin.z = 0.0;
    shape.low.z = 0.0;
    shape.high.z = 0.0;
    if (shape.flags & HAS_END) != 0u {
        shape.reach *= select(length(shape.direction.xy), 1.0, shape.reach < 0.0);
    }
    if shape.kind == RAY || shape.kind == CONE {
        shape = aimed(shape, vec3(shape.direction.xy, 0.0), select(-1.0, 0.0, shape.kind == RAY));
    }
    shape.reach = select(shape.reach, -1.0, shape.kind == FRUSTUM);
    return shape;
}

// A search to pass to `next_in`, `count_in` or `closest_in`, with the same shape.
fn search_for(shape: ProbeShape) -> Search {
    return begin(shape.kind, shape.origin, shape.direction, 0.0, shape.reach);
}

// As `visit_node`, for a shape. Returns true if the new range is a crowded spot whose points are all alike.
fn visit_node_in(search: ptr<function, Search>, shape: ProbeShape) -> bool {
    let node = (*search).node;
    let cell = motes_boxes[node];
    let summary = summary_of(node);
    (*search).node = after(node);
    if !takes_layers(shape, summary.any_layers) {
        return false;
    }
    let test = test_box_in(shape, cell.low, cell.high, summary.most_radius, (*search).reach);
    if !test.overlaps {
        return false;
    }
    let takes_all = takes_layers(shape, summary.common_layers);
    let is_contained = test.is_contained && takes_all;
    let has_one_radius = summary.least_radius == summary.most_radius || (shape.flags & IGNORES_RADII) != 0u;
    let is_spot = cell.count > LEAF_SIZE && all(cell.low == cell.high) && takes_all && has_one_radius;
    if motes_nodes[node].link >= LEAF || is_spot || (is_contained && (*search).counts_whole_nodes) {
        (*search).next = motes_nodes[node].first;
        (*search).end = motes_nodes[node].first + select(cell.count, min(cell.count, (*search).most_ties), is_spot && has_ordered_ties());
        (*search).is_contained = is_contained;
    } else {
        (*search).node = node + 1u;
    }
    return is_spot;
}

// As `next_point`, for the points that touch a shape.
fn next_in(search: ptr<function, Search>, shape: ProbeShape) -> bool {
    while (*search).budget > 0u && !is_at_end(*search) {
        (*search).budget--;
        let is_node = (*search).next >= (*search).end;
        var has_point = !is_node;
        if is_node {
            has_point = visit_node_in(search, shape);
        } else if (*search).is_contained && (*search).counts_whole_nodes {
            count_range(search);
            has_point = false;
        }
        if has_point {
            let slot = (*search).next;
            let position = motes_points[slot].xyz;
            var key = -1.0;
            if takes_layers(shape, layers_of(slot)) {
                key = key_in(shape, position, radius_of(slot));
            }
            let is_inside = is_within_reach(*search, key);
            if is_node {
                // One point of a crowded spot stands for all, even on the boundary of the shape.
                (*search).is_contained = is_inside;
                (*search).next = select((*search).end, slot, is_inside);
            } else {
                (*search).next++;
                let was_seed = (*search).node > 0u && slot - (*search).seeds < SEEDS;
                if is_inside && !was_seed {
                    (*search).position = position;
                    (*search).slot = slot;
                    (*search).key = key;
                    return true;
                }
            }
        }
    }
    return false;
}

// As `count_points`, for a shape.
fn count_in(search: ptr<function, Search>, shape: ProbeShape) -> u32 {
    (*search).counts_whole_nodes = true;
    (*search).whole_node_points = 0u;
    var count = 0u;
    while next_in(search, shape) {
        count++;
    }
    return count + (*search).whole_node_points;
}

// As `closest`, for any shape. It ranks points by the distances to their edges.
fn closest_in(search: ptr<function, Search>, shape: ProbeShape, k: u32) -> Closest {
    var slots: array<u32, MOST_NEAREST>;
    var distances: array<f32, MOST_NEAREST>;
    var count = 0u;
    if (*search).node == 0u && (*search).end == 0u {
        start_near(search, shape.origin, measured_axes(shape));
    }
    (*search).most_ties = min(k, MOST_NEAREST) + 1u;
    while k > 0u && next_in(search, shape) {
        count = keep_closest(search, &slots, &distances, count, k);
    }
    for (var place = 0u; place < count && shape.kind != RAY; place++) {
        distances[place] = rounded_root(distances[place]);
    }
    return Closest(count, slots, distances);
}
