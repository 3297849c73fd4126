// The arithmetic of a complete octree. `CompleteOctree` in Rust has the same functions.
#define_import_path bevy_motes::complete_octree

struct CompleteOctree {
    corner: vec3<f32>,
    size: f32,
    depth: u32,
}

struct OctreeCell {
    anchor: vec3<f32>,
    size: f32,
}

// The index that means no node: the parent of the root, a child of a leaf, or the node of a point
// outside.
const NO_NODE: u32 = 0xffffffffu;

// Interleaves the low ten bits of each axis, x lowest.
fn morton_encode(cell: vec3<u32>) -> u32 {
    var bits = cell & vec3(0x3ffu);
    bits = (bits | (bits << vec3(16u))) & vec3(0x030000ffu);
    bits = (bits | (bits << vec3(8u))) & vec3(0x0300f00fu);
    bits = (bits | (bits << vec3(4u))) & vec3(0x030c30c3u);
    bits = (bits | (bits << vec3(2u))) & vec3(0x09249249u);
    return bits.x | (bits.y << 1u) | (bits.z << 2u);
}

fn morton_decode(code: u32) -> vec3<u32> {
    var bits = (vec3(code) >> vec3(0u, 1u, 2u)) & vec3(0x09249249u);
    bits = (bits | (bits >> vec3(2u))) & vec3(0x030c30c3u);
    bits = (bits | (bits >> vec3(4u))) & vec3(0x0300f00fu);
    bits = (bits | (bits >> vec3(8u))) & vec3(0x030000ffu);
    return (bits | (bits >> vec3(16u))) & vec3(0x3ffu);
}

// The index of the first node of a level from 0 to 11: a 1 for each level, in octal.
fn level_offset(level: u32) -> u32 {
    return 0x49249249u & select((1u << (3u * level)) - 1u, 0xffffffffu, level > 10u);
}

fn node_count(tree: CompleteOctree) -> u32 {
    return level_offset(tree.depth + 1u);
}

fn level_of(node: u32) -> u32 {
    let most = min((firstLeadingBit(node | 1u) + 3u) / 3u, 10u);
    return most - u32(node < level_offset(most));
}

fn parent(node: u32) -> u32 {
    return select((node - 1u) / 8u, NO_NODE, node == 0u || node == NO_NODE);
}

// The bits of `octant` choose the upper half in x, y and z.
fn child(tree: CompleteOctree, node: u32, octant: u32) -> u32 {
    return select(NO_NODE, 8u * node + 1u + octant, node < level_offset(tree.depth) && octant < 8u);
}

fn side_on(tree: CompleteOctree, level: u32) -> f32 {
    return tree.size * bitcast<f32>((127u - level) << 23u);
}

fn anchor_of(tree: CompleteOctree, cell: vec3<u32>, level: u32) -> vec3<f32> {
    return fma(vec3<f32>(cell), vec3(side_on(tree, level)), tree.corner);
}

fn cell_of(tree: CompleteOctree, node: u32) -> OctreeCell {
    let level = level_of(node);
    return OctreeCell(anchor_of(tree, morton_decode(node - level_offset(level)), level), side_on(tree, level));
}

// The node of a level that holds a point. A face belongs to the upper cell, and the outer faces are inside.
fn locate(tree: CompleteOctree, point: vec3<f32>, level: u32) -> u32 {
    let is_number = all((bitcast<vec3<u32>>(point) & vec3(0x7fffffffu)) < vec3(0x7f800000u));
    if level > tree.depth || !is_number || any(point < tree.corner) || any(point > tree.corner + tree.size) {
        return NO_NODE;
    }
    // Searching the anchors themselves leaves no room for a division to round the other way.
    var cell = vec3(0u);
    for (var stride = (1u << level) / 2u; stride > 0u; stride /= 2u) {
        cell += select(vec3(0u), vec3(stride), point >= anchor_of(tree, cell + stride, level));
    }
    return level_offset(level) + morton_encode(cell);
}
