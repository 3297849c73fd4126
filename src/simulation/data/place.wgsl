// Where a swarm's data lies in the buffers of a slab.
#define_import_path bevy_motes::place

struct Place {
    // The index of its `Counters`.
    swarm: u32,
    first_mask_word: u32,
    // Its first particle on the side that is written or, if none is, read. Then the same on the other side.
    first_particle: u32,
    first_source: u32,
    // In entries.
    first_table: u32,
    // These two are in words.
    first_attribute: u32,
    first_tally: u32,
    padding: u32,
}

// The kernels of a swarm with buffers of its own never set it, and compilers then fold its zeros away.
var<private> place: Place;
