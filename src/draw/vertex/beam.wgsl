// Places the vertices of beams, each of which goes from its particle to its instance's target.
#define_import_path bevy_motes::beam
#import bevy_motes::maths::{BEAM_STREAM, hash, hash_random, unit_or}
#import bevy_motes::particle::NONE
#import bevy_motes::attributes::instance_of
#import bevy_motes::look::{look, segments_per_strip}
#import bevy_motes::drawn_particle::{axes_of, drawn_particle_at}
#import bevy_motes::details::{detail_beam, detail_beam_widths, detail_tile}
#import bevy_motes::strip_end::{STRIP_END_ENTRIES, strip_end_at}
#import bevy_motes::placed::{UP, PlacedVertex, StripPoint, strip_vertex, uv_of}
#import bevy_motes::form::in_view

const OCTAVES = 3u;

// Two numbers from -1 to 1 for a whole place and time.
fn kink(seed: u32, place: u32, time: u32) -> vec2<f32> {
    let index = hash(place) ^ time;
    return 2.0 * vec2(hash_random(seed, index, BEAM_STREAM), hash_random(seed, index, BEAM_STREAM + 1u)) - 1.0;
}

// Value noise from -1 to 1. It is joined by straight lines along the beam, which makes it jagged.
fn noise(seed: u32, place: f32, time: f32) -> vec2<f32> {
    var sum = vec2(0.0);
    let now = u32(time);
    let later = smoothstep(0.0, 1.0, fract(time));
    for (var octave = 0u; octave < OCTAVES; octave++) {
        let scaled = place * f32(1u << octave);
        let cell = u32(scaled);
        let before = mix(kink(seed + octave, cell, now), kink(seed + octave, cell, now + 1u), later);
        let after = mix(kink(seed + octave, cell + 1u, now), kink(seed + octave, cell + 1u, now + 1u), later);
        sum += mix(before, after, fract(scaled)) / f32(1u << octave);
    }
    return sum / (2.0 - 2.0 / f32(1u << OCTAVES));
}

fn place_vertex(quad: u32, corner: u32) -> PlacedVertex {
    let particle = drawn_particle_at(quad / segments_per_strip());
    if !particle.is_alive || particle.size == 0.0 {
        return PlacedVertex();
    }
    let beam = detail_beam(look.details);
    let end = strip_end_at(look.first_strip_end + STRIP_END_ENTRIES * instance_of(particle.slot));
    let way = select(end.position - particle.position, axes_of(particle)[1] * beam.x * particle.scale, end.strand == NONE);
    // The look's axis is the normal of a planar effect, whose noise stays in its plane. In 3D it is zero.
    let forward = unit_or(way, UP);
    let side = unit_or(cross(forward, vec3(0.0, 0.0, 1.0)), vec3(1.0, 0.0, 0.0));
    let aside = mat2x3(side, cross(forward, side) * (1.0 - look.axis.z)) * (beam.y * particle.scale);
    let kinks = min(length(way) / (beam.z * particle.scale), f32(look.segments));

    let uv = uv_of(corner);
    let index = f32(quad % look.segments) + uv.x;
    // The points before and after this one give its heading.
    var points: array<vec3<f32>, 3>;
    for (var point = 0u; point < 3u; point++) {
        let share = saturate((index + f32(point) - 1.0) / f32(look.segments));
        let freedom = saturate(2.0 * min(share, 1.0 - share) * kinks);
        points[point] = way * share + aside * noise(hash(particle.serial ^ look.seed), share * kinks, min(particle.age * beam.w, 1e9)) * freedom;
    }
    var shown = particle;
    shown.position += points[1];
    shown = in_view(shown);
    let tile = detail_tile(look.details) * particle.scale;
    let share = index / f32(look.segments);
    let along = select(share, share * length(way) / max(tile, 1e-18), tile > 0.0);
    let widths = detail_beam_widths(look.details);
    // A kink is mitred, so that the segments on either side keep their width.
    let back = unit_or(points[0] - points[1], -forward);
    let ahead = unit_or(points[2] - points[1], -back);
    let heading = select(back, -ahead, index == 0.0) - ahead;
    let width = shown.size * mix(widths.y, select(widths.x, widths.z, share > 0.5), abs(2.0 * share - 1.0)) * 2.0 / max(length(heading), 1.0);
    var out = strip_vertex(particle, StripPoint(shown.position, heading, vec3(0.0), width, shown.color), vec2(along, uv.y));
    out.local.x = share;
    return out;
}
