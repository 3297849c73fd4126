// Draws the drops of the liquids in a 2D view, twice. With DROP_SUMS they add up to a field, which is 1 within a liquid
// at rest. Then each drop draws its share of the blob that the field has in each pixel, in its own place among sprites.
#import bevy_motes::look::look
#import bevy_motes::drawn_particle::drawn_particle_at
#import bevy_motes::details::{detail_liquid_cloudiness, detail_liquid_roughness}
#import bevy_motes::drop::{body_color, centre_of, corner_of, glow_of, size_of, spread_at, spread_scale}
#import bevy_motes::lens::{pixel_size, texel_of, use_lens}
#import bevy_motes::placed::view
#import bevy_motes::surface::output_color

// The radius of a drop in sizes, and its least radius in pixels.
const RADIUS: f32 = 1.5;
const LEAST_PIXELS: f32 = 1.5;
// The field at the outline of a blob, and where its rounded rim ends.
const OUTLINE: f32 = 0.33;
const INTERIOR: f32 = 0.8;
// The opacity of a liquid with no cloudiness.
const CLEAR_OPACITY: f32 = 0.7;
// Halfway between the viewer and a light at the top left.
const HIGHLIGHT: vec3<f32> = vec3(-0.3, 0.45, 0.841);

struct Drop {
    @builtin(position) clip_position: vec4<f32>,
    @location(0) offset: vec2<f32>,
    // The factor on its spread, its size in pixels, and its roughness.
    @location(1) @interpolate(flat) form: vec3<f32>,
#ifdef DROP_SUMS
    @location(2) @interpolate(flat) color: vec3<f32>,
    // Its glow and its opacity.
    @location(3) @interpolate(flat) glow: vec4<f32>,
#endif
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) batch: u32) -> Drop {
    use_lens(view.clip_from_view, view.view_from_clip, view.main_pass_viewport);
    let particle = drawn_particle_at(batch * #{BATCH}u + index / 4u);
    let size = size_of(particle, 2.0);
    var out: Drop;
    if !(size > 0.0) {
        // It is outside the clip volume.
        out.clip_position = vec4(0.0, 0.0, -1.0, 1.0);
        return out;
    }
    let centre = centre_of(particle);
    let corner = corner_of(centre, RADIUS * size, LEAST_PIXELS, index);
    // Its depth is worked out as a sprite's is, so that the two agree at one Z.
    out.clip_position = view.clip_from_world * vec4(particle.position, 1.0) + view.clip_from_view * vec4(corner.position - centre, 0.0);
    out.offset = corner.offset;
    out.form = vec3(spread_scale(size, corner.radius), size / pixel_size(-centre.z).y, detail_liquid_roughness(look.details));
#ifdef DROP_SUMS
    out.color = min(body_color(particle), vec3(1000.0));
    out.glow = vec4(glow_of(particle), mix(CLEAR_OPACITY, 1.0, detail_liquid_cloudiness(look.details)));
#endif
    return out;
}

#ifdef DROP_SUMS
// All are weighted by the field.
struct Sums {
    // The colour, and the field itself.
    @location(0) color: vec4<f32>,
    @location(1) glow: vec4<f32>,
}

@fragment
fn fragment(in: Drop) -> Sums {
    let weight = spread_at(in.offset) * in.form.x;
    return Sums(vec4(in.color, 1.0) * weight, in.glow * weight);
}
#else
@group(1) @binding(0) var sums: texture_2d_array<f32>;

fn sum_at(pixel: vec2<f32>, layer: i32) -> vec4<f32> {
    return min(textureLoad(sums, texel_of(pixel, textureDimensions(sums)), layer, 0), vec4(6e4));
}

@fragment
fn fragment(in: Drop) -> @location(0) vec4<f32> {
    let pixel = in.clip_position.xy - view.main_pass_viewport.xy;
    let color_sum = sum_at(pixel, 0);
    let field = max(color_sum.a, 1e-4);
    let glow = sum_at(pixel, 1) / field;
    // How the field falls in one pixel, to the right and upwards.
    let fall = 0.5 * vec2(
        sum_at(pixel - vec2(1.0, 0.0), 0).a - sum_at(pixel + vec2(1.0, 0.0), 0).a,
        sum_at(pixel + vec2(0.0, 1.0), 0).a - sum_at(pixel - vec2(0.0, 1.0), 0).a,
    );
    let sharp_cover = saturate((field - OUTLINE) / max(length(fall), 1e-4) + 0.5);
    // Drops of about a pixel have no outline, and cover by their area.
    let cover = mix(saturate(field), sharp_cover, smoothstep(1.0, 2.0, in.form.y));

    let steep = 1.3 * fall * in.form.y * (1.0 - smoothstep(OUTLINE, INTERIOR, field));
    let tilt = steep / max(length(steep), 1.0);
    let rim = dot(tilt, tilt);
    let gloss = 1.0 - in.form.z;
    let facing = dot(vec3(tilt, sqrt(max(1.0 - rim, 0.0))), HIGHLIGHT);
    let shine = 0.6 * gloss * gloss * smoothstep(mix(HIGHLIGHT.z, 0.97, gloss), 1.0, facing);
    let color = (color_sum.rgb / field + glow.rgb) * (1.0 + dot(tilt, HIGHLIGHT.xy) - 0.3 * rim) + shine;
    let opacity = cover * mix(glow.a, 1.0, max(rim, shine));

    // The drops in this pixel together let through what the blob does.
    let share = spread_at(in.offset) * in.form.x / field;
    let alpha = 1.0 - pow(max(1.0 - opacity, 1e-4), share);
    return output_color(vec4(color, alpha), in.clip_position.xy, view.color_grading);
}
#endif
