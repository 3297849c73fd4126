// A batch of probes, and the buffer that their results are written to: a header for each probe, and
// then the records of the points that they list.
#define_import_path bevy_motes::query_results

struct QueryParams {
    probes: u32,
    records: u32,
    // The nodes and points that each probe may look at in this round. Later rounds resume its walk.
    budget: u32,
    round: u32,
    // The index in `high_ids` of the first id's high word, or NONE if ids have only 32 bits.
    first_high: u32,
}

// As in `probe.rs`.
struct EncodedProbe {
    // The centre, the minimum corner of a box, or the origin of a ray.
    first: vec3<f32>,
    kind: u32,
    // The maximum corner of a box, or the direction of a ray.
    second: vec3<f32>,
    // For a ray, the radius that points are taken to have. For a general probe, that of the point that it leaves out.
    radius: f32,
    // The largest key that counts: a distance along a ray, or else a squared distance.
    reach: f32,
    max_listed: u32,
    first_record: u32,
    // An id to leave out, or NONE, and the position of that point.
    excluded_id: u32,
    excluded_position: vec3<f32>,
    // For a general probe, the index of its shape.
    shape_index: u32,
}

const NONE: u32 = 0xffffffffu;
// The kinds of probe that follow SPHERE, BOX and RAY of `shapes.wgsl`.
const NEAREST: u32 = 3u;
const REFUSED: u32 = 4u;
// A probe with a `ProbeShape`, which only the general variant of `answer.wgsl` answers.
const GENERAL_PROBE: u32 = 5u;

// The size of a probe's header, in words.
const HEADER_WORDS: u32 = 8u;
// The words of a header: the points found, the records filled, and whether the search is done.
const HEADER_COUNT: u32 = 0u;
const HEADER_LEN: u32 = 1u;
const HEADER_IS_DONE: u32 = 2u;
// The others save the fields of the probe's `Search` from one round to the next.
const HEADER_NODE: u32 = 3u;
const HEADER_NEXT: u32 = 4u;
const HEADER_END: u32 = 5u;
const HEADER_SEEDS: u32 = 6u;
const HEADER_REACH: u32 = 7u;
// The bit of the word HEADER_END that saves `is_contained`.
const CONTAINED: u32 = 0x80000000u;

// The size of the record of one listed point, in words.
const RECORD_WORDS: u32 = 6u;
// The words of a record. Until `resolve_points` has run, only two are written: the key, and in place
// of the id the point's slot plus one, so that zero marks an unused record.
const RECORD_KEY: u32 = 0u;
const RECORD_ID: u32 = 1u;
const RECORD_HIGH_ID: u32 = 2u;
const RECORD_POSITION: u32 = 3u;

@group(0) @binding(0) var<uniform> batch: QueryParams;
@group(0) @binding(1) var<storage, read> probes: array<EncodedProbe>;
@group(0) @binding(2) var<storage, read_write> answers: array<u32>;

// A point on a probe's list: its key, and its index among the tree's sorted points.
struct Candidate {
    key: f32,
    slot: u32,
}

// The first word of the thread's records.
var<private> records_start: u32;

fn candidate_at(index: u32) -> Candidate {
    return Candidate(bitcast<f32>(answers[records_start + RECORD_WORDS * index + RECORD_KEY]), answers[records_start + RECORD_WORDS * index + RECORD_ID] - 1u);
}

fn store_candidate(index: u32, value: Candidate) {
    answers[records_start + RECORD_WORDS * index + RECORD_KEY] = bitcast<u32>(value.key);
    answers[records_start + RECORD_WORDS * index + RECORD_ID] = value.slot + 1u;
}
