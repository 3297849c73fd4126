@group(0) @binding(0) var<uniform> factor: u32;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;

@compute @workgroup_size(64)
fn multiply(@builtin(global_invocation_id) id: vec3<u32>) {
    values[id.x] *= factor;
}
