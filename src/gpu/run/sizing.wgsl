// Turns a count on the GPU into the launch of a user's kernel.
#import bevy_motes::launch::LaunchParams

struct SizingParams {
    launch: LaunchParams,
    // The count is clamped to this.
    most: u32,
    // If not 0, the count is of workgroups and not of threads.
    counts_groups: u32,
    // The device's limit on workgroups along one axis.
    groups_in_a_row: u32,
}

@group(0) @binding(0) var<uniform> params: SizingParams;
@group(0) @binding(1) var<storage, read> count: array<u32>;
@group(0) @binding(2) var<storage, read_write> sized: LaunchParams;

fn divide_up(a: u32, b: u32) -> u32 {
    return a / b + u32(a % b != 0u);
}

@compute @workgroup_size(1)
fn size_launch() {
    var launch = params.launch;
    let most_groups = 0xffffffffu / (launch.size.x * launch.size.y * launch.size.z);
    let wanted = min(count[0], params.most);
    let groups = min(select(divide_up(wanted, launch.size.x), wanted, params.counts_groups != 0u), most_groups);
    let rows = divide_up(groups, params.groups_in_a_row);
    launch.groups = vec3(groups, 1u, 1u);
    launch.threads = select(vec3(wanted, 1u, 1u), launch.groups * launch.size, params.counts_groups != 0u);
    launch.real_groups = vec3(divide_up(groups, max(rows, 1u)), rows, 1u);
    launch.is_folded = u32(rows > 1u);
    sized = launch;
}
