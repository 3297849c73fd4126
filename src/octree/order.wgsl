// Chooses the cube that the Morton keys divide, makes the keys, and gathers the points in key
// order.
#import bevy_motes::workgroup::{GROUP_SIZE, Extent, extend, from_ordered, group_extent, group_scan, index_of_group, index_of_thread}
#import bevy_motes::octree::types::{KeySpace, LEAF_SIZE, TreeHeader, cell_of, is_in_range, is_measure}
#import bevy_motes::complete_octree::morton_encode

struct OrderParams {
    // An upper bound on the number of points. The exact number is on the GPU, and no result depends
    // on the bound.
    bound: u32,
    // The number of vectors from one point of `source` to the next.
    stride: u32,
    // Where the masses start in `masses`, or IN_SOURCE.
    first_mass: u32,
    // The word of each point's record that holds its id, or ID_IS_INDEX.
    id_word: u32,
}

const IN_SOURCE = 0xffffffffu;
const ID_IS_INDEX = 0xffffffffu;
// The key of a point that is left out. It sorts after every real key.
const ABSENT = 0xffffffffu;
const PER_LANE = 8u;

// If the bounds are this many times wider than the bulk of the points, the points have outliers.
const OUTLIER_RATIO = 256.0;
// With outliers, the cube is this many times as wide as the bulk, so the bulk gets no fewer cells
// than it would without outliers. Cells outside the cube are long and thin, and every walk for
// gravity would open those that are near the bulk.
const CUBE_RATIO = 0.5 * OUTLIER_RATIO;

@group(0) @binding(0) var<uniform> params: OrderParams;
// A position, and a number that is negative if the point is to be left out.
@group(0) @binding(1) var<storage, read> source: array<vec4<f32>>;
// A buffer whose first word is the number of points in `source`.
@group(0) @binding(2) var<storage, read> source_len: array<u32>;
@group(0) @binding(3) var<storage, read> masses: array<f32>;
// The six words of an `Extent`'s box, then the number of points. All are zero between builds.
@group(0) @binding(4) var<storage, read_write> measured: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> key_space: KeySpace;
@group(0) @binding(6) var<storage, read_write> keys: array<u32>;
@group(0) @binding(7) var<storage, read_write> order: array<u32>;
@group(0) @binding(8) var<storage, read_write> points: array<vec4<f32>>;
@group(0) @binding(9) var<storage, read_write> tree: TreeHeader;
// The same buffer as `source`, for reading ids.
@group(0) @binding(10) var<storage, read> source_words: array<u32>;
// If not 0, `key_space` has its cube already.
@group(0) @binding(20) var<uniform> keeps_key_space: u32;

// A point past the end reads as left out.
fn point_at(index: u32) -> vec4<f32> {
    if index < min(source_len[0], params.bound) {
        return source[index * params.stride];
    }
    return vec4(-1.0);
}

fn is_present(point: vec4<f32>) -> bool {
    return is_measure(point.w) && is_in_range(point.xyz);
}

// Finds the bounding box and the number of the points.
@compute @workgroup_size(GROUP_SIZE)
fn measure(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    var extent = Extent();
    var count = 0u;
    for (var k = 0u; k < PER_LANE; k++) {
        let point = point_at((index_of_group(group) * PER_LANE + k) * GROUP_SIZE + lane);
        if is_present(point) {
            extent = extend(extent, point.xyz);
            count++;
        }
    }
    let word = group_extent(lane, extent);
    let total = group_scan(lane, count).total;
    if lane < 6u {
        atomicMax(&measured[lane], word);
    } else if lane == 6u {
        atomicAdd(&measured[lane], total);
    }
}

var<workgroup> samples: array<vec3<f32>, GROUP_SIZE>;
// The lower and the upper quantile on each axis.
var<workgroup> bulk: array<f32, 6>;

// Chooses the key space, in one workgroup. It detects outliers by comparing the true bounds with
// quantiles of a sample.
@compute @workgroup_size(GROUP_SIZE)
fn choose_key_space(@builtin(local_invocation_index) lane: u32) {
    let len = min(source_len[0], params.bound);
    // One point from each of GROUP_SIZE even shares, at an irregular place so that grids do not alias.
    let share = len / GROUP_SIZE;
    let extra = len % GROUP_SIZE;
    let size = share + u32(lane < extra);
    let jitter = ((lane * 2654435761u) >> 8u) % max(size, 1u);
    let sample = point_at(select(len, lane * share + min(lane, extra) + jitter, size > 0u));
    let present = is_present(sample);
    let taken = group_scan(lane, u32(present));
    if present {
        samples[taken.before] = sample.xyz;
    }
    workgroupBarrier();

    var rank = vec3(0u);
    for (var other = 0u; other < taken.total; other++) {
        let value = samples[other];
        rank += vec3<u32>(select(value < sample.xyz, value <= sample.xyz, other < taken.before));
    }
    let trimmed = select(0u, taken.total / 16u + 1u, taken.total >= 8u);
    for (var axis = 0u; axis < 3u; axis++) {
        if present && rank[axis] == trimmed {
            bulk[axis] = sample[axis];
        }
        if present && rank[axis] == taken.total - 1u - trimmed {
            bulk[3u + axis] = sample[axis];
        }
    }
    workgroupBarrier();
    if lane != 0u {
        return;
    }

    atomicStore(&tree.has_unordered_ties, 0u);
    var words: array<u32, 7>;
    for (var i = 0u; i < 7u; i++) {
        words[i] = atomicExchange(&measured[i], 0u);
    }
    if words[6] == 0u {
        key_space = KeySpace(vec3(0.0), 1.0, 0u, 0u);
        return;
    }
    if keeps_key_space != 0u {
        key_space.count = words[6];
        return;
    }
    let low = from_ordered(~vec3(words[0], words[1], words[2]));
    let side = longest(from_ordered(vec3(words[3], words[4], words[5])) - low);
    key_space = KeySpace(low, max(side, 1e-30), words[6], 0u);
    if trimmed > 0u {
        let bulk_low = vec3(bulk[0], bulk[1], bulk[2]);
        let bulk_size = vec3(bulk[3], bulk[4], bulk[5]) - bulk_low;
        if side > OUTLIER_RATIO * longest(bulk_size) {
            // If the bulk is one spot, the margin alone tells the others apart.
            let cube = max(CUBE_RATIO * longest(bulk_size), max(side * 1e-19, 1e-30));
            key_space = KeySpace(bulk_low + 0.5 * (bulk_size - cube), cube, words[6], 1u);
        }
    }
}

fn longest(size: vec3<f32>) -> f32 {
    return max(size.x, max(size.y, size.z));
}

// Writes the low word of each key, which is sorted first.
@compute @workgroup_size(GROUP_SIZE)
fn low_keys(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let i = index_of_thread(group, lane);
    if i < params.bound {
        let point = point_at(i);
        keys[i] = select(ABSENT, morton_encode(cell_of(key_space, point.xyz)), is_present(point));
        order[i] = i;
    }
}

// Writes the high word of each key, in the order that the first sort left.
@compute @workgroup_size(GROUP_SIZE)
fn high_keys(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let i = index_of_thread(group, lane);
    if i < min(key_space.count, params.bound) {
        keys[i] = morton_encode(cell_of(key_space, source[order[i] * params.stride].xyz) >> vec3(10u));
    }
}

// Whether the sorted point `i` exists and is at `position`.
fn is_at(i: u32, position: vec3<f32>) -> bool {
    return i < key_space.count && all(source[order[i] * params.stride].xyz == position);
}

fn id_at(i: u32) -> u32 {
    return source_words[4u * order[i] * params.stride + params.id_word];
}

// Whether the sorted point `i` may be in a crowded spot, and has a lower id than the point before it
// there. The sort is stable, so that never happens where ids are indices.
fn is_unordered_tie(i: u32, position: vec3<f32>) -> bool {
    return params.id_word != ID_IS_INDEX && is_at(i - 1u, position) && id_at(i) < id_at(i - 1u)
        && (is_at(i - LEAF_SIZE / 2u, position) || is_at(i + LEAF_SIZE / 2u, position));
}

// Copies the points into key order, and makes the low words of their keys again in that order.
@compute @workgroup_size(GROUP_SIZE)
fn gather(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let i = index_of_thread(group, lane);
    if i < key_space.count {
        var point = source[order[i] * params.stride];
        if params.first_mass != IN_SOURCE {
            point.w = masses[params.first_mass + order[i]];
        }
        points[i] = point;
        if is_unordered_tie(i, point.xyz) {
            atomicStore(&tree.has_unordered_ties, 1u);
        }
        keys[i] = morton_encode(cell_of(key_space, point.xyz));
    }
}
