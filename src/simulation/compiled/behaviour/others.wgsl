// Searches among the particles of the effects that a behaviour is `searching`, for its `think`. Only those that share a layer with
// the particle are found, and all are as they were when the step began.
//
//     var search = others_within(particle.position, 2.0);
//     while next_other(&search) { sum += search.other.offset; }
#define_import_path bevy_motes::others
#import bevy_motes::particle::NONE
#import bevy_motes::local::own_layers
#import bevy_motes::feedback::current_particle
#import bevy_motes::targets::{Walk, axes_of, concerns, next_target, number_in_row, target_at, target_row_at, walk_along}

// Fields may be added.
struct OtherParticle {
    is_found: bool,
    position: vec3<f32>,
    // From the centre of the search to its centre, and the length of that. If either effect is planar, Z is left out.
    offset: vec3<f32>,
    distance: f32,
    radius: f32,
    velocity: vec3<f32>,
    // The low 32 bits of its serial number.
    id: u32,
    tag: u32,
    layers: u32,
    // Where it is kept, for `other_attribute`.
    row: u32,
}

struct OtherSearch {
    // The particle that `next_other` has found.
    other: OtherParticle,
    walk: Walk,
}

// Starts a search for the particles whose edges are within `radius` of a point.
fn others_within(centre: vec3<f32>, radius: f32) -> OtherSearch {
    return OtherSearch(OtherParticle(), walk_along(centre, centre, radius));
}

fn next_other(search: ptr<function, OtherSearch>) -> bool {
    var walk = (*search).walk;
    var other = OtherParticle();
    while !other.is_found {
        let index = next_target(&walk);
        if index == NONE {
            break;
        }
        let found = target_at(walk.tree, index);
        let offset = (found.way.end - walk.middle) * axes_of(walk.tree);
        if length(offset) - found.radius <= walk.radius && concerns(walk.tree, found.row, current_particle.serial, own_layers) {
            let row = target_row_at(found.row);
            other = OtherParticle(true, found.way.end, offset, length(offset), found.radius, row.velocity, row.serial.x, row.tag, row.layers, found.row);
        }
    }
    *search = OtherSearch(other, walk);
    return other.is_found;
}

// The particle whose edge is nearest to a point, and no farther than `range`. Ask `is_found` first.
fn nearest_other(centre: vec3<f32>, range: f32) -> OtherParticle {
    var search = others_within(centre, range);
    var nearest = OtherParticle();
    while next_other(&search) {
        let gap = search.other.distance - search.other.radius;
        if !nearest.is_found || gap < nearest.distance - nearest.radius {
            nearest = search.other;
            search.walk.radius = max(gap, 0.0);
        }
    }
    return nearest;
}

// The `n`th number of its `Attributes`, counting each lane of a vector. It must be an `f32`.
fn other_attribute(other: OtherParticle, n: u32) -> f32 {
    return bitcast<f32>(number_in_row(other.row, n));
}

// The same for an `i32` or a `u32`.
fn other_integer(other: OtherParticle, n: u32) -> i32 {
    return bitcast<i32>(number_in_row(other.row, n));
}
