// Walks the trees of other swarms' particles. `targets.rs` describes them and their records, and appends the constants and the loaders.
#define_import_path bevy_motes::targets
#import bevy_motes::particle::NONE
#import bevy_motes::way::Way

struct TargetRow {
    velocity: vec3<f32>,
    layers: u32,
    serial: vec2<u32>,
    tag: u32,
    slot: u32,
    instance: u32,
}

struct HitRecord {
    position: vec3<f32>,
    key: u32,
    normal: vec3<f32>,
    speed: f32,
}

struct TreeUse {
    // The entry at which the tree starts in `targets`. The next four are its `TreeShape`.
    first: u32,
    slots: u32,
    top_level: u32,
    first_row: u32,
    row_entries: u32,
    // The number that marks an event's target as one of this tree's swarm.
    source: u32,
    // If not 0, it is the tree of the swarm that walks it.
    is_own: u32,
    // What offsets along Z are multiplied by, which is 0 if either swarm is planar.
    depth: f32,
    // For each number of the behaviour's `Other`, a byte with its index among the attributes of these particles.
    other_numbers: vec4<u32>,
}

struct TreeList {
    trees: array<TreeUse, MOST_TREES>,
    count: u32,
}

@group(4) @binding(0) var<uniform> tree_list: TreeList;
// The trees, one after another. For the kernel that delivers hits, it has those instead.
@group(4) @binding(1) var<storage, read> targets: array<vec4<u32>>;

// What is left of the thread's tests. It is negative once some had to be left out.
var<private> tests_left: i32;

fn target_entry(index: u32) -> vec4<u32> {
    return targets[index];
}

// The bits of the `n`th number of the attributes of the particle whose row starts at the entry `row`.
fn number_in_row(row: u32, n: u32) -> u32 {
    return targets[row + TARGET_ROW_ENTRIES + n / 4u][n % 4u];
}

// The same for the `n`th number of the behaviour's `Other`.
fn other_number(tree: u32, row: u32, n: u32) -> u32 {
    let index = (tree_list.trees[tree].other_numbers[n / 4u] >> (8u * (n % 4u))) & 255u;
    if index == NO_OTHER_NUMBER {
        return 0u;
    }
    return number_in_row(row, index);
}

fn level_len(slots: u32, level: u32) -> u32 {
    return (((slots - 1u) >> (3u * level + 3u)) + 1u) << 3u;
}

// The low and the high corner of a box, or of the box around a point. Those of an empty one are the wrong way round.
fn corners(one: vec4<u32>, other: vec4<u32>, is_point: bool) -> mat2x3<f32> {
    let end = bitcast<vec3<f32>>(one.xyz);
    let start = bitcast<vec3<f32>>(other.xyz);
    let radius = bitcast<f32>(one.w);
    if !is_point {
        return mat2x3(end, start);
    }
    return mat2x3(select(min(end, start) - radius, vec3(1e37), radius < 0.0), select(max(end, start) + radius, vec3(-1e37), radius < 0.0));
}

// A walk through all trees, for the points that may come within `radius` of a line.
struct Walk {
    middle: vec3<f32>,
    radius: f32,
    // Half the way of the line.
    half: vec3<f32>,
    tree: u32,
    // The box or point to test next, and the first entry of its level. The level is NONE before a tree is begun.
    level: u32,
    index: u32,
    first: u32,
}

fn walk_along(start: vec3<f32>, end: vec3<f32>, radius: f32) -> Walk {
    return Walk(0.5 * (start + end), radius, 0.5 * (end - start), 0u, NONE, 0u, 0u);
}

fn axes_of(tree: u32) -> vec3<f32> {
    return vec3(1.0, 1.0, tree_list.trees[tree].depth);
}

// A test by separating axes. The margin is for its own rounding.
fn box_meets_line(box: mat2x3<f32>, walk: Walk, axes: vec3<f32>) -> bool {
    let extent = 0.5 * (box[1] - box[0]) + walk.radius + 1e-6 * (abs(box[0]) + abs(box[1]) + abs(walk.middle) + abs(walk.half));
    let offset = (walk.middle - 0.5 * (box[0] + box[1])) * axes;
    let half = walk.half * axes;
    let across = extent.yzx * abs(half.zxy) + extent.zxy * abs(half.yzx);
    return (box[0].x <= box[1].x) & all(abs(offset) <= extent + abs(half)) & all(abs(cross(offset, half)) <= across);
}

// The index of the next such point within the tree `walk.tree`, or NONE.
fn next_target(walk: ptr<function, Walk>) -> u32 {
    var found = NONE;
    while found == NONE && (*walk).tree < tree_list.count && tests_left >= 0 {
        let tree = tree_list.trees[(*walk).tree];
        if (*walk).level == NONE {
            (*walk).level = tree.top_level;
            (*walk).index = 0u;
            (*walk).first = tree.first + tree.first_row - 16u;
        }
        if (*walk).level == tree.top_level && (*walk).index == 8u {
            (*walk).tree++;
            (*walk).level = NONE;
            continue;
        }
        tests_left--;
        let at = (*walk).first + 2u * (*walk).index;
        let is_near = box_meets_line(corners(targets[at], targets[at + 1u], (*walk).level == 0u), *walk, vec3(1.0, 1.0, tree.depth));
        if is_near && (*walk).level > 0u {
            (*walk).level--;
            (*walk).index *= 8u;
            (*walk).first -= 2u * level_len(tree.slots, (*walk).level);
            continue;
        }
        found = select(NONE, (*walk).index, is_near);
        (*walk).index++;
        while (*walk).index % 8u == 0u && (*walk).level < tree.top_level {
            (*walk).first += 2u * level_len(tree.slots, (*walk).level);
            (*walk).level++;
            (*walk).index /= 8u;
        }
    }
    return found;
}

struct Target {
    // Its share is 2 if the particle has yet to move.
    way: Way,
    radius: f32,
    // The first entry of its row.
    row: u32,
}

fn target_at(tree: u32, index: u32) -> Target {
    let own = tree_list.trees[tree];
    let one = bitcast<vec4<f32>>(targets[own.first + 2u * index]);
    let other = bitcast<vec4<f32>>(targets[own.first + 2u * index + 1u]);
    return Target(Way(other.xyz, max(other.w, 0.0), one.xyz, other.w < 0.0), one.w, own.first + own.first_row + own.row_entries * index);
}

// Whether a particle with this serial number and these layers has anything to do with the one in a row.
fn concerns(tree: u32, row: u32, serial: u32, layers: u32) -> bool {
    let other = target_row_at(row);
    return (other.layers & layers) != 0u && (tree_list.trees[tree].is_own == 0u || other.serial.x != serial);
}
