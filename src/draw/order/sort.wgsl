// Orders each piece of a draw list from far to near. Equal depths take the order of their slots.
//
// It is a merge sort of all pieces at once: `sort_runs` sorts runs of RUN places, and each pass of `merge_runs`
// merges pairs of them. `sort.rs` appends `RUN`.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_group}

struct Sorting {
    // The list is in rows of this many words: the entries, their keys, and then spare rows for both.
    row: u32,
    // The first row that is read, which is 0 or 2.
    source: u32,
    // The length of the sorted runs.
    width: u32,
    // The index in `tasks` of this dispatch's first.
    first_task: u32,
}

// What one workgroup does.
struct Task {
    // The places of a run or of a whole piece.
    first: u32,
    len: u32,
    // The index within the piece of the first place that it merges.
    offset: u32,
}

@group(0) @binding(0) var<uniform> sorting: Sorting;
@group(0) @binding(1) var<storage, read> tasks: array<Task>;
@group(0) @binding(2) var<storage, read_write> list: array<u32>;

var<workgroup> pairs: array<vec2<u32>, RUN>;

// The key and the entry in a place.
fn pair_at(at: u32) -> vec2<u32> {
    return vec2(list[(sorting.source + 1u) * sorting.row + at], list[sorting.source * sorting.row + at]);
}

fn set_pair(row: u32, at: u32, pair: vec2<u32>) {
    list[(row + 1u) * sorting.row + at] = pair.x;
    list[row * sorting.row + at] = pair.y;
}

fn comes_after(first: vec2<u32>, second: vec2<u32>) -> bool {
    return first.x > second.x || (first.x == second.x && first.y > second.y);
}

// A bitonic sort in workgroup memory.
@compute @workgroup_size(GROUP_SIZE)
fn sort_runs(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let task = tasks[sorting.first_task + index_of_group(group)];
    let len = 2u << firstLeadingBit(max(task.len, 2u) - 1u);
    for (var index = lane; index < len; index += GROUP_SIZE) {
        pairs[index] = select(vec2(0xffffffffu), pair_at(task.first + min(index, task.len - 1u)), index < task.len);
    }
    for (var run = 2u; run <= len; run *= 2u) {
        for (var distance = run / 2u; distance > 0u; distance /= 2u) {
            workgroupBarrier();
            for (var pair = lane; pair < len / 2u; pair += GROUP_SIZE) {
                let low = 2u * pair - (pair & (distance - 1u));
                let first = pairs[low];
                let second = pairs[low + distance];
                if comes_after(first, second) == ((low & run) == 0u) {
                    pairs[low] = second;
                    pairs[low + distance] = first;
                }
            }
        }
    }
    workgroupBarrier();
    for (var index = lane; index < task.len; index += GROUP_SIZE) {
        set_pair(0u, task.first + index, pairs[index]);
    }
}

// Each thread finds by binary search how many of the partner run come before its own pair.
@compute @workgroup_size(GROUP_SIZE)
fn merge_runs(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let task = tasks[sorting.first_task + index_of_group(group)];
    let index = task.offset + lane;
    if index >= task.len {
        return;
    }
    let own = pair_at(task.first + index);
    let is_second = (index & sorting.width) != 0u;
    let partner = min((index & ~(sorting.width - 1u)) ^ sorting.width, task.len);
    var low = partner;
    for (var high = min(partner + sorting.width, task.len); low < high;) {
        let middle = (low + high) / 2u;
        let other = pair_at(task.first + middle);
        // Empty places are all equal, and those of the first run go first.
        if comes_after(own, other) || (is_second && all(own == other)) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    set_pair(sorting.source ^ 2u, task.first + (index & ~sorting.width) + low - partner, own);
}
