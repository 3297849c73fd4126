// Places the vertices of ribbons. The draw order lists each instance's particles from the oldest on, with an empty place
// before and after them. Each particle draws the curve to the next.
#define_import_path bevy_motes::ribbon
#import bevy_motes::maths::{rotate, unit_or}
#import bevy_motes::particle::NONE
#import bevy_motes::attributes::{channels, instance_of, load, spawn_scale}
#import bevy_motes::look::{FACING_CAMERA, look, segments_per_strip}
#import bevy_motes::drawn_particle::{DrawnParticle, axes_of, drawn_particle_in, find_place, slot_at, slots_in_use}
#import bevy_motes::frame::{frame_axes, frame_origin, frame_scale}
#import bevy_motes::details::detail_tile
#import bevy_motes::strip_end::{STRIP_END_ENTRIES, StripEnd, strip_end_at}
#import bevy_motes::placed::{PlacedVertex, StripPoint, strip_vertex, uv_of}
#import bevy_motes::form::in_view

// A point that the curve passes through.
struct Knot {
    particle: DrawnParticle,
    across: vec3<f32>,
    distance: f32,
}

// The knot of a particle, or else that of the end of its strand, where it is taken to be born again.
fn knot_of(slot: u32, is_end: bool, end: StripEnd) -> Knot {
    var particle = drawn_particle_in(slot, is_end);
    var knot = Knot(particle, axes_of(particle) * look.axis, bitcast<f32>(load(channels.strand + 1u, slot)));
    if is_end {
        knot.particle.position = end.position;
        knot.distance = end.distance;
        var across = rotate(end.rotation, look.axis * vec3(sign(spawn_scale(slot)), 1.0, 1.0));
        if particle.frame != NONE {
            knot.particle.position = frame_origin(particle.frame) + frame_axes(particle.frame) * end.position;
            across = frame_axes(particle.frame) * across / abs(frame_scale(particle.frame));
        }
        knot.across = select(across, look.axis, look.turns == 0u);
    }
    knot.particle = in_view(knot.particle);
    return knot;
}

fn are_joined(slot: u32, other: u32) -> bool {
    return other < slots_in_use() && instance_of(other) == instance_of(slot) && load(channels.strand, other) == load(channels.strand, slot);
}

fn place_vertex(quad: u32, corner: u32) -> PlacedVertex {
    let at = find_place(quad / segments_per_strip());
    let own = slot_at(at);
    if look.is_listed == 0u || own >= slots_in_use() {
        return PlacedVertex();
    }
    let end = strip_end_at(look.first_strip_end + STRIP_END_ENTRIES * instance_of(own));
    // The slots of the particle before, this one and the next two. Where the strand has no more, the last is repeated.
    var slots = array(own, own, own, own);
    var first_end = 4u;
    if are_joined(own, slot_at(at - 1u)) {
        slots[0] = slot_at(at - 1u);
    }
    for (var index = 2u; index < 4u; index++) {
        slots[index] = slots[index - 1u];
        if first_end == 4u && are_joined(own, slot_at(at + index - 1u)) {
            slots[index] = slot_at(at + index - 1u);
        } else {
            first_end = min(first_end, index);
        }
    }
    let has_end = end.strand == load(channels.strand, own);
    if first_end == 2u && !has_end {
        return PlacedVertex();
    }
    var knots: array<Knot, 4>;
    for (var index = 0u; index < 4u; index++) {
        knots[index] = knot_of(slots[index], has_end && index >= first_end, end);
    }

    let uv = uv_of(corner);
    let share = (f32(quad % look.segments) + uv.x) / f32(look.segments);
    let rest = 1.0 - share;
    let older = knots[1].particle;
    let newer = knots[2].particle;
    // A cubic Hermite curve. Its tangents bisect the chords and are as long as this one, so close knots make no loop.
    let chord = newer.position - older.position;
    let direction = unit_or(chord, vec3(0.0));
    let leaving = unit_or(unit_or(older.position - knots[0].particle.position, vec3(0.0)) + direction, direction);
    let arriving = unit_or(unit_or(knots[3].particle.position - newer.position, vec3(0.0)) + direction, direction);
    let way = chord * (share * share * (3.0 - 2.0 * share)) + (leaving * rest - arriving * share) * (length(chord) * share * rest);
    let heading = direction * (6.0 * share * rest) + leaving * (rest * (1.0 - 3.0 * share)) + arriving * (share * (3.0 * share - 2.0));

    var particle = older;
    particle.age = mix(older.age, newer.age, share);
    particle.life = mix(older.life, newer.life, share);
    particle.size = mix(older.size, newer.size, share);
    var point = StripPoint(select(older.position + way, newer.position, share == 1.0), heading, vec3(0.0), particle.size, mix(older.color, newer.color, share));
    if look.facing != FACING_CAMERA {
        let stretch = mix(length(knots[1].across), length(knots[2].across), share);
        point.across = unit_or(mix(knots[1].across, knots[2].across, share), knots[1].across) * stretch;
    }
    let tile = detail_tile(look.details);
    let along = select(particle.life, -mix(knots[1].distance, knots[2].distance, share) / max(tile, 1e-18), tile > 0.0);
    var out = strip_vertex(particle, point, vec2(along, uv.y));
    out.local.x = particle.life;
    out.earlier -= mix(older.velocity, newer.velocity, share) * older.elapsed;
    return out;
}
