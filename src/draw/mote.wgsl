// One particle as it is drawn: ahead of its last step, and with its size and colour.
#define_import_path bevy_motes::mote
#import bevy_motes::particle::{NONE, Particle, velocity_of}
#import bevy_motes::maths::{FRAME_STREAM, SIZE_STREAM, SPIN_STREAM, TINT_STREAM, UNTURNED, dice, in_range, rotate, share_of_life}
#import bevy_motes::attributes::{color_in, planes, row_of, size_in}
#import bevy_motes::tables::{Row, carried, row_at, vary}
#import bevy_motes::look::look

@group(2) @binding(4) var<storage, read> particles: array<Particle>;
// The words of the ledger. The second is the number of slots in use.
@group(2) @binding(5) var<storage, read> ledger: array<u32>;
// The slots from far to near.
@group(2) @binding(6) var<storage, read> order: array<u32>;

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
    var mote: Mote;
#ifdef SORTED
    mote.slot = order[index];
#else ifdef LISTED
    mote.slot = select(NONE, large[8u + min(index, large[7] - 1u)], index < large[7]);
#else
    mote.slot = index;
#endif
    let particle = particles[min(mote.slot, planes.capacity - 1u)];
    mote.is_alive = mote.slot < ledger[1] && particle.place.w >= 0.0;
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
