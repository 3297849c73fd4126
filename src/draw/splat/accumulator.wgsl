// The layout of the buffer that splats are added to: a flag for each tile of the view, which says whether the
// tile has got any light, and then the red, green and blue sums of each pixel.
#define_import_path bevy_motes::splat_accumulator

// As in `mod.rs`.
const TILES_ACROSS: u32 = 64u;
// Flags lie this many words apart, so that writes to one do not hold up the others.
const TILE_FLAG_STRIDE: u32 = 8u;
// Sums are fixed-point numbers, in which this stands for a light of 1.
const FIXED_POINT_ONE: f32 = 16384.0;

// The base 2 logarithms of a tile's width and height in pixels.
fn tile_bits(viewport: vec2<u32>) -> vec2<u32> {
    return 32u - countLeadingZeros((viewport - 1u) / TILES_ACROSS);
}

// The index of a tile's flag.
fn tile_flag_of(tile: vec2<u32>) -> u32 {
    return TILE_FLAG_STRIDE * (tile.y * TILES_ACROSS + tile.x);
}

// The index of the first of a pixel's three sums.
fn sums_of(pixel: vec2<u32>, viewport: vec2<u32>) -> u32 {
    return TILE_FLAG_STRIDE * TILES_ACROSS * TILES_ACROSS + 3u * (pixel.y * viewport.x + pixel.x);
}
