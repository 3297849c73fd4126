// What one step of all swarms tells the game: totals for each listener, and single events.
#define_import_path bevy_motes::reports
#import bevy_motes::attributes::high_serial_of
#import bevy_motes::step::extras
#ifdef ANNEX
#import bevy_motes::ledger::{annex, ledger}
#endif

// As in `reports.rs`. A hit's kind is HIT plus its listener.
const BORN: u32 = 0u;
const DEAD: u32 = 1u;
const RAISED: u32 = 2u;
const HIT: u32 = 3u;
const EVENT_WORDS: u32 = 12u;
const HIT_WORDS: u32 = 7u;

// Its first word counts the events, those that found no room too.
#ifndef ANNEX
@group(1) @binding(30) var<storage, read_write> reports: array<atomic<u32>>;
#endif

// Returns what was there.
fn add_word(at: u32, value: u32) -> u32 {
#ifdef ANNEX
    return atomicAdd(&ledger.words[annex.w + at / 4u].lanes[at % 4u], value);
#else
    return atomicAdd(&reports[at], value);
#endif
}

fn set_word(at: u32, value: u32) {
#ifdef ANNEX
    atomicStore(&ledger.words[annex.w + at / 4u].lanes[at % 4u], value);
#else
    atomicStore(&reports[at], value);
#endif
}

// The particle that the thread is moving, and whether it is still being pre-warmed.
var<private> speaker: vec2<u32>;
var<private> is_silent: bool;

// Sums of 64 bits in steps of 2^-24 are exact, and so the same in any order.
fn add_vector(at: u32, vector: vec3<f32>) {
    for (var axis = 0u; axis < 3u; axis++) {
        let size = min(abs(vector[axis]), 1e9);
        let upper = floor(size / 256.0);
        var words = vec2(u32(min(round((size - 256.0 * upper) * 16777216.0), 4294967040.0)), u32(upper));
        if vector[axis] < 0.0 {
            words = vec2(0u - words.x, ~words.y + u32(words.x == 0u));
        }
        if words.x != 0u {
            words.y += u32(add_word(at + 2u * axis, words.x) > ~words.x);
        }
        if words.y != 0u {
            add_word(at + 2u * axis + 1u, words.y);
        }
    }
}

fn report(kind: u32, position: vec3<f32>, value: vec4<f32>, tag: u32) {
    if is_silent || extras.first_event == 0u {
        return;
    }
    let place = add_word(0u, 1u);
    if place < extras.event_room {
        let where_bits = bitcast<vec3<u32>>(position);
        let what_bits = bitcast<vec4<u32>>(value);
        let words = array(
            extras.speaker, high_serial_of(speaker.x), speaker.y, kind, tag,
            where_bits.x, where_bits.y, where_bits.z, what_bits.x, what_bits.y, what_bits.z, what_bits.w,
        );
        for (var word = 0u; word < EVENT_WORDS; word++) {
            set_word(extras.first_event + EVENT_WORDS * place + word, words[word]);
        }
    }
}

fn add_hit(listener: u32, impulse: vec3<f32>) {
    if !is_silent && extras.first_event > 0u {
        add_word(1u + HIT_WORDS * listener, 1u);
        add_vector(2u + HIT_WORDS * listener, impulse);
    }
}
