// Gives each pixel of a small spot the light that its quad would have given it.
#import bevy_render::view::View
#import bevy_motes::canvas::{STEPS, mark_of, sums_of, tile_bits}
#import bevy_motes::depth_buffer::{SAMPLE_COUNT, depth_at}
#import bevy_motes::maths::hash
#import bevy_motes::mote::mote_at
#import bevy_motes::surface::finished

// In pixels.
const LARGEST_RADIUS = 3.0;
// More than half precision holds, and far from where a word wraps.
const FULL = 0x40000000u;

// It begins with the arguments of an indexed draw.
struct Large {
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
@group(1) @binding(1) var<storage, read_write> large: Large;

fn list_as_large(slot: u32) {
    let place = atomicAdd(&large.count, 1u);
    large.slots[place] = slot;
    if place % #{BATCH}u == 0u {
        atomicStore(&large.indices, 6u * #{BATCH}u);
        atomicAdd(&large.batches, 1u);
    }
}

// Returns whether it was the first to add anything there.
fn add(at: u32, steps: u32) -> bool {
    if steps == 0u {
        return false;
    }
    let before = atomicAdd(&sums[at], steps);
    if before >= FULL {
        atomicStore(&sums[at], FULL);
    }
    return before == 0u;
}

fn add_light(pixel: vec2<u32>, steps: vec3<u32>) {
    let viewport = vec2<u32>(view.main_pass_viewport.zw);
    let at = sums_of(pixel, viewport);
    if any(vec3(add(at, steps.r), add(at + 1u, steps.g), add(at + 2u, steps.b))) {
        atomicStore(&sums[mark_of(pixel >> tile_bits(viewport))], 1u);
    }
}

fn shows(pixel: vec2<u32>, sample: u32, own_depth: f32) -> bool {
    return own_depth >= depth_at(pixel + vec2<u32>(view.main_pass_viewport.xy), sample);
}

// Whether the scene hides only some samples of one of these pixels. A sum is for all of them.
fn is_on_an_edge(first: vec2<u32>, end: vec2<u32>, own_depth: f32) -> bool {
    var is_mixed = false;
#ifdef MULTISAMPLED
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let one = shows(vec2(x, y), 0u, own_depth);
            for (var sample = 1u; sample < SAMPLE_COUNT; sample++) {
                is_mixed |= shows(vec2(x, y), sample, own_depth) != one;
            }
        }
    }
#endif
    return is_mixed;
}

@compute @workgroup_size(256)
fn splat(@builtin(global_invocation_id) id: vec3<u32>) {
    let mote = mote_at(large.first_group * 256u + id.x);
    let clip = view.clip_from_world * vec4(mote.position, 1.0);
    if !mote.is_alive || mote.size == 0.0 || !(clip.z >= 0.0 && clip.z <= clip.w) {
        return;
    }
    let viewport = view.main_pass_viewport;
    let centre = (vec2(0.5, -0.5) * clip.xy / clip.w + 0.5) * viewport.zw;
    let camera_scale = vec2(length(view.world_from_view[0].xyz), length(view.world_from_view[1].xyz));
    let scale = abs(vec2(view.clip_from_view[0].x, view.clip_from_view[1].y)) * viewport.zw * 0.5 / (clip.w * camera_scale);
    let half = max(0.5 * mote.size, 1.0 / scale.y);
    let radius = half * scale;
    if !(all(centre + radius > vec2(0.0)) && all(centre - radius < viewport.zw)) {
        return;
    }
    let kept = 0.5 * mote.size / half;
    let light = finished(vec4(mote.color.rgb, mote.color.a * kept * kept), centre, view.color_grading).rgb * STEPS;
    let first = vec2<u32>(max(ceil(centre - radius - 0.5), vec2(0.0)));
    let end = vec2<u32>(min(ceil(centre + radius - 0.5), viewport.zw));
    let own_depth = clip.z / clip.w;
    if any(radius > vec2(LARGEST_RADIUS)) || any(light > vec3(f32(FULL / 16u))) || is_on_an_edge(first, end, own_depth) {
        list_as_large(mote.slot);
        return;
    }

    // Rounding at random keeps the light of very faint spots.
    let nudge = f32(hash(mote.serial) >> 8u) / 16777216.0;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let offset = (vec2<f32>(vec2(x, y)) + 0.5 - centre) / radius;
            let falloff = 1.0 - dot(offset, offset);
            if falloff > 0.0 && shows(vec2(x, y), 0u, own_depth) {
                add_light(vec2(x, y), vec3<u32>(light * falloff * falloff + nudge));
            }
        }
    }
}
