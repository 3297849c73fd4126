// A fixed amount of arithmetic, whose time tells how fast the GPU is.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}

@group(0) @binding(0) var<uniform> rounds: u32;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;

@compute @workgroup_size(GROUP_SIZE)
fn spin(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    var value = fract(f32(index_of_thread(group, lane)) * vec4(0.1, 0.2, 0.3, 0.4));
    for (var round = 0u; round < rounds; round++) {
        value = fma(value, value.yzwx, vec4(-0.5));
        value = fma(value, value.wxyz, vec4(-0.4));
    }
    // This never holds, but the compiler cannot know that, and so must do the sums.
    if value.x > 100.0 {
        result[0] = dot(value, value);
    }
}
