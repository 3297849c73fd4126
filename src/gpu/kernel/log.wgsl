// Sends values from a kernel to the log and to `KernelLog` messages. The tag is any number.
#define_import_path bevy_motes::log
#import bevy_motes::launch::{motes_launch, motes_thread}

// `mod.rs` appends `KIND_BITS`, and a `KIND_*` constant for each type of value.

struct RawLogEntry {
    thread: vec3<u32>,
    tag: u32,
    bits: vec4<u32>,
    // The kernel's id, above KIND_BITS bits for the type of the value.
    kernel_and_kind: u32,
    call: u32,
    frame: u32,
    step: u32,
}

struct Log {
    count: atomic<u32>,
    entries: array<RawLogEntry>,
}

@group(90) @binding(901) var<storage, read_write> motes_log: Log;

fn append_entry(tag: u32, kind: u32, bits: vec4<u32>) {
    let index = atomicAdd(&motes_log.count, 1u);
    if index < arrayLength(&motes_log.entries) {
        let launch = motes_launch;
        motes_log.entries[index] =
            RawLogEntry(motes_thread, tag, bits, (launch.kernel << KIND_BITS) | kind, launch.call, launch.frame, launch.step);
    }
}

fn log_uint(tag: u32, value: u32) {
    append_entry(tag, KIND_UINT, vec4(value));
}

fn log_int(tag: u32, value: i32) {
    append_entry(tag, KIND_INT, vec4(bitcast<u32>(value)));
}

fn log_float(tag: u32, value: f32) {
    append_entry(tag, KIND_FLOAT, vec4(bitcast<u32>(value)));
}

fn log_vec2f(tag: u32, value: vec2<f32>) {
    append_entry(tag, KIND_VEC2F, bitcast<vec4<u32>>(value.xyyy));
}

fn log_vec3f(tag: u32, value: vec3<f32>) {
    append_entry(tag, KIND_VEC3F, bitcast<vec4<u32>>(value.xyzz));
}

fn log_vec4f(tag: u32, value: vec4<f32>) {
    append_entry(tag, KIND_VEC4F, bitcast<vec4<u32>>(value));
}

fn log_vec3u(tag: u32, value: vec3<u32>) {
    append_entry(tag, KIND_VEC3U, value.xyzz);
}
