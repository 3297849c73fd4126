// Sends values from a kernel to the log and to `KernelLog` messages. The tag is any number.
#define_import_path bevy_motes::log
#import bevy_motes::launch::{motes_launch, motes_thread}

struct Entry {
    thread: vec3<u32>,
    tag: u32,
    bits: vec4<u32>,
    // The kernel's id, above four bits for the type of the value.
    what: u32,
    call: u32,
    frame: u32,
    step: u32,
}

struct Log {
    count: atomic<u32>,
    entries: array<Entry>,
}

@group(90) @binding(901) var<storage, read_write> motes_log: Log;

fn append_entry(tag: u32, kind: u32, bits: vec4<u32>) {
    let index = atomicAdd(&motes_log.count, 1u);
    if index < arrayLength(&motes_log.entries) {
        let launch = motes_launch;
        motes_log.entries[index] =
            Entry(motes_thread, tag, bits, (launch.kernel << 4u) | kind, launch.call, launch.frame, launch.step);
    }
}

fn log_uint(tag: u32, value: u32) {
    append_entry(tag, 0u, vec4(value));
}

fn log_int(tag: u32, value: i32) {
    append_entry(tag, 1u, vec4(bitcast<u32>(value)));
}

fn log_float(tag: u32, value: f32) {
    append_entry(tag, 2u, vec4(bitcast<u32>(value)));
}

fn log_vec2f(tag: u32, value: vec2<f32>) {
    append_entry(tag, 3u, bitcast<vec4<u32>>(value.xyyy));
}

fn log_vec3f(tag: u32, value: vec3<f32>) {
    append_entry(tag, 4u, bitcast<vec4<u32>>(value.xyzz));
}

fn log_vec4f(tag: u32, value: vec4<f32>) {
    append_entry(tag, 5u, bitcast<vec4<u32>>(value));
}

fn log_vec3u(tag: u32, value: vec3<u32>) {
    append_entry(tag, 6u, value.xyzz);
}
