// One particle as it is drawn: ahead of its last step, and with its size and colour.
#define_import_path bevy_motes::mote
#import bevy_motes::particle::{NONE, Particle, Stored, unpacked, velocity_of, widened}
#import bevy_motes::maths::{FRAME_STREAM, SIZE_STREAM, SPIN_STREAM, TINT_STREAM, UNTURNED, dice, in_range, rotate, share_of_life}
#import bevy_motes::attributes::{color_in, planes, row_of, size_in, vector_at}
#import bevy_motes::tables::{Row, carried, row_at, vary}
#import bevy_motes::look::look

#ifdef TEXELS
#import bevy_motes::texels::{place_of, texel_at, word_at}

// The slots from far to near.
@group(2) @binding(6) var order: texture_2d<u32>;

fn in_order(index: u32) -> u32 {
    return textureLoad(order, place_of(index / 4u), 0)[index % 4u];
}

fn slots_in_use() -> u32 {
    return texel_at(planes.count_texel).y;
}

fn particle_at(slot: u32) -> Particle {
    if planes.is_compact == 0u {
        let texel = planes.particle_texel + 2u * slot;
        return Particle(bitcast<vec4<f32>>(texel_at(texel)), texel_at(texel + 1u));
    }
    let word = 4u * planes.particle_texel + 7u * slot;
    let place = vec4(vector_at(word), bitcast<f32>(word_at(word + 3u)));
    return Particle(place, vec4(widened(vec2(word_at(word + 4u), word_at(word + 5u))), word_at(word + 6u)));
}
#else
@group(2) @binding(4) var<storage, read> particles: array<Stored>;
@group(2) @binding(5) var<storage, read> ledger: array<u32>;
@group(2) @binding(6) var<storage, read> order: array<u32>;

fn in_order(index: u32) -> u32 {
    return order[index];
}

fn slots_in_use() -> u32 {
    return ledger[1];
}

fn particle_at(slot: u32) -> Particle {
    return unpacked(particles[slot]);
}
#endif

#ifdef LISTED
// The number of spots that are too large to splat is its eighth word, and their slots follow.
@group(1) @binding(1) var<storage, read> large: array<u32>;
#endif

struct Mote {
    is_alive: bool,
    position: vec3<f32>,
    velocity: vec3<f32>,
    age: f32,
    life: f32,
    size: f32,
    color: vec4<f32>,
    serial: u32,
    slot: u32,
    row: Row,
}

fn roll(mote: Mote, stream: u32) -> f32 {
    return dice(look.seed, mote.serial, stream);
}

// The `index`th particle to be drawn. The CPU may ask for more than there are.
fn mote_at(index: u32) -> Mote {
    planes = look.planes;
    var mote: Mote;
#ifdef SORTED
    mote.slot = in_order(index);
#else ifdef LISTED
    mote.slot = select(NONE, large[8u + min(index, large[7] - 1u)], index < large[7]);
#else
    mote.slot = index;
#endif
    let particle = particle_at(min(mote.slot, planes.capacity - 1u));
    mote.is_alive = mote.slot < slots_in_use() && particle.place.w >= 0.0;
    if !mote.is_alive {
        return mote;
    }
    mote.serial = particle.motion.w;
    mote.age = particle.place.w + look.overstep;
    mote.velocity = velocity_of(particle);
    mote.position = particle.place.xyz + mote.velocity * look.overstep;
    mote.row = Row(vec4(1.0), UNTURNED, vec3(0.0), 1.0, vec3(0.0));
    if look.rows != NONE {
        mote.row = row_at(look.rows, row_of(mote.slot));
        mote.position = carried(mote.row, mote.position);
        mote.velocity = rotate(mote.row.turn, mote.velocity);
    }
    mote.life = share_of_life(look.lifetime, look.seed, mote.serial, mote.age);
    let speed = length(mote.velocity);
    mote.size = vary(look.size_keys, roll(mote, SIZE_STREAM), mote.life, speed).x * mote.row.size * size_in(planes.stamp, mote.slot) * size_in(planes.paint, mote.slot);
    mote.color = vary(look.tint_keys, roll(mote, TINT_STREAM), mote.life, speed) * mote.row.tint
        * color_in(planes.stamp, mote.slot) * color_in(planes.paint, mote.slot);
    return mote;
}

// From -π to π, where `sin` and `cos` are exact.
fn angle_of(mote: Mote) -> f32 {
    let angle = in_range(look.spin_angle, roll(mote, SPIN_STREAM)) + in_range(look.spin_speed, roll(mote, SPIN_STREAM + 1u)) * mote.age;
    return angle - 6.2831853 * round(angle / 6.2831853);
}

// Its frame of the flipbook, and the way to the next as the fraction.
fn frame_of(mote: Mote) -> f32 {
    let frames = look.grid.x * look.grid.y;
    let start = floor(roll(mote, FRAME_STREAM) * frames) * f32(look.starts_at_random);
    // Blending takes a life from the first frame to the last, and not on towards the first again.
    let over_life = mote.life * (frames - select(1e-3, 1.0, look.blends_frames != 0u));
    return (start + select(mote.age * look.frame_rate, over_life, look.frame_rate < 0.0)) % frames;
}
