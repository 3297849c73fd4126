// The box, mass and centre of mass of any run of the sorted points.
//
// A pyramid, which is a 16-way segment tree, holds these for aligned blocks of 16, 256, 4,096...
// points, so a run takes at most 30 entries from each level.
#define_import_path bevy_motes::octree::summary

// The number of entries on one level of the pyramid that are merged into one entry of the next.
const FAN_OUT: u32 = 16u;

struct RangeSummary {
    // The centre of mass, and the mass.
    body: vec4<f32>,
    low: vec4<f32>,
    high: vec4<f32>,
}

@group(0) @binding(10) var<storage, read> points: array<vec4<f32>>;
@group(0) @binding(11) var<storage, read_write> pyramid: array<RangeSummary>;

// A summary in the making. Its mean is relative to `pivot`, a point of the run, so it neither
// overflows nor loses digits far from the origin.
struct Accumulator {
    pivot: vec3<f32>,
    mean: vec3<f32>,
    mass: f32,
    low: vec3<f32>,
    high: vec3<f32>,
}

fn begin_at(point: u32) -> Accumulator {
    let position = points[point].xyz;
    return Accumulator(position, vec3(0.0), 0.0, position, position);
}

fn with_body(sum: Accumulator, body: vec4<f32>, low: vec3<f32>, high: vec3<f32>) -> Accumulator {
    let mass = sum.mass + body.w;
    let weight = select(0.0, body.w / mass, mass > 0.0);
    let mean = sum.mean + (body.xyz - sum.pivot - sum.mean) * weight;
    return Accumulator(sum.pivot, mean, mass, min(sum.low, low), max(sum.high, high));
}

// Adds the points `first..end`.
fn with_points(start: Accumulator, first: u32, end: u32) -> Accumulator {
    var sum = start;
    for (var i = first; i < end; i++) {
        let point = points[i];
        sum = with_body(sum, point, point.xyz, point.xyz);
    }
    return sum;
}

// Adds the entries `first..end` of the pyramid.
fn with_blocks(start: Accumulator, first: u32, end: u32) -> Accumulator {
    var sum = start;
    for (var i = first; i < end; i++) {
        let block = pyramid[i];
        sum = with_body(sum, block.body, block.low.xyz, block.high.xyz);
    }
    return sum;
}

fn finish(sum: Accumulator) -> RangeSummary {
    let centre = select(0.5 * (sum.low + sum.high), sum.pivot + sum.mean, sum.mass > 0.0);
    // Clamping makes the centre of coincident points exact.
    return RangeSummary(vec4(clamp(centre, sum.low, sum.high), sum.mass), vec4(sum.low, 0.0), vec4(sum.high, 0.0));
}

// Summarises the points `first..end`. `capacity` is the number of points that the pyramid was sized
// for.
fn summarise(first: u32, end: u32, capacity: u32) -> RangeSummary {
    var low = min((first + FAN_OUT - 1u) / FAN_OUT * FAN_OUT, end);
    var high = max(end / FAN_OUT * FAN_OUT, low);
    var sum = with_points(with_points(begin_at((first + end) / 2u), first, low), high, end);
    var level_start = 0u;
    var size = capacity / FAN_OUT;
    while low < high {
        let outer = vec2(low, high) / FAN_OUT;
        low = min((outer.x + FAN_OUT - 1u) / FAN_OUT * FAN_OUT, outer.y);
        high = max(outer.y / FAN_OUT * FAN_OUT, low);
        sum = with_blocks(with_blocks(sum, level_start + outer.x, level_start + low), level_start + high, level_start + outer.y);
        level_start += size;
        size /= FAN_OUT;
    }
    return finish(sum);
}
