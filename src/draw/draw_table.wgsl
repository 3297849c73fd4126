// The looks and chunks of a frame's merged draws. `pipeline.rs` appends `CHUNK`, `chunk_at` and `look_at`.
#define_import_path bevy_motes::draw_table
#import bevy_motes::attributes::Channels
#import bevy_motes::curve::KeyframeCurve
#import bevy_motes::place::Place
#import bevy_motes::look::LookUniform

// Some particles of one swarm in a merged draw. The `n`th entry of the draw table is the chunk of the particles from
// CHUNK times `n` on.
struct Chunk {
    // The entry of the swarm's look in the draw table.
    look_entry: u32,
    // Its first place in the draw order or its first slot, and the end of the piece that it is part of.
    first: u32,
    end: u32,
}

@group(2) @binding(10) var<storage, read> draw_table: array<vec4<u32>>;

fn draw_table_at(index: u32) -> vec4<u32> {
    return draw_table[index];
}
