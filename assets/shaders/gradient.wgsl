@group(0) @binding(0) var picture: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn gradient(@builtin(global_invocation_id) id: vec3<u32>) {
    let unit = vec2<f32>(id.xy) / vec2<f32>(textureDimensions(picture));
    // Devices may round a little either way when they store, so this does it first.
    textureStore(picture, id.xy, vec4(floor(255.0 * unit + 0.5) / 255.0, 0.0, 1.0));
}
