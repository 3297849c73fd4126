// The records that the CPU gives one swarm. The effect's come first: its shape, keyframes, forces and the
// defaults of its parameters. The frame's follow: spawns, and the records of its instances.
#define_import_path bevy_motes::tables
#ifdef PACKED_BINDINGS
#import bevy_motes::counters::{packed_offsets, packed_entry}
#else ifdef TEXELS
#import bevy_motes::texels::texel_at
#else
#import bevy_motes::place::place

@group(2) @binding(3) var<storage, read> tables: array<vec4<u32>>;
#endif

fn table_at(index: u32) -> vec4<u32> {
#ifdef PACKED_BINDINGS
    return packed_entry(packed_offsets.tables + index);
#else ifdef TEXELS
    return texel_at(index);
#else
    return tables[place.first_table + index];
#endif
}
