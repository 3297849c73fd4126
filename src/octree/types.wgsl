// The records of a sparse octree, and the grid that its Morton keys are made on.
#define_import_path bevy_motes::octree::types

// The level of the smallest cells. A Morton key has two words of ten octal digits, one digit a
// level.
const MAX_DEPTH: u32 = 20u;
const LEVELS: u32 = MAX_DEPTH + 1u;
// A node with more points than this is split.
const LEAF_SIZE: u32 = 16u;
// The largest coordinate, 1e18, as the bits of an `f32`.
const MAX_COORDINATE_BITS: u32 = 0x5d5e0b6bu;

// The cube of space that the Morton keys divide.
struct KeySpace {
    origin: vec3<f32>,
    side: f32,
    // The number of points in the tree.
    count: u32,
    // If not 0, the cube is only the middle half of the range of keys. The rest holds far outliers.
    has_margin: u32,
}

// The size and depth of one set of nodes.
struct TreeHeader {
    node_count: u32,
    depth: u32,
    // The depth that the points call for. It is more than `depth` if their nodes did not fit.
    full_depth: u32,
    // The number of bodies whose gravity was approximated, because it met the bound on work.
    approximated: atomic<u32>,
    // If 0, the points of each crowded spot are in the order of their ids. A crowded spot is a node of
    // more than LEAF_SIZE points that all coincide.
    has_unordered_ties: atomic<u32>,
}

// Nodes are in depth-first order, and each holds a run of the sorted points.
struct Node {
    // The centre of mass, and the mass.
    body: vec4<f32>,
    // The longest side of the box, and the distance from its middle to the centre of mass.
    side: f32,
    offset: f32,
    // For a leaf, LEAF and its number of points. Else the index of the next node that is not below
    // this one, which lets a traversal skip the subtree without a stack.
    link: u32,
    // The index of its first point among the sorted points.
    first: u32,
}

const LEAF: u32 = 0x80000000u;

// A node's bounding box, its number of points and its level.
struct NodeBox {
    low: vec3<f32>,
    count: u32,
    high: vec3<f32>,
    level: u32,
}

// Tests bits, because a GPU may assume that floats are finite. NaN and infinities are out of range.
fn is_in_range(value: vec3<f32>) -> bool {
    return all((bitcast<vec3<u32>>(value) & vec3(0x7fffffffu)) <= vec3(MAX_COORDINATE_BITS));
}

// Whether a weight or an age is finite and not negative.
fn is_measure(value: f32) -> bool {
    let bits = bitcast<u32>(value);
    return bits < 0x7f800000u || bits == 0x80000000u;
}

// The cell of a position on each axis, from 0 to 2^20 - 1.
fn cell_of(key_space: KeySpace, position: vec3<f32>) -> vec3<u32> {
    let unit = (position - key_space.origin) / key_space.side;
    if key_space.has_margin == 0u {
        return vec3<u32>(clamp(unit * 1048576.0, vec3(0.0), vec3(1048575.0)));
    }
    let inside = vec3<u32>(clamp(unit * 524288.0, vec3(0.0), vec3(524287.0))) + 262144u;
    // Outside, the bits of the distance serve as its logarithm: 2,048 cells to each doubling.
    let reach = max(abs(2.0 * unit - 1.0), vec3(1.0));
    let steps = min((bitcast<vec3<u32>>(reach) - 0x3f800000u) >> vec3(12u), vec3(262143u));
    return select(select(inside, 786432u + steps, unit >= vec3(1.0)), 262143u - steps, unit < vec3(0.0));
}
