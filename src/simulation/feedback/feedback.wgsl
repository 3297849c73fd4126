// What one step of all swarms tells the game: totals for each listener, and single events. `records.rs`
// describes these records, and appends their word offsets, `event_words` and the `EVENT_*` constants.
#define_import_path bevy_motes::feedback
#import bevy_motes::attributes::high_serial_of
#import bevy_motes::params::motion_params
#ifdef PACKED_BINDINGS
#import bevy_motes::counters::{packed_offsets, counters}
#endif

struct EventRecord {
    position: vec3<f32>,
    kind: u32,
    value: vec4<f32>,
    serial: vec2<u32>,
    source: u32,
    tag: u32,
}

struct FixedPointSum {
    words: array<u32, 6>,
}

struct HitTotals {
    count: u32,
    impulse: FixedPointSum,
}

struct SensorTotals {
    count: u32,
    offsets: FixedPointSum,
    velocities: FixedPointSum,
}

#ifndef PACKED_BINDINGS
@group(1) @binding(30) var<storage, read_write> feedback: array<atomic<u32>>;
#endif

// Adds to a word of the feedback atomically, and returns its old value.
fn add_word(at: u32, value: u32) -> u32 {
#ifdef PACKED_BINDINGS
    return atomicAdd(&counters.words[packed_offsets.feedback + at / 4u].lanes[at % 4u], value);
#else
    return atomicAdd(&feedback[at], value);
#endif
}

fn set_word(at: u32, value: u32) {
#ifdef PACKED_BINDINGS
    atomicStore(&counters.words[packed_offsets.feedback + at / 4u].lanes[at % 4u], value);
#else
    atomicStore(&feedback[at], value);
#endif
}

struct CurrentParticle {
    slot: u32,
    // The low word of its serial number.
    serial: u32,
}

// The particle that the thread's events are about.
var<private> current_particle: CurrentParticle;
// That particle is being pre-warmed, and so reports nothing.
var<private> is_silent: bool;

// Adds to the `FixedPointSum` whose first word is `at`. Its unit is 2^-24.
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

// Appends an event about the current particle, if its kind has room. It is counted either way.
fn report(kind: u32, position: vec3<f32>, value: vec4<f32>, tag: u32) {
    if is_silent || motion_params.first_event == 0u {
        return;
    }
    if add_word(RAISED_WORD + kind, 1u) < motion_params.event_capacity {
        let place = add_word(0u, 1u);
        let serial = vec2(current_particle.serial, high_serial_of(current_particle.slot));
        let words = event_words(EventRecord(position, kind, value, serial, motion_params.event_source, tag));
        for (var word = 0u; word < EVENT_WORDS; word++) {
            set_word(motion_params.first_event + EVENT_WORDS * place + word, words[word]);
        }
    }
}

fn add_hit(listener: u32, impulse: vec3<f32>) {
    if !is_silent && motion_params.first_event > 0u {
        let totals = HEADER_WORDS + HIT_TOTALS_WORDS * listener;
        add_word(totals + HIT_TOTALS_COUNT, 1u);
        add_vector(totals + HIT_TOTALS_IMPULSE, impulse);
    }
}
