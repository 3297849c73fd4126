// Samples the images of vector fields. `mod.rs` appends `VOLUME_SLOTS` and the `ENCODING_*` constants.
#define_import_path bevy_motes::field_images

struct ImageBinding {
    slot: u32,
    encoding: u32,
    components: u32,
}

#ifdef TEXTURES
@group(1) @binding(10) var volume_a: texture_3d<f32>;
@group(1) @binding(11) var volume_b: texture_3d<f32>;
@group(1) @binding(12) var volume_c: texture_3d<f32>;
@group(1) @binding(13) var volume_d: texture_3d<f32>;
@group(1) @binding(14) var flat_a: texture_2d<f32>;
@group(1) @binding(15) var flat_b: texture_2d<f32>;
@group(1) @binding(16) var flat_c: texture_2d<f32>;
@group(1) @binding(17) var flat_d: texture_2d<f32>;

fn size_of_image(slot: u32) -> vec3<u32> {
    switch slot {
        case 0u: { return textureDimensions(volume_a); }
        case 1u: { return textureDimensions(volume_b); }
        case 2u: { return textureDimensions(volume_c); }
        case 3u: { return textureDimensions(volume_d); }
        case 4u: { return vec3(textureDimensions(flat_a), 1u); }
        case 5u: { return vec3(textureDimensions(flat_b), 1u); }
        case 6u: { return vec3(textureDimensions(flat_c), 1u); }
        default: { return vec3(textureDimensions(flat_d), 1u); }
    }
}

fn texel_of_image(slot: u32, at: vec3<u32>) -> vec3<f32> {
    switch slot {
        case 0u: { return textureLoad(volume_a, at, 0).xyz; }
        case 1u: { return textureLoad(volume_b, at, 0).xyz; }
        case 2u: { return textureLoad(volume_c, at, 0).xyz; }
        case 3u: { return textureLoad(volume_d, at, 0).xyz; }
        case 4u: { return textureLoad(flat_a, at.xy, 0).xyz; }
        case 5u: { return textureLoad(flat_b, at.xy, 0).xyz; }
        case 6u: { return textureLoad(flat_c, at.xy, 0).xyz; }
        default: { return textureLoad(flat_d, at.xy, 0).xyz; }
    }
}

// The vector at `uvw`, which is from 0 to 1. The trilinear filter is written out, since not every
// device filters 32-bit floats.
fn sample_field(image: ImageBinding, uvw: vec3<f32>) -> vec3<f32> {
    // A 2D image has its top row at +Y.
    let flipped = vec3(uvw.x, select(uvw.y, 1.0 - uvw.y, image.slot >= VOLUME_SLOTS), uvw.z);
    let size = size_of_image(image.slot);
    let place = max(flipped * vec3<f32>(size) - 0.5, vec3(0.0));
    var sum = vec3(0.0);
    for (var corner = 0u; corner < 8u; corner++) {
        let is_upper = (vec3(corner) & vec3(1u, 2u, 4u)) != vec3(0u);
        let weight = select(1.0 - fract(place), fract(place), is_upper);
        var texel = texel_of_image(image.slot, min(vec3<u32>(place) + vec3<u32>(is_upper), size - 1u));
        if image.encoding == ENCODING_UNORM_SRGB {
            // Loading has taken the bytes for sRGB, which this undoes.
            texel = select(1.055 * pow(texel, vec3(1.0 / 2.4)) - 0.055, 12.92 * texel, texel <= vec3(0.0031308));
        }
        sum += weight.x * weight.y * weight.z * texel;
    }
    if image.encoding != ENCODING_SIGNED {
        sum = select(vec3(0.0), 2.0 * sum - 1.0, vec3(0u, 1u, 2u) < vec3(image.components));
    }
    return sum;
}
#endif
