// Samples keyframe curves. `curve.rs` describes these structs, and appends `KEYFRAME_ENTRIES`,
// `keyframe_value` and `keyframe_input`.
#define_import_path bevy_motes::curve
#import bevy_motes::tables::table_at

struct Keyframe {
    value: vec4<f32>,
    input: f32,
}

struct KeyframeCurve {
    first_key: u32,
    random_keys: u32,
    life_keys: u32,
    speed_keys: u32,
}

// The piecewise linear curve through `count` keyframes from the entry `first` on.
fn interpolate_keys(first: u32, count: u32, input: f32) -> vec4<f32> {
    if count == 0u {
        return vec4(1.0);
    }
    var key = first;
    let last = first + KEYFRAME_ENTRIES * (count - 1u);
    while key < last && keyframe_input(key + KEYFRAME_ENTRIES) <= input {
        key += KEYFRAME_ENTRIES;
    }
    let start = keyframe_input(key);
    if key == last || input <= start {
        return keyframe_value(key);
    }
    let next = key + KEYFRAME_ENTRIES;
    return mix(keyframe_value(key), keyframe_value(next), (input - start) / (keyframe_input(next) - start));
}

// `random` and `life` are from 0 to 1.
fn sample_curve(curve: KeyframeCurve, random: f32, life: f32, speed: f32) -> vec4<f32> {
    let first_life_key = curve.first_key + KEYFRAME_ENTRIES * curve.random_keys;
    return interpolate_keys(curve.first_key, curve.random_keys, random)
        * interpolate_keys(first_life_key, curve.life_keys, life)
        * interpolate_keys(first_life_key + KEYFRAME_ENTRIES * curve.life_keys, curve.speed_keys, speed);
}
