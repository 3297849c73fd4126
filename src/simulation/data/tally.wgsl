// The count and the bounds of the particles of one instance. `tally.rs` appends the `TALLY_*` word offsets.
#define_import_path bevy_motes::tally
#import bevy_motes::counters::BOUNDS_WORDS

struct Tally {
    alive: u32,
    // The words of an `Extent`.
    bounds: array<u32, BOUNDS_WORDS>,
}
