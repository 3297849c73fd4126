// The vertex stage of the passes that cover a whole view. Each triangle covers it, and tells its fragments its index.

struct Triangle {
    @builtin(position) clip_position: vec4<f32>,
    @location(0) @interpolate(flat) index: u32,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Triangle {
    let corner = index % 3u;
    return Triangle(vec4(4.0 * vec2(f32(corner & 1u), f32(corner >> 1u)) - 1.0, 0.0, 1.0), index / 3u);
}
