// What the CPU tells one swarm: its shape, keys, forces and parameters, then the frame's rows.
#define_import_path bevy_motes::tables
#import bevy_motes::maths::turning
#ifdef ANNEX
#import bevy_motes::ledger::{annex, annexed}
#else ifdef TEXELS
#import bevy_motes::texels::texel_at
#else
@group(2) @binding(3) var<storage, read> tables: array<vec4<u32>>;
#endif

fn table_at(index: u32) -> vec4<u32> {
#ifdef ANNEX
    return annexed(annex.y + index);
#else ifdef TEXELS
    return texel_at(index);
#else
    return tables[index];
#endif
}

fn entry(index: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(table_at(index));
}

// A key is two entries: its value, and where it is.
fn between_keys(first: u32, count: u32, at: f32) -> vec4<f32> {
    if count == 0u {
        return vec4(1.0);
    }
    var key = first;
    let last = first + 2u * (count - 1u);
    while key < last && entry(key + 3u).x <= at {
        key += 2u;
    }
    let start = entry(key + 1u).x;
    if key == last || at <= start {
        return entry(key);
    }
    return mix(entry(key), entry(key + 2u), (at - start) / (entry(key + 3u).x - start));
}

// `keys` has the first entry, and the number of keys over the roll, over life and over speed.
fn vary(keys: vec4<u32>, roll: f32, life: f32, speed: f32) -> vec4<f32> {
    return between_keys(keys.x, keys.y, roll)
        * between_keys(keys.x + 2u * keys.y, keys.z, life)
        * between_keys(keys.x + 2u * (keys.y + keys.z), keys.w, speed);
}

// One emitter, as in `rows.rs`.
struct Row {
    tint: vec4<f32>,
    // How its particles must move to keep up with it.
    turn: vec4<f32>,
    pivot: vec3<f32>,
    size: f32,
    shift: vec3<f32>,
}

fn row_at(first: u32, row: u32) -> Row {
    let at = first + 4u * row;
    return Row(entry(at), entry(at + 1u), entry(at + 2u).xyz, entry(at + 2u).w, entry(at + 3u).xyz);
}

fn carried(row: Row, position: vec3<f32>) -> vec3<f32> {
    return position + (row.shift + turning(row.turn, position - row.pivot));
}
