// Tells a workgroup which swarm it works on.
//
// One dispatch does the jobs of many swarms of a slab. A job is a run of workgroups, and records that take the place
// of uniforms. `job_queue.rs` writes them, and `kernels.rs` appends the loaders and the `*_ENTRIES` constants.
#define_import_path bevy_motes::job
#import bevy_motes::workgroup::index_of_group
#import bevy_motes::place::{Place, place}
#import bevy_motes::attributes::{Channels, channels}
#import bevy_motes::curve::KeyframeCurve
#import bevy_motes::params::{Emission, MotionParams, StepParams, motion_params, params}

// The entries of `jobs` that list the jobs of this dispatch. Each has a first workgroup and a first record.
struct JobList {
    first: u32,
    count: u32,
}

#ifdef IN_SLAB
@group(0) @binding(10) var<uniform> job_list: JobList;
@group(0) @binding(11) var<storage, read> jobs: array<vec4<u32>>;

// The entry of the first record that is particular to the kernel.
var<private> job_records: u32;

fn job_entry(index: u32) -> vec4<u32> {
    return jobs[index];
}
#endif

// Loads `place` and `channels`, and returns the index of the workgroup within its job.
fn begin_job(group: vec3<u32>) -> u32 {
    let index = index_of_group(group);
#ifdef IN_SLAB
    var at = job_list.first;
    for (var count = job_list.count; count > 1u; count -= count / 2u) {
        at += select(0u, count / 2u, jobs[at + count / 2u].x <= index);
    }
    let job = jobs[at];
    place = place_at(job.y);
    channels = channels_at(job.y + PLACE_ENTRIES);
    job_records = job.y + PLACE_ENTRIES + CHANNELS_ENTRIES;
    return index - job.x;
#else
    return index;
#endif
}

// As `begin_job`, and loads `params` and `motion_params` too.
fn begin_step_job(group: vec3<u32>) -> u32 {
    let index = begin_job(group);
#ifdef IN_SLAB
    params = step_params_at(job_records);
#ifdef GENERAL
    motion_params = motion_params_at(job_records + STEP_PARAMS_ENTRIES);
#endif
#endif
    return index;
}
