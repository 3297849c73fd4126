// The way that a particle has gone in its last step. `way.rs` describes all of this, and appends the constants.
#define_import_path bevy_motes::way
#import bevy_motes::particle::NONE
#import bevy_motes::attributes::{channels, load, load_vector, save, save_vector}

struct Way {
    start: vec3<f32>,
    share: f32,
    end: vec3<f32>,
    is_old: bool,
}

fn way_state(slot: u32) -> u32 {
    if channels.way == NONE {
        return 0u;
    }
    return load(channels.way + WAY_STATE_CHANNEL, slot);
}

fn way_of(slot: u32, end: vec3<f32>, has_moved: bool) -> Way {
    let state = way_state(slot);
    var way = Way(end, 0.0, end, !has_moved || (state & WAY_IS_OLD) != 0u);
    if has_moved && (state & WAY_HAS_START) != 0u {
        way.start = load_vector(channels.way, slot);
        way.share = f32(state & WAY_SHARE) / f32(WAY_ONE_HIT);
    }
    return way;
}

// Lets a particle's way start here, at some share of the step, with nothing behind it.
fn begin_new_way(slot: u32, position: vec3<f32>, share: f32) {
    if channels.way != NONE {
        save_vector(channels.way, slot, position);
        save(channels.way + WAY_STATE_CHANNEL, slot, (way_state(slot) & WAY_HITS) | WAY_HAS_START | min(u32(share * f32(WAY_ONE_HIT)), WAY_SHARE));
    }
}

// Puts off the death of a particle that has moved in this step, since it may have hit something on its way. Returns whether it has.
fn put_off_death(slot: u32, end: vec3<f32>) -> bool {
    let has_moved = any(way_of(slot, end, true).start != end);
    if has_moved {
        save(channels.way + WAY_STATE_CHANNEL, slot, way_state(slot) | WAY_IS_KILLED);
    }
    return has_moved;
}

fn position_on(way: Way, share: f32) -> vec3<f32> {
    return select(way.start + (way.end - way.start) * ((share - way.share) / (1.0 - way.share)), way.end, share >= 1.0);
}

// The share of the step at which two particles come within `reach` of each other, or 2 if they do not or were before.
fn meeting(own: Way, other: Way, reach: f32, axes: vec3<f32>) -> f32 {
    let begin = max(own.share, other.share);
    let first = (position_on(own, begin) - position_on(other, begin)) * axes;
    let last = (own.end - other.end) * axes;
    if dot(first, first) <= reach * reach {
        return select(begin, 2.0, own.is_old && other.is_old);
    }
    let way = last - first;
    let squared = max(dot(way, way), 1e-36);
    let nearest = -dot(first, way) / squared;
    let gap = first + way * nearest;
    let room = reach * reach - dot(gap, gap);
    let touches = dot(last, last) <= reach * reach || (nearest > 0.0 && nearest < 1.0 && room >= 0.0);
    return select(2.0, begin + (1.0 - begin) * saturate(nearest - sqrt(max(room, 0.0) / squared)), touches);
}
