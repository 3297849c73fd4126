// Places the vertices of the trail behind each particle.
#define_import_path bevy_motes::trail
#import bevy_motes::maths::{TRAIL_STREAM, unit_or}
#import bevy_motes::particle::NONE
#import bevy_motes::attributes::{channels, trail_of, trail_point}
#import bevy_motes::look::{look, quads_per_trail}
#import bevy_motes::drawn_particle::{DrawnParticle, drawn_particle_at, random_of}
#import bevy_motes::frame::carried_point
#import bevy_motes::curve::sample_curve
#import bevy_motes::placed::{PlacedVertex, StripPoint, UP, strip_vertex, uv_of}
#ifdef FORMED
#import bevy_motes::form::in_view
#endif

// The point of a particle's trail that was written `back` points before the newest.
fn point_of(particle: DrawnParticle, back: u32) -> vec3<f32> {
    let point = trail_point(trail_of(particle.slot), (look.trail_newest + channels.trail_points - back) % channels.trail_points);
    if particle.frame == NONE {
        return point;
    }
    return carried_point(particle.frame, point);
}

// Where the particle was some seconds ago.
fn path_of(particle: DrawnParticle, ago: f32) -> vec3<f32> {
    let last = channels.trail_points - 1u;
    let place = (ago - look.trail_since) / look.trail_interval;
    let back = min(u32(max(ceil(place), 0.0)), last);
    let earlier = point_of(particle, back);
    var later = particle.position;
    var start = 0.0;
    if back > 0u {
        later = point_of(particle, back - 1u);
        start = look.trail_since + f32(back - 1u) * look.trail_interval;
    }
    // Points from before the particle's birth hold the position where it was born.
    let end = min(look.trail_since + f32(back) * look.trail_interval, particle.age);
    return mix(later, earlier, saturate((ago - start) / max(end - start, 1e-30)));
}

#ifdef TUBES
// A vector that a trail of `span` seconds hardly ever runs along: the normal of the plane that it bends in.
fn across_trail(particle: DrawnParticle, span: f32) -> vec3<f32> {
    let ahead = unit_or(particle.position - path_of(particle, 0.5 * span), UP);
    let whole = unit_or(particle.position - path_of(particle, span), ahead);
    return cross(ahead, whole) + 0.1 * unit_or(cross(whole, vec3(0.01, 1.0, 0.02)), vec3(1.0, 0.0, 0.0));
}
#endif

fn place_vertex(quad: u32, corner: u32) -> PlacedVertex {
    var particle = drawn_particle_at(quad / quads_per_trail());
    let span = min(look.trail_seconds, particle.age);
    if !particle.is_alive || span <= 0.0 {
        return PlacedVertex();
    }
#ifdef FORMED
    particle = in_view(particle);
#endif
    let uv = uv_of(corner);
    // The tail is drawn first.
    let point = f32(channels.trail_points - 1u - quad / look.trail_sides % channels.trail_points) + uv.x;
    let ago = select(min(look.trail_since + (point - 1.0) * look.trail_interval, span), 0.0, point == 0.0);
    let position = path_of(particle, ago);
    let half_interval = 0.5 * look.trail_interval;
    let heading = path_of(particle, max(ago - half_interval, 0.0)) - path_of(particle, min(ago + half_interval, span));

    let trail_random = random_of(particle, TRAIL_STREAM);
    let width = particle.size * sample_curve(look.trail_width_curve, trail_random, ago / span, particle.speed).x;
    let color = particle.color * sample_curve(look.trail_tint_curve, trail_random, ago / span, particle.speed);
#ifdef TUBES
    let around = (f32(quad % look.trail_sides) + uv.y) / f32(look.trail_sides);
    let angle = 6.2831853 * (fract(around) - 0.5);
    let side = unit_or(cross(heading, across_trail(particle, span)), UP);
    let normal = side * cos(angle) + cross(side, unit_or(heading, vec3(0.0))) * sin(angle);
    let outside = position + 0.5 * width * normal;
    return PlacedVertex(particle, outside, normal, vec2(ago / span, around), color, vec3(ago / span, 0.5 - around, 0.0), outside, 1.0);
#else
    return strip_vertex(particle, StripPoint(position, heading, vec3(0.0), width, color), vec2(ago / span, uv.y));
#endif
}
