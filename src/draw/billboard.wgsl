// Six vertices for each slot, with no instancing: GPUs draw tiny instances poorly.
#import bevy_render::view::View
#import bevy_motes::particle::{Particle, velocity_of}

struct Look {
    slow_color: vec4<f32>,
    fast_color: vec4<f32>,
    fast_speed: f32,
    radius: f32,
    // The seconds by which the frame is ahead of the last step.
    overstep: f32,
}

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<uniform> look: Look;
@group(1) @binding(0) var<storage, read> particles: array<Particle>;

struct Corner {
    @builtin(position) clip: vec4<f32>,
    @location(0) offset: vec2<f32>,
    @location(1) @interpolate(flat) light: vec3<f32>,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    let particle = particles[index / 6u];
    let velocity = velocity_of(particle);
    let centre = view.clip_from_world * vec4(particle.place.xyz + velocity * look.overstep, 1.0);
    if particle.place.w < 0.0 || centre.w <= 0.0 {
        return Corner(vec4(0.0, 0.0, -1.0, 1.0), vec2(0.0), vec3(0.0));
    }

    // Each bit says on which side one of the six corners is.
    let offset = vec2<f32>((vec2(0x32u, 0x2cu) >> vec2(index % 6u)) & vec2(1u)) * 2.0 - 1.0;
    let scale = vec2(view.clip_from_view[0].x, view.clip_from_view[1].y);
    // A smaller spot would fall between the pixels, so it is drawn this large with the same light.
    let radius = max(look.radius, 2.0 * centre.w / abs(scale.y * view.viewport.w));
    let shrink = look.radius / radius;
    let color = mix(look.slow_color, look.fast_color, min(length(velocity) / look.fast_speed, 1.0));
    return Corner(centre + vec4(offset * radius * scale, 0.0, 0.0), offset, color.rgb * color.a * shrink * shrink);
}

@fragment
fn fragment(corner: Corner) -> @location(0) vec4<f32> {
    let falloff = max(1.0 - dot(corner.offset, corner.offset), 0.0);
    return vec4(corner.light * falloff * falloff, 0.0);
}
