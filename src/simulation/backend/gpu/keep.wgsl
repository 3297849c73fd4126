// Copies all channels of a swarm's attributes end to end. A copy command for each would wait for the one before.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_group}

// Where the channels are in `attributes`, and how many words of each are copied.
struct KeptChannels {
    first_word: u32,
    channel_stride: u32,
    len: u32,
}

@group(0) @binding(0) var<uniform> channels: KeptChannels;
@group(0) @binding(1) var<storage, read> attributes: array<u32>;
@group(0) @binding(2) var<storage, read_write> kept: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn keep_channels(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let tiles = (channels.len + TILE_WORDS - 1u) / TILE_WORDS;
    let channel = index_of_group(group) / tiles;
    let first = index_of_group(group) % tiles * TILE_WORDS + lane;
    // All loads come first, so that they are on their way together.
    var words: array<u32, TILE_WORDS / GROUP_SIZE>;
    for (var n = 0u; n < TILE_WORDS / GROUP_SIZE; n++) {
        words[n] = attributes[channels.first_word + channel * channels.channel_stride + min(first + n * GROUP_SIZE, channels.len - 1u)];
    }
    for (var n = 0u; n < TILE_WORDS / GROUP_SIZE; n++) {
        if first + n * GROUP_SIZE < channels.len {
            kept[channel * channels.len + first + n * GROUP_SIZE] = words[n];
        }
    }
}
