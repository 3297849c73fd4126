// A swarm's counts, and the record of deaths that lets the next step close the gaps.
//
// A particle that dies keeps its slot until the next step, and sets a bit here. Prefix sums over
// those bits then tell every survivor its new slot, so one pass both moves and compacts.
#define_import_path bevy_motes::ledger

// Covers 32 slots.
struct Word {
    dying: atomic<u32>,
    dead: u32,
    // The dead in the earlier words of its page. The first word of a page also holds the page's
    // own total, and then in its place the dead of all earlier pages.
    before: u32,
    page: u32,
}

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

// The slot that a particle gets when the gaps are closed.
fn rank_among_living(index: u32) -> u32 {
    let word = index / 32u;
    let earlier = ledger.words[word].dead & ((1u << (index % 32u)) - 1u);
    return index - ledger.words[word / PAGE * PAGE].page - ledger.words[word].before - countOneBits(earlier);
}

fn mark_dead(slot: u32) {
    atomicOr(&ledger.words[slot / 32u].dying, 1u << (slot % 32u));
}
