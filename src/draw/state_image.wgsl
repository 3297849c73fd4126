// Reads the image of a `StateImage`, in any stage.
//
// Six texels hold the middle and the half size of the bounds, as the bytes of one float each. Then
// each slot has two: its position within those bounds with its age, and its velocity.
#define_import_path bevy_motes::state_image

struct ParticleState {
    is_alive: bool,
    position: vec3<f32>,
    velocity: vec3<f32>,
    age: f32,
}

fn state_texel(image: texture_2d<f32>, index: u32) -> vec4<f32> {
    return textureLoad(image, vec2(index % 2048u, index / 2048u), 0);
}

fn state_float(image: texture_2d<f32>, index: u32) -> f32 {
    let bytes = vec4<u32>(max(state_texel(image, index), vec4(0.0))) << vec4(0u, 8u, 16u, 24u);
    return bitcast<f32>(bytes.x | bytes.y | bytes.z | bytes.w);
}

fn state_vector(image: texture_2d<f32>, first: u32) -> vec3<f32> {
    return vec3(state_float(image, first), state_float(image, first + 1u), state_float(image, first + 2u));
}

// Nobody is alive in the slots from this one on.
fn slots_in(image: texture_2d<f32>) -> u32 {
    return textureDimensions(image).y * 1024u - 3u;
}

fn particle_in(image: texture_2d<f32>, slot: u32) -> ParticleState {
    let first = 6u + 2u * min(slot, slots_in(image) - 1u);
    let place = state_texel(image, first);
    let position = state_vector(image, 0u) + state_vector(image, 3u) * place.xyz;
    return ParticleState(slot < slots_in(image) && place.w >= 0.0, position, state_texel(image, first + 1u).xyz, place.w);
}
