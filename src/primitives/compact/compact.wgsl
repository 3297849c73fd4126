// Stream compaction: each workgroup copies the flagged elements of one tile to the tile's offset in
// the output, which a prefix sum has put in `starts`.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan, index_of_group}

struct CompactParams {
    len: u32,
    // The size of one element, in 32-bit words.
    words: u32,
}

const PER_LANE = 8u;
const TILE = PER_LANE * GROUP_SIZE;

@group(0) @binding(0) var<uniform> params: CompactParams;
@group(0) @binding(1) var<storage, read> values: array<u32>;
@group(0) @binding(2) var<storage, read> flags: array<u32>;
@group(0) @binding(3) var<storage, read> starts: array<u32>;
@group(0) @binding(4) var<storage, read_write> kept: array<u32>;

// The indices of the tile's flagged elements.
var<workgroup> chosen: array<u32, TILE>;

@compute @workgroup_size(GROUP_SIZE)
fn gather_flagged(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tile = index_of_group(group);
    let first = tile * TILE + lane * PER_LANE;
    var mask = 0u;
    for (var i = first; i < min(first + PER_LANE, params.len); i++) {
        mask |= min(flags[i], 1u) << (i - first);
    }
    let sums = group_scan(lane, countOneBits(mask));
    for (var place = sums.before; mask != 0u; place++) {
        chosen[place] = first + firstTrailingBit(mask);
        mask &= mask - 1u;
    }
    workgroupBarrier();
    // Word by word, so that neighbouring lanes write neighbouring words whatever the element's size.
    for (var word = lane; word < sums.total * params.words; word += GROUP_SIZE) {
        let source = chosen[word / params.words] * params.words + word % params.words;
        kept[starts[tile] * params.words + word] = values[source];
    }
}
