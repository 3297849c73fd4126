// A swarm's counters, and the dead mask by which the next step does its stream compaction.
//
// A particle that dies keeps its slot until the next step, and sets a bit here. Prefix sums over
// those bits then tell every survivor its new slot, so one pass both moves and compacts.
// `counters.rs` appends `BOUNDS_WORDS` and `SLAB_SWARMS`.
#define_import_path bevy_motes::counters
#import bevy_motes::place::place

// The dead mask of 32 slots, in four lanes. Lane 0 has a bit for each slot whose particle dies in the pass in
// progress.
struct MaskWord {
#ifdef PACKED_BINDINGS
    lanes: array<atomic<u32>, 4>,
#else
    dying: atomic<u32>,
    lanes: array<u32, 3>,
#endif
}

// The other lanes. DEAD_LANE has a bit for each slot that is dead, and BEFORE_LANE counts the dead in the
// earlier words of the page. PAGE_LANE is used in the first word of a page: it holds the page's own total, which
// `scan_pages` then replaces with the number of dead in all earlier pages.
const DEAD_LANE: u32 = 1u;
const BEFORE_LANE: u32 = 2u;
const PAGE_LANE: u32 = 3u;

// The mask words in a page, which one workgroup sums.
const PAGE: u32 = 256u;

struct Counters {
    // The slots that the last pass filled, dead ones included. The octree reads this word.
    filled: u32,
    // The slots in use now, which is fewer once the octree has put the living in order.
    len: u32,
    alive: u32,
    // The slot of the first particle that the last pass gave birth to.
    first_born: u32,
    // Totals of 64 bits, low word first. Dropped particles use up serial numbers too, so `serial` counts all
    // that asked to be born.
    serial: vec2<u32>,
    spawned: vec2<u32>,
    // The particles that were removed because their position or velocity left the valid range.
    diverged: vec2<u32>,
    // The searches for neighbours that met the bound on work.
    crowded: array<atomic<u32>, 2>,
    // The moves among colliders and fields that met the bound on work.
    cut_short: array<atomic<u32>, 2>,
    // How many of the step's births `admit` has found room for in their instances.
    admitted: u32,
    // If not 0, some particle has found no room.
    was_full: u32,
    // How many of the rationed particles would be alive if none had been dropped. See `ration.rs`.
    demand: f32,
    // The most that this was in a step that was short of room, in one window of time and in the one before.
    peak_demand: f32,
    earlier_peak: f32,
    // The number of that window.
    window: u32,
    // The words of an `Extent` around the living.
    bounds: array<u32, BOUNDS_WORDS>,
    // What the pass in progress has found so far. `update_counters` moves these into the fields above.
    next_bounds: array<atomic<u32>, BOUNDS_WORDS>,
    invalid_births: atomic<u32>,
    diverging: atomic<u32>,
    // The queue of free trails: where it starts, how long it is, and what this pass has added.
    first_free: u32,
    free_count: u32,
    freeing: atomic<u32>,
    // How many trails were ever used, which is the index of the next new one.
    trails_used: u32,
}

struct CounterBuffer {
#ifdef IN_SLAB
    swarms: array<Counters, SLAB_SWARMS>,
#else
    swarms: array<Counters, 1>,
#endif
    // The dead masks.
    words: array<MaskWord>,
}

// Adds two 64-bit numbers, each with its low word first.
fn add_wide(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

@group(0) @binding(2) var<storage, read_write> counters: CounterBuffer;

#ifdef PACKED_BINDINGS
// On a downlevel device, these other buffers are copied in after the dead mask, from these mask words on.
struct PackedOffsets {
    scene: u32,
    tables: u32,
    parent_events: u32,
    feedback: u32,
}

@group(0) @binding(9) var<uniform> packed_offsets: PackedOffsets;

fn packed_entry(word: u32) -> vec4<u32> {
    return vec4(lane_of(word, 0u), lane_of(word, 1u), lane_of(word, 2u), lane_of(word, 3u));
}

fn lane_of(word: u32, lane: u32) -> u32 {
    return atomicLoad(&counters.words[word].lanes[lane]);
}

fn set_lane(word: u32, lane: u32, value: u32) {
    atomicStore(&counters.words[word].lanes[lane], value);
}

fn mark_dead(slot: u32) {
    atomicOr(&counters.words[slot / 32u].lanes[0], 1u << (slot % 32u));
}

fn take_dying(word: u32) -> u32 {
    return atomicExchange(&counters.words[word].lanes[0], 0u);
}
#else
fn lane_of(word: u32, lane: u32) -> u32 {
    return counters.words[place.first_mask_word + word].lanes[lane - 1u];
}

fn set_lane(word: u32, lane: u32, value: u32) {
    counters.words[place.first_mask_word + word].lanes[lane - 1u] = value;
}

fn mark_dead(slot: u32) {
    atomicOr(&counters.words[place.first_mask_word + slot / 32u].dying, 1u << (slot % 32u));
}

fn take_dying(word: u32) -> u32 {
    return atomicExchange(&counters.words[place.first_mask_word + word].dying, 0u);
}
#endif

// The slot that compaction gives to the particle in the slot `index`: the number of living before it.
fn rank_among_living(index: u32) -> u32 {
    let word = index / 32u;
    let earlier = lane_of(word, DEAD_LANE) & ((1u << (index % 32u)) - 1u);
    return index - lane_of(word / PAGE * PAGE, PAGE_LANE) - lane_of(word, BEFORE_LANE) - countOneBits(earlier);
}
