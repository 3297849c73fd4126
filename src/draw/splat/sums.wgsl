// Adds what `splat.wgsl` has summed to the view.
#import bevy_render::view::View
#import bevy_motes::splat_accumulator::{FIXED_POINT_ONE, TILES_ACROSS, sums_of, tile_bits, tile_flag_of}

@group(0) @binding(0) var<uniform> view: View;
@group(1) @binding(0) var<storage, read> sums: array<u32>;

// Makes a quad for each tile, in front of everything. A tile with no light gets a quad with no area.
@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    let viewport = vec2<u32>(view.main_pass_viewport.zw);
    let tile = vec2(index / 4u % TILES_ACROSS, index / 4u / TILES_ACROSS);
    let corner = tile + vec2(index % 2u, index / 2u % 2u) * sums[tile_flag_of(tile)];
    let share = vec2<f32>(min(corner << tile_bits(viewport), viewport)) / vec2<f32>(viewport);
    return vec4(2.0 * share.x - 1.0, 1.0 - 2.0 * share.y, 1.0, 1.0);
}

@fragment
fn fragment(@builtin(position) pixel: vec4<f32>) -> @location(0) vec4<f32> {
    let place = vec2<u32>(pixel.xy - view.main_pass_viewport.xy);
    let at = sums_of(place, vec2<u32>(view.main_pass_viewport.zw));
    let amount = vec3(sums[at], sums[at + 1u], sums[at + 2u]);
    if all(amount == vec3(0u)) {
        discard;
    }
    return vec4(min(vec3<f32>(amount) / FIXED_POINT_ONE, vec3(60000.0)), 0.0);
}
