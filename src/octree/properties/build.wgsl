// Puts the points' radii and layers in the tree's order, and summarises them for each node.
//
// As for boxes and masses, a pyramid holds the summaries of aligned blocks of 16, 256, 4,096... points.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::octree::types::{KeySpace, MAX_COORDINATE_BITS, Node, NodeBox}
#import bevy_motes::octree::properties::{POINT_WORDS, PropertyLayout, PropertySummary, SUMMARY_WORDS}

// Where each point's radius and layers are in `source`. `PropertySource` in `gpu.rs` describes the fields.
struct SourceParams {
    stride: u32,
    radius_word: u32,
    radius_flips: u32,
    layers_word: u32,
    layers_flips: u32,
}

// One level of the pyramid, or the points, which are the level below the first.
struct PropertyLevel {
    first_word: u32,
    // The number of entries that it has room for, and the number of points that each covers.
    capacity: u32,
    block_size: u32,
}

const NONE = 0xffffffffu;
const FAN_OUT = 16u;
// The words of a `TreeHeader`.
const HEADER_WORDS = 5u;

@group(0) @binding(0) var<uniform> places: PropertyLayout;
@group(0) @binding(1) var<uniform> params: SourceParams;
// The level that is read first.
@group(0) @binding(2) var<uniform> lowest: PropertyLevel;
@group(0) @binding(3) var<storage, read> key_space: KeySpace;
@group(0) @binding(4) var<storage, read> source: array<u32>;
@group(0) @binding(5) var<storage, read> order: array<u32>;
@group(0) @binding(6) var<storage, read> header: array<u32>;
@group(0) @binding(7) var<storage, read> nodes: array<Node>;
@group(0) @binding(8) var<storage, read> boxes: array<NodeBox>;
@group(0) @binding(9) var<storage, read_write> words: array<u32>;

// The size of a number, at most 1e18, and 0 for NaN. It tests bits, because a GPU may assume that floats are finite.
fn tamed(bits: u32) -> f32 {
    let size = bits & 0x7fffffffu;
    return bitcast<f32>(select(min(size, MAX_COORDINATE_BITS), 0u, size > 0x7f800000u));
}

@compute @workgroup_size(GROUP_SIZE)
fn gather_properties(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    if slot >= key_space.count {
        return;
    }
    let record = order[slot] * params.stride;
    var radius = places.radius;
    var layers = places.layers;
    if params.radius_word != NONE {
        radius = tamed(bitcast<u32>(radius * tamed(source[record + params.radius_word] ^ params.radius_flips)));
    }
    if params.layers_word != NONE {
        let word = source[record + params.layers_word];
        layers = select(word ^ params.layers_flips, layers, word == 0u && params.layers_flips != 0u);
    }
    words[places.first_point + POINT_WORDS * slot] = bitcast<u32>(radius);
    words[places.first_point + POINT_WORDS * slot + 1u] = layers;
}

fn entry_words(level: PropertyLevel) -> u32 {
    return select(SUMMARY_WORDS, POINT_WORDS, level.block_size == 1u);
}

fn level_above(level: PropertyLevel) -> PropertyLevel {
    return PropertyLevel(level.first_word + entry_words(level) * level.capacity, level.capacity / FAN_OUT, level.block_size * FAN_OUT);
}

fn empty_summary() -> PropertySummary {
    return PropertySummary(bitcast<f32>(MAX_COORDINATE_BITS), 0.0, 0u, 0xffffffffu);
}

// Adds the entries `first..end` of a level.
fn with_entries(start: PropertySummary, level: PropertyLevel, first: u32, end: u32) -> PropertySummary {
    // A point has one word for both radii, and one for both masks.
    let offsets = select(vec4(0u, 1u, 2u, 3u), vec4(0u, 0u, 1u, 1u), level.block_size == 1u);
    var sum = start;
    for (var i = first; i < end; i++) {
        let at = level.first_word + entry_words(level) * i + offsets;
        sum.least_radius = min(sum.least_radius, bitcast<f32>(words[at.x]));
        sum.most_radius = max(sum.most_radius, bitcast<f32>(words[at.y]));
        sum.any_layers |= words[at.z];
        sum.common_layers &= words[at.w];
    }
    return sum;
}

fn store_summary(at: u32, sum: PropertySummary) {
    words[at] = bitcast<u32>(sum.least_radius);
    words[at + 1u] = bitcast<u32>(sum.most_radius);
    words[at + 2u] = sum.any_layers;
    words[at + 3u] = sum.common_layers;
}

// Builds the level above `lowest`.
@compute @workgroup_size(GROUP_SIZE)
fn summarise_blocks(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let i = index_of_thread(group, lane);
    let level = level_above(lowest);
    if i < key_space.count / level.block_size {
        store_summary(level.first_word + SUMMARY_WORDS * i, with_entries(empty_summary(), lowest, FAN_OUT * i, FAN_OUT * (i + 1u)));
    }
}

// Summarises each node's run of points, from at most 30 entries of each level. It also copies the header.
@compute @workgroup_size(GROUP_SIZE)
fn summarise_nodes(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let node = index_of_thread(group, lane);
    if node < HEADER_WORDS {
        words[node] = header[node];
    }
    if node >= header[0] {
        return;
    }
    var sum = empty_summary();
    var level = lowest;
    var run = nodes[node].first + vec2(0u, boxes[node].count);
    while run.x < run.y {
        // The whole blocks between these are left to the level above.
        let low = min((run.x + FAN_OUT - 1u) / FAN_OUT * FAN_OUT, run.y);
        let high = max(run.y / FAN_OUT * FAN_OUT, low);
        sum = with_entries(with_entries(sum, level, run.x, low), level, high, run.y);
        run = vec2(low, high) / FAN_OUT;
        level = level_above(level);
    }
    store_summary(places.first_node + SUMMARY_WORDS * node, sum);
}
