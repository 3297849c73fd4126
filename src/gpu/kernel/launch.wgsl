// What the wrapper around a user's kernel calls. `wrap.rs` builds that wrapper.
#define_import_path bevy_motes::launch

// The size of one dispatch of a user's kernel, and what its log entries are stamped with.
struct LaunchParams {
    // The workgroups that the device really dispatches.
    real_groups: vec3<u32>,
    // If not 0, there are too many groups on some axis, and the real ones count through them in rows.
    is_folded: u32,
    // The workgroups that the user asked for.
    groups: vec3<u32>,
    // The kernel's id.
    kernel: u32,
    // The threads that the user asked for.
    threads: vec3<u32>,
    // The serial number of this dispatch.
    call: u32,
    // The workgroup size.
    size: vec3<u32>,
    frame: u32,
    step: u32,
}

@group(90) @binding(900) var<uniform> motes_launch: LaunchParams;

// The thread's `global_invocation_id`, for the log.
var<private> motes_thread: vec3<u32>;

fn launched_groups() -> vec3<u32> {
    return motes_launch.groups;
}

// It has one `return`, because FXC allows no barrier under a value that comes from an early one.
fn launched_group(real: vec3<u32>) -> vec3<u32> {
    var group = real;
    if motes_launch.is_folded != 0u {
        let groups = motes_launch.groups;
        let index = real.y * motes_launch.real_groups.x + real.x;
        group = vec3(index % groups.x, index / groups.x % groups.y, index / groups.x / groups.y);
    }
    return group;
}

fn launched_thread(group: vec3<u32>, local: vec3<u32>) -> vec3<u32> {
    let thread = group * motes_launch.size + local;
    motes_thread = thread;
    return thread;
}

fn group_is_wanted(group: vec3<u32>) -> bool {
    return group.z < motes_launch.groups.z;
}

fn thread_is_wanted(group: vec3<u32>, thread: vec3<u32>) -> bool {
    return group_is_wanted(group) && all(thread < motes_launch.threads);
}
