// Adds what `splat.wgsl` has summed to the view.
#import bevy_render::view::View

@group(0) @binding(0) var<uniform> view: View;
@group(1) @binding(0) var<storage, read> sums: array<u32>;

// One triangle over the whole view, in front of everything.
@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4(4.0 * f32(index & 1u) - 1.0, 2.0 * f32(index & 2u) - 1.0, 1.0, 1.0);
}

@fragment
fn fragment(@builtin(position) pixel: vec4<f32>) -> @location(0) vec4<f32> {
    let place = vec2<u32>(pixel.xy - view.main_pass_viewport.xy);
    let at = 3u * (place.y * u32(view.main_pass_viewport.z) + place.x);
    let steps = vec3(sums[at], sums[at + 1u], sums[at + 2u]);
    if all(steps == vec3(0u)) {
        discard;
    }
    return vec4(min(vec3<f32>(steps) / 16384.0, vec3(60000.0)), 0.0);
}
