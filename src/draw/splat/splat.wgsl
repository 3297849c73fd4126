// Gives each pixel of a small spot the light that its quad would have given it.
#import bevy_render::view::View
#import bevy_motes::splat_accumulator::{FIXED_POINT_ONE, sums_of, tile_bits, tile_flag_of}
#import bevy_motes::depth_buffer::{SAMPLE_COUNT, depth_at}
#import bevy_motes::maths::hash
#import bevy_motes::drawn_particle::drawn_particle_at
#import bevy_motes::surface::output_color

// Spots with a larger radius, in pixels, are drawn as quads.
const LARGEST_RADIUS = 3.0;
// Sums stop here, which is more light than a half-precision target holds, and far from where a word wraps.
const SATURATED = 0x40000000u;

// The spots that are drawn as quads. The list begins with the arguments of their indexed indirect draw.
struct LargeSpotList {
    indices: atomic<u32>,
    batches: atomic<u32>,
    rest: array<u32, 4>,
    // The workgroups that earlier dispatches of this frame have done.
    first_group: u32,
    count: atomic<u32>,
    slots: array<u32>,
}

@group(0) @binding(0) var<uniform> view: View;
@group(1) @binding(0) var<storage, read_write> sums: array<atomic<u32>>;
@group(1) @binding(1) var<storage, read_write> large: LargeSpotList;

fn list_as_large(slot: u32) {
    let place = atomicAdd(&large.count, 1u);
    large.slots[place] = slot;
    if place % #{BATCH}u == 0u {
        atomicStore(&large.indices, 6u * #{BATCH}u);
        atomicAdd(&large.batches, 1u);
    }
}

// Adds to one sum, and returns whether this was the first light in it.
fn add(at: u32, amount: u32) -> bool {
    if amount == 0u {
        return false;
    }
    let before = atomicAdd(&sums[at], amount);
    if before >= SATURATED {
        atomicStore(&sums[at], SATURATED);
    }
    return before == 0u;
}

fn add_light(pixel: vec2<u32>, amount: vec3<u32>) {
    let viewport = vec2<u32>(view.main_pass_viewport.zw);
    let at = sums_of(pixel, viewport);
    if any(vec3(add(at, amount.r), add(at + 1u, amount.g), add(at + 2u, amount.b))) {
        atomicStore(&sums[tile_flag_of(pixel >> tile_bits(viewport))], 1u);
    }
}

fn passes_depth_test(pixel: vec2<u32>, sample: u32, spot_depth: f32) -> bool {
    return spot_depth >= depth_at(pixel + vec2<u32>(view.main_pass_viewport.xy), sample);
}

// Whether the scene hides only some MSAA samples of a pixel from `first` to `end`. A splat cannot draw that, since
// one sum serves all samples of a pixel.
fn is_on_an_edge(first: vec2<u32>, end: vec2<u32>, spot_depth: f32) -> bool {
    var is_mixed = false;
#ifdef MULTISAMPLED
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let one = passes_depth_test(vec2(x, y), 0u, spot_depth);
            for (var sample = 1u; sample < SAMPLE_COUNT; sample++) {
                is_mixed |= passes_depth_test(vec2(x, y), sample, spot_depth) != one;
            }
        }
    }
#endif
    return is_mixed;
}

@compute @workgroup_size(256)
fn splat(@builtin(global_invocation_id) id: vec3<u32>) {
    let particle = drawn_particle_at(large.first_group * 256u + id.x);
    let clip = view.clip_from_world * vec4(particle.position, 1.0);
    if !particle.is_alive || particle.size == 0.0 || !(clip.z >= 0.0 && clip.z <= clip.w) {
        return;
    }
    let viewport = view.main_pass_viewport;
    let centre = (vec2(0.5, -0.5) * clip.xy / clip.w + 0.5) * viewport.zw;
    let camera_scale = vec2(length(view.world_from_view[0].xyz), length(view.world_from_view[1].xyz));
    let scale = abs(vec2(view.clip_from_view[0].x, view.clip_from_view[1].y)) * viewport.zw * 0.5 / (clip.w * camera_scale);
    let half = max(0.5 * particle.size, 1.0 / scale.y);
    let radius = half * scale;
    if !(all(centre + radius > vec2(0.0)) && all(centre - radius < viewport.zw)) {
        return;
    }
    let kept = 0.5 * particle.size / half;
    let light = output_color(vec4(particle.color.rgb, particle.color.a * kept * kept), centre, view.color_grading).rgb * FIXED_POINT_ONE;
    let first = vec2<u32>(max(ceil(centre - radius - 0.5), vec2(0.0)));
    let end = vec2<u32>(min(ceil(centre + radius - 0.5), viewport.zw));
    let spot_depth = clip.z / clip.w;
    if any(radius > vec2(LARGEST_RADIUS)) || any(light > vec3(f32(SATURATED / 16u))) || is_on_an_edge(first, end, spot_depth) {
        list_as_large(particle.slot);
        return;
    }

    // Rounding at random keeps the light of very faint spots.
    let dither = f32(hash(particle.serial) >> 8u) / 16777216.0;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let offset = (vec2<f32>(vec2(x, y)) + 0.5 - centre) / radius;
            let falloff = 1.0 - dot(offset, offset);
            if falloff > 0.0 && passes_depth_test(vec2(x, y), 0u, spot_depth) {
                add_light(vec2(x, y), vec3<u32>(light * falloff * falloff + dither));
            }
        }
    }
}
