// One pass of the filter that turns the distances of balls into those of a smooth surface.
//
// It is a narrow-range filter along one line, whose width follows the size of a drop in the picture. Samples count in
// pairs, by how far their mean is from the middle one. So a plane stays as it is at any slant, and surfaces that lie
// behind each other stay apart.
#import bevy_render::view::View
#import bevy_motes::lens::{NOTHING, pixel_size, texel_of, use_lens}

@group(0) @binding(0) var<uniform> view: View;
@group(1) @binding(0) var distances: texture_2d<f32>;
@group(1) @binding(1) var finishes: texture_2d<f32>;

// The pairs of samples, which reach to two standard deviations.
const PAIRS: i32 = 6;
// A pair has no weight if its mean is this many sizes from the middle sample.
const RANGE: f32 = 2.0;
// The steepest slant that counts as one surface, as distance over width.
const MOST_SLANT: f32 = 8.0;

// The direction of a pass, times the sizes between its samples. Lines in four directions leave no streaks, and the
// last two passes fill in between the samples of the others.
fn stride_of(index: u32) -> vec2<f32> {
    var strides = array(vec2(0.33, 0.0), vec2(0.0, 0.33), vec2(0.22, 0.22), vec2(0.22, -0.22), vec2(0.07, 0.0), vec2(0.0, 0.07));
    return strides[index];
}

fn distance_at(pixel: vec2<f32>) -> f32 {
    let size = textureDimensions(distances);
    let is_in_view = all(pixel > vec2(0.0)) && all(pixel < vec2<f32>(size));
    return select(NOTHING, textureLoad(distances, texel_of(pixel, size), 0).x, is_in_view);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>, @location(0) @interpolate(flat) index: u32) -> @location(0) vec4<f32> {
    let pixel = position.xy;
    let middle = distance_at(pixel);
    if middle >= NOTHING {
        return vec4(middle);
    }
    use_lens(view.clip_from_view, view.view_from_clip, view.main_pass_viewport);
    let size = textureLoad(finishes, vec2<i32>(pixel), 0).x;
    let stride = stride_of(index);
    let stride_in_pixels = stride * size / pixel_size(middle);
    var shift = 0.0;
    var accepted = 0.0;
    var total = 0.0;
    for (var pair = 1; pair <= PAIRS; pair++) {
        let offset = round(f32(pair) * stride_in_pixels);
        let rises = clamp((vec2(distance_at(pixel + offset), distance_at(pixel - offset)) - middle) / size, vec2(-1e3), vec2(1e3));
        let bend = 0.5 * (rises.x + rises.y);
        let slant = 0.5 * abs(rises.x - rises.y) / (RANGE + MOST_SLANT * f32(pair) * length(stride));
        let trust = (1.0 - smoothstep(0.3 * RANGE, RANGE, abs(bend))) * (1.0 - smoothstep(0.5, 1.0, slant));
        let weight = exp(-2.0 * f32(pair * pair) / f32(PAIRS * PAIRS));
        shift += weight * trust * bend;
        accepted += weight * trust;
        total += weight;
    }
    // A drop with few neighbours stays round.
    return vec4(middle + size * shift / (total + 0.5) * smoothstep(0.0, 0.7, accepted / total));
}
