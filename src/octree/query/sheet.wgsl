// A batch of probes, and the words that their answers are written to.
#define_import_path bevy_motes::sheet

struct Batch {
    probes: u32,
    records: u32,
    // For each probe in this round. Later rounds go on where it stopped.
    budget: u32,
    round: u32,
    // The first of the ids' high words, or NONE.
    first_high: u32,
}

// As in `probe.rs`.
struct Probe {
    first: vec3<f32>,
    kind: u32,
    second: vec3<f32>,
    radius: f32,
    reach: f32,
    // Its records.
    room: u32,
    start: u32,
    // An id to leave out, or NONE.
    own: u32,
}

const NONE: u32 = 0xffffffffu;
const NEAREST: u32 = 3u;
const REFUSED: u32 = 4u;

// Each probe has a head: its count, the records that it has filled, whether it is done, and its walk.
const HEAD: u32 = 8u;
// A record is a key and one more than a slot, until `name_points` has made it what `answers.rs` reads.
const RECORD: u32 = 6u;

@group(0) @binding(0) var<uniform> batch: Batch;
@group(0) @binding(1) var<storage, read> probes: array<Probe>;
@group(0) @binding(2) var<storage, read_write> answers: array<u32>;

struct Entry {
    key: f32,
    slot: u32,
}

// The first word of the thread's records.
var<private> base: u32;

fn entry(index: u32) -> Entry {
    return Entry(bitcast<f32>(answers[base + RECORD * index]), answers[base + RECORD * index + 1u] - 1u);
}

fn put(index: u32, value: Entry) {
    answers[base + RECORD * index] = bitcast<u32>(value.key);
    answers[base + RECORD * index + 1u] = value.slot + 1u;
}
