// The box, mass and centre of mass of any run of the sorted points, and with MOMENTS its second moments.
//
// A pyramid, which is a 16-way segment tree, holds these for aligned blocks of 16, 256, 4,096...
// points, so a run takes at most 30 entries from each level.
#define_import_path bevy_motes::octree::summary
#import bevy_motes::octree::moments::{Moments, added, moments_of, pack_moments, scaled, unpack_moments}

// The number of entries on one level of the pyramid that are merged into one entry of the next.
const FAN_OUT: u32 = 16u;

struct RangeSummary {
    // The centre of mass, and the mass.
    body: vec4<f32>,
    // Each corner of the box is followed by one word of the packed moments.
    low: vec3<f32>,
    squares: u32,
    high: vec3<f32>,
    pairs: u32,
}

// The longest side of a summary's box.
fn side_of(summary: RangeSummary) -> f32 {
    let size = summary.high - summary.low;
    return max(size.x, max(size.y, size.z));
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
    moments: Moments,
}

fn begin_at(point: u32) -> Accumulator {
    let position = points[point].xyz;
    return Accumulator(position, vec3(0.0), 0.0, position, position, Moments());
}

// Adds a point or a block, whose own `moments` are about its centre of mass. This is Welford's update.
fn with_body(sum: Accumulator, body: vec4<f32>, low: vec3<f32>, high: vec3<f32>, moments: Moments) -> Accumulator {
    let mass = sum.mass + body.w;
    let weight = select(0.0, body.w / mass, mass > 0.0);
    let offset = body.xyz - sum.pivot - sum.mean;
#ifdef MOMENTS
    let shifted = added(sum.moments, scaled(moments_of(offset), weight));
    let merged = added(scaled(shifted, 1.0 - weight), scaled(moments, weight));
#else
    let merged = Moments();
#endif
    return Accumulator(sum.pivot, sum.mean + offset * weight, mass, min(sum.low, low), max(sum.high, high), merged);
}

// Adds the points `first..end`.
fn with_points(start: Accumulator, first: u32, end: u32) -> Accumulator {
    var sum = start;
    for (var i = first; i < end; i++) {
        let point = points[i];
        sum = with_body(sum, point, point.xyz, point.xyz, Moments());
    }
    return sum;
}

// Adds the entries `first..end` of the pyramid.
fn with_blocks(start: Accumulator, first: u32, end: u32) -> Accumulator {
    var sum = start;
    for (var i = first; i < end; i++) {
        let block = pyramid[i];
        sum = with_body(sum, block.body, block.low, block.high, unpack_moments(vec2(block.squares, block.pairs), side_of(block)));
    }
    return sum;
}

fn finish(sum: Accumulator) -> RangeSummary {
    let centre = select(0.5 * (sum.low + sum.high), sum.pivot + sum.mean, sum.mass > 0.0);
    // Clamping makes the centre of coincident points exact.
    var summary = RangeSummary(vec4(clamp(centre, sum.low, sum.high), sum.mass), sum.low, 0u, sum.high, 0u);
#ifdef MOMENTS
    let words = pack_moments(sum.moments, side_of(summary));
    summary.squares = words.x;
    summary.pairs = words.y;
#endif
    return summary;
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
