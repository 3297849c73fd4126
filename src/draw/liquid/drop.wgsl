// One drop of a liquid as a quad, for the vertex stage of each pass that draws drops.
#define_import_path bevy_motes::drop
#import bevy_motes::maths::{EMISSIVE_STREAM, unit_or}
#import bevy_motes::look::look
#import bevy_motes::drawn_particle::DrawnParticle
#import bevy_motes::details::{detail_emissive, detail_liquid_cloudiness, detail_liquid_color}
#import bevy_motes::form::sample_detail
#import bevy_motes::lens::{pixel_size, towards_eye}
#import bevy_motes::placed::{UP, uv_of, view}

// A corner of a drop's quad, in the space of the view.
struct DropCorner {
    position: vec3<f32>,
    // From -1 to 1 along both sides of the quad.
    offset: vec2<f32>,
    radius: f32,
}

// The side of the cube or the square of liquid that a drop stands for, in the space of the view. Alpha scales its volume.
fn size_of(particle: DrawnParticle, dimensions: f32) -> f32 {
    let share = pow(clamp(particle.color.a, 1e-20, 1.0), 1.0 / dimensions);
    return f32(particle.is_alive && particle.color.a > 0.0) * abs(particle.size) * share / length(view.world_from_view[1].xyz);
}

fn centre_of(particle: DrawnParticle) -> vec3<f32> {
    return (view.view_from_world * vec4(particle.position - view.world_position, 0.0)).xyz;
}

// The quad faces the viewer, and is widened to a radius of `least_pixels` so that it does not fall between pixels.
fn corner_of(centre: vec3<f32>, radius: f32, least_pixels: f32, vertex: u32) -> DropCorner {
    let pixel = pixel_size(-centre.z);
    let drawn = max(radius, least_pixels * max(pixel.x, pixel.y));
    let towards = towards_eye(centre);
    let right = unit_or(cross(UP, towards), vec3(1.0, 0.0, 0.0));
    let offset = vec2(2.0, -2.0) * (uv_of(vertex) - 0.5);
    return DropCorner(centre + mat2x3(right, cross(towards, right)) * offset * drawn, offset, drawn);
}

// How a drop is spread over its quad. It sums to π/4 over the unit disc.
fn spread_at(offset: vec2<f32>) -> f32 {
    let falloff = max(1.0 - dot(offset, offset), 0.0);
    return falloff * falloff * falloff;
}

// The factor on `spread_at` that makes it sum to the square of the drop's size.
fn spread_scale(size: f32, radius: f32) -> f32 {
    return 1.2732395 * (size / radius) * (size / radius);
}

// What is left of white light after the liquid's depth.
fn filter_color(particle: DrawnParticle) -> vec3<f32> {
    return max(particle.color.rgb, vec3(0.0)) * detail_liquid_color(look.details);
}

// The colour of the light that the liquid scatters back. In a clearer one, that light has gone further.
fn body_color(particle: DrawnParticle) -> vec3<f32> {
    let color = filter_color(particle);
    return color * pow(clamp(color, vec3(1e-6), vec3(1.0)), vec3(2.0 - 2.0 * detail_liquid_cloudiness(look.details)));
}

// It is limited, so that sums of many drops fit into half precision.
fn glow_of(particle: DrawnParticle) -> vec3<f32> {
    let curve = detail_emissive(look.details);
    return min(sample_detail(curve, particle, EMISSIVE_STREAM).rgb, vec3(1000.0)) * f32(curve.random_keys > 0u);
}
