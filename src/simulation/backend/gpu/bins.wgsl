// Lets the threads of a workgroup that have the same key combine their work, so that few atomics reach memory.
#define_import_path bevy_motes::bins
#import bevy_motes::workgroup::GROUP_SIZE
#import bevy_motes::particle::NONE

// One more than the key that has each bin, or 0.
var<workgroup> bin_keys: array<atomic<u32>, GROUP_SIZE>;

// The bin of a thread's key. It is NONE if the key is, or if another key has got that bin. All threads of the
// workgroup must call it.
fn group_bin(lane: u32, key: u32) -> u32 {
    atomicStore(&bin_keys[lane], 0u);
    workgroupBarrier();
    let bin = key % GROUP_SIZE;
    if key != NONE {
        atomicMax(&bin_keys[bin], key + 1u);
    }
    workgroupBarrier();
    return select(NONE, bin, key != NONE && key_of_bin(bin) == key);
}

// It is NONE for a bin that no key has.
fn key_of_bin(bin: u32) -> u32 {
    return atomicLoad(&bin_keys[bin]) - 1u;
}
