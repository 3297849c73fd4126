// The box, mass and centre of mass of any run of the sorted points.
//
// A pyramid holds them for aligned blocks of 16, 256, 4,096... points, so a run takes at most 30
// entries from each storey.
#define_import_path bevy_motes::octree::summary

const FAN: u32 = 16u;

struct Summary {
    body: vec4<f32>,
    low: vec4<f32>,
    high: vec4<f32>,
}

@group(0) @binding(10) var<storage, read> points: array<vec4<f32>>;
@group(0) @binding(11) var<storage, read_write> pyramid: array<Summary>;

// A running mean about a point of the run: it neither overflows nor loses digits far from the origin.
struct Running {
    about: vec3<f32>,
    mean: vec3<f32>,
    mass: f32,
    low: vec3<f32>,
    high: vec3<f32>,
}

fn begin_at(point: u32) -> Running {
    let position = points[point].xyz;
    return Running(position, vec3(0.0), 0.0, position, position);
}

fn with_part(sum: Running, body: vec4<f32>, low: vec3<f32>, high: vec3<f32>) -> Running {
    let mass = sum.mass + body.w;
    let weight = select(0.0, body.w / mass, mass > 0.0);
    let mean = sum.mean + (body.xyz - sum.about - sum.mean) * weight;
    return Running(sum.about, mean, mass, min(sum.low, low), max(sum.high, high));
}

// Adds the points `first..end`.
fn with_points(start: Running, first: u32, end: u32) -> Running {
    var sum = start;
    for (var i = first; i < end; i++) {
        let point = points[i];
        sum = with_part(sum, point, point.xyz, point.xyz);
    }
    return sum;
}

// Adds the entries `first..end` of the pyramid.
fn with_blocks(start: Running, first: u32, end: u32) -> Running {
    var sum = start;
    for (var i = first; i < end; i++) {
        let block = pyramid[i];
        sum = with_part(sum, block.body, block.low.xyz, block.high.xyz);
    }
    return sum;
}

fn finish(sum: Running) -> Summary {
    let centre = select(0.5 * (sum.low + sum.high), sum.about + sum.mean, sum.mass > 0.0);
    // Clamping makes the centre of coincident points exact.
    return Summary(vec4(clamp(centre, sum.low, sum.high), sum.mass), vec4(sum.low, 0.0), vec4(sum.high, 0.0));
}

// `capacity` is the number of points that the pyramid was sized for.
fn summarise(first: u32, end: u32, capacity: u32) -> Summary {
    var low = min((first + FAN - 1u) / FAN * FAN, end);
    var high = max(end / FAN * FAN, low);
    var sum = with_points(with_points(begin_at((first + end) / 2u), first, low), high, end);
    var storey = 0u;
    var size = capacity / FAN;
    while low < high {
        let outer = vec2(low, high) / FAN;
        low = min((outer.x + FAN - 1u) / FAN * FAN, outer.y);
        high = max(outer.y / FAN * FAN, low);
        sum = with_blocks(with_blocks(sum, storey + outer.x, storey + low), storey + high, storey + outer.y);
        storey += size;
        size /= FAN;
    }
    return finish(sum);
}
