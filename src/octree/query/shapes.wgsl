// The shapes that a search looks in, tested against points that have radii and against the boxes of nodes.
//
// `cpu/general.rs` has the same tests.
#define_import_path bevy_motes::query_shapes
#import bevy_motes::query_reach::{FAR, squared_reach}

const SPHERE: u32 = 0u;
const BOX: u32 = 1u;
const RAY: u32 = 2u;
const CONE: u32 = 3u;
const FRUSTUM: u32 = 4u;

// The flags of a shape. With the first, the shape itself lies in the plane where Z is 0.
const IGNORES_Z: u32 = 1u;
const IGNORES_RADII: u32 = 2u;
const CHOOSES_LAYERS: u32 = 4u;
// A probe that lists its nearest points in order.
const IS_RANKED: u32 = 8u;
// A ray whose reach is the way to a given end, and so shrinks when that is flattened.
const HAS_END: u32 = 16u;

// A margin on tests of boxes, so that rounding never makes a node disagree with its points.
const SLACK: f32 = 1.000002;

struct ProbeShape {
    // Where distances are measured from.
    origin: vec3<f32>,
    kind: u32,
    // The axis of a ray, a cone or a frustum.
    direction: vec3<f32>,
    // The radius of a ray, or the range of a cone.
    radius: f32,
    // A frustum's own X axis. Its Y axis is `up`, and its Z, the depth, is `direction`.
    right: vec3<f32>,
    // The largest key that counts: a distance along a ray, or else a squared distance.
    reach: f32,
    up: vec3<f32>,
    layers: u32,
    // The corners of a box. For a frustum, X and Y are those of its cross-section at a depth of 0, and Z is
    // the depth of its near and its far plane.
    low: vec3<f32>,
    flags: u32,
    high: vec3<f32>,
    // How much a frustum's `low.xy` and `high.xy` grow with depth. For a cone, the cosine and the sine of
    // its half angle.
    slopes: vec4<f32>,
}

// The result of testing a node's bounding box against the shape of a search.
struct BoxTest {
    // The box may hold points of the shape.
    overlaps: bool,
    // All points in the box are surely in the shape.
    is_contained: bool,
}

fn squared(offset: vec3<f32>) -> f32 {
    return dot(offset, offset);
}

// The distance along a ray to a ball at `offset` from its origin, or -1 if it misses. `squared_radius` is the
// squared distance up to which the ball holds the origin.
fn ray_key(offset: vec3<f32>, direction: vec3<f32>, radius: f32, squared_radius: f32) -> f32 {
    let along = dot(offset, direction);
    let inside = radius * radius - squared(offset - along * direction);
    let ahead = select(-1.0, max(along - sqrt(max(inside, 0.0)), 0.0), inside >= 0.0 && along > 0.0);
    return select(ahead, 0.0, squared(offset) <= squared_radius);
}

// The slab test, on a box that is grown by `radius`. Its corners are relative to the ray's origin.
fn ray_meets_box(below: vec3<f32>, above: vec3<f32>, direction: vec3<f32>, radius: f32, reach: f32) -> bool {
    let farthest = max(abs(below), abs(above));
    let margin = radius * SLACK + (SLACK - 1.0) * (farthest.x + farthest.y + farthest.z);
    let is_parallel = abs(direction) < vec3(1e-12);
    let inverse = 1.0 / select(direction, vec3(1.0), is_parallel);
    let one = (below - margin) * inverse;
    let other = (above + margin) * inverse;
    let enter = select(min(one, other), vec3(0.0), is_parallel);
    let leave = select(max(one, other), select(vec3(-1.0), vec3(FAR), max(one, -other) <= vec3(0.0)), is_parallel);
    return max(max(enter.x, enter.y), max(enter.z, 0.0)) <= min(min(leave.x, leave.y), min(leave.z, reach));
}

// A factor on positions, which is 0 on an axis that the shape ignores.
fn measured_axes(shape: ProbeShape) -> vec3<f32> {
    return vec3(1.0, 1.0, f32((shape.flags & IGNORES_Z) == 0u));
}

// Whether the shape finds a point that is on these layers.
fn takes_layers(shape: ProbeShape, layers: u32) -> bool {
    return (shape.flags & CHOOSES_LAYERS) == 0u || (shape.layers & layers) != 0u;
}

// The distance from a cone. Within its angle it is negative, and the distance to its side, whatever the range.
fn cone_gap(shape: ProbeShape, offset: vec3<f32>) -> f32 {
    let along = dot(offset, shape.direction);
    let across = length(offset - along * shape.direction);
    // These are across and along the line on the cone's side that is nearest.
    let outward = across * shape.slopes.x - along * shape.slopes.y;
    let ahead = along * shape.slopes.x + across * shape.slopes.y;
    if outward <= 0.0 && (along >= 0.0 || shape.slopes.x <= 0.0) {
        return -length(vec2(outward, min(ahead, 0.0)));
    }
    return length(vec2(outward, ahead - clamp(ahead, 0.0, shape.radius)));
}

fn in_frustum_axes(shape: ProbeShape, offset: vec3<f32>) -> vec3<f32> {
    return vec3(dot(offset, shape.right), dot(offset, shape.up), dot(offset, shape.direction));
}

// How far a position in a frustum's axes is to the left of, below, to the right of and above its cross-section.
fn beyond_sides(shape: ProbeShape, local: vec3<f32>) -> vec4<f32> {
    return (vec4(shape.low.xy, shape.high.xy) + shape.slopes * local.z - local.xyxy) * vec4(1.0, 1.0, -1.0, -1.0);
}

// The greatest signed distance from any of a frustum's planes. Beside an edge, the frustum itself is farther.
fn frustum_gap(shape: ProbeShape, local: vec3<f32>) -> f32 {
    let sides = beyond_sides(shape, local) / sqrt(1.0 + shape.slopes * shape.slopes);
    return max(max(max(sides.x, sides.y), max(sides.z, sides.w)), max(shape.low.z - local.z, local.z - shape.high.z));
}

// The exact squared distance from a frustum.
//
// The squared distance from the cross-section at some depth is convex in that depth. It is one of nine
// quadratics, as the position is beside neither side or one of the two, in X and in Y. So its minimum is theirs.
fn squared_frustum_distance(shape: ProbeShape, local: vec3<f32>) -> f32 {
    let beyond = beyond_sides(shape, local);
    let rates = shape.slopes * vec4(1.0, 1.0, -1.0, -1.0);
    let pulls = beyond * rates;
    let weights = rates * rates;
    let y_pulls = vec3(0.0, pulls.yw);
    let y_weights = 1.0 + vec3(0.0, weights.yw);
    let depths = vec2(shape.low.z, shape.high.z) - local.z;
    let least = min(
        squared_section_distances(beyond, rates, depths, -y_pulls / y_weights),
        min(
            squared_section_distances(beyond, rates, depths, -(y_pulls + pulls.x) / (y_weights + weights.x)),
            squared_section_distances(beyond, rates, depths, -(y_pulls + pulls.z) / (y_weights + weights.z)),
        ),
    );
    return min(least.x, min(least.y, least.z));
}

// The squared distances from three cross-sections, which are deeper than the position by `shifts`.
fn squared_section_distances(beyond: vec4<f32>, rates: vec4<f32>, depths: vec2<f32>, shifts: vec3<f32>) -> vec3<f32> {
    let z = clamp(shifts, vec3(depths.x), vec3(depths.y));
    let x = clamp(max(beyond.x + rates.x * z, beyond.z + rates.z * z), vec3(0.0), vec3(FAR));
    let y = clamp(max(beyond.y + rates.y * z, beyond.w + rates.w * z), vec3(0.0), vec3(FAR));
    return x * x + y * y + z * z;
}

// The squared distance to the edge of a ball whose centre is at a squared distance. It is 0 from inside.
fn squared_edge_distance(square: f32, radius: f32) -> f32 {
    // One step of Newton's method makes a GPU's root of a perfect square exact, so balls that just touch are found.
    let root = max(sqrt(square), 1e-30);
    let edge = max(root + 0.5 * fma(-root, root, square) / root - radius, 0.0);
    return select(edge * edge, square, radius == 0.0);
}

// A point's key: the distance along a ray to its edge, or else the squared distance from the origin to that. It is
// negative for a point that does not touch the shape.
fn key_in(shape: ProbeShape, centre: vec3<f32>, own_radius: f32) -> f32 {
    let position = centre * measured_axes(shape);
    let radius = select(0.0, own_radius, (shape.flags & IGNORES_RADII) == 0u);
    let offset = position - shape.origin;
    if shape.kind == RAY {
        return ray_key(offset, shape.direction, shape.radius + radius, squared_reach(shape.radius + radius));
    }
    var touches = true;
    if shape.kind == BOX {
        let outside = max(max(shape.low - position, position - shape.high), vec3(0.0));
        touches = all(outside <= vec3(radius)) && squared(outside) <= radius * radius;
    } else if shape.kind == CONE {
        touches = cone_gap(shape, offset) <= radius;
    } else if shape.kind == FRUSTUM {
        let local = in_frustum_axes(shape, offset);
        let gap = frustum_gap(shape, local);
        touches = gap <= 0.0 || (gap <= radius && squared_frustum_distance(shape, local) <= radius * radius);
    }
    return select(-1.0, squared_edge_distance(squared(offset), radius), touches);
}

// Tests the box around the centres of points whose radii are at most `most_radius`, against the part of the shape whose
// keys are at most `reach`.
fn test_box_in(shape: ProbeShape, box_low: vec3<f32>, box_high: vec3<f32>, most_radius: f32, reach: f32) -> BoxTest {
    let low = box_low * measured_axes(shape);
    let high = box_high * measured_axes(shape);
    let radius = select(0.0, most_radius, (shape.flags & IGNORES_RADII) == 0u);
    let below = low - shape.origin;
    let above = high - shape.origin;
    if shape.kind == RAY {
        return BoxTest(ray_meets_box(below, above, shape.direction, shape.radius + radius, reach), false);
    }
    let nearest = max(length(max(max(below, -above), vec3(0.0))) / SLACK - radius, 0.0);
    let farthest = squared(max(abs(below), abs(above)));
    var test = BoxTest(nearest * nearest <= reach * SLACK, farthest * SLACK < reach);
    if shape.kind == BOX {
        test.overlaps = test.overlaps && all(max(shape.low - high, low - shape.high) <= vec3(radius));
        test.is_contained = test.is_contained && all(low >= shape.low) && all(high <= shape.high);
    } else if shape.kind != SPHERE {
        // Cones and frusta are tested against the ball around the box.
        let middle = 0.5 * (below + above);
        let size = 0.5 * length(above - below) + 4.0 * (SLACK - 1.0) * sqrt(farthest);
        var gap: f32;
        if shape.kind == CONE {
            gap = cone_gap(shape, middle);
        } else {
            gap = frustum_gap(shape, in_frustum_axes(shape, middle));
        }
        test.overlaps = test.overlaps && gap <= (size + radius) * SLACK;
        test.is_contained = test.is_contained && gap < -size;
    }
    return test;
}
