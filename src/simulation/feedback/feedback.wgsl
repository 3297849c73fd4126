// What one step of all swarms tells the game: totals for each listener, and single events. `records.rs`
// describes these records, and appends their word offsets, `event_words`, `contact_words`, and the `EVENT_*` and
// `WISH_*` constants.
#define_import_path bevy_motes::feedback
#import bevy_motes::attributes::{channels, high_serial_of, instance_of, load, tag_of}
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
    number: u32,
    instance: u32,
    tag: u32,
}

struct FixedPointSum {
    words: array<u32, 6>,
}

struct HitTotals {
    count: u32,
    impulse: FixedPointSum,
}

struct ContactRecord {
    impulse: vec3<f32>,
    struck_mass: f32,
    angular_impulse: vec3<f32>,
    resting_mass: f32,
    packed_count: f32,
    packed_planar_count: f32,
    stiffness: f32,
    work: f32,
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

// Adds to the integer of `WIDE_SUM_WORDS` words that starts at `at`. Its unit is 2^-48.
fn add_wide(at: u32, number: f32) {
    let size = min(abs(number), 1e12);
    let high = floor(size / 65536.0);
    let fraction = (size - 65536.0 * high) * 65536.0;
    // A float has 24 bits, so no word is full, and each has room for a carry.
    var words = vec3(u32(fract(fraction) * 4294967296.0), u32(fraction), u32(high));
    for (var word = 0u; word < WIDE_SUM_WORDS; word++) {
        if words.x != 0u {
            let old = add_word(at + word, select(words.x, 0u - words.x, number < 0.0));
            words.y += u32(select(old > ~words.x, old < words.x, number < 0.0));
        }
        words = vec3(words.yz, 0u);
    }
}

// The first word of this many new records for an event, or 0 if its kind has no room. It is counted either way.
fn room_for_event(kind: u32, records: u32) -> u32 {
    if is_silent || motion_params.first_event == 0u {
        return 0u;
    }
    if add_word(RAISED_WORD + kind, 1u) >= motion_params.event_capacity {
        return 0u;
    }
    return motion_params.first_event + motion_params.event_stride * add_word(0u, records);
}

fn write_record(at: u32, record: EventRecord) {
    let words = event_words(record);
    for (var word = 0u; word < EVENT_RECORD_WORDS; word++) {
        set_word(at + word, words[word]);
    }
}

// Writes the record of an event about the current particle, but not its attributes.
fn write_event(at: u32, kind: u32, position: vec3<f32>, value: vec4<f32>, number: u32) {
    let slot = current_particle.slot;
    let serial = vec2(current_particle.serial, high_serial_of(slot));
    write_record(at, EventRecord(position, kind, value, serial, motion_params.event_source, number, instance_of(slot), tag_of(slot)));
}

fn write_attributes(at: u32) {
    for (var channel = 0u; channel < channels.custom_count; channel++) {
        set_word(at + EVENT_RECORD_WORDS + channel, load(channels.custom + channel, current_particle.slot));
    }
}

// Appends an event about the current particle, if its kind has room.
fn report(kind: u32, position: vec3<f32>, value: vec4<f32>, number: u32) {
    let at = room_for_event(kind, 1u);
    if at != 0u {
        write_event(at, kind, position, value, number);
        write_attributes(at);
    }
}

// The latest event that a behaviour's function has raised, or 0. Until that function returns, each has the one before it
// in place of its attributes.
var<private> last_raised: u32;

fn report_raised(position: vec3<f32>, value: vec4<f32>, number: u32) {
    let at = room_for_event(EVENT_RAISED, 1u);
    if at != 0u {
        write_event(at, EVENT_RAISED, position, value, number);
        if channels.custom_count > 0u {
            set_word(at + EVENT_RECORD_WORDS, last_raised);
            last_raised = at;
        }
    }
}

// Gives those events the attributes that the function has left.
fn complete_raised() {
    while last_raised != 0u {
        let at = last_raised;
        last_raised = add_word(at + EVENT_RECORD_WORDS, 0u);
        write_attributes(at);
    }
}

fn add_hit(listener: u32, impulse: vec3<f32>) {
    if !is_silent && motion_params.first_event > 0u {
        let totals = HEADER_WORDS + HIT_TOTALS_WORDS * listener;
        add_word(totals + HIT_TOTALS_COUNT, 1u);
        add_vector(totals + HIT_TOTALS_IMPULSE, impulse);
    }
}

fn add_contact(listener: u32, contact: ContactRecord) {
    if !is_silent && motion_params.first_event > 0u {
        let totals = motion_params.first_event - WIDE_SUM_WORDS * CONTACT_RECORD_WORDS * (listener + 1u);
        var numbers = contact_words(contact);
        for (var index = 0u; index < CONTACT_RECORD_WORDS; index++) {
            add_wide(totals + WIDE_SUM_WORDS * index, bitcast<f32>(numbers[index]));
        }
    }
}
