// The words that splats are added to: a mark for each tile of the view, and three sums for each pixel.
#define_import_path bevy_motes::canvas

// As in `mod.rs`. Marks lie apart, so that writes to one do not hold up the others.
const TILES_ACROSS: u32 = 64u;
const MARK_STRIDE: u32 = 8u;
// A sum has this many steps for a light of 1.
const STEPS: f32 = 16384.0;

// The logarithm of a tile's width and height in pixels.
fn tile_bits(viewport: vec2<u32>) -> vec2<u32> {
    return 32u - countLeadingZeros((viewport - 1u) / TILES_ACROSS);
}

fn mark_of(tile: vec2<u32>) -> u32 {
    return MARK_STRIDE * (tile.y * TILES_ACROSS + tile.x);
}

fn sums_of(pixel: vec2<u32>, viewport: vec2<u32>) -> u32 {
    return MARK_STRIDE * TILES_ACROSS * TILES_ACROSS + 3u * (pixel.y * viewport.x + pixel.x);
}
