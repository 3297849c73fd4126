// The data texture: a swarm's words, for vertex stages that cannot read storage buffers. The tables come first.
#define_import_path bevy_motes::texels

const WIDTH: u32 = 2048u;

@group(2) @binding(2) var texels: texture_2d<u32>;

// The coordinates of the texel with this index.
fn place_of(index: u32) -> vec2<u32> {
    return vec2(index % WIDTH, index / WIDTH);
}

fn texel_at(index: u32) -> vec4<u32> {
    return textureLoad(texels, place_of(index), 0);
}

fn word_at(index: u32) -> u32 {
    return texel_at(index / 4u)[index % 4u];
}
