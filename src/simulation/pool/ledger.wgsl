// A swarm's counts, and the record of deaths that lets the next step close the gaps.
//
// A particle that dies keeps its slot until the next step, and sets a bit here. Prefix sums over
// those bits then tell every survivor its new slot, so one pass both moves and compacts.
#define_import_path bevy_motes::ledger

// Covers 32 slots. Its first lane has a bit for each that is dying in the pass in progress.
struct Word {
#ifdef ANNEX
    lanes: array<atomic<u32>, 4>,
#else
    dying: atomic<u32>,
    lanes: array<u32, 3>,
#endif
}

// The others: the bits of the dead, and the dead in the earlier words of its page. The first word of a
// page also holds the page's own total, and then in its place the dead of all earlier pages.
const DEAD_LANE: u32 = 1u;
const BEFORE_LANE: u32 = 2u;
const PAGE_LANE: u32 = 3u;

// The words in a page.
const PAGE: u32 = 256u;

struct Ledger {
    // The slots that the last pass filled, dead ones included. The octree reads this word.
    filled: u32,
    // The slots in use now, which is fewer once the octree has put the living in order.
    len: u32,
    alive: u32,
    // The slot of the first particle that the last pass gave birth to.
    first_born: u32,
    // Totals of 64 bits, low word first. Dropped particles use up serial numbers too.
    serial: vec2<u32>,
    spawned: vec2<u32>,
    diverged: vec2<u32>,
    // The searches for neighbours that met the bound on work.
    crowded: array<atomic<u32>, 2>,
    // The moves among colliders and fields that met theirs.
    cut_short: array<atomic<u32>, 2>,
    // It keeps the words at multiples of 16 bytes.
    padding: vec2<u32>,
    // The words of an `Extent` around the living.
    bounds: array<u32, 7>,
    // What the pass in progress has found.
    growing: array<atomic<u32>, 7>,
    stillborn: atomic<u32>,
    diverging: atomic<u32>,
    // The queue of free trails: where it starts, how long it is, and what this pass has added.
    first_free: u32,
    free_count: u32,
    freeing: atomic<u32>,
    // The trails that were ever used.
    trails_used: u32,
    words: array<Word>,
}

fn add_wide(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

@group(0) @binding(2) var<storage, read_write> ledger: Ledger;

#ifdef ANNEX
// With only four storage buffers, the scene, the tables, the inbox and the reports are copied to these words.
@group(0) @binding(9) var<uniform> annex: vec4<u32>;

fn annexed(word: u32) -> vec4<u32> {
    return vec4(lane_of(word, 0u), lane_of(word, 1u), lane_of(word, 2u), lane_of(word, 3u));
}

fn lane_of(word: u32, lane: u32) -> u32 {
    return atomicLoad(&ledger.words[word].lanes[lane]);
}

fn set_lane(word: u32, lane: u32, value: u32) {
    atomicStore(&ledger.words[word].lanes[lane], value);
}

fn mark_dead(slot: u32) {
    atomicOr(&ledger.words[slot / 32u].lanes[0], 1u << (slot % 32u));
}

fn take_dying(word: u32) -> u32 {
    return atomicExchange(&ledger.words[word].lanes[0], 0u);
}
#else
fn lane_of(word: u32, lane: u32) -> u32 {
    return ledger.words[word].lanes[lane - 1u];
}

fn set_lane(word: u32, lane: u32, value: u32) {
    ledger.words[word].lanes[lane - 1u] = value;
}

fn mark_dead(slot: u32) {
    atomicOr(&ledger.words[slot / 32u].dying, 1u << (slot % 32u));
}

fn take_dying(word: u32) -> u32 {
    return atomicExchange(&ledger.words[word].dying, 0u);
}
#endif

// The slot that a particle gets when the gaps are closed.
fn rank_among_living(index: u32) -> u32 {
    let word = index / 32u;
    let earlier = lane_of(word, DEAD_LANE) & ((1u << (index % 32u)) - 1u);
    return index - lane_of(word / PAGE * PAGE, PAGE_LANE) - lane_of(word, BEFORE_LANE) - countOneBits(earlier);
}
